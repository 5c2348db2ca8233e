//! Describes where a module's storage and constant slots come from, and what binding them assumes.

use shaderlift_host::descriptors::BUFFER_FIELDS;
use shaderlift_host::reflection::{
    Assumption, AssumptionKind, ImageSlot, Isa, PlanOp, PlanStep, Reflection, Source, SourceKind, StorageSlot,
};
use shaderlift_ir::Module;

use super::images::source;
use crate::{Error, Options};

pub(super) fn storage_slots(module: &Module) -> Result<Vec<StorageSlot>, Error> {
    let mut slots = Vec::new();
    for buffer in &module.buffers {
        let mut slot = StorageSlot::default();
        slot.source = Source::new(SourceKind::BufferEntry, &[buffer.bank.into(), buffer.offset.into()]);
        slots.push(slot);
    }
    for buffer in &module.described_buffers {
        let mut slot = StorageSlot::default();
        slot.source = source(&buffer.source)?;
        slot.addressing.has_index = buffer.has_index;
        slot.addressing.has_computed_offsets = buffer.has_computed_offsets;
        slot.addressing.has_format = buffer.has_format;
        slot.addressing.alignment = buffer.alignment;
        slot.addressing.offsets_end = buffer.offsets_end;
        slot.addressing.extent = buffer.extent;
        slots.push(slot);
    }
    Ok(slots)
}

/// Adds what RDNA2 has: the sources of constant slots, the descriptors with the facts about them, and the plan.
pub(super) fn describe_descriptors(
    module: &Module,
    options: &Options,
    reflection: &mut Reflection,
) -> Result<(), Error> {
    for slot in &mut reflection.constants {
        if let Some(range) = module.constant_ranges.iter().find(|range| u32::from(range.bank) == slot.bank) {
            slot.source = Source::new(SourceKind::ComputedRange, &[range.address, range.size]);
        }
    }
    for (subject, descriptor) in (0..).zip(&module.buffer_descriptors) {
        reflection.buffer_descriptors.push(source(descriptor)?);
        let assumed = |kind| Some(Assumption::new(kind, subject, options.fact(kind, subject)?));
        reflection.assumptions.extend(BUFFER_FIELDS.iter().filter_map(|field| assumed(field.kind)));
    }
    for &[op, wide, operands @ ..] in &module.descriptor_plan {
        let op = PlanOp::from_number(op).ok_or_else(|| Error::invalid(format!("a plan has no operation {op}")))?;
        reflection.descriptor_plan.push(PlanStep::new(op, wide != 0, operands));
    }
    Ok(())
}

/// Lists each choice between a usual form and a general one: as 0 if the shader has the usual form, and as 1 if a fact
/// asked for the general form and the shader may have it.
pub(super) fn describe_forms(module: &Module, options: &Options, reflection: &mut Reflection) {
    let has_raw_accesses = module.raw_memory.reads || module.raw_memory.writes;
    let has_storage = !reflection.storage.is_empty();
    let has_constants = !reflection.constants.is_empty();
    let has_indexed_constants = reflection.constants.iter().any(|slot| slot.indexed);
    let has_stores = reflection.images.iter().any(ImageSlot::takes_formatted_stores);

    let mut list = |kind: AssumptionKind, is_usual: bool, may_be_general: bool| {
        if is_usual || (may_be_general && options.is_on(kind)) {
            reflection.assumptions.push(Assumption::new(kind, 0, (!is_usual).into()));
        }
    };
    list(AssumptionKind::RawStorage, has_storage, has_raw_accesses);
    if reflection.isa == Isa::Rdna2 {
        list(AssumptionKind::RawDescriptors, has_storage || has_constants, has_raw_accesses);
        list(AssumptionKind::LargeConstants, has_indexed_constants, has_raw_accesses);
        list(
            AssumptionKind::ReorderedStores,
            has_stores && !options.is_on(AssumptionKind::ReorderedStores),
            has_stores,
        );
    }
}
