//! The shader program header (SPH) that precedes graphics code, and the addresses of attributes.

use shaderlift_ir::{Interpolation, Primitive, Slot};

/// The part of the header that Maxwell and Ampere share.
#[derive(Clone, Copy, Default)]
pub(crate) struct Header([u32; Header::BYTES / 4]);

/// Attribute addresses that are no [`Slot`].
pub(crate) mod address {
    pub const PRIMITIVE_ID: u32 = 0x60;
    pub const POINT_SIZE: u32 = 0x6c;
    pub const POSITION: u32 = 0x70;
    pub const GENERIC: u32 = 0x80;
    pub const POINT_COORD: u32 = 0x2e0;
    pub const TESS_COORD: u32 = 0x2f0;
    pub const INSTANCE_ID: u32 = 0x2f8;
    pub const VERTEX_ID: u32 = 0x2fc;
    pub const VIEWPORT_MASK: u32 = 0x3a0;
    /// Three barycentric weights that are linear on the screen, then three with perspective.
    pub const LINEAR_WEIGHTS: u32 = 0x3a8;
    pub const WEIGHTS: u32 = 0x3b4;
    pub const WEIGHTS_END: u32 = 0x3c0;
    pub const FRONT_FACING: u32 = 0x3fc;
    pub const END: u32 = 0x400;
    pub const PATCH_GENERIC: u32 = 0x20;
    pub const PATCH_END: u32 = 0x200;
}

const INPUT_MAP: u32 = 160;
const OUTPUT_MAP: u32 = 400;
/// Each map has a bit for each attribute word below this address.
const MAPPED: u32 = 0x3c0;

impl Header {
    pub const BYTES: usize = 0x50;

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let words = bytes.get(..Self::BYTES)?.as_chunks().0;
        Some(Self(std::array::from_fn(|index| u32::from_le_bytes(words[index]))))
    }

    fn bits(&self, at: u32, width: u32) -> u32 {
        self.0[at as usize / 32] >> (at % 32) & ((1 << width) - 1)
    }

    /// The header of a vertex shader whose second part has the header `second`.
    pub fn joined(mut self, second: &Self) -> Self {
        for (index, (word, &other)) in self.0.iter_mut().zip(&second.0).enumerate() {
            *word = if matches!(index, 1..=3) { other.max(*word) } else { other | *word };
        }
        self
    }

    pub fn is_passthrough(&self) -> bool {
        self.bits(24, 1) != 0
    }

    pub fn local_bytes(&self) -> u32 {
        self.bits(32, 24) + self.bits(64, 24)
    }

    /// The words of patch space that tessellation control writes, levels included.
    pub fn patch_words(&self) -> u32 {
        // Later hardware keeps the count in two nibbles.
        self.bits(56, 8).max(self.bits(124, 4) | self.bits(148, 4) << 4)
    }

    /// A patch's control points out, or a geometry shader's invocations.
    pub fn threads(&self) -> u32 {
        self.bits(88, 8)
    }

    pub fn output_primitive(&self) -> Option<Primitive> {
        match self.bits(120, 4) {
            1 => Some(Primitive::Points),
            6 => Some(Primitive::Lines),
            7 => Some(Primitive::Triangles),
            _ => None,
        }
    }

    pub fn max_vertices(&self) -> u32 {
        self.bits(128, 12)
    }

    /// Whether a stage before the rasterizer is given this attribute.
    pub fn reads(&self, address: u32) -> bool {
        address < MAPPED && self.bits(INPUT_MAP + address / 4, 1) != 0
    }

    /// Whether a stage before the rasterizer passes this attribute on.
    pub fn writes(&self, address: u32) -> bool {
        address < MAPPED && self.bits(OUTPUT_MAP + address / 4, 1) != 0
    }

    /// How a fragment shader's generic or fixed-function input is interpolated, if it is given at all.
    pub fn interpolation(&self, address: u32) -> Option<Interpolation> {
        let mode = match address {
            0x80..0x2a0 => self.bits(192 + (address - 0x80) / 2, 2),
            0x2e8 => 2 * self.bits(474, 1),
            0x300..0x3a0 => self.bits(480 + (address - 0x300) / 2, 2),
            _ => 0,
        };
        [None, Some(Interpolation::Flat), Some(Interpolation::Perspective), Some(Interpolation::Linear)][mode as usize]
    }

    /// Whether a generic or fixed-function attribute is read or written.
    pub fn uses(&self, at: u32, is_fragment: bool) -> bool {
        if is_fragment { self.interpolation(at).is_some() } else { self.reads(at) || self.writes(at) }
    }

    /// Whether a fragment shader is given the clip distance at this address.
    pub fn reads_clip_distance(&self, address: u32) -> bool {
        (0x2c0..0x2e0).contains(&address) && self.bits(464 + (address - 0x2c0) / 4, 1) != 0
    }

    /// A bit for each component of a colour target that a fragment shader writes.
    pub fn target_components(&self, target: u32) -> u32 {
        self.bits(576 + 4 * target, 4)
    }

    pub fn writes_sample_mask(&self) -> bool {
        self.bits(608, 1) != 0
    }

    pub fn writes_depth(&self) -> bool {
        self.bits(609, 1) != 0
    }
}

/// The word of a stage's interface at an attribute address.
///
/// OpenGL's fixed-function attributes take generic locations from the top down, the same in every stage: four
/// colours, fog, then ten texture coordinates.
pub(crate) fn vertex_slot(address: u32) -> Option<Slot> {
    let word = |base: u32| ((address - base) / 4) as u8;
    let from_top = |first: u8, base: u32| Slot::Generic(4 * (first - word(base) / 4) + word(base) % 4);
    Some(match address {
        0x60 => Slot::PrimitiveId,
        0x64 => Slot::Layer,
        0x68 => Slot::Viewport,
        0x6c => Slot::PointSize,
        0x70..0x80 => Slot::Position(word(0x70)),
        0x80..0x280 => Slot::Generic(word(0x80)),
        0x280..0x2c0 => from_top(31, 0x280),
        0x2c0..0x2e0 => Slot::ClipDistance(word(0x2c0)),
        0x2e8 => from_top(27, 0x2e8),
        0x300..0x3a0 => from_top(26, 0x300),
        _ => return None,
    })
}

/// The word of a patch's interface at an address in patch space.
pub(crate) fn patch_slot(address: u32) -> Option<Slot> {
    let word = |base: u32| ((address - base) / 4) as u8;
    match address {
        0..0x10 => Some(Slot::TessOuter(word(0))),
        0x10..0x18 => Some(Slot::TessInner(word(0x10))),
        address::PATCH_GENERIC..address::PATCH_END => Some(Slot::Patch(word(address::PATCH_GENERIC))),
        _ => None,
    }
}
