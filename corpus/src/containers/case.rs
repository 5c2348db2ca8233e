//! The programs of conformance cases, each of which is raw code or a container that holds it.

use serde_json::Value;
use shaderlift_host::library::Key;

use super::finder::Finder;
use super::{Found, SearchOptions, amd, dksh, sidecar};
use crate::shader::Shader;
use crate::{Error, Result};

/// Reads a shader from a `programs[]` object of a conformance case, and the bytes of the file that it names.
///
/// Only launch facts are taken from the object: its `constant_buffers` are the case's, not the program's. A
/// container knows its own launch facts, but a kernel takes its group size from a `local` in the object.
pub fn shader_of_case(isa: &str, program: &Value, file: &[u8]) -> Result<(Key, Shader)> {
    let mut object = program.as_object().cloned().unwrap_or_default();
    object.remove("constant_buffers");
    object.insert("isa".into(), isa.into());
    let described = sidecar::describe(&sidecar::normalise(object.into()), file).map_err(invalid)?;
    if !file.starts_with(dksh::MAGIC) && !file.starts_with(amd::ELF_MAGIC) {
        return Ok((described.raw_key(), described));
    }

    let mut all_found = Vec::new();
    let notes = Finder::default().search_bytes(file, &mut |found| all_found.push(found));
    if notes.has_halves {
        // The two halves of a joined program lie in one file.
        let pipelines = vec![notes.halves.iter().map(|half| Key(half.key)).collect()];
        let mut finder = Finder::new(SearchOptions { pipelines, ..SearchOptions::default() });
        finder.learn([], notes.halves.clone());
        all_found.clear();
        finder.search_bytes(file, &mut |found| all_found.push(found));
    }
    let entry_suffix = program.get("entry").and_then(Value::as_str).map(|entry| format!("#{entry}"));
    let is_wanted = |found: &Found| match &entry_suffix {
        Some(suffix) => found.source.ends_with(suffix),
        None => found.kind().1.is_none_or(|stage| stage == described.launch.stage),
    };
    let Some(Found { key, shader, .. }) = all_found.into_iter().find(is_wanted) else {
        return Err(invalid(notes.problems.first().map_or("its file does not hold it", |problem| &problem.message)));
    };
    let mut shader = shader.map_err(invalid)?;
    shader.launch.local = shader.launch.local.or(described.launch.local);
    shader.launch.shared_bytes = shader.launch.shared_bytes.max(described.launch.shared_bytes);
    Ok((key, shader))
}

fn invalid(message: impl ToString) -> Error {
    Error::Invalid { place: "the case's program".into(), message: message.to_string() }
}
