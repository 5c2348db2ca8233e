//! Time and memory must grow in proportion to a shader's size, whatever its control flow. Each run starts with a new
//! translator, so that `max alloc` is all the memory that the shader takes.

use divan::{AllocProfiler, Bencher, black_box};
use shaderlift_compiler::{Launch, Options, Program, Target, Translator};
use shaderlift_host::{Isa, Stage};

#[global_allocator]
static ALLOCATOR: AllocProfiler = AllocProfiler::system();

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
        let options = Options::default();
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

fn main() {
    divan::main();
}
