//! Lets a pass act when a shader ends, on the outputs that it has by then.

use shaderlift_host::abi::row;
use shaderlift_ir::analysis::Regions;
use shaderlift_ir::{Builder, Function, Op, Rewriter, Slot, Type, Value, Variable};

/// Rewrites a function by `replace`, as `rewrite` does, and makes every invocation run `epilogue` last.
///
/// An invocation for which `is_idle` holds runs nothing but the epilogue. The epilogue sees the body's results only
/// through variables, such as those of [`TrackedOutputs`].
pub fn append_epilogue(
    function: &mut Function,
    b: &Builder,
    is_idle: Option<Value>,
    mut replace: impl FnMut(&Rewriter, Value) -> Option<Value>,
    epilogue: impl Fn(),
) {
    let regions = Regions::of(function);
    let returns_early = function.values_of(Op::Return).any(|exit| Some(&exit) != function.body().last());
    let mut r = Rewriter::new(function, b);
    b.begin_if(is_idle.map_or(b.bool(true), |is_idle| b.not(is_idle)));
    // A loop that runs once gives each `return` something to break out of.
    if returns_early {
        b.begin_loop();
    }
    for &value in function.body() {
        b.at(function[value].offset);
        match function[value].op {
            Op::Return if !returns_early => {}
            Op::Return if regions.innermost_loop(value).is_none() => b.break_loop(),
            // A `break` would only leave the guest's own loop, so this exit gets an epilogue of its own.
            Op::Return => {
                epilogue();
                b.ret();
            }
            _ => r.step_with(value, &mut replace),
        }
    }
    if returns_early {
        b.end_loop();
    }
    b.end_if();
    epilogue();
    b.finish(function);
}

/// The slots that instructions of one opcode name, in order.
pub fn slots_of(function: &Function, op: Op) -> Vec<Slot> {
    let mut slots: Vec<Slot> = function.values_of(op).filter_map(|value| function[value].slot()).collect();
    slots.sort_unstable();
    slots.dedup();
    slots
}

/// The bits of a slot that nobody wrote.
pub fn default_bits(slot: Slot) -> u32 {
    match slot {
        Slot::Generic(word) | Slot::Patch(word) | Slot::Position(word) if word % 4 == 3 => 1f32.to_bits(),
        Slot::PointSize => 1f32.to_bits(),
        _ => 0,
    }
}

/// A slot's row and its word there, among those of a vertex or of a patch.
pub fn row_of(slot: Slot) -> Option<(u32, u32)> {
    let (first, word) = match slot {
        Slot::Generic(word) | Slot::Patch(word) => (0, word),
        Slot::Position(word) => (row::POSITION, word),
        Slot::PointSize => (row::POINT_SIZE, 0),
        Slot::ClipDistance(word) => (row::CLIP_DISTANCES, word),
        Slot::TessOuter(word) => (row::OUTER_LEVELS, word),
        Slot::TessInner(word) => (row::INNER_LEVELS, word),
        _ => return None,
    };
    Some((first + u32::from(word / 4), u32::from(word % 4)))
}

/// The slots of a vertex's row, or of a patch's.
pub fn slots_in_row(row: u32, of_patch: bool) -> impl Iterator<Item = Slot> {
    (0..4).filter_map(move |word: u8| match (row, of_patch) {
        (..32, false) => Some(Slot::Generic(4 * row as u8 + word)),
        (..32, true) => Some(Slot::Patch(4 * row as u8 + word)),
        (row::POSITION, false) => Some(Slot::Position(word)),
        (row::POINT_SIZE, false) => (word == 0).then_some(Slot::PointSize),
        (_, false) => Some(Slot::ClipDistance(4 * (row - row::CLIP_DISTANCES) as u8 + word)),
        (row::OUTER_LEVELS, true) => Some(Slot::TessOuter(word)),
        (_, true) => (word < 2).then_some(Slot::TessInner(word)),
    })
}

/// Variables that follow what is written to some outputs.
pub struct TrackedOutputs<'a> {
    b: &'a Builder,
    /// The outputs that are tracked, in order.
    pub slots: Vec<Slot>,
    first: Variable,
}

impl<'a> TrackedOutputs<'a> {
    /// `slots` must be in order. Each starts with its default.
    pub fn new(b: &'a Builder, slots: Vec<Slot>) -> Self {
        let outputs = Self { b, first: b.variables(slots.len()), slots };
        for &slot in &outputs.slots {
            outputs.set(slot, b.i32(default_bits(slot)));
        }
        outputs
    }

    /// Notes a write. Returns whether the slot is tracked.
    pub fn set(&self, slot: Slot, value: Value) -> bool {
        let Ok(index) = self.slots.binary_search(&slot) else { return false };
        self.b.set(self.first.nth(index), value);
        true
    }

    /// A hook for a rewrite, which notes each write of a tracked output and removes it.
    pub fn take(&self, r: &Rewriter, old: Value) -> Option<Value> {
        let slot = r.old[old].slot().filter(|_| r.old[old].op == Op::Output)?;
        let value = r.arg(old, 0);
        self.set(slot, value).then_some(value)
    }

    /// A hook for a rewrite, which notes each write of a tracked output and leaves it in place.
    pub fn observe(&self, r: &Rewriter, old: Value) -> Option<Value> {
        self.take(r, old);
        None
    }

    /// What was last written to a slot, or its default.
    pub fn get(&self, slot: Slot, ty: Type) -> Value {
        match self.slots.binary_search(&slot) {
            Ok(index) => self.b.get(self.first.nth(index), ty),
            Err(_) => self.b.constant(ty, default_bits(slot).into()),
        }
    }

    /// As [`Self::get`], in the type that it was written in, for code that only moves it.
    pub fn get_any(&self, slot: Slot) -> Value {
        match self.slots.binary_search(&slot) {
            Ok(index) => self.b.get_any(self.first.nth(index), Type::F32),
            Err(_) => self.get(slot, Type::F32),
        }
    }

    /// Takes the present values of `other`.
    pub fn copy(&self, other: &Self) {
        for &slot in &self.slots {
            self.set(slot, other.get_any(slot));
        }
    }
}
