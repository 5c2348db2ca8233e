//! Compares what a host left behind with what the reference did.
//!
//! Equal bytes need no more work. For the words that differ, the reference runs again and again with
//! [disturbances](shaderlift_ir::interpreter::Interpreter::disturbed), until their envelopes hold the host's values.
//! A word is wrong only if many such runs cannot explain it.

use rustc_hash::FxHashSet;
use shaderlift_host::abi::row;
use shaderlift_host::reflection::{NumberClass, Stage};

use super::envelope::{Envelope, Fit};
use crate::case::{Case, Format, Work};
use crate::error::Result;
use crate::interpreter::Invocation;
use crate::outcome::Outcome;
use crate::reference::{CaseSupplier, Cell, Conditions, ImageName, Recording, Reference};

/// A disturbed run crosses a threshold that a host has crossed about every other time, so these never all miss it.
pub(super) const DISTURBED_RUNS: u64 = 32;
/// So few wrong words may come of a rare chance, such as two errors that add up, and get more runs.
const FEW_WORDS: usize = 16;
const RUNS_FOR_FEW_WORDS: u64 = 512;

/// A case, with the reference's exact run of it.
pub(super) struct Expectation<'a> {
    pub reference: &'a Reference<'a>,
    pub case: &'a Case,
    pub exact: &'a Recording,
}

/// One word that a case leaves behind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Spot {
    Memory {
        run: usize,
        offset: usize,
    },
    /// `offset` is that of the texel or the pixel.
    Texture {
        index: usize,
        offset: usize,
        channel: usize,
    },
    Target {
        index: usize,
        offset: usize,
        channel: usize,
    },
}

/// A word that is wrong.
#[derive(Clone)]
pub(super) struct Mismatch {
    /// Where it lies, in words.
    pub place: String,
    pub is_point_size: bool,
    pub expected: u32,
    pub actual: u32,
    /// The program and the invocation that the reference has it from, if any.
    pub writer: Option<(usize, Invocation)>,
}

#[derive(Default)]
pub(super) struct Comparison {
    pub mismatches: Vec<Mismatch>,
    /// How many words differ that are ill-conditioned or undefined, or have a race.
    pub left_out: usize,
}

impl Expectation<'_> {
    /// The reference's run with some disturbance, or `None` if that never ends or strays.
    pub fn disturbed(&self, work: &Work, seed: u64, watched: Option<(usize, Invocation)>) -> Result<Option<Recording>> {
        let step_limit = 4 * self.exact.drawn.steps + 100_000;
        let conditions = Conditions { step_limit, disturbance: Some((seed, &self.exact.races)), watched };
        Ok(self.reference.run(work, &mut CaseSupplier::new(self.case)?, conditions).ok())
    }

    /// How many different words it leaves behind that a disturbed run does not show to be ill-conditioned.
    pub fn steady_words(&self) -> Result<usize> {
        let Some(disturbed) = self.disturbed(&self.case.work()?, 0, None)? else { return Ok(0) };
        let is_steady = |&(exact, disturbed): &(u32, u32)| {
            let mut envelope = Envelope::around(exact);
            envelope.widen(disturbed);
            envelope.fit(disturbed, 0.0) == Fit::Right
        };
        let pairs = self.exact.results().into_iter().zip(disturbed.results());
        Ok(pairs.filter(is_steady).map(|(exact, _)| exact).collect::<FxHashSet<u32>>().len())
    }

    pub fn compare(&self, actual: &Outcome) -> Result<Comparison> {
        let expected = self.exact.outcome(self.case)?;
        let around = |spot: Spot| (spot, Envelope::around(self.word(&expected, spot)));
        let mut suspects: Vec<(Spot, Envelope)> = self.differing(&expected, actual).into_iter().map(around).collect();
        let mut comparison = Comparison::default();
        let mut settle = |suspects: &mut Vec<(Spot, Envelope)>| {
            suspects.retain(|&(spot, envelope)| {
                let step = self.format(spot).map_or(0.0, |format| format.step(f32::from_bits(envelope.exact)));
                let fit = envelope.fit(self.word(actual, spot), step);
                comparison.left_out += usize::from(fit == Fit::Unknowable);
                fit == Fit::Wrong
            });
        };
        settle(&mut suspects);
        if suspects.is_empty() {
            return Ok(comparison);
        }

        let work = self.case.work()?;
        let mut failed_runs = 0;
        let mut runs = 0;
        while !suspects.is_empty()
            && runs < if suspects.len() > FEW_WORDS { DISTURBED_RUNS } else { RUNS_FOR_FEW_WORDS }
        {
            runs += 1;
            let Some(run) = self.disturbed(&work, runs - 1, None)? else {
                failed_runs += 1;
                continue;
            };
            let disturbed = run.outcome(self.case)?;
            for (spot, envelope) in &mut suspects {
                envelope.widen(self.word(&disturbed, *spot));
            }
            settle(&mut suspects);
        }
        if failed_runs > runs / 2 {
            // Even whether the shader ends depends on what the IR leaves open.
            comparison.left_out += std::mem::take(&mut suspects).len();
        }
        let mismatch = |(spot, envelope): (Spot, Envelope)| Mismatch {
            place: self.describe(&expected, spot),
            is_point_size: self.record_row(spot) == Some(row::POINT_SIZE),
            expected: envelope.exact,
            actual: self.word(actual, spot),
            writer: self.writer(&expected, spot),
        };
        comparison.mismatches = suspects.into_iter().map(mismatch).collect();
        Ok(comparison)
    }

    /// The words whose bytes are not the same in two outcomes.
    fn differing(&self, a: &Outcome, b: &Outcome) -> Vec<Spot> {
        let mut spots = Vec::new();
        for (run, (a, b)) in a.memory.runs.iter().zip(&b.memory.runs).enumerate() {
            spots.extend(differing_chunks(&a.bytes, &b.bytes, 4).map(|offset| Spot::Memory { run, offset }));
        }
        let mut add_image = |a: &[u8], b: &[u8], format: Format, spot: &dyn Fn(usize, usize) -> Spot| {
            for offset in differing_chunks(a, b, format.bytes()) {
                spots.extend((0..format.words_per_texel()).map(|channel| spot(offset, channel)));
            }
        };
        for (index, texture) in self.case.textures().iter().enumerate() {
            let spot = |offset: usize, channel: usize| Spot::Texture { index, offset, channel };
            add_image(a.texels(self.case, index), b.texels(self.case, index), texture.format, &spot);
        }
        for (index, target) in self.case.draw.iter().flat_map(|draw| &draw.targets).enumerate() {
            let spot = |offset: usize, channel: usize| Spot::Target { index, offset, channel };
            add_image(&a.targets[index], &b.targets[index], target.format, &spot);
        }
        spots
    }

    fn format(&self, spot: Spot) -> Option<Format> {
        match spot {
            Spot::Memory { .. } => None,
            Spot::Texture { index, .. } => Some(self.case.textures()[index].format),
            Spot::Target { index, .. } => self.case.draw.as_ref().map(|draw| draw.targets[index].format),
        }
    }

    fn word(&self, outcome: &Outcome, spot: Spot) -> u32 {
        let (bytes, channel) = match spot {
            Spot::Memory { run, offset } => (&outcome.memory.runs[run].bytes[offset..], 0),
            Spot::Texture { index, offset, channel } => (&outcome.texels(self.case, index)[offset..], channel),
            Spot::Target { index, offset, channel } => (&outcome.targets[index][offset..], channel),
        };
        let format = self.format(spot).unwrap_or(Format::raw(4));
        let word = format.decode(bytes)[channel];
        // On its way into an image of floats, a NaN may change its bits, and a denormal or -0 may become 0.
        // Fixed-function stages cannot tell those apart either.
        let is_float = format.class() == NumberClass::Float || self.record_row(spot) >= Some(row::POSITION);
        match f32::from_bits(word) {
            _ if !is_float => word,
            number if number.is_nan() => f32::NAN.to_bits(),
            number if number.abs() < f32::MIN_POSITIVE => 0,
            _ => word,
        }
    }

    /// The column and the row of a target's pixel.
    fn pixel(&self, spot: Spot, offset: usize) -> [u32; 2] {
        let number = (offset / self.format(spot).map_or(1, Format::bytes)) as u32;
        let width = self.case.draw.as_ref().map_or(1, |draw| draw.size[0]);
        [number % width, number / width]
    }

    /// Which output a word belongs to, if the case records a vertex shader's.
    fn record_row(&self, spot: Spot) -> Option<u32> {
        let Spot::Target { offset, .. } = spot else { return None };
        self.fragment_program().is_none().then(|| self.pixel(spot, offset)[0])
    }

    fn fragment_program(&self) -> Option<usize> {
        self.case.programs.iter().position(|program| program.stage == Stage::Fragment)
    }

    fn describe(&self, outcome: &Outcome, spot: Spot) -> String {
        const CHANNELS: [char; 4] = ['x', 'y', 'z', 'w'];
        match spot {
            Spot::Memory { run, offset } => {
                format!("the word at {:#x}", outcome.memory.runs[run].address + offset as u64)
            }
            Spot::Texture { index, offset, channel } => {
                let texel = offset / self.case.textures()[index].format.bytes();
                format!("{} of texel {texel} of texture {index}", CHANNELS[channel])
            }
            Spot::Target { index, offset, channel } => match (self.fragment_program(), self.pixel(spot, offset)) {
                (Some(_), [x, y]) => format!("{} of pixel ({x}, {y}) of target {index}", CHANNELS[channel]),
                (None, [row, vertex]) => {
                    let output = match row {
                        row::POSITION => format!("{} of the position", CHANNELS[channel]),
                        row::POINT_SIZE => "the point size".into(),
                        row::CLIP_DISTANCES.. => {
                            format!("clip distance {}", 4 * (row - row::CLIP_DISTANCES) + channel as u32)
                        }
                        _ => format!("{} of location {row}", CHANNELS[channel]),
                    };
                    format!("{output} of vertex {vertex}")
                }
            },
        }
    }

    fn writer(&self, outcome: &Outcome, spot: Spot) -> Option<(usize, Invocation)> {
        let cell = match spot {
            Spot::Memory { run, offset } => Cell::Memory(outcome.memory.runs[run].address + offset as u64),
            Spot::Texture { index, offset, .. } => Cell::Texel(ImageName::of(&self.case.textures()[index])?, offset),
            Spot::Target { offset, .. } => {
                let pixel = self.pixel(spot, offset);
                let instance = self.case.draw.as_ref()?.instances.checked_sub(1)?;
                return Some(match self.fragment_program() {
                    Some(program) => (program, Invocation::Pixel(pixel)),
                    None => (0, Invocation::Vertex { index: pixel[1], instance }),
                });
            }
        };
        self.exact.writers.get(&cell).copied()
    }
}

/// The offsets of the chunks in which two slices differ.
fn differing_chunks(a: &[u8], b: &[u8], length: usize) -> impl Iterator<Item = usize> {
    let a = if a == b { &[] } else { a };
    (0..).step_by(length).zip(a.chunks(length).zip(b.chunks(length))).filter(|(_, (a, b))| a != b).map(|(at, _)| at)
}
