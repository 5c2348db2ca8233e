//! The search of one file.
//!
//! A *region* is a file, a member of an archive, or unpacked data. Each is searched in three steps:
//!
//! 1. A format that fills a whole region is recognised by the region's first or last bytes.
//! 2. The bytes that it did not claim are searched for signatures, and each is handed to its reader in file order.
//! 3. The NVN control sections that no reader claimed are paired with the code beside them.
//!
//! A reader searches whatever its container holds as a region of its own, so containers nest freely.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::mem;

use shaderlift_host::Stage;
use shaderlift_host::library::Key;
use shaderlift_host::variants::link::pipeline_position;

use super::claims::Claims;
use super::coverage::{FileNotes, Unsearched};
use super::fault::{Fault, Parsed, damaged};
use super::finder::Finder;
use super::formats::{self, Edges, Format};
use super::limits::{Budget, FALSE_MAGIC_BYTES, MAX_NESTING, MAX_SHADER_BYTES, STEP_BYTES};
use super::region::Region;
use super::signatures::{Hit, Signature};
use super::sweep::Sweep;
use super::{Found, Problem, Unreadable, nvn, unreal};
use crate::facts::Facts;
use crate::shader::Shader;

/// A region up to this long is read whole, with one call.
pub(super) const SMALL_REGION_BYTES: u64 = 1 << 20;

/// The state of a search, which every reader is given.
pub(super) struct Scan<'a> {
    pub finder: &'a Finder,
    pub budget: Budget,
    pub notes: FileNotes,
    pub location: Location,
    /// Whether the container being read is surely one, and not a magic that occurred by chance.
    is_certain: bool,
    /// Of the innermost region that is being searched.
    claims: Claims,
    pub sink: &'a mut dyn FnMut(Found),
}

/// Where in a file the search is.
#[derive(Clone, Default)]
pub(super) struct Location {
    /// The way from the file to what is being read, such as `#zstd#SARC#a.bfsha#BNSH@0x1000`.
    pub path: String,
    /// How many regions enclose it.
    depth: usize,
}

impl<'a> Scan<'a> {
    pub fn new(finder: &'a Finder, budget: Budget, sink: &'a mut dyn FnMut(Found)) -> Self {
        Self {
            finder,
            budget,
            notes: FileNotes::default(),
            location: Location::default(),
            is_certain: true,
            claims: Claims::default(),
            sink,
        }
    }

    /// Searches a region. Returns how many of its bytes readers claimed.
    pub fn search(&mut self, region: Region) -> Parsed<u64> {
        self.search_after(region, |_, _| Ok(()))
    }

    /// Searches a region once `read_known_parts` has read and claimed what its container says that it holds.
    pub fn search_after(
        &mut self,
        region: Region,
        read_known_parts: impl FnOnce(&mut Self, Region) -> Parsed<()>,
    ) -> Parsed<u64> {
        if self.location.depth > MAX_NESTING {
            return Err(Fault::Limit(format!("it is nested deeper than the limit of {MAX_NESTING}")));
        }
        let loaded = (region.len() <= SMALL_REGION_BYTES).then(|| region.load()).transpose()?;
        let region = loaded.as_deref().map_or(region, Region::of);

        let outer_claims = mem::take(&mut self.claims);
        self.location.depth += 1;
        let result = read_known_parts(self, region).and_then(|()| self.search_unclaimed(region));
        self.location.depth -= 1;
        let claims = mem::replace(&mut self.claims, outer_claims);
        result.map(|()| claims.total_bytes())
    }

    fn search_unclaimed(&mut self, region: Region) -> Parsed<()> {
        // A region whose first or last block is damaged may still have sound ones between.
        if let Some(edges) = self.contain(|_| Edges::of(region))?
            && let Some(format) = formats::filling(&edges)
        {
            self.read_format(format, region, 0)?;
        }

        let mut controls = Vec::new();
        let mut sweep = Sweep::new(region);
        while let Some(hits) = sweep.next_hits(&self.claims) {
            for Hit { at, signature } in hits {
                if self.is_claimed(region.clipped(at, 1)) {
                    continue;
                }
                self.budget.step()?;
                match signature {
                    Signature::Format(format) => self.read_format(format, region, at)?,
                    Signature::NvnControl => controls.push(at),
                    Signature::AgcHeader => self.read_at("AGC", at, |scan| unreal::agc::read(scan, region, at))?,
                    Signature::ShaderMap => {
                        self.read_at("ShaderMap", at, |scan| unreal::shader_map::read(scan, region, at))?;
                    }
                }
            }
        }
        nvn::bare::read_all(self, region, &controls)?;
        sweep.finish()
    }

    fn read_format(&mut self, format: &Format, region: Region, at: u64) -> Parsed<()> {
        let name = if at == 0 && format.is_unnamed_at_start { "" } else { format.name };
        self.read_at(name, at, |scan| {
            scan.is_certain = at == 0 && format.is_certain_at_start;
            (format.read)(scan, region.after(at)?)
        })
    }

    /// Runs a reader on a signature, which may have occurred by chance until the reader confirms it.
    pub fn read_at(&mut self, name: &str, at: u64, read: impl FnOnce(&mut Self) -> Parsed<()>) -> Parsed<()> {
        let was_certain = mem::replace(&mut self.is_certain, false);
        let result = match (name, at) {
            ("", _) => self.contain(read),
            (_, 0) => self.within(format_args!("{name}"), read),
            _ => self.within(format_args!("{name}@{at:#x}"), read),
        };
        let was_confirmed = mem::replace(&mut self.is_certain, was_certain);
        if result?.is_none() && !was_confirmed {
            self.budget.spend(FALSE_MAGIC_BYTES)?;
        }
        Ok(())
    }

    /// Reads a named part of a container, as [`Self::contain`] does.
    pub fn within<T>(&mut self, name: fmt::Arguments, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        let outer_length = self.location.path.len();
        // Writing to a string cannot fail.
        let _ = write!(self.location.path, "#{name}");
        let result = self.contain(read);
        self.location.path.truncate(outer_length);
        result
    }

    /// Runs `read`. Damage or an obstacle there is noted, returns `None`, and costs nothing else.
    pub fn contain<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        match read(self) {
            Ok(value) => Ok(Some(value)),
            Err(fault @ (Fault::Limit(_) | Fault::System(_))) => Err(fault),
            Err(fault) => {
                if self.is_certain {
                    self.note(&fault);
                }
                Ok(None)
            }
        }
    }

    /// Tells the user of a fault in what is being read.
    pub fn note(&mut self, fault: &Fault) {
        let source = self.location.path.clone();
        match fault {
            Fault::Absent => {}
            Fault::Unsearchable(obstacle) => self.notes.unsearched.push(Unsearched::new(source, obstacle)),
            Fault::Damaged(_) | Fault::Limit(_) | Fault::System(_) => {
                self.notes.interrupted |= matches!(fault, Fault::System(_));
                self.notes.problems.push(Problem { source, message: fault.to_string() });
            }
        }
    }

    /// Says that the container has shown more than a magic, so that a fault in it is worth a message.
    pub fn confirm(&mut self) {
        self.is_certain = true;
    }

    pub fn is_certain(&self) -> bool {
        self.is_certain
    }

    /// Says that a part of the region that is being searched needs no further search.
    pub fn claim(&mut self, part: Region) {
        self.claims.insert(part.extent());
    }

    /// Whether any byte of `part` is claimed.
    pub fn is_claimed(&self, part: Region) -> bool {
        self.claims.overlaps(part.extent())
    }

    /// Runs `read` while `bytes` count as held in memory.
    pub fn holding<T>(&mut self, bytes: u64, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.budget.hold(bytes)?;
        let result = read(self);
        self.budget.release(bytes);
        result
    }

    /// Reads a shader's own bytes, within the limit for one shader.
    pub fn load_shader<'r>(&mut self, region: Region<'r>) -> Parsed<Cow<'r, [u8]>> {
        if region.len() > MAX_SHADER_BYTES {
            return Err(damaged(format!("the shader is longer than the limit of {} MiB", MAX_SHADER_BYTES >> 20)));
        }
        self.budget.spend(region.len().max(STEP_BYTES))?;
        region.load()
    }

    /// Hands a shader to the caller of the search, with the state that was `recorded` with it.
    pub fn found(&mut self, key: Key, shader: Shader, recorded: Facts) {
        self.notes.keys.push(key.0);
        (self.sink)(Found { key, source: self.location.path.clone(), shader: Ok(shader), recorded });
    }

    /// Lists something that is surely a shader and cannot be read, so that it fails by name like any other.
    ///
    /// Its key is a hash of the two given parts.
    pub fn unreadable(&mut self, [first, second]: [&[u8]; 2], unreadable: Unreadable) {
        self.unreadable_as(Key::raw("", first, second), unreadable);
    }

    /// The same, for a shader that has a key.
    pub fn unreadable_as(&mut self, key: Key, unreadable: Unreadable) {
        let shader = Err(unreadable);
        self.notes.keys.push(key.0);
        (self.sink)(Found { key, source: self.location.path.clone(), shader, recorded: Facts::default() });
    }

    /// Notes shaders that run together. Each graphics stage is paired with the next.
    pub fn pipeline(&mut self, mut stages: Vec<(Stage, Key)>) {
        stages.retain(|(stage, _)| pipeline_position(*stage).is_some());
        stages.sort_by_key(|(stage, _)| pipeline_position(*stage));
        for &[(producer_stage, producer), (consumer_stage, consumer)] in stages.array_windows() {
            if producer_stage != consumer_stage {
                self.notes.pairs.push((producer.0, consumer.0));
            }
        }
    }
}
