//! Passes over one memory, recorded by the runtime and ordered on its timeline semaphore.
//!
//! The device is the laziest that Vulkan allows: a second semaphore holds each pass back until the CPU waits for it.
//! So a wait that is missing reads stale bytes every time, and not only when it loses a race.

use std::collections::VecDeque;
use std::sync::Arc;

use ash::vk;
use shaderlift_host::hazards::Pass;
use shaderlift_host::pipeline::Linked;
use shaderlift_host::pools::Pool;
use shaderlift_host::reflection::RawMemory;
use shaderlift_vulkan::Runtime;

use super::buffer::Buffer;
use super::pass::{Downloads, OpenPass};
use super::session::{Session, WatchedDevice};
use crate::error::{Error, Result};
use crate::mapping::{AddressSpace, Mapping};
use crate::memory::GuestMemory;
use crate::outcome::Outcome;
use crate::timeline::Queue;
use crate::workload::Workload;

/// Where the guest's CPU has its memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sharing {
    /// In the device's own buffers, so that it sees every write.
    Shared,
    /// Apart from them, so that it sees only what the runtime copies back.
    Copied,
}

pub(super) struct Timeline<'a> {
    /// It goes back to its device only if every pass has run. Otherwise it counts on commands that never did.
    runtime: Option<Runtime>,
    /// Those that have not finished, in order. The first `submitted` of them are on the queue.
    passes: VecDeque<Recorded<'a>>,
    submitted: usize,
    finished: Vec<Outcome>,
    first_pass: Pass,
    /// The draws that the runtime had cut short before.
    cut_draws: u64,
    guest: GuestMemory,
    /// The device's copy of each run, if the guest's CPU shares it.
    shared_runs: Vec<Buffer>,
    /// A pass starts when this reaches its number.
    released: vk::Semaphore,
    /// Last, since it owns what the passes share.
    pub shared: Session<'a>,
}

struct Recorded<'a> {
    pass: Pass,
    session: Session<'a>,
    downloads: Downloads,
}

/// What a timeline records around a launch.
pub(super) type Around<'f> = &'f dyn Fn(&Session<'_>, &mut Runtime, bool) -> Result<()>;

const SPENT: &str = "the timeline has finished";

impl<'a> Timeline<'a> {
    /// A timeline with no memory.
    pub fn empty(device: &'a WatchedDevice) -> Result<Self> {
        let shared = Session::new(device)?;
        let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: every device has the feature on.
        let released =
            shared.own(unsafe { device.api().create_semaphore(&info, None) }?, ash::Device::destroy_semaphore);
        let runtime = device.take_runtime()?;
        Ok(Self {
            passes: VecDeque::new(),
            submitted: 0,
            finished: Vec::new(),
            first_pass: runtime.binder().hazards.open_pass(),
            cut_draws: runtime.losses().cut_draws,
            runtime: Some(runtime),
            guest: GuestMemory::default(),
            shared_runs: Vec::new(),
            released,
            shared,
        })
    }

    pub fn new(device: &'a WatchedDevice, guest: GuestMemory, mode: RawMemory, sharing: Sharing) -> Result<Self> {
        let mut timeline = Self::empty(device)?;
        timeline.guest = guest;
        if mode == RawMemory::Direct {
            timeline.shared.keep(AddressSpace::take());
        }
        for index in 0..timeline.guest.runs.len() {
            let run = &mut timeline.guest.runs[index];
            let buffer = if mode == RawMemory::Direct {
                timeline.shared.keep(Mapping::new(run.address, &run.bytes)?);
                timeline.shared.import(run.address, run.bytes.len() as u64)?
            } else {
                timeline.shared.buffer(&run.bytes)?
            };
            let mapped = buffer.cpu_address();
            let memory = if sharing == Sharing::Shared { mapped } else { run.bytes.as_mut_ptr().expose_provenance() };
            let pool = Pool { guest: run.address, device: buffer.slice(), memory, mapped };
            // SAFETY: the timeline owns both copies, and has the runtime forget them before it ends.
            unsafe { timeline.runtime()?.map(pool) }?;
            timeline.shared_runs.extend((sharing == Sharing::Shared).then_some(buffer));
        }
        Ok(timeline)
    }

    pub fn runtime(&mut self) -> Result<&mut Runtime> {
        self.runtime.as_mut().ok_or_else(|| Error::Failed(SPENT.into()))
    }

    /// Records a workload as the next pass. `around` is called before its launch, and then after it with `true`.
    pub fn record(
        &mut self,
        workload: &Workload<'_>,
        linked: &Arc<Linked>,
        around: Around<'_>,
    ) -> Result<Option<usize>> {
        let session = Session::new(self.shared.device)?;
        let is_first = self.passes.is_empty() && self.finished.is_empty();
        if let Some(data) = self.runtime()?.global_data().filter(|_| is_first) {
            session.clear(data);
        }
        let mut open = OpenPass::begin(&session, self.runtime()?, workload)?;
        around(&session, self.runtime()?, false)?;
        let mut waited_for = None;
        loop {
            match open.launch(self.runtime()?, linked) {
                Err(shaderlift_vulkan::Error::MustSubmit(pass)) => waited_for = Some(self.wait(pass)?),
                launched => break launched?,
            }
        }
        around(&session, self.runtime()?, true)?;
        let (pass, downloads) = open.end(self.runtime()?)?;
        self.passes.push_back(Recorded { pass, session, downloads });
        Ok(waited_for)
    }

    /// All that was recorded since the last wait goes in one submission, a batch for each pass.
    fn submit(&mut self) -> Result<()> {
        let finished = [self.runtime()?.semaphore()];
        let fresh = self.passes.range(self.submitted..);
        let fresh: Vec<_> = fresh.map(|recorded| ([recorded.pass], [recorded.session.commands])).collect();
        let released = [self.released];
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

    fn release_and_wait(&mut self, pass: Pass) -> Result<()> {
        let device = self.shared.device;
        let release = vk::SemaphoreSignalInfo::default().semaphore(self.released).value(pass);
        let runtime = self.runtime()?;
        device.wait(|| {
            // SAFETY: values only grow, since a pass that was waited for is no longer pending.
            unsafe { device.api().signal_semaphore(&release) }?;
            runtime.submitted(pass);
            Ok(runtime.wait_for_pass(pass)?)
        })
    }

    /// Returns the pass as the queue counts it.
    fn wait(&mut self, pass: Pass) -> Result<usize> {
        self.submit()?;
        self.release_and_wait(pass)?;
        while let Some(Recorded { session, downloads, .. }) = self.passes.pop_front_if(|recorded| recorded.pass <= pass)
        {
            self.submitted -= 1;
            self.finished.push(downloads.read(&session));
        }
        Ok((pass - self.first_pass) as usize)
    }

    /// Waits for every pass so far.
    pub fn drain(&mut self) -> Result<()> {
        let last = self.passes.back().map(|recorded| recorded.pass);
        last.map_or(Ok(()), |pass| self.wait(pass).map(drop))
    }
}

impl Queue for Timeline<'_> {
    fn launch(&mut self, workload: &Workload<'_>) -> Result<Option<usize>> {
        self.record(workload, &workload.link()?, &|_, _, _| Ok(()))
    }

    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<Option<usize>> {
        let writer = self.runtime()?.binder().hazards.last_writer(address..address + bytes.len() as u64);
        let waited_for = writer.map(|pass| self.wait(pass)).transpose()?;
        self.guest.read(address, bytes);
        Ok(waited_for)
    }

    fn finish(&mut self) -> Result<(GuestMemory, Vec<Outcome>)> {
        self.drain()?;
        let mut runtime = self.runtime.take().ok_or_else(|| Error::Failed(SPENT.into()))?;
        let was_cut = runtime.losses().cut_draws != self.cut_draws;
        runtime.forget_resources()?;
        runtime.next_frame()?;
        self.shared.device.keep_runtime(runtime);
        if was_cut {
            return Err(Error::cut_short());
        }
        for (run, buffer) in self.guest.runs.iter_mut().zip(&self.shared_runs) {
            run.bytes = self.shared.read(buffer);
        }
        Ok((std::mem::take(&mut self.guest), std::mem::take(&mut self.finished)))
    }
}

impl Drop for Timeline<'_> {
    fn drop(&mut self) {
        // If this fails too, the device stays stuck and nothing is destroyed.
        if !self.shared.device.is_stuck()
            && let Some(last) = self.passes.range(..self.submitted).last()
        {
            let _ = self.release_and_wait(last.pass);
        }
        if self.shared.device.is_stuck() {
            std::mem::forget(self.runtime.take());
        }
    }
}
