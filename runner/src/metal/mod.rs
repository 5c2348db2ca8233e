//! Runs cases as MSL: clang compiles the emitted text, unchanged, against the stand-in for Metal's library, and each
//! thread runs as a coroutine of this process.
//!
//! This host binds as a Metal host does: by the attributes in the source and the tables of the ABI.

mod compute;
mod draw;
mod fragments;
mod host;
mod meshes;
mod program;
mod resources;
mod threads;

use std::time::{Duration, Instant};

use shaderlift_host::Stage;
use shaderlift_msl::stand_in::Clang;

use self::program::{Compiler, Program};
use self::resources::Resources;
use self::threads::{BoundFunction, Scheduler};
use crate::error::{Error, Result};
use crate::outcome::Outcome;
use crate::workload::Workload;

/// The width of every Apple GPU's SIMD-groups.
pub(crate) const SIMD_WIDTH: usize = 32;

pub(crate) struct Metal {
    compiler: Compiler,
    description: String,
    /// The time that clang and the compiled shaders have taken.
    pub busy: Duration,
}

impl Metal {
    pub fn new() -> Result<Self> {
        let clang = Clang::find().map_err(Error::Failed)?;
        let description = format!("a stand-in for Metal, compiled with {}", clang.program().display());
        Ok(Self { compiler: Compiler::new(clang), description, busy: Duration::ZERO })
    }

    pub fn name(&self) -> &str {
        &self.description
    }

    /// Runs workloads that all have the same shaders, which are compiled once.
    pub fn run(&mut self, workloads: &[Workload<'_>]) -> Result<Vec<Outcome>> {
        let Some(first) = workloads.first() else { return Ok(Vec::new()) };
        let start = Instant::now();
        let outcomes = self.compiler.compile(first).and_then(|program| {
            let mut scheduler = Scheduler::new();
            workloads.iter().map(|workload| execute(workload, &program, &mut scheduler)).collect()
        });
        self.busy += start.elapsed();
        outcomes
    }
}

fn execute(workload: &Workload<'_>, program: &Program, scheduler: &mut Scheduler) -> Result<Outcome> {
    let resources = Resources::new(workload)?;
    let mut targets = Vec::new();
    if let Some(draw) = &workload.case.draw {
        targets = draw::draw(workload, draw, program, &resources, scheduler)?;
    } else if let Some(dispatch) = &workload.case.dispatch {
        let kernel = BoundFunction::of(Stage::Compute, workload, program, &resources)?;
        compute::run_grid(&kernel, dispatch.groups, scheduler)?;
    }
    Ok(Outcome { targets, ..resources.results(workload) })
}
