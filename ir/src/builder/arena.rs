//! The function under construction, and the table that merges equal instructions.
//!
//! Instructions are pushed in program order. Constants, casts and phis float: they can be made at
//! any time, and `finish` puts a cast after its operand and a phi after its join.

use crate::function::{ImageSite, POOLED};
use crate::{Access, Function, ImageAccess, ImageOperands, Immediate, Inst, Op, Type, Value};

/// Value 0 stands for the outermost region, and for "no value" in the tables here.
pub(super) const ROOT: Value = Value(0);

const FIRST_TABLE_SIZE: usize = 512;
/// The most entries that the table keeps from one function to the next.
const KEPT_TABLE_SIZE: usize = 1 << 13;
const HASH_FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Clone, Copy)]
pub(super) struct Side {
    /// The `if`, `else` or `loop` that holds the value. For a phi, its join.
    pub region: Value,
    /// The value's cast, once one was asked for.
    pub cast: Value,
    /// Of a region: whether the builder is inside it.
    pub is_open: bool,
}

/// An entry of the table of numbered values.
#[derive(Clone, Copy, Default)]
struct Entry {
    hash: u32,
    /// The value's number plus `Arena::last_stale_stamp`.
    stamp: u32,
}

pub(super) struct Arena {
    pub function: Function,
    pub side: Vec<Side>,
    pub region: Value,
    pub offset: u32,
    pub reachable: bool,
    /// Open addressing.
    table: Vec<Entry>,
    /// Entries up to this stamp are of earlier functions and count as free, so the table need not be cleared.
    last_stale_stamp: u32,
    last_stamp: u32,
    numbered: usize,
}

impl Default for Arena {
    fn default() -> Self {
        let mut arena = Self {
            function: Function::default(),
            side: Vec::new(),
            region: ROOT,
            offset: 0,
            reachable: true,
            table: vec![Entry::default(); FIRST_TABLE_SIZE],
            last_stale_stamp: 0,
            last_stamp: 0,
            numbered: 0,
        };
        arena.clear();
        arena
    }
}

impl Arena {
    pub fn clear(&mut self) {
        self.function.insts.clear();
        self.function.pool.clear();
        self.function.images.clear();
        self.side.clear();
        self.table.truncate(KEPT_TABLE_SIZE);
        if self.last_stamp > u32::MAX / 2 {
            self.table.fill(Entry::default());
            self.last_stamp = 0;
        }
        self.last_stale_stamp = self.last_stamp;
        self.region = ROOT;
        self.offset = 0;
        self.reachable = true;
        self.numbered = 0;
        self.push(self.new_inst(Op::Undef, Type::Void, Immediate::None, []), ROOT);
        self.side[0].is_open = true;
    }

    /// Swaps its instructions with a function's.
    pub fn exchange(&mut self, function: &mut Function) {
        std::mem::swap(&mut function.insts, &mut self.function.insts);
        std::mem::swap(&mut function.pool, &mut self.function.pool);
        std::mem::swap(&mut function.images, &mut self.function.images);
    }

    #[inline]
    pub fn side(&mut self, value: Value) -> &mut Side {
        &mut self.side[value.0 as usize]
    }

    #[inline]
    pub fn new_inst<const N: usize>(&self, op: Op, ty: Type, immediate: Immediate, operands: [Value; N]) -> Inst {
        let mut fields = [ROOT; 3];
        fields[..N].copy_from_slice(&operands);
        Inst { op, ty, immediate, count: N as u8, fields, offset: self.offset }
    }

    #[inline(always)]
    pub fn push(&mut self, inst: Inst, region: Value) -> Value {
        let value = self.function.insts.push(inst);
        self.side.push(Side { region, cast: ROOT, is_open: false });
        value
    }

    #[inline(always)]
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let bits = bits & ty.mask();
        let hash = ((bits ^ (ty as u64) << 24).wrapping_mul(HASH_FACTOR) >> 32) as u32;
        // Guests ask for the same few constants all the time, and most are at the first place that is tried.
        let entry = self.table[hash as usize & (self.table.len() - 1)];
        let first = Value(entry.stamp.wrapping_sub(self.last_stale_stamp));
        match self.function.insts.get(first) {
            Some(inst) if inst.ty == ty && inst.constant() == Some(bits) => first,
            _ => self.find_or_add_constant(ty, bits, hash),
        }
    }

    #[inline(never)]
    fn find_or_add_constant(&mut self, ty: Type, bits: u64, hash: u32) -> Value {
        let (place, found) = self.probe(hash, |other| other.ty == ty && other.constant() == Some(bits));
        found.unwrap_or_else(|| {
            let mut inst = self.new_inst(Op::Const, ty, Immediate::None, []);
            inst.fields = [Value(bits as u32), Value((bits >> 32) as u32), ROOT];
            let value = self.push(inst, ROOT);
            self.enter(value, hash, place);
            value
        })
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.number(&self.new_inst(Op::Undef, ty, Immediate::None, []), ROOT)
    }

    #[inline]
    pub fn cast(&mut self, value: Value, ty: Type) -> Value {
        if self.function.ty(value) == ty { value } else { self.other_type(value, ty) }
    }

    fn other_type(&mut self, value: Value, ty: Type) -> Value {
        let inst = self.function[value];
        if inst.op == Op::Undef {
            return self.undef(ty);
        }
        debug_assert_eq!(inst.ty.bitcast_type(), Some(ty), "cast of {inst:?}");
        if inst.op == Op::Bitcast {
            return inst.arg(0);
        }
        if self.side(value).cast == ROOT {
            let cast = match inst.constant() {
                Some(bits) => self.constant(ty, bits),
                None => {
                    let bitcast =
                        Inst { offset: inst.offset, ..self.new_inst(Op::Bitcast, ty, Immediate::None, [value]) };
                    self.push(bitcast, ROOT)
                }
            };
            self.side(cast).cast = value;
            self.side(value).cast = cast;
        }
        self.side(value).cast
    }

    #[inline(always)]
    pub fn make<const N: usize>(&mut self, op: Op, ty: Type, immediate: Immediate, operands: [Value; N]) -> Value {
        let inst = self.new_inst(op, ty, immediate, operands);
        let [first, second, _] = inst.fields;
        // Half of a game's instructions are these. Only a negation or a few constants can simplify one.
        let is_ordinary = |operand: Value| !matches!(self.function[operand].op, Op::Const | Op::FNeg);
        let is_final = match op {
            Op::FAdd | Op::FMul => is_ordinary(first) && !self.may_simplify_float(op, ty, second),
            Op::Fma | Op::FSub | Op::FMin | Op::FMax | Op::FRsq | Op::FSqrt | Op::FExp2 | Op::FLog2 => {
                self.function[first].op != Op::Const
            }
            Op::Output => true,
            _ => false,
        };
        if is_final && self.reachable { self.push(inst, self.region) } else { self.insert(&mut { inst }) }
    }

    /// Makes a simple instruction again, on other operands.
    #[inline]
    pub fn remake(&mut self, old: &Inst, ty: Type, fields: [Value; 3]) -> Value {
        self.insert(&mut Inst { ty, fields, offset: self.offset, ..*old })
    }

    /// Makes a `read`, which nothing can simplify.
    #[inline(always)]
    pub fn read(&mut self, access: Access, ty: Type, address: Value) -> Value {
        if !self.reachable {
            return self.undef(ty);
        }
        self.number(&self.new_inst(Op::Read, ty, Immediate::Access(access), [address]), self.region)
    }

    pub fn make_from_slice(&mut self, op: Op, ty: Type, immediate: Immediate, operands: &[Value]) -> Value {
        match *operands {
            _ if op == Op::Vector
                && let Some(vector) = self.whole_vector(ty, operands) =>
            {
                vector
            }
            _ if matches!(op, Op::Call | Op::Invoke | Op::Vector) => {
                let inst = self.pooled(self.new_inst(op, ty, immediate, []), operands.iter().copied());
                self.place(inst)
            }
            [a] if op == Op::Bitcast => self.cast(a, ty),
            [] => self.make(op, ty, immediate, []),
            [a] => self.make(op, ty, immediate, [a]),
            [a, b] => self.make(op, ty, immediate, [a, b]),
            [a, b, c, ..] => self.make(op, ty, immediate, [a, b, c]),
        }
    }

    pub fn pooled(&mut self, mut inst: Inst, operands: impl Iterator<Item = Value>) -> Inst {
        let pool = &mut self.function.pool;
        let start = pool.len();
        pool.extend(operands);
        inst.count = POOLED;
        inst.fields = [Value(start as u32), Value((pool.len() - start) as u32), ROOT];
        inst
    }

    pub fn image(&mut self, op: Op, ty: Type, access: ImageAccess, operands: &ImageOperands) -> Value {
        let mut roles = 0;
        let present = operands.iter().inspect(|&(role, _)| roles |= 1 << role as u32).map(|(_, value)| value);
        let mut inst = self.pooled(self.new_inst(op, ty, Immediate::None, []), present);
        inst.fields[2] = Value(self.function.images.len() as u32);
        self.function.images.push(ImageSite { access, roles });
        self.place(inst)
    }

    pub fn place(&mut self, inst: Inst) -> Value {
        if self.reachable { self.push(inst, self.region) } else { self.undef(inst.ty) }
    }

    #[inline(never)]
    pub fn insert(&mut self, inst: &mut Inst) -> Value {
        if !self.reachable {
            return self.undef(inst.ty);
        }
        if let Some(folded) = self.fold(inst) {
            return folded;
        }
        if inst.op.is_numbered() { self.number(inst, self.region) } else { self.push(*inst, self.region) }
    }

    /// Finds an equal instruction in an open region, or pushes this one.
    #[inline(always)]
    fn number(&mut self, inst: &Inst, region: Value) -> Value {
        let [a, b, c] = inst.fields;
        let head = u64::from(c.0) << 16 | u64::from(inst.immediate.digest()) << 8 | inst.op as u64;
        let mixed = (u64::from(a.0) | u64::from(b.0) << 24).wrapping_mul(HASH_FACTOR) ^ head;
        let hash = (mixed.wrapping_mul(HASH_FACTOR) >> 32) as u32;
        let (place, found) = self.probe(hash, |other| same(other, inst));
        if let Some(other) = found {
            let home = self.side(other).region;
            if self.side(home).is_open {
                return other;
            }
        }
        let value = self.push(*inst, region);
        self.enter(value, hash, place);
        value
    }

    /// Returns the place in the table of the value that is wanted, with that value, or else the first free place.
    #[inline(always)]
    fn probe(&self, hash: u32, is_wanted: impl Fn(&Inst) -> bool) -> (usize, Option<Value>) {
        let mask = self.table.len() - 1;
        let mut place = hash as usize & mask;
        loop {
            let entry = self.table[place];
            if entry.stamp <= self.last_stale_stamp {
                return (place, None);
            }
            let value = Value(entry.stamp - self.last_stale_stamp);
            if entry.hash == hash && is_wanted(&self.function[value]) {
                return (place, Some(value));
            }
            place = (place + 1) & mask;
        }
    }

    /// Enters the latest value in the table, at the place that [`Self::probe`] returned.
    #[inline(always)]
    fn enter(&mut self, value: Value, hash: u32, place: usize) {
        self.last_stamp = self.last_stale_stamp + value.0;
        let replaced = std::mem::replace(&mut self.table[place], Entry { hash, stamp: self.last_stamp });
        self.numbered += usize::from(replaced.stamp <= self.last_stale_stamp);
        if self.numbered * 2 > self.table.len() {
            self.grow_table();
        }
    }

    #[cold]
    fn grow_table(&mut self) {
        let larger = vec![Entry::default(); 2 * self.table.len()];
        let entries = std::mem::replace(&mut self.table, larger);
        for entry in entries {
            if entry.stamp > self.last_stale_stamp {
                let (place, _) = self.probe(entry.hash, |_| false);
                self.table[place] = entry;
            }
        }
    }
}

#[inline(always)]
fn same(a: &Inst, b: &Inst) -> bool {
    a.op == b.op
        && a.ty == b.ty
        && a.fields == b.fields
        && match (a.immediate, b.immediate) {
            (Immediate::None, Immediate::None) => true,
            (Immediate::Access(first), Immediate::Access(second)) => first == second,
            (first, second) => first == second,
        }
}
