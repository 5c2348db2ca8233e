//! Plans of draws with a geometry stage, on Metal.

use shaderlift_host::abi::{RootBlock, root};
use shaderlift_host::reflection::{Isa, Primitive, Reflection, Stage, StagedFunction};
use shaderlift_host::staged::{Command, Draw, Plan, PlanError};

fn staged(stage: Stage, function: StagedFunction) -> Reflection {
    let mut reflection = Reflection::new(stage, Isa::Sm53);
    (reflection.staging.function, reflection.staging.items_per_group) = (function, 32);
    (reflection.interface.input_primitive, reflection.interface.invocations) = (Primitive::Triangles, 1);
    reflection.staging.vertex_rows = [0b101, 1];
    reflection
}

#[test]
fn a_long_strip_is_split_into_launches_that_every_gpu_takes() {
    let stages = [staged(Stage::Vertex, StagedFunction::Kernel), staged(Stage::Geometry, StagedFunction::Mesh)];
    let mut strip = Draw::new(20_002, 2);
    strip.is_strip = true;
    let plan = Plan::new(&strip, &stages.each_ref()).unwrap();
    let commands: Vec<_> = plan.steps.iter().map(|step| step.command).collect();
    let meshes = |groups| Command::DrawMeshes { groups };
    assert_eq!(commands, [Command::Dispatch { groups: 1251 }, meshes(1024), meshes(226)]);
    let mut block = RootBlock::default();
    plan.steps[2].fill(&mut block, 0);
    assert_eq!(block.as_bytes()[root::staged::FIRST_ITEM as usize..][..4], (32u32 * 1024).to_le_bytes());
    assert_eq!(plan.scratch_bytes, (40_004u64 * 48).next_multiple_of(256));

    assert_eq!(Plan::new(&Draw::new(2, 9), &stages.each_ref()), Ok(Plan::default()));
    assert_eq!(Plan::new(&Draw::new(3 << 20, 1 << 11), &stages.each_ref()), Err(PlanError::TooLarge));
    let plain = staged(Stage::Vertex, StagedFunction::Own);
    assert_eq!(Plan::new(&Draw::new(3, 1), &[&plain, &stages[1]]), Err(PlanError::NotAKernel));
}
