//! The folder in which the tools work. Each result is a file named by all that it depends on, and appears by rename.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{fs, slice};

use sha2::{Digest, Sha256};
use tempfile::TempPath;

use super::{Request, Tools, tools};
use crate::{Error, Result, locked};

/// A file's name in the workshop, or a tool's complaint.
pub(super) type Made = Result<String, String>;

pub(super) struct Workshop<'a> {
    request: &'a Request,
    versions: String,
    folder: PathBuf,
    used: Mutex<HashSet<String>>,
    compiled: AtomicUsize,
}

impl<'a> Workshop<'a> {
    pub fn open(request: &'a Request, tools: &Tools) -> Result<Self> {
        let cache = request.cache.clone().unwrap_or_else(|| request.folder.join("cache"));
        let folder = cache.join(request.platform().to_string());
        let folder =
            fs::create_dir_all(&folder).and_then(|()| folder.canonicalize()).map_err(Error::writing(&cache))?;
        Ok(Self { request, versions: tools.to_string(), folder, used: Mutex::default(), compiled: 0.into() })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// The shaders and pipelines that the tools have compiled.
    pub fn compiled(&self) -> usize {
        self.compiled.load(Relaxed)
    }

    /// `known` may have the result from elsewhere. A failure is not remembered, since a full disk looks the same.
    pub fn metallib<'s>(&self, source: &[u8], version: u32, known: impl FnOnce() -> Option<&'s [u8]>) -> Result<Made> {
        let compile = self.request.compile(version);
        self.make(self.name(&compile, source, "metallib"), |output| {
            if let Some(bytes) = known() {
                return fs::write(output, bytes).map(Ok);
            }
            let source = self.scratch("metal", source)?;
            let air = self.scratch("air", &[])?;
            let result = match self.run(&compile, &source, &air)? {
                Ok(()) => self.run(&self.request.link(), &air, output)?,
                Err(complaint) => Err(complaint.replace(&*source.to_string_lossy(), "source")),
            };
            Ok(result.inspect(|()| _ = self.compiled.fetch_add(1, Relaxed)))
        })
    }

    /// The piece of an archive that a script of so many `pipelines` gives. A group that failed once is not tried
    /// again, since its halves give the same pipelines.
    pub fn piece(&self, script: &str, pipelines: usize, gpu: &str) -> Result<Made> {
        let lower = self.request.lower(gpu);
        let marker = self.path(&self.name(&lower, script.as_bytes(), "halved"));
        if pipelines > 1 && marker.exists() {
            return Ok(Err("its group failed before".into()));
        }
        self.make(self.name(&lower, script.as_bytes(), "mtl4a"), |output| {
            let result = self.run(&lower, &self.scratch("mtl4-json", script.as_bytes())?, output)?;
            match result {
                Ok(()) => _ = self.compiled.fetch_add(pipelines, Relaxed),
                Err(_) => fs::write(&marker, "")?,
            }
            Ok(result)
        })
    }

    /// Joins pieces, which are names in the workshop or whole paths. None give no file.
    pub fn pack(&self, pieces: &[PathBuf]) -> Result<Option<TempPath>> {
        if pieces.is_empty() {
            return Ok(None);
        }
        let output = self.scratch("mtl4a", &[]).map_err(Error::writing(&self.folder))?;
        let packed = tools::run(&self.request.pack(), pieces, &output, &self.folder, self.request.time_limit);
        packed.map_err(Error::writing(&self.folder))?.map_err(|why| Error::Refused(crate::escape(&why).into()))?;
        Ok(Some(output))
    }

    /// Removes the results that this run did not use, unless the cache is shared.
    pub fn prune(&self) {
        let used = locked(&self.used);
        let files = self.folder.read_dir().into_iter().flatten().flatten().filter(|_| self.request.cache.is_none());
        for file in files {
            let name = file.file_name().to_string_lossy().into_owned();
            // Another run may be using a scratch file.
            if !used.contains(&name) && !name.starts_with(SCRATCH) {
                let _ = fs::remove_file(file.path());
            }
        }
    }

    fn name(&self, arguments: &[String], input: &[u8], extension: &str) -> String {
        let hash = Sha256::new().chain_update(format!("{}\n{}\n", self.versions, arguments.join(" ")));
        let name = format!("{}.{extension}", hex::encode(&hash.chain_update(input).finalize()[..16]));
        locked(&self.used).insert(name.clone());
        name
    }

    fn make(&self, name: String, make: impl FnOnce(&Path) -> io::Result<Result<(), String>>) -> Result<Made> {
        let path = self.path(&name);
        if path.metadata().is_ok_and(|file| file.len() > 0) {
            return Ok(Ok(name));
        }
        let attempt = || -> io::Result<Made> {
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
        let mut file =
            tempfile::Builder::new().prefix(SCRATCH).suffix(&format!(".{extension}")).tempfile_in(&self.folder)?;
        file.write_all(content).map(|()| file.into_temp_path())
    }

    fn run(&self, arguments: &[String], input: &Path, output: &Path) -> io::Result<Result<(), String>> {
        tools::run(arguments, slice::from_ref(&input), output, &self.folder, self.request.time_limit)
    }
}

const SCRATCH: &str = "scratch-";
