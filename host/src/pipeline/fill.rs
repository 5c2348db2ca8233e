//! The second step of binding: fills the slots and the root blocks of the variants that were chosen.

use std::ops::Range;
use std::sync::Arc;

use arrayvec::ArrayVec;

use super::guest::{Memory, StageGuest};
use super::kept::{self, Fixed, KeptMemory, reserve, upload};
use super::linked::MAX_SHADERS;
use super::shortcut::{TransferList, destination};
use super::vertices::{self, Fetched};
use super::{
    Addresses, Bound, Command, DeviceLimits, DeviceMemory, Dispatch, Draw, Error, Kind, Linked, PipelineBinder,
    Resources, Slots, StageState, Transfer, Work, commands,
};
use crate::abi::{self, MAX_SAMPLER_SLOTS, root};
use crate::binder::{BoundConstants, DeviceAddresses, DrawState, Guest, LogicOp};
use crate::copy::Decline;
use crate::reflection::{ConstantSlot, Features, RawMemory, Reflection, Stage};
use crate::staged::Step;

/// Variants that are right for the guest's state, and whose slots have been followed.
#[must_use]
pub struct Chosen<'a, 's, R> {
    binder: &'a mut PipelineBinder,
    linked: Arc<Linked>,
    stages: &'s [StageState<'s>],
    work: Work<'s>,
    resources: &'s R,
}

impl<'a, 's, R: Resources> Chosen<'a, 's, R> {
    pub(super) fn new(
        binder: &'a mut PipelineBinder,
        linked: Arc<Linked>,
        stages: &'s [StageState<'s>],
        work: Work<'s>,
        resources: &'s R,
    ) -> Result<Self, Error> {
        let is_kernel = linked.stages()[0].reflection.stage == Stage::Compute;
        if is_kernel != matches!(work, Work::Dispatch(_)) {
            return Err(Error::NoPipeline);
        }
        Ok(Self { binder, linked, stages, work, resources })
    }

    /// The variants.
    pub fn linked(&self) -> &Arc<Linked> {
        &self.linked
    }

    /// Fills all that the shaders bind, and notes what they may write. The runtime must then record the result, since the
    /// binder counts on its transfers from here on.
    pub fn bind(mut self, device: &mut impl DeviceMemory, addresses: &Addresses) -> Result<&'a Bound, Error> {
        let bound = &mut self.binder.bound;
        bound.transfers.clear();
        bound.commands.clear();
        bound.vertex_buffers.clear();
        bound.effects.clear();
        bound.declined = None;
        if let Work::Dispatch(dispatch) = self.work
            && self.replace_by_copies(dispatch, device)?
        {
            return Ok(&self.binder.bound);
        }

        let PipelineBinder { pools, hazards, limits, kept, bound, .. } = self.binder;
        let linked = &*self.linked;
        let fixed = kept.fixed(device)?;
        let has_table = linked.raw_memory != RawMemory::Unused;
        let page_table = has_table.then(|| kept.page_table(pools.page_table()?, device)).transpose()?;
        let root_addresses = DeviceAddresses {
            page_table: page_table.map_or(0, |slice| slice.address),
            write_log: fixed.write_log().address,
            window: pools.span(),
            scratch: 0,
            lock: fixed.lock().address,
            global_data: fixed.global_data().address,
            probe_log: addresses.probe_log,
            descriptor_table: addresses.descriptor_table,
        };

        let memory = Memory::new(pools, hazards, self.resources);
        let mut filler = Filler { linked, work: self.work, memory: &memory, limits, device, fixed, addresses, bound };
        filler.fill_slots(self.stages)?;
        match self.work {
            Work::Dispatch(dispatch) => filler.dispatch(dispatch, root_addresses, kept)?,
            Work::Draw(draw) => filler.draw(draw, &root_addresses, kept)?,
        }
        if let Some(pass) = memory.blocker() {
            return Err(Error::NotReady(pass));
        }

        if let Some(copy) = page_table {
            kept::send_changes(pools.page_table()?, copy, device, &mut bound.transfers)?;
        }
        bound.transfers.append(&mut kept.unrecorded);
        for slots in &bound.slots[..linked.stages().len()] {
            for range in &slots.bindings.written {
                hazards.note_write(range.clone());
            }
        }
        if let Work::Draw(draw) = self.work {
            for word in draw.feedback.iter().filter(|word| word.capacity != 0) {
                let last = word.address.saturating_add(u64::from(word.stride) * u64::from(word.capacity - 1));
                hazards.note_write(word.address..last.saturating_add(size_of::<u32>() as u64));
            }
        }
        hazards.note_raw_stores(linked.raw_stores);
        Ok(bound)
    }

    /// Lists the transfers that do what a copy or a fill kernel would, if its plan allows that.
    ///
    /// Running the kernel costs less than waiting for a record that it reads, or for its counts.
    fn replace_by_copies(&mut self, dispatch: &Dispatch, device: &mut impl DeviceMemory) -> Result<bool, Error> {
        if dispatch.runs_shader || dispatch.arguments.is_some() {
            return Ok(false);
        }
        let PipelineBinder { pools, hazards, limits, planner, bound, .. } = self.binder;
        let plan = &self.linked.stages()[0].reflection.copy_plan;
        let memory = Memory::new(pools, hazards, self.resources);
        let mut guest = StageGuest { state: &self.stages[0], work: self.work, memory: &memory };
        let shortcut = planner.evaluate(plan, &mut guest);
        match memory.blocker().map_or(shortcut, |_| Err(Decline::NotReady)) {
            Ok(shortcut) => bound.effects.extend_from_slice(shortcut.effects),
            Err(why) => {
                bound.declined = Some(why);
                return Ok(false);
            }
        }

        let mut list = TransferList { pools, device, fills_words: limits.fills_words, transfers: &mut bound.transfers };
        for effect in &bound.effects {
            list.add(effect)?;
        }
        for effect in &bound.effects {
            hazards.note_write(destination(effect));
        }
        Ok(true)
    }
}

struct Filler<'a, R, D> {
    linked: &'a Linked,
    work: Work<'a>,
    memory: &'a Memory<'a, R>,
    limits: &'a DeviceLimits,
    device: &'a mut D,
    fixed: Fixed,
    addresses: &'a Addresses,
    bound: &'a mut Bound,
}

impl<R: Resources, D: DeviceMemory> Filler<'_, R, D> {
    fn fill_slots(&mut self, stages: &[StageState<'_>]) -> Result<(), Error> {
        for index in 0..self.linked.shaders().len() {
            self.bound.slots[index].constants.clear();
            self.bound.slots[index].storage.clear();
        }
        for (index, (state, shader)) in stages.iter().zip(self.linked.reflections()).enumerate() {
            let guest = StageGuest { state, work: self.work, memory: self.memory };
            for (number, slot) in shader.constants.iter().enumerate().take(abi::MAX_CONSTANT_SLOTS as usize) {
                let constants = self.bound.slots[index].bindings.constants[number];
                let slice = self.place_constants(slot, constants, &guest)?;
                self.bound.slots[index].constants.push(slice);
            }
            let Slots { bindings, storage, .. } = &mut self.bound.slots[index];
            for range in &bindings.storage {
                let slice =
                    range.as_ref().and_then(|range| Some(self.memory.pools.at(range.start)?.slice(range.clone())));
                storage.push(slice.unwrap_or(self.fixed.unbound()));
            }
        }
        Ok(())
    }

    /// Binds constants where they lie if it can. Otherwise the CPU copies them, or the device if it may still write them.
    fn place_constants(
        &mut self,
        slot: &ConstantSlot,
        constants: BoundConstants,
        guest: &StageGuest<'_, R>,
    ) -> Result<crate::pools::Slice, Error> {
        let pools = self.memory.pools;
        let bytes = if slot.indexed { constants.bytes } else { constants.bytes.min(slot.extent) };
        let padded_bytes = if slot.indexed { constants.padded_bytes } else { slot.extent.max(1).next_multiple_of(16) };
        let address = constants.address.or_else(|| guest.bank_address(constants.bank));
        let range: Option<Range<u64>> = address.map(|address| address..address.saturating_add(bytes.into()));

        // A driver takes a constant buffer to be unchanging, so a pipeline that writes memory needs a copy.
        let needs_no_zeros = bytes == if slot.indexed { padded_bytes } else { slot.extent };
        if let Some(address) = address.filter(|_| needs_no_zeros && !self.linked.writes_memory)
            && let Some(pool) = pools.at(address)
            && pool.range().end - address >= padded_bytes.into()
        {
            let slice = pool.slice(address..address + u64::from(padded_bytes));
            if slice.offset.is_multiple_of(self.limits.constant_alignment) {
                return Ok(slice);
            }
        }

        let (slice, contents) = reserve(self.device, padded_bytes as usize)?;
        let (taken, padding) = contents.split_at_mut(bytes as usize);
        padding.fill(0);
        match range {
            Some(range) if self.memory.hazards.last_writer(range.clone()).is_some() => {
                taken.fill(0);
                for (pool, piece) in pools.pieces(range.clone()) {
                    let to = slice.part(piece.start - range.start..piece.end - range.start);
                    self.bound.transfers.push(Transfer::Copy { from: pool.slice(piece), to });
                }
            }
            Some(range) if constants.address.is_some() => self.memory.read(range.start, taken),
            _ => taken.copy_from_slice(&guest.bank(constants.bank)[..taken.len()]),
        }
        Ok(slice)
    }

    fn dispatch(
        &mut self,
        dispatch: &Dispatch,
        addresses: DeviceAddresses,
        kept: &mut KeptMemory,
    ) -> Result<(), Error> {
        let group_bytes = self.linked.stages()[0].reflection.launch.scratch_bytes;
        let groups: u128 = dispatch.groups.into_iter().map(u128::from).product();
        if group_bytes != 0 && groups == 0 && dispatch.arguments.is_some() {
            return Err(Error::Unsupported("an indirect dispatch of this kernel must say how many groups it may have"));
        }
        let scratch = kept.scratch(self.allowed_scratch(groups * u128::from(group_bytes))?, self.device)?;
        self.write_roots(&DeviceAddresses { scratch: scratch.address, ..addresses }, DrawState::default())?;
        let command = Command::of_dispatch(self.linked, dispatch, self.memory.pools)?;
        self.push(Command { waits: scratch.bytes != 0, ..command }, None)
    }

    fn draw(&mut self, draw: &Draw<'_>, addresses: &DeviceAddresses, kept: &mut KeptMemory) -> Result<(), Error> {
        let linked = self.linked;
        let pools = self.memory.pools;
        let mut fetched = Fetched::default();
        vertices::place_attributes(linked, draw, pools, self.device, &mut self.bound.vertex_buffers, &mut fetched)?;
        vertices::place_feedback(draw, pools, &mut fetched)?;
        let indices = vertices::place_indices(linked, draw, self.memory, self.device, &mut fetched)?;

        let target_bits = std::array::from_fn(|index| draw.targets.get(index).map_or([0; 4], |target| target.bits));
        let state = DrawState {
            symmetric_depth: draw.symmetric_depth,
            alpha_test: draw.alpha_test,
            logic_op: draw.logic_op.map(|operation| LogicOp { operation, target_bits }),
            target_scale: draw.target_scale,
            image_scale: draw.image_scale,
            attributes: &fetched.attributes,
            indices: fetched.indices,
            feedback: &fetched.feedback,
            vertices: draw.vertices,
            ..DrawState::default()
        };
        self.write_roots(addresses, state)?;
        for slots in &mut self.bound.slots[..linked.shaders().len()] {
            slots.bindings.root.set_u32(root::Y_DIRECTION, if draw.flips_y { -1f32 } else { 1f32 }.to_bits());
            slots.bindings.root.set_u32(root::DRAW_INDEX, draw.draw_index);
        }

        let Some(plan) = commands::plan(linked, draw, self.limits.staged, pools, self.addresses.overflow_counter)?
        else {
            return self.push(Command::of_draw(linked, draw, indices, pools)?, None);
        };
        let scratch = kept.scratch(self.allowed_scratch(plan.scratch_bytes.into())?, self.device)?;
        for step in &plan.steps {
            let command = Command::of_step(linked, step, scratch)?;
            let follows_draw = self.bound.commands.last().is_some_and(|last| last.kind != Kind::Dispatch);
            let waits = scratch.bytes != 0 && (command.kind == Kind::Dispatch || !follows_draw);
            self.push(Command { waits, ..command }, Some((step, scratch.address)))?;
        }
        Ok(())
    }

    fn allowed_scratch(&self, bytes: u128) -> Result<u64, Error> {
        u64::try_from(bytes).ok().filter(|&bytes| bytes <= self.limits.max_scratch_bytes).ok_or(Error::Scratch(bytes))
    }

    /// Completes the root block of each shader. `state` has what is the same for all of them.
    fn write_roots(&mut self, addresses: &DeviceAddresses, state: DrawState<'_>) -> Result<(), Error> {
        const LEVEL_STEPS: f32 = 256.0;
        let resources = self.memory.resources;
        let pipeline: ArrayVec<&Reflection, MAX_SHADERS> = self.linked.reflections().collect();
        for (shader, Slots { bindings, .. }) in pipeline.iter().zip(&mut self.bound.slots) {
            let samplers =
                bindings.samplers.iter().take(MAX_SAMPLER_SLOTS as usize).map(|name| resources.sampler(name));
            let mut borders = ArrayVec::<_, { MAX_SAMPLER_SLOTS as usize }>::new();
            if shader.samplers.iter().any(|slot| slot.white_border) {
                borders.extend(samplers.clone().map(|sampler| sampler.custom_border));
            }
            let mut biases = ArrayVec::<_, { MAX_SAMPLER_SLOTS as usize }>::new();
            if shader.needs.features.contains(Features::SAMPLER_BIASES) {
                biases.extend(samplers.map(|sampler| sampler.levels.bias.0 as f32 / LEVEL_STEPS));
            }
            let heap_biases = self.addresses.heap_biases;
            let mut state = DrawState { border_colours: &borders, lod_biases: &biases, heap_biases, ..state.clone() };
            if state.image_scale > 1 {
                for (slot, name) in bindings.images.iter().enumerate().take(32 * state.scaled_images.len()) {
                    let is_scaled = resources.image(name).is_some_and(|image| image.is_scaled);
                    state.scaled_images[slot / 32] |= u32::from(is_scaled) << (slot % 32);
                }
            }
            addresses.write(&mut bindings.root);
            state.write(shader, &pipeline, &mut bindings.root, |table| {
                Ok::<_, Error>(upload(self.device, table)?.address)
            })?;
        }
        Ok(())
    }

    /// Gives a command its root blocks and its push constants. A step comes with the address of the scratch memory.
    fn push(&mut self, mut command: Command, step: Option<(&Step, u64)>) -> Result<(), Error> {
        for function in &mut command.functions {
            let shader = &self.linked.shaders()[function.shader].reflection;
            let mut root = &self.bound.slots[function.shader].bindings.root;
            let filled;
            if let Some((step, scratch)) =
                step.filter(|(step, _)| [step.stage, Stage::Fragment].contains(&shader.stage))
            {
                let mut own = root.clone();
                step.fill(&mut own, scratch);
                filled = own;
                root = &filled;
            }
            abi::vulkan::push_root_words(shader, root, &mut command.pushed);
            if shader.needs.metal_version != 0 || shader.vulkan_bindings.iter().any(|binding| binding.is_root) {
                function.root = upload(self.device, root.as_bytes())?;
            }
        }
        self.bound.commands.push(command);
        Ok(())
    }
}
