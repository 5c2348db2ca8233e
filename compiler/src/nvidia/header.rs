//! The shader program header (SPH), which precedes graphics code and tells the hardware what the program needs.
//!
//! Its first five words are the same for every stage. The rest are maps of the attributes that the program reads and
//! writes, which have one layout for fragment shaders and another for the other stages.

use std::ops::Range;

use shaderlift_ir::{Interpolation, Primitive};

use super::attribute::address;

// The common fields, as ranges of bits.
const IS_PASSTHROUGH: Range<u32> = 24..25;
const LOCAL_MEMORY_LOW_SIZE: Range<u32> = 32..56;
const PER_PATCH_ATTRIBUTE_COUNT: Range<u32> = 56..64;
const LOCAL_MEMORY_HIGH_SIZE: Range<u32> = 64..88;
const THREADS_PER_INPUT_PRIMITIVE: Range<u32> = 88..96;
const OUTPUT_TOPOLOGY: Range<u32> = 120..124;
/// Later hardware keeps the count of per-patch attributes in two nibbles.
const PER_PATCH_COUNT_LOW: Range<u32> = 124..128;
const MAX_OUTPUT_VERTEX_COUNT: Range<u32> = 128..140;
const PER_PATCH_COUNT_HIGH: Range<u32> = 148..152;
/// The words that hold sizes.
const SIZE_WORDS: Range<usize> = 1..4;

// The values of the output topology.
const POINT_LIST: u32 = 1;
const LINE_STRIP: u32 = 6;
const TRIANGLE_STRIP: u32 = 7;

// The first bits of the maps of a stage before the rasterizer. Each has a bit for every attribute below `MAPPED_END`.
const INPUT_MAP: u32 = 160;
const OUTPUT_MAP: u32 = 400;
const MAPPED_END: u32 = 0x3c0;

// The first bits of a fragment shader's maps. Generic inputs, colours and texture coordinates have two bits each.
const PIXEL_GENERIC_MAP: u32 = 192;
const PIXEL_CLIP_DISTANCE_MAP: u32 = 464;
const PIXEL_READS_FOG: u32 = 474;
const PIXEL_TEXTURE_COORD_MAP: u32 = 480;
const PIXEL_TARGET_MAP: u32 = 576;
const PIXEL_WRITES_SAMPLE_MASK: u32 = 608;
const PIXEL_WRITES_DEPTH: u32 = 609;

// The values of a fragment shader's two bits for an input. Zero says that the input is unused.
const CONSTANT: u32 = 1;
const PERSPECTIVE: u32 = 2;
const SCREEN_LINEAR: u32 = 3;

const WORDS: usize = 20;

/// The part of the header that Maxwell and Ampere share.
#[derive(Clone, Copy, Default)]
pub(crate) struct Header([u32; WORDS]);

impl Header {
    /// Returns `None` if there are too few bytes.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let words: &[[u8; 4]; WORDS] = bytes.as_chunks().0.first_chunk()?;
        Some(Self(words.map(u32::from_le_bytes)))
    }

    /// Returns a field, which must lie within one word.
    fn field(&self, bits: Range<u32>) -> u32 {
        let word = self.0[bits.start as usize / 32];
        word >> (bits.start % 32) & ((1 << bits.len()) - 1)
    }

    fn bit(&self, bit: u32) -> bool {
        self.field(bit..bit + 1) != 0
    }

    /// Returns entry `index` of a map whose entries have `width` bits.
    fn entry(&self, map: u32, width: u32, index: u32) -> u32 {
        let start = map + width * index;
        self.field(start..start + width)
    }

    /// Returns the header of a vertex shader in two parts, which needs whatever either part needs.
    pub fn joined(mut self, other: &Self) -> Self {
        for (index, (word, &other)) in self.0.iter_mut().zip(&other.0).enumerate() {
            *word = if SIZE_WORDS.contains(&index) { other.max(*word) } else { other | *word };
        }
        self
    }

    /// Returns whether a geometry shader passes its input primitive on without emitting it.
    pub fn is_passthrough(&self) -> bool {
        self.field(IS_PASSTHROUGH) != 0
    }

    pub fn local_bytes(&self) -> u32 {
        self.field(LOCAL_MEMORY_LOW_SIZE) + self.field(LOCAL_MEMORY_HIGH_SIZE)
    }

    /// Returns how many words of patch space tessellation control writes, counting the levels.
    pub fn patch_words(&self) -> u32 {
        let from_nibbles = self.field(PER_PATCH_COUNT_HIGH) << 4 | self.field(PER_PATCH_COUNT_LOW);
        self.field(PER_PATCH_ATTRIBUTE_COUNT).max(from_nibbles)
    }

    /// Returns the number of a patch's output control points, or of a geometry shader's invocations.
    pub fn threads_per_primitive(&self) -> u32 {
        self.field(THREADS_PER_INPUT_PRIMITIVE)
    }

    pub fn output_primitive(&self) -> Option<Primitive> {
        match self.field(OUTPUT_TOPOLOGY) {
            POINT_LIST => Some(Primitive::Points),
            LINE_STRIP => Some(Primitive::Lines),
            TRIANGLE_STRIP => Some(Primitive::Triangles),
            _ => None,
        }
    }

    pub fn max_vertices(&self) -> u32 {
        self.field(MAX_OUTPUT_VERTEX_COUNT)
    }

    /// Returns whether a stage before the rasterizer receives the attribute at this address.
    pub fn reads(&self, at: u32) -> bool {
        at < MAPPED_END && self.bit(INPUT_MAP + at / 4)
    }

    /// Returns whether a stage before the rasterizer passes the attribute at this address on.
    pub fn writes(&self, at: u32) -> bool {
        at < MAPPED_END && self.bit(OUTPUT_MAP + at / 4)
    }

    /// Returns how a fragment shader's generic or fixed-function input is interpolated, if the shader receives it.
    pub fn interpolation(&self, at: u32) -> Option<Interpolation> {
        use address::*;
        let mode = match at {
            GENERIC..BACK_COLOURS => self.entry(PIXEL_GENERIC_MAP, 2, (at - GENERIC) / 4),
            FOG if self.bit(PIXEL_READS_FOG) => PERSPECTIVE,
            TEXTURE_COORDS..VIEWPORT_MASK => self.entry(PIXEL_TEXTURE_COORD_MAP, 2, (at - TEXTURE_COORDS) / 4),
            _ => return None,
        };
        match mode {
            CONSTANT => Some(Interpolation::Flat),
            PERSPECTIVE => Some(Interpolation::Perspective),
            SCREEN_LINEAR => Some(Interpolation::Linear),
            _ => None,
        }
    }

    /// Returns whether the generic or fixed-function attribute at this address is read or written.
    pub fn uses(&self, at: u32, is_fragment: bool) -> bool {
        if is_fragment { self.interpolation(at).is_some() } else { self.reads(at) || self.writes(at) }
    }

    /// Returns whether this address is that of a clip distance that a fragment shader receives.
    pub fn reads_clip_distance(&self, at: u32) -> bool {
        (address::CLIP_DISTANCES..address::POINT_COORD_S).contains(&at)
            && self.bit(PIXEL_CLIP_DISTANCE_MAP + (at - address::CLIP_DISTANCES) / 4)
    }

    /// Returns one bit for each component of a colour target that a fragment shader writes.
    pub fn target_components(&self, target: u32) -> u32 {
        self.entry(PIXEL_TARGET_MAP, 4, target)
    }

    pub fn writes_sample_mask(&self) -> bool {
        self.bit(PIXEL_WRITES_SAMPLE_MASK)
    }

    pub fn writes_depth(&self) -> bool {
        self.bit(PIXEL_WRITES_DEPTH)
    }
}
