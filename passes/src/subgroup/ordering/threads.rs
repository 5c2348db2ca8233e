//! Evaluates, for each thread of a group, the values that depend on nothing but its local id.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use shaderlift_ir::analysis::{SecondaryMap, side_table};
use shaderlift_ir::{Function, Immediate, Op, System, Value, evaluate};

/// The instructions that may be evaluated for one function. Each takes a step for every thread.
const MAX_EVALUATED: usize = 512;
/// How deep an expression may be.
const MAX_DEPTH: u32 = 32;

/// A number for each thread, by its local index.
pub(super) type PerThread = Rc<[u64]>;

/// Which threads may reach an instruction, by their local indices.
pub(super) type ThreadSet = Rc<[bool]>;

pub(super) struct Threads<'a> {
    function: &'a Function,
    size: [u32; 3],
    pub lanes: u32,
    /// Whether a value is a function of the local id and of constants alone.
    follows_from_id: SecondaryMap<Value, bool>,
    evaluated: FxHashMap<Value, PerThread>,
    /// An index into `sets` for each instruction.
    reaching: SecondaryMap<Value, usize>,
    sets: Vec<ThreadSet>,
}

impl<'a> Threads<'a> {
    pub fn new(function: &'a Function, size: [u32; 3], lanes: u32) -> Self {
        let mut follows_from_id = side_table(function, false);
        for &value in function.body() {
            let inst = &function[value];
            let is_known = |&operand: &Value| follows_from_id[operand] || function[operand].op == Op::Const;
            follows_from_id[value] = match inst.immediate {
                Immediate::System(System::LocalId(_) | System::LocalIndex | System::Lane | System::Warp) => true,
                Immediate::None => inst.op.is_pure() && !inst.args().is_empty() && inst.args().iter().all(is_known),
                _ => false,
            };
        }
        let mut threads = Self {
            function,
            size,
            lanes,
            follows_from_id,
            evaluated: FxHashMap::default(),
            reaching: side_table(function, 0),
            sets: Vec::new(),
        };
        threads.find_reaching();
        threads
    }

    pub fn count(&self) -> usize {
        self.size.iter().product::<u32>() as usize
    }

    /// A value in each thread, if it follows from the local id and the budget allows.
    pub fn values(&mut self, value: Value) -> Option<PerThread> {
        self.values_within(value, MAX_DEPTH)
    }

    /// The threads that may run an instruction.
    pub fn reaching(&self, value: Value) -> ThreadSet {
        self.sets[self.reaching[value]].clone()
    }

    fn values_within(&mut self, value: Value, depth: u32) -> Option<PerThread> {
        let inst = self.function[value];
        if let Some(bits) = inst.constant() {
            return Some(std::iter::repeat_n(bits, self.count()).collect());
        }
        if let Some(known) = self.evaluated.get(&value) {
            return Some(known.clone());
        }
        if !self.follows_from_id[value] || depth == 0 || self.evaluated.len() >= MAX_EVALUATED {
            return None;
        }
        let operands: Vec<PerThread> =
            inst.args().iter().map(|&operand| self.values_within(operand, depth - 1)).collect::<Option<_>>()?;
        let in_thread = |index: usize| match inst.immediate {
            Immediate::System(system) => Some(self.id(system, index as u32).into()),
            _ if inst.op == Op::LaneBit => Some(operands[0][index] >> (index as u32 % self.lanes) & 1),
            _ => {
                let bits = std::array::from_fn(|n| operands.get(n).map_or(0, |operand| operand[index]));
                evaluate(inst.op, inst.ty, inst.immediate, self.function.ty(inst.arg(0)), bits)
            }
        };
        let values: PerThread = (0..self.count()).map(in_thread).collect::<Option<_>>()?;
        self.evaluated.insert(value, values.clone());
        Some(values)
    }

    fn id(&self, system: System, index: u32) -> u32 {
        match system {
            System::LocalId(axis) => {
                let axis = usize::from(axis).min(2);
                index / self.size[..axis].iter().product::<u32>() % self.size[axis]
            }
            System::Lane => index % self.lanes,
            System::Warp => index / self.lanes,
            _ => index,
        }
    }

    /// Follows the branches on the local id, such as the one in which thread 0 writes a total.
    fn find_reaching(&mut self) {
        struct Open {
            on_entry: usize,
            other_arm: usize,
        }
        const NOBODY: usize = 1;
        let function = self.function;
        self.sets = vec![vec![true; self.count()].into(), vec![false; self.count()].into()];
        let mut here = 0;
        let mut open: Vec<Open> = Vec::new();
        for &value in function.body() {
            self.reaching[value] = here;
            match function[value].op {
                Op::If => {
                    let condition = function[value].arg(0);
                    open.push(Open { on_entry: here, other_arm: self.narrow(here, condition, false, MAX_DEPTH) });
                    here = self.narrow(here, condition, true, MAX_DEPTH);
                }
                Op::Loop => open.push(Open { on_entry: here, other_arm: here }),
                Op::Else => {
                    if let Some(construct) = open.last_mut() {
                        std::mem::swap(&mut here, &mut construct.other_arm);
                    }
                }
                Op::EndIf => {
                    here = match open.pop() {
                        Some(Open { other_arm: NOBODY, .. }) | None => here,
                        Some(Open { other_arm, .. }) if here == NOBODY => other_arm,
                        Some(Open { on_entry, .. }) => on_entry,
                    };
                }
                Op::EndLoop => here = open.pop().map_or(0, |construct| construct.on_entry),
                Op::Break | Op::Continue | Op::Return => here = NOBODY,
                _ => {}
            }
        }
    }

    /// The threads of a set in which a condition may have the `wanted` value.
    fn narrow(&mut self, set: usize, condition: Value, wanted: bool, depth: u32) -> usize {
        if let Some(values) = self.values(condition).filter(|_| self.sets.len() < MAX_EVALUATED) {
            let members = self.sets[set].iter().zip(values.iter());
            self.sets.push(members.map(|(&is_member, &bits)| is_member && (bits != 0) == wanted).collect());
            return self.sets.len() - 1;
        }
        let inst = self.function[condition];
        match inst.op {
            Op::And | Op::Or if depth > 0 && wanted == (inst.op == Op::And) => {
                let set = self.narrow(set, inst.arg(0), wanted, depth / 2);
                self.narrow(set, inst.arg(1), wanted, depth / 2)
            }
            _ => set,
        }
    }
}
