//! Checked reading of binary fields: at fixed offsets with [`Fields`], or one after another with a [`Cursor`].

use super::fault::{Parsed, damaged};
use super::region::{Region, check_range};

/// The longest name of a member that is kept.
const MAX_NAME_BYTES: u64 = 1024;

/// Little-endian fields of a header that is in memory.
pub(super) trait Fields {
    fn span(&self, at: u64, length: u64) -> Parsed<&[u8]>;

    fn array<const N: usize>(&self, at: u64) -> Parsed<[u8; N]> {
        let bytes = self.span(at, N as u64)?;
        Ok(std::array::from_fn(|index| bytes[index]))
    }

    fn u8_at(&self, at: u64) -> Parsed<u8> {
        self.array(at).map(u8::from_le_bytes)
    }

    fn u16_at(&self, at: u64) -> Parsed<u16> {
        self.array(at).map(u16::from_le_bytes)
    }

    fn u32_at(&self, at: u64) -> Parsed<u32> {
        self.array(at).map(u32::from_le_bytes)
    }

    fn u32s_at<const N: usize>(&self, at: u64) -> Parsed<[u32; N]> {
        let (words, _) = self.span(at, 4 * N as u64)?.as_chunks();
        Ok(std::array::from_fn(|index| u32::from_le_bytes(words[index])))
    }

    /// A 32-bit length or offset, widened so that sums cannot overflow.
    fn size_at(&self, at: u64) -> Parsed<u64> {
        self.u32_at(at).map(u64::from)
    }

    fn u64_at(&self, at: u64) -> Parsed<u64> {
        self.array(at).map(u64::from_le_bytes)
    }
}

impl Fields for [u8] {
    fn span(&self, at: u64, length: u64) -> Parsed<&[u8]> {
        check_range(at, length, self.len() as u64)?;
        Ok(&self[at as usize..][..length as usize])
    }
}

/// A range of bits in a word.
#[derive(Clone, Copy)]
pub(super) struct BitField {
    pub first: u32,
    pub count: u32,
}

impl BitField {
    pub const fn bit(first: u32) -> Self {
        Self { first, count: 1 }
    }

    pub fn mask(self) -> u32 {
        ((1 << self.count) - 1) << self.first
    }

    pub fn of(self, word: u32) -> u32 {
        word >> self.first & ((1 << self.count) - 1)
    }

    pub fn is_set(self, word: u32) -> bool {
        self.of(word) != 0
    }
}

/// Reads the fields of a region in order.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    region: Region<'a>,
    position: u64,
    is_big_endian: bool,
}

impl<'a> Cursor<'a> {
    /// A little-endian cursor at the region's start.
    pub fn new(region: Region<'a>) -> Self {
        Self { region, position: 0, is_big_endian: false }
    }

    pub fn big_endian(self, is_big_endian: bool) -> Self {
        Self { is_big_endian, ..self }
    }

    pub fn at(self, position: u64) -> Self {
        Self { position, ..self }
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn is_at_end(&self) -> bool {
        self.position >= self.region.len()
    }

    /// What has not been read yet.
    pub fn rest(&self) -> Region<'a> {
        self.region.clipped(self.position, u64::MAX)
    }

    pub fn take(&mut self, length: u64) -> Parsed<Region<'a>> {
        let part = self.region.part(self.position, length)?;
        self.position += length;
        Ok(part)
    }

    pub fn skip(&mut self, length: u64) -> Parsed<()> {
        self.take(length).map(drop)
    }

    /// Moves on to the next multiple of `alignment`, counted from the region's start.
    pub fn align(&mut self, alignment: u64) {
        self.position = self.position.next_multiple_of(alignment);
    }

    pub fn array<const N: usize>(&mut self) -> Parsed<[u8; N]> {
        self.take(N as u64)?.array(0)
    }

    /// An unsigned integer of `N` bytes, up to eight.
    pub fn uint<const N: usize>(&mut self) -> Parsed<u64> {
        let mut bytes = self.array::<N>()?;
        if self.is_big_endian {
            bytes.reverse();
        }
        let mut wide = [0; 8];
        wide[..N].copy_from_slice(&bytes);
        Ok(u64::from_le_bytes(wide))
    }

    pub fn u8(&mut self) -> Parsed<u8> {
        Ok(self.uint::<1>()? as u8)
    }

    pub fn u16(&mut self) -> Parsed<u16> {
        Ok(self.uint::<2>()? as u16)
    }

    pub fn u32(&mut self) -> Parsed<u32> {
        Ok(self.uint::<4>()? as u32)
    }

    /// A 32-bit length or offset, widened so that sums cannot overflow.
    pub fn size(&mut self) -> Parsed<u64> {
        self.uint::<4>()
    }

    pub fn u64(&mut self) -> Parsed<u64> {
        self.uint::<8>()
    }

    /// A 32-bit count and that many elements of `stride` bytes. Returns the elements.
    pub fn counted(&mut self, stride: u64) -> Parsed<Region<'a>> {
        let count = self.size()?;
        self.take(count * stride)
    }

    /// Text that ends with a NUL.
    pub fn c_string(&mut self) -> Parsed<String> {
        let bytes = self.rest().head(MAX_NAME_BYTES)?;
        let length = bytes.iter().position(|&byte| byte == 0).ok_or_else(|| damaged("a name has no end"))?;
        self.position += length as u64 + 1;
        Ok(text_of(&bytes))
    }
}

/// The text before the first NUL, if there is one, as a name.
pub(super) fn text_of(bytes: &[u8]) -> String {
    let bytes = &bytes[..bytes.len().min(MAX_NAME_BYTES as usize)];
    let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(text).into_owned()
}
