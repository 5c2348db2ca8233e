//! What each profile key means.

use std::ops::Range;

use shaderlift_compiler::{Denormals, MetalHost, Precision, RawMemory, Subgroups};
use shaderlift_host::reflection::AssumptionKind;

use super::reader::Entry;
use super::{Override, Profile, Selection, Settings, host, pairs, probes};
use crate::facts::{self, Facts, Subject};
use crate::patch::Patches;
use crate::shader::Abi;
use crate::{Error, Result, text};

const FORMAT: u64 = 1;

type Setter<T> = fn(&mut T, &Entry) -> Result<()>;

/// Where in a profile a setting may stand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    Game,
    Shader,
    Anywhere,
}

/// A key that decides how a shader is translated.
pub(super) struct Setting {
    pub name: &'static str,
    scope: Scope,
    set: Setter<Settings>,
    /// Copies this setting from the second argument to the first.
    pub copy: fn(&mut Settings, &Settings),
}

/// A row of [`SETTINGS`]: its scope, its name, the function that reads its value, and its field.
macro_rules! setting {
    ($scope:ident, $name:literal, $read:expr, $($field:ident).+) => {
        Setting {
            name: $name,
            scope: Scope::$scope,
            set: |settings, entry| {
                settings.$($field).+ = $read(entry)?;
                Ok(())
            },
            copy: |settings, given| settings.$($field).+.clone_from(&given.$($field).+),
        }
    };
}

pub(super) const SETTINGS: &[Setting] = &[
    setting!(Anywhere, "raw_memory", raw_memory, options.game.raw_memory),
    setting!(Anywhere, "denormals", denormals, options.game.denormals),
    setting!(Anywhere, "precision", precision, options.game.precision),
    setting!(Anywhere, "write_log", flag, options.game.write_log),
    setting!(Game, "count_misses", flag, options.game.count_misses),
    setting!(Game, "host", host::capabilities, options.host),
    setting!(Game, "host_keeps_lanes", flag, options.host.keeps_lanes_together),
    setting!(Game, "subgroup_size", |entry| subgroup_size(entry).map(Subgroups::fixed), options.host.subgroups),
    setting!(Game, "fused_half_fma", flag, options.host.fused_half_fma),
    setting!(Game, "host_flushes", |entry| flag(entry).map(Some), options.host.flushes_denormals),
    setting!(Game, "host_keeps_doubles", |entry| flag(entry).map(Some), options.host.keeps_double_denormals),
    setting!(Game, "viewport_masks", flag, options.host.viewport_masks),
    setting!(Game, "max_shared_bytes", byte_count, options.host.max_shared_bytes),
    setting!(Game, "metal_family", metal_family, options.metal.family),
    setting!(Game, "metal_os", metal_os, options.metal.os_version),
    setting!(Anywhere, "metal_lod_bias", |entry| flag(entry).map(Some), options.metal.lod_bias),
    setting!(Game, "metal_ballot_by_or", |entry| flag(entry).map(Some), options.metal.ballot_by_or),
    setting!(Game, "metal_pin_breaks", flag, options.metal.pin_breaks),
    setting!(Game, "trim_outputs", flag, options.game.trim_outputs),
    setting!(Anywhere, "depth_ranges", flag, options.game.depth_ranges),
    setting!(Anywhere, "resolution_scaling", flag, options.game.resolution_scaling),
    setting!(Anywhere, "border_colours", flag, options.game.border_colours),
    setting!(Anywhere, "logic_ops", flag, options.game.logic_ops),
    setting!(Game, "abi", abi, default_abi),
    setting!(Shader, "abi", |entry| abi(entry).map(Some), forced_abi),
    setting!(Anywhere, "debug", flag, options.debug.listing),
    setting!(Anywhere, "paint", probes::colour, options.debug.paint),
    setting!(Anywhere, "show_value", probes::offset, options.debug.show_value),
    setting!(Anywhere, "log_value", probes::offset, options.debug.log_value),
    setting!(Anywhere, "log_at", probes::invocation, options.debug.log_at),
    setting!(Anywhere, "loop_cap", probes::cap, options.debug.loop_cap),
    setting!(Anywhere, "skip_pass", probes::passes, options.debug.skipped_passes),
    setting!(Anywhere, "unsupported", probes::traps, options.debug.traps),
    setting!(Anywhere, "apply_patches", |entry| flag(entry).map(|on| !on), ignores_patches),
    // As nxnative spells it.
    setting!(Game, "shader_raw_direct", raw_direct, options.game.raw_memory),
];

/// The other keys at the top of a profile. `shader` holds the overrides.
pub(super) const GAME_KEYS: &[(&str, Setter<Profile>)] = &[
    ("format", |_, entry| check_format(entry)),
    ("key_skip", set_key_skip),
    ("patches", set_patches),
    ("pairs", add_pairs),
    ("pairs_file", add_table_of_pairs),
    // As nxnative spells it.
    ("shader_key_skip", set_key_skip),
];

/// The settings that may stand in a place, each with its row.
fn settings(place: Scope) -> impl Iterator<Item = (usize, &'static Setting)> {
    SETTINGS.iter().enumerate().filter(move |(_, it)| it.scope == place || it.scope == Scope::Anywhere)
}

/// The names of the settings and other keys at the top of a profile.
pub(super) fn game_names() -> impl Iterator<Item = &'static str> {
    settings(Scope::Game).map(|(_, it)| it.name).chain(GAME_KEYS.iter().map(|(name, _)| *name))
}

/// The names of an override's settings.
pub(super) fn shader_names() -> impl Iterator<Item = &'static str> {
    settings(Scope::Shader).map(|(_, it)| it.name)
}

/// Whether an entry decides how shaders are translated, and needs no other file to do so.
pub(super) fn stands_alone(entry: &Entry) -> bool {
    !host::is_unresolved(entry) && !GAME_KEYS.iter().any(|(name, _)| entry.path == [*name])
}

/// Whether an entry adds to what earlier entries of its key gave, and does not replace it.
pub(super) fn accumulates(entry: &Entry) -> bool {
    entry.path == ["pairs"] || entry.path == ["pairs_file"]
}

pub(super) fn apply(profile: &mut Profile, entry: &Entry) -> Result<()> {
    let path: Vec<_> = entry.path.iter().map(String::as_str).collect();
    match path[..] {
        ["shader"] if entry.values.is_empty() => Ok(()),
        ["shader"] => Err(entry.invalid("an override is a table named by a key or its first digits: [shader.3fa9]")),
        ["shader", named, ref rest @ ..] => {
            let forms = "a key or its start (1 to 16 hex digits), or a range from the lower to the higher (00-7f)";
            let selection =
                Selection::parse(named).ok_or_else(|| entry.invalid(format!("{named:?} is not {forms}")))?;
            apply_override(profile.overrides.entry(selection).or_default(), rest, entry)
        }
        _ => match (settings(Scope::Game).find(|(_, it)| path == [it.name]), find(GAME_KEYS, &path)) {
            (Some((_, setting)), _) => (setting.set)(&mut profile.settings, entry),
            (None, Some(set)) => set(profile, entry),
            (None, None) => Err(unknown(entry, &path, game_names().chain(["shader"]))),
        },
    }
}

fn apply_override(shader: &mut Override, path: &[&str], entry: &Entry) -> Result<()> {
    match path {
        [] | ["variants"] if entry.values.is_empty() => Ok(()),
        [] => Err(entry.invalid("an override is a table of keys")),
        ["variants", rest @ ..] => {
            let index = rest.first().and_then(|index| index.parse().ok());
            let index = index.ok_or_else(|| entry.invalid("variants is a list of tables: [[shader.KEY.variants]]"))?;
            apply_fact(shader.variants.entry(index).or_default(), &rest[1..], entry, &[])
        }
        _ => match settings(Scope::Shader).find(|(_, it)| path == [it.name]) {
            Some((row, setting)) => {
                shader.given.insert(row);
                (setting.set)(&mut shader.settings, entry)
            }
            None => apply_fact(&mut shader.facts, path, entry, &shader_names().chain(["variants"]).collect::<Vec<_>>()),
        },
    }
}

/// `others` are the keys that might have been meant, besides facts.
fn apply_fact(facts: &mut Facts, path: &[&str], entry: &Entry, others: &[&'static str]) -> Result<()> {
    use AssumptionKind as Kind;
    let Some((name, rest)) = path.split_first() else { return Ok(()) };
    let known = AssumptionKind::ALL.iter().map(|kind| kind.name()).chain(others.iter().copied());
    let kind = AssumptionKind::from_name(name).ok_or_else(|| unknown(entry, path, known))?;
    let subject = match rest {
        [] if facts::is_of_shader(kind) => Some(0),
        [] if entry.values.is_empty() => return Ok(()),
        [number] => text::number(number).and_then(|number| u32::try_from(number).ok()),
        _ => None,
    };
    let subject = subject.ok_or_else(|| entry.invalid(format!("{kind} needs a slot or location: {kind}.0 = ...")))?;
    let value = match &facts::values(kind)[..] {
        _ if facts::is_switch(kind) => flag(entry)?.into(),
        [] if matches!(kind, Kind::LayerFrom | Kind::ViewportFrom) => text::number(single(entry)?)
            .filter(|word| *word < 128)
            .ok_or_else(|| entry.invalid(format!("{kind} is an output word, from 0 to 127")))?
            as u32,
        [] => text::number(single(entry)?)
            .and_then(|number| u32::try_from(number).ok())
            .ok_or_else(|| entry.invalid(format!("{kind} is a number")))?,
        names => choice(entry, names)?,
    };
    facts.set(kind, Subject::Number(subject), value);
    Ok(())
}

fn find<T>(keys: &[(&str, Setter<T>)], path: &[&str]) -> Option<Setter<T>> {
    keys.iter().find(|(name, _)| path == [*name]).map(|(_, set)| *set)
}

fn unknown(entry: &Entry, path: &[&str], known: impl IntoIterator<Item = &'static str>) -> Error {
    // A known key that was written under a table's heading is the likeliest mistake of all.
    let known: Vec<_> = known.into_iter().collect();
    let meant = path.iter().rfind(|part| known.contains(part)).or(path.first()).copied().unwrap_or_default();
    let nearest = text::nearest(meant, known).unwrap_or_default();
    let game_wide = path.len() < entry.path.len() && game_names().any(|name| path == [name]);
    let advice = if game_wide {
        "it belongs to the whole game, above the first [shader...] heading".into()
    } else {
        format!("the nearest known key is {nearest:?}")
    };
    entry.invalid(format!("unknown key {:?}; {advice}", path.join(".")))
}

fn single(entry: &Entry) -> Result<&str> {
    match &entry.values[..] {
        [value] => Ok(value),
        _ => Err(entry.invalid(format!("{} takes one value", entry.path.join(".")))),
    }
}

pub(super) fn choice<T: Copy>(entry: &Entry, choices: &[(&str, T)]) -> Result<T> {
    let value = single(entry)?;
    choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(value)).map(|(_, choice)| *choice).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        entry.invalid(format!("{} cannot be {value:?}; it is one of: {}", entry.path.join("."), names.join(", ")))
    })
}

fn flag(entry: &Entry) -> Result<bool> {
    let words = [("true", "false"), ("on", "off"), ("yes", "no"), ("1", "0")];
    choice(entry, words.map(|(yes, no)| [(yes, true), (no, false)]).as_flattened())
}

fn raw_memory(entry: &Entry) -> Result<RawMemory> {
    choice(entry, &[("lookup", RawMemory::Lookup), ("direct", RawMemory::Direct)])
}

fn raw_direct(entry: &Entry) -> Result<RawMemory> {
    Ok(if flag(entry)? { RawMemory::Direct } else { RawMemory::Lookup })
}

fn denormals(entry: &Entry) -> Result<Denormals> {
    choice(entry, &[("fast", Denormals::Fast), ("exact", Denormals::Exact)])
}

fn precision(entry: &Entry) -> Result<Precision> {
    choice(entry, &[("exact", Precision::Exact), ("relaxed", Precision::Relaxed)])
}

fn abi(entry: &Entry) -> Result<Option<Abi>> {
    let named = [Abi::Nvn, Abi::Nvn2, Abi::Deko3d, Abi::Agc, Abi::Hsa].map(|abi| (abi.name(), Some(abi)));
    choice(entry, &[&named[..], &[("none", None)]].concat())
}

fn byte_count(entry: &Entry) -> Result<u32> {
    let count = text::number(single(entry)?).and_then(|count| u32::try_from(count).ok());
    count.ok_or_else(|| entry.invalid(format!("{} is a number of bytes", entry.path.join("."))))
}

fn subgroup_size(entry: &Entry) -> Result<u32> {
    let size = text::number(single(entry)?).filter(|size| size.is_power_of_two() && *size <= 128);
    size.map(|size| size as u32).ok_or_else(|| entry.invalid("subgroup_size is a power of two, at most 128"))
}

fn metal_family(entry: &Entry) -> Result<u32> {
    choice(entry, &[("apple7", 7), ("apple8", 8), ("apple9", 9), ("apple10", 10)])
}

fn metal_os(entry: &Entry) -> Result<u32> {
    let version = text::number(single(entry)?).and_then(|version| u32::try_from(version).ok());
    let version = version.filter(|&version| version >= MetalHost::OLDEST.os_version);
    version.ok_or_else(|| entry.invalid("metal_os is a major version of macOS, from 15 on"))
}

fn check_format(entry: &Entry) -> Result<()> {
    match text::number(single(entry)?) {
        Some(1..=FORMAT) => Ok(()),
        _ => Err(entry.invalid(format!("this release reads profiles up to format {FORMAT}"))),
    }
}

fn ranges(entry: &Entry) -> Result<Vec<Range<usize>>> {
    let tight: Vec<_> = entry.values.join(",").split('+').map(|piece| piece.trim().to_owned()).collect();
    let range = |item: &str| {
        let (start, length) = item.split_once('+')?;
        let [start, length] = [start, length].map(|number| u16::try_from(text::number(number)?).ok().map(usize::from));
        Some(start?..start? + length?)
    };
    let problem = |item: &str| entry.invalid(format!("{item:?} is not a range such as \"0x770+0x78\" (start+length)"));
    let text = tight.join("+");
    text.split([',', ' '])
        .filter(|item| !item.is_empty())
        .map(|item| range(item).ok_or_else(|| problem(item)))
        .collect()
}

fn set_key_skip(profile: &mut Profile, entry: &Entry) -> Result<()> {
    profile.key_skip = ranges(entry)?;
    Ok(())
}

fn set_patches(profile: &mut Profile, entry: &Entry) -> Result<()> {
    profile.patches = Patches::read(&entry.folder.join(single(entry)?))?;
    Ok(())
}

fn add_table_of_pairs(profile: &mut Profile, entry: &Entry) -> Result<()> {
    profile.pipelines.extend(pairs::read(&entry.folder.join(single(entry)?))?);
    Ok(())
}

fn add_pairs(profile: &mut Profile, entry: &Entry) -> Result<()> {
    for value in &entry.values {
        let problem = || entry.invalid(format!("{value:?} is not a pair of keys, each of 16 hex digits"));
        profile.pipelines.push(pairs::parse(value).ok_or_else(problem)?);
    }
    Ok(())
}
