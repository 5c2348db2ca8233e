//! Operations that every guest needs and that are not opcodes.

use super::{Builder, Operand};
use crate::{Access, Comparison, ImageOperands, Immediate, Op, Role, Rounding, Space, Type, Value};

impl Builder {
    /// 1 or 0, as `i32`.
    pub fn bool_to_int(&self, condition: Value) -> Value {
        self.select(condition, 1, 0)
    }

    /// `width` bits of a word from `start` on, extended to 32.
    pub fn extract_field(&self, word: Value, start: u32, width: u32, signed: bool) -> Value {
        if signed { self.extract_s(word, start, width) } else { self.extract_u(word, start, width) }
    }

    /// Extends an integer to an `i64`.
    pub fn widen(&self, integer: Value, signed: bool) -> Value {
        match self.ty(integer) {
            Type::I64 => integer,
            _ if signed => self.sext(integer),
            _ => self.zext(integer),
        }
    }

    /// Compares two integers. They are never unordered, so that outcome of the comparison is ignored.
    pub fn icompare(&self, comparison: Comparison, signed: bool, x: Value, y: Value) -> Value {
        let less = |x: Value, y: Value| if signed { self.slt(x, y) } else { self.ult(x, y) };
        let at_most = |x: Value, y: Value| if signed { self.sle(x, y) } else { self.ule(x, y) };
        match Comparison::from_bits(comparison as u32 & 7) {
            Comparison::Lt => less(x, y),
            Comparison::Gt => less(y, x),
            Comparison::Le => at_most(x, y),
            Comparison::Ge => at_most(y, x),
            Comparison::Eq => self.ieq(x, y),
            Comparison::Ne => self.ine(x, y),
            always_or_never => self.bool(always_or_never != Comparison::Never),
        }
    }

    /// Replaces a sample's implicit derivatives, and its bias, by explicit gradients from the first three lanes of the quad.
    /// Guests take derivatives so in any stage, but hosts take them only between pixels.
    pub fn add_quad_gradients(&self, operands: &mut ImageOperands) {
        let scale = operands[Role::Bias].take().map(|bias| self.fexp2(bias));
        for (axis, role) in Role::COORDINATES.into_iter().enumerate() {
            let Some(coordinate) = operands[role] else { break };
            let [origin, right, below] = [0, 1, 2].map(|lane| self.quad_broadcast(coordinate, lane));
            for (gradient, neighbour) in [(Role::DX[axis], right), (Role::DY[axis], below)] {
                let difference = self.fsub(neighbour, origin);
                operands[gradient] = Some(scale.map_or(difference, |scale| self.fmul(difference, scale)));
            }
        }
    }

    /// Whether a float is a NaN.
    pub fn is_nan(&self, number: Value) -> Value {
        self.fcompare(Comparison::Unordered, number, number)
    }

    /// Compares as if denormals were zero, whether or not the host takes them so. Cheaper than flushing both.
    pub fn fcompare_flushed(&self, comparison: Comparison, a: Value, b: Value) -> Value {
        let ranges = [a, b].map(|number| self.float_range(number));
        if ranges.iter().any(|range| range.avoids_zero()) || ranges.iter().all(|range| !range.may_be_denormal) {
            return self.fcompare(comparison, a, b);
        }
        let ty = self.ty(a);
        let bits = comparison as u32;
        let exponents = [a, b].map(|number| self.known(number).map(|bits| bits & ty.exponent_mask()));
        let least_normal = self.constant(ty, 1 << ty.fraction_bits());
        let with_nan = |ordered: Comparison| Comparison::from_bits(ordered as u32 | bits & 8);
        let mirrored = Comparison::from_bits(bits & 0b1010 | (bits & 1) << 2 | bits >> 2 & 1);
        match (exponents, Comparison::from_bits(bits & 7)) {
            // Flushing changes no order against a normal number.
            ([Some(1..), _] | [_, Some(1..)], _) | (_, Comparison::Never | Comparison::Ordered) => {
                self.fcompare(comparison, a, b)
            }
            ([_, Some(0)], ordered) => match ordered {
                Comparison::Lt => self.fcompare(with_nan(Comparison::Le), a, self.fneg(least_normal)),
                Comparison::Ge => self.fcompare(with_nan(Comparison::Gt), a, self.fneg(least_normal)),
                Comparison::Le => self.fcompare(with_nan(Comparison::Lt), a, least_normal),
                Comparison::Gt => self.fcompare(with_nan(Comparison::Ge), a, least_normal),
                Comparison::Eq => self.fcompare(with_nan(Comparison::Lt), self.fabs(a), least_normal),
                _ => self.fcompare(with_nan(Comparison::Ge), self.fabs(a), least_normal),
            },
            ([Some(0), _], _) => self.fcompare_flushed(mirrored, b, a),
            // The older operand is the likelier to be compared again, and so to share what follows.
            _ if a > b => self.fcompare_flushed(mirrored, b, a),
            // Only two denormals change their order. So one is moved to the end of their range at which it ties or loses.
            (_, ordered @ (Comparison::Lt | Comparison::Le | Comparison::Gt | Comparison::Ge)) => {
                let greatest = self.constant(ty, (1 << ty.fraction_bits()) - 1);
                let end =
                    if matches!(ordered, Comparison::Lt | Comparison::Ge) { greatest } else { self.fneg(greatest) };
                let is_tiny = self.fcompare(Comparison::Lt, self.fabs(a), least_normal);
                self.fcompare(comparison, self.select(is_tiny, end, a), b)
            }
            _ => {
                // Two that are both flushed are equal. Any other two keep their order.
                let either = self.or(self.float_bits(a), self.float_bits(b));
                let is_kept = self.ine(self.and(either, self.constant(self.ty(either), ty.exponent_mask())), 0);
                self.select(is_kept, self.fcompare(comparison, a, b), bits & Comparison::Eq as u32 != 0)
            }
        }
    }

    /// The bits of `one` where `mask` is set, and those of `zero` elsewhere.
    pub fn blend_bits(&self, mask: impl Operand, one: Value, zero: Value) -> Value {
        let mask = mask.value(self, self.ty(one));
        self.or(self.and(one, mask), self.and(zero, self.not(mask)))
    }

    /// The number of the lowest set bit of an `i32` or `i64`, or all ones for 0.
    pub fn lowest_set_bit(&self, bits: Value) -> Value {
        match self.ty(bits) {
            Type::I64 => self.umin(self.find_lsb(self.low(bits)), self.or(self.find_lsb(self.high(bits)), 32)),
            _ => self.find_lsb(bits),
        }
    }

    /// A float's bits: `i64` for `f64`, else `i32`.
    pub fn float_bits(&self, number: Value) -> Value {
        match self.ty(number).bitcast_type() {
            Some(ty) => self.cast(number, ty),
            None => self.half_bits(number),
        }
    }

    /// The inverse of [`Self::float_bits`].
    pub fn float_from_bits(&self, ty: Type, bits: Value) -> Value {
        if ty == Type::F16 { self.half_from_bits(bits) } else { self.cast(bits, ty) }
    }

    /// Truncates to `i32` or `i64`, clamped to its range. NaN gives 0. A case that cannot arise costs nothing.
    pub fn saturating_to_int(&self, to: Type, signed: bool, number: Value) -> Value {
        let def = self.def(number);
        let number = match def.op {
            _ if def.ty == Type::F16 => self.fconvert(Type::F32, number, Rounding::Nearest),
            Op::FTrunc => def.arg(0),
            _ => number,
        };
        let limit = libm::ldexp(1.0, (to.bits() - u32::from(signed)) as i32);
        let (op, least, most) = if signed { (Op::FToS, -limit, to.mask() >> 1) } else { (Op::FToU, 0.0, to.mask()) };
        let range = self.float_range(number);
        // For the unsigned, `fmax` also makes NaN 0.
        let may_be_low = f64::from(range.min) < least || (range.may_be_nan && !signed);
        let raised = if may_be_low { self.fmax(number, least) } else { number };
        let mut result = self.inst(op, to, Immediate::None, &[raised]);
        if f64::from(range.max) >= limit {
            result = self.select(self.fcompare(Comparison::Ge, number, limit), self.constant(to, most), result);
        }
        if signed && range.may_be_nan { self.select(self.is_nan(number), 0, result) } else { result }
    }

    /// Atomically replaces the `i32` or `i64` at `address` by `update` of it, and returns the old value.
    pub fn atomic_update(&self, space: Space, ty: Type, address: Value, update: impl FnOnce(Value) -> Value) -> Value {
        let first = self.load(Access { coherent: true, ..space.into() }, ty, address);
        self.retry_swap(first, |old| self.compare_swap(space, address, update(old), old))
    }

    /// Repeats `swap`, a compare-and-swap that expects its argument, until it finds what it expects.
    pub fn retry_swap(&self, guess: Value, swap: impl FnOnce(Value) -> Value) -> Value {
        let expected = self.variables(1);
        self.set(expected, guess);
        self.begin_loop();
        let old = self.get(expected, self.ty(guess));
        let found = swap(old);
        self.break_when(self.ieq(found, old));
        self.set(expected, found);
        self.end_loop();
        self.release(expected);
        found
    }
}
