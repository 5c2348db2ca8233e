//! Moves each access of a storage slot to its place in what the host bound, and keeps it inside that.
//!
//! Until now an access's address counts from the base of the guest's buffer, and may be negative. The host binds the
//! pool around that base, and the root block gives the base's offset and the binding's size:
//!
//! ```text
//! %v = load<Buffer(2)> %at      =>      %place = iadd (offset of slot 2), %at
//!                                       %inside = ult %place, (size of slot 2)
//!                                       %v = select %inside, (load<Buffer(2)> (select %inside, %place, 0)), 0
//! ```
//!
//! Outside the binding a load gives 0, a store does nothing, and an atomic does nothing and gives 0, as in memory that
//! no pool maps. One unsigned comparison serves both ends, since a binding is too short to hold a place that wrapped.
//! The size is a multiple of 16, so an aligned access that starts inside also ends inside.
//!
//! A host with robust buffers does the same by itself for most loads and stores, which then only move. It binds a few
//! bytes even for a size of 0, so the places of such a slot get their top bit set, which puts them past any binding.
//!
//! An RDNA2 access has been checked against its descriptor already, and the host binds all that the descriptor allows.
//! Its address is `select %in_range, %at, FAR`, and needs no second check.
//!
//! Each target runs this among its own passes, so the IR that users see and patch still counts from the base.

use shaderlift_host::abi::root;
use shaderlift_ir::{Builder, Extent, Function, Module, Op, Space, Value, splice_and_share};

use super::guard::{access_at, guarded_access};
use crate::support::words::root_word;
use crate::{Error, Options};

/// An offset that lies outside every binding, wherever in it the base is.
pub const FAR: u32 = 1 << 31;

/// Whether a module has any storage slot.
pub fn has_storage(module: &Module, _: &Options) -> bool {
    module.buffer_count() != 0
}

/// Places and checks every access of a storage slot.
pub fn check_storage_bounds(module: &mut Module, b: &Builder) -> Result<(), Error> {
    replace_accesses(module, b, |access| access.build_checked(b));
    Ok(())
}

/// Places every access of a storage slot, and checks only those that a host with robust buffers would get wrong.
pub fn place_storage_accesses(module: &mut Module, b: &Builder) {
    replace_accesses(module, b, |access| match access.suits_robust_host(b) {
        true => access.build_unchecked(b),
        false => access.build_checked(b),
    });
}

fn replace_accesses(module: &mut Module, b: &Builder, build: impl Fn(StorageAccess) -> Value) {
    let are_described = !module.described_buffers.is_empty();
    for function in module.functions_mut() {
        let accesses: Vec<StorageAccess> =
            function.outline().iter().filter_map(|&value| StorageAccess::of(function, value, are_described)).collect();
        let values: Vec<Value> = accesses.iter().map(|access| access.value).collect();
        let mut accesses = accesses.into_iter();
        splice_and_share(function, b, &values, |old| accesses.next().map_or(old, &build));
    }
}

struct StorageAccess {
    value: Value,
    slot: u32,
    /// The offset of its last word, if it is wider than its alignment and so may straddle the binding's end.
    last_word: Option<u32>,
    checked: Option<CheckedAddress>,
}

/// An address of the form `select(is_inside, start, FAR) + displacement`.
#[derive(Clone, Copy)]
struct CheckedAddress {
    is_inside: Value,
    start: Value,
    displacement: u32,
}

impl CheckedAddress {
    fn of(function: &Function, address: Value) -> Option<Self> {
        let (choice, displacement) = match &function[address] {
            sum if sum.op == Op::IAdd => (&function[sum.arg(0)], function.constant(sum.arg(1))? as u32),
            choice => (choice, 0),
        };
        let is_checked = choice.op == Op::Select && function.constant(choice.arg(2)) == Some(FAR.into());
        is_checked.then(|| Self { is_inside: choice.arg(0), start: choice.arg(1), displacement })
    }
}

impl StorageAccess {
    fn of(function: &Function, value: Value, is_described: bool) -> Option<Self> {
        let access = function[value].access()?;
        let Space::Buffer(slot) = access.space else { return None };
        let last_word = (access.extent == Extent::Words).then(|| access.bytes(function.accessed_type(value)) - 4);
        let checked = CheckedAddress::of(function, function[value].arg(0)).filter(|_| is_described);
        Some(Self { value, slot: slot.into(), last_word, checked })
    }

    /// Out of bounds, Vulkan leaves an atomic's result undefined, and a narrow store may yet become an atomic. It would
    /// also make one part of an access that straddles the end.
    fn suits_robust_host(&self, b: &Builder) -> bool {
        let inst = b.def(self.value);
        let is_whole = inst.access().is_some_and(|access| access.extent == Extent::Whole);
        match inst.op {
            Op::Atomic => false,
            Op::Store => is_whole || (self.last_word.is_some() && self.checked.is_some()),
            _ => self.last_word.is_none() || self.checked.is_some(),
        }
    }

    fn place(&self, b: &Builder) -> Value {
        b.iadd(root_word(b, root::storage_offset(self.slot)), b.def(self.value).arg(0))
    }

    fn build_unchecked(self, b: &Builder) -> Value {
        if let Some(CheckedAddress { is_inside, start, displacement }) = self.checked {
            let start = b.iadd(root_word(b, root::storage_offset(self.slot)), start);
            return access_at(b, self.value, b.iadd(b.select(is_inside, start, FAR), displacement));
        }
        let is_empty = b.ieq(root_word(b, root::storage_size(self.slot)), 0);
        access_at(b, self.value, b.or(self.place(b), b.select(is_empty, FAR, 0)))
    }

    fn build_checked(self, b: &Builder) -> Value {
        if let Some(CheckedAddress { is_inside, start, displacement }) = self.checked {
            let start = b.iadd(root_word(b, root::storage_offset(self.slot)), start);
            return guarded_access(b, self.value, b.iadd(start, displacement), is_inside);
        }
        let size = root_word(b, root::storage_size(self.slot));
        let place = self.place(b);
        let mut is_inside = b.ult(place, size);
        if let Some(last_word) = self.last_word {
            is_inside = b.and(is_inside, b.ult(b.iadd(place, last_word), size));
        }
        guarded_access(b, self.value, place, is_inside)
    }
}
