//! Links outputs by component: a stage puts out only the components that the next one reads.
//!
//! The fact `next_stage_components` says which those are, for one location. Writes of the others are removed, with all
//! that computed them, and the emitter gives them no default. With the key `trim_outputs`, a location that has no such
//! fact is taken to be read only where it is written.
//!
//! ```text
//! output<Generic(4)> %u       next_stage_components.1 = 0b1001      output<Generic(4)> %u
//! output<Generic(5)> %v                     =>                      and the default 1 in the last component
//! ```
//!
//! A partner that reads more would get any value, so the reflection lists each trimmed location as an assumption.

use shaderlift_host::reflection::{Assumption, AssumptionKind, Rate, Reflection};
use shaderlift_ir::{Builder, Module, Op, Slot, Stage, Value, splice};

use crate::Options;

const KIND: AssumptionKind = AssumptionKind::NextStageComponents;
const ALL_COMPONENTS: u32 = 0b1111;
const LOCATIONS: u32 = 32;

/// Tessellation control may read its own outputs, and a mesh's are declared by what it writes.
fn may_trim(module: &Module, options: &Options) -> bool {
    matches!(module.stage, Stage::Vertex | Stage::TessEval(_) | Stage::Geometry(_))
        && (options.game.trim_outputs || options.game.facts.iter().any(|fact| fact.kind == KIND))
}

pub(super) fn remove_unread_outputs(module: &mut Module, b: &Builder, options: &Options) {
    if !may_trim(module, options) {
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
    splice(&mut module.entry, b, &unread, |write| write);
}

/// Lists the locations of which some component may be left without a value.
pub(super) fn describe(module: &Module, options: &Options, reflection: &mut Reflection) {
    if !may_trim(module, options) {
        return;
    }
    for location in 0..LOCATIONS {
        let output = reflection.outputs.iter().find(|it| (it.location, it.rate) == (location, Rate::Vertex));
        let written = output.map(|it| it.components).filter(|&mask| mask != 0 && options.game.trim_outputs);
        if let Some(read) = options.fact(KIND, location).or(written).filter(|read| !read & ALL_COMPONENTS != 0) {
            reflection.assumptions.push(Assumption::new(KIND, location, read));
        }
    }
}
