//! Turns an address that comes from a storage buffer's entry into a 32-bit offset from that buffer's base.
//!
//! The guest adds 64 bits, so the low word alone would bring an address 4 GiB away back into the buffer. Unless the
//! distance is known to fit, the offset is therefore replaced by one that no binding holds:
//!
//! ```text
//! %base + zext %x + 8      =>      select (ult %x, 2^31), (iadd %x, 8), 2^31
//! ```
//!
//! A small constant takes no part in that test, so that neighbouring accesses share one. A binding is short enough for
//! that (see [`MAX_STORAGE_BYTES`]).

use shaderlift_host::abi::MAX_STORAGE_BYTES;
use shaderlift_ir::analysis::Facts;
use shaderlift_ir::{Buffer, Builder, Function, Op, Rewriter, Space, Type, Value};

use super::buffers::Provenance;
use crate::memory::FAR;

/// The largest constant that is left out of the test, in either direction.
const MAX_DISPLACEMENT: u64 = (FAR - MAX_STORAGE_BYTES) as u64;
/// How many additions are undone to find an offset. Past that, the base is subtracted at run time.
const MAX_DEPTH: u32 = 16;

/// The offset of a storage access where it is not far, which is all that matters to an analysis of what it may touch.
pub(crate) fn near_offset(function: &Function, offset: Value) -> Value {
    let inst = &function[offset];
    if inst.op == Op::Select && function.constant(inst.arg(2)) == Some(FAR.into()) { inst.arg(1) } else { offset }
}

/// Builds the offsets of the accesses to one buffer.
pub(super) struct Offsets<'a> {
    pub r: &'a Rewriter<'a>,
    pub provenance: &'a Facts<Provenance>,
    pub buffer: Buffer,
}

impl Offsets<'_> {
    pub fn of(&self, address: Value) -> Value {
        self.r.b.select(self.is_near(address), self.low_distance(address, MAX_DEPTH), FAR)
    }

    /// Builds the low word of the distance from the buffer's start to `address`, or to its low word.
    fn low_distance(&self, address: Value, steps: u32) -> Value {
        let b = self.r.b;
        let inst = &self.r.old[address];
        match inst.op {
            Op::Read => b.i32(0),
            Op::Pack | Op::Low | Op::ZExt | Op::Bitcast if steps > 0 => self.low_distance(inst.arg(0), steps - 1),
            Op::IAdd if steps > 0 => {
                let (pointer, addend) = self.split_sum(address);
                b.iadd(self.low_distance(pointer, steps - 1), low_word(b, addend))
            }
            _ => b.isub(low_word(b, self.r.value(address)), self.base_word(0)),
        }
    }

    /// The old operand of a sum that holds the address, and what stands for the other.
    fn split_sum(&self, sum: Value) -> (Value, Value) {
        let inst = &self.r.old[sum];
        let pointer = usize::from(self.provenance[inst.arg(0)] == Provenance::Plain);
        (inst.arg(pointer), self.r.arg(sum, 1 - pointer))
    }

    fn base_word(&self, index: u32) -> Value {
        self.r.b.read(Space::Bank(self.buffer.bank), Type::I32, u32::from(self.buffer.offset) + 4 * index)
    }

    /// Builds the test that the distance, less a small constant, fits a signed word.
    fn is_near(&self, address: Value) -> Value {
        let Rewriter { b, old, .. } = *self.r;
        let mut pointer = address;
        let mut displacement = 0i64;
        let mut terms = Vec::new();
        for _ in 0..MAX_DEPTH {
            if old[pointer].op != Op::IAdd {
                break;
            }
            let (inner, addend) = self.split_sum(pointer);
            pointer = inner;
            match b.known(addend).map(|bits| displacement.wrapping_add(bits as i64)) {
                Some(sum) if sum.unsigned_abs() <= MAX_DISPLACEMENT => displacement = sum,
                _ => terms.push([b.low(addend), b.high(addend)]),
            }
            if terms.len() == 1 && b.op(addend) == Op::SExt && is_base(old, pointer) {
                return b.bool(true);
            }
        }
        if !is_base(old, pointer) {
            let whole = self.r.value(pointer);
            let borrow = b.bool_to_int(b.ult(b.low(whole), self.base_word(0)));
            let high = b.isub(b.isub(b.high(whole), self.base_word(1)), borrow);
            terms.push([self.low_distance(pointer, MAX_DEPTH), high]);
        }

        let bound = |&[low, high]: &[Value; 2]| if b.known(high) == Some(0) { b.upper_bound(low) } else { u32::MAX };
        if terms.iter().map(bound).fold(0, u32::saturating_add) < FAR {
            return b.bool(true);
        }
        // The sum is made of words, so that no shader needs 64-bit integers only for this.
        let add = |[low, high]: [Value; 2], [other_low, other_high]: [Value; 2]| {
            let sum = b.iadd(low, other_low);
            [sum, b.iadd(b.iadd(high, other_high), b.bool_to_int(b.ult(sum, low)))]
        };
        match terms.into_iter().rev().reduce(add) {
            Some([low, high]) if b.known(high) == Some(0) => b.ult(low, FAR),
            Some([low, high]) => b.ieq(high, b.shr_s(low, 31)),
            None => b.bool(true),
        }
    }
}

/// Whether a whole address is an entry's own two words.
fn is_base(function: &Function, address: Value) -> bool {
    let is_read = |&word: &Value| function[function.uncast(word)].op == Op::Read;
    function[address].op == Op::Pack && function[address].args().iter().all(is_read)
}

fn low_word(b: &Builder, value: Value) -> Value {
    if b.ty(value).bits() == 64 { b.low(b.cast(value, Type::I64)) } else { b.cast(value, Type::I32) }
}
