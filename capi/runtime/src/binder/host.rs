//! The runtime's side of a binder: its device memory, its images and its samplers.

use std::ffi::{c_char, c_void};
use std::ptr;

use shaderlift_host::binder::{GuestImage, GuestSampler};
use shaderlift_host::descriptors::{Sampler, SamplerLevels};
use shaderlift_host::pipeline::{self, DeviceMemory, Resources};
use shaderlift_host::pools;
use shaderlift_host::reflection::{ImageShape, NumberClass};

use crate::library::Library;
use crate::names::{ImageName, Levels, SamplerName};
use crate::programs::Translator;

/// Some bytes of one of the graphics API's buffers.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Slice {
    /// The runtime's own name for the buffer.
    pub buffer: u64,
    /// Where the bytes start within the buffer.
    pub offset: u64,
    /// How many there are.
    pub size: u64,
    /// The device address of the first.
    pub address: u64,
}

impl From<pools::Slice> for Slice {
    fn from(pools::Slice { buffer, offset, bytes, address }: pools::Slice) -> Self {
        Self { buffer, offset, size: bytes, address }
    }
}

impl From<Slice> for pools::Slice {
    fn from(Slice { buffer, offset, size, address }: Slice) -> Self {
        Self { buffer, offset, bytes: size, address }
    }
}

/// What shaders may assume of an image.
#[repr(C)]
pub struct ImageState {
    /// A `SHADERLIFT_SHAPE_` value.
    pub shape: u32,
    /// The `SHADERLIFT_CLASS_` of its texels.
    pub number_class: u32,
    /// Whether it is larger than the guest's, by a draw's `image_scale`.
    pub is_scaled: bool,
}

/// What shaders may assume or emulate of a sampler.
#[repr(C)]
pub struct SamplerState {
    /// How it chooses levels.
    pub levels: Levels,
    /// Whether its border is neither black nor white.
    pub has_custom_border: bool,
    /// The four words of that colour.
    pub border: [u32; 4],
}

/// What a binder is made of. Its callbacks must not use the binder.
#[repr(C)]
pub struct BinderConfig {
    /// The `sizeof` of this struct.
    pub struct_size: usize,
    /// Where its shaders are.
    pub library: *const Library,
    /// What translates the variants that the library lacks, or null.
    pub translator: *const Translator,
    /// The folder of the record of play. Null means `played` beside the library, and "" means no record.
    pub record_folder: *const c_char,
    /// A `ShaderliftTarget`.
    pub target: u32,
    /// Metal: the number of the GPU's family, such as 9 for Apple9. 0 suits every GPU.
    pub apple_family: u32,
    /// Vulkan: `maxStorageBufferRange`.
    pub max_storage_size: u32,
    /// Vulkan: `minUniformBufferOffsetAlignment`.
    pub constant_alignment: u32,
    /// Gives memory that the CPU fills now, and returns its CPU address, or null if there is none. It must be aligned for
    /// any binding, and last until the open pass has finished.
    pub upload: Option<unsafe extern "C" fn(context: *mut c_void, size: u64, slice: *mut Slice) -> *mut c_void>,
    /// Gives memory that only the device needs to reach, or returns false. It must last until it is released.
    pub allocate: Option<unsafe extern "C" fn(context: *mut c_void, size: u64, slice: *mut Slice) -> bool>,
    /// Frees that memory once the open pass has finished. What is not released is the runtime's to free after closing.
    pub release: Option<unsafe extern "C" fn(context: *mut c_void, slice: *const Slice)>,
    /// Describes an image, or returns false if there is none. `state` starts as a T# says. Null keeps it so.
    pub image:
        Option<unsafe extern "C" fn(context: *mut c_void, name: *const ImageName, state: *mut ImageState) -> bool>,
    /// Describes a sampler. `state` starts as an S# says, or as the nearest level with no clamp. Null keeps it so.
    pub sampler: Option<unsafe extern "C" fn(context: *mut c_void, name: *const SamplerName, state: *mut SamplerState)>,
    /// What each callback is given as its first argument.
    pub context: *mut c_void,
}

// SAFETY: the contract lets any thread call the callbacks, and the other pointers are not used after opening.
unsafe impl Send for BinderConfig {}

impl DeviceMemory for &BinderConfig {
    fn upload(&mut self, bytes: usize) -> Option<(pools::Slice, &mut [u8])> {
        let mut slice = Slice::default();
        // SAFETY: the contract, by which the callback gives this many bytes.
        unsafe {
            let contents = ptr::NonNull::new(self.upload?(self.context, bytes as u64, &mut slice))?;
            Some((
                Slice { size: bytes as u64, ..slice }.into(),
                std::slice::from_raw_parts_mut(contents.as_ptr().cast(), bytes),
            ))
        }
    }

    fn allocate(&mut self, bytes: u64) -> Option<pools::Slice> {
        let mut slice = Slice::default();
        // SAFETY: the contract.
        unsafe { self.allocate?(self.context, bytes, &mut slice) }.then(|| Slice { size: bytes, ..slice }.into())
    }

    fn release(&mut self, slice: pools::Slice) {
        if let Some(release) = self.release {
            // SAFETY: the contract.
            unsafe { release(self.context, &slice.into()) };
        }
    }
}

impl Resources for BinderConfig {
    fn read(&self, pool: &pools::Pool, offset: u64, bytes: &mut [u8]) {
        let source = ptr::with_exposed_provenance::<u8>(pool.memory + offset as usize);
        // SAFETY: the bytes lie within the pool, whose memory the contract covers.
        unsafe { source.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
    }

    fn image(&self, image: &GuestImage) -> Option<pipeline::ImageState> {
        let name = ImageName::from(image);
        let mut state = ImageState { shape: name.shape, number_class: name.number_class, is_scaled: false };
        // SAFETY: the contract.
        let exists =
            self.image.map_or(name.is_described, |describe| unsafe { describe(self.context, &name, &mut state) });
        let shape = ImageShape::from_number(state.shape).filter(|_| exists)?;
        Some(pipeline::ImageState {
            shape,
            class: NumberClass::from_number(state.number_class)?,
            is_scaled: state.is_scaled,
        })
    }

    fn sampler(&self, sampler: &GuestSampler) -> pipeline::SamplerState {
        let levels = match sampler {
            GuestSampler::Descriptor(words) => SamplerLevels::of(&Sampler::decode(words)),
            GuestSampler::Id(_) => SamplerLevels::default(),
        };
        let mut state = SamplerState { levels: levels.into(), has_custom_border: false, border: [0; 4] };
        if let Some(describe) = self.sampler {
            // SAFETY: the contract.
            unsafe { describe(self.context, &sampler.into(), &mut state) };
        }
        pipeline::SamplerState {
            levels: state.levels.into(),
            custom_border: state.has_custom_border.then_some(state.border),
        }
    }
}
