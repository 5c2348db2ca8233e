//! Dispatches: one threadgroup after another.

use shaderlift_host::Stage;
use shaderlift_host::abi::metal;

use super::SIMD_WIDTH;
use super::program::Program;
use super::resources::Resources;
use super::threads::{Launch, Scheduler, Thread};
use crate::case::Dispatch;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::mapping::Mapping;

const MOST_THREADS: u64 = 1024;

pub(super) fn dispatch(
    job: &Job<'_>,
    dispatch: &Dispatch,
    program: &Program,
    resources: &Resources,
    scheduler: &mut Scheduler,
) -> Result<()> {
    let (stage, function) = program.function(Stage::Compute)?;
    let needs = &job.stages[stage].shader.reflection.launch;
    if needs.group_size.into_iter().map(u64::from).product::<u64>() > MOST_THREADS
        || needs.shared_bytes > metal::MAX_SHARED_BYTES
    {
        return Err(Error::Refused("the threadgroup is larger than Metal allows".into()));
    }
    let shared = Mapping::zeroed(None, needs.shared_bytes as usize)?;
    let launch = Launch {
        function,
        buffers: &resources.buffers[stage],
        images: &resources.images,
        shared: shared.address(),
        interpolate: None,
    };
    for group in grid(dispatch.groups) {
        let thread = |(index, position): (u32, [u32; 3])| {
            let input = |attribute: &str| match attribute {
                "thread_position_in_threadgroup" => position,
                "threadgroup_position_in_grid" => group,
                "threadgroups_per_grid" => dispatch.groups,
                "thread_index_in_simdgroup" => [index % SIMD_WIDTH as u32; 3],
                "thread_index_in_quadgroup" => [index % 4; 3],
                "simdgroup_index_in_threadgroup" => [index / SIMD_WIDTH as u32; 3],
                _ => [index; 3],
            };
            let inputs = function.inputs().map(|field| input(&field.attribute)).map(|[x, y, z]| [x, y, z, 0]);
            Thread { inputs: inputs.collect(), ..Thread::default() }
        };
        scheduler.run(&launch, &mut (0..).zip(grid(needs.group_size)).map(thread).collect::<Vec<_>>())?;
    }
    Ok(())
}

/// Every position, with x running fastest.
fn grid([width, height, depth]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])))
}
