//! Reads the records in which the stage before has left its outputs.
//!
//! A reader gets the set of their rows at run time, so it needs no partner when it is translated.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use shaderlift_host::abi::root::staged;
use shaderlift_ir::analysis::Regions;
use shaderlift_ir::{Builder, Function, Immediate, Op, Rewriter, Slot, Space, System, Type, Value};
use shaderlift_passes::staged::{Counts, Point, vertex_at_corner};
use shaderlift_passes::support::epilogue::{default_bits, row_of};
use shaderlift_passes::support::words::{divide, element_address, root_address, root_word};

/// The records that a stage reads.
#[derive(Clone, Copy)]
struct Source {
    address: Value,
    /// A bit for each row that they have, in two words.
    rows: [Value; 2],
    stride: Value,
}

/// A row that was read from a record.
#[derive(Clone, Copy)]
struct Row {
    words: Value,
    /// Whether the record has that row at all.
    is_there: Value,
}

impl Source {
    /// Takes the root offsets of their address and of their rows.
    fn new(b: &Builder, address: u32, rows: u32) -> Self {
        let rows = [0, 4].map(|half| root_word(b, rows + half));
        let stride = b.shl(b.iadd(b.bit_count(rows[0]), b.bit_count(rows[1])), 4);
        Self { address: root_address(b, address), rows, stride }
    }

    fn read_row(self, b: &Builder, index: Value, row: u32) -> Row {
        let [low, high] = self.rows;
        let (rows, earlier) = if row < 32 { (low, b.i32(0)) } else { (high, b.bit_count(low)) };
        let bit = 1u32 << (row % 32);
        let is_there = b.ine(b.and(rows, bit), 0);
        let place = b.iadd(earlier, b.bit_count(b.and(rows, bit - 1)));
        let record = element_address(b, self.address, index, self.stride);
        let offset = b.zext(b.select(is_there, b.shl(place, 4), 0));
        Row { words: b.read(Space::Host, Type::I32x4, b.iadd(record, offset)), is_there }
    }
}

/// The primitive or patch that an invocation receives.
pub(super) struct Received {
    /// Its number in the whole draw, and in its instance.
    number: Value,
    pub id: Value,
    first_record: Value,
    vertices: Value,
    /// Its number in its strip, unless it is a patch.
    place_in_strip: Option<Value>,
    of_vertices: Source,
    of_patches: Source,
    /// The rows that were read outside all control flow, by their numbers and their old vertices. Later words share them.
    rows: RefCell<FxHashMap<(u32, Option<Value>), Row>>,
    regions: Regions,
}

impl Received {
    /// The draw's patch of this number, for tessellation control.
    pub fn input_patch(old: &Function, b: &Builder, counts: Counts, number: Value) -> Self {
        let (id, first_record) = locate(b, counts, number);
        Self::new(old, b, [number, id], first_record, root_word(b, staged::CORNERS))
    }

    /// The patch that a point of the tessellator's belongs to.
    pub fn patch_of(old: &Function, b: &Builder, point: Point) -> Self {
        let vertices = root_word(b, staged::CONTROL_POINTS);
        Self::new(old, b, [point.patch, point.patch_id], b.imul(point.patch, vertices), vertices)
    }

    /// The primitive of this number, for a geometry shader. One that the tessellator made has its patch's ID.
    pub fn primitive(old: &Function, b: &Builder, counts: Counts, number: Value, corners: u32) -> Self {
        let (place, first_record) = locate(b, counts, number);
        let is_tessellated = b.and(b.ine(root_address(b, staged::POINTS), 0), b.ult(number, counts.primitives));
        let id = b.branch(is_tessellated, || Point::read(b, first_record).patch_id, || place);
        Self { place_in_strip: Some(place), ..Self::new(old, b, [number, id], first_record, b.i32(corners)) }
    }

    fn new(old: &Function, b: &Builder, [number, id]: [Value; 2], first_record: Value, vertices: Value) -> Self {
        Self {
            number,
            id,
            first_record,
            vertices,
            place_in_strip: None,
            of_vertices: Source::new(b, staged::INPUT, staged::INPUT_ROWS),
            of_patches: Source::new(b, staged::PATCHES, staged::PATCH_ROWS),
            rows: RefCell::default(),
            regions: Regions::of(old),
        }
    }

    /// What stands for an old instruction that reads it.
    pub fn read(&self, r: &Rewriter, old: Value) -> Option<Value> {
        let b = r.b;
        let inst = &r.old[old];
        match (inst.op, inst.immediate) {
            (_, Immediate::System(System::PrimitiveId)) | (Op::Input, Immediate::Slot(Slot::PrimitiveId)) => {
                Some(b.cast(self.id, inst.ty))
            }
            (_, Immediate::System(System::PatchVertices)) => Some(self.vertices),
            (Op::Input, Immediate::Slot(slot)) => self.read_word(r, old, slot),
            _ => None,
        }
    }

    fn read_word(&self, r: &Rewriter, old: Value, slot: Slot) -> Option<Value> {
        let b = r.b;
        let (row, word) = row_of(slot)?;
        let vertex = if slot.is_per_patch() { None } else { Some(*r.old.operands(old).first()?) };
        let known = self.rows.borrow().get(&(row, vertex)).copied();
        let Row { words, is_there } = known.unwrap_or_else(|| match vertex {
            Some(vertex) => self.of_vertices.read_row(b, self.record_of(b, r.value(vertex)), row),
            None => self.of_patches.read_row(b, self.number, row),
        });
        if known.is_none() && self.regions.is_outermost(old) {
            self.rows.borrow_mut().insert((row, vertex), Row { words, is_there });
        }
        Some(b.cast(b.select(is_there, b.element(words, word as usize), default_bits(slot)), r.ty(old)))
    }

    fn record_of(&self, b: &Builder, vertex: Value) -> Value {
        let vertex = b.umin(vertex, b.isub(self.vertices, 1));
        let turned = self.place_in_strip.map_or(vertex, |place| vertex_at_corner(b, vertex, self.vertices, place));
        b.iadd(self.first_record, turned)
    }
}

/// Returns the number in its instance of the draw's primitive or patch of this number, and that of its first record.
fn locate(b: &Builder, counts: Counts, number: Value) -> (Value, Value) {
    let (instance, id) = divide(b, number, counts.primitives);
    (id, b.iadd(b.imul(instance, counts.vertices), b.imul(id, root_word(b, staged::VERTEX_STEP))))
}
