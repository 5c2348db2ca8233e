//! Holds the translations of a few small shaders to the copies in `expected/`, so that a review shows every change of
//! output. `scripts/golden` refreshes them. Whether the output is right is for the conformance tests to say.

mod kernels;
mod layouts;
mod mac;
mod second_reading;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use shaderlift_compiler::{Target, Translator};
use shaderlift_corpus::containers::{self, Found};
use shaderlift_corpus::{Profile, translate};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const REFRESH: &str = "SHADERLIFT_REFRESH_GOLDEN";

const SHADERS: [(&str, &str); 13] = [
    ("rdna2-pixel", "tests/fixtures/rdna2/rdna2-pixel.bin"),
    ("rdna2-waves", "tests/fixtures/rdna2/rdna2-waves.bin"),
    ("narrow-global", "tests/golden/shaders/narrow-global.bin"),
    ("image-atomics", "tests/golden/shaders/image-atomics.bin"),
    ("f2i-immediate", "tests/golden/shaders/f2i-immediate.bin"),
    ("clip-vertex", "tests/cases/sm53/graphics/clip-00/vert.dksh"),
    ("interpolation", "tests/cases/sm53/graphics/interpolation-00/frag.dksh"),
    ("textures", "tests/cases/sm53/graphics/tex-implicit-00-frag/frag.dksh"),
    ("warp", "tests/cases/sm53/graphics/warp-00-comp/comp.dksh"),
    ("discard", "sample/maxwell/discard.frag.dksh"),
    ("geometry", "tests/cases/sm53/graphics/geometry-strips-02/geom.dksh"),
    ("tess-control", "sample/maxwell/tessellation.tesc.dksh"),
    ("tess-eval", "tests/cases/sm53/graphics/tessellation-02/tese.dksh"),
];

fn shaders_in(path: &str) -> Vec<Found> {
    containers::search(&[Path::new(ROOT).join(path)], &Default::default(), Some).unwrap().shaders
}

/// Each file of one shader. Both targets' outputs are also validated.
fn outputs(name: &str, found: &Found) -> Vec<(String, String)> {
    let mut translator = Translator::new();
    let (program, options) = translate::prepare(&mut translator, found, &Profile::default()).unwrap();
    let mut lifted = translator.lift(&program, &options).unwrap();
    let mut files = vec![("ir", lifted.module().to_string())];
    let spirv = lifted.emit(Target::Spirv).unwrap();
    assert_eq!(Target::Spirv.backend().validator().unwrap().check(spirv.code), Ok(()), "{name}");
    files.push(("spvasm", Target::Spirv.backend().text(spirv.code).unwrap()));
    files.push(("json", serde_json::to_string_pretty(&spirv.reflection).unwrap() + "\n"));
    let msl = lifted.emit(Target::Msl).unwrap();
    assert_eq!(Target::Msl.backend().validator().unwrap().check(msl.code), Ok(()), "{name}");
    files.push(("metal", String::from_utf8(msl.code.to_vec()).unwrap()));
    files.into_iter().map(|(extension, text)| (format!("{name}.{extension}"), text)).collect()
}

#[test]
fn outputs_are_those_that_were_reviewed() {
    let folder = Path::new(ROOT).join("tests/golden/expected");
    let made: BTreeMap<String, String> =
        SHADERS.iter().flat_map(|(name, path)| outputs(name, &shaders_in(path)[0])).collect();
    if std::env::var_os(REFRESH).is_some() {
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).unwrap();
        for (name, text) in &made {
            fs::write(folder.join(name), text).unwrap();
        }
    }
    let read = |file: fs::DirEntry| (file.file_name().into_string().unwrap(), fs::read_to_string(file.path()).unwrap());
    let kept: BTreeMap<String, String> = fs::read_dir(folder).unwrap().map(Result::unwrap).map(read).collect();
    assert!(made.keys().eq(kept.keys()), "run scripts/golden: {:?} against {:?}", made.keys(), kept.keys());
    let changed: Vec<&String> = made.keys().filter(|name| made[*name] != kept[*name]).collect();
    if let Some(first) = changed.first() {
        let difference = similar::TextDiff::from_lines(&kept[*first], &made[*first]).unified_diff().to_string();
        let start: Vec<&str> = difference.lines().take(60).collect();
        panic!("{changed:?} changed; if that is meant, run scripts/golden\n{}", start.join("\n"));
    }
}

#[test]
fn each_assembled_shader_is_its_listing() {
    for (name, path) in SHADERS.iter().filter(|(_, path)| path.starts_with("tests/golden")) {
        let program = shaders_in(path)[0].readable().unwrap().program().unwrap();
        let disassembly = Translator::new().disassemble(&program).unwrap();
        let mut lines = disassembly.lines();
        for written in fs::read_to_string(Path::new(ROOT).join(path).with_extension("s")).unwrap().lines() {
            assert!(lines.any(|line| line.ends_with(written)), "{name} lacks {written}:\n{disassembly}");
        }
    }
}
