//! Gives a thread its next input file, having asked the system for the few after it.
//!
//! A game may be 100,000 small files. If each is read only when it is needed, the thread waits for the disk each time.

use std::collections::VecDeque;
use std::fs::File;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::inputs::InputFile;

/// The most files that all threads together hold open ahead. Some systems allow a process only 256.
const MAX_OPEN_FILES: usize = 32;
/// A larger file may be much work, which another thread should be free to take.
const MAX_FILE_BYTES: u64 = 256 << 10;
/// The last files are taken one at a time, so that the threads finish together.
const LAST_FILES: usize = 4096;

/// One thread's share of a list of files. It yields each one's index, and the file if that is open already.
pub(super) struct ReadAhead<'a> {
    files: &'a [InputFile],
    /// Into `files`, the largest first.
    indices: &'a [usize],
    /// The position in `indices` of the first that no thread has taken.
    next: &'a AtomicUsize,
    taken: VecDeque<(usize, Option<File>)>,
    depth: usize,
}

impl<'a> ReadAhead<'a> {
    pub fn new(files: &'a [InputFile], indices: &'a [usize], next: &'a AtomicUsize) -> Self {
        Self { files, indices, next, taken: VecDeque::new(), depth: MAX_OPEN_FILES / rayon::current_num_threads() }
    }

    fn take_one(&self) -> Option<usize> {
        self.indices.get(self.next.fetch_add(1, Ordering::Relaxed)).copied()
    }

    fn may_take_ahead(&self) -> bool {
        let left = self.indices.get(self.next.load(Ordering::Relaxed)..).unwrap_or_default();
        self.taken.len() < self.depth && left.len() > LAST_FILES && self.files[left[0]].length <= MAX_FILE_BYTES
    }
}

impl Iterator for ReadAhead<'_> {
    type Item = (usize, Option<File>);

    fn next(&mut self) -> Option<Self::Item> {
        while self.may_take_ahead()
            && let Some(index) = self.take_one()
        {
            // A file that does not open is tried again in its turn, and is reported then.
            let file = File::open(&self.files[index].path).ok();
            // This is only advice.
            #[cfg(any(target_os = "linux", target_os = "android"))]
            if let Some(file) = &file {
                let _ = rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::WillNeed);
            }
            self.taken.push_back((index, file));
        }
        self.taken.pop_front().or_else(|| Some((self.take_one()?, None)))
    }
}
