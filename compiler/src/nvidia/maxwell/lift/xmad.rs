//! XMAD, the multiplier of 16 bits from which compilers build every product.
//!
//! `a * b + c` takes three of them:
//!
//! ```text
//! XMAD          low,    a,    b,        c
//! XMAD.MRG      cross,  a,    b.H1,     RZ
//! XMAD.PSL.CBCC result, a.H1, cross.H1, low
//! ```
//!
//! Each is lifted on its own, and the first two are also recorded as idioms. The last finds those and builds one
//! multiplication, which leaves the partial products dead.

use shaderlift_ir::{Type, Value};

use crate::nvidia::encoding::{Field, Instruction, Src};
use crate::nvidia::lift::{Idiom, Lifter};
use crate::nvidia::maxwell::modifiers::XmadAddend;

/// The modifiers of an unsigned XMAD that has nothing to do with the condition code.
#[derive(Clone, Copy, PartialEq, Eq)]
struct XmadForm {
    high_a: bool,
    high_b: bool,
    shifts: bool,
    merges: bool,
    addend: XmadAddend,
}

const LOW: XmadForm =
    XmadForm { high_a: false, high_b: false, shifts: false, merges: false, addend: XmadAddend::Whole };
const CROSS: XmadForm = XmadForm { high_b: true, merges: true, ..LOW };
/// This ends a product by a factor of 16 bits, which needs no cross product.
const SHORT_END: XmadForm = XmadForm { high_a: true, shifts: true, ..LOW };
const FULL_END: XmadForm = XmadForm { high_b: true, addend: XmadAddend::WithSecond, ..SHORT_END };

/// Returns `None` for an XMAD that can be no part of a chain.
fn form(inst: &Instruction) -> Option<XmadForm> {
    if [Field::SignedA, Field::SignedB, Field::Extended, Field::WriteCc].iter().any(|&field| inst.flag(field)) {
        return None;
    }
    Some(XmadForm {
        high_a: inst.flag(Field::PartA),
        high_b: inst.flag(Field::PartB),
        shifts: inst.flag(Field::ProductShift),
        merges: inst.flag(Field::MergeB),
        addend: inst.choice(Field::Mode),
    })
}

impl Lifter<'_> {
    pub(super) fn multiply_halves(&mut self, inst: &Instruction) {
        let [a, b, c] = [Src::A, Src::B, Src::C].map(|src| self.source(inst, src, Type::I32));
        let form = form(inst);
        let result = match self.whole_product(form, a, b, c) {
            Some(product) => product,
            None => self.partial_product(inst, a, b, c),
        };
        match form {
            Some(LOW) => self.idioms.record(result, Idiom::LowProduct { a, b, c }),
            Some(CROSS) if self.known(c) == Some(0) => self.idioms.record(result, Idiom::CrossProduct { a, b }),
            _ => {}
        }
        self.set_result(inst, result);
    }

    /// Builds the multiplication that an XMAD completes, if it ends a chain.
    fn whole_product(&self, form: Option<XmadForm>, first: Value, second: Value, third: Value) -> Option<Value> {
        let b = self.b;
        let is_short = match form? {
            SHORT_END => true,
            FULL_END => false,
            _ => return None,
        };
        let Idiom::LowProduct { a: x, b: y, c: addend } = self.idioms.find(third)? else { return None };
        let factor = if is_short {
            second
        } else {
            match self.idioms.find(second)? {
                Idiom::CrossProduct { a, b: factor } if a == first => factor,
                _ => return None,
            }
        };
        let used_bits = if is_short { b.and(factor, 0xffff) } else { factor };
        if [x, y] != [first, factor] && [y, x] != [first, factor] {
            return None;
        }
        Some(b.iadd(b.imul(first, used_bits), addend))
    }

    fn partial_product(&mut self, inst: &Instruction, first: Value, second: Value, third: Value) -> Value {
        let b = self.b;
        let x = self.b.extract_field(first, 16 * inst.get(Field::PartA), 16, inst.flag(Field::SignedA));
        let y = self.b.extract_field(second, 16 * inst.get(Field::PartB), 16, inst.flag(Field::SignedB));
        let product = b.shl(b.imul(x, y), 16 * inst.get(Field::ProductShift));
        let addend = match inst.choice(Field::Mode) {
            XmadAddend::Low => b.and(third, 0xffff),
            XmadAddend::High => b.shr_u(third, 16),
            XmadAddend::SignCorrected => {
                let correction = b.shl(b.iadd(b.shr_u(x, 31), b.shr_u(y, 31)), 16);
                b.select(b.ieq(b.imul(x, y), 0), third, b.isub(third, correction))
            }
            XmadAddend::WithSecond => b.iadd(third, b.shl(second, 16)),
            XmadAddend::Whole => third,
        };
        let sum = self.add(inst, product.into(), addend.into());
        if inst.flag(Field::MergeB) { b.or(b.and(sum, 0xffff), b.shl(second, 16)) } else { sum }
    }
}
