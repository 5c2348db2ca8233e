//! A workload's memory and textures on the device.

use shaderlift_host::abi::{self, RootBlock};
use shaderlift_host::binder::DeviceAddresses;
use shaderlift_host::page_table::PageTable;
use shaderlift_host::reflection::RawMemory;
use shaderlift_host::write_log;

use super::buffer::Buffer;
use super::image::Texels;
use super::limits;
use super::session::Session;
use crate::draw_state;
use crate::error::{Error, Result};
use crate::mapping::DirectMemory;
use crate::memory::GuestMemory;
use crate::outcome::empty_probe_log;
use crate::workload::{BoundStage, View, Workload};

const MAX_SCRATCH_BYTES: u128 = 1 << 30;

/// What all the passes of a case share.
#[derive(Clone)]
pub(super) struct SharedMemory {
    /// One for each run of guest memory.
    pub runs: Vec<Buffer>,
    pub page_table: u64,
    pub global_data: u64,
}

impl SharedMemory {
    /// Also returns the page table, if the shaders need one.
    pub fn new(session: &Session<'_>, memory: &GuestMemory, mode: RawMemory) -> Result<(Self, Option<PageTable>)> {
        let runs = upload_memory(session, memory, mode)?;
        let table = (mode != RawMemory::Unused).then(|| memory.page_table(runs.iter().map(|run| run.address)));
        let table = table.transpose()?;
        let page_table = table.as_ref().map(|table| session.buffer(table.as_bytes())).transpose()?;
        let global_data = session.buffer(&[0; abi::GLOBAL_DATA_BYTES as usize])?.address;
        Ok((Self { runs, page_table: page_table.map_or(0, |buffer| buffer.address), global_data }, table))
    }

    pub fn addresses(&self) -> Vec<u64> {
        self.runs.iter().map(|run| run.address).collect()
    }
}

pub(super) struct Resources {
    pub shared: SharedMemory,
    /// One for each of the workload's textures.
    pub textures: Vec<Texels>,
    pub write_log: Option<Buffer>,
    pub probe_log: Option<Buffer>,
    pub descriptor_table: u64,
    pub scratch: u64,
    /// The word that guards emulated 64-bit atomics.
    pub lock: u64,
}

impl Resources {
    /// For a workload that has the memory to itself.
    pub fn new(session: &Session<'_>, workload: &Workload<'_>) -> Result<Self> {
        Self::over(SharedMemory::new(session, &workload.memory, workload.raw_memory)?.0, session, workload)
    }

    pub fn over(shared: SharedMemory, session: &Session<'_>, workload: &Workload<'_>) -> Result<Self> {
        limits::check(session.device.adapter(), workload)?;
        let has_raw_memory = workload.raw_memory != RawMemory::Unused;
        Ok(Self {
            shared,
            textures: upload_textures(session, workload)?,
            write_log: has_raw_memory.then(|| session.buffer(&[0; write_log::BYTES as usize])).transpose()?,
            probe_log: Some(session.readable_buffer(&empty_probe_log())?),
            descriptor_table: upload_descriptor_table(session, workload)?,
            scratch: reserve_scratch(session, workload)?,
            lock: session.buffer(&[0; 4])?.address,
        })
    }

    pub fn root(&self, session: &Session<'_>, workload: &Workload<'_>, stage: &BoundStage<'_>) -> Result<RootBlock> {
        let mut block = stage.root.clone();
        let mut addresses = DeviceAddresses::default();
        addresses.page_table = self.shared.page_table;
        addresses.global_data = self.shared.global_data;
        addresses.write_log = self.write_log.map_or(0, |log| log.address);
        addresses.window = workload.window.clone();
        addresses.probe_log = self.probe_log.map_or(0, |log| log.address);
        addresses.scratch = self.scratch;
        addresses.lock = self.lock;
        addresses.descriptor_table = self.descriptor_table;
        addresses.write(&mut block);
        let runs = self.shared.addresses();
        let mut place = |bytes: &[u8]| Ok(session.buffer(bytes)?.address);
        draw_state::describe(workload, stage, &runs, &mut block, &mut place)?;
        Ok(block)
    }
}

/// A buffer for each run.
fn upload_memory(session: &Session<'_>, memory: &GuestMemory, mode: RawMemory) -> Result<Vec<Buffer>> {
    if mode != RawMemory::Direct {
        return memory.runs.iter().map(|run| session.buffer(&run.bytes)).collect();
    }
    session.keep(DirectMemory::new(memory)?);
    memory.runs.iter().map(|run| session.import(run.address, run.bytes.len() as u64)).collect()
}

pub(super) fn upload_textures(session: &Session<'_>, workload: &Workload<'_>) -> Result<Vec<Texels>> {
    let textures = workload.textures.iter().enumerate().map(|(index, texture)| {
        let views: Vec<View> = workload.views().filter(|view| view.texture == index).copied().collect();
        session.texture(texture, &views)
    });
    textures.collect()
}

/// Returns the table's address, or 0 if the workload has none.
pub(super) fn upload_descriptor_table(session: &Session<'_>, workload: &Workload<'_>) -> Result<u64> {
    workload.descriptor_table.as_ref().map_or(Ok(0), |table| Ok(session.buffer(table)?.address))
}

/// Returns the address of a slice for each group of a dispatch, or 0 if its kernel needs none.
pub(super) fn reserve_scratch(session: &Session<'_>, workload: &Workload<'_>) -> Result<u64> {
    let (Some(dispatch), [stage]) = (&workload.case.dispatch, &workload.stages[..]) else { return Ok(0) };
    let groups: u128 = dispatch.groups.into_iter().map(u128::from).product();
    match groups * u128::from(stage.shader.reflection.launch.scratch_bytes) {
        0 => Ok(0),
        bytes @ ..=MAX_SCRATCH_BYTES => Ok(session.buffer(&vec![0; bytes as usize])?.address),
        bytes => Err(Error::Refused(format!("the dispatch needs {bytes} bytes of scratch memory"))),
    }
}
