//! Arguments that several subcommands take.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use shaderlift_compiler::Target;
use shaderlift_corpus::containers::{self, Found, SearchResult, Unpacker, UserTools};
use shaderlift_corpus::profile::{Prefix, local_device};
use shaderlift_corpus::report::Map;
use shaderlift_corpus::{Profile, extract};
use shaderlift_host::library::Key;

use crate::oodle::OodleLibrary;

#[derive(Args)]
pub struct ProfileArguments {
    /// The game's profile (TOML)
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// One profile key, over the profile's; repeatable
    #[arg(long = "set", value_name = "KEY=VALUE")]
    settings: Vec<String>,
}

impl ProfileArguments {
    pub fn load(&self) -> Result<Profile> {
        Ok(Profile::load_with(self.profile.as_deref(), &self.settings, Some(local_device))?)
    }

    /// The profile for something that was translated with `recorded` settings. They count unless a profile is named.
    pub fn load_over(&self, mut recorded: Vec<String>) -> Result<Profile> {
        if self.profile.is_some() {
            return self.load();
        }
        recorded.extend_from_slice(&self.settings);
        Ok(Profile::load_with(None, &recorded, Some(local_device))?)
    }
}

#[derive(Args)]
pub struct ToolArguments {
    /// Your own copy of the Oodle library, to unpack Unreal's Oodle data
    #[arg(long, value_name = "LIBRARY")]
    oodle: Option<PathBuf>,
    /// Run `PROGRAM FILE FOLDER` on each file that matches, and search FOLDER; repeatable
    #[arg(long = "unpacker", value_name = "PATTERN=PROGRAM")]
    unpackers: Vec<Unpacker>,
}

impl ToolArguments {
    pub fn load(&self) -> Result<UserTools> {
        let mut tools = UserTools { oodle: None, unpackers: self.unpackers.clone() };
        if let Some(path) = &self.oodle {
            tools.oodle = Some(Arc::new(OodleLibrary::load(path)?));
        }
        Ok(tools)
    }
}

#[derive(Args)]
pub struct ShaderArguments {
    /// A shader, a container or a build's folder
    file: PathBuf,
    /// The shader's key or its first digits, if FILE holds several
    #[arg(value_parser = prefix)]
    key: Option<Prefix>,
    #[command(flatten)]
    tools: ToolArguments,
}

impl ShaderArguments {
    /// Returns the shader and its profile. Unless a profile is named, a built or extracted shader has that of its build.
    pub fn find(&self, given: &ProfileArguments) -> Result<(Found, Profile)> {
        let profile = given.load()?;
        let found = self.search(&profile)?;
        let settings = match given.profile {
            Some(_) => return Ok((found, profile)),
            None if self.is_build() => extract::settings_of_build(&self.file, found.key)?,
            None => extract::settings_of_sidecar(&self.file.with_extension("json")),
        };
        Ok((found, given.load_over(settings)?))
    }

    /// Whether `path` is the file that the shader is read from, or that file's sidecar.
    pub fn is_read_from(&self, path: &Path) -> bool {
        let Ok(path) = path.canonicalize() else { return false };
        let mut inputs = vec![self.file.clone()];
        let [code, sidecar] = ["bin", "json"].map(|extension| self.file.with_extension(extension));
        if self.file == code || self.file == sidecar {
            inputs = vec![code, sidecar];
        }
        inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == path))
    }

    fn is_build(&self) -> bool {
        self.file.join("build.json").is_file()
    }

    fn search(&self, profile: &Profile) -> Result<Found> {
        let tools = self.tools.load()?;
        if self.is_build() {
            let prefix = self.key.context("a build holds many shaders; add a key")?;
            return Ok(extract::find_again(&self.file, built_key(&self.file, prefix)?, &tools)?);
        }
        let is_sidecar = self.file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
        let inputs = [if is_sidecar { self.file.with_extension("bin") } else { self.file.clone() }];
        let wanted = |found: Found| self.key.is_none_or(|prefix| prefix.keys().contains(&found.key)).then_some(found);
        let options = profile.search_options(tools);
        let SearchResult { shaders: mut found, problems, coverage, .. } =
            containers::search(&inputs, &options, wanted)?;
        if found.is_empty() {
            return Err(coverage.nothing_found(&problems).into());
        }
        only_key(found.iter().map(|found| found.key))?;
        Ok(found.swap_remove(0))
    }
}

pub fn prefix(text: &str) -> Result<Prefix, &'static str> {
    Prefix::parse(text).ok_or("a key is 16 hex digits, of which the first few will do")
}

pub fn target() -> impl TypedValueParser<Value = Target> {
    PossibleValuesParser::new(Target::ALL.map(Target::name)).try_map(|name| {
        Target::ALL.into_iter().find(|it| it.name().eq_ignore_ascii_case(&name)).ok_or("no such target")
    })
}

/// The one shader of the build in `folder` whose key begins with `prefix`.
pub fn built_key(folder: &Path, prefix: Prefix) -> Result<Key> {
    let map = Map::read(folder)?;
    only_key(map.rows().iter().map(|row| row.key).filter(|key| prefix.keys().contains(key)))
}

pub fn only_key(keys: impl Iterator<Item = Key>) -> Result<Key> {
    let mut keys: Vec<_> = keys.collect();
    keys.sort_unstable();
    keys.dedup();
    match keys[..] {
        [key] => Ok(key),
        [] => bail!("no shader has that key"),
        [first, second, ..] => bail!("{} shaders match, such as {first} and {second}; name one by its key", keys.len()),
    }
}
