//! The memory instructions that take an address: scalar accesses, and flat, global and scratch accesses.

use shaderlift_host::descriptors::{BufferField, POINTER_BITS};
use shaderlift_ir::{Space, Value};

use super::atomic::Atomic;
use super::buffer::base_address;
use super::registers::no_such_register;
use super::spaces::{Accessor, parse_helper_name};
use super::words::{Words, branch_words, from_vector, no_words, to_vector, word_count, words_from, zero_words};
use super::{Lifter, PRIVATE_SEGMENT, SHARED_SEGMENT};
use crate::rdna2::decode::fields::Segment;
use crate::rdna2::decode::{Instruction, NULL, Operand, SCALAR_END, sgpr_pair, vgpr};
use crate::rdna2::table::{Kind, Memory, RegisterPart};

/// As a scratch access's base register, this says that the access has no register at all, only an offset.
const NO_SCRATCH_ADDRESS: Operand = 127;

/// The name of the helper for a scalar buffer load.
const LOAD_CONSTANTS: &str = "load_constants";

/// Whether the helper of this name reads a buffer that does not change. Its operands are the buffer's address, its size
/// and an offset.
pub fn reads_constants(helper: &str) -> bool {
    matches!(parse_helper_name(helper), Some((LOAD_CONSTANTS, _, false)))
}

/// What an instruction does at an address, once its data has been read from the registers.
#[derive(Clone, Copy)]
pub(super) enum Transfer {
    Load { bytes: u32 },
    Store { bytes: u32, data: Words },
    Atomic(Atomic),
}

impl Transfer {
    pub fn is_load(self) -> bool {
        matches!(self, Self::Load { .. })
    }

    pub fn result_words(self) -> usize {
        match self {
            Self::Load { bytes } => word_count(bytes),
            Self::Store { .. } => 0,
            Self::Atomic(atomic) => atomic.kind.words(),
        }
    }

    /// Returns whether a buffer or flat instruction writes its result. An atomic does so only with the GLC bit.
    pub fn writes_result(self, glc: bool) -> bool {
        match self {
            Self::Load { .. } => true,
            Self::Store { .. } => false,
            Self::Atomic(_) => glc,
        }
    }

    pub fn run(self, accessor: Accessor, space: Space, address: Value) -> Words {
        match self {
            Self::Load { bytes } if space == Space::Global => accessor.load(address, bytes),
            Self::Load { bytes } => accessor.load_near(space, address, bytes),
            Self::Atomic(atomic) => atomic.apply(accessor.b, space, address),
            Self::Store { bytes, data } => {
                match space {
                    Space::Global => accessor.store(address, bytes, &data),
                    _ => accessor.store_near(space, address, bytes, &data),
                }
                no_words(accessor.b)
            }
        }
    }
}

impl Lifter<'_> {
    /// Returns the transfer of an access whose data lies in the registers from `data` on.
    pub(super) fn read_transfer(&self, access: Memory, kind: Kind, data: Operand) -> Transfer {
        let b = self.b;
        let bytes = kind.bits() / 8;
        match access {
            Memory::Store(RegisterPart::High) => {
                Transfer::Store { bytes, data: words_from(b, 1, |_| b.shr_u(self.word(data), 16)) }
            }
            Memory::Store(_) | Memory::StoreByLane | Memory::StorePair(_) => {
                Transfer::Store { bytes, data: self.words(data, kind.words()) }
            }
            Memory::Atomic(update) => {
                Transfer::Atomic(self.read_atomic(update, kind, data, data + kind.words() as Operand))
            }
            _ => Transfer::Load { bytes },
        }
    }

    /// Widens what a load of a signed byte or short has read.
    pub(super) fn extend_sign(&self, kind: Kind, mut words: Words) -> Words {
        if kind.bits() < 32 && kind.is_signed() {
            words[0] = self.b.extract_s(words[0], 0, kind.bits());
        }
        words
    }

    /// Writes the result of an access to the VGPRs from `dst` on.
    pub(super) fn write_loaded(&self, dst: Operand, access: Memory, kind: Kind, words: Words) {
        let mut words = self.extend_sign(kind, words);
        if let Memory::Load(part @ (RegisterPart::Low | RegisterPart::High)) = access {
            words[0] = self.with_half(dst, words[0], part);
        }
        self.set_vectors(dst, &words[..kind.words()]);
    }

    /// Lifts an SMEM instruction. The hardware ignores the two lowest bits of each part of its address.
    pub(super) fn scalar_memory(&self, inst: &Instruction, access: Memory) {
        let b = self.b;
        let smem = inst.smem();
        let total_words = inst.opcode.result_kind().words();
        if usize::from(inst.dst) + total_words > SCALAR_END.into() {
            return self.refuse(no_such_register());
        }
        // The scalar cache is not coherent, so code that does not invalidate it relies on the memory being constant.
        let is_constant = !smem.glc() && !self.survey.invalidates_scalar_cache;
        let accessor = self.accessor(!is_constant);

        // Every operand is read before any result is written, because a load may overwrite its own base.
        let register_offset = (smem.soffset() != NULL).then(|| b.and(self.word(smem.soffset()), !3));
        let is_buffer = access.is_of_scalar_buffer();
        let base_register = sgpr_pair(smem.sbase());
        let (base, size) =
            if is_buffer { self.buffer_extent(base_register) } else { (self.pair(base_register), b.i32(0)) };

        // The IR's widest access has four words.
        let count = total_words.min(4);
        for first in (0..total_words).step_by(4) {
            let register = inst.dst + first as Operand;
            let fixed_offset = (smem.offset() & !3) + 4 * first as i32;
            let fixed = b.i32(fixed_offset as u32);
            let offset = register_offset.map_or(fixed, |offset| b.iadd(offset, fixed));
            let address = || {
                let pointer = b.and(base, b.i64(POINTER_BITS));
                let indexed = register_offset.map_or(pointer, |offset| b.iadd(pointer, b.zext(offset)));
                b.iadd(indexed, b.i64(i64::from(fixed_offset) as u64))
            };
            let is_in_range = || if is_buffer { b.ult(offset, size) } else { b.bool(true) };
            let words = match access {
                Memory::Load(_) => accessor.load_word_aligned(address(), count, is_constant),
                Memory::LoadBuffer => {
                    let body = |helper: Accessor, parameters: &[Value]| {
                        Some(load_constants(helper, parameters, count, is_constant))
                    };
                    from_vector(b, accessor.call(LOAD_CONSTANTS, count as u32, &[base, size, offset], body), count)
                }
                Memory::Atomic(update) | Memory::AtomicBuffer(update) => {
                    let atomic =
                        self.read_atomic(update, inst.opcode.result_kind(), register, register + count as Operand);
                    let old = self.once_for_wave(is_in_range(), count, || atomic.apply(b, Space::Global, address()));
                    if !smem.glc() {
                        return;
                    }
                    old
                }
                _ => {
                    b.when(is_in_range(), || accessor.store(address(), 4 * count as u32, &self.words(register, count)));
                    return;
                }
            };
            for (register, &word) in (register..).zip(&words[..count]) {
                self.set_scalar(register, word);
            }
        }
    }

    /// Returns the address and the size in bytes of the buffer whose descriptor starts in an SGPR.
    fn buffer_extent(&self, first: Operand) -> (Value, Value) {
        let b = self.b;
        let descriptor = self.words(first, 3);
        self.report_buffer(first, false);
        if let Some((_, extent)) = self.last_extent.get().filter(|(last, _)| *last == descriptor) {
            return extent;
        }
        let base = base_address(b, &descriptor);
        let field = BufferField::STRIDE;
        let stride = b.extract_u(descriptor[field.word], field.start, field.count);
        let records = descriptor[2];
        let extent = (base, b.imul(records, b.umax(stride, 1)));
        self.last_extent.set(Some((descriptor, extent)));
        extent
    }

    /// Lifts a flat, global or scratch instruction.
    pub(super) fn flat_memory(&self, inst: &Instruction, access: Memory) {
        let flat = inst.flat();
        let kind = inst.opcode.result_kind();
        let transfer = self.read_transfer(access, kind, vgpr(flat.data()));
        let accessor = self.accessor(flat.glc() && transfer.is_load());
        let words = match flat.segment() {
            Segment::Scratch => self.scratch_access(inst, transfer, accessor),
            _ => self.flat_or_global_access(inst, access, transfer, accessor),
        };
        if flat.lds() {
            self.deliver_to_shared(inst, access, flat.offset() as u32, words);
        } else if transfer.writes_result(flat.glc()) {
            self.write_loaded(vgpr(flat.vdst()), access, kind, words);
        }
    }

    fn scratch_access(&self, inst: &Instruction, transfer: Transfer, accessor: Accessor) -> Words {
        let b = self.b;
        let flat = inst.flat();
        let base = match flat.saddr() {
            NO_SCRATCH_ADDRESS => b.i32(0),
            NULL => self.word(vgpr(flat.addr())),
            register => self.word(register),
        };
        let run = || transfer.run(accessor, Space::Local, b.iadd(base, flat.offset() as u32));
        self.words_when_active(transfer.result_words(), run)
    }

    fn flat_or_global_access(
        &self,
        inst: &Instruction,
        access: Memory,
        transfer: Transfer,
        accessor: Accessor,
    ) -> Words {
        let b = self.b;
        let flat = inst.flat();
        let is_flat = flat.segment() == Segment::Flat;
        let base = match access {
            Memory::LoadByLane | Memory::StoreByLane => b.iadd(self.pair(flat.saddr()), b.zext(b.shl(self.lane(), 2))),
            _ if is_flat || flat.saddr() == NULL => self.pair(vgpr(flat.addr())),
            _ => b.iadd(self.pair(flat.saddr()), b.zext(self.word(vgpr(flat.addr())))),
        };
        let offset = if is_flat { i64::from(flat.unsigned_offset()) } else { i64::from(flat.offset()) };
        let address = b.iadd(base, b.i64(offset as u64));

        // A flat address can lie in shared or private memory only if the program has asked where those are.
        let lies_in = |is_possible: bool, segment: u32| b.and(is_possible && is_flat, b.ieq(b.high(base), segment));
        let is_shared = lies_in(self.survey.flat_shared && self.setup.is_compute(), SHARED_SEGMENT);
        let is_private = lies_in(self.survey.flat_private, PRIVATE_SEGMENT);
        let count = transfer.result_words();
        let shared = || transfer.run(accessor, Space::Shared, b.low(address));
        let private = || transfer.run(accessor, Space::Local, b.low(address));
        let global = || transfer.run(accessor, Space::Global, address);
        let private_or_global = || branch_words(b, is_private, count, private, global);
        self.words_when_active(count, || branch_words(b, is_shared, count, shared, private_or_global))
    }
}

/// Builds the body of the helper for a scalar buffer load of `count` words. Words past the buffer's end are zero.
///
/// The parameters are the buffer's address, its size and an offset.
fn load_constants(accessor: Accessor, parameters: &[Value], count: usize, is_constant: bool) -> Value {
    let b = accessor.b;
    let base = parameters[0];
    let size = parameters[1];
    let offset = parameters[2];
    let bytes = 4 * count as u32;
    let address = b.and(b.iadd(base, b.zext(offset)), b.i64(!3));
    let is_in_range = |within: Value| b.ult(b.iadd(b.zext(offset), b.zext(within)), b.zext(size));

    let last_is_in_range = is_in_range(b.i32(bytes - 4));
    let is_natural = if count == 1 { b.bool(true) } else { accessor.is_natural(address, bytes) };
    let at_once = || accessor.load_natural(address, bytes, is_constant);
    let word_by_word = || {
        if count == 1 {
            return zero_words(b);
        }
        let locate = |within: Value| (b.iadd(address, b.zext(within)), is_in_range(within));
        accessor.move_in_steps(b.i32(bytes), None, true, locate)
    };
    let words = branch_words(b, b.and(last_is_in_range, is_natural), count, at_once, word_by_word);
    to_vector(b, &words, count)
}
