//! Loads, stores and barriers.

use shaderlift_ir::{Access, Extent, Scope, Space, Stage, Type, Value};

use super::{Lifted, Lifter};
use crate::nvidia::encoding::{Field, Instruction, Opcode};
use crate::nvidia::registers::Register;

/// What an access moves.
#[derive(Clone, Copy)]
pub(crate) struct Words {
    pub count: usize,
    /// Of each.
    pub bits: u32,
    pub signed: bool,
}

impl Words {
    pub fn of(i: &Instruction) -> Self {
        match i.get(Field::Size) {
            narrow @ 0..4 => Self { count: 1, bits: 8 << (narrow / 2), signed: narrow % 2 != 0 },
            4 => Self { count: 1, bits: 32, signed: false },
            5 => Self { count: 2, bits: 32, signed: false },
            _ => Self { count: 4, bits: 32, signed: false },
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

/// Whether an access must see, or be seen by, other groups.
pub(super) fn is_coherent(i: &Instruction) -> bool {
    // Ampere orders an access; Maxwell names the caches that it passes by.
    if i.has(Field::Order) { matches!(i.get(Field::Order), 6..=8 | 10 | 12) } else { i.get(Field::Cache) & 1 != 0 }
}

impl Lifter<'_> {
    pub fn write_all(&mut self, first: Register, values: &[Value]) {
        for (index, &value) in (0..).zip(values) {
            self.write(first.plus(index), value);
        }
    }

    pub fn address(&self, i: &Instruction) -> Lifted<(Space, Value)> {
        let b = self.b;
        let base = i.register(Field::Base);
        let uniform = i.register(Field::UniformBase);
        let space = match i.opcode() {
            Opcode::Ldl | Opcode::Stl => Space::Local,
            Opcode::Lds | Opcode::Sts | Opcode::Atoms | Opcode::Ldsm => Space::Shared,
            Opcode::Ld | Opcode::St if !i.predicate(Field::PredA).is_true() => {
                return Err("a generic access that may go to shared memory");
            }
            _ => Space::Global,
        };
        if space == Space::Shared && self.shader.program.launch.stage != shaderlift_host::Stage::Compute {
            return Err("this stage has no shared memory");
        }
        if space == Space::Local && self.module.local_bytes == 0
            || space == Space::Shared && self.module.shared_bytes == 0
        {
            return Err("the program declares no such memory");
        }
        if space != Space::Global {
            let scaled = b.shl(self.read(base, Type::I32), [0, 2, 3, 4][i.get(Field::Stride) as usize]);
            return Ok((space, b.iadd(b.iadd(scaled, self.read(uniform, Type::I32)), i.displacement() as u32)));
        }
        let part = |register: Register, wide: Field| {
            if i.flag(wide) { self.read(register, Type::I64) } else { b.zext(self.read(register, Type::I32)) }
        };
        let mut address = part(base, Field::Wide);
        if !uniform.is_zero() && !i.flag(Field::Descriptor) {
            address = b.iadd(part(uniform, Field::UniformWide), address);
        }
        Ok((space, b.iadd(address, b.i64(i.displacement() as u64))))
    }

    fn access(i: &Instruction, space: Space, words: Words) -> Access {
        Access { space, extent: words.extent(), coherent: space == Space::Global && is_coherent(i) }
    }

    /// The predicate results of memory and texture instructions report a page that is not resident. All are.
    pub(super) fn report_resident(&self, i: &Instruction) {
        self.set_predicate(i, Field::PredDst, || self.b.bool(false));
    }

    pub(super) fn load(&mut self, i: &Instruction) -> Lifted {
        let b = self.b;
        let words = Words::of(i);
        let (space, address) = self.address(i)?;
        let load = || b.load(Self::access(i, space, words), words.ty(), address);
        // Where the load's own predicate is false it gives zeros.
        let loaded = if i.predicate(Field::PredA).is_true() {
            load()
        } else {
            let zeros = || if words.count == 1 { b.i32(0) } else { b.vector(&[b.i32(0); 4][..words.count]) };
            b.branch(self.predicate(i, Field::PredA), load, zeros)
        };
        self.report_resident(i);
        for index in 0..words.count {
            let word = b.element(loaded, index);
            let word = if words.signed { b.extract_s(word, 0, words.bits) } else { word };
            self.write(i.register(Field::Dst).plus(index as u32), word);
        }
        Ok(())
    }

    pub(super) fn store(&mut self, i: &Instruction) -> Lifted {
        let words = Words::of(i);
        let (space, address) = self.address(i)?;
        let data = i.register(Field::Data);
        let value = if words.count == 1 {
            self.read(data, Type::I32)
        } else {
            let elements = [0, 1, 2, 3].map(|index| self.read(data.plus(index % words.count as u32), Type::I32));
            self.b.vector(&elements[..words.count])
        };
        self.b.store(Self::access(i, space, words), address, value);
        Ok(())
    }

    pub(super) fn fence(&mut self, i: &Instruction) {
        if self.shader.stage_memory.as_ref().is_some() {
            self.b.warp_barrier();
        }
        let has_group = matches!(self.module.stage, Stage::Compute { .. });
        self.b.fence(if i.get(Field::Scope) == 0 && has_group { Scope::Group } else { Scope::Device });
    }

    pub(super) fn barrier(&mut self, i: &Instruction) -> Lifted {
        let threads = match self.module.stage {
            Stage::Compute { size } => size.iter().fold(1u32, |threads, &side| threads.saturating_mul(side)),
            Stage::TessControl { output_vertices } => output_vertices,
            _ => return Err("this stage has no barriers"),
        };
        // Mesa leaves a count of zero unmarked as an immediate, and means the whole group.
        let count = i.get(Field::Count);
        let is_immediate = i.get(Field::Mode2) & 2 != 0;
        let is_whole_group = count == 0 || if is_immediate { count >= threads } else { count == 0xff };
        if !matches!(i.get(Field::Mode), 0 | 4) || !is_whole_group {
            return Err("only a barrier at which the whole group waits is supported");
        }
        self.b.barrier();
        Ok(())
    }
}
