//! Inputs and outputs of the stages before the rasterizer.
//!
//! A vertex's handle is its number in the primitive, and a physical attribute address is the plain one. An access at
//! a computed address becomes a choice among the attributes that the header lists and the address can reach.

use shaderlift_ir::{Op, Slot, Stage, System, Type, Value};

use super::{Lifted, Lifter};
use crate::nvidia::encoding::{Field, Instruction};
use crate::nvidia::header::{address, patch_slot, vertex_slot};

/// What is known of a computed attribute address.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    /// The constant that was added to an index: the start of the array, or near it.
    base: u32,
    /// The address differs from `base` by a multiple of 2 to this power.
    stride_bits: u32,
    last: u32,
}

impl Reach {
    /// Each address that may be meant.
    pub fn addresses(self, end: u32) -> impl Iterator<Item = u32> {
        let stride = 1 << self.stride_bits.clamp(2, 10);
        ((self.base % stride) & !3..end.min(self.last.saturating_add(1))).step_by(stride as usize)
    }
}

/// What an attribute that nobody supplies reads as.
pub(crate) fn default_bits(address: u32) -> u64 {
    if address % 16 == 12 && matches!(address, 0x70..0x2c0 | 0x300..0x3a0) { 1f32.to_bits().into() } else { 0 }
}

impl Lifter<'_> {
    /// A value as a constant plus a multiple of 2 to some power.
    fn congruence(&self, value: Value, steps: u32) -> (u32, u32) {
        let def = self.b.def(value);
        let operand = |index: usize| self.congruence(def.arg(index), steps - 1);
        match def.op {
            Op::Const => (self.known(value).unwrap_or(0), 32),
            _ if steps == 0 => (0, 0),
            Op::IAdd => {
                let x = operand(0);
                let y = operand(1);
                (x.0.wrapping_add(y.0), x.1.min(y.1))
            }
            Op::Shl | Op::IMul | Op::And => match (def.op, self.known(def.arg(1)), operand(0)) {
                (Op::Shl, Some(count @ 0..32), (base, bits)) => (base << count, bits + count),
                (Op::IMul, Some(factor), (base, bits)) => (base.wrapping_mul(factor), bits + factor.trailing_zeros()),
                (Op::And, Some(mask), (0, bits)) => (0, bits.max(mask.trailing_zeros())),
                _ => (0, 0),
            },
            _ => (0, 0),
        }
    }

    pub(super) fn reach(&self, address: Value) -> Reach {
        let (base, stride_bits) = self.congruence(address, 6);
        Reach { base, stride_bits, last: self.b.upper_bound(address) }
    }

    pub(super) fn attribute_operand(&self, i: &Instruction) -> Value {
        self.b.iadd(self.read(i.register(Field::Base), Type::I32), i.displacement() as u32)
    }

    pub(super) fn attribute_address(&mut self, i: &Instruction) {
        self.set_result(i, self.attribute_operand(i));
    }

    /// The patch attributes that a computed address may mean. Only tessellation control's header says how many exist.
    fn patch_addresses(&self, reach: Reach) -> impl Iterator<Item = u32> + use<> {
        let declared = match self.module.stage {
            Stage::TessControl { .. } => 4 * self.shader.header.patch_words(),
            _ => address::PATCH_END,
        };
        // An array is of levels or of generic words, and never both.
        let range = if reach.base < 0x18 && reach.stride_bits < 4 {
            0..address::PATCH_GENERIC
        } else {
            address::PATCH_GENERIC..declared
        };
        reach
            .addresses(address::PATCH_END)
            .filter(move |address| range.contains(address) && patch_slot(*address).is_some())
    }

    pub(super) fn load_attributes(&mut self, i: &Instruction) -> Lifted {
        let b = self.b;
        let first = self.attribute_operand(i);
        let vertex = self.read(i.register(Field::Vertex), Type::I32);
        let mut values = [first; 4];
        let values = &mut values[..=i.get(Field::Count) as usize];
        for (step, value) in (0..).zip(values.iter_mut()) {
            let address = b.iadd(first, 4 * step);
            *value = match self.known(address) {
                Some(address) => self.attribute(i, address & !3, vertex)?,
                None => self.indexed_attribute(i, address, vertex)?,
            };
        }
        self.write_all(i.register(Field::Dst), values);
        Ok(())
    }

    fn indexed_attribute(&mut self, i: &Instruction, address: Value, vertex: Value) -> Lifted<Value> {
        let b = self.b;
        let header = self.shader.header;
        let reach = self.reach(address);
        let mut value = b.float(Type::F32, 0.0);
        let mut consider = |candidate: u32| {
            let attribute = self.attribute(i, candidate, vertex)?;
            value = self.choose(b.ieq(address, candidate), attribute, value);
            Ok(())
        };
        if i.flag(Field::Patch) {
            self.patch_addresses(reach).try_for_each(&mut consider)?;
        } else {
            let is_listed = |&at: &u32| if i.flag(Field::Output) { header.writes(at) } else { header.reads(at) };
            let is_readable = |&at: &u32| at >= address::POSITION && (vertex_slot(at).is_some() || is_tess_coord(at));
            reach.addresses(address::END).filter(is_listed).filter(is_readable).try_for_each(&mut consider)?;
        }
        Ok(value)
    }

    fn attribute(&self, i: &Instruction, address: u32, vertex: Value) -> Lifted<Value> {
        let b = self.b;
        let stage = self.module.stage;
        let reads_output = i.flag(Field::Output) && matches!(stage, Stage::TessControl { .. });
        if i.flag(Field::Patch) {
            return match (patch_slot(address), stage) {
                (None, _) => Ok(b.i32(0)),
                (Some(slot), Stage::TessControl { .. }) => Ok(b.load_output(slot, Type::F32, None)),
                (Some(slot), Stage::TessEval(_)) => Ok(b.input(slot, Type::F32, None)),
                _ => Err("this stage has no patch attributes"),
            };
        }
        let absent = || b.constant(Type::F32, default_bits(address));
        Ok(match (stage, address, vertex_slot(address)) {
            (Stage::Fragment(_) | Stage::Compute { .. }, ..) => return Err("this stage has no attributes to load"),
            (Stage::TessEval(_), ..) if is_tess_coord(address) => b.system(System::TessCoord((address / 4 % 2) as u8)),
            (_, _, Some(slot)) if reads_output => match self.shader.header.writes(address) {
                true => b.load_output(slot, Type::F32, Some(vertex)),
                false => absent(),
            },
            _ if i.flag(Field::Output) => return Err("only tessellation control can read its outputs"),
            (Stage::Vertex, address::VERTEX_ID, _) => b.system(System::VertexIndex),
            (Stage::Vertex, address::INSTANCE_ID, _) => {
                b.isub(b.system(System::InstanceIndex), b.system(System::BaseInstance))
            }
            (Stage::Vertex, _, Some(slot @ Slot::Generic(_))) if self.shader.header.reads(address) => {
                b.input(slot, Type::F32, None)
            }
            (Stage::Vertex, _, Some(_)) => absent(),
            (_, address::PRIMITIVE_ID, _) => b.system(System::PrimitiveId),
            (_, _, Some(Slot::Layer | Slot::Viewport)) => return Err("only the rasterizer can read this attribute"),
            (_, _, Some(slot)) if self.shader.header.reads(address) => b.input(slot, Type::F32, Some(vertex)),
            (_, _, Some(_)) => absent(),
            (_, _, None) => return Err("an unknown attribute"),
        })
    }

    pub(super) fn store_attributes(&mut self, i: &Instruction) -> Lifted {
        let b = self.b;
        let first = self.attribute_operand(i);
        let is_patch = i.flag(Field::Patch);
        match self.module.stage {
            Stage::TessControl { .. } => {}
            Stage::Vertex | Stage::TessEval(_) | Stage::Geometry(_) if !is_patch => {}
            _ => return Err("this stage has no such attributes to store"),
        }
        for step in 0..=i.get(Field::Count) {
            let address = b.iadd(first, 4 * step);
            let value = self.read_any(i.register(Field::Data).plus(step));
            if let Some(address) = self.known(address) {
                self.store_attribute(is_patch, address & !3, value)?;
                continue;
            }
            let header = self.shader.header;
            let reach = self.reach(address);
            let patch = self.patch_addresses(reach).filter(|_| is_patch);
            let vertex =
                reach.addresses(address::END).filter(|&at| !is_patch && at >= address::POSITION && header.writes(at));
            for candidate in patch.chain(vertex) {
                self.when(b.ieq(address, candidate), |lifter| lifter.store_attribute(is_patch, candidate, value))?;
            }
        }
        Ok(())
    }

    /// The hardware drops an attribute that the header does not list.
    fn store_attribute(&mut self, is_patch: bool, address: u32, value: Value) -> Lifted {
        match if is_patch { patch_slot(address) } else { vertex_slot(address) } {
            Some(slot) if is_patch => self.b.output(slot, value),
            _ if is_patch || !self.shader.header.writes(address) => {}
            Some(slot) => self.b.output(slot, value),
            None if address == address::VIEWPORT_MASK => self.set_viewport_mask(self.b.cast(value, Type::I32)),
            None => return Err("an unknown attribute"),
        }
        Ok(())
    }
}

fn is_tess_coord(address: u32) -> bool {
    address & !4 == address::TESS_COORD
}
