//! The table of formats: how each is recognised, and which function reads it.
//!
//! To add a format, write its reader and add a row here. A reader is given the region from the format's first byte
//! on. It calls `confirm` once the bytes cannot be chance, and `claim` for the bytes that need no further search.

use std::borrow::Cow;

use shaderlift_host::record;

use super::archives::{sarc, zip};
use super::codecs::{deflate, lz4, yaz0, zstd};
use super::emulators::{ryujinx, yuzu};
use super::fault::Parsed;
use super::obstacle::Obstacle;
use super::region::Region;
use super::scan::Scan;
use super::{amd, capture, dksh, encrypted, executable, nvn, unity, unreal};

type Reader = fn(&mut Scan, Region) -> Parsed<()>;

pub(super) struct Format {
    /// What a source calls it.
    pub name: &'static str,
    pub read: Reader,
    /// A quick test of the bytes from its magic on, which every file that `read` accepts must pass. A magic in the
    /// middle of a region counts only if they do, so that few chance ones make a long stream worth keeping.
    pub may_start: fn(&[u8]) -> bool,
    /// Whether a region that starts with its signature is surely of this format.
    pub is_certain_at_start: bool,
    /// Whether a source leaves it out at the start of a region, because the file's own name says as much.
    pub is_unnamed_at_start: bool,
    /// Whether it holds shaders themselves, and not other data.
    pub holds_shaders: bool,
}

impl Format {
    const fn new(name: &'static str, read: Reader) -> Self {
        Self {
            name,
            read,
            may_start: |_| true,
            is_certain_at_start: true,
            is_unnamed_at_start: false,
            holds_shaders: false,
        }
    }

    const fn of_shaders(name: &'static str, read: Reader) -> Self {
        Self { holds_shaders: true, ..Self::new(name, read) }
    }

    const fn only_if(self, may_start: fn(&[u8]) -> bool) -> Self {
        Self { may_start, ..self }
    }

    const fn unnamed_at_start(self) -> Self {
        Self { is_unnamed_at_start: true, ..self }
    }

    const fn uncertain(self) -> Self {
        Self { is_certain_at_start: false, ..self }
    }
}

/// The formats that are found at any offset, each with its magic.
pub(super) static EMBEDDED: [(&[u8], Format); 12] = [
    (nvn::bnsh::MAGIC, Format::of_shaders("BNSH", nvn::bnsh::read)),
    (nvn::glslc::MAGIC, Format::of_shaders("GLSLC", nvn::glslc::read).only_if(nvn::glslc::may_start)),
    (nvn::bahs::MAGIC, Format::of_shaders("BAHS", nvn::bahs::read).only_if(nvn::bahs::may_start)),
    (dksh::MAGIC, Format::of_shaders("DKSH", dksh::read).only_if(dksh::may_start).unnamed_at_start()),
    (amd::ELF_MAGIC, Format::of_shaders("ELF", amd::read_elf)),
    (executable::NSO_MAGIC, Format::new("NSO", executable::read_nso).only_if(executable::may_start_nso)),
    (unity::bundle::MAGIC, Format::new("UnityFS", unity::bundle::read)),
    (sarc::MAGIC, Format::new("SARC", sarc::read).only_if(sarc::may_start)),
    (zip::MAGIC, Format::new("zip", zip::read).only_if(zip::may_start)),
    (yaz0::MAGIC, Format::new("Yaz0", yaz0::read).only_if(yaz0::may_start)),
    (zstd::MAGIC, Format::new("zstd", zstd::read).only_if(zstd::may_start)),
    (lz4::FRAME_MAGIC, Format::new("LZ4", lz4::read_frames).only_if(lz4::may_start_frame)),
];

/// These two are found at any offset too, but their magics are too short for the table above.
pub(super) static ZLIB: Format = Format::new("zlib", deflate::read_zlib);
pub(super) static GZIP: Format = Format::new("gzip", deflate::read_gzip);

type Recogniser = fn(&Edges) -> bool;

/// The formats that fill a whole region, each with its test. The first that matches is read.
static FILLING: [(Recogniser, Format); 11] = [
    (|edges| edges.head.starts_with(capture::MAGIC), Format::new("capture", capture::read).unnamed_at_start()),
    (|edges| edges.head.starts_with(record::PAIRS_MAGIC), Format::new("pairs", capture::read_pairs).unnamed_at_start()),
    (|edges| edges.head.starts_with(yuzu::MAGIC), Format::new("yuzu", yuzu::read).unnamed_at_start()),
    (|edges| encrypted::package_kind(&edges.head).is_some(), Format::new("", encrypted::refuse_package)),
    (|edges| zstd::is_dictionary(&edges.head), Format::new("dictionary", zstd::read_dictionary)),
    (|edges| executable::is_nro(&edges.head), Format::new("NRO", executable::read_nro)),
    (|edges| unreal::pak::has_footer(&edges.tail), Format::new("pak", unreal::pak::read).uncertain()),
    (|edges| unity::serialized::may_start(&edges.head), Format::new("Unity", unity::serialized::read).uncertain()),
    (
        |edges| unreal::shader_archive::may_start(&edges.head),
        Format::new("ShaderArchive", unreal::shader_archive::read).uncertain(),
    ),
    // These two have parts in other files, so `finder` reads them when they are files themselves.
    (
        |edges| edges.head.starts_with(unreal::toc::MAGIC),
        Format::new("", |_, _| Err(Obstacle::NestedCompanion("IoStore container").into())),
    ),
    (
        |edges| edges.head.starts_with(ryujinx::MAGIC),
        Format::new("", |_, _| Err(Obstacle::NestedCompanion("Ryujinx cache").into())),
    ),
];

/// The first and last bytes of a region, by which a format that fills it is recognised.
pub(super) struct Edges<'a> {
    pub head: Cow<'a, [u8]>,
    pub tail: Cow<'a, [u8]>,
}

impl<'a> Edges<'a> {
    pub const HEAD_BYTES: u64 = 0x1200;
    pub const TAIL_BYTES: u64 = 0x200;

    pub fn of(region: Region<'a>) -> Parsed<Self> {
        Ok(Self { head: region.head(Self::HEAD_BYTES)?, tail: region.tail(Self::TAIL_BYTES)? })
    }

    /// Whether the region is an archive or is compressed, so that searching it costs more than hashing it.
    pub fn are_of_archive(&self) -> bool {
        const SIZE_PREFIX_BYTES: usize = 4;
        let frames: [&[u8]; 2] = [zstd::MAGIC, lz4::FRAME_MAGIC];
        let others =
            [sarc::MAGIC, zip::MAGIC, yaz0::MAGIC, executable::NSO_MAGIC, unity::bundle::MAGIC, unreal::toc::MAGIC];
        let after_size = self.head.get(SIZE_PREFIX_BYTES..).unwrap_or_default();
        frames.iter().chain(&others).any(|magic| self.head.starts_with(magic))
            || frames.iter().any(|magic| after_size.starts_with(magic))
            || deflate::has_gzip_header(&self.head)
            || unreal::pak::has_footer(&self.tail)
    }
}

/// The format that may fill a region with these edges.
pub(super) fn filling(edges: &Edges) -> Option<&'static Format> {
    FILLING.iter().find(|(matches, _)| matches(edges)).map(|(_, format)| format)
}
