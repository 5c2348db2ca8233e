//! Recognises the consoles' encrypted images, only to say so.

use std::path::Path;

use super::inputs::has_extension;

/// What kind of encrypted image starts with `head`, if any.
pub(super) fn kind(path: &Path, head: &[u8]) -> Option<&'static str> {
    let has = |at: usize, magic: &[u8]| head.get(at..).is_some_and(|rest| rest.starts_with(magic));
    let names_archives = || head.windows(4).any(|name| name == b".nca" || name == b".ncz");
    if has(0, b"PFS0") && names_archives() {
        Some("Switch package (NSP)")
    } else if (has(0x100, b"HEAD") || has(0x1100, b"HEAD")) && ["xci", "xcz"].iter().any(|it| has_extension(path, it)) {
        Some("Switch cartridge image (XCI)")
    } else if has_extension(path, "nca") && !has(0x200, b"NCA") {
        // Even its header is encrypted, so there is only the name to go by.
        Some("Switch content archive (NCA)")
    } else if has(0, b"\x7fCNT") || has(0, b"\x7fFIH") {
        Some("PlayStation package (PKG)")
    } else {
        None
    }
}

/// A signed executable may or may not be encrypted, so it is searched first.
pub(super) fn is_signed_executable(head: &[u8]) -> bool {
    head.starts_with(&[0x4f, 0x15, 0x3d, 0x1d]) || head.starts_with(&[0x54, 0x14, 0xf5, 0xee])
}

pub(super) fn advice(kind: &str) -> String {
    format!("it is an encrypted {kind}; shaderlift does not decrypt, so extract the game's files first")
}
