//! Plans of staged draws. The runner's tests draw by such plans; these are about sizes that no test draws.

use shaderlift_host::abi::{RootBlock, root};
use shaderlift_host::reflection::{Isa, Primitive, Reflection, Stage, StagedFunction};
use shaderlift_host::staged::{Arguments, Command, Draw, Function, Kernel, Limits, Plan, PlanError};

fn staged(stage: Stage, function: StagedFunction) -> Reflection {
    let mut reflection = Reflection::new(stage, Isa::Sm53);
    reflection.staging.function = function;
    reflection.staging.items_per_group = 32;
    reflection.staging.vertex_rows = [0b101, 1];
    reflection.interface.input_primitive = Primitive::Triangles;
    reflection.interface.invocations = 1;
    reflection
}

fn with_geometry() -> [Reflection; 2] {
    [staged(Stage::Vertex, StagedFunction::Kernel), staged(Stage::Geometry, StagedFunction::Mesh)]
}

fn commands(plan: &Plan) -> Vec<Command> {
    plan.steps.iter().map(|step| step.command).collect()
}

#[test]
fn a_long_strip_is_split_into_launches_that_the_gpu_takes() {
    let stages = with_geometry();
    let mut strip = Draw::new(20_002, 2);
    strip.is_strip = true;
    let plan = |limits| Plan::within(limits, &strip, &stages.each_ref()).unwrap();
    let vertices = Command::Dispatch { groups: 1251 };
    let meshes = |groups| Command::DrawMeshes { groups };
    assert_eq!(commands(&plan(Limits::APPLE9)), [vertices, meshes(1250)]);

    let plan = plan(Limits::METAL);
    assert_eq!(commands(&plan), [vertices, meshes(1024), meshes(226)]);
    let mut block = RootBlock::default();
    plan.steps[2].fill(&mut block, 0);
    assert_eq!(block.word(root::staged::FIRST_ITEM), 32 * 1024);
    assert!((40_004 * 48..40_010 * 48).contains(&plan.scratch_bytes));
}

#[test]
fn an_indirect_draw_covers_its_bound_where_meshes_cannot_be_indirect() {
    let stages = with_geometry();
    let mut draw = Draw::new(3 * 64, 1);
    draw.arguments = Some(Arguments { address: 0x1000, is_indexed: false });
    let plan = |limits| Plan::within(limits, &draw, &stages.each_ref()).unwrap();
    assert_eq!(plan(Limits::METAL).steps[0].function, Function::Kernel(Kernel::CountVertices));
    assert!(matches!(
        commands(&plan(Limits::METAL))[1..],
        [Command::DispatchIndirect { .. }, Command::DrawMeshes { groups: 2 }]
    ));
    assert!(matches!(
        commands(&plan(Limits::APPLE9))[1..],
        [Command::DispatchIndirect { .. }, Command::DrawMeshesIndirect { .. }]
    ));
}

#[test]
fn a_draw_that_is_empty_has_no_steps_and_a_wrong_one_no_plan() {
    let stages = with_geometry();
    assert_eq!(Plan::new(&Draw::new(2, 9), &stages.each_ref()), Ok(Plan::default()));
    assert_eq!(Plan::new(&Draw::new(3 << 20, 1 << 11), &stages.each_ref()), Err(PlanError::TooLarge));
    let plain = staged(Stage::Vertex, StagedFunction::Own);
    assert_eq!(Plan::new(&Draw::new(3, 1), &[&plain, &stages[1]]), Err(PlanError::NotAKernel));
}
