//! Which bytes of shared or private memory an access may touch, from the known bits of its address.

use std::ops::Range;

use shaderlift_ir::analysis::{Facts, KnownBits};
use shaderlift_ir::{Function, Module, Op, Stage, Value};

/// Bounds the accesses of a module's entry function.
pub struct Reach<'a> {
    function: &'a Function,
    known: Facts<KnownBits>,
}

impl<'a> Reach<'a> {
    /// Linear.
    pub fn of(module: &'a Module) -> Self {
        let group_size = if let Stage::Compute { size } = module.stage { Some(size) } else { None };
        Self { function: &module.entry, known: KnownBits::of(&module.entry, group_size) }
    }

    /// A range that holds every byte which the access may touch.
    pub fn bytes(&self, access: Value) -> Range<u64> {
        span_of(self.function, &self.known, self.function[access].arg(0), access_bytes(self.function, access))
    }
}

/// A range that holds the `length` bytes from any value that a 32-bit `address` may have.
pub(crate) fn span_of(function: &Function, known: &Facts<KnownBits>, address: Value, length: u32) -> Range<u64> {
    let max = known[address].max;
    let least = match function[address].op {
        Op::Const => function.constant(address),
        // A bound on the sum shows that it does not wrap.
        Op::IAdd if max != u32::MAX => function.constant(function[address].arg(1)),
        _ => None,
    };
    least.unwrap_or(0)..u64::from(max) + u64::from(length)
}

/// How many bytes a load, store or atomic moves.
pub(super) fn access_bytes(function: &Function, access: Value) -> u32 {
    function[access].access().map_or(0, |kind| kind.bytes(function.accessed_type(access)))
}
