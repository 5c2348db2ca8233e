//! Loads, stores and barriers.
//!
//! A global address is lifted as the plain `i64` arithmetic that the code does. A later pass finds which buffer it
//! points into. Local and shared addresses are `i32` offsets.

use shaderlift_ir::{Access, Extent, Scope, Space, Stage, Type, Value};

use super::{LiftResult, Lifter};
use crate::Error;
use crate::nvidia::encoding::modifiers::{AccessSize, AddressStride, BarrierMode, BarrierOperands, MemoryOrder};
use crate::nvidia::encoding::{Field, Instruction, Opcode};
use crate::nvidia::registers::Register;
use crate::nvidia::stage::thread_count;

/// The value of MEMBAR's scope that means the thread's own group.
const GROUP_SCOPE: u32 = 0;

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

    /// Returns the space and the address of an access.
    pub fn address(&self, inst: &Instruction) -> LiftResult<(Space, Value)> {
        let b = self.b;
        let base = inst.register(Field::Base);
        let uniform = inst.register(Field::UniformBase);
        let space = match inst.opcode() {
            Opcode::Ldl | Opcode::Stl => Space::Local,
            Opcode::Lds | Opcode::Sts | Opcode::Atoms | Opcode::Ldsm => Space::Shared,
            Opcode::Ld | Opcode::St if !inst.predicate(Field::PredA).is_true() => {
                return Err(Error::unsupported("a generic access that may go to shared memory"));
            }
            _ => Space::Global,
        };
        if space == Space::Shared && self.shader.program.launch.stage != shaderlift_host::Stage::Compute {
            return Err(Error::invalid("this stage has no shared memory"));
        }
        if space == Space::Local && self.module.local_bytes == 0
            || space == Space::Shared && self.module.shared_bytes == 0
        {
            return Err(Error::invalid("the program declares no such memory"));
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
        Access { space, extent: shape.extent(), coherent: space == Space::Global && is_coherent(inst) }
    }

    /// Clears the predicate by which a memory or texture instruction reports a page that is not resident. All pages are.
    pub(super) fn report_resident(&self, inst: &Instruction) {
        self.set_predicate(inst, Field::PredDst, || self.b.bool(false));
    }

    pub(super) fn load(&mut self, inst: &Instruction) -> LiftResult {
        let b = self.b;
        let shape = DataShape::of(inst);
        let (space, address) = self.address(inst)?;
        let load = || b.load(Self::access(inst, space, shape), shape.ty(), address);
        // Where the load's own predicate is false, it returns zeros.
        let loaded = if inst.predicate(Field::PredA).is_true() {
            load()
        } else {
            let zeros = || if shape.count == 1 { b.i32(0) } else { b.vector(&[b.i32(0); 4][..shape.count]) };
            b.branch(self.predicate(inst, Field::PredA), load, zeros)
        };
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
        let (space, address) = self.address(inst)?;
        let data = inst.register(Field::Data);
        let value = if shape.count == 1 {
            self.read(data, Type::I32)
        } else {
            let elements = [0, 1, 2, 3].map(|index| self.read(data.plus(index % shape.count as u32), Type::I32));
            self.b.vector(&elements[..shape.count])
        };
        self.b.store(Self::access(inst, space, shape), address, value);
        Ok(())
    }

    /// Lifts MEMBAR.
    pub(super) fn fence(&mut self, inst: &Instruction) {
        if self.shader.stage_memory.is_some() {
            self.b.warp_barrier();
        }
        let has_group = matches!(self.module.stage, Stage::Compute { .. });
        let is_for_group = has_group && inst.get(Field::Scope) == GROUP_SCOPE;
        self.b.fence(if is_for_group { Scope::Group } else { Scope::Device });
    }

    /// Lifts BAR.
    pub(super) fn barrier(&mut self, inst: &Instruction) -> LiftResult {
        let threads = match self.module.stage {
            Stage::Compute { size } => thread_count(size),
            Stage::TessControl { output_vertices } => output_vertices,
            _ => return Err(Error::invalid("this stage has no barriers")),
        };
        // Mesa leaves a count of zero unmarked as an immediate, and means the whole group.
        let count = inst.get(Field::Count);
        let is_immediate =
            matches!(inst.choice(Field::Mode2), BarrierOperands::NumberInRegister | BarrierOperands::BothImmediate);
        let covers_group = if is_immediate { count >= threads } else { count == u32::from(Register::ZERO_NUMBER) };
        let is_whole_group = count == 0 || covers_group;
        let waits = matches!(inst.choice(Field::Mode), BarrierMode::Sync | BarrierMode::SyncAll);
        if !waits || !is_whole_group {
            return Err(Error::unsupported("only a barrier at which the whole group waits is supported"));
        }
        self.b.barrier();
        Ok(())
    }
}
