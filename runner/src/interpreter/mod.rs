//! Runs dispatches on the IR's interpreter, after every pass that the targets share.

mod images;
mod trace;

use std::io::{self, Write};

use shaderlift_host::abi::{RootBlock, root};
use shaderlift_host::reflection::RawMemory;
use shaderlift_host::write_log;
use shaderlift_ir::interpreter::{Bits, Environment, Group, Interpreter, Request, Trap};
use shaderlift_ir::{Immediate, Space, System};

use crate::case::Texture;
use crate::error::{Error, Result};
use crate::outcome::{Outcome, empty_probe_log};
use crate::workload::{BoundStage, Workload};

/// Host allocations lie this far apart, above every guest address.
const SPACING: u64 = 1 << 50;
/// It is the last allocation, and lies below the others.
const PROBE_LOG: u64 = SPACING / 2;

/// How the interpreter runs.
pub struct Interpreting {
    /// The instructions that all warps of one dispatch may run.
    pub step_limit: u64,
    /// Gets a line for each of them but control flow.
    pub trace: Option<Box<dyn Write>>,
}

impl Interpreting {
    /// A few minutes' worth.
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
    let mut host = Host::new(workload, stage)?;
    host.trace = how.trace.as_deref_mut().map(|out| (writeln!(out, "{}", trace::HEADING), out as &mut dyn Write));
    let ran = Interpreter::new(&stage.shader.module, how.step_limit).dispatch(dispatch.groups, &mut host);
    let traced = host.trace.take().map_or(Ok(()), |(so_far, out)| so_far.and_then(|()| out.flush()));
    traced.map_err(|why| Error::Failed(format!("the trace cannot be written: {why}")))?;
    ran.map_err(|trap| Error::Failed(trap.to_string()))?;
    let probe_log = host.allocations.pop().map(|(_, log)| log).unwrap_or_default();
    let mut outcome = Outcome { memory: workload.memory.clone(), probe_log, ..Outcome::default() };
    for (run, (_, bytes)) in outcome.memory.runs.iter_mut().zip(host.allocations) {
        run.bytes = bytes;
    }
    outcome.textures =
        workload.writable_textures().map(|index| (index, host.textures[index].levels[0].to_vec())).collect();
    Ok(outcome)
}

struct Host<'a> {
    workload: &'a Workload<'a>,
    stage: &'a BoundStage<'a>,
    root: RootBlock,
    /// Each with its address: the runs of guest memory, then the host's tables and the write log.
    allocations: Vec<(u64, Vec<u8>)>,
    textures: Vec<Texture>,
    /// Whether all was written so far, and where to.
    trace: Option<(io::Result<()>, &'a mut dyn Write)>,
}

impl<'a> Host<'a> {
    fn new(workload: &'a Workload<'a>, stage: &'a BoundStage<'a>) -> Result<Self> {
        let place = |(number, run): (u64, &crate::memory::Run)| {
            (if workload.raw_memory == RawMemory::Direct { run.address } else { number * SPACING }, run.bytes.clone())
        };
        let mut allocations: Vec<(u64, Vec<u8>)> = (4..).zip(&workload.memory.runs).map(place).collect();
        let mut root = stage.root.clone();
        if workload.raw_memory != RawMemory::Unused {
            let table = workload.memory.page_table(allocations.iter().map(|(address, _)| *address))?;
            allocations
                .extend([(SPACING, table.as_bytes().to_vec()), (2 * SPACING, vec![0; write_log::BYTES as usize])]);
            root.set_u64(root::PAGE_TABLE, SPACING);
            root.set_u64(root::WRITE_LOG, 2 * SPACING);
        }
        allocations.push((PROBE_LOG, empty_probe_log()));
        root.set_u64(root::PROBE_LOG, PROBE_LOG);
        if let Some(table) = &workload.descriptor_table {
            allocations.push((3 * SPACING, table.clone()));
            root.set_u64(root::DESCRIPTOR_TABLE, 3 * SPACING);
        }
        Ok(Self { workload, stage, root, allocations, textures: workload.textures.clone(), trace: None })
    }

    fn constant_slot(&self, bank: u8) -> Option<usize> {
        self.stage.shader.reflection.constants.iter().position(|slot| slot.bank == u32::from(bank))
    }

    /// The writable byte at an address. `None` past a storage buffer's end, where a robust device does nothing.
    fn byte(&mut self, space: Space, address: u64) -> std::result::Result<Option<&mut u8>, Trap> {
        if let Space::Buffer(slot) = space {
            let place = self.stage.storage[usize::from(slot)].clone();
            return Ok(place.and_then(|(run, range)| self.allocations[run].1[range].get_mut(address as usize)));
        }
        let mut allocations = self.allocations.iter_mut();
        let byte =
            allocations.find_map(|(start, bytes)| bytes.get_mut(usize::try_from(address.checked_sub(*start)?).ok()?));
        byte.filter(|_| space == Space::Host).map(Some).ok_or(Trap::BadAddress { space, address })
    }
}

impl Environment for Host<'_> {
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
        if let Some((so_far @ Ok(()), out)) = &mut self.trace {
            *so_far = trace::write(out, group.id, request, results);
        }
    }

    fn answer(&mut self, request: &Request, results: &mut [Bits]) -> std::result::Result<(), Trap> {
        let inst = &request.function[request.value];
        match inst.immediate {
            Immediate::System(System::BankSize(bank)) => {
                let offset = root::constant_size(self.constant_slot(bank).unwrap_or(0) as u32);
                let mut size = [0; 4];
                self.load(Space::Root, offset.into(), &mut size)?;
                results.fill(u32::from_le_bytes(size).into());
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
