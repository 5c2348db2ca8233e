//! Moves between lanes, and between registers that M0 names.

use shaderlift_ir::{System, Type, Value};

use super::Lifter;
use crate::rdna2::decode::{EXEC, Extension, Instruction, M0, Operand, V0, VCC};
use crate::rdna2::passes::first_lane;
use crate::rdna2::survey::constant_lane;
use crate::rdna2::table::{Encoding, Kind, Lane, Relative};

/// Which lane each lane reads.
#[derive(Clone, Copy)]
enum Route {
    /// Two bits for each lane of a quad.
    InQuad(u32),
    From(Value),
}

impl Lifter<'_> {
    fn routed(&self, value: Value, route: Route) -> Value {
        let b = self.b;
        let pattern = match route {
            Route::From(lane) => return b.shuffle(value, lane),
            Route::InQuad(pattern) => pattern,
        };
        let sources = [0, 1, 2, 3].map(|lane| (pattern >> (2 * lane) & 3) as u8);
        if (0..4).all(|lane| sources[usize::from(lane)] ^ lane == sources[0]) {
            return b.quad_swap(value, sources[0]);
        }
        let own = if self.launch.is_compute() { self.lane() } else { b.system(System::QuadLane) };
        let mut read = [None; 4];
        let [first, second, third, fourth] =
            sources.map(|source| *read[usize::from(source)].get_or_insert_with(|| b.quad_broadcast(value, source)));
        let pick = |bit: u32, clear: Value, set: Value| b.select(b.ieq(b.and(own, bit), 0), clear, set);
        pick(2, pick(1, first, second), pick(1, third, fourth))
    }

    /// Another lane's register, and whether that lane is active.
    fn neighbour(&self, register: Operand, route: Route, reads_inactive: bool) -> (Value, Value) {
        let b = self.b;
        if reads_inactive {
            return (self.routed(b.cast(self.raw(register, Type::I32), Type::I32), route), b.bool(true));
        }
        let is_active = b.ine(self.routed(b.bool_to_int(self.exec()), route), 0);
        (self.routed(self.active(register, Type::I32), route), is_active)
    }

    fn neighbour_or_zero(&self, register: Operand, route: Route, reads_inactive: bool) -> Value {
        let (value, is_active) = self.neighbour(register, route, reads_inactive);
        self.b.select(is_active, value, 0)
    }

    /// The lane with this number in the own group of `size`.
    fn within(&self, size: u32, number: Value) -> Route {
        Route::From(self.b.or(self.b.and(self.lane(), !(size - 1)), self.b.and(number, size - 1)))
    }

    /// The first source of a DPP instruction, and whether the lane writes its result.
    pub(super) fn permuted_source(&self, i: &Instruction) -> (Value, Value) {
        let b = self.b;
        let lane = self.lane();
        if let Extension::Dpp8 { reads_inactive } = i.extension {
            let route = self.within(8, b.shr_u(i.field(40, 63), b.imul(b.and(lane, 7), 3)));
            return (self.neighbour_or_zero(i.src[0], route, reads_inactive), b.bool(true));
        }
        let control = i.field(40, 48);
        let column = b.and(lane, 15);
        let always = b.bool(true);
        let count = control & 15;
        let in_row = |column: Value| self.within(16, column);
        let (route, exists) = match control {
            ..=0xff => (Route::InQuad(control), always),
            0x101..=0x10f => (in_row(b.iadd(lane, count)), b.ult(column, 16 - count)),
            0x111..=0x11f => (in_row(b.isub(lane, count)), b.ule(count, column)),
            0x121..=0x12f => (in_row(b.isub(lane, count)), always),
            0x140 => (Route::From(b.xor(lane, 15)), always),
            0x141 => (Route::From(b.xor(lane, 7)), always),
            0x150..0x160 => (in_row(b.i32(count)), always),
            0x160..0x170 => (Route::From(b.xor(lane, count)), always),
            _ => {
                self.fail("unknown DPP control");
                (Route::From(lane), always)
            }
        };
        let (value, is_active) = self.neighbour(i.src[0], route, i.flag(50));
        let allows = |mask: u32, shift: u32| match mask {
            15 => always,
            _ => b.ine(b.and(b.shr_u(mask, b.extract_u(lane, shift, 2)), 1), 0),
        };
        let is_valid = b.and(exists, is_active);
        let is_enabled = b.and(allows(i.field(60, 63), 4), allows(i.field(56, 59), 2));
        if i.flag(51) { (b.select(is_valid, value, 0), is_enabled) } else { (value, b.and(is_valid, is_enabled)) }
    }

    pub(super) fn move_across(&self, i: &Instruction, operation: Lane) {
        let b = self.b;
        let lanes = self.launch.lanes;
        let source = |n: usize| self.integer(i, i.src[n], Kind::U32);
        let whole = || if i.src[0] >= V0 { b.cast(self.raw(i.src[0], Type::I32), Type::I32) } else { source(0) };
        let slot = |register: Operand| self.spill_slot(register, constant_lane(i.src[1], lanes)?);
        let addressed = || b.shr_u(b.iadd(self.word(i.vgpr(32)), i.field(0, 15)), 2);
        if i.extension != Extension::None {
            return self.fail("SDWA and DPP are not supported on this instruction");
        }
        match operation {
            Lane::ReadFirst => {
                let active = self.integer(i, EXEC, if lanes == 64 { Kind::U64 } else { Kind::U32 });
                let active = if b.known(active) == Some(0) { active } else { b.ballot(self.mask_type(), self.exec()) };
                self.set_scalar(i.dst, b.shuffle(whole(), first_lane(b, active)));
            }
            Lane::Read => {
                let spilled = slot(i.src[0]).map(|slot| b.get(slot, Type::I32));
                self.set_scalar(i.dst, spilled.unwrap_or_else(|| b.shuffle(whole(), b.and(source(1), lanes - 1))));
            }
            Lane::Write => {
                let is_named = b.ieq(self.lane(), b.and(source(1), lanes - 1));
                if constant_lane(i.src[1], lanes).is_none() {
                    return self.set_vector_where(i.dst, source(0), is_named);
                }
                self.blend_vector(i.dst, source(0), is_named);
                if let Some(slot) = slot(i.dst) {
                    b.set(slot, source(0));
                }
            }
            Lane::Permute(crosses_rows) => {
                let selectors = b.select(b.ieq(b.and(self.lane(), 8), 0), source(1), source(2));
                let column = b.and(b.shr_u(selectors, b.shl(self.lane(), 2)), 15);
                let row = b.xor(b.and(self.lane(), !15), if crosses_rows { 16 } else { 0 });
                let (value, is_active) = self.neighbour(i.src[0], Route::From(b.or(row, column)), i.high & 1 == 1);
                let fallback = if i.high & 2 == 0 { self.word(i.dst) } else { b.i32(0) };
                self.set_vector(i.dst, b.select(is_active, b.cast(value, Type::I32), fallback));
            }
            Lane::Swizzle => self.set_vector(i.vgpr(56), self.neighbour_or_zero(i.vgpr(32), self.swizzle(i), false)),
            Lane::Pull => {
                self.set_vector(i.vgpr(56), self.neighbour_or_zero(i.vgpr(40), self.within(32, addressed()), false))
            }
            Lane::Push => {
                let target = b.select(self.exec(), b.and(addressed(), 31), 32);
                let data = self.word(i.vgpr(40));
                // Where several lanes send to one, the highest wins.
                let received = (0..32).fold(b.i32(0), |so_far, sender| {
                    let from = |value: Value| self.routed(value, self.within(32, b.i32(sender)));
                    b.select(b.ieq(from(target), b.and(self.lane(), 31)), from(data), so_far)
                });
                self.set_vector(i.vgpr(56), received);
            }
            Lane::Swap | Lane::SwapRelative if i.src[0] < V0 => self.fail("an operand names no register"),
            Lane::Swap => {
                let [first, second] = [i.dst, i.src[0]].map(|register| self.active(register, Type::I32));
                self.set_vector(i.dst, second);
                self.set_vector(i.src[0], first);
            }
            Lane::SwapRelative => {
                let [from, to] = self.relative_offsets(Relative::Split);
                let first = self.read_indexed(i.dst, to);
                let second = self.read_indexed(i.src[0], from);
                self.write_indexed(i.dst, to, second);
                self.write_indexed(i.src[0], from, first);
            }
            Lane::MoveRelative(relative) => self.move_relative(i, relative),
        }
    }

    fn swizzle(&self, i: &Instruction) -> Route {
        let b = self.b;
        let lane = self.lane();
        let [keep, set, flip] = [0, 5, 10].map(|low| i.field(low, low + 4));
        match i.field(12, 15) {
            0..8 => self.within(32, b.xor(b.or(b.and(lane, keep), set), flip)),
            8..12 => Route::InQuad(i.field(0, 7)),
            12 | 13 => {
                let turned = if i.flag(10) { b.isub(lane, set) } else { b.iadd(lane, set) };
                self.within(32, b.blend_bits(keep, lane, turned))
            }
            _ => self.within(32, b.or(b.shr_u(b.shr_u(b.bit_reverse(lane), 27), keep.count_ones()), b.and(lane, keep))),
        }
    }

    /// What is added to the source's number, and to the destination's.
    fn relative_offsets(&self, relative: Relative) -> [Value; 2] {
        let b = self.b;
        let m0 = self.word(M0);
        match relative {
            Relative::Source => [m0, b.i32(0)],
            Relative::Destination => [b.i32(0), m0],
            Relative::Both => [m0, m0],
            Relative::Split => [b.extract_u(m0, 0, 10), b.extract_u(m0, 16, 10)],
        }
    }

    /// The registers that `base + offset` may name, each with the condition that it does.
    fn indexed(&self, base: Operand, offset: Value) -> impl Iterator<Item = (Operand, Value)> {
        let end = if base < V0 { VCC.into() } else { u32::from(V0) + self.launch.vgpr_count() };
        let last = self.b.upper_bound(offset).min(end.saturating_sub(u32::from(base) + 1));
        let named = move |step: u32| (base + step as Operand, self.b.ieq(offset, step));
        (0..=last).map(named).filter(|&(_, is_named)| self.b.known(is_named) != Some(0))
    }

    fn read_indexed(&self, base: Operand, offset: Value) -> Value {
        let choose = |rest: Value, (register, is_named)| self.b.select(is_named, self.word(register), rest);
        self.indexed(base, offset).fold(self.b.undef(Type::I32), choose)
    }

    fn write_indexed(&self, base: Operand, offset: Value, value: Value) {
        for (register, is_named) in self.indexed(base, offset) {
            let value = self.b.select(is_named, value, self.word(register));
            if register < V0 { self.set_scalar(register, value) } else { self.set_vector(register, value) }
        }
    }

    pub(super) fn move_relative(&self, i: &Instruction, relative: Relative) {
        let b = self.b;
        let [from, to] = self.relative_offsets(relative);
        let kind = i.opcode.kinds[0];
        if i.encoding == Encoding::Vop3 && (i.abs | i.neg) != 0 {
            return self.fail("an integer operand has a float modifier");
        }
        let value = match (relative, kind.words()) {
            (Relative::Destination, _) => self.integer(i, i.src[0], kind),
            (_, 1) => self.read_indexed(i.src[0], from),
            _ => b.pack(self.read_indexed(i.src[0], from), self.read_indexed(i.src[0] + 1, from)),
        };
        if kind.words() == 1 {
            return self.write_indexed(i.dst, to, value);
        }
        self.write_indexed(i.dst, to, b.low(value));
        self.write_indexed(i.dst + 1, to, b.high(value));
    }
}
