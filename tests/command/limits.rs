//! What is past a limit of `docs/limits.md` is refused by name, within 1 GiB of address space, and costs only itself.

use std::fs::File;
use std::process::Command;

use shaderlift_host::library::Part;

use crate::{Desk, Ended};

const RDNA2: &str = r#"{"isa": "rdna2", "stage": "compute", "wave": 32,
    "registers": {"COMPUTE_PGM_RSRC1": 15, "COMPUTE_PGM_RSRC2": 0, "COMPUTE_NUM_THREAD_X": 32}}"#;
const MAXWELL: &str = r#"{"isa": "sm53", "stage": "compute", "local": [32, 1, 1]}"#;
const END_OF_PROGRAM: u32 = 0xbf81_0000;

impl Desk {
    fn run_capped(&self, line: &str) -> Ended {
        let mut command = Command::new("sh");
        command.args(["-c", r#"ulimit -v 1048576 && exec "$0" "$@""#, env!("CARGO_BIN_EXE_shaderlift")]);
        command.args(line.split_whitespace()).current_dir(self.0.path());
        Ended::of(command)
    }

    /// Builds the file beside one good shader, which must get through.
    #[track_caller]
    fn refuses(&self, file: &str, words: &str) {
        let ended = self.run_capped(&format!("build {file} game/discard.vert.dksh -o out --jobs 1")).with(1);
        assert!((ended.out.clone() + &ended.notes).contains(words), "{}{}", ended.out, ended.notes);
        let library = shaderlift_host::library::Library::open(self.path("out/library.shl")).unwrap();
        assert_eq!(library.entries().filter(|entry| entry.part == Part::Spirv).count(), 1);
    }
}

#[track_caller]
fn refuses_code(sidecar: &str, code: Vec<u8>, words: &str) {
    let desk = Desk::new();
    desk.write("shader.json", sidecar);
    desk.write("shader.bin", code);
    desk.refuses("shader.bin", words);
}

fn rdna2(words: &[u32], times: usize) -> Vec<u8> {
    words.repeat(times).iter().chain([&END_OF_PROGRAM]).flat_map(|word| word.to_le_bytes()).collect()
}

/// Three instructions to a bundle.
fn maxwell(instruction: u64, bundles: usize) -> Vec<u8> {
    const EXIT: u64 = 0xe300_0000_0007_000f;
    let bundle = |word: u64| [0, word, word, word].map(u64::to_le_bytes).concat();
    [bundle(instruction).repeat(bundles), bundle(EXIT)].concat()
}

#[test]
fn too_much_code() {
    const NOP: u64 = 0x50b0_0000_0007_0f00;
    refuses_code(MAXWELL, maxwell(NOP, 350_000), "the limit is 1048576 instructions");
    refuses_code(MAXWELL, maxwell(NOP, 530_000), "longer than the limit for a shader");
    const S_NOP: u32 = 0xbf80_0000;
    refuses_code(RDNA2, rdna2(&[S_NOP], 4_000_000), "the limit is 1048576 instructions");
}

#[test]
fn too_many_blocks() {
    const BRANCH_ON_IF_P0: u64 = 0xe240_0000_0000_000f;
    refuses_code(MAXWELL, maxwell(BRANCH_ON_IF_P0, 30_000), "the limit is 65536 blocks");
    const BRANCH_ON_IF_SCC: u32 = 0xbf85_0000;
    refuses_code(RDNA2, rdna2(&[BRANCH_ON_IF_SCC], 70_000), "the limit is 65536 blocks");
}

#[test]
fn code_that_expands_too_far() {
    // `v_perm_b32 v0, v0, v0, v0` takes dozens of operations.
    refuses_code(RDNA2, rdna2(&[0xd744_0000, 0x0402_0100], 200_000), "the limit of 2097152 operations");
}

#[test]
fn tangled_branches_over_many_live_registers() {
    const BRANCHES: i32 = 10_000;
    let mut random = fastrand::Rng::with_seed(1);
    let registers = 2..250;
    // `global_load_dword vN, v1, s[0:1]`, for each register.
    let mut words: Vec<u32> = registers.clone().flat_map(|at| [0xdc30_8000 | (4 * at), at << 24 | 1]).collect();
    for branch in 0..BRANCHES {
        let [x, y, z] = [(); 3].map(|()| random.u32(registers.clone()));
        let target = (branch + random.i32(-30..30)).clamp(0, BRANCHES - 1);
        let distance = u32::from((3 * (target - branch - 1)) as u16);
        // `v_add_f32`, `v_cmp_lt_u32` and `s_cbranch_vccz`.
        words.extend([0x0600_0500 | x << 17 | y, 0x7d82_0700 | z, 0xbf86_0000 | distance]);
    }
    // `global_store_dword v1, vN, s[2:3]`, for each register.
    words.extend(registers.flat_map(|at| [0xdc70_8000 | (4 * at), 2 << 16 | at << 8 | 1]));
    let launch = r#"{"isa": "rdna2", "stage": "compute", "wave": 64,
        "registers": {"COMPUTE_PGM_RSRC1": 63, "COMPUTE_PGM_RSRC2": 16, "COMPUTE_NUM_THREAD_X": 64}}"#;
    refuses_code(launch, rdna2(&words, 1), "the limit of 2097152 operations");
}

#[test]
fn files_that_expand_too_far() {
    let desk = Desk::new();
    desk.write("small.zs", [zstd_header(17), ZERO_BLOCK.repeat(100_000)].concat());
    desk.refuses("small.zs", "the limit of");
}

/// A run-length block of a zstd frame, which unpacks to 128 KiB of zeros.
const ZERO_BLOCK: [u8; 4] = [2, 0, 0x10, 0];

/// The header of a zstd frame that states no size, and has a window of `1 << window_log` bytes.
fn zstd_header(window_log: u8) -> Vec<u8> {
    [&0xfd2f_b528_u32.to_le_bytes()[..], &[0, (window_log - 10) << 3]].concat()
}

/// A last block that holds `content` as it is.
fn last_block(content: &[u8]) -> Vec<u8> {
    [&((content.len() as u32) << 3 | 1).to_le_bytes()[..3], content].concat()
}

#[test]
fn a_stream_that_is_larger_than_memory_is_searched_to_its_end() {
    let desk = Desk::new();
    // The padding makes the file large enough for what it unpacks to, which is 1.5 GiB.
    let stream = [zstd_header(17), ZERO_BLOCK.repeat(12 << 10), last_block(b"the end"), vec![0; 8 << 20]].concat();
    desk.write("large.zs", [stream, desk.read("game/arrays.comp.dksh")].concat());
    assert_eq!(desk.run_capped("build large.zs -o out --jobs 1 --json").with(0).json()["found"], 1);
}

#[test]
fn running_out_of_memory_is_no_verdict_on_a_file_and_is_not_cached() {
    let desk = Desk::new();
    desk.write("long.zs", [zstd_header(31), last_block(&desk.read("game/arrays.comp.dksh"))].concat());
    desk.refuses("long.zs", "not enough memory");
    let again = desk.run("build long.zs game/discard.vert.dksh -o out --jobs 1 --json").with(0).json();
    assert_eq!([&again["cached"], &again["translated"]], [1, 1]);
}

#[test]
fn a_profile_that_is_too_long() {
    let desk = Desk::new();
    File::create(desk.path("long.toml")).unwrap().set_len(4 << 30).unwrap();
    desk.run_capped("build game -o out --profile long.toml").with(2).noting("longer than the limit of 256 MiB");
}
