//! The four *selects* of a buffer or image descriptor, which map a format's components to a shader's.
//!
//! A load applies them and a store undoes them. With the selects ZYXW, a load gives the texel's third component as x,
//! and a store puts x there.

use shaderlift_ir::{Builder, Type, Value};

use super::words::{Words, words_from};

// The values of one select. 0 selects a zero.
const SELECT_ONE: u32 = 1;
const SELECT_X: u32 = 4;
const SELECT_BITS: u32 = 3;

/// The twelve bits of the selects XYZW, which change nothing.
pub const IDENTITY: u32 = 0xfac;

fn select_of(b: &Builder, selects: Value, index: usize) -> Value {
    b.extract_u(selects, SELECT_BITS * index as u32, SELECT_BITS)
}

/// Returns what a load gives the shader. `one` is the word that stands for 1 in the format.
pub fn apply(b: &Builder, selects: Value, components: Words, one: Value) -> Words {
    words_from(b, 4, |index| {
        let select = select_of(b, selects, index);
        let mut selected = b.select(b.ieq(select, SELECT_ONE), one, 0);
        for (number, component) in (SELECT_X..).zip(components) {
            selected = b.select(b.ieq(select, number), b.cast(component, Type::I32), selected);
        }
        selected
    })
}

/// Returns the components that a store writes. Each takes the first word whose select names it, or else its own.
pub fn undo(b: &Builder, selects: Value, data: Words) -> Words {
    words_from(b, 4, |component| {
        let mut stored = b.cast(data[component], Type::I32);
        for index in (0..4).rev() {
            let names_component = b.ieq(select_of(b, selects, index), SELECT_X + component as u32);
            stored = b.select(names_component, b.cast(data[index], Type::I32), stored);
        }
        stored
    })
}
