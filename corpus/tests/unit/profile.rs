//! Reading profiles, and what their keys do.

use std::fs;

use shaderlift_compiler::{Denormals, HostCaps};
use shaderlift_host::reflection::AssumptionKind;
use shaderlift_host::{Isa, Stage};

use super::*;
use crate::build::{self, Request};

fn load(text: impl AsRef<[u8]>) -> Result<Profile> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("game.toml"), text).unwrap();
    Profile::load(Some(&folder.path().join("game.toml")), &[])
}

#[track_caller]
fn assert_same(a: &Profile, b: &Profile) {
    assert_eq!((&a.settings, &a.key_skip, &a.overrides), (&b.settings, &b.key_skip, &b.overrides));
}

#[test]
fn spellings_read_the_same() {
    let plain = "raw_memory = 'direct'\nsubgroup_size = 64\nkey_skip = ['0x770+0x78']\n\
                 [shader.03fa]\ndenormals = 'exact'\ntexel_class = { 16 = 'signed' }\n";
    let typed = "\u{feff}shader_raw_direct = 1\r\n  Subgroup-Size = '0X40'\r\nshader_key_skip = ' 1904 + 120 '\r\n\
                 [shader.'0x03FA']\r\ndenormals = ' Exact'\r\ntexel_class.0x10 = 'SIGNED'\r\n";
    let flags = ["raw_memory=direct", "subgroup_size = 64", "key_skip=0x770+0x78", "shader.03fa.denormals='exact'"];
    let flags: Vec<_> = flags.into_iter().chain(["shader.03fa.texel_class.16=signed"]).map(String::from).collect();

    let expected = load(plain).unwrap();
    assert_eq!((expected.options().host.subgroups.max, expected.key_skip()[0].clone()), (64, 0x770..0x7e8));
    assert_same(&load(typed).unwrap(), &expected);
    assert_same(&load(typed.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap(), &expected);
    assert_same(&Profile::load(None, &flags).unwrap(), &expected);
    assert_eq!(Profile::load(None, &flags).unwrap().stable_hash(), expected.stable_hash());
}

#[test]
fn a_mistake_names_its_line_and_its_fix() {
    for (text, place, fix) in [
        ("\n\nraw_memroy = 'direct'", "line 3", "nearest known key is \"raw_memory\""),
        ("[shader.ab]\n\ntexel_clas.0 = 'signed'", "line 3", "nearest known key is \"texel_class\""),
        ("[shader.ab]\nsubgroup_size = 32", "line 2", "belongs to the whole game"),
        ("[host]\nsubgroup_size = 32", "line 2", "nearest known key is \"subgroup_size\""),
        ("denormals = 'slow'", "line 1", "one of: fast, exact"),
        ("\n[shader.xyz]", "line 2", "1 to 16 hex digits"),
        ("\nkey_skip = '0x770'", "line 2", "start+length"),
        ("format = 2", "line 1", "up to format 1"),
        ("\nraw_memory = direct", "line 2", "quoted"),
        ("[shader.ab]\nraw_memory = 'direct'", "shader.ab", "whole game"),
    ] {
        let message = load(text).unwrap_err().to_string();
        assert!(message.contains(place) && message.contains(fix), "{message}");
    }
}

#[test]
fn single_keys_apply_over_the_last_host_wherever_they_stand() {
    let host = |settings: &[&str]| {
        let settings: Vec<String> = settings.iter().map(|setting| setting.to_string()).collect();
        Profile::load(None, &settings).unwrap().options().host
    };
    let nvidia = host(&["host=nvidia"]);
    assert!(nvidia.flushes_operands() && nvidia.subgroups.max == 32);
    let expected = HostCaps { max_shared_bytes: 1 << 20, ..host(&["host=adreno-6xx"]) };
    assert_eq!((expected.subgroups.min, expected.subgroups.max, expected.flushes_operands()), (64, 128, false));
    assert_eq!(host(&["host=adreno-6xx", "max_shared_bytes=0x100000"]), expected);
    assert_eq!(host(&["host=nvidia", "max_shared_bytes=0x100000", "host = Adreno 6XX"]), expected);
}

#[test]
fn a_strangers_settings_name_no_host_file_and_load_no_driver() {
    let settings = ["host=local".to_owned(), "host=/etc/hosts".to_owned()];
    assert_eq!(Transcript::from_settings(&settings).into_settings(), [""; 0]);
    assert!(Profile::load(None, &settings[..1]).unwrap_err().to_string().contains("does not load Vulkan"));
}

#[test]
fn the_longer_prefix_wins() {
    let text = "[shader.ab12]\ndenormals = 'fast'\ninput_primitive = 'lines'\n[shader.a]\ndenormals = 'exact'";
    let profile = load(text).unwrap();
    let plan = |key: u64| profile.variants_of(Key(key << 48), &Facts::default());
    let denormals = [0xab12, 0xab13, 0xbb12].map(|key| plan(key).settings.options.game.denormals);
    assert_eq!(denormals, [Denormals::Fast, Denormals::Exact, Denormals::Fast]);
    assert_eq!(plan(0xab12).variants[0].numbered()[0].kind, AssumptionKind::InputPrimitive);
    assert_eq!(profile.unmatched(&[Key(0xab13 << 48)]), ["the profile's [shader.ab12] matches no shader"]);
}

#[test]
fn a_range_holds_both_its_ends_and_yields_to_a_narrower_one() {
    let text =
        "[shader.20-7f]\ndenormals = 'exact'\n[shader.'4..5']\ndenormals = 'fast'\n[shader.41]\ndenormals = 'exact'";
    let profile = load(text).unwrap();
    let is_exact =
        |key| profile.variants_of(Key(key), &Facts::default()).settings.options.game.denormals == Denormals::Exact;
    let keys = [(0x20 << 56) - 1, 0x20 << 56, 0x40 << 56, 0x41 << 56, 0x60 << 56, (0x80 << 56) - 1, 0x80 << 56];
    assert_eq!(keys.map(is_exact), [false, true, false, true, true, true, false]);
    let unmatched = ["the profile's [shader.4-5] matches no shader", "the profile's [shader.41] matches no shader"];
    assert_eq!(profile.unmatched(&[Key(0x7f << 56)]), unmatched);

    let flags = ["2-7.denormals=exact", "40..5F.denormals=fast", "41.denormals=exact"].map(|it| format!("shader.{it}"));
    assert_same(&Profile::load(None, &flags).unwrap(), &profile);
    assert!(load("[shader.7f-20]").unwrap_err().to_string().contains("from the lower to the higher"));
}

#[test]
fn an_abi_fills_a_gap_unless_an_override_forces_it() {
    let profile = load("abi = 'nvn'\n[shader.1]\nabi = 'none'\n[shader.2]\nabi = 'nvn'").unwrap();
    let abi = |key: u64, isa, abi| {
        let launch = Launch { abi, ..Launch::new(isa, Stage::Compute) };
        profile.variants_of(Key(key << 60), &Facts::default()).settings.abi_for(&launch)
    };
    assert_eq!([abi(0, Isa::Sm53, None), abi(0, Isa::Rdna2, None)], [Some(Abi::Nvn), None]);
    assert_eq!([0, 1, 2].map(|key| abi(key, Isa::Sm53, Some(Abi::Deko3d))), [Some(Abi::Deko3d), None, Some(Abi::Nvn)]);
}

#[test]
fn a_table_of_pairs_beside_the_profile_is_read() {
    let folder = tempfile::tempdir().unwrap();
    let profile = folder.path().join("game.toml");
    let table = folder.path().join(pairs::FILE);
    fs::write(&profile, "").unwrap();
    let rows = "\u{feff}vertex\tpixel\r\n# note\r\n\r\n000000000000000A\t000000000000000b\textra\r\n";
    fs::write(&table, rows).unwrap();
    assert_eq!(Profile::load(Some(&profile), &[]).unwrap().pipelines(), [[Key(10), Key(11)]]);
    fs::write(&table, format!("{rows}1.2E+15\t000000000000000b")).unwrap();
    assert!(Profile::load(Some(&profile), &[]).unwrap_err().to_string().contains("line 5"));
}

/// Builds the sample's vertex shaders, which have no raw access, no texture and no lane that talks to another.
#[test]
fn a_key_that_is_off_or_does_not_apply_changes_no_output() {
    let folder = tempfile::tempdir().unwrap();
    let table = folder.path().join("pairs.tsv");
    fs::write(&table, "0000000000000001\t0000000000000002").unwrap();
    let build = |settings: &[String]| {
        let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("../sample/maxwell");
        let inputs = ["discard", "lighting", "tessellation"].map(|name| sample.join(format!("{name}.vert.dksh")));
        let mut request = Request::new(inputs.into(), folder.path().join("out"));
        (request.profile, request.cache) = (Profile::load(None, settings).unwrap(), None);
        build::build(&request, &|_| {}).unwrap().map
    };
    let plain = build(&[]);
    assert!(
        plain
            .rows()
            .iter()
            .all(|row| matches!(row.output(shaderlift_compiler::Target::Spirv), crate::report::Output::Hash(_)))
    );

    let mut game: Vec<_> = [
        "format=1",
        "raw_memory=direct",
        "shader_raw_direct=1",
        "write_log=false",
        "count_misses=true",
        "fused_half_fma=false",
        "host_flushes=false",
        "host_keeps_doubles=true",
        "viewport_masks=false",
        "max_shared_bytes=49152",
        "metal_ballot_by_or=false",
        "metal_family=Apple7",
        "metal_os=15",
        "metal_pin_breaks=false",
        "denormals=fast",
        "precision=exact",
        "subgroup_size=64",
        r#"host=["minSubgroupSize=32", "maxSubgroupSize=64"]"#,
        "host_keeps_lanes=true",
        "abi=nvn",
        "key_skip=0x770+0x78",
        "shader_key_skip=0x770+0x78",
        "pairs=0000000000000001 0000000000000002",
    ]
    .map(String::from)
    .into();
    game.push(format!("pairs_file={}", table.display()));
    game.push(format!("patches={}", folder.path().display()));
    let probes = [
        "debug=false",
        "paint=magenta",
        "show_value=none",
        "log_value=off",
        "log_at=1,2",
        "loop_cap=100",
        "skip_pass=merge_loads",
        "unsupported=trap",
        "apply_patches=false",
    ];
    let state = [
        "depth_ranges=true",
        "resolution_scaling=true",
        "border_colours=true",
        "logic_ops=true",
        "metal_lod_bias=true",
    ];
    game.push("trim_outputs=true".into());
    game.extend(probes.iter().chain(&state).map(|it| it.to_string()));
    let shader = [
        "raw_memory=lookup",
        "write_log=false",
        "denormals=fast",
        "precision=exact",
        "abi=agc",
        "texel_class.0=signed",
        "image_shape.0=3d",
        "heap_texel_class.0=signed",
        "heap_image_shape.0=3d",
        "attribute_class.31=signed",
        "target_class.0=signed",
        "input_primitive=lines",
        "next_stage_inputs=0",
        "next_stage_components.31=15",
        "primitive_inputs=0",
        "group_size.0=8",
        "copy_location.31=30",
        "corner_location.98=5",
        "output_location.15=3",
        "input_location.15=3",
        "primitive_id_word=0",
        "local_bytes=64",
        "mip_filter.0=linear",
        "lod_bias.0=128",
        "min_lod.0=256",
        "max_lod.0=0",
        "buffer_stride.0=16",
        "buffer_swizzled.0=0",
        "buffer_selects.0=0",
        "buffer_format.0=0",
        "buffer_index_stride.0=0",
        "buffer_adds_lane.0=0",
        "buffer_range_mode.0=0",
        "raw_storage=false",
        "raw_descriptors=false",
        "large_constants=false",
        "reordered_stores=false",
        "as_kernel=false",
        "replay=false",
        "rectangles=false",
        "vertex_words=5",
        "invocations=1",
        "control_points=3",
        "tessellator=0",
        "call_depth=2",
        "layer_from.1=0",
        "viewport_from.1=0",
        "vertex_fetch=off",
        "alpha_test=true",
        "dual_source=true",
        "transform_feedback=false",
        "variants.0.target_class.0=signed",
    ];
    let shader = [&shader[..], &probes, &state].concat();
    let covers = |setting: &str, key: &str| setting.split(['=', '.']).next() == Some(key);
    for key in keys::game_names() {
        assert!(game.iter().any(|setting| covers(setting, key)), "{key} is not tested");
    }
    let shader_keys = keys::shader_names().chain(AssumptionKind::ALL.iter().map(|it| it.name()));
    for key in shader_keys {
        assert!(shader.iter().any(|setting| covers(setting, key)), "{key} is not tested");
    }

    for setting in game {
        assert_eq!(build(std::slice::from_ref(&setting)), plain, "{setting}");
    }
    let for_all = |setting: &str| (0..16).map(|digit| format!("shader.{digit:x}.{setting}")).collect::<Vec<_>>();
    for setting in shader {
        assert_eq!(build(&for_all(setting)), plain, "{setting}");
    }
    assert_ne!(build(&for_all("attribute_class.0=signed")), plain);
}
