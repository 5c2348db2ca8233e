//! Finds the places in a buffer where a container may start. Nearly all of a search's time is spent here.
//!
//! Magics of four bytes or more are found by one SIMD multi-pattern search. Deflate streams and Unreal's shader maps
//! have no such magic. Each has a test of a few bytes that the compiler vectorises, and a dearer test of what passes.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, Input, MatchKind};

use super::codecs::deflate;
use super::formats::{self, Format};
use super::unreal::shader_map;
use super::{amd, nvn};

/// How many bytes before a signature its test may need.
pub(super) const LOOKBEHIND_BYTES: u64 = 64;
/// How many bytes from a signature on its test may need.
pub(super) const LOOKAHEAD_BYTES: u64 = 512;

/// What may start at some offset.
#[derive(Clone, Copy)]
pub(super) enum Signature {
    Format(&'static Format),
    /// It waits until the containers around it have had their turn.
    NvnControl,
    /// These two also read the bytes before them.
    AgcHeader,
    ShaderMap,
}

#[derive(Clone, Copy)]
pub(super) struct Hit {
    pub at: u64,
    pub signature: Signature,
}

struct Magics {
    searcher: AhoCorasick,
    /// By the number of the pattern.
    signatures: Vec<Signature>,
}

static MAGICS: LazyLock<Magics> = LazyLock::new(|| {
    let formats = formats::EMBEDDED.iter().map(|(magic, format)| (*magic, Signature::Format(format)));
    let others =
        [(&nvn::CONTROL_MAGIC[..], Signature::NvnControl), (amd::agc::MAGIC_AND_VERSION, Signature::AgcHeader)];
    let (patterns, signatures): (Vec<_>, Vec<_>) = formats.chain(others).unzip();
    let searcher = AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(patterns);
    Magics { searcher: searcher.expect("a few short patterns fit"), signatures }
});

/// Appends the signatures that start in `range` of `bytes`, in order. `origin` is the offset of `bytes` in its region.
pub(super) fn find(bytes: &[u8], origin: u64, range: Range<usize>, hits: &mut Vec<Hit>) {
    const MAX_MAGIC_BYTES: usize = 16;
    let reach = range.start..bytes.len().min(range.end + MAX_MAGIC_BYTES);
    if is_padding(&bytes[reach.clone()]) {
        return;
    }
    let first = hits.len();
    let mut add = |at: usize, signature| hits.push(Hit { at: origin + at as u64, signature });

    let mut from = range.start;
    while let Some(magic) = MAGICS.searcher.find(Input::new(bytes).range(from..reach.end))
        && magic.start() < range.end
    {
        let signature = MAGICS.signatures[magic.pattern().as_usize()];
        if !matches!(signature, Signature::NvnControl) || nvn::has_version(&bytes[magic.start()..]) {
            add(magic.start(), signature);
        }
        from = magic.start() + 1;
    }

    for_each_match(bytes, range.clone(), deflate::may_start, |at| {
        if deflate::starts_zlib(&bytes[at..]) {
            add(at, Signature::Format(&formats::ZLIB));
        } else if deflate::starts_gzip(&bytes[at..]) {
            add(at, Signature::Format(&formats::GZIP));
        }
    });

    // The test of a shader map starts with the hash before it.
    let before = |at: usize| at.saturating_sub(shader_map::HASH_TAIL_BYTES);
    for_each_match(bytes, before(range.start)..before(range.end), shader_map::may_start, |hash_at| {
        let at = hash_at + shader_map::HASH_TAIL_BYTES;
        if shader_map::starts_at(bytes, at) {
            add(at, Signature::ShaderMap);
        }
    });
    hits[first..].sort_by_key(|hit| hit.at);
}

/// Whether all bytes are the same.
fn is_padding(bytes: &[u8]) -> bool {
    bytes.is_empty() || bytes[1..] == bytes[..bytes.len() - 1]
}

/// Calls `visit` with each offset in `range` whose next `N` bytes pass `test`, which must not branch.
#[inline(always)]
fn for_each_match<const N: usize>(
    bytes: &[u8],
    range: Range<usize>,
    test: impl Fn(&[u8; N]) -> bool,
    mut visit: impl FnMut(usize),
) {
    const LANES: usize = 128;
    for start in range.clone().step_by(LANES) {
        if let Some(chunk) = bytes.get(start..start + LANES + N - 1) {
            let mut any_passes = false;
            for window in chunk.array_windows() {
                any_passes |= test(window);
            }
            if !any_passes {
                continue;
            }
        }
        for (at, window) in (start..range.end.min(start + LANES)).zip(bytes[start..].array_windows()) {
            if test(window) {
                visit(at);
            }
        }
    }
}
