//! Loads and stores.
//!
//! A global address is lifted as the plain `i64` arithmetic that the code does. A later pass finds which buffer it
//! points into. Local and shared addresses are `i32` offsets.

use shaderlift_ir::{Access, Extent, Space, Type, Value};
use shaderlift_passes::support::words::from_words;

use super::{LiftResult, Lifter};
use crate::Error;
use crate::nvidia::encoding::modifiers::{AccessSize, AddressStride, MemoryOrder};
use crate::nvidia::encoding::{Field, Instruction, Opcode};
use crate::nvidia::registers::Register;

/// The width of the signed offset that LDGSTS adds to its address in shared memory.
const SHARED_OFFSET_BITS: u32 = 20;
/// The bits of a generic address that are an offset in the window on shared memory.
const WINDOW_MASK: u32 = 0xff_ffff;
/// The mode in which QSPC asks for global memory.
const QUERY_GLOBAL: u32 = 0;

/// What an access moves.
#[derive(Clone, Copy)]
pub(crate) struct DataShape {
    /// The number of registers.
    pub count: usize,
    /// The number of bits that move to or from each register.
    pub bits: u32,
    pub signed: bool,
}

impl DataShape {
    pub fn of(inst: &Instruction) -> Self {
        let narrow = |bits: u32, signed: bool| Self { count: 1, bits, signed };
        let words = |count: usize| Self { count, bits: 32, signed: false };
        match inst.choice(Field::Size) {
            AccessSize::U8 => narrow(8, false),
            AccessSize::S8 => narrow(8, true),
            AccessSize::U16 => narrow(16, false),
            AccessSize::S16 => narrow(16, true),
            AccessSize::Bits32 => words(1),
            AccessSize::Bits64 => words(2),
            AccessSize::Bits128 | AccessSize::Uniform128 => words(4),
        }
    }

    fn ty(self) -> Type {
        match self.count {
            1 => Type::I32,
            2 => Type::I32x2,
            _ => Type::I32x4,
        }
    }

    fn extent(self) -> Extent {
        match self.bits {
            8 => Extent::Byte,
            16 => Extent::Short,
            _ => Extent::Whole,
        }
    }
}

/// Returns whether an access must see, or be seen by, other groups.
pub(super) fn is_coherent(inst: &Instruction) -> bool {
    use MemoryOrder::*;
    if inst.has(Field::Order) {
        matches!(inst.choice(Field::Order), StrongGpuPrivate | StrongGpu | MmioGpu | StrongSystem | MmioSystem)
    } else {
        // Maxwell names a cache policy. The odd ones (CG, CV and WT) bypass the first-level cache.
        inst.get(Field::Cache) % 2 == 1
    }
}

/// Returns whether a load takes the cache for read-only data, which need not see what other threads write.
fn is_constant_load(inst: &Instruction) -> bool {
    const CACHE_INVARIANT: u32 = 2;
    match inst.opcode() {
        Opcode::Ldg if inst.has(Field::Order) => matches!(inst.choice(Field::Order), MemoryOrder::Constant),
        Opcode::Ldg => inst.get(Field::Cache) == CACHE_INVARIANT,
        _ => false,
    }
}

fn stride_shift(inst: &Instruction) -> u32 {
    match inst.choice(Field::Stride) {
        AddressStride::One => 0,
        AddressStride::Four => 2,
        AddressStride::Eight => 3,
        AddressStride::Sixteen => 4,
    }
}

impl Lifter<'_> {
    /// Writes values to consecutive registers.
    pub fn write_all(&mut self, first: Register, values: &[Value]) {
        for (index, &value) in (0..).zip(values) {
            self.write(first.plus(index), value);
        }
    }

    fn check_space(&self, space: Space) -> LiftResult {
        let launch = &self.shader.program.launch;
        match space {
            Space::Shared if launch.stage != shaderlift_host::Stage::Compute => {
                Err(Error::invalid("this stage has no shared memory"))
            }
            Space::Shared if launch.shared_bytes == 0 => Err(Error::invalid("the program declares no such memory")),
            _ => Ok(()),
        }
    }

    /// Notes that the present instruction treats a generic address as a global one.
    ///
    /// Shared and local memory appear in windows of that address space. The system registers that say where are refused,
    /// and the known drivers put nothing of it in their banks. So only code for another driver can point into them.
    pub fn note_generic_address(&mut self) {
        let launch = &self.shader.program.launch;
        if launch.abi.is_none() && (launch.shared_bytes > 0 || self.module.local_bytes > 0) {
            self.record_loss("a generic address is global, even if it lies in a window on shared or local memory");
        }
    }

    /// Makes an access. Maxwell's LD and ST go to shared memory where their predicate is false.
    fn in_either_space(
        &mut self,
        inst: &Instruction,
        access: impl Fn(&Self, Space, Value) -> Value,
    ) -> LiftResult<Value> {
        let b = self.b;
        let (space, address) = self.address(inst)?;
        if inst.predicate(Field::PredB).is_true() || self.check_space(Space::Shared).is_err() {
            return Ok(access(self, space, address));
        }
        let in_shared = || access(self, Space::Shared, b.and(b.low(address), WINDOW_MASK));
        Ok(b.branch(self.predicate(inst, Field::PredB), || access(self, space, address), in_shared))
    }

    /// Returns the space and the address of an access.
    pub fn address(&mut self, inst: &Instruction) -> LiftResult<(Space, Value)> {
        let b = self.b;
        let base = inst.register(Field::Base);
        let uniform = inst.register(Field::UniformBase);
        let space = match inst.opcode() {
            Opcode::Ldl | Opcode::Stl => Space::Local,
            Opcode::Lds | Opcode::Sts | Opcode::Atoms | Opcode::Ldsm => Space::Shared,
            _ => Space::Global,
        };
        self.check_space(space)?;
        // Maxwell's generic accesses say by a predicate where they go.
        if matches!(inst.opcode(), Opcode::Ld | Opcode::St | Opcode::Atom) && inst.has(Field::Order) {
            self.note_generic_address();
        }
        if space != Space::Global {
            let scaled = b.shl(self.read(base, Type::I32), stride_shift(inst));
            let sum = b.iadd(scaled, self.read(uniform, Type::I32));
            return Ok((space, b.iadd(sum, inst.displacement() as u32)));
        }
        let part = |register: Register, wide: Field| {
            if inst.flag(wide) { self.read(register, Type::I64) } else { b.zext(self.read(register, Type::I32)) }
        };
        let mut address = part(base, Field::Wide);
        if !uniform.is_zero() && !inst.flag(Field::Descriptor) {
            address = b.iadd(part(uniform, Field::UniformWide), address);
        }
        Ok((space, b.iadd(address, b.i64(inst.displacement() as u64))))
    }

    fn access(inst: &Instruction, space: Space, shape: DataShape) -> Access {
        let is_global = space == Space::Global;
        let invariant = is_global && is_constant_load(inst);
        Access { space, extent: shape.extent(), coherent: is_global && is_coherent(inst), invariant }
    }

    /// Clears the predicate by which a memory or texture instruction reports a page that is not resident. All pages are.
    pub(super) fn report_resident(&self, inst: &Instruction) {
        self.set_predicate(inst, Field::PredDst, || self.b.bool(false));
    }

    /// Where a load's own predicate is false, it returns zeros.
    fn load_or_zeros(&self, inst: &Instruction, space: Space, address: Value) -> Value {
        let b = self.b;
        let shape = DataShape::of(inst);
        let load = || b.load(Self::access(inst, space, shape), shape.ty(), address);
        if inst.predicate(Field::PredA).is_true() {
            return load();
        }
        let zeros = || if shape.count == 1 { b.i32(0) } else { b.vector(&[b.i32(0); 4][..shape.count]) };
        b.branch(self.predicate(inst, Field::PredA), load, zeros)
    }

    pub(super) fn load(&mut self, inst: &Instruction) -> LiftResult {
        let b = self.b;
        let shape = DataShape::of(inst);
        let loaded = self.in_either_space(inst, |lifter, space, address| lifter.load_or_zeros(inst, space, address))?;
        self.report_resident(inst);
        for index in 0..shape.count {
            let word = b.element(loaded, index);
            let word = if shape.signed { b.extract_s(word, 0, shape.bits) } else { word };
            self.write(inst.register(Field::Dst).plus(index as u32), word);
        }
        Ok(())
    }

    pub(super) fn store(&mut self, inst: &Instruction) -> LiftResult {
        let shape = DataShape::of(inst);
        let data = inst.register(Field::Data);
        let value = if shape.count == 1 {
            self.read(data, Type::I32)
        } else {
            let elements = [0, 1, 2, 3].map(|index| self.read(data.plus(index % shape.count as u32), Type::I32));
            self.b.vector(&elements[..shape.count])
        };
        self.in_either_space(inst, |lifter, space, address| {
            lifter.b.store(Self::access(inst, space, shape), address, value);
            value
        })?;
        Ok(())
    }

    /// Lifts QSPC, which asks whether a generic address lies in global, local or shared memory.
    pub fn query_space(&mut self, inst: &Instruction) -> LiftResult {
        if !inst.register(Field::Dst).is_zero() {
            return Err(Error::unsupported("the register that a query of an address writes is not known"));
        }
        self.note_generic_address();
        self.write_predicate(inst.predicate(Field::PredDst), self.b.bool(inst.get(Field::Mode) == QUERY_GLOBAL));
        Ok(())
    }

    /// The source of LDGSTS.ZFILL is aligned, and its low bits count the bytes at its end that are replaced by zeros.
    fn load_with_zero_fill(&self, inst: &Instruction, source: Value) -> Value {
        let b = self.b;
        let shape = DataShape::of(inst);
        let bytes = 4 * shape.count as u32;
        let kept_bytes = b.isub(bytes, b.and(b.low(source), bytes - 1));
        let loaded = self.load_or_zeros(inst, Space::Global, b.and(source, b.i64(!u64::from(bytes - 1))));
        from_words(b, shape.ty(), |index| {
            let kept_in_word = b.smin(b.smax(b.isub(kept_bytes, 4 * index as u32), 0), 4);
            b.extract_u(b.element(loaded, index), 0, b.shl(kept_in_word, 3))
        })
    }

    /// Lifts LDGSTS. The copy is made at once, so the instructions that wait for it have nothing to do.
    pub fn copy_to_shared(&mut self, inst: &Instruction) -> LiftResult {
        let b = self.b;
        self.check_space(Space::Shared)?;
        let (space, source) = self.address(inst)?;
        let value = if inst.flag(Field::ZeroFill) {
            self.load_with_zero_fill(inst, source)
        } else {
            self.load_or_zeros(inst, space, source)
        };
        let base =
            b.iadd(self.read(inst.register(Field::Data), Type::I32), self.read(inst.register(Field::Data2), Type::I32));
        let offset = b.extract_s(b.i32(inst.get(Field::SharedOffset)), 0, SHARED_OFFSET_BITS);
        b.store(Self::access(inst, Space::Shared, DataShape::of(inst)), b.iadd(base, offset), value);
        Ok(())
    }
}
