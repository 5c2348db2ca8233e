//! The pipeline caches of yuzu and its forks, `vulkan.bin` and `opengl.bin`.
//!
//! A magic and a version are followed by pipelines, each a count of stages, the stages and a *key* of fixed state. No
//! record states its length. Forks lengthen the key or add a table to each stage, and they number their versions
//! independently, so the version does not tell the layout. It is inferred instead: it is the one under which the most
//! pipelines follow one another. After a damaged pipeline, the next is found by its shape.

use std::collections::BTreeMap;

use shaderlift_host::Stage;
use shaderlift_host::reflection::{AssumptionKind, ImageShape};

use super::{DrawState, Pipeline, Recorded};
use crate::containers::fault::{Parsed, damaged, require, unless_damaged};
use crate::containers::fields::{BitField, Cursor, Fields};
use crate::containers::limits::MAX_SHADER_BYTES;
use crate::containers::nvidia::{self, IS_PASSTHROUGH};
use crate::containers::obstacle::Obstacle;
use crate::containers::region::Region;
use crate::containers::scan::Scan;
use crate::containers::sweep::WINDOW_BYTES;
use crate::facts::Subject;
use crate::shader::Winding;

pub(in crate::containers) const MAGIC: &[u8] = b"yuzucach";
const MAX_STAGES: u32 = 6;
const COMPUTE_KEY_BYTES: u64 = 24;
/// A graphics key starts with a hash for each stage.
const PACKED_STATE_AT: u64 = 48;
const OPENGL_KEY_BYTES: u64 = 624;
/// yuzu's own, and two of Eden's.
const VULKAN_KEY_BYTES: [u64; 3] = [1032, 1048, 1056];
const POSSIBLE_KEY_BYTES: std::ops::Range<u64> = 512..1280;
/// A key that is shorter than this is OpenGL's.
const MIN_VULKAN_KEY_BYTES: u64 = 800;

const OWN_BANK: u32 = 1;
const BANK_BYTES: usize = 0x1_0000;
const PROGRAM_HEADER_BYTES: u64 = 0x50;

/// What differs between the forks.
#[derive(Clone, Copy)]
struct Layout {
    graphics_key_bytes: u64,
    /// Whether a stage has a fifth table, of the sizes of its constant banks.
    has_bank_sizes: bool,
}

pub(in crate::containers) fn read(scan: &mut Scan, file: Region) -> Parsed<()> {
    scan.claim(file);
    let mut cursor = Cursor::new(file).at(MAGIC.len() as u64);
    let version = cursor.u32()?;
    if cursor.is_at_end() {
        return Ok(());
    }
    let layout = infer_layout(scan, cursor, version)?;
    let mut next = Some(cursor);
    for index in 0.. {
        let Some(start) = next.filter(|start| !start.is_at_end()) else { break };
        let mut end = start;
        let mut record = PipelineRecord::locate(&mut end, layout);
        next = Some(end);
        if record.is_err() || !is_boundary(end, layout)? {
            let found = find_pipeline(scan, start, |candidate| is_followed(candidate, layout))?;
            // A record that runs into the next has a damaged length. Otherwise the damage lies after it.
            if record.is_ok() && found.is_some_and(|found| found.position() < end.position()) {
                record = Err(damaged("it runs into the next pipeline"));
            }
            if record.is_err() {
                next = found;
            }
        }
        scan.within(format_args!("pipeline{index}"), |scan| read_pipeline(scan, record?))?;
    }
    Ok(())
}

/// Whether a pipeline starts here, or the file ends.
fn is_boundary(mut cursor: Cursor, layout: Layout) -> Parsed<bool> {
    Ok(cursor.is_at_end() || unless_damaged(PipelineRecord::locate(&mut cursor, layout))?.is_some())
}

/// Returns the end of the pipeline that starts here, if one does and its program headers name its stages.
///
/// A record's tables hold many small numbers and zeros, which alone can pass for the start of another.
fn end_of_likely_pipeline(mut cursor: Cursor, layout: Layout) -> Parsed<Option<Cursor>> {
    let Some(record) = unless_damaged(PipelineRecord::locate(&mut cursor, layout))? else { return Ok(None) };
    for stage in record.stages.iter().filter(|stage| stage.stage != Stage::Compute) {
        if nvidia::stage_of(stage.trailer.load()?.u32_at(0)?) != Some(stage.stage) {
            return Ok(None);
        }
    }
    Ok(Some(cursor))
}

/// Whether a likely pipeline starts here, and ends at a boundary.
fn is_followed(cursor: Cursor, layout: Layout) -> Parsed<bool> {
    end_of_likely_pipeline(cursor, layout)?.map_or(Ok(false), |end| is_boundary(end, layout))
}

/// The first place after `from` that has a count of stages and a length of code, and that `is_pipeline` accepts.
fn find_pipeline<'a>(
    scan: &mut Scan,
    from: Cursor<'a>,
    is_pipeline: impl Fn(Cursor) -> Parsed<bool>,
) -> Parsed<Option<Cursor<'a>>> {
    const HEAD_BYTES: usize = 12;
    let may_start = |head: &[u8; HEAD_BYTES]| {
        head.u32_at(0).is_ok_and(|count| (1..=MAX_STAGES).contains(&count))
            && head.u64_at(4).is_ok_and(|code_bytes| (1..=MAX_SHADER_BYTES).contains(&code_bytes))
    };
    let rest = from.rest();
    for start in (1..rest.len()).step_by(WINDOW_BYTES as usize) {
        let window = rest.clipped(start, WINDOW_BYTES + HEAD_BYTES as u64 - 1).load()?;
        scan.budget.spend(window.len() as u64)?;
        for (at, _) in (start..).zip(window.array_windows()).filter(|(_, head)| may_start(head)) {
            scan.budget.step()?;
            let candidate = from.at(from.position() + at);
            if is_pipeline(candidate)? {
                return Ok(Some(candidate));
            }
        }
    }
    Ok(None)
}

/// Infers the layout from the first pipelines, or from later ones if those are too damaged to settle it.
fn infer_layout(scan: &mut Scan, pipelines: Cursor, version: u32) -> Parsed<Layout> {
    const MAX_LATER_TRIALS: usize = 8;
    let starts_pipeline = |candidate: Cursor| {
        let starts_with = |has_bank_sizes| {
            let shortest = Layout { graphics_key_bytes: POSSIBLE_KEY_BYTES.start, has_bank_sizes };
            end_of_likely_pipeline(candidate, shortest).map(|end| end.is_some())
        };
        Ok(starts_with(false)? || starts_with(true)?)
    };
    let (likely, first_fit) = best_layout(scan, pipelines, version)?;
    let mut from = pipelines;
    for _ in (0..MAX_LATER_TRIALS).take_while(|_| !first_fit.is_clean) {
        let Some(later) = find_pipeline(scan, from, starts_pipeline)? else { break };
        from = later;
        if let (Some(layout), fit) = best_layout(scan, later, version)?
            && fit.is_conclusive()
        {
            return Ok(layout);
        }
    }
    Ok(likely.ok_or(Obstacle::UnknownVersion { format: "yuzu cache", version })?)
}

fn best_layout(scan: &mut Scan, pipelines: Cursor, version: u32) -> Parsed<(Option<Layout>, Fit)> {
    let [yuzu_key_bytes, eden_key_bytes, _] = VULKAN_KEY_BYTES;
    let documented_key_bytes = match version {
        10 => Some(OPENGL_KEY_BYTES),
        11 => Some(yuzu_key_bytes),
        17 => Some(eden_key_bytes),
        _ => None,
    };
    let documented =
        documented_key_bytes.map(|graphics_key_bytes| Layout { graphics_key_bytes, has_bank_sizes: false });
    let usual_key_bytes = documented_key_bytes.into_iter().chain(VULKAN_KEY_BYTES).chain([OPENGL_KEY_BYTES]);

    let mut best = None;
    let mut best_fit = Fit::default();
    for graphics_key_bytes in usual_key_bytes.chain(POSSIBLE_KEY_BYTES.step_by(8)) {
        for has_bank_sizes in [false, true] {
            let layout = Layout { graphics_key_bytes, has_bank_sizes };
            let mut fit = Fit::of(scan, pipelines, layout)?;
            // Any length fits the last key of a file that is cut short, so that alone overrules no documented one.
            fit.is_clean &= documented.is_none() || best.is_none();
            if fit.is_conclusive() {
                return Ok((Some(layout), fit));
            }
            if fit > best_fit {
                best = Some(layout);
                best_fit = fit;
            }
        }
    }
    Ok((best.or(documented), best_fit))
}

/// How well a layout explains the first pipelines of a file. The greater is the better.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    pipelines: u32,
    /// Whether the trial ended without an error.
    is_clean: bool,
    graphics_pipelines: u32,
}

impl Fit {
    /// Only a graphics key that another pipeline follows shows its length.
    fn is_conclusive(self) -> bool {
        self.is_clean && self.graphics_pipelines > 1
    }

    fn of(scan: &mut Scan, mut cursor: Cursor, layout: Layout) -> Parsed<Self> {
        const ENOUGH_GRAPHICS_PIPELINES: u32 = 4;
        let mut fit = Self::default();
        while !cursor.is_at_end() && fit.graphics_pipelines < ENOUGH_GRAPHICS_PIPELINES {
            scan.budget.spend(COMPUTE_KEY_BYTES)?;
            let Some(record) = unless_damaged(PipelineRecord::locate(&mut cursor, layout))? else { return Ok(fit) };
            fit.pipelines += 1;
            fit.graphics_pipelines += u32::from(!record.is_compute());
        }
        Ok(Self { is_clean: true, ..fit })
    }
}

/// Where the parts of a pipeline lie.
struct PipelineRecord<'a> {
    stages: Vec<StageRecord<'a>>,
    key: Region<'a>,
}

impl<'a> PipelineRecord<'a> {
    fn locate(cursor: &mut Cursor<'a>, layout: Layout) -> Parsed<Self> {
        let count = cursor.u32()?;
        require((1..=MAX_STAGES).contains(&count), "a pipeline has an impossible number of stages")?;
        let stages = (0..count).map(|_| StageRecord::locate(cursor, layout)).collect::<Parsed<_>>()?;
        let mut record = Self { stages, key: cursor.rest() };
        record.key = cursor.take(if record.is_compute() { COMPUTE_KEY_BYTES } else { layout.graphics_key_bytes })?;
        Ok(record)
    }

    fn is_compute(&self) -> bool {
        self.stages.iter().any(|record| record.stage == Stage::Compute)
    }
}

/// Where the parts of a stage lie.
struct StageRecord<'a> {
    stage: Stage,
    /// Whether it is the part of a two-part vertex shader that runs first.
    is_first_part: bool,
    local_bytes: u32,
    code: Region<'a>,
    /// Rows of a texture's handle and its shape.
    shapes: Region<'a>,
    /// Rows of an offset, a bank and the value that was read there.
    constants: Region<'a>,
    /// A kernel's group size and shared memory, or the program header and a geometry shader's mask.
    trailer: Region<'a>,
}

const SHAPE_ROW_BYTES: u64 = 8;
const CONSTANT_ROW_BYTES: u64 = 12;

impl<'a> StageRecord<'a> {
    fn locate(cursor: &mut Cursor<'a>, layout: Layout) -> Parsed<Self> {
        const FORMAT_ROW_BYTES: u64 = 8;
        const BANK_SIZE_ROW_BYTES: u64 = 8;
        const UNUSED_HEADER_BYTES: u64 = 20;
        const COMPUTE_TRAILER_BYTES: u64 = 16;
        const PASSTHROUGH_MASK_BYTES: u64 = 32;
        const FIRST_VERTEX_PART: u32 = 6;

        let code_bytes = cursor.u64()?;
        require((1..=MAX_SHADER_BYTES).contains(&code_bytes), "a shader has an impossible length")?;
        let shape_count = cursor.u64()?;
        let format_count = cursor.u64()?;
        let constant_count = cursor.u64()?;
        let replacement_count = cursor.u64()?;
        let bank_size_count = if layout.has_bank_sizes { cursor.u64()? } else { 0 };
        let local_bytes = cursor.u32()?;
        cursor.skip(UNUSED_HEADER_BYTES)?;
        let kind = cursor.u32()?;
        let stage = match kind {
            0 | FIRST_VERTEX_PART => Stage::Vertex,
            1 => Stage::TessControl,
            2 => Stage::TessEval,
            3 => Stage::Geometry,
            4 => Stage::Fragment,
            5 => Stage::Compute,
            _ => return Err(damaged("a shader is of no known stage")),
        };

        let code = cursor.take(code_bytes)?;
        let shapes = cursor.take(shape_count.saturating_mul(SHAPE_ROW_BYTES))?;
        cursor.skip(format_count.saturating_mul(FORMAT_ROW_BYTES))?;
        let constants = cursor.take(constant_count.saturating_mul(CONSTANT_ROW_BYTES))?;
        cursor.skip(replacement_count.saturating_mul(CONSTANT_ROW_BYTES))?;
        cursor.skip(bank_size_count.saturating_mul(BANK_SIZE_ROW_BYTES))?;
        let trailer = cursor.take(match stage {
            Stage::Compute => COMPUTE_TRAILER_BYTES,
            Stage::Geometry => PROGRAM_HEADER_BYTES + PASSTHROUGH_MASK_BYTES,
            _ => PROGRAM_HEADER_BYTES,
        })?;
        Ok(Self { stage, is_first_part: kind == FIRST_VERTEX_PART, local_bytes, code, shapes, constants, trailer })
    }

    fn read(&self, scan: &mut Scan) -> Parsed<Recorded> {
        let mut recorded = Recorded::new(self.stage, scan.load_shader(self.code)?.into_owned());
        let mut shapes = BTreeMap::new();
        for row in scan.load_shader(self.shapes)?.chunks(SHAPE_ROW_BYTES as usize) {
            let [handle, number] = row.u32s_at(0)?;
            shapes.insert(handle, shape(number));
        }
        for row in scan.load_shader(self.constants)?.chunks(CONSTANT_ROW_BYTES as usize) {
            let [offset, bank, value] = row.u32s_at(0)?;
            if bank == OWN_BANK && (offset as usize) < BANK_BYTES {
                let tables = &mut recorded.launch.jump_tables;
                let word = offset as usize..offset as usize + size_of::<u32>();
                tables.resize(tables.len().max(word.end), 0);
                tables[word].copy_from_slice(&value.to_le_bytes());
            } else if let Some(&Some(shape)) = shapes.get(&value) {
                // Shapes are recorded by handle, and the constants say where each handle was read.
                recorded.facts.set(AssumptionKind::ImageShape, Subject::Handle { bank, offset }, shape as u32);
            }
        }

        let launch = &mut recorded.launch;
        let trailer = self.trailer.load()?;
        if self.stage == Stage::Compute {
            let [x, y, z, shared_bytes] = trailer.u32s_at(0)?;
            launch.local = Some([x, y, z]);
            launch.shared_bytes = shared_bytes;
            launch.local_bytes = self.local_bytes;
        } else if self.stage == Stage::Geometry && IS_PASSTHROUGH.is_set(trailer.u32_at(0)?) {
            // The hardware's mask has a bit for each word that is not handed on.
            let skipped: [u32; 8] = trailer.u32s_at(PROGRAM_HEADER_BYTES)?;
            launch.passthrough = Some(skipped.map(|word| !word));
        }
        Ok(recorded)
    }
}

fn read_pipeline(scan: &mut Scan, record: PipelineRecord) -> Parsed<()> {
    let mut pipeline = Pipeline::default();
    for stage in &record.stages {
        let recorded = stage.read(scan)?;
        if stage.is_first_part {
            pipeline.first_part = recorded.code;
        } else {
            pipeline.stages.push(recorded);
        }
    }
    if !record.is_compute() {
        pipeline.state = draw_state(&record.key.load()?)?;
    }
    pipeline.report(scan);
    Ok(())
}

/// Where a key's first word of state has each field.
struct StateFields {
    topology: BitField,
    domain: BitField,
    spacing: BitField,
    is_clockwise: BitField,
}

fn draw_state(key: &[u8]) -> Parsed<DrawState> {
    const VULKAN: StateFields = StateFields {
        topology: BitField { first: 24, count: 4 },
        domain: BitField { first: 10, count: 2 },
        spacing: BitField { first: 12, count: 2 },
        is_clockwise: BitField::bit(14),
    };
    const OPENGL: StateFields = StateFields {
        topology: BitField { first: 2, count: 4 },
        domain: BitField { first: 6, count: 2 },
        spacing: BitField { first: 8, count: 2 },
        is_clockwise: BitField::bit(10),
    };
    /// Vulkan's is in the second word.
    const VULKAN_EARLY_TESTS: BitField = BitField::bit(4);
    const OPENGL_EARLY_TESTS: BitField = BitField::bit(1);

    let [first, second] = key.u32s_at(PACKED_STATE_AT)?;
    let is_vulkan = key.len() as u64 >= MIN_VULKAN_KEY_BYTES;
    let fields = if is_vulkan { VULKAN } else { OPENGL };
    let winding = if fields.is_clockwise.is_set(first) { Winding::Cw } else { Winding::Ccw };
    Ok(DrawState {
        topology: fields.topology.of(first),
        tessellation: nvidia::tessellation(fields.domain.of(first), fields.spacing.of(first), winding),
        early_fragment_tests: if is_vulkan {
            VULKAN_EARLY_TESTS.is_set(second)
        } else {
            OPENGL_EARLY_TESTS.is_set(first)
        },
    })
}

fn shape(number: u32) -> Option<ImageShape> {
    const RECTANGLE: u32 = 8;
    Some(match number {
        0 => ImageShape::D1,
        1 => ImageShape::D1Array,
        2 | RECTANGLE => ImageShape::D2,
        3 => ImageShape::D2Array,
        4 => ImageShape::D3,
        5 => ImageShape::Cube,
        6 => ImageShape::CubeArray,
        7 => ImageShape::Buffer,
        _ => return None,
    })
}
