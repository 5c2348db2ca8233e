//! What each profile key means.

use std::ops::Range;

use shaderlift_compiler::{Denormals, RawMemory};
use shaderlift_host::reflection::AssumptionKind;

use super::reader::Entry;
use super::{Override, Prefix, Profile, pairs};
use crate::facts::{self, Facts, Subject};
use crate::shader::Abi;
use crate::{Error, Result, text};

const FORMAT: u64 = 1;

type Setter<T> = fn(&mut T, &Entry) -> Result<()>;

/// The keys at the top of a profile. `shader` holds the overrides.
pub(super) const GAME_KEYS: &[(&str, Setter<Profile>)] = &[
    ("format", |_, entry| check_format(entry)),
    ("raw_memory", |profile, entry| raw_memory(entry).map(|mode| profile.settings.raw_memory = mode)),
    ("denormals", |profile, entry| denormals(entry).map(|mode| profile.settings.denormals = mode)),
    ("write_log", |profile, entry| flag(entry).map(|on| profile.settings.write_log = on)),
    ("count_misses", |profile, entry| flag(entry).map(|on| profile.settings.count_misses = on)),
    ("subgroup_size", |profile, entry| subgroup_size(entry).map(|size| profile.settings.subgroup_size = size)),
    ("abi", |profile, entry| abi(entry).map(|abi| profile.settings.default_abi = abi)),
    ("fused_half_fma", |profile, entry| flag(entry).map(|on| profile.settings.fused_half_fma = on)),
    ("viewport_masks", |profile, entry| flag(entry).map(|on| profile.settings.viewport_masks = on)),
    ("metal_ballot_by_or", |profile, entry| flag(entry).map(|on| profile.settings.metal_ballot_by_or = on)),
    ("metal_pin_breaks", |profile, entry| flag(entry).map(|on| profile.settings.metal_pin_breaks = on)),
    ("key_skip", |profile, entry| ranges(entry).map(|ranges| profile.key_skip = ranges)),
    ("pairs", add_pairs),
    ("pairs_file", |profile, entry| pairs::read(&entry.folder.join(single(entry)?)).map(|it| profile.pairs.extend(it))),
    // As nxnative spells them.
    ("shader_raw_direct", |profile, entry| raw_direct(entry).map(|mode| profile.settings.raw_memory = mode)),
    ("shader_key_skip", |profile, entry| ranges(entry).map(|ranges| profile.key_skip = ranges)),
];

/// The keys of an override, besides the facts and `variants`.
pub(super) const SHADER_KEYS: &[(&str, Setter<Override>)] = &[
    ("raw_memory", |shader, entry| raw_memory(entry).map(|mode| shader.raw_memory = Some(mode))),
    ("denormals", |shader, entry| denormals(entry).map(|mode| shader.denormals = Some(mode))),
    ("write_log", |shader, entry| flag(entry).map(|on| shader.write_log = Some(on))),
    ("abi", |shader, entry| abi(entry).map(|abi| shader.abi = Some(abi))),
];

pub(super) fn apply(profile: &mut Profile, entry: &Entry) -> Result<()> {
    let path: Vec<_> = entry.path.iter().map(String::as_str).collect();
    match path[..] {
        ["shader"] if entry.values.is_empty() => Ok(()),
        ["shader"] => Err(entry.invalid("an override is a table named by a key or its first digits: [shader.3fa9]")),
        ["shader", prefix, ref rest @ ..] => {
            let problem = || entry.invalid(format!("{prefix:?} is not a key or the start of one: 1 to 16 hex digits"));
            apply_override(
                profile.overrides.entry(Prefix::parse(prefix).ok_or_else(problem)?).or_default(),
                rest,
                entry,
            )
        }
        _ => match find(GAME_KEYS, &path) {
            Some(set) => set(profile, entry),
            None => Err(unknown(entry, &path, GAME_KEYS.iter().map(|(name, _)| *name).chain(["shader"]))),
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
        _ => match find(SHADER_KEYS, path) {
            Some(set) => set(shader, entry),
            None => {
                let others: Vec<_> = SHADER_KEYS.iter().map(|(name, _)| *name).chain(["variants"]).collect();
                apply_fact(&mut shader.facts, path, entry, &others)
            }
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
        [] if matches!(kind, Kind::InputPrimitive | Kind::NextStageInputs | Kind::PrimitiveInputs) => Some(0),
        [] if entry.values.is_empty() => return Ok(()),
        [number] => text::number(number).and_then(|number| u32::try_from(number).ok()),
        _ => None,
    };
    let subject = subject.ok_or_else(|| entry.invalid(format!("{kind} needs a slot or location: {kind}.0 = ...")))?;
    let value = match &facts::values(kind)[..] {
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
    let game_wide = path.len() < entry.path.len() && find(GAME_KEYS, path).is_some();
    let advice = match game_wide {
        true => "it belongs to the whole game, above the first [shader...] heading".into(),
        false => format!("the nearest known key is {nearest:?}"),
    };
    entry.invalid(format!("unknown key {:?}; {advice}", path.join(".")))
}

fn single(entry: &Entry) -> Result<&str> {
    match &entry.values[..] {
        [value] => Ok(value),
        _ => Err(entry.invalid(format!("{} takes one value", entry.path.join(".")))),
    }
}

fn choice<T: Copy>(entry: &Entry, choices: &[(&str, T)]) -> Result<T> {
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

fn abi(entry: &Entry) -> Result<Option<Abi>> {
    let named =
        [Abi::Nvn, Abi::Nvn2, Abi::Deko3d, Abi::Agc, Abi::Hsa].map(|abi| (abi.for_compiler().name(), Some(abi)));
    choice(entry, &[&named[..], &[("none", None)]].concat())
}

fn subgroup_size(entry: &Entry) -> Result<u32> {
    let size = text::number(single(entry)?).filter(|size| size.is_power_of_two() && *size <= 128);
    size.map(|size| size as u32).ok_or_else(|| entry.invalid("subgroup_size is a power of two, at most 128"))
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

fn add_pairs(profile: &mut Profile, entry: &Entry) -> Result<()> {
    for value in &entry.values {
        let problem = || entry.invalid(format!("{value:?} is not a pair of keys, each of 16 hex digits"));
        profile.pairs.push(pairs::parse(value).ok_or_else(problem)?);
    }
    Ok(())
}
