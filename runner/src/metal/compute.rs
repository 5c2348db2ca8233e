//! Dispatches: one threadgroup after another.

use shaderlift_host::abi::metal;
use shaderlift_ir::interpreter::Group;

use super::SIMD_WIDTH;
use super::threads::{BoundFunction, Scheduler, Thread};
use crate::error::{Error, Result};
use crate::mapping::Mapping;

pub(super) fn run_grid(bound: &BoundFunction<'_>, groups: [u32; 3], scheduler: &mut Scheduler) -> Result<()> {
    let shared = Mapping::zeroed(None, bound.reflection.launch.shared_bytes as usize)?;
    let bound = BoundFunction { shared: shared.address(), ..*bound };
    for group in Group::ids(groups) {
        run_group(&bound, group, groups, scheduler)?;
    }
    Ok(())
}

pub(super) fn run_group(
    bound: &BoundFunction<'_>,
    group: [u32; 3],
    groups: [u32; 3],
    scheduler: &mut Scheduler,
) -> Result<()> {
    let function = bound.function;
    let needs = &bound.reflection.launch;
    let threads: u64 = needs.group_size.into_iter().map(u64::from).product();
    if threads > function.signature.threads.unwrap_or(0).into() || needs.shared_bytes > metal::MAX_SHARED_BYTES {
        return Err(Error::Refused("the threadgroup is larger than Metal allows".into()));
    }
    let thread = |(index, position): (u32, [u32; 3])| {
        let input = |attribute: &str| match attribute {
            "thread_position_in_threadgroup" => position,
            "threadgroup_position_in_grid" => group,
            "threadgroups_per_grid" => groups,
            "thread_index_in_simdgroup" => [index % SIMD_WIDTH as u32; 3],
            "thread_index_in_quadgroup" => [index % 4; 3],
            "simdgroup_index_in_threadgroup" => [index / SIMD_WIDTH as u32; 3],
            _ => [index; 3],
        };
        let inputs = function.inputs().map(|field| input(&field.attribute)).map(|[x, y, z]| [x, y, z, 0]);
        Thread { inputs: inputs.collect(), ..Thread::default() }
    };
    scheduler.run(bound, &mut (0..).zip(Group::ids(needs.group_size)).map(thread).collect::<Vec<_>>())
}
