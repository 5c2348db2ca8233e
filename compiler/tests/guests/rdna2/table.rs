//! The table against LLVM's, over every opcode number, and the lifter against any bits.

use std::collections::HashMap;

use super::*;
use shaderlift_compiler::GameSettings;
use shaderlift_compiler::isa::rdna2::{Instruction, LITERAL, decode};

const NOP: u32 = 0xbf80_0000;

/// Each opcode number of each encoding, with the few shapes of operands of which one suits it.
fn candidates() -> Vec<[u32; 2]> {
    let long = [268 | 264 << 9 | 272 << 18, 268 | 264 << 9, 268 | 8 << 9, 12 | 8 << 9, 268 | 8 << 9 | 12 << 18, 268];
    let packed = [long[0] | 3 << 27, long[1] | 3 << 27];
    let encodings: [(u32, u32, &[u32], &[u32]); 16] = [
        (96, 23, &[0x8004_080c], &[NOP]),
        (29, 23, &[0xb004_0001, 0xb000_0001], &[NOP]),
        (256, 8, &[0xbe84_000c, 0xbe80_000c, 0xbe84_0000], &[NOP]),
        (128, 16, &[0xbf00_080c], &[NOP]),
        (128, 16, &[0xbf80_0000], &[NOP]),
        (256, 18, &[0xf400_0402, 0xf400_0400, 0xf400_0000], &[0]),
        (62, 25, &[0x0008_110c], &[NOP]),
        (256, 9, &[0x7e08_010c, 0x7e00_0000], &[NOP]),
        (256, 17, &[0x7c00_110c], &[NOP]),
        (1024, 16, &[0xd400_0004, 0xd400_007e], &long),
        (128, 16, &[0xcc00_4004], &packed),
        (256, 18, &[0xd800_0000, 0xd802_0000], &[0]),
        (256, 18, &[0xe000_0000, 0xe000_4000], &[0x8000_0000, 0]),
        (8, 16, &[0xe8a0_0000], &[0x8000_0000, 0x8020_0000]),
        (128, 18, &[0xdc00_8000, 0xdc01_8000], &[0x7d_0000]),
        (128, 18, &[0xf000_0108, 0xf000_0308, 0xf000_0109, 0xf000_9f01], &[0]),
    ];
    let mut all = Vec::new();
    for (count, shift, firsts, seconds) in encodings {
        for (number, first) in (0..count).flat_map(|number| firsts.iter().map(move |first| (number, first))) {
            all.extend(seconds.iter().map(|&second| [first | number << shift, second]));
        }
    }
    all
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// LLVM's text for each candidate that it knows, by the bytes that it took.
fn reference(processor: &str) -> HashMap<Vec<u8>, String> {
    let line =
        |words: &[u32; 2]| format!("[{}]\n", bytes(words).iter().map(|byte| format!("{byte:#x} ")).collect::<String>());
    let output = llvm_mc(&["--disassemble", "-show-encoding", processor], 64, candidates().iter().map(line).collect());
    let parse = |line: &str| {
        let (text, encoding) = line.split_once("; encoding: [")?;
        let encoding =
            encoding.trim_end_matches(']').split(',').map(|byte| u8::from_str_radix(&byte[2..], 16).unwrap());
        Some((encoding.collect(), text.trim().to_owned()))
    };
    String::from_utf8(output).unwrap().lines().filter_map(parse).collect()
}

fn name_in(text: &str) -> &str {
    let suffixes = ["_e32", "_e64", "_sdwa", "_dpp"];
    suffixes.iter().fold(text.split(' ').next().unwrap(), |name, suffix| name.trim_end_matches(suffix))
}

/// Whether LLVM's text and length are ours: the name always, and the registers of arithmetic.
pub(super) fn agrees(instruction: &Instruction, lanes: u32, theirs: &str, length: usize) -> bool {
    let registers = |text: &str| -> Vec<String> {
        let is_register = |word: &&str| {
            word.starts_with(['s', 'v']) && word[1..].starts_with(|c: char| c == '[' || c.is_ascii_digit())
        };
        text.split([' ', ',', '|', '-', '(', ')']).filter(is_register).map(str::to_owned).collect()
    };
    let ours = instruction.display(lanes).to_string();
    let name = name_in(theirs);
    let is_arithmetic =
        !name.starts_with("v_interp") && name.starts_with("v_") || name.starts_with("s_") && length == 4;
    let has_operands = is_arithmetic && instruction.opcode.kinds[0].bits() != 0;
    // LLVM gives the length of its own encoding, which makes a small literal an inline constant.
    let spared = if instruction.sources().any(|(source, _)| source == LITERAL) { 4 } else { 0 };
    name_in(&ours) == name
        && [length, length + spared].contains(&(instruction.next() as usize))
        && (!has_operands || registers(&ours) == registers(theirs))
}

#[test]
fn names_lengths_and_registers_are_llvm_s() {
    let mut known = reference("-mcpu=gfx1030");
    known.extend(reference("-mcpu=gfx1013"));
    let mut compared = 0;
    let mut wrong = Vec::new();
    for code in candidates().iter().map(|words| bytes(words)) {
        let Some((taken, theirs)) = known.get_key_value(&code[..]).or(known.get_key_value(&code[..4])) else {
            continue;
        };
        let name = name_in(theirs);
        if name == "v_illegal" || theirs.contains("Invalid register") {
            continue;
        }
        let Ok(instruction) = decode(&code, 0) else {
            wrong.push(format!("{theirs}: not decoded"));
            continue;
        };
        if !agrees(&instruction, 64, theirs, taken.len()) {
            wrong.push(format!("{theirs}: {}", instruction.display(64)));
        }
        compared += 1;
    }
    assert!(compared > 2000 && wrong.is_empty(), "{compared} compared, and {wrong:#?}");
}

/// In a test build the pipeline verifies each module, and reports a fault as an internal error.
#[test]
fn any_instruction_is_translated_to_valid_ir_or_refused_by_name() {
    let before = assemble("buffer_load_dwordx4 v[8:11], v0, s[0:3], 0 idxen; v_mov_b32 v12, v0", 64);
    let after = assemble("buffer_store_dwordx4 v[4:7], v0, s[0:3], 0 idxen; s_endpgm", 64);
    let mut translator = Translator::new();
    let options = Options {
        game: GameSettings { raw_memory: RawMemory::Direct, ..GameSettings::default() },
        ..Options::default()
    };
    let mut seed = 1u64;
    let mut seen = std::collections::HashSet::new();
    let mut translated = 0;
    let mut faults = Vec::new();
    for words in candidates() {
        let Ok(instruction) = decode(&bytes(&words), 0) else { continue };
        if !seen.insert(instruction.opcode.name) {
            continue;
        }
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        for words in [words, [words[0] ^ (seed >> 20) as u32 & 0xffff, (seed >> 32) as u32]] {
            let program = compute(64, 64, RSRC1, [&before[..], &bytes(&words), &bytes(&[NOP]), &after].concat());
            match translator.lift(&program, &options) {
                Ok(_) => translated += 1,
                Err(error)
                    if error.offset().is_some()
                        && !matches!(error.cause(), shaderlift_compiler::Cause::Internal(_)) => {}
                Err(error) => faults.push(format!("{words:08x?}: {error}")),
            }
        }
    }
    assert!(translated > 1200 && faults.is_empty(), "{translated} translated, and {faults:#?}");
}
