//! Links outputs by component: a stage puts out only the components that the next one reads.
//!
//! The fact `next_stage_components` says which those are, for one location. Writes of the others are removed, with all
//! that computed them, and the emitter gives them no default.
//!
//! ```text
//! output<Generic(4)> %u       next_stage_components.1 = 0b1001      output<Generic(4)> %u
//! output<Generic(5)> %v                     =>                      and the default 1 in the last component
//! ```
//!
//! A location without that fact is read whole if `next_stage_inputs` names it, and otherwise only where it is written.
//! A partner that reads more would get any value, so the reflection lists each trimmed location as an assumption.

use shaderlift_host::reflection::{Assumption, AssumptionKind, Rate, Reflection};
use shaderlift_ir::{Builder, Module, Op, Slot, Stage, Value, splice};

use crate::Options;

const KIND: AssumptionKind = AssumptionKind::NextStageComponents;
const ALL_COMPONENTS: u32 = 0b1111;
const LOCATIONS: u32 = 32;

/// Tessellation control may read its own outputs, and a mesh's are declared by what it writes.
fn may_trim(module: &Module) -> bool {
    matches!(module.stage, Stage::Vertex | Stage::TessEval(_) | Stage::Geometry(_))
}

pub(super) fn remove_unread_outputs(module: &mut Module, b: &Builder, options: &Options) {
    if !may_trim(module) || options.game.facts.iter().all(|fact| fact.kind != KIND) {
        return;
    }
    let function = &module.entry;
    let is_unread = |&write: &Value| match function[write].slot() {
        Some(Slot::Generic(word)) => {
            options.fact(KIND, (word / 4).into()).is_some_and(|read| read >> (word % 4) & 1 == 0)
        }
        _ => false,
    };
    let unread: Vec<Value> = function.values_of(Op::Output).filter(is_unread).collect();
    module.has_trimmed_outputs = !unread.is_empty();
    splice(&mut module.entry, b, &unread, |write| write);
}

/// A bit for each location whose partner may read any component, unless a fact about that location says otherwise.
fn whole_locations(options: &Options) -> u32 {
    let stands_in =
        |fact: &&Assumption| matches!(fact.kind, AssumptionKind::CopyLocation | AssumptionKind::CornerLocation);
    let named = options.fact(AssumptionKind::NextStageInputs, 0).unwrap_or(0);
    options.game.facts.iter().filter(stands_in).fold(named, |mask, fact| mask | 1u32.unbounded_shl(fact.value))
}

/// Lists the locations of which some component may be left without a value.
pub(super) fn describe(module: &Module, options: &Options, reflection: &mut Reflection) {
    if !may_trim(module) {
        return;
    }
    let mut written = [None; LOCATIONS as usize];
    let whole = whole_locations(options);
    for output in reflection.outputs.iter().filter(|it| it.rate == Rate::Vertex && whole >> it.location & 1 == 0) {
        written[output.location as usize] = Some(output.components);
    }
    for (location, written) in (0..).zip(written) {
        if let Some(read) = options.fact(KIND, location).or(written).filter(|read| !read & ALL_COMPONENTS != 0) {
            reflection.assumptions.push(Assumption::new(KIND, location, read));
        }
    }
}
