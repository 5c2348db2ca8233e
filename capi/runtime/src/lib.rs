//! The C API of shaderlift, without the compiler. `include/shaderlift.h` is generated from these items and is what
//! is promised. As a Rust crate this is internal.
//!
//! # Safety
//!
//! Every function has one contract, which the header states: a pointer is null or valid for what its type and any
//! count say, a string ends in a zero byte, and a handle has not been closed.

#![cfg_attr(not(test), warn(clippy::unwrap_used))]
#![allow(clippy::missing_safety_doc, reason = "the one contract is stated above")]

pub mod archive;
pub mod binder;
pub mod boundary;
pub mod buffers;
pub mod copy;
pub mod counters;
pub mod descriptor_table;
pub mod guest;
pub mod key;
pub mod library;
pub mod memory;
pub mod names;
pub mod nvn;
pub mod probe_log;
pub mod programs;
pub mod reflection;
pub mod shader;
pub mod staged;
pub mod status;
pub mod work;

/// Grows by one with each release that adds to the API.
pub const API_VERSION: u32 = 3;

/// The `SHADERLIFT_API_VERSION` of the library that was loaded. It must be at least the header's.
#[unsafe(no_mangle)]
pub extern "C" fn shaderlift_api_version() -> u32 {
    API_VERSION
}
