//! Turns the accesses whose buffers a host can find into accesses of constant and storage slots.
//!
//! It needs the lifter's calls for buffer accesses, and must follow the copy plan, which wants guest addresses.
//!
//! | Access | If the host can compute | Becomes |
//! | --- | --- | --- |
//! | `s_buffer_load` | The buffer's address and size | Reads of a constant slot |
//! | `s_load` | The pointer, by a path | Reads of a constant slot that holds the memory around it |
//! | `buffer_load`, `buffer_store` and their typed forms | The descriptor | An access of a storage slot |
//!
//! The host computes from the user SGPRs and from constant memory, neither of which changes during a draw. So it finds what
//! the shader would have found. What else a slot takes for granted is listed as an assumption, and the facts
//! `raw_descriptors`, `large_constants` and `raw_storage` keep the general form, which every other access keeps too.

mod choose;
mod share;

use shaderlift_host::abi::MAX_CONSTANT_BYTES;
use shaderlift_host::reflection::AssumptionKind;
use shaderlift_ir::{Builder, Function, Op, OpSet, Property, Space, Type, Value, rewrite};
use shaderlift_passes::support::helpers::change_functions;
use shaderlift_passes::support::words::from_words;

use self::choose::{Site, Slots};
pub(crate) use self::share::share_descriptors;
use crate::Error;
use crate::pipeline::Compilation;
use crate::rdna2::lift::{BufferOperands, SlotAccess};

pub(crate) fn bind_buffers(it: &mut Compilation) -> Result<(), Error> {
    let Compilation { b, options, .. } = *it;
    let entry = &it.module.entry;
    let has_accesses = entry.has(Property::GlobalAccess) || entry.ops().meets(OpSet::of(&[Op::Call, Op::Invoke]));
    if !has_accesses || options.is_on(AssumptionKind::RawDescriptors) {
        return Ok(());
    }
    let mut slots = Slots::choose(it.module, options, it.guests.rdna2.survey.reads_itself)?;
    if slots.sites.is_empty() {
        return Ok(());
    }

    change_functions(it.module, Function::is_entry, |entry, helpers| {
        rewrite(entry, b, |r, value| {
            let ty = r.old.ty(value);
            Some(match *slots.sites.get(&value)? {
                Site::FixedRead { bank, offset } => read_bank(b, bank, ty, b.i32(offset)),
                // The words of a read that starts past the end must not wrap round to the start.
                Site::ComputedRead { bank } => read_bank(b, bank, ty, b.umin(r.arg(value, 2), MAX_CONSTANT_BYTES)),
                Site::Storage { slot, call, layout, low_zeros, is_displaced } => {
                    let arguments = r.args(value);
                    let mut operands = BufferOperands::of(&arguments);
                    if is_displaced {
                        operands.scalar_offset = b.i32(0);
                    }
                    let access = SlotAccess { b, helpers, call, operands, slot, layout, low_zeros };
                    access.build(&mut slots.buffers[usize::from(slot)])
                }
            })
        });
    })?;
    slots.declare(it.module);
    Ok(())
}

fn read_bank(b: &Builder, bank: u8, ty: Type, offset: Value) -> Value {
    from_words(b, ty, |index| b.read(Space::Bank(bank), Type::I32, b.iadd(offset, 4 * index as u32)))
}
