//! Image instructions: their descriptors and results, and the accesses that use no sampler.
//!
//! An instruction has its descriptors in SGPRs, but a host must bind images before the shader runs. So each access is
//! built without an image, and an [`ImageNote`] keeps the descriptor's words. Once the program is lifted, those words
//! are traced to a place that the host can read. If that fails, the program is lifted again, and the access then looks
//! its descriptor up in a hash table that the host keeps.

use shaderlift_host::abi::root;
use shaderlift_host::descriptors::table;
use shaderlift_ir::{
    AtomicOp, Builder, Class, Dimension, ImageAccess, ImageOperands, Op, Role, Rounding, Shape, Space, Type, Value,
    View,
};
use shaderlift_passes::support::words::root_address;

use super::Lifter;
use super::convert::half_bits_to_single;
use super::texels::{apply_selects, undo_selects};
use super::words::{Words, from_integer, from_vector, no_words, words_from};
use crate::Error;
use crate::rdna2::decode::fields::Mimg;
use crate::rdna2::decode::{Instruction, Operand, sgpr_quad, vgpr};
use crate::rdna2::table::{Action, Image, Kind, Update, sampling};

/// The bits of each word of a descriptor that `shaderlift_host::descriptors` gives a meaning. The others tune the
/// guest's caches, compression and precision, and no host has them.
const IMAGE_BITS_IN_USE: [u32; 8] = [u32::MAX, u32::MAX, u32::MAX, u32::MAX, u32::MAX, 0, 0, 0];
const SAMPLER_BITS_IN_USE: [u32; 4] = [0x6010_ffff, 0x00ff_ffff, 0x0cf0_3fff, table::SAMPLER_LAST_WORD];

/// How the name of each helper that looks a descriptor up begins.
pub const FIND_DESCRIPTOR: &str = "find_descriptor";

/// How an access departs from the usual, in which the host binds its image and its sampler as a texture.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct ImageChoice {
    pub looks_up_image: bool,
    pub looks_up_sampler: bool,
    /// The access reads an image that the program also writes, so it must read it as a storage image.
    pub is_storage: bool,
    /// The class of the texels, if the access has 16-bit data. That decides how they are narrowed and widened.
    pub half_class: Class,
}

/// An image instruction of the IR, with the words of its descriptors.
pub struct ImageNote {
    pub access: Value,
    pub image: [Value; 8],
    /// How many words of `image` the descriptor has.
    pub image_words: usize,
    pub sampler: Option<Words>,
    pub has_half_data: bool,
}

/// An access whose operands are being collected.
pub(super) struct PendingAccess {
    pub access: ImageAccess,
    pub shape: Shape,
    pub operands: ImageOperands,
    image: [Value; 8],
    image_words: usize,
    sampler: Option<Words>,
    has_half_data: bool,
}

/// Reads an instruction's address operands, one after another. Each takes a word or half of one.
pub(super) struct AddressReader<'a, 'b> {
    lifter: &'a Lifter<'b>,
    pub inst: &'a Instruction,
    halves_read: usize,
}

impl<'a, 'b> AddressReader<'a, 'b> {
    pub fn new(lifter: &'a Lifter<'b>, inst: &'a Instruction) -> Self {
        Self { lifter, inst, halves_read: 0 }
    }

    /// Skips the rest of a word of which only one half has been read.
    pub fn align(&mut self) {
        self.halves_read = self.halves_read.next_multiple_of(2);
    }

    /// Returns the next operand as an `i32` or an `f32`.
    pub fn read(&mut self, ty: Type, is_half: bool) -> Value {
        let b = self.lifter.b;
        // Where the instruction lists too few registers, this names none, and the read refuses it.
        let register = self.inst.image_address(self.halves_read / 2).unwrap_or(Operand::MAX);
        let word = self.lifter.read_active(register, ty);
        if !is_half {
            self.halves_read += 2;
            return b.cast(word, ty);
        }
        let start = 16 * (self.halves_read % 2) as u32;
        self.halves_read += 1;
        let bits = b.extract_u(b.cast(word, Type::I32), start, 16);
        if ty == Type::F32 { half_bits_to_single(b, bits) } else { bits }
    }

    /// Returns the next operand of those whose size the instruction's A16 bit gives.
    pub fn read_address(&mut self, ty: Type) -> Value {
        self.read(ty, self.inst.mimg().a16())
    }
}

/// Builds the body of the helper that finds a descriptor in the host's table. Returns its entry, or an empty one.
///
/// The table uses linear probing. Its first entry holds the mask for an entry's number, and a key of zero marks an
/// empty entry.
fn find_descriptor(b: &Builder, words: &[Value]) -> Value {
    let mut hash = b.i64(words.len() as u64);
    for &word in words {
        let product = b.imul(b.xor(hash, b.zext(word)), b.i64(table::MULTIPLIER));
        hash = b.xor(product, b.shr_u(product, 32));
    }
    let key = b.or(hash, 1);
    let table_address = root_address(b, root::DESCRIPTOR_TABLE);
    let mask = b.read(Space::Host, Type::I32, table_address);

    let probe = b.variables(1);
    b.set(probe, b.high(key));
    b.begin_loop();
    let number = b.and(b.get(probe, Type::I32), mask);
    let entry_offset = b.imul(b.iadd(number, 1), table::ENTRY_BYTES);
    let entry = b.read(Space::Host, Type::I32x4, b.iadd(table_address, b.zext(entry_offset)));
    let entry_key = b.pack(b.element(entry, 0), b.element(entry, 1));
    b.break_when(b.or(b.ieq(entry_key, key), b.ieq(entry_key, 0)));
    b.set(probe, b.iadd(number, 1));
    b.end_loop();
    entry
}

/// Returns a descriptor's word as it was before the code set or cleared bits of it that are not in use.
///
/// Compilers do that to work around faults of the guest, and it would hide where the word was loaded from.
fn without_idle_patch(b: &Builder, mut word: Value, bits_in_use: u32) -> Value {
    loop {
        let def = b.def(word);
        let changed_bits = match def.op {
            Op::And => b.known(def.arg(1)).map(|mask| !mask),
            Op::Or => b.known(def.arg(1)),
            _ => None,
        };
        if changed_bits.is_none_or(|bits| bits as u32 & bits_in_use != 0) {
            return word;
        }
        word = def.arg(0);
    }
}

/// Returns the shape of the image that an instruction accesses. Without a sampler, a cube is an array of its faces.
fn shape_of(mimg: &Mimg, is_sampled: bool) -> Shape {
    let (dimension, arrayed) = match mimg.dim() {
        Mimg::DIM_1D => (Dimension::D1, false),
        Mimg::DIM_1D_ARRAY => (Dimension::D1, true),
        Mimg::DIM_3D => (Dimension::D3, false),
        Mimg::DIM_CUBE if is_sampled => (Dimension::Cube, false),
        Mimg::DIM_CUBE | Mimg::DIM_2D_ARRAY | Mimg::DIM_2D_MSAA_ARRAY => (Dimension::D2, true),
        _ => (Dimension::D2, false),
    };
    let multisampled = matches!(mimg.dim(), Mimg::DIM_2D_MSAA | Mimg::DIM_2D_MSAA_ARRAY);
    Shape { dimension, arrayed, multisampled }
}

/// The view for an access to a texel's bits. Its texels are taken to have the words that the mask reaches.
fn packed_view(mimg: &Mimg) -> View {
    let words = (mimg.dmask() | 1).ilog2() + 1;
    View::Raw(4 * words.next_power_of_two() as u8)
}

impl Lifter<'_> {
    pub(super) fn image_choice(&self, inst: &Instruction) -> ImageChoice {
        self.choices.images.get(&inst.offset).copied().unwrap_or_default()
    }

    /// Reads an instruction's descriptors, and looks them up if an earlier lift could not trace them.
    fn begin_access(&self, inst: &Instruction, is_sampled: bool) -> PendingAccess {
        let b = self.b;
        let mimg = inst.mimg();
        let first = sgpr_quad(mimg.srsrc());
        let image_words = if mimg.r128() { 4 } else { 8 };
        let image: [Value; 8] =
            std::array::from_fn(
                |index| if index < image_words { self.word(first + index as Operand) } else { b.i32(0) },
            );
        let image = std::array::from_fn(|index| without_idle_patch(b, image[index], IMAGE_BITS_IN_USE[index]));
        let sampler = if is_sampled { Some(self.sampler_words(inst)) } else { None };

        let choice = self.image_choice(inst);
        let look_up = |words: &[Value]| {
            let name = format!("{FIND_DESCRIPTOR}_{}", words.len());
            let entry = self.helpers.call_routine(b, &name, words, |b, _, words| Some(find_descriptor(b, words)));
            b.element(entry, 2)
        };
        let mut operands = ImageOperands::default();
        if self.setup.is_literal {
            operands[Role::Image] = Some(b.vector(&image[..4]));
        } else if choice.looks_up_image {
            operands[Role::Image] = Some(look_up(&image));
        }
        if self.setup.is_literal {
            operands[Role::Sampler] = sampler.map(|words| b.vector(&words));
        } else if let Some(mut words) = sampler
            && choice.looks_up_sampler
        {
            words[3] = b.and(words[3], table::SAMPLER_LAST_WORD);
            operands[Role::Sampler] = Some(look_up(&words));
        }
        let shape = shape_of(&mimg, is_sampled);
        PendingAccess {
            access: ImageAccess::default(),
            shape,
            operands,
            image,
            image_words,
            sampler,
            has_half_data: mimg.d16(),
        }
    }

    fn sampler_words(&self, inst: &Instruction) -> Words {
        let b = self.b;
        let patched = self.words(sgpr_quad(inst.mimg().ssamp()), 4);
        let mut words = words_from(b, 4, |index| without_idle_patch(b, patched[index], SAMPLER_BITS_IN_USE[index]));
        let is_a_form = matches!(
            inst.opcode.action,
            Action::Image(Image::Sample(flags) | Image::Gather(flags)) if flags & sampling::A_FORM != 0
        );
        // Code with such a form ORs bits into a part of the last word that no sampler uses. That would hide where the
        // word was loaded from, so the OR is skipped.
        let last = b.def(words[3]);
        if is_a_form && last.op == Op::Or {
            let is_loaded = |word: &Value| matches!(b.def(*word).op, Op::Read | Op::Element | Op::Phi);
            words[3] = last.args().iter().copied().find(is_loaded).unwrap_or(words[3]);
        }
        words
    }

    /// Builds an image instruction of the IR, and notes its descriptors.
    pub(super) fn build_access(&self, op: Op, ty: Type, pending: &PendingAccess) -> Value {
        let &PendingAccess { access, shape, ref operands, image, image_words, sampler, has_half_data } = pending;
        let access = self.b.image(op, ty, ImageAccess { shape: Some(shape), ..access }, operands);
        self.notes.borrow_mut().images.push(ImageNote { access, image, image_words, sampler, has_half_data });
        access
    }

    /// Returns the sides of the first level of a texture that is being sampled, as floats.
    pub(super) fn sides_of(&self, sampled: &PendingAccess) -> [Value; 3] {
        let b = self.b;
        let mut operands = ImageOperands::default();
        operands[Role::Image] = sampled.operands[Role::Image];
        operands[Role::Level] = Some(b.i32(0));
        let query = PendingAccess { access: ImageAccess::default(), operands, sampler: None, ..*sampled };
        let size = self.build_access(Op::ImageSize, Type::I32x4, &query);
        [0, 1, 2].map(|axis| b.int_to_float(Type::F32, false, b.element(size, axis), Rounding::Nearest))
    }

    /// Builds an access that returns four components.
    pub(super) fn build_texel_access(&self, op: Op, pending: &PendingAccess) -> Words {
        from_vector(self.b, self.build_access(op, Type::F32x4, pending), 4)
    }

    /// Lifts the `tfe` or `lwe` bit. The register behind the results is written only on a fault, and code clears it first.
    pub(super) fn leave_fault_status(&self) {
        self.record_loss("no access to a partly resident resource reports a fault or a missing level");
    }

    /// Lifts a MIMG instruction.
    pub(super) fn image(&self, inst: &Instruction, operation: Image) {
        let mimg = inst.mimg();
        if mimg.tfe() || mimg.lwe() {
            self.leave_fault_status();
        }
        let is_sampled = matches!(operation, Image::Sample(_) | Image::Gather(_) | Image::GatherRow | Image::Lod);
        let mut pending = self.begin_access(inst, is_sampled);
        let addresses = &mut AddressReader::new(self, inst);
        let texel = match operation {
            Image::Sample(flags) => self.sample(pending, addresses, flags),
            Image::Gather(flags) => return self.gather(pending, addresses, flags),
            Image::GatherRow => return self.gather_row(pending, addresses),
            Image::Lod if !self.setup.is_pixel() => {
                return self.refuse(Error::unsupported("a level query outside a pixel program is not supported"));
            }
            Image::Lod => self.query_lod(pending, addresses),
            Image::Size => self.image_size(inst, pending, addresses.read_address(Type::I32)),
            Image::Load(has_level) => {
                let is_storage = self.image_choice(inst).is_storage && !has_level;
                self.read_texel_address(&mut pending, addresses, has_level, is_storage.then_some(View::Formatted));
                pending.access.coherent = is_storage && mimg.glc();
                if is_storage {
                    apply_selects(self.b, &pending.image, self.build_texel_access(Op::ImageLoad, &pending))
                } else {
                    self.build_texel_access(Op::Fetch, &pending)
                }
            }
            Image::Store(has_level) => {
                self.read_texel_address(&mut pending, addresses, has_level, Some(View::Formatted));
                let mut texel = self.read_texel(inst);
                // The host checks the selects of a slot, but cannot know which image of a heap is picked.
                if self.setup.reorders_stores || self.image_choice(inst).looks_up_image {
                    texel = undo_selects(self.b, &pending.image, texel);
                }
                pending.operands[Role::Data] = Some(self.b.vector(&texel));
                return self.when_active(|| {
                    self.build_access(Op::ImageStore, Type::Void, &pending);
                });
            }
            Image::LoadSamples => self.load_samples(pending, addresses),
            Image::LoadPacked(has_level) | Image::LoadPackedSigned(has_level) => {
                if matches!(operation, Image::LoadPackedSigned(_)) {
                    self.record_loss("a packed texel is taken to fill whole words, so its sign is not extended");
                }
                self.read_texel_address(&mut pending, addresses, has_level, Some(packed_view(&mimg)));
                pending.access.coherent = mimg.glc();
                from_vector(self.b, self.build_access(Op::ImageLoad, Type::I32x4, &pending), 4)
            }
            Image::StorePacked(has_level) => {
                self.read_texel_address(&mut pending, addresses, has_level, Some(packed_view(&mimg)));
                let words = self.read_texel(inst).map(|word| self.b.cast(word, Type::I32));
                pending.operands[Role::Data] = Some(self.b.vector(&words));
                return self.when_active(|| _ = self.build_access(Op::ImageStore, Type::Void, &pending));
            }
            Image::Atomic(update) => return self.image_atomic(pending, addresses, update),
        };
        self.write_texel(inst, texel);
    }

    /// Each bit of the mask asks for one sample, counted from the one that the address names.
    fn load_samples(&self, mut pending: PendingAccess, addresses: &mut AddressReader) -> Words {
        let b = self.b;
        self.read_texel_address(&mut pending, addresses, false, None);
        let Some(first) = pending.operands[Role::SampleIndex] else {
            self.refuse(Error::invalid("a load of samples needs a multisampled image"));
            return no_words(b);
        };
        self.record_loss("the order of the samples that image_msaa_load returns is not confirmed");
        words_from(b, 4, |index| {
            if !addresses.inst.mimg().has_component(index) {
                return b.undef(Type::F32);
            }
            pending.operands[Role::SampleIndex] = Some(b.iadd(first, index as u32));
            self.build_texel_access(Op::Fetch, &pending)[0]
        })
    }

    /// Reads the integer coordinates of a texel. `storage` is `None` for a fetch from a texture.
    fn read_texel_address(
        &self,
        pending: &mut PendingAccess,
        addresses: &mut AddressReader,
        has_level: bool,
        storage: Option<View>,
    ) {
        let b = self.b;
        let shape = pending.shape;
        let operands = &mut pending.operands;
        for &role in &Role::COORDINATES[..shape.coordinates()] {
            operands[role] = Some(addresses.read_address(Type::I32));
        }
        if shape.arrayed {
            operands[Role::Layer] = Some(addresses.read_address(Type::I32));
        }
        if shape.multisampled {
            operands[Role::SampleIndex] = Some(addresses.read_address(Type::I32));
        }
        let level = if has_level && !shape.multisampled { addresses.read_address(Type::I32) } else { b.i32(0) };
        if storage.is_some() && b.known(level) != Some(0) {
            self.record_loss("an access to a level of a storage image goes to the first level");
        }
        operands[Role::Level] = (storage.is_none() && !shape.multisampled).then_some(level);
        pending.access.storage = storage;
    }

    /// Returns the width, the height, the depth or number of layers, and the number of levels.
    fn image_size(&self, inst: &Instruction, mut pending: PendingAccess, level: Value) -> Words {
        let b = self.b;
        let shape = pending.shape;
        let is_storage = self.image_choice(inst).is_storage;
        pending.access.storage = is_storage.then_some(View::Formatted);
        let has_levels = !is_storage && !shape.multisampled;
        let levels = if has_levels { self.build_access(Op::ImageLevels, Type::I32, &pending) } else { b.i32(1) };
        pending.operands[Role::Level] = has_levels.then_some(level);
        let size = self.build_access(Op::ImageSize, Type::I32x4, &pending);
        let dimensions = shape.coordinates() + usize::from(shape.arrayed);
        words_from(b, 4, |index| match index {
            3 => levels,
            _ if index < dimensions => b.element(size, index),
            _ => b.i32(1),
        })
    }

    fn image_atomic(&self, mut pending: PendingAccess, addresses: &mut AddressReader, update: Update) {
        let b = self.b;
        let inst = addresses.inst;
        let mimg = inst.mimg();
        // The mask counts the words of all the operands, and so tells an atomic of 64 bits from one of 32.
        let operand_count = if update == Update::CompareSwap { 2 } else { 1 };
        let is_wide = mimg.dmask().count_ones() / operand_count == 2;
        let kind = match inst.opcode.result_kind() {
            Kind::U32 if is_wide => Kind::U64,
            Kind::I32 if is_wide => Kind::I64,
            Kind::F32 if is_wide => Kind::F64,
            kind => kind,
        };
        let data = vgpr(mimg.vdata());
        let atomic = self.read_atomic(update, kind, data, data + kind.words() as Operand);
        self.read_texel_address(&mut pending, addresses, false, Some(View::Raw(kind.bits() as u8 / 8)));

        let ty = b.ty(atomic.data);
        let mut apply = |op: AtomicOp, data: Value, expected: Value| {
            pending.access.atomic = op;
            pending.operands[Role::Data] = Some(data);
            pending.operands[Role::Expected] = (op == AtomicOp::CompareSwap).then_some(expected);
            self.build_access(Op::ImageAtomic, ty, &pending)
        };
        let old = self.words_when_active(kind.words(), || {
            let old = match atomic.native(b) {
                Some((op, data)) => apply(op, data, atomic.other),
                None => {
                    b.retry_swap(b.constant(ty, 0), |old| apply(AtomicOp::CompareSwap, atomic.new_value(b, old), old))
                }
            };
            from_integer(b, old)
        });
        if mimg.glc() {
            self.set_vectors(data, &old[..kind.words()]);
        }
    }
}
