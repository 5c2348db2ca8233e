//! The images and the argument buffers of a bound workload.

use shaderlift_compiler::MetalHost;
use shaderlift_host::abi::metal;
use shaderlift_host::pipeline::BoundFunction;
use shaderlift_host::pools::Slice;

use super::host::Images;
use crate::error::Result;
use crate::software::device::{Allocations, CpuDevice};
use crate::workload::Workload;

/// The address that is bound to each buffer index.
pub(super) type Buffers = [u64; metal::FIRST_HOST_BUFFER as usize];

/// IDs have 20 bits for a texture and 12 for a sampler, so heaps of these lengths hold any.
const IMAGE_HEAP_LENGTH: usize = 1 << 20;
const SAMPLER_HEAP_LENGTH: usize = 1 << 12;
const ENTRY_BYTES: usize = size_of::<u64>();

pub(super) struct Resources {
    pub images: Images,
    /// The buffers of each of the workload's stages, but for its root block.
    tables: Vec<Buffers>,
}

impl Resources {
    pub fn new(workload: &Workload<'_>, device: &mut CpuDevice, host: MetalHost) -> Result<Self> {
        let CpuDevice { binder, memory, .. } = device;
        let mut images = Images::new(workload.textures.clone(), host.has_sampler_bias());
        let mut heaps = Buffers::default();
        let views = workload.heap_images.iter().map(|(id, view)| (*id, images.add_view(*view)));
        heaps[metal::IMAGE_HEAP as usize] = table(memory, IMAGE_HEAP_LENGTH, views)?;
        let samplers = workload.heap_samplers.iter().map(|(id, sampler)| (*id, images.add_sampler(*sampler)));
        heaps[metal::SAMPLER_HEAP as usize] = table(memory, SAMPLER_HEAP_LENGTH, samplers)?;

        let mut tables = Vec::new();
        for (stage, slots) in workload.stages.iter().zip(&binder.bound().slots) {
            let addresses = |slices: &[Slice]| slices.iter().map(|slice| slice.address).collect();
            let own: [(u32, Vec<u64>); 4] = [
                (metal::CONSTANT_TABLE, addresses(&slots.constants)),
                (metal::STORAGE_TABLE, addresses(&slots.storage)),
                (metal::IMAGE_TABLE, stage.images.iter().map(|view| images.add_view(*view)).collect()),
                (metal::SAMPLER_TABLE, stage.samplers.iter().map(|sampler| images.add_sampler(*sampler)).collect()),
            ];
            let mut buffers = heaps;
            for (index, entries) in own {
                buffers[index as usize] = table(memory, entries.len(), (0..).zip(entries))?;
            }
            tables.push(buffers);
        }
        Ok(Self { images, tables })
    }

    /// All that one stage of a command binds. A shader that is not the guest's has only a root block.
    pub fn buffers(&self, function: &BoundFunction) -> Buffers {
        let mut buffers = self.tables.get(function.shader).copied().unwrap_or_default();
        buffers[metal::ROOT_BUFFER as usize] = function.root.address;
        buffers
    }

    /// Level 0 of each texture that a shader may have written.
    pub fn written_textures(&self, workload: &Workload<'_>) -> Vec<(usize, Vec<u8>)> {
        let textures = self.images.textures.borrow();
        workload.writable_textures().map(|index| (index, textures[index].levels[0].to_vec())).collect()
    }
}

/// The address of a table of `length` entries, of which those that are not given are 0.
fn table(memory: &mut Allocations, length: usize, entries: impl Iterator<Item = (u32, u64)>) -> Result<u64> {
    let slice = memory.reserve(None, ENTRY_BYTES * length)?;
    let (places, _) = memory.get_mut(slice).as_chunks_mut::<ENTRY_BYTES>();
    for (index, entry) in entries {
        places[index as usize] = entry.to_le_bytes();
    }
    Ok(slice.address)
}
