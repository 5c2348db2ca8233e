//! The part of the guest's state that a run has read, and the case that holds just that.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::FxHashMap;
use shaderlift_host::abi::{self, TEXTURE_ID_BITS};
use shaderlift_host::descriptors::{self, Sources};
use shaderlift_host::reflection::{ImageType, Reflection, Source, SourceKind};

use super::{Demand, Supplier};
use crate::case::{Address, Bytes, Case, CaseProgram, Pool, Sampler, Texture, Work};
use crate::error::{Error, Result};
use crate::memory::PAGE_BYTES;

/// How far before its base or past its size an access still counts as one to a storage buffer.
const BUFFER_MARGIN: u64 = 64 << 10;
/// A case holds no more of an RDNA2 buffer than was read, if that is longer. It then runs the variant with raw accesses.
const MAX_WHOLE_BUFFER_BYTES: u32 = 16 << 20;

/// Where a word of the guest's state lies. Offsets and addresses are multiples of 4.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    /// An RDNA2 user SGPR.
    User {
        program: usize,
        index: u32,
    },
    Bank {
        program: usize,
        bank: u32,
        offset: u32,
    },
    Memory(u64),
}

/// What the guest knows a texture by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ImageName {
    /// An NVIDIA texture ID.
    Id(u32),
    /// The base address in an RDNA2 descriptor.
    Address(u64),
}

impl ImageName {
    pub fn of(texture: &Texture) -> Option<Self> {
        let id = texture.handle.map(|handle| Self::Id(abi::texture_id(handle)));
        id.or(texture.address.map(|address| Self::Address(address.0)))
    }

    pub fn give_to(self, texture: &mut Texture) {
        match self {
            Self::Id(id) => texture.handle = Some(id),
            Self::Address(address) => texture.address = Some(Address(address)),
        }
    }
}

#[derive(Default)]
pub(crate) struct State {
    /// `None` where no pool lies.
    words: FxHashMap<Place, Option<u32>>,
    pub textures: Vec<Texture>,
    /// By NVIDIA's IDs.
    pub samplers: BTreeMap<u32, Sampler>,
    /// The ID of the first sampler that each texture was used with, by the texture's index.
    pub first_samplers: BTreeMap<usize, u32>,
}

impl State {
    /// Asks the supplier for a word, unless it has been asked before.
    pub fn fetch(&mut self, place: Place, demand: Option<Demand>, supplier: &mut dyn Supplier) -> Option<u32> {
        if let Some(&word) = self.words.get(&place) {
            return word;
        }
        let word = supplier.word(place, demand, self);
        self.words.insert(place, word);
        word
    }

    /// 0 for a word that has not been read.
    pub fn word(&self, place: Place) -> u32 {
        self.words.get(&place).copied().flatten().unwrap_or(0)
    }

    /// The texture that an image slot's source leads to, as far as its way has been read.
    pub fn follow(&self, program: usize, source: Source) -> Option<ImageName> {
        if let Some(handle) = source.handle(|bank, offset| self.word(Place::Bank { program, bank, offset })) {
            return Some(ImageName::Id(abi::texture_id(handle)));
        }
        let words = source.descriptor(&self.user_words(program), |address| self.word(Place::Memory(address)))?;
        descriptors::Image::decode(&words).map(|image| ImageName::Address(image.address))
    }

    fn user_words(&self, program: usize) -> [u32; abi::USER_WORDS as usize] {
        std::array::from_fn(|index| self.word(Place::User { program, index: index as u32 }))
    }

    /// The addresses of each RDNA2 storage slot. Its pool must hold all of them, read or not.
    fn described_buffers(&self, translations: &[&Reflection]) -> Vec<Range<u64>> {
        let mut buffers = Vec::new();
        for (program, translation) in translations.iter().enumerate() {
            let user_words = self.user_words(program);
            let sources = Sources::new(translation, &user_words, |address| self.word(Place::Memory(address)));
            let placed =
                translation.storage.iter().filter_map(|slot| slot.addressing.place(&sources.descriptor(slot.source)?));
            let kept = placed.filter(|buffer| (1..=MAX_WHOLE_BUFFER_BYTES).contains(&buffer.bytes));
            buffers.extend(kept.map(|buffer| buffer.address..buffer.address + u64::from(buffer.bytes)));
        }
        buffers
    }

    /// The addresses of each NVIDIA storage slot that the run has used.
    pub fn buffers(&mut self, translations: &[&Reflection], supplier: &mut dyn Supplier) -> Vec<Range<u64>> {
        let mut buffers = Vec::new();
        for (program, translation) in translations.iter().enumerate() {
            for Source { kind, operands, .. } in translation.storage.iter().map(|slot| slot.source) {
                let [bank, offset, ..] = operands;
                if !self.words.contains_key(&Place::Bank { program, bank, offset }) {
                    continue;
                }
                // Code need not read a buffer's size, but its host does.
                if kind == SourceKind::BufferEntry {
                    self.fetch(Place::Bank { program, bank, offset: offset + 8 }, None, supplier);
                }
                let constant = |bank: u32, offset: u32| self.word(Place::Bank { program, bank, offset });
                let buffer = Source::new(kind, &operands).buffer(constant);
                buffers.extend(buffer.map(|(base, size)| base..base.saturating_add(size.into())));
            }
        }
        buffers
    }

    /// The case that launches `work` on this state. Each of `buffers` lies in one pool, as a binding must.
    pub fn to_case(&self, translations: &[&Reflection], buffers: &[Range<u64>], mut work: Work) -> Result<Case> {
        let isa = translations.first().ok_or_else(|| Error::Case("it has no program".into()))?.isa;
        let mut user_words = vec![Vec::new(); translations.len()];
        let mut banks: BTreeMap<(usize, u32), Vec<u32>> = BTreeMap::new();
        let mut memory = BTreeMap::new();
        for (&place, &word) in &self.words {
            let Some(word) = word else { continue };
            match place {
                Place::User { program, index } => put(&mut user_words[program], index.into(), word),
                Place::Bank { program, bank, offset } => {
                    put(banks.entry((program, bank)).or_default(), (offset / 4).into(), word);
                }
                Place::Memory(address) => drop(memory.insert(address, word)),
            }
        }
        let mut programs: Vec<CaseProgram> = translations.iter().map(|it| CaseProgram::new(it.stage)).collect();
        for (program, words) in programs.iter_mut().zip(user_words) {
            program.user_sgprs = words;
        }
        for ((program, bank), words) in banks {
            programs[program].set_bank(bank, Bytes::of_words(words).0);
        }
        *work.textures_mut() = self.textures_with_samplers();
        Case::new(isa, programs, work, pools(&memory, buffers, &self.described_buffers(translations)))
    }

    /// A case gives each sampler with a texture. One that is no texture's first gets a blank texture to carry it.
    fn textures_with_samplers(&self) -> Vec<Texture> {
        let mut textures = self.textures.clone();
        let attach = |texture: &mut Texture, id: u32| {
            texture.handle = texture.handle.map(|handle| abi::texture_id(handle) | id << TEXTURE_ID_BITS);
            texture.set_sampler(self.samplers[&id]);
        };
        for (&index, &id) in &self.first_samplers {
            attach(&mut textures[index], id);
        }
        let is_free = |id: &u32| self.textures.iter().all(|texture| ImageName::of(texture) != Some(ImageName::Id(*id)));
        let spare_samplers = self.samplers.keys().filter(|id| !self.first_samplers.values().any(|first| first == *id));
        for (&id, handle) in spare_samplers.zip((1..).filter(is_free)) {
            let mut carrier = Texture::blank(ImageType::default());
            carrier.handle = Some(handle);
            attach(&mut carrier, id);
            textures.push(carrier);
        }
        textures
    }
}

fn put(words: &mut Vec<u32>, index: u64, word: u32) {
    words.resize(words.len().max(index as usize + 1), 0);
    words[index as usize] = word;
}

/// A pool for each run of pages that hold a word, lie between a buffer's base and a word of it, or are of `whole_buffers`.
fn pools(memory: &BTreeMap<u64, u32>, buffers: &[Range<u64>], whole_buffers: &[Range<u64>]) -> Vec<Pool> {
    let mut pages: BTreeSet<u64> = memory.keys().map(|address| address / PAGE_BYTES).collect();
    pages.extend(whole_buffers.iter().flat_map(|buffer| buffer.start / PAGE_BYTES..buffer.end.div_ceil(PAGE_BYTES)));
    for buffer in buffers {
        let reach = buffer.start.saturating_sub(BUFFER_MARGIN)..buffer.end.saturating_add(BUFFER_MARGIN);
        let mut within = memory.range(reach).map(|(address, _)| *address);
        if let Some(first) = within.next() {
            let last = within.next_back().unwrap_or(first);
            pages.extend(first.min(buffer.start) / PAGE_BYTES..=last.max(buffer.start) / PAGE_BYTES);
        }
    }
    let pages: Vec<u64> = pages.into_iter().collect();
    let pool = |run: &[u64]| {
        let start = run[0] * PAGE_BYTES;
        let size = run.len() as u64 * PAGE_BYTES;
        let mut words = Vec::new();
        for (address, &word) in memory.range(start..start + size) {
            put(&mut words, (address - start) / 4, word);
        }
        Pool::of(Address(start), Bytes::of_words(words), size)
    };
    pages.chunk_by(|page, next| page + 1 == *next).map(pool).collect()
}
