//! One warp's walk through a function, under a mask of active lanes.

use super::lanes::{self, each};
use super::{Bits, Environment, Group, Interpreter, LaneMask, MAX_LANES, Request, Trap};
use crate::{Function, Module, Op, Value, evaluate};

/// Loop iterations before a warp lets the others run.
const TIME_SLICE: u32 = 256;

pub(super) enum Pause {
    Yield,
    Barrier,
    Done,
}

/// Every value of one call, for every lane.
pub(super) struct Values {
    width: usize,
    bits: Vec<Bits>,
}

impl Values {
    pub fn get(&self, function: &Function, value: Value, lane: usize) -> Bits {
        function.constant(value).map_or_else(|| self.bits[value.0 as usize * self.width + lane], Bits::from)
    }

    fn set(&mut self, value: Value, lane: usize, bits: Bits) {
        self.bits[value.0 as usize * self.width + lane] = bits;
    }
}

/// The lanes that wait at an open construct.
enum Waiting {
    If { for_else: LaneMask, at_end: LaneMask },
    Loop { header: usize, to_repeat: LaneMask, at_end: LaneMask },
}

struct Frame<'a> {
    function: &'a Function,
    position: usize,
    values: Values,
    waiting: Vec<Waiting>,
    /// The caller's instruction, and its active lanes.
    call: Option<(Value, LaneMask)>,
}

pub(super) struct Warp<'a> {
    frames: Vec<Frame<'a>>,
    active: LaneMask,
    helpers: LaneMask,
    group: Group,
    first_invocation: u32,
    local: Vec<u8>,
}

impl<'a> Frame<'a> {
    fn new(function: &'a Function, width: usize, call: Option<(Value, LaneMask)>) -> Self {
        let values = Values { width, bits: vec![0; function.value_count() * width] };
        Self { function, position: 0, values, waiting: Vec::new(), call }
    }

    fn operand(&self, value: Value, index: usize, lane: usize) -> Bits {
        self.function.operands(value).get(index).map_or(0, |&operand| self.values.get(self.function, operand, lane))
    }

    /// Gives the join's phis their values, all at once, in these lanes.
    fn take_edge(&mut self, control: Value, lanes: LaneMask) {
        let edge = self.function.edge(control);
        for lane in each(if edge.phis.is_empty() { 0 } else { lanes }) {
            let incoming: Vec<Bits> = edge.phis.iter().map(|&phi| self.operand(phi, edge.number, lane)).collect();
            for (&phi, bits) in edge.phis.iter().zip(incoming) {
                self.values.set(phi, lane, bits);
            }
        }
    }

    /// Runs a control instruction other than `return`, and returns the lanes that are active after it.
    fn control(&mut self, value: Value, active: LaneMask) -> LaneMask {
        let op = self.function[value].op;
        if !matches!(op, Op::If | Op::EndLoop) {
            self.take_edge(value, active);
        }
        match op {
            Op::If => {
                let taken = lanes::mask(active, |lane| self.operand(value, 0, lane) != 0);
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
    fn skip(&mut self) {
        while let Some(&value) = self.function.body().get(self.position) {
            self.position = match self.function[value].op {
                Op::Else | Op::EndIf | Op::EndLoop => return,
                Op::If => self.function.join(value),
                Op::Loop => self.function.partner(value),
                _ => self.position,
            } + 1;
        }
    }
}

impl<'a> Warp<'a> {
    pub fn new(module: &'a Module, group: Group, first_invocation: u32, lanes: u32) -> Self {
        let width = lanes as usize;
        Self {
            frames: vec![Frame::new(&module.entry, width, None)],
            active: LaneMask::MAX >> (LaneMask::BITS - lanes.min(group.invocations - first_invocation)),
            helpers: group.helpers.checked_shr(first_invocation).unwrap_or(0),
            group,
            first_invocation,
            local: vec![0; module.local_bytes as usize * width],
        }
    }

    pub fn resume(&mut self, machine: &mut Interpreter<'a>, environment: &mut dyn Environment) -> Result<Pause, Trap> {
        let mut iterations = 0;
        while let Some(frame) = self.frames.last_mut() {
            if self.active == 0 {
                frame.skip();
            }
            let Some(&value) = frame.function.body().get(frame.position) else {
                self.active = frame.call.map_or(0, |(_, active)| active);
                self.frames.pop();
                continue;
            };
            let inst = &frame.function[value];
            frame.position += 1;
            machine.steps_left = machine.steps_left.checked_sub(1).ok_or(Trap::StepLimit { offset: inst.offset })?;
            match inst.op {
                Op::Phi | Op::Fence | Op::WarpBarrier => {}
                Op::Barrier => return Ok(Pause::Barrier),
                Op::Demote => self.helpers |= self.active,
                Op::Return => self.leave(value),
                Op::Call | Op::Invoke => {
                    let callee = &machine.module.helpers[inst.index()];
                    let callee = Frame::new(callee, frame.values.width, Some((value, self.active)));
                    self.frames.push(callee);
                }
                op if op.is_control() => {
                    self.active = frame.control(value, self.active);
                    iterations += u32::from(op == Op::EndLoop);
                    if iterations == TIME_SLICE {
                        return Ok(Pause::Yield);
                    }
                }
                _ => self.compute(value, machine, environment)?,
            }
        }
        Ok(Pause::Done)
    }

    fn leave(&mut self, value: Value) {
        if let [.., caller, frame] = &mut self.frames[..]
            && let Some((call, _)) = frame.call
        {
            for lane in each(self.active) {
                caller.values.set(call, lane, frame.operand(value, 0, lane));
            }
        }
        self.active = 0;
    }

    fn compute(
        &mut self,
        value: Value,
        machine: &mut Interpreter,
        environment: &mut dyn Environment,
    ) -> Result<(), Trap> {
        let Some((frame, callers)) = self.frames.split_last_mut() else { return Ok(()) };
        let function = frame.function;
        let active = self.active;
        let first_invocation = self.first_invocation;
        let inst = &function[value];
        let operands = function.operands(value);
        let request =
            Request { function, value, active, helpers: self.helpers, first_invocation, frame: &frame.values };
        let from = operands.first().map_or(inst.ty, |&operand| function.ty(operand));
        let mut results = std::mem::take(&mut machine.results);
        results.resize(MAX_LANES, 0);
        for lane in each(active) {
            let operand = |index: usize| frame.operand(value, index, lane);
            let result = match inst.op {
                Op::Param => {
                    callers.last().zip(frame.call).map(|(caller, call)| caller.operand(call.0, inst.index(), lane))
                }
                Op::Vector => Some((0..operands.len()).map(|index| operand(index) << (32 * index)).sum()),
                Op::Element => Some(operand(0) >> (32 * inst.index()) & 0xffff_ffff),
                Op::Read | Op::Load | Op::Store | Op::Atomic => {
                    let size = machine.module.local_bytes as usize;
                    Some(machine.access(&request, lane, &mut self.local[lane * size..][..size], environment)?)
                }
                Op::System => {
                    machine.launch_value(inst.immediate, &self.group, first_invocation + lane as u32).map(Bits::from)
                }
                op if op.is_image() => None,
                op => lanes::across(&request, lane, frame.values.width).or_else(|| {
                    evaluate(op, inst.ty, inst.immediate, from, [0, 1, 2].map(|i| operand(i) as u64)).map(Bits::from)
                }),
            };
            let Some(bits) = result else {
                environment.answer(&request, &mut results[..frame.values.width])?;
                break;
            };
            results[lane] = bits;
        }
        environment.observe(&self.group, &request, &results);
        for lane in each(active) {
            frame.values.set(value, lane, results[lane]);
        }
        machine.results = results;
        Ok(())
    }
}
