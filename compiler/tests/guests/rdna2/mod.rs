//! Programs are assembled by `llvm-mc` and run on the interpreter.

mod calls;
mod catalogue;
mod corpus;
mod faults;
mod graphics;
mod images;
mod lanes;
mod memory;
mod table;

use shaderlift_host::abi::{RootBlock, root};
use shaderlift_host::{Isa, Stage};
use shaderlift_ir::interpreter::{Bits, Environment, Interpreter, Request, Trap};
use shaderlift_ir::{Module, Role, Space};

use shaderlift_compiler::{
    Denormals, Error, GameSettings, HostCaps, Launch, Options, Program, RawMemory, Subgroups, Translator,
};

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

struct Memory {
    root: RootBlock,
    bytes: Vec<u8>,
}

impl Environment for Memory {
    fn load(&mut self, space: Space, address: u64, bytes: &mut [u8]) -> Result<(), Trap> {
        let (all, start) =
            if space == Space::Root { (self.root.as_bytes(), address) } else { (&self.bytes[..], address - BASE) };
        bytes.copy_from_slice(&all[start as usize..][..bytes.len()]);
        Ok(())
    }

    fn store(&mut self, _: Space, address: u64, bytes: &[u8]) -> Result<(), Trap> {
        self.bytes[(address - BASE) as usize..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    /// Each texel of an image holds the image's index in the heap.
    fn answer(&mut self, request: &Request, results: &mut [Bits]) -> Result<(), Trap> {
        let index = request.function.image_operands(request.value)[Role::Image].unwrap();
        request.lanes().for_each(|lane| results[lane] = request.bits(index, lane));
        Ok(())
    }
}

impl Memory {
    fn new() -> Self {
        let mut root = RootBlock::default();
        root.set_u64(root::WINDOW_START, BASE);
        root.set_u64(root::WINDOW_BYTES, 4 * WORDS as u64);
        for (index, word) in (0..).zip([0, 1 | 4 << 16, WORDS as u32, 1 << 28 | 20 << 12 | 0xfac]) {
            root.set_u32(root::user_word(index), word);
        }
        Self { root, bytes: (0..WORDS as u32).flat_map(u32::to_le_bytes).collect() }
    }

    /// Runs a kernel, and returns the words from its results on.
    fn run(mut self, module: &Module) -> Vec<u32> {
        Interpreter::new(module, 1 << 22).dispatch([1; 3], &mut self).unwrap();
        self.bytes[4 * RESULTS..].chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap())).collect()
    }
}

/// The stored words.
fn execute(module: &Module) -> Vec<u32> {
    Memory::new().run(module)
}

/// The stored words, which must be the same on hosts of every width.
fn run(program: &Program) -> Vec<u32> {
    let [wide, others @ ..] = [64, 32, 8].map(|subgroup_size| execute(&lift(program, subgroup_size).unwrap()));
    for narrow in &others {
        assert_eq!(*narrow, wide);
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
