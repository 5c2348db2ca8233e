//! yuzu's pipeline caches, `vulkan.bin` and `opengl.bin`.

use std::borrow::Cow;
use std::collections::BTreeMap;

use shaderlift_host::Stage;
use shaderlift_host::reflection::{AssumptionKind, ImageShape};

use super::emulator::{self, DrawState, Recorded};
use super::region::{Fields, Parsed, Region, damaged, require};
use super::scan::Scan;
use crate::facts::Subject;

pub(super) const MAGIC: &[u8; 8] = b"yuzucach";
const VULKAN: u32 = 11;
const OPENGL: u32 = 10;
const BANK_BYTES: usize = 0x1_0000;

struct Cursor<'a>(Region<'a>);

impl<'a> Cursor<'a> {
    fn take(&mut self, scan: &mut Scan, length: u64) -> Parsed<Cow<'a, [u8]>> {
        let bytes = scan.shader_bytes(self.0, 0, length)?;
        self.0 = self.0.after(length)?;
        Ok(bytes)
    }
}

pub(super) fn read(scan: &mut Scan, file: Region) -> Parsed<()> {
    let version = file.bytes(8, 4)?.word(0)?;
    if version != VULKAN && version != OPENGL {
        return Err(damaged(format!(
            "it is a yuzu cache of version {version}; only {OPENGL} and {VULKAN} can be read"
        )));
    }
    let mut cursor = Cursor(file.after(12)?);
    for index in 0.. {
        // Records have no length, so nothing after a damaged one can be found.
        if cursor.0.len() == 0
            || scan.within(format_args!("pipeline{index}"), |scan| pipeline(scan, &mut cursor, version))?.is_none()
        {
            break;
        }
    }
    Ok(())
}

fn pipeline(scan: &mut Scan, cursor: &mut Cursor, version: u32) -> Parsed<()> {
    let count = cursor.take(scan, 4)?.word(0)?;
    require((1..=6).contains(&count), "a pipeline has an impossible number of stages")?;
    let mut stages = Vec::new();
    let mut first_part = Vec::new();
    for _ in 0..count {
        match stage(scan, cursor)? {
            (recorded, true) => first_part = recorded.code,
            (recorded, false) => stages.push(recorded),
        }
    }

    // A graphics key is six hashes and then packed state.
    let state = if stages.iter().any(|recorded| recorded.launch.stage == Stage::Compute) {
        cursor.take(scan, 24).map(|_| DrawState::default())?
    } else if version == VULKAN {
        let [first, second] = cursor.take(scan, 1032)?.words(48)?;
        draw_state(first >> 24, first >> 10, second >> 4)
    } else {
        let word = cursor.take(scan, 624)?.word(48)?;
        draw_state(word >> 2, word >> 6, word >> 1)
    };
    emulator::report(scan, stages, first_part, state);
    Ok(())
}

/// Each argument has its field in its lowest bits.
fn draw_state(topology: u32, tessellation: u32, early_tests: u32) -> DrawState {
    let domain = tessellation & 3;
    let spacing = tessellation >> 2 & 3;
    let clockwise = tessellation >> 4 & 1;
    let tessellation_mode = domain | spacing << 4 | (2 + clockwise) << 8;
    DrawState { topology: topology & 15, tessellation_mode, early_fragment_tests: early_tests & 1 == 1 }
}

/// Reads a stage, and says whether it is the first part of a vertex shader.
fn stage(scan: &mut Scan, cursor: &mut Cursor) -> Parsed<(Recorded, bool)> {
    use Stage::*;
    let header = cursor.take(scan, 68)?;
    let [local_bytes, .., kind] = header.words::<7>(40)?;
    let stage = [Vertex, TessControl, TessEval, Geometry, Fragment, Compute, Vertex].get(kind as usize).copied();
    let stage = stage.ok_or_else(|| damaged("a shader is of no known stage"))?;

    let mut table = |count_at: u64, stride: u64| cursor.take(scan, header.long(count_at)?.saturating_mul(stride));
    let code = table(0, 1)?;
    let shapes = table(8, 8)?;
    let _formats = table(16, 8)?;
    let constants = table(24, 12)?;
    let _replacements = table(32, 12)?;

    let mut recorded = Recorded::new(stage, code.into_owned(), Vec::new());
    let shapes = shapes.chunks(8).map(|row| row.words(0).map(|[handle, shape]| (handle, shape)));
    let shapes = shapes.collect::<Parsed<BTreeMap<_, _>>>()?;
    for row in constants.chunks(12) {
        let [offset, bank, value] = row.words(0)?;
        if bank == 1 && (offset as usize) < BANK_BYTES {
            let tables = &mut recorded.jump_tables;
            let end = offset as usize + 4;
            tables.resize(tables.len().max(end), 0);
            tables[offset as usize..end].copy_from_slice(&value.to_le_bytes());
        } else if let Some(shape) = shapes.get(&value).and_then(|&number| shape(number)) {
            // Shapes are recorded by handle, and the constants say where each handle was read.
            recorded.facts.set(AssumptionKind::ImageShape, Subject::Handle { bank, offset }, shape as u32);
        }
    }

    if stage == Compute {
        let [x, y, z, shared_bytes] = cursor.take(scan, 16)?.words(0)?;
        let launch = &mut recorded.launch;
        (launch.local, launch.shared_bytes, launch.local_bytes) = (Some([x, y, z]), shared_bytes, local_bytes);
    } else {
        let is_passthrough = cursor.take(scan, 0x50)?.word(0)? >> 24 & 1 == 1;
        if stage == Geometry {
            // The hardware's mask has a bit for each word that is not handed on.
            let skipped: [u32; 8] = cursor.take(scan, 32)?.words(0)?;
            recorded.launch.passthrough = is_passthrough.then(|| skipped.map(|word| !word));
        }
    }
    Ok((recorded, kind == 6))
}

fn shape(number: u32) -> Option<ImageShape> {
    use ImageShape::*;
    [D1, D1Array, D2, D2Array, D3, Cube, CubeArray, Buffer, D2].get(number as usize).copied()
}
