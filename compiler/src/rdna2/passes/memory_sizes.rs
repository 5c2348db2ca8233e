//! Sizes a program's private memory, and keeps its shared accesses within the group's own.
//!
//! Both rest on the largest address that each access can have, from the analysis of known bits.

use shaderlift_host::reflection::AssumptionKind;
use shaderlift_ir::analysis::{Facts, KnownBits};
use shaderlift_ir::{Builder, Function, Module, Op, Property, Space, Stage, Type, Value, rewrite};

use crate::rdna2::setup::MAX_LOCAL_BYTES;
use crate::{Error, Options};

/// The private memory of a program that does not say how much it has, and whose addresses have no bound.
const DEFAULT_LOCAL_BYTES: u32 = 4096;
/// A larger bound comes from the width of some field, and says nothing of what the program needs.
const MAX_INFERRED_LOCAL_BYTES: u64 = 16 << 10;

fn known_bits(module: &Module) -> Facts<KnownBits> {
    let group_size = if let Stage::Compute { size } = module.stage { Some(size) } else { None };
    KnownBits::of(&module.entry, group_size)
}

fn access_bytes(function: &Function, access: Value) -> u32 {
    let inst = &function[access];
    let ty = if inst.op == Op::Store { function.ty(inst.arg(1)) } else { inst.ty };
    inst.access().map_or(ty.bits() / 8, |access| access.bytes(ty))
}

/// One past the last byte that an access may touch.
fn end_of(function: &Function, known: &Facts<KnownBits>, access: Value) -> u64 {
    u64::from(known[function[access].arg(0)].max) + u64::from(access_bytes(function, access))
}

/// Sizes the private memory of a program whose launch does not. If the code gives no bound, the size is an assumption.
pub fn infer_local_bytes(module: &mut Module, options: &Options) -> Result<(), Error> {
    let known = known_bits(module);
    let function = &module.entry;
    let accesses = function.body().iter().filter(|&&value| function[value].space() == Some(Space::Local));
    let mut bytes = 4;
    let mut is_bounded = true;
    for &access in accesses {
        match end_of(function, &known, access) {
            end @ ..=MAX_INFERRED_LOCAL_BYTES => bytes = bytes.max(end as u32),
            _ => is_bounded = false,
        }
    }
    if !is_bounded {
        let assumed = options.fact(AssumptionKind::LocalBytes, 0).unwrap_or(bytes.max(DEFAULT_LOCAL_BYTES));
        if assumed > MAX_LOCAL_BYTES {
            return Err(Error::invalid("the fact local_bytes is more than the guest has"));
        }
        module.assumed_local_bytes = Some(assumed);
        bytes = bytes.max(assumed);
    }
    module.local_bytes = bytes.next_multiple_of(4);
    Ok(())
}

/// Gives shared memory the guest's range check, which no host has. Out of range, a load or an atomic gives 0, and
/// nothing is written. An access whose address is proved to be in range stays as it is.
///
/// ```text
/// %x = load<Shared> %a    =>    %in = ule %a, size - 4
///                               %y = load<Shared> select(%in, %a, 0)
///                               %x = select %in, %y, 0
/// ```
pub fn check_shared_bounds(module: &mut Module, b: &Builder) {
    if !module.entry.has(Property::SharedAccess) {
        return;
    }
    let size = module.shared_bytes;
    let known = known_bits(module);
    let may_overrun = |function: &Function, value: Value| {
        function[value].space() == Some(Space::Shared) && end_of(function, &known, value) > size.into()
    };
    if !module.entry.body().iter().any(|&value| may_overrun(&module.entry, value)) {
        return;
    }
    rewrite(&mut module.entry, b, |r, value| {
        if !may_overrun(r.old, value) {
            return None;
        }
        let inst = &r.old[value];
        let address = r.arg(value, 0);
        let last_start = size.checked_sub(access_bytes(r.old, value));
        let is_inside = last_start.map_or(b.bool(false), |last_start| b.ule(address, last_start));
        if inst.ty == Type::Void {
            b.when(is_inside, || _ = r.copy(value));
            return Some(is_inside);
        }
        let zero = b.constant(inst.ty, 0);
        if inst.op == Op::Atomic {
            return Some(b.branch(is_inside, || r.copy(value), || zero));
        }
        let loaded = r.copy_with(value, |_| b.select(is_inside, address, 0));
        Some(b.select(is_inside, loaded, zero))
    });
}
