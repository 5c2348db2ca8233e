//! A shader, or a group of shaders, that Unreal has compressed by itself.
//!
//! The method is a setting of the project and is not stored, so it is told from the first bytes. An LZ4 block has no
//! header and may start like any of the others, so it is always tried last.

use crate::containers::codecs::{self, Codec, deflate, lz4, zstd};
use crate::containers::fault::{Fault, Parsed, require};
use crate::containers::limits::zeroed;
use crate::containers::obstacle::Obstacle;
use crate::containers::region::Region;
use crate::containers::scan::Scan;

/// Groups are about 1 MiB by default.
pub(super) const MAX_UNPACKED_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy)]
pub(super) struct Payload<'a> {
    pub packed: Region<'a>,
    pub unpacked_bytes: u64,
}

impl Payload<'_> {
    /// Whatever does not get smaller is stored as it is.
    pub fn is_stored(self) -> bool {
        self.packed.len() == self.unpacked_bytes
    }

    pub fn search(self, scan: &mut Scan) -> Parsed<()> {
        if self.is_stored() {
            return scan.search_member(self.packed);
        }
        let unpacked = self.unpack(scan)?;
        scan.holding(self.unpacked_bytes, |scan| {
            scan.list_member(Region::of(&unpacked))?;
            scan.search(Region::of(&unpacked)).map(drop)
        })
    }

    pub fn unpack(self, scan: &mut Scan) -> Parsed<Vec<u8>> {
        require(self.unpacked_bytes <= MAX_UNPACKED_BYTES, "it states a size past the limit of 256 MiB")?;
        scan.budget.spend(self.packed.len())?;
        scan.budget.allows(self.unpacked_bytes)?;
        let packed = self.packed.load()?;
        let mut unpacked = zeroed(self.unpacked_bytes)?;
        let likely = codec_by_header(&packed).unwrap_or(Codec::Lz4);
        let result = match likely.unpack(&packed, &mut unpacked, scan.finder.options.tools.oodle.as_deref()) {
            Err(fault @ (Fault::Damaged(_) | Fault::Unsearchable(_))) if likely != Codec::Lz4 => {
                Codec::Lz4.unpack(&packed, &mut unpacked, None).or(Err(fault))
            }
            result => result,
        };
        if let Err(Fault::Damaged(_)) = result {
            // The work was done all the same.
            scan.budget.spend(self.unpacked_bytes)?;
        }
        result.map(|()| unpacked)
    }
}

/// Searches a payload whose unpacked size is not known, because the table that states it was not found.
pub(super) fn search_unsized(scan: &mut Scan, packed: Region) -> Parsed<()> {
    if packed.len() > MAX_UNPACKED_BYTES {
        return scan.search_member(packed);
    }
    let bytes = packed.load()?;
    if let Some(unpacked) = lz4::unpack_unsized(&mut scan.budget, &bytes)? {
        return scan.search_member(Region::of(&unpacked));
    }
    if codec_by_header(&bytes) == Some(Codec::Oodle) {
        let has_decoder = scan.finder.options.tools.oodle.is_some();
        return Err(if has_decoder { Obstacle::ShaderGroupWithoutLibrary } else { Obstacle::Oodle }.into());
    }
    // It is stored, or is a stream that says where it ends.
    scan.search_member(Region::of(&bytes))
}

/// Whether `packed` could be the start of a compressed payload.
pub(super) fn may_start(packed: &[u8]) -> bool {
    let has_header = match codec_by_header(packed) {
        Some(Codec::Zlib) => deflate::starts_zlib(packed),
        codec => codec.is_some(),
    };
    has_header || lz4::may_start_block(packed)
}

pub(super) fn codec_by_header(packed: &[u8]) -> Option<Codec> {
    if packed.starts_with(zstd::MAGIC) {
        Some(Codec::Zstd)
    } else if deflate::has_zlib_header(packed) {
        Some(Codec::Zlib)
    } else if deflate::has_gzip_header(packed) {
        Some(Codec::Gzip)
    } else {
        codecs::starts_oodle(packed).then_some(Codec::Oodle)
    }
}
