//! Simplifies an instruction as it is made. Each rule looks at a few definitions and gives
//! something smaller, so folding takes constant time.

use super::arena::Arena;
use crate::{Comparison, Immediate, Inst, Op, Type, Value, evaluate};

impl Arena {
    /// An existing value that equals `inst`. Otherwise `inst` is left in its canonical form.
    #[inline(always)]
    pub fn fold(&mut self, inst: &mut Inst) -> Option<Value> {
        if inst.count == 0 {
            return None;
        }
        if self.function[inst.fields[0]].op == Op::Const
            && inst.op != Op::Read
            && let Some(folded) = self.fold_from_constant(inst)
        {
            return Some(folded);
        }
        match inst.op {
            Op::Fma | Op::Read | Op::Output => None,
            Op::FAdd | Op::FMul => self.fold_float_arithmetic(inst),
            Op::Select => self.fold_select(inst),
            Op::Element if self.function[inst.fields[0]].op != Op::Vector => None,
            Op::FNeg if self.function[inst.fields[0]].op != Op::FNeg => None,
            Op::FRcp | Op::FMin | Op::FMax | Op::FSub | Op::FRsq | Op::FSqrt | Op::FExp2 | Op::FLog2 => None,
            _ => self.simplify(inst),
        }
    }

    #[inline(never)]
    fn fold_from_constant(&mut self, inst: &mut Inst) -> Option<Value> {
        let mut bits = [0; 3];
        let mut is_known = true;
        for (index, bits) in bits.iter_mut().enumerate().take(inst.count.into()) {
            let known = self.known(inst.fields[index]);
            is_known &= known.is_some();
            *bits = known.unwrap_or(0);
        }
        let from = self.function.ty(inst.fields[0]);
        if is_known && let Some(result) = evaluate(inst.op, inst.ty, inst.immediate, from, bits) {
            return Some(self.constant(inst.ty, result));
        }
        if inst.op.commutes() {
            inst.fields.swap(0, 1);
        }
        None
    }

    #[inline(always)]
    fn known(&self, value: Value) -> Option<u64> {
        self.function.constant(value)
    }

    /// The operands of `value`, if `op` defines it.
    fn parts(&self, value: Value, op: Op) -> Option<[Value; 3]> {
        (self.function[value].op == op).then(|| self.function[value].fields)
    }

    /// `x` and `k`, if `value` is `op x, k` with a constant `k`.
    fn with_constant(&self, value: Value, op: Op) -> Option<(Value, u64)> {
        let [x, k, _] = self.parts(value, op)?;
        Some((x, self.known(k)?))
    }

    fn plain<const N: usize>(&mut self, op: Op, ty: Type, operands: [Value; N]) -> Option<Value> {
        Some(self.insert(&mut self.new_inst(op, ty, Immediate::None, operands)))
    }

    fn plain_with(&mut self, op: Op, x: Value, bits: u64) -> Option<Value> {
        let ty = self.function.ty(x);
        let constant = self.constant(if matches!(op, Op::Shl | Op::ShrU | Op::ShrS) { Type::I32 } else { ty }, bits);
        self.plain(op, ty, [x, constant])
    }

    /// Whether this second operand may simplify an `fadd` or an `fmul` whose first is neither a constant nor a negation.
    /// It must hold wherever a rule of [`Self::fold_float_arithmetic`] applies.
    #[inline(always)]
    pub fn may_simplify_float(&self, op: Op, ty: Type, second: Value) -> bool {
        match (op, self.known(second)) {
            (Op::FAdd, Some(bits)) => bits & !ty.sign_bit() == 0,
            (Op::FAdd, None) => self.function[second].op == Op::FNeg,
            (_, bits) => bits == Some(ty.one()),
        }
    }

    #[inline]
    fn fold_float_arithmetic(&mut self, inst: &Inst) -> Option<Value> {
        let [a, b, _] = inst.fields;
        let left = self.function[a].op;
        let right = self.function[b].op;
        if !inst.immediate.is_none() {
            return None;
        }
        match (inst.op, left, right) {
            (Op::FAdd, _, Op::FNeg) => self.plain(Op::FSub, inst.ty, [a, self.function[b].arg(0)]),
            (Op::FAdd, Op::FNeg, _) => self.plain(Op::FSub, inst.ty, [b, self.function[a].arg(0)]),
            // Only -0 is changed by adding +0, and a magnitude is never that.
            (Op::FAdd, Op::FAbs, Op::Const) if self.known(b) == Some(0) => Some(a),
            (Op::FAdd, _, Op::Const) => (self.known(b) == Some(inst.ty.sign_bit())).then_some(a),
            (Op::FMul, _, Op::Const) => (self.known(b) == Some(inst.ty.one())).then_some(a),
            _ => None,
        }
    }

    #[inline(never)]
    fn simplify(&mut self, inst: &Inst) -> Option<Value> {
        let ty = inst.ty;
        let [a, b, _] = inst.fields;
        let first = self.function[a];
        if inst.count == 2
            && inst.op.is_numbered()
            && let Some(k) = self.known(b)
            && let Some(folded) = self.fold_through_select(inst, k).or_else(|| self.fold_with_constant(inst, k))
        {
            return Some(folded);
        }
        match (inst.op, first.op) {
            (Op::And | Op::Or | Op::UMin | Op::UMax | Op::SMin | Op::SMax, _) if a == b => Some(a),
            (Op::ISub | Op::Xor | Op::INe | Op::ULt | Op::SLt, _) if a == b => Some(self.constant(ty, 0)),
            (Op::IEq | Op::ULe | Op::SLe, _) if a == b => Some(self.constant(ty, 1)),
            (Op::ISub, _) => self.fold_difference(a, b),
            (Op::IAdd, _) => self.fold_sum(a, b).or_else(|| self.fold_sum(b, a)),
            (Op::Not, Op::Not) | (Op::FNeg, Op::FNeg) | (Op::LaneBit, Op::Ballot) => Some(first.arg(0)),
            (Op::Not, _) => self.negate_comparison(&first),
            (Op::FAbs, Op::FNeg | Op::FAbs) => self.plain(Op::FAbs, ty, [first.arg(0)]),
            // One flush then serves a value whatever its sign.
            (Op::FFlush, Op::FNeg | Op::FAbs) => {
                let flushed = self.plain(Op::FFlush, ty, [first.arg(0)])?;
                self.plain(first.op, ty, [flushed])
            }
            (Op::FSat, Op::FSat) | (Op::FFlush, Op::FFlush | Op::SToF | Op::UToF) => Some(a),
            (
                Op::FFlush | Op::FFloor | Op::FCeil | Op::FTrunc | Op::FRound,
                Op::FFloor | Op::FCeil | Op::FTrunc | Op::FRound,
            ) => Some(a),
            (Op::FConvert, _) if first.ty == ty => Some(a),
            (Op::FCompare, _) => match inst.immediate {
                Immediate::Comparison(Comparison::Never) => Some(self.constant(ty, 0)),
                Immediate::Comparison(Comparison::Always) => Some(self.constant(ty, 1)),
                _ => None,
            },
            (Op::HalfFromBits, Op::HalfBits) | (Op::Low, Op::Pack | Op::ZExt | Op::SExt) => Some(first.arg(0)),
            (Op::HalfFromBits, _) => {
                let source = self.source_of_bits(a, 0xffff)?;
                self.plain(Op::HalfFromBits, ty, [source])
            }
            (Op::Low, Op::Shl) => {
                let (wide, count) = self.with_constant(a, Op::Shl).filter(|&(_, count)| count < 32)?;
                let low = self.low_word(wide)?;
                self.plain_with(Op::Shl, low, count)
            }
            // A funnel shift that only moves one word.
            (Op::High, Op::Shl) => {
                let (wide, count) = self.with_constant(a, Op::Shl).filter(|&(_, count)| count < 32)?;
                let [_, high, _] = self.parts(wide, Op::Pack).filter(|words| self.known(words[0]) == Some(0))?;
                self.plain_with(Op::Shl, high, count)
            }
            (Op::High, Op::Pack) => Some(first.arg(1)),
            (Op::High, Op::ZExt) => Some(self.constant(ty, 0)),
            (Op::Pack, _) => self.fold_pack(a, b),
            (Op::Element, Op::Vector) => Some(self.function.operands(a)[inst.index()]),
            (Op::ExtractU | Op::ExtractS, _) => self.fold_extract(inst),
            (Op::Shl | Op::ShrU | Op::ShrS, _) => {
                let (count, mask) = self.with_constant(b, Op::And)?;
                (!mask & u64::from(ty.bits() - 1) == 0).then(|| self.plain(inst.op, ty, [a, count]))?
            }
            (Op::Shuffle | Op::ReadFirst | Op::QuadSwap | Op::QuadBroadcast | Op::VoteAny | Op::VoteAll, Op::Const) => {
                Some(a)
            }
            (Op::Ballot, Op::Const) if first.constant() == Some(0) && ty.is_int() => Some(self.constant(ty, 0)),
            (Op::LaneBit, Op::Const) => {
                let bits = first.constant()?;
                (bits == 0 || bits == first.ty.mask()).then(|| self.constant(ty, bits))
            }
            _ => None,
        }
    }

    /// Guests make integers of conditions, and then test or mask them.
    fn fold_through_select(&mut self, inst: &Inst, k: u64) -> Option<Value> {
        let [condition, then, otherwise] = self.parts(self.function.uncast(inst.arg(0)), Op::Select)?;
        self.known(otherwise)?;
        let from = self.function.ty(inst.arg(0));
        let result = |arm: Value| evaluate(inst.op, inst.ty, inst.immediate, from, [self.known(arm)?, k, 0]);
        let arms = [result(then)?, result(otherwise)?].map(|bits| self.constant(inst.ty, bits));
        self.plain(Op::Select, inst.ty, [condition, arms[0], arms[1]])
    }

    fn fold_with_constant(&mut self, inst: &Inst, k: u64) -> Option<Value> {
        let op = inst.op;
        let ty = inst.ty;
        let [x, constant, _] = inst.fields;
        let ones = self.function.ty(x).mask();
        let bound = |arena: &Self| if ones == 0xffff_ffff { arena.function.upper_bound(x).into() } else { ones };
        match op {
            Op::IAdd | Op::ISub | Op::Or | Op::Xor | Op::UMax if k == 0 => Some(x),
            Op::IMul | Op::UMulHi | Op::And | Op::UMin if k == 0 => Some(constant),
            Op::IMul | Op::UDiv if k == 1 => Some(x),
            Op::UDiv if k.is_power_of_two() => self.plain_with(Op::ShrU, x, k.ilog2().into()),
            Op::Or if k == ones => Some(constant),
            Op::Xor if k == ones => self.plain(Op::Not, ty, [x]),
            Op::ISub => self.plain_with(Op::IAdd, x, k.wrapping_neg()),
            Op::UMin if bound(self) <= k => Some(x),
            Op::And if k.trailing_ones() > bound(self).checked_ilog2().unwrap_or(0) => Some(x),
            Op::And if self.with_constant(x, Op::Shl).is_some_and(|(_, n)| n < 32 && (k | ((1 << n) - 1)) == ones) => {
                Some(x)
            }
            Op::And if self.with_constant(x, Op::Shl).is_some_and(|(_, n)| n < 32 && k >> n == 0) => {
                Some(self.constant(ty, 0))
            }
            Op::And if let Some(source) = self.source_of_bits(x, k) => self.plain_with(Op::And, source, k),
            Op::IAdd | Op::IMul | Op::And | Op::Or | Op::Xor => {
                let (y, j) = self.with_constant(x, op)?;
                self.plain_with(op, y, evaluate(op, ty, Immediate::None, ty, [j, k, 0])?)
            }
            Op::Shl | Op::ShrU | Op::ShrS => self.fold_shift(op, x, k),
            Op::ULt if k == 0 => Some(self.constant(ty, 0)),
            Op::ULt | Op::INe if bound(self) < k => Some(self.constant(ty, 1)),
            Op::IEq if bound(self) < k => Some(self.constant(ty, 0)),
            Op::ULe if bound(self) <= k => Some(self.constant(ty, 1)),
            Op::IEq | Op::INe if k == 0 => {
                let [left, right, _] = self.parts(x, Op::ISub).or(self.parts(x, Op::Xor))?;
                self.plain(op, ty, [left, right])
            }
            _ => None,
        }
    }

    fn fold_shift(&mut self, op: Op, x: Value, count: u64) -> Option<Value> {
        let ty = self.function.ty(x);
        let width = u64::from(ty.bits());
        if count == 0 {
            return Some(x);
        }
        if count >= width {
            return self.plain_with(op, x, count % width);
        }
        if op == Op::ShrU && ty == Type::I32 && self.function.upper_bound(x) >> count == 0 {
            return Some(self.constant(ty, 0));
        }
        if op == Op::ShrU
            && let Some(source) = self.source_of_bits(x, ty.mask() >> count << count)
        {
            return self.plain_with(op, source, count);
        }
        if let Some((y, earlier)) = self.with_constant(x, op) {
            return match earlier + count {
                total if total < width => self.plain_with(op, y, total),
                _ if op == Op::ShrS => self.plain_with(op, y, width - 1),
                _ => Some(self.constant(ty, 0)),
            };
        }
        let (y, earlier) = self.with_constant(x, Op::Shl)?;
        (op == Op::ShrU && earlier == count).then(|| self.plain_with(Op::And, y, ty.mask() >> count))?
    }

    /// A simpler word that has the `wanted` bits of this one. Guests pack two halves into a register, and take them out again.
    fn source_of_bits(&self, word: Value, wanted: u64) -> Option<Value> {
        let inst = &self.function[word];
        match inst.op {
            _ if inst.ty != Type::I32 => None,
            Op::And => (self.known(inst.arg(1))? & wanted == wanted).then(|| inst.arg(0)),
            Op::Or => {
                (0..2).find(|&part| self.possible_bits(inst.arg(1 - part)) & wanted == 0).map(|part| inst.arg(part))
            }
            _ => None,
        }
    }

    /// The bits of a word that its own definition does not clear.
    fn possible_bits(&self, word: Value) -> u64 {
        let inst = &self.function[word];
        let possible = match inst.op {
            Op::HalfBits => Some(0xffff),
            Op::And => self.known(inst.arg(1)),
            Op::Shl => self.known(inst.arg(1)).map(|count| u64::MAX << (count % 32)),
            Op::ShrU => self.known(inst.arg(1)).map(|count| Type::I32.mask() >> (count % 32)),
            _ => None,
        };
        possible.unwrap_or(u64::MAX)
    }

    fn fold_extract(&mut self, inst: &Inst) -> Option<Value> {
        let [x, start, count] = inst.fields;
        let start = self.known(start)?;
        let count = self.known(count)?;
        let signed = inst.op == Op::ExtractS;
        // A constant that is packed above a smaller value comes out as itself.
        if let Some((low, high)) = self.with_constant(x, Op::Or)
            && start < 32
            && u64::from(self.function.upper_bound(low)) >> start == 0
        {
            let high = self.constant(Type::I32, high);
            return self.plain(inst.op, inst.ty, [high, inst.arg(1), inst.arg(2)]);
        }
        match (start, count) {
            (_, 0) => Some(self.constant(Type::I32, 0)),
            _ if start + count == 32 => self.plain_with(if signed { Op::ShrS } else { Op::ShrU }, x, start),
            (0, ..32) if !signed => self.plain_with(Op::And, x, (1 << count) - 1),
            _ => None,
        }
    }

    fn fold_sum(&mut self, a: Value, b: Value) -> Option<Value> {
        let [minuend, subtrahend, _] = self.parts(a, Op::ISub)?;
        if subtrahend == b {
            return Some(minuend);
        }
        (self.known(minuend) == Some(0)).then(|| self.plain(Op::ISub, self.function.ty(a), [b, subtrahend]))?
    }

    /// Takes a base off an address.
    fn fold_difference(&mut self, a: Value, b: Value) -> Option<Value> {
        if let Some((base, k)) = self.with_constant(b, Op::IAdd).filter(|_| self.known(a).is_none()) {
            let difference = self.plain(Op::ISub, self.function.ty(a), [a, base])?;
            return self.plain_with(Op::ISub, difference, k);
        }
        let [x, y, _] = self.parts(a, Op::IAdd)?;
        if x == b || y == b {
            return Some(if x == b { y } else { x });
        }
        let k = self.known(y)?;
        let rest = self.fold_difference(x, b)?;
        self.plain_with(Op::IAdd, rest, k)
    }

    fn fold_pack(&mut self, low: Value, high: Value) -> Option<Value> {
        if self.known(high) == Some(0) {
            return self.plain(Op::ZExt, Type::I64, [low]);
        }
        if self.with_constant(high, Op::ShrS) == Some((low, 31)) {
            return self.plain(Op::SExt, Type::I64, [low]);
        }
        if let Some(shifted) = self.fold_packed_shift(low, high) {
            return Some(shifted);
        }
        let [whole, ..] = self.parts(low, Op::Low)?;
        let [other, ..] = self.parts(high, Op::High)?;
        (whole == other).then_some(whole)
    }

    /// The vector whose elements these are, in order.
    pub fn whole_vector(&self, ty: Type, elements: &[Value]) -> Option<Value> {
        let [vector, ..] = self.parts(*elements.first()?, Op::Element)?;
        let is_in_place = |(index, &element): (usize, &Value)| {
            self.parts(element, Op::Element).is_some_and(|parts| parts[0] == vector)
                && self.function[element].index() == index
        };
        (self.function.ty(vector) == ty && elements.iter().enumerate().all(is_in_place)).then_some(vector)
    }

    /// The low word of a value that was put together from words.
    fn low_word(&self, wide: Value) -> Option<Value> {
        matches!(self.function[wide].op, Op::ZExt | Op::SExt | Op::Pack).then(|| self.function[wide].arg(0))
    }

    /// A 64-bit shift to the left, which the guest did a word at a time.
    fn fold_packed_shift(&mut self, low: Value, high: Value) -> Option<Value> {
        let (source, total) = self.with_constant(low, Op::Shl)?;
        // If the word was itself shifted, the two shifts of the low word have been merged.
        let is_low_word = |word: Value, count: u64| {
            let merged = total.checked_sub(count).map(|earlier| (source, earlier));
            (word, count) == (source, total) || (merged.is_some() && self.with_constant(word, Op::Shl) == merged)
        };
        if let Some([shifted, ..]) = self.parts(high, Op::High) {
            let (wide, count) = self.with_constant(shifted, Op::Shl)?;
            return is_low_word(self.low_word(wide)?, count).then_some(shifted);
        }
        let carried = |part: Value| {
            let (word, down) = self.with_constant(part, Op::ShrU)?;
            is_low_word(word, 32 - down).then_some((word, 32 - down))
        };
        let (word, count, upper) = if let Some((word, count)) = carried(high) {
            (word, count, self.constant(Type::I32, 0))
        } else {
            let [a, b, _] = self.parts(high, Op::Or)?;
            let ((word, count), rest) = carried(a).zip(Some(b)).or(carried(b).zip(Some(a)))?;
            (word, count, self.with_constant(rest, Op::Shl).filter(|&(_, other_count)| other_count == count)?.0)
        };
        let wide = self.plain(Op::Pack, Type::I64, [word, upper])?;
        self.plain_with(Op::Shl, wide, count)
    }

    fn negate_comparison(&mut self, comparison: &Inst) -> Option<Value> {
        let [a, b, _] = comparison.fields;
        match (comparison.op, comparison.immediate) {
            (Op::IEq, _) => self.plain(Op::INe, Type::Bool, [a, b]),
            (Op::INe, _) => self.plain(Op::IEq, Type::Bool, [a, b]),
            (Op::ULt, _) => self.plain(Op::ULe, Type::Bool, [b, a]),
            (Op::ULe, _) => self.plain(Op::ULt, Type::Bool, [b, a]),
            (Op::SLt, _) => self.plain(Op::SLe, Type::Bool, [b, a]),
            (Op::SLe, _) => self.plain(Op::SLt, Type::Bool, [b, a]),
            (_, Immediate::Comparison(wanted)) => {
                Some(self.make(Op::FCompare, Type::Bool, Immediate::Comparison(wanted.negated()), [a, b]))
            }
            _ => None,
        }
    }

    #[inline(never)]
    fn fold_select(&mut self, inst: &mut Inst) -> Option<Value> {
        let ty = inst.ty;
        let [condition, then, otherwise] = inst.fields;
        if let Some(truth) = self.known(condition) {
            return Some(if truth != 0 { then } else { otherwise });
        }
        if then == otherwise || self.function[otherwise].op == Op::Undef {
            return Some(then);
        }
        if self.function[then].op == Op::Undef {
            return Some(otherwise);
        }
        if let Some([inverse, ..]) = self.parts(condition, Op::Not) {
            return self.plain(Op::Select, ty, [inverse, otherwise, then]);
        }
        for (place, arm) in [(1, then), (2, otherwise)] {
            if let Some(inner) = self.parts(self.function.uncast(arm), Op::Select).filter(|inner| inner[0] == condition)
            {
                inst.fields[place] = self.cast(inner[place], ty);
                return self.fold_select(inst);
            }
        }
        if ty != Type::Bool {
            return None;
        }
        match (self.known(then), self.known(otherwise)) {
            (Some(1), _) => self.plain(Op::Or, ty, [condition, otherwise]),
            (_, Some(0)) => self.plain(Op::And, ty, [condition, then]),
            (Some(_), _) => {
                let inverse = self.plain(Op::Not, ty, [condition])?;
                self.plain(Op::And, ty, [inverse, otherwise])
            }
            (_, Some(_)) => {
                let inverse = self.plain(Op::Not, ty, [condition])?;
                self.plain(Op::Or, ty, [inverse, then])
            }
            _ if then == condition => self.plain(Op::Or, ty, [condition, otherwise]),
            _ if otherwise == condition => self.plain(Op::And, ty, [condition, then]),
            _ => None,
        }
    }
}
