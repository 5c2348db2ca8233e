use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde_json::json;
use shaderlift_compiler::Target;
use shaderlift_corpus::profile::{Prefix, describe_host, local_device};
use shaderlift_corpus::report::{Map, Status, refusal};
use shaderlift_corpus::{Error, escape, open_library};
use shaderlift_host::Reflection;
use shaderlift_host::device::DeviceDescription;
use shaderlift_host::library::{self, Entry, Key, Library};

use crate::arguments::{self, only_key};
use crate::console::{self, Console, Verdict};

/// Summarise and check a library, or print one shader's reflection
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  shaderlift inspect out\n  shaderlift inspect out 3fa9 --target msl\n  shaderlift inspect out --host steam-deck"
)]
pub struct Inspect {
    /// A build's folder, or a library
    #[arg(value_name = "DIR")]
    library: PathBuf,
    /// A shader's key or its first digits
    #[arg(value_parser = arguments::prefix)]
    key: Option<Prefix>,
    /// Whose reflection to print [default: the first that there is]
    #[arg(long, ignore_case = true, value_parser = arguments::target(), requires = "key")]
    target: Option<Target>,
    /// Which variant's reflection to print
    #[arg(long, value_name = "N", default_value_t = 0, requires = "key")]
    variant: u16,
    /// List the shaders that would not run on a Vulkan device: local, a preset, or a file of `vulkaninfo --json`
    #[arg(long, value_name = "HOST", conflicts_with = "key")]
    host: Option<String>,
}

impl Inspect {
    pub fn run(self, console: &mut Console) -> Result<Verdict> {
        let library = match open_library(&self.library) {
            // Finding damage is this command's job, so it has not failed to start.
            Err(error @ Error::Library { cause: library::Error::Damaged(_), .. }) => {
                console::note(format_args!("error: {error}"));
                if console.json {
                    console.line(json!({ "whole": false }))?;
                }
                return Ok(Verdict::Failure);
            }
            result => result?,
        };
        if let Some(host) = &self.host {
            return list_refusals(console, &library, &describe_host(host, Some(local_device))?);
        }
        let Some(prefix) = self.key else { return summarise(console, &library) };
        let keys: Vec<_> = library.entries().map(|entry| entry.key).filter(|key| prefix.keys().contains(key)).collect();
        if keys.is_empty() && note_failure_in_map(&self.library, prefix) {
            return Ok(Verdict::Failure);
        }

        let key = only_key(keys.into_iter())?;
        let targets = Target::ALL.into_iter().filter(|target| self.target.is_none_or(|wanted| wanted == *target));
        let mut failure = None;
        for parts in targets.map(|target| target.backend().parts()) {
            if let Some(stored) = library.get(key, self.variant, parts.reflection)? {
                console.line(serde_json::to_string_pretty(&Reflection::decode(&stored)?)?)?;
                return Ok(Verdict::Success);
            }
            failure = failure.or(library.get(key, self.variant, parts.failure)?);
        }
        let Some(failure) = failure else {
            bail!("the library has shader {key}, but not that variant for that target")
        };
        console::note(format_args!("{key} failed: {}", escape(&String::from_utf8_lossy(&failure))));
        Ok(Verdict::Failure)
    }
}

/// A library of release 0.1.0 does not hold its failures, but its map does. Returns whether there was one.
fn note_failure_in_map(folder: &Path, prefix: Prefix) -> bool {
    let map = Map::read(folder).unwrap_or_default();
    let failed = map.rows().iter().find(|row| row.status == Status::Failed && prefix.keys().contains(&row.key));
    if let Some(row) = failed {
        console::note(format_args!("{} failed: {}", row.key, escape(&row.failure)));
    }
    failed.is_some()
}

/// The keys of the shaders that have an entry which `is_wanted`, in order.
fn keys_with(library: &Library, is_wanted: impl FnMut(&Entry) -> bool) -> Vec<Key> {
    let mut keys: Vec<Key> = library.entries().filter(is_wanted).map(|entry| entry.key).collect();
    keys.dedup();
    keys
}

fn has_copy_plan(library: &Library, entry: &Entry) -> bool {
    let decode = || Reflection::decode(&library.read(entry).ok()?).ok();
    Target::ALL.iter().any(|target| target.backend().parts().reflection == entry.part)
        && decode().is_some_and(|reflection| !reflection.copy_plan.is_empty())
}

fn summarise(console: &mut Console, library: &Library) -> Result<Verdict> {
    let is_failure = |entry: &Entry| Target::ALL.iter().any(|target| target.backend().parts().failure == entry.part);
    let copy_kernels = keys_with(library, |entry| has_copy_plan(library, entry));
    let stamp = library.stamp();
    let host = library.assumed_host();
    let values = host.device.iter().flat_map(DeviceDescription::values);
    let description: Vec<String> = values.map(|(name, value)| format!("{name}={value}")).collect();
    let damage = library.verify().err();
    let mut lines = vec![
        ("chain".to_owned(), json!(stamp.chain.to_string())),
        ("abi_version".to_owned(), json!(stamp.abi_version)),
        ("raw_memory".to_owned(), json!(if stamp.direct_memory { "direct" } else { "lookup" })),
        ("host".to_owned(), json!(description)),
        ("host_keys".to_owned(), json!(host.keys)),
        ("shaders".to_owned(), json!(keys_with(library, |entry| !is_failure(entry)).len())),
        ("failed".to_owned(), json!(keys_with(library, is_failure).len())),
        ("pairs".to_owned(), json!(library.pairs().count())),
    ];
    for target in Target::ALL {
        let entries = || library.entries().filter(|entry| entry.part == target.backend().parts().code);
        lines.push((format!("{}_translations", target.name()), json!(entries().count())));
        lines.push((format!("{}_bytes", target.name()), json!(entries().map(|entry| entry.bytes()).sum::<usize>())));
    }
    lines.push(("copy_kernels".to_owned(), json!(copy_kernels.iter().map(Key::to_string).collect::<Vec<_>>())));
    lines.push(("whole".to_owned(), json!(damage.is_none())));

    if console.json {
        console.line(serde_json::Value::from_iter(lines))?;
    } else {
        for (name, value) in lines {
            let text = match name.as_str() {
                "host" if description.is_empty() => "not described".into(),
                "host" => format!("described by {} values, which --json lists", description.len()),
                _ => value.to_string(),
            };
            console.line(format_args!("{name:20}{}", text.trim_matches('"')))?;
        }
    }
    if let Some(damage) = &damage {
        console::note(format_args!("error: {damage}"));
    }
    Ok(Verdict::failed_if(damage.is_some()))
}

/// Lists each SPIR-V translation that failed or that `device` cannot run, with the reason.
fn list_refusals(console: &mut Console, library: &Library, device: &DeviceDescription) -> Result<Verdict> {
    library.stamp().check_abi()?;
    let parts = Target::Spirv.backend().parts();
    let mut admitted = 0;
    let mut refusals = Vec::new();
    for entry in library.entries() {
        if entry.part == parts.failure {
            let failure = library.read(&entry)?;
            refusals.push((entry, format!("it was not translated: {}", String::from_utf8_lossy(&failure))));
        } else if entry.part == parts.reflection {
            match refusal(device, &library.read(&entry)?)? {
                Some(reason) => refusals.push((entry, reason)),
                None => admitted += 1,
            }
        }
    }
    let total = admitted + refusals.len();
    ensure!(total > 0, "the library holds no SPIR-V; build it with --target spirv");

    if console.json {
        let to_json = |(entry, reason): &(Entry, String)| json!({ "key": entry.key.to_string(), "variant": entry.variant, "reason": reason });
        console.line(json!({ "admitted": admitted, "refused": refusals.iter().map(to_json).collect::<Vec<_>>() }))?;
    } else {
        for (entry, reason) in &refusals {
            console.line(format_args!("{} variant {}: {}", entry.key, entry.variant, escape(reason)))?;
        }
        console.line(format_args!("{admitted} of {total} translations would run"))?;
    }
    Ok(Verdict::failed_if(!refusals.is_empty()))
}
