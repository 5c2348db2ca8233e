//! Passes over one memory. Each runs as it is recorded, but the CPU sees what it wrote only after a wait for it.

use std::collections::VecDeque;
use std::ops::Range;

use shaderlift_compiler::Target;

use super::resources::SharedMemory;
use super::{Metal, execute};
use crate::error::Result;
use crate::memory::GuestMemory;
use crate::outcome::Outcome;
use crate::shortcut::{self, Transfer};
use crate::timeline::{Queue, Writes};
use crate::workload::Workload;

pub(crate) struct CommandQueue<'a> {
    metal: &'a mut Metal,
    /// As the last pass has left it.
    on_device: SharedMemory,
    /// Whether raw stores mark the write log.
    has_log: bool,
    passes: VecDeque<Finished>,
}

struct Finished {
    step: usize,
    /// The written ranges as the pass left them, each with its guest address.
    copies: Vec<(u64, Vec<u8>)>,
    images: Outcome,
}

impl<'a> CommandQueue<'a> {
    pub(super) fn new(metal: &'a mut Metal, memory: GuestMemory, has_log: bool) -> Self {
        Self { metal, on_device: SharedMemory::new(memory), has_log, passes: VecDeque::new() }
    }

    fn finish(&mut self, step: usize, written: impl Iterator<Item = Range<u64>>, images: Outcome) {
        let copy = |range: Range<u64>| {
            let mut bytes = vec![0; (range.end - range.start) as usize];
            self.on_device.guest.read(range.start, &mut bytes);
            (range.start, bytes)
        };
        let copies = written.map(copy).collect();
        self.passes.push_back(Finished { step, copies, images });
    }
}

impl Queue for CommandQueue<'_> {
    fn target(&self) -> Target {
        Target::Msl
    }

    fn launch(&mut self, step: usize, workload: &Workload<'_>, writes: &Writes) -> Result<()> {
        let (images, resources) = self
            .metal
            .with_program(workload, |program, scheduler| execute(workload, &mut self.on_device, program, scheduler))?;
        let logged = if writes.anywhere { resources.logged_ranges(self.has_log) } else { Vec::new() };
        self.finish(step, writes.ranges.iter().cloned().chain(logged), images);
        Ok(())
    }

    fn transfer(&mut self, step: usize, transfers: &[Transfer], writes: &Writes) -> Result<()> {
        self.on_device.guest = shortcut::carry_out(&self.on_device.guest, transfers).memory;
        self.finish(step, writes.ranges.iter().cloned(), Outcome::default());
        Ok(())
    }

    fn wait(&mut self, step: usize, guest: &mut GuestMemory) -> Result<Vec<(usize, Outcome)>> {
        let mut images = Vec::new();
        while let Some(pass) = self.passes.pop_front_if(|pass| pass.step <= step) {
            for (address, bytes) in &pass.copies {
                guest.write(*address, bytes);
            }
            images.push((pass.step, pass.images));
        }
        Ok(images)
    }
}
