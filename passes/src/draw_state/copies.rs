//! Writes an output location twice, for a fragment shader that interpolates its components in two ways.
//!
//! A guest chooses the interpolation of each component, and a host that of each location. So the fragment shader declares
//! a spare location for the components that differ, and its producer stores every word to both.

use shaderlift_host::reflection::AssumptionKind;
use shaderlift_ir::{Builder, Immediate, Module, Op, Slot, Stage, Type, Value, splice};

use crate::Options;

const LOCATIONS: u8 = 32;

/// Returns where a fact puts a copy. The subject is the location, plus 32 for its second copy.
pub fn copy_location(options: &Options, subject: u8) -> Option<u8> {
    let location = options.fact(AssumptionKind::CopyLocation, subject.into())?;
    u8::try_from(location).ok().filter(|&location| location < LOCATIONS)
}

pub(super) fn copy_locations(module: &mut Module, b: &Builder, options: &Options) {
    let is_asked = options.game.facts.iter().any(|fact| fact.kind == AssumptionKind::CopyLocation);
    if !is_asked || matches!(module.stage, Stage::Fragment(_) | Stage::TessControl { .. }) {
        return;
    }
    for subject in 0..2 * LOCATIONS {
        let Some(copy) = copy_location(options, subject) else { continue };
        let function = &module.entry;
        let is_copied = |&value: &Value| {
            matches!(function[value].op, Op::Output | Op::VertexOutput)
                && matches!(function[value].slot(), Some(Slot::Generic(word)) if word / 4 == subject % LOCATIONS)
        };
        let outputs: Vec<Value> = function.body().iter().copied().filter(is_copied).collect();
        if !outputs.is_empty() {
            module.location_copies.push((subject, Some(copy)));
        }
        splice(&mut module.entry, b, &outputs, |old| {
            let inst = b.def(old);
            if let Some(Slot::Generic(word)) = inst.slot() {
                for word in [word, 4 * copy + word % 4] {
                    b.inst(inst.op, Type::Void, Immediate::Slot(Slot::Generic(word)), inst.args());
                }
            }
            old
        });
    }
}
