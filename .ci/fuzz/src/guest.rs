//! The decoders, through to both emitters. An input is switches, a sidecar and code.

use std::cell::RefCell;

use fastrand::Rng;
use shaderlift_compiler::{Denormals, GameSettings, HostCaps, Options, RawMemory, Subgroups, Translator};
use shaderlift_corpus::containers::{Capture, Driver};
use shaderlift_host::Isa;

use crate::{Sink, bundle};

thread_local! {
    /// Reused as in a build, so that what one shader leaves behind meets the next.
    static TRANSLATOR: RefCell<Translator> = RefCell::default();
}

pub fn run(isa: Isa, input: &[u8], sink: Sink) {
    let [switches, header, code] = bundle::split(input);
    let Ok(found) = Capture { driver: Driver::Raw, header, code, constants: &[], facts: &[] }.find(&[]) else { return };
    let Ok(program) = found.readable().and_then(|shader| shader.program()) else { return };
    if program.launch.isa != isa {
        return;
    }
    let is_on = |bit: usize| switches.get(bit / 8).is_some_and(|byte| byte >> (bit % 8) & 1 == 1);
    let mut options = Options {
        host: HostCaps {
            subgroups: Subgroups::fixed([32, 64, 8, 128][usize::from(is_on(2)) + 2 * usize::from(is_on(3))]),
            fused_half_fma: !is_on(6),
            flushes_denormals: Some(is_on(7)),
            viewport_masks: !is_on(8),
            idle_lanes_load: is_on(9),
            max_shared_bytes: if is_on(12) { 64 } else { u32::MAX },
            ..HostCaps::default()
        },
        game: GameSettings {
            raw_memory: if is_on(0) { RawMemory::Direct } else { RawMemory::Lookup },
            denormals: if is_on(1) { Denormals::Exact } else { Denormals::Fast },
            write_log: !is_on(4),
            count_misses: is_on(5),
            resolution_scaling: is_on(10),
            border_colours: is_on(11),
            ..GameSettings::default()
        },
        ..Options::default()
    };
    options.debug.listing = is_on(13);
    options.debug.traps = is_on(14);
    TRANSLATOR.with_borrow_mut(|translator| crate::emit_all(translator.lift(&program, &options), sink));
}

/// The whole instructions of an input's code. A program header is a whole number of them long.
fn instructions(isa: Isa, input: &[u8]) -> (usize, usize, usize) {
    let width = match isa {
        Isa::Sm53 => 8,
        Isa::Sm86 => 16,
        _ => 4,
    };
    let [_, _, code] = bundle::split(input);
    (input.len() - code.len(), code.len() / width, width)
}

/// Changes instructions and leaves them in their places. One inserted byte would garble all that follow it.
/// Returns false if the fuzzer's own mutations should have their turn.
pub fn mutate(isa: Isa, input: &mut [u8], seed: u32) -> bool {
    let mut random = Rng::with_seed(seed.into());
    let (start, count, width) = instructions(isa, input);
    if count == 0 || random.u8(..8) == 0 {
        return false;
    }
    let [at, from] = [(); 2].map(|()| start + random.usize(..count) * width);
    match random.u8(..8) {
        0 => input[random.usize(..2)] ^= 1 << random.u8(..8),
        1 => input.copy_within(from..from + width, at),
        2 | 3 => input[at + random.usize(..width)] = random.u8(..),
        _ => input[at + random.usize(..width)] ^= 1 << random.u8(..8),
    }
    true
}

/// Writes `input` to `out` with a few of `donor`'s instructions over its own, and returns the length.
pub fn cross(isa: Isa, input: &[u8], donor: &[u8], out: &mut [u8], seed: u32) -> usize {
    let mut random = Rng::with_seed(seed.into());
    let length = input.len().min(out.len());
    out[..length].copy_from_slice(&input[..length]);
    let (start, count, width) = instructions(isa, &out[..length]);
    let (donor_start, donor_count, _) = instructions(isa, donor);
    let moved = random.usize(1..=4).min(count).min(donor_count);
    let at = random.usize(..=count - moved) * width;
    let from = random.usize(..=donor_count - moved) * width;
    out[start + at..][..moved * width].copy_from_slice(&donor[donor_start + from..][..moved * width]);
    length
}

/// The whole of a decoder's target.
#[macro_export]
macro_rules! guest_target {
    ($isa:expr) => {
        libfuzzer_sys::fuzz_target!(|input: &[u8]| $crate::guest::run($isa, input, &mut |_, _| {}));
        libfuzzer_sys::fuzz_mutator!(|input: &mut [u8], size: usize, most: usize, seed: u32| {
            let is_done = size <= most && $crate::guest::mutate($isa, &mut input[..size], seed);
            if is_done { size } else { libfuzzer_sys::fuzzer_mutate(input, size, most) }
        });
        libfuzzer_sys::fuzz_crossover!(|input: &[u8], donor: &[u8], out: &mut [u8], seed: u32| {
            $crate::guest::cross($isa, input, donor, out, seed)
        });
    };
}
