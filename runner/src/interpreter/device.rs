//! Runs translated modules on the interpreter, after every pass that the targets share, bound as a host binds them.

use std::io::Write;

use shaderlift_host::abi::{RootBlock, root};
use shaderlift_host::pipeline::{DeviceLimits, Slots};
use shaderlift_host::reflection::StagedFunction;
use shaderlift_ir::interpreter::{Bits, Environment, Interpreter, LaneMask, Request, Schedule, Trap};
use shaderlift_ir::{LaneUse, Module, Op, OpSet, Role, Source, Space, Stage};

use super::trace::Trace;
use super::{BoundImage, Invocation, Launch, Machine, Noise};
use crate::case::{Sampler, Texture};
use crate::error::{Error, Result};
use crate::outcome::Outcome;
use crate::shortcut::CopyDecision;
use crate::software::device::{Addressing, CpuDevice};
use crate::workload::{BoundStage, View, Workload};

/// How the interpreter runs.
pub struct Interpreting {
    /// The instructions that all warps of one shader may run in a draw or dispatch.
    pub step_limit: u64,
    /// Where to write a line for each instruction that runs, other than control flow.
    pub trace: Option<Box<dyn Write>>,
}

impl Interpreting {
    /// The default limit, which takes a few minutes to reach.
    pub const STEP_LIMIT: u64 = 200_000_000;
}

impl Default for Interpreting {
    fn default() -> Self {
        Self { step_limit: Self::STEP_LIMIT, trace: None }
    }
}

pub(crate) fn run<'a>(workload: &Workload<'a>, how: &mut Interpreting) -> Result<Outcome> {
    let mut device = SoftwareDevice::new(workload)?;
    let bound = device.device.binder.bound();
    let plan = CopyDecision::of(workload, bound);
    if bound.commands.is_empty() {
        return Ok(Outcome { memory: device.device.guest_memory(), plan, ..Outcome::default() });
    }
    if let Some(out) = &mut how.trace {
        device.trace = Some(Trace::start(out));
    }
    let is_traced = device.trace.is_some();
    let mut launch = Launch { machine: &mut device, noise: Noise::default(), is_literal: false };
    let interpreter = |stage: &BoundStage<'a>| Interpreter::new(&stage.shader.module, how.step_limit);
    let ran = match (&workload.case.draw, &workload.case.dispatch, &workload.stages[..]) {
        (Some(draw), _, stages) => launch.draw(draw, stages.iter().map(interpreter).collect()).map(|it| it.targets),
        (_, Some(dispatch), [stage]) => {
            let module = &stage.shader.module;
            // A trace shows a warp's lanes side by side, as the guest runs them.
            let schedule = if is_traced { Schedule::Warps(module.lanes) } else { hardest_schedule(module) };
            let mut kernel = interpreter(stage).scheduled(schedule);
            launch.dispatch(&mut kernel, dispatch.groups, threads_of(module)).map(|()| Vec::new())
        }
        _ => Err(Trap::Unsupported("a list of steps".into())),
    };
    if let Some(trace) = device.trace.take() {
        trace.finish().map_err(|why| Error::Failed(format!("the trace cannot be written: {why}")))?;
    }
    let targets = ran?;
    let probe_log = device.device.read_probe_log()?;
    let mut outcome = Outcome { memory: device.device.guest_memory(), targets, probe_log, plan, ..Outcome::default() };
    outcome.textures =
        workload.writable_textures().map(|index| (index, device.textures[index].levels[0].to_vec())).collect();
    Ok(outcome)
}

/// The threads of a kernel's group.
pub(crate) fn threads_of(module: &Module) -> u32 {
    if let Stage::Compute { size } = module.stage { size.iter().product() } else { module.lanes }
}

/// The hardest schedule that a kernel claims to be right in.
fn hardest_schedule(module: &Module) -> Schedule {
    match module.lane_use {
        LaneUse::Independent => Schedule::Apart,
        LaneUse::WarpOrWider => Schedule::Warps((1 << threads_of(module).trailing_zeros()).min(LaneMask::BITS)),
        _ => Schedule::Warps(module.lanes),
    }
}

/// The memory and the images that the interpreter reaches, as a device would hold them.
struct SoftwareDevice<'a> {
    workload: &'a Workload<'a>,
    /// The number of the stage that is running.
    running: usize,
    device: CpuDevice,
    textures: Vec<Texture>,
    trace: Option<Trace<'a>>,
}

impl<'a> SoftwareDevice<'a> {
    fn new(workload: &'a Workload<'a>) -> Result<Self> {
        if workload.stages.iter().any(|stage| stage.shader.reflection.staging.function != StagedFunction::Own) {
            return Err(Trap::Unsupported("geometry, tessellation and mesh stages".into()).into());
        }
        // The interpreter's shared memory is its own, so it is never short of scratch memory.
        let mut limits = DeviceLimits::vulkan(u32::MAX, 1);
        limits.max_scratch_bytes = u64::MAX;
        let mut device = CpuDevice::new(&workload.memory, workload.raw_memory, Addressing::MadeUp, limits)?;
        device.bind(workload, &workload.link()?, &workload.memory)??;
        Ok(Self { workload, running: 0, device, textures: workload.textures.clone(), trace: None })
    }

    fn slots(&self) -> &Slots {
        &self.device.binder.bound().slots[self.running]
    }

    fn stage(&self) -> &'a BoundStage<'a> {
        &self.workload.stages[self.running]
    }

    fn root(&self) -> &RootBlock {
        &self.slots().bindings.root
    }

    fn constant_slot(&self, bank: u8) -> Option<usize> {
        self.stage().shader.reflection.constants.iter().position(|slot| slot.bank == u32::from(bank))
    }

    fn view(&self, index: Option<u16>, id: u32) -> Option<View> {
        let shader = self.stage().shader;
        match rank(shader.module.images.iter().map(|image| &image.source), index)? {
            (false, slot) => Some(self.stage().images[slot]),
            (true, entry) => {
                let binding = shader.reflection.heap_images[entry].image.binding;
                let mut heap = self.workload.heap_images.iter();
                heap.find(|(own, view)| *own == id && view.binding == binding).map(|(_, view)| *view)
            }
        }
    }

    fn sampler(&self, index: Option<u16>, id: u32) -> Option<Sampler> {
        match rank(self.stage().shader.module.samplers.iter(), index)? {
            (false, slot) => Some(self.stage().samplers[slot]),
            (true, _) => self.workload.heap_samplers.iter().find(|(own, _)| *own == id).map(|entry| entry.1),
        }
    }

    /// The writable byte at an address. `None` outside a storage slot's binding, where the targets' checks do nothing.
    fn byte(&mut self, space: Space, address: u64) -> std::result::Result<Option<&mut u8>, Trap> {
        if let Space::Buffer(slot) = space {
            let place = self.root().word(root::storage_offset(slot.into())).wrapping_add(address as u32);
            let size = self.root().word(root::storage_size(slot.into()));
            let binding = self.slots().storage[usize::from(slot)].part(0..size.into());
            return Ok(self.device.memory.get_mut(binding).get_mut(place as usize));
        }
        let byte = self.device.memory.at(address);
        byte.filter(|_| space == Space::Host).map(Some).ok_or(Trap::BadAddress { space, address })
    }
}

impl Environment for SoftwareDevice<'_> {
    fn load(&mut self, space: Space, address: u64, bytes: &mut [u8]) -> std::result::Result<(), Trap> {
        let block = match space {
            Space::Root => Some(self.root().as_bytes()),
            Space::Bank(bank) => {
                self.constant_slot(bank).map(|slot| self.device.memory.get(self.slots().constants[slot]))
            }
            _ => {
                for (offset, byte) in (0..).zip(bytes) {
                    *byte = self.byte(space, address.wrapping_add(offset))?.map_or(0, |byte| *byte);
                }
                return Ok(());
            }
        };
        let start = address as usize & !3;
        bytes.copy_from_slice(
            block.and_then(|block| block.get(start..start + bytes.len())).ok_or(Trap::BadAddress { space, address })?,
        );
        Ok(())
    }

    fn store(&mut self, space: Space, address: u64, bytes: &[u8]) -> std::result::Result<(), Trap> {
        for (offset, &byte) in (0..).zip(bytes) {
            if let Some(place) = self.byte(space, address.wrapping_add(offset))? {
                *place = byte;
            }
        }
        Ok(())
    }

    fn observed(&self) -> OpSet {
        if self.trace.is_some() { OpSet::of(Op::ALL) } else { OpSet::default() }
    }

    fn observe(&mut self, request: &Request, results: &mut [Bits]) {
        if let Some(trace) = &mut self.trace {
            trace.record(request, results);
        }
    }
}

impl Machine for SoftwareDevice<'_> {
    fn shader_reads_indices(&self) -> bool {
        self.device.binder.bound().commands.iter().all(|command| command.indices.is_none())
    }

    fn begin(&mut self, program: usize, _: &[Invocation]) {
        self.running = program;
    }

    fn bank_size(&self, bank: u8) -> u32 {
        self.root().word(root::constant_size(self.constant_slot(bank).unwrap_or(0) as u32))
    }

    fn image(&mut self, request: &Request, lane: usize) -> std::result::Result<Option<BoundImage>, Trap> {
        let access = request.function.image_access(request.value);
        let operands = request.function.image_operands(request.value);
        let id = |role: Role| operands[role].map_or(0, |operand| request.bits(operand, lane) as u32);
        let sampler = self.sampler(access.sampler, id(Role::Sampler)).unwrap_or_default();
        Ok(self.view(access.image, id(Role::Image)).map(|view| BoundImage { view, sampler, selects: None }))
    }

    fn texture(&self, index: usize) -> &Texture {
        &self.textures[index]
    }

    fn texture_mut(&mut self, index: usize) -> &mut Texture {
        &mut self.textures[index]
    }
}

/// Whether an entry is the heap's, and its number among the entries of that kind.
fn rank<'a>(sources: impl Iterator<Item = &'a Source> + Clone, index: Option<u16>) -> Option<(bool, usize)> {
    let in_heap = sources.clone().nth(index?.into())?.is_heap();
    Some((in_heap, sources.take(index?.into()).filter(|source| source.is_heap() == in_heap).count()))
}
