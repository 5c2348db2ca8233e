//! What a stage gives for the sake of the one that follows it.

use shaderlift_host::reflection::AssumptionKind;
use shaderlift_ir::{Builder, Detail, Module, Op, Slot, Stage, Type, rewrite};

use crate::Options;
use crate::epilogue::{Kept, default_bits, rewrite_ending, slots_in_row, slots_of};

/// Gives a mesh's vertices the locations that the fragment shader reads and the mesh never writes. For other stages
/// the reflection's list is enough, since their emitters start each output with its default.
pub(super) fn pad_mesh(module: &mut Module, b: &Builder, options: &Options) {
    let Some(read) = options.fact(AssumptionKind::NextStageInputs, 0).filter(|_| module.meshing.is_some()) else {
        return;
    };
    let of_vertex = slots_of(&module.entry, Op::VertexOutput);
    let written = [&of_vertex[..], &slots_of(&module.entry, Op::PrimitiveOutput)].concat();
    let is_missing = |&location: &u32| !slots_in_row(location, false).any(|slot| written.contains(&slot));
    let missing: Vec<u32> = (0..32).filter(|location| read >> location & 1 != 0).filter(is_missing).collect();
    let Some(&first) = of_vertex.first().filter(|_| !missing.is_empty()) else { return };
    rewrite(&mut module.entry, b, |r, value| {
        if (r.old[value].op, r.old[value].slot()) == (Op::VertexOutput, Some(first)) {
            for slot in missing.iter().flat_map(|&location| slots_in_row(location, false)) {
                let operands = [r.arg(value, 0), b.constant(Type::F32, default_bits(slot).into())];
                b.inst(Op::VertexOutput, Type::Void, Detail::Slot(slot), &operands);
            }
        }
        None
    });
}

/// Does the work of a geometry shader that only picks the layer or the viewport.
pub(super) fn pick_layer(module: &mut Module, b: &Builder, options: &Options) {
    let picks = [(AssumptionKind::LayerFrom, Slot::Layer), (AssumptionKind::ViewportFrom, Slot::Viewport)];
    let source = |kind| options.fact(kind, 0).filter(|word| *word < 128).map(|word| Slot::Generic(word as u8));
    if module.stage != Stage::Vertex || picks.iter().all(|(kind, _)| source(*kind).is_none()) {
        return;
    }
    let mut sources: Vec<Slot> = picks.iter().filter_map(|(kind, _)| source(*kind)).collect();
    sources.sort_unstable();
    sources.dedup();
    let kept = Kept::new(b, sources);
    let give = || {
        for (kind, slot) in picks {
            source(kind).into_iter().for_each(|source| b.output(slot, kept.get(source, Type::I32)));
        }
    };
    rewrite_ending(&mut module.entry, b, None, |r, value| kept.take(r, value).and(None), give);
}
