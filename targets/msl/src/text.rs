//! Source text under construction.
//!
//! Writing text is most of what this emitter does, and `std::fmt` would cost more than all else. So [`put!`] appends
//! strings and numbers directly: `put!(out, "v", 3, " = ")` writes `v3 = `.

use std::io::Write;

use shaderlift_host::reflection::NumberClass;
use shaderlift_ir::Type;

/// Deeper code is not indented further, which keeps the text linear in the shader's size.
const MAX_INDENT: usize = 24;

#[derive(Default)]
pub(crate) struct Text(Vec<u8>);

/// Writes a separator between the items of a list.
pub(crate) struct Separator {
    next: &'static str,
    between: &'static str,
}

impl Separator {
    /// `first` goes before the first item, and `between` before each of the others.
    pub fn new(first: &'static str, between: &'static str) -> Self {
        Self { next: first, between }
    }

    /// Returns the text that goes before the next item.
    pub fn before_item(&mut self) -> &'static str {
        std::mem::replace(&mut self.next, self.between)
    }
}

/// Something that [`put!`] can append.
pub(crate) trait Piece {
    fn append_to(self, text: &mut Text);
}

impl Piece for &str {
    #[inline]
    fn append_to(self, text: &mut Text) {
        text.0.extend_from_slice(self.as_bytes());
    }
}

impl<const N: usize> Piece for [u8; N] {
    #[inline]
    fn append_to(self, text: &mut Text) {
        text.0.extend_from_slice(&self);
    }
}

impl Piece for u32 {
    #[inline]
    fn append_to(self, text: &mut Text) {
        itoa::Buffer::new().format(self).append_to(text);
    }
}

impl Piece for &Text {
    fn append_to(self, text: &mut Text) {
        text.0.extend_from_slice(&self.0);
    }
}

/// Appends each piece, in order.
macro_rules! put {
    ($text:expr, $($piece:expr),+ $(,)?) => {{ $($crate::text::Piece::append_to($piece, $text);)+ }};
}
pub(crate) use put;

impl Text {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    #[inline]
    pub fn byte(&mut self, byte: u8) {
        self.0.push(byte);
    }

    #[inline]
    pub fn indent(&mut self, depth: usize) {
        // Copying all of these takes a few stores, where copying some takes a call.
        let length = self.0.len() + depth.min(MAX_INDENT);
        self.0.extend_from_slice(&[b'\t'; MAX_INDENT]);
        self.0.truncate(length);
    }

    /// Appends a constant. A negative float starts with its sign, so it is no postfix expression.
    pub fn literal(&mut self, ty: Type, bits: u64) {
        match ty {
            Type::Bool => put!(self, if bits == 0 { "false" } else { "true" }),
            Type::I32 | Type::I64 => self.integer(bits, if ty == Type::I32 { "u" } else { "ul" }),
            Type::F32 => match f32::from_bits(bits as u32) {
                float if float.is_normal() || float == 0.0 => put!(self, zmij::Buffer::new().format_finite(float), "f"),
                _ => self.formatted(format_args!("as_type<float>({bits:#x}u)")),
            },
            Type::F16 => self.formatted(format_args!("as_type<half>(ushort({bits:#x}))")),
            _ => put!(self, type_name(ty), "(0)"),
        }
    }

    fn integer(&mut self, bits: u64, suffix: &str) {
        // Large numbers are nearly always masks or bit patterns.
        const FIRST_IN_HEXADECIMAL: u64 = 0x1000;
        if bits < FIRST_IN_HEXADECIMAL {
            return put!(self, bits as u32, suffix);
        }
        put!(self, "0x");
        for digit in (0..=bits.ilog2() / 4).rev() {
            self.byte(b"0123456789abcdef"[(bits >> (4 * digit)) as usize & 0xf]);
        }
        put!(self, suffix);
    }

    fn formatted(&mut self, arguments: std::fmt::Arguments<'_>) {
        // Writing to a vector cannot fail.
        let _ = self.0.write_fmt(arguments);
    }
}

pub(crate) fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::Void => "void",
        Type::Bool => "bool",
        Type::I32 => "uint",
        // Doubles are refused before anything is printed.
        Type::I64 | Type::F64 => "ulong",
        Type::F16 => "half",
        Type::F32 => "float",
        Type::I32x2 => "uint2",
        Type::I32x4 => "uint4",
        Type::F32x4 => "float4",
    }
}

pub(crate) fn scalar_name(class: NumberClass) -> &'static str {
    match class {
        NumberClass::Signed => "int",
        NumberClass::Unsigned => "uint",
        _ => "float",
    }
}

/// Returns the name of a vector of four.
pub(crate) fn vector_name(class: NumberClass) -> &'static str {
    match class {
        NumberClass::Signed => "int4",
        NumberClass::Unsigned => "uint4",
        _ => "float4",
    }
}

pub(crate) const COMPONENTS: [&str; 4] = [".x", ".y", ".z", ".w"];

/// Returns the numbers of the bits that are set, in rising order.
pub(crate) fn set_bits(mask: u32) -> impl Iterator<Item = u32> {
    (0..u32::BITS - mask.leading_zeros()).filter(move |bit| mask >> bit & 1 != 0)
}
