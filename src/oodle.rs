//! Loads the user's own copy of the Oodle library, for `--oodle`.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::path::Path;
use std::{fs, ptr};

use anyhow::{Context, Result};
use libloading::Library;
use shaderlift_corpus::containers::Oodle;
use xxhash_rust::xxh3::xxh3_128;

/// `OodleLZ_Decompress`. It returns the number of bytes that it wrote, or 0 if it failed.
type Decompress = unsafe extern "C" fn(
    packed: *const u8,
    packed_bytes: isize,
    unpacked: *mut u8,
    unpacked_bytes: isize,
    is_fuzz_safe: i32,
    checks_crc: i32,
    verbosity: i32,
    dictionary: *mut c_void,
    dictionary_bytes: isize,
    callback: *const c_void,
    callback_data: *mut c_void,
    scratch: *mut c_void,
    scratch_bytes: isize,
    thread_phase: i32,
) -> isize;

/// A loaded library.
#[derive(Debug)]
pub struct OodleLibrary {
    decompress: Decompress,
    identity: u128,
    /// Keeps `decompress` mapped.
    _library: Library,
}

impl OodleLibrary {
    pub fn load(path: &Path) -> Result<Self> {
        let cannot = |verb: &str| format!("cannot {verb} the Oodle library {path:?}");
        let identity = xxh3_128(&fs::read(path).with_context(|| cannot("read"))?);
        // Given a bare name, the loader would search the system's folders and not this one.
        let absolute = std::path::absolute(path).with_context(|| cannot("read"))?;
        // SAFETY: loading runs the library's own code, which is what the user asked for by naming it.
        let library = unsafe { Library::new(absolute) }
            .with_context(|| format!("{}; it must be built for this system and processor", cannot("load")))?;
        // SAFETY: every release of Oodle 2 declares the function so.
        let decompress =
            unsafe { library.get::<Decompress>(b"OodleLZ_Decompress\0") }.with_context(|| cannot("use"))?;
        Ok(Self { decompress: *decompress, identity, _library: library })
    }
}

impl Oodle for OodleLibrary {
    fn decompress(&self, packed: &[u8], unpacked: &mut [u8]) -> bool {
        const YES: i32 = 1;
        const SILENT: i32 = 0;
        const ALL_PHASES: i32 = 3;
        let unpacked_bytes = unpacked.len().cast_signed();
        // SAFETY: both buffers are valid for their lengths, and a fuzz-safe decoder stays within them on any input.
        // Without scratch memory it allocates its own, so threads may call it at the same time.
        let written = unsafe {
            (self.decompress)(
                packed.as_ptr(),
                packed.len().cast_signed(),
                unpacked.as_mut_ptr(),
                unpacked_bytes,
                YES,
                YES,
                SILENT,
                ptr::null_mut(),
                0,
                ptr::null(),
                ptr::null_mut(),
                ptr::null_mut(),
                0,
                ALL_PHASES,
            )
        };
        written == unpacked_bytes
    }

    fn identity(&self) -> u128 {
        self.identity
    }
}
