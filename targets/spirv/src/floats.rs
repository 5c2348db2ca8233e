//! What a module asks of its host's float arithmetic.
//!
//! Unless it is told otherwise, a Vulkan driver may fuse and reorder operations, flush denormals, round as it likes, and
//! take every number for finite. Each mode here takes one of those freedoms away.

use rspirv::spirv::{Capability, Decoration, ExecutionMode as Mode, FPFastMathMode, Op};
use shaderlift_host::reflection::Features;
use shaderlift_ir::{Module, Type};
use shaderlift_passes::float::denormal_modes;
use shaderlift_passes::{Denormals, Options};

use crate::writer::{Id, Writer};

/// A type of float, and the features that concern it alone.
pub(crate) struct Width {
    pub ty: Type,
    pub denormals: Features,
    pub fma: Features,
}

pub(crate) const WIDTHS: [Width; 3] = [
    Width { ty: Type::F16, denormals: Features::FLOAT16_DENORMALS, fma: Features::FLOAT16_FMA },
    Width { ty: Type::F32, denormals: Features::FLOAT32_DENORMALS, fma: Features::FLOAT32_FMA },
    Width { ty: Type::F64, denormals: Features::FLOAT64_DENORMALS, fma: Features::FLOAT64_FMA },
];

/// The multiply-add of any width.
pub(crate) const FUSED_FMA: Features = Features::FLOAT16_FMA.union(Features::FLOAT32_FMA).union(Features::FLOAT64_FMA);

impl Writer {
    /// Forbids a driver to fuse an instruction with a neighbour. With float controls 2 a mode does that for all.
    #[inline(always)]
    pub fn forbid_contraction(&mut self, id: Id) {
        if !self.offered.contains(Features::FLOAT_CONTROLS2) {
            self.decorate(id, Decoration::NoContraction);
        }
    }

    /// Asks for the multiply-add that is promised to round once, and returns whether the host has it.
    pub fn ask_for_fused_fma(&mut self, ty: Type) -> bool {
        let Some(width) = WIDTHS.iter().find(|width| width.ty == ty && self.offered.contains(width.fma)) else {
            return false;
        };
        self.require(Capability::FMAKHR);
        self.features |= width.fma;
        true
    }
}

/// This runs after all the code is written, since the modes depend on the types that it used.
pub(crate) fn declare_modes(w: &mut Writer, module: &Module, options: &Options, entry: Id) {
    let declare = |w: &mut Writer, capability: Capability, mode: Mode, ty: Type| {
        w.require(capability);
        w.modes.op(Op::ExecutionMode, [entry, mode as u32, ty.bits()]);
    };
    if !WIDTHS.iter().any(|width| w.uses(width.ty)) {
        return;
    }
    let mut modes = denormal_modes(module, &options.host);
    if module.exact_denormals {
        // A patch may make this demand of a host that is not known to meet it.
        modes |= Features::FLOAT32_DENORMALS;
    }
    w.features |= modes;
    for Width { ty, denormals, .. } in WIDTHS {
        if modes.contains(denormals) {
            declare(w, Capability::DenormPreserve, Mode::DenormPreserve, ty);
        } else if ty == Type::F32 && modes.contains(Features::FLUSH_TO_ZERO) {
            declare(w, Capability::DenormFlushToZero, Mode::DenormFlushToZero, ty);
        }
        if !w.uses(ty) {
            continue;
        }
        if w.offered.contains(Features::FLOAT_CONTROLS2) {
            forbid_fast_math(w, entry, ty);
        } else {
            declare(w, Capability::SignedZeroInfNanPreserve, Mode::SignedZeroInfNanPreserve, ty);
        }
        // Left to itself, a driver may convert to a half by truncating. Some need all widths to have one mode.
        if w.uses(Type::F16) {
            declare(w, Capability::RoundingModeRTE, Mode::RoundingModeRTE, ty);
        }
    }
    note_habits(w, options);
}

/// Unlike `SignedZeroInfNanPreserve`, this also binds GLSL.std.450's instructions, such as `Fma` and `NMin`.
fn forbid_fast_math(w: &mut Writer, entry: Id, ty: Type) {
    w.require(Capability::FloatControls2);
    let operands = [entry, Mode::FPFastMathDefault as u32, w.ty(ty), w.u32(FPFastMathMode::NONE.bits())];
    w.modes.op(Op::ExecutionModeId, operands);
}

/// Records what the passes took for granted of the described driver, so that no other driver admits the module. Where a
/// profile's own key spoke, the user answers for it.
fn note_habits(w: &mut Writer, Options { host, game, .. }: &Options) {
    if w.uses(Type::F32) && game.denormals == Denormals::Fast && host.flushes_denormals.is_none() {
        w.features |= host.features & Features::FLUSHED_OPERANDS;
    }
    if w.uses(Type::F64) && host.keeps_double_denormals.is_none() {
        w.features |= host.features & Features::UNASKED_FLOAT64_DENORMALS;
    }
}
