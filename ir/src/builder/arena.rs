//! The function under construction, and the table that merges equal instructions.
//!
//! Instructions are pushed in program order. Constants, casts and phis float: they can be made at
//! any time, and `finish` puts a cast after its operand and a phi after its join.

use crate::function::{ImageSite, POOLED};
use crate::{Function, ImageAccess, ImageOperands, Immediate, Inst, Op, Type, Value};

/// Value 0 stands for the outermost region, and for "no value" in the tables here.
pub(super) const ROOT: Value = Value(0);

const FIRST_TABLE_SIZE: usize = 512;
const RECENT_CONSTANTS: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Side {
    /// The `if`, `else` or `loop` that holds the value. For a phi, its join.
    pub region: Value,
    /// The value's cast, once one was asked for.
    pub cast: Value,
    /// Of a region: whether the builder is inside it.
    pub is_open: bool,
}

pub(super) struct Arena {
    pub function: Function,
    pub side: Vec<Side>,
    pub region: Value,
    pub offset: u32,
    pub reachable: bool,
    /// Open addressing: the top half of a hash, and a value.
    table: Vec<(u32, Value)>,
    spare_table: Vec<(u32, Value)>,
    numbered: usize,
    /// In front of the table, since guests ask for the same few constants all the time.
    recent_constants: [Value; RECENT_CONSTANTS],
}

impl Default for Arena {
    fn default() -> Self {
        let mut arena = Self {
            function: Function::default(),
            side: Vec::new(),
            region: ROOT,
            offset: 0,
            reachable: true,
            table: Vec::new(),
            spare_table: Vec::new(),
            numbered: 0,
            recent_constants: [ROOT; RECENT_CONSTANTS],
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
        if self.numbered != 0 || self.table.is_empty() {
            self.recent_constants.fill(ROOT);
            self.table.clear();
            self.table.resize(FIRST_TABLE_SIZE, (0, ROOT));
        }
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

    #[inline]
    pub fn push(&mut self, inst: Inst, region: Value) -> Value {
        self.side.push(Side { region, cast: ROOT, is_open: false });
        self.function.insts.push(inst)
    }

    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let bits = bits & ty.mask();
        let place =
            ((bits ^ ty as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - RECENT_CONSTANTS.ilog2())) as usize;
        let recent = &self.function[self.recent_constants[place]];
        if recent.ty != ty || recent.constant() != Some(bits) {
            self.recent_constants[place] = self.find_constant(ty, bits);
        }
        self.recent_constants[place]
    }

    fn find_constant(&mut self, ty: Type, bits: u64) -> Value {
        let mut inst = self.new_inst(Op::Const, ty, Immediate::None, []);
        inst.fields = [Value(bits as u32), Value((bits >> 32) as u32), ROOT];
        self.number(inst, ROOT)
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.number(self.new_inst(Op::Undef, ty, Immediate::None, []), ROOT)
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

    #[inline]
    pub fn make<const N: usize>(&mut self, op: Op, ty: Type, immediate: Immediate, operands: [Value; N]) -> Value {
        let inst = self.new_inst(op, ty, immediate, operands);
        // Half of a game's instructions are these, and only a constant or a negation can simplify one.
        let is_ordinary = |operand: &Value| !matches!(self.function[*operand].op, Op::Const | Op::FNeg);
        let is_final = match op {
            Op::Fma => is_ordinary(&inst.fields[0]),
            Op::FAdd | Op::FMul => operands.iter().all(is_ordinary),
            Op::FSub | Op::FMin | Op::FMax | Op::FRsq | Op::FSqrt | Op::FExp2 | Op::FLog2 | Op::Output => {
                is_ordinary(&inst.fields[0])
            }
            _ => false,
        };
        if is_final && self.reachable { self.push(inst, self.region) } else { self.insert(inst) }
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
    fn insert(&mut self, mut inst: Inst) -> Value {
        if !self.reachable {
            return self.undef(inst.ty);
        }
        if let Some(folded) = self.fold(&mut inst) {
            return folded;
        }
        if inst.op.is_numbered() { self.number(inst, self.region) } else { self.push(inst, self.region) }
    }

    /// Finds an equal instruction in an open region, or pushes this one.
    #[inline]
    fn number(&mut self, inst: Inst, region: Value) -> Value {
        let [a, b, c] = inst.fields.map(|field| u64::from(field.0));
        let head = c << 32 | u64::from(inst.immediate.digest()) << 16 | (inst.op as u64) << 8 | inst.ty as u64;
        let mixed = (a | b << 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ head;
        let hash = ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32;
        let mask = self.table.len() - 1;
        let mut at = hash as usize & mask;
        loop {
            let (other_hash, other) = self.table[at];
            if other == ROOT {
                self.numbered += 1;
                break;
            }
            if other_hash == hash && same(&self.function[other], &inst) {
                let home = self.side(other).region;
                if self.side(home).is_open {
                    return other;
                }
                break;
            }
            at = (at + 1) & mask;
        }
        let value = self.push(inst, region);
        self.table[at] = (hash, value);
        if self.numbered * 2 > self.table.len() {
            self.grow_table();
        }
        value
    }

    #[cold]
    fn grow_table(&mut self) {
        std::mem::swap(&mut self.table, &mut self.spare_table);
        self.table.clear();
        self.table.resize(self.spare_table.len() * 4, (0, ROOT));
        let mask = self.table.len() - 1;
        for &(hash, value) in self.spare_table.iter().filter(|entry| entry.1 != ROOT) {
            let mut at = hash as usize & mask;
            while self.table[at].1 != ROOT {
                at = (at + 1) & mask;
            }
            self.table[at] = (hash, value);
        }
    }
}

#[inline]
fn same(a: &Inst, b: &Inst) -> bool {
    a.op == b.op
        && a.ty == b.ty
        && a.fields == b.fields
        && ((a.immediate.is_none() && b.immediate.is_none()) || a.immediate == b.immediate)
}
