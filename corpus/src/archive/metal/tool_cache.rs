//! The folder in which Apple's tools work. Each result is a file that is named by all that it depends on.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use sha2::{Digest, Sha256};
use tempfile::TempPath;

use super::{Request, Tools, tools};
use crate::sync::locked;
use crate::{Error, Result, text};

const METALLIB: &str = "metallib";
const PIECE: &str = "mtl4a";
/// An empty file with this extension marks a group that was bisected.
const BISECTED: &str = "halved";
/// How much of a hash a result's name has.
const NAME_BYTES: usize = 16;

/// The name of a file in the cache, or the tool's complaint.
pub(super) type ToolOutput = Result<String, String>;

pub(super) struct ToolCache<'a> {
    request: &'a Request,
    versions: String,
    folder: PathBuf,
    used: Mutex<HashSet<String>>,
    compiled: AtomicUsize,
}

impl<'a> ToolCache<'a> {
    pub fn open(request: &'a Request, tools: &Tools) -> Result<Self> {
        let cache = request.cache.clone().unwrap_or_else(|| request.folder.join("cache"));
        let folder = cache.join(request.platform().to_string());
        fs::create_dir_all(&folder).map_err(Error::writing(&cache))?;
        let folder = folder.canonicalize().map_err(Error::writing(&cache))?;
        Ok(Self { request, versions: tools.to_string(), folder, used: Mutex::default(), compiled: 0.into() })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// How many shaders and pipelines the tools have compiled.
    pub fn compiled(&self) -> usize {
        self.compiled.load(Relaxed)
    }

    /// Compiles a shader, unless the cache has the result or `known` returns it.
    ///
    /// A failure is not remembered, since a full disk looks the same.
    pub fn metallib(&self, source: &[u8], version: u32, known: impl FnOnce() -> Option<Vec<u8>>) -> Result<ToolOutput> {
        let compile = self.request.compile(version);
        self.get_or_make(self.name(&compile, source, METALLIB), |output| {
            if let Some(bytes) = known() {
                return fs::write(output, bytes).map(Ok);
            }
            let source = self.scratch("metal", source)?;
            let air = self.scratch("air", &[])?;
            if let Err(complaint) = self.run(&compile, &source, &air)? {
                return Ok(Err(complaint.replace(&*source.to_string_lossy(), "source")));
            }
            let linked = self.run(&self.request.link(), &air, output)?;
            if linked.is_ok() {
                self.compiled.fetch_add(1, Relaxed);
            }
            Ok(linked)
        })
    }

    /// Lowers a script of so many `pipelines` to a piece of an archive.
    ///
    /// A group that failed once is not tried again. Whatever the cause was, its halves give the same pipelines.
    pub fn piece(&self, script: &str, pipelines: usize, gpu: &str) -> Result<ToolOutput> {
        let lower = self.request.lower(gpu);
        let marker = self.path(&self.name(&lower, script.as_bytes(), BISECTED));
        if pipelines > 1 && marker.exists() {
            return Ok(Err("its group failed before".into()));
        }
        self.get_or_make(self.name(&lower, script.as_bytes(), PIECE), |output| {
            let lowered = self.run(&lower, &self.scratch("mtl4-json", script.as_bytes())?, output)?;
            if lowered.is_ok() {
                self.compiled.fetch_add(pipelines, Relaxed);
            } else {
                fs::write(&marker, "")?;
            }
            Ok(lowered)
        })
    }

    /// The size of a piece, which is a name in the cache or a whole path.
    pub fn size_of(&self, piece: &Path) -> Result<u64> {
        let path = self.folder.join(piece);
        Ok(path.metadata().map_err(Error::reading(&path))?.len())
    }

    /// Joins pieces, each of which is a name in the cache or a whole path.
    pub fn pack(&self, pieces: &[PathBuf]) -> Result<TempPath> {
        let output = self.scratch(PIECE, &[]).map_err(Error::writing(&self.folder))?;
        let packed = tools::run(&self.request.pack(), pieces, &output, &self.folder, self.request.time_limit);
        packed.map_err(Error::writing(&self.folder))?.map_err(|why| Error::Refused(text::escape(&why).into()))?;
        Ok(output)
    }

    /// Removes the results that this run did not use. Files of any other name are not ours, or are another run's.
    pub fn remove_unused(&self) {
        let used = locked(&self.used);
        for file in self.folder.read_dir().into_iter().flatten().flatten() {
            let name = file.file_name().to_string_lossy().into_owned();
            let is_result = name.split_once('.').is_some_and(|(stem, extension)| {
                [METALLIB, PIECE, BISECTED].contains(&extension)
                    && hex::decode_to_slice(stem, &mut [0; NAME_BYTES]).is_ok()
            });
            if is_result && !used.contains(&name) {
                // What cannot be removed costs only room.
                let _ = fs::remove_file(file.path());
            }
        }
    }

    /// Returns the name of a result, and notes that this run uses it.
    fn name(&self, arguments: &[String], input: &[u8], extension: &str) -> String {
        let hash = Sha256::new().chain_update(format!("{}\n{}\n", self.versions, arguments.join(" ")));
        let name = format!("{}.{extension}", hex::encode(&hash.chain_update(input).finalize()[..NAME_BYTES]));
        locked(&self.used).insert(name.clone());
        name
    }

    /// `make` writes into a scratch file, which gets its name only once it is whole.
    fn get_or_make(
        &self,
        name: String,
        make: impl FnOnce(&Path) -> io::Result<Result<(), String>>,
    ) -> Result<ToolOutput> {
        let path = self.path(&name);
        if path.metadata().is_ok_and(|file| file.len() > 0) {
            return Ok(Ok(name));
        }
        let attempt = || -> io::Result<ToolOutput> {
            let output = self.scratch(name.rsplit('.').next().unwrap_or_default(), &[])?;
            if let Err(complaint) = make(&output)? {
                return Ok(Err(complaint));
            }
            // Nothing checks the file later, so a crash must not leave it cut short.
            fs::File::open(&output)?.sync_data()?;
            output.persist(&path)?;
            Ok(Ok(name.clone()))
        };
        attempt().map_err(Error::writing(&self.folder))
    }

    fn scratch(&self, extension: &str, content: &[u8]) -> io::Result<TempPath> {
        let suffix = format!(".{extension}");
        let mut file = tempfile::Builder::new().prefix("scratch-").suffix(&suffix).tempfile_in(&self.folder)?;
        file.write_all(content)?;
        Ok(file.into_temp_path())
    }

    fn run(&self, arguments: &[String], input: &Path, output: &Path) -> io::Result<Result<(), String>> {
        tools::run(arguments, &[input], output, &self.folder, self.request.time_limit)
    }
}
