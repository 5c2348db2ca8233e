#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use shaderlift_fuzz::{ir_mutator, ir_text};

/// One mutation in so many changes bytes, which tests the parser itself.
const BYTE_MUTATION_PERIOD: u32 = 4;

fuzz_target!(|input: &[u8]| ir_text::run(input, &mut |_, _| {}));

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let text = str::from_utf8(&data[..size]).ok().filter(|_| !seed.is_multiple_of(BYTE_MUTATION_PERIOD));
    match text.and_then(|text| ir_mutator::mutate(text, seed)).filter(|edited| edited.len() <= max_size) {
        Some(edited) => {
            data[..edited.len()].copy_from_slice(edited.as_bytes());
            edited.len()
        }
        None => fuzzer_mutate(data, size, max_size),
    }
});
