//! Writes a kernel as plan steps: flat, scalar, with helpers inlined. What the plan's operations cannot
//! say becomes `Unknown`, which matters only if a dispatch comes to need it.

use rustc_hash::FxHashMap;
use shaderlift_host::abi::root;
use shaderlift_host::reflection::{PlanOp, PlanStep};
use shaderlift_ir::analysis::{SecondaryMap, side_table};
use shaderlift_ir::{Function, Immediate, Module, Op, Space, System, Type, Value};

const MAX_STEPS: usize = 1 << 15;

pub(super) type Register = u32;
/// A register for each element.
type Registers = [Register; 4];

pub(super) fn steps(module: &Module, size: [u32; 3]) -> Option<Vec<PlanStep>> {
    let mut writer = Writer::new(module, size);
    writer.function(&module.entry, &[])?;
    writer.step(PlanOp::End, false, [0; 3]);
    writer.finish()
}

/// Registers with this bit are the prelude's, until the two lists are joined.
const IN_PRELUDE: Register = 1 << 31;

pub(super) struct Writer<'a> {
    module: &'a Module,
    size: [u32; 3],
    steps: Vec<PlanStep>,
    /// The constants, which run first so that every path has them.
    prelude: Vec<PlanStep>,
    constants: FxHashMap<u64, Register>,
}

/// The state of one inlined call.
struct Frame<'a> {
    function: &'a Function,
    values: SecondaryMap<Value, Registers>,
    /// The step at which each position of the body starts, and the jumps that wait for one.
    starts: Vec<u32>,
    jumps: Vec<(usize, usize)>,
}

impl<'a> Writer<'a> {
    pub fn new(module: &'a Module, size: [u32; 3]) -> Self {
        Self { module, size, steps: Vec::new(), prelude: Vec::new(), constants: FxHashMap::default() }
    }

    /// The step that writes a register.
    pub fn definition(&self, register: Register) -> PlanStep {
        let list = if register & IN_PRELUDE != 0 { &self.prelude } else { &self.steps };
        list[(register & !IN_PRELUDE) as usize]
    }

    pub fn step(&mut self, op: PlanOp, wide: bool, operands: [u32; 3]) -> Register {
        self.steps.push(PlanStep::new(op, wide, operands));
        self.steps.len() as u32 - 1
    }

    pub fn binary(&mut self, op: PlanOp, wide: bool, a: Register, b: Register) -> Register {
        self.step(op, wide, [a, b, 0])
    }

    pub fn with(&mut self, op: PlanOp, wide: bool, a: Register, constant: u64) -> Register {
        let constant = self.constant(constant);
        self.binary(op, wide, a, constant)
    }

    pub fn constant(&mut self, bits: u64) -> Register {
        *self.constants.entry(bits).or_insert_with(|| {
            self.prelude.push(PlanStep::new(PlanOp::Constant, true, [bits as u32, (bits >> 32) as u32, 0]));
            IN_PRELUDE | (self.prelude.len() as u32 - 1)
        })
    }

    /// Places for values that are moved in. They are steps that never run.
    fn places(&mut self, count: usize) -> Register {
        let first = self.steps.len() as u32 + 1;
        if count != 0 {
            self.step(PlanOp::Jump, false, [first + count as u32, 0, 0]);
            self.steps.extend(std::iter::repeat_n(PlanStep::new(PlanOp::Unknown, false, [0; 3]), count));
        }
        first
    }

    fn operand(&mut self, frame: &Frame, value: Value) -> Registers {
        match frame.function[value].op {
            Op::Const | Op::Undef => [self.constant(frame.function.constant(value).unwrap_or(0)); 4],
            _ => frame.values[value],
        }
    }

    fn function(&mut self, function: &Function, arguments: &[Registers]) -> Option<Registers> {
        let body = function.body();
        let values = side_table(function, [0; 4]);
        let mut frame = Frame { function, values, starts: Vec::new(), jumps: Vec::new() };
        // Each phi has a place, and a spare through which a loop's phis are set all at once.
        let phis = || body.iter().filter(|&&value| function[value].op == Op::Phi);
        let first = self.places(4 + 2 * phis().map(|&phi| function.ty(phi).elements()).sum::<usize>());
        let result = [0, 1, 2, 3].map(|index| first + index);
        let mut next = first + 4;
        for &phi in phis() {
            frame.values[phi] = [0, 2, 4, 6].map(|index| next + index);
            next += 2 * function.ty(phi).elements() as u32;
        }
        for (position, &value) in body.iter().enumerate() {
            frame.starts.push(self.steps.len() as u32);
            let inst = &function[value];
            let operands: Vec<Registers> =
                function.operands(value).iter().map(|&operand| self.operand(&frame, operand)).collect();
            frame.values[value] = match inst.op {
                Op::Phi | Op::Fence | Op::Barrier | Op::WarpBarrier => continue,
                Op::Param => arguments[inst.index()],
                Op::Call | Op::Invoke => self.function(&self.module.helpers[inst.index()], &operands)?,
                op if op.is_control() => {
                    self.control(&mut frame, position, operands.first().copied(), result);
                    continue;
                }
                _ => self.instruction(function, value, &operands),
            };
            if self.steps.len() > MAX_STEPS {
                return None;
            }
        }
        frame.starts.push(self.steps.len() as u32);
        for &(step, position) in &frame.jumps {
            self.steps[step].operands[0] = frame.starts[position];
        }
        Some(result)
    }

    fn control(&mut self, frame: &mut Frame, position: usize, operand: Option<Registers>, result: Registers) {
        let function = frame.function;
        let value = frame.function.body()[position];
        let op = function[value].op;
        if !matches!(op, Op::If | Op::EndLoop | Op::Return) {
            self.take_edge(frame, value);
        }
        let (condition, target) = match (op, operand) {
            (Op::If, Some([condition, ..])) => (condition, function.partner(value) + 1),
            (Op::Else | Op::Break | Op::Continue, _) => (0, function.join(value) + 1),
            (Op::Return, _) => {
                for (from, to) in operand.into_iter().flatten().zip(result).take(function.result.elements()) {
                    self.binary(PlanOp::Move, false, from, to);
                }
                (0, function.body().len())
            }
            _ => return,
        };
        frame.jumps.push((self.steps.len(), target));
        self.step(if op == Op::If { PlanOp::JumpUnless } else { PlanOp::Jump }, false, [0, condition, 0]);
    }

    fn take_edge(&mut self, frame: &Frame, control: Value) {
        let function = frame.function;
        let edge = frame.function.edge(control);
        let spare = u32::from(function[control].op == Op::Continue);
        let mut places = Vec::new();
        for &phi in edge.phis {
            let from = self.operand(frame, function.operands(phi)[edge.number]);
            for (from, to) in from.into_iter().zip(frame.values[phi]).take(function.ty(phi).elements()) {
                self.binary(PlanOp::Move, false, from, to + spare);
                places.push(to);
            }
        }
        for to in places.into_iter().filter(|_| spare != 0) {
            self.binary(PlanOp::Move, false, to + spare, to);
        }
    }

    fn instruction(&mut self, function: &Function, value: Value, operands: &[Registers]) -> Registers {
        let inst = &function[value];
        let Some(access) = inst.access().filter(|access| access.space == Space::Global) else {
            return match inst.op {
                Op::Vector => std::array::from_fn(|index| operands[index % operands.len()][0]),
                Op::Element => [operands[0][inst.index()]; 4],
                _ => {
                    [self.scalar(
                        function,
                        value,
                        std::array::from_fn(|index| operands.get(index).map_or(0, |operand| operand[0])),
                    ); 4]
                }
            };
        };
        let ty = function.accessed_type(value);
        let mut results = [0; 4];
        for (index, result) in results.iter_mut().enumerate().take(ty.elements()) {
            let address = if index == 0 {
                operands[0][0]
            } else {
                self.with(PlanOp::Add, true, operands[0][0], 4 * index as u64)
            };
            let (op, stored) = operands.get(1).map_or((PlanOp::Load, 0), |data| (PlanOp::Store, data[index]));
            *result = self.step(op, true, [address, access.bytes(ty.element()), stored]);
        }
        results
    }

    pub fn scalar(&mut self, function: &Function, value: Value, [a, b, c]: [Register; 3]) -> Register {
        use PlanOp as P;
        let inst = &function[value];
        let operands = function.operands(value);
        let from = operands.first().map_or(Type::I32, |&operand| function.ty(operand));
        let wide = from.bits() == 64;
        let known = |index: usize| function.constant(operands[index]);
        let plain = [
            (Op::IAdd, P::Add),
            (Op::ISub, P::Sub),
            (Op::IMul, P::Mul),
            (Op::UDiv, P::Div),
            (Op::And, P::And),
            (Op::Or, P::Or),
            (Op::Xor, P::Xor),
            (Op::Shl, P::Shl),
            (Op::ShrU, P::ShrU),
            (Op::ShrS, P::ShrS),
            (Op::IEq, P::Equal),
            (Op::ULt, P::LessU),
            (Op::SLt, P::LessS),
            (Op::ZExt, P::ZeroExtend),
            (Op::SExt, P::SignExtend),
            (Op::Low, P::Low),
            (Op::Select, P::Select),
        ];
        if let Some(&(_, op)) = plain.iter().find(|(op, _)| *op == inst.op) {
            return self.step(op, wide, [a, b, c]);
        }
        let less = if matches!(inst.op, Op::SLe | Op::SMin | Op::SMax) { P::LessS } else { P::LessU };
        match (inst.op, inst.immediate) {
            (Op::Bitcast, _) => a,
            (Op::Not, _) => self.with(P::Xor, wide, a, from.mask()),
            (Op::INe | Op::ULe | Op::SLe, _) => {
                let opposite = self.binary(if inst.op == Op::INe { P::Equal } else { less }, wide, b, a);
                self.with(P::Xor, false, opposite, 1)
            }
            (Op::UMin | Op::SMin | Op::UMax | Op::SMax, _) => {
                let is_less = self.binary(less, wide, b, a);
                self.step(
                    P::Select,
                    wide,
                    if matches!(inst.op, Op::UMin | Op::SMin) { [is_less, b, a] } else { [is_less, a, b] },
                )
            }
            (Op::High, _) => self.high_word(a),
            (Op::Pack, _) => {
                let [low, high] = [a, b].map(|word| self.binary(P::ZeroExtend, false, word, 0));
                let high = self.with(P::Shl, true, high, 32);
                self.binary(P::Add, true, low, high)
            }
            (Op::UMulHi | Op::SMulHi, _) => {
                let [a, b] = [a, b].map(|word| {
                    self.binary(if inst.op == Op::UMulHi { P::ZeroExtend } else { P::SignExtend }, false, word, 0)
                });
                let product = self.binary(P::Mul, true, a, b);
                self.high_word(product)
            }
            (Op::ExtractU, _) if let Some(count @ ..=32) = known(2) => {
                let shifted = self.binary(P::ShrU, false, a, b);
                self.with(P::And, false, shifted, (1 << count) - 1)
            }
            (Op::ExtractU, _) => {
                let one = self.constant(1);
                let shifted = self.binary(P::ShrU, false, a, b);
                let limit = self.binary(P::Shl, true, one, c);
                let mask = self.with(P::Sub, false, limit, 1);
                self.binary(P::And, false, shifted, mask)
            }
            (Op::ExtractS, _) if let (Some(start @ ..32), Some(count @ 1..=32)) = (known(1), known(2)) => {
                let shifted = self.with(P::Shl, false, a, 32u64.saturating_sub(start + count));
                self.with(P::ShrS, false, shifted, 32 - count)
            }
            (_, Immediate::System(system)) => self.system(system),
            (Op::Read, Immediate::Access(access)) => {
                match (access.space, known(0).and_then(|at| at.checked_sub(root::USER_WORDS.into()))) {
                    (Space::Bank(bank), _) => self.binary(P::Bank, false, a, bank.into()),
                    (Space::Root, Some(at @ ..128)) => self.binary(P::UserWord, false, at as u32 / 4, 0),
                    _ => self.step(P::Unknown, false, [0; 3]),
                }
            }
            _ => self.step(P::Unknown, false, [0; 3]),
        }
    }

    fn high_word(&mut self, wide: Register) -> Register {
        let shifted = self.with(PlanOp::ShrU, true, wide, 32);
        self.binary(PlanOp::Low, true, shifted, 0)
    }

    fn system(&mut self, system: System) -> Register {
        let (op, axis) = match system {
            System::LocalId(axis) => (PlanOp::LocalId, axis),
            System::GroupId(axis) => (PlanOp::GroupId, axis),
            System::GroupCount(axis) => (PlanOp::GroupCount, axis),
            System::LocalIndex => {
                let mut index = self.system(System::LocalId(0));
                for (axis, pitch) in [(1, self.size[0]), (2, self.size[0] * self.size[1])] {
                    if self.size[usize::from(axis)] > 1 {
                        let id = self.system(System::LocalId(axis));
                        let term = self.with(PlanOp::Mul, false, id, pitch.into());
                        index = self.binary(PlanOp::Add, false, index, term);
                    }
                }
                return index;
            }
            System::Lane | System::Warp => {
                let index = self.system(System::LocalIndex);
                let lanes = u64::from(self.module.lanes);
                let (op, constant) = if system == System::Lane {
                    (PlanOp::And, lanes - 1)
                } else {
                    (PlanOp::ShrU, lanes.ilog2().into())
                };
                return self.with(op, false, index, constant);
            }
            _ => (PlanOp::Unknown, 0),
        };
        self.step(op, false, [axis.into(), 0, 0])
    }

    /// Puts the group's size and the constants in front, and renumbers.
    fn finish(self) -> Option<Vec<PlanStep>> {
        let has_loop = self.module.functions().any(|function| function.ops().contains(Op::Loop));
        let shift = 1 + self.prelude.len() as u32;
        let renumber = |register: Register| {
            if register & IN_PRELUDE != 0 { 1 + (register & !IN_PRELUDE) } else { register + shift }
        };
        let mut steps = vec![PlanStep::new(PlanOp::Group, has_loop, self.size)];
        steps.extend(self.prelude);
        steps.extend(self.steps.into_iter().map(|mut step| {
            for &index in register_operands(step.op) {
                step.operands[index] = renumber(step.operands[index]);
            }
            step
        }));
        (steps.len() <= MAX_STEPS).then_some(steps)
    }
}

/// Which operands of a step name other steps.
pub(super) fn register_operands(op: PlanOp) -> &'static [usize] {
    match op {
        PlanOp::End
        | PlanOp::Constant
        | PlanOp::Unknown
        | PlanOp::LocalId
        | PlanOp::GroupId
        | PlanOp::GroupCount
        | PlanOp::UserWord => &[],
        PlanOp::Bank | PlanOp::Load | PlanOp::Jump | PlanOp::ZeroExtend | PlanOp::SignExtend | PlanOp::Low => &[0],
        PlanOp::Store => &[0, 2],
        PlanOp::Select => &[0, 1, 2],
        _ => &[0, 1],
    }
}
