//! Runs a benchmark's candidates in turn, between timestamps.

use std::time::Duration;

use ash::{khr, vk};
use gpu_allocator::MemoryLocation;
use shaderlift_host::abi::{GLOBAL_DATA_BYTES, root};
use shaderlift_host::page_table::{PageTable, Pool};
use shaderlift_host::write_log;
use shaderlift_vulkan::{HeapLengths, Layout};

use super::buffer::Buffer;
use super::resources::{Resources, SharedMemory};
use super::session::{Session, WatchedDevice};
use crate::bench::{Candidate, Method, Timing, pool_table, relocate};
use crate::error::{Error, Result};
use crate::memory::GuestMemory;
use crate::workload::{Shader, Workload};

const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;

pub(super) fn time(
    device: &WatchedDevice,
    candidates: &mut [Candidate<'_>],
    groups: [u32; 3],
    rounds: u32,
) -> Result<Vec<Timing>> {
    let session = Session::new(device)?;
    let Some(Candidate::Translated(_, first)) = candidates.first() else { return Ok(Vec::new()) };
    let memory = first.memory.clone();
    let allocate = |location: MemoryLocation| {
        memory.runs.iter().map(|run| session.empty_buffer(run.bytes.len() as u64, location)).collect::<Result<Vec<_>>>()
    };
    let working = allocate(MemoryLocation::GpuOnly)?;
    let homes: Vec<u64> = working.iter().map(|buffer| buffer.address).collect();
    let mut pristine = Vec::new();
    for run in &memory.runs {
        let mut bytes = run.bytes.clone();
        relocate(&mut bytes, &memory, &homes);
        pristine.push(session.on_device(&bytes)?);
    }
    let prepared = candidates.iter_mut().map(|candidate| session.prepare(candidate, &memory, &working));
    let prepared = prepared.collect::<Result<Vec<_>>>()?;
    let queries = session.timestamps(2 * rounds * candidates.len() as u32)?;
    let mut results = Vec::new();
    for (turn, (candidate, prepared)) in
        (0..rounds * candidates.len() as u32).zip(candidates.iter().zip(&prepared).cycle())
    {
        session.copy_all(&pristine, &working);
        match candidate {
            Candidate::Translated(_, workload) => {
                let layout = session.kernel_layout(workload)?;
                let stage = &workload.stages[0];
                let root = prepared.resources.root(&session, workload, stage)?;
                session.bind(workload, &[(stage, root)], &prepared.resources, &layout)?;
                session.keep(layout);
            }
            // SAFETY: the layout has a range of this length.
            Candidate::Native(_, constants) => unsafe {
                session.api.cmd_push_constants(
                    session.commands,
                    prepared.layout,
                    vk::ShaderStageFlags::COMPUTE,
                    0,
                    constants,
                );
            },
        }
        session.timed_dispatch(prepared.pipeline, groups, queries, 2 * turn);
        if results.len() < candidates.len() {
            results.push(allocate(MemoryLocation::GpuToCpu)?);
            session.copy_all(&working, &results[turn as usize]);
        }
    }
    session.submit()?;

    let spans = session.spans(queries, rounds as usize * candidates.len())?;
    let contents = |buffers: &[Buffer]| -> Vec<u8> {
        buffers.iter().map(|buffer| session.read(buffer)).collect::<Vec<_>>().concat()
    };
    let reference = contents(&results[0]);
    let timing = |(index, candidate): (usize, &Candidate<'_>)| {
        let mut spans: Vec<Duration> = spans.iter().copied().skip(index).step_by(candidates.len()).collect();
        spans.sort_unstable();
        Timing {
            method: if let Candidate::Translated(method, _) = candidate { *method } else { Method::Native },
            median: spans[spans.len() / 2],
            registers: session.registers(prepared[index].pipeline),
            differing_words: contents(&results[index])
                .chunks(4)
                .zip(reference.chunks(4))
                .filter(|(a, b)| a != b)
                .count(),
        }
    };
    Ok(candidates.iter().enumerate().map(timing).collect())
}

struct Prepared {
    resources: Resources,
    layout: vk::PipelineLayout,
    pipeline: vk::Pipeline,
}

impl<'a> Session<'a> {
    /// No kernel that is timed has images, and so none has heaps.
    fn kernel_layout(&self, workload: &Workload<'_>) -> Result<Layout<'a>> {
        Ok(Layout::new(self.device, &[&workload.stages[0].shader.reflection], &HeapLengths::default())?)
    }

    /// Points a candidate at the working buffers, and compiles it.
    fn prepare(&self, candidate: &mut Candidate<'_>, memory: &GuestMemory, working: &[Buffer]) -> Result<Prepared> {
        let homes: Vec<u64> = working.iter().map(|buffer| buffer.address).collect();
        let mut resources = Resources {
            shared: SharedMemory {
                runs: working.to_vec(),
                page_table: 0,
                global_data: self.on_device(&[0; GLOBAL_DATA_BYTES as usize])?.address,
            },
            textures: Vec::new(),
            write_log: None,
            descriptor_table: 0,
            scratch: 0,
            lock: self.buffer(&[0; 4])?.address,
            probe_log: None,
        };
        let (shader, layout): (&Shader, _) = match candidate {
            Candidate::Native(shader, constants) => {
                constants.resize(constants.len().next_multiple_of(4).max(4), 0);
                relocate(constants, memory, &homes);
                let range = [vk::PushConstantRange {
                    stage_flags: vk::ShaderStageFlags::COMPUTE,
                    offset: 0,
                    size: constants.len() as u32,
                }];
                let info = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&range);
                // SAFETY: `info` outlives the call.
                (
                    shader,
                    self.own(
                        unsafe { self.api.create_pipeline_layout(&info, None) }?,
                        ash::Device::destroy_pipeline_layout,
                    ),
                )
            }
            Candidate::Translated(method, workload) => {
                super::limits::check(self.device.adapter(), workload)?;
                if !workload.textures.is_empty() {
                    return Err(Error::Refused("kernels with images are not timed".into()));
                }
                let stage = &mut workload.stages[0];
                for bank in &mut stage.constants {
                    relocate(bank, memory, &homes);
                }
                let mut user_words =
                    stage.root.as_bytes()[root::USER_WORDS as usize..root::CONSTANT_SIZES as usize].to_vec();
                relocate(&mut user_words, memory, &homes);
                for (index, word) in (0..).zip(user_words.as_chunks().0) {
                    stage.root.set_u32(root::user_word(index), u32::from_le_bytes(*word));
                }
                workload.window = 0..1 << 63;
                resources.shared.page_table = self.on_device(&table(*method, working)?)?.address;
                resources.write_log = Some(self.on_device(&[0; write_log::BYTES as usize])?);
                let layout = self.kernel_layout(workload)?;
                let handle = layout.handle();
                self.keep(layout);
                (workload.stages[0].shader, handle)
            }
        };
        Ok(Prepared { resources, layout, pipeline: self.compute_pipeline(shader, layout)? })
    }

    fn on_device(&self, bytes: &[u8]) -> Result<Buffer> {
        let buffer = self.empty_buffer(bytes.len() as u64, MemoryLocation::GpuOnly)?;
        self.copy_all(&[self.buffer(bytes)?], &[buffer]);
        Ok(buffer)
    }

    fn copy_all(&self, sources: &[Buffer], targets: &[Buffer]) {
        self.barrier(&[]);
        for (source, target) in sources.iter().zip(targets) {
            self.copy(source, 0, target, 0, source.length);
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

    fn timed_dispatch(&self, pipeline: vk::Pipeline, [x, y, z]: [u32; 3], queries: vk::QueryPool, first: u32) {
        // SAFETY: the pipeline's resources are bound.
        unsafe {
            self.api.cmd_bind_pipeline(self.commands, COMPUTE, pipeline);
            self.stamp(queries, first);
            self.api.cmd_dispatch(self.commands, x, y, z);
            self.stamp(queries, first + 1);
        }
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

fn table(method: Method, working: &[Buffer]) -> Result<Vec<u8>> {
    if method == Method::Search {
        return Ok(pool_table(working.iter().map(|buffer| (buffer.address, buffer.length))));
    }
    let mut table = PageTable::new();
    for buffer in working {
        table
            .map(Pool::new(buffer.address, buffer.address, buffer.length))
            .map_err(|why| Error::Failed(why.to_string()))?;
    }
    Ok(table.as_bytes().to_vec())
}
