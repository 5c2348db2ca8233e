//! The halves of AGC programs are joined by pairs, and a front with the frames that fit it.

use shaderlift_corpus::containers::SearchOptions;
use shaderlift_host::Stage;
use shaderlift_host::library::Key;

use crate::support::{Outcome, program, search, search_one, search_with};
use crate::writers::agc_half;

const FRONT: u8 = 4;
const BACK: u8 = 6;
const HAS_GEOMETRY: usize = 1 << 5;
const IS_WAVE32: usize = 1 << 22;

fn key_of(half: &[u8]) -> Key {
    search_one(half).0.shaders[0].key
}

fn joined(outcome: &Outcome) -> Vec<Key> {
    outcome.0.shaders.iter().filter(|found| found.readable().is_ok()).map(|found| found.key).collect()
}

#[test]
fn a_front_joins_the_frames_of_any_file_that_fit_it() {
    let front = agc_half(&[1; 8], FRONT, 0);
    let frame = agc_half(&[2; 4], BACK, 0);
    let of_other_wave = agc_half(&[3; 4], BACK, IS_WAVE32);
    let outcome = search(&[("a", &front), ("b", &frame), ("c", &of_other_wave)]);
    assert_eq!(joined(&outcome), [Key::joined(key_of(&front), key_of(&frame))]);

    let [whole, alone] = &outcome.0.shaders[..] else { panic!("{:?}", outcome.sources()) };
    let whole = program(whole);
    assert_eq!((whole.launch.stage, whole.launch.back_half), (Stage::Vertex, Some(256)));
    assert_eq!((&whole.code[..8], &whole.code[256..]), (&[1; 8][..], &[2; 4][..]));
    assert_eq!(alone.key, key_of(&of_other_wave));
    assert!(alone.readable().unwrap_err().to_string().contains("needs its partner"));
}

#[test]
fn a_geometry_back_joins_only_the_front_that_it_is_paired_with() {
    let [paired, other] = [1, 2].map(|fill| agc_half(&[fill; 8], FRONT, 0));
    let back = agc_half(&[3; 4], BACK, HAS_GEOMETRY);
    let files = [("a", &paired), ("b", &other), ("c", &back)];
    assert_eq!(joined(&search(&files)), []);

    let options = SearchOptions { pipelines: vec![vec![key_of(&paired), key_of(&back)]], ..SearchOptions::default() };
    let outcome = search_with(&options, &files);
    assert_eq!(joined(&outcome), [Key::joined(key_of(&paired), key_of(&back))]);
    assert_eq!(program(&outcome.0.shaders[0]).launch.stage, Stage::Geometry);
}
