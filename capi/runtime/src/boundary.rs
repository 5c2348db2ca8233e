//! Turns what C passes into Rust's values. Each `unsafe` function here counts on the crate's one contract.

use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{ptr, slice};

use crate::status::{Failure, Result, Status, guarded};

/// Bytes that someone else owns. `data` may be null if `size` is 0.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Bytes {
    /// The first byte.
    pub data: *const c_void,
    /// The number of bytes.
    pub size: usize,
}

impl Bytes {
    /// Borrows a slice.
    pub fn of(bytes: &[u8]) -> Self {
        Self { data: if bytes.is_empty() { ptr::null() } else { bytes.as_ptr().cast() }, size: bytes.len() }
    }

    /// The bytes as a slice.
    #[inline]
    pub unsafe fn get<'a>(self) -> Result<&'a [u8]> {
        // SAFETY: the contract.
        unsafe { items(self.data.cast(), self.size) }
    }
}

/// Fails on a null argument.
pub fn required<T>(argument: Option<T>) -> Result<T> {
    argument.ok_or_else(|| Status::InvalidArgument.because("a required argument is null"))
}

/// An array that is given by a pointer and a count. The pointer may be null if the count is 0.
pub unsafe fn items<'a, T>(first: *const T, count: usize) -> Result<&'a [T]> {
    match (count, first.is_null()) {
        (0, _) => Ok(&[]),
        (_, true) => required(None),
        // SAFETY: the contract.
        (_, false) => Ok(unsafe { slice::from_raw_parts(first, count) }),
    }
}

/// An array that is written. The pointer may not be null.
pub unsafe fn items_mut<'a, T>(first: *mut T, count: usize) -> Result<&'a mut [T]> {
    // SAFETY: the contract.
    required((!first.is_null()).then(|| unsafe { slice::from_raw_parts_mut(first, count) }))
}

/// A string, or `None` for null.
pub unsafe fn text<'a>(string: *const c_char) -> Result<Option<&'a str>> {
    // SAFETY: the contract.
    let string = (!string.is_null()).then(|| unsafe { CStr::from_ptr(string) });
    string.map(CStr::to_str).transpose().map_err(|_| Status::InvalidArgument.because("a string is not UTF-8"))
}

/// A path, or `None` for null. It is the system's own bytes on Unix, and UTF-8 elsewhere.
pub unsafe fn path<'a>(string: *const c_char) -> Result<Option<&'a Path>> {
    #[cfg(unix)]
    {
        use std::os::unix::ffi::OsStrExt;
        // SAFETY: the contract.
        let string = (!string.is_null()).then(|| unsafe { CStr::from_ptr(string) });
        Ok(string.map(|string| std::ffi::OsStr::from_bytes(string.to_bytes()).as_ref()))
    }
    #[cfg(not(unix))]
    // SAFETY: the contract.
    Ok(unsafe { text(string) }?.map(Path::new))
}

/// Reads a struct that starts with its own size. Fields that the caller's header lacks are 0, and those that this
/// release lacks must be. All zeros must be a valid `T`, and `T` must not end in padding.
pub unsafe fn sized<T>(given: *const T) -> Result<T> {
    // SAFETY: the contract, by which the first field says how much is there.
    let bytes = unsafe { items(given.cast::<u8>(), *required(given.cast::<usize>().as_ref())?) }?;
    if bytes.len() < size_of::<usize>() || !bytes.len().is_multiple_of(align_of::<usize>()) {
        return Err(unsized_struct());
    }
    let (known, later) = bytes.split_at(bytes.len().min(size_of::<T>()));
    if later.iter().any(|byte| *byte != 0) {
        return Err(Status::Incompatible.because("a struct has a field that needs a later release of shaderlift"));
    }
    let mut value = MaybeUninit::<T>::zeroed();
    // SAFETY: `known` is no longer than a `T`, and holds whole fields of one.
    unsafe {
        value.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(known.as_ptr(), known.len());
        Ok(value.assume_init())
    }
}

/// Writes as much of a struct that starts with its own size as the caller's header has. That size stays as it is.
pub unsafe fn fill_sized<T>(out: *mut T, value: T) -> Result {
    const SIZE_BYTES: usize = size_of::<usize>();
    // SAFETY: the contract, by which the first field says how much is there.
    unsafe {
        let given = *required(out.cast::<usize>().as_ref())?;
        let length = given.min(size_of::<T>()).checked_sub(SIZE_BYTES).ok_or_else(unsized_struct)?;
        out.byte_add(SIZE_BYTES).cast::<u8>().copy_from((&raw const value).byte_add(SIZE_BYTES).cast(), length);
    }
    Ok(())
}

fn unsized_struct() -> Failure {
    Status::InvalidArgument.because("set `struct_size` to the struct's sizeof")
}

/// Locks a handle's state. A panic under the lock has been reported already, as `INTERNAL`.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The body of a function that gives one value.
pub unsafe fn giving<T>(out: *mut T, make: impl FnOnce() -> Result<T>) -> Status {
    guarded(|| {
        let out = required(ptr::NonNull::new(out))?;
        // SAFETY: the contract. What was there may be uninitialised, and is not read.
        make().map(|value| unsafe { out.write(value) })
    })
}

/// The body of a function that gives a handle, which is null unless it succeeds.
pub unsafe fn opening<T>(out: *mut *mut T, make: impl FnOnce() -> Result<T>) -> Status {
    // SAFETY: the contract.
    unsafe {
        giving(out, || Ok(ptr::null_mut()));
        giving(out, || make().map(|value| Box::into_raw(Box::new(value))))
    }
}

/// Drops a handle that [`opening`] made. Null is ignored.
pub unsafe fn close<T>(handle: *mut T) {
    if !handle.is_null() {
        // SAFETY: the handle came from `opening`, and is closed once.
        drop(unsafe { Box::from_raw(handle) });
    }
}
