//! Relative moves, which add M0 to a register's number. Compilers use them to index an array that lies in registers.
//!
//! The IR's variables cannot be indexed. So a read selects among all the registers that the offset can reach, and a
//! write updates each of them under a condition.

use shaderlift_ir::{Type, Value};

use super::Lifter;
use super::vector::float_modifier_on_integer;
use crate::rdna2::decode::{Instruction, M0, Operand, V0, VCC};
use crate::rdna2::table::{Encoding, Relative};

/// The width of each of the two offsets that [`Relative::Split`] takes from M0.
const SPLIT_OFFSET_BITS: u32 = 10;

/// What a move adds to the numbers of its registers.
struct Offsets {
    source: Value,
    destination: Value,
}

impl Lifter<'_> {
    fn relative_offsets(&self, relative: Relative) -> Offsets {
        let b = self.b;
        let m0 = self.word(M0);
        match relative {
            Relative::Source => Offsets { source: m0, destination: b.i32(0) },
            Relative::Destination => Offsets { source: b.i32(0), destination: m0 },
            Relative::Both => Offsets { source: m0, destination: m0 },
            Relative::Split => Offsets {
                source: b.extract_u(m0, 0, SPLIT_OFFSET_BITS),
                destination: b.extract_u(m0, 16, SPLIT_OFFSET_BITS),
            },
        }
    }

    /// Calls `visit` with each register that `base + offset` may name, and with the condition that it does.
    fn for_each_candidate(&self, base: Operand, offset: Value, mut visit: impl FnMut(Operand, Value)) {
        let b = self.b;
        let file_end = if base < V0 { VCC.into() } else { u32::from(V0) + self.setup.vgpr_count() };
        let max_offset = b.upper_bound(offset).min(file_end.saturating_sub(u32::from(base) + 1));
        for candidate in 0..=max_offset {
            let is_named = b.ieq(offset, candidate);
            if b.known(is_named) != Some(0) {
                visit(base + candidate as Operand, is_named);
            }
        }
    }

    fn read_indexed(&self, base: Operand, offset: Value) -> Value {
        let mut value = self.b.undef(Type::I32);
        self.for_each_candidate(base, offset, |register, is_named| {
            value = self.b.select(is_named, self.word(register), value);
        });
        value
    }

    fn write_indexed(&self, base: Operand, offset: Value, value: Value) {
        self.for_each_candidate(base, offset, |register, is_named| {
            let merged = self.b.select(is_named, value, self.word(register));
            if register < V0 { self.set_scalar(register, merged) } else { self.set_vector(register, merged) }
        });
    }

    pub(super) fn move_relative(&self, inst: &Instruction, relative: Relative) {
        let b = self.b;
        let offsets = self.relative_offsets(relative);
        let kind = inst.opcode.result_kind();
        if inst.encoding == Encoding::Vop3 && (inst.abs | inst.neg) != 0 {
            return self.refuse(float_modifier_on_integer());
        }
        let source = inst.src[0];
        let value = match kind.words() {
            _ if relative == Relative::Destination => self.integer(inst, source, kind),
            1 => self.read_indexed(source, offsets.source),
            _ => b.pack(self.read_indexed(source, offsets.source), self.read_indexed(source + 1, offsets.source)),
        };
        if kind.words() == 1 {
            self.write_indexed(inst.dst, offsets.destination, value);
        } else {
            self.write_indexed(inst.dst, offsets.destination, b.low(value));
            self.write_indexed(inst.dst + 1, offsets.destination, b.high(value));
        }
    }

    pub(super) fn swap_relative(&self, inst: &Instruction) {
        let offsets = self.relative_offsets(Relative::Split);
        let old_destination = self.read_indexed(inst.dst, offsets.destination);
        let old_source = self.read_indexed(inst.src[0], offsets.source);
        self.write_indexed(inst.dst, offsets.destination, old_source);
        self.write_indexed(inst.src[0], offsets.source, old_destination);
    }
}
