//! Pages of this process, at an address of the system's choice or at a guest's own.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::error::{Error, Result};

/// Anonymous pages that shaders reach by address.
pub(crate) struct Mapping {
    start: *mut u8,
    length: usize,
}

impl Mapping {
    /// A copy of `bytes`, at `address`.
    pub fn new(address: u64, bytes: &[u8]) -> Result<Self> {
        let mut mapping = Self::zeroed(Some(address), bytes.len())?;
        mapping.bytes_mut()[..bytes.len()].copy_from_slice(bytes);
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

    /// No shader may run while they are borrowed.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the mapping is writable for its length.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.length) }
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
        // SAFETY: these are the pages that `zeroed` mapped.
        unsafe { libc::munmap(self.start.cast(), self.length) };
    }
}

/// The right to map guest memory at its own addresses, as direct mode needs it. Cases use the same ones, so they take turns.
pub(crate) struct AddressSpace {
    _turn: MutexGuard<'static, ()>,
}

impl AddressSpace {
    /// Keep it until the pages are unmapped.
    pub fn take() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        Self { _turn: TURN.lock().unwrap_or_else(PoisonError::into_inner) }
    }
}
