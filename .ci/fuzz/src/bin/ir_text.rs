#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| shaderlift_fuzz::ir_text::run(input, &mut |_, _| {}));
