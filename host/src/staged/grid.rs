//! The steps of a guest's own task or mesh draw on Metal.
//!
//! Older GPUs launch few meshes at once, and no mesh draw indirectly. So the grid is launched as rows of groups, each of
//! which works out its place. An indirect draw is launched up to its bound, and the groups past its true count end at once.

use super::planner::{Planner, product};
use super::{Command, Function, PlanError, RootWords};
use crate::abi::root::staged;
use crate::reflection::{Reflection, Stage};

impl Planner<'_> {
    /// `first` is the task shader, or the mesh shader if there is none.
    pub fn launch_grid(&mut self, first: &Reflection) -> Result<(), PlanError> {
        if first.needs.metal_version == 0 {
            return Err(PlanError::NoPipeline);
        }
        let [width, height, depth] = self.draw.groups;
        let total = product(product(width, height)?, depth)?;
        let mut root = RootWords::default();
        root.pair(staged::GRID, [width, height]).word(staged::GRID + 8, depth);
        root.address(staged::LAUNCH, self.draw.arguments.map_or(0, |arguments| arguments.address));

        let limit = if first.stage == Stage::Mesh { self.limits.mesh_groups } else { self.limits.groups }.max(1);
        for done in (0..total).step_by(limit as usize) {
            let mut root = root.clone();
            root.word(staged::FIRST_ITEM, done);
            self.push(first.stage, Function::Shader, Command::DrawMeshes { groups: limit.min(total - done) }, root);
        }
        Ok(())
    }
}
