//! Translation in memory, on one thread: guest instructions a second and allocations, for each phase and guest.
//!
//! `SHADERS` names the folders to read, as `PATH` does. The default is the sample corpus. Each row is one run over all
//! of a guest's shaders, so divide its allocations by the count in its name. A target's row includes `lift`.

use std::fmt;
use std::path::PathBuf;
use std::sync::LazyLock;

use divan::counter::{BytesCount, ItemsCount};
use divan::{AllocProfiler, Bencher, black_box};
use shaderlift_compiler::{Options, Program, Target, Translator};
use shaderlift_corpus::containers;
use shaderlift_host::Isa;

#[global_allocator]
static ALLOCATOR: AllocProfiler = AllocProfiler::system();

/// The shaders of one guest that translate.
struct Set {
    isa: Isa,
    programs: Vec<Program>,
    /// Lines of disassembly.
    instructions: usize,
}

impl fmt::Display for Set {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} x{}", self.isa, self.programs.len())
    }
}

static SETS: LazyLock<Vec<Set>> = LazyLock::new(|| {
    let sample = || vec![PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../sample")];
    let folders = std::env::var_os("SHADERS").map_or_else(sample, |list| std::env::split_paths(&list).collect());
    let programs = containers::search(&folders, &Default::default(), |found| found.readable().ok()?.program().ok())
        .expect("the folders can be read")
        .shaders;
    let mut translator = Translator::new();
    let mut sets: Vec<Set> = Isa::ALL.iter().map(|&isa| Set { isa, programs: Vec::new(), instructions: 0 }).collect();
    for program in programs {
        let options = Options::default();
        let lifted = translator.lift(&program, &options);
        if lifted.is_ok_and(|mut lifted| Target::ALL.into_iter().all(|target| lifted.emit(target).is_ok())) {
            let set = &mut sets[program.launch.isa as usize];
            set.instructions += translator.disassemble(&program).map_or(0, |text| text.lines().count());
            set.programs.push(program);
        }
    }
    sets.retain(|set| !set.programs.is_empty());
    sets
});

fn measure(bencher: Bencher, set: &Set, target: Option<Target>) {
    let mut translator = Translator::new();
    let options = Options::default();
    let bytes: usize = set.programs.iter().map(|program| program.code.len()).sum();
    bencher.counter(ItemsCount::new(set.instructions)).counter(BytesCount::new(bytes)).bench_local(|| {
        for program in &set.programs {
            let mut lifted = translator.lift(program, &options).expect("it was lifted before");
            black_box(target.map(|target| lifted.emit(target).expect("it was emitted before").code.len()));
        }
    });
}

/// Decoding, structurizing, SSA and the passes.
#[divan::bench(args = SETS.iter(), sample_count = 15, sample_size = 1)]
fn lift(bencher: Bencher, set: &Set) {
    measure(bencher, set, None);
}

#[divan::bench(args = SETS.iter(), sample_count = 15, sample_size = 1)]
fn spirv(bencher: Bencher, set: &Set) {
    measure(bencher, set, Some(Target::Spirv));
}

#[divan::bench(args = SETS.iter(), sample_count = 15, sample_size = 1)]
fn msl(bencher: Bencher, set: &Set) {
    measure(bencher, set, Some(Target::Msl));
}

fn main() {
    divan::main();
}
