//! Gives private memory a size, where the launch states none.
//!
//! Most such memory holds spilled registers, whose addresses are constants. An index counts too if known bits bound
//! it. If some address has no bound, the size is the assumption `local_bytes`.

use shaderlift_host::reflection::AssumptionKind;
use shaderlift_ir::{Module, Space};

use super::reach::Reach;
use crate::{Error, Options};

/// What is assumed of a program whose addresses have no bound.
const DEFAULT_LOCAL_BYTES: u32 = 4096;
/// A bound of this or more comes from the width of some field, and says nothing of what the program needs.
const USELESS_BOUND: u64 = 64 << 10;

/// Sets [`Module::local_bytes`]. The guest gives a thread at most `guest_limit` bytes.
pub fn size_private_memory(module: &mut Module, options: &Options, guest_limit: u32) -> Result<(), Error> {
    let reach = Reach::of(module);
    let function = &module.entry;
    let mut bytes = 0;
    let mut is_bounded = true;
    for &access in function.body().iter().filter(|&&value| function[value].space() == Some(Space::Local)) {
        let end = reach.bytes(access).end;
        let is_fixed = function.constant(function[access].arg(0)).is_some();
        if is_fixed && end > guest_limit.into() {
            return Err(Error::invalid("the address lies past the guest's private memory").at(function[access].offset));
        }
        if is_fixed || end < USELESS_BOUND {
            bytes = bytes.max(end as u32);
        } else {
            is_bounded = false;
        }
    }
    if !is_bounded {
        assume_private_size(module, options, bytes.max(DEFAULT_LOCAL_BYTES), guest_limit)?;
        bytes = bytes.max(module.local_bytes);
    }
    module.local_bytes = bytes.max(1).next_multiple_of(4);
    Ok(())
}

/// Sets [`Module::local_bytes`] to a size that the host must check: the fact's, or else `default`.
pub fn assume_private_size(
    module: &mut Module,
    options: &Options,
    default: u32,
    guest_limit: u32,
) -> Result<(), Error> {
    let assumed = options.fact(AssumptionKind::LocalBytes, 0).unwrap_or(default);
    if assumed > guest_limit {
        return Err(Error::invalid("the fact local_bytes is more than the guest has"));
    }
    module.assumed_local_bytes = Some(assumed);
    module.local_bytes = assumed.max(1).next_multiple_of(4);
    Ok(())
}
