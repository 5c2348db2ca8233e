//! Unity's serialized files (`*.assets`, `level0`, a bundle's nodes), versions 17 to 22.
//!
//! They have no magic, so one is recognised by its version and by stating its own length. A big-endian header is
//! followed by metadata in the file's own byte order: a table of types, perhaps with type trees, and a table of objects.

use super::shader;
use crate::containers::fault::{Fault, Parsed, damaged};
use crate::containers::fields::Cursor;
use crate::containers::members::Member;
use crate::containers::obstacle::Obstacle;
use crate::containers::region::Region;
use crate::containers::scan::Scan;

const VERSIONS: std::ops::RangeInclusive<u32> = 17..=22;
/// Those that have the same first header, and so can be recognised and named.
const RECOGNISED_VERSIONS: std::ops::RangeInclusive<u32> = 9..=40;
/// The first versions with each feature.
const LONG_TREE_NODES: u32 = 19;
const TYPE_DEPENDENCIES: u32 = 21;
const LARGE_FILES: u32 = 22;

const SHADER_CLASS: u32 = 48;
const SCRIPT_CLASS: u32 = 114;

struct Header {
    version: u32,
    is_big_endian: bool,
    file_bytes: u64,
    metadata_at: u64,
    metadata_bytes: u64,
    data_at: u64,
}

impl Header {
    fn parse(file: Region) -> Parsed<Self> {
        let mut fields = Cursor::new(file).big_endian(true);
        let mut metadata_bytes = fields.size()?;
        let mut file_bytes = fields.size()?;
        let version = fields.u32()?;
        let mut data_at = fields.size()?;
        let byte_order = fields.u8()?;
        let _reserved = fields.array::<3>()?;
        if !RECOGNISED_VERSIONS.contains(&version) || byte_order > 1 {
            return Err(Fault::Absent);
        }
        if version >= LARGE_FILES {
            metadata_bytes = fields.size()?;
            file_bytes = fields.u64()?;
            data_at = fields.u64()?;
            let _reserved = fields.u64()?;
        }
        let metadata_at = fields.position();
        if metadata_bytes == 0 || metadata_bytes > file_bytes || data_at > file_bytes {
            return Err(Fault::Absent);
        }
        Ok(Self { version, is_big_endian: byte_order == 1, file_bytes, metadata_at, metadata_bytes, data_at })
    }
}

pub(in crate::containers) fn may_start(head: &[u8]) -> bool {
    Header::parse(Region::of(head)).is_ok()
}

/// Reads and claims the Shader objects. The rest of the file is left to the usual search.
pub(in crate::containers) fn read(scan: &mut Scan, file: Region) -> Parsed<()> {
    let header = Header::parse(file)?;
    // A file of another length is still one if its metadata starts with a release of Unity.
    if header.file_bytes != file.len() && !is_release(&Cursor::new(file).at(header.metadata_at).c_string()?) {
        return Err(Fault::Absent);
    }
    scan.confirm();
    if !VERSIONS.contains(&header.version) {
        return Err(Obstacle::UnknownVersion { format: "Unity serialized file", version: header.version }.into());
    }
    if header.file_bytes > file.len() {
        scan.note(&damaged("it is cut short"));
    }

    // Alignment counts from the file's start, so the header is loaded too.
    let metadata = file.head(header.data_at.max(header.metadata_at + header.metadata_bytes))?;
    scan.budget.spend(metadata.len() as u64)?;
    let mut metadata = Cursor::new(Region::of(&metadata)).big_endian(header.is_big_endian).at(header.metadata_at);
    let classes = read_types(&mut metadata, header.version)?;

    let mut shaders = Vec::new();
    for _ in 0..metadata.u32()? {
        metadata.align(4);
        let id = metadata.u64()?.cast_signed();
        let start = if header.version >= LARGE_FILES { metadata.u64()? } else { metadata.size()? };
        let bytes = metadata.size()?;
        let class = classes.get(metadata.u32()? as usize).ok_or_else(|| damaged("an object is of no listed type"))?;
        if *class == SHADER_CLASS {
            let object = file.part(header.data_at.saturating_add(start), bytes);
            shaders.push(Member {
                name: format!("Shader{id}"),
                stored_bytes: bytes,
                unpacked_bytes: bytes,
                entry: object,
            });
        }
    }
    // The file may be compressed in blocks, which are unpacked least often if it is read in order.
    shaders.sort_by_key(|shader| shader.entry.as_ref().map_or(0, |object| object.extent().start));
    for object in shaders.iter().filter_map(|shader| shader.entry.as_ref().ok()) {
        scan.claim(*object);
    }
    scan.members(&shaders, |scan, object| shader::read(scan, object.clone()?))
}

/// Whether `text` is like `2021.3.25f1`.
fn is_release(text: &str) -> bool {
    let starts_with_digit = |part: &str| part.starts_with(|first: char| first.is_ascii_digit());
    text.split('.').count() == 3 && text.split('.').all(starts_with_digit)
}

/// Returns the class of each type.
fn read_types(metadata: &mut Cursor, version: u32) -> Parsed<Vec<u32>> {
    const HASH_BYTES: u64 = 16;
    let _release = metadata.c_string()?;
    let _platform = metadata.u32()?;
    let has_type_trees = metadata.u8()? != 0;

    let mut classes = Vec::new();
    for _ in 0..metadata.u32()? {
        let class = metadata.u32()?;
        let _is_stripped = metadata.u8()?;
        let _script_index = metadata.u16()?;
        if class == SCRIPT_CLASS {
            metadata.skip(HASH_BYTES)?;
        }
        metadata.skip(HASH_BYTES)?;
        if has_type_trees {
            skip_type_tree(metadata, version)?;
        }
        classes.push(class);
    }
    Ok(classes)
}

fn skip_type_tree(metadata: &mut Cursor, version: u32) -> Parsed<()> {
    let node_bytes = if version >= LONG_TREE_NODES { 32 } else { 24 };
    let node_count = metadata.size()?;
    let string_bytes = metadata.size()?;
    metadata.skip(node_count * node_bytes + string_bytes)?;
    if version >= TYPE_DEPENDENCIES {
        metadata.counted(4)?;
    }
    Ok(())
}
