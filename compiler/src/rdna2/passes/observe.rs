//! Reads off a merged program what its registers do not say, and asks for another lift if the lifter guessed otherwise.
//!
//! | What the code shows | By |
//! | --- | --- |
//! | It needs a group | Exporting another primitive than the one that it was given |
//! | The words of each input vertex of a geometry stage | How far apart two threads put their first words in shared memory |
//! | The tessellator's domain | How many levels a control program stores |

use shaderlift_host::reflection::AssumptionKind;
use shaderlift_ir::{Domain, Module, Op, Space};

use super::rings::ring_accesses;
use super::thread_values::value_in_thread;
use crate::Error;
use crate::pipeline::{Compilation, Outcome};
use crate::rdna2::lift::{BufferOperands, Ring};

pub(crate) fn observe_launch(it: &mut Compilation) -> Result<Outcome, Error> {
    let rdna2 = &mut it.guests.rdna2;
    let before = rdna2.choices.observed;
    let observed = &mut rdna2.choices.observed;
    observed.needs_group |= rdna2.notes.makes_primitives;

    for &(kind, _) in rdna2.group.iter().flat_map(|group| &group.assumptions) {
        match kind {
            AssumptionKind::VertexWords if observed.vertex_words.is_none() => {
                observed.vertex_words = vertex_words(it.module)
            }
            AssumptionKind::Tessellator if observed.domain.is_none() => observed.domain = domain(it.module)?,
            _ => {}
        }
    }
    Ok(if *observed == before { Outcome::Continue } else { Outcome::LiftAgain })
}

fn vertex_words(module: &Module) -> Option<u32> {
    /// A record of more than this is no vertex.
    const MAX_BYTES: u32 = 1024;
    let function = &module.entry;
    let is_in_first_half = |&&value: &&_| function[value].op != Op::Barrier;
    let mut first_half = function.body().iter().take_while(is_in_first_half).map(|&value| &function[value]);
    let store = first_half.find(|inst| inst.op == Op::Store && inst.space() == Some(Space::Shared))?;
    let [first, second] = [0, 1].map(|thread| value_in_thread(module, store.arg(0), thread));
    let bytes = second.wrapping_sub(first);
    (4..=MAX_BYTES).contains(&bytes).then_some(bytes / 4)
}

fn domain(module: &Module) -> Result<Option<Domain>, Error> {
    let levels = ring_accesses(module)?.into_iter().filter(|access| access.ring == Ring::Levels);
    let ends = levels.map(|access| {
        let operands = BufferOperands::of(module.entry.operands(access.value));
        let [offset, scalar_offset] =
            [operands.offset, operands.scalar_offset].map(|it| value_in_thread(module, it, 0));
        offset.wrapping_add(scalar_offset).saturating_add(access.bytes)
    });
    Ok(ends.max().map(|bytes| match bytes / 4 {
        ..=2 => Domain::Isolines,
        3..=4 => Domain::Triangles,
        _ => Domain::Quads,
    }))
}
