//! Writes the file that `shaderlift_host::library::archive` reads: a library of other parts.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use shaderlift_host::library::archive::{self, FOLDER, OWN_KEY, Platform, fact};
use shaderlift_host::library::format::Blob;
use shaderlift_host::library::{Entry, Key, Library, Part};

use crate::output::library::Layout;
use crate::output::publish::Publication;
use crate::{Error, Result};

/// An archive that is not yet written. Entries are stored as they are, so that a host can use them in place.
pub struct Contents<'a> {
    library: &'a Library,
    platform: &'a Platform,
    facts: String,
    entries: Vec<(Entry, Source<'a>)>,
    /// Each GPU's Metal archive, if it has pipelines.
    beside: Vec<(String, Option<PathBuf>)>,
}

/// Where an entry's bytes are until they are written.
#[derive(Clone)]
pub(super) enum Source<'a> {
    Memory(Cow<'a, [u8]>),
    File(PathBuf),
}

impl Source<'_> {
    pub fn read(&self) -> io::Result<Cow<'_, [u8]>> {
        match self {
            Self::Memory(bytes) => Ok(Cow::Borrowed(bytes)),
            Self::File(path) => std::fs::read(path).map(Cow::Owned),
        }
    }
}

impl<'a> Contents<'a> {
    pub fn new(library: &'a Library, platform: &'a Platform) -> Self {
        let mut contents = Self { library, platform, facts: String::new(), entries: Vec::new(), beside: Vec::new() };
        contents.add_fact(fact::PLATFORM, platform);
        contents.add_fact(fact::LIBRARY, archive::library_id(library));
        contents
    }

    pub fn add_fact(&mut self, name: &str, value: impl ToString) {
        self.facts.extend([name, "=", &value.to_string().replace(char::is_control, " "), "\n"]);
    }

    pub fn add_pipelines(&mut self, list: u16, mut ids: Vec<u64>) -> Result<()> {
        ids.sort_unstable();
        let bytes = ids.into_iter().flat_map(u64::to_le_bytes).collect();
        self.add(OWN_KEY, list, Part::PipelineList, Source::Memory(bytes))
    }

    pub fn add_vulkan_cache(&mut self, data: Vec<u8>) -> Result<()> {
        self.add(OWN_KEY, 0, Part::VulkanCache, Source::Memory(data.into()))
    }

    pub(super) fn add_metal_pipelines(&mut self, gpu: &str, file: Option<PathBuf>) {
        self.beside.push((gpu.into(), file));
    }

    pub(super) fn add(&mut self, key: Key, variant: u16, part: Part, source: Source<'a>) -> Result<()> {
        let bytes = source.read().map_err(|error| Error::Refused(format!("cannot read back shader {key}: {error}")))?;
        let length = u32::try_from(bytes.len()).map_err(|_| {
            Error::Refused("an entry of an archive holds at most 4 GiB; keep the game's shards apart".into())
        })?;
        let blob = Blob::describe(&bytes, length);
        self.entries.push((Entry::new(key, variant, part, 0, blob), source));
        Ok(())
    }

    /// Replaces the platform's archive beside the library in `folder`, whole or not at all.
    pub fn publish(mut self, folder: &Path) -> Result<()> {
        let facts = std::mem::take(&mut self.facts).into_bytes();
        self.add(OWN_KEY, 0, Part::ArchiveFacts, Source::Memory(facts.into()))?;
        let folder = folder.join(FOLDER);
        let name = self.platform.file_name();
        let mut publication = Publication::begin(&folder)?;
        let layout = Layout::new(self.library.stamp(), self.entries, Vec::new());
        publication.stage(&name, |out| {
            layout.write(out, |_, source, stored| source.read().map(|bytes| bytes.as_ref().clone_into(stored)))
        })?;
        for (gpu, file) in &self.beside {
            let beside = archive::metal_pipelines_beside(Path::new(&name), gpu);
            match file {
                Some(file) => publication.stage(&beside.to_string_lossy(), |out| {
                    io::copy(&mut File::open(file)?, out).and_then(|_| out.flush())
                })?,
                None => _ = std::fs::remove_file(folder.join(beside)),
            }
        }
        publication.commit()
    }
}
