//! Programs are assembled by `llvm-mc` and run on the interpreter.

mod buffers;
mod calls;
mod catalogue;
mod corpus;
mod direct;
mod faults;
mod graphics;
mod images;
mod invocations;
mod lanes;
mod machine;
mod memory;
mod rare;
mod rays;
mod shared;
mod spare_lanes;
mod table;

use shaderlift_host::reflection::{Assumption, AssumptionKind};
use shaderlift_host::{Isa, Stage};
use shaderlift_ir::Module;

use shaderlift_compiler::{
    Denormals, Error, GameSettings, HostCaps, Launch, Options, Program, RawMemory, Subgroups, Translator,
};

use self::machine::Machine;
use crate::llvm::{assemble, llvm_mc, text_section};

const BASE: u64 = 0x1_0000_0000;
const WORDS: usize = 256;
/// Where a kernel's results go.
const RESULTS: usize = 128;
/// Denormals are kept but for singles, NaN clamps to 0, and there are 64 VGPRs or more.
const RSRC1: u32 = 0xc0 << 12 | 1 << 21 | 15;

fn program(stage: Stage, lanes: u32, code: Vec<u8>, registers: &[(&str, u32)]) -> Program {
    let mut program = Program { launch: Launch::new(Isa::Rdna2, stage), code, ..Program::default() };
    program.launch.wave = Some(lanes);
    program.launch.registers.extend(registers.iter().map(|&(name, value)| (name.into(), value)));
    program
}

fn options(subgroup_size: u32) -> Options {
    let raw_memory = RawMemory::Direct;
    let denormals = Denormals::Fast;
    Options {
        host: HostCaps { subgroups: Subgroups::fixed(subgroup_size), ..HostCaps::default() },
        game: GameSettings { raw_memory, denormals, write_log: false, ..GameSettings::default() },
        ..Options::default()
    }
}

fn lift(program: &Program, subgroup_size: u32) -> Result<Module, Error> {
    Translator::new().lift(program, &options(subgroup_size)).map(|lifted| lifted.module().clone())
}

fn compute(lanes: u32, threads: u32, rsrc1: u32, code: Vec<u8>) -> Program {
    let rsrc2 = 4 << 1 | 8 << 15;
    let registers = [("COMPUTE_PGM_RSRC1", rsrc1), ("COMPUTE_PGM_RSRC2", rsrc2), ("COMPUTE_NUM_THREAD_X", threads)];
    program(Stage::Compute, lanes, code, &registers)
}

/// A kernel whose active lanes store v1 at its end. s[0:3] describes memory as words, each of which holds its number.
fn kernel_with(lanes: u32, threads: u32, rsrc1: u32, source: &str) -> Program {
    let source = format!(
        "v_mov_b32 v1, 0; {source}; buffer_store_dword v1, v0, s[0:3], 0 idxen offset:{}; s_endpgm",
        4 * RESULTS
    );
    compute(lanes, threads, rsrc1, assemble(&source, lanes))
}

pub(crate) fn kernel(lanes: u32, source: &str) -> Program {
    kernel_with(lanes, lanes, RSRC1, source)
}

/// The stored words.
fn execute(module: &Module) -> Vec<u32> {
    Machine::new().run(module)
}

/// The stored words, which must be the same on hosts of every width, and whether or not the host reads the descriptors.
fn run(program: &Program) -> Vec<u32> {
    let mut raw = options(32);
    raw.game.facts.push(Assumption::new(AssumptionKind::RawDescriptors, 0, 1));
    let run_with = |options: Options| Machine::new().run(&Machine::new().variant(program, options));
    let [wide, others @ ..] = [options(64), options(32), options(8), raw].map(run_with);
    for other in &others {
        assert_eq!(*other, wide);
    }
    wide
}

/// What a lane that stores nothing leaves.
fn untouched(lane: u32) -> u32 {
    RESULTS as u32 + lane
}

#[track_caller]
fn check(lanes: u32, source: &str, expected: impl Fn(u32) -> u32) {
    assert_eq!(run(&kernel(lanes, source))[..lanes as usize], (0..lanes).map(expected).collect::<Vec<_>>(), "{source}");
}

#[track_caller]
fn gives(source: &str, expected: u32) {
    check(32, source, |_| expected);
}
