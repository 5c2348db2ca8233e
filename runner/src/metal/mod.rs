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
use shaderlift_host::pipeline::{DeviceLimits, Linked};
use shaderlift_host::reflection::RawMemory;
use shaderlift_msl::stand_in::Clang;

use self::encoder::Encoder;
use self::program::{Compiler, Program};
use self::queue::CommandQueue;
use self::resources::Resources;
use self::threads::Scheduler;
use crate::case::Case;
use crate::error::{Error, Result};
use crate::memory::GuestMemory;
use crate::outcome::Outcome;
use crate::shortcut::CopyDecision;
use crate::software::device::{Addressing, CpuDevice};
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
        let linked = first.link()?;
        let mut compiled = None;
        let run = |workload: &Workload<'_>| {
            let mut device = self.device(&workload.memory, workload.raw_memory)?;
            device.bind(workload, &linked, &workload.memory)??;
            let images = self.execute(workload, &linked, &mut device, &mut compiled)?;
            Ok(Outcome { memory: device.guest_memory(), ..images })
        };
        workloads.iter().map(run).collect()
    }

    /// A queue for a case's steps, whose shaders reach raw memory in this mode.
    pub fn queue(&mut self, case: &Case, mode: RawMemory) -> Result<CommandQueue<'_>> {
        CommandQueue::new(self, GuestMemory::new(&case.memory)?, mode)
    }

    fn device(&self, guest: &GuestMemory, mode: RawMemory) -> Result<CpuDevice> {
        CpuDevice::new(guest, mode, Addressing::Real, DeviceLimits::metal(self.host.family))
    }

    /// Runs the commands of a workload that `device` has bound, and returns its images.
    ///
    /// `compiled` keeps the shaders' code for the next call.
    fn execute(
        &mut self,
        workload: &Workload<'_>,
        linked: &Linked,
        device: &mut CpuDevice,
        compiled: &mut Option<(Program, Scheduler)>,
    ) -> Result<Outcome> {
        let plan = CopyDecision::of(workload, device.binder.bound());
        if plan.is_some() && device.binder.bound().commands.is_empty() {
            return Ok(Outcome { plan, ..Outcome::default() });
        }
        let start = Instant::now();
        let resources = &Resources::new(workload, device, self.host)?;
        let (program, scheduler) = match compiled {
            Some(compiled) => compiled,
            None => compiled.insert((self.compiler.compile(linked.shaders(), self.host)?, Scheduler::new())),
        };
        let targets = Encoder { workload, linked, program, resources, device }.run(scheduler);
        self.busy += start.elapsed();
        let targets = targets?;
        resources.images.check()?;
        let textures = resources.written_textures(workload);
        Ok(Outcome { targets, textures, probe_log: device.read_probe_log()?, plan, ..Outcome::default() })
    }
}
