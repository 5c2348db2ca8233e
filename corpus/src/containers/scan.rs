//! The search of one file: looks for magics, hands each to its container's reader, and collects what they find.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, Input, MatchKind};
use shaderlift_host::library::Key;
use shaderlift_host::{Isa, Stage};

use super::limits::{Budget, MAX_NESTING, MAX_SHADER_BYTES};
use super::region::{Fault, Parsed, Region, damaged};
use super::{Dictionaries, FileNotes, Found, Problem, Unreadable, amd, dksh, nvn, pipeline_position, wrappers};
use crate::facts::Facts;
use crate::shader::Shader;

struct Container {
    name: &'static str,
    magic: &'static [u8; 4],
    /// Reads the container that the region starts with, and returns how many bytes need no further search.
    read: fn(&mut Scan, Region) -> Parsed<u64>,
}

const CONTAINERS: [Container; 8] = [
    Container { name: "BNSH", magic: b"BNSH", read: nvn::bnsh },
    Container { name: "GLSLC", magic: &0x1986_6891_u32.to_le_bytes(), read: nvn::glslc },
    Container { name: "BAHS", magic: b"BAHS", read: nvn::bahs },
    Container { name: "DKSH", magic: dksh::MAGIC, read: dksh::read },
    Container { name: "ELF", magic: b"\x7fELF", read: amd::elf },
    Container { name: "SARC", magic: wrappers::SARC, read: wrappers::sarc },
    Container { name: "Yaz0", magic: wrappers::YAZ0, read: wrappers::yaz0 },
    Container { name: "zstd", magic: wrappers::ZSTD, read: wrappers::zstd },
];

static MAGICS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let magics = CONTAINERS.iter().map(|container| container.magic);
    AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(magics).expect("eight short patterns fit")
});

/// How much of a large file is searched at a time: small enough to stay in the processor's cache.
pub(super) const WINDOW_BYTES: u64 = 256 << 10;

pub(super) struct Scan<'a> {
    pub key_skip: &'a [Range<usize>],
    pub dictionaries: &'a Dictionaries,
    pub budget: Budget,
    pub notes: FileNotes,
    /// The way from the file to what is being read, such as `#zstd#SARC#a.bfsha#BNSH@0x1000`.
    place: String,
    depth: usize,
    /// Whether the container being read is surely one, and not a magic that occurred by chance.
    certain: bool,
    sink: &'a mut dyn FnMut(Found),
}

impl<'a> Scan<'a> {
    pub fn new(
        key_skip: &'a [Range<usize>],
        dictionaries: &'a Dictionaries,
        length: u64,
        sink: &'a mut dyn FnMut(Found),
    ) -> Self {
        let budget = Budget::for_file(length);
        let notes = FileNotes::default();
        Self { key_skip, dictionaries, budget, notes, place: String::new(), depth: 0, certain: true, sink }
    }

    /// Searches a file, a member or unpacked bytes.
    pub fn search(&mut self, region: Region) -> Parsed<()> {
        if self.depth > MAX_NESTING {
            return Err(Fault::Limit(format!("it is nested deeper than the limit of {MAX_NESTING}")));
        }
        let head = region.head(8)?;
        wrappers::note_dictionary(self, &head, region)?;
        let mut windows = Windows { region, start: 0, bytes: Cow::Borrowed(&[]) };
        let mut from = 0;
        while let Some((at, container)) = windows.next_magic(from)? {
            self.budget.step()?;
            let outer = std::mem::replace(&mut self.certain, at == 0 || wrappers::is_sized_zstd(&head) && at == 4);
            self.depth += 1;
            let read = |scan: &mut Self| (container.read)(scan, region.after(at)?);
            let length = match at {
                // A DKSH file is its shader, so its name says all.
                0 if container.magic == dksh::MAGIC => self.contain(read),
                0 => self.within(format_args!("{}", container.name), read),
                _ => self.within(format_args!("{}@{at:#x}", container.name), read),
            }?;
            self.depth -= 1;
            self.certain = outer;
            from = at + length.unwrap_or(0).max(1);
        }
        Ok(())
    }

    /// Searches bytes that were unpacked, and so take memory until it returns.
    pub fn search_unpacked(&mut self, bytes: &[u8]) -> Parsed<()> {
        self.budget.hold(bytes.len() as u64);
        let result = self.search(Region::Memory(bytes));
        self.budget.release(bytes.len() as u64);
        result
    }

    /// Reads a named part of a container. Damage there is noted, gives `None`, and costs nothing else.
    pub fn within<T>(&mut self, name: fmt::Arguments, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        let outer = self.place.len();
        let _ = write!(self.place, "#{name}");
        let result = self.contain(read);
        self.place.truncate(outer);
        result
    }

    pub fn contain<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        match read(self) {
            Ok(value) => Ok(Some(value)),
            Err(Fault::Absent) => Ok(None),
            Err(Fault::Damaged(message)) => {
                if self.certain {
                    self.notes.problems.push(Problem { source: self.place.clone(), message });
                }
                Ok(None)
            }
            Err(fault) => Err(fault),
        }
    }

    /// Says that the container has shown more than a magic, so that damage in it is worth a message.
    pub fn confirm(&mut self) {
        self.certain = true;
    }

    pub fn is_certain(&self) -> bool {
        self.certain
    }

    /// Reads a shader's own bytes, within the limit for one shader.
    pub fn shader_bytes<'r>(&mut self, region: Region<'r>, at: u64, length: u64) -> Parsed<Cow<'r, [u8]>> {
        let part = region.part(at, length)?;
        if length > MAX_SHADER_BYTES {
            return Err(damaged(format!("the shader is longer than the limit of {} MiB", MAX_SHADER_BYTES >> 20)));
        }
        self.budget.spend(length)?;
        part.head(length)
    }

    pub fn found(&mut self, key: Key, shader: Shader, recorded: Facts) {
        self.notes.shaders += 1;
        (self.sink)(Found { key, source: self.place.clone(), shader: Ok(shader), recorded });
    }

    /// Lists something that is surely a shader and cannot be read, so that it fails by name like any other.
    pub fn unreadable(&mut self, bytes: &[&[u8]; 2], isa: Option<Isa>, stage: Option<Stage>, reason: String) {
        self.notes.shaders += 1;
        let key = Key::raw("", bytes[0], bytes[1]);
        let shader = Err(Unreadable { isa, stage, reason });
        (self.sink)(Found { key, source: self.place.clone(), shader, recorded: Facts::default() });
    }

    /// Notes shaders that run together. Each graphics stage is paired with the next.
    pub fn pipeline(&mut self, mut stages: Vec<(Stage, Key)>) {
        stages.retain(|(stage, _)| pipeline_position(*stage).is_some());
        stages.sort_by_key(|(stage, _)| pipeline_position(*stage));
        let neighbours = stages.windows(2).filter(|pair| pair[0].0 != pair[1].0);
        self.notes.pairs.extend(neighbours.map(|pair| (pair[0].1.0, pair[1].1.0)));
    }
}

/// Finds magics in a region, reading each part of a file once.
struct Windows<'a> {
    region: Region<'a>,
    start: u64,
    bytes: Cow<'a, [u8]>,
}

impl Windows<'_> {
    fn next_magic(&mut self, mut from: u64) -> Parsed<Option<(u64, &'static Container)>> {
        const MAGIC_BYTES: u64 = 4;
        while from + MAGIC_BYTES <= self.region.len() {
            if from + MAGIC_BYTES > self.start + self.bytes.len() as u64 {
                (self.start, self.bytes) = (from, self.region.after(from)?.head(WINDOW_BYTES)?);
            }
            if let Some(hit) = MAGICS.find(Input::new(&*self.bytes).range((from - self.start) as usize..)) {
                return Ok(Some((self.start + hit.start() as u64, &CONTAINERS[hit.pattern().as_usize()])));
            }
            from = self.start + self.bytes.len() as u64 - (MAGIC_BYTES - 1);
        }
        Ok(None)
    }
}
