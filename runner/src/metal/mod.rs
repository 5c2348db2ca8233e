//! Runs cases as MSL: clang compiles the emitted text, unchanged, against the stand-in for Metal's library, and each
//! thread runs as a coroutine of this process.
//!
//! This host binds as a Metal host does: by the attributes in the source and the tables of the ABI.

mod compute;
mod draw;
mod encoder;
mod fragments;
mod host;
mod meshes;
mod program;
mod queue;
mod resources;
mod threads;

use std::time::{Duration, Instant};

use shaderlift_compiler::MetalHost;
use shaderlift_msl::stand_in::Clang;

use self::program::{Compiler, Program};
use self::queue::CommandQueue;
use self::resources::{Resources, SharedMemory};
use self::threads::Scheduler;
use crate::case::Case;
use crate::error::{Error, Result};
use crate::memory::GuestMemory;
use crate::outcome::Outcome;
use crate::workload::Workload;

/// The width of every Apple GPU's SIMD-groups.
pub(crate) const SIMD_WIDTH: usize = 32;

pub(crate) struct Metal {
    compiler: Compiler,
    description: String,
    /// The GPU and the system that it stands in for.
    pub host: MetalHost,
    /// The time that clang and the compiled shaders have taken.
    pub busy: Duration,
}

impl Metal {
    pub fn new() -> Result<Self> {
        let clang = Clang::find().map_err(Error::Failed)?;
        let description = format!("a stand-in for Metal, compiled with {}", clang.program().display());
        Ok(Self { compiler: Compiler::new(clang), description, host: MetalHost::default(), busy: Duration::ZERO })
    }

    pub fn name(&self) -> &str {
        &self.description
    }

    /// Runs workloads that all have the same shaders, which are compiled once.
    pub fn run(&mut self, workloads: &[Workload<'_>]) -> Result<Vec<Outcome>> {
        let Some(first) = workloads.first() else { return Ok(Vec::new()) };
        self.with_program(first, |program, scheduler| {
            let run = |workload: &Workload<'_>| {
                let mut memory = SharedMemory::new(workload.memory.clone());
                let (images, _) = execute(workload, &mut memory, program, scheduler)?;
                Ok(Outcome { memory: memory.guest, ..images })
            };
            workloads.iter().map(run).collect()
        })
    }

    /// A queue for a case's steps.
    pub fn queue(&mut self, case: &Case, has_write_log: bool) -> Result<CommandQueue<'_>> {
        Ok(CommandQueue::new(self, GuestMemory::new(&case.memory)?, has_write_log))
    }

    /// Compiles a workload's shaders for `work`.
    fn with_program<T>(
        &mut self,
        workload: &Workload<'_>,
        work: impl FnOnce(&Program, &mut Scheduler) -> Result<T>,
    ) -> Result<T> {
        let start = Instant::now();
        let result =
            self.compiler.compile(workload, self.host).and_then(|program| work(&program, &mut Scheduler::new()));
        self.busy += start.elapsed();
        result
    }
}

/// Runs a workload over `memory`, and returns its images.
fn execute(
    workload: &Workload<'_>,
    memory: &mut SharedMemory,
    program: &Program,
    scheduler: &mut Scheduler,
) -> Result<(Outcome, Resources)> {
    let resources = Resources::new(workload, memory, program.host)?;
    let targets = encoder::run(workload, program, &resources, scheduler)?;
    resources.images.check()?;
    resources.copy_back(memory);
    Ok((Outcome { targets, ..resources.results(workload) }, resources))
}
