//! The C API, installed from the libraries that cargo built for this test, and used from C.

mod example;
mod headers;
mod runtime;
mod screen;

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use shaderlift_host::abi::vulkan;
use shaderlift_host::library::{Library, Part};
use shaderlift_host::reflection::{Reflection, Source};
use tempfile::TempDir;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Holds `prefix`, the sample in `game`, its build in `out`, and the program `api`.
static INSTALLED: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("c_api");
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    let script = r#"
        "$ROOT/scripts/install-c" elsewhere "$BUILT" && mv elsewhere prefix
        mkdir game && cp "$ROOT"/sample/maxwell/*.dksh game && shaderlift build game -o out --no-cache
        export PKG_CONFIG_PATH=prefix/lib/pkgconfig
        cc -std=c11 -Wall -Wextra -Werror -pedantic -pthread "$ROOT/tests/c_api/api.c" -o api \
            -Wl,-rpath,'$ORIGIN/prefix/lib' $(pkg-config --cflags --libs shaderlift-translator)"#;
    shell(&folder, &folder, script);
    folder
});

/// Returns what the script printed, once it has succeeded.
#[track_caller]
fn shell(installed: &Path, folder: &Path, script: &str) -> String {
    let command = Path::new(env!("CARGO_BIN_EXE_shaderlift")).parent().unwrap().display();
    let path =
        format!("{}:{command}:{ROOT}/tests/fixtures/xcode:{}", installed.display(), std::env::var("PATH").unwrap());
    let built = std::env::current_exe().unwrap().with_file_name("");
    let mut shell = Command::new("bash");
    shell.args(["-euo", "pipefail", "-c", script]).current_dir(folder).env("PATH", path);
    let output = shell.env("ROOT", ROOT).env("BUILT", built).env("PREFIX", installed.join("prefix")).output().unwrap();
    let [out, notes] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success(), "{}\n{out}{notes}", output.status);
    out
}

/// A scratch folder with its own copy of `game` and `out`.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        desk.run(r#"cp -r "$PREFIX/../game" "$PREFIX/../out" ."#);
        desk
    }

    #[track_caller]
    fn run(&self, script: &str) -> String {
        shell(&INSTALLED, self.0.path(), script)
    }
}

#[test]
fn only_the_translator_has_a_compiler_and_each_library_exports_just_its_headers() {
    let desk = Desk::new();
    let tests = desk.run(r#"cat "$ROOT"/tests/c_api/*.{c,h} "$ROOT"/capi/example/*.c"#);
    for (name, headers) in [("runtime", ""), ("vulkan_runtime", "_vulkan"), ("translator", "_vulkan,_translator")] {
        let library = format!(r#""$PREFIX/lib/libshaderlift_{name}.so""#);
        let exported = desk.run(&format!("nm -D --defined-only -j {library} | sort"));
        let declared = format!(r#"grep -hoP 'shaderlift_\w+(?=\()' "$PREFIX"/include/shaderlift{{,{headers}}}.h"#);
        assert_eq!(exported, desk.run(&format!("{declared} | sort -u")));
        let compiler = desk.run(&format!("nm {library} | grep -c shaderlift_compiler || true"));
        assert_eq!(compiler != "0\n", name == "translator");
        for function in exported.lines() {
            assert!(tests.contains(&format!("{function}(")), "{function} is not tested");
        }
    }
}

#[test]
fn cpp_links_the_static_translator() {
    let script = r#"export PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig
        echo '#include <shaderlift_translator.h>
        int main() { ShaderliftTranslator *made; return shaderlift_translator_open(nullptr, nullptr, 0, &made); }' |
            clang++ -c -x c++ - -o main.o -Wall -Wextra -Werror -pedantic $(pkg-config --cflags shaderlift-translator)
        cc main.o -Wl,--gc-sections $(pkg-config --static --libs shaderlift-translator |
            sed 's/-l\(shaderlift_[a-z]*\)/-l:lib\1.a/')
        ./a.out && echo linked"#;
    assert_eq!(Desk::new().run(script), "linked\n");
}

#[test]
fn a_library_lists_its_keys_variants_and_pairs() {
    let desk = Desk::new();
    let key_of =
        |file: &str| desk.run(&format!("shaderlift scan game/{file}.dksh | tail -1 | cut -f1")).trim().to_owned();
    let [vertex, fragment, kernel] = ["discard.vert", "discard.frag", "image.comp"].map(key_of);
    let listed = desk.run(&format!(
        r#"shaderlift build game/discard.*.dksh -o main --target spirv --set 'pairs=[["{fragment}", "{vertex}"]]' >&2
        shaderlift build game/discard.frag.dksh game/image.comp.dksh -o over --target spirv \
            --set shader.0-f.variants.0.alpha_test=true >&2
        api list main over"#
    ));
    let mut keys = [format!("{vertex} plain\n"), format!("{fragment} plain alpha\n"), format!("{kernel} plain\n")];
    keys.sort();
    assert_eq!(listed, format!("{}pair {vertex} {fragment}\n", keys.concat()));
}

#[test]
fn errors_are_values() {
    assert_eq!(Desk::new().run("api errors"), "");
}

#[test]
fn a_failed_key_is_told_from_an_unknown_one_and_an_overwritten_library_is_damaged() {
    let script = "mkdir fix && echo nonsense > fix/$(shaderlift scan game/discard.vert.dksh | tail -1 | cut -f1).metal
        if shaderlift build game/discard.vert.dksh -o failed --set patches=fix >&2; then exit 1; fi
        cp failed/library.shl failed.shl && api failures";
    assert_eq!(Desk::new().run(script), "");
}

#[test]
fn the_libraries_link_no_vulkan_loader() {
    let needed = Desk::new().run(r#"readelf -d "$PREFIX"/lib/*.so | grep NEEDED"#);
    assert!(needed.contains("libc.so") && !needed.contains("libvulkan"), "{needed}");
}

#[test]
fn c_reads_the_stored_reflection() {
    let library = Library::open(INSTALLED.join("out/library.shl")).unwrap();
    let source =
        |it: Source| it.operands.iter().fold((it.kind as u32).to_string(), |text, word| format!("{text} {word}"));
    let mut wanted = format!("{} 2 1\n", library.stamp().chain);
    for entry in library.entries().filter(|entry| entry.part == Part::SpirvReflection && entry.variant == 0) {
        let it = Reflection::decode(&library.read(&entry).unwrap()).unwrap();
        let set = vulkan::stage_set(it.host_stage());
        let features = it.needs.features.bits();
        let writes = it.interface.writes.bits();
        let stage = it.stage as u32;
        let width = it.launch.group_size[0];
        let vertices = it.interface.output_vertices;
        let mut lines = vec![format!("{} {stage} {set} {features} {width} {writes} {vertices}", entry.key)];
        lines.extend(it.constants.iter().map(|it| format!("constant {} {}", it.bank, it.extent)));
        lines.extend(it.storage.iter().map(|it| format!("storage {} {}", it.access.bits(), source(it.source))));
        for slot in &it.images {
            lines.push(format!(
                "image {} {} {}",
                slot.image.shape as u32,
                slot.image.class as u32,
                source(slot.source)
            ));
        }
        lines.extend(it.samplers.iter().map(|it| format!("sampler {}", source(it.source))));
        for own in &it.vulkan_bindings {
            let descriptor = own.descriptor as u32;
            lines.push(format!(
                "binding {} {descriptor} {} {} {}",
                own.binding,
                own.slot,
                own.sampler,
                u8::from(own.is_root)
            ));
        }
        let pushed = vulkan::push_range(it.host_stage()).step_by(4).zip(&it.pushed_words);
        lines.extend(pushed.map(|(place, offset)| format!("push {place} {offset}")));
        lines.extend(it.inputs.iter().map(|it| format!("input {} {}", it.location, it.components)));
        lines.extend(it.outputs.iter().map(|it| format!("output {} {}", it.location, it.components)));
        lines.extend(it.assumptions.iter().map(|it| format!("assumes {} {} {}", it.kind as u32, it.subject, it.value)));
        lines.extend(it.losses.iter().map(|it| format!("loses {}", it.message)));
        for line in &lines {
            writeln!(wanted, "{line}").unwrap();
        }
    }
    let by_key = "shaderlift scan game | tail -n +2 | LC_ALL=C sort | cut -f5 | sed 's|^|game/|'";
    assert_eq!(Desk::new().run(&format!("api reflections $({by_key})")), wanted);
}

#[test]
fn a_library_of_abi_1_opens_and_says_that_it_must_be_built_again() {
    let said = Desk::new().run(r#"cp -r "$ROOT/tests/fixtures/builds/format-1-shard-1" old && api old"#);
    assert_eq!(said, "the library's shaders are for ABI 1, and this release binds ABI 2; build it again\n");
}

#[test]
fn a_variant_that_was_saved_is_in_the_next_build() {
    let saved = Desk::new()
        .run("api variants && shaderlift build game captures -o out >&2 && api variants built && ls -A captures");
    assert_eq!(saved.lines().count(), 3);
}

#[test]
fn each_drivers_shader_keeps_its_key_from_the_game_to_the_next_build() {
    let desk = Desk::new();
    let words = |length: usize, words: &[(usize, u32)]| {
        let mut bytes = vec![0; length];
        for (at, word) in words {
            bytes[*at..][..4].copy_from_slice(&word.to_le_bytes());
        }
        bytes
    };
    let maxwell = fs::read(format!("{ROOT}/tests/cases/steps/programs/put.bin")).unwrap();
    let ampere = fs::read(format!("{ROOT}/tests/cases/sm86/compute/near-plus-one/k.bin")).unwrap();
    let short = maxwell.len() as u32;
    let long = ampere.len() as u32;
    let magic = (0, 0x9876_1234);
    let nvn =
        words(0x880, &[magic, (4, 1), (0x700, short), (0x704, short), (0x748, 1), (0x74c, 1), (0x750, 1), (0x770, 9)]);
    let sizes =
        [(0x30, 0xd8), (0x38, long), (0x40, long), (0x44, long), (0x54, 5 << 16), (0x58, 32), (0x5c, 1), (0x60, 1)];
    let nvn2 = words(0xd8, &[&[magic, (4, 0xc9)], &sizes[..]].concat());
    let group =
        [(0x60, 0x207), (0x64, 64), (0x68, 0x208), (0x6c, 1), (0x70, 0x209), (0x74, 1), (0x78, 0x213), (0x80, 0x212)];
    let agc =
        words(0x88, &[&[(0, u32::from_le_bytes(*b"1234")), (0x20, 0x40), (0x44, 4), (0x5c, 5)], &group[..]].concat());
    let raw = br#"{"isa":"sm53","stage":"compute","local":[1,1,1]}"#.to_vec();
    let mut line = String::from("api drivers");
    let shaders =
        [(1, nvn, &maxwell), (1, nvn2, &ampere), (3, agc, &words(4, &[(0, 0xbf81_0000)])), (4, raw, &maxwell)];
    for (index, (driver, header, code)) in shaders.into_iter().enumerate() {
        fs::write(desk.0.path().join(format!("header{index}")), header).unwrap();
        fs::write(desk.0.path().join(format!("code{index}")), code).unwrap();
        write!(line, " {driver} header{index} code{index}").unwrap();
    }
    // Two halves: the front jumps to the back, which exports nothing.
    let registers = [(0x60, 0x8a), (0x68, 0x8b), (0x7c, 1 << 13)];
    for (name, kind, code) in [("front", 4, 0xbe80_2006), ("back", 6, 0xbf81_0000)] {
        let fields =
            [(0, u32::from_le_bytes(*b"1234")), (0x20, 0x40), (0x28, 0x48), (0x44, 4), (0x58, kind << 16), (0x5c, 2)];
        fs::write(desk.0.path().join(name), words(0xa0, &[&fields[..], &registers].concat())).unwrap();
        fs::write(desk.0.path().join(format!("{name}-code")), words(4, &[(0, code)])).unwrap();
    }
    line += " 3 front front-code and back back-code";
    let keys = desk.run(&format!("{line} | LC_ALL=C sort"));
    let built = desk.run(
        "shaderlift build captures -o out --set key_skip=0x770+0x78 >&2 && tail -n +2 out/shader_map.tsv | cut -f1",
    );
    assert_eq!((built.lines().count(), built), (5, keys));
}

#[test]
fn an_overlay_hides_a_shader_and_its_metallib() {
    let script = "shaderlift build game/discard.vert.dksh -o patched --set shader.0-f.attribute_class.0=signed >&2
        shaderlift build game/discard.vert.dksh -o direct --set raw_memory=direct >&2
        shaderlift archive out --for metal >&2 && api overlays";
    assert_eq!(Desk::new().run(script), "");
}

#[test]
fn copies_tables_and_logs() {
    let wanted = "copy 600000000 700000000 36 0\nchange whole\ndevice a010 1ff0\nwritten 200000 2000\n\
                  change part\ntable 48 77\n\
                  probe 2 3 00000000000000ab at 0x18 in (1, 2, 3): a loop was ended after 9 turns\n";
    assert_eq!(Desk::new().run(r#"api memory "$ROOT/tests/cases/steps/programs/copy.bin""#), wanted);
}

#[test]
fn rdna2_buffers_are_placed_or_name_another_variant() {
    let wanted = "constants 500001000 c\nstorage 500001000 4c\nswizzled 12 1\n";
    assert_eq!(Desk::new().run("api descriptors"), wanted);
}

#[test]
fn a_captured_dispatch_has_only_what_it_reads_and_replays() {
    let desk = Desk::new();
    let saved = desk.run(r#"api capture-dispatch "$ROOT/tests/c_api/add.dksh""#);
    let replayed = desk.run(&format!("shaderlift run --dump dump {saved}"));
    assert_eq!(replayed, "1 of 1 right, 0 wrong, 0 not run\n");
    let words = |file: &str| desk.run(&format!("echo $(od -An -N16 -td4 dump/*/{file})"));
    assert_eq!([words("memory-0.bin"), words("memory-1.bin")], ["0 1 4 9\n", "1000 1001 1004 1009\n"]);
    assert!(fs::metadata(desk.0.path().join(saved.trim()).join("case.json")).unwrap().len() < 4096);
}

#[test]
fn a_captured_draw_replays_and_leads_to_a_wrong_instruction() {
    let desk = Desk::new();
    let saved = desk.run(
        r#"cd "$ROOT/tests/cases/sm53/graphics/tex-linear-01-frag" && cp *.dksh "$OLDPWD" && cd "$OLDPWD"
        api capture-draw vert.dksh frag.dksh"#,
    );
    assert_eq!(desk.run(&format!("shaderlift run {saved}")), "1 of 1 right, 0 wrong, 0 not run\n");
    let case = fs::read_to_string(desk.0.path().join(saved.trim()).join("case.json")).unwrap();
    let draw = &serde_json::from_str::<serde_json::Value>(&case).unwrap()["draw"];
    assert_eq!(draw["attributes"].as_array().unwrap().len(), 1);
    assert_eq!([&draw["textures"][0]["levels"][0], &draw["textures"][0]["wrap"]], ["4080c0ff10203040", "mirror"]);

    let script = "mkdir fix && key=$(shaderlift scan frag.dksh | tail -1 | cut -f1)
        shaderlift translate frag.dksh --target ir | sed 's/= fmul/= fadd/' > fix/$key.ir
        ! shaderlift run captures --set patches=fix";
    let said = desk.run(script);
    assert!(said.contains("  first in ") && said.contains("FMUL"), "{said}");
}

#[test]
fn a_staged_draw_is_a_dispatch_and_then_meshes() {
    // Each line has the shader, the built-in kernel, the command, its count, and two root words.
    let direct = "step 0 0 1 1 7 6\nstep 1 0 2 1 8 6\n";
    let indirect = "step 0 1 1 1 0 0\nstep 0 0 5 0 7 0\nstep 1 0 6 0 8 0\n";
    assert_eq!(Desk::new().run("api staged"), format!("{direct}{indirect}"));
}

#[test]
fn threads_with_small_stacks_share_handles_and_get_what_a_build_does() {
    assert_eq!(Desk::new().run("api threads game/*.dksh"), "");
}

#[test]
fn a_capture_of_format_1_builds_as_its_shader_does_and_one_cut_short_is_named() {
    let desk = Desk::new();
    let capture = r#""$ROOT/tests/fixtures/captures/capture-1.shlc""#;
    let library = |input: &str| desk.run(&format!("shaderlift build {input} -o out >&2 && cksum < out/library.shl"));
    assert_eq!(library(capture), library(r#""$ROOT/tests/c_api/add.dksh""#));
    let notes = desk.run(&format!("head -c 200 {capture} > game/cut.shlc && ! shaderlift build game -o out 2>&1"));
    assert!(notes.contains("warning: cut.shlc: "), "{notes}");
}
