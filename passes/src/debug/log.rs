//! Lowers each `report` instruction to code that appends a record to the host's probe log.
//!
//! A host that gives no log gets no records. A loop cap or a trap is recorded once for each place, however often it is met.

use shaderlift_host::abi::root;
use shaderlift_host::probe_log::Event;
use shaderlift_host::probe_log::layout::*;
use shaderlift_ir::{AtomicOp, Builder, Immediate, Module, Op, Report, Space, Stage, System, Type, Value, rewrite};

use crate::support::helpers::{Helpers, change_functions};
use crate::support::words::root_address;
use crate::{Error, Options};

/// Leaves no `report` in the module.
pub fn log_probes(module: &mut Module, b: &Builder, options: &Options) -> Result<(), Error> {
    let stage = module.stage;
    let probes = &options.debug;
    let lower = |function: &mut _, helpers: &Helpers| {
        rewrite(function, b, |r, value| {
            let Immediate::Report(report) = r.old[value].immediate else { return None };
            let offset = r.old[value].offset;
            let place = invocation(b, stage);
            let result = r.arg(value, 0);
            let bits = if b.ty(result) == Type::Bool { b.bool_to_int(result) } else { b.cast(result, Type::I32) };
            let append = |event: Event, index: u8| {
                let head =
                    [probes.key as u32, (probes.key >> 32) as u32, offset, event as u32 | u32::from(index) << 16];
                let words = [head.map(|word| b.i32(word)), [bits, place[0], place[1], place[2]]];
                helpers.call(b, "log_probe", words.as_flattened(), |b, words| {
                    append(b, words);
                    None
                });
            };
            let log = root_address(b, root::PROBE_LOG);
            b.when(b.ine(log, 0), || match report {
                Report::Value(index) => {
                    let wanted = probes.log_at.into_iter().flatten().zip(place);
                    let is_wanted = wanted.fold(b.bool(true), |all, (wanted, own)| b.and(all, b.ieq(own, wanted)));
                    b.when(is_wanted, || append(Event::Value, index));
                }
                Report::LoopCap => b.when(is_first(b, log, probes.key, offset), || append(Event::LoopCap, 0)),
                Report::Trap => b.when(is_first(b, log, probes.key, offset), || append(Event::Trap, 0)),
                Report::Reached | Report::BufferWord { .. } => {}
            });
            if matches!((stage, report), (Stage::Fragment(_), Report::LoopCap | Report::Trap)) {
                // It has no colour to give.
                b.demote();
            }
            Some(bits)
        });
    };
    change_functions(module, |function| function.ops().contains(Op::Report), lower)
}

/// See `Record::invocation`.
fn invocation(b: &Builder, stage: Stage) -> [Value; 3] {
    let two = |first: System, second: System| [b.system(first), b.system(second), b.i32(0)];
    match stage {
        Stage::Compute { size } => [0, 1, 2].map(|axis| {
            let first = b.imul(b.system(System::GroupId(axis)), size[usize::from(axis)]);
            b.iadd(first, b.system(System::LocalId(axis)))
        }),
        Stage::Fragment(_) => {
            let pixel = |axis: u8| b.saturating_to_int(Type::I32, false, b.system(System::FragCoord(axis)));
            [pixel(0), pixel(1), b.i32(0)]
        }
        Stage::Vertex => two(System::VertexIndex, System::InstanceIndex),
        Stage::TessControl { .. } | Stage::Geometry(_) => two(System::PrimitiveId, System::Invocation),
        Stage::TessEval(_) => [b.system(System::PrimitiveId), b.i32(0), b.i32(0)],
    }
}

/// Whether nobody has reported this place yet. Places that share a word are only reported more often.
fn is_first(b: &Builder, log: Value, key: u64, offset: u32) -> Value {
    let hash = (key ^ u64::from(offset)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let word = (hash >> 40) as u32 % SEEN_WORDS;
    let tag = b.i32((hash >> 8) as u32 | 1);
    b.ine(b.atomic(Space::Host, AtomicOp::Swap, b.iadd(log, SEEN + 4 * word), tag), tag)
}

fn append(b: &Builder, words: &[Value]) {
    let log = root_address(b, root::PROBE_LOG);
    let count = b.iadd(log, COUNT);
    let capacity = b.load(Space::Host, Type::I32, b.iadd(log, CAPACITY));
    // Without this test, the count would wrap round in a long run.
    b.when(b.ult(b.load(Space::Host, Type::I32, count), capacity), || {
        let number = b.atomic(Space::Host, AtomicOp::Add, count, b.i32(1));
        b.when(b.ult(number, capacity), || {
            let record = b.iadd(log, b.zext(b.iadd(b.imul(number, RECORD_BYTES), RECORDS)));
            for (index, &word) in (0..).zip(words) {
                b.store(Space::Host, b.iadd(record, 4u32 * index), word);
            }
        });
    });
}
