//! Inputs and outputs of the stages before the rasterizer.
//!
//! A vertex's handle is its number in the primitive, and a physical attribute address is the plain one.
//!
//! Hosts cannot index attributes, so an access at a computed address becomes a choice among those that the header
//! lists. The address's form narrows the choice: `16 * i + 0x84` can only be the y of a vector.

use shaderlift_ir::{Op, Slot, Stage, System, Type, Value};

use super::{LiftResult, Lifter};
use crate::Error;
use crate::nvidia::attribute::{VECTOR_BYTES, address, default_bits, patch_address, patch_slot, vertex_slot};
use crate::nvidia::encoding::{Field, Instruction};

/// The number of definitions through which an address's form is followed.
const MAX_ANALYSIS_DEPTH: u32 = 6;

/// Most addresses are fixed, and need no IR.
enum Address {
    Fixed(u32),
    Computed(Value),
}

/// Says that a value is `base` plus a multiple of 2 to the power `log2_stride`.
#[derive(Clone, Copy)]
struct Congruence {
    /// The constant that was added to an index. It is the start of the array, or near it.
    base: u32,
    log2_stride: u32,
}

impl Congruence {
    const UNKNOWN: Self = Self { base: 0, log2_stride: 0 };
}

/// The values that a computed attribute address may have.
#[derive(Clone, Copy)]
pub(super) struct AddressSet {
    form: Congruence,
    max: u32,
}

impl AddressSet {
    /// Returns each word's address below `end` that is in the set.
    pub fn addresses(self, end: u32) -> impl Iterator<Item = u32> {
        let stride = 1 << self.form.log2_stride.clamp(2, address::END.ilog2());
        let first = align_to_word(self.form.base % stride);
        (first..end.min(self.max.saturating_add(1))).step_by(stride as usize)
    }
}

/// The hardware ignores the low bits of an attribute address.
pub(super) fn align_to_word(address: u32) -> u32 {
    address & !3
}

impl Lifter<'_> {
    fn congruence(&self, value: Value, depth_left: u32) -> Congruence {
        if let Some(base) = self.known(value) {
            return Congruence { base, log2_stride: 32 };
        }
        let def = self.b.def(value);
        if depth_left == 0 || !matches!(def.op, Op::IAdd | Op::Shl | Op::IMul | Op::And) {
            return Congruence::UNKNOWN;
        }
        let Congruence { base, log2_stride } = self.congruence(def.arg(0), depth_left - 1);
        match (def.op, self.known(def.arg(1))) {
            (Op::IAdd, _) => {
                let other = self.congruence(def.arg(1), depth_left - 1);
                Congruence { base: base.wrapping_add(other.base), log2_stride: log2_stride.min(other.log2_stride) }
            }
            (Op::Shl, Some(count @ 0..32)) => Congruence { base: base << count, log2_stride: log2_stride + count },
            (Op::IMul, Some(factor)) => {
                Congruence { base: base.wrapping_mul(factor), log2_stride: log2_stride + factor.trailing_zeros() }
            }
            (Op::And, Some(mask)) if base == 0 => {
                Congruence { base, log2_stride: log2_stride.max(mask.trailing_zeros()) }
            }
            _ => Congruence::UNKNOWN,
        }
    }

    pub(super) fn possible_addresses(&self, address: Value) -> AddressSet {
        AddressSet { form: self.congruence(address, MAX_ANALYSIS_DEPTH), max: self.b.upper_bound(address) }
    }

    /// Returns the sum of an instruction's base register and its displacement.
    pub fn attribute_operand(&self, inst: &Instruction) -> Value {
        match self.word_address(inst, 0) {
            Address::Fixed(address) => self.b.i32(address),
            Address::Computed(address) => address,
        }
    }

    /// Returns the address of one of the words that an instruction loads or stores.
    fn word_address(&self, inst: &Instruction, word: u32) -> Address {
        let base = self.read(inst.register(Field::Base), Type::I32);
        let displacement = (inst.displacement() as u32).wrapping_add(4 * word);
        match self.known(base) {
            Some(base) => Address::Fixed(base.wrapping_add(displacement)),
            None => Address::Computed(self.b.iadd(base, displacement)),
        }
    }

    /// Lifts AL2P.
    pub(super) fn attribute_address(&mut self, inst: &Instruction) {
        self.set_result(inst, self.attribute_operand(inst));
    }

    /// Returns the patch attributes that a computed address may mean.
    fn patch_addresses(&self, possible: AddressSet) -> impl Iterator<Item = u32> + use<> {
        // Only tessellation control's header says how many exist.
        let declared_end = match self.module.stage {
            Stage::TessControl { .. } => 4 * self.shader.header.patch_words(),
            _ => patch_address::END,
        };
        // An array holds levels or generic words, and never both.
        let Congruence { base, log2_stride } = possible.form;
        let indexes_levels = base < patch_address::LEVELS_END && log2_stride < VECTOR_BYTES.ilog2();
        let range = if indexes_levels { 0..patch_address::GENERIC } else { patch_address::GENERIC..declared_end };
        possible.addresses(patch_address::END).filter(move |at| range.contains(at) && patch_slot(*at).is_some())
    }

    /// Lifts ALD.
    pub(super) fn load_attributes(&mut self, inst: &Instruction) -> LiftResult {
        let vertex = self.read(inst.register(Field::Vertex), Type::I32);
        let mut values = [vertex; 4];
        let values = &mut values[..=inst.get(Field::Count) as usize];
        for (step, value) in (0..).zip(values.iter_mut()) {
            *value = match self.word_address(inst, step) {
                Address::Fixed(address) => self.attribute(inst, align_to_word(address), vertex)?,
                Address::Computed(address) => self.indexed_attribute(inst, address, vertex)?,
            };
        }
        self.write_all(inst.register(Field::Dst), values);
        Ok(())
    }

    fn indexed_attribute(&mut self, inst: &Instruction, address: Value, vertex: Value) -> LiftResult<Value> {
        let b = self.b;
        let header = self.shader.header;
        let possible = self.possible_addresses(address);
        let candidates: Vec<u32> = if inst.flag(Field::Patch) {
            self.patch_addresses(possible).collect()
        } else {
            let is_listed = |&at: &u32| if inst.flag(Field::Output) { header.writes(at) } else { header.reads(at) };
            let is_readable = |&at: &u32| at >= address::POSITION && (vertex_slot(at).is_some() || is_tess_coord(at));
            possible.addresses(address::END).filter(is_listed).filter(is_readable).collect()
        };
        let mut value = b.float(Type::F32, 0.0);
        for candidate in candidates {
            let attribute = self.attribute(inst, candidate, vertex)?;
            value = self.select_word(b.ieq(address, candidate), attribute, value);
        }
        Ok(value)
    }

    /// Reads the attribute at a fixed address.
    fn attribute(&self, inst: &Instruction, address: u32, vertex: Value) -> LiftResult<Value> {
        let b = self.b;
        let stage = self.module.stage;
        let reads_output = inst.flag(Field::Output) && matches!(stage, Stage::TessControl { .. });
        if inst.flag(Field::Patch) {
            return match (patch_slot(address), stage) {
                (None, _) => Ok(b.i32(0)),
                (Some(slot), Stage::TessControl { .. }) => Ok(b.load_output(slot, Type::F32, None)),
                (Some(slot), Stage::TessEval(_)) => Ok(b.input(slot, Type::F32, None)),
                _ => Err(Error::invalid("this stage has no patch attributes")),
            };
        }
        let absent = || b.constant(Type::F32, default_bits(address));
        Ok(match (stage, address, vertex_slot(address)) {
            (Stage::Fragment(_) | Stage::Compute { .. }, ..) => {
                return Err(Error::invalid("this stage has no attributes to load"));
            }
            (Stage::TessEval(_), address::TESS_COORD_U, _) => b.system(System::TessCoord(0)),
            (Stage::TessEval(_), address::TESS_COORD_V, _) => b.system(System::TessCoord(1)),
            (_, _, Some(slot)) if reads_output => match self.shader.header.writes(address) {
                true => b.load_output(slot, Type::F32, Some(vertex)),
                false => absent(),
            },
            _ if inst.flag(Field::Output) => {
                return Err(Error::invalid("only tessellation control can read its outputs"));
            }
            (Stage::Vertex, address::VERTEX_ID, _) => b.system(System::VertexIndex),
            (Stage::Vertex, address::INSTANCE_ID, _) => {
                b.isub(b.system(System::InstanceIndex), b.system(System::BaseInstance))
            }
            (Stage::Vertex, _, Some(slot @ Slot::Generic(_))) if self.shader.header.reads(address) => {
                b.input(slot, Type::F32, None)
            }
            (Stage::Vertex, _, Some(_)) => absent(),
            (_, address::PRIMITIVE_ID, _) => b.system(System::PrimitiveId),
            (_, _, Some(Slot::Layer | Slot::Viewport)) => {
                return Err(Error::invalid("only the rasterizer can read this attribute"));
            }
            (_, _, Some(slot)) if self.shader.header.reads(address) => b.input(slot, Type::F32, Some(vertex)),
            (_, _, Some(_)) => absent(),
            (_, _, None) => return Err(Error::unsupported("an unknown attribute")),
        })
    }

    /// Lifts AST.
    pub(super) fn store_attributes(&mut self, inst: &Instruction) -> LiftResult {
        let b = self.b;
        let is_patch = inst.flag(Field::Patch);
        match self.module.stage {
            Stage::TessControl { .. } => {}
            Stage::Vertex | Stage::TessEval(_) | Stage::Geometry(_) if !is_patch => {}
            _ => return Err(Error::invalid("this stage has no such attributes to store")),
        }
        for step in 0..=inst.get(Field::Count) {
            let value = self.read_any(inst.register(Field::Data).plus(step));
            let address = match self.word_address(inst, step) {
                Address::Fixed(address) => {
                    self.store_attribute(is_patch, align_to_word(address), value)?;
                    continue;
                }
                Address::Computed(address) => address,
            };
            let header = self.shader.header;
            let possible = self.possible_addresses(address);
            let candidates: Vec<u32> = if is_patch {
                self.patch_addresses(possible).collect()
            } else {
                possible.addresses(address::END).filter(|&at| at >= address::POSITION && header.writes(at)).collect()
            };
            for candidate in candidates {
                self.when(b.ieq(address, candidate), |lifter| lifter.store_attribute(is_patch, candidate, value))?;
            }
        }
        Ok(())
    }

    fn store_attribute(&mut self, is_patch: bool, address: u32, value: Value) -> LiftResult {
        if is_patch {
            if let Some(slot) = patch_slot(address) {
                self.b.output(slot, value);
            }
            return Ok(());
        }
        // The hardware drops an attribute that the header does not list.
        if !self.shader.header.writes(address) {
            return Ok(());
        }
        match (address, vertex_slot(address)) {
            (_, Some(slot)) => self.b.output(slot, value),
            (address::VIEWPORT_MASK, None) => self.set_viewport_mask(self.b.cast(value, Type::I32)),
            (address::SHADING_RATE, None) => self.record_loss("a primitive's shading rate is dropped"),
            (_, None) => return Err(Error::unsupported("an unknown attribute")),
        }
        Ok(())
    }
}

fn is_tess_coord(address: u32) -> bool {
    matches!(address, address::TESS_COORD_U | address::TESS_COORD_V)
}
