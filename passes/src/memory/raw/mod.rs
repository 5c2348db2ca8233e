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
    Access, AtomicOp, Builder, Function, Immediate, Inst, Module, Op, Property, Space, Type, Value,
    splice_with_prologue,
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

/// A global access, with operands that the builder can use.
#[derive(Clone, Copy)]
struct RawAccess {
    inst: Inst,
    /// The address comes first. Those that the instruction lacks repeat it.
    operands: [Value; 3],
    bytes: u32,
    alignment: u32,
}

impl RawAccess {
    /// `operand` returns what stands for one of the function's values.
    fn of(function: &Function, value: Value, operand: impl Fn(Value) -> Value) -> Self {
        let inst = function[value];
        let (bytes, alignment) = measure(function, value);
        let operands = std::array::from_fn(|index| operand(*inst.args().get(index).unwrap_or(&inst.arg(0))));
        Self { inst, operands, bytes, alignment }
    }

    fn address(&self) -> Value {
        self.operands[0]
    }

    /// Whether it may touch two pages.
    fn may_straddle(&self) -> bool {
        self.bytes > self.alignment
    }

    /// Builds the access at a host address.
    fn build_at(&self, b: &Builder, host: Value) -> Value {
        let immediate = match self.inst.immediate {
            Immediate::Atomic(_, op) => Immediate::Atomic(Space::Host, op),
            Immediate::Access(access) => Immediate::Access(Access { space: Space::Host, ..access }),
            other => other,
        };
        let operands = [host, self.operands[1], self.operands[2]];
        b.inst(self.inst.op, self.inst.ty, immediate, &operands[..self.inst.args().len()])
    }
}

impl Lowering<'_> {
    /// Replaces each global access by what `lower` builds for it alone. All share the root block's addresses at `shared`.
    fn splice_each(self, function: &mut Function, shared: &[u32], lower: impl Fn(RawAccess) -> Value) {
        let is_global = |value: &Value| function[*value].space() == Some(Space::Global);
        let sites: Vec<Value> = function.body().iter().copied().filter(is_global).collect();
        let accesses: Vec<RawAccess> = sites.iter().map(|&site| RawAccess::of(function, site, |it| it)).collect();
        let mut accesses = accesses.into_iter();
        let prologue = || {
            for &offset in shared {
                root_address(self.b, offset);
            }
        };
        splice_with_prologue(function, self.b, &sites, prologue, |site| accesses.next().map_or(site, &lower));
    }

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
    fn log_write(self, access: RawAccess) {
        let b = self.b;
        let ends = if access.may_straddle() { &[0, access.bytes - 1][..] } else { &[0] };
        for &end in ends.iter().filter(|_| self.logs_writes) {
            let chunk = b.low(b.shr_u(b.iadd(access.address(), end), write_log::CHUNK_BITS));
            self.helpers.call_routine(b, "log_write", &[chunk], |b, _, chunk| {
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
