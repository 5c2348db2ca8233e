//! Computes a multiply-add of halves in integers, for a host that would round it twice.
//!
//! Vulkan lets a device do that. GPUs do not, but software devices do.

use shaderlift_ir::{Builder, Function, Module, Op, Type, rewrite};

use super::Operation;
use crate::support::helpers::change_functions;
use crate::{Error, Host};

/// Does nothing unless the host's description asks for it.
pub fn fuse_half_fma(module: &mut Module, b: &Builder, host: &Host) -> Result<(), Error> {
    let is_wanted = |function: &Function| {
        function.makes(Type::F16) && function.ops().contains(Op::Fma) && !host.ask(|host| host.fused_half_fma)
    };
    change_functions(module, is_wanted, |function, helpers| {
        rewrite(function, b, |r, value| {
            let inst = Some(&r.old[value]).filter(|inst| inst.op == Op::Fma && inst.ty == Type::F16)?;
            Some(Operation::of(inst, Type::F16).softly(b, helpers, &r.args(value)))
        });
    })
}
