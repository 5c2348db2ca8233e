//! The launch description's JSON, from which keys are hashed and which therefore must never change.

use shaderlift_compiler::{Launch, Options, Program, Translator};
use shaderlift_host::{Isa, Stage};

const EVERY_FIELD: &str = concat!(
    r#"{"isa":"sm53","stage":"mesh","abi":"nvn2","local":[1,2,3],"shared_bytes":4,"local_bytes":5,"payload_bytes":6,"#,
    r#""early_fragment_tests":true,"post_depth_coverage":true,"per_sample":true,"#,
    r#""tessellation":{"domain":"quads","spacing":"fractional_odd","winding":"cw","points":false},"#,
    r#""input_primitive":"lines_adjacency","passthrough":[1,2,3,4,5,6,7,8],"#,
    r#""mesh":{"topology":"points","max_vertices":7,"max_primitives":8,"after_task":false,"primitive_header":"0a"},"#,
    r#""first_part":"0b","jump_tables":"0c","control":"0d","wave":32,"registers":{"A":1,"B":2},"kernel_descriptor":0}"#,
);

#[test]
fn every_field_keeps_its_name_its_spelling_and_its_place() {
    let launch: Launch = serde_json::from_str(EVERY_FIELD).unwrap();
    assert_eq!(serde_json::to_string(&launch).unwrap(), EVERY_FIELD);
}

#[test]
fn defaults_are_left_out() {
    let json = serde_json::to_string(&Launch::new(Isa::Rdna2, Stage::Compute)).unwrap();
    assert_eq!(json, r#"{"isa":"rdna2","stage":"compute"}"#);
}

#[test]
fn a_header_that_is_cut_short_is_refused_in_either_part() {
    let launch = Launch::new(Isa::Sm53, Stage::Vertex);
    let main_part = Program::new(launch.clone(), &[0; 0x4f], Default::default()).unwrap_err();
    assert_eq!(main_part.to_string(), "the code is shorter than its program header");

    let program = Program::new(Launch { first_part: vec![0; 0x4f], ..launch }, &[0; 0x70], Default::default()).unwrap();
    let first_part = Translator::new().lift(&program, &Options::default()).err().unwrap();
    assert_eq!(first_part.to_string(), main_part.to_string());
}
