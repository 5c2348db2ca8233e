//! Holds what a stream unpacks to: in memory while it is small, and then in a temporary file.

use std::fs::File;
use std::io::{self, Write};

use crate::containers::fault::{Fault, Parsed};
use crate::containers::region::Region;

const MAX_MEMORY_BYTES: usize = 64 << 20;

pub(super) enum Spool {
    Memory(Vec<u8>),
    /// The file has no name, so it is gone when the process ends, however that happens.
    Disk(File),
}

impl Spool {
    pub fn append(&mut self, piece: &[u8]) -> Parsed<()> {
        match self {
            Self::Memory(bytes) if bytes.len() + piece.len() <= MAX_MEMORY_BYTES => {
                bytes.try_reserve(piece.len())?;
                bytes.extend_from_slice(piece);
            }
            Self::Memory(bytes) => {
                let mut file = tempfile::tempfile().map_err(cannot_spool)?;
                file.write_all(bytes).map_err(cannot_spool)?;
                file.write_all(piece).map_err(cannot_spool)?;
                *self = Self::Disk(file);
            }
            Self::Disk(file) => file.write_all(piece).map_err(cannot_spool)?,
        }
        Ok(())
    }

    /// The first `length` bytes that were appended.
    pub fn region(&self, length: u64) -> Region<'_> {
        match self {
            Self::Memory(bytes) => Region::of(bytes).clipped(0, length),
            Self::Disk(file) => Region::over(file, length),
        }
    }
}

fn cannot_spool(error: io::Error) -> Fault {
    Fault::System(format!("it cannot be unpacked into the temporary folder {:?}: {error}", std::env::temp_dir()))
}
