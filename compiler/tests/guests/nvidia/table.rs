//! Checks of an encoding table, which both guests run.

use super::*;

/// Returns `count` words for each form, whose free bits come from `random`.
fn sample(set: InstructionSet, count: usize, mut random: impl FnMut() -> u128) -> Vec<(Form, u128)> {
    let forms = set.forms().flat_map(|form| std::iter::repeat_n(form, count));
    forms.map(|form| (form, form.with_bits(random()))).collect()
}

/// Every row's text assembles to a word with the same text, and no row hides another.
pub fn check_round_trip(set: InstructionSet) {
    let mut random = Random(1);
    let mut decoded = 0;
    for (form, word) in sample(set, 24, || random.wide()) {
        let Ok(first) = set.decode(word, 0x100) else { continue };
        assert!(first.form == form, "`{}` hides a form of {:?}", first.text, form.opcode());
        let again = set.assemble_instruction(&first.text, 0x100).expect(&first.text);
        assert_eq!(set.decode(again, 0x100).unwrap().text, first.text);
        decoded += 1;
    }
    assert!(decoded > 3000, "only {decoded} words were valid");
}

/// Programs of random valid instructions, in every stage, are translated or refused. None panics or gives invalid IR.
pub fn check_random_programs(isa: Isa, exit: &str) {
    let mut random = Random(2);
    let mut translator = Translator::new();
    let set = InstructionSet::of(isa).unwrap();
    // Sparse bits keep registers, offsets and branches small.
    let mut words = sample(set, 12, || random.wide() & random.wide());
    words.extend(sample(set, 4, || random.wide()));
    let words: Vec<u128> =
        words.into_iter().map(|(_, word)| word).filter(|&word| set.decode(word, 0).is_ok()).collect();
    let mut translated = 0;
    let size = set.instruction_bytes();
    for round in 0..6000 {
        let stage = Stage::ALL[round % Stage::ALL.len()];
        let length = 1 + round / 8 % 5;
        let mut subject = Subject::new(isa, stage, &format!("{}{exit}", "NOP;".repeat(length)));
        for number in 0..length as u32 {
            let offset = set.offset_of(number);
            let word = words[random.next() as usize % words.len()];
            subject.program.code[offset as usize..][..size].copy_from_slice(&word.to_le_bytes()[..size]);
        }
        subject =
            subject.header(88, 3).header(120, 7).header(128, 4).header(576, 0xf).reads(0x70, 0xfff).writes(0x70, 0xfff);
        let program = &mut subject.program;
        program.launch.abi = Some(if isa == Isa::Sm53 { Abi::Nvn } else { Abi::Nvn2 });
        program.launch.tessellation = Some(Default::default());
        program.launch.mesh = Some(Mesh {
            topology: Primitive::Triangles,
            max_vertices: 3,
            max_primitives: 1,
            after_task: true,
            primitive_header: Vec::new(),
        });
        let listing = translator.disassemble(program).unwrap();
        match translator.lift(program, &subject.options).and_then(|mut lifted| lifted.emit(Target::Spirv).map(|_| ())) {
            Ok(()) => translated += 1,
            Err(error) => {
                assert!(!matches!(error.cause(), Cause::Internal(_)), "{error} in {stage}:\n{listing}")
            }
        }
    }
    assert!(translated > 1500, "only {translated} programs were translated");
}
