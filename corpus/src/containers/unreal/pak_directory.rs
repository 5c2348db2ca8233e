//! The names of a pak's members, from version 10.
//!
//! The directory is a list of folders, each with a list of files. From version 13 it may instead be *flat*: arrays of
//! numbers and two blobs of text, in which each folder's name shares a prefix with the one before it.

use rustc_hash::FxHashMap;

use super::read_string;
use crate::containers::fault::{Parsed, require};
use crate::containers::fields::{Cursor, Fields, text_of};
use crate::containers::limits::Budget;
use crate::containers::region::Region;

const FLAT_MAGIC: &[u8] = b"QDFP";

/// The path of each member, by the number with which the index places its entry.
pub(super) type Names = FxHashMap<i32, String>;

pub(super) fn read(budget: &mut Budget, directory: &[u8]) -> Parsed<Names> {
    if let Some(flat) = directory.strip_prefix(FLAT_MAGIC) {
        return read_flat(budget, flat);
    }
    let mut fields = Cursor::new(Region::of(directory));
    let mut names = Names::default();
    for _ in 0..fields.u32()? {
        let folder = read_string(&mut fields)?;
        for _ in 0..fields.u32()? {
            budget.step()?;
            let file = read_string(&mut fields)?;
            names.insert(fields.u32()?.cast_signed(), path(&folder, &file));
        }
    }
    Ok(names)
}

fn read_flat(budget: &mut Budget, directory: &[u8]) -> Parsed<Names> {
    const HASH_AND_PLACE_BYTES: u64 = 12;
    let mut fields = Cursor::new(Region::of(directory));
    let folder_count = fields.size()?;
    let file_count = fields.size()?;
    let folders_per_anchor = fields.size()?;
    let folder_text_bytes = fields.size()?;
    let file_text_bytes = fields.size()?;
    let hash_count = fields.size()?;
    let _padding = fields.u32()?;
    require(folders_per_anchor > 0, "its directory is not valid")?;

    fields.skip(hash_count * HASH_AND_PLACE_BYTES)?;
    let _anchors = fields.take(4 * (folder_count.div_ceil(folders_per_anchor) + 1))?;
    let first_files = fields.take(4 * (folder_count + 1))?.load()?;
    let name_offsets = fields.take(4 * (file_count + 1))?.load()?;
    let places = fields.take(4 * file_count)?.load()?;
    let mut folder_text = Cursor::new(fields.take(folder_text_bytes)?);
    let file_text = fields.take(file_text_bytes)?.load()?;

    let mut names = Names::default();
    let mut folder = Vec::new();
    for index in 0..folder_count {
        budget.step()?;
        let shared_bytes = folder_text.u32()?;
        folder.truncate(shared_bytes as usize);
        folder.extend_from_slice(&folder_text.counted(1)?.load()?);

        let [first_file, end_file] = first_files.u32s_at(4 * index)?.map(u64::from);
        for file in first_file..end_file {
            budget.step()?;
            let [start, end] = name_offsets.u32s_at(4 * file)?.map(u64::from);
            let name = text_of(file_text.span(start, end.saturating_sub(start))?);
            names.insert(places.u32_at(4 * file)?.cast_signed(), path(&text_of(&folder), &name));
        }
    }
    Ok(names)
}

/// A folder's name ends with a slash, and the root's is nothing else.
fn path(folder: &str, file: &str) -> String {
    [folder.trim_start_matches('/'), file].concat()
}
