//! Chooses the denormal modes that a module asks of its host.
//!
//! A host that can keep denormals is asked to wherever they matter, which costs nothing. The passes beside this one
//! make up for each mode that is missing, and the emitter declares the others. All of them call [`denormal_modes`].

use shaderlift_host::device::Independence;
use shaderlift_host::reflection::Features;
use shaderlift_ir::{Function, Module, Op, Type};

use crate::HostCaps;

/// Returns the modes as the features that they need: some of `FLOAT16_DENORMALS`, `FLOAT32_DENORMALS`,
/// `FLOAT64_DENORMALS` and `FLUSH_TO_ZERO`.
pub fn denormal_modes(module: &Module, host: &HostCaps) -> Features {
    let mut widths = Features::empty();
    let mut kept = Features::empty();
    let uses = |ty: Type, width: Features| host.features.contains(width) && module.functions().any(|it| it.makes(ty));
    if uses(Type::F16, Features::FLOAT16) {
        widths |= Features::FLOAT16;
        // Many shaders only convert halves. That is cheap to do without the mode, which some devices lack.
        if host.is_described || module.functions().any(|function| computes_in_halves(function, host)) {
            kept |= Features::FLOAT16_DENORMALS;
        }
    }
    if uses(Type::F64, Features::FLOAT64) {
        widths |= Features::FLOAT64;
        kept |= Features::FLOAT64_DENORMALS;
    }
    let shares_one_mode = host.denormal_independence == Independence::None && !widths.is_empty();
    let of_singles =
        if module.exact_denormals || shares_one_mode { Features::FLOAT32_DENORMALS } else { Features::FLUSH_TO_ZERO };
    let choices = [kept | of_singles, of_singles].map(|modes| modes & host.features);
    choices.into_iter().find(|&modes| host.denormal_independence.allows(widths | modes)).unwrap_or_default()
}

fn computes_in_halves(function: &Function, host: &HostCaps) -> bool {
    let is_arithmetic = |op: Op| matches!(op, Op::FAdd | Op::FSub | Op::FMul) || (op == Op::Fma && host.fused_half_fma);
    function.makes(Type::F16)
        && function.body().iter().any(|&value| function[value].ty == Type::F16 && is_arithmetic(function[value].op))
}
