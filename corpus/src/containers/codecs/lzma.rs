//! LZMA as Unity stores it: a byte of properties, a 32-bit dictionary size, and the raw stream.

use std::io::Read;

use lzma_rust2::LzmaReader;

use super::decoder_fault;
use super::input::Input;
use super::stream::Stream;
use crate::containers::fault::Parsed;

/// A stream that has no end marker, and so needs its size from the container.
pub(in crate::containers) struct Lzma {
    pub unpacked_bytes: u64,
}

impl Lzma {
    fn decoder<R: Read>(&self, mut packed: R) -> Parsed<LzmaReader<R>> {
        /// Unity's own dictionaries are 8 MiB at most. A match from further back than this is reported as damage.
        const MAX_DICTIONARY_BYTES: u32 = 128 << 20;
        let mut header = [0; 5];
        packed.read_exact(&mut header).map_err(decoder_fault)?;
        let [properties, dictionary_bytes @ ..] = header;
        let dictionary_bytes = u32::from_le_bytes(dictionary_bytes).min(MAX_DICTIONARY_BYTES);
        LzmaReader::new_with_props(packed, self.unpacked_bytes, properties, dictionary_bytes, None)
            .map_err(decoder_fault)
    }
}

impl Stream for Lzma {
    fn open<'i>(&'i self, input: &'i mut Input) -> Parsed<Box<dyn Read + 'i>> {
        Ok(Box::new(self.decoder(input)?))
    }
}

pub(super) fn unpack_block(packed: &[u8], unpacked: &mut [u8]) -> Parsed<usize> {
    let stream = Lzma { unpacked_bytes: unpacked.len() as u64 };
    stream.decoder(packed)?.read_exact(unpacked).map_err(decoder_fault)?;
    Ok(unpacked.len())
}
