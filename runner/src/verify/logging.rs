//! Makes a translated module log every value that one invocation computes.
//!
//! The log lies where the probe log does, and shares its count of entries. An entry is two words: the value's number in
//! the module that was given, and its bits. The module stays plain IR, so any back end runs it.

use shaderlift_host::abi::root;
use shaderlift_host::probe_log::layout::{COUNT, RECORDS};
use shaderlift_ir::{AtomicOp, Builder, Module, Op, Rewriter, Space, System, Type, Value};
use shaderlift_passes::support::words::root_address;

use crate::interpreter::Invocation;
use crate::outcome::empty_probe_log;

const ENTRY_BYTES: u32 = 8;

/// Returns a copy of `module` that logs these values of its entry function. Each is a scalar, and no `i64`.
pub(super) fn with_log(module: &Module, values: &[Value], invocation: Invocation) -> Module {
    let capacity = (empty_probe_log().len() as u32 - RECORDS) / ENTRY_BYTES;
    let b = &Builder::new();
    let is_watched = is_invocation(b, invocation);
    let log = root_address(b, root::PROBE_LOG);
    let mut r = Rewriter::new(&module.entry, b);
    let mut wanted = (0..).zip(values).peekable();
    for &value in module.entry.body() {
        r.step(value);
        if let Some((number, _)) = wanted.next_if(|(_, next)| **next == value) {
            let entry = b.vector(&[b.i32(number), word_of(b, r.value(value))]);
            b.when(is_watched, || {
                // What comes after the log is full all goes to its last entry, which is not read.
                let index = b.umin(b.atomic(Space::Host, AtomicOp::Add, b.iadd(log, COUNT), b.i32(1)), capacity - 1);
                b.store(Space::Host, b.iadd(log, b.zext(b.iadd(b.imul(index, ENTRY_BYTES), RECORDS))), entry);
            });
        }
    }
    let mut logging = module.clone();
    b.finish(&mut logging.entry);
    logging
}

/// The entries of a log that [`with_log`] wrote for these values, in order.
pub(super) fn entries(log: &[u8], values: &[Value]) -> Vec<(Value, u32)> {
    let words: Vec<u32> = log.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let entries = words[RECORDS as usize / 4..].as_chunks::<2>().0;
    let count = (words[COUNT as usize / 4] as usize).min(entries.len() - 1);
    entries[..count].iter().filter_map(|&[number, bits]| Some((*values.get(number as usize)?, bits))).collect()
}

fn is_invocation(b: &Builder, invocation: Invocation) -> Value {
    let pixel = |axis: u8| b.inst(Op::FToU, Type::I32, Default::default(), &[b.system(System::FragCoord(axis))]);
    let equalities = match invocation {
        Invocation::Thread { group, index } => {
            let of_group = (0..).zip(group).map(|(axis, wanted)| (b.system(System::GroupId(axis)), wanted));
            of_group.chain([(b.system(System::LocalIndex), index)]).collect()
        }
        Invocation::Vertex { index, instance } => {
            vec![(b.system(System::VertexIndex), index), (b.system(System::InstanceIndex), instance)]
        }
        Invocation::Pixel([x, y]) => vec![(pixel(0), x), (pixel(1), y)],
    };
    equalities.into_iter().fold(b.bool(true), |all, (own, wanted)| b.and(all, b.ieq(own, wanted)))
}

/// A double is known by its high word, as the reference records it.
fn word_of(b: &Builder, value: Value) -> Value {
    match b.ty(value) {
        Type::Bool => b.bool_to_int(value),
        Type::F16 => b.half_bits(value),
        Type::F64 => b.high(b.cast(value, Type::I64)),
        _ => b.cast(value, Type::I32),
    }
}
