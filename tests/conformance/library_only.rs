//! Draws with no translator, from what a default build puts in the library.

use std::path::Path;

use serde_json::{Value as Json, json};
use shaderlift_compiler::Options;
use shaderlift_host::library::LibraryParts;
use shaderlift_host::reflection::{Assumption, AssumptionKind, Primitive};
use shaderlift_host::variants::LibraryStack;
use shaderlift_runner::{Case, Runner};

use super::{CASES, LAVAPIPE, METAL, lavapipe, metal, refusal, run, shaderlift};

fn library_only(mut runner: Runner) -> Runner {
    runner.use_library_only().unwrap();
    runner
}

#[test]
fn every_guest_draws_on_vulkan() {
    for folder in ["sm53/graphics", "sm86/graphics", "rdna2/graphics"] {
        run(library_only(lavapipe()), folder, None, &Options::default(), LAVAPIPE);
    }
}

#[test]
fn ampere_draws_as_msl() {
    run(library_only(metal()), "sm86/graphics", None, &Options::default(), METAL);
}

#[test]
fn a_case_that_needs_more_than_the_library_is_not_run() {
    let folder = Path::new(CASES).join("sm86/graphics/texture-15");
    let feedback = json!({"address": "0x7700000000", "words": [131], "vertices": 3});
    for (state, reason) in
        [(json!({"feedback": feedback}), "transform_feedback"), (json!({"logic_op": 3}), "profile key")]
    {
        let mut json: Json = serde_json::from_slice(&std::fs::read(folder.join("case.json")).unwrap()).unwrap();
        json["draw"]["state"] = state;
        json["memory"] = json!([{"address": "0x7700000000", "size": 12}]);
        let case = Case::parse(&folder, json.to_string().as_bytes()).unwrap();
        assert!(lavapipe().run(&case, &Options::default()).is_ok());
        let why = library_only(lavapipe()).run(&case, &Options::default()).map(drop).unwrap_err();
        assert!(why.to_string().contains(reason), "{why}");
    }
    assert_eq!(shaderlift(&folder, "run . --library-only").0, 0);
    assert!(refusal(&folder, "run . --library-only --on ir").contains("holds no IR"));
}

#[test]
fn a_geometry_shader_that_reads_one_vertex_is_built_for_every_primitive() {
    let out = tempfile::tempdir().unwrap();
    let line = format!("build geom.dksh -o {}", out.path().display());
    assert_eq!(shaderlift(Path::new(CASES).join("sm53/graphics/geometry-strips-02"), &line).0, 0);
    let library = LibraryStack::new(shaderlift_corpus::open_library(out.path()).unwrap());
    for target in [LibraryParts::SPIRV, LibraryParts::MSL] {
        let [key] = library.keys(target)[..] else { panic!("the file holds one shader") };
        for &primitive in Primitive::ALL.iter().filter(|primitive| primitive.vertices().is_some()) {
            let fact = Assumption::new(AssumptionKind::InputPrimitive, 0, primitive as u32);
            assert_eq!(library.find(key, target, &[fact]).unwrap().reflection.interface.input_primitive, primitive);
        }
    }
}
