//! Translates the stages of one draw or dispatch, and links them as a build and a runtime would between them.
//!
//! The build's own linker says which variants each stage gets. This module then picks among them, as a runtime does.

use shaderlift_compiler::{Options, Target};
use shaderlift_corpus::link::{can_precede, link_pipeline};
use shaderlift_host::reflection::{Assumption, AssumptionKind, Isa, Primitive, Reflection, Stage};
use shaderlift_host::staged;

use crate::case::{Case, Topology};
use crate::draw_state;
use crate::error::{Error, Result};
use crate::workload::Shader;

/// Returns the linked shaders of a case, in the order of its programs. If the last stage before the rasteriser has
/// become a kernel, its variant `replay` follows them.
///
/// `translate` is given the index of a program and the options for it, and may be asked for several variants of each.
pub fn link_case(
    case: &Case,
    options: &Options,
    target: Target,
    translate: &mut dyn FnMut(usize, &Options) -> Result<Shader>,
) -> Result<Vec<Shader>> {
    let stage_of = |index: usize| case.programs[index].stage;
    let mut order: Vec<usize> = (0..case.programs.len()).collect();
    order.sort_by_key(|&index| order_of(case, stage_of(index)));

    // First each stage is translated alone, for the draw's state.
    let mut stages: Vec<(Options, Shader)> = Vec::new();
    for &index in &order {
        let mut options = options.clone();
        draw_state::ask(case, stage_of(index), &mut options);
        let previous = stages.last().map(|(_, previous)| &previous.reflection);
        if let Some(received) = received_primitive(case, stage_of(index), previous) {
            options.game.facts.push(Assumption::new(AssumptionKind::InputPrimitive, 0, received as u32));
        }
        let shader = translate(index, &options)?;
        stages.push((options, shader));
    }

    // The last stage goes first, since a vertex shader's variant depends on the linked stages after it.
    let reflections: Vec<&Reflection> = stages.iter().map(|(_, shader)| &shader.reflection).collect();
    let variants = link_pipeline(&reflections, options.game.trim_outputs);
    let mut linked: Vec<(usize, Shader)> = Vec::new();
    let mut replays = Vec::new();
    let replay = Assumption::new(AssumptionKind::Replay, 0, 1);
    for ((index, (options, mut shader)), variants) in order.into_iter().zip(stages).zip(variants).rev() {
        let mut with_facts = |facts: &[Assumption]| {
            let mut options = options.clone();
            options.game.facts.extend_from_slice(facts);
            translate(index, &options)
        };
        let variants: Vec<_> = variants.into_iter().filter(|facts| !facts.contains(&replay)).collect();
        let default = &variants[0];
        if !default.is_empty() {
            shader = with_facts(default)?;
        }
        let chosen = match (stage_of(index), &linked[..]) {
            // The fragment stage and its producer have at most one further variant, which the other asked for.
            (Stage::Fragment, _) => &variants[variants.len() - 1],
            (_, [(_, next)]) if next.reflection.stage == Stage::Fragment => &variants[variants.len() - 1],
            (Stage::Vertex | Stage::TessEval, [(_, fragment), .., (_, next)]) if target == Target::Msl => {
                staged_variant(&variants, &shader.reflection, &next.reflection, &fragment.reflection)?
            }
            _ => default,
        };
        if chosen != default {
            shader = with_facts(chosen)?;
        }
        if shader.reflection.staging.replayed_vertices != 0 {
            replays.push(with_facts(&[chosen, &[replay][..]].concat())?);
        }
        linked.push((index, shader));
    }
    linked.sort_by_key(|(index, _)| *index);
    Ok(linked.into_iter().map(|(_, shader)| shader).chain(replays).collect())
}

/// The kind of primitive that a stage must be told of. `previous` is the stage before it.
fn received_primitive(case: &Case, stage: Stage, previous: Option<&Reflection>) -> Option<Primitive> {
    let may_take_primitives = case.isa == Isa::Rdna2 && matches!(stage, Stage::Vertex | Stage::TessEval);
    let draws_points = stage == Stage::Vertex && case.draw.as_ref()?.topology == Topology::Points;
    if stage != Stage::Geometry && !may_take_primitives && !draws_points {
        return None;
    }
    match previous {
        Some(previous) if previous.stage != Stage::Vertex => Some(previous.interface.output_primitive),
        _ => Some(case.draw.as_ref()?.topology.primitive()),
    }
}

/// How many of the case's stages run before this one.
fn order_of(case: &Case, stage: Stage) -> usize {
    case.programs.iter().filter(|program| can_precede(program.stage, stage)).count()
}

/// The variant that Metal needs of a vertex or evaluation shader whose next stage is not the fragment stage.
fn staged_variant<'a>(
    variants: &'a [Vec<Assumption>],
    vertex: &Reflection,
    next: &Reflection,
    fragment: &Reflection,
) -> Result<&'a Vec<Assumption>> {
    let as_kernel = || vec![Assumption::new(AssumptionKind::AsKernel, 0, 1)];
    let wanted =
        staged::fold(vertex, next, fragment).filter(|_| vertex.stage == Stage::Vertex).unwrap_or_else(as_kernel);
    let is_in_every_variant =
        |fact: &Assumption| matches!(fact.kind, AssumptionKind::NextStageInputs | AssumptionKind::NextStageComponents);
    let is_wanted = |facts: &&Vec<Assumption>| facts.iter().filter(|fact| !is_in_every_variant(fact)).eq(&wanted);
    let missing = || Error::Translation("a build makes no variant of the vertex shader for this draw".into());
    variants.iter().find(is_wanted).ok_or_else(missing)
}
