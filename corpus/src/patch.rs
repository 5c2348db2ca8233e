//! Hand patches: `KEY.ir`, `KEY.spv` and `KEY.metal` in a profile's folder stand for a shader's translation.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use shaderlift_compiler::{Lifted, Options, Program, Target, Translation, Translator};
use shaderlift_host::library::Key;
use shaderlift_host::reflection::Kernel;

use crate::translate::Failure;
use crate::{Error, Result, text};

const MAX_PATCH_BYTES: u64 = 64 << 20;

/// One shader's. `Hash` visits the content, so the cache sees every edit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Patch {
    ir: Option<String>,
    spirv: Option<Vec<u8>>,
    msl: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Patches {
    by_key: BTreeMap<Key, Arc<Patch>>,
    /// The files whose names are not a patch's.
    strays: Vec<String>,
}

impl Patches {
    pub fn read(folder: &Path) -> Result<Self> {
        let mut patches = Self::default();
        for file in fs::read_dir(folder).map_err(Error::reading(folder))? {
            let path = file.map_err(Error::reading(folder))?.path();
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let lower = name.to_ascii_lowercase();
            let named = lower.split_once('.').and_then(|(stem, form)| Some((stem.parse().ok()?, form)));
            let Some((key, form @ ("ir" | "spv" | "metal"))) = named else {
                patches.strays.extend((!name.starts_with('.')).then(|| name.into_owned()));
                continue;
            };
            let patch = Arc::make_mut(patches.by_key.entry(key).or_default());
            match form {
                "ir" => patch.ir = Some(text::read(&path)?),
                "metal" => patch.msl = Some(text::read(&path)?),
                _ => patch.spirv = Some(text::read_at_most(&path, MAX_PATCH_BYTES).map_err(Error::reading(&path))?),
            }
        }
        patches.strays.sort();
        Ok(patches)
    }

    pub fn get(&self, key: Key) -> Option<&Arc<Patch>> {
        self.by_key.get(&key)
    }

    pub fn replace_code_of(&self, target: Target) -> bool {
        self.by_key.values().any(|patch| patch.code(target).is_some())
    }

    /// A warning for each file that patches none of `keys`, which are in order.
    pub fn unmatched(&self, keys: &[Key]) -> impl Iterator<Item = String> {
        let missing = self.by_key.keys().filter(|key| keys.binary_search(key).is_err());
        let stray = |name| format!("the file {name:?} among the patches is not named KEY.ir, KEY.spv or KEY.metal");
        missing.map(|key| format!("the patch for {key} matches no shader")).chain(self.strays.iter().map(stray))
    }
}

impl Patch {
    /// Leaves a translation as it is.
    pub const NONE: Self = Self { ir: None, spirv: None, msl: None };

    /// What stands for a target's code. It is still to be shown to that target's validator.
    pub fn code(&self, target: Target) -> Option<&[u8]> {
        match target {
            Target::Spirv => self.spirv.as_deref(),
            Target::Msl => self.msl.as_deref().map(str::as_bytes),
        }
    }

    /// The extensions of the files that count for these targets.
    pub(crate) fn forms(&self, targets: &[Target]) -> String {
        let replaced = targets.iter().filter(|&&target| self.code(target).is_some());
        let own = replaced.map(|&target| if target == Target::Spirv { "spv" } else { "metal" });
        self.ir.iter().map(|_| "ir").chain(own).collect::<Vec<_>>().join(" ")
    }

    pub fn lift<'a>(
        &self,
        translator: &'a mut Translator,
        program: &'a Program,
        options: &'a Options,
    ) -> Result<Lifted<'a>, Failure> {
        let Some(text) = &self.ir else { return Ok(translator.lift(program, options)?) };
        let lifted = translator.substitute(text, program, options).map_err(|why| misfit(&why))?;
        match lifted.reflection()?.stage {
            stage if stage == program.stage => Ok(lifted),
            stage => Err(misfit(&format_args!("it is a {stage} shader, for a {} shader", program.stage))),
        }
    }

    /// Patched code keeps the reflection of the code that it replaces, so it may bind no more than that did.
    pub fn emit<'a>(&'a self, lifted: &'a mut Lifted, target: Target) -> Result<Translation<'a>, Failure> {
        let Translation { code: replaced, mut reflection } = lifted.emit(target)?;
        let Some(code) = self.code(target) else { return Ok(Translation { code: replaced, reflection }) };
        target.backend().check_patch(replaced, code, &mut reflection).map_err(|why| misfit(&why))?;
        // The plan would go on doing what the old code did.
        (reflection.kernel, reflection.copy_plan) = (Kernel::Other, Vec::new());
        Ok(Translation { code, reflection })
    }
}

fn misfit(why: &dyn std::fmt::Display) -> Failure {
    Failure::detailed("its hand patch cannot be used", &why.to_string())
}
