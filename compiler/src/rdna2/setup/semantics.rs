//! Gives a location to each value that an AGC vertex program passes to a pixel program.
//!
//! An AGC header names each output and each input by a *semantic*, and the console matches the two lists when a game
//! pairs the programs. Ahead of time the partner is unknown. So each side takes the location from the semantic alone,
//! and any two programs then agree, whatever the order of their lists and whichever outputs the pixel program skips.
//!
//! Two things still depend on the partner: an input that it does not supply, and two semantics that want one location.
//! So each choice is an assumption in the reflection, and the linker corrects those that a known pair contradicts.

use bitfield::bitfield;
use shaderlift_host::Stage;
use shaderlift_host::reflection::AssumptionKind;
use shaderlift_ir::SemanticLocation;

use super::registers::{MAX_PIXEL_INPUTS, PsInputCntl};
use crate::{Error, Launch, Options};

/// The semantic of the first texture coordinate, which gets location 0.
const FIRST_TEXCOORD: u32 = 15;
/// How many locations every host has beside the position.
const PORTABLE_LOCATIONS: u32 = 28;
const LOCATIONS: u32 = MAX_PIXEL_INPUTS as u32;

bitfield! {
    /// An entry of an AGC header's list of inputs or outputs.
    #[derive(Clone, Copy)]
    struct Entry(u32);
    u8, semantic, _: 7, 0;
    /// Of an output: the parameter that the program exports it to.
    parameter, _: 15, 8;
    is_flat, _: 22;
    /// The program reads the three vertices' values as they are.
    is_custom, _: 24;
    /// The value of an input that no output supplies, as [`PsInputCntl`] numbers them.
    default_value, _: 29, 28;
    /// The same for the upper halves of an input that has two in each word.
    default_upper_value, _: 31, 30;
}

/// The semantics of one program, with their locations.
#[derive(Default)]
pub struct Semantics {
    entries: Vec<Entry>,
    /// One for each distinct semantic, in order.
    pub locations: Vec<SemanticLocation>,
}

impl Semantics {
    pub fn of(launch: &Launch, options: &Options) -> Result<Self, Error> {
        if launch.semantics.len() > MAX_PIXEL_INPUTS {
            return Err(Error::invalid("a program has at most 32 semantics"));
        }
        let entries: Vec<Entry> = launch.semantics.iter().map(|&word| Entry(word)).collect();
        let mut semantics: Vec<u8> = entries.iter().map(Entry::semantic).collect();
        semantics.sort_unstable();
        semantics.dedup();

        let is_input = launch.stage == Stage::Fragment;
        let mut taken = 0u32;
        let mut locations = Vec::new();
        for semantic in semantics {
            let free = first_free_location(semantic, taken);
            taken |= 1 << free;
            let fact = if is_input { options.fact(AssumptionKind::InputLocation, semantic.into()) } else { None };
            let location = Some(fact.unwrap_or(free)).filter(|&location| location < LOCATIONS);
            locations.push(SemanticLocation { semantic, location: location.map(|location| location as u8) });
        }
        Ok(Self { entries, locations })
    }

    fn location(&self, entry: Entry) -> Option<u8> {
        self.locations.iter().find(|located| located.semantic == entry.semantic())?.location
    }

    /// Returns the control register that the console would make for a pixel program's input.
    pub fn input_control(&self, attribute: u32) -> Option<PsInputCntl> {
        let entry = *self.entries.get(attribute as usize)?;
        let mut control = PsInputCntl(0);
        if let Some(location) = self.location(entry) {
            control.set_offset(location.into());
            control.set_flat_shade(entry.is_flat() || entry.is_custom());
            control.set_use_default(entry.is_custom());
        } else {
            control.set_use_default(true);
            control.set_default_value(entry.default_value());
            control.set_use_default_upper(true);
            control.set_default_upper_value(entry.default_upper_value());
        }
        Some(control)
    }

    /// Returns the locations that receive a vertex program's parameter. Without semantics, that is its own number.
    pub fn output_locations(&self, parameter: u32) -> impl Iterator<Item = u8> {
        let own = self.entries.is_empty().then_some(parameter as u8);
        let named = self.entries.iter().filter(move |entry| entry.parameter() == parameter);
        named.filter_map(|&entry| self.location(entry)).chain(own)
    }
}

/// Returns the semantic's own location if that is free, and otherwise the next that is.
fn first_free_location(semantic: u8, taken: u32) -> u32 {
    let own = u32::from(semantic) + PORTABLE_LOCATIONS - FIRST_TEXCOORD;
    let portable = (0..PORTABLE_LOCATIONS).map(|step| (own + step) % PORTABLE_LOCATIONS);
    let mut candidates = portable.chain(PORTABLE_LOCATIONS..LOCATIONS);
    candidates.find(|location| taken & 1 << location == 0).expect("there are as many locations as semantics")
}
