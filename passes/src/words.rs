//! The values that memory moves, taken apart into `i32` words and put together again.

use shaderlift_ir::{Builder, Space, Type, Value};

pub(crate) fn word_of(b: &Builder, value: Value, index: usize) -> Value {
    match (b.ty(value), index) {
        (Type::I64, 0) => b.low(value),
        (Type::I64, _) => b.high(value),
        _ => b.cast(b.element(value, index), Type::I32),
    }
}

pub(crate) fn from_words(b: &Builder, ty: Type, word: impl Fn(usize) -> Value) -> Value {
    match ty {
        Type::I64 => b.pack(word(0), word(1)),
        Type::I32x2 => b.vector(&[0, 1].map(word)),
        Type::I32x4 => b.vector(&[0, 1, 2, 3].map(word)),
        _ => b.cast(word(0), ty),
    }
}

/// A device address that the root block holds.
pub(crate) fn root_address(b: &Builder, offset: u32) -> Value {
    b.pack(b.read(Space::Root, Type::I32, offset), b.read(Space::Root, Type::I32, offset + 4))
}
