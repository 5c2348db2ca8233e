//! Errors as values, and the net that keeps a panic from reaching C.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};

use shaderlift_host::library;

/// How a call ended. Later releases may add reasons, so take any other number for a failure.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// The call did what was asked.
    Ok = 0,
    /// No such shader, archive or pool.
    NotFound = 1,
    /// The shader is there, but its assumptions contradict the facts.
    Mismatch = 2,
    /// The dispatch has no copy plan, so run the shader.
    Declined = 3,
    /// An argument is null, out of range or malformed.
    InvalidArgument = 4,
    /// A file could not be read or written.
    Io = 5,
    /// A file is not a library, or fails its checksums.
    Damaged = 6,
    /// It is from a later release, or does not belong with the library.
    Incompatible = 7,
    /// The guest code cannot be translated, or the build could not translate it.
    Untranslatable = 8,
    /// A bug of shaderlift's, which should be reported.
    Internal = 9,
    /// The CPU must first see the end of a pass. The function says what to do before calling it again.
    NotReady = 10,
    /// The device lacks something that the work needs, or its shaders cannot take a draw of this form.
    Unsupported = 11,
    /// The graphics API failed, ran out of memory, or did not finish in two minutes.
    Device = 12,
}

/// A status other than `Ok`, with its message.
#[derive(Debug)]
pub struct Failure {
    status: Status,
    message: String,
}

/// The result of the body of a function of the API.
pub type Result<T = ()> = std::result::Result<T, Failure>;

impl Status {
    /// A failure with this status and a message.
    pub fn because(self, why: impl Display) -> Failure {
        Failure { status: self, message: why.to_string() }
    }
}

impl From<library::Error> for Failure {
    fn from(error: library::Error) -> Self {
        let status = match error {
            library::Error::Io(_) => Status::Io,
            library::Error::Newer(_) | library::Error::StaleArchive | library::Error::OtherAbi(_) => {
                Status::Incompatible
            }
            _ => Status::Damaged,
        };
        status.because(error)
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl Failure {
    /// Puts what the failure concerns before its message.
    pub fn about(self, subject: impl Display) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// The body of every function that can fail.
pub fn guarded(work: impl FnOnce() -> Result) -> Status {
    let result = panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Err(Status::Internal.because(format_args!("internal error in shaderlift: {}", message.unwrap_or("a panic"))))
    });
    let Err(Failure { status, message }) = result else { return Status::Ok };
    // A call from a thread's last destructor has nowhere to keep its message.
    let _ = LAST_ERROR.try_with(|last| last.replace(text_for_c(message)));
    status
}

/// Makes a C string, with a space for any zero byte.
pub fn text_for_c(text: String) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

/// Why this thread's last failed call failed, in UTF-8. It is never null, and lasts until the next call that fails.
#[unsafe(no_mangle)]
pub extern "C" fn shaderlift_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_a_message_of_its_own_thread() {
        let last = || LAST_ERROR.with_borrow(|message| message.to_string_lossy().into_owned());
        assert_eq!(guarded(|| panic!("out of {}", "bounds")), Status::Internal);
        assert_eq!(std::thread::spawn(last).join().unwrap(), "");
        assert_eq!(last(), "internal error in shaderlift: out of bounds");
    }
}
