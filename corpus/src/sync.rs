//! Threads and locks.

use std::num::NonZeroUsize;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Drivers' compilers recurse as deep as a shader nests. Only the pages that are touched take memory.
const STACK_BYTES: usize = 16 << 20;

/// Ignores poisoning, since no lock in this crate guards anything that a panic could leave half changed.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A pool of `threads`, or of one for each core.
pub(crate) fn thread_pool(threads: Option<NonZeroUsize>) -> Result<rayon::ThreadPool, rayon::ThreadPoolBuildError> {
    rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, usize::from)).stack_size(STACK_BYTES).build()
}
