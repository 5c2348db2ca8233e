//! The passes that have ended and not finished: waiting for them, and copying back what they wrote.
//!
//! A pool may have two copies, the guest's and the device's. What a pass is known to write in one is copied out by the
//! pass's own last commands, and into the guest's memory once it has finished. Where raw stores went is known only then,
//! from the write log. Those ranges are read from the device's copy if the CPU can reach that. Otherwise they count as
//! writes of the next pass.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use ash::vk;
use shaderlift_host::counters::Event;
use shaderlift_host::hazards::{Pass, RawStores};
use shaderlift_host::pipeline::{PipelineBinder, Transfer};
use shaderlift_host::pools::{Pool, Pools};

use super::frames::Frames;
use super::recording::Recording;
use crate::owned::Owned;
use crate::{Device, Error, Result};

/// A pass that takes longer than this is taken to hang.
const TIME_LIMIT: Duration = Duration::from_secs(120);

pub(super) struct Passes {
    device: Arc<Device>,
    /// It reaches the number of each pass when that has finished.
    pub semaphore: Owned<vk::Semaphore>,
    pub submitted: Pass,
    /// The last pass whose writes the guest's memory has.
    pub retired: Pass,
    /// In the order of their passes.
    returns: VecDeque<(Pass, Return)>,
    transfers: Vec<Transfer>,
}

/// Something that a pass leaves for the CPU. An address is that of memory which lasts until the pass is retired.
enum Return {
    Bytes {
        guest: Range<u64>,
        address: usize,
    },
    /// With no bytes, every chunk counts as marked.
    WriteLog {
        address: usize,
        bytes: usize,
    },
}

impl Passes {
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        // SAFETY: every device has the feature on.
        let handle =
            unsafe { device.api().create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None) }?;
        Ok(Self {
            device: device.clone(),
            semaphore: Owned::new(device, handle, ash::Device::destroy_semaphore),
            submitted: 0,
            retired: 0,
            returns: VecDeque::new(),
            transfers: Vec::new(),
        })
    }

    /// Records the commands that copy out what the open pass wrote.
    pub fn copy_out(&mut self, binder: &PipelineBinder, frames: &mut Frames, recording: &mut Recording) -> Result<()> {
        let pass = binder.hazards.open_pass();
        self.transfers.clear();
        for range in binder.hazards.open_writes() {
            for (pool, guest) in binder.pools.pieces(range).filter(|(pool, _)| pool.is_copied()) {
                let (to, contents) = frames.readback(guest.end - guest.start)?;
                self.transfers.push(Transfer::Copy { from: pool.slice(guest.clone()), to });
                self.returns.push_back((pass, Return::Bytes { guest, address: contents.expose_provenance() }));
            }
        }

        let raw_stores = binder.hazards.open_raw_stores();
        let must_return = raw_stores != RawStores::None && binder.pools.all().iter().any(Pool::is_copied);
        let log = binder.write_log().filter(|_| raw_stores != RawStores::None);
        if let Some(from) = log.filter(|_| must_return && raw_stores == RawStores::Logged) {
            let (to, contents) = frames.readback(from.bytes)?;
            self.transfers.push(Transfer::Copy { from, to });
            self.returns.push_back((
                pass,
                Return::WriteLog { address: contents.expose_provenance(), bytes: to.bytes as usize },
            ));
        } else if must_return {
            self.returns.push_back((pass, Return::WriteLog { address: 0, bytes: 0 }));
        }
        recording.transfer(&self.transfers);
        recording.transfer(log.map(|to| Transfer::Fill { to, word: 0 }).as_slice());
        Ok(())
    }

    /// Retires every pass that has finished.
    pub fn poll(&mut self, binder: &mut PipelineBinder) -> Result<()> {
        if self.retired < self.submitted {
            // SAFETY: the semaphore is this device's.
            let finished = unsafe { self.device.api().get_semaphore_counter_value(self.semaphore.handle) }?;
            self.retire(finished.min(self.submitted), binder);
        }
        Ok(())
    }

    /// Returns once a pass is retired. If the CPU must wait for that, the wait is counted as `event`.
    pub fn wait(&mut self, pass: Pass, event: Event, binder: &mut PipelineBinder) -> Result<()> {
        self.poll(binder)?;
        if pass <= self.retired {
            return Ok(());
        }
        if pass > self.submitted {
            return Err(Error::MustSubmit(pass));
        }
        self.device.archived().counters().time(event, || self.block(pass))?;
        self.retire(pass, binder);
        Ok(())
    }

    pub fn block(&self, pass: Pass) -> Result<()> {
        let semaphores = [self.semaphore.handle];
        let values = [pass];
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        // SAFETY: the semaphore is this device's.
        match unsafe { self.device.api().wait_semaphores(&info, TIME_LIMIT.as_nanos() as u64) } {
            Err(vk::Result::TIMEOUT) => Err(Error::Timeout(pass)),
            result => Ok(result?),
        }
    }

    fn retire(&mut self, finished: Pass, binder: &mut PipelineBinder) {
        let PipelineBinder { pools, hazards, .. } = binder;
        while let Some((pass, left)) = self.returns.pop_front_if(|(pass, _)| *pass <= finished) {
            match left {
                Return::Bytes { guest, address } => {
                    for part in hazards.to_copy_back(pass, guest.clone()) {
                        // SAFETY: the pass copied the whole range there, and its frame has not been recycled.
                        unsafe { write_guest(pools, part.clone(), address + (part.start - guest.start) as usize) };
                    }
                }
                Return::WriteLog { address, bytes } => {
                    let log = match bytes {
                        0 => &[],
                        // SAFETY: as above.
                        _ => unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(address), bytes) },
                    };
                    let logged = pools.logged_ranges(log).into_iter().flat_map(|range| pools.pieces(range));
                    for (pool, range) in logged.filter(|(pool, _)| pool.is_copied()) {
                        let parts: Vec<_> = hazards.to_copy_back(pass, range).collect();
                        for part in parts {
                            match pool.mapped {
                                0 => hazards.note_write(part),
                                // SAFETY: the whole pool is mapped. A later pass's bytes may come along, and will come again.
                                mapped => unsafe {
                                    write_guest(pools, part.clone(), mapped + (part.start - pool.guest) as usize)
                                },
                            }
                        }
                    }
                }
            }
        }
        hazards.retire(finished);
        self.retired = self.retired.max(finished);
    }
}

/// Copies into the guest's memory. `source` must be the CPU address of as many bytes as `range` has.
unsafe fn write_guest(pools: &Pools, range: Range<u64>, source: usize) {
    for (pool, piece) in pools.pieces(range.clone()) {
        let from = std::ptr::with_exposed_provenance::<u8>(source + (piece.start - range.start) as usize);
        let to = std::ptr::with_exposed_provenance_mut::<u8>(pool.memory + (piece.start - pool.guest) as usize);
        // SAFETY: the caller vouches for the source, and whoever mapped the pool for its memory.
        unsafe { to.copy_from_nonoverlapping(from, (piece.end - piece.start) as usize) };
    }
}
