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
use shaderlift_ir::analysis::side_table;
use shaderlift_ir::{Builder, Function, Op, OpSet, Property, Space, Type, Value, rewrite, splice};
use shaderlift_passes::support::helpers::change_functions;
use shaderlift_passes::support::words::from_words;

use self::choose::{BankRead, Offset, Site, Slots};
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
        if slots.buffers.is_empty() {
            return splice_reads(entry, b, &slots);
        }
        // The accesses of a storage slot share their checks, which only a copy of the function finds.
        rewrite(entry, b, |r, value| {
            Some(match slots.site(r.old, value)? {
                Site::Read(read) => read.build(b, r.old.ty(value), |offset| r.value(offset)),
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

/// Replaces the reads in place. Their elements and the casts of those are made again, so that each folds into a read.
fn splice_reads(function: &mut Function, b: &Builder, slots: &Slots) {
    let mut is_chosen = side_table(function, false);
    let mut chosen = Vec::new();
    for &value in function.body() {
        let inst = &function[value];
        let takes_part = matches!(inst.op, Op::Element | Op::Bitcast) && is_chosen[inst.arg(0)];
        if takes_part || slots.site(function, value).is_some() {
            is_chosen[value] = true;
            chosen.push(value);
        }
    }
    let mut replacements = side_table(function, None);
    splice(function, b, &chosen, |old| {
        let inst = b.def(old);
        let replaced = |value: Value| replacements[value].unwrap_or(value);
        let new = match slots.sites.get(&old) {
            Some(Site::Read(read)) => read.build(b, inst.ty, replaced),
            _ => b.inst(inst.op, inst.ty, inst.immediate, &[replaced(inst.arg(0))]),
        };
        replacements[old] = Some(new);
        new
    });
}

impl BankRead {
    /// `operand` returns what stands for one of the old function's values.
    fn build(self, b: &Builder, ty: Type, operand: impl Fn(Value) -> Value) -> Value {
        let read = |offset: Value| b.read(Space::Bank(self.bank), Type::I32, offset);
        match self.offset {
            Offset::Fixed(offset) => from_words(b, ty, |index| read(b.i32(offset + 4 * index as u32))),
            Offset::Computed(offset) => {
                // The words of a read that starts past the end must not wrap round to the start.
                let start = b.umin(operand(offset), MAX_CONSTANT_BYTES);
                from_words(b, ty, |index| read(b.iadd(start, 4 * index as u32)))
            }
        }
    }
}
