//! Time and memory must grow in proportion to a shader's size, whatever its control flow. Each run starts with a new
//! translator, so that `max alloc` is all the memory that the shader takes.

use divan::{AllocProfiler, Bencher, black_box};
use mimalloc::MiMalloc;
use shaderlift_compiler::{Launch, Options, Program, Subgroups, Target, Translator};
use shaderlift_host::{Isa, Stage};

/// The command's allocator. The system's would map the large shaders' memory anew in each run, and not the small ones'.
#[global_allocator]
static ALLOCATOR: AllocProfiler<MiMalloc> = AllocProfiler::new(MiMalloc);

const SIZES: [usize; 2] = [10_000, 100_000];
/// Instructions in a block, the last of which is a branch: 100,000 make 16,666 branches.
const BLOCK: usize = 6;

/// The byte offset of a Maxwell instruction, by its number.
fn place(number: usize) -> i64 {
    (number / 3 * 32 + number % 3 * 8 + 8) as i64
}

/// A kernel whose block n branches, on its data, to block `target(n, blocks)`.
fn kernel(instructions: usize, target: fn(usize, usize) -> usize) -> Program {
    const THREAD_ID: u64 = 0xf0c8_0000_0217_0000;
    const ADD_IMMEDIATE: u64 = 0x3810_0000_0007_0000;
    const XOR: u64 = 0x5c47_0400_0007_0000;
    const COMPARE: u64 = 0x366c_0380_0007_0007;
    const BRANCH_IF: u64 = 0xe240_0000_0000_000f;
    const STORE_SHARED: u64 = 0xef5c_0000_0007_ff00;
    const EXIT: u64 = 0xe300_0000_0007_000f;
    let blocks = instructions / BLOCK;
    let mut words: Vec<u64> = (0..BLOCK as u64).map(|register| THREAD_ID | register).collect();
    for block in 0..blocks {
        let [x, y, z] = [0, 1, 3].map(|step| ((block + step) % BLOCK) as u64);
        let distance = place(BLOCK * (1 + target(block, blocks))) - (place(words.len() + BLOCK - 1) + 8);
        words.extend([
            ADD_IMMEDIATE | x | y << 8 | (block as u64) << 20,
            XOR | y | x << 8 | z << 20,
            XOR | z | y << 8 | z << 20,
            ADD_IMMEDIATE | y | z << 8 | 7 << 20,
            COMPARE | y << 8 | (block as u64) << 20,
            BRANCH_IF | (distance as u64 & 0xff_ffff) << 20,
        ]);
    }
    words.extend((0..BLOCK as u64).map(|register| STORE_SHARED | register | (4 * register) << 20).chain([EXIT; 3]));
    let code = words.chunks(3).flat_map(|bundle| [&[0][..], bundle].concat()).flat_map(u64::to_le_bytes).collect();
    let launch = Launch { local: Some([32, 1, 1]), shared_bytes: 32, ..Launch::new(Isa::Sm53, Stage::Compute) };
    Program { code, launch, ..Program::default() }
}

fn measure(bencher: Bencher, program: &Program) {
    bencher.bench(|| {
        let mut translator = Translator::new();
        let mut options = Options::default();
        options.host.subgroups = Subgroups::fixed(32);
        let mut lifted = translator.lift(program, &options).expect("the kernel is valid");
        black_box(lifted.emit(Target::Spirv).expect("the kernel is valid").code.len())
    });
}

/// Jumps into sibling regions.
#[divan::bench(args = SIZES, sample_count = 9, sample_size = 1)]
fn branches(bencher: Bencher, instructions: usize) {
    measure(bencher, &kernel(instructions, |block, blocks| (block + 2 + block * 7 % 11).min(blocks)));
}

/// The second half closes loops that the first half opens, so they nest half as deep as there are blocks.
#[divan::bench(args = SIZES, sample_count = 9, sample_size = 1)]
fn deep_loops(bencher: Bencher, instructions: usize) {
    measure(bencher, &kernel(instructions, |block, blocks| (blocks - 1 - block).min(block + 1)));
}

/// Jumps backwards and forwards into the middle of loops.
#[divan::bench(args = SIZES, sample_count = 9, sample_size = 1)]
fn irreducible(bencher: Bencher, instructions: usize) {
    measure(bencher, &kernel(instructions, |block, blocks| (block + block * 13 % 17).saturating_sub(8).min(blocks)));
}

/// An RDNA2 kernel of one wave64, made of blocks that end in a comparison and a branch.
///
/// `compare` and `branch` are their opcodes. Block n branches to instruction `target(n, blocks)`, where instruction
/// `BLOCK * blocks` follows the last block.
fn wave64_kernel(instructions: usize, [compare, branch]: [u32; 2], target: fn(usize, usize) -> usize) -> Program {
    const V0: u32 = 256;
    const INLINE_ZERO: u32 = 128;
    const ADD: u32 = 0x25;
    const XOR: u32 = 0x1d;
    const SHIFT_LEFT: u32 = 0x1a;
    const TURN_ALL_LANES_ON: u32 = 0xbefe_04c1;
    const STORE_SHARED: u32 = 0xd834_0000;
    const END: u32 = 0xbf81_0000;
    let vop2 = |opcode: u32, result: u32, first: u32, second: u32| opcode << 25 | result << 17 | second << 9 | first;
    let registers = 1..=BLOCK as u32;
    let blocks = instructions / BLOCK;
    let mut words: Vec<u32> =
        registers.clone().map(|register| vop2(ADD, register, INLINE_ZERO + register, 0)).collect();
    for block in 0..blocks {
        let [x, y, z] = [0, 1, 3].map(|step| 1 + ((block + step) % BLOCK) as u32);
        let number = INLINE_ZERO + block as u32 % 64;
        let distance = target(block, blocks) as isize - (BLOCK * (block + 1)) as isize;
        words.extend([
            vop2(ADD, x, number, y),
            vop2(XOR, y, V0 + x, z),
            vop2(XOR, z, V0 + y, z),
            vop2(ADD, y, INLINE_ZERO + 7, z),
            0x7c00_0000 | compare << 17 | y << 9 | number,
            0xbf80_0000 | branch << 16 | distance as u32 & 0xffff,
        ]);
    }
    words.extend([TURN_ALL_LANES_ON, vop2(SHIFT_LEFT, 0, INLINE_ZERO + 2, 0)]);
    words.extend(registers.flat_map(|register| [STORE_SHARED | register << 8, register << 8]).chain([END]));

    let code = words.into_iter().flat_map(u32::to_le_bytes).collect();
    let registers = [("COMPUTE_PGM_RSRC1", 15), ("COMPUTE_PGM_RSRC2", 8 << 15), ("COMPUTE_NUM_THREAD_X", 64)];
    let registers = registers.map(|(name, value)| (name.to_owned(), value)).into();
    let launch = Launch { wave: Some(64), registers, ..Launch::new(Isa::Rdna2, Stage::Compute) };
    Program { code, launch, ..Program::default() }
}

/// Each block switches some lanes off, and skips the rest if none is left. A branch has 16 bits, so a far one goes by way
/// of another block's.
#[divan::bench(args = SIZES, sample_count = 9, sample_size = 1)]
fn rdna2_early_exits(bencher: Bencher, instructions: usize) {
    const CMPX_NE_U32: u32 = 0xd5;
    const CBRANCH_EXECZ: u32 = 8;
    let target = |block: usize, blocks: usize| (BLOCK * (block / 1000 * 1000 + 1001) - 1).min(BLOCK * blocks);
    measure(bencher, &wave64_kernel(instructions, [CMPX_NE_U32, CBRANCH_EXECZ], target));
}

/// The whole wave jumps backwards and forwards on its votes, so each invocation must run two of its lanes.
#[divan::bench(args = SIZES, sample_count = 9, sample_size = 1)]
fn rdna2_tangled_wave64(bencher: Bencher, instructions: usize) {
    const CMP_EQ_U32: u32 = 0xc2;
    const CBRANCH_VCCNZ: u32 = 7;
    let target = |block: usize, blocks: usize| BLOCK * (block + block * 13 % 17).saturating_sub(8).min(blocks);
    measure(bencher, &wave64_kernel(instructions, [CMP_EQ_U32, CBRANCH_VCCNZ], target));
}

fn main() {
    divan::main();
}
