//! XMAD, the multiplier of 16 bits from which compilers build every product.

use shaderlift_ir::{Type, Value};

use crate::nvidia::encoding::{Field, Instruction, Src};
use crate::nvidia::lift::{Idiom, Lifter};

const ADD_LOW: u32 = 1;
const ADD_HIGH: u32 = 2;
const ADD_SIGN_CORRECTED: u32 = 3;
const ADD_WITH_B: u32 = 4;

/// What an unsigned XMAD with no flags does, as far as the chains care.
#[derive(PartialEq, Eq)]
struct Step {
    high_a: bool,
    high_b: bool,
    shifts: bool,
    merges: bool,
    addend: u32,
}

const LOW: Step = Step { high_a: false, high_b: false, shifts: false, merges: false, addend: 0 };
const CROSS: Step = Step { high_b: true, merges: true, ..LOW };
/// Ends a product by a factor of 16 bits.
const SHORT_END: Step = Step { high_a: true, shifts: true, ..LOW };
const FULL_END: Step = Step { high_b: true, addend: ADD_WITH_B, ..SHORT_END };

fn step(i: &Instruction) -> Option<Step> {
    let is_plain =
        ![Field::SignedA, Field::SignedB, Field::Extended, Field::WriteCc].iter().any(|&field| i.flag(field));
    is_plain.then(|| Step {
        high_a: i.flag(Field::PartA),
        high_b: i.flag(Field::PartB),
        shifts: i.flag(Field::ProductShift),
        merges: i.flag(Field::MergeB),
        addend: i.get(Field::Mode),
    })
}

impl Lifter<'_> {
    pub(super) fn multiply_halves(&mut self, i: &Instruction) {
        let [a, b, c] = [Src::A, Src::B, Src::C].map(|src| self.source(i, src, Type::I32));
        let step = step(i);
        let result = step
            .as_ref()
            .and_then(|step| self.whole_product(step, a, b, c))
            .unwrap_or_else(|| self.partial_product(i, a, b, c));
        match step {
            Some(LOW) => self.idioms.note(result, Idiom::LowProduct { a, b, c }),
            Some(CROSS) if self.known(c) == Some(0) => self.idioms.note(result, Idiom::CrossProduct { a, b }),
            _ => {}
        }
        self.set_result(i, result);
    }

    /// The multiplication that this instruction completes, if it ends a chain.
    fn whole_product(&self, step: &Step, a: Value, second: Value, third: Value) -> Option<Value> {
        let b = self.b;
        if ![SHORT_END, FULL_END].contains(step) {
            return None;
        }
        let Idiom::LowProduct { a: x, b: y, c: addend } = self.idioms.of(third)? else { return None };
        let factor = if *step == SHORT_END {
            second
        } else {
            let Idiom::CrossProduct { a: crossed, b: factor } = self.idioms.of(second)? else { return None };
            (crossed == a).then_some(factor)?
        };
        let used = if *step == SHORT_END { b.and(factor, 0xffff) } else { factor };
        ((x, y) == (a, factor) || (y, x) == (a, factor)).then(|| b.iadd(b.imul(a, used), addend))
    }

    fn partial_product(&mut self, i: &Instruction, first: Value, second: Value, third: Value) -> Value {
        let b = self.b;
        let x = self.field(first, 16 * i.get(Field::PartA), 16, i.flag(Field::SignedA));
        let y = self.field(second, 16 * i.get(Field::PartB), 16, i.flag(Field::SignedB));
        let product = b.shl(b.imul(x, y), 16 * i.get(Field::ProductShift));
        let addend = match i.get(Field::Mode) {
            ADD_LOW => b.and(third, 0xffff),
            ADD_HIGH => b.shr_u(third, 16),
            ADD_SIGN_CORRECTED => {
                let correction = b.shl(b.iadd(b.shr_u(x, 31), b.shr_u(y, 31)), 16);
                b.select(b.ieq(b.imul(x, y), 0), third, b.isub(third, correction))
            }
            ADD_WITH_B => b.iadd(third, b.shl(second, 16)),
            _ => third,
        };
        let sum = self.add(i, product.into(), addend.into());
        if i.flag(Field::MergeB) { b.or(b.and(sum, 0xffff), b.shl(second, 16)) } else { sum }
    }
}
