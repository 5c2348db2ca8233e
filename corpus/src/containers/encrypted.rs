//! Recognises the consoles' encrypted images, only to say so.

use std::path::Path;

use super::fault::{Fault, Parsed};
use super::formats::Edges;
use super::inputs::has_extension;
use super::obstacle::Obstacle;
use super::region::Region;
use super::scan::Scan;

/// What kind of encrypted package starts with `head`, if any.
pub(super) fn package_kind(head: &[u8]) -> Option<&'static str> {
    // Executables come in the same kind of archive, and are not encrypted.
    let names_content = || head.array_windows().any(|name| [b".nca", b".ncz"].contains(&name));
    if head.starts_with(b"PFS0") && names_content() {
        Some("Switch package (NSP)")
    } else if head.starts_with(b"\x7fCNT") || head.starts_with(b"\x7fFIH") {
        Some("PlayStation package (PKG)")
    } else {
        None
    }
}

pub(super) fn refuse_package(scan: &mut Scan, package: Region) -> Parsed<()> {
    let kind = package_kind(&package.head(Edges::HEAD_BYTES)?).ok_or(Fault::Absent)?;
    scan.claim(package);
    Err(Obstacle::Encrypted(kind).into())
}

/// What kind of encrypted image the file at `path` is, of those that have too little magic to go by alone.
pub(super) fn image_kind(path: &Path, head: &[u8]) -> Option<&'static str> {
    /// A cartridge's header may follow an area of keys.
    const CARTRIDGE_MAGIC_AT: [usize; 2] = [0x100, 0x1100];
    const CONTENT_MAGIC_AT: usize = 0x200;
    let has = |at: usize, magic: &[u8]| head.get(at..).is_some_and(|rest| rest.starts_with(magic));
    let has_cartridge_name = has_extension(path, "xci") || has_extension(path, "xcz");
    if has_cartridge_name && CARTRIDGE_MAGIC_AT.into_iter().any(|at| has(at, b"HEAD")) {
        Some("Switch cartridge image (XCI)")
    } else if has_extension(path, "nca") && !has(CONTENT_MAGIC_AT, b"NCA") {
        // Even its header is encrypted, so there is only the name to go by.
        Some("Switch content archive (NCA)")
    } else {
        None
    }
}

/// A signed executable may or may not be encrypted, so it is searched first.
pub(super) fn is_signed_executable(head: &[u8]) -> bool {
    const MAGICS: [[u8; 4]; 2] = [[0x4f, 0x15, 0x3d, 0x1d], [0x54, 0x14, 0xf5, 0xee]];
    MAGICS.iter().any(|magic| head.starts_with(magic))
}
