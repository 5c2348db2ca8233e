//! Describes a finished module to its host. One visit of each instruction.
//!
//! The reflection also numbers the slots, so an emitter takes it beside the module. The emitter adds the host
//! features that its own output needs.

mod buffers;
mod derivations;
mod images;
mod interface;
mod staging;

use shaderlift_host::abi::{self, root};
use shaderlift_host::descriptors::SamplerLevels;
use shaderlift_host::reflection::{self as host, Access, ConstantSlot, Isa, Loss, Reflection, SubgroupNeed};
use shaderlift_ir::{Function, Immediate, Inst, LaneUse, Module, Op, Space, System};

use crate::resources::sampler_slot;
use crate::{Error, Options, RawMemory};
use images::ImageUses;
pub use images::image_shape;
use interface::InterfaceUses;
pub use interface::host_primitive;

/// Describes a module that has been through all the shared passes.
pub fn reflect(module: &Module, isa: Isa, options: &Options) -> Result<Reflection, Error> {
    let mut reflection = Reflection::new(interface::stage(module), isa);
    reflection.storage = buffers::storage_slots(module)?;
    let mut images = ImageUses::new(module);
    let mut interface = InterfaceUses::default();
    for function in module.functions() {
        for &value in function.outline() {
            let inst = &function[value];
            match inst.immediate {
                Immediate::Access(access) => note_access(&mut reflection, function, inst, access.space)?,
                Immediate::Atomic(space, _) => note_access(&mut reflection, function, inst, space)?,
                Immediate::System(System::BankSize(bank)) => _ = constant_slot(&mut reflection, bank),
                Immediate::System(system) => interface.note_system(system),
                Immediate::Slot(slot) => interface.note_slot(inst.op, slot),
                _ if inst.op.is_image() => images.note(function, value)?,
                _ => {}
            }
        }
    }
    reflection.constants.sort_unstable_by_key(|slot| slot.bank);
    check_count("constant banks", reflection.constants.len(), abi::MAX_CONSTANT_SLOTS)?;
    check_count("storage buffers", reflection.storage.len(), abi::MAX_STORAGE_SLOTS)?;
    images.describe(module, &mut reflection)?;
    for &slot in module.staged.iter().flat_map(|staged| &staged.stored).flat_map(|stored| &stored.slots) {
        interface.note_slot(Op::VertexOutput, slot);
    }
    interface.describe(module, options, &mut reflection);
    staging::describe(module, &mut reflection);
    buffers::describe_descriptors(module, options, &mut reflection)?;
    describe_sampler_levels(module, options, &mut reflection);
    buffers::describe_forms(module, options, &mut reflection);
    crate::draw_state::describe(module, options, &mut reflection);
    describe_needs(module, options, &mut reflection.needs);
    reflection.derivations = derivations::derivations(module, options, &reflection);
    reflection.losses.extend(module.losses.iter().map(|loss| Loss::new(Some(loss.offset), &*loss.what)));
    Ok(reflection)
}

fn note_access(reflection: &mut Reflection, function: &Function, inst: &Inst, space: Space) -> Result<(), Error> {
    let offset = function.constant(inst.arg(0)).map(|offset| offset as u32);
    let bytes = inst.ty.bits() / 8;
    match (space, offset) {
        (Space::Bank(bank), Some(offset)) => {
            let slot = constant_slot(reflection, bank);
            slot.extent = slot.extent.max(offset.saturating_add(bytes).min(abi::MAX_CONSTANT_BYTES));
        }
        (Space::Bank(bank), None) => {
            // A read that fails its check is made at offset 0 instead.
            let slot = constant_slot(reflection, bank);
            slot.indexed = true;
            slot.extent = slot.extent.max(bytes);
        }
        (Space::Root, Some(offset)) if offset > root::BYTES - bytes => {
            return Err(Error::invalid("a read lies outside the root block").at(inst.offset));
        }
        (Space::Root, Some(root::GLOBAL_DATA)) => reflection.needs.features |= host::Features::GLOBAL_DATA,
        (Space::Root, Some(root::CODE_ADDRESS)) => reflection.needs.features |= host::Features::CODE_ADDRESS,
        (Space::Root, Some(offset)) => {
            let words = (offset..offset + bytes).step_by(4).filter_map(|at| at.checked_sub(root::USER_WORDS));
            for at in words {
                reflection.needs.user_words |= 1u32.checked_shl(at / 4).unwrap_or(0);
            }
        }
        (Space::Root, None) => reflection.needs.user_words = u32::MAX,
        (Space::Buffer(slot), _) => reflection.storage[usize::from(slot)].access |= access_of(inst.op),
        _ => {}
    }
    Ok(())
}

fn constant_slot(reflection: &mut Reflection, bank: u8) -> &mut ConstantSlot {
    let slots = &mut reflection.constants;
    let index = slots.iter().position(|slot| slot.bank == u32::from(bank)).unwrap_or_else(|| {
        slots.push(ConstantSlot::default());
        slots.len() - 1
    });
    slots[index].bank = bank.into();
    &mut slots[index]
}

fn access_of(op: Op) -> Access {
    match op {
        Op::Store | Op::ImageStore => Access::WRITE,
        Op::Atomic | Op::ImageAtomic => Access::READ | Access::WRITE | Access::ATOMIC,
        _ => Access::READ,
    }
}

fn check_count(what: &str, count: usize, most: u32) -> Result<(), Error> {
    if count > most as usize {
        return Err(Error::limit(format!("the shader binds more than {most} {what}")));
    }
    Ok(())
}

fn describe_sampler_levels(module: &Module, options: &Options, reflection: &mut Reflection) {
    for index in 0..module.samplers.len() as u16 {
        let kinds = if module.level_samplers.contains(&index) {
            &SamplerLevels::KINDS[..]
        } else if module.first_level_samplers.contains(&index) {
            &[host::AssumptionKind::LodBias, host::AssumptionKind::MinLod]
        } else {
            continue;
        };
        let Some(slot) = sampler_slot(&module.samplers, index) else { continue };
        let levels = SamplerLevels::from_values(|kind| options.fact(kind, slot));
        let assumed = |&kind| Some(host::Assumption::new(kind, slot, levels.value(kind)?));
        reflection.assumptions.extend(kinds.iter().filter_map(assumed));
    }
}

fn describe_needs(module: &Module, options: &Options, needs: &mut host::Needs) {
    (needs.subgroup, needs.subgroup_size) = match module.lane_use {
        LaneUse::Independent | LaneUse::AnyWidth => (SubgroupNeed::Any, 0),
        LaneUse::Quad => (SubgroupNeed::Quad, 0),
        LaneUse::Partial => (SubgroupNeed::AtMost, module.lanes),
        LaneUse::WarpOrWider => (SubgroupNeed::AtLeast, module.lanes),
        LaneUse::Warp => (SubgroupNeed::Exact, module.lanes),
    };
    needs.raw_access.set(Access::READ, module.raw_memory.reads);
    needs.raw_access.set(Access::WRITE, module.raw_memory.writes);
    needs.raw_access.set(Access::UNLOGGED, module.raw_memory.writes && !options.game.write_log);
    needs.raw_memory = match options.game.raw_memory {
        _ if needs.raw_access.is_empty() => host::RawMemory::Unused,
        RawMemory::Lookup => host::RawMemory::Lookup,
        RawMemory::Direct => host::RawMemory::Direct,
    };
}

fn number_class(class: shaderlift_ir::Class) -> host::NumberClass {
    match class {
        shaderlift_ir::Class::Float => host::NumberClass::Float,
        shaderlift_ir::Class::Signed => host::NumberClass::Signed,
        shaderlift_ir::Class::Unsigned => host::NumberClass::Unsigned,
    }
}
