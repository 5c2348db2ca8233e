//! Pages of this process, at an address of the system's choice or at a guest's own.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::error::{Error, Result};
use crate::memory::{GuestMemory, Run};

/// Anonymous pages that shaders reach by address.
pub(crate) struct Mapping {
    start: *mut u8,
    length: usize,
}

impl Mapping {
    /// A copy of `bytes`, at `address` if one is given.
    pub fn new(address: Option<u64>, bytes: &[u8]) -> Result<Self> {
        let mut mapping = Self::zeroed(address, bytes.len())?;
        mapping.write(0, bytes);
        Ok(mapping)
    }

    #[cfg(unix)]
    pub fn zeroed(address: Option<u64>, length: usize) -> Result<Self> {
        let hint = address.unwrap_or(0) as *mut libc::c_void;
        let length = length.max(1);
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: without MAP_FIXED the address is only a hint, so nothing that is mapped can be replaced.
        let start = unsafe { libc::mmap(hint, length, protection, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(Error::Failed(format!("mapping {length} bytes: {}", std::io::Error::last_os_error())));
        }
        let mapping = Self { start: start.cast(), length };
        if let Some(address) = address.filter(|address| *address != mapping.address()) {
            return Err(Error::Refused(format!(
                "direct mode needs address {address:#x}, which this process cannot map"
            )));
        }
        Ok(mapping)
    }

    #[cfg(not(unix))]
    pub fn zeroed(_address: Option<u64>, _length: usize) -> Result<Self> {
        Err(Error::Refused("placing memory at a chosen address needs a Unix system".into()))
    }

    pub fn address(&self) -> u64 {
        self.start as u64
    }

    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        // SAFETY: the mapping is writable for its length, and no shader runs while it is borrowed.
        let all = unsafe { std::slice::from_raw_parts_mut(self.start, self.length) };
        all[offset..][..bytes.len()].copy_from_slice(bytes);
    }

    /// No shader may run while they are borrowed.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the mapping is readable for its length.
        unsafe { std::slice::from_raw_parts(self.start, self.length) }
    }
}

#[cfg(unix)]
impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: these are the pages that `new` mapped.
        unsafe { libc::munmap(self.start.cast(), self.length) };
    }
}

/// Guest memory at its own addresses, as direct mode needs it.
pub(crate) struct DirectMemory {
    pub runs: Vec<Mapping>,
    /// Cases use the same addresses, so they take turns. It is released after the runs are unmapped.
    _turn: MutexGuard<'static, ()>,
}

impl DirectMemory {
    pub fn new(memory: &GuestMemory) -> Result<Self> {
        static ADDRESS_SPACE: Mutex<()> = Mutex::new(());
        let turn = ADDRESS_SPACE.lock().unwrap_or_else(PoisonError::into_inner);
        let place = |run: &Run| Mapping::new(Some(run.address), &run.bytes);
        Ok(Self { runs: memory.runs.iter().map(place).collect::<Result<_>>()?, _turn: turn })
    }
}
