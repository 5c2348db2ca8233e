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

use shaderlift_host::Stage;
use shaderlift_msl::stand_in::Clang;

use self::program::Compiler;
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
}

impl Metal {
    pub fn new() -> Result<Self> {
        let clang = Clang::find().map_err(Error::Failed)?;
        let description = format!("a stand-in for Metal, compiled with {}", clang.program().display());
        Ok(Self { compiler: Compiler::new(clang), description })
    }

    pub fn name(&self) -> &str {
        &self.description
    }

    pub fn run(&mut self, workload: &Workload<'_>) -> Result<Outcome> {
        let program = self.compiler.compile(workload)?;
        let resources = Resources::new(workload)?;
        let mut scheduler = Scheduler::new();
        let mut targets = Vec::new();
        if let Some(draw) = &workload.case.draw {
            targets = draw::draw(workload, draw, &program, &resources, &mut scheduler)?;
        } else if let Some(dispatch) = &workload.case.dispatch {
            compute::run_grid(
                &BoundFunction::of(Stage::Compute, workload, &program, &resources)?,
                dispatch.groups,
                &mut scheduler,
            )?;
        }
        Ok(Outcome { targets, ..resources.results(workload) })
    }
}
