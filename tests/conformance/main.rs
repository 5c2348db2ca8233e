//! Runs `tests/cases` on every back end. A case is right, or refused for a reason that its tags explain.

mod archive;
mod command;
mod hosts;
mod library_only;
mod probes;
mod steps;

use std::path::Path;

use shaderlift_compiler::{GameSettings, Options, RawMemory};
use shaderlift_host::reflection::{Assumption, AssumptionKind};
use shaderlift_runner::{Case, Error, Runner};

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases");

/// A case with the tag may be refused with a reason that holds the words.
type Excuses = &'static [(&'static str, &'static str)];

const LAVAPIPE: Excuses = &[
    ("warp", "the host's subgroups have"),
    ("warp32", "the host's subgroups have"),
    ("mma", "the host's subgroups have"),
    ("mesh", "the host's subgroups have"),
    ("shared", "the host's subgroups have"),
    ("unmapped", "direct mode"),
];

const METAL: Excuses = &[("unmapped", "direct mode")];

fn run(mut runner: Runner, folder: &str, only: Option<&str>, options: &Options, excuses: Excuses) {
    let mut right = 0;
    let mut faults = Vec::new();
    for path in Case::find(&Path::new(CASES).join(folder)).unwrap() {
        let case = Case::load(&path).unwrap();
        if only.is_some_and(|tag| !case.has_tag(tag)) {
            continue;
        }
        let is_excused = |why: &str| excuses.iter().any(|(tag, words)| case.has_tag(tag) && why.contains(words));
        match runner.run(&case, options).map(|outcome| outcome.differences(&case)) {
            Ok(differences) if differences.is_empty() => right += 1,
            Ok(differences) => faults.push(format!("{}: {}", path.display(), differences.join("; "))),
            Err(Error::Refused(why) | Error::Translation(why)) if is_excused(&why) => {}
            Err(error) => faults.push(format!("{}: {error}", path.display())),
        }
    }
    assert!(faults.is_empty(), "on {}:\n{}", runner.description(), faults.join("\n"));
    assert!(right >= 10, "only {right} cases ran");
}

/// The command's exit status and its JSON.
fn shaderlift(folder: impl AsRef<Path>, line: &str) -> (i32, serde_json::Value) {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_shaderlift"));
    let output = command.args(line.split_whitespace()).arg("--json").current_dir(folder).output().unwrap();
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap_or_default())
}

/// Runs a command that must not start, and returns what it says.
fn refusal(folder: impl AsRef<Path>, line: &str) -> String {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_shaderlift"));
    let output = command.args(line.split_whitespace()).current_dir(folder).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    let said = String::from_utf8(output.stderr).unwrap();
    eprint!("{said}");
    said
}

/// Copies the files of a folder under [`CASES`] to another, which is made if it is missing.
fn copy_case(name: &str, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for file in std::fs::read_dir(Path::new(CASES).join(name)).unwrap().map(Result::unwrap) {
        std::fs::copy(file.path(), to.join(file.file_name())).unwrap();
    }
}

fn lavapipe() -> Runner {
    Runner::on_vulkan("llvmpipe", true).unwrap()
}

fn metal() -> Runner {
    Runner::on_msl().unwrap()
}

fn direct() -> Options {
    Options { game: GameSettings { raw_memory: RawMemory::Direct, ..GameSettings::default() }, ..Options::default() }
}

#[test]
fn maxwell_on_vulkan() {
    run(lavapipe(), "sm53", None, &Options::default(), LAVAPIPE);
}

#[test]
fn ampere_on_vulkan() {
    run(lavapipe(), "sm86", None, &Options::default(), LAVAPIPE);
}

#[test]
fn rdna2_on_vulkan() {
    run(lavapipe(), "rdna2", None, &Options::default(), LAVAPIPE);
}

#[test]
fn rdna2_as_msl() {
    run(metal(), "rdna2", None, &Options::default(), METAL);
}

#[test]
fn rdna2_reading_its_own_descriptors() {
    let facts = vec![Assumption::new(AssumptionKind::RawDescriptors, 0, 1)];
    let options = Options { game: GameSettings { facts, ..GameSettings::default() }, ..Options::default() };
    run(lavapipe(), "rdna2", None, &options, LAVAPIPE);
}

/// That is how a host without mesh shaders draws.
#[test]
fn rdna2_groups_as_kernels_and_draws() {
    let facts = vec![Assumption::new(AssumptionKind::AsKernel, 0, 1)];
    let options = Options { game: GameSettings { facts, ..GameSettings::default() }, ..Options::default() };
    run(lavapipe(), "rdna2/graphics", Some("model-checked"), &options, LAVAPIPE);
    run(metal(), "rdna2/graphics", Some("model-checked"), &options, METAL);
}

/// The facts suit few of the cases, so the runner must find each mismatch and translate for what is bound.
#[test]
fn rdna2_with_facts_about_its_buffer_descriptors() {
    let kinds = AssumptionKind::ALL.iter().filter(|kind| kind.name().starts_with("buffer_"));
    let facts = kinds.flat_map(|&kind| (0..4).map(move |subject| Assumption::new(kind, subject, 1))).collect();
    run(
        lavapipe(),
        "rdna2/game",
        None,
        &Options { game: GameSettings { facts, ..GameSettings::default() }, ..Options::default() },
        LAVAPIPE,
    );
}

/// Each stage then loses what its partner does not read, and leaves the other components without a value.
#[test]
fn graphics_with_trimmed_outputs() {
    let options =
        Options { game: GameSettings { trim_outputs: true, ..GameSettings::default() }, ..Options::default() };
    run(lavapipe(), "sm53/graphics", None, &options, LAVAPIPE);
}

#[test]
fn direct_memory_on_vulkan() {
    run(lavapipe(), "sm53/compute", None, &direct(), LAVAPIPE);
}

#[test]
fn maxwell_as_msl() {
    run(metal(), "sm53", None, &Options::default(), METAL);
}

#[test]
fn ampere_as_msl() {
    run(metal(), "sm86", None, &Options::default(), METAL);
}

#[test]
fn direct_memory_as_msl_without_workarounds() {
    let mut options = direct();
    options.metal = shaderlift_compiler::MetalHost::NEWEST;
    run(metal(), "sm86/compute", None, &options, METAL);
}

#[test]
fn dispatches_on_the_interpreter() {
    run(Runner::on_ir(Default::default()), "", Some("dispatch"), &Options::default(), &[]);
}

#[test]
fn draws_on_the_interpreter() {
    const OTHER_STAGES: Excuses = &[("draw", "does not offer geometry, tessellation and mesh stages")];
    run(Runner::on_ir(Default::default()), "", Some("draw"), &Options::default(), OTHER_STAGES);
}

/// A case's tag `denormal` turns `denormals = exact` on, which doubles and halves must not need.
#[test]
fn doubles_and_halves_keep_their_denormals_by_default() {
    for name in ["f64-denormal", "f16-denormal"] {
        let folder = tempfile::tempdir().unwrap();
        copy_case(&format!("sm53/compute/{name}"), folder.path());
        let description = folder.path().join("case.json");
        let mut untagged: serde_json::Value = serde_json::from_slice(&std::fs::read(&description).unwrap()).unwrap();
        untagged["tags"] = serde_json::json!([]);
        std::fs::write(description, untagged.to_string()).unwrap();
        let case = Case::load(folder.path()).unwrap();
        let differences = lavapipe().run(&case, &Options::default()).unwrap().differences(&case);
        assert!(differences.is_empty(), "{name}: {differences:?}");
    }
}
