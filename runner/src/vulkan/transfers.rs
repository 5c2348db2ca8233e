//! Carries out a copy plan with the device's own copies and fills.

use ash::vk;

use super::buffer::Buffer;
use super::session::{Session, WatchedDevice};
use crate::error::Result;
use crate::memory::GuestMemory;
use crate::outcome::Outcome;
use crate::shortcut::{Source, Transfer};

pub(super) fn carry_out(device: &WatchedDevice, memory: &GuestMemory, transfers: &[Transfer]) -> Result<Outcome> {
    let session = Session::new(device)?;
    let runs = memory.runs.iter().map(|run| session.buffer(&run.bytes)).collect::<Result<Vec<_>>>()?;
    for transfer in transfers {
        session.transfer(&runs, transfer)?;
    }
    session.submit()?;
    let mut outcome = Outcome { memory: memory.clone(), ..Outcome::default() };
    for (run, buffer) in outcome.memory.runs.iter_mut().zip(&runs) {
        run.bytes = session.read(buffer);
    }
    Ok(outcome)
}

impl Session<'_> {
    pub fn transfer(&self, runs: &[Buffer], Transfer { run, range, source }: &Transfer) -> Result<()> {
        let target = &runs[*run];
        let start = range.start as u64;
        let size = range.len() as u64;
        match source {
            Source::Memory { run, start: from } => self.copy(&runs[*run], *from as u64, target, start, size),
            Source::Pattern(pattern) if 4usize.is_multiple_of(pattern.len()) && (start | size).is_multiple_of(4) => {
                let word = u32::from_ne_bytes(std::array::from_fn(|at| pattern[at % pattern.len()]));
                // SAFETY: the range lies in the buffer, and is of whole words.
                unsafe { self.api.cmd_fill_buffer(self.commands, target.handle, target.offset + start, size, word) };
            }
            // Vulkan fills whole words with one word, so any other pattern is copied.
            Source::Pattern(pattern) => {
                let bytes: Vec<u8> = pattern.iter().copied().cycle().take(range.len()).collect();
                self.copy(&self.buffer(&bytes)?, 0, target, start, size);
            }
        }
        Ok(())
    }

    pub fn copy(&self, source: &Buffer, from: u64, target: &Buffer, to: u64, size: u64) {
        assert!(from + size <= source.length && to + size <= target.length);
        let region = vk::BufferCopy { src_offset: source.offset + from, dst_offset: target.offset + to, size };
        // SAFETY: both ranges were just checked, and the buffers live as long as the session.
        unsafe { self.api.cmd_copy_buffer(self.commands, source.handle, target.handle, &[region]) };
    }
}
