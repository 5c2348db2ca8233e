//! The ring of frames in flight. Each owns the memory and the descriptor sets of its draws until its last pass has run.

use std::sync::Arc;

use ash::vk;
use shaderlift_host::hazards::Pass;
use shaderlift_host::pipeline::DeviceMemory;
use shaderlift_host::pools::Slice;
use shaderlift_host::reflection::DescriptorType;

use super::memory::{Arena, Block, Place};
use crate::layout::descriptor_type;
use crate::owned::Owned;
use crate::{Device, Result};

/// The sets of one descriptor pool, and its descriptors of each type.
const POOL_SETS: u32 = 512;
const POOL_DESCRIPTORS: u32 = 2048;

pub(super) struct Frames {
    device: Arc<Device>,
    ring: Vec<Frame>,
    current: usize,
    /// What the binder keeps from frame to frame.
    kept: Vec<Block>,
}

struct Frame {
    /// 0 if it has none.
    last_pass: Pass,
    uploads: Arena,
    readbacks: Arena,
    pools: Vec<Owned<vk::DescriptorPool>>,
    /// The pools before this one are full.
    open_pool: usize,
    /// Objects that were dropped while the frame could still use them.
    retired: Vec<Box<dyn Send>>,
}

impl Frames {
    pub fn new(device: &Arc<Device>, count: usize) -> Self {
        let frame = |_| Frame {
            last_pass: 0,
            uploads: Arena::new(device, Place::Upload),
            readbacks: Arena::new(device, Place::Readback),
            pools: Vec::new(),
            open_pool: 0,
            retired: Vec::new(),
        };
        Self { device: device.clone(), ring: (0..count).map(frame).collect(), current: 0, kept: Vec::new() }
    }

    /// The place of the frame that is being recorded.
    pub fn current(&self) -> usize {
        self.current
    }

    /// The place of the frame whose memory is used next.
    pub fn oldest(&self) -> usize {
        (self.current + 1) % self.ring.len()
    }

    /// The pass that must finish before [`Self::advance`].
    pub fn oldest_pass(&self) -> Pass {
        self.ring[self.oldest()].last_pass
    }

    /// Ends the current frame with `last_pass`, and starts one in the memory of the oldest.
    pub fn advance(&mut self, last_pass: Pass) -> Result<()> {
        self.ring[self.current].last_pass = last_pass;
        self.current = self.oldest();
        let frame = &mut self.ring[self.current];
        frame.uploads.recycle();
        frame.readbacks.recycle();
        frame.retired.clear();
        for pool in frame.pools.iter().take(frame.open_pool + 1) {
            // SAFETY: the passes that used its sets have finished.
            unsafe { self.device.api().reset_descriptor_pool(pool.handle, vk::DescriptorPoolResetFlags::empty()) }?;
        }
        frame.open_pool = 0;
        Ok(())
    }

    /// Keeps an object until every pass so far has finished.
    pub fn retire(&mut self, object: impl Send + 'static) {
        self.ring[self.current].retired.push(Box::new(object));
    }

    /// Memory that the device writes for the CPU, with its CPU address.
    pub fn readback(&mut self, bytes: u64) -> Result<(Slice, *mut u8)> {
        self.ring[self.current].readbacks.take(&self.device, bytes)
    }

    /// A set for one draw or dispatch.
    pub fn descriptor_set(&mut self, layout: vk::DescriptorSetLayout) -> Result<vk::DescriptorSet> {
        let api = self.device.api();
        let frame = &mut self.ring[self.current];
        loop {
            let is_new = frame.open_pool == frame.pools.len();
            if is_new {
                frame.pools.push(descriptor_pool(&self.device)?);
            }
            let layouts = [layout];
            let pool = frame.pools[frame.open_pool].handle;
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
            let mut set = vk::DescriptorSet::null();
            // SAFETY: there is room for the one set. ash's own method would allocate a vector for it.
            match unsafe { (api.fp_v1_0().allocate_descriptor_sets)(api.handle(), &info, &mut set) } {
                vk::Result::ERROR_OUT_OF_POOL_MEMORY | vk::Result::ERROR_FRAGMENTED_POOL if !is_new => {
                    frame.open_pool += 1
                }
                result => return Ok(result.result_with_success(set)?),
            }
        }
    }
}

fn descriptor_pool(device: &Arc<Device>) -> Result<Owned<vk::DescriptorPool>> {
    let size =
        |&descriptor| vk::DescriptorPoolSize { ty: descriptor_type(descriptor), descriptor_count: POOL_DESCRIPTORS };
    let sizes: Vec<_> = DescriptorType::ALL.iter().map(size).collect();
    let info = vk::DescriptorPoolCreateInfo::default().max_sets(POOL_SETS).pool_sizes(&sizes);
    // SAFETY: `info` outlives the call.
    let pool = unsafe { device.api().create_descriptor_pool(&info, None) }?;
    Ok(Owned::new(device, pool, ash::Device::destroy_descriptor_pool))
}

impl DeviceMemory for Frames {
    #[inline]
    fn upload(&mut self, bytes: usize) -> Option<(Slice, &mut [u8])> {
        let (slice, contents) = self.ring[self.current].uploads.take(&self.device, bytes as u64).ok()?;
        // SAFETY: the arena has just set these mapped bytes aside, and nothing else has them.
        Some((slice, unsafe { std::slice::from_raw_parts_mut(contents, bytes) }))
    }

    fn allocate(&mut self, bytes: u64) -> Option<Slice> {
        let block = Block::new(&self.device, bytes, Place::Device).ok()?;
        let slice = block.slice;
        self.kept.push(block);
        Some(slice)
    }

    fn release(&mut self, slice: Slice) {
        if let Some(index) = self.kept.iter().position(|block| block.slice == slice) {
            let block = self.kept.swap_remove(index);
            self.retire(block);
        }
    }
}
