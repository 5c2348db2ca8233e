//! The chain lock: a text file that a port checks in, so that a change of tools is never a surprise.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use crate::chain::Chain;
use crate::{Error, Result, files, text};

const FORMAT: u32 = 1;
/// Both the lock and its C header hold these words, by which they are known to be ours.
const SIGNATURE: &str = "Written by `shaderlift lock update`";

/// The versions of outside programs, by name.
pub type ToolVersions = BTreeMap<String, String>;

#[derive(serde::Deserialize)]
struct LockFile {
    format: u32,
    chain: String,
    parts: BTreeMap<String, String>,
    /// Only some machines have these programs, so they are no part of the chain's id.
    #[serde(default)]
    tools: ToolVersions,
}

impl LockFile {
    fn read(path: &Path) -> Result<Self> {
        let invalid = |message: String| Error::Invalid { place: format!("{path:?}"), message };
        let lock: Self = toml::from_str(&files::read_text(path)?).map_err(|error| {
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
    /// The name of the part or the tool, or `chain` for the id.
    pub part: String,
    /// Its value in the lock, if the lock has it.
    pub locked: Option<String>,
    /// Its value here, if this shaderlift or this machine has it.
    pub current: Option<String>,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = text::escape(&self.part);
        let locked = text::escape(self.locked.as_deref().unwrap_or("nothing"));
        let current = self.current.as_deref().unwrap_or("nothing");
        write!(out, "{part}: the lock has {locked}, this shaderlift has {current}")
    }
}

/// Writes the lock of `chain`, and its C header if a path is given for one.
///
/// Tools that this machine lacks keep the versions that the lock had.
pub fn update(chain: &Chain, tools: &ToolVersions, path: &Path, header: Option<&Path>) -> Result<()> {
    let is_signed = |head: &[u8]| text::decode(head).contains(SIGNATURE);
    let earlier = LockFile::read(path);
    files::ensure_replaceable(path, |head| earlier.is_ok() || is_signed(head))?;
    if let Some(header) = header {
        files::ensure_replaceable(header, is_signed)?;
    }

    let mut lock = format!("format = {FORMAT}\n# {SIGNATURE}.\nchain = \"{}\"\n\n[parts]\n", chain.id());
    for (name, value) in chain.parts() {
        lock += &format!("{name} = \"{value}\"\n");
    }
    let mut versions = earlier.map(|earlier| earlier.tools).unwrap_or_default();
    versions.extend(tools.clone());
    if !versions.is_empty() {
        lock += "\n[tools]\n";
    }
    // A JSON string is a TOML string too, once DEL is escaped.
    let quoted = |text: &str| serde_json::Value::from(text).to_string().replace('\x7f', "\\u007f");
    for (name, version) in &versions {
        lock += &format!("{} = {}\n", quoted(name), quoted(version));
    }
    files::replace(path, &lock)?;
    if let Some(header) = header {
        files::replace(header, &c_header(chain))?;
    }
    Ok(())
}

/// A C header with which a runtime can check that a library comes from the chain that it was tested with.
fn c_header(chain: &Chain) -> String {
    let id = chain.id();
    let abi = shaderlift_host::abi::VERSION;
    format!(
        "/* {SIGNATURE}. Do not edit. */\n\
         #ifndef SHADERLIFT_CHAIN_H\n\
         #define SHADERLIFT_CHAIN_H\n\n\
         #define SHADERLIFT_CHAIN_ID \"{id}\"\n\
         #define SHADERLIFT_CHAIN_ABI_VERSION {abi}\n\n\
         #endif\n"
    )
}

/// How the lock at `path` differs from `chain`. No mismatch means that it holds.
pub fn check(chain: &Chain, path: &Path) -> Result<Vec<Mismatch>> {
    let lock = LockFile::read(path)?;
    let current: BTreeMap<_, _> = chain.parts().collect();
    let names: BTreeSet<_> = current.keys().copied().chain(lock.parts.keys().map(String::as_str)).collect();
    let mut compared = vec![Mismatch {
        part: "chain".into(),
        locked: Some(lock.chain.clone()),
        current: Some(chain.id().to_string()),
    }];
    for name in names {
        let current = current.get(name).map(|value| value.to_string());
        compared.push(Mismatch { part: name.into(), locked: lock.parts.get(name).cloned(), current });
    }
    compared.retain(|part| part.locked != part.current);
    Ok(compared)
}

/// How the lock at `path` differs from this machine's `tools`, whether it names them or not.
pub fn check_tools(tools: &ToolVersions, path: &Path) -> Result<Vec<Mismatch>> {
    let lock = LockFile::read(path)?;
    let compared = tools.iter().map(|(name, version)| Mismatch {
        part: name.clone(),
        locked: lock.tools.get(name).cloned(),
        current: Some(version.clone()),
    });
    Ok(compared.filter(|tool| tool.locked != tool.current).collect())
}
