//! Random valid kernels must mean the same before the passes, after them, on Vulkan and as MSL, in both memory modes.
//!
//! The module as it is lifted says what a kernel leaves in memory. That becomes a conformance case, which each back end
//! runs. `SHADERLIFT_SEEDS=100..400` runs other seeds than the usual ones. The ignored tests run many seeds on the
//! interpreter alone, and want an optimised build.

#[path = "../../compiler/tests/support/llvm.rs"]
mod llvm;
mod nvidia;
mod rdna2;

use std::ops::Range;
use std::path::Path;
use std::{env, fs};

use fastrand::Rng;
use serde_json::{Value as Json, json};
use shaderlift_host::Isa;
use shaderlift_host::abi::RootBlock;
use shaderlift_ir::Space;
use shaderlift_ir::interpreter::{Environment, Interpreter, Trap};
use shaderlift_runner::{Case, Error, Interpreting, Runner};

use shaderlift_compiler::{
    Denormals, GameSettings, HostCaps, Options, PassMonitor, PassReport, Program, RawMemory, Subgroups, Translator,
    optional_passes,
};

/// The most threads of a kernel.
const THREADS: u32 = 64;
/// The threads of a kernel whose last warp is not full.
const FEWER_THREADS: u32 = 56;
/// Shared memory is a row of regions, each with a word for every thread. One statement alone uses a region, since nothing
/// orders the two arms of a branch.
const REGIONS: u32 = 8;
const REGION_BYTES: u32 = 4 * THREADS;
/// Memory starts with a row for each thread. Its registers come from the row's start and go back there at the end.
const ROW_BYTES: u32 = 128;
/// From here to the row's end is for the thread's loads and stores.
const SCRATCH: u32 = 64;
/// After the rows, this many bytes that all threads read.
const TABLE: u32 = THREADS * ROW_BYTES;
const TABLE_BYTES: u32 = 256;
/// Then a word to which all threads add.
const COUNTER: u32 = TABLE + TABLE_BYTES;
/// The constant bank that holds the table too.
const BANK: u8 = 3;
const MAX_DEPTH: u32 = 3;

/// A construct. `label` is its own, and `depth` is that of no construct around it.
#[derive(Clone, Copy)]
struct Site {
    pub label: u32,
    pub depth: u32,
}

/// Returns whether a program is translated with no loss, for a host as wide as any guest.
fn is_exact(program: &Program) -> bool {
    let mut options = Options::default();
    options.host.subgroups = Subgroups::fixed(64);
    is_exact_for(program, &options)
}

fn is_exact_for(program: &Program, options: &Options) -> bool {
    Translator::new().lift(program, options).is_ok_and(|lifted| lifted.module().losses.is_empty())
}

/// Writes the parts of one guest's kernels as assembly. What a kernel leaves must not depend on the order of its threads,
/// on an approximation or on the bits of a NaN.
trait Dialect {
    /// The statements outside any construct.
    fn length(&self) -> usize {
        24
    }

    /// Any instruction of the table that computes from registers.
    fn arithmetic(&self, random: &mut Rng, depth: u32) -> String;

    fn access(&self, random: &mut Rng) -> String;

    /// Threads of one warp pass words through the region of shared memory at this offset, with no barrier.
    fn exchange(&self, random: &mut Rng, region: u32) -> String;

    /// An instruction or a loop that reads other lanes, if the kernel is to have any.
    fn cross_lanes(&self, random: &mut Rng, site: Site) -> Option<String>;

    fn threads(&self) -> u32;

    /// A number whose XOR with any thread's gives a thread of the same warp.
    fn partner(&self, random: &mut Rng) -> u32 {
        random.u32(..1 << self.threads().trailing_zeros().min(5))
    }

    fn branch(&self, random: &mut Rng, site: Site, then: &str, otherwise: &str) -> String;

    /// A loop of a few turns.
    fn repeat(&self, random: &mut Rng, site: Site, body: &str) -> String;

    /// Some threads leave a loop early.
    fn leave(&self, random: &mut Rng, from: Site) -> String;

    /// The whole kernel, for memory at `base`.
    fn kernel(&self, base: u64, body: &str) -> Program;
}

struct Generator<'a> {
    dialect: &'a dyn Dialect,
    random: Rng,
    labels: u32,
    regions: u32,
}

impl Generator<'_> {
    fn block(&mut self, depth: u32, in_loop: Option<Site>) -> String {
        let length = if depth == 0 { self.dialect.length() } else { self.random.usize(1..5) };
        (0..length).map(|_| self.statement(depth, in_loop) + "\n").collect()
    }

    fn statement(&mut self, depth: u32, in_loop: Option<Site>) -> String {
        self.labels += 1;
        let site = Site { label: self.labels, depth };
        match (self.random.u8(..if depth < MAX_DEPTH { 16 } else { 13 }), in_loop) {
            (0..3, _) => self.dialect.access(&mut self.random),
            (3, Some(from)) => self.dialect.leave(&mut self.random, from),
            (4, _) if self.regions < REGIONS => {
                self.regions += 1;
                self.dialect.exchange(&mut self.random, (self.regions - 1) * REGION_BYTES)
            }
            (5, _) => self.dialect.cross_lanes(&mut self.random, site).unwrap_or_default(),
            (13 | 14, _) => {
                let [then, otherwise] = [(); 2].map(|()| self.block(depth + 1, in_loop));
                self.dialect.branch(&mut self.random, site, &then, &otherwise)
            }
            (15, _) => {
                let body = self.block(depth + 1, Some(site));
                self.dialect.repeat(&mut self.random, site, &body)
            }
            _ => self.dialect.arithmetic(&mut self.random, depth),
        }
    }
}

/// Half of all words are an edge of some type, or a small float.
fn word(random: &mut Rng) -> u32 {
    const EDGES: [u32; 16] = [
        0,
        1,
        2,
        31,
        32,
        33,
        0xffff,
        0x1_0000,
        0x7fff_ffff,
        0x8000_0000,
        u32::MAX,
        0x7f80_0000,
        0x80_0000,
        0x3c00_bc00,
        0x4f00_0000,
        0x3ff0_0000,
    ];
    match random.u8(..4) {
        0 => EDGES[random.usize(..EDGES.len())],
        1 => (random.i16(-400..400) as f32 / 8.0).to_bits(),
        _ => random.u32(..),
    }
}

struct Memory {
    base: u64,
    bytes: Vec<u8>,
}

impl Memory {
    fn place(&mut self, space: Space, address: u64, length: usize) -> Result<&mut [u8], Trap> {
        let start = match space {
            Space::Bank(BANK) => address + u64::from(TABLE),
            Space::Global => address.wrapping_sub(self.base),
            _ => u64::MAX,
        };
        let place = self.bytes.get_mut(start as usize..).and_then(|rest| rest.get_mut(..length));
        place.ok_or(Trap::BadAddress { space, address })
    }
}

impl Environment for Memory {
    fn load(&mut self, space: Space, address: u64, bytes: &mut [u8]) -> Result<(), Trap> {
        match space {
            Space::Root => bytes.copy_from_slice(&RootBlock::default().as_bytes()[address as usize..][..bytes.len()]),
            _ => bytes.copy_from_slice(self.place(space, address, bytes.len())?),
        }
        Ok(())
    }

    fn store(&mut self, space: Space, address: u64, bytes: &[u8]) -> Result<(), Trap> {
        self.place(space, address, bytes.len()).map(|place| place.copy_from_slice(bytes))
    }
}

/// Runs the module that has been through the fewest passes: none that is optional, and for a host as wide as any guest.
fn meaning(program: &Program, memory: &mut Memory) -> Result<(), String> {
    let mut options = Options {
        host: HostCaps { subgroups: Subgroups::fixed(64), ..HostCaps::default() },
        game: GameSettings { denormals: Denormals::Exact, ..GameSettings::default() },
        ..Options::default()
    };
    options.debug.skipped_passes = optional_passes();
    let mut lifted = None;
    // This is the first of the shared passes that is not optional, and it changes no instruction.
    let mut observe = |pass: &PassReport| {
        if pass.name == "classify_interface" {
            lifted = Some(pass.module.clone());
        }
    };
    Translator::new()
        .lift_for(shaderlift_compiler::Target::Spirv, program, &options, &mut PassMonitor::observed_by(&mut observe))
        .map_err(|error| error.to_string())?;
    Interpreter::new(&lifted.unwrap(), 1 << 24).dispatch([1; 3], memory).map_err(|trap| trap.to_string())
}

fn write_case(folder: &Path, program: &Program, threads: u32, base: u64, before: &[u8], after: &[u8]) {
    let hex = |bytes: &[u8]| Json::from(bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>());
    let mut given = json!({"stage": "compute", "file": "kernel.bin", "local_bytes": program.launch.local_bytes});
    if program.launch.isa == Isa::Rdna2 {
        (given["wave"], given["registers"]) = (json!(program.launch.wave), json!(program.launch.registers));
    } else {
        given["shared_bytes"] = json!(program.launch.shared_bytes);
        given["constant_buffers"] = json!({BANK.to_string(): hex(&before[TABLE as usize..COUNTER as usize])});
    }
    let case = json!({
        "format": 1,
        "isa": program.launch.isa.name(),
        "tags": ["denormal"],
        "programs": [given],
        "dispatch": {"groups": [1, 1, 1], "local": [threads, 1, 1]},
        "memory": [{"address": format!("{base:#x}"), "data": hex(before), "expect": hex(after)}],
    });
    fs::write(folder.join("case.json"), case.to_string()).unwrap();
    fs::write(folder.join("kernel.bin"), &program.code).unwrap();
}

/// How a test spends its time.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Coverage {
    /// A few seeds, on every back end and in both memory modes.
    EveryBackEnd,
    /// Many seeds on the interpreter, each for another host's subgroups.
    ManySeeds,
}

impl Coverage {
    fn seeds(self) -> Range<u64> {
        let Ok(text) = env::var("SHADERLIFT_SEEDS") else {
            return if self == Self::ManySeeds { 0..1000 } else { 1..3 };
        };
        let ends = text.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
        ends.expect("SHADERLIFT_SEEDS is a range such as 0..100")
    }

    fn runners(self) -> Vec<Runner> {
        let mut runners = vec![Runner::on_ir(Interpreting::default())];
        if self == Self::EveryBackEnd {
            runners.extend([Runner::on_vulkan("llvmpipe", true).unwrap(), Runner::on_msl().unwrap()]);
        }
        runners
    }

    fn options(self, seed: u64) -> Vec<Options> {
        let mut options = Options::default();
        if self == Self::EveryBackEnd {
            let game = GameSettings { raw_memory: RawMemory::Direct, ..GameSettings::default() };
            return vec![Options { game, ..Options::default() }, options];
        }
        let hosts = [
            Subgroups::DESKTOP,
            Subgroups::fixed(8),
            Subgroups::fixed(32),
            Subgroups::fixed(64),
            Subgroups::fixed(128),
        ];
        options.host.subgroups = hosts[seed as usize % hosts.len()];
        vec![options]
    }
}

/// A quarter of all seeds have a warp that is not full.
fn threads_of(seed: u64) -> u32 {
    if seed / 4 % 4 == 3 { FEWER_THREADS } else { THREADS }
}

/// `dialect` is given each seed. A kernel that goes wrong is kept as a case for `shaderlift run`.
fn check<D: Dialect>(isa: Isa, coverage: Coverage, dialect: impl Fn(u64) -> D) {
    check_body(isa, coverage, None, dialect);
}

/// With a `fixed` body, the seeds only fill the memory.
fn check_body<D: Dialect>(isa: Isa, coverage: Coverage, fixed: Option<&str>, dialect: impl Fn(u64) -> D) {
    // Direct mode maps the memory at its own address, so tests that run together each need another. A row before the
    // middle ends at a multiple of 4 GiB, where an address carries into its high word.
    let base = ((5 + 2 * isa as u64 + 8 * u64::from(fixed.is_some())) << 32) - u64::from(TABLE) / 2;
    let mut runners = coverage.runners();
    let mut faults = Vec::new();
    let mut runs = 0;
    let mut too_wide = 0;
    for seed in coverage.seeds() {
        let dialect = dialect(seed);
        let mut generator = Generator { dialect: &dialect, random: Rng::with_seed(seed), labels: 0, regions: 0 };
        let body = fixed.map_or_else(|| generator.block(0, None), str::to_owned);
        let before: Vec<u8> = (0..=COUNTER / 4).flat_map(|_| word(&mut generator.random).to_le_bytes()).collect();
        let program = dialect.kernel(base, &body);
        let mut memory = Memory { base, bytes: before.clone() };
        meaning(&program, &mut memory).unwrap_or_else(|why| panic!("seed {seed}: {why}\n{body}"));
        assert_ne!(memory.bytes, before, "seed {seed} does nothing");

        let folder = tempfile::Builder::new().prefix(&format!("shaderlift-{isa}-{seed}-")).tempdir().unwrap();
        write_case(folder.path(), &program, dialect.threads(), base, &before, &memory.bytes);
        let case = Case::load(folder.path()).unwrap();
        let known = faults.len();
        for runner in &mut runners {
            for options in coverage.options(seed) {
                runs += 1;
                let fault = match runner.run(&case, &options) {
                    // A loop that may poll keeps a narrow host from ordering a warp's accesses, and that is a loss.
                    Ok(_) if options.host.subgroups.max < 32 && !is_exact_for(&program, &options) => {
                        too_wide += 1;
                        None
                    }
                    Ok(outcome) => outcome.differences(&case).into_iter().next(),
                    Err(Error::Translation(why)) if why.contains("the host's subgroups have") => {
                        too_wide += 1;
                        None
                    }
                    Err(error) => Some(error.to_string()),
                };
                let path = folder.path().display();
                let on = runner.description();
                let (raw_memory, Subgroups { min, max, .. }) = (options.game.raw_memory, options.host.subgroups);
                faults
                    .extend(fault.map(|fault| format!("{path} on {on}, {raw_memory:?}, {min}..={max} lanes: {fault}")));
            }
        }
        if faults.len() > known {
            fs::write(folder.keep().join("body.s"), body).unwrap();
        }
    }
    println!(
        "{isa}: {runs} runs, of which {too_wide} were refused or lossy for a narrow host and {} went wrong",
        faults.len()
    );
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(too_wide * 5 <= runs, "{too_wide} of {runs} runs were refused");
}
