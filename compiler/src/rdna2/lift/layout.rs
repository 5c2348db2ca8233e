//! The fields of a buffer descriptor that are known ahead of time, from the code's own constants or from facts.

use shaderlift_host::descriptors::{BUFFER_FIELDS, BufferField};
use shaderlift_ir::{Builder, Value};

use super::Words;

/// A value for each of [`BUFFER_FIELDS`] that is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Layout([Option<u16>; BUFFER_FIELDS.len()]);

impl Layout {
    pub fn with(mut self, field: BufferField, value: u32) -> Self {
        let index = BUFFER_FIELDS.iter().position(|known| known.kind == field.kind);
        if let Some(index) = index {
            self.0[index] = Some(value as u16);
        }
        self
    }

    /// With the fields of the descriptor's constant words.
    pub(super) fn with_constants(self, b: &Builder, descriptor: &Words) -> Self {
        let words = descriptor.map(|word| b.known(word));
        BUFFER_FIELDS.iter().fold(self, |layout, &field| match words[field.word] {
            Some(bits) => layout.with(field, field.of(bits as u32)),
            None => layout,
        })
    }

    pub(super) fn known(&self, field: BufferField) -> Option<u32> {
        self.0[BUFFER_FIELDS.iter().position(|known| known.kind == field.kind)?].map(u32::from)
    }

    pub(super) fn read(&self, b: &Builder, descriptor: &Words, field: BufferField) -> Value {
        match self.known(field) {
            Some(value) => b.i32(value),
            None => b.extract_u(descriptor[field.word], field.start, field.count),
        }
    }
}
