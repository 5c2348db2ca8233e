//! The records in which one stage leaves its outputs for the next.
//!
//! A record has just the rows that its writer uses, in order. A reader gets their set at run time, so it needs no
//! partner when it is translated.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use shaderlift_host::abi::root::{self, staged};
use shaderlift_host::abi::row;
use shaderlift_ir::analysis::Regions;
use shaderlift_ir::{Builder, Function, Immediate, Op, Rewriter, Slot, Space, System, Type, Value};

use shaderlift_passes::support::epilogue::{default_bits, row_of, slots_in_row};
use shaderlift_passes::support::words::{divide, element_address, root_address, root_word};

/// The records that a stage writes.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    rows: u64,
    of_patch: bool,
}

impl Layout {
    pub fn new(slots: &[Slot], of_patch: bool) -> Self {
        let rows = slots.iter().filter(|slot| slot.is_per_patch() == of_patch).filter_map(|&slot| row_of(slot));
        Self { rows: rows.fold(0, |rows, (row, _)| rows | 1 << row), of_patch }
    }

    /// As the reflection has it.
    pub fn words(self) -> [u32; 2] {
        [self.rows as u32, (self.rows >> 32) as u32]
    }

    pub fn rows(self) -> impl Iterator<Item = u32> {
        (0..row::COUNT).filter(move |row| self.rows >> row & 1 != 0)
    }

    /// The address of a record, in the array whose own address is at `array` in the root block.
    pub fn record(self, b: &Builder, array: u32, index: Value) -> Value {
        element_address(b, root_address(b, array), index, b.i32(16 * self.rows.count_ones()))
    }

    /// A slot's place in a record, if it has one.
    pub fn offset(self, slot: Slot) -> Option<u32> {
        let (row, word) = row_of(slot).filter(|(row, _)| self.rows >> row & 1 != 0)?;
        Some(16 * (self.rows & ((1 << row) - 1)).count_ones() + 4 * word)
    }

    /// Stores a whole record. `word` gives each slot's `i32`.
    pub fn store(self, b: &Builder, record: Value, word: impl Fn(Slot) -> Value) {
        for (place, row) in (0u32..).zip(self.rows()) {
            let mut words = [b.i32(0); 4];
            for (own, slot) in words.iter_mut().zip(slots_in_row(row, self.of_patch)) {
                *own = word(slot);
            }
            b.store(Space::Host, b.iadd(record, 16 * place), b.vector(&words));
        }
    }
}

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
    /// Whether its second and third vertices change places, as in every other triangle of a strip.
    is_turned: Value,
    of_vertices: Source,
    of_patches: Source,
    /// The rows that were read outside all control flow, by their numbers and their old vertices. Later words share them.
    rows: RefCell<FxHashMap<(u32, Option<Value>), Row>>,
    regions: Regions,
}

impl Received {
    /// `corners` is `None` for a patch.
    pub fn new(old: &Function, b: &Builder, number: Value, corners: Option<u32>) -> Self {
        let (instance, id) = divide(b, number, root_word(b, staged::PRIMITIVES));
        let step = root_word(b, staged::VERTEX_STEP);
        let first_record = b.iadd(b.imul(instance, root_word(b, root::VERTICES)), b.imul(id, step));
        let is_turned = b.and(corners == Some(3), b.and(b.ieq(step, 1), b.ine(b.and(id, 1), 0)));
        Self {
            number,
            id,
            first_record,
            vertices: corners.map_or(step, |corners| b.i32(corners)),
            is_turned,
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
        let turned = b.select(b.and(self.is_turned, b.ine(vertex, 0)), b.isub(3, vertex), vertex);
        b.iadd(self.first_record, turned)
    }
}
