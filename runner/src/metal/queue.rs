//! Passes over one memory. Each runs as it is recorded, but the CPU sees what it wrote only after a wait for it.

use std::collections::VecDeque;

use shaderlift_host::hazards::{Pass, RawStores};
use shaderlift_host::pipeline;
use shaderlift_host::reflection::RawMemory;

use super::Metal;
use crate::error::Result;
use crate::memory::GuestMemory;
use crate::outcome::Outcome;
use crate::software::device::CpuDevice;
use crate::timeline::Queue;
use crate::workload::Workload;

pub(crate) struct CommandQueue<'a> {
    metal: &'a mut Metal,
    device: CpuDevice,
    /// As the guest's CPU has it.
    guest: GuestMemory,
    /// The written ranges as each pass left them, with their guest addresses.
    copies: VecDeque<(Pass, u64, Vec<u8>)>,
    images: Vec<Outcome>,
}

impl<'a> CommandQueue<'a> {
    pub(super) fn new(metal: &'a mut Metal, guest: GuestMemory, mode: RawMemory) -> Result<Self> {
        let device = metal.device(&guest, mode)?;
        Ok(Self { metal, device, guest, copies: VecDeque::new(), images: Vec::new() })
    }

    fn end_pass(&mut self) {
        let CpuDevice { binder, memory, .. } = &mut self.device;
        let logged = match (binder.hazards.open_raw_stores(), binder.write_log()) {
            (RawStores::None, _) => Vec::new(),
            (RawStores::Logged, Some(log)) => binder.pools.logged_ranges(memory.get(log)),
            _ => binder.pools.logged_ranges(&[]),
        };
        for range in binder.hazards.open_writes().chain(logged) {
            for (pool, piece) in binder.pools.pieces(range) {
                let bytes = memory.get(pool.slice(piece.clone())).to_vec();
                self.copies.push_back((binder.hazards.open_pass(), piece.start, bytes));
            }
        }
        if let Some(log) = binder.write_log() {
            memory.get_mut(log).fill(0);
        }
        binder.hazards.end_pass();
    }

    /// Returns the pass as the queue counts it.
    fn wait(&mut self, pass: Pass) -> usize {
        while let Some((_, address, bytes)) = self.copies.pop_front_if(|(own, ..)| *own <= pass) {
            self.guest.write(address, &bytes);
        }
        self.device.binder.hazards.retire(pass);
        pass as usize - 1
    }
}

impl Queue for CommandQueue<'_> {
    fn launch(&mut self, workload: &Workload<'_>) -> Result<Option<usize>> {
        let linked = workload.link()?;
        let mut waited_for = None;
        loop {
            match self.device.bind(workload, &linked, &self.guest)? {
                Err(pipeline::Error::NotReady(pass)) => waited_for = Some(self.wait(pass)),
                bound => break bound?,
            }
        }
        self.images.push(self.metal.execute(workload, &linked, &mut self.device, &mut None)?);
        self.end_pass();
        Ok(waited_for)
    }

    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<Option<usize>> {
        let writer = self.device.binder.hazards.last_writer(address..address + bytes.len() as u64);
        let waited_for = writer.map(|pass| self.wait(pass));
        self.guest.read(address, bytes);
        Ok(waited_for)
    }

    fn finish(&mut self) -> Result<(GuestMemory, Vec<Outcome>)> {
        self.wait(self.device.binder.hazards.open_pass());
        Ok((std::mem::take(&mut self.guest), std::mem::take(&mut self.images)))
    }
}
