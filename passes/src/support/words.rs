//! Words: the values that memory moves, taken apart and put together again, and those of the root block.

use shaderlift_ir::{Builder, Operand, Space, Type, Value};

/// One word of a value that memory can move, as `i32`.
pub fn word_of(b: &Builder, value: Value, index: usize) -> Value {
    match (b.ty(value), index) {
        (Type::I64, 0) => b.low(value),
        (Type::I64, _) => b.high(value),
        _ => b.cast(b.element(value, index), Type::I32),
    }
}

/// The inverse of [`word_of`].
pub fn from_words(b: &Builder, ty: Type, word: impl Fn(usize) -> Value) -> Value {
    match ty {
        Type::I64 => b.pack(word(0), word(1)),
        Type::I32x2 => b.vector(&[0, 1].map(word)),
        Type::I32x4 => b.vector(&[0, 1, 2, 3].map(word)),
        _ => b.cast(word(0), ty),
    }
}

/// The word at a byte offset of the root block.
pub fn root_word(b: &Builder, offset: u32) -> Value {
    b.read(Space::Root, Type::I32, offset)
}

/// One bit of the words that start at `offset` in the root block.
pub fn root_bit(b: &Builder, offset: u32, bit: u32) -> Value {
    b.ine(b.and(root_word(b, offset + 4 * (bit / 32)), 1 << (bit % 32)), 0)
}

/// A device address that the host gives in the root block.
pub fn root_address(b: &Builder, offset: u32) -> Value {
    b.pack(root_word(b, offset), root_word(b, offset + 4))
}

/// The quotient and the remainder. `divisor` must not be 0.
pub fn divide(b: &Builder, number: Value, divisor: impl Operand) -> (Value, Value) {
    let quotient = b.udiv(number, divisor);
    (quotient, b.isub(number, b.imul(quotient, divisor)))
}

/// The device address of an array's element.
pub fn element_address(b: &Builder, start: Value, index: Value, stride: Value) -> Value {
    b.iadd(start, b.imul(b.zext(index), b.zext(stride)))
}
