//! Libraries, archives and records of play, and the entries, reflections, copy plans and code that they hold.
//!
//! Checksums would stop nearly every changed file at the door, so each layer is also entered behind them.

use shaderlift_corpus::library_of;
use shaderlift_host::copy::{Dispatch, Planner};
use shaderlift_host::library::archive::{Archive, Platform};
use shaderlift_host::library::codec::Codec;
use shaderlift_host::library::format::{HEADER_BYTES, checksum};
use shaderlift_host::library::{ChainId, Key, Library, LibraryParts, Part, Stamp};
use shaderlift_host::record::{self, Record};
use shaderlift_host::reflection::{Assumption, AssumptionKind};
use shaderlift_host::staged::{Draw, Plan};
use shaderlift_host::variants::LibraryStack;
use shaderlift_host::{Reflection, abi};

use crate::{bundle, files};

pub fn run(input: &[u8]) {
    if input.starts_with(b"SHLB") {
        return library(input.to_vec());
    }
    if input.starts_with(record::PAIRS_MAGIC) || input.starts_with(b"SHLV") {
        return record_of_play(input.to_vec());
    }
    let [encoded, launch, code] = bundle::split(input);
    reflection(encoded, launch);
    derived_variants(encoded, code);
}

fn record_of_play(mut file: Vec<u8>) {
    if let Some((header, body)) = file.split_first_chunk_mut::<16>() {
        header[8..].copy_from_slice(&checksum(body).to_le_bytes());
    }
    _ = record::decode_pairs(&file);
    let platform = Platform::vulkan(0, 0, 0, [0; 16]);
    files::write(&format!("{platform}.shlv"), &file);
    Record::new(files::folder()).compiled(&platform);
}

/// A library derives a variant by reading and editing its code. This asks for one that contradicts each assumption.
fn derived_variants(encoded: &[u8], code: &[u8]) {
    let Ok(reflection) = Reflection::decode(encoded) else { return };
    let (target, code_part, reflection_part) = match reflection.needs.metal_version {
        0 => (LibraryParts::SPIRV, Part::Spirv, Part::SpirvReflection),
        _ => (LibraryParts::MSL, Part::Msl, Part::MslReflection),
    };
    let stamp = Stamp::new(ChainId([0; 6]), abi::VERSION, false);
    let file = library_of(stamp, [(Key(0), 0, code_part, code), (Key(0), 0, reflection_part, encoded)]);
    let stack = LibraryStack::new(Library::from_bytes(file).expect("a library that was just written opens"));

    let contradictions = reflection.assumptions.iter().map(|own| Assumption::new(own.kind, own.subject, own.value ^ 1));
    let requests = [AssumptionKind::AlphaTest, AssumptionKind::DualSource, AssumptionKind::NextStageInputs];
    for fact in contradictions.take(8).chain(requests.map(|kind| Assumption::new(kind, 0, 1))) {
        _ = stack.find(Key(0), target, &[fact]);
    }
}

fn library(mut file: Vec<u8>) {
    if let Ok(start) =
        usize::try_from(file.get(24..).and_then(<[u8]>::first_chunk).map_or(0, |it| u64::from_le_bytes(*it)))
        && (HEADER_BYTES..=file.len()).contains(&start)
    {
        let tables = checksum(&file[start..]);
        file[40..48].copy_from_slice(&tables.to_le_bytes());
    }
    if let Some((fields, seal)) = file.get_mut(..HEADER_BYTES).and_then(|header| header.split_last_chunk_mut()) {
        *seal = checksum(fields).to_le_bytes();
    }
    let Ok(library) = Library::from_bytes(file.clone()) else { return };
    _ = (library.verify(), library.pairs().count());
    for entry in library.entries() {
        _ = library.get(entry.key, entry.variant, entry.part);
        let stored = file.get(entry.offset as usize..).and_then(|it| it.get(..entry.blob.stored_bytes as usize));
        let codec = Codec::of(library.version(), entry.part);
        let plain = stored.and_then(|stored| codec.unpack(stored.to_vec(), entry.bytes()));
        if let (Some(plain), Part::SpirvReflection | Part::MslReflection) = (plain, entry.part) {
            reflection(&plain, &[]);
        }
    }
    if library.entries().any(|entry| entry.part == Part::ArchiveFacts)
        && let Ok(archive) = Archive::open(&files::write("archive.shl", &file))
    {
        _ = (archive.vulkan_cache(), archive.vulkan_setup(), archive.gpus().count(), archive.pipelines(0));
    }
}

fn reflection(encoded: &[u8], launch: &[u8]) {
    let Ok(reflection) = Reflection::decode(encoded) else { return };
    let mut launch = Launch(launch);
    _ = Planner::default().evaluate(&reflection.copy_plan, &mut launch);
    _ = Plan::new(&Draw::new(launch.word(0), launch.word(1)), &[&reflection]);
}

/// Gives every word that a plan asks for out of a few bytes.
struct Launch<'a>(&'a [u8]);

impl Launch<'_> {
    fn word(&self, index: u32) -> u32 {
        let words = self.0.as_chunks().0;
        words.get(index as usize % words.len().max(1)).map_or(1, |&word| u32::from_le_bytes(word))
    }
}

impl Dispatch for Launch<'_> {
    fn groups(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.word(axis))
    }

    fn constant(&self, _bank: u32, offset: u32) -> u32 {
        self.word(3 + offset / 4)
    }

    fn user_word(&self, number: u32) -> u32 {
        self.word(number.wrapping_add(3))
    }

    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        for (index, word) in bytes.chunks_mut(4).enumerate() {
            word.copy_from_slice(&self.word((address / 4 + index as u64) as u32).to_le_bytes()[..word.len()]);
        }
        true
    }
}
