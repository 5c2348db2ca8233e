//! Where a warp keeps its values.
//!
//! A warp has one file of *rows*, each with 64 bits for every lane. A linear scan gives each value a row, or two for a
//! vector of four words, and reuses the rows of dead values. So even a long shader's file stays in the processor's
//! cache. Helpers cannot recurse, so each has rows of its own in the same file.

use std::cell::Cell;

use cranelift_entity::{EntityRef, SecondaryMap};

use super::Bits;
use crate::analysis::side_table;
use crate::{Function, Module, Op, Type, Value};

/// The row of every value that has no bits, and of every operand that an instruction lacks. It holds zeros.
pub(super) const ZERO_ROW: u32 = 0;

/// The first row of each value of one function.
pub(super) type Rows = SecondaryMap<Value, u32>;

/// The rows of a whole module.
pub(super) struct Allocation {
    /// For each helper, and then for the entry.
    pub functions: Vec<Rows>,
    count: u32,
    constants: Vec<(u32, u64)>,
    undefined: Vec<(u32, Type)>,
}

/// The rows that are free for values of one row, and of two.
type FreeRows = [Vec<u32>; 2];

fn is_wide(ty: Type) -> bool {
    ty.bits() > u64::BITS
}

impl Allocation {
    pub fn of(module: &Module) -> Self {
        let mut allocation =
            Self { functions: Vec::new(), count: ZERO_ROW + 1, constants: Vec::new(), undefined: Vec::new() };
        for function in module.functions() {
            let rows = allocation.allocate(function);
            allocation.functions.push(rows);
        }
        allocation
    }

    fn allocate(&mut self, function: &Function) -> Rows {
        let mut rows = side_table(function, ZERO_ROW);
        let mut free = FreeRows::default();
        let mut deaths = Vec::new();
        for (value, end) in ends_of_lives(function) {
            match function[value].op {
                Op::Const | Op::Undef => rows[value] = self.preset(function, value),
                _ => deaths.push((end, value)),
            }
        }
        deaths.sort_unstable();
        let mut deaths = deaths.into_iter().peekable();
        for (position, &value) in function.body().iter().enumerate() {
            // A phi is written on its edges, so its life starts at the first of those.
            let defined = if function[value].op.is_edge() { function.edge(value).phis } else { &[value] };
            for &value in defined {
                let ty = function.ty(value);
                if ty != Type::Void && rows[value] == ZERO_ROW {
                    rows[value] = free[usize::from(is_wide(ty))].pop().unwrap_or_else(|| self.new_row(ty));
                }
            }
            while let Some((_, dead)) = deaths.next_if(|(end, _)| *end <= position) {
                free[usize::from(is_wide(function.ty(dead)))].push(rows[dead]);
            }
        }
        rows
    }

    fn preset(&mut self, function: &Function, value: Value) -> u32 {
        let row = self.new_row(function.ty(value));
        match function.constant(value) {
            Some(bits) => self.constants.push((row, bits)),
            None => self.undefined.push((row, function.ty(value))),
        }
        row
    }

    fn new_row(&mut self, ty: Type) -> u32 {
        let row = self.count;
        self.count += 1 + u32::from(is_wide(ty));
        row
    }
}

/// Each value that has bits and is in use, with the last position at which some lane may still need it.
fn ends_of_lives(function: &Function) -> impl Iterator<Item = (Value, usize)> {
    let mut starts = side_table(function, 0);
    let mut ends = side_table(function, None::<usize>);
    let mut open_loops: Vec<(usize, usize)> = Vec::new();
    for (position, &value) in function.body().iter().enumerate() {
        let op = function[value].op;
        let mut note_use = |operand: Value| {
            // A value from before a loop is needed again in every iteration.
            let outermost = open_loops.iter().find(|(header, _)| *header > starts[operand]);
            ends[operand] = ends[operand].max(Some(outermost.map_or(position, |(_, end)| *end)));
        };
        if op.is_edge() {
            for (_, incoming) in function.incoming(value) {
                note_use(incoming);
            }
        } else if op != Op::Phi {
            for &operand in function.operands(value) {
                note_use(operand);
            }
        }
        starts[value] = position;
        ends[value] = ends[value].max(Some(position));
        match op {
            Op::Loop => open_loops.push((position, function.partner(value))),
            Op::EndLoop => drop(open_loops.pop()),
            _ => {}
        }
    }
    let values = (0..function.value_count()).map(Value::new).filter(|&value| function.ty(value) != Type::Void);
    values.filter_map(move |value| Some((value, ends[value]?)))
}

/// The values of one warp. Its cells let an instruction write one row while it reads others.
pub(super) struct RegisterFile {
    width: usize,
    cells: Vec<Cell<u64>>,
}

impl RegisterFile {
    /// A file for `width` lanes. `undefined` gives the bits of each `undef`.
    pub fn new(allocation: &Allocation, width: usize, mut undefined: impl FnMut() -> u64) -> Self {
        let file = Self { width, cells: vec![Cell::new(0); allocation.count as usize * width] };
        let undefined = allocation.undefined.iter().map(|&(row, ty)| (row, undefined() & ty.mask()));
        for (row, bits) in allocation.constants.iter().copied().chain(undefined) {
            for cell in file.row(row) {
                cell.set(bits);
            }
        }
        file
    }

    pub fn width(&self) -> usize {
        self.width
    }

    #[inline(always)]
    pub fn row(&self, row: u32) -> &[Cell<u64>] {
        let start = row as usize * self.width;
        &self.cells[start..start + self.width]
    }

    #[inline]
    pub fn get(&self, row: u32, ty: Type, lane: usize) -> Bits {
        let index = row as usize * self.width + lane;
        let high = if is_wide(ty) { self.cells[index + self.width].get() } else { 0 };
        Bits::from(self.cells[index].get()) | Bits::from(high) << u64::BITS
    }

    #[inline]
    pub fn set(&self, row: u32, ty: Type, lane: usize, bits: Bits) {
        let index = row as usize * self.width + lane;
        self.cells[index].set(bits as u64);
        if is_wide(ty) {
            self.cells[index + self.width].set((bits >> u64::BITS) as u64);
        }
    }
}
