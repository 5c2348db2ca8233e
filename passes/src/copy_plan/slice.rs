//! Writes the backward slice of a value as plan steps, if a host can compute that value before the shader runs.
//!
//! That holds for integer arithmetic on the user SGPRs and on constant memory. The steps have no jumps: a phi after an
//! `if` becomes a select, and the host evaluates both arms. That is sound because nothing in a slice has an effect.
//!
//! ```text
//! %entry = read<Global> %table                     0: user_word 0    1: load 0
//! %word = or %entry, 0x1000                =>      2: constant 0x1000    3: or 1, 2
//! ```

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use shaderlift_host::reflection::{PlanOp, PlanStep};
use shaderlift_ir::analysis::{Origins, Regions};
use shaderlift_ir::{Module, Op, Space, Value};

use super::write::{Register, Writer, register_operands};

/// How long a chain of instructions in a slice may be.
const MAX_DEPTH: u32 = 64;
/// How many ways into a phi are compared, to see that they give one value.
const MAX_ORIGINS: usize = 8;
/// No slice is begun once a plan has this many steps. A host evaluates them for every draw.
const MAX_STEPS: usize = 2048;

/// A plan without jumps in which no two steps are equal. So equal values have one number.
#[derive(Default)]
pub struct SharedSteps {
    steps: Vec<PlanStep>,
    numbers: FxHashMap<PlanStep, u32>,
}

impl SharedSteps {
    /// The steps, each after those that it uses.
    pub fn steps(&self) -> &[PlanStep] {
        &self.steps
    }

    /// The number of a step with these fields, which is added if it is new.
    pub fn add(&mut self, op: PlanOp, wide: bool, operands: [u32; 3]) -> u32 {
        let step = PlanStep::new(op, wide, operands);
        *self.numbers.entry(step).or_insert_with(|| {
            self.steps.push(step);
            self.steps.len() as u32 - 1
        })
    }

    /// The number of the step that gives a constant.
    pub fn constant(&mut self, bits: u64) -> u32 {
        self.add(PlanOp::Constant, true, [bits as u32, (bits >> 32) as u32, 0])
    }

    /// Copies a step of another plan with all that it needs, and returns its number here. `copied` remembers the numbers.
    pub fn import(&mut self, other: &impl Fn(u32) -> PlanStep, number: u32, copied: &mut FxHashMap<u32, u32>) -> u32 {
        if let Some(&known) = copied.get(&number) {
            return known;
        }
        let PlanStep { op, wide, mut operands, .. } = other(number);
        let used = match op {
            PlanOp::Constant | PlanOp::Load => 2,
            PlanOp::UserWord => 1,
            _ => register_operands(op).len(),
        };
        operands[used..].fill(0);
        for &index in register_operands(op) {
            operands[index] = self.import(other, operands[index], copied);
        }
        let new = self.add(op, wide, operands);
        copied.insert(number, new);
        new
    }
}

/// Makes slices of a module's entry function.
pub struct Slicer<'a> {
    /// The slices so far.
    pub plan: SharedSteps,
    module: &'a Module,
    is_buffer_read: &'a dyn Fn(Value) -> bool,
    regions: OnceCell<Regions>,
    /// This also holds the parts of slices that came to nothing.
    writer: Writer<'a>,
    registers: FxHashMap<Value, Option<Register>>,
    copied: FxHashMap<Register, u32>,
}

impl<'a> Slicer<'a> {
    /// `is_buffer_read` tells the calls that read constant words from a buffer, and zeros past its end. Their operands
    /// are the buffer's address, its size and an offset.
    pub fn new(module: &'a Module, is_buffer_read: &'a dyn Fn(Value) -> bool) -> Self {
        Self {
            plan: SharedSteps::default(),
            module,
            is_buffer_read,
            regions: OnceCell::new(),
            writer: Writer::new(module, [1; 3]),
            registers: FxHashMap::default(),
            copied: FxHashMap::default(),
        }
    }

    /// The step of [`Self::plan`] that gives a scalar value, if a host can compute it.
    pub fn step_of(&mut self, value: Value) -> Option<u32> {
        let register = self.register(value, MAX_DEPTH)?;
        if self.plan.steps.len() >= MAX_STEPS {
            return self.copied.get(&register).copied();
        }
        Some(self.plan.import(&|register| self.writer.definition(register), register, &mut self.copied))
    }

    fn register(&mut self, value: Value, depth: u32) -> Option<Register> {
        if let Some(&known) = self.registers.get(&value) {
            return known;
        }
        let depth = depth.checked_sub(1)?;
        // A value that depends on itself, round a loop, finds this.
        self.registers.insert(value, None);
        let register =
            self.write(value, depth).filter(|&register| self.writer.definition(register).op != PlanOp::Unknown);
        self.registers.insert(value, register);
        register
    }

    fn write(&mut self, value: Value, depth: u32) -> Option<Register> {
        let function = &self.module.entry;
        let inst = &function[value];
        match inst.op {
            Op::Const => Some(self.writer.constant(inst.constant()?)),
            Op::Phi | Op::Select => self.choice(value, depth).or_else(|| self.common_origin(value, depth)),
            Op::Element => self.loaded_word(inst.arg(0), inst.index() as u64, depth),
            Op::Call => self.loaded_word(value, 0, depth),
            Op::Read if inst.space() == Some(Space::Global) => self.loaded_word(value, 0, depth),
            Op::System | Op::Vector => None,
            op if op.is_pure() => {
                let mut operands = [0; 3];
                for (register, &operand) in operands.iter_mut().zip(function.operands(value)) {
                    *register = self.register(operand, depth)?;
                }
                Some(self.writer.scalar(function, value, operands))
            }
            _ => None,
        }
    }

    /// A select, or a phi after an `if`.
    fn choice(&mut self, value: Value, depth: u32) -> Option<Register> {
        let function = &self.module.entry;
        let [condition, then, otherwise] = match *function.operands(value) {
            [condition, then, otherwise] if function[value].op == Op::Select => [condition, then, otherwise],
            [then, otherwise] => {
                let regions = self.regions.get_or_init(|| Regions::of(function));
                let opener = &function[regions.opener_of(regions.join_of(value))];
                (opener.op == Op::If).then(|| [opener.arg(0), then, otherwise])?
            }
            _ => return None,
        };
        let operands =
            [self.register(condition, depth)?, self.register(then, depth)?, self.register(otherwise, depth)?];
        Some(self.writer.step(PlanOp::Select, false, operands))
    }

    /// A choice that the host cannot make does not matter if all its ways lead to one value.
    fn common_origin(&mut self, value: Value, depth: u32) -> Option<Register> {
        let function = &self.module.entry;
        let is_known_choice = |other: Value| self.registers.get(&other).is_some_and(Option::is_some);
        let origins: Vec<Value> =
            Origins::of(function, value).stopping_at(is_known_choice).take(MAX_ORIGINS + 1).collect();
        let (&first, others) = origins.split_first().filter(|_| origins.len() <= MAX_ORIGINS)?;
        let register = self.register(first, depth)?;
        let mut trial = SharedSteps::default();
        let mut copied = FxHashMap::default();
        for &other in others {
            let other = self.register(other, depth)?;
            let [first, other] =
                [register, other].map(|it| trial.import(&|it| self.writer.definition(it), it, &mut copied));
            if first != other {
                return None;
            }
        }
        Some(register)
    }

    /// One word of what a read of constant memory gives.
    fn loaded_word(&mut self, read: Value, index: u64, depth: u32) -> Option<Register> {
        let function = &self.module.entry;
        let inst = &function[read];
        let load = |writer: &mut Writer, address: Register| {
            let address = if index == 0 { address } else { writer.with(PlanOp::Add, true, address, 4 * index) };
            writer.step(PlanOp::Load, true, [address, 4, 0])
        };
        if inst.op == Op::Read && inst.access()?.space == Space::Global {
            let address = self.register(inst.arg(0), depth)?;
            return (inst.access()?.bytes(inst.ty.element()) == 4).then(|| load(&mut self.writer, address));
        }

        let &[base, size, offset] = function.operands(read) else { return None };
        if inst.op != Op::Call || !(self.is_buffer_read)(read) {
            return None;
        }
        let [base, size, offset] =
            [self.register(base, depth)?, self.register(size, depth)?, self.register(offset, depth)?];
        let writer = &mut self.writer;
        let address = writer.binary(PlanOp::Add, true, base, offset);
        let address = writer.with(PlanOp::And, true, address, !3);
        let word = load(writer, address);
        let word_offset = writer.with(PlanOp::Add, true, offset, 4 * index);
        let is_in_range = writer.binary(PlanOp::LessU, true, word_offset, size);
        let zero = writer.constant(0);
        Some(writer.step(PlanOp::Select, false, [is_in_range, word, zero]))
    }
}
