//! The data of a memory access, which the lifter holds as separate words because each has a register of its own.

use shaderlift_ir::{Builder, Type, Value};

/// Up to four words of data. The unused ones are undefined.
pub type Words = [Value; 4];

/// Returns the number of words that hold this many bytes.
pub fn word_count(bytes: u32) -> usize {
    bytes.div_ceil(4) as usize
}

/// Returns the result of an access that has none.
pub fn no_words(b: &Builder) -> Words {
    [b.undef(Type::I32); 4]
}

pub fn zero_words(b: &Builder) -> Words {
    [b.i32(0); 4]
}

/// Builds the first `count` words, in order.
pub fn words_from(b: &Builder, count: usize, mut word: impl FnMut(usize) -> Value) -> Words {
    let mut word_or_undef = |index: usize| if index < count { word(index) } else { b.undef(Type::I32) };
    [word_or_undef(0), word_or_undef(1), word_or_undef(2), word_or_undef(3)]
}

/// Builds an `if` with two arms, and returns the first `count` words of whichever arm runs.
pub fn branch_words(
    b: &Builder,
    condition: Value,
    count: usize,
    then: impl FnOnce() -> Words,
    otherwise: impl FnOnce() -> Words,
) -> Words {
    if let Some(truth) = b.known(condition) {
        return if truth != 0 { then() } else { otherwise() };
    }
    let results = b.variables(count);
    let assign = |words: Words| {
        for (index, &word) in words[..count].iter().enumerate() {
            b.set(results.nth(index), word);
        }
    };
    b.begin_if(condition);
    assign(then());
    b.begin_else();
    assign(otherwise());
    b.end_if();
    let words = words_from(b, count, |index| b.cast(b.get_any(results.nth(index), Type::I32), Type::I32));
    b.release(results);
    words
}

/// Returns one value that holds `count` words, which is how memory accesses and helpers take them.
pub fn to_vector(b: &Builder, words: &Words, count: usize) -> Value {
    match count {
        1 => words[0],
        2 => b.vector(&words[..2]),
        _ => b.vector(words),
    }
}

/// The inverse of [`to_vector`].
pub fn from_vector(b: &Builder, vector: Value, count: usize) -> Words {
    words_from(b, count, |index| b.element(vector, index))
}

/// Returns the one word of an `i32`, or the two of an `i64`.
pub fn from_integer(b: &Builder, integer: Value) -> Words {
    match b.ty(integer) {
        Type::I64 => words_from(b, 2, |index| if index == 0 { b.low(integer) } else { b.high(integer) }),
        _ => words_from(b, 1, |_| integer),
    }
}
