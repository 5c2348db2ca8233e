//! Lets shared and private accesses start at any byte, as they may on RDNA2 and on no host.
//!
//! An access whose address has its low bits proved 0 stays as it is. Any other is made of the two aligned words that it may
//! touch. In shared memory that happens only if a run-time test finds the address misaligned, and a store then updates
//! each word atomically, so that it leaves the bytes beside it to other lanes.

use shaderlift_ir::analysis::KnownBits;
use shaderlift_ir::{Builder, Function, Module, Op, Property, Space, Type, Value, rewrite};

pub fn align_accesses(module: &mut Module, b: &Builder) {
    let function = &module.entry;
    if !function.has(Property::SharedAccess) && !function.has(Property::LocalAccess) {
        return;
    }
    let known = KnownBits::of(function, None);
    let may_be_misaligned = |function: &Function, value: Value| {
        let inst = &function[value];
        // An atomic, and the load that begins one of 64 bits, is aligned on the guest too.
        let is_plain = inst.op != Op::Atomic && inst.ty != Type::I64;
        let access = inst.access().filter(|it| matches!(it.space, Space::Shared | Space::Local) && is_plain)?;
        let bytes = access.bytes(Type::I32);
        (known[inst.arg(0)].low_zeros < bytes.ilog2()).then_some((access.space, bytes))
    };
    if function.body().iter().all(|&value| may_be_misaligned(function, value).is_none()) {
        return;
    }
    rewrite(&mut module.entry, b, |r, value| {
        let (space, bytes) = may_be_misaligned(r.old, value)?;
        let access = Straddling { b, space, address: r.arg(value, 0), bytes };
        // Private memory is slow anyway, and unoptimised code has thousands of these. Branches would slow its build.
        if space == Space::Local {
            return Some(match r.old[value].op {
                Op::Load => b.cast(access.load(), r.ty(value)),
                _ => access.store(b.cast(r.arg(value, 1), Type::I32)),
            });
        }
        if r.old[value].op == Op::Load {
            return Some(b.branch(access.is_aligned(), || r.copy(value), || b.cast(access.load(), r.ty(value))));
        }
        b.begin_if(access.is_aligned());
        r.copy(value);
        b.begin_else();
        access.store(b.cast(r.arg(value, 1), Type::I32));
        b.end_if();
        Some(access.address)
    });
}

/// Two or four bytes that may lie in two words.
struct Straddling<'a> {
    b: &'a Builder,
    space: Space,
    address: Value,
    bytes: u32,
}

impl Straddling<'_> {
    /// The words of one wide access share a test.
    fn is_aligned(&self) -> Value {
        let b = self.b;
        let sum = b.def(self.address);
        let keeps_bits = sum.op == Op::IAdd && b.known(sum.arg(1)).is_some_and(|offset| offset % 4 == 0);
        b.ieq(b.and(if keeps_bits { sum.arg(0) } else { self.address }, self.bytes - 1), 0)
    }

    /// The words of its first and last bytes, and the bit of the first at which it starts.
    fn words(&self) -> ([Value; 2], Value) {
        let b = self.b;
        ([0, self.bytes - 1].map(|byte| b.and(b.iadd(self.address, byte), !3)), b.shl(self.address, 3))
    }

    fn load(&self) -> Value {
        let b = self.b;
        let (words, start) = self.words();
        let [first, last] = words.map(|word| b.load(self.space, Type::I32, word));
        b.extract_u(b.or(b.shr_u(first, start), b.shl(b.shl(last, 1), b.not(start))), 0, 8 * self.bytes)
    }

    fn store(&self, data: Value) -> Value {
        let b = self.b;
        let ([first, last], start) = self.words();
        let parts = |bits: Value| [b.shl(bits, start), b.shr_u(b.shr_u(bits, 1), b.not(start))];
        let masks = parts(b.i32(u32::MAX >> (32 - 8 * self.bytes)));
        for ((word, mask), part) in [first, last].into_iter().zip(masks).zip(parts(data)) {
            let update = |old: Value| b.blend_bits(mask, part, old);
            match self.space {
                Space::Local => b.store(self.space, word, update(b.load(self.space, Type::I32, word))),
                _ => _ = b.atomic_update(self.space, Type::I32, word, update),
            }
        }
        data
    }
}
