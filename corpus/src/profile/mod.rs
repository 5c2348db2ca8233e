//! A game's profile: what its shaders and its host are like. `docs/profiles.md` lists the keys.

mod keys;
mod pairs;
mod reader;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Range, RangeInclusive};
use std::path::Path;

use shaderlift_compiler::{Denormals, Options, RawMemory};
use shaderlift_host::library::Key;

use crate::facts::Facts;
use crate::shader::{Abi, Launch};
use crate::{Error, Result};

/// The default is a profile with no keys.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Profile {
    settings: Settings,
    key_skip: Vec<Range<usize>>,
    overrides: BTreeMap<Prefix, Override>,
    pairs: Vec<(Key, Key)>,
}

/// What applies to one shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Settings {
    raw_memory: RawMemory,
    write_log: bool,
    count_misses: bool,
    denormals: Denormals,
    subgroup_size: u32,
    fused_half_fma: bool,
    viewport_masks: bool,
    metal_ballot_by_or: bool,
    metal_pin_breaks: bool,
    /// For code that names no ABI of its own.
    default_abi: Option<Abi>,
    /// From an override, which may also take a container's ABI away.
    forced_abi: Option<Option<Abi>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Override {
    raw_memory: Option<RawMemory>,
    write_log: Option<bool>,
    denormals: Option<Denormals>,
    abi: Option<Option<Abi>>,
    facts: Facts,
    variants: BTreeMap<u32, Facts>,
}

/// The first digits of a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Prefix {
    digits: u32,
    value: u64,
}

/// How one occurrence of a shader is to be translated.
pub(crate) struct Plan {
    pub settings: Settings,
    /// The facts of each variant. The first is the default, and is always there.
    pub variants: Vec<Facts>,
}

impl Profile {
    /// Reads a profile, if there is one, and then applies `settings` of the form `KEY=VALUE` in order.
    pub fn load(path: Option<&Path>, settings: &[String]) -> Result<Self> {
        let mut entries = path.map(reader::file).transpose()?.unwrap_or_default();
        for setting in settings {
            entries.extend(reader::setting(setting)?);
        }
        let mut profile = Self::default();
        for entry in &entries {
            keys::apply(&mut profile, entry)?;
        }
        if let Some(table) = path.map(|path| path.with_file_name(pairs::FILE)).filter(|table| table.is_file()) {
            profile.pairs.extend(pairs::read(&table)?);
        }
        profile.pairs.sort_unstable();
        profile.pairs.dedup();

        let direct = profile.overrides.iter().find(|(_, it)| it.raw_memory == Some(RawMemory::Direct));
        match direct.filter(|_| profile.settings.raw_memory != RawMemory::Direct) {
            None => Ok(profile),
            Some((prefix, _)) => Err(Error::Invalid {
                place: format!("shader.{prefix}.raw_memory"),
                message: "direct is a mode of the whole game; one shader can only fall back to lookup".into(),
            }),
        }
    }

    /// The compiler's options for a shader that no override names.
    pub fn options(&self) -> Options {
        self.settings.options()
    }

    /// The ranges of an NVN control section that keys leave out.
    pub fn key_skip(&self) -> &[Range<usize>] {
        &self.key_skip
    }

    pub(crate) fn pairs(&self) -> &[(Key, Key)] {
        &self.pairs
    }

    /// A longer prefix wins over a shorter, and the profile wins over what an emulator `recorded`.
    pub(crate) fn plan(&self, key: Key, recorded: &Facts) -> Plan {
        let (mut settings, mut facts, mut further) = (self.settings, recorded.clone(), Vec::new());
        for given in (1..=16).filter_map(|digits| self.overrides.get(&Prefix::of(key, digits))) {
            settings.raw_memory = given.raw_memory.unwrap_or(settings.raw_memory);
            settings.write_log = given.write_log.unwrap_or(settings.write_log);
            settings.denormals = given.denormals.unwrap_or(settings.denormals);
            settings.forced_abi = given.abi.or(settings.forced_abi);
            facts.overlay(&given.facts);
            further.extend(given.variants.values());
        }
        let mut variants = vec![facts; 1 + further.len()];
        variants[1..].iter_mut().zip(further).for_each(|(variant, facts)| variant.overlay(facts));
        Plan { settings, variants }
    }

    /// A warning for each override or pair that names none of `keys`, which are in order.
    pub(crate) fn unmatched(&self, keys: &[Key]) -> Vec<String> {
        let is_unmatched = |prefix: &&Prefix| {
            let first = keys.partition_point(|key| key < prefix.keys().start());
            keys.get(first).is_none_or(|key| !prefix.keys().contains(key))
        };
        let overrides = self.overrides.keys().filter(is_unmatched);
        let pairs = self.pairs.iter().filter_map(|&(producer, consumer)| {
            let missing = [producer, consumer].into_iter().find(|key| keys.binary_search(key).is_err())?;
            Some(format!("the profile's pair {producer} {consumer} names {missing}, which matches no shader"))
        });
        overrides.map(|prefix| format!("the profile's [shader.{prefix}] matches no shader")).chain(pairs).collect()
    }
}

impl Default for Settings {
    fn default() -> Self {
        let Options {
            raw_memory,
            write_log,
            count_misses,
            denormals,
            subgroup_size,
            fused_half_fma,
            viewport_masks,
            metal_ballot_by_or,
            metal_pin_breaks,
            ..
        } = Options::default();
        Self {
            raw_memory,
            write_log,
            count_misses,
            denormals,
            subgroup_size,
            fused_half_fma,
            viewport_masks,
            metal_ballot_by_or,
            metal_pin_breaks,
            default_abi: None,
            forced_abi: None,
        }
    }
}

impl Settings {
    pub fn options(self) -> Options {
        let mut options = Options::default();
        (options.raw_memory, options.write_log) = (self.raw_memory, self.write_log);
        options.count_misses = self.count_misses;
        (options.denormals, options.subgroup_size) = (self.denormals, self.subgroup_size);
        (options.fused_half_fma, options.viewport_masks) = (self.fused_half_fma, self.viewport_masks);
        (options.metal_ballot_by_or, options.metal_pin_breaks) = (self.metal_ballot_by_or, self.metal_pin_breaks);
        options
    }

    /// An ABI of another guest does not apply.
    pub fn abi_for(self, launch: &Launch) -> Option<Abi> {
        let fits = |abi: &Abi| abi.isa() == launch.isa;
        let forced = self.forced_abi.filter(|abi| abi.as_ref().is_none_or(fits));
        forced.unwrap_or_else(|| launch.abi.or(self.default_abi.filter(fits)))
    }
}

impl Prefix {
    /// Reads 1 to 16 hex digits.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
        let value = u64::from_str_radix(digits, 16).ok().filter(|_| digits.len() <= 16 && !digits.starts_with('+'))?;
        Some(Self { digits: digits.len() as u32, value })
    }

    /// The keys that begin so.
    pub fn keys(self) -> RangeInclusive<Key> {
        let free_bits = 64 - 4 * self.digits;
        Key(self.value << free_bits)..=Key(self.value << free_bits | ((1 << free_bits) - 1))
    }

    fn of(key: Key, digits: u32) -> Self {
        Self { digits, value: key.0 >> (64 - 4 * digits) }
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:01$x}", self.value, self.digits as usize)
    }
}
