//! Writes a case that the runner has made.

use std::fs;
use std::path::{Path, PathBuf};

use shaderlift_corpus::extract::Extracted;
use shaderlift_host::library::format::checksum;

use super::{Case, FILE_NAME};
use crate::error::{Error, Result};

/// A longer pool gets a file of its own.
const MAX_INLINE_BYTES: usize = 64 << 10;

impl Case {
    /// Writes the case, with a shader for each of its programs, into a new folder within `parent`. Returns that folder.
    ///
    /// The folder is named for the last shader's key and for the case's content. So one that is there already holds this
    /// case or someone's edit of it, and is left alone.
    pub(crate) fn save(mut self, parent: &Path, shaders: &[&Extracted]) -> Result<PathBuf> {
        let mut files: Vec<(String, Vec<u8>)> = Vec::new();
        for (index, pool) in self.memory.iter_mut().enumerate().filter(|(_, pool)| pool.data.len() > MAX_INLINE_BYTES) {
            let name = pool.file.insert(format!("pool-{index}.bin"));
            files.push((name.clone(), std::mem::take(&mut pool.data.0)));
        }
        for (program, shader) in self.programs.iter_mut().zip(shaders) {
            let [code, sidecar] = shader.file_names();
            program.file = code;
            program.sidecar = Some(sidecar);
        }
        let failed = |why: &dyn std::fmt::Display| Error::Unwritten(format!("a case into {parent:?}: {why}"));
        files.push((FILE_NAME.into(), serde_json::to_vec_pretty(&self).map_err(|why| failed(&why))?));

        let mut sums: Vec<u64> = files.iter().map(|(_, bytes)| checksum(bytes)).collect();
        sums.push(checksum(&serde_json::to_vec(shaders).map_err(|why| failed(&why))?));
        let content = checksum(&sums.into_iter().flat_map(u64::to_le_bytes).collect::<Vec<u8>>());
        let key = self.programs.last().and_then(|program| program.file.split('.').next()).unwrap_or_default();
        let folder = parent.join(format!("{key}-{:08x}", content as u32));
        if folder.exists() {
            return Ok(folder);
        }

        // The folder appears whole or not at all.
        fs::create_dir_all(parent).map_err(|why| failed(&why))?;
        let partial = tempfile::tempdir_in(parent).map_err(|why| failed(&why))?;
        let inner = partial.path().join("case");
        for shader in shaders {
            shader.write(&inner).map_err(|why| failed(&why))?;
        }
        for (name, bytes) in files {
            fs::write(inner.join(name), bytes).map_err(|why| failed(&why))?;
        }
        match fs::rename(&inner, &folder) {
            Err(why) if !folder.exists() => Err(failed(&why)),
            _ => Ok(folder),
        }
    }
}
