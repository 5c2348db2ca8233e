//! The profile key `host`: the description of the Vulkan device that shaders are fitted to.
//!
//! The key names this machine's device, a preset or a report. It is first [resolved](resolve) to the list of that
//! description's values, such as `["shaderInt8=1", "maxSubgroupSize=64", ...]`. Only that list is applied, hashed and
//! recorded, so a build depends on what a description says, and not on where it came from.

use std::path::Path;

use shaderlift_compiler::{HostCaps, Subgroups};
use shaderlift_host::device::DeviceDescription;
use shaderlift_host::library::AssumedHost;

use super::reader::Entry;
use super::vulkan_report;
use crate::{Error, Result, files, text};

pub(super) const KEY: &str = "host";

/// Describes this machine's Vulkan device. A program that links no Vulkan loader has none.
pub type LocalDevice = fn() -> Result<DeviceDescription>;

macro_rules! presets {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("hosts/", $name, ".txt")))),*] };
}

/// Each preset's name and values. Its file says where they come from.
const PRESETS: &[(&str, &str)] = presets![
    "steam-deck",
    "polaris",
    "nvidia",
    "amd",
    "intel",
    "adreno-6xx",
    "adreno-7xx",
    "mali",
    "apple-m1",
    "moltenvk"
];

/// The description that `name` stands for: `local`, a preset, or the path of a Vulkan Profiles report.
pub fn describe_host(name: &str, local: Option<LocalDevice>) -> Result<DeviceDescription> {
    find(name.trim(), Path::new(""), local, "--host")
}

/// Whether an entry names a host, and so may depend on a file or on this machine.
pub(super) fn is_unresolved(entry: &Entry) -> bool {
    entry.path == [KEY] && entry.values.len() == 1
}

/// Replaces the name of a host by its description's values.
pub(super) fn resolve(entry: &mut Entry, local: Option<LocalDevice>) -> Result<()> {
    if is_unresolved(entry) {
        let description = find(&entry.values[0], &entry.folder, local, &entry.place)?;
        entry.values = description.values().map(|(name, value)| format!("{name}={value}")).collect();
    }
    Ok(())
}

/// The description in a resolved entry.
pub(super) fn description(entry: &Entry) -> Result<DeviceDescription> {
    parse(entry.values.iter().map(String::as_str)).map_err(|why| entry.invalid(why))
}

/// What the passes are told of the host in a resolved entry.
pub(super) fn capabilities(entry: &Entry) -> Result<HostCaps> {
    Ok(HostCaps::of(&description(entry)?))
}

/// A description, with the single keys by which `host` departs from it. How those were spelled does not count.
pub(super) fn assumed(device: Option<&DeviceDescription>, host: &HostCaps) -> AssumedHost {
    let keys_of = |host: &HostCaps| {
        let Subgroups { min, max, .. } = host.subgroups;
        let size = if host.subgroups == Subgroups::fixed(max) { max.to_string() } else { format!("{min}-{max}") };
        [
            format!("fused_half_fma={}", host.fused_half_fma),
            format!("host_flushes={}", host.flushes_operands()),
            format!("host_keeps_doubles={}", host.keeps_doubles_unasked()),
            format!("host_keeps_lanes={}", host.keeps_lanes_together),
            format!("max_shared_bytes={}", host.max_shared_bytes),
            format!("subgroup_size={size}"),
            format!("viewport_masks={}", host.viewport_masks),
        ]
    };
    let described = keys_of(&device.map(HostCaps::of).unwrap_or_default());
    let mut assumed = AssumedHost::default();
    assumed.device = device.cloned();
    assumed.keys = keys_of(host).into_iter().filter(|key| !described.contains(key)).collect();
    assumed
}

fn find(name: &str, folder: &Path, local: Option<LocalDevice>, place: &str) -> Result<DeviceDescription> {
    let invalid = |message: String| Error::Invalid { place: place.into(), message };
    let word = name.to_lowercase().replace(['_', ' '], "-");
    if word == "local" {
        let advice = "this program does not load Vulkan; name a preset, or a file from `vulkaninfo --json`";
        return local.ok_or_else(|| invalid(advice.into()))?();
    }
    if let Some((_, preset)) = PRESETS.iter().find(|(preset, _)| *preset == word) {
        let lines = preset.lines().filter(|line| !line.starts_with('#'));
        return parse(lines.flat_map(str::split_whitespace)).map_err(invalid);
    }
    let path = folder.join(name);
    if name.is_empty() || !path.exists() {
        let presets = PRESETS.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
        return Err(invalid(format!("there is no file {path:?}; a host is a file, local, or one of: {presets}")));
    }
    let report = vulkan_report::parse(&files::read_text(&path)?).and_then(check_subgroups);
    report.map_err(|why| invalid(format!("{path:?}: {why}")))
}

fn parse<'a>(values: impl Iterator<Item = &'a str>) -> std::result::Result<DeviceDescription, String> {
    let mut description = DeviceDescription::default();
    for item in values {
        let split = || {
            let (name, value) = item.split_once('=')?;
            Some((name.trim(), u32::try_from(text::number(value)?).ok()?))
        };
        let (name, value) = split().ok_or_else(|| format!("{item:?} is not a Vulkan name and a number: NAME=1"))?;
        if !description.set(name, value) {
            let nearest = text::nearest(name, DeviceDescription::names()).unwrap_or_default();
            return Err(format!("a host has no {name:?}; the nearest known name is {nearest:?}"));
        }
    }
    check_subgroups(description)
}

fn check_subgroups(description: DeviceDescription) -> std::result::Result<DeviceDescription, String> {
    match description.subgroup_sizes() {
        Some(_) => Ok(description),
        None => Err("a host needs Vulkan 1.3's minSubgroupSize and maxSubgroupSize, as powers of two up to 128".into()),
    }
}

/// Describes the best Vulkan device of this machine, which is the one that `run` and `archive` choose.
#[cfg(feature = "vulkan")]
pub fn local_device() -> Result<DeviceDescription> {
    let adapter = shaderlift_vulkan::Adapter::choose(&shaderlift_vulkan::Instance::new(false)?, "")?;
    Ok(adapter.description().clone())
}
