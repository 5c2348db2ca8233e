//! The decoder against LLVM's, over each different instruction that compilers wrote.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::table::agrees;
use super::*;
use shaderlift_compiler::isa::rdna2::decode;

const PROJECT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
/// Parts LLVM's answers, since it gives none for bytes that it does not know.
const MARK: (&str, &str) = ("[0x2a 0x00 0x8e 0xbf]", "s_sleep 42");

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

/// A program's case gives the size of its wave, or else its name does.
fn lanes_of(program: &Path) -> u32 {
    let stated = || {
        let case: serde_json::Value =
            serde_json::from_slice(&std::fs::read(program.with_file_name("case.json")).ok()?).ok()?;
        let name = program.file_name()?.to_str()?;
        case["programs"].as_array()?.iter().find(|it| it["file"] == name)?["wave"].as_u64()
    };
    stated().map_or(if program.to_string_lossy().contains("w32") { 32 } else { 64 }, |lanes| lanes as u32)
}

/// The instructions of each program, up to an end that no branch passes, with the lanes of its wave.
fn instructions(folder: &Path) -> BTreeSet<(u32, Vec<u8>)> {
    let mut found = BTreeSet::new();
    for path in files(folder) {
        let code = match path.extension().and_then(|extension| extension.to_str()) {
            Some("bin") => std::fs::read(&path).unwrap(),
            Some("hsaco") => text_section(&std::fs::read(&path).unwrap()),
            _ => continue,
        };
        let lanes = lanes_of(&path);
        let mut offset = 0;
        let mut furthest = 0;
        while offset < code.len() as u32 {
            let instruction = decode(&code, offset).unwrap_or_else(|_| panic!("{} at {offset:#x}", path.display()));
            found.insert((lanes, code[offset as usize..instruction.next() as usize].to_vec()));
            offset = instruction.next();
            if instruction.opcode.name.contains("branch") {
                furthest = furthest.max(instruction.branch_target());
            }
            if matches!(instruction.opcode.name, "s_endpgm" | "s_code_end") && furthest < offset {
                break;
            }
        }
    }
    found
}

/// LLVM's text and length for each instruction, if it reads one there.
fn reference(processor: &str, lanes: u32, all: &[&Vec<u8>]) -> Vec<Option<(String, usize)>> {
    let line = |code: &&Vec<u8>| {
        format!("[{}]\n{}\n", code.iter().map(|byte| format!("{byte:#x} ")).collect::<String>(), MARK.0)
    };
    let output = llvm_mc(&["--disassemble", "-show-encoding", processor], lanes, all.iter().map(line).collect());
    let output = String::from_utf8(output).unwrap();
    let lines: Vec<_> = output.lines().filter_map(|line| line.split_once("; encoding:")).collect();
    let answer = |lines: &[(&str, &str)]| {
        lines
            .first()
            .filter(|_| lines.len() == 1)
            .map(|(text, bytes)| (text.trim().to_owned(), bytes.split(',').count()))
    };
    let answers: Vec<_> = lines.split(|line| line.0.trim() == MARK.1).map(answer).collect();
    assert_eq!(answers.len(), all.len() + 1);
    answers
}

fn compare(folder: &Path, least: usize) {
    let found = instructions(folder);
    let mut wrong = Vec::new();
    for lanes in [32, 64] {
        let mut left: Vec<_> = found.iter().filter(|(own, _)| *own == lanes).map(|(_, code)| code).collect();
        let ours = |code: &[u8]| decode(code, 0).unwrap().display(lanes).to_string();
        for processor in ["-mcpu=gfx1013", "-mcpu=gfx1030"] {
            let mut answers = reference(processor, lanes, &left).into_iter();
            let same =
                |code: &[u8], (text, length): (String, usize)| agrees(&decode(code, 0).unwrap(), lanes, &text, length);
            left.retain(|code| !answers.next().flatten().is_some_and(|answer| same(code, answer)));
        }
        // LLVM rejects a scalar load that runs on into VCC, which the hardware allows.
        let fills_vcc = |code: &[u8]| {
            let load = decode(code, 0).unwrap();
            load.opcode.name.contains("_load_dwordx")
                && (107..=108).contains(&(usize::from(load.dst) + load.opcode.kinds[0].words()))
        };
        let theirs = reference("-mcpu=gfx1030", lanes, &left);
        let unexplained = left.iter().zip(theirs).filter(|(code, _)| !fills_vcc(code));
        wrong.extend(unexplained.map(|(code, theirs)| format!("{code:02x?}: {} against {theirs:?}", ours(code))));
    }
    println!("{} different instructions", found.len());
    assert!(
        found.len() >= least && wrong.is_empty(),
        "{} of {}: {:#?}",
        wrong.len(),
        found.len(),
        &wrong[..wrong.len().min(40)]
    );
}

#[test]
fn the_fixtures_decode_as_llvm_reads_them() {
    compare(&Path::new(PROJECT).join("tests/cases/rdna2"), 300);
}

/// As with the other outside sets, `SHARED` may name their folder.
#[test]
#[ignore = "it needs the outside sets"]
fn the_outside_corpus_decodes_as_llvm_reads_it() {
    let shared = Path::new(PROJECT).join(std::env::var_os("SHARED").unwrap_or("../shared".into()));
    let archive = shared.join("corpora/rdna2.tar.xz");
    let folder = tempfile::tempdir().unwrap();
    assert!(Command::new("tar").arg("-xf").arg(archive).arg("-C").arg(folder.path()).status().unwrap().success());
    compare(folder.path(), 200_000);
}
