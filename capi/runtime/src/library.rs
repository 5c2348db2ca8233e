//! Opening a library, and finding a shader in it.

use std::ffi::{c_char, c_void};
use std::path::{Path, PathBuf};

use shaderlift_host::library::{self, Key};
use shaderlift_host::reflection::{DecodeError, RawMemory};
use shaderlift_host::variants::{FindError, LibraryStack};

use crate::boundary::{self, required};
use crate::shader::{Fact, Shader, Target};
use crate::status::{Failure, Result, Status, guarded};

const FILE_NAME: &str = "library.shl";

/// An open library, and any overlays on it.
pub struct Library {
    /// The libraries.
    pub stack: LibraryStack,
    /// The main library's folder, which holds the archives.
    pub folder: PathBuf,
    info: LibraryInfo,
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

impl From<FindError> for Failure {
    fn from(error: FindError) -> Self {
        let status = match error {
            FindError::Library(error) => return error.into(),
            FindError::NotFound(_) => Status::NotFound,
            FindError::Mismatch { .. } => Status::Mismatch,
            FindError::Untranslatable { .. } => Status::Untranslatable,
            FindError::Reflection(DecodeError::Version(_) | DecodeError::UnknownValue) => Status::Incompatible,
            _ => Status::Damaged,
        };
        status.because(error)
    }
}

impl Library {
    fn open(path: &Path, under: Option<&Self>) -> Result<Self> {
        let path = if path.is_dir() { path.join(FILE_NAME) } else { path.into() };
        let file = library::Library::open(&path).map_err(|why| Failure::from(why).about(path.display()))?;
        if let Some(under) = under {
            let stack = under.stack.with_overlay(file).map_err(|why| Status::Incompatible.because(why))?;
            return Ok(Self { stack, folder: under.folder.clone(), info: under.info });
        }
        let stamp = file.stamp();
        let raw_memory = if stamp.direct_memory { RawMemory::Direct } else { RawMemory::Lookup } as u32;
        let digits = stamp.chain.to_string().into_bytes();
        let chain = std::array::from_fn(|at| digits.get(at).map_or(0, |digit| *digit as c_char));
        let info = LibraryInfo { abi_version: stamp.abi_version, raw_memory, chain };
        Ok(Self { stack: LibraryStack::new(file), folder: path.with_file_name(""), info })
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
    library.zip(Target::of(target).ok()).is_some_and(|(library, target)| library.stack.has(Key(key), target.parts()))
}

/// Calls `visit` with the key of each shader that has code for a `ShaderliftTarget`, in order. The file is not read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_library_keys(
    library: Option<&Library>,
    target: u32,
    visit: Option<unsafe extern "C" fn(context: *mut c_void, key: u64)>,
    context: *mut c_void,
) -> Status {
    guarded(|| {
        let visit = required(visit)?;
        for Key(key) in required(library)?.stack.keys(Target::of(target)?.parts()) {
            // SAFETY: the contract.
            unsafe { visit(context, key) };
        }
        Ok(())
    })
}

/// Calls `visit` with each two stages that the build knew to run together, in order of their keys.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_library_pairs(
    library: Option<&Library>,
    visit: Option<unsafe extern "C" fn(context: *mut c_void, producer: u64, consumer: u64)>,
    context: *mut c_void,
) -> Status {
    guarded(|| {
        let visit = required(visit)?;
        for (Key(producer), Key(consumer)) in required(library)?.stack.pairs() {
            // SAFETY: the contract.
            unsafe { visit(context, producer, consumer) };
        }
        Ok(())
    })
}

/// Gives one of the variants that were built of a shader. They count from 0, and `NOT_FOUND` follows the last.
/// The assumptions in its reflection say what state it is for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_library_variant(
    library: Option<&Library>,
    key: u64,
    target: u32,
    index: usize,
    shader: *mut *mut Shader,
) -> Status {
    let open = || {
        let key = Key(key);
        let variant = required(library)?.stack.variant(key, Target::of(target)?.parts(), index)?;
        let missing = || Status::NotFound.because(format_args!("the library lacks variant {index} of shader {key}"));
        Ok(variant.ok_or_else(missing)?.into())
    };
    // SAFETY: the contract.
    unsafe { boundary::opening(shader, open) }
}

/// Gives the first variant that agrees with the facts, or the default if there are none. One that is a small edit of a
/// built variant, as for other number classes or a new partner, is made from that with no compiler.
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
            let stack = &required(library)?.stack;
            Ok(stack.find(Key(key), Target::of(target)?.parts(), &Fact::read(facts, fact_count)?)?.into())
        })
    }
}
