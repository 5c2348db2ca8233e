//! RDNA2 descriptors: following a reflection's path to one, and reading its fields.
//!
//! Shaders decode buffer descriptors themselves. A host needs [`Image`] and [`Sampler`] to fill their slots.

mod fields;
pub mod table;

#[doc(hidden)]
pub use fields::{BUFFER_FIELDS, BufferField};

use crate::reflection::{ImageShape, NumberClass, Source, SourceKind};

impl Source {
    /// The words of the descriptor that this path leads to, given the user SGPRs and the word at each guest
    /// address. `N` is 8 for an image and otherwise 4. User SGPRs past the given ones read 0.
    pub fn descriptor<const N: usize>(&self, user_words: &[u32], memory: impl Fn(u64) -> u32) -> Option<[u32; N]> {
        let [first, count, ref rest @ ..] = self.operands;
        let (mut high, offsets) = match self.kind {
            SourceKind::Descriptor => (None, &rest[..]),
            SourceKind::ShortDescriptor => (Some(rest[0]), &rest[1..]),
            _ => return None,
        };
        let word = |place: Option<u64>, index: usize| match place {
            Some(address) => memory(address.wrapping_add(4 * index as u64)),
            None => user_words.get((first as usize).saturating_add(index)).copied().unwrap_or(0),
        };
        let place = offsets.get(..count as usize)?.iter().fold(None, |place, &offset| {
            let pointer = u64::from(word(place, 0)) | u64::from(high.take().unwrap_or_else(|| word(place, 1))) << 32;
            Some(pointer.wrapping_add(offset.into()) & !3)
        });
        Some(std::array::from_fn(|index| word(place, index)))
    }
}

/// The bits from `low` to `high`, which are at most 64 and span at most two words.
fn bits(words: &[u32], low: u32, high: u32) -> u64 {
    let word = |index: u32| u64::from(words.get(index as usize).copied().unwrap_or(0));
    (word(low / 32) | word(low / 32 + 1) << 32) >> (low % 32) & (u64::MAX >> (63 - (high - low)))
}

fn field(words: &[u32], low: u32, high: u32) -> u32 {
    bits(words, low, high) as u32
}

/// What a shader receives in one component of a texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Select {
    Zero,
    One,
    /// Of the format's components, from x at 0.
    Component(u8),
}

fn selects(words: &[u32]) -> [Select; 4] {
    [96, 99, 102, 105].map(|low| match field(words, low, low + 2) {
        1 => Select::One,
        number @ 4.. => Select::Component(number as u8 - 4),
        _ => Select::Zero,
    })
}

/// How a shader sees the numbers of one of the hardware's formats.
pub fn number_class(format: u32) -> NumberClass {
    const UNSIGNED: [u32; 14] = [5, 11, 18, 20, 27, 34, 41, 48, 54, 60, 62, 69, 72, 75];
    match format {
        _ if UNSIGNED.contains(&format) => NumberClass::Unsigned,
        _ if UNSIGNED.contains(&format.wrapping_sub(1)) => NumberClass::Signed,
        _ => NumberClass::Float,
    }
}

/// A V#.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Buffer {
    pub address: u64,
    pub stride: u32,
    pub records: u32,
    pub selects: [Select; 4],
    /// By the hardware's numbers.
    pub format: u32,
    pub is_swizzled: bool,
    pub adds_lane: bool,
    pub range_mode: u32,
}

impl Buffer {
    pub fn decode(words: &[u32; 4]) -> Self {
        Self {
            address: bits(words, 0, 47),
            stride: field(words, 48, 61),
            records: words[2],
            selects: selects(words),
            format: field(words, 108, 114),
            is_swizzled: field(words, 63, 63) == 1,
            adds_lane: field(words, 119, 119) == 1,
            range_mode: field(words, 124, 125),
        }
    }
}

/// A T#.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image {
    pub address: u64,
    /// By the hardware's numbers.
    pub format: u32,
    /// A cube may be an array of cubes.
    pub shape: ImageShape,
    /// The width, the height, and the depth or the number of the last layer plus one.
    pub size: [u32; 3],
    pub first_layer: u32,
    pub first_level: u32,
    /// Of a multisampled image, the logarithm of its samples.
    pub last_level: u32,
    pub min_level: Fixed,
    /// The host applies these to its view.
    pub selects: [Select; 4],
    /// 0 is linear.
    pub tiling: u32,
}

impl Image {
    /// `None` if the words describe no image, as a null descriptor's do.
    pub fn decode(words: &[u32; 8]) -> Option<Self> {
        use ImageShape::*;
        let shapes = [D1, D2, D3, Cube, D1Array, D2Array, D2Multisample, D2MultisampleArray];
        Some(Self {
            address: bits(words, 0, 39) << 8,
            format: field(words, 52, 60),
            shape: shapes[field(words, 124, 127).checked_sub(8)? as usize],
            size: [field(words, 62, 75) + 1, field(words, 78, 91) + 1, field(words, 128, 140) + 1],
            first_layer: field(words, 144, 156),
            first_level: field(words, 108, 111),
            last_level: field(words, 112, 115),
            min_level: Fixed(field(words, 40, 51) as i32),
            selects: selects(words),
            tiling: field(words, 116, 120),
        })
    }
}

/// A level, in 256ths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fixed(pub i32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Wrap {
    Repeat,
    Mirror,
    Edge,
    MirrorOnceEdge,
    HalfBorder,
    MirrorOnceHalfBorder,
    Border,
    MirrorOnceBorder,
}

/// An S#.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sampler {
    pub wrap: [Wrap; 3],
    pub max_anisotropy: u32,
    /// A bit for each outcome that passes: the reference is less (1), equal (2) or greater (4).
    pub compare: u32,
    pub is_unnormalised: bool,
    pub forces_srgb: bool,
    /// 0 blends, 1 takes the least texel and 2 the greatest.
    pub reduction: u32,
    pub min_level: Fixed,
    pub max_level: Fixed,
    pub bias: Fixed,
    pub magnifies_linearly: bool,
    pub minifies_linearly: bool,
    /// 0 reads one level only, 1 the nearest, and 2 blends.
    pub level_filter: u32,
    /// 0 is transparent black, 1 opaque black, 2 white, and 3 the entry `border_index` of the guest's table.
    pub border: u32,
    pub border_index: u32,
}

impl Sampler {
    pub fn decode(words: &[u32; 4]) -> Self {
        use Wrap::*;
        let wraps = [Repeat, Mirror, Edge, MirrorOnceEdge, HalfBorder, MirrorOnceHalfBorder, Border, MirrorOnceBorder];
        Self {
            wrap: [0, 3, 6].map(|low| wraps[field(words, low, low + 2) as usize]),
            max_anisotropy: 1 << field(words, 9, 11).min(4),
            compare: field(words, 12, 14),
            is_unnormalised: field(words, 15, 15) == 1,
            forces_srgb: field(words, 20, 20) == 1,
            reduction: field(words, 29, 30),
            min_level: Fixed(field(words, 32, 43) as i32),
            max_level: Fixed(field(words, 44, 55) as i32),
            bias: Fixed((words[2] << 18) as i32 >> 18),
            magnifies_linearly: field(words, 84, 84) == 1,
            minifies_linearly: field(words, 86, 86) == 1,
            level_filter: field(words, 90, 91),
            border: field(words, 126, 127),
            border_index: field(words, 96, 107),
        }
    }
}
