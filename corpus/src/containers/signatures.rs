//! Finds the places in a buffer where a container may start. Nearly all of a search's time is spent here.
//!
//! Magics of four bytes or more are found by one SIMD multi-pattern search. Deflate streams and Unreal's shader maps
//! have no such magic. Each has a test of a few bytes that the compiler vectorises, and a dearer test of what passes.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, Input, MatchKind};
use fearless_simd::Level;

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
        let rest = &bytes[magic.start()..];
        let is_likely = match signature {
            Signature::Format(format) => origin + magic.start() as u64 == 0 || (format.may_start)(rest),
            Signature::NvnControl => nvn::has_version(rest),
            Signature::AgcHeader | Signature::ShaderMap => true,
        };
        if is_likely {
            add(magic.start(), signature);
        }
        from = magic.start() + 1;
    }

    // This compiles the loops once for each width of vector, and runs the widest that the processor has.
    fearless_simd::dispatch!(Level::new(), _ => find_without_magic(bytes, origin, range, &mut add));
    hits[first..].sort_by_key(|hit| hit.at);
}

#[inline(always)]
fn find_without_magic(bytes: &[u8], origin: u64, range: Range<usize>, add: &mut dyn FnMut(usize, Signature)) {
    for_each_match(bytes, range.clone(), deflate::may_start, |at| {
        let is_at_start = origin + at as u64 == 0;
        if deflate::starts_zlib(&bytes[at..]) && !deflate::is_in_png(&bytes[..at]) {
            add(at, Signature::Format(&formats::ZLIB));
        } else if deflate::starts_gzip(&bytes[at..]) || (is_at_start && deflate::has_gzip_header(bytes)) {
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
    const GROUP_LANES: usize = 16;
    for start in range.clone().step_by(LANES) {
        let mut passes = [0; LANES];
        match bytes.get(start..start + LANES + N - 1) {
            Some(chunk) if !chunk.array_windows().fold(false, |any, window| any | test(window)) => continue,
            // The length of a whole chunk is a constant, so this loop is vectorised too.
            Some(chunk) => mark(&mut passes, chunk, &test),
            None => mark(&mut passes, &bytes[start..], &test),
        }
        for (group_start, group) in (start..).step_by(GROUP_LANES).zip(passes.as_chunks::<GROUP_LANES>().0) {
            let mut bits = u128::from_le_bytes(*group);
            while bits != 0 {
                let at = group_start + bits.trailing_zeros() as usize / 8;
                bits &= bits - 1;
                if at < range.end {
                    visit(at);
                }
            }
        }
    }
}

/// Sets each of `passes` to 1 or 0, by the test of its offset.
#[inline(always)]
fn mark<const N: usize>(passes: &mut [u8], bytes: &[u8], test: impl Fn(&[u8; N]) -> bool) {
    for (passed, window) in passes.iter_mut().zip(bytes.array_windows()) {
        *passed = test(window).into();
    }
}
