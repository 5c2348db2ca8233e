//! What a module that someone wrote may declare, and how large it may be. Guests stay within all this by themselves.

use crate::{Function, Meshing, Module, Op, Stage};

pub(super) const MAX_LINES: usize = 1 << 20;
/// Just within what SPIR-V allows.
const MAX_DEPTH: usize = 1000;
/// A value that leaves a loop takes an operand for each `break`, so this bounds their product.
const MAX_BREAKS_TIMES_LINES: usize = 1 << 28;
const MAX_THREADS: u64 = 1024;
const MAX_MEMORY_BYTES: u32 = 1 << 20;

fn require(holds: bool, problem: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem.into()) }
}

pub(super) fn check_declarations(module: &Module) -> Result<(), String> {
    require(module.lanes.is_power_of_two() && module.lanes <= 128, "`lanes` must be a power of two, at most 128")?;
    let (payload_bytes, outputs) = match module.meshing {
        Some(Meshing::Task { payload_bytes }) => (payload_bytes, [1, 1]),
        Some(Meshing::Mesh { payload_bytes, max_vertices, max_primitives, .. }) => {
            (payload_bytes, [max_vertices, max_primitives])
        }
        None => (0, [1, 1]),
    };
    require(outputs.iter().all(|count| (1..=512).contains(count)), "a mesh has 1 to 512 vertices and primitives")?;
    let sizes = [module.shared_bytes, module.local_bytes, payload_bytes];
    require(sizes.iter().all(|&bytes| bytes <= MAX_MEMORY_BYTES), "the limit for a kind of memory is 1 MiB")?;
    match module.stage {
        Stage::Compute { size } => {
            let threads = size.iter().fold(1u64, |threads, &side| threads.saturating_mul(side.into()));
            require((1..=MAX_THREADS).contains(&threads), "a group has 1 to 1024 threads")
        }
        _ if module.meshing.is_some() => Err("`meshing` needs the stage `Compute`".into()),
        Stage::TessControl { output_vertices } => {
            require((1..=32).contains(&output_vertices), "a patch has 1 to 32 control points")
        }
        Stage::Geometry(geometry) => require(
            (1..4096).contains(&geometry.max_vertices) && (1..256).contains(&geometry.invocations),
            "a geometry shader has 1 to 4095 vertices and 1 to 255 invocations",
        ),
        _ => Ok(()),
    }
}

pub(super) fn check_control_flow(function: &Function) -> Result<(), String> {
    let breaks = function.body().iter().filter(|&&value| function[value].op == Op::Break).count();
    require(
        breaks.saturating_mul(function.body().len()) <= MAX_BREAKS_TIMES_LINES,
        "it has too many breaks for its length",
    )?;
    let mut depth = 0usize;
    for &value in function.body() {
        match function[value].op {
            Op::If | Op::Loop if depth == MAX_DEPTH => return Err(format!("the limit for nesting is {MAX_DEPTH}")),
            Op::If | Op::Loop => depth += 1,
            Op::EndIf | Op::EndLoop => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}
