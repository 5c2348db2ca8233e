//! Gives local memory a size, where neither the header nor the container states one.
//!
//! Most such memory holds spilled registers, whose addresses are constants. An index counts too if [`KnownBits`] bounds it.

use shaderlift_ir::analysis::KnownBits;
use shaderlift_ir::{Module, Op, Space, Stage};

use crate::Error;
use crate::nvidia::stage::MAX_LOCAL_BYTES;

pub(super) fn bound_local_memory(module: &mut Module) -> Result<(), Error> {
    let function = &module.entry;
    let group_size = if let Stage::Compute { size } = module.stage { Some(size) } else { None };
    let known = KnownBits::of(function, group_size);
    for inst in function.body().iter().map(|&value| &function[value]) {
        let Some(access) = inst.access().filter(|access| access.space == Space::Local) else { continue };
        let ty = if inst.op == Op::Store { function.ty(inst.arg(1)) } else { inst.ty };
        let end = known[inst.arg(0)].max.saturating_add(access.bytes(ty));
        if end > MAX_LOCAL_BYTES {
            let message = "the size of local memory (`local_bytes`) is not given, and this address has no bound";
            return Err(Error::missing(message).at(inst.offset));
        }
        module.local_bytes = module.local_bytes.max(end.next_multiple_of(4));
    }
    Ok(())
}
