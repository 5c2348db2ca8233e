//! Declares the constants, the shared memory and the private memory that the module still uses.

use shaderlift_ir::{Function, Property, Space};
use shaderlift_passes::memory;

use crate::Error;
use crate::pipeline::Compilation;
use crate::rdna2::setup::{MAX_LOCAL_BYTES, MAX_SHARED_BYTES};

pub(crate) fn declare_memory(it: &mut Compilation) -> Result<(), Error> {
    let stated = it.guests.rdna2.memory;
    let module = &mut *it.module;
    let reads_data =
        |function: &Function| function.outline().iter().any(|&value| function[value].space() == Some(Space::Data));
    if module.functions().any(reads_data) {
        let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
        module.data = it.program.code.chunks(4).map(word).collect();
    }
    if module.entry.has(Property::SharedAccess) {
        let reached = || {
            let reach = memory::Reach::of(module);
            let accesses =
                module.entry.outline().iter().filter(|&&value| module.entry[value].space() == Some(Space::Shared));
            accesses.map(|&access| reach.bytes(access).end.min(MAX_SHARED_BYTES.into()) as u32).max().unwrap_or(0)
        };
        module.shared_bytes = stated.shared_bytes.unwrap_or_else(reached).max(4).next_multiple_of(4);
    }
    if module.entry.has(Property::LocalAccess) {
        match stated.local_bytes {
            Some(bytes) if stated.has_dynamic_stack => {
                memory::assume_private_size(module, it.options, bytes, MAX_LOCAL_BYTES)?
            }
            Some(bytes) => module.local_bytes = bytes.max(4).next_multiple_of(4),
            None => memory::size_private_memory(module, it.options, MAX_LOCAL_BYTES)?,
        }
    }
    Ok(())
}
