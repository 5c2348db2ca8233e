//! Reads what `shaderlift archive` compiled for one platform. `docs/archives.md` gives the format.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{fmt, io};

use super::{Entry, Error, Key, Library, Part, format};
use crate::reflection::Features;

/// The folder beside a library that holds its archives.
#[doc(hidden)]
pub const FOLDER: &str = "archive";
/// The key of the entries that belong to no shader.
#[doc(hidden)]
pub const OWN_KEY: Key = Key(0);

/// The names of an archive's facts.
#[doc(hidden)]
pub mod fact {
    pub const PLATFORM: &str = "platform";
    pub const LIBRARY: &str = "library";
    pub const TOOLS: &str = "tools";
    pub const DEVICE: &str = "device";
    pub const FEATURES: &str = "features";
    pub const HEAP_IMAGES: &str = "heap_images";
    pub const HEAP_SAMPLERS: &str = "heap_samplers";
    pub const GPUS: &str = "gpus";
    /// The name of a GPU follows this.
    pub const PARTS_OF: &str = "parts_of_";
}

/// What an archive is made for. It prints as the stem of that archive's file name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Platform(String);

impl Platform {
    /// A Vulkan device and its driver, from the fields of `VkPhysicalDeviceProperties`.
    pub fn vulkan(vendor_id: u32, device_id: u32, driver_version: u32, pipeline_cache_uuid: [u8; 16]) -> Self {
        let uuid = u128::from_be_bytes(pipeline_cache_uuid);
        Self(format!("vulkan-{vendor_id:04x}-{device_id:04x}-{driver_version:08x}-{uuid:032x}"))
    }

    /// Every Mac that runs this major version of macOS.
    pub fn macos(major_version: u32) -> Self {
        Self(format!("metal-macos{major_version}"))
    }

    /// Every device that runs this major version of iOS.
    pub fn ios(major_version: u32) -> Self {
        Self(format!("metal-ios{major_version}"))
    }

    #[doc(hidden)]
    pub fn file_name(&self) -> String {
        format!("{self}.shl")
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// What a Vulkan host must have in common with its archive, since drivers hash it into their keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct VulkanSetup {
    /// The features that the device was made with.
    pub features: Features,
    /// The length of each image heap, if `features` has the heaps.
    pub heap_images: u32,
    /// The length of the sampler heap.
    pub heap_samplers: u32,
}

impl VulkanSetup {
    /// The length of each heap, unless the user gives another.
    pub const DEFAULT_HEAP_LENGTH: u32 = 4096;
}

/// An open archive. It may be shared between threads.
pub struct Archive {
    path: PathBuf,
    entries: Library,
    facts: BTreeMap<String, String>,
    /// Each entry in order, with its bytes once they have been asked for.
    loaded: Vec<(Entry, OnceLock<Vec<u8>>)>,
}

impl Archive {
    /// The archive of `library`, whose file lies in `folder`, or `None` if none was made for `platform`.
    pub fn find(folder: impl AsRef<Path>, library: &Library, platform: &Platform) -> Result<Option<Self>, Error> {
        let archive = match Self::open(&folder.as_ref().join(FOLDER).join(platform.file_name())) {
            Err(Error::Io(error)) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            result => result?,
        };
        // A driver finds pipelines by their code, so its cache outlives a rebuild. Metallibs are found by key.
        let is_current = match archive.fact(fact::GPUS) {
            Some(_) => archive.is_of(library),
            None => archive.entries.stamp() == library.stamp(),
        };
        if !is_current || archive.fact(fact::PLATFORM) != Some(&platform.0) {
            return Err(Error::StaleArchive);
        }
        Ok(Some(archive))
    }

    /// For `VkPipelineCacheCreateInfo`. It is empty in an archive for Metal.
    pub fn vulkan_cache(&self) -> Result<&[u8], Error> {
        Ok(self.load(OWN_KEY, 0, Part::VulkanCache)?.unwrap_or_default())
    }

    /// How a Vulkan host must make its device and its layouts for the driver to find the archived pipelines.
    pub fn vulkan_setup(&self) -> VulkanSetup {
        let number = |name| self.fact(name).and_then(|digits| digits.parse::<u64>().ok()).unwrap_or(0);
        VulkanSetup {
            features: Features::from_bits_retain(number(fact::FEATURES)),
            heap_images: number(fact::HEAP_IMAGES) as u32,
            heap_samplers: number(fact::HEAP_SAMPLERS) as u32,
        }
    }

    /// A shader's compiled Metal library, or `None` if it did not compile.
    pub fn metallib(&self, key: Key, variant: u16) -> Result<Option<&[u8]>, Error> {
        self.load(key, variant, Part::Metallib)
    }

    /// The first of [`Self::metal_parts`], which is the only one unless the pipelines take gigabytes.
    pub fn metal_pipelines(&self, gpu: &str) -> Option<PathBuf> {
        self.metal_parts(gpu).into_iter().next()
    }

    /// The Metal 4 archives for a GPU such as `g13g`. Each pipeline is in one of them. There are none if any is missing.
    pub fn metal_parts(&self, gpu: &str) -> Vec<PathBuf> {
        let paths: Vec<_> = self.named_parts(gpu).collect();
        if paths.iter().all(|path| path.is_file()) { paths } else { Vec::new() }
    }

    /// The files that it says lie beside it for a GPU.
    #[doc(hidden)]
    pub fn named_parts(&self, gpu: &str) -> impl Iterator<Item = PathBuf> {
        let stated = self.fact(&format!("{}{gpu}", fact::PARTS_OF)).and_then(|count| count.parse::<u8>().ok());
        let count = if self.gpus().any(|known| known == gpu) { stated.unwrap_or(1) } else { 0 };
        (0..count.into()).map(move |part| metal_part_beside(&self.path, gpu, part))
    }

    #[doc(hidden)]
    pub fn open(path: &Path) -> Result<Self, Error> {
        let entries = Library::open(path).map_err(in_archive)?;
        let text = entries.get(OWN_KEY, 0, Part::ArchiveFacts).map_err(in_archive)?.ok_or(Error::DamagedArchive)?;
        let text = String::from_utf8_lossy(&text);
        let facts = text.lines().filter_map(|line| line.split_once('='));
        let facts = facts.map(|(name, value)| (name.into(), value.into())).collect();
        let loaded = entries.entries().map(|entry| (entry, OnceLock::new())).collect();
        Ok(Self { path: path.into(), entries, facts, loaded })
    }

    /// Whether it was made of this very library.
    #[doc(hidden)]
    pub fn is_of(&self, library: &Library) -> bool {
        self.entries.stamp() == library.stamp() && self.fact(fact::LIBRARY) == Some(&library.id())
    }

    #[doc(hidden)]
    pub fn fact(&self, name: &str) -> Option<&str> {
        self.facts.get(name).map(String::as_str)
    }

    #[doc(hidden)]
    pub fn gpus(&self) -> impl Iterator<Item = &str> {
        self.fact(fact::GPUS).unwrap_or_default().split_terminator(',')
    }

    /// The [`pipeline_id`] of each pipeline, in order: list 0 on Vulkan, and one for each GPU on Metal.
    #[doc(hidden)]
    pub fn pipelines(&self, list: u16) -> Result<Vec<u64>, Error> {
        let bytes = self.entries.get(OWN_KEY, list, Part::PipelineList).map_err(in_archive)?.unwrap_or_default();
        Ok(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
    }

    #[doc(hidden)]
    pub fn entries(&self) -> &Library {
        &self.entries
    }

    /// Reads an entry the first time, and keeps its bytes for as long as the archive is open.
    fn load(&self, key: Key, variant: u16, part: Part) -> Result<Option<&[u8]>, Error> {
        let place = |(entry, _): &(Entry, _)| (entry.key, entry.variant, entry.part);
        let Ok(index) = self.loaded.binary_search_by_key(&(key, variant, part), place) else { return Ok(None) };
        let (entry, slot) = &self.loaded[index];
        if let Some(bytes) = slot.get() {
            return Ok(Some(bytes));
        }
        let bytes = self.entries.read(entry).map_err(in_archive)?;
        Ok(Some(slot.get_or_init(|| bytes)))
    }
}

/// Names a pipeline by the [checksum](format::checksum) of each stage's code, in any order.
#[doc(hidden)]
pub fn pipeline_id(stages: impl IntoIterator<Item = u64>) -> u64 {
    stages.into_iter().fold(0, |sum, stage| sum.wrapping_add(format::checksum(&stage.to_le_bytes())))
}

#[doc(hidden)]
pub fn metal_part_beside(archive: &Path, gpu: &str, part: usize) -> PathBuf {
    archive.with_extension(if part == 0 { format!("{gpu}.mtl4a") } else { format!("{gpu}.{part}.mtl4a") })
}

/// An archive has a library's format, but building the library again would not mend it.
fn in_archive(error: Error) -> Error {
    match error {
        Error::NotALibrary | Error::Damaged(_) | Error::DamagedEntry(_) => Error::DamagedArchive,
        other => other,
    }
}
