//! `archive --for metal`, against stand-ins for Apple's tools, and the merging of archives.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use shaderlift_host::library::archive::{Archive, Platform};
use shaderlift_host::library::{Error, Key, Library, Part};

use crate::{Desk, Ended};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const FRAGMENTS: u8 = 12;
/// In the MSL of one fragment shader.
const MARK: &str = "0x3f800050";

/// A game of the sample's kernels, and of one vertex shader that is paired with each of many fragment shaders.
fn game() -> Desk {
    let desk = Desk::new();
    fs::create_dir(desk.path("small")).unwrap();
    let add = |name: &str, program: &str, change: &dyn Fn(&mut [u8])| {
        let program = Path::new(ROOT).join("tests/cases/steps/programs").join(program);
        let mut code = fs::read(program.with_extension("bin")).unwrap();
        change(&mut code);
        desk.write(&format!("small/{name}.bin"), code);
        desk.write(&format!("small/{name}.json"), fs::read(program.with_extension("json")).unwrap());
    };
    // Without its attribute, and with another red in each.
    add("vertex", "vertex", &|code| code[24] = 0);
    for index in 0..FRAGMENTS {
        add(&format!("fragment{index}"), "fragment", &|code| code[0x5b] = index);
    }
    for name in ["put", "copy", "groups"] {
        add(name, name, &|_| {});
    }
    let found = desk.run("scan small --json").json();
    let keys = |stage: &'static str| found["shaders"].as_array().unwrap().iter().filter(move |it| it["stage"] == stage);
    let vertex = &keys("vertex").next().unwrap()["key"];
    let pairs: Value = keys("fragment").map(|it| json!([vertex, it["key"]])).collect();
    desk.write("game.toml", format!("pairs = {pairs}"));
    desk.run("build small -o out --profile game.toml").with(0);
    desk
}

impl Desk {
    fn on_a_mac(&self, mut command: Command, settings: &[(&str, &str)]) -> Ended {
        let own = Path::new(env!("CARGO_BIN_EXE_shaderlift")).parent().unwrap().display();
        command.env("PATH", format!("{ROOT}/tests/fixtures/xcode:{own}:{}", std::env::var("PATH").unwrap()));
        self.write("tools.log", "");
        command.env("STAND_IN_LOG", self.path("tools.log")).envs(settings.iter().copied()).current_dir(self.0.path());
        Ended::of(command)
    }

    fn mac(&self, line: &str, settings: &[(&str, &str)]) -> Ended {
        self.on_a_mac(self.command(line), settings)
    }

    fn shell(&self, script: &str) -> Ended {
        let mut command = Command::new("sh");
        command.args(["-ec", script]);
        self.on_a_mac(command, &[])
    }

    /// Copies a case's programs into a new folder, raw ones with their sidecars, and returns that folder's name.
    fn add_programs_of(&self, case: &str) -> String {
        let read = |name: &str| fs::read(format!("{ROOT}/tests/cases/{case}/{name}")).unwrap();
        let described: Value = serde_json::from_slice(&read("case.json")).unwrap();
        let folder = case.replace('/', "-");
        fs::create_dir(self.path(&folder)).unwrap();
        for program in described["programs"].as_array().unwrap() {
            let mut sidecar = program.as_object().unwrap().clone();
            let file = sidecar.remove("file").unwrap();
            let file = file.as_str().unwrap();
            self.write(&format!("{folder}/{file}"), read(file));
            if let Some(stem) = file.strip_suffix(".bin") {
                sidecar.remove("constant_buffers");
                sidecar.insert("isa".into(), described["isa"].clone());
                self.write(&format!("{folder}/{stem}.json"), Value::from(sidecar).to_string());
            }
        }
        folder
    }

    /// How often the last command ran a tool.
    fn runs(&self, tool: &str) -> usize {
        self.text("tools.log").lines().filter(|line| *line == tool).count()
    }

    fn pipelines(&self, file: &str) -> Vec<String> {
        let mut lines: Vec<_> = self.text(file).lines().map(String::from).collect();
        lines.sort();
        lines
    }
}

const FOR_M1: &str = "out/archive/metal-macos26.g13g.mtl4a";

#[test]
fn a_host_finds_the_metallibs_and_pipelines_of_its_own_os_gpu_and_library() {
    let desk = game();
    let made = desk.mac("archive out --for metal --os ios --os-version 27 --gpu g17p,g18p --json", &[]).with(0).json();
    assert_eq!([&made["metallibs"], &made["pipelines"], &made["compiled"]], [16, 30, 46]);

    let library = || Library::open(desk.path("out/library.shl")).unwrap();
    let find = |platform| Archive::find(desk.path("out"), &library(), &platform);
    assert!(find(Platform::ios(26)).unwrap().is_none() && find(Platform::macos(27)).unwrap().is_none());
    let archive = find(Platform::ios(27)).unwrap().unwrap();
    for entry in library().entries().filter(|entry| entry.part == Part::Msl) {
        let wanted = [b"metallib ios\n".to_vec(), library().read(&entry).unwrap()].concat();
        assert_eq!(archive.metallib(entry.key, 0).unwrap(), Some(&wanted[..]));
    }
    let pipelines = fs::read_to_string(archive.metal_pipelines("g18p").unwrap()).unwrap();
    assert_eq!(["g18p compute", "g18p fragment"].map(|start| pipelines.matches(start).count()), [3, 12]);
    assert!(archive.metal_pipelines("g13g").is_none());

    fs::remove_file(desk.path("small/put.bin")).unwrap();
    desk.run("build small -o out --profile game.toml").with(0);
    assert!(matches!(find(Platform::ios(27)), Err(Error::StaleArchive)));
    // Only the kernels' group has changed.
    desk.mac("archive out --for metal --os ios --os-version 27 --gpu g17p", &[]).with(0);
    assert_eq!(["metal", "metal-tt"].map(|tool| desk.runs(tool)), [0, 1]);
    assert!(find(Platform::ios(27)).unwrap().unwrap().metal_pipelines("g18p").is_none());
}

#[test]
fn a_geometry_stage_is_a_kernel_and_a_mesh_pipeline_and_attributes_need_a_fetching_variant() {
    let desk = Desk::new();
    let key = |name: &str| desk.run(&format!("scan game/{name}.dksh --json")).json()["shaders"][0]["key"].clone();
    let names = ["lighting.vert", "lighting.geom", "lighting.frag", "discard.vert", "discard.frag"];
    let [a, b, c, d, e] = names.map(key);
    desk.write("game.toml", format!("pairs = {}", json!([[a, b], [b, c], [d, e]])));
    let roles = |flags: &str| {
        let inputs = names.map(|name| format!("game/{name}.dksh")).join(" ");
        desk.run(&format!("build {inputs} -o out --target msl --profile game.toml {flags}")).with(0);
        desk.mac("archive out --for metal", &[]).with(0).noting("1 pipelines that need a vertex layout");
        ["compute", "mesh", "vertex"].map(|role| desk.text(FOR_M1).matches(role).count())
    };
    // Three of the kernels are built in. The geometry shader has two input primitives, whose mesh shaders have one code.
    assert_eq!(roles(""), [4, 1, 0]);
    assert_eq!(roles(&format!("--set shader.{}.variants.0.vertex_fetch=true", d.as_str().unwrap())), [4, 1, 1]);
}

#[test]
fn a_failing_group_is_halved_down_to_its_culprit() {
    let desk = game();
    let made = desk.mac("archive out --for metal --json", &[("STAND_IN_CULPRIT", MARK)]).with(1).json();
    let [failure] = &made["failures"].as_array().unwrap()[..] else { panic!("{made}") };
    assert_eq!(failure["message"], "g13g: metal-tt: error: cannot lower a function");
    let culprit: Key = failure["shaders"].as_str().unwrap()[21..].parse().unwrap();
    let source = Library::open(desk.path("out/library.shl")).unwrap().get(culprit, 0, Part::Msl).unwrap().unwrap();
    assert!(String::from_utf8(source).unwrap().contains(MARK));
    assert!(desk.pipelines(FOR_M1).len() == 14 && desk.runs("metal-tt") <= 10);

    // With a tool that takes it, the culprit alone is compiled.
    assert_eq!(desk.mac("archive out --for metal --json", &[]).with(0).json()["compiled"], 1);
    assert_eq!(desk.pipelines(FOR_M1).len(), 15);

    let hopeless = desk.mac("archive out --for metal --gpu g13s", &[("STAND_IN_CULPRIT", "fragment")]).with(1);
    assert_eq!(["cannot lower", "not tried"].map(|words| hopeless.notes.matches(words).count()), [8, 4]);
}

#[test]
fn a_shader_that_is_refused_or_never_finishes_costs_only_itself() {
    let desk = game();
    let settings = [("STAND_IN_REFUSES", "threadgroups_per_grid"), ("STAND_IN_HANGS", MARK)];
    let ended = desk.mac("archive out --for metal --time-limit 4", &settings).with(1);
    let ended = ended.noting(": metal: error: source:1:1: refused").noting(": metal did not finish in 4 s");
    assert!(ended.noting("2 pipelines of shaders that did not compile").out.contains("14 metallibs and 13 pipelines"));
}

#[test]
fn without_xcode_it_says_so_and_a_dry_run_writes_scripts_that_do_the_same() {
    let desk = game();
    let elsewhere = |line: &str| {
        let mut command = desk.command(line);
        command.env("PATH", desk.path("game"));
        Ended::of(command)
    };
    elsewhere("archive out --for metal").with(2).noting("Install Xcode");
    elsewhere("archive out --for metal --dry-run --gpu ../g13g").with(2).noting("letters and digits");
    elsewhere("archive out --for metal --dry-run").with(0).noting("commands.sh");
    desk.shell("sh out/archive/metal-macos26-dry-run/commands.sh").with(0);
    desk.mac("archive out --for metal", &[]).with(0);
    assert_eq!(desk.pipelines("out/archive/metal-macos26-dry-run/g13g.mtl4a"), desk.pipelines(FOR_M1));
}

#[test]
fn a_second_dry_run_replaces_its_own_files_and_keeps_what_the_first_one_s_script_compiled() {
    const DRY_RUN: &str = "out/archive/metal-macos26-dry-run";
    let desk = game();
    let count = |extension: &str| desk.list(DRY_RUN).iter().filter(|name| name.ends_with(extension)).count();
    desk.run("archive out --for metal --dry-run").with(0);
    desk.shell(&format!("sh {DRY_RUN}/commands.sh")).with(0);
    let compiled = desk.read(&format!("{DRY_RUN}/g13g.mtl4a"));

    desk.run("build small/put.bin -o out").with(0);
    desk.run("archive out --for metal --dry-run").with(0);
    assert_eq!([count(".metal"), count(".metallib")], [1, 16]);
    assert!(desk.read(&format!("{DRY_RUN}/g13g.mtl4a")) == compiled);

    desk.write(&format!("{DRY_RUN}/commands.sh"), "# My own flags.");
    desk.run("archive out --for metal --dry-run").with(2).noting("commands.sh\" is in the way");
    assert_eq!(desk.text(&format!("{DRY_RUN}/commands.sh")), "# My own flags.");
}

#[test]
fn an_archive_removes_the_files_of_its_earlier_gpus_and_no_others() {
    let desk = Desk::new();
    desk.run("build game/image.comp.dksh -o out").with(0);
    desk.mac("archive out --for metal --gpu g13g", &[]).with(0);
    let mine = ["out/archive/metal-macos26.g18g.mtl4a", "out/cache/metal-macos26/mine.metallib"];
    for name in mine {
        desk.write(name, "mine");
    }
    desk.run("build game/arrays.comp.dksh -o out").with(0);
    desk.mac("archive out --for metal --gpu g18g", &[]).with(2).noting("is in the way");
    desk.mac("archive out --for metal --gpu g13s", &[]).with(0);
    assert!(mine.map(|name| desk.text(name)) == ["mine"; 2] && !desk.path(FOR_M1).exists());
}

#[test]
fn the_lock_holds_the_tools_versions() {
    let desk = Desk::new();
    let newer = [("STAND_IN_VERSION", "2 \"beta\"")];
    desk.run("build game/image.comp.dksh -o out").with(0);
    desk.run("lock update").with(0);
    desk.mac("lock check", &[]).with(0);
    desk.mac("archive out --for metal --lock shaderlift.lock", &[]).with(1).noting("macos-metal: the lock has nothing");

    desk.mac("lock update", &newer).with(0);
    // A machine without the tools keeps their versions.
    desk.run("lock update").with(0);
    desk.run("lock check").with(0);
    desk.mac("lock check", &[]).with(1).noting("ios-metal: the lock has Apple metal version 2 \"beta\", this");
    desk.mac("archive out --for metal --lock shaderlift.lock", &[]).with(1);
    desk.mac("archive out --for metal --lock shaderlift.lock", &newer).with(0);
    // Nothing of one compiler is kept for another.
    assert_eq!(desk.mac("archive out --for metal --json", &[]).with(0).json()["compiled"], 2);
}

#[test]
fn shards_that_gnu_parallel_archived_merge_into_the_whole() {
    let desk = game();
    desk.mac("archive out --for metal", &[]).with(0);
    let shards =
        "parallel --halt soon,fail=1 shaderlift build small -o part{} --profile game.toml --shard {}/3 ::: 1 2 3
        parallel --will-cite -S : --workdir . --transferfile part{}/library.shl --return part{}/archive \
            shaderlift archive part{} --for metal ::: 1 2 3
        for part in part?; do shaderlift archive $part --for vulkan; done";
    desk.shell(&format!("export PARALLEL_HOME=$PWD; {shards}")).with(0);
    assert_eq!(desk.runs("metal"), 16);

    desk.mac("merge part1 part2 part3 -o other", &[("STAND_IN_VERSION", "2")]).with(2).noting("other tools");
    let merged = desk.mac("merge part1 part2 part3 -o whole --json", &[]).with(0).json();
    // Only the pairs that span shards were left to do.
    assert_eq!(["metal", "metal-tt"].map(|tool| desk.runs(tool)), [0, 1]);
    assert_eq!(desk.pipelines("whole/archive/metal-macos26.g13g.mtl4a"), desk.pipelines(FOR_M1));
    assert_eq!(desk.read("whole/archive/metal-macos26.shl"), desk.read("out/archive/metal-macos26.shl"));
    assert_eq!([&merged["archives"][1]["pipelines"], &merged["archives"][1]["compiled"]], [16, 0]);
    desk.run("archive whole --for vulkan --check").with(0);
}

/// The fixtures were written from `docs/archives.md` with the reference xxHash, not by our writer.
#[test]
fn archives_of_format_1_open_whole_and_so_does_a_lock_with_tools() {
    let desk = Desk::new();
    let library = Library::open(desk.path("formats/library-1.shl")).unwrap();
    fs::create_dir(desk.path("archive")).unwrap();
    let open = |fixture: &str, name: &str, platform| {
        desk.write(&format!("archive/{name}.shl"), desk.read(&format!("formats/{fixture}")));
        Archive::find(desk.path(""), &library, &platform).map(Option::unwrap)
    };
    let name = format!("vulkan-10de-2330-00000003-{}", "07".repeat(16));
    let vulkan = open("archive-1-vulkan.shl", &name, Platform::vulkan(0x10de, 0x2330, 3, [7; 16])).unwrap();
    let setup = vulkan.vulkan_setup();
    assert_eq!((setup.features.bits(), setup.heap_images, setup.heap_samplers), (132, 64, 16));
    assert_eq!(
        (vulkan.vulkan_cache().unwrap(), vulkan.pipelines(0).unwrap()),
        (&b"the driver's cache"[..], vec![5, 9])
    );

    let metal = open("archive-1-metal.shl", "metal-ios26", Platform::ios(26)).unwrap();
    desk.write("archive/metal-ios26.g18p.mtl4a", "pipelines");
    assert_eq!(metal.metallib(Key(0x1111), 1).unwrap(), Some(&b"MTLB"[..]));
    assert_eq!(["g17p", "g18p"].map(|gpu| metal.metal_pipelines(gpu).is_some()), [false, true]);
    assert!(matches!(open("archive-1-metal.shl", "metal-ios27", Platform::ios(27)), Err(Error::StaleArchive)));

    desk.mac("lock check --lock formats/lock-1-tools.lock", &[])
        .with(1)
        .noting("macos-metal: the lock has Apple metal version 0");
}

#[test]
fn the_defaults_are_those_of_the_running_mac() {
    let desk = game();
    desk.mac("archive out --for metal", &[("STAND_IN_OS", "27.1.2"), ("STAND_IN_GPU", "applegpu_g16s")]).with(0);
    assert_eq!(desk.pipelines("out/archive/metal-macos27.g16s.mtl4a").len(), 15);
    // No older system opens an archive, and no other maker's GPU is served.
    desk.mac("archive out --for metal", &[("STAND_IN_OS", "15.7"), ("STAND_IN_GPU", "amdgpu_gfx1010")]).with(0);
    assert_eq!(desk.pipelines(FOR_M1).len(), 15);
}

#[test]
fn pipelines_that_would_overflow_one_file_are_written_in_parts() {
    let desk = game();
    let small_files = [("STAND_IN_MOST", "680")];
    desk.mac("archive out --for metal", &small_files).with(2).noting("an offset is out of range");
    desk.mac("archive out --for metal --part-bytes 600", &small_files).with(0);
    let parts = || {
        let library = Library::open(desk.path("out/library.shl")).unwrap();
        Archive::find(desk.path("out"), &library, &Platform::macos(26)).unwrap().unwrap().metal_parts("g13g")
    };
    let [first, second] = &parts()[..] else { panic!("{:?}", parts()) };
    assert_eq!([first, second].map(|part| fs::read_to_string(part).unwrap().lines().count()).iter().sum::<usize>(), 15);

    desk.mac("archive out --for metal", &[]).with(0);
    assert_eq!((parts().len(), second.exists(), desk.pipelines(FOR_M1).len()), (1, false, 15));
}

#[test]
fn layers_and_payloads_are_described_and_readers_of_the_primitive_id_are_left_out() {
    let desk = Desk::new();
    let archive = |case: &str, flags: &str| {
        let inputs = desk.add_programs_of(case);
        let found = desk.run(&format!("scan {inputs} --json")).json();
        let key_of =
            |stage| found["shaders"].as_array().unwrap().iter().find(|it| it["stage"] == stage).map(|it| &it["key"]);
        let pipeline: Vec<_> = ["task", "mesh", "vertex", "fragment"].into_iter().filter_map(key_of).collect();
        desk.write("game.toml", format!("pairs = {}", json!([pipeline])));
        desk.run(&format!("build {inputs} -o out --target msl --profile game.toml {flags}")).with(0);
        desk.mac("archive out --for metal", &[]).with(0)
    };
    let layered = "--set shader.0-f.vertex_fetch=true --set shader.0-f.layer_from=0";
    archive("sm53/graphics/clip-00", layered);
    assert!(desk.text(FOR_M1).contains("topology=Triangle"));
    archive("sm86/graphics/mesh-07", "");
    assert!(desk.text(FOR_M1).contains("payload="));
    archive("rdna2/forms/agc-flat-input", "--set shader.0-f.primitive_id_word=4")
        .noting("1 pipelines that read the primitive ID");
}

#[test]
fn the_check_on_a_mac_reports_each_source_and_pipeline_and_the_manuals_code() {
    let desk = Desk::new();
    let check =
        |settings: &[(&str, &str)]| desk.on_a_mac(Command::new(format!("{ROOT}/scripts/check-on-mac")), settings);
    let report = check(&[]).with(0).out;
    for line in
        ["GPU: applegpu_g13g", "ok: source textures.fragment", "ok: pipeline meshes", "ok: the manual's Objective-C"]
    {
        assert!(report.contains(line), "{line}: {report}");
    }
    assert_eq!([desk.runs("metal-tt"), desk.runs("clang")], [7, 1]);

    let report = check(&[("STAND_IN_CULPRIT", "set_threadgroups_per_grid")]).with(1).out;
    assert!(report.contains("FAILED: pipeline meshes\n    error: cannot lower a function"), "{report}");
    assert!(report.ends_with("1 failed. Please send us this report.\n"), "{report}");
}
