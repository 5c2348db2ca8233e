//! Writes the file that `shaderlift_host::library::archive` reads: a library whose parts are an archive's.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use shaderlift_host::library::archive::{self, Archive, FOLDER, OWN_KEY, Platform, fact};
use shaderlift_host::library::format::{self, Blob};
use shaderlift_host::library::{Entry, Key, Library, Part};

use crate::files::{self, Publication};
use crate::library::{EntrySource, Layout};
use crate::{Error, Result};

/// An archive that is not yet written. Its entries are stored uncompressed, so that a host can use them as they are.
pub(super) struct Contents<'a> {
    library: &'a Library,
    platform: &'a Platform,
    facts: String,
    entries: Vec<(Entry, Source)>,
    /// The files in Apple's own format: the name that each gets beside the archive, and where it is now.
    metal_parts: Vec<(PathBuf, PathBuf)>,
}

/// Where an entry's bytes are until they are written.
pub(super) enum Source {
    Memory(Vec<u8>),
    File(PathBuf),
}

impl EntrySource for Source {
    fn fetch(&self, _: &Entry, stored: &mut [u8]) -> io::Result<()> {
        match self {
            Self::Memory(bytes) => bytes.as_slice().read_exact(stored),
            Self::File(path) => File::open(path)?.read_exact(stored),
        }
    }
}

impl<'a> Contents<'a> {
    pub fn new(library: &'a Library, platform: &'a Platform) -> Self {
        let mut contents =
            Self { library, platform, facts: String::new(), entries: Vec::new(), metal_parts: Vec::new() };
        contents.add_fact(fact::PLATFORM, platform);
        contents.add_fact(fact::LIBRARY, library.id());
        contents
    }

    pub fn add_fact(&mut self, name: &str, value: impl ToString) {
        self.facts += &format!("{name}={}\n", value.to_string().replace(char::is_control, " "));
    }

    /// Vulkan has one list, and Metal has one for each GPU.
    pub fn add_pipelines(&mut self, list: u16, mut ids: Vec<u64>) -> Result<()> {
        ids.sort_unstable();
        let bytes = ids.into_iter().flat_map(u64::to_le_bytes).collect();
        self.add(OWN_KEY, list, Part::PipelineList, Source::Memory(bytes))
    }

    pub fn add_metal_parts(&mut self, gpu: &str, files: &[impl AsRef<Path>]) {
        self.add_fact(&format!("{}{gpu}", fact::PARTS_OF), files.len());
        for (part, file) in files.iter().enumerate() {
            let name = archive::metal_part_beside(Path::new(&self.platform.file_name()), gpu, part);
            self.metal_parts.push((name, file.as_ref().into()));
        }
    }

    pub fn add(&mut self, key: Key, variant: u16, part: Part, source: Source) -> Result<()> {
        let describe = |bytes: &[u8]| Some(Blob::describe(bytes, u32::try_from(bytes.len()).ok()?));
        let blob = match &source {
            Source::Memory(bytes) => describe(bytes),
            Source::File(path) => describe(&fs::read(path).map_err(Error::reading(path))?),
        };
        let blob = blob.ok_or_else(|| {
            Error::Refused("an entry of an archive holds at most 4 GiB; keep the game's shards apart".into())
        })?;
        self.entries.push((Entry::new(key, variant, part, 0, blob), source));
        Ok(())
    }

    /// Replaces the platform's archive beside the library in `folder`, whole or not at all.
    pub fn publish(mut self, folder: &Path) -> Result<()> {
        let facts = std::mem::take(&mut self.facts).into_bytes();
        self.add(OWN_KEY, 0, Part::ArchiveFacts, Source::Memory(facts))?;
        let folder = folder.join(FOLDER);
        let name = self.platform.file_name();
        let path = folder.join(&name);
        let mut publication = Publication::begin(&folder)?;

        // The earlier archive is the record of which files in Apple's format we wrote beside it.
        files::ensure_replaceable(&path, |head| head.starts_with(format::MAGIC))?;
        let earlier = Archive::open(&path);
        let mut outdated: Vec<PathBuf> =
            earlier.iter().flat_map(|earlier| earlier.gpus().flat_map(|gpu| earlier.named_parts(gpu))).collect();
        let is_earlier_damaged = earlier.is_err() && path.exists();

        let layout = Layout::new(self.library.stamp(), self.library.assumed_host(), self.entries, Vec::new());
        // Later formats differ only in their codecs, and an archive uses none.
        publication.stage(&name, |out| layout.in_format(1).write(out))?;
        for (name, file) in &self.metal_parts {
            let beside = folder.join(name);
            files::ensure_replaceable(&beside, |_| is_earlier_damaged || outdated.contains(&beside))?;
            outdated.retain(|earlier| *earlier != beside);
            publication.stage(&name.to_string_lossy(), |out| io::copy(&mut File::open(file)?, out).map(drop))?;
        }
        for file in outdated {
            if file.exists() {
                fs::remove_file(&file).map_err(Error::writing(&file))?;
            }
        }
        publication.commit()
    }
}
