//! The device of the back ends that run on the CPU: its memory, and the pipeline binder that fills that.

use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

use shaderlift_host::binder::{GuestImage, GuestSampler};
use shaderlift_host::descriptors::{self, Fixed, SamplerLevels};
use shaderlift_host::pipeline::{
    self, Addresses, DeviceLimits, DeviceMemory, ImageState, Linked, PipelineBinder, Resources, SamplerState, Transfer,
};
use shaderlift_host::pools::{Pool, Slice};
use shaderlift_host::reflection::{Features, RawMemory};

use crate::case::Case;
use crate::error::{Error, Result};
use crate::guest::find_texture;
use crate::mapping::{AddressSpace, Mapping};
use crate::memory::GuestMemory;
use crate::outcome::empty_probe_log;
use crate::workload::Workload;

/// Made-up addresses lie this far apart, above every guest address.
const SPACING: u64 = 1 << 50;
/// Nothing may count on new memory being zeros. Filling more than this would take too long.
const POISONED_BYTES: usize = 256 << 20;

/// Whether shaders are this process's own code, and so need its addresses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Addressing {
    Real,
    MadeUp,
}

enum Bytes {
    Mapped(Mapping),
    Plain(Vec<u8>),
}

/// The buffer of a slice is its index here. The runs of guest memory come first.
pub(crate) struct Allocations {
    list: Vec<(u64, Bytes)>,
    addressing: Addressing,
}

pub(crate) struct CpuDevice {
    pub binder: PipelineBinder,
    pub memory: Allocations,
    /// This and the next belong to the last bind.
    probe_log: Slice,
    overflow_counter: Slice,
    /// Last, since it is held until the runs are unmapped.
    _address_space: Option<AddressSpace>,
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(mapping) => mapping.bytes(),
            Self::Plain(bytes) => bytes,
        }
    }
}

impl DerefMut for Bytes {
    fn deref_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Mapped(mapping) => mapping.bytes_mut(),
            Self::Plain(bytes) => bytes,
        }
    }
}

fn offsets(slice: Slice) -> Range<usize> {
    slice.offset as usize..(slice.offset + slice.bytes) as usize
}

impl Allocations {
    /// Zeros, at `address` if one is given.
    pub fn reserve(&mut self, address: Option<u64>, length: usize) -> Result<Slice> {
        let buffer = self.list.len() as u64;
        // Shaders read whole words, as a device's allocations allow.
        let padded = length.next_multiple_of(4);
        let (address, bytes) = match self.addressing {
            Addressing::Real => Mapping::zeroed(address, padded).map(|it| (it.address(), Bytes::Mapped(it)))?,
            Addressing::MadeUp => (address.unwrap_or((buffer + 1) * SPACING), Bytes::Plain(vec![0; padded])),
        };
        self.list.push((address, bytes));
        Ok(Slice { buffer, offset: 0, bytes: length as u64, address })
    }

    pub fn place(&mut self, address: Option<u64>, bytes: &[u8]) -> Result<Slice> {
        let slice = self.reserve(address, bytes.len())?;
        self.get_mut(slice).copy_from_slice(bytes);
        Ok(slice)
    }

    pub fn get(&self, slice: Slice) -> &[u8] {
        &self.list[slice.buffer as usize].1[offsets(slice)]
    }

    pub fn get_mut(&mut self, slice: Slice) -> &mut [u8] {
        &mut self.list[slice.buffer as usize].1[offsets(slice)]
    }

    /// The byte at a device address.
    pub fn at(&mut self, address: u64) -> Option<&mut u8> {
        let mut all = self.list.iter_mut();
        all.find_map(|(start, bytes)| bytes.get_mut(usize::try_from(address.checked_sub(*start)?).ok()?))
    }

    fn carry_out(&mut self, transfer: Transfer) {
        match transfer {
            Transfer::Copy { from, to } => {
                let bytes = self.get(from).to_vec();
                self.get_mut(to).copy_from_slice(&bytes);
            }
            Transfer::Fill { to, word } => self.get_mut(to).as_chunks_mut().0.fill(word.to_le_bytes()),
        }
    }
}

impl DeviceMemory for Allocations {
    fn upload(&mut self, bytes: usize) -> Option<(Slice, &mut [u8])> {
        let slice = self.allocate(bytes as u64)?;
        Some((slice, self.get_mut(slice)))
    }

    fn allocate(&mut self, bytes: u64) -> Option<Slice> {
        let slice = self.reserve(None, bytes as usize).ok()?;
        self.get_mut(slice)[..POISONED_BYTES.min(bytes as usize)].fill(0xcd);
        Some(slice)
    }

    fn release(&mut self, _: Slice) {}
}

impl CpuDevice {
    /// A device with a copy of `guest`, for shaders that reach raw memory in this mode.
    pub fn new(guest: &GuestMemory, mode: RawMemory, addressing: Addressing, limits: DeviceLimits) -> Result<Self> {
        let is_direct = mode == RawMemory::Direct;
        let mut device = Self {
            binder: PipelineBinder::new(limits),
            memory: Allocations { list: Vec::new(), addressing },
            probe_log: Slice::default(),
            overflow_counter: Slice::default(),
            _address_space: (is_direct && addressing == Addressing::Real).then(AddressSpace::take),
        };
        for run in &guest.runs {
            let slice = device.memory.place(is_direct.then_some(run.address), &run.bytes)?;
            let pool = Pool { guest: run.address, device: slice, ..Pool::default() };
            device.binder.pools.map(pool).map_err(pipeline::Error::Map)?;
        }
        Ok(device)
    }

    /// Binds a workload, and carries out its transfers. The binder then has its commands.
    ///
    /// `guest` is the memory as the guest's CPU has it.
    pub fn bind(
        &mut self,
        workload: &Workload<'_>,
        linked: &Arc<Linked>,
        guest: &GuestMemory,
    ) -> Result<std::result::Result<(), pipeline::Error>> {
        self.probe_log = self.memory.place(None, &empty_probe_log())?;
        self.overflow_counter = self.memory.reserve(None, size_of::<u32>())?;
        let mut addresses = Addresses {
            probe_log: self.probe_log.address,
            overflow_counter: self.overflow_counter.address,
            ..Addresses::default()
        };
        if let Some(table) = &workload.descriptor_table {
            addresses.descriptor_table = self.memory.place(None, table)?.address;
        }
        if linked.features().contains(Features::SAMPLER_BIASES) {
            addresses.heap_biases = self.place_heap_biases(workload)?;
        }

        let resources = CaseResources { case: workload.case, guest };
        Ok(workload.with_work(|stages, work| {
            let chosen = self.binder.check(linked.clone(), stages, work, &resources)?;
            for &transfer in &chosen.bind(&mut self.memory, &addresses)?.transfers {
                self.memory.carry_out(transfer);
            }
            Ok(())
        }))
    }

    /// Returns the address of the table of the heap's biases, or 0 if there are none.
    fn place_heap_biases(&mut self, workload: &Workload<'_>) -> Result<u64> {
        if workload.heap_samplers.iter().all(|(_, sampler)| sampler.lod_bias == 0) {
            return Ok(0);
        }
        let mut table = vec![[0; 4]; shaderlift_host::abi::sampler_id(u32::MAX) as usize + 1];
        for &(id, sampler) in &workload.heap_samplers {
            table[id as usize] = sampler.bias().to_le_bytes();
        }
        Ok(self.memory.place(None, table.as_flattened())?.address)
    }

    /// The probe log of the commands that were bound last. It fails if those were cut short.
    pub fn read_probe_log(&self) -> Result<Vec<u8>> {
        match self.memory.get(self.overflow_counter).iter().any(|&byte| byte != 0) {
            true => Err(Error::cut_short()),
            false => Ok(self.memory.get(self.probe_log).to_vec()),
        }
    }

    /// The guest's memory as the device has it.
    pub fn guest_memory(&self) -> GuestMemory {
        let run =
            |pool: &Pool| crate::memory::Run { address: pool.guest, bytes: self.memory.get(pool.device).to_vec() };
        GuestMemory { runs: self.binder.pools.all().iter().map(run).collect() }
    }
}

/// A case's textures and samplers, and the guest's memory.
struct CaseResources<'a> {
    case: &'a Case,
    guest: &'a GuestMemory,
}

impl Resources for CaseResources<'_> {
    fn read(&self, pool: &Pool, offset: u64, bytes: &mut [u8]) {
        self.guest.read(pool.guest + offset, bytes);
    }

    fn image(&self, image: &GuestImage) -> Option<ImageState> {
        let texture = &self.case.textures()[find_texture(self.case, image)?];
        Some(ImageState { shape: texture.shape, class: texture.format.class(), is_scaled: true })
    }

    fn sampler(&self, sampler: &GuestSampler) -> SamplerState {
        let levels = match sampler {
            GuestSampler::Descriptor(words) => SamplerLevels::of(&descriptors::Sampler::decode(words)),
            GuestSampler::Id(id) => {
                let own = self.case.sampler(*id);
                let mut levels = SamplerLevels::default();
                levels.blends = own.mip_filter == crate::case::Filter::Linear;
                levels.bias = Fixed(own.lod_bias.into());
                levels
            }
        };
        SamplerState { levels, custom_border: self.case.draw.as_ref().and_then(|draw| draw.state.border) }
    }
}
