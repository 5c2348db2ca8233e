//! Runs a plan for all the threads of a dispatch.

use std::ops::Range;

use super::arithmetic::on_numbers;
use super::ranges::Ranges;
use super::stores::{Address, Recent};
use super::threads::{AXES, Axis, Form, GROUP, Grid, LOCAL, Steps, Stop, Threads};
use super::{Decline, Dispatch, Limits};
use crate::reflection::{PlanOp, PlanStep};

/// A byte of data: a constant below 256, or else `256 + 8 * load + n` for byte n of an entry of `Memory::loads`.
pub(super) type Byte = u16;

/// A wide tag keeps every field aligned, so that a register is read as it was written.
#[derive(Clone, Copy)]
#[repr(u64)]
pub(super) enum Value {
    /// The same in every thread.
    Known(u64),
    /// A form that is not constant, modulo 2 to the value's width. `steps` is an entry of `Memory::steps`.
    Linear { base: u64, steps: usize },
    /// Loaded bytes, perhaps rearranged.
    Data([Byte; 8]),
    /// Harmless until a store or a branch needs it.
    Unknown(Stop),
}

/// Threads that a test has set aside, and the step at which they go on.
struct Fork {
    step: usize,
    threads: Threads,
    /// Whether that step is a comparison which is known to be false for them.
    is_false: bool,
}

/// The entry of `Memory::steps` that is all zeros.
pub(super) const NO_STEPS: usize = 0;

#[derive(Default)]
pub(super) struct Memory {
    registers: Vec<Value>,
    /// A copy of the registers for each fork, if the plan has a loop. Otherwise no path overwrites what another needs.
    saved: Vec<Value>,
    forks: Vec<Fork>,
    /// Values that differ by a constant share an entry.
    pub steps: Vec<Steps>,
    /// The address of each load.
    pub loads: Vec<Address>,
    pub ranges: Ranges,
    pub reads: Vec<Range<u64>>,
}

pub(super) struct Machine<'a> {
    plan: &'a [PlanStep],
    pub dispatch: &'a mut dyn Dispatch,
    pub memory: &'a mut Memory,
    pub limits: Limits,
    pub threads: Threads,
    /// It holds for the present `threads` only.
    pub recent: Recent,
    step: usize,
    has_loop: bool,
}

pub(super) fn run(
    plan: &[PlanStep],
    dispatch: &mut dyn Dispatch,
    limits: Limits,
    memory: &mut Memory,
) -> Result<(), Decline> {
    let PlanStep { operands: size, wide: has_loop, .. } =
        *plan.first().filter(|step| step.op == PlanOp::Group).ok_or(Decline::NoPlan)?;
    // A whole plan writes each register before it reads it, so what an earlier one left there does no harm.
    if memory.registers.len() < plan.len() {
        memory.registers.resize(plan.len(), Value::Unknown(Decline::Damaged.into()));
    }
    memory.ranges.clear();
    memory.reads.clear();
    let mut grid = Grid::default();
    for (axis, count) in LOCAL.into_iter().zip(size).chain(GROUP.into_iter().zip(dispatch.groups())) {
        grid.0[axis] = Axis { first: 0, stride: 1, count };
    }
    if grid.0.iter().any(|axis| axis.count == 0) {
        return Ok(());
    }
    Machine {
        plan,
        dispatch,
        memory,
        limits,
        threads: Threads::default(),
        recent: Recent::default(),
        step: 0,
        has_loop,
    }
    .cover(grid)
}

impl Machine<'_> {
    /// Runs the whole grid, or else its parts. Each split uses up an axis, so this recurses only a few deep.
    fn cover(&mut self, grid: Grid) -> Result<(), Decline> {
        let start = self.memory.ranges.mark();
        let (axis, parts, is_phased) = match self.run_grid(grid) {
            Ok(()) => return Ok(()),
            Err(Stop::Decline(decline)) => return Err(decline),
            Err(Stop::Split(axis)) => (usize::from(axis), grid.0[usize::from(axis) % AXES].count, false),
            Err(Stop::Phases(_)) if grid.0[0].stride != 1 => return Err(Decline::NotLinear),
            Err(Stop::Phases(modulus)) => (0, grid.0[0].count.min(modulus.into()), true),
        };
        if parts < 2 {
            return Err(Decline::NotLinear);
        }
        self.memory.ranges.go_back(start);
        let Axis { first, stride, count } = grid.0[axis];
        for part in 0..parts {
            let mut narrowed = grid;
            let count = if is_phased { (count - part).div_ceil(parts) } else { 1 };
            narrowed.0[axis] = Axis { first: first + stride * part, stride: parts, count };
            self.cover(narrowed)?;
        }
        Ok(())
    }

    fn run_grid(&mut self, grid: Grid) -> Result<(), Stop> {
        let Memory { forks, saved, steps, loads, .. } = self.memory;
        forks.clear();
        saved.clear();
        steps.clear();
        steps.push([0; AXES]);
        loads.clear();
        self.step = 1;
        self.threads = Threads { grid, ..Threads::default() };
        loop {
            self.recent = Recent::default();
            self.run_path()?;
            let Memory { forks, saved, registers, .. } = self.memory;
            let Some(fork) = forks.pop() else { return Ok(()) };
            self.step = fork.step;
            self.threads = fork.threads;
            if self.has_loop {
                let start = saved.len() - self.plan.len();
                registers[..self.plan.len()].copy_from_slice(&saved[start..]);
                saved.truncate(start);
            }
            if fork.is_false {
                registers[self.step] = Value::Known(0);
                self.step += 1;
            }
        }
    }

    /// Whether `form < bound`. If that differs among the threads, those for which it does not are set aside.
    pub fn is_below(&mut self, form: &Form, bound: i128) -> Result<bool, Stop> {
        let (min, max) = self.threads.range(form)?;
        if min < bound && bound <= max {
            let threads = self.threads.keep_below(form, bound)?;
            self.recent = Recent::default();
            self.memory.forks.push(Fork { step: self.step, threads, is_false: false });
            if self.has_loop {
                self.memory.saved.extend_from_slice(&self.memory.registers[..self.plan.len()]);
                self.spend(self.plan.len() as u32 / 8)?;
            }
        }
        Ok(min < bound)
    }

    /// As [`Self::is_below`] for a bound of 0, where the answer is the step's whole result.
    pub fn is_negative(&mut self, form: &Form) -> Result<bool, Stop> {
        let earlier = self.memory.forks.len();
        let is_negative = self.is_below(form, 0)?;
        if let Some(fork) = self.memory.forks.get_mut(earlier) {
            fork.is_false = true;
        }
        Ok(is_negative)
    }

    fn spend(&mut self, steps: u32) -> Result<(), Stop> {
        self.limits.steps = self.limits.steps.checked_sub(steps).ok_or(Decline::OverLimit)?;
        Ok(())
    }

    #[inline]
    fn register(&self, number: u32) -> Value {
        self.memory.registers.get(number as usize).copied().unwrap_or(Value::Unknown(Decline::Damaged.into()))
    }

    fn run_path(&mut self) -> Result<(), Stop> {
        loop {
            let step = *self.plan.get(self.step).ok_or(Decline::Damaged)?;
            let [a, b, c] = step.operands;
            let mut next = self.step + 1;
            self.spend(1)?;
            match step.op {
                PlanOp::End => return Ok(()),
                PlanOp::Jump => next = a as usize,
                PlanOp::JumpUnless if self.known(self.register(b))? == 0 => next = a as usize,
                PlanOp::JumpUnless => {}
                PlanOp::Move => *self.memory.registers.get_mut(b as usize).ok_or(Decline::Damaged)? = self.register(a),
                PlanOp::Store => self.store(self.register(a), b, self.register(c))?,
                _ if self.compute_plainly(step) => {}
                _ => self.memory.registers[self.step] = self.compute(step).unwrap_or_else(Value::Unknown),
            }
            self.step = next;
        }
    }

    /// Carries a step out if it needs no look at the threads, as most do not. Returns whether it did.
    #[inline]
    fn compute_plainly(&mut self, PlanStep { op, wide, operands: [a, b, _] }: PlanStep) -> bool {
        use PlanOp::*;
        use Value::{Known, Linear};
        let registers = &mut self.memory.registers[..];
        let number = match (op, registers.get(a as usize), registers.get(b as usize)) {
            (Constant, ..) => u64::from(a) | u64::from(b) << 32,
            (UserWord, ..) => self.dispatch.user_word(a).into(),
            (Bank, Some(&Known(offset)), _) => self.dispatch.constant(b, offset as u32).into(),
            (ZeroExtend | SignExtend | Low, Some(&Known(x)), _) => on_numbers(op, wide, x, 0),
            (
                Add | Sub | Mul | Div | And | Or | Xor | Shl | ShrU | ShrS | Equal | LessU | LessS,
                Some(&Known(x)),
                Some(&Known(y)),
            ) => on_numbers(op, wide, x, y),
            (Add, Some(&Linear { base, steps }), Some(&Known(added)))
            | (Add, Some(&Known(added)), Some(&Linear { base, steps })) => {
                registers[self.step] = Linear { base: base.wrapping_add(added), steps };
                return true;
            }
            _ => return false,
        };
        registers[self.step] = Known(number);
        true
    }

    fn compute(&mut self, step: PlanStep) -> Result<Value, Stop> {
        let [a, b, c] = step.operands;
        let axis = a as usize % 3;
        Ok(match step.op {
            PlanOp::LocalId => self.linear(self.threads.grid.id(LOCAL[axis]), false),
            PlanOp::GroupId => self.linear(self.threads.grid.id(GROUP[axis]), false),
            PlanOp::GroupCount => Value::Known(self.dispatch.groups()[axis].into()),
            PlanOp::Bank => {
                let offset = self.known(self.register(a))?;
                Value::Known(self.dispatch.constant(b, offset as u32).into())
            }
            PlanOp::Load => self.load(self.register(a), b)?,
            PlanOp::Select if self.known(self.register(a))? != 0 => self.register(b),
            PlanOp::Select => self.register(c),
            PlanOp::Unknown | PlanOp::Group => return Err(Decline::Converts.into()),
            op @ (PlanOp::ZeroExtend | PlanOp::SignExtend | PlanOp::Low) => {
                self.apply(op, step.wide, self.register(a), Value::Known(0))?
            }
            op => self.apply(op, step.wide, self.register(a), self.register(b))?,
        })
    }

    pub fn linear(&mut self, form: Form, wide: bool) -> Value {
        let form = if wide { form } else { Form { steps: form.steps.map(|step| (step as i32).into()), ..form } };
        if form.is_constant() {
            return Value::Known(form.base as u64 & mask(wide));
        }
        self.memory.steps.push(form.steps);
        Value::Linear { base: form.base as u64, steps: self.memory.steps.len() - 1 }
    }

    /// An entry of `Memory::steps`.
    #[inline]
    pub fn steps(&self, entry: usize) -> Result<&Steps, Stop> {
        Ok(self.memory.steps.get(entry).ok_or(Decline::Damaged)?)
    }

    /// A value as a form, modulo 2 to its width. Loaded data is read now, if all threads load the same.
    pub fn form(&mut self, value: Value) -> Result<Form, Stop> {
        match value {
            Value::Known(bits) => Ok(Form::constant(bits.into())),
            Value::Linear { base, steps } => Ok(Form { base: base.into(), steps: *self.steps(steps)? }),
            Value::Data(bytes) => self.fetch(bytes).map(|bits| Form::constant(bits.into())),
            Value::Unknown(stop) => Err(stop),
        }
    }

    #[inline]
    pub fn known(&mut self, value: Value) -> Result<u64, Stop> {
        if let Value::Known(bits) = value {
            return Ok(bits);
        }
        let form = self.form(value)?;
        if form.is_constant() {
            Ok(form.base as u64)
        } else {
            Err(Stop::split(|axis| form.steps[0] == 0 && form.steps[axis] != 0))
        }
    }
}

pub(super) fn mask(wide: bool) -> u64 {
    if wide { u64::MAX } else { u32::MAX.into() }
}
