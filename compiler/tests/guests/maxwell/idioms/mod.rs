//! The idioms of NVIDIA's own compiler, which no open compiler writes.
//!
//! Each `.sass` file here is a whole shader in that compiler's manner, written by a model from descriptions of its
//! output. The `.bin` beside it is its header and its code, so that tools can measure the translations of this folder.

use std::path::Path;

use shaderlift_compiler::{Options, Target, Translator};
use shaderlift_host::Stage;
use shaderlift_host::reflection::{Assumption, AssumptionKind, Features, Reflection};
use shaderlift_ir::analysis::Regions;
use shaderlift_ir::{Op, Slot, Type};

use super::assembled::assemble;
use super::{kernel, shader};
use crate::nvidia::{Random, Subject};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/guests/maxwell/idioms");
const NAMES: [&str; 6] =
    ["skin-four.vert", "skin-one.vert", "particle.vert", "optional-maps.frag", "light-list.frag", "tiles.frag"];

fn corpus_shader(name: &str) -> Subject {
    assemble(&Path::new(FOLDER).join(format!("{name}.sass")))
}

#[test]
fn no_idiom_needs_software_floats_or_narrow_reads() {
    for name in NAMES {
        let subject = corpus_shader(name);
        assert!(!subject.reflection(Target::Spirv).needs.features.contains(Features::INT64), "{name}");
        let mut translator = Translator::new();
        let lifted = translator.lift(&subject.program, &subject.options).unwrap();
        let function = &lifted.module().entry;
        assert!(lifted.module().helpers.is_empty(), "{name}");
        let mut computed =
            function.values_of(Op::Read).filter(|&read| function.constant(function[read].arg(0)).is_none());
        assert!(computed.all(|read| function.ty(read) == Type::I32x4), "{name}");
    }
}

/// R8 is R4 / R5, and R9 the remainder.
fn division(divisor_rounding: &str) -> Subject {
    let remainder = "XMAD.U.U R14, R5, R8, RZ; XMAD.U.U.MRG R15, R5, R8.H1, RZ
        XMAD.U.U.PSL.CBCC R14, R5.H1, R15.H1, R14; IADD R9, R4, -R14";
    kernel(&format!(
        "I2F.F32.U.32{divisor_rounding} R12, R5; MUFU.RCP R12, R12; IADD32I R12, R12, 0xfffffffe
        I2F.F32.U.32.RZ R8, R4; FMUL.FTZ.RZ R8, R12, R8; F2I.FTZ.U.32.F32.RZ R8, R8; {remainder}
        I2F.F32.U.32.RZ R13, R9; FMUL.FTZ.RZ R13, R13, R12; F2I.FTZ.U.32.F32.RZ R13, R13; IADD R8, R8, R13; {remainder}
        ISET.GE.U32.AND R13, R9, R5, PT; IADD R8, R8, -R13; {remainder}"
    ))
}

#[test]
fn division_is_exact_with_no_directed_rounding() {
    let mut random = Random(3);
    let mut rows = random.rows(256);
    // An estimate that is too high shows first just below a multiple of the divisor.
    for _ in 0..256 {
        let divisor = (random.next() as u32 >> (random.next() % 32)).max(1);
        let multiple = (random.next() as u32 | divisor) / divisor * divisor;
        rows.extend([multiple - 1, multiple, u32::MAX].map(|dividend| [dividend, divisor, 0, 0]));
    }
    rows.retain(|row| row[1] != 0);
    for rounding in ["", ".RP"] {
        assert!(!division(rounding).lift().entry.has(shaderlift_ir::Property::DirectedRounding));
        for rows in rows.chunks(256) {
            for (&[a, d, ..], result) in rows.iter().zip(division(rounding).results(rows)) {
                assert_eq!(result[..2], [a / d, a % d], "{a} / {d}");
            }
        }
    }
}

fn fragment(text: &str) -> Subject {
    shader(Stage::Fragment, text).header(192, 0xaa).header(576, 0xf)
}

#[test]
fn samples_under_a_uniform_guard_are_one_branch() {
    let samples = "MOV R0, RZ; MOV R2, RZ; @P0 TEXS.2D R0, RZ, R8, R9, 0, 2; @P0 FADD R0, R0, R0
        @P0 TEXS.2D R1, RZ, R8, R9, 0, 3; @!P0 TEXS.2D R2, RZ, R8, R9, 0, 4; EXIT";
    let uniform = |is_on: u32| fragment(&format!("ISETP.NE.AND P0, PT, RZ, c[3][0], PT; {samples}")).bank(3, &[is_on]);
    assert_eq!(uniform(0).count(Op::If), 1);
    for (is_on, taken, colours) in [(1, 2, [2.0, 0.0]), (0, 1, [0.0, 1.0])] {
        let world = uniform(is_on).run(4);
        assert_eq!((world.images.len(), [0, 2].map(|word| world.float(0, Slot::Color(word)))), (taken, colours));
    }

    // The lanes of a quad may disagree about an input, and all four must sample.
    let varying = fragment(&format!("IPA.PASS R4, a[RZ+0x80], RZ, RZ, PT; ISETP.NE.AND P0, PT, RZ, R4, PT; {samples}"));
    let function = varying.lift().entry;
    let regions = Regions::of(&function);
    assert_eq!(function.values_of(Op::Sample).filter(|&sample| regions.is_outermost(sample)).count(), 3);
}

#[test]
fn opposite_guards_are_the_arms_of_one_if() {
    let subject = || {
        kernel(
            "LOP.AND PT, R12, R7, 4; STL [RZ+0], RZ; STL [RZ+4], RZ; ISETP.LT.U32.AND P0, PT, R4, R5, PT
            @P0 STL [R12+0], R4; @P0 MOV R9, R5; @!P0 STL [R12+0], R6; @!P0 MOV R10, R5; @P0 LDL R11, [R12+0]
            LDL R8, [R12+0]",
        )
    };
    assert_eq!(subject().count(Op::If), 2);
    subject().agrees(|[a, b, c, _]| if a < b { [a, b, 0, a] } else { [c, 0, b, 0] });
}

#[test]
fn a_negated_input_is_still_the_hosts_own() {
    let text = "IPA.PASS R4, a[RZ+0x7c], RZ, RZ, PT; MUFU.RCP R4, R4; IPA.PASS R0, a[RZ+0x88], RZ, RZ, PT
        FMUL.FTZ.RZ R0, R0, -R4; EXIT";
    assert_eq!(fragment(text).count(Op::FRcp), 0);
    assert_eq!(fragment(text).run(1).float(0, Slot::Color(0)), -2.0);
}

#[test]
fn a_power_is_1_where_its_base_is_or_its_exponent_is_0() {
    let cases = [(0.0, 0.0, 1.0), (1.0, f32::INFINITY, 1.0), (-1.0, 0.0, 1.0), (4.0, 0.5, 2.0), (0.0, 2.0, 0.0f32)];
    let power = kernel("MUFU.LG2 R8, R4; FMUL.FMZ R8, R8, R5; RRO.EX2 R8, R8; MUFU.EX2 R8, R8");
    assert_eq!(power.count(Op::FCompare), 1);
    let results = power.results(&cases.map(|(x, y, _)| [x, y, 0.0, 0.0].map(f32::to_bits)));
    assert_eq!(results.iter().map(|row| f32::from_bits(row[0])).collect::<Vec<_>>(), cases.map(|case| case.2));
}

#[test]
fn trimming_removes_what_is_unread_and_lists_what_it_assumes() {
    const KIND: AssumptionKind = AssumptionKind::NextStageComponents;
    let reflect = |change: fn(&mut Options)| corpus_shader("skin-four.vert").set(change).reflection(Target::Spirv);
    let trimmed = |reflection: &Reflection| -> Vec<(u32, u32)> {
        reflection.assumptions.iter().filter(|it| it.kind == KIND).map(|it| (it.subject, it.value)).collect()
    };
    assert_eq!(trimmed(&reflect(|_| {})), [(0, 7), (1, 7), (3, 3)]);
    let whole = reflect(|options| options.game.facts.push(Assumption::new(AssumptionKind::NextStageInputs, 0, 0b1001)));
    assert_eq!(trimmed(&whole), [(1, 7)]);

    // Location 2 is the tangent, which nothing else needs.
    let linked = reflect(|options| options.game.facts.push(Assumption::new(KIND, 2, 0)));
    assert_eq!(trimmed(&linked), [(0, 7), (1, 7), (2, 0), (3, 3)]);
    assert!(linked.outputs.iter().chain(&linked.inputs).all(|varying| varying.location != 2));
}
