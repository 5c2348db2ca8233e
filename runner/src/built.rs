//! Gives a case only what a game would have with no translator: the library of a real build of its programs.

use std::num::NonZeroUsize;
use std::path::Path;

use shaderlift_compiler::{Options, Target};
use shaderlift_corpus::Profile;
use shaderlift_corpus::build::{Request, build};
use shaderlift_corpus::extract::Extracted;
use shaderlift_host::binder::Binder;
use shaderlift_host::library::Key;
use shaderlift_host::variants::LibraryStack;

use crate::case::{Case, CaseProgram};
use crate::error::{Error, Result};
use crate::linking::{link_from, options_for_state};
use crate::translate::load_raw;
use crate::workload::Shader;

/// Builds a case's programs as one known pipeline, and picks its shaders from that library. They have no IR.
pub(crate) fn shaders(
    case: &Case,
    profile: &Profile,
    options: &Options,
    binder: &Binder,
    target: Target,
) -> Result<Vec<Shader>> {
    if options_for_state(case, options) != *options {
        return Err(Error::Refused("its draw state needs a profile key that is off".into()));
    }
    let folder = tempfile::tempdir().map_err(failed)?;
    let inputs = folder.path().join("programs");
    let keys = case.programs.iter().map(|given| write_program(case, given, &inputs)).collect::<Result<Vec<_>>>()?;

    let mut request = Request::new(vec![inputs], folder.path().join("out"));
    request.profile = profile.for_pipeline(options.clone(), &keys);
    request.threads = Some(NonZeroUsize::MIN);
    request.cache = None;
    build(&request, &|_| {}).map_err(failed)?;

    let stack = LibraryStack::new(shaderlift_corpus::open_library(&request.out).map_err(failed)?);
    link_from(case, &stack.source(target.backend().parts()), &keys, binder)
}

/// Writes a program into `folder` as raw code, with its launch facts alone.
fn write_program(case: &Case, given: &CaseProgram, folder: &Path) -> Result<Key> {
    let extracted = match &given.sidecar {
        Some(sidecar) => Extracted::read(&case.folder.join(&given.file), &case.folder.join(sidecar)).map_err(failed)?,
        None => load_raw(case, given).map(|(key, shader)| Extracted::plain(key, &shader))?,
    };
    extracted.write(folder).map_err(failed)?;
    Ok(extracted.found().map_err(failed)?.key)
}

fn failed(why: impl std::fmt::Display) -> Error {
    Error::Failed(format!("the case's build: {why}"))
}
