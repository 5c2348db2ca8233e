//! `validate spirv|msl INPUT...` shows what the inputs of a decoder's target, or of `ir_text`, translate to to that
//! target's validator. The validators are other programs, and far too slow to call while fuzzing.

use std::error::Error;
use std::{env, fs, panic};

// Instrumented code needs its hooks, even where nothing is fuzzed.
use libfuzzer_sys as _;
use shaderlift_compiler::Target;
use shaderlift_corpus::validate::Validator;
use shaderlift_fuzz::{guest, ir_text};
use shaderlift_host::Isa;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args().skip(1);
    let name = arguments.next().unwrap_or_default();
    let wanted = Target::ALL.into_iter().find(|it| it.name() == name).ok_or("usage: validate spirv|msl INPUT...")?;
    let validator = Validator::find(wanted)?;
    let mut valid = 0;
    let mut invalid = 0;
    for path in arguments {
        let input = fs::read(&path)?;
        let translated = panic::catch_unwind(|| {
            let mut kept = None;
            let mut keep =
                |target, code: &[u8]| kept = if target == wanted { Some(code.to_vec()) } else { kept.take() };
            for isa in [Isa::Sm53, Isa::Sm86, Isa::Rdna2] {
                guest::run(isa, &input, &mut keep);
            }
            ir_text::run(&input, &mut keep);
            kept
        });
        let Some(code) = translated.map_err(|_| format!("{path} panics"))? else { continue };
        match validator.judge(&code)? {
            Ok(()) => valid += 1,
            Err(failure) => {
                invalid += 1;
                println!("{path}: {failure}");
            }
        }
    }
    println!("{valid} of {} valid", valid + invalid);
    if invalid == 0 { Ok(()) } else { Err("some translations are not valid".into()) }
}
