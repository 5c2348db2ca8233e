//! Runs dispatches on the IR's interpreter, after every pass that the targets share.

mod images;
mod trace;

use std::io::Write;

use shaderlift_host::abi::{RootBlock, root};
use shaderlift_host::binder::DeviceAddresses;
use shaderlift_host::reflection::RawMemory;
use shaderlift_host::write_log;
use shaderlift_ir::interpreter::{Bits, Environment, Group, Interpreter, LaneMask, Request, Schedule, Trap};
use shaderlift_ir::{Immediate, LaneUse, Module, Space, Stage, System};

use self::trace::Trace;
use crate::case::Texture;
use crate::error::{Error, Result};
use crate::outcome::{Outcome, empty_probe_log};
use crate::workload::{BoundStage, Workload};

/// The host's allocations lie this far apart, above every guest address.
const SPACING: u64 = 1 << 50;
const PROBE_LOG: u64 = SPACING / 2;
const PAGE_TABLE: u64 = SPACING;
const WRITE_LOG: u64 = 2 * SPACING;
const DESCRIPTOR_TABLE: u64 = 3 * SPACING;
const FIRST_RUN: u64 = 4 * SPACING;

/// How the interpreter runs.
pub struct Interpreting {
    /// The instructions that all warps of one dispatch may run.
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

pub(crate) fn run(workload: &Workload<'_>, how: &mut Interpreting) -> Result<Outcome> {
    let (Some(dispatch), [stage]) = (&workload.case.dispatch, &workload.stages[..]) else {
        return Err(Error::Refused("the interpreter runs dispatches only".into()));
    };
    let mut device = SoftwareDevice::new(workload, stage)?;
    if let Some(out) = &mut how.trace {
        device.trace = Some(Trace::start(out));
    }
    let module = &stage.shader.module;
    // A trace shows a warp's lanes side by side, as the guest runs them.
    let schedule = if device.trace.is_some() { Schedule::Warps(module.lanes) } else { hardest_schedule(module) };
    let ran = Interpreter::new(module, how.step_limit).scheduled(schedule).dispatch(dispatch.groups, &mut device);
    if let Some(trace) = device.trace.take() {
        trace.finish().map_err(|why| Error::Failed(format!("the trace cannot be written: {why}")))?;
    }
    ran.map_err(|trap| Error::Failed(trap.to_string()))?;
    let probe_log = std::mem::take(&mut device.allocations[workload.memory.runs.len()].1);
    let mut outcome = Outcome { memory: workload.memory.clone(), probe_log, ..Outcome::default() };
    for (run, (_, bytes)) in outcome.memory.runs.iter_mut().zip(device.allocations) {
        run.bytes = bytes;
    }
    outcome.textures =
        workload.writable_textures().map(|index| (index, device.textures[index].levels[0].to_vec())).collect();
    Ok(outcome)
}

/// The hardest schedule that a kernel claims to be right in.
fn hardest_schedule(module: &Module) -> Schedule {
    let threads = if let Stage::Compute { size } = module.stage { size.iter().product() } else { module.lanes };
    match module.lane_use {
        LaneUse::Independent => Schedule::Apart,
        LaneUse::WarpOrWider => Schedule::Warps((1 << u32::trailing_zeros(threads)).min(LaneMask::BITS)),
        _ => Schedule::Warps(module.lanes),
    }
}

/// The memory and the images that the interpreter reaches, as a device would hold them.
struct SoftwareDevice<'a> {
    workload: &'a Workload<'a>,
    stage: &'a BoundStage<'a>,
    root: RootBlock,
    /// The runs of guest memory, then the probe log, then the host's other tables. Each has its address.
    allocations: Vec<(u64, Vec<u8>)>,
    textures: Vec<Texture>,
    trace: Option<Trace<'a>>,
}

impl<'a> SoftwareDevice<'a> {
    fn new(workload: &'a Workload<'a>, stage: &'a BoundStage<'a>) -> Result<Self> {
        let mut allocations = Vec::new();
        for (number, run) in (0..).zip(&workload.memory.runs) {
            let is_direct = workload.raw_memory == RawMemory::Direct;
            let address = if is_direct { run.address } else { FIRST_RUN + number * SPACING };
            allocations.push((address, run.bytes.clone()));
        }
        let hosts: Vec<u64> = allocations.iter().map(|(address, _)| *address).collect();
        let mut place = |address: u64, bytes: Vec<u8>| {
            allocations.push((address, bytes));
            address
        };
        let mut addresses = DeviceAddresses::default();
        addresses.window = workload.window.clone();
        addresses.probe_log = place(PROBE_LOG, empty_probe_log());
        if workload.raw_memory != RawMemory::Unused {
            let table = workload.memory.page_table(hosts.into_iter())?;
            addresses.page_table = place(PAGE_TABLE, table.as_bytes().to_vec());
            addresses.write_log = place(WRITE_LOG, vec![0; write_log::BYTES as usize]);
        }
        if let Some(table) = &workload.descriptor_table {
            addresses.descriptor_table = place(DESCRIPTOR_TABLE, table.clone());
        }
        let mut root = stage.root.clone();
        addresses.write(&mut root);
        Ok(Self { workload, stage, root, allocations, textures: workload.textures.clone(), trace: None })
    }

    fn constant_slot(&self, bank: u8) -> Option<usize> {
        self.stage.shader.reflection.constants.iter().position(|slot| slot.bank == u32::from(bank))
    }

    /// The writable byte at an address. `None` outside a storage slot's binding, where the targets' checks do nothing.
    fn byte(&mut self, space: Space, address: u64) -> std::result::Result<Option<&mut u8>, Trap> {
        if let Space::Buffer(slot) = space {
            let place = self.root.word(root::storage_offset(slot.into())).wrapping_add(address as u32);
            let binding = self.stage.storage[usize::from(slot)].clone();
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
            Space::Root => Some(self.root.as_bytes()),
            Space::Bank(bank) => self.constant_slot(bank).map(|slot| &self.stage.constants[slot][..]),
            _ => {
                for (offset, byte) in (0..).zip(bytes) {
                    *byte = self.byte(space, address.wrapping_add(offset))?.map_or(0, |byte| *byte);
                }
                return Ok(());
            }
        };
        let start = address as usize & !3;
        bytes.copy_from_slice(
            block.and_then(|block| block.get(start..start + 4)).ok_or(Trap::BadAddress { space, address })?,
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

    fn observe(&mut self, group: &Group, request: &Request, results: &[Bits]) {
        if let Some(trace) = &mut self.trace {
            trace.record(group.id, request, results);
        }
    }

    fn answer(&mut self, request: &Request, results: &mut [Bits]) -> std::result::Result<(), Trap> {
        let inst = &request.function[request.value];
        match inst.immediate {
            Immediate::System(System::BankSize(bank)) => {
                let offset = root::constant_size(self.constant_slot(bank).unwrap_or(0) as u32);
                results.fill(self.root.word(offset).into());
            }
            _ if inst.op.is_image() => {
                for lane in request.lanes() {
                    results[lane] = self.access_image(request, lane);
                }
            }
            _ => return Err(Trap::Unsupported(inst.op.name().into())),
        }
        Ok(())
    }
}
