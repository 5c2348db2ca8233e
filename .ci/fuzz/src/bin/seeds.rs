//! `seeds CORPUS [FOLDER...]` writes each target's first inputs, from the project's fixtures and any further shaders.

#[path = "../../../../corpus/tests/containers/writers/mod.rs"]
#[allow(dead_code, reason = "the tests use the other writers")]
mod writers;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

// Instrumented code needs its hooks, even where nothing is fuzzed.
use libfuzzer_sys as _;
use shaderlift_compiler::{Options, Target, Translator};
use shaderlift_corpus::{Shader, containers, shader_of_case};
use shaderlift_fuzz::bundle::join;
use shaderlift_host::Isa;
use shaderlift_host::library::format::checksum;
use walkdir::WalkDir;
use writers::*;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Larger inputs make each run slow, and reach little more.
const MAX_SEED_BYTES: usize = 8 << 10;

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut arguments = env::args_os().skip(1).map(PathBuf::from);
    let corpus = arguments.next().ok_or("usage: seeds CORPUS [FOLDER...]")?;
    let keep = |target: &str, bytes: &[u8]| -> Result<()> {
        fs::create_dir_all(corpus.join(target))?;
        Ok(fs::write(corpus.join(target).join(format!("{:016x}", checksum(bytes))), bytes)?)
    };
    let folders: Vec<_> = ["tests", "sample"].iter().map(|name| root.join(name)).chain(arguments).collect();

    let mut translator = Translator::new();
    for (index, shader) in shaders(&folders)?.iter().filter(|it| it.code().len() < MAX_SEED_BYTES).enumerate() {
        let program = shader.program()?;
        let sidecar = shader.sidecar("").to_string();
        let target =
            [(Isa::Sm53, "maxwell"), (Isa::Sm86, "ampere")].into_iter().find(|(isa, _)| *isa == program.launch.isa);
        keep(target.map_or("rdna2", |it| it.1), &join(&[&[0; 2], sidecar.as_bytes(), shader.code()]))?;
        if shader.code().len() < 1 << 10 {
            keep("sidecar", &join(&[sidecar.as_bytes(), shader.code()]))?;
        }
        let options = Options::default();
        let Ok(mut lifted) = translator.lift(&program, &options) else { continue };
        let text = lifted.module().to_string();
        if text.len() < MAX_SEED_BYTES {
            keep("ir_text", text.as_bytes())?;
        }
        let Ok(made) = lifted.emit(Target::ALL[index % 2]) else { continue };
        let launch = le(&[4, 1, 1, 0x1000, 0, 0x8000, 0, 64]);
        let code = if made.code.len() < MAX_SEED_BYTES { made.code } else { &[] };
        keep("library", &join(&[&made.reflection.to_bytes(), &launch, code]))?;
    }

    let read = |name: &str| fs::read(root.join(name));
    for name in ["library-1", "library-2", "archive-1-metal", "archive-1-vulkan"] {
        keep("library", &read(&format!("tests/fixtures/formats/{name}.shl"))?)?;
    }
    for file in fs::read_dir(root.join("host/tests/played-1"))? {
        keep("library", &fs::read(file?.path())?)?;
    }
    for name in ["profile-1.toml", "lock-1.lock", "lock-1-tools.lock", "map-1.tsv"] {
        let pairs = b"0123456789abcdef\tfedcba9876543210\n";
        keep(
            "profile",
            &join(&[&read(&format!("tests/fixtures/formats/{name}"))?, pairs, b"shader.0-7.write_log=false"]),
        )?;
    }
    keep("cache", &[1, 0, 30, 0, 0xff])?;

    let dksh = read("sample/maxwell/discard.vert.dksh")?;
    let dictionary = read("corpus/tests/containers/zstd.dictionary")?;
    let mut containers = vec![
        sarc(&[("a.zsdic", &dictionary), ("b", &zstd(&dksh, &dictionary))]),
        join(&ryujinx(&[1; 0x70], (5, &[2; 0x70], 8), &[3; 0x20]).each_ref().map(|(_, bytes)| &bytes[..])),
        read("corpus/tests/containers/kernel.hsaco")?,
        read("tests/fixtures/captures/capture-1.shlc")?,
    ];
    let mut store = Vec::new();
    for (name, file) in one_of_each(&dksh) {
        if name.starts_with("store.") { store.push(file) } else { containers.push(file) }
    }
    containers.push(join(&store.iter().map(Vec::as_slice).collect::<Vec<_>>()));
    for file in &containers {
        keep("containers", file)?;
    }
    Ok(())
}

/// Those that a build would find, and those of cases.
fn shaders(folders: &[PathBuf]) -> Result<Vec<Shader>> {
    let mut shaders = containers::search(folders, &Default::default(), |found| found.readable().ok().cloned())?.shaders;
    for file in folders.iter().flat_map(WalkDir::new).flatten().filter(|file| file.file_name() == "case.json") {
        let case: serde_json::Value = serde_json::from_slice(&fs::read(file.path())?)?;
        for program in case["programs"].as_array().into_iter().flatten() {
            let code = fs::read(file.path().with_file_name(program["file"].as_str().ok_or("a program has no file")?))?;
            shaders.push(shader_of_case(case["isa"].as_str().unwrap_or_default(), program, &code)?.1);
        }
    }
    shaders.retain(|shader| shader.program().is_ok());
    Ok(shaders)
}
