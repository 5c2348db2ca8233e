//! Decides where each value is written: folded into its user, in a variable where it is defined, or in a variable at
//! the top of its function because it outlives its braces.

use cranelift_entity::EntityRef;
use shaderlift_ir::{Function, Op, Value};

/// The most operators nested in one statement.
const MAX_HEIGHT: u8 = 5;

#[derive(Clone, Copy, Default)]
pub(crate) struct Placement {
    /// The straight run of code that defines it.
    block: u32,
    /// The braces around its declaration, and how deep they lie.
    scope: u32,
    depth: u16,
    /// Counts no further than 2, and a use in another block counts as that many.
    uses: u8,
    /// The height of its expression, if it is folded.
    height: u8,
    pub is_hoisted: bool,
    /// For a `break`: whether its loop has no other.
    pub is_only_break: bool,
    /// The number of its variable, once it has one.
    pub name: u32,
}

impl Placement {
    pub fn is_used(&self) -> bool {
        self.uses != 0
    }

    pub fn is_folded(&self) -> bool {
        self.height != 0
    }
}

#[derive(Default)]
pub(crate) struct Plan {
    placements: Vec<Placement>,
    pub hoisted: Vec<Value>,
    scopes: Vec<u32>,
    /// For each open loop, the number of its breaks and the last of them.
    loops: Vec<(u32, Option<Value>)>,
    block: u32,
    names: u32,
}

impl std::ops::Index<Value> for Plan {
    type Output = Placement;

    #[inline]
    fn index(&self, value: Value) -> &Placement {
        &self.placements[value.index()]
    }
}

impl Plan {
    pub fn make(&mut self, function: &Function) {
        self.placements.clear();
        self.placements.resize(function.value_count(), Placement::default());
        self.hoisted.clear();
        self.loops.clear();
        self.scopes.clear();
        self.scopes.push(0);
        (self.block, self.names) = (0, 0);
        for &value in function.body() {
            let op = function[value].op;
            if op == Op::Phi {
                continue;
            }
            // The text of these may name an operand more than once.
            let repeats =
                matches!(op, Op::Atomic | Op::ImageAtomic | Op::ImageLod | Op::ImageSize | Op::PrimitiveIndices);
            let times = if repeats { 2 } else { 1 };
            for &operand in function.operands(value) {
                self.note_use(operand, times);
            }
            if op.is_control() { self.control(function, value) } else { self.define(value) }
        }
    }

    /// Folds a value if that is possible. Its operands must have been decided.
    #[inline]
    pub fn try_to_fold(&mut self, function: &Function, value: Value) -> bool {
        let inst = &function[value];
        // A load under `&&` or `||` would become a branch.
        let is_load = inst.op == Op::Read && function.constant(inst.arg(0)).is_none();
        if (self[value].uses != 1 && inst.op != Op::Param) || !inst.op.is_pure() || is_load {
            return false;
        }
        let height = 1 + function.operands(value).iter().fold(0, |most, &operand| most.max(self[operand].height));
        self.placements[value.index()].height = if height <= MAX_HEIGHT { height } else { 0 };
        height <= MAX_HEIGHT
    }

    pub fn new_name(&mut self) -> u32 {
        self.names += 1;
        self.names
    }

    pub fn give_name(&mut self, value: Value) -> u32 {
        self.placements[value.index()].name = self.new_name();
        self.names
    }

    fn control(&mut self, function: &Function, value: Value) {
        let op = function[value].op;
        if matches!(op, Op::Else | Op::EndIf | Op::Loop | Op::Break | Op::Continue) {
            let edge = function.edge(value);
            for &phi in edge.phis {
                self.note_use(function.operands(phi)[edge.number], 1);
            }
        }
        self.block += 1;
        if matches!(op, Op::Else | Op::EndIf | Op::EndLoop) {
            self.scopes.pop();
        }
        // A phi is declared outside the construct that assigns it.
        if matches!(op, Op::EndIf | Op::Loop | Op::EndLoop) {
            for &phi in function.phis(function.join(value)) {
                self.define(phi);
            }
        }
        if matches!(op, Op::If | Op::Else | Op::Loop) {
            self.scopes.push(self.block);
        }
        match (op, self.loops.last_mut()) {
            (Op::Loop, _) => self.loops.push((0, None)),
            (Op::Break, Some(open)) => *open = (open.0 + 1, Some(value)),
            (Op::EndLoop, _) => {
                if let Some((1, Some(only))) = self.loops.pop() {
                    self.placements[only.index()].is_only_break = true;
                }
            }
            _ => {}
        }
    }

    #[inline]
    fn define(&mut self, value: Value) {
        let placement = &mut self.placements[value.index()];
        let depth = self.scopes.len() - 1;
        (placement.block, placement.scope, placement.depth) = (self.block, self.scopes[depth], depth as u16);
    }

    /// A constant keeps the default placement, in the outermost scope.
    #[inline]
    fn note_use(&mut self, value: Value, times: u8) {
        let placement = &mut self.placements[value.index()];
        if placement.block == self.block {
            placement.uses = (placement.uses + times).min(2);
            return;
        }
        placement.uses = 2;
        if !placement.is_hoisted && self.scopes.get(usize::from(placement.depth)) != Some(&placement.scope) {
            placement.is_hoisted = true;
            self.hoisted.push(value);
        }
    }
}
