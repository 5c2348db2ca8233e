//! Each container gives up its shaders, and damage or excess costs only the file that has it.

mod writers;

use std::fs;

use serde_json::json;
use sha2::{Digest, Sha256};
use shaderlift_compiler::{Abi, Program, Target, Translator};
use shaderlift_corpus::containers::{self, Found};
use shaderlift_corpus::{Profile, shader_of_case, translate};
use shaderlift_host::Stage;
use shaderlift_host::reflection::{AssumptionKind, NumberClass, Primitive};
use writers::*;

const DICTIONARY: &[u8] = include_bytes!("zstd.dictionary");
const KERNEL: &[u8] = include_bytes!("kernel.hsaco");
const DKSH: &[u8] = include_bytes!("../../../sample/maxwell/arrays.comp.dksh");

fn search(files: &[(&str, impl AsRef<[u8]>)]) -> (Vec<Found>, Vec<String>) {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let (found, problems) = containers::search(&[folder.path().into()], &[], Some).unwrap();
    (found, problems.iter().map(ToString::to_string).collect())
}

fn sources(found: &[Found]) -> Vec<&str> {
    found.iter().map(|found| found.source.as_str()).collect()
}

fn program(found: &Found) -> Program {
    found.readable().unwrap().program().unwrap()
}

fn pair() -> Vec<u8> {
    bnsh(&[&[nvn(1, 10), nvn(5, 20)]])
}

#[test]
fn an_nvn_shader_has_the_run_time_key_and_its_own_constants() {
    let shader = nvn(5, 20);
    let shaders = std::slice::from_ref(&shader);
    let (found, problems) = search(&[("a", bnsh(&[shaders])), ("b", glslc(shaders, false)), ("c", bahs(shaders))]);
    assert_eq!((sources(&found), problems), (vec!["a#BNSH#var0", "b#GLSLC#section0", "c#BAHS#entry0"], vec![]));
    for found in &found {
        assert_eq!(found.key.to_string(), hex::encode(&Sha256::digest([&*shader.control, &shader.code].concat())[..8]));
        let program = program(found);
        assert_eq!(
            (program.launch.stage, program.launch.abi, program.header.len()),
            (Stage::Fragment, Some(Abi::Nvn), 0x50)
        );
        assert_eq!((program.code, &program.constants[&1]), (vec![20; 0x80], &vec![21; 0x100]));
    }
}

#[test]
fn bahs_entries_share_a_control() {
    let (found, _) = search(&[("a", bahs(&[nvn(1, 1), nvn(1, 2), nvn(5, 3)]))]);
    assert_eq!(found.iter().map(|found| program(found).code[0]).collect::<Vec<_>>(), [1, 2, 3]);
}

#[test]
fn an_nvn2_kernel_has_its_group_size() {
    let (found, _) = search(&[("a", glslc(&[nvn2_compute([8, 4, 2], 7)], true))]);
    let program = program(&found[0]);
    assert_eq!((program.launch.local, program.code), (Some([8, 4, 2]), vec![7; 0x40]));
}

#[test]
fn a_vertex_shader_may_have_two_parts() {
    let mut shader = nvn(1, 10);
    shader.code = Bytes(shader.code).words(0x30, &[1]).put(0x180, &[30; 0x20]).put(0x200, &[40; 0x100]).0;
    shader.control = Bytes(shader.control).words(0x704, &[0x300]).words(0x748, &[0x30, 0x70, 0, 0x130, 0x70, 0]).0;
    let program = program(&search(&[("a", bnsh(&[&[shader]]))]).0[0]);
    assert_eq!((program.launch.first_part[0x50..].to_vec(), program.code), (vec![10; 0x20], vec![30; 0x20]));
    assert_eq!(program.constants[&1], [40; 0x100]);
}

#[test]
fn wrappers_nest_and_dictionaries_come_from_other_files() {
    let inner = yaz0(&sarc(&[("deep.bfsha", &[&[0x55; 0x30][..], &pair()].concat())]));
    let outer = zstd(&sarc(&[("noise", b"BNSH SARC Yaz0"), ("inner.szs", &inner)]), DICTIONARY);
    let sized = [le(&[pair().len()]), zstd(&pair()[..0x500], &[]), zstd(&pair()[0x500..], &[])].concat();
    let dictionaries = zstd(&sarc(&[("pack.zsdic", DICTIONARY)]), &[]);

    let (found, problems) = search(&[("a", &outer), ("b", &sized), ("z", &dictionaries)]);
    let deep = "a#zstd#SARC#inner.szs#Yaz0#SARC#deep.bfsha#BNSH@0x30#var0";
    assert_eq!((sources(&found), problems), (vec![deep, deep, "b#zstd@0x4#BNSH#var0", "b#zstd@0x4#BNSH#var0"], vec![]));
    assert_eq!((found[0].key, found[1].key), (found[2].key, found[3].key));
    assert!(search(&[("a", &outer)]).1[0].contains("needs zstd dictionary 7"));
}

#[test]
fn a_large_file_is_searched_across_the_edges_of_its_windows() {
    let places = [(256 << 10) - 2, 3 << 20];
    let (found, _) = search(&[("big", Bytes::default().put(places[0], DKSH).put(places[1], &yaz0(DKSH)).0)]);
    assert_eq!(sources(&found), ["big#DKSH@0x3fffe", "big#Yaz0@0x300000"]);
}

#[test]
fn amd_shaders_come_with_their_registers_or_descriptor() {
    let (found, _) = search(&[("eboot", [&[1; 0x123][..], &agc(&[9; 0x40], 48)].concat()), ("k", KERNEL.into())]);
    assert_eq!(sources(&found), ["eboot#ELF@0x123", "k#ELF#k"]);
    let agc = program(&found[0]);
    let kernel = program(&found[1]);
    assert_eq!(
        (agc.launch.wave, agc.launch.registers["COMPUTE_NUM_THREAD_X"], agc.code),
        (Some(32), 48, vec![9; 0x40])
    );
    let end_of_program = 0xbf81_0000_u32.to_le_bytes();
    assert_eq!((kernel.launch.abi, kernel.header.len()), (Some(Abi::Hsa), 64));
    assert!(
        kernel.entry.is_multiple_of(256)
            && kernel.code[kernel.entry as usize..][..256].chunks(4).any(|it| it == end_of_program)
    );
}

#[test]
fn yuzu_records_become_launch_facts_and_facts() {
    let code = [3; 0x70];
    let (found, problems) =
        search(&[("vulkan.bin", yuzu(&[(0, &[(5, &code)]), (10, &[(6, &[4; 0x70]), (0, &code), (3, &code)])]))]);
    assert_eq!((found.len(), problems), (3, vec![]));
    let [compute, vertex] = [0, 1].map(|at| program(&found[at]));
    assert_eq!((compute.launch.local, compute.launch.shared_bytes), (Some([8, 4, 1]), 256));
    assert_eq!((&compute.launch.jump_tables, compute.constants.len()), (&le(&[0, 0x48]), 0));
    assert_eq!(vertex.launch.first_part[0x50..].to_vec(), [4; 0x20]);
}

#[test]
fn ryujinx_records_become_launch_facts_and_facts() {
    let (found, problems) = search(&ryujinx(&[1; 0x70], (5, &[2; 0x70], 8), &[3; 0x20]));
    assert_eq!((found.len(), problems), (3, vec![]));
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
        translate::prepare(&mut Translator::new(), &search(&[("a", cache)]).0[0], &Profile::default()).unwrap();
    assert_eq!(options.fact(AssumptionKind::InputPrimitive, 0), Some(Primitive::LinesAdjacency as u32));
}

#[test]
fn a_recorded_texture_format_reaches_the_slot_of_its_handle() {
    let module = include_bytes!("../../../sample/maxwell/textures.geom.dksh");
    let code = search(&[("a", module)]).0[0].readable().unwrap().code().to_vec();
    let reflect = |word: usize| {
        let (found, _) = search(&ryujinx(&[1; 0x70], (4, &code, word), &[3; 0x20]));
        let mut translator = Translator::new();
        let (program, options) = translate::prepare(&mut translator, &found[1], &Profile::default()).unwrap();
        translator.lift(&program, &options).unwrap().emit(Target::Spirv).unwrap().reflection
    };
    let unrecorded = reflect(0).images;
    let [_, _, _, offset, ..] = unrecorded[0].source.operands;
    assert_eq!(unrecorded[0].image.class, NumberClass::Float);
    assert_eq!(reflect(offset as usize / 4).images[0].image.class, NumberClass::Unsigned);
}

#[test]
fn sidecars_read_the_same_as_people_save_them() {
    let plain = r#"{"isa": "rdna2", "stage": "compute", "wave": 32, "registers": {"COMPUTE_NUM_THREAD_X": 64},
        "constant_buffers": {"1": "0010ab00"}}"#;
    let typed =
        "\u{feff}{\"ISA\": \" RDNA2\",\r\n\"stage\": \"Compute \", \"wave\": \"0x20\", \"abi\": null, \"file\": \"x\",
        \"registers\": {\"compute_num_thread_x\": 64.0}, \"constant_buffers\": {\"0x1\": \"00 10 AB 00\"}}";
    let wide: Vec<u8> = typed.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let code: &[u8] = &[1; 8];
    let (found, _) = search(&[
        ("a.bin", code),
        ("a.json", plain.as_bytes()),
        ("b.BIN", code),
        ("b.JSON", typed.as_bytes()),
        ("c.bin", code),
        ("c.json", &wide),
        ("level.bin", code),
        ("level.json", br#"{"stage": 3}"#),
    ]);
    assert_eq!(sources(&found), ["a.bin", "b.BIN", "c.bin"]);
    assert!(found.iter().all(|it| it.key == found[0].key && program(it) == program(&found[0])));
    // Profiles and hosts hold keys, so this one may never change.
    assert_eq!(found[0].key.to_string(), "8772c0845fe22207");
}

#[test]
fn a_sidecar_written_for_any_shader_gives_the_same_program() {
    let mut files = vec![("a", pair()), ("b", DKSH.into()), ("c", KERNEL.into()), ("d", agc(&[9; 0x40], 48))];
    files.extend([
        ("e", glslc(&[nvn2_compute([8, 4, 2], 7)], true)),
        ("f", yuzu(&[(4, &[(6, &[4; 0x70]), (0, &[3; 0x70])])])),
    ]);
    let (found, _) = search(&files);
    assert_eq!(found.len(), 7);
    for found in &found {
        let shader = found.readable().unwrap();
        let (again, _) =
            search(&[("x.bin", shader.code()), ("x.json", shader.sidecar("x.bin").to_string().as_bytes())]);
        assert_eq!(program(&again[0]), program(found), "{}", found.source);
    }
}

#[test]
fn a_case_gives_its_launch_facts_and_never_its_constants() {
    let object = json!({"stage": "compute", "local": [2, 1, 1], "constant_buffers": {"0": "ff"}});
    let raw = shader_of_case("sm86", &object, &[0; 16]).unwrap().1.program().unwrap();
    assert_eq!((raw.launch.local, raw.constants.len()), (Some([2, 1, 1]), 0));
    let kernel = |entry| {
        shader_of_case("rdna2", &json!({"stage": "compute", "entry": entry, "local": [64, 1, 1]}), KERNEL)
            .map(|it| it.1)
    };
    assert_eq!(kernel("k").unwrap().program().unwrap().launch.local, Some([64, 1, 1]));
    assert!(kernel("other").is_err());
}

#[test]
fn damage_is_named_and_costs_only_itself() {
    let two = bnsh(&[&[nvn(1, 10)], &[nvn(5, 20)]]);
    let archive = sarc(&[("cut.bnsh", &two[..two.len() - 0x200]), ("bad.szs", &yaz0(DKSH)[..40]), ("good", DKSH)]);
    let (found, problems) =
        search(&[("a", &archive[..]), ("b.dksh", &DKSH[..300]), ("c.bin", b"code"), ("c.json", b"{\"isa\": 7}")]);
    assert_eq!(sources(&found), ["a#SARC#cut.bnsh#BNSH#var0", "a#SARC#good", "b.dksh", "c.bin"]);
    assert_eq!(found.iter().map(|found| found.readable().is_ok()).collect::<Vec<_>>(), [true, true, false, false]);
    let places: Vec<_> = problems.iter().map(|problem| problem.split(": ").next().unwrap()).collect();
    assert_eq!(places, ["a#SARC#bad.szs#Yaz0", "a#SARC#cut.bnsh#BNSH#var1"]);
}

#[test]
fn files_past_a_limit_are_refused() {
    let nested = (0..20).fold(DKSH.to_vec(), |inner, _| sarc(&[("n", &inner)]));
    let claims_a_terabyte =
        [&0xfd2f_b528_u32.to_le_bytes()[..], &[0xe0], &(1u64 << 40).to_le_bytes(), &[1, 0, 0]].concat();
    // Frames of run-length blocks that state no size: 128 KiB from each four bytes.
    let bomb = [&0xfd2f_b528_u32.to_le_bytes()[..], &[0, 0x38], &[2, 0, 0x10, 0].repeat(100_000)].concat();
    let (found, problems) =
        search(&[("bomb", bomb), ("claim", claims_a_terabyte), ("nested", nested), ("ok", DKSH.into())]);
    assert_eq!(sources(&found), ["ok"]);
    assert!(problems.len() == 3 && problems.iter().all(|problem| problem.contains("the limit of")), "{problems:?}");
}

#[test]
fn an_encrypted_image_says_to_extract_it() {
    let cartridge = Bytes::zeros(0x100).put(0x100, b"HEAD").0;
    let (_, problems) = search(&[("a", &b"PFS0....0123.nca"[..]), ("b.xci", &cartridge), ("c", b"\x7fFIH....")]);
    assert!(problems.len() == 3 && problems.iter().all(|problem| problem.contains("extract")), "{problems:?}");
}

#[test]
fn random_damage_never_panics_or_hides_the_next_file() {
    let mut originals = vec![pair(), DKSH.into(), KERNEL.into(), agc(&[9; 0x40], 1), bahs(&[nvn(1, 1)]), yaz0(&pair())];
    originals.extend([glslc(&[nvn2_compute([1; 3], 7)], true), sarc(&[("a", DKSH)]), yuzu(&[(4, &[(3, &[3; 0x70])])])]);
    let mut state = 7u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % bound
    };
    let mut files = vec![("whole".to_owned(), DKSH.to_vec())];
    for (index, original) in originals.iter().cycle().take(2700).enumerate() {
        let mut bytes = original.clone();
        let fields: Vec<_> = (0..bytes.len() - 8).step_by(4).filter(|&at| bytes[at..at + 8] != [0; 8]).collect();
        for _ in 0..1 + below(3) {
            let value = [0, 1, 0x7fff_ffff, 0xffff_ffff, below(0x1000)][below(5)];
            bytes = Bytes(bytes).words(fields[below(fields.len())], &[value]).0;
        }
        bytes.truncate(if below(4) == 0 { below(bytes.len()) } else { bytes.len() });
        files.push((index.to_string(), bytes));
    }
    let (found, problems) = search(&files.iter().map(|(name, bytes)| (name.as_str(), bytes)).collect::<Vec<_>>());
    let programs = found.iter().filter(|found| found.readable().is_ok_and(|shader| shader.program().is_ok())).count();
    assert!(sources(&found).contains(&"whole") && programs > 100 && problems.len() > 100);
}
