//! Finds the values that may differ between the lanes of a wave. One sweep, and more while loops carry news round.

use shaderlift_ir::{Function, Immediate, Op, Space, System, Value};

use super::at;

pub(super) struct Uniformity(Vec<bool>);

impl Uniformity {
    /// Whether the lanes may disagree about a value, or part at an `if` or a `loop`, given by either end.
    pub fn varies(&self, value: Value) -> bool {
        self.0[at(value)]
    }

    pub fn of(function: &Function, lanes: u32) -> Self {
        let mut found = Self(vec![false; function.value_count()]);
        while found.sweep(function, lanes) && function.ops().contains(Op::Loop) {}
        found
    }

    /// Returns whether anything changed.
    fn sweep(&mut self, function: &Function, lanes: u32) -> bool {
        let mut open = Vec::<Value>::new();
        let mut join_varies = false;
        let mut changed = false;
        for &value in function.body() {
            let inst = &function[value];
            let mut marked = value;
            let varies = match inst.op {
                Op::If | Op::Loop => {
                    open.push(value);
                    join_varies = self.varies(value);
                    inst.op == Op::If && self.varies(inst.arg(0))
                }
                Op::EndIf | Op::EndLoop => {
                    join_varies = open.pop().is_some_and(|opener| self.varies(opener));
                    join_varies
                }
                Op::Break | Op::Continue => {
                    let header = open.iter().rposition(|&opener| function[opener].op == Op::Loop).unwrap_or(0);
                    marked = open[header];
                    open[header..].iter().any(|&opener| self.varies(opener))
                }
                Op::Phi if join_varies => true,
                _ => self.follows(function, value, lanes),
            };
            changed |= varies && !self.varies(marked);
            self.0[at(marked)] |= varies;
        }
        changed
    }

    fn follows(&self, function: &Function, value: Value, lanes: u32) -> bool {
        use Op::*;
        let inst = &function[value];
        let is_wave_number = || {
            function[inst.arg(0)].immediate == Immediate::System(self::System::LocalIndex)
                && function.constant(inst.arg(1)).is_some_and(|count| count >= lanes.ilog2().into())
        };
        match inst.op {
            Ballot | VoteAny | VoteAll | ReadFirst => false,
            Shuffle => self.varies(inst.arg(0)) && self.varies(inst.arg(1)),
            ShrU if is_wave_number() => false,
            System => {
                !matches!(inst.immediate, Immediate::System(self::System::GroupId(_) | self::System::GroupCount(_)))
            }
            LaneBit | IsHelper | Atomic | ImageAtomic | Barycentric | LinearBarycentric => true,
            _ if inst.slot().is_some() || inst.space() == Some(Space::Local) => true,
            _ => function.operands(value).iter().any(|&operand| self.varies(operand)),
        }
    }
}
