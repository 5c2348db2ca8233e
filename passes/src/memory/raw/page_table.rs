//! The shader's side of the host's page table.

use shaderlift_host::abi::root;
use shaderlift_host::page_table::layout::*;
use shaderlift_ir::{Builder, Space, Type, Value};

use super::root_address;

/// A look-up that serves the addresses from one onwards.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub host: Value,
    /// How many bytes from there lie in the pool, at least, as `i32`. 0 if the look-up missed.
    pub bytes: Value,
}

fn table_address(b: &Builder, start: u32, offset: Value) -> Value {
    b.iadd(b.iadd(root_address(b, root::PAGE_TABLE), start), offset)
}

/// Two dependent reads. The table does not change while a shader runs, so equal look-ups merge.
fn entry(b: &Builder, address: Value) -> Value {
    let low = b.low(address);
    let high = b.umin(b.high(address), 1 << (ADDRESS_BITS - 32));
    let gigabyte = b.umin(b.or(b.shl(high, 32 - LEAF_BITS), b.shr_u(low, LEAF_BITS)), DIRECTORY_ENTRIES - 1);
    let leaf = b.read(Space::Host, Type::I32, table_address(b, DIRECTORY, b.zext(b.shl(gigabyte, 2))));
    let index = b.iadd(leaf, b.extract_u(low, PAGE_BITS, LEAF_BITS - PAGE_BITS));
    b.read(Space::Host, Type::I64, table_address(b, LEAVES, b.shl(b.zext(index), 3)))
}

fn displaced(b: &Builder, address: Value, entry: Value) -> Value {
    b.iadd(address, b.and(entry, b.i64(!u64::from(PAGE_BYTES - 1))))
}

fn within_page(b: &Builder, address: Value) -> Value {
    b.and(b.low(address), PAGE_BYTES - 1)
}

/// The host address for an access that stays in its page. A miss leads into the table's page at `miss_page`.
pub(super) fn translate(b: &Builder, address: Value, miss_page: u32) -> Value {
    let entry = entry(b, address);
    let missed = table_address(b, miss_page, b.zext(within_page(b, address)));
    b.select(b.ine(b.low(entry), 0), displaced(b, address, entry), missed)
}

pub(super) fn has_missed(b: &Builder, host: Value, miss_page: u32) -> Value {
    b.ult(b.isub(host, table_address(b, miss_page, b.i64(0))), PAGE_BYTES)
}

pub(super) fn window(b: &Builder, guest: Value) -> Window {
    let entry = entry(b, guest);
    let count = b.and(b.low(entry), (1 << COUNT_BITS) - 1);
    let shift = b.extract_u(b.low(entry), COUNT_BITS, PAGE_BITS - COUNT_BITS);
    let bytes = b.isub(b.shl(b.shl(count, PAGE_BITS), shift), within_page(b, guest));
    Window { host: displaced(b, guest, entry), bytes: b.smax(bytes, 0) }
}
