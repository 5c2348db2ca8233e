//! Scalar loads, shared memory, and flat, global and scratch accesses.

use shaderlift_ir::{Space, Value};

use super::atomic::Atomic;
use super::registers::{PRIVATE_SEGMENT, SHARED_SEGMENT};
use super::spaces::Spaces;
use super::{Lifter, Words, choose, gather, scatter, words_from};
use crate::rdna2::decode::{Instruction, M0, NULL, Operand, SCALAR_END};
use crate::rdna2::table::{Kind, Memory, Place, Update};

const FLAT: u32 = 0;
const SCRATCH: u32 = 1;
/// In a scratch access's base field: there is neither a base nor an address register.
const NO_ADDRESS: Operand = 127;

/// What an instruction does at an address, with its operands read.
#[derive(Clone, Copy)]
pub(super) enum Transfer {
    Load(u32),
    Store(u32, Words),
    Update(Atomic),
}

impl Transfer {
    pub fn result_words(self) -> usize {
        match self {
            Self::Load(bytes) => bytes.div_ceil(4) as usize,
            Self::Store(..) => 0,
            Self::Update(atomic) => atomic.kind.words(),
        }
    }

    pub fn run(self, spaces: Spaces, space: Space, address: Value) -> Words {
        match self {
            Self::Load(bytes) if space == Space::Global => return spaces.load(address, bytes),
            Self::Load(bytes) => return spaces.load_near(space, address, bytes),
            Self::Update(atomic) => return atomic.apply(spaces.b, space, address),
            Self::Store(bytes, data) if space == Space::Global => spaces.store(address, bytes, &data),
            Self::Store(bytes, data) => spaces.store_near(space, address, bytes, &data),
        }
        spaces.nothing()
    }
}

impl Lifter<'_> {
    /// Of an access whose data lies in the registers from `data` on.
    pub(super) fn transfer(&self, access: Memory, kind: Kind, data: Operand) -> Transfer {
        let b = self.b;
        let bytes = kind.bits() / 8;
        match access {
            Memory::Store(Place::High) => Transfer::Store(bytes, words_from(b, 1, |_| b.shr_u(self.word(data), 16))),
            Memory::Store(_) | Memory::StoreByLane | Memory::StorePair(_) => {
                Transfer::Store(bytes, self.words(data, kind.words()))
            }
            Memory::Atomic(update) => {
                Transfer::Update(self.atomic_operands(update, kind, data, data + kind.words() as Operand))
            }
            _ => Transfer::Load(bytes),
        }
    }

    /// A register with one of its halves replaced.
    pub(super) fn placed(&self, register: Operand, half: Value, place: Place) -> Value {
        self.inserted(self.word(register), half, if place == Place::High { 16 } else { 0 }, 16)
    }

    pub(super) fn write_loaded(&self, dst: Operand, access: Memory, kind: Kind, mut words: Words) {
        if kind.bits() < 32 && kind.is_signed() {
            words[0] = self.b.extract_s(words[0], 0, kind.bits());
        }
        if let Memory::Load(place @ (Place::Low | Place::High)) = access {
            words[0] = self.placed(dst, words[0], place);
        }
        self.set_vectors(dst, &words[..kind.words()]);
    }

    pub(super) fn scalar_memory(&self, i: &Instruction, access: Memory) {
        let b = self.b;
        let base = 2 * i.field(0, 5) as Operand;
        let count = i.opcode.kinds[0].words();
        let is_constant = !i.flag(16) && !self.survey.invalidates_scalar_cache;
        let spaces = self.spaces(!is_constant);
        let length = count.min(4);
        if usize::from(i.dst) + count > SCALAR_END.into() {
            return self.fail("an operand names no register");
        }
        let fixed = i.signed_field(32, 52) & !3;
        let varying = b.and(self.word(i.field(57, 63) as Operand), !3);
        let is_buffer = matches!(access, Memory::LoadBuffer | Memory::StoreBuffer);
        // All is read before anything is written, since a load may overwrite its own base.
        let (start, size) = match is_buffer {
            true => {
                let [low, high, records, _] = self.words(base, 3);
                (b.pack(low, b.and(high, 0xffff)), b.imul(records, b.umax(b.extract_u(high, 16, 14), 1)))
            }
            false => (self.pair(base), b.i32(0)),
        };
        for first in (0..count).step_by(4) {
            let register = i.dst + first as Operand;
            let fixed = fixed + 4 * first as i32;
            let offset = b.iadd(varying, fixed as u32);
            let address = || b.iadd(b.iadd(b.and(start, b.i64(!3)), b.zext(varying)), b.i64(i64::from(fixed) as u64));
            let words = match access {
                Memory::Load(_) => spaces.load_aligned(address(), length, is_constant),
                Memory::LoadBuffer => {
                    let body =
                        |spaces: Spaces, given: &[Value]| Some(load_constants(spaces, given, length, is_constant));
                    scatter(b, spaces.call("load_constants", length as u32, &[start, size, offset], body), length)
                }
                _ => {
                    let is_inside = if is_buffer { b.ult(offset, size) } else { b.bool(true) };
                    return b
                        .when(is_inside, || spaces.store(address(), 4 * length as u32, &self.words(register, length)));
                }
            };
            for (register, &word) in (register..).zip(&words[..length]) {
                self.set_scalar(register, word);
            }
        }
    }

    pub(super) fn shared_memory(&self, i: &Instruction, access: Memory) {
        let b = self.b;
        let kind = i.opcode.kinds[0];
        let spaces = self.spaces(false);
        if i.flag(17) {
            return self.fail("the global data share is not supported");
        }
        if !self.launch.is_compute() {
            return self.fail("shared memory outside compute is not supported, nor are NGG programs that cull");
        }
        let data = i.vgpr(40);
        let second = i.vgpr(48);
        let dst = i.vgpr(56);
        let base = match access {
            Memory::LoadByLane | Memory::StoreByLane => b.iadd(b.and(self.word(M0), 0xffff), b.shl(self.lane(), 2)),
            _ => self.word(i.vgpr(32)),
        };
        let transfer = |data: Operand| match access {
            // Here alone the value that is expected comes first.
            Memory::Atomic(update @ Update::CompareSwap) | Memory::Reduce(update @ Update::CompareSwap) => {
                Transfer::Update(self.atomic_operands(update, kind, second, data))
            }
            Memory::Atomic(update) | Memory::Reduce(update) => {
                Transfer::Update(self.atomic_operands(update, kind, data, second))
            }
            Memory::SwapPair(_) => Transfer::Update(self.atomic_operands(Update::Swap, kind, data, data)),
            _ => self.transfer(access, kind, data),
        };
        let run = |data: Operand, offset: u32| {
            let transfer = transfer(data);
            self.guarded(transfer.result_words(), || transfer.run(spaces, Space::Shared, b.iadd(base, offset)))
        };
        let results = match access {
            Memory::LoadPair(unit) | Memory::StorePair(unit) | Memory::SwapPair(unit) => {
                let stride = unit * kind.bits() / 8;
                [Some(run(data, i.field(0, 7) * stride)), Some(run(second, i.field(8, 15) * stride))]
            }
            _ => [Some(run(data, i.field(0, 15))), None],
        };
        if !matches!(access, Memory::Store(_) | Memory::StoreByLane | Memory::StorePair(_) | Memory::Reduce(_)) {
            for (index, words) in results.into_iter().flatten().enumerate() {
                self.write_loaded(dst + (index * kind.words()) as Operand, access, kind, words);
            }
        }
    }

    pub(super) fn flat_memory(&self, i: &Instruction, access: Memory) {
        let b = self.b;
        let kind = i.opcode.kinds[0];
        let segment = i.field(14, 15);
        if i.flag(13) {
            return self.fail("a load into shared memory is not supported");
        }
        let transfer = self.transfer(access, kind, i.vgpr(40));
        let spaces = self.spaces(i.flag(16) && matches!(transfer, Transfer::Load(_)));
        let base = i.field(48, 54) as Operand;
        let register = i.vgpr(32);
        let count = transfer.result_words();
        let offset = if segment == FLAT { i.field(0, 10) as i32 } else { i.signed_field(0, 11) };
        let words = if segment == SCRATCH {
            let start =
                if base == NO_ADDRESS { b.i32(0) } else { self.word(if base == NULL { register } else { base }) };
            self.guarded(count, || transfer.run(spaces, Space::Local, b.iadd(start, offset as u32)))
        } else {
            let start = match access {
                Memory::LoadByLane | Memory::StoreByLane => b.iadd(self.pair(base), b.zext(b.shl(self.lane(), 2))),
                _ if segment == FLAT || base == NULL => self.pair(register),
                _ => b.iadd(self.pair(base), b.zext(self.word(register))),
            };
            let address = b.iadd(start, b.i64(i64::from(offset) as u64));
            let is_in =
                |is_possible: bool, high: u32| b.and(is_possible && segment == FLAT, b.ieq(b.high(start), high));
            let near = |space: Space| move || transfer.run(spaces, space, b.low(address));
            let is_shared = is_in(self.survey.flat_shared && self.launch.is_compute(), SHARED_SEGMENT);
            let is_private = is_in(self.survey.flat_private, PRIVATE_SEGMENT);
            let global = || transfer.run(spaces, Space::Global, address);
            let unshared = || choose(b, is_private, count, near(Space::Local), global);
            self.guarded(count, || choose(b, is_shared, count, near(Space::Shared), unshared))
        };
        if matches!(transfer, Transfer::Load(_)) || (count > 0 && i.flag(16)) {
            self.write_loaded(i.vgpr(56), access, kind, words);
        }
    }
}

/// `count` words of a buffer, given its address, its size and an offset. Those past its end are 0.
fn load_constants(spaces: Spaces, given: &[Value], count: usize, is_constant: bool) -> Value {
    let b = spaces.b;
    let start = given[0];
    let size = given[1];
    let offset = given[2];
    let address = b.and(b.iadd(start, b.zext(offset)), b.i64(!3));
    let bytes = 4 * count as u32;
    let is_inside = |at: Value| b.ult(b.iadd(b.zext(offset), b.zext(at)), b.zext(size));
    let locate = |at: Value| (b.iadd(address, b.zext(at)), is_inside(at));
    let otherwise = || if count == 1 { [b.i32(0); 4] } else { spaces.move_in_steps(b.i32(bytes), None, true, locate) };
    let is_plain =
        b.and(is_inside(b.i32(bytes - 4)), if count == 1 { b.bool(true) } else { spaces.is_natural(address, bytes) });
    gather(b, &choose(b, is_plain, count, || spaces.load_natural(address, bytes, is_constant), otherwise), count)
}
