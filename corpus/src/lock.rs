//! The chain lock: a text file that a port checks in, so that a change of tools is never a surprise.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};
use std::path::Path;

use crate::archive::metal::Tools;
use crate::chain::Chain;
use crate::output::publish;
use crate::{Error, Result, text};

const FORMAT: u32 = 1;

#[derive(serde::Deserialize)]
struct LockFile {
    format: u32,
    chain: String,
    parts: BTreeMap<String, String>,
    /// Outside programs, which only some machines have. They are no part of the chain's id.
    #[serde(default)]
    tools: BTreeMap<String, String>,
}

impl LockFile {
    fn read(path: &Path) -> Result<Self> {
        let invalid = |message: String| Error::Invalid { place: format!("{path:?}"), message };
        let lock: Self = toml::from_str(&text::read(path)?).map_err(|error| {
            invalid(format!("not a chain lock ({}); run `shaderlift lock update`", error.message()))
        })?;
        if lock.format > FORMAT {
            return Err(invalid(format!("the lock has format {}, which needs a later release", lock.format)));
        }
        Ok(lock)
    }
}

/// One way in which a lock differs from the chain in use.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Mismatch {
    /// The part's name, or `chain` for the id.
    pub part: String,
    pub locked: Option<String>,
    pub current: Option<String>,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [locked, current] = [&self.locked, &self.current].map(|value| value.as_deref().unwrap_or("nothing"));
        write!(
            out,
            "{}: the lock has {}, this shaderlift has {current}",
            text::escape(&self.part),
            text::escape(locked)
        )
    }
}

/// Writes the lock of `chain`, and its C header if a path is given for one. Tools that this machine lacks keep
/// the versions that the lock had.
pub fn update(chain: &Chain, tools: &[Tools], path: &Path, header: Option<&Path>) -> Result<()> {
    let mut lock =
        format!("format = {FORMAT}\n# Written by `shaderlift lock update`.\nchain = \"{}\"\n\n[parts]\n", chain.id());
    for (name, value) in chain.parts() {
        _ = writeln!(lock, "{name} = \"{value}\"");
    }
    let mut versions = LockFile::read(path).map(|earlier| earlier.tools).unwrap_or_default();
    versions.extend(tools.iter().flat_map(Tools::versions));
    lock.extend((!versions.is_empty()).then_some("\n[tools]\n"));
    // JSON's strings are TOML's too.
    let quoted = |text: &str| serde_json::Value::from(text).to_string().replace('\x7f', "\\u007f");
    for (name, version) in &versions {
        _ = writeln!(lock, "{} = {}", quoted(name), quoted(version));
    }
    publish::replace(path, &lock)?;
    header.map_or(Ok(()), |path| publish::replace(path, &chain.c_header()))
}

/// How the lock at `path` differs from `chain`. No mismatch means that it holds.
pub fn check(chain: &Chain, path: &Path) -> Result<Vec<Mismatch>> {
    let lock = LockFile::read(path)?;
    let current: BTreeMap<_, _> = chain.parts().collect();
    let names: BTreeSet<_> = current.keys().copied().chain(lock.parts.keys().map(String::as_str)).collect();
    let parts = names.into_iter().map(|name| Mismatch {
        part: name.into(),
        locked: lock.parts.get(name).cloned(),
        current: current.get(name).map(|value| value.to_string()),
    });
    let id = Mismatch { part: "chain".into(), locked: Some(lock.chain.clone()), current: Some(chain.id().to_string()) };
    Ok([id].into_iter().chain(parts).filter(|it| it.locked != it.current).collect())
}

/// How the lock at `path` differs from this machine's `tools`, whether it names them or not.
pub fn check_tools(tools: &[Tools], path: &Path) -> Result<Vec<Mismatch>> {
    let lock = LockFile::read(path)?;
    let compare = |(part, version)| Mismatch { locked: lock.tools.get(&part).cloned(), current: Some(version), part };
    Ok(tools.iter().flat_map(Tools::versions).map(compare).filter(|it| it.locked != it.current).collect())
}
