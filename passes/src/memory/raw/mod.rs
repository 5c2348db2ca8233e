//! Turns the global accesses that no binding covers, the *raw* ones, into accesses at the host's addresses.
//!
//! It needs every access that can be bound to have been bound. It leaves no `Space::Global`. In [`lookup`] mode each address
//! goes through the page table, and in [`direct`] mode it is the host's already. Either way a store marks its chunk in the
//! write log, and a store that misses every pool is dropped. `docs/memory.md` describes the host's side.

mod direct;
mod groups;
mod lookup;
mod merge;
mod page_table;

pub use self::merge::merge_loads;
use shaderlift_host::abi::root;
use shaderlift_host::write_log;
use shaderlift_ir::{
    Access, AtomicOp, Builder, Function, Immediate, Module, Op, Property, Rewriter, Space, Type, Value,
};

use crate::support::helpers::{Helpers, change_functions};
use crate::support::words::root_address;
use crate::{Error, Options, RawMemory};

/// Lowers every raw access, and notes in the module whether there are reads and writes.
pub fn lower_raw_memory(module: &mut Module, b: &Builder, options: &Options) -> Result<(), Error> {
    let mut raw = module.raw_memory;
    change_functions(
        module,
        |function| function.has(Property::GlobalAccess),
        |function, helpers| {
            for inst in
                function.body().iter().map(|&value| &function[value]).filter(|inst| inst.space() == Some(Space::Global))
            {
                raw.reads |= inst.op != Op::Store;
                raw.writes |= matches!(inst.op, Op::Store | Op::Atomic);
            }
            let lowering =
                Lowering { b, helpers, logs_writes: options.game.write_log, counts_misses: options.game.count_misses };
            match options.game.raw_memory {
                RawMemory::Lookup => lowering.look_up(function),
                RawMemory::Direct => lowering.access_directly(function),
            }
        },
    )?;
    module.raw_memory = raw;
    Ok(())
}

#[derive(Clone, Copy)]
struct Lowering<'a> {
    b: &'a Builder,
    helpers: &'a Helpers,
    logs_writes: bool,
    counts_misses: bool,
}

/// An access's size and alignment.
fn measure(function: &Function, value: Value) -> (u32, u32) {
    let inst = &function[value];
    let ty = function.accessed_type(value);
    inst.access().map_or((0, 0), |access| (access.bytes(ty), access.alignment(ty)))
}

/// Builds an old global access again, at a host address.
fn access_at(r: &Rewriter, old: Value, host: Value) -> Value {
    let inst = &r.old[old];
    let count = r.old.operands(old).len();
    let immediate = match inst.immediate {
        Immediate::Atomic(_, op) => Immediate::Atomic(Space::Host, op),
        Immediate::Access(access) => Immediate::Access(Access { space: Space::Host, ..access }),
        other => other,
    };
    let operands = [host, r.arg(old, 1.min(count - 1)), r.arg(old, count - 1)];
    r.b.inst(inst.op, inst.ty, immediate, &operands[..count])
}

impl Lowering<'_> {
    /// Counts an access if `is_miss`, where the profile asks for that.
    fn count_miss(self, op: Op, is_miss: impl FnOnce() -> Value) {
        let b = self.b;
        if self.counts_misses {
            let counter = if op.has_effect() { write_log::DROPPED_STORES } else { write_log::MISSED_LOADS };
            let counter = b.iadd(root_address(b, root::WRITE_LOG), counter);
            b.when(is_miss(), || _ = b.atomic(Space::Host, AtomicOp::Add, counter, b.i32(1)));
        }
    }

    /// Marks the chunks of a store or atomic.
    fn log_write(self, r: &Rewriter, old: Value) {
        let b = self.b;
        let (bytes, alignment) = measure(r.old, old);
        let ends = if bytes > alignment { &[0, bytes - 1][..] } else { &[0] };
        for &end in ends.iter().filter(|_| self.logs_writes) {
            let chunk = b.low(b.shr_u(b.iadd(r.arg(old, 0), end), write_log::CHUNK_BITS));
            self.helpers.call(b, "log_write", &[chunk], |b, chunk| {
                let offset = b.and(b.shr_u(chunk[0], 3), write_log::BITMAP_BYTES - 4);
                let word = b.iadd(root_address(b, root::WRITE_LOG), b.zext(offset));
                let bit = b.shl(1, chunk[0]);
                // Nearly always the bit is set already, and a load costs far less than an atomic.
                let is_clear = b.ieq(b.and(b.load(Space::Host, Type::I32, word), bit), 0);
                b.when(is_clear, || _ = b.atomic(Space::Host, AtomicOp::Or, word, bit));
                None
            });
        }
    }
}
