//! What is known ahead of time about a buffer descriptor, from the code's own constants or from facts.
//!
//! A known field folds into the code of an access. An unknown one is extracted from the descriptor as the shader runs.

use shaderlift_host::descriptors::{BUFFER_FIELDS, BufferField};
use shaderlift_ir::{Builder, Value};

use super::words::Words;

/// The value of each of [`BUFFER_FIELDS`] that is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Layout([Option<u16>; BUFFER_FIELDS.len()]);

fn index_of(field: BufferField) -> Option<usize> {
    BUFFER_FIELDS.iter().position(|listed| listed.kind == field.kind)
}

impl Layout {
    /// Returns this layout with one more field known.
    pub fn with(mut self, field: BufferField, value: u32) -> Self {
        if let Some(index) = index_of(field) {
            self.0[index] = Some(value as u16);
        }
        self
    }

    /// Returns this layout with the fields that lie in the descriptor's constant words.
    pub fn with_constants(mut self, words: [Option<u64>; 4]) -> Self {
        for field in BUFFER_FIELDS {
            if let Some(word) = words[field.word] {
                self = self.with(field, field.of(word as u32));
            }
        }
        self
    }

    /// Returns a field, if it is known.
    pub fn known(&self, field: BufferField) -> Option<u32> {
        self.0[index_of(field)?].map(u32::from)
    }

    /// Returns a field of the descriptor, as a constant if it is known.
    pub(super) fn read(&self, b: &Builder, descriptor: &Words, field: BufferField) -> Value {
        match self.known(field) {
            Some(value) => b.i32(value),
            None => b.extract_u(descriptor[field.word], field.start, field.count),
        }
    }
}
