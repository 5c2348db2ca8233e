//! Textures.
//!
//! An instruction's operands lie in two groups of registers. The first has the layer and the coordinates; the second
//! a bindless handle, the level or bias, the offsets, and the reference or sample number. Absent ones take no room.

use shaderlift_ir::{Dimension, ImageAccess, ImageOperands, Immediate, Op, Role, Rounding, Shape, Type, Value};

use super::{Lifted, Lifter};
use crate::nvidia::encoding::{Field, Instruction, Opcode};
use crate::nvidia::registers::Register;

/// Levels are fixed-point numbers with these steps.
const LEVEL_STEPS: f64 = 256.0;

/// Sample `n` of `count` is entry `count + n`: x and y, a nibble each, in sixteenths of a pixel.
const STANDARD_POSITIONS: [u8; 32] = [
    0x88, 0x88, 0xcc, 0x44, 0x62, 0xe6, 0x2a, 0xae, 0x95, 0x7b, 0xd9, 0x53, 0x3d, 0x17, 0xbf, 0xf1, 0x99, 0x75, 0x5a,
    0xc7, 0x36, 0xad, 0xdb, 0xb3, 0x6e, 0x81, 0x42, 0x2c, 0x08, 0xf4, 0xef, 0x10,
];

/// What an instruction samples or fetches, whichever encoding says so.
#[derive(Clone, Copy)]
pub(crate) struct TextureOperands {
    /// `Sample`, `Fetch`, `Gather` or `ImageLod`.
    pub op: Op,
    pub shape: Shape,
    /// None, zero, a bias or a level.
    pub level: u32,
    /// None, one for the texel, or one for each of a gather's four.
    pub offsets: u32,
    pub compares: bool,
    /// Whether the operands are spread evenly over both groups: one and one, two and one, or two and two.
    pub spread: bool,
}

const LEVEL_ZERO: u32 = 1;
const BIAS: u32 = 2;
const LEVEL: u32 = 3;

/// Hands out the registers of an instruction's operands in order.
struct Groups {
    registers: [Register; 2],
    /// How many operands the first group holds.
    split: u32,
    taken: u32,
}

impl Groups {
    fn take(&mut self) -> Register {
        self.taken += 1;
        let place = self.taken - 1;
        if place < self.split { self.registers[0].plus(place) } else { self.registers[1].plus(place - self.split) }
    }
}

fn shape(i: &Instruction) -> Lifted<Shape> {
    let dimension =
        [Dimension::D1, Dimension::D2, Dimension::D3, Dimension::Cube][i.get(Field::Dimension) as usize & 3];
    let shape = Shape { dimension, arrayed: i.flag(Field::Arrayed), multisampled: i.flag(Field::Multisample) };
    let is_possible = match i.opcode() {
        _ if dimension == Dimension::D3 && shape.arrayed => false,
        Opcode::Tld => dimension != Dimension::Cube && (!shape.multisampled || dimension == Dimension::D2),
        Opcode::Tld4 => matches!(dimension, Dimension::D2 | Dimension::Cube),
        _ => dimension != Dimension::D3 || !i.flag(Field::DepthCompare),
    };
    if is_possible { Ok(shape) } else { Err("no texture of this shape can be read in this way") }
}

impl Lifter<'_> {
    /// Whether the instruction finds its level from the other lanes of its quad.
    pub(super) fn takes_derivatives(&self, i: &Instruction) -> bool {
        let level = if i.opcode() == Opcode::Texs { Self::short_sample(i).level } else { i.get(Field::Level) & 3 };
        self.is_fragment() && matches!(level, 0 | BIAS)
    }

    /// The handle of an instruction that does not have it among its operands.
    pub(super) fn handle(&mut self, i: &Instruction) -> Lifted<Value> {
        if i.has(Field::Handle) {
            return Ok(self.read(i.register(Field::Handle), Type::I32));
        }
        let bank = if i.has(Field::Bank) { Some(i.get(Field::Bank) as u8) } else { self.shader.driver.handle_bank };
        let bank = bank.ok_or("which bank holds bound handles is not known without an `abi`")?;
        Ok(self.constant(bank, 4 * i.get(Field::Index), Type::I32))
    }

    pub(super) fn texture(&mut self, i: &Instruction) -> Lifted {
        let (op, level) = match i.opcode() {
            Opcode::Tld => (Op::Fetch, if i.flag(Field::Level) { LEVEL } else { LEVEL_ZERO }),
            Opcode::Tld4 => (Op::Gather, 0),
            Opcode::Tmml => (Op::ImageLod, 0),
            _ => (Op::Sample, i.get(Field::Level) & 3),
        };
        let offsets = i.get(Field::Offsets);
        let compares = i.flag(Field::DepthCompare);
        let spread = i.flag(Field::Spread);
        let operands = TextureOperands { op, shape: shape(i)?, level, offsets, compares, spread };
        let texel = if i.opcode() == Opcode::Txd {
            self.sample_with_gradients(i, operands)?
        } else {
            self.read_texture(i, operands, None)?
        };
        self.report_resident(i);
        self.set_texel(i, i.get(Field::Mask), texel);
        Ok(())
    }

    /// The four components of a texture instruction. `split` overrides how many operands the first group holds.
    pub fn read_texture(&mut self, i: &Instruction, t: TextureOperands, split: Option<u32>) -> Lifted<[Value; 4]> {
        let b = self.b;
        let axes = t.shape.coordinates();
        let is_bindless = i.flag(Field::Bindless);
        let is_clamped = i.flag(Field::LevelClamp);
        let first_count = u32::from(t.shape.arrayed || is_clamped) + axes as u32;
        let others = [is_bindless, t.level >= BIAS, t.compares, t.shape.multisampled];
        let total = first_count + t.offsets + others.map(u32::from).iter().sum::<u32>();
        let split = split.unwrap_or(if t.spread { total.div_ceil(2) } else { first_count });
        let mut groups = Groups { registers: [i.register(Field::RegA), i.register(Field::RegB)], split, taken: 0 };
        let number = if t.op == Op::Fetch { Type::I32 } else { Type::F32 };

        let mut operands = ImageOperands::default();
        if t.shape.arrayed || is_clamped {
            let word = self.read(groups.take(), Type::I32);
            operands[Role::Layer] = (t.shape.arrayed && t.op != Op::ImageLod).then(|| b.and(word, 0xffff));
            operands[Role::MinLevel] = is_clamped.then(|| self.fixed_point_level(b.shr_u(word, 16)));
        }
        for &role in &Role::COORDINATES[..axes] {
            operands[role] = Some(self.read(groups.take(), number));
        }
        let handle = if is_bindless { self.read(groups.take(), Type::I32) } else { self.handle(i)? };
        operands[Role::Image] = Some(handle);
        operands[Role::Sampler] = (t.op != Op::Fetch).then_some(handle);
        let level = if t.level >= BIAS { self.read(groups.take(), number) } else { b.constant(number, 0) };
        let offsets = [0, 1].map(|word| (word < t.offsets).then(|| self.read(groups.take(), Type::I32)));
        operands[Role::Reference] = t.compares.then(|| self.read(groups.take(), Type::F32));
        operands[Role::SampleIndex] = t.shape.multisampled.then(|| self.read(groups.take(), Type::I32));

        let mut is_across_quad = false;
        match (t.op, t.level) {
            (Op::Fetch, _) if t.shape.multisampled => {}
            (Op::Gather, _) => {}
            (Op::ImageLod, _) if !self.is_fragment() => return Err("only a fragment shader has a level of detail"),
            (Op::ImageLod, _) => {}
            (_, 0) if self.quads.is_awake() => is_across_quad = true,
            (_, 0 | BIAS) if self.is_fragment() => operands[Role::Bias] = (t.level == BIAS).then_some(level),

            _ => {
                let least = operands[Role::MinLevel].take();
                operands[Role::Level] = Some(least.map_or(level, |least| b.fmax(level, least)));
            }
        }
        let access =
            ImageAccess { shape: Some(t.shape), component: i.get(Field::Component) as u8, ..ImageAccess::default() };
        Ok(match offsets {
            [Some(_), _] if t.shape.dimension == Dimension::Cube => return Err("a cube has no texel offsets"),
            [Some(first), Some(second)] => [(first, 0), (first, 16), (second, 0), (second, 16)].map(|(word, start)| {
                // Each offset names the texel that a plain gather gives last.
                self.add_offsets(&mut operands, axes, word, start, t.op);
                b.element(b.image(Op::Gather, Type::F32x4, access, &operands), 3)
            }),
            [word, _] => {
                word.inspect(|&word| self.add_offsets(&mut operands, axes, word, 0, t.op));
                let own = operands;
                if is_across_quad && !self.is_fragment() {
                    self.add_quad_gradients(&mut operands);
                }
                let (result, texel) = self.texel(t.op, access, &operands);
                if is_across_quad {
                    self.quads.note_sample(result, access, own);
                }
                texel
            }
        })
    }

    fn fixed_point_level(&self, steps: Value) -> Value {
        self.b.fmul(self.b.int_to_float(Type::F32, false, steps, Rounding::Nearest), 1.0 / LEVEL_STEPS)
    }

    /// A gather's offsets have 6 bits in each byte, and others 4 in each nibble.
    fn add_offsets(&self, operands: &mut ImageOperands, axes: usize, word: Value, start: u32, op: Op) {
        let (stride, bits) = if op == Op::Gather { (8, 6) } else { (4, 4) };
        for (axis, &role) in (0..).zip(&Role::OFFSETS[..axes]) {
            operands[role] = Some(self.b.extract_s(word, start + stride * axis, bits));
        }
    }

    /// The hardware takes a quad's derivatives from its first three lanes, in any stage.
    fn add_quad_gradients(&self, operands: &mut ImageOperands) {
        let b = self.b;
        for axis in 0..3 {
            if let Some(coordinate) = operands[Role::COORDINATES[axis]] {
                let [origin, right, below] = [0, 1, 2].map(|lane| b.quad_broadcast(coordinate, lane));
                operands[Role::DX[axis]] = Some(b.fsub(right, origin));
                operands[Role::DY[axis]] = Some(b.fsub(below, origin));
            }
        }
    }

    /// An access's result, and the four components that the guest sees of it.
    fn texel(&self, op: Op, access: ImageAccess, operands: &ImageOperands) -> (Value, [Value; 4]) {
        let b = self.b;
        if op == Op::Sample && operands[Role::Reference].is_some() {
            let compared = b.image(op, Type::F32, access, operands);
            return (compared, [compared, compared, compared, b.float(Type::F32, 1.0)]);
        }
        let texel = b.image(op, Type::F32x4, access, operands);
        if op == Op::ImageLod {
            // The level before clamping, signed, and the one that is read.
            let steps =
                |index: usize| b.fround(b.fmul(b.fmin(b.fmax(b.element(texel, index), -128.0), 127.0), LEVEL_STEPS));
            let [unclamped, clamped] =
                [1, 0].map(|index| b.inst(Op::FToS, Type::I32, Immediate::None, &[steps(index)]));
            return (texel, [unclamped, clamped, b.i32(0), b.i32(0)]);
        }
        (texel, [0, 1, 2, 3].map(|index| b.element(texel, index)))
    }

    /// TXD. Its first group is the handle, the coordinates, and one word of layer and offsets; its second the gradients.
    fn sample_with_gradients(&mut self, i: &Instruction, t: TextureOperands) -> Lifted<[Value; 4]> {
        let b = self.b;
        let axes = t.shape.coordinates();
        let is_clamped = i.flag(Field::LevelClamp);
        if axes == 3 {
            return Err("the hardware has gradients for one and two dimensions only");
        }
        let mut first = Groups { registers: [i.register(Field::RegA); 2], split: u32::MAX, taken: 0 };
        let handle = if i.flag(Field::Bindless) { self.read(first.take(), Type::I32) } else { self.handle(i)? };
        let mut operands = ImageOperands::default().with(Role::Image, handle).with(Role::Sampler, handle);
        for axis in 0..axes {
            let gradients = i.register(Field::RegB).plus(2 * axis as u32);
            operands[Role::COORDINATES[axis]] = Some(self.read(first.take(), Type::F32));
            operands[Role::DX[axis]] = Some(self.read(gradients, Type::F32));
            operands[Role::DY[axis]] = Some(self.read(gradients.plus(1), Type::F32));
        }
        let word = self.read(first.take(), Type::I32);
        let layer_bits = if is_clamped { 12 } else { 16 };
        operands[Role::Layer] = t.shape.arrayed.then(|| b.extract_u(word, 0, layer_bits));
        operands[Role::MinLevel] = is_clamped.then(|| self.fixed_point_level(b.shr_u(word, 20)));
        if t.offsets != 0 {
            self.add_offsets(&mut operands, axes, word, layer_bits, Op::Sample);
        }
        Ok(self.texel(Op::Sample, ImageAccess { shape: Some(t.shape), ..ImageAccess::default() }, &operands).1)
    }

    /// TXQ. It does not say what kind of texture it asks about.
    pub(super) fn query_texture(&mut self, i: &Instruction) -> Lifted {
        let b = self.b;
        let mask = i.get(Field::Mask);
        let mut register = i.register(Field::RegA);
        let handle = if i.flag(Field::Bindless) {
            let handle = self.read(register, Type::I32);
            register = register.plus(1);
            handle
        } else {
            self.handle(i)?
        };
        let operands = ImageOperands::default().with(Role::Image, handle);
        let query = |op: Op, ty: Type, operands: &ImageOperands| b.image(op, ty, ImageAccess::default(), operands);
        let answers = if i.flag(Field::PositionQuery) {
            if mask != 1 {
                return Err("a sample's position is one word");
            }
            let count = query(Op::ImageSamples, Type::I32, &operands);
            let sample = self.read(register, Type::I32);
            [self.standard_sample_offset(count, sample); 4]
        } else if i.flag(Field::TypeQuery) {
            if mask & !4 != 0 {
                return Err("hosts give only the sample count of a texture's type");
            }
            [query(Op::ImageSamples, Type::I32, &operands); 4]
        } else {
            let size = query(Op::ImageSize, Type::I32x4, &operands.with(Role::Level, self.read(register, Type::I32)));
            // A dimension that the texture lacks has one texel.
            let side = |axis: usize| b.umax(b.element(size, axis), u32::from(axis > 0));
            [side(0), side(1), side(2), query(Op::ImageLevels, Type::I32, &operands)]
        };
        self.set_texel(i, mask, answers);
        Ok(())
    }

    /// A sample's offset from its pixel's centre, in 1/4096 of a pixel: x in the low half and y in the high one.
    /// The host drew the texture, and both Vulkan and Metal put samples at the standard positions.
    fn standard_sample_offset(&self, count: Value, sample: Value) -> Value {
        let b = self.b;
        let index = self.b.iadd(count, sample);
        let word = STANDARD_POSITIONS.as_chunks().0.iter().zip(0u32..).fold(b.i32(0), |others, (&bytes, number)| {
            b.select(b.ieq(b.shr_u(index, 2), number), u32::from_le_bytes(bytes), others)
        });
        let position = b.shr_u(word, b.shl(index, 3));
        let [x, y] = [4, 0].map(|start| b.shl(b.isub(b.extract_u(position, start, 4), 8), 8));
        b.or(b.and(x, 0xffff), b.shl(y, 16))
    }

    /// Writes the components in `mask` side by side. With a second result register, the first takes two.
    pub fn set_texel(&mut self, i: &Instruction, mask: u32, texel: [Value; 4]) {
        let mut values = [self.b.float(Type::F32, 0.0); 4];
        let mut count = 0;
        for component in (0..4).filter(|component| mask >> component & 1 != 0) {
            (values[count], count) = (texel[component], count + 1);
        }
        let first = i.register(Field::Dst);
        let second = i.register(Field::Dst2);
        let mut in_first = 2;
        if i.flag(Field::Packed) {
            let pair = |start: usize| [values[start], values[start + 1]].map(|value| self.b.cast(value, Type::F32));
            [values[0], values[1]] = [0, 2].map(|start| self.pack_halves(pair(start), Rounding::Nearest));
            (count, in_first) = (count.div_ceil(2), 1);
        }
        let (early, late) = values[..count].split_at(if second.is_zero() { count } else { in_first.min(count) });
        self.write_all(first, early);
        self.write_all(second, late);
    }
}
