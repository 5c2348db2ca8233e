//! A game's profile: what its shaders and its host are like. `docs/profiles.md` lists the keys.

mod keys;
mod pairs;
mod probes;
mod reader;
mod selection;
#[cfg(test)]
mod tests;
mod transcript;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub use selection::Prefix;
use selection::Selection;
use shaderlift_compiler::{Options, RawMemory};
use shaderlift_host::library::Key;
pub(crate) use transcript::Transcript;

use crate::facts::Facts;
use crate::patch::{Patch, Patches};
use crate::shader::{Abi, Launch};
use crate::{Error, Result};

/// The default is a profile with no keys.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Profile {
    settings: Settings,
    key_skip: Vec<Range<usize>>,
    overrides: BTreeMap<Selection, Override>,
    pairs: Vec<(Key, Key)>,
    patches: Patches,
    transcript: Transcript,
}

/// What applies to one shader.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Settings {
    pub options: Options,
    /// For code that names no ABI of its own.
    default_abi: Option<Abi>,
    /// From an override, which may also take a container's ABI away.
    forced_abi: Option<Option<Abi>>,
    ignores_patches: bool,
    pub patch: Option<Arc<Patch>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Override {
    /// Only those that `given` lists count.
    settings: Settings,
    /// Places in [`keys::SETTINGS`].
    given: BTreeSet<usize>,
    facts: Facts,
    variants: BTreeMap<u32, Facts>,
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
            profile.transcript.note(entry);
        }
        if let Some(table) = path.map(|path| path.with_file_name(pairs::FILE)).filter(|table| table.is_file()) {
            profile.pairs.extend(pairs::read(&table)?);
        }
        profile.pairs.sort_unstable();
        profile.pairs.dedup();

        let direct = profile.overrides.iter().find(|(_, it)| it.settings.options.game.raw_memory == RawMemory::Direct);
        match direct.filter(|_| profile.settings.options.game.raw_memory != RawMemory::Direct) {
            None => Ok(profile),
            Some((selection, _)) => Err(Error::Invalid {
                place: format!("shader.{selection}.raw_memory"),
                message: "direct is a mode of the whole game; one shader can only fall back to lookup".into(),
            }),
        }
    }

    /// The compiler's options for a shader that no override names.
    pub fn options(&self) -> Options {
        self.settings.options.clone()
    }

    /// The ranges of an NVN control section that keys leave out.
    pub fn key_skip(&self) -> &[Range<usize>] {
        &self.key_skip
    }

    pub(crate) fn pairs(&self) -> &[(Key, Key)] {
        &self.pairs
    }

    pub(crate) fn patches(&self) -> &Patches {
        &self.patches
    }

    /// The patch that applies to a shader.
    pub(crate) fn patch(&self, key: Key) -> Option<Arc<Patch>> {
        self.patches.get(key).and_then(|_| self.plan(key, &Facts::default()).settings.patch)
    }

    pub(crate) fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    /// A narrower selection wins over a wider, and the profile wins over what an emulator `recorded`.
    pub(crate) fn plan(&self, key: Key, recorded: &Facts) -> Plan {
        self.plan_over(self.settings.clone(), key, recorded)
    }

    /// What applies to the shader with `key`, for a host that has put `options` in place of the game's.
    pub fn tailor(&self, options: Options, key: Key) -> (Options, Option<Arc<Patch>>) {
        let Plan { mut settings, variants } =
            self.plan_over(Settings { options, ..self.settings.clone() }, key, &Facts::default());
        // The host knows what is bound, so its facts win.
        settings.options.game.facts.splice(..0, variants[0].numbered());
        (settings.options, settings.patch)
    }

    fn plan_over(&self, mut settings: Settings, key: Key, recorded: &Facts) -> Plan {
        let mut facts = recorded.clone();
        let mut further = Vec::new();
        for shader in selection::holding(&self.overrides, key) {
            for &row in &shader.given {
                (keys::SETTINGS[row].copy)(&mut settings, &shader.settings);
            }
            facts.overlay(&shader.facts);
            further.extend(shader.variants.values());
        }
        if settings.options.debug.need_key() {
            settings.options.debug.key = key.0;
        }
        settings.patch = self.patches.get(key).filter(|_| !settings.ignores_patches).cloned();
        let mut variants = vec![facts; 1 + further.len()];
        for (variant, facts) in variants[1..].iter_mut().zip(further) {
            variant.overlay(facts);
        }
        Plan { settings, variants }
    }

    /// A warning for each override, pair or patch that names none of `keys`, which are in order.
    pub(crate) fn unmatched(&self, keys: &[Key]) -> Vec<String> {
        let overrides = self.overrides.keys().filter(|selection| !selection.names_any(keys));
        let pairs = self.pairs.iter().filter_map(|&(producer, consumer)| {
            let missing = [producer, consumer].into_iter().find(|key| keys.binary_search(key).is_err())?;
            Some(format!("the profile's pair {producer} {consumer} names {missing}, which matches no shader"))
        });
        overrides
            .map(|named| format!("the profile's [shader.{named}] matches no shader"))
            .chain(pairs)
            .chain(self.patches.unmatched(keys))
            .collect()
    }
}

impl Settings {
    /// An ABI of another guest does not apply.
    pub fn abi_for(&self, launch: &Launch) -> Option<Abi> {
        let fits = |abi: &Abi| abi.isa() == launch.isa;
        let forced = self.forced_abi.filter(|abi| abi.as_ref().is_none_or(fits));
        forced.unwrap_or_else(|| launch.abi.or(self.default_abi.filter(fits)))
    }
}
