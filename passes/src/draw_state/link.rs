//! Adds the outputs that a stage must write for the sake of the one that follows it.
//!
//! Both passes need a fact about the later stage. One writes default values to the locations that a fragment shader
//! reads and a mesh shader leaves out. The other copies an output word to the layer or the viewport, in place of a
//! geometry shader that does nothing else. Neither changes a location that the guest writes.

use shaderlift_host::reflection::AssumptionKind;
use shaderlift_ir::{Builder, Immediate, Module, Op, Slot, Type, rewrite};

use crate::Options;
use crate::support::epilogue::{TrackedOutputs, append_epilogue, default_bits, slots_in_row, slots_of};

/// The locations that the fragment shader reads and a mesh never writes.
pub(crate) fn missing_from_mesh(module: &Module, options: &Options) -> Vec<u32> {
    let Some(read) = options.fact(AssumptionKind::NextStageInputs, 0).filter(|_| module.meshing.is_some()) else {
        return Vec::new();
    };
    let written = [Op::VertexOutput, Op::PrimitiveOutput].map(|op| slots_of(&module.entry, op)).concat();
    let is_missing = |&location: &u32| !slots_in_row(location, false).any(|slot| written.contains(&slot));
    (0..32).filter(|location| read >> location & 1 != 0).filter(is_missing).collect()
}

/// Gives a mesh's vertices those locations. For other stages the reflection's list is enough, since their emitters
/// start each output with its default.
pub(crate) fn pad_mesh(module: &mut Module, b: &Builder, options: &Options) {
    let missing = missing_from_mesh(module, options);
    if missing.is_empty() {
        return;
    }
    let of_vertex = slots_of(&module.entry, Op::VertexOutput);
    let Some(&first) = of_vertex.first() else { return };
    rewrite(&mut module.entry, b, |r, value| {
        if (r.old[value].op, r.old[value].slot()) == (Op::VertexOutput, Some(first)) {
            for slot in missing.iter().flat_map(|&location| slots_in_row(location, false)) {
                let operands = [r.arg(value, 0), b.constant(Type::F32, default_bits(slot).into())];
                b.inst(Op::VertexOutput, Type::Void, Immediate::Slot(slot), &operands);
            }
        }
        None
    });
}

/// Does the work of a geometry shader that only picks the layer or the viewport, each by one of these output words.
pub(super) fn pick_layer(module: &mut Module, b: &Builder, words: [Option<u32>; 2]) {
    let sources = words.map(|word| word.map(|word| Slot::Generic(word as u8)));
    let mut slots: Vec<Slot> = sources.into_iter().flatten().collect();
    if slots.is_empty() {
        return;
    }
    slots.sort_unstable();
    slots.dedup();
    let outputs = TrackedOutputs::new(b, slots);
    let give = || {
        for (slot, source) in [Slot::Layer, Slot::Viewport].into_iter().zip(sources) {
            if let Some(source) = source {
                b.output(slot, outputs.get(source, Type::I32));
            }
        }
    };
    append_epilogue(&mut module.entry, b, None, |r, value| outputs.observe(r, value), give);
}
