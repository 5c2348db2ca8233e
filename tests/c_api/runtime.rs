//! The binder, Vulkan's runtime and the Metal helper, used from C. Vulkan runs under the validation layers.

use std::fs;
use std::sync::LazyLock;

use crate::{Desk, INSTALLED, ROOT, shell};

/// Builds the programs `binder`, `vulkan`, `first_draw`, `slots` and `translating_slots`, beside `api`.
static COMPILED: LazyLock<()> = LazyLock::new(|| {
    let script = r#"export PKG_CONFIG_PATH=prefix/lib/pkgconfig
        compile() {
            cc -std=c11 -Wall -Wextra -Werror -pedantic -pthread -o "$1" "$ROOT"/tests/c_api/$2.c "${@:4}" \
                -Wl,-rpath,'$ORIGIN/prefix/lib' $(pkg-config --cflags --libs $3)
        }
        vulkan=("$ROOT/capi/example/gpu.c" -I "$ROOT/capi/example" -I "$VULKAN_HEADERS" "$VULKAN_HEADERS/../lib/libvulkan.so.1")
        compile binder binder shaderlift-translator
        compile vulkan vulkan shaderlift-translator "${vulkan[@]}"
        compile first_draw first_draw shaderlift-vulkan "${vulkan[@]}" -Wno-missing-field-initializers
        compile slots slots shaderlift-runtime "${vulkan[@]}"
        compile translating_slots slots shaderlift-translator "${vulkan[@]}" -DTRANSLATES"#;
    shell(&INSTALLED, &INSTALLED, script);
});

/// The layers print their complaints among a program's own output.
const VALIDATED: &str = "VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation VK_LAYER_VALIDATE_SYNC=1";

/// A desk with the guest programs of programs.h, and a library `built` of some of its files.
fn desk_with_library_of(inputs: &str) -> Desk {
    LazyLock::force(&COMPILED);
    let desk = Desk::new();
    desk.run(&format!(
        r#"cp -r "$ROOT/sample/scene" "$ROOT/tests/cases/steps/programs" . && cp "$ROOT/tests/c_api/add.dksh" programs
        shaderlift build {inputs} -o built >&2"#
    ));
    desk
}

/// The keys of the scene's vertex shader and of its fragment shader.
fn scene_keys(desk: &Desk) -> String {
    desk.run("echo -n $(for stage in vert frag; do shaderlift scan scene/quad.$stage.bin | tail -1 | cut -f1; done)")
}

#[test]
fn a_textured_draw_takes_at_most_twenty_lines_which_the_manual_shows() {
    let desk = desk_with_library_of("scene");
    let pixels = desk.run(&format!("{VALIDATED} first_draw {}", scene_keys(&desk)));
    assert_eq!(pixels, "ff0000ff ff003300 ffff0000 80ff33ff\n");

    let source = fs::read_to_string(format!("{ROOT}/tests/c_api/first_draw.c")).unwrap();
    let manual = fs::read_to_string(format!("{ROOT}/docs/runtime.md")).unwrap();
    let parts = source.split("// Ours begins.\n").skip(1).map(|rest| rest.split("  // Ours ends.").next().unwrap());
    let lines: Vec<&str> = parts.flat_map(str::lines).map(str::trim).collect();
    assert!((1..=20).contains(&lines.len()), "{} lines", lines.len());
    for line in lines {
        assert!(manual.contains(line), "the manual lacks {line}");
    }
}

#[test]
fn the_binder_picks_variants_and_fills_slots_with_no_graphics_api() {
    let wanted = "texture 8 of class 0, sampler 3, indices of 0 bytes\n\
                  texture 9 of class 2, sampler 4, indices of 2 bytes 0 1 ffff 3\n";
    assert_eq!(desk_with_library_of("scene").run("binder draws"), wanted);
}

#[test]
fn the_binder_names_the_pass_that_writes_a_descriptor() {
    let wanted = "image 12300 2 by 2 of format 56, wrap 2, storage at 10000\n\
                  written 500000000 10\nwritten 500001100 4\nunlogged 500000000 2000\n";
    assert_eq!(desk_with_library_of("scene").run("binder hazards"), wanted);
}

#[test]
fn the_binder_turns_a_copy_kernel_into_a_copy() {
    assert_eq!(desk_with_library_of("programs").run("binder copies"), "");
}

#[test]
fn a_switch_2_kernels_bank_is_packed() {
    assert_eq!(desk_with_library_of("scene").run("binder banks"), "7 0 0 0 40 5 10 0 80 5 20 0 33 0 \n");
}

#[test]
fn written_memory_comes_back_after_just_the_pass_that_wrote_it() {
    let desk = desk_with_library_of("programs");
    for (pools, wanted) in [("shared", ""), ("copied", ""), ("hidden", "one pass later\n")] {
        assert_eq!(desk.run(&format!("{VALIDATED} vulkan built memory {pools}")), wanted, "{pools}");
    }
}

#[test]
fn an_rdna2_texture_is_asked_for_once_and_its_sampler_is_made_from_its_words() {
    let wanted = "1 0 1 0, asked 1\n1 0 0 1, asked 1\n1 0 0 1, asked 2\n";
    assert_eq!(desk_with_library_of("scene").run(&format!("{VALIDATED} vulkan built descriptors")), wanted);
}

#[test]
fn a_miss_compiles_once_and_what_was_met_in_play_is_known_to_the_next_start_and_build() {
    let desk = desk_with_library_of("programs");
    let play = || desk.run(&format!("{VALIDATED} vulkan built play"));
    assert_eq!(play(), "2 translated, 2 compiled, 2 made\n");
    assert_eq!(play(), "2 translated, 0 compiled, 2 made\n");

    desk.run("shaderlift build built/played -o built && shaderlift archive built --for vulkan && rm -r built/played");
    assert!(desk.run("api list built built").contains(&format!("pair {}\n", scene_keys(&desk))));
    assert_eq!(play(), "0 translated, 0 compiled, 2 made\n");
}

#[test]
fn a_prefetch_makes_the_pipelines_that_the_draw_needs() {
    assert_eq!(desk_with_library_of("scene").run(&format!("{VALIDATED} vulkan built prefetch")), "");
}

#[test]
fn a_host_that_fills_its_own_slots_runs_a_kernel_from_a_library_or_translates_it() {
    let desk = desk_with_library_of("scene");
    let run = |host: &str| desk.run(&format!("{VALIDATED} {host} built programs/add.dksh captures"));
    let result = "wrote within 0x700000000+0x1000\n1000 1001 1004 1009 1016 1025 1036 1049 \n";
    assert!(desk.run("! slots built programs/add.dksh 2>&1").contains("the library lacks shader"));
    assert_eq!(run("translating_slots"), format!("translated on the spot\n{result}"));
    desk.run("shaderlift build captures -o built && shaderlift archive built --for vulkan");
    assert_eq!(run("slots"), format!("with an archive\n{result}"));
}

#[test]
fn the_metal_helper_is_objective_c_and_objective_cpp() {
    let script = r#"for language in objective-c objective-c++; do
            echo '#include <shaderlift_metal.h>' | clang++ -x $language -fsyntax-only -fobjc-arc -fobjc-runtime=macosx \
                -Wall -Wextra -Werror -I "$ROOT/tests/c_api/stand-in" -I "$PREFIX/include" - && echo $language
        done"#;
    assert_eq!(Desk::new().run(script), "objective-c\nobjective-c++\n");
}
