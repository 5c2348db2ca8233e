//! One warp's walk through a function, under a mask of active lanes.

use super::arithmetic::{self, Operation};
use super::disturbance::Disturbance;
use super::lanes::{self, each};
use super::registers::{RegisterFile, Rows, ZERO_ROW};
use super::{Bits, Environment, Group, Interpreter, LaneMask, Request, Trap};
use crate::{Function, Op, Type, Value, evaluate};

/// Loop iterations before a warp lets the others run.
const TIME_SLICE: u32 = 256;

pub(super) enum Pause {
    Yield,
    Barrier,
    Done,
}

/// The lanes that wait at an open construct.
enum Waiting {
    If { for_else: LaneMask, at_end: LaneMask },
    Loop { header: usize, to_repeat: LaneMask, at_end: LaneMask },
}

/// Where a call has got to. It outlives a pause, and so holds no references.
#[derive(Default)]
struct Progress {
    /// The function's number among the module's.
    function: usize,
    position: usize,
    waiting: Vec<Waiting>,
    /// The caller's instruction, and its active lanes.
    call: Option<(Value, LaneMask)>,
}

/// A function, with the rows of its values.
#[derive(Clone, Copy)]
struct Code<'a> {
    function: &'a Function,
    rows: &'a Rows,
}

pub(super) struct Warp {
    file: RegisterFile,
    /// The entry function first.
    calls: Vec<Progress>,
    active: LaneMask,
    helpers: LaneMask,
    group: Group,
    first_invocation: u32,
    barriers: u32,
    local: Vec<u8>,
}

impl Code<'_> {
    /// Gives the join's phis their values, all at once, in these lanes.
    fn take_edge(self, file: &RegisterFile, control: Value, lanes: LaneMask) {
        let moves = || self.function.incoming(control).filter(|&(phi, from)| self.rows[phi] != self.rows[from]);
        let mut incoming = Vec::new();
        for (phi, from) in moves() {
            incoming.extend(each(lanes).map(|lane| file.get(self.rows[from], self.function.ty(phi), lane)));
        }
        let mut incoming = incoming.into_iter();
        for (phi, _) in moves() {
            for (lane, bits) in each(lanes).zip(&mut incoming) {
                file.set(self.rows[phi], self.function.ty(phi), lane, bits);
            }
        }
    }

    /// Copies a value of another function into one of this function's, in these lanes.
    fn receive(self, file: &RegisterFile, value: Value, sender: Code, sent: Value, lanes: LaneMask) {
        let ty = self.function.ty(value);
        for lane in each(lanes) {
            file.set(self.rows[value], ty, lane, file.get(sender.rows[sent], ty, lane));
        }
    }
}

impl Progress {
    /// Runs a control instruction other than `return`, and returns the lanes that are active after it.
    fn control(&mut self, code: Code, file: &RegisterFile, value: Value, active: LaneMask) -> LaneMask {
        let op = code.function[value].op;
        if !matches!(op, Op::If | Op::EndLoop) {
            code.take_edge(file, value, active);
        }
        match op {
            Op::If => {
                let condition = file.row(code.rows[code.function[value].arg(0)]);
                let taken = lanes::mask(active, |lane| condition[lane].get() != 0);
                self.waiting.push(Waiting::If { for_else: active & !taken, at_end: 0 });
                return taken;
            }
            Op::Loop => {
                self.waiting.push(Waiting::Loop { header: self.position, to_repeat: 0, at_end: 0 });
                return active;
            }
            _ => {}
        }
        let jumps = matches!(op, Op::Break | Op::Continue);
        match (op, self.waiting.iter_mut().rfind(|open| !jumps || matches!(open, Waiting::Loop { .. }))) {
            (Op::Else, Some(Waiting::If { for_else, at_end })) => {
                *at_end = active;
                *for_else
            }
            (Op::Break, Some(Waiting::Loop { at_end: waiting, .. }))
            | (Op::Continue, Some(Waiting::Loop { to_repeat: waiting, .. })) => {
                *waiting |= active;
                0
            }
            (Op::EndLoop, Some(Waiting::Loop { header, to_repeat, .. })) if *to_repeat != 0 => {
                self.position = *header;
                std::mem::take(to_repeat)
            }
            (_, Some(&mut (Waiting::If { at_end, .. } | Waiting::Loop { at_end, .. }))) => {
                self.waiting.pop();
                active | at_end
            }
            (_, None) => active,
        }
    }

    /// With no lane active, goes to the end of the innermost arm or loop body.
    fn skip(&mut self, code: Code) {
        while let Some(&value) = code.function.body().get(self.position) {
            self.position = match code.function[value].op {
                Op::Else | Op::EndIf | Op::EndLoop => return,
                Op::If => code.function.join(value),
                Op::Loop => code.function.partner(value),
                _ => self.position,
            } + 1;
        }
    }
}

impl Warp {
    /// `width` lanes of a group, from `first_invocation` on.
    pub fn new(machine: &mut Interpreter, group: Group, first_invocation: u32, width: u32) -> Self {
        let disturbance = &mut machine.disturbance;
        let undefined = || disturbance.as_mut().map_or(0, |disturbance| disturbance.any(Type::I64));
        Self {
            file: RegisterFile::new(&machine.allocation, width as usize, undefined),
            calls: vec![Progress { function: machine.module.helpers.len(), ..Progress::default() }],
            active: lanes::first(width.min(group.invocations - first_invocation)),
            helpers: group.helpers.unbounded_shr(first_invocation),
            group,
            first_invocation,
            barriers: 0,
            local: machine.unwritten_memory(machine.module.local_bytes as usize * width as usize),
        }
    }

    pub fn helpers_in_group(&self) -> LaneMask {
        self.helpers.unbounded_shl(self.first_invocation)
    }

    pub fn resume(&mut self, machine: &mut Interpreter, environment: &mut dyn Environment) -> Result<Pause, Trap> {
        let module = machine.module;
        let allocation = machine.allocation.clone();
        let code_of = |call: &Progress| Code {
            function: module.helpers.get(call.function).unwrap_or(&module.entry),
            rows: &allocation.functions[call.function],
        };
        let observed = environment.observed();
        let mut iterations = 0;
        while let Some((call, callers)) = self.calls.split_last_mut() {
            let code = code_of(call);
            if self.active == 0 {
                call.skip(code);
            }
            let Some(&value) = code.function.body().get(call.position) else {
                let (site, active) = call.call.unzip();
                let caller = callers.last().map(code_of);
                self.active = active.unwrap_or(0);
                self.calls.pop();
                if let Some((caller, site)) = caller.zip(site)
                    && caller.function.ty(site) != Type::Void
                    && observed.contains(caller.function[site].op)
                {
                    self.compute(caller, site, true, machine, environment)?;
                }
                continue;
            };
            let inst = &code.function[value];
            call.position += 1;
            if machine.steps_left == 0 {
                return Err(Trap::StepLimit { offset: inst.offset });
            }
            machine.steps_left -= 1;

            let caller = || callers.last().map(code_of).zip(call.call.map(|(site, _)| site));
            match inst.op {
                op if arithmetic::is_arithmetic(op) && !observed.contains(op) => self.calculate(code, value, machine),
                Op::Phi | Op::Fence | Op::WarpBarrier => {}
                Op::Barrier => {
                    self.barriers += 1;
                    return Ok(Pause::Barrier);
                }
                Op::Call | Op::Invoke => {
                    let call = Some((value, self.active));
                    self.calls.push(Progress { function: inst.index(), call, ..Progress::default() });
                }
                Op::Param => {
                    if let Some((caller, site)) = caller() {
                        let argument = caller.function.operands(site)[inst.index()];
                        code.receive(&self.file, value, caller, argument, self.active);
                    }
                }
                Op::Return => {
                    if let (Some((caller, site)), &[result]) = (caller(), code.function.operands(value)) {
                        caller.receive(&self.file, site, code, result, self.active);
                    }
                    self.active = 0;
                }
                op if op.is_control() => {
                    self.active = call.control(code, &self.file, value, self.active);
                    iterations += u32::from(op == Op::EndLoop);
                    if iterations == TIME_SLICE {
                        return Ok(Pause::Yield);
                    }
                }
                op => self.compute(code, value, observed.contains(op), machine, environment)?,
            }
        }
        Ok(Pause::Done)
    }

    /// Runs a pure scalar instruction that nobody observes.
    #[inline]
    fn calculate(&self, Code { function, rows }: Code, value: Value, machine: &mut Interpreter) {
        let inst = &function[value];
        let operands = inst.args();
        let operand = |index: usize| self.file.row(operands.get(index).map_or(ZERO_ROW, |&operand| rows[operand]));
        let operation = Operation {
            result: self.file.row(rows[value]),
            operands: [operand(0), operand(1), operand(2)],
            active: self.active,
        };
        let from = function.ty(operands[0]);
        match &mut machine.disturbance {
            Some(disturbance) if Disturbance::affects(inst, from) => {
                operation.map(|operands| disturbance.evaluate(inst, from, operands));
            }
            _ => operation.evaluate(inst, from),
        }
    }

    /// Runs any instruction but control flow. A call must have returned, and is only shown to the environment.
    fn compute(
        &mut self,
        Code { function, rows }: Code,
        value: Value,
        is_observed: bool,
        machine: &mut Interpreter,
        environment: &mut dyn Environment,
    ) -> Result<(), Trap> {
        let request = Request {
            function,
            value,
            active: self.active,
            helpers: self.helpers,
            first_invocation: self.first_invocation,
            group: &self.group,
            barriers: self.barriers,
            site: self.calls.get(1).and_then(|callee| callee.call).map_or(value, |(site, _)| site),
            file: &self.file,
            rows,
        };
        let mut room = std::mem::take(&mut machine.results);
        let results = &mut room[..self.file.width()];
        let outcome = machine.compute(&request, &mut self.local, environment, results);
        if is_observed && outcome.is_ok() {
            environment.observe(&request, results);
        }
        let inst = &function[value];
        if inst.ty != Type::Void {
            for lane in request.lanes() {
                self.file.set(rows[value], inst.ty, lane, results[lane]);
            }
        }
        if inst.op == Op::Demote {
            self.helpers |= self.active;
        }
        machine.results = room;
        outcome
    }
}

impl Interpreter<'_> {
    fn compute(
        &mut self,
        request: &Request,
        local: &mut [u8],
        environment: &mut dyn Environment,
        results: &mut [Bits],
    ) -> Result<(), Trap> {
        let inst = &request.function[request.value];
        let operands = request.function.operands(request.value);
        let operand = |index: usize, lane: usize| operands.get(index).map_or(0, |&it| request.bits(it, lane));
        let is_launch_value = self.launch_value(inst.immediate, request.group, 0).is_some();
        match inst.op {
            Op::Demote => {}
            Op::Call | Op::Invoke => fill(request, results, |lane| request.bits(request.value, lane)),
            Op::Vector => fill(request, results, |lane| {
                (0..operands.len()).map(|index| operand(index, lane) << (32 * index)).sum()
            }),
            Op::Element => fill(request, results, |lane| operand(0, lane) >> (32 * inst.index()) & 0xffff_ffff),
            Op::Read | Op::Load | Op::Store | Op::Atomic => self.access_memory(request, local, environment, results)?,
            Op::System if is_launch_value => fill(request, results, |lane| {
                let invocation = request.first_invocation + lane as u32;
                self.launch_value(inst.immediate, request.group, invocation).map_or(0, Bits::from)
            }),
            op if lanes::looks_across(op) => {
                lanes::across(request, self.lanes as usize, self.disturbance.as_mut(), results);
            }
            op if arithmetic::is_arithmetic(op) => {
                let from = request.function.ty(operands[0]);
                fill(request, results, |lane| {
                    let operands = [0, 1, 2].map(|index| operand(index, lane) as u64);
                    Bits::from(match &mut self.disturbance {
                        Some(it) if Disturbance::affects(inst, from) => it.evaluate(inst, from, operands),
                        _ => evaluate(op, inst.ty, inst.immediate, from, operands).unwrap_or(0),
                    })
                });
            }
            _ => environment.answer(request, results)?,
        }
        Ok(())
    }
}

fn fill(request: &Request, results: &mut [Bits], mut result: impl FnMut(usize) -> Bits) {
    for lane in request.lanes() {
        results[lane] = result(lane);
    }
}
