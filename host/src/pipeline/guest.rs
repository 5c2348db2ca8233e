//! The guest's state as the [`Binder`](crate::binder::Binder) and the copy planner see it.
//!
//! Both read guest memory on the CPU. A word that an unfinished pass may write is not ready, so each read is checked
//! against the hazard tracker.

use std::cell::Cell;
use std::ops::Range;

use super::{Resources, StageState, Work};
use crate::binder::{Guest, GuestImage, GuestSampler};
use crate::copy;
use crate::descriptors::SamplerLevels;
use crate::hazards::{Hazards, Pass};
use crate::pools::{Pool, Pools};
use crate::reflection::{AssumptionKind, ImageShape, NumberClass};

const WORD_BYTES: u64 = 4;

/// Guest memory, for one draw or dispatch.
pub(super) struct Memory<'a, R> {
    pub pools: &'a Pools,
    pub hazards: &'a Hazards,
    pub resources: &'a R,
    /// The last unfinished pass that may write something that was read.
    blocker: Cell<Option<Pass>>,
    /// The start and the end of a part of a pool that is ready, and that pool's index. Most reads lie near the one before.
    window: Cell<Option<(u64, u64, usize)>>,
}

impl<'a, R: Resources> Memory<'a, R> {
    pub fn new(pools: &'a Pools, hazards: &'a Hazards, resources: &'a R) -> Self {
        Self { pools, hazards, resources, blocker: Cell::new(None), window: Cell::new(None) }
    }

    /// The pass that must finish before the reads so far can be trusted.
    pub fn blocker(&self) -> Option<Pass> {
        self.blocker.get()
    }

    /// What lies in no pool reads as 0.
    #[inline]
    pub fn read(&self, address: u64, bytes: &mut [u8]) {
        let end = address.saturating_add(bytes.len() as u64);
        match self.window.get() {
            Some((first, last, index)) if first <= address && end <= last => {
                let pool = &self.pools.all()[index];
                self.resources.read(pool, address - pool.guest, bytes);
            }
            _ => self.read_elsewhere(address..end, bytes),
        }
    }

    fn read_elsewhere(&self, range: Range<u64>, bytes: &mut [u8]) {
        bytes.fill(0);
        for (pool, piece) in self.pools.pieces(range.clone()) {
            self.watch(piece.clone());
            let part = &mut bytes[(piece.start - range.start) as usize..(piece.end - range.start) as usize];
            self.resources.read(pool, piece.start - pool.guest, part);

            let settled = self.hazards.settled_around(piece.start);
            let index = self.pools.index_from(piece.start);
            self.window.set(Some((settled.start.max(pool.guest), settled.end.min(pool.range().end), index)));
        }
    }

    /// Notes that the CPU depends on a range.
    #[inline(never)]
    fn watch(&self, range: Range<u64>) {
        self.blocker.set(self.blocker.get().max(self.hazards.last_writer(range)));
    }
}

/// One stage's view of the guest.
pub(super) struct StageGuest<'a, R> {
    pub state: &'a StageState<'a>,
    pub work: Work<'a>,
    pub memory: &'a Memory<'a, R>,
}

impl<R: Resources> StageGuest<'_, R> {
    /// The guest address of a bank that lies in a pool.
    pub fn bank_address(&self, bank: u32) -> Option<u64> {
        self.state.bank_addresses.get(bank as usize).copied().filter(|&address| address != 0)
    }
}

impl<R: Resources> Guest for StageGuest<'_, R> {
    fn bank(&self, bank: u32) -> &[u8] {
        self.state.banks.get(bank as usize).copied().unwrap_or_default()
    }

    #[inline(always)]
    fn constant(&self, bank: u32, offset: u32) -> u32 {
        if let Some(address) = self.bank_address(bank) {
            let start = address.saturating_add(offset.into());
            self.memory.watch(start..start.saturating_add(WORD_BYTES));
        }
        crate::binder::word_at(self.bank(bank), offset)
    }

    fn user_words(&self) -> &[u32] {
        self.state.user_words
    }

    fn code_address(&self) -> u64 {
        self.state.code_address
    }

    #[inline]
    fn word(&self, address: u64) -> u32 {
        let mut word = [0; WORD_BYTES as usize];
        self.memory.read(address, &mut word);
        u32::from_le_bytes(word)
    }

    fn pool_from(&self, address: u64) -> Option<Range<u64>> {
        self.memory.pools.at_or_above(address).map(Pool::range)
    }

    #[inline]
    fn image_type(&self, image: &GuestImage) -> Option<(ImageShape, NumberClass)> {
        self.memory.resources.image(image).map(|image| (image.shape, image.class))
    }

    fn sampler_levels(&self, id: u32) -> Option<SamplerLevels> {
        Some(self.memory.resources.sampler(&GuestSampler::Id(id)).levels)
    }

    fn state(&self, kind: AssumptionKind, subject: u32) -> Option<u32> {
        if let Some(fact) = self.state.facts.iter().find(|fact| (fact.kind, fact.subject) == (kind, subject)) {
            return Some(fact.value);
        }
        match (kind, self.work) {
            (AssumptionKind::AttributeClass, Work::Draw(draw)) => {
                let attribute = draw.attributes.iter().find(|attribute| attribute.location == subject)?;
                Some(attribute.layout.class() as u32)
            }
            (AssumptionKind::TargetClass, Work::Draw(draw)) => Some(draw.targets.get(subject as usize)?.class? as u32),
            (AssumptionKind::GroupSize, Work::Dispatch(dispatch)) => {
                dispatch.group_size.get(subject as usize).copied().filter(|&threads| threads != 0)
            }
            _ => None,
        }
    }
}

impl<R: Resources> copy::Dispatch for StageGuest<'_, R> {
    fn groups(&self) -> [u32; 3] {
        match self.work {
            Work::Dispatch(dispatch) => dispatch.groups,
            Work::Draw(_) => [0; 3],
        }
    }

    fn constant(&self, bank: u32, offset: u32) -> u32 {
        Guest::constant(self, bank, offset & !3)
    }

    fn user_word(&self, number: u32) -> u32 {
        self.state.user_words.get(number as usize).copied().unwrap_or(0)
    }

    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        self.memory.read(address, bytes);
        self.memory.blocker().is_none()
    }
}
