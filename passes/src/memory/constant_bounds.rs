//! Makes a constant read past the bound size give 0, as it does on the guest. Games rely on that.
//!
//! The host pads each bank for the fixed offsets, which the reflection reports, so only computed offsets are checked:
//!
//! ```text
//! %v = read<Bank(3)> %at      =>      %inside = ult %at, size of bank 3
//!                                     %v = select %inside, (read<Bank(3)> (select %inside, %at, 0)), 0
//! ```
//!
//! The host also pads a bank with zeros to whole *rows* of 16 bytes. So where known bits show in which word of its row
//! an address lies, the whole row is checked and read, and all its words share that. A matrix takes three or four reads.

use std::cell::LazyCell;

use shaderlift_ir::analysis::KnownBits;
use shaderlift_ir::{Builder, Function, Module, Op, Property, Space, System, Type, Value, splice_and_share};

const ROW_BYTES: u32 = 16;

/// An address as `base + displacement`, where the base is the start of a row.
#[derive(Clone, Copy)]
struct RowAddress {
    base: Value,
    displacement: u32,
}

/// Checks the computed reads of banks and of the module's own data.
pub fn check_constant_bounds(module: &mut Module, b: &Builder) {
    let data_bytes = 4 * module.data.len() as u32;
    for function in module.functions_mut().filter(|it| it.has(Property::ComputedRead)) {
        check_function(function, b, data_bytes);
    }
}

fn check_function(function: &mut Function, b: &Builder, data_bytes: u32) {
    let may_overrun = |&read: &Value| match function[read].space() {
        Some(Space::Bank(_)) => function.constant(function[read].arg(0)).is_none(),
        Some(Space::Data) => function.upper_bound(function[read].arg(0)) >= data_bytes,
        _ => false,
    };
    let reads: Vec<Value> = function.values_of(Op::Read).filter(may_overrun).collect();
    let known = LazyCell::new(|| KnownBits::of(function, None));
    let starts_row =
        |base: Value| function.low_zeros(base) >= ROW_BYTES.ilog2() || known[base].low_zeros >= ROW_BYTES.ilog2();
    let rows: Vec<Option<RowAddress>> = reads.iter().map(|&read| row_address(function, read, starts_row)).collect();

    // A select after the read, and no branch round it: some Apple GPUs miscompile runs of those.
    let checked_read = |space: Space, ty: Type, address: Value| {
        let size = if let Space::Bank(bank) = space { b.system(System::BankSize(bank)) } else { b.i32(data_bytes) };
        let is_inside = b.ult(address, size);
        (is_inside, b.read(space, ty, b.select(is_inside, address, 0)))
    };
    let mut rows = rows.into_iter();
    // The reads of one row share its check and its read.
    splice_and_share(function, b, &reads, |read| {
        let inst = b.def(read);
        let row = rows.next().flatten();
        let Some(space) = inst.space() else { return read };
        let Some(RowAddress { base, displacement }) = row else {
            let (is_inside, word) = checked_read(space, inst.ty, inst.arg(0));
            return b.select(is_inside, word, 0);
        };
        let within_row = displacement % ROW_BYTES;
        let (is_inside, row) = checked_read(space, Type::I32x4, b.iadd(base, displacement - within_row));
        b.select(is_inside, b.cast(b.element(row, within_row as usize / 4), inst.ty), 0)
    });
}

fn row_address(function: &Function, read: Value, starts_row: impl Fn(Value) -> bool) -> Option<RowAddress> {
    let address = function[read].arg(0);
    let sum = &function[address];
    let (base, displacement) = match sum.op {
        Op::IAdd => function.constant(sum.arg(1)).map_or((address, 0), |bits| (sum.arg(0), bits as u32)),
        _ => (address, 0),
    };
    let is_bank_word = function[read].space() != Some(Space::Data) && displacement.is_multiple_of(4);
    (is_bank_word && starts_row(base)).then_some(RowAddress { base, displacement })
}
