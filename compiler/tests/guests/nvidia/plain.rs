//! The straight path for plain arithmetic must build what the general path does.

use shaderlift_host::Isa;
use shaderlift_ir::Op;

use super::{Random, Subject};

/// `D` stands for a register, `S` for any source, and `K` for a constant of 32 bits.
const COMMON: [&str; 15] = [
    "FADD.FTZ D, D, S",
    "FADD D, -|D|, S",
    "FADD.FTZ D, D, -D",
    "FMUL.FTZ D, D, S",
    "FMUL D, D, S",
    "FMUL.FMZ D, D, D",
    "FFMA.FTZ D, D, S, D",
    "FFMA.FTZ D, D, -D, -D",
    "FFMA.FTZ.SAT D, D, D, D",
    "FMNMX.FTZ D, D, S, PT",
    "FMNMX D, |D|, D, !PT",
    "MUFU.RCP D, D",
    "MOV D, D",
    "FSETP.LT.AND P0, PT, D, D, PT",
    "@P0 FADD.FTZ D, D, D",
];
const MAXWELL: [&str; 3] = ["MOV32I D, K", "FMUL32I.FTZ D, D, K", "RRO.EX2 D, -D"];
const AMPERE: [&str; 4] = ["MOV D, K", "FMUL.FTZ D, D, K", "MUFU.RSQ D, D &wr=0x1", "FADD D, D, D &wait=0x2"];

fn pick<'a>(random: &mut Random, choices: &[&'a str]) -> &'a str {
    choices[random.next() as usize % choices.len()]
}

fn instruction(random: &mut Random, templates: &[&str]) -> String {
    let template = pick(random, templates);
    let operands_start = template.find(" D").or(template.find(" P0,")).unwrap();
    let (mnemonic, operands) = template.split_at(operands_start);
    let mut text = mnemonic.to_string();
    for letter in operands.chars() {
        match letter {
            'D' => text += pick(random, &["R4", "R5", "R8", "R9", "R10", "R11", "R8", "R9", "RZ"]),
            'S' => text += pick(random, &["R6", "R10", "c[0x3][0x8]", "0x3f800000", "0x80000000", "0x1000"]),
            'K' => text += pick(random, &["0x1", "0x80000001", "0x3f800000", "0x4f7ffffe", "0x40490fdb"]),
            other => text.push(other),
        }
    }
    text
}

#[test]
fn the_straight_path_builds_what_the_general_path_does() {
    for (isa, own) in [(Isa::Sm53, &MAXWELL[..]), (Isa::Sm86, &AMPERE[..])] {
        let templates = [&COMMON, own].concat();
        let mut multiply_adds = 0;
        for seed in 0..200 {
            let mut random = Random(seed);
            let body = (0..16).map(|_| instruction(&mut random, &templates)).collect::<Vec<_>>().join("; ");
            let straight = Subject::kernel(isa, &body).lift();
            // A probe sends every instruction by the general path, even one that watches no instruction.
            let general = Subject::kernel(isa, &body).set(|options| options.debug.log_value = Some(1)).lift();
            assert_eq!(straight.to_string(), general.to_string(), "{body}");
            multiply_adds += straight.entry.values_of(Op::Fma).count();
        }
        assert!(multiply_adds > 50, "the programs keep too little");
    }
}
