//! The formats of texels, attributes and targets.

use half::f16;
use serde::{Deserialize, Serialize};
use shaderlift_host::reflection::{ImageFormat, NumberClass};

/// One to four channels of the same width and encoding, named like `rgba8_unorm`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Format {
    pub channels: u32,
    pub bits: u32,
    pub encoding: Encoding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Encoding {
    Unorm,
    Snorm,
    Uint,
    Sint,
    Float,
    /// A float that can be a depth buffer.
    Depth,
}

const CHANNEL_NAMES: [&str; 4] = ["r", "rg", "rgb", "rgba"];

impl Format {
    pub const DEPTH: Self = Self { channels: 1, bits: 32, encoding: Encoding::Depth };

    /// Four words of a class.
    pub fn words(class: NumberClass) -> Self {
        let encoding = match class {
            NumberClass::Signed => Encoding::Sint,
            NumberClass::Unsigned => Encoding::Uint,
            _ => Encoding::Float,
        };
        Self { channels: 4, bits: 32, encoding }
    }

    /// Unsigned words, or one narrower channel, that hold a texel of this many bytes.
    pub fn raw(bytes: u32) -> Self {
        Self { channels: bytes.div_ceil(4), bits: 8 * bytes.min(4), encoding: Encoding::Uint }
    }

    /// The format of a raw view; none if the shader takes the image's own.
    pub fn of_view(format: ImageFormat) -> Option<Self> {
        Self::parse(format.name())
    }

    fn parse(name: &str) -> Option<Self> {
        if name == "d32_float" {
            return Some(Self::DEPTH);
        }
        let (layout, encoding) = name.split_once('_')?;
        let (channels, bits) = layout.split_at(layout.find(|letter: char| letter.is_ascii_digit())?);
        let channels = CHANNEL_NAMES.iter().position(|known| *known == channels)? as u32 + 1;
        let bits = bits.parse().ok()?;
        let encoding = match (encoding, bits, channels) {
            ("unorm", 8 | 16, _) => Encoding::Unorm,
            ("snorm", 8 | 16, _) => Encoding::Snorm,
            ("uint", 8 | 16 | 32, _) | ("uint", 64, 1) => Encoding::Uint,
            ("sint", 8 | 16 | 32, _) | ("sint", 64, 1) => Encoding::Sint,
            ("float", 16 | 32, _) => Encoding::Float,
            _ => return None,
        };
        Some(Self { channels, bits, encoding })
    }

    /// The size of one texel.
    pub fn bytes(self) -> usize {
        (self.channels * self.bits / 8) as usize
    }

    /// How many of the words of [`Self::decode`] come from the texel.
    pub fn words_per_texel(self) -> usize {
        (self.channels * self.bits.div_ceil(32)) as usize
    }

    pub fn class(self) -> NumberClass {
        match self.encoding {
            Encoding::Uint => NumberClass::Unsigned,
            Encoding::Sint => NumberClass::Signed,
            Encoding::Unorm | Encoding::Snorm | Encoding::Float | Encoding::Depth => NumberClass::Float,
        }
    }

    /// What a shader reads for channels that the format lacks: (0, 0, 0, 1).
    pub fn default_texel(self) -> [u32; 4] {
        [0, 0, 0, if self.class() == NumberClass::Float { 1f32.to_bits() } else { 1 }]
    }

    /// The four words that a shader reads from one texel.
    pub fn decode(self, texel: &[u8]) -> [u32; 4] {
        let mut words = self.default_texel();
        let bits = self.bits.min(32);
        for (word, bytes) in words.iter_mut().zip(texel[..self.bytes()].chunks_exact(bits as usize / 8)) {
            let raw = bytes.iter().rev().fold(0, |raw, byte| raw << 8 | u32::from(*byte));
            let signed = (raw << (32 - bits)) as i32 >> (32 - bits);
            *word = match self.encoding {
                Encoding::Unorm => (raw as f32 / self.largest() as f32).to_bits(),
                Encoding::Snorm => (signed as f32 / (self.largest() / 2) as f32).max(-1.0).to_bits(),
                Encoding::Sint => signed as u32,
                Encoding::Float if bits == 16 => f16::from_bits(raw as u16).to_f32().to_bits(),
                Encoding::Uint | Encoding::Float | Encoding::Depth => raw,
            };
        }
        words
    }

    /// Stores the four words that a shader wrote as one texel.
    pub fn encode(self, words: [u32; 4], texel: &mut [u8]) {
        let largest = self.largest();
        let width = self.bits.min(32) as usize / 8;
        for (word, bytes) in words.into_iter().zip(texel[..self.bytes()].chunks_exact_mut(width)) {
            let float = f32::from_bits(word);
            let half_range = (largest / 2) as i32;
            let raw = match self.encoding {
                Encoding::Unorm => (float.clamp(0.0, 1.0) * largest as f32).round_ties_even() as u32,
                Encoding::Snorm => (float.clamp(-1.0, 1.0) * half_range as f32).round_ties_even() as i32 as u32,
                Encoding::Uint => word.min(largest),
                Encoding::Sint => (word as i32).clamp(-half_range - 1, half_range) as u32,
                Encoding::Float if width == 2 => f16::from_f32(float).to_bits().into(),
                Encoding::Float | Encoding::Depth => word,
            };
            bytes.copy_from_slice(&raw.to_le_bytes()[..width]);
        }
    }

    /// The distance between two neighbouring values of a channel near `value`, if storing a float there rounds it.
    pub fn step(self, value: f32) -> f32 {
        match self.encoding {
            Encoding::Unorm => 1.0 / self.largest() as f32,
            Encoding::Snorm => 1.0 / (self.largest() / 2) as f32,
            Encoding::Float if self.bits == 16 => (value.abs() * f16::EPSILON.to_f32()).max(f16::MIN_POSITIVE.into()),
            _ => 0.0,
        }
    }

    fn largest(self) -> u32 {
        u32::MAX >> (32 - self.bits.min(32))
    }
}

impl TryFrom<String> for Format {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Self::parse(&name).ok_or_else(|| format!("unknown format {name:?}"))
    }
}

impl From<Format> for String {
    fn from(format: Format) -> Self {
        format.to_string()
    }
}

impl std::fmt::Display for Format {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let encoding = match self.encoding {
            Encoding::Unorm => "unorm",
            Encoding::Snorm => "snorm",
            Encoding::Uint => "uint",
            Encoding::Sint => "sint",
            Encoding::Float => "float",
            Encoding::Depth => return formatter.write_str("d32_float"),
        };
        write!(formatter, "{}{}_{encoding}", CHANNEL_NAMES[self.channels as usize - 1], self.bits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normalised_channels_reach_their_ends_and_missing_ones_default() {
        let floats = |name, texel: &[u8]| Format::parse(name).unwrap().decode(texel).map(f32::from_bits);
        assert_eq!(floats("rg8_unorm", &[255, 51]), [1.0, 0.2, 0.0, 1.0]);
        assert_eq!(floats("rgb8_snorm", &[0x80, 0x81, 0x7f]), [-1.0, -1.0, 1.0, 1.0]);
        assert_eq!(Format::parse("r8_sint").unwrap().decode(&[0xfe]), [-2i32 as u32, 0, 0, 1]);
    }

    #[test]
    fn every_byte_survives_decoding_and_encoding() {
        for name in ["r8_unorm", "r8_snorm", "r8_uint", "r8_sint"] {
            let format = Format::parse(name).unwrap();
            for byte in (0..=255).filter(|byte| name != "r8_snorm" || *byte != 0x80) {
                let mut texel = [0];
                format.encode(format.decode(&[byte]), &mut texel);
                assert_eq!(texel, [byte], "{format}");
            }
        }
    }
}
