//! RDNA2 descriptors: following a reflection's path to one, and reading its fields.
//!
//! A host needs [`Image`] and [`Sampler`] to fill their slots, and [`Sources`] for those of buffers and constants.

mod addressing;
mod fields;
mod levels;
mod sources;
pub mod table;

pub use addressing::PlacedBuffer;
#[doc(hidden)]
pub use fields::{BUFFER_FIELDS, BufferField};
pub use levels::SamplerLevels;
pub use sources::Sources;

use crate::reflection::{ImageShape, NumberClass, Source, SourceKind};

/// The bits of a scalar load's base address that count. Drivers extend the sign of a 48-bit address above them.
#[doc(hidden)]
pub const POINTER_BITS: u64 = 0xffff_ffff_fffc;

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
            Some((pointer & POINTER_BITS) + u64::from(offset & !3))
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
    /// The constant 0.
    Zero,
    /// The constant 1.
    One,
    /// One of the format's components, where x is 0.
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

/// A V#: the descriptor of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Buffer {
    /// The guest address of its first record.
    pub address: u64,
    /// The bytes from one record to the next.
    pub stride: u32,
    /// The limit of its range check, in records or in bytes as `range_mode` says.
    pub records: u32,
    /// What a formatted load returns in x, y, z and w.
    pub selects: [Select; 4],
    /// The format of its records, by the hardware's numbers.
    pub format: u32,
    /// Whether the records of neighbouring indices are interleaved.
    pub is_swizzled: bool,
    /// Whether the lane's number is added to the index.
    pub adds_lane: bool,
    /// How accesses are checked against `records`: the field `OOB_SELECT`.
    pub range_mode: u32,
}

impl Buffer {
    /// Reads the fields of a descriptor.
    pub fn decode(words: &[u32; 4]) -> Self {
        let value = |field: BufferField| field.of(words[field.word]);
        Self {
            address: bits(words, 0, 47),
            stride: value(BufferField::STRIDE),
            records: words[2],
            selects: selects(words),
            format: value(BufferField::FORMAT),
            is_swizzled: value(BufferField::SWIZZLED) == 1,
            adds_lane: value(BufferField::ADDS_LANE) == 1,
            range_mode: value(BufferField::RANGE_MODE),
        }
    }
}

/// A T#: the descriptor of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image {
    /// The guest address of its texels.
    pub address: u64,
    /// The format of its texels, by the hardware's numbers.
    pub format: u32,
    /// Its dimensions. A cube may be an array of cubes.
    pub shape: ImageShape,
    /// The width, the height, and the depth or the number of the last layer plus one.
    pub size: [u32; 3],
    /// The first layer of the view.
    pub first_layer: u32,
    /// The first mip level of the view.
    pub first_level: u32,
    /// The last mip level of the view. For a multisampled image, the logarithm of its number of samples.
    pub last_level: u32,
    /// The lowest level of detail that may be sampled.
    pub min_level: Fixed,
    /// What a shader receives in x, y, z and w. The host applies these to its view.
    pub selects: [Select; 4],
    /// How its texels lie in memory, where 0 is linear.
    pub tiling: u32,
}

impl Image {
    /// `None` if the words describe no image, as a null descriptor's do.
    pub fn decode(words: &[u32; 8]) -> Option<Self> {
        use ImageShape::*;
        let shape = match field(words, 124, 127) {
            8 => D1,
            9 => D2,
            10 => D3,
            11 => Cube,
            12 => D1Array,
            13 => D2Array,
            14 => D2Multisample,
            15 => D2MultisampleArray,
            _ => return None,
        };
        Some(Self {
            address: bits(words, 0, 39) << 8,
            format: field(words, 52, 60),
            shape,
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

/// Whether the selects of a T# name some component in another's place, so that a store must move it.
pub fn reorders_stores(words: &[u32; 8]) -> bool {
    (0..).zip(selects(words)).any(|(place, select)| matches!(select, Select::Component(named) if named != place))
}

/// A level, in 256ths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fixed(pub i32);

/// What a sampler does with a coordinate that is out of range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Wrap {
    /// The image repeats.
    Repeat,
    /// The image repeats, and every other copy is mirrored.
    Mirror,
    /// The coordinate is clamped to the last texel.
    Edge,
    /// The coordinate is mirrored about 0, and then treated as by `Edge`.
    MirrorOnceEdge,
    /// The coordinate is clamped to halfway between the last texel and the border.
    HalfBorder,
    /// The coordinate is mirrored about 0, and then treated as by `HalfBorder`.
    MirrorOnceHalfBorder,
    /// The border colour is read.
    Border,
    /// The coordinate is mirrored about 0, and then treated as by `Border`.
    MirrorOnceBorder,
}

/// An S#: the descriptor of a sampler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sampler {
    /// What it does past the image's edge, along each axis.
    pub wrap: [Wrap; 3],
    /// The greatest ratio of anisotropic filtering, from 1 to 16.
    pub max_anisotropy: u32,
    /// A bit for each outcome that passes: the reference is less (1), equal (2) or greater (4).
    pub compare: u32,
    /// Whether coordinates count texels, and do not run from 0 to 1.
    pub is_unnormalised: bool,
    /// Whether texels are read as sRGB whatever their format.
    pub forces_srgb: bool,
    /// 0 blends, 1 takes the least texel and 2 the greatest.
    pub reduction: u32,
    /// The lowest level of detail.
    pub min_level: Fixed,
    /// The highest level of detail.
    pub max_level: Fixed,
    /// What is added to the level of detail.
    pub bias: Fixed,
    /// Whether magnification blends texels.
    pub magnifies_linearly: bool,
    /// Whether minification blends texels.
    pub minifies_linearly: bool,
    /// 0 reads one level only, 1 the nearest, and 2 blends.
    pub level_filter: u32,
    /// 0 is transparent black, 1 opaque black, 2 white, and 3 the entry `border_index` of the guest's table.
    pub border: u32,
    /// An entry of the guest's table of border colours.
    pub border_index: u32,
}

impl Sampler {
    /// Reads the fields of a descriptor.
    pub fn decode(words: &[u32; 4]) -> Self {
        let wrap = |low: u32| match field(words, low, low + 2) {
            0 => Wrap::Repeat,
            1 => Wrap::Mirror,
            2 => Wrap::Edge,
            3 => Wrap::MirrorOnceEdge,
            4 => Wrap::HalfBorder,
            5 => Wrap::MirrorOnceHalfBorder,
            6 => Wrap::Border,
            _ => Wrap::MirrorOnceBorder,
        };
        Self {
            wrap: [0, 3, 6].map(wrap),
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
