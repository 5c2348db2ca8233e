//! Makes up inputs for one shader, so that its loops end, its addresses land and both arms of its branches are taken.
//!
//! The reference runs on state that does not exist yet. Each word is made up when the shader first reads it, to suit
//! what the code [does with it](roles), and memory comes into being wherever a made-up pointer leads. Several such sets
//! of inputs are tried, and the few that reach most instructions are kept.

mod roles;
mod textures;
mod words;
mod work;

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::FxHashSet;
use shaderlift_host::abi::root;
use shaderlift_host::reflection::{ImageType, Reflection};
use shaderlift_ir::interpreter::Trap;
use shaderlift_ir::{Immediate, Module, Op, Report, Space};

use self::roles::{Purpose, Role, Roles};
use self::words::{BUFFER_BYTES, WordMaker};
use super::compare::Expectation;
use crate::case::{Case, DepthCompare, Filter, Format, Sampler, Texture, Work, Wrap};
use crate::error::{Error, Result};
use crate::memory::PAGE_BYTES;
use crate::reference::{Conditions, Demand, ImageName, ImageUse, Place, Recording, Reference, State, Supplier};

/// How many sets of inputs are tried at most, and how many in a row may add nothing before the search ends.
const MAX_TRIALS: usize = 24;
const MAX_IDLE_TRIALS: usize = 5;
/// How many are kept, at least and at most.
const ROUNDS: Range<usize> = 2..6;
const STEADY_ROUNDS: usize = 4;
/// A trial may run this many times the instructions of the literal lift, for each warp. If none ends within that, the
/// later ones get the second number of steps.
const STEPS_PER_INSTRUCTION: u64 = 24;
const PATIENT_STEP_LIMIT: u64 = 2_000_000;
/// The steps of all trials, after which those that have ended must do.
const STEP_BUDGET: u64 = 150_000;
/// How many pages of memory one trial may touch, and the addresses that they may lie at.
const MAX_PAGES: usize = 512;
const ADDRESSES: Range<u64> = PAGE_BYTES..1 << 48;

/// One set of inputs, with the reference's run of it.
pub(super) struct Round {
    pub case: Case,
    pub recording: Recording,
}

/// The offsets of a literal lift's guest instructions.
pub(super) fn instructions(literal: &Module) -> FxHashSet<u32> {
    let reports = literal.entry.values_of(Op::Report).map(|report| &literal.entry[report]);
    reports.filter(|inst| inst.immediate == Immediate::Report(Report::Reached)).map(|inst| inst.offset).collect()
}

/// A set of inputs on which the reference has come to an end.
struct Trial {
    work: Work,
    recording: Recording,
    buffers: Vec<Range<u64>>,
    /// How many different finite words it leaves behind.
    variety: usize,
    has_flat_textures: bool,
}

impl Trial {
    fn into_round(self, translation: &Reflection) -> Result<Round> {
        let Self { work, recording, buffers, .. } = self;
        Ok(Round { case: recording.read.to_case(&[translation], &buffers, work)?, recording })
    }
}

/// Returns at least one round, or why none was found.
pub(super) fn make_up(reference: &Reference, translation: &Reflection, seed: u64) -> Result<Vec<Round>> {
    let literal = reference.module(0);
    let roles = Roles::of(literal);
    let all_instructions = instructions(literal).len();
    let usual_limit = usual_step_limit(literal);

    let mut trials = Vec::new();
    let mut reached = FxHashSet::default();
    let mut obstacle = "it leaves nothing behind to compare".to_owned();
    let mut steps = 0;
    let mut idle_trials = 0;
    for number in 0..MAX_TRIALS {
        let is_last_hope = trials.is_empty() && number + 2 >= MAX_TRIALS;
        let step_limit = if is_last_hope { usual_limit.max(PATIENT_STEP_LIMIT) } else { usual_limit };
        let supplier = MadeUp::new(translation, &roles, WordMaker::new(seed, number));
        match supplier.try_out(reference, step_limit) {
            Ok(trial) => {
                steps += trial.recording.drawn.steps;
                if trial.variety > 0 {
                    let before = reached.len();
                    reached.extend(trial.recording.reached.iter().copied());
                    idle_trials = if reached.len() > before { 0 } else { idle_trials + 1 };
                    trials.push(trial);
                }
            }
            Err(trap @ Trap::Unsupported(_)) => return Err(trap.into()),
            Err(trap) => {
                steps += if matches!(trap, Trap::StepLimit { .. }) { step_limit / 4 } else { 0 };
                obstacle = format!("no made-up inputs suit it: {trap}");
            }
        }
        let is_done = reached.len() == all_instructions || idle_trials == MAX_IDLE_TRIALS || steps > STEP_BUDGET;
        if is_done && trials.len() >= ROUNDS.start {
            break;
        }
    }
    if trials.is_empty() {
        return Err(Error::Refused(obstacle));
    }
    choose(trials).into_iter().map(|trial| trial.into_round(translation)).collect()
}

/// Returns further rounds, for a shader whose first ones gave many words that could not be judged.
///
/// Half of the trials have only small positive floats, which keep most functions in their domains. Those are kept of which
/// most words survive a disturbance.
pub(super) fn make_up_steady(reference: &Reference, translation: &Reflection, seed: u64) -> Result<Vec<Round>> {
    let literal = reference.module(0);
    let roles = Roles::of(literal);
    let mut rounds = Vec::new();
    for number in MAX_TRIALS..2 * MAX_TRIALS {
        let words = WordMaker::new(seed, number);
        let words = if number % 4 < 2 { words.tamed() } else { words };
        if let Ok(trial) = MadeUp::new(translation, &roles, words).try_out(reference, usual_step_limit(literal)) {
            let round = trial.into_round(translation)?;
            let steady = Expectation { reference, case: &round.case, exact: &round.recording }.steady_words()?;
            rounds.push((Reverse(steady), round));
        }
    }
    rounds.sort_by_key(|(steady, _)| *steady);
    Ok(rounds.into_iter().take(STEADY_ROUNDS).map(|(_, round)| round).collect())
}

fn usual_step_limit(literal: &Module) -> u64 {
    let warps = crate::interpreter::threads_of(literal).div_ceil(literal.lanes).max(2);
    STEPS_PER_INSTRUCTION * u64::from(warps) * (literal.entry.body().len() as u64 + 500)
}

/// Takes the trial with the most varied results, then the like with the other kind of textures, and then each time the one
/// that adds most instructions.
fn choose(mut trials: Vec<Trial>) -> Vec<Trial> {
    let mut chosen: Vec<Trial> = Vec::new();
    let mut reached = FxHashSet::default();
    while chosen.len() < ROUNDS.end {
        let gain = |trial: &Trial| trial.recording.reached.difference(&reached).count();
        let merit = |trial: &Trial| match &chosen[..] {
            [] => (true, trial.variety, gain(trial)),
            [first] => (trial.has_flat_textures != first.has_flat_textures, trial.variety, gain(trial)),
            _ => (true, gain(trial), trial.variety),
        };
        let Some(best) = (0..trials.len()).rev().max_by_key(|&index| merit(&trials[index])) else { break };
        if gain(&trials[best]) == 0 && chosen.len() >= ROUNDS.start {
            break;
        }
        reached.extend(trials[best].recording.reached.iter().copied());
        chosen.push(trials.remove(best));
    }
    chosen
}

/// The supplier of one trial.
struct MadeUp<'a> {
    translation: &'a Reflection,
    roles: &'a Roles,
    words: WordMaker,
    pages: FxHashSet<u64>,
    /// The places of the high words of pointers. Drivers keep a buffer's size in the next word.
    pointers: FxHashSet<Place>,
    has_strayed: bool,
}

impl<'a> MadeUp<'a> {
    fn new(translation: &'a Reflection, roles: &'a Roles, words: WordMaker) -> Self {
        Self { translation, roles, words, pages: Default::default(), pointers: Default::default(), has_strayed: false }
    }

    fn try_out(mut self, reference: &Reference, step_limit: u64) -> std::result::Result<Trial, Trap> {
        let work = work::make_up(reference.module(0), self.translation, self.roles, &mut self.words);
        let mut recording = reference.run(&work, &mut self, Conditions::exact(step_limit))?;
        let buffers = recording.read.buffers(&[self.translation], &mut self);
        // A binding need not reach far beyond its buffer, where the guest's own access would fault.
        let is_near_miss = |page: &u64, buffer: &Range<u64>| {
            (4 * u64::from(BUFFER_BYTES)..2 << 32).contains(&(page * PAGE_BYTES).abs_diff(buffer.start))
        };
        if self.has_strayed || self.pages.iter().any(|page| buffers.iter().any(|buffer| is_near_miss(page, buffer))) {
            return Err(Trap::Stray("it computes an address that lies in no buffer".into()));
        }
        if recording.lacks_an_image {
            return Err(Trap::Stray("it computes a descriptor that names no image".into()));
        }
        let is_finite =
            |word: &u32| f32::from_bits(*word).is_finite() || (*word as i32) < 0 && (*word as i32) > -0x10000;
        let results = recording.results();
        let finite = results.iter().copied().filter(is_finite).collect::<FxHashSet<u32>>().len();
        let variety = finite + usize::from(!results.is_empty());
        Ok(Trial { work, recording, buffers, variety, has_flat_textures: self.words.has_flat_textures() })
    }

    /// The purpose of a word that the code reads at a constant offset.
    fn fixed_purpose(&self, place: Place) -> Option<&'a Purpose> {
        match place {
            Place::User { index, .. } => self.roles.at(Space::Root, root::user_word(index)),
            Place::Bank { bank, offset, .. } => self.roles.at(Space::Bank(bank as u8), offset),
            Place::Memory(_) => None,
        }
    }

    fn follows_a_pointer(&self, place: Place) -> bool {
        let before = match place {
            Place::Bank { program, bank, offset } => Place::Bank { program, bank, offset: offset.wrapping_sub(4) },
            Place::Memory(address) => Place::Memory(address.wrapping_sub(4)),
            Place::User { .. } => return false,
        };
        self.pointers.contains(&before) || self.fixed_purpose(before).is_some_and(|it| it.role == Role::PointerHigh)
    }

    /// The type with which the translation picks an image from a heap at this instruction.
    fn heap_types(&self, usage: &ImageUse) -> impl Iterator<Item = ImageType> {
        self.translation.heap_images.iter().filter(|used| used.site == usage.offset).map(|used| used.image)
    }
}

impl Supplier for MadeUp<'_> {
    fn word(&mut self, place: Place, demand: Option<Demand>, _: &State) -> Option<u32> {
        if let Place::Memory(address) = place {
            self.has_strayed |= !ADDRESSES.contains(&address) || self.pages.len() > MAX_PAGES;
            if self.has_strayed {
                return None;
            }
            self.pages.insert(address / PAGE_BYTES);
        }
        let Some(Demand { site, word }) = demand else { return Some(BUFFER_BYTES) };
        let unknown = Purpose::default();
        let purpose = self.fixed_purpose(place).or_else(|| self.roles.of_result(site, word)).unwrap_or(&unknown);
        if purpose.role == Role::PointerHigh {
            self.pointers.insert(place);
        }
        // The word after a pointer may also be a count of another kind, for which a buffer's size is too large.
        let is_size = purpose.role == Role::Integer && self.follows_a_pointer(place) && self.words.has_sized_buffers();
        Some(if is_size { BUFFER_BYTES } else { self.words.word(purpose) })
    }

    fn texture(&mut self, name: ImageName, usage: &ImageUse, known: &State) -> Option<Texture> {
        let slots =
            self.translation.images.iter().filter(|slot| known.follow(usage.program, slot.source) == Some(name));
        let mut types: Vec<ImageType> = slots.map(|slot| slot.image).chain(self.heap_types(usage)).collect();
        if types.is_empty() {
            // The translation has found the access needless.
            let mut own = ImageType::default();
            own.shape = usage.shape.unwrap_or_default();
            own.depth = usage.compares;
            types.push(own);
        }
        Some(textures::make_up(&types, &mut self.words))
    }

    fn sampler(&mut self, _: u32, usage: &ImageUse) -> Sampler {
        let depth_compare = usage.compares.then_some(DepthCompare::LessEqual);
        Sampler { filter: Filter::Nearest, wrap: Wrap::Repeat, depth_compare, ..Sampler::default() }
    }

    /// The binder checks the type of a slot's texture, but nobody can check that of a heap's.
    fn admit(&self, texture: &Texture, usage: &ImageUse) -> std::result::Result<(), Trap> {
        let fits = |image: ImageType| {
            let is_storage = image.binding.is_storage();
            let format = Format::of_view(image.format).unwrap_or(texture.format);
            let has_depth = !image.depth || texture.format == Format::DEPTH;
            image.shape == texture.shape && image.class == format.class() && is_storage == texture.storage && has_depth
        };
        match self.heap_types(usage).all(fits) {
            true => Ok(()),
            false => Err(Trap::Stray("it takes one texture from its heap with two types".into())),
        }
    }
}
