use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;
use shaderlift_compiler::Target;
use shaderlift_corpus::build::parts_of;
use shaderlift_corpus::map::Map;
use shaderlift_corpus::profile::Prefix;
use shaderlift_corpus::{escape, open_library};
use shaderlift_host::Reflection;
use shaderlift_host::library::{Entry, Library};

use crate::arguments::{self, only_key};
use crate::console::{self, Console, Verdict};

/// Summarise and check a library, or print one shader's reflection
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  shaderlift inspect out\n  shaderlift inspect out 3fa9 --target msl")]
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
}

impl Inspect {
    pub fn run(self, console: &mut Console) -> Result<Verdict> {
        let library = open_library(&self.library)?;
        let Some(prefix) = self.key else { return summarise(console, &library) };
        let keys: Vec<_> = library.entries().map(|entry| entry.key).filter(|key| prefix.keys().contains(key)).collect();
        if keys.is_empty() && note_failure(&self.library, prefix) {
            return Ok(Verdict::Failure);
        }

        let key = only_key(keys.into_iter())?;
        for target in Target::ALL.into_iter().filter(|target| self.target.is_none_or(|wanted| wanted == *target)) {
            if let Some(stored) = library.get(key, self.variant, parts_of(target)[1])? {
                console.line(serde_json::to_string_pretty(&Reflection::decode(&stored)?)?)?;
                return Ok(Verdict::Success);
            }
        }
        anyhow::bail!("the library has shader {key}, but not that variant for that target")
    }
}

/// A shader that failed is in the map alone. Returns whether there was one.
fn note_failure(folder: &Path, prefix: Prefix) -> bool {
    let map = Map::read(folder).unwrap_or_default();
    let row = map.rows().iter().find(|row| prefix.keys().contains(&row.key));
    row.inspect(|row| {
        console::note(format_args!("{} {} failed: {}", row.key, escape(&row.source), escape(&row.failure)))
    })
    .is_some()
}

/// The keys of the shaders that have a copy plan.
fn copy_kernels(library: &Library) -> Vec<String> {
    let reflections =
        library.entries().filter(|entry| Target::ALL.iter().any(|&target| entry.part == parts_of(target)[1]));
    let has_plan = |entry: &Entry| {
        let stored = library.get(entry.key, entry.variant, entry.part).ok().flatten();
        stored
            .and_then(|stored| Reflection::decode(&stored).ok())
            .is_some_and(|reflection| !reflection.copy_plan.is_empty())
    };
    let mut keys: Vec<String> = reflections.filter(has_plan).map(|entry| entry.key.to_string()).collect();
    keys.dedup();
    keys
}

fn summarise(console: &mut Console, library: &Library) -> Result<Verdict> {
    let mut keys: Vec<_> = library.entries().map(|entry| entry.key).collect();
    keys.dedup();
    let stamp = library.stamp();
    let damage = library.verify().err();
    let mut lines = vec![
        ("chain".to_owned(), json!(stamp.chain.to_string())),
        ("abi_version".to_owned(), json!(stamp.abi_version)),
        ("raw_memory".to_owned(), json!(if stamp.direct_memory { "direct" } else { "lookup" })),
        ("shaders".to_owned(), json!(keys.len())),
        ("pairs".to_owned(), json!(library.pairs().count())),
    ];
    for target in Target::ALL {
        let entries = || library.entries().filter(|entry| entry.part == parts_of(target)[0]);
        lines.push((format!("{}_translations", target.name()), json!(entries().count())));
        lines.push((format!("{}_bytes", target.name()), json!(entries().map(|entry| entry.bytes()).sum::<usize>())));
    }
    lines.push(("copy_kernels".to_owned(), json!(copy_kernels(library))));
    lines.push(("whole".to_owned(), json!(damage.is_none())));

    if console.json {
        console.line(serde_json::Value::from_iter(lines))?;
    } else {
        for (name, value) in lines {
            console.line(format_args!("{name:20}{}", value.to_string().trim_matches('"')))?;
        }
    }
    if let Some(damage) = &damage {
        console::note(format_args!("error: {damage}"));
    }
    Ok(Verdict::failed_if(damage.is_some()))
}
