//! The log into which debugging probes and traps report.

use std::ffi::{c_char, c_void};

use shaderlift_host::probe_log::{self, Record};

use crate::boundary::{self, Bytes, required};
use crate::status::{Status, guarded, text_for_c};

/// One report of one invocation.
#[repr(C)]
pub struct ProbeRecord {
    /// The shader that reported.
    pub key: u64,
    /// All of the record, in words.
    pub message: *const c_char,
    /// A `SHADERLIFT_EVENT_` value.
    pub event: u32,
    /// The byte offset of the guest instruction.
    pub offset: u32,
    /// Which of the instruction's results `value` is.
    pub index: u32,
    /// A register's bits, a predicate as 0 or 1, or the iterations of a loop that reached its cap.
    pub value: u32,
    /// A pixel's x and y, a thread's place in the grid, a vertex's index and instance, or a primitive's number and the
    /// invocation within it.
    pub invocation: [u32; 3],
}

/// Empties the log for `SHADERLIFT_ROOT_PROBE_LOG`. It needs `SHADERLIFT_PROBE_LOG_RECORDS` bytes, and
/// `SHADERLIFT_PROBE_LOG_RECORD_BYTES` more for each record.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_probe_log_reset(log: *mut c_void, size: usize) -> Status {
    guarded(|| {
        // SAFETY: the contract.
        let log = unsafe { boundary::items_mut(log.cast(), size) }?;
        if !probe_log::reset(log) {
            return Err(Status::InvalidArgument.because("the log has no room for a record"));
        }
        Ok(())
    })
}

/// Calls `visit` with each record. `is_full`, which may be null, says whether further reports are being dropped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_probe_log_read(
    log: Bytes,
    visit: Option<unsafe extern "C" fn(context: *mut c_void, record: *const ProbeRecord)>,
    context: *mut c_void,
    is_full: *mut bool,
) -> Status {
    // SAFETY: the contract.
    guarded(|| unsafe {
        let log = log.get()?;
        let visit = required(visit)?;
        for record @ Record { key, event, offset, index, value, invocation, .. } in probe_log::records(log) {
            let message = text_for_c(record.to_string());
            visit(
                context,
                &ProbeRecord {
                    key: key.0,
                    message: message.as_ptr(),
                    event: event as u32,
                    offset,
                    index,
                    value,
                    invocation,
                },
            );
        }
        if !is_full.is_null() {
            is_full.write(probe_log::is_full(log));
        }
        Ok(())
    })
}
