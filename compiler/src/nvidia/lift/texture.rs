//! Instructions that sample a texture or fetch from it.
//!
//! An instruction's operands lie in two groups of consecutive registers. The first has the layer and the coordinates.
//! The second has a bindless handle, the level or bias, the offsets, and the reference or sample number. Absent
//! operands take no room. In `TEX.LL.DC R0, R4, R8` on a 2D array, for example, R4 is the layer, R5 and R6 are the
//! coordinates, R8 is the level and R9 is the reference.

use shaderlift_ir::{Dimension, ImageAccess, ImageOperands, Immediate, Op, Role, Rounding, Shape, Space, Type, Value};

use super::{LiftResult, Lifter};
use crate::Error;
use crate::nvidia::encoding::modifiers::{LevelMode, TexelOffsets, TextureDimension};
use crate::nvidia::encoding::{Field, Instruction, Opcode};
use crate::nvidia::registers::Register;

/// Levels are fixed-point numbers, with this many steps to a level.
const LEVEL_STEPS: f64 = 256.0;
/// The layer takes the low bits of its word. A minimum level or TXD's offsets lie above it.
pub(super) const LAYER_BITS: u32 = 16;
pub(super) const LAYER_MASK: u32 = (1 << LAYER_BITS) - 1;
/// A TXD with a minimum level shortens the layer, and keeps that level from the second of these bits on.
const SHORT_LAYER_BITS: u32 = 12;
const GRADIENT_MIN_LEVEL_START: u32 = 20;

/// What an instruction samples or fetches, whichever encoding says so.
#[derive(Clone, Copy)]
pub(crate) struct TextureRead {
    /// This is `Sample`, `Fetch`, `Gather` or `ImageLod`.
    pub op: Op,
    pub shape: Shape,
    pub level: LevelMode,
    pub offsets: TexelOffsets,
    pub compares: bool,
    /// Whether the operands are spread evenly over both groups: one and one, two and one, or two and two.
    pub spread: bool,
}

impl TextureRead {
    fn has_level_operand(&self) -> bool {
        matches!(self.level, LevelMode::Bias | LevelMode::Explicit)
    }

    fn offset_words(&self) -> u32 {
        match self.offsets {
            TexelOffsets::None => 0,
            TexelOffsets::Common => 1,
            TexelOffsets::PerTexel => 2,
        }
    }
}

fn level_mode(inst: &Instruction) -> LevelMode {
    match inst.choice(Field::Level) {
        LevelMode::BiasA => LevelMode::Bias,
        LevelMode::ExplicitA => LevelMode::Explicit,
        mode => mode,
    }
}

/// What an instruction's registers hold.
struct RegisterOperands {
    operands: ImageOperands,
    /// The level or the bias, which is zero if there is neither.
    level: Value,
    offset_words: [Option<Value>; 2],
}

/// Hands out the registers of an instruction's operands in order.
struct Groups {
    registers: [Register; 2],
    /// How many operands the first group holds.
    split: u32,
    taken: u32,
}

impl Groups {
    fn take(&mut self) -> Register {
        let [first, second] = self.registers;
        let place = self.taken;
        self.taken += 1;
        if place < self.split { first.plus(place) } else { second.plus(place - self.split) }
    }
}

fn shape(inst: &Instruction) -> LiftResult<Shape> {
    let dimension = match inst.choice(Field::Dimension) {
        TextureDimension::D1 => Dimension::D1,
        TextureDimension::D2 => Dimension::D2,
        TextureDimension::D3 => Dimension::D3,
        TextureDimension::Cube => Dimension::Cube,
    };
    let shape = Shape { dimension, arrayed: inst.flag(Field::Arrayed), multisampled: inst.flag(Field::Multisample) };
    let is_possible = match inst.opcode() {
        _ if dimension == Dimension::D3 && shape.arrayed => false,
        Opcode::Tld => dimension != Dimension::Cube && (!shape.multisampled || dimension == Dimension::D2),
        Opcode::Tld4 => matches!(dimension, Dimension::D2 | Dimension::Cube),
        _ => dimension != Dimension::D3 || !inst.flag(Field::DepthCompare),
    };
    if is_possible { Ok(shape) } else { Err(Error::invalid("no texture of this shape can be read in this way")) }
}

impl Lifter<'_> {
    /// Returns whether the instruction finds its level from the other lanes of its quad.
    pub(super) fn takes_derivatives(&self, inst: &Instruction) -> bool {
        let level = if inst.opcode() == Opcode::Texs { Self::short_sample(inst).level } else { level_mode(inst) };
        self.is_fragment() && matches!(level, LevelMode::Derivatives | LevelMode::Bias)
    }

    /// Reads the handle of an instruction that does not have it among its operands.
    pub(super) fn handle(&mut self, inst: &Instruction) -> LiftResult<Value> {
        if inst.has(Field::Handle) {
            return Ok(self.read(inst.register(Field::Handle), Type::I32));
        }
        let bank =
            if inst.has(Field::Bank) { Some(inst.get(Field::Bank) as u8) } else { self.shader.driver.handle_bank };
        let bank =
            bank.ok_or_else(|| Error::missing("which bank holds bound handles is not known without an `abi`"))?;
        Ok(self.constant(bank, 4 * inst.get(Field::Index), Type::I32))
    }

    /// Lifts TEX, TLD, TLD4, TMML and TXD.
    pub(super) fn texture(&mut self, inst: &Instruction) -> LiftResult {
        let (op, level) = match inst.opcode() {
            Opcode::Tld if inst.flag(Field::Level) => (Op::Fetch, LevelMode::Explicit),
            Opcode::Tld => (Op::Fetch, LevelMode::Zero),
            Opcode::Tld4 => (Op::Gather, LevelMode::Derivatives),
            Opcode::Tmml => (Op::ImageLod, LevelMode::Derivatives),
            _ => (Op::Sample, level_mode(inst)),
        };
        let read = TextureRead {
            op,
            shape: shape(inst)?,
            level,
            offsets: inst.choice(Field::Offsets),
            compares: inst.flag(Field::DepthCompare),
            spread: inst.flag(Field::Spread),
        };
        let texel = if inst.opcode() == Opcode::Txd {
            self.sample_with_gradients(inst, read)?
        } else {
            self.read_texture(inst, read, None)?
        };
        self.report_resident(inst);
        self.set_texel(inst, inst.get(Field::Mask), texel);
        Ok(())
    }

    /// Returns the four components of a texel. `split` overrides how many operands the first group holds.
    pub fn read_texture(
        &mut self,
        inst: &Instruction,
        read: TextureRead,
        split: Option<u32>,
    ) -> LiftResult<[Value; 4]> {
        let b = self.b;
        let RegisterOperands { mut operands, level, offset_words } = self.register_operands(inst, read, split)?;
        let mut is_across_quad = false;
        match (read.op, read.level) {
            (Op::Fetch, _) if read.shape.multisampled => {}
            (Op::ImageLod, _) if !self.is_fragment() => {
                return Err(Error::invalid("only a fragment shader has a level of detail"));
            }
            (Op::Gather | Op::ImageLod, _) => {}
            (_, LevelMode::Derivatives) if self.quads.is_awake() => is_across_quad = true,
            (_, LevelMode::Derivatives) if self.is_fragment() => {}
            (_, LevelMode::Bias) if self.is_fragment() => operands[Role::Bias] = Some(level),
            _ => {
                // Hosts take no minimum beside an explicit level, so it is applied here.
                operands[Role::Level] = match operands[Role::MinLevel].take() {
                    Some(minimum) => Some(b.fmax(level, minimum)),
                    None => Some(level),
                };
            }
        }
        let component = inst.get(Field::Component) as u8;
        let access = ImageAccess { shape: Some(read.shape), component, ..ImageAccess::default() };
        let axes = read.shape.coordinates();
        match offset_words {
            [Some(_), _] if read.shape.dimension == Dimension::Cube => {
                return Err(Error::invalid("a cube has no texel offsets"));
            }
            [Some(first), Some(second)] => {
                return Ok([(first, 0), (first, 16), (second, 0), (second, 16)].map(|(word, start)| {
                    // Each offset names the texel that a plain gather returns last.
                    self.add_offsets(&mut operands, axes, word, start, read.op);
                    b.element(self.texture_access(Op::Gather, Type::F32x4, access, &operands), 3)
                }));
            }
            [Some(word), None] => self.add_offsets(&mut operands, axes, word, 0, read.op),
            [None, _] => {}
        }
        if inst.flag(Field::Clamp) {
            self.clamp_fetch(access, read.shape, &mut operands);
        }
        let without_gradients = operands;
        if is_across_quad && !self.is_fragment() {
            self.b.add_quad_gradients(&mut operands);
        }
        let (result, texel) = self.texel(read.op, access, &operands);
        if is_across_quad {
            self.quads.record_sample(result, access, without_gradients);
        }
        Ok(texel)
    }

    /// Reads an instruction's two groups of registers.
    #[inline]
    fn register_operands(
        &mut self,
        inst: &Instruction,
        read: TextureRead,
        split: Option<u32>,
    ) -> LiftResult<RegisterOperands> {
        let b = self.b;
        let axes = read.shape.coordinates();
        let is_bindless = inst.flag(Field::Bindless);
        let is_clamped = inst.flag(Field::LevelClamp);
        let has_layer_word = read.shape.arrayed || is_clamped;
        let first_count = u32::from(has_layer_word) + axes as u32;
        let single_words = [is_bindless, read.has_level_operand(), read.compares, read.shape.multisampled];
        let total = first_count + read.offset_words() + single_words.map(u32::from).iter().sum::<u32>();
        let split = split.unwrap_or(if read.spread { total.div_ceil(2) } else { first_count });
        let mut groups =
            Groups { registers: [inst.register(Field::RegA), inst.register(Field::RegB)], split, taken: 0 };
        let ty = if read.op == Op::Fetch { Type::I32 } else { Type::F32 };

        let mut operands = ImageOperands::default();
        if has_layer_word {
            let word = self.read(groups.take(), Type::I32);
            if read.shape.arrayed && read.op != Op::ImageLod {
                operands[Role::Layer] = Some(b.and(word, LAYER_MASK));
            }
            if is_clamped {
                operands[Role::MinLevel] = Some(self.fixed_point_level(b.shr_u(word, LAYER_BITS)));
            }
        }
        for &role in &Role::COORDINATES[..axes] {
            operands[role] = Some(self.read(groups.take(), ty));
        }
        let handle = if is_bindless { self.read(groups.take(), Type::I32) } else { self.handle(inst)? };
        operands[Role::Image] = Some(handle);
        operands[Role::Sampler] = (read.op != Op::Fetch).then_some(handle);
        let level = if read.has_level_operand() { self.read(groups.take(), ty) } else { b.constant(ty, 0) };
        let mut offset_words = [None; 2];
        for word in &mut offset_words[..read.offset_words() as usize] {
            *word = Some(self.read(groups.take(), Type::I32));
        }
        if read.compares {
            operands[Role::Reference] = Some(self.read(groups.take(), Type::F32));
        }
        if read.shape.multisampled {
            operands[Role::SampleIndex] = Some(self.read(groups.take(), Type::I32));
        }
        Ok(RegisterOperands { operands, level, offset_words })
    }

    /// Applies TLD's CL, under which a texel that is out of range becomes the nearest one.
    fn clamp_fetch(&mut self, access: ImageAccess, shape: Shape, operands: &mut ImageOperands) {
        for (coordinate, offset) in Role::COORDINATES.into_iter().zip(Role::OFFSETS) {
            if let Some(offset) = operands[offset].take() {
                operands[coordinate] = operands[coordinate].map(|value| self.b.iadd(value, offset));
            }
        }
        // The same instruction fetches from a 1D texture and from a buffer, so the query must not say which this is.
        let is_line = shape.coordinates() == 1 && !shape.arrayed;
        if is_line {
            return self.record_loss("a 1D fetch that is out of range is not moved to the nearest texel");
        }
        self.clamp_to_image(access, shape, operands);
    }

    fn fixed_point_level(&self, steps: Value) -> Value {
        self.b.fmul(self.b.int_to_float(Type::F32, false, steps, Rounding::Nearest), 1.0 / LEVEL_STEPS)
    }

    /// Unpacks texel offsets from bit `start` of a word on. A gather's have 6 bits in each byte, and others 4 in each nibble.
    fn add_offsets(&self, operands: &mut ImageOperands, axes: usize, word: Value, start: u32, op: Op) {
        let (stride, bits) = if op == Op::Gather { (8, 6) } else { (4, 4) };
        for (axis, &role) in (0..).zip(&Role::OFFSETS[..axes]) {
            operands[role] = Some(self.b.extract_s(word, start + stride * axis, bits));
        }
    }

    /// Builds an access. A handle that is one word of a bank is named and not read, so binding it leaves no dead code.
    pub(super) fn texture_access(&self, op: Op, ty: Type, mut access: ImageAccess, operands: &ImageOperands) -> Value {
        let mut operands = *operands;
        access.handle_word = operands[Role::Image].and_then(|handle| self.bank_word(handle));
        if access.handle_word.is_some() {
            operands[Role::Image] = None;
            operands[Role::Sampler] = None;
        }
        self.b.image(op, ty, access, &operands)
    }

    /// Returns the bank and the offset of a value that is read at a fixed place.
    fn bank_word(&self, value: Value) -> Option<(u8, u16)> {
        let read = self.b.def(self.without_cast(value));
        match read.space() {
            Some(Space::Bank(bank)) if !self.shader.is_literal => {
                Some((bank, self.known(read.arg(0))?.try_into().ok()?))
            }
            _ => None,
        }
    }

    /// Builds an access. Returns its result, and the four components that the guest sees of it.
    fn texel(&self, op: Op, access: ImageAccess, operands: &ImageOperands) -> (Value, [Value; 4]) {
        let b = self.b;
        if op == Op::Sample && operands[Role::Reference].is_some() {
            let compared = self.texture_access(op, Type::F32, access, operands);
            return (compared, [compared, compared, compared, b.float(Type::F32, 1.0)]);
        }
        let texel = self.texture_access(op, Type::F32x4, access, operands);
        if op == Op::ImageLod {
            // The guest gets the signed level before clamping, and then the one that is read. Each has 16 bits.
            let steps = |index: usize| {
                let level = b.fmin(b.fmax(b.element(texel, index), -128.0), 127.0);
                b.fround(b.fmul(level, LEVEL_STEPS))
            };
            let [unclamped, clamped] =
                [1, 0].map(|index| b.inst(Op::FToS, Type::I32, Immediate::None, &[steps(index)]));
            return (texel, [unclamped, clamped, b.i32(0), b.i32(0)]);
        }
        (texel, [0, 1, 2, 3].map(|index| b.element(texel, index)))
    }

    /// Returns TXD's texel.
    ///
    /// Its first group is the handle, the coordinates, and one word of layer and offsets. Its second is the gradients.
    fn sample_with_gradients(&mut self, inst: &Instruction, read: TextureRead) -> LiftResult<[Value; 4]> {
        let b = self.b;
        let axes = read.shape.coordinates();
        let is_clamped = inst.flag(Field::LevelClamp);
        if axes == 3 {
            return Err(Error::invalid("the hardware has gradients for one and two dimensions only"));
        }
        let mut first = Groups { registers: [inst.register(Field::RegA); 2], split: u32::MAX, taken: 0 };
        let handle = if inst.flag(Field::Bindless) { self.read(first.take(), Type::I32) } else { self.handle(inst)? };
        let mut operands = ImageOperands::default().with(Role::Image, handle).with(Role::Sampler, handle);
        for axis in 0..axes {
            let gradients = inst.register(Field::RegB).plus(2 * axis as u32);
            operands[Role::COORDINATES[axis]] = Some(self.read(first.take(), Type::F32));
            operands[Role::DX[axis]] = Some(self.read(gradients, Type::F32));
            operands[Role::DY[axis]] = Some(self.read(gradients.plus(1), Type::F32));
        }
        let word = self.read(first.take(), Type::I32);
        let layer_bits = if is_clamped { SHORT_LAYER_BITS } else { LAYER_BITS };
        if read.shape.arrayed {
            operands[Role::Layer] = Some(b.extract_u(word, 0, layer_bits));
        }
        if is_clamped {
            operands[Role::MinLevel] = Some(self.fixed_point_level(b.shr_u(word, GRADIENT_MIN_LEVEL_START)));
        }
        if read.offsets != TexelOffsets::None {
            self.add_offsets(&mut operands, axes, word, layer_bits, Op::Sample);
        }
        let access = ImageAccess { shape: Some(read.shape), ..ImageAccess::default() };
        let (_, texel) = self.texel(Op::Sample, access, &operands);
        Ok(texel)
    }

    /// Writes the components in `mask` side by side. With a second result register, the first takes two.
    pub fn set_texel(&mut self, inst: &Instruction, mask: u32, texel: [Value; 4]) {
        let mut values = [self.b.float(Type::F32, 0.0); 4];
        let mut count = 0;
        for component in (0..4).filter(|component| mask >> component & 1 != 0) {
            values[count] = texel[component];
            count += 1;
        }
        let first = inst.register(Field::Dst);
        let second = inst.register(Field::Dst2);
        let mut in_first = 2;
        if inst.flag(Field::Packed) {
            let pair = |start: usize| [values[start], values[start + 1]].map(|value| self.b.cast(value, Type::F32));
            [values[0], values[1]] = [0, 2].map(|start| self.pack_halves(pair(start), Rounding::Nearest));
            count = count.div_ceil(2);
            in_first = 1;
        }
        let split = if second.is_zero() { count } else { in_first.min(count) };
        self.write_all(first, &values[..split]);
        self.write_all(second, &values[split..count]);
    }
}
