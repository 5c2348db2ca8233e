//! Moves between lanes: DPP, the permutations, and reads and writes of one lane.
//!
//! A pattern that stays within a quad becomes quad operations, which every host has at any subgroup size. Any other
//! becomes a shuffle. On the guest an inactive lane supplies no value, so most moves also pass the EXEC bit along.

use crate::rdna2::passes::first_lane;
use shaderlift_ir::{System, Type, Value};

use super::Lifter;
use super::registers::no_such_register;
use super::vector::extension_not_supported;
use crate::Error;
use crate::rdna2::decode::{EXEC, Extension, Instruction, Operand, V0, has_bit, vgpr};
use crate::rdna2::survey::constant_lane;
use crate::rdna2::table::{Action, Kind, Lane};

/// DPP works on rows of this many lanes.
const ROW_LANES: u32 = 16;
/// The permutations of the DS encoding work on groups of this many lanes, even in a wider wave.
const DS_LANES: u32 = 32;

/// The values of `dpp_ctrl`. In most ranges the low four bits are a count of lanes.
mod dpp_ctrl {
    pub const QUAD_PERM_LAST: u32 = 0xff;
    pub const ROW_SHL_1: u32 = 0x101;
    pub const ROW_SHL_15: u32 = 0x10f;
    pub const ROW_SHR_1: u32 = 0x111;
    pub const ROW_SHR_15: u32 = 0x11f;
    pub const ROW_ROR_1: u32 = 0x121;
    pub const ROW_ROR_15: u32 = 0x12f;
    pub const ROW_MIRROR: u32 = 0x140;
    pub const ROW_HALF_MIRROR: u32 = 0x141;
    pub const ROW_SHARE_0: u32 = 0x150;
    pub const ROW_SHARE_15: u32 = 0x15f;
    pub const ROW_XMASK_0: u32 = 0x160;
    pub const ROW_XMASK_15: u32 = 0x16f;
}

/// The first value of `ds_swizzle_b32`'s mode field for each mode. The mode of three masks starts at 0.
mod swizzle_mode {
    pub const QUAD: u32 = 0x8;
    pub const ROTATE: u32 = 0xc;
    pub const FFT: u32 = 0xe;
}

/// Says which lane each lane reads.
#[derive(Clone, Copy)]
enum SourceLane {
    /// A lane of the same quad. The pattern has two bits for each of the quad's lanes.
    InQuad(u32),
    Any(Value),
}

/// For an instruction with DPP or a swizzle, returns whether each lane reads one of its own quad.
#[inline]
pub fn stays_in_quad(inst: &Instruction) -> Option<bool> {
    match inst.extension {
        Extension::Dpp => Some(inst.dpp().dpp_ctrl() <= dpp_ctrl::QUAD_PERM_LAST),
        Extension::Dpp8 { .. } => Some(false),
        _ if matches!(inst.opcode.action, Action::Lane(Lane::Swizzle)) => {
            Some((swizzle_mode::QUAD..swizzle_mode::ROTATE).contains(&inst.swizzle().mode()))
        }
        _ => None,
    }
}

impl Lifter<'_> {
    /// Returns what `value` is in another lane.
    fn read_from(&self, value: Value, source: SourceLane) -> Value {
        match source {
            SourceLane::Any(lane) => {
                self.notes.borrow_mut().crosses_quads = true;
                self.b.shuffle(value, lane)
            }
            SourceLane::InQuad(pattern) => self.permute_quad(value, pattern),
        }
    }

    fn permute_quad(&self, value: Value, pattern: u32) -> Value {
        let b = self.b;
        let sources = [0, 1, 2, 3].map(|lane| (pattern >> (2 * lane) & 3) as u8);
        let is_swap = (0..4).all(|lane| sources[usize::from(lane)] ^ lane == sources[0]);
        if is_swap {
            return b.quad_swap(value, sources[0]);
        }
        let lane = if self.setup.is_compute() { self.lane() } else { b.system(System::QuadLane) };
        // Each lane that is a source is broadcast once.
        let mut broadcasts = [None; 4];
        let [first, second, third, fourth] = sources
            .map(|source| *broadcasts[usize::from(source)].get_or_insert_with(|| b.quad_broadcast(value, source)));
        let by_lane_bit =
            |bit: u32, if_clear: Value, if_set: Value| b.select(b.ieq(b.and(lane, bit), 0), if_clear, if_set);
        by_lane_bit(2, by_lane_bit(1, first, second), by_lane_bit(1, third, fourth))
    }

    /// Returns another lane's register, and whether that value is valid.
    fn read_other_lane(&self, register: Operand, source: SourceLane, reads_inactive: bool) -> (Value, Value) {
        let b = self.b;
        if reads_inactive {
            let word = b.cast(self.read_all_lanes(register, Type::I32), Type::I32);
            return (self.read_from(word, source), b.bool(true));
        }
        let is_active = b.ine(self.read_from(b.bool_to_int(self.exec()), source), 0);
        (self.read_from(self.read_active(register, Type::I32), source), is_active)
    }

    fn read_other_lane_or_zero(&self, register: Operand, source: SourceLane, reads_inactive: bool) -> Value {
        let (value, is_valid) = self.read_other_lane(register, source, reads_inactive);
        self.b.select(is_valid, value, 0)
    }

    /// Names the lane with this number in this lane's own group of `size` lanes. The number wraps at the size.
    fn lane_in_group(&self, size: u32, number: Value) -> SourceLane {
        let b = self.b;
        SourceLane::Any(b.or(b.and(self.lane(), !(size - 1)), b.and(number, size - 1)))
    }

    /// Returns the first source of a DPP instruction, and whether this lane writes its result.
    pub(super) fn dpp_source(&self, inst: &Instruction) -> (Value, Value) {
        use dpp_ctrl::*;
        let b = self.b;
        let dpp = inst.dpp();
        let lane = self.lane();
        if let Extension::Dpp8 { reads_inactive } = inst.extension {
            let selector = b.shr_u(dpp.lane_sel(), b.imul(b.and(lane, 7), 3));
            let source = self.lane_in_group(8, selector);
            return (self.read_other_lane_or_zero(inst.src[0], source, reads_inactive), b.bool(true));
        }

        let column = b.and(lane, ROW_LANES - 1);
        let always = b.bool(true);
        let count = dpp.dpp_ctrl() % ROW_LANES;
        let in_row = |column: Value| self.lane_in_group(ROW_LANES, column);
        let (source, source_exists) = match dpp.dpp_ctrl() {
            pattern @ ..=QUAD_PERM_LAST => (SourceLane::InQuad(pattern), always),
            ROW_SHL_1..=ROW_SHL_15 => (in_row(b.iadd(lane, count)), b.ult(column, ROW_LANES - count)),
            ROW_SHR_1..=ROW_SHR_15 => (in_row(b.isub(lane, count)), b.ule(count, column)),
            ROW_ROR_1..=ROW_ROR_15 => (in_row(b.isub(lane, count)), always),
            ROW_MIRROR => (SourceLane::Any(b.xor(lane, ROW_LANES - 1)), always),
            ROW_HALF_MIRROR => (SourceLane::Any(b.xor(lane, ROW_LANES / 2 - 1)), always),
            ROW_SHARE_0..=ROW_SHARE_15 => (in_row(b.i32(count)), always),
            ROW_XMASK_0..=ROW_XMASK_15 => (SourceLane::Any(b.xor(lane, count)), always),
            _ => {
                self.refuse(Error::invalid("unknown DPP control"));
                (SourceLane::Any(lane), always)
            }
        };
        let (value, source_is_active) = self.read_other_lane(inst.src[0], source, dpp.fi());
        let is_valid = b.and(source_exists, source_is_active);

        // Two bits of the lane's number index each mask: bits 4 and 5 give its row, and bits 2 and 3 its bank.
        let is_in_mask = |mask: u32, start: u32| match mask {
            0b1111 => always,
            _ => b.ine(b.and(b.shr_u(mask, b.extract_u(lane, start, 2)), 1), 0),
        };
        let is_enabled = b.and(is_in_mask(dpp.row_mask(), 4), is_in_mask(dpp.bank_mask(), 2));
        if dpp.bound_ctrl() { (b.select(is_valid, value, 0), is_enabled) } else { (value, b.and(is_valid, is_enabled)) }
    }

    pub(super) fn cross_lane(&self, inst: &Instruction, operation: Lane) {
        if inst.extension != Extension::None {
            return self.refuse(extension_not_supported());
        }
        let ds = inst.ds();
        match operation {
            Lane::ReadFirst => self.read_first_lane(inst),
            Lane::Read => self.read_lane(inst),
            Lane::Write => self.write_lane(inst),
            Lane::Permute(crosses_rows) => self.permute_row(inst, crosses_rows),
            Lane::Swizzle => {
                let value = self.read_other_lane_or_zero(vgpr(ds.addr()), self.swizzle_source(inst), false);
                self.set_vector(vgpr(ds.vdst()), value);
            }
            Lane::Pull => {
                let source = self.lane_in_group(DS_LANES, self.addressed_lane(inst));
                self.set_vector(vgpr(ds.vdst()), self.read_other_lane_or_zero(vgpr(ds.data0()), source, false));
            }
            Lane::Push => self.push_to_lanes(inst),
            Lane::Swap | Lane::SwapRelative if inst.src[0] < V0 => self.refuse(no_such_register()),
            Lane::Swap => {
                let old_destination = self.read_active(inst.dst, Type::I32);
                let old_source = self.read_active(inst.src[0], Type::I32);
                self.set_vector(inst.dst, old_source);
                self.set_vector(inst.src[0], old_destination);
            }
            Lane::SwapRelative => self.swap_relative(inst),
            Lane::MoveRelative(relative) => self.move_relative(inst, relative),
        }
    }

    fn word_source(&self, inst: &Instruction, index: usize) -> Value {
        self.integer(inst, inst.src[index], Kind::U32)
    }

    /// Returns the first source of an instruction that ignores EXEC.
    fn first_source_in_all_lanes(&self, inst: &Instruction) -> Value {
        match inst.src[0] {
            register @ V0.. => self.b.cast(self.read_all_lanes(register, Type::I32), Type::I32),
            _ => self.word_source(inst, 0),
        }
    }

    /// Returns the lane that the second source names.
    fn named_lane(&self, inst: &Instruction) -> Value {
        self.b.and(self.word_source(inst, 1), self.setup.lanes - 1)
    }

    fn read_first_lane(&self, inst: &Instruction) {
        let b = self.b;
        let own = self.first_source_in_all_lanes(inst);
        if let Some(value) = self.first_lane_from_own(self.word_source(inst, 0), own) {
            return self.set_scalar(inst.dst, value);
        }
        let mut active_lanes = self.integer(inst, EXEC, self.mask_kind());
        if b.known(active_lanes) != Some(0) {
            active_lanes = b.ballot(self.mask_type(), self.exec());
        }
        let value = b.shuffle(own, first_lane(b, active_lanes));
        self.set_scalar(inst.dst, value);
    }

    fn read_lane(&self, inst: &Instruction) {
        let b = self.b;
        let slot = constant_lane(inst.src[1], self.setup.lanes).and_then(|lane| self.spill_slot(inst.src[0], lane));
        let value = match slot {
            Some(slot) => b.get(slot, Type::I32),
            None => b.shuffle(self.first_source_in_all_lanes(inst), self.named_lane(inst)),
        };
        self.set_scalar(inst.dst, value);
    }

    fn write_lane(&self, inst: &Instruction) {
        let b = self.b;
        let is_named = b.ieq(self.lane(), self.named_lane(inst));
        let Some(lane) = constant_lane(inst.src[1], self.setup.lanes) else {
            return self.set_vector_where(inst.dst, self.word_source(inst, 0), is_named);
        };
        // The register's other spill slots keep their values.
        self.assign_vector(inst.dst, self.word_source(inst, 0), is_named);
        if let Some(slot) = self.spill_slot(inst.dst, lane) {
            b.set(slot, self.word_source(inst, 0));
        }
    }

    /// Lifts `v_permlane16` and `v_permlanex16`. Two scalar sources hold a nibble for each lane of a row.
    fn permute_row(&self, inst: &Instruction, crosses_rows: bool) {
        let b = self.b;
        // These instructions use the first two bits of `op_sel` as DPP uses `fi` and `bound_ctrl`.
        let reads_inactive = has_bit(inst.op_sel, 0);
        let invalid_reads_zero = has_bit(inst.op_sel, 1);
        let is_in_first_half = b.ieq(b.and(self.lane(), ROW_LANES / 2), 0);
        let selectors = b.select(is_in_first_half, self.word_source(inst, 1), self.word_source(inst, 2));
        let column = b.and(b.shr_u(selectors, b.shl(self.lane(), 2)), ROW_LANES - 1);
        let row = b.xor(b.and(self.lane(), !(ROW_LANES - 1)), if crosses_rows { ROW_LANES } else { 0 });
        let (value, is_valid) = self.read_other_lane(inst.src[0], SourceLane::Any(b.or(row, column)), reads_inactive);
        let fallback = if invalid_reads_zero { b.i32(0) } else { self.word(inst.dst) };
        self.set_vector(inst.dst, b.select(is_valid, b.cast(value, Type::I32), fallback));
    }

    /// Returns the lane that a DS permutation names. Its address counts four bytes for each lane.
    fn addressed_lane(&self, inst: &Instruction) -> Value {
        let ds = inst.ds();
        self.b.shr_u(self.b.iadd(self.word(vgpr(ds.addr())), ds.offset()), 2)
    }

    /// Lifts `ds_permute_b32`. Hosts can only read other lanes, so each lane asks every other whether it is the target.
    fn push_to_lanes(&self, inst: &Instruction) {
        const NO_LANE: u32 = DS_LANES;
        let b = self.b;
        let target = b.select(self.exec(), b.and(self.addressed_lane(inst), DS_LANES - 1), NO_LANE);
        let data = self.word(vgpr(inst.ds().data0()));
        // Where several lanes send to one, the highest wins.
        let mut received = b.i32(0);
        for sender in 0..DS_LANES {
            let in_sender = |value: Value| self.read_from(value, self.lane_in_group(DS_LANES, b.i32(sender)));
            let is_for_this_lane = b.ieq(in_sender(target), b.and(self.lane(), DS_LANES - 1));
            received = b.select(is_for_this_lane, in_sender(data), received);
        }
        self.set_vector(vgpr(inst.ds().vdst()), received);
    }

    fn swizzle_source(&self, inst: &Instruction) -> SourceLane {
        let b = self.b;
        let swizzle = inst.swizzle();
        let lane = self.lane();
        let kept_bits = swizzle.and_mask();
        let number = match swizzle.mode() {
            ..swizzle_mode::QUAD => b.xor(b.or(b.and(lane, kept_bits), swizzle.or_mask()), swizzle.xor_mask()),
            swizzle_mode::QUAD..swizzle_mode::ROTATE => return SourceLane::InQuad(swizzle.quad_lanes()),
            swizzle_mode::ROTATE..swizzle_mode::FFT => {
                let count = swizzle.rotate_count();
                let rotated = if swizzle.rotates_right() { b.isub(lane, count) } else { b.iadd(lane, count) };
                b.blend_bits(kept_bits, lane, rotated)
            }
            swizzle_mode::FFT.. => {
                let reversed = b.shr_u(b.bit_reverse(lane), 32 - DS_LANES.ilog2());
                b.or(b.shr_u(reversed, kept_bits.count_ones()), b.and(lane, kept_bits))
            }
        };
        self.lane_in_group(DS_LANES, number)
    }
}
