//! The descriptor sets of the heaps, which hold every texture and sampler for the shaders that pick theirs as they run.
//!
//! An NVIDIA shader indexes a heap by ID. An RDNA2 shader looks its descriptor up in a table, which gives the index.
//!
//! A set is filled when a pipeline first needs it, and then only gains what is new. Once a name changes its meaning the sets
//! are made anew, since frames in flight still read the old ones.

use std::sync::Arc;

use ash::vk;
use rustc_hash::FxHashMap;
use shaderlift_host::abi::vulkan;
use shaderlift_host::binder::{GuestImage, GuestSampler};
use shaderlift_host::descriptors::table::{self, DescriptorTable};
use shaderlift_host::pipeline::{self, DeviceMemory, Linked};
use shaderlift_host::reflection::{DescriptorType, Features, ImageBinding, ImageType, Isa};

use super::frames::Frames;
use super::objects::Objects;
use super::samplers::SamplerUse;
use super::textures::{Texture, View, ViewKind};
use crate::layout::descriptor_type;
use crate::owned::Owned;
use crate::{Device, Error, HeapLengths, Layout, Result};

/// What a pipeline that uses the heaps binds.
#[derive(Clone, Copy)]
pub(super) struct BoundHeaps {
    pub set: vk::DescriptorSet,
    pub lengths: HeapLengths,
    /// The device address of the descriptor table, or 0.
    pub table: u64,
}

#[derive(Default)]
pub(super) struct HeapSets {
    sets: Vec<HeapSet>,
    /// Each name that has a place in the heaps, with its index.
    images: Vec<(GuestImage, u32)>,
    samplers: Vec<(GuestSampler, u32)>,
    /// How many of the textures' and the samplers' names have been looked at.
    seen: [usize; 2],
    /// Equal S#s share an index. Index 0 is for the descriptors that the table lacks.
    sampler_indices: FxHashMap<crate::Sampler, u32>,
    descriptor_count: u32,
    needed: HeapLengths,
    table: DescriptorTable,
    /// The table's device address in the current frame.
    uploaded: Option<u64>,
    /// The CPU address of each upload's count of misses, with the place of its frame.
    miss_counters: Vec<(usize, usize)>,
    views: Views,
}

/// What a pipeline needs of the heaps' views. Pipelines that agree on this share a set.
#[derive(Clone, Default, PartialEq, Eq)]
struct Views {
    /// The types of its accesses, if any needs another view of a texture than the guest's own.
    types: Vec<ImageType>,
    compares: bool,
    looks_up: bool,
}

struct HeapSet {
    views: Views,
    lengths: HeapLengths,
    set: vk::DescriptorSet,
    /// How many of the images and the samplers it holds.
    written: [usize; 2],
    _pool: Owned<vk::DescriptorPool>,
    _layout: Layout,
}

impl Views {
    fn take_from(&mut self, linked: &Linked) {
        let accesses = || linked.reflections().flat_map(|shader| &shader.heap_images).map(|access| access.image);
        let slots = linked.reflections().flat_map(|shader| &shader.images).map(|slot| slot.image);
        self.compares = accesses().chain(slots).any(|image| image.depth);
        self.looks_up = linked.reflections().any(|shader| shader.isa == Isa::Rdna2);
        self.types.clear();
        // An RDNA2 shader may take a cube for an array of cubes, and needs a blank of its own type for index 0.
        if self.looks_up || accesses().any(|image| crate::formats::of_view(image.format).is_some()) {
            self.types.extend(accesses());
            self.types.sort_unstable_by_key(|it| {
                (it.binding as u32, it.shape as u32, it.format as u32, it.class as u32, it.depth)
            });
            self.types.dedup();
        }
    }

    /// The view that a heap holds of a texture, or `None` if the pipeline cannot pick it there.
    fn kind(&self, name: GuestImage, texture: &Texture, binding: ImageBinding) -> Result<Option<ViewKind>> {
        if self.types.is_empty() {
            let own = ViewKind { binding, shape: texture.shape, format: texture.format };
            return Ok(texture.allows(binding).then_some(own));
        }
        let kind_for = |declared: &ImageType| {
            Some(ViewKind { binding, shape: declared.shape, format: texture.format_for(declared).ok()? })
        };
        let fitting = || self.types.iter().filter(|declared| declared.binding == binding).filter_map(kind_for);
        let has_own_shape = |kind: &ViewKind| kind.shape == texture.shape;
        let Some(kind) = fitting().find(has_own_shape).or_else(|| fitting().find(|_| self.looks_up)) else {
            return Ok(None);
        };
        match fitting().find(|other| other.shape == kind.shape && other.format != kind.format) {
            Some(other) => {
                let reason = format!("would have to be in a heap as {:?} and as {:?}", kind.format, other.format);
                Err(Error::View { name, reason })
            }
            None => Ok(Some(kind)),
        }
    }
}

impl HeapSets {
    /// Drops every set and every index, once the frames in flight are done with them.
    pub fn invalidate(&mut self, frames: &mut Frames) {
        if self.seen != [0; 2] || !self.sets.is_empty() {
            let miss_counters = std::mem::take(&mut self.miss_counters);
            frames.retire(std::mem::replace(self, Self { miss_counters, ..Self::default() }).sets);
        }
    }

    /// Returns the look-ups that found nothing in a frame whose passes have finished. Its memory must not be recycled yet.
    pub fn take_misses(&mut self, frame: usize) -> u64 {
        let counters = self.miss_counters.extract_if(.., |(own, _)| *own == frame);
        // SAFETY: each address is that of a word in the frame's memory.
        counters
            .map(|(_, address)| u64::from(unsafe { std::ptr::with_exposed_provenance::<u32>(address).read_volatile() }))
            .sum()
    }

    pub fn start_frame(&mut self) {
        self.uploaded = None;
    }

    /// Brings a pipeline's set up to date. It is `None` if no shader uses a heap.
    pub fn prepare(
        &mut self,
        device: &Arc<Device>,
        linked: &Linked,
        objects: &Objects,
        frames: &mut Frames,
    ) -> Result<Option<BoundHeaps>> {
        if !linked.features().intersects(Features::IMAGE_HEAP | Features::SAMPLER_HEAP) {
            return Ok(None);
        }
        self.place_new_names(objects);
        self.views.take_from(linked);
        let least = device.heaps_for(linked.features());
        let is_suitable = |set: &HeapSet| set.views == self.views && set.lengths.serves(least, self.needed);
        let index = match self.sets.iter().position(is_suitable) {
            Some(index) => index,
            None => {
                // Longer heaps mean other layouts, and so compiling again. Doubling keeps that rare.
                let roomy = least.holding(self.needed, u32::next_power_of_two);
                let shaders: Vec<_> = linked.stages().iter().map(|shader| &shader.reflection).collect();
                let has_room = device.adapter().admit_layout(&shaders, roomy).is_ok();
                let lengths = if has_room { roomy } else { least.holding(self.needed, |length| length) };
                device.adapter().admit_layout(&shaders, lengths)?;
                self.sets.push(HeapSet::new(device, self.views.clone(), lengths, objects)?);
                self.sets.len() - 1
            }
        };
        let table = if self.views.looks_up { self.upload_table(frames)? } else { 0 };
        let set = &mut self.sets[index];
        set.catch_up(device, &self.images, &self.samplers, objects)?;
        Ok(Some(BoundHeaps { set: set.set, lengths: set.lengths, table }))
    }

    fn place_new_names(&mut self, objects: &Objects) {
        let mut textures = objects.textures.borrow_mut();
        for position in self.seen[0]..textures.names.len() {
            let name = textures.names[position];
            let Some(entry) = textures.get(&name) else { continue };
            let index = match name {
                GuestImage::Id(id) => id,
                GuestImage::Descriptor(words) => {
                    self.descriptor_count += 1;
                    // An instruction that reads only four words of a T# looks for those, followed by zeros.
                    let short = std::array::from_fn(|word| if word < 4 { words[word] } else { 0 });
                    self.table.insert_image(&words, self.descriptor_count);
                    self.table.insert_image(&short, self.descriptor_count);
                    self.uploaded = None;
                    self.descriptor_count
                }
            };
            for (length, &binding) in self.needed.images.iter_mut().zip(ImageBinding::ALL) {
                if entry.texture.allows(binding) {
                    *length = (*length).max(index + 1);
                }
            }
            self.images.push((name, index));
        }

        let samplers = objects.samplers.borrow();
        for &name in &samplers.names[self.seen[1]..] {
            let (index, is_new) = match (name, samplers.get(&name)) {
                (GuestSampler::Descriptor(words), Ok(sampler)) => {
                    let fresh = self.sampler_indices.len() as u32 + 1;
                    let index = *self.sampler_indices.entry(sampler).or_insert(fresh);
                    self.table.insert_sampler(&words, index);
                    self.uploaded = None;
                    (index, index == fresh)
                }
                (GuestSampler::Id(id), _) => (id, true),
                _ => continue,
            };
            self.needed.samplers = self.needed.samplers.max(index + 1);
            self.samplers.extend(is_new.then_some((name, index)));
        }
        self.seen = [textures.names.len(), samplers.names.len()];
    }

    fn upload_table(&mut self, frames: &mut Frames) -> Result<u64> {
        if let Some(address) = self.uploaded {
            return Ok(address);
        }
        let bytes = self.table.to_bytes();
        let frame = frames.current();
        let (slice, contents) = frames.upload(bytes.len()).ok_or(pipeline::Error::OutOfMemory(bytes.len() as u64))?;
        contents.copy_from_slice(&bytes);
        self.miss_counters.push((frame, contents[table::MISSES as usize..].as_ptr().expose_provenance()));
        Ok(*self.uploaded.insert(slice.address))
    }
}

impl HeapSet {
    fn new(device: &Arc<Device>, views: Views, lengths: HeapLengths, objects: &Objects) -> Result<Self> {
        let api = device.api();
        let layout = Layout::new(device, &[], lengths)?;
        let size = |heap: crate::heaps::Heap| vk::DescriptorPoolSize {
            ty: descriptor_type(heap.descriptor),
            descriptor_count: heap.length,
        };
        let sizes: Vec<_> = lengths.heaps().map(size).collect();
        let flags = vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND;
        let info = vk::DescriptorPoolCreateInfo::default().flags(flags).max_sets(1).pool_sizes(&sizes);
        // SAFETY: each description outlives its call, and the pool is sized for the set.
        let (pool, set) = unsafe {
            let pool =
                Owned::new(device, api.create_descriptor_pool(&info, None)?, ash::Device::destroy_descriptor_pool);
            let layouts = [layout.sets()[vulkan::HEAP_SET as usize]];
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool.handle).set_layouts(&layouts);
            let set = api.allocate_descriptor_sets(&info)?[0];
            (pool, set)
        };
        let made = Self { views, lengths, set, written: [0; 2], _pool: pool, _layout: layout };

        // A descriptor that the table lacks gets index 0, and so does a handle of 0.
        for declared in &made.views.types {
            let is_sampled = !declared.shape.is_multisampled();
            if made.views.looks_up && is_sampled {
                made.write_image(device, declared.binding, 0, objects.blanks.borrow_mut().view(device, declared)?);
            }
        }
        made.write_sampler(device, GuestSampler::Id(0), 0, objects)?;
        Ok(made)
    }

    fn catch_up(
        &mut self,
        device: &Arc<Device>,
        images: &[(GuestImage, u32)],
        samplers: &[(GuestSampler, u32)],
        objects: &Objects,
    ) -> Result<()> {
        let mut textures = objects.textures.borrow_mut();
        for &(name, index) in &images[self.written[0]..] {
            let Some(entry) = textures.get(&name) else { continue };
            for (&binding, length) in ImageBinding::ALL.iter().zip(self.lengths.images) {
                let kind = self.views.kind(name, &entry.texture, binding)?;
                if let Some(kind) = kind.filter(|kind| index < length && kind.is_offered_by(device)) {
                    self.write_image(device, binding, index, entry.view(device, kind)?);
                }
            }
        }
        for &(name, index) in &samplers[self.written[1]..] {
            self.write_sampler(device, name, index, objects)?;
        }
        self.written = [images.len(), samplers.len()];
        Ok(())
    }

    fn write_image(&self, device: &Device, binding: ImageBinding, index: u32, view: View) {
        let write = self.write_to(vulkan::image_heap_binding(binding), binding.into(), index);
        match view {
            View::Image(image_view, image_layout) => {
                let image = [vk::DescriptorImageInfo { sampler: vk::Sampler::null(), image_view, image_layout }];
                update(device, write.image_info(&image));
            }
            View::Buffer(view) => update(device, write.texel_buffer_view(&[view])),
        }
    }

    fn write_sampler(&self, device: &Arc<Device>, name: GuestSampler, index: u32, objects: &Objects) -> Result<()> {
        if index < self.lengths.samplers {
            let usage = SamplerUse { compares: self.views.compares, ..SamplerUse::default() };
            let sampler = objects.samplers.borrow_mut().object(device, &name, usage)?;
            let write = self.write_to(vulkan::SAMPLER_HEAP_BINDING, DescriptorType::Sampler, index);
            update(device, write.image_info(&[vk::DescriptorImageInfo::default().sampler(sampler)]));
        }
        Ok(())
    }

    fn write_to(&self, binding: u32, descriptor: DescriptorType, index: u32) -> vk::WriteDescriptorSet<'static> {
        let write = vk::WriteDescriptorSet::default().dst_set(self.set).dst_binding(binding).dst_array_element(index);
        write.descriptor_type(descriptor_type(descriptor))
    }
}

fn update(device: &Device, write: vk::WriteDescriptorSet<'_>) {
    // SAFETY: no pending pass uses the descriptor, and the write has its binding's type.
    unsafe { device.api().update_descriptor_sets(&[write], &[]) };
}
