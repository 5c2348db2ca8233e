//! Opening a library, and finding a shader in it.

use std::ffi::c_char;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use shaderlift_host::library::{self, Entry, Key, Part};
use shaderlift_host::reflection::{Assumption, DecodeError, Reflection};

use crate::boundary::{self, required};
use crate::shader::{self, Fact, Shader, Target};
use crate::status::{Failure, Result, Status};

const FILE_NAME: &str = "library.shl";

/// An open library, and any overlays on it.
pub struct Library {
    /// The main one first.
    layers: Vec<Arc<Layer>>,
    info: LibraryInfo,
}

/// One library file: the main one, or an overlay.
pub struct Layer {
    pub(crate) folder: PathBuf,
    pub(crate) entries: library::Library,
}

/// How a library was built.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct LibraryInfo {
    /// The version of the binding layout that its shaders were built for. Unless it is `SHADERLIFT_ABI_VERSION`, the
    /// library must be built again.
    pub abi_version: u32,
    /// A `SHADERLIFT_RAW_MEMORY_` value: lookup or direct.
    pub raw_memory: u32,
    /// The id of the chain that built it: 12 hex digits and a zero byte.
    pub chain: [c_char; 16],
}

impl Layer {
    fn open(path: &Path) -> Result<Arc<Self>> {
        let path = if path.is_dir() { path.join(FILE_NAME) } else { path.into() };
        let entries = library::Library::open(&path).map_err(|why| Failure::from(why).about(path.display()))?;
        Ok(Arc::new(Self { folder: path.with_file_name(""), entries }))
    }

    fn reflection(&self, code: &Entry, part: Part) -> Result<Reflection> {
        let bytes = self.entries.get(code.key, code.variant, part)?.unwrap_or_default();
        Reflection::decode(&bytes).map_err(|why| match why {
            DecodeError::Version(_) | DecodeError::UnknownValue => Status::Incompatible.because(why),
            _ => Status::Damaged.because(why),
        })
    }
}

impl Library {
    fn open(path: &Path, under: Option<&Self>) -> Result<Self> {
        use shaderlift_host::reflection::RawMemory;
        let layer = Layer::open(path)?;
        let stamp = layer.entries.stamp();
        let raw_memory = if stamp.direct_memory { RawMemory::Direct } else { RawMemory::Lookup } as u32;
        let Some(under) = under else {
            let digits = stamp.chain.to_string().into_bytes();
            let chain = std::array::from_fn(|at| digits.get(at).map_or(0, |digit| *digit as c_char));
            return Ok(Self {
                layers: vec![layer],
                info: LibraryInfo { abi_version: stamp.abi_version, raw_memory, chain },
            });
        };
        if stamp.abi_version != under.info.abi_version {
            return Err(Status::Incompatible.because("the overlay was built for another ABI than the library"));
        }
        if raw_memory != under.info.raw_memory {
            return Err(Status::Incompatible.because("the overlay was built with another raw_memory than the library"));
        }
        Ok(Self { layers: [&under.layers[..], &[layer]].concat(), info: under.info })
    }

    pub(crate) fn main(&self) -> &Arc<Layer> {
        &self.layers[0]
    }

    /// The topmost layer that has this part of a shader. It hides all of that shader's variants below.
    fn holder(&self, key: Key, part: Part) -> Option<&Arc<Layer>> {
        self.layers.iter().rev().find(|layer| layer.entries.entries_of(key).any(|entry| entry.part == part))
    }

    fn find(&self, key: Key, target: Target, facts: &[Assumption]) -> Result<Shader> {
        self.main().entries.stamp().check_abi()?;
        let parts = target.parts();
        let Some(layer) = self.holder(key, parts.code).or_else(|| self.holder(key, parts.failure)) else {
            return Err(Status::NotFound.because(format_args!("the library lacks shader {key}")));
        };
        let default_failure = layer.entries.get(key, 0, parts.failure)?;
        // With no facts, only the default will do. It keeps whatever its profile chose.
        let candidates = layer.entries.entries_of(key).filter(|entry| entry.part == parts.code);
        for entry in candidates.filter(|entry| !facts.is_empty() || entry.variant == 0) {
            let reflection = layer.reflection(&entry, parts.reflection)?;
            if facts.is_empty() || shader::contradiction(&reflection, facts).is_none() {
                let origin = Some((Arc::downgrade(layer), entry.variant));
                return Ok(Shader::new(key, &layer.entries.read(&entry)?, reflection, origin));
            }
        }
        Err(match default_failure {
            Some(why) => Status::Untranslatable
                .because(format_args!("shader {key} failed in the build: {}", String::from_utf8_lossy(&why))),
            None => Status::Mismatch.because(format_args!("no variant of shader {key} agrees with the facts")),
        })
    }
}

/// Opens `library.shl`, or the one in a build's folder. It reads and checks the index, and keeps the file open.
/// If something writes into the file meanwhile, the shaders that changed give `DAMAGED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_library_open(path: *const c_char, library: *mut *mut Library) -> Status {
    // SAFETY: the contract.
    unsafe { boundary::opening(library, || Library::open(required(boundary::path(path)?)?, None)) }
}

/// Opens a further handle, in which the shaders of the library at `path` replace those of `under`. That one does not
/// change, and may be closed. The info and the archives remain its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_library_open_overlay(
    under: Option<&Library>,
    path: *const c_char,
    library: *mut *mut Library,
) -> Status {
    // SAFETY: the contract.
    unsafe { boundary::opening(library, || Library::open(required(boundary::path(path)?)?, Some(required(under)?))) }
}

/// Closes a library. Its shaders and archives stay valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_library_close(library: *mut Library) {
    // SAFETY: the contract.
    unsafe { boundary::close(library) }
}

/// Returns how a library was built.
#[unsafe(no_mangle)]
pub extern "C" fn shaderlift_library_info(library: Option<&Library>) -> Option<&LibraryInfo> {
    library.map(|library| &library.info)
}

/// Whether it has a shader's code for a `ShaderliftTarget`. The file is not read.
#[unsafe(no_mangle)]
pub extern "C" fn shaderlift_library_has(library: Option<&Library>, key: u64, target: u32) -> bool {
    library
        .zip(Target::of(target).ok())
        .is_some_and(|(library, target)| library.holder(Key(key), target.parts().code).is_some())
}

/// Gives the first variant that agrees with the facts, or the default if there are none.
/// `NOT_FOUND` and `MISMATCH` are the cues to translate it. `UNTRANSLATABLE` means that the build had this shader and
/// failed on it, and `shaderlift_last_error` then gives the reason. A library of another ABI gives `INCOMPATIBLE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_library_find(
    library: Option<&Library>,
    key: u64,
    target: u32,
    facts: *const Fact,
    fact_count: usize,
    shader: *mut *mut Shader,
) -> Status {
    // SAFETY: the contract.
    unsafe {
        boundary::opening(shader, || {
            required(library)?.find(Key(key), Target::of(target)?, &Fact::read(facts, fact_count)?)
        })
    }
}
