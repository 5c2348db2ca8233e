//! Image instructions. Their descriptors are noted here, and traced to their source once the program is lifted.

use shaderlift_host::abi::root;
use shaderlift_host::descriptors::table;
use shaderlift_ir::{
    AtomicOp, Builder, Comparison, Dimension, ImageAccess, ImageOperands, Immediate, Op, Role, Rounding, Shape, Space,
    Stage, Type, Value, View,
};

use super::atomic::split;
use super::integer::extend;
use super::{Lifter, Words, scatter, words_from};
use crate::rdna2::decode::{Instruction, Operand};
use crate::rdna2::table::sampling::*;
use crate::rdna2::table::{Image, Update};

/// How an access is made, where that is not the usual way.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct ImageChoice {
    pub looks_up_image: bool,
    pub looks_up_sampler: bool,
    /// A load reads an image that the program also writes, so not as a texture.
    pub is_storage: bool,
}

/// An image instruction of the IR, with the words of its descriptors.
pub struct ImageNote {
    pub access: Value,
    pub image: [Value; 8],
    pub image_words: usize,
    pub sampler: Option<Words>,
}

/// Reads an instruction's address words in turn.
struct Addresses<'a, 'b> {
    lifter: &'a Lifter<'b>,
    i: &'a Instruction,
    /// In halves of a word.
    position: usize,
}

impl Addresses<'_, '_> {
    fn next_word(&mut self) {
        self.position = self.position.next_multiple_of(2);
    }

    fn take(&mut self, ty: Type, is_half: bool) -> Value {
        let lifter = self.lifter;
        let b = self.lifter.b;
        let start = 16 * (self.position % 2) as u32;
        let register = self.i.image_address(self.position / 2).unwrap_or(Operand::MAX);
        let word = lifter.active(register, ty);
        self.position += if is_half { 1 } else { 2 };
        let half = || b.extract_u(b.cast(word, Type::I32), start, 16);
        match ty {
            _ if !is_half => b.cast(word, ty),
            Type::F32 => b.fconvert(ty, b.half_from_bits(half()), Rounding::Nearest),
            _ => half(),
        }
    }
}

/// The direction that a cube face's own axes point in: `s` and `t` across it, and `out` from it.
fn from_face(b: &Builder, face: Value, [s, t, out]: [Value; 3]) -> [Value; 3] {
    let flipped = |x: Value| b.select(b.ieq(b.and(face, 1), 0), x, b.fneg(x));
    let by_axis = |x: Value, y: Value, z: Value| b.select(b.ult(face, 2), x, b.select(b.ult(face, 4), y, z));
    [
        by_axis(flipped(out), s, flipped(s)),
        by_axis(b.fneg(t), flipped(out), b.fneg(t)),
        by_axis(flipped(b.fneg(s)), flipped(t), flipped(out)),
    ]
}

/// The index that the host's table gives for a descriptor's words, or 0.
fn look_up(b: &Builder, words: &[Value]) -> Value {
    let mix = |state: Value, &word: &Value| {
        let product = b.imul(b.xor(state, b.zext(word)), b.i64(table::MULTIPLIER));
        b.xor(product, b.shr_u(product, 32))
    };
    let key = b.or(words.iter().fold(b.i64(words.len() as u64), mix), 1);
    let root = |offset: u32| b.read(Space::Root, Type::I32, offset);
    let start = b.pack(root(root::DESCRIPTOR_TABLE), root(root::DESCRIPTOR_TABLE + 4));
    let last = b.read(Space::Host, Type::I32, start);
    let place = b.variables(1);
    b.set(place, b.high(key));
    b.begin_loop();
    let number = b.and(b.get(place, Type::I32), last);
    let entry = b.read(Space::Host, Type::I32x4, b.iadd(start, b.zext(b.imul(b.iadd(number, 1), table::ENTRY_BYTES))));
    let stored = b.pack(b.element(entry, 0), b.element(entry, 1));
    b.break_when(b.or(b.ieq(stored, key), b.ieq(stored, 0)));
    b.set(place, b.iadd(number, 1));
    b.end_loop();
    b.element(entry, 2)
}

/// One access as it is put together.
struct Site {
    access: ImageAccess,
    shape: Shape,
    operands: ImageOperands,
    note: ImageNote,
}

impl Lifter<'_> {
    fn site(&self, i: &Instruction, is_sampled: bool) -> Site {
        let b = self.b;
        let choice = self.image_choice(i);
        let dimension = match i.field(3, 5) {
            0 | 4 => Dimension::D1,
            2 => Dimension::D3,
            3 if is_sampled => Dimension::Cube,
            _ => Dimension::D2,
        };
        let arrayed = matches!((i.field(3, 5), is_sampled), (4 | 5 | 7, _) | (3, false));
        let first = 4 * i.field(48, 52) as Operand;
        let image_words = if i.flag(15) { 4 } else { 8 };
        let image = std::array::from_fn(|n| if n < image_words { self.word(first + n as Operand) } else { b.i32(0) });
        let mut sampler = is_sampled.then(|| self.words(4 * i.field(53, 57) as Operand, 4));
        if let Some([first, second, third, last]) = sampler.filter(|_| i.opcode.name.ends_with("_a")) {
            // Such code keeps scratch bits in a part of the last word that no sampler uses.
            let def = b.def(last);
            let is_loaded = |word: &&Value| matches!(b.def(**word).op, Op::Read | Op::Element | Op::Phi);
            let clean = def.args().iter().filter(|_| def.op == Op::Or).find(is_loaded).copied();
            sampler = Some([first, second, third, clean.unwrap_or(last)]);
        }
        let index = |words: &[Value]| {
            self.helpers.call(b, &format!("find_descriptor_{}", words.len()), words, |b, words| Some(look_up(b, words)))
        };
        let mut operands = ImageOperands::default();
        operands[Role::Image] = choice.looks_up_image.then(|| index(&image));
        operands[Role::Sampler] = sampler
            .filter(|_| choice.looks_up_sampler)
            .map(|[x, y, z, w]| index(&[x, y, z, b.and(w, table::SAMPLER_LAST_WORD)]));
        let access = ImageAccess::default();
        let note = ImageNote { access: image[0], image, image_words, sampler };
        Site { access, shape: Shape { dimension, arrayed, multisampled: i.field(3, 5) >= 6 }, operands, note }
    }

    fn image_choice(&self, i: &Instruction) -> ImageChoice {
        self.choices.images.get(&i.offset).copied().unwrap_or_default()
    }

    fn make(&self, op: Op, ty: Type, site: &Site) -> Value {
        let access = self.b.image(op, ty, ImageAccess { shape: Some(site.shape), ..site.access }, &site.operands);
        self.notes.borrow_mut().images.push(ImageNote { access, ..site.note });
        access
    }

    pub(super) fn image(&self, i: &Instruction, operation: Image) {
        if i.flag(16) || i.flag(17) {
            return self.fail("a fault status or level warning is not supported");
        }
        let b = self.b;
        let mut site = self.site(i, matches!(operation, Image::Sample(_) | Image::Gather(_) | Image::Lod));
        let mut addresses = Addresses { lifter: self, i, position: 0 };
        let texel = match operation {
            Image::Sample(flags) | Image::Gather(flags) => {
                self.sample_operands(&mut site, &mut addresses, flags);
                if operation == Image::Gather(flags) {
                    return self.gather(i, site, flags);
                }
                match flags & COMPARE {
                    0 => scatter(b, self.make(Op::Sample, Type::F32x4, &site), 4),
                    _ => [self.make(Op::Sample, Type::F32, &site); 4],
                }
            }
            Image::Lod if !matches!(self.launch.stage, Stage::Fragment(_)) => {
                return self.fail("a level query outside a pixel program is not supported");
            }
            Image::Lod => {
                self.sample_operands(&mut site, &mut addresses, 0);
                site.operands[Role::Layer] = None;
                scatter(b, self.make(Op::ImageLod, Type::F32x4, &site), 4)
            }
            Image::Size => self.image_size(i, site, addresses.take(Type::I32, i.flag(62))),
            Image::Load(has_level) => {
                let is_storage = self.image_choice(i).is_storage && !has_level;
                self.texel_operands(&mut site, &mut addresses, has_level, is_storage.then_some(View::Formatted));
                site.access.coherent = is_storage && i.flag(13);
                scatter(b, self.make(if is_storage { Op::ImageLoad } else { Op::Fetch }, Type::F32x4, &site), 4)
            }
            Image::Store(has_level) => {
                self.texel_operands(&mut site, &mut addresses, has_level, Some(View::Formatted));
                site.operands[Role::Data] = Some(b.vector(&self.stored_texel(i)));
                return self.when_active(|| _ = self.make(Op::ImageStore, Type::Void, &site));
            }
            Image::Atomic(update) => return self.image_atomic(i, site, &mut addresses, update),
        };
        let mut wanted = (0..4).filter(|&n| i.flag(8 + n as u32)).map(|n| texel[n]);
        self.write_texel(i, std::array::from_fn(|_| wanted.next()));
    }

    fn write_texel(&self, i: &Instruction, components: [Option<Value>; 4]) {
        let b = self.b;
        if !i.flag(63) {
            return (i.vgpr(40)..)
                .zip(components.into_iter().flatten())
                .for_each(|(register, value)| self.set_vector(register, value));
        }
        let half = |x: Value| b.half_bits(b.fconvert(Type::F16, b.cast(x, Type::F32), Rounding::Nearest));
        for (register, pair) in (i.vgpr(40)..).zip(components.chunks(2)) {
            if let Some(low) = pair[0] {
                self.set_vector(register, b.or(half(low), b.shl(pair[1].map_or(b.i32(0), half), 16)));
            }
        }
    }

    fn stored_texel(&self, i: &Instruction) -> Words {
        let b = self.b;
        words_from(b, 4, |n| match (i.field(8, 11) & ((1 << n) - 1)).count_ones() as Operand {
            _ if !i.flag(8 + n as u32) => b.float(Type::F32, 0.0),
            place if i.flag(63) => {
                let bits = b.shr_u(self.word(i.vgpr(40) + place / 2), 16 * u32::from(place % 2));
                b.fconvert(Type::F32, b.half_from_bits(bits), Rounding::Nearest)
            }
            place => b.cast(self.active(i.vgpr(40) + place, Type::F32), Type::F32),
        })
    }

    fn texel_operands(&self, site: &mut Site, addresses: &mut Addresses, has_level: bool, storage: Option<View>) {
        let b = self.b;
        let shape = site.shape;
        let is_half = addresses.i.flag(62);
        let extra = [shape.arrayed.then_some(Role::Layer), shape.multisampled.then_some(Role::SampleIndex)];
        for role in Role::COORDINATES[..shape.coordinates()].iter().copied().chain(extra.into_iter().flatten()) {
            site.operands[role] = Some(addresses.take(Type::I32, is_half));
        }
        let level = if has_level && !shape.multisampled { addresses.take(Type::I32, is_half) } else { b.i32(0) };
        if storage.is_some() && b.known(level) != Some(0) {
            self.lose("a store to a level of an image goes to the first level");
        }
        site.operands[Role::Level] = (storage.is_none() && !shape.multisampled).then_some(level);
        site.access.storage = storage;
    }

    fn sample_operands(&self, site: &mut Site, addresses: &mut Addresses, flags: u8) {
        let b = self.b;
        let i = addresses.i;
        let has = |flag: u8| flags & flag != 0;
        let is_cube = site.shape.dimension == Dimension::Cube;
        let is_half = i.flag(62);
        let axes = if is_cube { 2 } else { site.shape.coordinates() };
        let operands = &mut site.operands;
        if site.shape.multisampled || i.flag(12) {
            self.fail("sampling by texel coordinates or from a multisampled image is not supported");
        }
        if has(OFFSETS) {
            let packed = addresses.take(Type::I32, false);
            for (n, &role) in (0..).zip(&Role::OFFSETS[..axes]).filter(|_| !is_cube) {
                operands[role] = Some(extend(b, packed, 8 * n, 6, true));
            }
        }
        operands[Role::Bias] = has(BIAS).then(|| addresses.take(Type::F32, is_half));
        addresses.next_word();
        operands[Role::Reference] = has(COMPARE).then(|| addresses.take(Type::F32, false));
        for roles in [Role::DX, Role::DY].iter().filter(|_| has(GRADIENTS)) {
            for &role in &roles[..axes] {
                operands[role] = Some(addresses.take(Type::F32, has(HALF_GRADIENTS)));
            }
            addresses.next_word();
        }
        for &role in &Role::COORDINATES[..axes] {
            operands[role] = Some(addresses.take(Type::F32, is_half));
        }
        if is_cube || site.shape.arrayed {
            let slice = addresses.take(Type::F32, is_half);
            let number = b.inst(Op::FToU, Type::I32, Immediate::None, &[b.fmin(b.fmax(b.fround(slice), 0.0), 65535.0)]);
            // The slice of a cube is its face, plus 8 for each cube before it. Only an array needs that sum.
            site.shape.arrayed |= matches!(b.def(slice).op, Op::Fma | Op::FAdd);
            operands[Role::Layer] = site.shape.arrayed.then(|| if is_cube { b.shr_u(number, 3) } else { number });
            if is_cube {
                Self::restore_direction(b, b.and(number, 7), operands);
            }
        }
        operands[Role::Level] = match has(LEVEL) {
            true => Some(addresses.take(Type::F32, is_half)),
            false => has(LEVEL_ZERO).then(|| b.float(Type::F32, 0.0)),
        };
        operands[Role::MinLevel] = has(MIN_LEVEL).then(|| addresses.take(Type::F32, is_half));
        if !matches!(self.launch.stage, Stage::Fragment(_)) && !has(GRADIENTS | LEVEL | LEVEL_ZERO) {
            // The guest takes derivatives across each four lanes in any stage, and hosts only between pixels.
            let scale = operands[Role::Bias].take().map_or(b.float(Type::F32, 1.0), |bias| b.fexp2(bias));
            for (axis, coordinate) in Role::COORDINATES.map(|role| operands[role]).into_iter().flatten().enumerate() {
                let towards = |lane: u8| {
                    b.fmul(b.fsub(b.quad_broadcast(coordinate, lane), b.quad_broadcast(coordinate, 0)), scale)
                };
                (operands[Role::DX[axis]], operands[Role::DY[axis]]) = (Some(towards(1)), Some(towards(2)));
            }
        }
    }

    /// The guest has projected the direction on its face, to coordinates from 1 to 2.
    fn restore_direction(b: &Builder, face: Value, operands: &mut ImageOperands) {
        for (roles, centre, out) in [(Role::COORDINATES, -1.5, 0.5), (Role::DX, -0.0, 0.0), (Role::DY, -0.0, 0.0)] {
            if let (Some(s), Some(t)) = (operands[roles[0]], operands[roles[1]]) {
                let direction = from_face(b, face, [b.fadd(s, centre), b.fadd(t, centre), b.float(Type::F32, out)]);
                for (role, value) in roles.into_iter().zip(direction) {
                    operands[role] = Some(value);
                }
            }
        }
    }

    fn gather(&self, i: &Instruction, mut site: Site, flags: u8) {
        let b = self.b;
        if !matches!(site.shape.dimension, Dimension::D2 | Dimension::Cube) {
            return self.fail("a gather needs a 2D image or a cube");
        }
        let is_first = |level: Value| b.known(b.fcompare(Comparison::Eq, level, 0.0)) == Some(1);
        if !site.operands[Role::Level].is_some_and(is_first) {
            self.lose("a gather reads the first level");
        }
        for role in [Role::Level, Role::Bias, Role::MinLevel].into_iter().chain(Role::DX).chain(Role::DY) {
            site.operands[role] = None;
        }
        site.access.component = if flags & COMPARE == 0 { i.field(8, 11).trailing_zeros() as u8 & 3 } else { 0 };
        self.write_texel(i, scatter(b, self.make(Op::Gather, Type::F32x4, &site), 4).map(Some));
    }

    fn image_size(&self, i: &Instruction, mut site: Site, level: Value) -> Words {
        let b = self.b;
        let shape = site.shape;
        site.access.storage = self.image_choice(i).is_storage.then_some(View::Formatted);
        let has_levels = site.access.storage.is_none() && !shape.multisampled;
        let levels = if has_levels { self.make(Op::ImageLevels, Type::I32, &site) } else { b.i32(1) };
        site.operands[Role::Level] = has_levels.then_some(level);
        let size = self.make(Op::ImageSize, Type::I32x4, &site);
        let known = shape.coordinates() + usize::from(shape.arrayed);
        words_from(b, 4, |n| match n {
            3 => levels,
            _ if n < known => b.element(size, n),
            _ => b.i32(1),
        })
    }

    fn image_atomic(&self, i: &Instruction, mut site: Site, addresses: &mut Addresses, update: Update) {
        use crate::rdna2::table::Kind::*;
        let b = self.b;
        let words = i.field(8, 11).count_ones() >> u32::from(update == Update::CompareSwap);
        let kind = match (i.opcode.kinds[0], words) {
            (U32, 2) => U64,
            (I32, 2) => I64,
            (F32, 2) => F64,
            (kind, _) => kind,
        };
        let atomic = self.atomic_operands(update, kind, i.vgpr(40), i.vgpr(40) + kind.words() as Operand);
        self.texel_operands(&mut site, addresses, false, Some(View::Raw(kind.bits() as u8 / 8)));
        let ty = b.ty(atomic.data);
        let mut apply = |op: AtomicOp, data: Value, expected: Value| {
            (site.access.atomic, site.operands[Role::Data]) = (op, Some(data));
            site.operands[Role::Expected] = (op == AtomicOp::CompareSwap).then_some(expected);
            self.make(Op::ImageAtomic, ty, &site)
        };
        let old = self.guarded(kind.words(), || match atomic.native(b) {
            Some((op, data)) => split(b, apply(op, data, atomic.other)),
            None => split(
                b,
                b.retry_swap(b.constant(ty, 0), |old| apply(AtomicOp::CompareSwap, atomic.updated(b, old), old)),
            ),
        });
        if i.flag(13) {
            self.set_vectors(i.vgpr(40), &old[..kind.words()]);
        }
    }
}
