//! Runs a benchmark's candidates in turn, between timestamps.

use std::sync::Arc;
use std::time::Duration;

use ash::{khr, vk};
use gpu_allocator::MemoryLocation;
use shaderlift_host::pipeline::Linked;
use shaderlift_host::pools::Pool;
use shaderlift_vulkan::{Code, Pipeline};

use super::buffer::Buffer;
use super::queue::Timeline;
use super::session::{Session, WatchedDevice};
use crate::bench::{Candidate, Method, Timing, pool_table, relocate};
use crate::error::{Error, Result};
use crate::memory::GuestMemory;
use crate::timeline::Queue;
use crate::workload::{Shader, Workload};

/// A candidate that points at the device's buffers.
enum Prepared<'a> {
    Translated(Method, &'a Workload<'a>, Arc<Linked>),
    Native(Pipeline, vk::PipelineLayout, &'a [u8]),
}

pub(super) fn time(
    device: &WatchedDevice,
    candidates: &mut [Candidate<'_>],
    groups: [u32; 3],
    rounds: u32,
) -> Result<Vec<Timing>> {
    let Some(Candidate::Translated(_, first)) = candidates.first() else { return Ok(Vec::new()) };
    let memory = first.memory.clone();
    let setup = Session::new(device)?;
    let allocate = |location: MemoryLocation| {
        memory.runs.iter().map(|run| setup.empty_buffer(run.bytes.len() as u64, location)).collect::<Result<Vec<_>>>()
    };
    let working = allocate(MemoryLocation::GpuOnly)?;
    let homes: Vec<u64> = working.iter().map(|buffer| buffer.address).collect();
    let mut moved = memory.clone();
    for run in &mut moved.runs {
        relocate(&mut run.bytes, &memory, &homes);
    }
    let pristine = moved.runs.iter().map(|run| setup.on_device(&run.bytes)).collect::<Result<Vec<_>>>()?;
    let pools = setup.on_device(&pool_table(working.iter().map(|buffer| (buffer.address, buffer.length))))?;
    let prepared = candidates.iter_mut().map(|candidate| setup.prepare(candidate, &memory, &homes));
    let prepared = prepared.collect::<Result<Vec<_>>>()?;
    let turns = rounds as usize * prepared.len();
    let queries = setup.timestamps(2 * turns as u32)?;
    setup.submit()?;

    let mut timeline = Timeline::empty(device)?;
    for (run, buffer) in moved.runs.iter_mut().zip(&working) {
        // Each turn starts from these bytes, so the CPU's copy stays right with nothing copied back.
        let memory = run.bytes.as_mut_ptr().expose_provenance();
        let pool = Pool { guest: buffer.address, device: buffer.slice(), memory, mapped: memory };
        // SAFETY: both copies outlive the timeline.
        unsafe { timeline.runtime()?.map(pool) }?;
    }
    let mut registers = Vec::new();
    let mut results = Vec::new();
    for (turn, candidate) in (0..).zip(prepared.iter().cycle().take(turns)) {
        let is_first_round = results.len() < prepared.len();
        let result = is_first_round.then(|| allocate(MemoryLocation::GpuToCpu)).transpose()?;
        let around = |session: &Session<'_>, is_after: bool| {
            if !is_after {
                session.copy_all(&pristine, &working);
            }
            session.stamp(queries, 2 * turn + u32::from(is_after));
            if let Some(result) = result.as_ref().filter(|_| is_after) {
                session.copy_all(&working, result);
            }
        };
        let pipeline = match candidate {
            Prepared::Translated(_, workload, linked) => {
                timeline.record(workload, linked, &|session, runtime, is_after| {
                    runtime.probe_log = pools.address;
                    around(session, is_after);
                    Ok(())
                })?;
                timeline.drain()?;
                timeline.runtime()?.last_pipeline()
            }
            Prepared::Native(pipeline, layout, constants) => {
                let session = Session::new(device)?;
                around(&session, false);
                session.dispatch(pipeline, *layout, constants, groups);
                around(&session, true);
                session.submit()?;
                pipeline.handle()
            }
        };
        registers.extend(is_first_round.then(|| setup.registers(pipeline)));
        results.extend(result);
    }
    timeline.finish()?;

    let spans = setup.spans(queries, turns)?;
    let contents = |buffers: &[Buffer]| buffers.iter().map(|buffer| setup.read(buffer)).collect::<Vec<_>>().concat();
    let reference = contents(&results[0]);
    let timing = |(index, candidate): (usize, &Prepared<'_>)| {
        let mut spans: Vec<Duration> = spans.iter().copied().skip(index).step_by(prepared.len()).collect();
        spans.sort_unstable();
        let own = contents(&results[index]);
        Timing {
            method: if let Prepared::Translated(method, ..) = candidate { *method } else { Method::Native },
            median: spans[spans.len() / 2],
            registers: registers[index],
            differing_words: own.chunks(4).zip(reference.chunks(4)).filter(|(a, b)| a != b).count(),
        }
    };
    Ok(prepared.iter().enumerate().map(timing).collect())
}

impl Session<'_> {
    /// Moves each of a candidate's pointers to the home of its run.
    fn prepare<'c>(
        &self,
        candidate: &'c mut Candidate<'_>,
        memory: &GuestMemory,
        homes: &[u64],
    ) -> Result<Prepared<'c>> {
        match candidate {
            Candidate::Native(shader, constants) => {
                constants.resize(constants.len().next_multiple_of(4).max(4), 0);
                relocate(constants, memory, homes);
                let (pipeline, layout) = self.native_pipeline(shader, constants.len() as u32)?;
                Ok(Prepared::Native(pipeline, layout, constants))
            }
            Candidate::Translated(_, workload) if !workload.textures.is_empty() => {
                Err(Error::Refused("kernels with images are not timed".into()))
            }
            Candidate::Translated(method, workload) => {
                workload.stages[0].program.to_mut().change_words(|bytes| relocate(bytes, memory, homes));
                Ok(Prepared::Translated(*method, workload, workload.link()?))
            }
        }
    }

    fn native_pipeline(&self, shader: &Shader, push_bytes: u32) -> Result<(Pipeline, vk::PipelineLayout)> {
        let range = [vk::PushConstantRange::default().stage_flags(vk::ShaderStageFlags::COMPUTE).size(push_bytes)];
        let info = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&range);
        let code = Code { spirv: &shader.code, reflection: &shader.reflection };
        // SAFETY: `info` outlives the call, and a native kernel takes nothing but push constants.
        unsafe {
            let layout = self.own(self.api.create_pipeline_layout(&info, None)?, ash::Device::destroy_pipeline_layout);
            Ok((Pipeline::compute(self.device, code, layout)?, layout))
        }
    }

    fn dispatch(&self, pipeline: &Pipeline, layout: vk::PipelineLayout, constants: &[u8], [x, y, z]: [u32; 3]) {
        // SAFETY: the layout is the pipeline's, and has a range of this length.
        unsafe {
            self.api.cmd_bind_pipeline(self.commands, vk::PipelineBindPoint::COMPUTE, pipeline.handle());
            self.api.cmd_push_constants(self.commands, layout, vk::ShaderStageFlags::COMPUTE, 0, constants);
            self.api.cmd_dispatch(self.commands, x, y, z);
        }
    }

    fn on_device(&self, bytes: &[u8]) -> Result<Buffer> {
        let buffer = self.empty_buffer(bytes.len() as u64, MemoryLocation::GpuOnly)?;
        self.copy_all(&[self.buffer(bytes)?], &[buffer]);
        Ok(buffer)
    }

    fn copy_all(&self, sources: &[Buffer], targets: &[Buffer]) {
        self.barrier(&[]);
        for (source, target) in sources.iter().zip(targets) {
            self.copy(source, target);
        }
        self.barrier(&[]);
    }

    pub fn timestamps(&self, count: u32) -> Result<vk::QueryPool> {
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(count);
        // SAFETY: the pool is reset before its first use.
        unsafe {
            let pool = self.own(self.api.create_query_pool(&info, None)?, ash::Device::destroy_query_pool);
            self.api.cmd_reset_query_pool(self.commands, pool, 0, count);
            Ok(pool)
        }
    }

    /// Notes when all earlier work has ended.
    pub fn stamp(&self, queries: vk::QueryPool, query: u32) {
        // SAFETY: the query is in the pool, and was reset.
        unsafe { self.api.cmd_write_timestamp(self.commands, vk::PipelineStageFlags::BOTTOM_OF_PIPE, queries, query) };
    }

    /// The time between each two timestamps of the submitted work.
    pub fn spans(&self, queries: vk::QueryPool, count: usize) -> Result<Vec<Duration>> {
        let mut ticks = vec![0u64; 2 * count];
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        // SAFETY: every query was written by the work that has finished.
        unsafe { self.api.get_query_pool_results(queries, 0, &mut ticks, flags) }?;
        let period = f64::from(self.device.adapter().limits().timestamp_period);
        let span = |pair: &[u64]| Duration::from_nanos((pair[1].wrapping_sub(pair[0]) as f64 * period) as u64);
        Ok(ticks.chunks(2).map(span).collect())
    }

    fn registers(&self, pipeline: vk::Pipeline) -> Option<u64> {
        if !self.device.keeps_statistics() {
            return None;
        }
        let api = khr::pipeline_executable_properties::Device::new(self.device.adapter().instance().api(), self.api);
        // SAFETY: the extension is on, and the pipeline was made to keep its statistics.
        let statistics = unsafe {
            api.get_pipeline_executable_statistics(&vk::PipelineExecutableInfoKHR::default().pipeline(pipeline))
        };
        let is_count = |statistic: &&vk::PipelineExecutableStatisticKHR<'_>| {
            let is_named =
                matches!(statistic.name_as_c_str().map(|name| name.to_bytes()), Ok(b"Register Count" | b"VGPRs"));
            is_named && statistic.format == vk::PipelineExecutableStatisticFormatKHR::UINT64
        };
        // SAFETY: the format says which member of the union is set.
        statistics.ok()?.iter().find(is_count).map(|statistic| unsafe { statistic.value.u64 })
    }
}
