//! A game's profile: what its shaders and its host are like. `docs/profiles.md` lists the keys.

mod host;
mod keys;
mod pairs;
mod probes;
mod reader;
mod selection;
mod transcript;
mod vulkan_report;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

#[cfg(feature = "vulkan")]
pub use host::local_device;
pub use host::{LocalDevice, describe_host};
use reader::Entry;
pub use selection::Prefix;
use selection::Selection;
use shaderlift_compiler::{Options, RawMemory};
use shaderlift_host::device::DeviceDescription;
use shaderlift_host::library::{AssumedHost, Key};
pub(crate) use transcript::Transcript;

use crate::containers::{SearchOptions, UserTools};
use crate::digest::StableHash;
use crate::facts::Facts;
use crate::patch::{Patch, Patches};
use crate::shader::{Abi, Launch};
use crate::{Error, Result};

/// All that the user says about a game and its host. The default is a profile with no keys.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    settings: Settings,
    /// What the key `host` describes.
    host: Option<DeviceDescription>,
    key_skip: Vec<Range<usize>>,
    overrides: BTreeMap<Selection, Override>,
    /// Lists of two or more shaders that run together.
    pipelines: Vec<Vec<Key>>,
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

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Override {
    /// Only the settings that `given` lists count.
    settings: Settings,
    /// Indices into [`keys::SETTINGS`].
    given: BTreeSet<usize>,
    facts: Facts,
    variants: BTreeMap<u32, Facts>,
}

/// How one occurrence of a shader is to be translated.
pub(crate) struct VariantSet {
    pub settings: Settings,
    /// The facts of each variant. The first is the default, and is always there.
    pub variants: Vec<Facts>,
}

impl Profile {
    /// Reads a profile, if there is one, and then applies `settings` of the form `KEY=VALUE` in order.
    ///
    /// It loads no Vulkan, and so refuses `host = "local"`.
    pub fn load(path: Option<&Path>, settings: &[String]) -> Result<Self> {
        Self::load_with(path, settings, None)
    }

    /// As [`load`](Self::load), with a way to describe this machine's device if the profile asks for it.
    pub fn load_with(path: Option<&Path>, settings: &[String], local: Option<LocalDevice>) -> Result<Self> {
        let mut entries = path.map(reader::file).transpose()?.unwrap_or_default();
        number_variants(&mut entries);
        refuse_contradictions(&entries)?;
        for setting in settings {
            entries.extend(reader::setting(setting)?);
        }
        let mut profile = Self::default();
        // Only the last host counts. It comes first, so that the single keys apply over it wherever they stand.
        if let Some(mut entry) = entries.extract_if(.., |entry| entry.path == [host::KEY]).last() {
            host::resolve(&mut entry, local)?;
            profile.host = Some(host::description(&entry)?);
            entries.insert(0, entry);
        }
        for entry in &entries {
            keys::apply(&mut profile, entry)?;
            profile.transcript.note(entry);
        }
        if let Some(table) = path.map(|path| path.with_file_name(pairs::FILE)).filter(|table| table.is_file()) {
            profile.pipelines.extend(pairs::read(&table)?);
        }
        profile.pipelines.sort_unstable();
        profile.pipelines.dedup();

        let direct = profile.overrides.iter().find(|(_, it)| it.settings.options.game.raw_memory == RawMemory::Direct);
        if let Some((selection, _)) = direct
            && profile.settings.options.game.raw_memory != RawMemory::Direct
        {
            return Err(Error::Invalid {
                place: format!("shader.{selection}.raw_memory"),
                message: "direct is a mode of the whole game; one shader can only fall back to lookup".into(),
            });
        }
        Ok(profile)
    }

    /// The compiler's options for a shader that no override names.
    pub fn options(&self) -> Options {
        self.settings.options.clone()
    }

    /// The profile of a game with one pipeline, for a host that has put `options` in place of the game's.
    ///
    /// Code that names no ABI gets none, as under [`Self::tailor`].
    pub fn for_pipeline(&self, options: Options, keys: &[Key]) -> Self {
        let settings = Settings { options, default_abi: None, ..self.settings.clone() };
        let pipelines = (keys.len() > 1).then(|| keys.to_vec()).into_iter().collect();
        Self { settings, pipelines, ..self.clone() }
    }

    /// The Vulkan device that the key `host` describes, if the profile has that key.
    pub fn host(&self) -> Option<&DeviceDescription> {
        self.host.as_ref()
    }

    /// What a library that is built with this profile is stamped with.
    pub(crate) fn assumed_host(&self) -> AssumedHost {
        host::assumed(self.host(), &self.settings.options.host)
    }

    /// The ranges of an NVN control section that keys leave out.
    pub fn key_skip(&self) -> &[Range<usize>] {
        &self.key_skip
    }

    /// How a build with this profile searches.
    pub fn search_options(&self, tools: UserTools) -> SearchOptions {
        SearchOptions {
            key_skip: self.key_skip().into(),
            pipelines: self.pipelines().into(),
            tools,
            list_members: false,
        }
    }

    /// The keys that apply to one shader, as `--set` takes them. Those that name a file are left out.
    pub fn settings_for(&self, key: Key) -> Vec<String> {
        self.transcript.for_shader(key)
    }

    /// A profile with the hand patches in a folder, and no other key.
    pub(crate) fn of_patches(folder: &Path) -> Result<Self> {
        Ok(Self { patches: Patches::read(folder)?, ..Self::default() })
    }

    pub(crate) fn pipelines(&self) -> &[Vec<Key>] {
        &self.pipelines
    }

    pub(crate) fn patches(&self) -> &Patches {
        &self.patches
    }

    /// The patch that applies to a shader.
    pub(crate) fn patch(&self, key: Key) -> Option<Arc<Patch>> {
        self.patches.get(key).and_then(|_| self.variants_of(key, &Facts::default()).settings.patch)
    }

    pub(crate) fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    /// A hash of all that decides a build's output, by which `merge` tells whether shards had one profile.
    pub(crate) fn stable_hash(&self) -> String {
        let mut hash = StableHash::default();
        self.transcript.add_to(&mut hash);
        for range in &self.key_skip {
            hash.add(format!("{}+{}", range.start, range.len()));
        }
        for pipeline in &self.pipelines {
            hash.add(pipeline.iter().flat_map(|key| key.digits()).collect::<Vec<_>>());
        }
        self.patches.add_to(&mut hash);
        hash.finish()
    }

    /// A narrower selection wins over a wider, and the profile wins over what an emulator `recorded`.
    pub(crate) fn variants_of(&self, key: Key, recorded: &Facts) -> VariantSet {
        self.variants_over(self.settings.clone(), key, recorded)
    }

    /// What applies to the shader with `key`, for a host that has put `options` in place of the game's.
    pub fn tailor(&self, options: Options, key: Key) -> (Options, Option<Arc<Patch>>) {
        let VariantSet { mut settings, variants } =
            self.variants_over(Settings { options, ..self.settings.clone() }, key, &Facts::default());
        // The host knows what is bound, so its facts win.
        settings.options.game.facts.splice(..0, variants[0].numbered());
        (settings.options, settings.patch)
    }

    fn variants_over(&self, mut settings: Settings, key: Key, recorded: &Facts) -> VariantSet {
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
        settings.patch = if settings.ignores_patches { None } else { self.patches.get(key).cloned() };
        let mut variants = vec![facts; 1 + further.len()];
        for (variant, facts) in variants[1..].iter_mut().zip(further) {
            variant.overlay(facts);
        }
        VariantSet { settings, variants }
    }

    /// A warning for each override, pair or patch that names none of `keys`, which are in order.
    pub(crate) fn unmatched(&self, keys: &[Key]) -> Vec<String> {
        let overrides = self.overrides.keys().filter(|selection| !selection.names_any(keys));
        let pairs = self.pipelines.iter().filter_map(|pipeline| {
            let missing = pipeline.iter().find(|key| keys.binary_search(key).is_err())?;
            let pair = pipeline.iter().map(Key::to_string).collect::<Vec<_>>().join(" ");
            Some(format!("the profile's pair {pair} names {missing}, which matches no shader"))
        });
        overrides
            .map(|named| format!("the profile's [shader.{named}] matches no shader"))
            .chain(pairs)
            .chain(self.patches.unmatched(keys))
            .collect()
    }
}

/// Gives each table of a variant in a file a number of its own.
///
/// To TOML, `[[shader.ab.variants]]` and `[[shader.AB.variants]]` start two lists, so both tables have the number 0.
/// They name the same shaders, and would otherwise be read as one variant.
fn number_variants(entries: &mut [Entry]) {
    let mut taken = BTreeSet::new();
    let mut numbers: BTreeMap<Vec<String>, u32> = BTreeMap::new();
    for entry in entries {
        if let [shader, selection, variants, number, ..] = &mut entry.path[..]
            && shader == "shader"
            && variants == "variants"
            && let Some(selection) = Selection::parse(selection)
            && let Ok(wanted) = number.parse::<u32>()
        {
            let first_free = || (wanted..=u32::MAX).find(|number| taken.insert((selection, *number))).unwrap_or(wanted);
            *number = numbers.entry(entry.spelling[..4].into()).or_insert_with(first_free).to_string();
        }
    }
}

/// Fails if a file gives one key two values. TOML itself notices that only if the key is spelled the same both times.
fn refuse_contradictions(entries: &[Entry]) -> Result<()> {
    let mut first_entries = BTreeMap::new();
    for entry in entries.iter().filter(|entry| !entry.values.is_empty() && !keys::accumulates(entry)) {
        let first = *first_entries.entry(entry.canonical_path()).or_insert(entry);
        if !first.canonical_values().eq(entry.canonical_values()) {
            return Err(entry.invalid(format!("{} has another value at {}", entry.path.join("."), first.place)));
        }
    }
    Ok(())
}

impl Settings {
    /// An ABI of another guest does not apply.
    pub fn abi_for(&self, launch: &Launch) -> Option<Abi> {
        let fits = |abi: &Abi| abi.isa() == launch.isa;
        let forced = self.forced_abi.filter(|abi| abi.as_ref().is_none_or(fits));
        forced.unwrap_or_else(|| launch.abi.or(self.default_abi.filter(fits)))
    }
}

#[cfg(test)]
#[path = "../../tests/unit/profile.rs"]
mod tests;
