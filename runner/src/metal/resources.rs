//! A workload's memory and argument buffers, in this process.

use std::ops::Range;

use shaderlift_compiler::MetalHost;
use shaderlift_host::abi::{self, RootBlock, metal};
use shaderlift_host::binder::DeviceAddresses;
use shaderlift_host::page_table::PageTable;
use shaderlift_host::reflection::RawMemory;
use shaderlift_host::write_log;

use super::host::Images;
use crate::draw_state;
use crate::error::{Error, Result};
use crate::mapping::{DirectMemory, Mapping};
use crate::memory::GuestMemory;
use crate::outcome::{Outcome, empty_probe_log};
use crate::workload::{BoundStage, Workload};

/// The address that is bound to each buffer index.
pub(super) type Buffers = [u64; metal::FIRST_HOST_BUFFER as usize];

/// IDs have 20 bits for a texture and 12 for a sampler, so heaps of these lengths hold any.
const IMAGE_HEAP_LENGTH: usize = 1 << 20;
const SAMPLER_HEAP_LENGTH: usize = 1 << 12;
const MAX_SCRATCH_BYTES: u128 = 1 << 32;

/// What outlasts a pass.
pub(super) struct SharedMemory {
    pub guest: GuestMemory,
    global_data: Vec<u8>,
}

impl SharedMemory {
    pub fn new(guest: GuestMemory) -> Self {
        Self { guest, global_data: vec![0; abi::GLOBAL_DATA_BYTES as usize] }
    }
}

pub(super) struct Resources {
    pub images: Images,
    /// The buffers of each of the workload's stages.
    pub buffers: Vec<Buffers>,
    roots: Vec<RootBlock>,
    /// The address of each run of guest memory.
    pub runs: Vec<u64>,
    mappings: Vec<Mapping>,
    direct: Option<DirectMemory>,
    probe_log: Mapping,
    write_log: Mapping,
    global_data: Mapping,
    page_table: Option<PageTable>,
}

impl Resources {
    pub fn new(workload: &Workload<'_>, memory: &SharedMemory, host: MetalHost) -> Result<Self> {
        let direct =
            (workload.raw_memory == RawMemory::Direct).then(|| DirectMemory::new(&memory.guest)).transpose()?;
        let images = Images::new(workload.textures.clone(), host.has_sampler_bias());
        let mut this = Self {
            images,
            buffers: Vec::new(),
            roots: Vec::new(),
            runs: Vec::new(),
            mappings: Vec::new(),
            direct,
            probe_log: Mapping::new(None, &empty_probe_log())?,
            write_log: Mapping::zeroed(None, write_log::BYTES as usize)?,
            global_data: Mapping::new(None, &memory.global_data)?,
            page_table: None,
        };
        for run in &memory.guest.runs {
            let address = if this.direct.is_some() { run.address } else { this.place(&run.bytes)? };
            this.runs.push(address);
        }
        let mut addresses = DeviceAddresses::default();
        addresses.probe_log = this.probe_log.address();
        addresses.global_data = this.global_data.address();
        addresses.lock = this.reserve(4)?;
        addresses.window = workload.window.clone();
        if workload.raw_memory != RawMemory::Unused {
            let table = workload.memory.page_table(this.runs.iter().copied())?;
            addresses.page_table = this.place(table.as_bytes())?;
            addresses.write_log = this.write_log.address();
            this.page_table = Some(table);
        }
        if let Some(table) = &workload.descriptor_table {
            addresses.descriptor_table = this.place(table)?;
        }
        let images = workload.heap_images.iter().map(|(id, view)| (*id, this.images.add_view(*view))).collect();
        let samplers =
            workload.heap_samplers.iter().map(|(id, sampler)| (*id, this.images.add_sampler(*sampler))).collect();
        let image_heap = this.heap(IMAGE_HEAP_LENGTH, images)?;
        let sampler_heap = this.heap(SAMPLER_HEAP_LENGTH, samplers)?;
        for stage in &workload.stages {
            let mut buffers = this.bind(workload, stage, addresses.clone())?;
            buffers[metal::IMAGE_HEAP as usize] = image_heap;
            buffers[metal::SAMPLER_HEAP as usize] = sampler_heap;
            this.buffers.push(buffers);
        }
        Ok(this)
    }

    /// The bindings of the stage of this number with a changed root block, which lies in the mapping.
    pub fn refilled(&self, index: usize, fill: impl FnOnce(&mut RootBlock)) -> Result<(Buffers, Mapping)> {
        let mut buffers = self.buffers[index];
        let mut block = self.roots[index].clone();
        fill(&mut block);
        let mapping = Mapping::new(None, block.as_bytes())?;
        buffers[metal::ROOT_BUFFER as usize] = mapping.address();
        Ok((buffers, mapping))
    }

    /// The run of guest memory of this number.
    pub fn run(&self, number: usize) -> &Mapping {
        // The runs were placed first.
        &self.direct.as_ref().map_or(&self.mappings, |direct| &direct.runs)[number]
    }

    pub fn copy_back(&self, memory: &mut SharedMemory) {
        for (number, run) in memory.guest.runs.iter_mut().enumerate() {
            run.bytes = self.run(number).bytes().to_vec();
        }
        memory.global_data = self.global_data.bytes().to_vec();
    }

    /// The guest addresses that raw stores may have written. With no log, every chunk counts as marked.
    pub fn logged_ranges(&self, has_log: bool) -> Vec<Range<u64>> {
        let log = if has_log { self.write_log.bytes() } else { &[] };
        self.page_table.iter().flat_map(|table| write_log::written_ranges(log, table.pools())).collect()
    }

    /// The images and the probe log as they now are.
    pub fn results(&self, workload: &Workload<'_>) -> Outcome {
        let textures = self.images.textures.borrow();
        let textures = workload.writable_textures().map(|index| (index, textures[index].levels[0].to_vec())).collect();
        Outcome { textures, probe_log: self.probe_log.bytes().to_vec(), ..Outcome::default() }
    }

    fn bind(
        &mut self,
        workload: &Workload<'_>,
        stage: &BoundStage<'_>,
        mut addresses: DeviceAddresses,
    ) -> Result<Buffers> {
        let groups =
            workload.case.dispatch.as_ref().map_or(0, |dispatch| dispatch.groups.into_iter().map(u128::from).product());
        let scratch_bytes = groups * u128::from(stage.shader.reflection.launch.scratch_bytes);
        if scratch_bytes > MAX_SCRATCH_BYTES {
            return Err(Error::Refused(format!("the dispatch needs {scratch_bytes} bytes of scratch memory")));
        }
        let mut block = stage.root.clone();
        addresses.scratch = self.reserve(scratch_bytes as usize)?;
        addresses.write(&mut block);
        let runs = self.runs.clone();
        draw_state::describe(workload, stage, &runs, &mut block, &mut |bytes| self.place(bytes))?;
        let constants = stage.constants.iter().map(|bytes| self.place(bytes)).collect::<Result<_>>()?;
        let storage = stage.storage.iter().map(|storage| match storage {
            Some((run, range)) => Ok(self.runs[*run] + range.start as u64),
            None => self.reserve(abi::MIN_STORAGE_BYTES as usize),
        });
        let tables: [(u32, Vec<u64>); 4] = [
            (metal::CONSTANT_TABLE, constants),
            (metal::STORAGE_TABLE, storage.collect::<Result<_>>()?),
            (metal::IMAGE_TABLE, stage.images.iter().map(|view| self.images.add_view(*view)).collect()),
            (metal::SAMPLER_TABLE, stage.samplers.iter().map(|sampler| self.images.add_sampler(*sampler)).collect()),
        ];
        let mut buffers = Buffers::default();
        buffers[metal::ROOT_BUFFER as usize] = self.place(block.as_bytes())?;
        self.roots.push(block);
        for (index, entries) in tables {
            buffers[index as usize] = self.heap(entries.len(), (0..).zip(entries).collect())?;
        }
        Ok(buffers)
    }

    /// A table of `length` entries, of which those that are not given are 0.
    fn heap(&mut self, length: usize, entries: Vec<(u32, u64)>) -> Result<u64> {
        let mut mapping = Mapping::zeroed(None, 8 * length)?;
        for (index, entry) in entries {
            mapping.write(8 * index as usize, &entry.to_le_bytes());
        }
        Ok(self.keep(mapping))
    }

    fn place(&mut self, bytes: &[u8]) -> Result<u64> {
        Ok(self.keep(Mapping::new(None, bytes)?))
    }

    fn reserve(&mut self, bytes: usize) -> Result<u64> {
        Ok(self.keep(Mapping::zeroed(None, bytes)?))
    }

    fn keep(&mut self, mapping: Mapping) -> u64 {
        let address = mapping.address();
        self.mappings.push(mapping);
        address
    }
}
