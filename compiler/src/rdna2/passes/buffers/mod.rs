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

use rustc_hash::FxHashMap;
use shaderlift_host::abi::MAX_CONSTANT_BYTES;
use shaderlift_host::reflection::AssumptionKind;
use shaderlift_ir::analysis::side_table;
use shaderlift_ir::{Builder, Function, Op, OpSet, Property, Space, Type, Value, splice_and_share};
use shaderlift_passes::support::helpers::{Helpers, change_functions};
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

    change_functions(it.module, Function::is_entry, |entry, helpers| replace_accesses(entry, b, helpers, &mut slots))?;
    slots.declare(it.module);
    Ok(())
}

/// Replaces the accesses in place. Their elements and the casts of those are made again, so that each folds into its word.
fn replace_accesses(function: &mut Function, b: &Builder, helpers: &Helpers, slots: &mut Slots) {
    let mut is_chosen = side_table(function, false);
    let mut chosen = Vec::new();
    // The builder cannot show the arguments of a call.
    let mut arguments = FxHashMap::default();
    for &value in function.body() {
        let inst = &function[value];
        is_chosen[value] = match inst.op {
            Op::Element | Op::Bitcast => is_chosen[inst.arg(0)],
            Op::Call | Op::Invoke | Op::Read => slots.sites.contains_key(&value),
            _ => continue,
        };
        if is_chosen[value] {
            chosen.push(value);
            arguments.extend((inst.op == Op::Invoke).then(|| (value, function.operands(value).to_vec())));
        }
    }

    let mut replacements = side_table(function, None);
    splice_and_share(function, b, &chosen, |old| {
        let inst = b.def(old);
        let replaced = |value: Value| replacements[value].unwrap_or(value);
        let new = match inst.op {
            Op::Element => b.element(replaced(inst.arg(0)), inst.index()),
            Op::Bitcast => b.cast(replaced(inst.arg(0)), inst.ty),
            _ => match slots.sites[&old] {
                Site::Read(read) => read.build(b, inst.ty, replaced),
                Site::Storage { slot, call, layout, low_zeros, is_displaced } => {
                    let arguments: Vec<Value> = arguments[&old].iter().copied().map(replaced).collect();
                    let mut operands = BufferOperands::of(&arguments);
                    if is_displaced {
                        operands.scalar_offset = b.i32(0);
                    }
                    let access = SlotAccess { b, helpers, call, operands, slot, layout, low_zeros };
                    access.build(&mut slots.buffers[usize::from(slot)])
                }
            },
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
