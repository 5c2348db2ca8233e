//! The project's Maxwell shaders that are kept as text, each with its header and its code in a `.bin` beside it.

use std::path::Path;

use shaderlift_host::Stage;

use super::shader;
use crate::nvidia::Subject;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const FOLDERS: [&str; 3] = ["compiler/tests/guests/maxwell/idioms", "sample/scene", "capi/benchmarks"];
const HEADER_BYTES: usize = 0x50;

/// Assembles a `.vert.sass` or a `.frag.sass` file. Its header lists the attributes that its text names.
pub(super) fn assemble(path: &Path) -> Subject {
    const PERSPECTIVE: u32 = 2;
    let text = std::fs::read_to_string(path).unwrap();
    let code: Vec<&str> = text.lines().filter(|line| !line.starts_with("//")).collect();
    let mut subject = match path.to_string_lossy().ends_with(".vert.sass") {
        true => shader(Stage::Vertex, &code.join("\n")).header(0, 0x2_0461),
        false => shader(Stage::Fragment, &code.join("\n")).header(0, 0x2_1462).header(576, 0xf),
    };
    for line in code {
        let Some((_, rest)) = line.split_once("a[RZ+0x") else { continue };
        let address = u32::from_str_radix(rest.split(']').next().unwrap(), 16).unwrap();
        subject = match &line[..3] {
            "AST" => subject.writes(address, 1),
            "IPA" if address >= 0x80 => subject.header(192 + (address - 0x80) / 2, PERSPECTIVE),
            _ => subject.reads(address, 1),
        };
    }
    subject
}

#[test]
fn each_binary_is_what_its_text_assembles_to() {
    for folder in FOLDERS {
        let files = std::fs::read_dir(Path::new(ROOT).join(folder)).unwrap().map(|entry| entry.unwrap().path());
        let texts: Vec<_> = files.filter(|path| path.extension().is_some_and(|it| it == "sass")).collect();
        assert!(!texts.is_empty(), "{folder}");
        for text in texts {
            let program = assemble(&text).program;
            let bytes = [&program.header[..HEADER_BYTES], &program.code].concat();
            let binary = text.with_extension("bin");
            if std::env::var_os("SHADERLIFT_REFRESH_GOLDEN").is_some() {
                std::fs::write(&binary, &bytes).unwrap();
            }
            assert!(
                std::fs::read(&binary).unwrap() == bytes,
                "{} is out of date: run scripts/golden",
                binary.display()
            );
        }
    }
}
