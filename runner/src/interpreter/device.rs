//! Runs translated modules on the interpreter, after every pass that the targets share, bound as a host binds them.

use std::io::Write;

use shaderlift_host::abi::{self, RootBlock, root};
use shaderlift_host::binder::DeviceAddresses;
use shaderlift_host::reflection::RawMemory;
use shaderlift_host::write_log;
use shaderlift_ir::interpreter::{Bits, Environment, Interpreter, LaneMask, Request, Schedule, Trap};
use shaderlift_ir::{LaneUse, Module, Op, OpSet, Role, Source, Space, Stage};

use super::trace::Trace;
use super::{BoundImage, Invocation, Launch, Machine, Noise};
use crate::case::{Sampler, Texture};
use crate::draw_state;
use crate::error::{Error, Result};
use crate::outcome::{Outcome, empty_probe_log};
use crate::workload::{BoundStage, View, Workload};

/// The host's allocations lie this far apart, above every guest address.
const SPACING: u64 = 1 << 50;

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
    let probe_log = std::mem::take(&mut device.allocations[workload.memory.runs.len()].1);
    let mut outcome = Outcome { memory: workload.memory.clone(), targets, probe_log, ..Outcome::default() };
    for (run, (_, bytes)) in outcome.memory.runs.iter_mut().zip(device.allocations) {
        run.bytes = bytes;
    }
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
    /// One for each stage.
    roots: Vec<RootBlock>,
    /// The runs of guest memory, then the probe log, then the host's other tables. Each has its address.
    allocations: Vec<(u64, Vec<u8>)>,
    textures: Vec<Texture>,
    trace: Option<Trace<'a>>,
}

impl<'a> SoftwareDevice<'a> {
    fn new(workload: &'a Workload<'a>) -> Result<Self> {
        let mut allocations = Vec::new();
        let mut place = |guest_address: Option<u64>, bytes: &[u8]| {
            let address = guest_address.unwrap_or((allocations.len() as u64 + 1) * SPACING);
            // Shaders read whole words, as a device's allocations allow.
            let mut bytes = bytes.to_vec();
            bytes.resize(bytes.len().next_multiple_of(4), 0);
            allocations.push((address, bytes));
            address
        };
        let is_direct = workload.raw_memory == RawMemory::Direct;
        let runs = workload.memory.runs.iter().map(|run| place(is_direct.then_some(run.address), &run.bytes));
        let runs: Vec<u64> = runs.collect();
        let mut addresses = DeviceAddresses::default();
        addresses.window = workload.window.clone();
        addresses.probe_log = place(None, &empty_probe_log());
        addresses.lock = place(None, &[0; 4]);
        addresses.global_data = place(None, &[0; abi::GLOBAL_DATA_BYTES as usize]);
        if workload.raw_memory != RawMemory::Unused {
            addresses.page_table = place(None, workload.memory.page_table(runs.iter().copied())?.as_bytes());
            addresses.write_log = place(None, &vec![0; write_log::BYTES as usize]);
        }
        if let Some(table) = &workload.descriptor_table {
            addresses.descriptor_table = place(None, table);
        }
        let mut roots = Vec::new();
        for stage in &workload.stages {
            let mut root = stage.root.clone();
            addresses.write(&mut root);
            draw_state::describe(workload, stage, &runs, &mut root, &mut |bytes| Ok(place(None, bytes)))?;
            roots.push(root);
        }
        Ok(Self { workload, running: 0, roots, allocations, textures: workload.textures.clone(), trace: None })
    }

    fn stage(&self) -> &'a BoundStage<'a> {
        &self.workload.stages[self.running]
    }

    fn root(&self) -> &RootBlock {
        &self.roots[self.running]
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
            let binding = self.stage().storage[usize::from(slot)].clone();
            return Ok(binding.and_then(|(run, range)| self.allocations[run].1[range].get_mut(place as usize)));
        }
        let mut allocations = self.allocations.iter_mut();
        let byte =
            allocations.find_map(|(start, bytes)| bytes.get_mut(usize::try_from(address.checked_sub(*start)?).ok()?));
        byte.filter(|_| space == Space::Host).map(Some).ok_or(Trap::BadAddress { space, address })
    }
}

impl Environment for SoftwareDevice<'_> {
    fn load(&mut self, space: Space, address: u64, bytes: &mut [u8]) -> std::result::Result<(), Trap> {
        let block = match space {
            Space::Root => Some(self.root().as_bytes()),
            Space::Bank(bank) => self.constant_slot(bank).map(|slot| &self.stage().constants[slot][..]),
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
    let is_heap = |source: &Source| matches!(source, Source::Heap { .. });
    let in_heap = is_heap(sources.clone().nth(index?.into())?);
    Some((in_heap, sources.take(index?.into()).filter(|source| is_heap(source) == in_heap).count()))
}
