//! Moves texels between an image instruction's registers and the IR's image accesses.
//!
//! Registers hold only the components that the instruction's mask names, in 32 bits each or in 16. A host applies a
//! descriptor's selects to its view of a texture, but cannot to a storage image, so there the shader does.

use shaderlift_host::descriptors::{BufferField, number_class};
use shaderlift_host::reflection::NumberClass;
use shaderlift_ir::{Builder, Class, Type, Value};

use super::convert::{half_bits_to_single, single_to_half_bits};
use super::integer::saturate;
use super::words::{Words, branch_words, words_from};
use super::{Lifter, selects};
use crate::rdna2::decode::{Instruction, Operand, vgpr};
use crate::rdna2::table::Kind;

// Where an image descriptor has its format.
const FORMAT_WORD: usize = 1;
const FORMAT_START: u32 = 20;
const FORMAT_BITS: u32 = 9;
/// Every integer format has a number below 32 times this.
const INTEGER_FORMAT_WORDS: u32 = 3;

/// An image descriptor has its selects where a buffer descriptor does.
fn selects_of(b: &Builder, descriptor: &[Value; 8]) -> Value {
    let field = BufferField::SELECTS;
    b.extract_u(descriptor[field.word], field.start, field.count)
}

/// Returns the word that stands for 1 in the descriptor's format.
fn one_of(b: &Builder, descriptor: &[Value; 8]) -> Value {
    let format = b.extract_u(descriptor[FORMAT_WORD], FORMAT_START, FORMAT_BITS);
    // The integer formats are a set of bits, of which this picks the word that holds the format's own.
    let mut integer_formats = b.i32(0);
    for word in 0..INTEGER_FORMAT_WORDS {
        let bits = (0..32).filter(|bit| number_class(32 * word + bit) != NumberClass::Float).map(|bit| 1u32 << bit);
        integer_formats = b.select(b.ieq(b.shr_u(format, 5), word), bits.sum::<u32>(), integer_formats);
    }
    let is_integer = b.ine(b.and(b.shr_u(integer_formats, format), 1), 0);
    b.select(is_integer, 1, 1f32.to_bits())
}

/// Returns what the shader receives of a texel that was loaded from a storage image.
pub(super) fn apply_selects(b: &Builder, descriptor: &[Value; 8], texel: Words) -> Words {
    let selects = selects_of(b, descriptor);
    let selected = || selects::apply(b, selects, texel, one_of(b, descriptor));
    branch_words(b, b.ieq(selects, selects::IDENTITY), 4, || texel, selected)
}

/// Returns the texel that a storage image receives of the shader's data.
pub(super) fn undo_selects(b: &Builder, descriptor: &[Value; 8], data: Words) -> Words {
    let selects = selects_of(b, descriptor);
    let texel = branch_words(b, b.ieq(selects, selects::IDENTITY), 4, || data, || selects::undo(b, selects, data));
    texel.map(|component| b.cast(component, Type::F32))
}

/// Narrows a component to 16 bits. An integer saturates, which Mesa's compilers for this hardware rely on.
pub(super) fn narrow(b: &Builder, component: Value, class: Class) -> Value {
    match class {
        Class::Float => single_to_half_bits(b, component),
        Class::Signed => b.and(saturate(b, b.cast(component, Type::I32), Kind::I16), 0xffff),
        Class::Unsigned => b.umin(b.cast(component, Type::I32), 0xffff),
    }
}

/// Widens the 16 bits of a word that begin at `start` to a component.
fn widen(b: &Builder, word: Value, start: u32, class: Class) -> Value {
    match class {
        Class::Float => half_bits_to_single(b, b.shr_u(word, start)),
        _ => b.cast(b.extract_field(word, start, 16, class == Class::Signed), Type::F32),
    }
}

impl Lifter<'_> {
    /// Writes the components that the instruction asks for to consecutive registers.
    pub(super) fn write_texel(&self, inst: &Instruction, texel: Words) {
        let mut components = texel;
        let mut count = 0;
        for (index, component) in texel.into_iter().enumerate() {
            if inst.mimg().has_component(index) {
                components[count] = component;
                count += 1;
            }
        }
        self.write_components(inst, &components[..count]);
    }

    pub(super) fn write_components(&self, inst: &Instruction, components: &[Value]) {
        let b = self.b;
        let first = vgpr(inst.mimg().vdata());
        if !inst.mimg().d16() {
            return self.set_vectors(first, components);
        }
        let class = self.image_choice(inst).half_class;
        for (register, pair) in (first..).zip(components.chunks(2)) {
            let low = narrow(b, pair[0], class);
            let high = pair.get(1).map_or(b.i32(0), |&component| narrow(b, component, class));
            self.set_vector(register, b.or(low, b.shl(high, 16)));
        }
    }

    /// Returns the four components that a store supplies. Those that its mask leaves out are zero.
    pub(super) fn read_texel(&self, inst: &Instruction) -> Words {
        let b = self.b;
        let mimg = inst.mimg();
        let first = vgpr(mimg.vdata());
        words_from(b, 4, |index| {
            let position = (0..index).filter(|&earlier| mimg.has_component(earlier)).count() as Operand;
            if !mimg.has_component(index) {
                b.float(Type::F32, 0.0)
            } else if mimg.d16() {
                let start = 16 * u32::from(position % 2);
                widen(b, self.word(first + position / 2), start, self.image_choice(inst).half_class)
            } else {
                b.cast(self.read_active(first + position, Type::F32), Type::F32)
            }
        })
    }
}
