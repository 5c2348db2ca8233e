//! Emulators' shader caches.

use shaderlift_compiler::{Target, Translator};
use shaderlift_corpus::{Profile, translate};
use shaderlift_host::reflection::{AssumptionKind, NumberClass, Primitive};

use crate::support::*;
use crate::writers::*;

#[test]
fn yuzu_records_become_launch_facts_and_facts() {
    let code = [3; 0x70];
    let found =
        search(&[("vulkan.bin", yuzu(&[(0, &[(5, &code)]), (10, &[(6, &[4; 0x70]), (0, &code), (3, &code)])]))])
            .clean()
            .0
            .shaders;
    assert_eq!(found.len(), 3);
    let [compute, vertex] = [0, 1].map(|at| program(&found[at]));
    assert_eq!((compute.launch.local, compute.launch.shared_bytes), (Some([8, 4, 1]), 256));
    assert_eq!((&compute.launch.jump_tables, compute.constants.len()), (&le(&[0, 0x48]), 0));
    assert_eq!(vertex.launch.first_part[0x50..].to_vec(), [4; 0x20]);
}

#[test]
fn ryujinx_records_become_launch_facts_and_facts() {
    let found = search(&ryujinx(&[1; 0x70], (5, &[2; 0x70], 8), &[3; 0x20])).clean().0.shaders;
    assert_eq!(found.len(), 3);
    assert_eq!(found.iter().map(|found| program(found).code).collect::<Vec<_>>(), [[1; 0x20], [2; 0x20], [3; 0x20]]);
    assert_eq!(program(&found[2]).launch.local, Some([8, 4, 1]));
    let (_, options) = translate::prepare(&mut Translator::new(), &found[0], &Profile::default()).unwrap();
    assert_eq!([0, 1].map(|location| options.fact(AssumptionKind::AttributeClass, location)), [Some(0), Some(2)]);
}

#[test]
fn a_recorded_topology_is_a_geometry_shaders_fact() {
    let mut cache = yuzu(&[(10, &[(3, &[3; 0x70])])]);
    // Leaves the recorded texture without a shape, so that no translation is needed to place it.
    cache[12 + 4 + 68 + 0x70] = 0;
    let (_, options) =
        translate::prepare(&mut Translator::new(), &search(&[("a", cache)]).0.shaders[0], &Profile::default()).unwrap();
    assert_eq!(options.fact(AssumptionKind::InputPrimitive, 0), Some(Primitive::LinesAdjacency as u32));
}

#[test]
fn a_recorded_texture_format_reaches_the_slot_of_its_handle() {
    let module = include_bytes!("../../../sample/maxwell/textures.geom.dksh");
    let code = search(&[("a", module)]).0.shaders[0].readable().unwrap().code().to_vec();
    let reflect = |word: usize| {
        let found = search(&ryujinx(&[1; 0x70], (4, &code, word), &[3; 0x20])).0.shaders;
        let mut translator = Translator::new();
        let (program, options) = translate::prepare(&mut translator, &found[1], &Profile::default()).unwrap();
        translator.lift(&program, &options).unwrap().emit(Target::Spirv).unwrap().reflection
    };
    let unrecorded = reflect(0).images;
    let [_, _, _, offset, ..] = unrecorded[0].source.operands;
    assert_eq!(unrecorded[0].image.class, NumberClass::Float);
    assert_eq!(reflect(offset as usize / 4).images[0].image.class, NumberClass::Unsigned);
}

const GRAPHICS: (usize, &[YuzuStage]) = (10, &[(0, &[3; 0x70]), (3, &[4; 0x70])]);
const COMPUTE: (usize, &[YuzuStage]) = (0, &[(5, &[5; 0x70])]);

#[test]
fn the_caches_of_yuzus_forks_give_what_its_own_does() {
    for pipelines in [&[GRAPHICS][..], &[COMPUTE], &[COMPUTE, GRAPHICS], &[GRAPHICS, COMPUTE], &[GRAPHICS; 6]] {
        let expected = search_one(yuzu(pipelines)).clean().keys();
        for (version, key_bytes, has_bank_sizes) in [
            (12, 1032, false),
            (14, 1048, false),
            (14, 1032, true),
            (17, 1048, false),
            (18, 1056, false),
            (25, 1080, false),
        ] {
            let outcome = search_one(yuzu_fork(version, key_bytes, has_bank_sizes, pipelines));
            assert_eq!(outcome.clean().keys(), expected, "version {version}");
        }
    }
    search_one(yuzu_fork(17, 1048, false, &[])).holds(&[]);
}

#[test]
fn a_cache_that_is_cut_short_or_of_no_known_layout_is_named() {
    for cache in [yuzu(&[GRAPHICS; 2]), yuzu_fork(18, 1056, false, &[GRAPHICS; 2])] {
        for missing in [8, 100, 1100] {
            let outcome = search_one(&cache[..cache.len() - missing]);
            assert_eq!(outcome.keys().len(), 2);
            assert_eq!(outcome.problem_sources(), ["a#pipeline1"]);
        }
    }
    let unknown = [yuzu_fork(40, 0, false, &[]), noise(0x2000, 1)].concat();
    assert_eq!(search_one(unknown).unsearched(), ["a: yuzu cache of the unknown version 40"]);
}

#[test]
fn a_damaged_pipeline_of_a_yuzu_cache_costs_only_itself() {
    let codes: Vec<[u8; 0x70]> = (1..=8).map(|byte| [byte; 0x70]).collect();
    let stages: Vec<[YuzuStage; 1]> = codes.iter().map(|code| [(0, &code[..])]).collect();
    let pipelines: Vec<(usize, &[YuzuStage])> = stages.iter().map(|stages| (4, &stages[..])).collect();
    for (version, key_bytes, has_bank_sizes) in [(11, 1032, false), (18, 1056, false), (14, 1032, true)] {
        let cache = yuzu_fork(version, key_bytes, has_bank_sizes, &pipelines);
        let whole = search_one(&cache).clean().keys();
        let record_bytes = (cache.len() - 12) / codes.len();
        for lost in [0, 1, 5, 7] {
            // The count of stages, and a length of code that reaches into the next pipeline.
            for field in [0..4, 5..6] {
                let start = 12 + lost * record_bytes;
                let mut damaged = cache.clone();
                damaged[start..][field].fill(2);
                let outcome = search_one(damaged);
                let mut expected = whole.clone();
                expected.remove(lost);
                assert_eq!(outcome.keys(), expected, "version {version}, pipeline {lost}");
                assert_eq!(outcome.problem_sources(), [format!("a#pipeline{lost}")]);
            }
        }
    }
}

#[test]
fn a_ryujinx_table_of_programs_that_is_cut_short_is_named() {
    for missing in [3, 8] {
        let mut files = ryujinx(&[1; 0x70], (5, &[2; 0x70], 8), &[3; 0x20]);
        let table = &mut files[2].1;
        table.truncate(table.len() - missing);
        let outcome = search(&files);
        assert_eq!((outcome.keys().len(), outcome.problem_sources()), (2, vec!["guest.toc"]));
    }
}
