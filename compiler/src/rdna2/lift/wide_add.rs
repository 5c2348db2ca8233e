//! Fuses the two halves of a 64-bit addition, so that later passes see an address as a base plus an offset.
//!
//! ```text
//! s_add_u32  s0, s4, 16          low  = low(sum)
//! s_addc_u32 s1, s5, 0           high = high(sum)      where sum = pack(s4, s5) + 16
//! ```
//!
//! The first instruction is lifted by itself and remembered. When another takes its carry, both results are rebuilt
//! from one addition. The two forms are equal, so a missed pair costs only speed.

use std::cell::Cell;

use shaderlift_ir::{Builder, Op, Value};

use super::Lifter;
use crate::rdna2::decode::{Operand, V0};

/// How many additions are remembered. Compilers interleave only a few.
const REMEMBERED: usize = 4;

/// An addition without a carry in, which may be the low half of a wider one.
#[derive(Clone, Copy)]
struct LowSum {
    register: Operand,
    terms: [Value; 2],
    sum: Value,
    carry: Value,
    exec: Value,
}

/// The latest additions of the current block, the newest first.
#[derive(Default)]
pub struct RecentSums(Cell<[Option<LowSum>; REMEMBERED]>);

impl RecentSums {
    pub fn clear(&self) {
        self.0.take();
    }

    fn push(&self, sum: LowSum) {
        let mut sums = self.0.get();
        sums.rotate_right(1);
        sums[0] = Some(sum);
        self.0.set(sums);
    }

    fn find(&self, is_wanted: impl Fn(&LowSum) -> bool) -> Option<LowSum> {
        self.0.get().into_iter().flatten().find(is_wanted)
    }
}

/// Returns the two 64-bit terms whose low words are `lows` and whose high words are `highs`.
///
/// Either pairing gives the same sum. The best is one that restores a 64-bit value that was split.
fn pair_up(b: &Builder, lows: [Value; 2], highs: [Value; 2]) -> [Value; 2] {
    let straight = [b.pack(lows[0], highs[0]), b.pack(lows[1], highs[1])];
    let crossed = [b.pack(lows[0], highs[1]), b.pack(lows[1], highs[0])];
    let is_restored = |&term: &Value| !matches!(b.def(term).op, Op::Pack | Op::ZExt);
    for terms in [straight, crossed] {
        if terms.iter().any(is_restored) {
            return terms;
        }
    }
    // Otherwise constants belong together, and the older value goes with the older one.
    let rank = |value: Value| (b.known(value).is_some(), value);
    let sorted = |[x, y]: [Value; 2]| if rank(x) <= rank(y) { [x, y] } else { [y, x] };
    let lows = sorted(lows);
    let highs = sorted(highs);
    [b.pack(lows[0], highs[0]), b.pack(lows[1], highs[1])]
}

impl Lifter<'_> {
    /// Returns the value to write to `register` for an addition that came to `sum` and `carry`.
    pub(super) fn fuse_wide_add(
        &self,
        register: Operand,
        terms: [Value; 2],
        carry_in: Option<Value>,
        sum: Value,
        carry: Value,
    ) -> Value {
        if self.setup.is_literal {
            return sum;
        }
        let b = self.b;
        let exec = self.exec();
        let Some(carry_in) = carry_in else {
            self.recent_sums.push(LowSum { register, terms, sum, carry, exec });
            return sum;
        };
        let is_vector = register >= V0;
        let is_low_half = |low: &LowSum| low.carry == carry_in && (low.register >= V0) == is_vector && low.exec == exec;
        let Some(low) = self.recent_sums.find(is_low_half) else { return sum };

        let [x, y] = pair_up(b, low.terms, terms);
        let wide_sum = b.iadd(x, y);
        // The low half's register may have been reused since.
        if self.word(low.register) == low.sum {
            if is_vector {
                self.set_vector(low.register, b.low(wide_sum));
            } else {
                self.set_scalar(low.register, b.low(wide_sum));
            }
        }
        b.high(wide_sum)
    }
}
