//! Finding a library's pipeline archive.

use std::ffi::{CString, c_char};
use std::ptr;

use shaderlift_host::library::archive::{self, Platform};
use shaderlift_host::staged::Kernel;
use shaderlift_host::variants::LibraryStack;

use crate::boundary::{self, Bytes, required};
use crate::library::Library;
use crate::shader::Shader;
use crate::status::{Result, Status};

/// A system of Apple's that archives are made for.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum Os {
    /// macOS.
    Macos = 1,
    /// iOS.
    Ios = 2,
}

/// What `shaderlift archive` compiled for one platform.
pub struct Archive {
    info: ArchiveInfo,
    file: archive::Archive,
    library: LibraryStack,
    _metal_parts: (Vec<CString>, Vec<*const c_char>),
}

/// What a host needs of an archive.
#[repr(C)]
pub struct ArchiveInfo {
    /// For `VkPipelineCacheCreateInfo`.
    pub vulkan_cache: Bytes,
    /// The `SHADERLIFT_FEATURE_` bits that the archive's device was made with. Make yours alike.
    pub vulkan_features: u64,
    /// The length of each image heap in its pipeline layout.
    pub vulkan_heap_images: u32,
    /// The length of the sampler heap in that layout.
    pub vulkan_heap_samplers: u32,
    /// The first of `metal_parts`, or null if there are none.
    pub metal_pipelines: *const c_char,
    /// The paths of the Metal 4 archives for this GPU. Each pipeline is in one of them.
    pub metal_parts: *const *const c_char,
    /// The length of `metal_parts`, which is at most 1 unless the pipelines take gigabytes.
    pub metal_part_count: usize,
}

impl Archive {
    fn open(library: Option<&Library>, platform: &Platform, gpu: Option<&str>) -> Result<Self> {
        let library = required(library)?;
        let file = archive::Archive::find(&library.folder, library.stack.main(), platform)?
            .ok_or_else(|| Status::NotFound.because(format_args!("the library has no archive for {platform}")))?;
        let parts = gpu.map(|gpu| file.metal_parts(gpu)).unwrap_or_default().into_iter();
        let paths: Vec<_> = parts.flat_map(|path| CString::new(path.into_os_string().into_encoded_bytes())).collect();
        let pointers: Vec<_> = paths.iter().map(|path| path.as_ptr()).collect();
        let setup = file.vulkan_setup();
        let info = ArchiveInfo {
            // The archive keeps these bytes on the heap, where they do not move.
            vulkan_cache: Bytes::of(file.vulkan_cache()?),
            vulkan_features: setup.features.bits(),
            vulkan_heap_images: setup.heap_images,
            vulkan_heap_samplers: setup.heap_samplers,
            metal_pipelines: pointers.first().copied().unwrap_or(ptr::null()),
            metal_parts: pointers.as_ptr(),
            metal_part_count: pointers.len(),
        };
        Ok(Self { info, file, library: library.stack.clone(), _metal_parts: (paths, pointers) })
    }

    fn metallib(&self, shader: &Shader) -> Result<Bytes> {
        let is_kernel = Kernel::ALL.iter().any(|kernel| kernel.key() == shader.key);
        let variant = if is_kernel { Some(0) } else { self.library.variant_in_main(shader) };
        let metallib = variant.map(|variant| self.file.metallib(shader.key, variant)).transpose()?.flatten();
        metallib
            .map(Bytes::of)
            .ok_or_else(|| Status::NotFound.because(format_args!("the archive lacks shader {}", shader.key)))
    }
}

/// Opens the archive for a device, given by the fields of `VkPhysicalDeviceProperties`. The UUID has 16 bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_archive_open_vulkan(
    library: Option<&Library>,
    vendor_id: u32,
    device_id: u32,
    driver_version: u32,
    pipeline_cache_uuid: *const u8,
    archive: *mut *mut Archive,
) -> Status {
    // SAFETY: the contract.
    unsafe {
        boundary::opening(archive, || {
            let uuid = *required(pipeline_cache_uuid.cast::<[u8; 16]>().as_ref())?;
            Archive::open(library, &Platform::vulkan(vendor_id, device_id, driver_version, uuid), None)
        })
    }
}

/// Opens the archive for a `ShaderliftOs` and its major version. `gpu` is a family such as "g13g", with or without
/// "applegpu_" before it, or null for the metallibs alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_archive_open_metal(
    library: Option<&Library>,
    os: u32,
    major_version: u32,
    gpu: *const c_char,
    archive: *mut *mut Archive,
) -> Status {
    let platform = || match os {
        _ if os == Os::Macos as u32 => Ok(Platform::macos(major_version)),
        _ if os == Os::Ios as u32 => Ok(Platform::ios(major_version)),
        _ => Err(Status::InvalidArgument.because(format_args!("there is no OS {os}"))),
    };
    // SAFETY: the contract.
    unsafe {
        boundary::opening(archive, || {
            Archive::open(library, &platform()?, boundary::text(gpu)?.map(|gpu| gpu.trim_start_matches("applegpu_")))
        })
    }
}

/// Closes an archive. The bytes that it gave out are no longer valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_archive_close(archive: *mut Archive) {
    // SAFETY: the contract.
    unsafe { boundary::close(archive) }
}

/// Returns what a host needs of an archive.
#[unsafe(no_mangle)]
pub extern "C" fn shaderlift_archive_info(archive: Option<&Archive>) -> Option<&ArchiveInfo> {
    archive.map(|archive| &archive.info)
}

/// Gives a shader's compiled Metal library, which the archive owns. A shader from an overlay, from a translator or
/// from another opening of the library has none, so compile its MSL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_archive_metallib(
    archive: Option<&Archive>,
    shader: Option<&Shader>,
    metallib: *mut Bytes,
) -> Status {
    // SAFETY: the contract.
    unsafe { boundary::giving(metallib, || required(archive)?.metallib(required(shader)?)) }
}
