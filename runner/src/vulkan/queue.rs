//! Passes over one memory, ordered on a timeline semaphore.
//!
//! The device is the laziest that Vulkan allows: a second semaphore holds each pass back until the CPU waits for it.
//! So a wait that is missing reads stale bytes every time, and not only when it loses a race.

use std::collections::VecDeque;
use std::ops::Range;

use ash::vk;
use gpu_allocator::MemoryLocation;
use shaderlift_compiler::Target;
use shaderlift_host::page_table::PageTable;
use shaderlift_host::reflection::RawMemory;
use shaderlift_host::write_log;

use super::buffer::Buffer;
use super::recording::{Downloads, record};
use super::resources::{Resources, SharedMemory};
use super::session::{Session, WatchedDevice};
use crate::error::Result;
use crate::memory::GuestMemory;
use crate::outcome::Outcome;
use crate::shortcut::Transfer;
use crate::timeline::{Queue, Writes};
use crate::workload::Workload;

pub(super) struct Timeline<'a> {
    /// Those that have not finished, in order. The first `submitted` of them are on the queue.
    passes: VecDeque<Recorded<'a>>,
    submitted: usize,
    /// Says where the runs lie. Its bytes are the first step's.
    memory: GuestMemory,
    on_device: SharedMemory,
    page_table: Option<PageTable>,
    /// Whether raw stores mark the write log.
    has_log: bool,
    /// Reaches `value_of(step)` when that pass has run.
    finished: vk::Semaphore,
    /// A pass starts when this reaches its value.
    released: vk::Semaphore,
    /// Last, since it owns what the passes share.
    shared: Session<'a>,
}

struct Recorded<'a> {
    step: usize,
    session: Session<'a>,
    /// The written ranges as the pass left them, each with its guest address.
    copies: Vec<(u64, Buffer)>,
    write_log: Option<Buffer>,
    downloads: Downloads,
}

fn value_of(step: usize) -> u64 {
    step as u64 + 1
}

impl<'a> Timeline<'a> {
    pub fn new(device: &'a WatchedDevice, memory: GuestMemory, mode: RawMemory, has_log: bool) -> Result<Self> {
        let shared = Session::new(device)?;
        let (on_device, page_table) = SharedMemory::new(&shared, &memory, mode)?;
        let semaphore = || -> Result<vk::Semaphore> {
            let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
            let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
            // SAFETY: every device has the feature on.
            Ok(shared.own(unsafe { device.api().create_semaphore(&info, None) }?, ash::Device::destroy_semaphore))
        };
        let finished = semaphore()?;
        let released = semaphore()?;
        Ok(Self {
            passes: VecDeque::new(),
            submitted: 0,
            memory,
            on_device,
            page_table,
            has_log,
            finished,
            released,
            shared,
        })
    }

    /// Ends a pass with the copy back of what it is known to write.
    fn close(&mut self, mut pass: Recorded<'a>, writes: &Writes) -> Result<()> {
        let session = &pass.session;
        session.barrier(&[]);
        for Range { start, end } in &writes.ranges {
            let Some((run, range)) = self.memory.locate(*start, end - start) else { continue };
            let copy = session.empty_buffer(range.len() as u64, MemoryLocation::GpuToCpu)?;
            session.copy(&self.on_device.runs[run], range.start as u64, &copy, 0, copy.length);
            pass.copies.push((*start, copy));
        }
        session.finish()?;
        self.passes.push_back(pass);
        Ok(())
    }

    /// All that was recorded since the last wait goes in one submission, a batch for each pass.
    fn submit(&mut self) -> Result<()> {
        let fresh = self.passes.range(self.submitted..);
        let fresh: Vec<_> = fresh.map(|pass| ([value_of(pass.step)], [pass.session.commands])).collect();
        let released = [self.released];
        let finished = [self.finished];
        let stages = [vk::PipelineStageFlags::ALL_COMMANDS];
        let values = |value| {
            vk::TimelineSemaphoreSubmitInfo::default().wait_semaphore_values(value).signal_semaphore_values(value)
        };
        let mut values: Vec<_> = fresh.iter().map(|(value, _)| values(value)).collect();
        let batch = vk::SubmitInfo::default().wait_semaphores(&released).wait_dst_stage_mask(&stages);
        let batches = fresh.iter().zip(&mut values).map(|((_, commands), values)| {
            batch.command_buffers(commands).signal_semaphores(&finished).push_next(values)
        });
        let device = self.shared.device;
        // SAFETY: a pass's session lives until it has run, and dropping the timeline waits for that.
        unsafe { device.api().queue_submit(device.queue(), &batches.collect::<Vec<_>>(), vk::Fence::null()) }?;
        self.submitted = self.passes.len();
        Ok(())
    }

    fn release_and_wait(&self, step: usize) -> Result<()> {
        let api = self.shared.api;
        let value = [value_of(step)];
        let finished = [self.finished];
        // SAFETY: values only grow, since a pass that was waited for is no longer pending.
        self.shared.device.wait(|limit| unsafe {
            api.signal_semaphore(&vk::SemaphoreSignalInfo::default().semaphore(self.released).value(value[0]))?;
            api.wait_semaphores(&vk::SemaphoreWaitInfo::default().semaphores(&finished).values(&value), limit)
        })
    }

    fn copy_back(&self, pass: &Recorded<'_>, guest: &mut GuestMemory) {
        for (address, copy) in &pass.copies {
            guest.write(*address, &pass.session.read(copy));
        }
        let (Some(log), Some(table)) = (&pass.write_log, &self.page_table) else { return };
        // With no log, every chunk counts as marked. A later pass's bytes may come along, and will come again.
        let log = if self.has_log { pass.session.read(log) } else { Vec::new() };
        for Range { mut start, end } in write_log::written_ranges(&log, table.pools()) {
            while start < end
                && let Some((run, range)) = self.memory.locate(start, end - start)
            {
                guest.write(start, &self.shared.read(&self.on_device.runs[run].part(range.clone())));
                start += range.len() as u64;
            }
        }
    }
}

impl Queue for Timeline<'_> {
    fn target(&self) -> Target {
        Target::Spirv
    }

    fn launch(&mut self, step: usize, workload: &Workload<'_>, writes: &Writes) -> Result<()> {
        let session = Session::new(self.shared.device)?;
        let resources = Resources::over(self.on_device.clone(), &session, workload)?;
        let downloads = record(&session, workload, &resources)?;
        let write_log = resources.write_log.filter(|_| writes.anywhere);
        self.close(Recorded { step, session, copies: Vec::new(), write_log, downloads }, writes)
    }

    fn transfer(&mut self, step: usize, transfers: &[Transfer], writes: &Writes) -> Result<()> {
        let session = Session::new(self.shared.device)?;
        for transfer in transfers {
            session.transfer(&self.on_device.runs, transfer)?;
        }
        self.close(
            Recorded { step, session, copies: Vec::new(), write_log: None, downloads: Downloads::default() },
            writes,
        )
    }

    fn wait(&mut self, step: usize, guest: &mut GuestMemory) -> Result<Vec<(usize, Outcome)>> {
        self.submit()?;
        self.release_and_wait(step)?;
        let mut images = Vec::new();
        while let Some(pass) = self.passes.pop_front_if(|pass| pass.step <= step) {
            self.submitted -= 1;
            self.copy_back(&pass, guest);
            images.push((pass.step, pass.downloads.read(&pass.session)?));
        }
        Ok(images)
    }
}

impl Drop for Timeline<'_> {
    fn drop(&mut self) {
        // If this fails too, the device stays stuck and nothing is destroyed.
        if !self.shared.device.is_stuck()
            && let Some(last) = self.passes.range(..self.submitted).last()
        {
            let _ = self.release_and_wait(last.step);
        }
    }
}
