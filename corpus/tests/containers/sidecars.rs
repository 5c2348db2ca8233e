//! Raw code, and the JSON that describes it.

use serde_json::json;
use shaderlift_corpus::shader_of_case;

use crate::support::*;
use crate::writers::*;

#[test]
fn sidecars_read_the_same_as_people_save_them() {
    let plain = r#"{"isa": "rdna2", "stage": "compute", "wave": 32, "registers": {"COMPUTE_NUM_THREAD_X": 64},
        "constant_buffers": {"1": "0010ab00"}}"#;
    let typed =
        "\u{feff}{\"ISA\": \" RDNA2\",\r\n\"stage\": \"Compute \", \"wave\": \"0x20\", \"abi\": null, \"file\": \"x\",
        \"registers\": {\"compute_num_thread_x\": 64.0}, \"constant_buffers\": {\"0x1\": \"00 10 AB 00\"}}";
    let wide: Vec<u8> = typed.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let code: &[u8] = &[1; 8];
    let found = search(&[
        ("a.bin", code),
        ("a.json", plain.as_bytes()),
        ("b.BIN", code),
        ("b.JSON", typed.as_bytes()),
        ("c.bin", code),
        ("c.json", &wide),
        ("level.bin", code),
        ("level.json", br#"{"stage": 3}"#),
    ])
    .0
    .shaders;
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
    let found = search(&files).0.shaders;
    assert_eq!(found.len(), 7);
    for found in &found {
        let shader = found.readable().unwrap();
        let again =
            search(&[("x.bin", shader.code()), ("x.json", shader.sidecar("x.bin").to_string().as_bytes())]).0.shaders;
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

const SIDECAR: &str = r#"{"file": "森.bin", "isa": "sm53", "stage": "compute", "local": [1, 1, 1]}"#;

fn beside_code(json: &[u8]) -> Outcome {
    search(&[("a.bin", &[1; 32][..]), ("a.json", json)])
}

#[test]
fn a_sidecar_that_is_cut_short_anywhere_is_named() {
    let wide: Vec<u8> = format!("\u{feff}{SIDECAR}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for whole in [SIDECAR.as_bytes(), &wide] {
        for length in 0..whole.len() {
            let outcome = beside_code(&whole[..length]);
            let failures = outcome.0.shaders.iter().filter(|found| found.readable().is_err());
            assert_eq!(failures.count() + outcome.problems().len(), 1, "{length}");
        }
    }
    for blank in [&b" \r\n"[..], &[0; 70], b"{}"] {
        assert_eq!(beside_code(blank).problems(), ["a.bin: it may be raw code, but the JSON file beside it is empty"]);
    }
}

#[test]
fn a_sidecar_that_is_wrongly_quoted_or_too_long_is_a_shader_that_failed() {
    let padding = format!(r#"{{"note": "{}", "#, "x".repeat(5 << 20));
    for json in [
        SIDECAR.replace('"', "'"),
        SIDECAR.replace('"', "\u{201d}"),
        SIDECAR.replace('"', ""),
        SIDECAR.replace('"', "\\\""),
        format!("\"{}\"", SIDECAR.replace('"', "\"\"")),
        json!(SIDECAR).to_string(),
        format!("[{SIDECAR}]"),
        SIDECAR.replace('{', &padding),
    ] {
        let found = beside_code(json.as_bytes()).0.shaders;
        assert!(found[0].readable().unwrap_err().to_string().starts_with("the sidecar is not valid: "));
    }
}

#[test]
fn a_games_own_json_file_is_no_sidecar() {
    let long = format!(r#"{{"buffers": "{}"}}"#, "x".repeat(5 << 20));
    for json in
        [r#"{"stage": 3}"#, r#"{"passes": [{"stage": "vertex"}]}"#, "// comment\n{level: 3}", r#"["Isa"]"#, &long]
    {
        beside_code(json.as_bytes()).holds(&[]);
    }
    search(&[("a.bin", pair()), ("a.json", Vec::new())]).holds(&shaders::<2>());
}
