//! Makes up a word for each [`Role`].

use shaderlift_host::abi::TEXTURE_ID_BITS;
use shaderlift_host::reflection::ImageShape;

use super::roles::{Purpose, Role};
use super::textures;

/// The size that every made-up buffer claims. Its memory comes into being where it is used.
pub(super) const BUFFER_BYTES: u32 = 0x4000;
/// Pointers lie this many times 4 GiB apart, so that no offset leads from one to another.
const POINTER_SPACING: u32 = 4;
/// Pointers of 32 bits lie 2 to this power apart.
const SHORT_POINTER_BITS: u32 = 20;
const RECORD_BYTES: u32 = 64;

// Fields of RDNA2's descriptors, each in its word.
const IDENTITY_SELECTS: u32 = 0o7654;
const RGBA32_FLOAT: u32 = 77;
const CHECKS_INDEX: u32 = 1 << 28;
const CHECKS_OFFSET: u32 = 3 << 28;
const COMPARES_LESS_OR_EQUAL: u32 = 3 << 12;
const ALL_LEVELS: u32 = 0xfff << 12;
const NEAREST_LEVEL: u32 = 1 << 26;

/// The kind of numbers that one set of inputs has. Each set has another, so that branches go both ways.
#[derive(Clone, Copy)]
struct Style {
    /// The shares of floats that are negative, and that are above 1.
    negative: f32,
    large: f32,
    max_integer: u32,
    /// The share of the words that are compared with a constant which lie at or near it.
    hinted: f32,
    has_sized_buffers: bool,
    has_flat_textures: bool,
}

pub(super) struct WordMaker {
    pub random: fastrand::Rng,
    style: Style,
    /// How many pointers, and how many images, have been made up.
    pointers: u32,
    images: u32,
}

impl WordMaker {
    /// Set number 0 has the tamest numbers, which are the likeliest to give finite results.
    pub fn new(seed: u64, number: usize) -> Self {
        let style = Style {
            negative: [0.05, 0.2, 0.0, 0.35, 0.1][number % 5],
            large: [0.0, 0.15, 0.3][number % 3],
            max_integer: [4, 2, 8, 16][number % 4],
            hinted: if number == 0 { 0.0 } else { 0.5 },
            has_sized_buffers: number % 4 != 3,
            has_flat_textures: number % 2 == 1,
        };
        Self { random: fastrand::Rng::with_seed(seed.wrapping_add(number as u64)), style, pointers: 0, images: 0 }
    }

    /// Keeps its floats between 0 and 1.
    pub fn tamed(self) -> Self {
        Self { style: Style { negative: 0.0, large: 0.0, ..self.style }, ..self }
    }

    /// Whether an integer that follows a pointer is taken for the size of its buffer.
    pub fn has_sized_buffers(&self) -> bool {
        self.style.has_sized_buffers
    }

    pub fn has_flat_textures(&self) -> bool {
        self.style.has_flat_textures
    }

    pub fn word(&mut self, purpose: &Purpose) -> u32 {
        let hint = self.random.choice(&purpose.hints).copied().filter(|_| self.random.f32() < self.style.hinted);
        match (purpose.role, hint) {
            (Role::Float, Some(hint)) => self.float_near(f32::from_bits(hint)).to_bits(),
            (Role::Integer | Role::Unknown, Some(hint)) => {
                hint.saturating_add_signed([0, 0, 1, -1][self.random.usize(..4)])
            }
            (Role::Unknown | Role::Float, _) => self.float(),
            (Role::Double, _) => (f64::from(f32::from_bits(self.float())).to_bits() >> 32) as u32,
            (Role::Integer, _) => self.integer(),
            (Role::Offset | Role::Buffer { word: 0, .. }, _) => 16 * self.random.u32(..4),
            (Role::PointerHigh, _) => self.pointer_high(),
            (Role::ShortPointer, _) => self.pointer_high() << SHORT_POINTER_BITS,
            (Role::ConstantHandle, _) => self.pointer_high() | (BUFFER_BYTES / 16) << 13,
            (Role::Handle, _) => self.image_number() * (1 | 1 << TEXTURE_ID_BITS),
            (Role::Buffer { word, is_indexed }, _) => self.buffer_word(word, is_indexed),
            (Role::Image { word, shape }, _) => self.image_word(word, shape),
            (Role::Sampler { word, compares }, _) => {
                [if compares { COMPARES_LESS_OR_EQUAL } else { 0 }, ALL_LEVELS, NEAREST_LEVEL, 0][usize::from(word)]
            }
        }
    }

    /// A single of moderate size, each half of which is a half of moderate size too.
    pub fn float(&mut self) -> u32 {
        let scale = if self.random.f32() < self.style.large { 8.0 } else { 1.0 };
        let sign = if self.random.f32() < self.style.negative { -1.0 } else { 1.0 };
        let number = sign * scale * (0.1 + 0.9 * self.random.f32());
        number.to_bits() & 0xffff_0000 | self.random.u32(0x3400..0x3c00)
    }

    pub fn integer(&mut self) -> u32 {
        // Loops and flags do most with numbers that are not 0.
        self.random.u32(..=self.style.max_integer).max(self.random.u32(..=self.style.max_integer))
    }

    fn float_near(&mut self, hint: f32) -> f32 {
        let distance = hint.abs().max(0.5) * self.random.f32();
        hint + [0.0, distance, -distance][self.random.usize(..3)]
    }

    fn pointer_high(&mut self) -> u32 {
        self.pointers += 1;
        self.pointers * POINTER_SPACING
    }

    fn image_number(&mut self) -> u32 {
        self.images = self.images % 0xfff + 1;
        self.images
    }

    fn buffer_word(&mut self, word: u8, is_indexed: bool) -> u32 {
        match (word, is_indexed) {
            (1, true) => self.pointer_high() & 0xffff | RECORD_BYTES << 16,
            (1, false) => self.pointer_high() & 0xffff,
            (2, true) => BUFFER_BYTES / RECORD_BYTES,
            (2, false) => BUFFER_BYTES,
            _ => IDENTITY_SELECTS | RGBA32_FLOAT << 12 | if is_indexed { CHECKS_INDEX } else { CHECKS_OFFSET },
        }
    }

    /// A host goes by the address and the selects alone. The rest is for code that reads an image's size from here.
    fn image_word(&mut self, word: u8, shape: ImageShape) -> u32 {
        let [last_column, last_row] = textures::SIZE.map(|side| side - 1);
        let kind = match shape {
            ImageShape::D1 | ImageShape::Buffer => 8,
            ImageShape::D3 => 10,
            ImageShape::Cube | ImageShape::CubeArray => 11,
            ImageShape::D1Array => 12,
            ImageShape::D2Array => 13,
            _ => 9,
        };
        match word {
            0 => self.image_number() << 8,
            1 => RGBA32_FLOAT << 20 | (last_column & 3) << 30,
            2 => last_column >> 2 | last_row << 14,
            _ => IDENTITY_SELECTS | (textures::LEVELS - 1) << 16 | kind << 28,
        }
    }
}
