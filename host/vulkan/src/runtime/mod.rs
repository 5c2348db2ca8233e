//! Records a guest's draws and dispatches into the game's command buffers. `docs/runtime.md` is its manual.
//!
//! ```text
//! frame  ┌ next_frame      waits until the oldest frame in flight has run, and takes its memory
//!        │ ┌ begin_pass    takes a command buffer, and any targets
//!        │ │ draw, dispatch, upload, barrier
//!        │ └ end_pass      copies out what the pass wrote
//!        └ submitted       the game has queued the passes, with a signal of the semaphore
//! ```

mod blanks;
mod encoder;
mod frames;
mod heap_sets;
mod memory;
mod objects;
mod passes;
mod programs;
mod recording;
mod samplers;
mod textures;

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use ash::vk;
use shaderlift_host::binder::{GuestImage, GuestSampler};
use shaderlift_host::counters::Event;
use shaderlift_host::hazards::Pass;
use shaderlift_host::pipeline::{
    self, Addresses, Bound, DeviceLimits, DeviceMemory, Dispatch, Draw, Linked, PipelineBinder, Resources, StageState,
    Transfer, VertexAttribute, Work,
};
use shaderlift_host::pools::{Pool, Slice};
use shaderlift_host::record::Record;

use self::encoder::{Encoder, Job};
use self::frames::Frames;
use self::heap_sets::HeapSets;
use self::memory::{Block, Place};
use self::objects::Objects;
use self::passes::Passes;
use self::recording::Recording;
pub use self::recording::{Attachment, Targets, full_barrier};
pub use self::samplers::{Border, Sampler};
pub use self::textures::{FindTexture, Texels, Texture};
use crate::{Blend, Device, Error, FixedState, Pipelines, Result, formats};

/// The stages of a draw or dispatch.
#[derive(Clone, Copy)]
pub struct Shaders<'a> {
    /// Each stage's key and state, in any order.
    pub stages: &'a [StageState<'a>],
    /// Their variants, if those were picked elsewhere. They are still checked against the state.
    pub linked: Option<&'a Arc<Linked>>,
}

/// What shaders could not do as the guest would have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Losses {
    /// The staged draws that were cut short for lack of room.
    pub cut_draws: u64,
    /// The threads that picked an RDNA2 descriptor which had not been given. A frame counts once it leaves the ring.
    pub missed_descriptors: u64,
}

/// The runtime of one queue. It is used in the order in which the work will run.
pub struct Runtime {
    pipelines: Arc<Pipelines>,
    binder: PipelineBinder,
    encoder: Encoder,
    heaps: HeapSets,
    objects: Objects,
    frames: Frames,
    passes: Passes,
    recording: Option<Recording>,
    /// A bit for each format that the vertex input can read, by its number.
    attribute_formats: u128,
    /// One word, which counts the draws that were cut short.
    overflow_counter: Block,
    missed_descriptors: u64,
    /// The device address of a [probe log](shaderlift_host::probe_log), or 0.
    pub probe_log: u64,
}

const NO_PASS: Error = Error::Misuse("no pass is open");

impl Runtime {
    /// The lengths that the ring of frames may have.
    pub const FRAMES_IN_FLIGHT: RangeInclusive<usize> = 3..=8;

    /// A runtime with no pools and no textures.
    pub fn new(pipelines: &Arc<Pipelines>, frames_in_flight: usize) -> Result<Self> {
        if !Self::FRAMES_IN_FLIGHT.contains(&frames_in_flight) {
            return Err(Error::Misuse("from 3 to 8 frames may be in flight"));
        }
        let device = pipelines.device();
        let limits = device.adapter().limits();
        let limits = DeviceLimits::vulkan(limits.max_storage_buffer_range, limits.min_uniform_buffer_offset_alignment);
        let is_read = |&format: &i32| {
            let features = device.adapter().format_properties(vk::Format::from_raw(format)).buffer_features;
            features.contains(vk::FormatFeatureFlags::VERTEX_BUFFER)
        };
        let overflow_counter = Block::new(device, size_of::<u32>() as u64, Place::Readback)?;
        // SAFETY: the block is mapped, and holds a word.
        unsafe { overflow_counter.contents.cast::<u32>().write(0) };
        Ok(Self {
            pipelines: pipelines.clone(),
            binder: PipelineBinder::new(limits),
            encoder: Encoder::default(),
            heaps: HeapSets::default(),
            objects: Objects::default(),
            frames: Frames::new(device, frames_in_flight),
            passes: Passes::new(device)?,
            recording: None,
            attribute_formats: (1..formats::ATTRIBUTE_FORMATS)
                .filter(is_read)
                .fold(0, |bits, format| bits | 1 << format),
            overflow_counter,
            missed_descriptors: 0,
            probe_log: 0,
        })
    }

    /// Its device.
    pub fn device(&self) -> &Arc<Device> {
        self.pipelines.device()
    }

    /// Its pools and its hazards.
    pub fn binder(&self) -> &PipelineBinder {
        &self.binder
    }

    /// Adds a pool. If the device has a copy of its own, [upload](Self::upload) what the guest has written there.
    ///
    /// # Safety
    ///
    /// The buffer must allow every use that the guest makes of it, and last until the passes that use it have finished.
    /// The two CPU addresses must be valid for the pool's size until it is unmapped.
    pub unsafe fn map(&mut self, pool: Pool) -> Result<()> {
        Ok(self.binder.pools.map(pool).map_err(pipeline::Error::Map)?)
    }

    /// Removes the pool that starts at a guest address. Nothing more is copied back into it.
    pub fn unmap(&mut self, guest: u64) -> Result<()> {
        let pool = self.binder.pools.unmap(guest).map_err(pipeline::Error::Map)?;
        self.binder.hazards.note_upload(pool.range());
        Ok(())
    }

    /// Says which texture the guest means by a name, or that it means none.
    ///
    /// # Safety
    ///
    /// The texture must be as described, and last until the passes that use it have finished.
    pub unsafe fn set_texture(&mut self, name: GuestImage, texture: Option<Texture>) {
        if self.objects.textures.get_mut().set(name, texture, &mut self.frames) {
            self.heaps.invalidate(&mut self.frames);
        }
    }

    /// From now on, asks `find` for each name that a slot has and that has no texture. The answer is kept.
    ///
    /// # Safety
    ///
    /// As for [`Self::set_texture`].
    pub unsafe fn find_textures_with(&mut self, find: FindTexture) {
        self.objects.textures.get_mut().find = Some(find);
    }

    /// Asks for a name's texture now, if it has none. Returns whether it then has one.
    pub fn find_texture(&mut self, name: GuestImage) -> bool {
        self.objects.image(&name).is_some()
    }

    /// Forgets each texture of which `is_gone` holds.
    pub fn forget_textures(&mut self, is_gone: impl Fn(&Texture) -> bool) {
        for name in self.objects.textures.get_mut().names_where(is_gone) {
            // SAFETY: no texture is given.
            unsafe { self.set_texture(name, None) };
        }
    }

    /// Says which sampler the guest means by a name. An S# needs this only where Vulkan lacks what it describes.
    pub fn set_sampler(&mut self, name: GuestSampler, sampler: Option<Sampler>) {
        if self.objects.samplers.get_mut().set(name, sampler) {
            self.heaps.invalidate(&mut self.frames);
        }
    }

    /// Enters an S# as its words describe it, for the shaders that pick their samplers as they run.
    pub fn enter_sampler(&mut self, words: [u32; 4]) -> Result<()> {
        if self.objects.samplers.get_mut().decode(self.pipelines.device(), words)? {
            self.heaps.invalidate(&mut self.frames);
        }
        Ok(())
    }

    /// Forgets every pool, texture and sampler.
    pub fn forget_resources(&mut self) -> Result<()> {
        while let Some(pool) = self.binder.pools.all().last() {
            self.unmap(pool.guest)?;
        }
        self.objects.textures.get_mut().clear(&mut self.frames);
        self.frames.retire(self.objects.samplers.take());
        self.heaps.invalidate(&mut self.frames);
        Ok(())
    }

    /// Forgets every pipeline, as a game may when it leaves a level. Those that are needed again come from the caches.
    pub fn forget_pipelines(&mut self) {
        self.binder.forget_pipelines();
        self.frames.retire(std::mem::take(&mut self.encoder.programs));
        self.pipelines.forget();
    }

    /// Ends the current frame and starts the next. If the oldest frame in flight has not run yet, this waits for it.
    pub fn next_frame(&mut self) -> Result<()> {
        if self.recording.is_some() {
            return Err(Error::Misuse("a frame cannot end within a pass"));
        }
        self.passes.wait(self.frames.oldest_pass(), Event::FrameWait, &mut self.binder)?;
        self.missed_descriptors += self.heaps.take_misses(self.frames.oldest());
        self.heaps.start_frame();
        self.frames.advance(self.binder.hazards.open_pass() - 1)
    }

    /// Begins a pass. Only one with targets can draw.
    ///
    /// # Safety
    ///
    /// `commands` must be a primary command buffer for a queue that does graphics and compute. It must be in the recording
    /// state and outside rendering until the pass ends. Passes must be submitted in the order in which they ended, and
    /// must have finished when the runtime is dropped.
    pub unsafe fn begin_pass(&mut self, commands: vk::CommandBuffer, targets: Option<&Targets<'_>>) -> Result<()> {
        if self.recording.is_some() {
            return Err(Error::Misuse("a pass is open already"));
        }
        // SAFETY: the caller vouches for the command buffer.
        self.recording = Some(unsafe { Recording::new(self.device(), commands, targets) }?);
        Ok(())
    }

    /// Ends the open pass, and returns its number. All later commands are ordered behind it.
    pub fn end_pass(&mut self) -> Result<Pass> {
        let mut recording = self.recording.take().ok_or(NO_PASS)?;
        recording.finish();
        let copied = self.passes.copy_out(&self.binder, &mut self.frames, &mut recording);
        let pass = self.binder.hazards.end_pass();
        copied.map(|()| pass)
    }

    /// The timeline semaphore that a submission must signal with the number of its last pass.
    pub fn semaphore(&self) -> vk::Semaphore {
        self.passes.semaphore.handle
    }

    /// Notes that the passes up to `pass` are on the queue or about to be, so that the CPU may wait for them.
    /// Returns whether any of them is new.
    pub fn submitted(&mut self, pass: Pass) -> bool {
        let before = self.passes.submitted;
        self.passes.submitted = before.max(pass.min(self.binder.hazards.open_pass() - 1));
        self.passes.submitted != before
    }

    /// Orders the open pass's later commands behind its earlier ones, as a barrier of the guest's does.
    pub fn barrier(&mut self) -> Result<()> {
        self.recording.as_mut().ok_or(NO_PASS)?.order();
        Ok(())
    }

    /// Makes sure that the open pass is rendering, so that the game can record a command of its own there.
    pub fn enter_rendering(&mut self) -> Result<()> {
        self.recording.as_mut().ok_or(NO_PASS)?.enter_rendering();
        Ok(())
    }

    /// Sends what the guest's CPU has written in a range to the pools of which the device has a copy of its own.
    pub fn upload(&mut self, range: Range<u64>) -> Result<()> {
        let recording = self.recording.as_mut().ok_or(NO_PASS)?;
        for (pool, piece) in self.binder.pools.pieces(range.clone()).filter(|(pool, _)| pool.is_copied()) {
            let to = pool.slice(piece.clone());
            let (from, contents) =
                self.frames.upload(to.bytes as usize).ok_or(pipeline::Error::OutOfMemory(to.bytes))?;
            self.objects.read(pool, piece.start - pool.guest, contents);
            recording.transfer(&[Transfer::Copy { from, to }]);
            self.binder.hazards.note_upload(piece);
        }
        Ok(())
    }

    /// Records a draw. Its `targets` and its `dual_source` are taken from the pass and from `fixed`.
    pub fn draw(&mut self, shaders: Shaders<'_>, draw: &Draw<'_>, fixed: &FixedState<'_>) -> Result<()> {
        let recording = self.recording.as_ref().ok_or(NO_PASS)?;
        let targets =
            recording.targets.as_ref().ok_or(Error::Misuse("a pass with no targets cannot draw"))?.classes.clone();
        let draw = Draw {
            targets: &targets,
            dual_source: fixed.blends.first().is_some_and(Blend::has_two_sources),
            fetches_vertices: draw.fetches_vertices || !draw.attributes.iter().all(|it| self.can_read(it)),
            ..*draw
        };
        self.launch(shaders, Work::Draw(&draw), fixed)
    }

    /// Records a dispatch, or the copies and fills that do the same.
    pub fn dispatch(&mut self, shaders: Shaders<'_>, dispatch: &Dispatch) -> Result<&Bound> {
        let limits = self.device().adapter().limits();
        if dispatch.groups.iter().zip(limits.max_compute_work_group_count).any(|(&count, most)| count > most) {
            return Err(Error::lacking(self.device(), "room for so many groups"));
        }
        self.launch(shaders, Work::Dispatch(dispatch), &FixedState::default())?;
        Ok(self.binder.bound())
    }

    /// Whether the vertex input can read an attribute. Vulkan needs each channel, or a packed element, to be aligned.
    fn can_read(&self, attribute: &VertexAttribute<'_>) -> bool {
        let layout = &attribute.layout;
        let start = if let pipeline::Data::Guest { address, .. } = attribute.data { address as u32 } else { 0 };
        let alignment = if layout.widths[0].is_power_of_two() { u32::from(layout.widths[0] / 8) } else { 4 };
        formats::of_attribute(layout).is_some_and(|format| self.attribute_formats >> format.as_raw() & 1 != 0)
            && layout.divisor <= 1
            && layout.stride <= self.device().adapter().limits().max_vertex_input_binding_stride
            && (start | layout.stride) & (alignment - 1) == 0
    }

    fn launch(&mut self, shaders: Shaders<'_>, work: Work<'_>, fixed: &FixedState<'_>) -> Result<()> {
        loop {
            match self.try_launch(shaders, work, fixed) {
                Err(Error::Bind(pipeline::Error::NotReady(pass))) => self.wait_for_pass(pass)?,
                result => return result,
            }
        }
    }

    fn try_launch(
        &mut self,
        Shaders { stages, linked }: Shaders<'_>,
        work: Work<'_>,
        fixed: &FixedState<'_>,
    ) -> Result<()> {
        let Self { pipelines, binder, objects, frames, .. } = self;
        let recording = self.recording.as_mut().ok_or(NO_PASS)?;
        let chosen = match linked {
            Some(linked) => binder.check(linked.clone(), stages, work, &*objects)?,
            None => binder.choose(pipelines.source(), stages, work, &*objects)?,
        };
        let linked = chosen.linked().clone();
        let heaps = self.heaps.prepare(pipelines.device(), &linked, objects, frames)?;
        let addresses = Addresses {
            probe_log: self.probe_log,
            descriptor_table: heaps.map_or(0, |heaps| heaps.table),
            heap_biases: 0,
            overflow_counter: self.overflow_counter.slice.address,
        };
        let bound = chosen.bind(frames, &addresses)?;
        let draw = if let Work::Draw(draw) = work { Some((draw, fixed)) } else { None };
        self.encoder.record(&mut Job { pipelines, linked: &linked, bound, heaps, draw, objects, frames, recording })
    }

    /// Copies back what the passes that have finished wrote, and returns the number of the last. It never waits.
    pub fn poll(&mut self) -> Result<Pass> {
        self.passes.poll(&mut self.binder)?;
        Ok(self.passes.retired)
    }

    /// Returns once the guest's memory has all that the passes so far write in a range. It waits for just the last of them.
    pub fn wait(&mut self, range: Range<u64>) -> Result<()> {
        while let Some(pass) = self.binder.hazards.last_writer(range.clone()) {
            self.wait_for_pass(pass)?;
        }
        Ok(())
    }

    /// Returns once a pass has finished, and what it wrote has been copied back.
    pub fn wait_for_pass(&mut self, pass: Pass) -> Result<()> {
        self.passes.wait(pass, Event::MemoryWait, &mut self.binder)
    }

    /// The pipeline of the last command, for a tool that asks the driver about it.
    pub fn last_pipeline(&self) -> vk::Pipeline {
        self.encoder.last_pipeline()
    }

    /// RDNA2's global data share, once a shader has run. The game may copy to and from it between passes.
    pub fn global_data(&self) -> Option<Slice> {
        self.binder.global_data()
    }

    /// What has been lost so far.
    pub fn losses(&self) -> Losses {
        // SAFETY: the block is mapped, and holds a word.
        let cut_draws = unsafe { self.overflow_counter.contents.cast::<u32>().read_volatile() }.into();
        Losses { cut_draws, missed_descriptors: self.missed_descriptors }
    }

    /// Adds the pairs of stages that it has drawn with, and the pipelines that the driver had to compile, to a record.
    pub fn save(&self, record: &Record) -> Result<()> {
        record.add_pairs(self.binder.pairs())?;
        let device = self.device();
        if let Some(compiled) = device.caches().of_play(device.api())? {
            record.save_compiled(&device.adapter().platform(), &compiled)?;
        }
        Ok(())
    }

    /// Waits for all that was submitted, and then destroys its objects. If that work hangs they are leaked instead.
    ///
    /// Dropping a runtime destroys them at once, so no work may be pending then.
    pub fn close(self) -> Result<()> {
        let waited = self.passes.block(self.passes.submitted);
        if let Err(Error::Timeout(_)) = waited {
            std::mem::forget(self);
        }
        waited
    }
}
