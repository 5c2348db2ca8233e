//! Hand patches: files in a profile's folder that stand for a shader's translation.
//!
//! `KEY.ir` replaces the IR for every target. A file with a target's own extension, such as `KEY.spv` or `KEY.metal`,
//! replaces that target's code alone.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use shaderlift_compiler::{Lifted, Options, PassMonitor, Program, Target, Translation, Translator};
use shaderlift_host::library::Key;
use shaderlift_host::reflection::Kernel;

use crate::digest::StableHash;
use crate::{Error, Failure, Result, files, text};

const IR_EXTENSION: &str = "ir";
const MAX_BINARY_PATCH_BYTES: u64 = 64 << 20;

/// The patches of one shader. `Hash` visits their content, so the cache sees every edit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Patch {
    ir: Option<String>,
    code: BTreeMap<Target, Vec<u8>>,
}

/// The patches of a game.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Patches {
    by_key: BTreeMap<Key, Arc<Patch>>,
    /// The files whose names are not those of patches.
    strays: Vec<String>,
    /// Where they were read from.
    pub folder: Option<PathBuf>,
}

impl Patches {
    pub fn read(folder: &Path) -> Result<Self> {
        let mut patches = Self { folder: folder.canonicalize().ok(), ..Self::default() };
        for file in fs::read_dir(folder).map_err(Error::reading(folder))? {
            let path = file.map_err(Error::reading(folder))?.path();
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if !patches.add(&path, &name.to_ascii_lowercase())? && !name.starts_with('.') {
                patches.strays.push(name.into_owned());
            }
        }
        patches.strays.sort();
        Ok(patches)
    }

    /// Returns false if the file is not named as a patch is.
    fn add(&mut self, path: &Path, name: &str) -> Result<bool> {
        let (stem, extension) = name.split_once('.').unwrap_or_default();
        let Ok(key) = stem.parse() else { return Ok(false) };
        let target = Target::ALL.into_iter().find(|target| target.backend().extension() == extension);
        if target.is_none() && extension != IR_EXTENSION {
            return Ok(false);
        }
        let patch = Arc::make_mut(self.by_key.entry(key).or_default());
        let is_repeated = match target {
            Some(target) => patch.code.insert(target, read_code(path, target)?).is_some(),
            None => patch.ir.replace(files::read_text(path)?).is_some(),
        };
        if is_repeated {
            let message = "another patch has this name, but for its letter case".into();
            return Err(Error::Invalid { place: format!("{path:?}"), message });
        }
        Ok(true)
    }

    pub fn get(&self, key: Key) -> Option<&Arc<Patch>> {
        self.by_key.get(&key)
    }

    pub fn replace_code_of(&self, target: Target) -> bool {
        self.by_key.values().any(|patch| patch.code(target).is_some())
    }

    pub fn add_to(&self, hash: &mut StableHash) {
        for (key, patch) in &self.by_key {
            hash.add(key.digits());
            hash.add(patch.ir.as_deref().unwrap_or_default());
            for (target, code) in &patch.code {
                hash.add(target.name());
                hash.add(code);
            }
        }
    }

    /// A warning for each file that patches none of `keys`, which are sorted.
    pub fn unmatched(&self, keys: &[Key]) -> impl Iterator<Item = String> {
        let missing = self.by_key.keys().filter(|key| keys.binary_search(key).is_err());
        let forms = Target::ALL.map(|target| format!("KEY.{}", target.backend().extension())).join(" or ");
        let stray = move |name| format!("the file {name:?} among the patches is not named KEY.ir, {forms}");
        missing.map(|key| format!("the patch for {key} matches no shader")).chain(self.strays.iter().map(stray))
    }
}

fn read_code(path: &Path, target: Target) -> Result<Vec<u8>> {
    if target.backend().is_text() {
        return Ok(files::read_text(path)?.into());
    }
    text::read_at_most(path, MAX_BINARY_PATCH_BYTES).map_err(Error::reading(path))
}

impl Patch {
    /// Leaves a translation as it is.
    pub const NONE: &Self = &Self { ir: None, code: BTreeMap::new() };

    /// What stands for a target's code. It has not yet been shown to that target's validator.
    pub fn code(&self, target: Target) -> Option<&[u8]> {
        self.code.get(&target).map(Vec::as_slice)
    }

    /// Whether it stands for the IR.
    pub fn has_ir(&self) -> bool {
        self.ir.is_some()
    }

    /// The extensions of the files that count for these targets.
    pub(crate) fn forms(&self, targets: &[Target]) -> String {
        let mut forms = Vec::new();
        if self.ir.is_some() {
            forms.push(IR_EXTENSION);
        }
        let replaced = targets.iter().filter(|target| self.code.contains_key(target));
        forms.extend(replaced.map(|target| target.backend().extension()));
        forms.join(" ")
    }

    /// Lifts a program, or takes the patch's IR in its place.
    pub fn lift<'a>(
        &self,
        target: Target,
        translator: &'a mut Translator,
        program: &'a Program,
        options: &'a Options,
    ) -> Result<Lifted<'a>, Failure> {
        let Some(text) = &self.ir else {
            return Ok(translator.lift_for(target, program, options, &mut PassMonitor::default())?);
        };
        let lifted = translator.substitute(text, program, options).map_err(|why| misfit(&why))?;
        match lifted.reflection()?.stage {
            stage if stage == program.launch.stage => Ok(lifted),
            stage => Err(misfit(&format_args!("it is a {stage} shader, for a {} shader", program.launch.stage))),
        }
    }

    /// Emits a target's code, or takes the patch's in its place.
    ///
    /// Patched code keeps the reflection of the code that it replaces, so it may bind no more than that did.
    pub fn emit<'a>(&'a self, lifted: &'a mut Lifted, target: Target) -> Result<Translation<'a>, Failure> {
        let Translation { code: replaced, mut reflection } = lifted.emit(target)?;
        let Some(code) = self.code(target) else { return Ok(Translation { code: replaced, reflection }) };
        target.backend().check_patch(replaced, code, &mut reflection).map_err(|why| misfit(&why))?;
        // A copy plan would go on doing what the old code did.
        reflection.kernel = Kernel::Other;
        reflection.copy_plan.clear();
        // A runtime can edit only the forms that the emitters write.
        reflection.derivations = Default::default();
        Ok(Translation { code, reflection })
    }
}

fn misfit(why: &dyn std::fmt::Display) -> Failure {
    Failure::detailed("its hand patch cannot be used", &why.to_string())
}
