//! Decides where each value is written.
//!
//! - A pure value that is used once, in its own block, is *folded* into its user: `v3 = v1 * v2 + 1.0f`.
//! - Most other values get a variable where they are defined.
//! - A value that is used after its braces have closed is *hoisted* to a variable at the top of its function. In the
//!   IR, for example, code after an `if` may use a value of one arm, when the other arm returns.

use cranelift_entity::SecondaryMap;
use shaderlift_ir::{Function, Op, Value};

/// The most operators that are nested in one statement.
const MAX_HEIGHT: u8 = 5;
/// Uses are counted no further than this.
const MANY_USES: u8 = 2;

/// What is decided about one value.
#[derive(Clone, Copy, Default)]
pub(crate) struct Placement {
    /// The number of the straight run of code that defines it.
    block: u32,
    /// The first block within the braces around its declaration.
    scope: u32,
    /// How deeply those braces are nested.
    depth: u16,
    /// A use in another block counts as [`MANY_USES`].
    uses: u8,
    /// The height of its expression if it is folded, and otherwise 0.
    height: u8,
    pub is_hoisted: bool,
    /// Whether this is a `break`, and its loop has no other.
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

/// The breaks that have been seen in an open loop.
#[derive(Clone, Copy)]
enum Breaks {
    None,
    One(Value),
    Several,
}

/// The placements of one function's values. It keeps its memory from one function to the next.
#[derive(Default)]
pub(crate) struct ValuePlacement {
    placements: SecondaryMap<Value, Placement>,
    pub hoisted: Vec<Value>,
    /// The first block of each open scope.
    scopes: Vec<u32>,
    loops: Vec<Breaks>,
    /// The number of the present block.
    block: u32,
    last_name: u32,
}

impl std::ops::Index<Value> for ValuePlacement {
    type Output = Placement;

    #[inline]
    fn index(&self, value: Value) -> &Placement {
        &self.placements[value]
    }
}

impl ValuePlacement {
    /// Counts uses and finds the values to hoist. Folding is decided later, as the statements are written.
    pub fn compute(&mut self, function: &Function) {
        self.placements.clear();
        self.placements.resize(function.value_count());
        self.hoisted.clear();
        self.loops.clear();
        self.scopes.clear();
        self.scopes.push(0);
        self.block = 0;
        self.last_name = 0;
        for &value in function.body() {
            let op = function[value].op;
            if op == Op::Phi {
                continue;
            }
            // The text of these may name an operand more than once.
            let repeats =
                matches!(op, Op::Atomic | Op::ImageAtomic | Op::ImageLod | Op::ImageSize | Op::PrimitiveIndices);
            let times = if repeats { MANY_USES } else { 1 };
            for &operand in function.operands(value) {
                self.count_use(operand, times);
            }
            if op.is_control() { self.control(function, value) } else { self.define(value) }
        }
    }

    /// Folds a value if that is possible, and returns whether it was. Its operands must have been decided.
    #[inline]
    pub fn try_to_fold(&mut self, function: &Function, value: Value) -> bool {
        let inst = &function[value];
        // A load under `&&` or `||` would become a branch.
        let is_load = inst.op == Op::Read && function.constant(inst.arg(0)).is_none();
        let is_written_once = self[value].uses == 1 || inst.op == Op::Param;
        if !is_written_once || !inst.op.is_pure() || is_load {
            return false;
        }
        let height = 1 + function.operands(value).iter().map(|&operand| self[operand].height).max().unwrap_or(0);
        if height > MAX_HEIGHT {
            return false;
        }
        self.placements[value].height = height;
        true
    }

    /// Returns the number of a new variable.
    pub fn new_name(&mut self) -> u32 {
        self.last_name += 1;
        self.last_name
    }

    /// Gives a value a new variable, and returns its number.
    pub fn assign_name(&mut self, value: Value) -> u32 {
        let name = self.new_name();
        self.placements[value].name = name;
        name
    }

    fn control(&mut self, function: &Function, value: Value) {
        let op = function[value].op;
        if op.is_edge() {
            for (_, incoming) in function.incoming(value) {
                self.count_use(incoming, 1);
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
            (Op::Loop, _) => self.loops.push(Breaks::None),
            (Op::Break, Some(breaks @ Breaks::None)) => *breaks = Breaks::One(value),
            (Op::Break, Some(breaks)) => *breaks = Breaks::Several,
            (Op::EndLoop, _) => {
                if let Some(Breaks::One(only)) = self.loops.pop() {
                    self.placements[only].is_only_break = true;
                }
            }
            _ => {}
        }
    }

    #[inline]
    fn define(&mut self, value: Value) {
        let placement = &mut self.placements[value];
        let depth = self.scopes.len() - 1;
        placement.block = self.block;
        placement.scope = self.scopes[depth];
        placement.depth = depth as u16;
    }

    /// Counts a use in the present block. A constant keeps the default placement, in the outermost scope.
    #[inline]
    fn count_use(&mut self, value: Value, times: u8) {
        let placement = &mut self.placements[value];
        if placement.block == self.block {
            placement.uses = (placement.uses + times).min(MANY_USES);
            return;
        }
        placement.uses = MANY_USES;
        let is_in_scope = self.scopes.get(usize::from(placement.depth)) == Some(&placement.scope);
        if !is_in_scope && !placement.is_hoisted {
            placement.is_hoisted = true;
            self.hoisted.push(value);
        }
    }
}
