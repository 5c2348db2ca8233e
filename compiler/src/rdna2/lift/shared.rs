//! The DS instructions, which reach a group's shared memory or the global data share.
//!
//! The *global data share* is 64 KiB that all waves see and that outlast a launch. Here it is a buffer of the host's.
//! A pixel program has no group. It uses shared memory only to spill to rows that have a word for each lane, so here
//! each lane keeps its own words in private memory.

use shaderlift_host::abi::{GLOBAL_DATA_BYTES, root};
use shaderlift_ir::{Space, Value};
use shaderlift_passes::support::words::root_address;

use super::Lifter;
use super::atomic::Atomic;
use super::memory::Transfer;
use super::scalar::count_ones;
use super::words::{Words, branch_words, from_integer, words_from, zero_words};
use crate::Error;
use crate::rdna2::decode::{Instruction, M0, Operand, vgpr};
use crate::rdna2::passes::first_lane;
use crate::rdna2::table::{Kind, Memory, RegisterPart, Update};

/// With this bit of its offset, an instruction with two places in memory has their distance in its address register.
const DISTANCE_IS_IN_REGISTER: u32 = 1 << 15;
/// The address then has this many bits, and the distance has the rest.
const ADDRESS_BITS: u32 = 17;
const DISTANCE_BITS: u32 = 15;

impl Lifter<'_> {
    /// Lifts a DS instruction.
    pub(super) fn shared_memory(&self, inst: &Instruction, access: Memory) {
        let b = self.b;
        let ds = inst.ds();
        let kind = inst.opcode.result_kind();
        let is_by_lane = matches!(access, Memory::LoadByLane | Memory::StoreByLane);
        if !ds.gds() && !self.setup.is_compute() && !is_by_lane {
            return self.refuse(Error::unsupported(
                "outside a group, each lane may reach only its own words of shared memory",
            ));
        }
        match access {
            Memory::Count(update) => return self.count_lanes(inst, update),
            Memory::ReduceFromMemory(update) => return self.reduce_from_memory(inst, update),
            _ => {}
        }

        let data0 = vgpr(ds.data0());
        let data1 = vgpr(ds.data1());
        let base = match (is_by_lane, ds.gds()) {
            (false, _) => self.word(vgpr(ds.addr())),
            (true, false) if self.setup.is_compute() => self.own_shared_word(),
            (true, false) => b.and(self.word(M0), 0xffff),
            (true, true) => b.shl(self.lane(), 2),
        };
        let access_element = |data: Operand, offset: u32| {
            let transfer = match access {
                // Only in this encoding does the expected value come first.
                Memory::Atomic(Update::CompareSwap) | Memory::Reduce(Update::CompareSwap) => {
                    Transfer::Atomic(self.read_atomic(Update::CompareSwap, kind, data1, data))
                }
                Memory::Atomic(update) | Memory::Reduce(update) => {
                    Transfer::Atomic(self.read_atomic(update, kind, data, data1))
                }
                Memory::SwapPair(_) => Transfer::Atomic(self.read_atomic(Update::Swap, kind, data, data)),
                _ => self.read_transfer(access, kind, data),
            };
            self.words_when_active(transfer.result_words(), || self.run_shared(inst, transfer, b.iadd(base, offset)))
        };
        let (first, second) = match access {
            Memory::LoadPair(unit) | Memory::StorePair(unit) | Memory::SwapPair(unit) => {
                let stride = unit * kind.bits() / 8;
                let first = access_element(data0, ds.offset0() * stride);
                // With equal offsets the hardware makes only the first access.
                let is_one_place = ds.offset0() == ds.offset1();
                (first, Some(if is_one_place { first } else { access_element(data1, ds.offset1() * stride) }))
            }
            _ => (access_element(data0, ds.offset()), None),
        };

        if matches!(access, Memory::Store(_) | Memory::StoreByLane | Memory::StorePair(_) | Memory::Reduce(_)) {
            return;
        }
        let dst = vgpr(ds.vdst());
        self.write_loaded(dst, access, kind, first);
        if let Some(second) = second {
            self.write_loaded(dst + kind.words() as Operand, access, kind, second);
        }
    }

    /// Makes one access at an address of the memory that the instruction names.
    fn run_shared(&self, inst: &Instruction, transfer: Transfer, address: Value) -> Words {
        let b = self.b;
        if inst.ds().gds() {
            // M0 gives the program its part of the global data share: the start in the high half, and the size in the low.
            let is_in_part = b.ult(address, b.and(self.word(M0), 0xffff));
            return self.run_global_data(inst, transfer, address, is_in_part);
        }
        if self.setup.is_compute() {
            return transfer.run(self.accessor(false), Space::Shared, address);
        }
        let Some(start) = self.setup.spilled_rows else {
            self.refuse(Error::missing(
                "a program that spills to both shared and private memory needs its private size",
            ));
            return zero_words(b);
        };
        let row = b.udiv(b.and(address, 0xffff), 4 * self.setup.lanes);
        transfer.run(self.accessor(false), Space::Local, b.iadd(b.shl(row, 2), start))
    }

    /// Accesses the global data share, `offset` bytes into the program's part. Any access is aligned to its size.
    fn run_global_data(&self, inst: &Instruction, transfer: Transfer, offset: Value, is_in_part: Value) -> Words {
        let b = self.b;
        let bytes = inst.opcode.result_kind().bits() / 8;
        let place = b.and(b.iadd(b.shr_u(self.word(M0), 16), offset), bytes.next_power_of_two().wrapping_neg());
        let is_in_range = b.and(is_in_part, b.ult(place, GLOBAL_DATA_BYTES));
        let run = || {
            let address = b.iadd(root_address(b, root::GLOBAL_DATA), b.zext(place));
            transfer.run(self.accessor(true), Space::Host, address)
        };
        branch_words(b, is_in_range, transfer.result_words(), run, || zero_words(b))
    }

    /// The address of this lane's word in a row of shared memory that starts at M0.
    fn own_shared_word(&self) -> Value {
        let b = self.b;
        b.iadd(b.and(self.word(M0), 0xffff), b.shl(self.lane(), 2))
    }

    /// Finishes a load with the `lds` bit, which writes the lane's word of shared memory and no register. The
    /// instruction's `offset` counts at both ends.
    pub(super) fn deliver_to_shared(&self, inst: &Instruction, access: Memory, offset: u32, words: Words) {
        let b = self.b;
        let kind = inst.opcode.result_kind();
        let is_plain_load =
            matches!(access, Memory::Load(RegisterPart::Whole) | Memory::LoadFormat(RegisterPart::Whole));
        if !is_plain_load || kind.words() > 1 || !self.setup.is_compute() {
            return self.refuse(Error::unsupported("only a kernel's load of at most a word can go to shared memory"));
        }
        let store = Transfer::Store { bytes: 4, data: self.extend_sign(kind, words) };
        let address = b.iadd(self.own_shared_word(), offset);
        self.when_active(|| _ = store.run(self.accessor(false), Space::Shared, address));
    }

    /// Lifts `ds_append` or `ds_consume`, which move a counter by the number of active lanes.
    fn count_lanes(&self, inst: &Instruction, update: Update) {
        let b = self.b;
        let count = count_ones(b, b.ballot(self.mask_type(), self.exec()));
        let step = Transfer::Atomic(Atomic { update, kind: Kind::U32, data: count, other: count });
        let offset = b.i32(inst.ds().offset());
        let [old, ..] = self.once_for_wave(self.exec(), 1, || match inst.ds().gds() {
            true => self.run_global_data(inst, step, offset, b.bool(true)),
            false => self.run_shared(inst, step, b.iadd(b.and(self.word(M0), 0xffff), offset)),
        });
        self.set_vector(vgpr(inst.ds().vdst()), old);
    }

    /// Lets the first of some lanes make an access, and gives the `count` words of its result to every lane.
    ///
    /// A helper lane of a pixel program is passed over, since hosts drop its effects.
    pub(super) fn once_for_wave(&self, is_candidate: Value, count: usize, access: impl FnOnce() -> Words) -> Words {
        let b = self.b;
        let is_candidate = b.and(is_candidate, self.coverage.get().unwrap_or_else(|| self.is_launched()));
        let leader = first_lane(b, b.ballot(self.mask_type(), is_candidate));
        let is_leader = b.and(is_candidate, b.ieq(self.lane(), leader));
        let words = branch_words(b, is_leader, count, access, || zero_words(b));
        words_from(b, count, |index| b.shuffle(words[index], leader))
    }

    /// Lifts a `ds_*_src2` instruction, whose operand lies some words before or after its destination.
    fn reduce_from_memory(&self, inst: &Instruction, update: Update) {
        let b = self.b;
        let ds = inst.ds();
        let kind = inst.opcode.result_kind();
        let register = self.word(vgpr(ds.addr()));
        let (address, distance) = match ds.offset() & DISTANCE_IS_IN_REGISTER {
            0 => (register, b.extract_s(b.i32(ds.offset()), 0, DISTANCE_BITS)),
            _ => (b.extract_u(register, 0, ADDRESS_BITS), b.extract_s(register, ADDRESS_BITS, DISTANCE_BITS)),
        };
        let bytes = kind.bits() / 8;
        let load = || self.run_shared(inst, Transfer::Load { bytes }, b.iadd(address, b.shl(distance, 2)));
        let [low, high, ..] = self.words_when_active(kind.words(), load);
        let data = if kind.words() == 2 { b.pack(low, high) } else { low };
        let transfer = match update {
            Update::Swap => Transfer::Store { bytes, data: from_integer(b, data) },
            _ => Transfer::Atomic(Atomic { update, kind, data, other: data }),
        };
        self.when_active(|| _ = self.run_shared(inst, transfer, address));
    }
}
