//! Finds a built shader again in the inputs of its build. A library holds no guest code.

use std::path::{Path, PathBuf};

use shaderlift_host::library::Key;

use crate::find::{self, Found};
use crate::map::Map;
use crate::output::record::Record;
use crate::{Error, Result};

/// The shader with `key` of the build in `folder`.
pub fn find_again(folder: &Path, key: Key) -> Result<Found> {
    let (record, map) = (Record::read(folder)?, Map::read(folder)?);
    let row = map.get(key).ok_or_else(|| Error::Refused(format!("the build in {folder:?} has no shader {key}")))?;
    let search = |inputs: &[PathBuf]| -> Result<Option<Found>> {
        let (mut copies, _) = find::search(inputs, &record.key_skip, |found| (found.key == key).then_some(found))?;
        // Different shaders may share a key, and the map says which was built.
        copies.sort_by_key(|found| !row.source.ends_with(&found.source));
        Ok(copies.into_iter().next())
    };

    // Its own file is nearly always enough. A file's name may hold a `#` too.
    let names = row.source.match_indices('#').map(|(at, _)| &row.source[..at]).chain([row.source.as_str()]);
    let files = names.flat_map(|name| record.inputs.iter().map(move |input| input.join(name)));
    let files: Vec<_> = files.filter(|path| path.is_file()).collect();
    let inputs: Vec<_> = record.inputs.iter().filter(|input| input.exists()).cloned().collect();
    let found = search(&files)?.map_or_else(|| search(&inputs), |found| Ok(Some(found)))?;
    found.ok_or_else(|| {
        Error::Refused(format!(
            "shader {key} is no longer in the build's inputs, {:?}; it was {:?}",
            record.inputs, row.source
        ))
    })
}
