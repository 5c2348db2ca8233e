//! Checks the table against the text that Mesa's compiler printed for the words that it made.
//!
//! `listing.txt` has one word of each form and mnemonic that it gave for the project's own shaders.

use std::collections::BTreeSet;

use shaderlift_compiler::isa::nvidia::InstructionSet;

/// Mesa's mnemonics that are not ours, by how they start.
const RENAMED: [(&str, &str); 19] = [
    ("ld.global", "ldg"),
    ("ld.local", "ldl"),
    ("ld.shared", "lds"),
    ("st.global", "stg"),
    ("st.local", "stl"),
    ("st.shared", "sts"),
    ("atom", "atomg atoms red"),
    ("suatom", "suatom sured"),
    ("imad64", "imad"),
    ("idp4", "idp"),
    ("bclear", "bmov"),
    ("exp2", "ex2"),
    ("log2", "lg2"),
    ("dnz", "fmz"),
    ("ex", "x"),
    ("samt", "sh"),
    ("cmpexch", "cas"),
    ("wrap", "w"),
    ("b128", "128"),
];

/// Modifiers that both must show or both leave out, in Mesa's spelling.
const MODIFIERS: [&str; 50] = [
    "ftz", "sat", "dnz", "rm", "rp", "rz", "lt", "le", "gt", "ge", "eq", "ne", "ltu", "leu", "gtu", "geu", "equ",
    "neu", "ex", "samt", "wrap", "cos", "sin", "exp2", "log2", "rcp", "rsq", "sqrt", "lz", "lb", "ll", "dc", "aoffi",
    "ptp", "ms", "scr", "nodep", "add", "min", "max", "xor", "exch", "cmpexch", "idx", "up", "down", "bfly",
    "centroid", "skew", "b128",
];

fn renamed(name: &str) -> &str {
    RENAMED.iter().find(|pair| pair.0 == name).map_or(name, |pair| pair.1)
}

/// The registers and predicates that a line names, each group by its first.
fn registers(line: &str) -> BTreeSet<&str> {
    let is_register =
        |word: &&str| word.trim_start_matches('u').strip_prefix(['r', 'p']).is_some_and(|n| n.parse::<u8>().is_ok());
    line.split(|c: char| !c.is_alphanumeric()).filter(is_register).collect()
}

/// Constant operands, as Mesa writes them when they have no register.
fn constants(line: &str) -> Vec<&str> {
    line.split([' ', ',', '-', '|', '~', '.']).filter(|word| word.starts_with("c[") && word.contains("][0x")).collect()
}

fn disagreement(word: u128, theirs: &str) -> Option<String> {
    let decoded = match InstructionSet::AMPERE.decode(word, 0) {
        Ok(decoded) => decoded,
        Err(error) => return Some(error.to_string()),
    };
    let ours = decoded.text.to_lowercase();
    let head =
        |line: &'_ str| line.rsplit(" = ").next()?.split(' ').find(|word| !word.starts_with('@')).map(str::to_owned);
    let our_head = head(&ours).expect(&ours);
    let their_head = head(theirs).expect(theirs);
    let name = decoded.form.opcode().mnemonic().to_lowercase();
    let their_name = their_head.split(['.', '[']).next().unwrap();
    let is_renamed =
        |pair: &(&str, &str)| their_head.starts_with(pair.0) && pair.1.split(' ').any(|other| other == name);
    let has = |head: &str, modifier: &str| head.split('.').skip(1).any(|other| other == modifier);
    let modifiers_agree = MODIFIERS.iter().all(|&modifier| {
        let is_shown = has(&their_head, modifier);
        // Mesa spells these in another way, or leaves them out.
        let is_excused = matches!(
            (modifier, &name[..]),
            ("ex", "iadd3" | "lea") | ("wrap", "shf") | ("ftz", "fset") | ("b128", "ald" | "ast")
        );
        is_excused || is_shown == has(&our_head, renamed(modifier))
    });
    // It shows no operand that the instruction ignores, and leaves out the uniform part of LDSM's address.
    let is_unshown = |extra: &&str| matches!(*extra, "p0" | "up0") || name == "ldsm" && extra.starts_with("ur");
    let operands_agree = registers(theirs).is_subset(&registers(&ours))
        && registers(&ours).difference(&registers(theirs)).all(is_unshown)
        && constants(&ours).iter().all(|constant| theirs.contains(constant));
    let agrees = (name == their_name || RENAMED.iter().any(is_renamed)) && modifiers_agree && operands_agree;
    (!agrees).then_some(ours)
}

#[test]
fn the_table_agrees_with_an_outside_listing() {
    let lines = include_str!("listing.txt").lines().filter_map(|line| line.split_once(' '));
    let wrong = |(word, theirs)| {
        Some(format!("{theirs}  |  {}", disagreement(u128::from_str_radix(word, 16).unwrap(), theirs)?))
    };
    assert!(lines.clone().count() > 500);
    let wrong: Vec<_> = lines.filter_map(wrong).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
