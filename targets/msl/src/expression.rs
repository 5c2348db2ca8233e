//! Writes expressions, with no more parentheses than C++ needs.
//!
//! Most operations have a *template*, such as `"{0*} / {1-}"`, which says what precedence each operand must have.
//!
//! Integers are always unsigned, so that they wrap. A signed operation casts its operands for just that operation.

use shaderlift_ir::{Comparison, Immediate, Inst, Op, Type, Value};

use crate::context::ImplicitParam;
use crate::function::Printer;
use crate::prelude::Routine;
use crate::text::{COMPONENTS, Separator, put, type_name};

/// How tightly an expression binds. Rarer operators all count as `Any`, so they get parentheses wherever they nest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Precedence {
    Any,
    Sum,
    Product,
    Unary,
    Atom,
}

impl Printer<'_, '_> {
    /// Writes a value in a place that needs at least this precedence.
    #[inline]
    pub fn operand(&mut self, value: Value, precedence: Precedence) {
        // A constant has no name, and is not folded.
        match self.placement[value] {
            placement if placement.is_folded() => self.expression(value, precedence),
            placement if placement.name != 0 => put!(self.out, "v", placement.name),
            _ => self.constant(value, precedence),
        }
    }

    #[inline(never)]
    fn constant(&mut self, value: Value, precedence: Precedence) {
        let inst = &self.function[value];
        debug_assert!(matches!(inst.op, Op::Const | Op::Undef), "{value} is used before it is defined");
        let bits = inst.constant().unwrap_or(0);
        let needs_parentheses =
            precedence == Precedence::Atom && inst.ty == Type::F32 && bits & inst.ty.sign_bit() != 0;
        self.parenthesised(needs_parentheses, |this| this.out.literal(inst.ty, bits));
    }

    /// Writes the bits of a value as another type of its size.
    pub fn operand_as(&mut self, value: Value, ty: &str) {
        let is_folded_cast = self.placement[value].is_folded() && self.function[value].op == Op::Bitcast;
        let value = if is_folded_cast { self.function.uncast(value) } else { value };
        self.cast(type_name(self.function.ty(value)), ty, |this| this.operand(value, Precedence::Any));
    }

    /// Writes `inner`, which has type `from`, as the same bits of type `to`.
    pub fn cast(&mut self, from: &str, to: &str, inner: impl FnOnce(&mut Self)) {
        if from != to {
            put!(self.out, "as_type<", to, ">");
        }
        self.parenthesised(from != to, inner);
    }

    #[inline(always)]
    pub fn parenthesised(&mut self, is_needed: bool, inner: impl FnOnce(&mut Self)) {
        if is_needed {
            self.out.byte(b'(');
        }
        inner(self);
        if is_needed {
            self.out.byte(b')');
        }
    }

    /// Writes the expression that computes a value.
    pub fn expression(&mut self, value: Value, precedence: Precedence) {
        let inst = &self.function[value];
        match inst.op {
            // Most of a shader is these, so they are written with no template.
            Op::IAdd | Op::FAdd => self.infix(inst, b'+', [Precedence::Sum, Precedence::Product], precedence),
            Op::ISub | Op::FSub => self.infix(inst, b'-', [Precedence::Sum, Precedence::Product], precedence),
            Op::IMul | Op::FMul => self.infix(inst, b'*', [Precedence::Product, Precedence::Unary], precedence),
            Op::Fma => {
                put!(self.out, "fma(");
                self.operand(inst.arg(0), Precedence::Any);
                put!(self.out, ", ");
                self.operand(inst.arg(1), Precedence::Any);
                put!(self.out, ", ");
                self.operand(inst.arg(2), Precedence::Any);
                self.out.byte(b')');
            }
            _ => self.other_expression(value, precedence),
        }
    }

    /// Writes an operator that associates to the left, and so binds as its left operand must.
    #[inline(always)]
    fn infix(&mut self, inst: &Inst, operator: u8, [left, right]: [Precedence; 2], precedence: Precedence) {
        self.parenthesised(left < precedence, |this| {
            this.operand(inst.arg(0), left);
            put!(this.out, [b' ', operator, b' ']);
            this.operand(inst.arg(1), right);
        });
    }

    #[inline(never)]
    fn other_expression(&mut self, value: Value, precedence: Precedence) {
        let inst = &self.function[value];
        match inst.op {
            Op::Read | Op::Load => self.load(inst, precedence),
            Op::System => self.system(inst),
            Op::Input | Op::InputAtCentroid | Op::InputAtSample | Op::InputAtOffset => self.input(value, inst),
            Op::InputOfVertex => self.input_at_corner(value, inst),
            Op::Barycentric | Op::LinearBarycentric => {
                let param =
                    if inst.op == Op::Barycentric { ImplicitParam::Weights } else { ImplicitParam::LinearWeights };
                put!(self.out, self.context.params.require(param), COMPONENTS[inst.index()]);
            }
            Op::LoadPayload => self.load_payload(value),
            Op::Param => put!(self.out, "p", inst.index() as u32),
            Op::Element => {
                self.operand(inst.arg(0), Precedence::Atom);
                put!(self.out, COMPONENTS[inst.index()]);
            }
            Op::Vector => {
                put!(self.out, type_name(inst.ty));
                self.arguments(value, None);
            }
            Op::Call | Op::Invoke => {
                Self::helper_name(self.file, inst.index(), self.out);
                self.arguments(value, Some(inst.index()));
            }
            _ => {
                let (template, own_precedence) = self.template(inst);
                self.parenthesised(own_precedence < precedence, |this| this.write_template(template, value));
            }
        }
    }

    /// Writes a template for an instruction.
    ///
    /// | placeholder | what it stands for |
    /// | --- | --- |
    /// | `{0}`, `{1}`, `{2}` | an operand, of any precedence |
    /// | `{0+}`, `{0*}`, `{0-}`, `{0.}` | an operand that binds at least like a sum, a product, a unary operator or an atom |
    /// | `{T}` | the result's type |
    /// | `{S}`, `{R}` | the signed form of the first operand's type, and of the result's |
    /// | `{C}` | a shift's count |
    /// | `{I}` | the instruction's index |
    pub fn write_template(&mut self, template: &str, value: Value) {
        let inst = &self.function[value];
        let mut rest = template.as_bytes();
        let signed = |ty: Type| if ty == Type::I64 { "long" } else { "int" };
        loop {
            rest = match rest {
                [] => return,
                [b'{', index @ b'0'..=b'2', b'}', rest @ ..] => {
                    self.operand(inst.arg(usize::from(index - b'0')), Precedence::Any);
                    rest
                }
                [b'{', index @ b'0'..=b'2', suffix, b'}', rest @ ..] => {
                    let precedence = match suffix {
                        b'+' => Precedence::Sum,
                        b'*' => Precedence::Product,
                        b'-' => Precedence::Unary,
                        _ => Precedence::Atom,
                    };
                    self.operand(inst.arg(usize::from(index - b'0')), precedence);
                    rest
                }
                [b'{', letter, b'}', rest @ ..] => {
                    match letter {
                        b'T' => put!(self.out, type_name(inst.ty)),
                        b'S' => put!(self.out, signed(self.function.ty(inst.arg(0)))),
                        b'R' => put!(self.out, signed(inst.ty)),
                        b'C' => self.shift_count(inst),
                        _ => put!(self.out, inst.index() as u32),
                    }
                    rest
                }
                [byte, rest @ ..] => {
                    self.out.byte(*byte);
                    rest
                }
            };
        }
    }

    /// Writes a shift's count. C++ leaves a count of the width or more undefined, and the IR wraps it.
    fn shift_count(&mut self, inst: &Inst) {
        let last = inst.ty.bits() - 1;
        let may_wrap = self.function.upper_bound(inst.arg(1)) > last;
        self.parenthesised(may_wrap, |this| {
            this.operand(inst.arg(1), Precedence::Unary);
            if may_wrap {
                put!(this.out, " & ", last, "u");
            }
        });
    }

    /// Writes the operands in parentheses. For a call of a helper, its implicit parameters follow them.
    fn arguments(&mut self, value: Value, helper: Option<usize>) {
        let mut separator = Separator::new("", ", ");
        self.out.byte(b'(');
        for &operand in self.function.operands(value) {
            put!(self.out, separator.before_item());
            self.operand(operand, Precedence::Any);
        }
        let params = helper.map(|helper| self.file.functions[helper]).unwrap_or_default();
        self.context.params.add(params);
        for param in params.iter() {
            put!(self.out, separator.before_item(), param.declaration().name);
        }
        self.out.byte(b')');
    }

    /// Returns an instruction's template, and the precedence of what that writes.
    fn template(&mut self, inst: &Inst) -> (&'static str, Precedence) {
        let is_bool = inst.ty == Type::Bool;
        let is_half = inst.ty == Type::F16;
        let call = match inst.op {
            Op::UDiv => return ("{0*} / {1-}", Precedence::Product),
            Op::FRcp if is_half => return ("half(1) / {0-}", Precedence::Product),
            Op::FNeg => return ("-{0.}", Precedence::Unary),
            Op::Not => return (if is_bool { "!{0.}" } else { "~{0.}" }, Precedence::Unary),
            Op::And => return (if is_bool { "{0-} && {1-}" } else { "{0-} & {1-}" }, Precedence::Any),
            Op::Or => return (if is_bool { "{0-} || {1-}" } else { "{0-} | {1-}" }, Precedence::Any),
            Op::Xor => return (if is_bool { "{0.} != {1.}" } else { "{0-} ^ {1-}" }, Precedence::Any),
            Op::Shl => return ("{0-} << {C}", Precedence::Any),
            Op::ShrU => return ("{0-} >> {C}", Precedence::Any),
            Op::IEq => return ("{0+} == {1+}", Precedence::Any),
            Op::INe => return ("{0+} != {1+}", Precedence::Any),
            Op::ULt => return ("{0+} < {1+}", Precedence::Any),
            Op::ULe => return ("{0+} <= {1+}", Precedence::Any),
            Op::SLt => return ("{S}({0}) < {S}({1})", Precedence::Any),
            Op::SLe => return ("{S}({0}) <= {S}({1})", Precedence::Any),
            Op::FindMsb => return ("31u - clz({0})", Precedence::Sum),
            Op::FCompare => return self.comparison(inst),

            // Metal's `mulhi` would keep the compiler from folding a division by a constant.
            Op::UMulHi => "uint(ulong({0}) * {1-} >> 32)",
            Op::SMulHi => "uint(long(int({0})) * int({1}) >> 32)",
            Op::UMin => "min({0}, {1})",
            Op::UMax => "max({0}, {1})",
            Op::SMin => "{T}(min({S}({0}), {S}({1})))",
            Op::SMax => "{T}(max({S}({0}), {S}({1})))",
            Op::SAbs => self.routine(Routine::SignedAbs, "signed_abs({0})"),
            Op::ShrS => "{T}({S}({0}) >> {C})",
            Op::BitCount => "popcount({0})",
            Op::BitReverse => "reverse_bits({0})",
            Op::FindLsb => self.routine(Routine::FindLsb, "find_lsb({0})"),
            Op::ExtractU => "extract_bits({0}, {1}, {2})",
            Op::ExtractS => "uint(extract_bits(int({0}), {1}, {2}))",
            // The `?:` operator would become a branch.
            Op::Select => "select({2}, {1}, {0})",
            Op::ZExt | Op::Low | Op::FConvert | Op::UToF | Op::FToU => "{T}({0})",
            Op::SExt => "ulong(int({0}))",
            Op::High => "uint({0-} >> 32)",
            Op::Pack => "as_type<ulong>(uint2({0}, {1}))",
            Op::Bitcast => "as_type<{T}>({0})",
            Op::SToF => "{T}({S}({0}))",
            Op::FToS => "{T}({R}({0}))",
            Op::HalfFromBits => "as_type<half>(ushort({0}))",
            Op::HalfBits => "uint(as_type<ushort>({0}))",

            Op::FAbs => "abs({0})",
            // The plain `min`, `max` and `clamp` ignore NaNs in every math mode, and `precise` has no halves.
            Op::FMin if is_half => "half(precise::min(float({0}), float({1})))",
            Op::FMax if is_half => "half(precise::max(float({0}), float({1})))",
            Op::FSat if is_half => "half(precise::clamp(float({0}), 0.0f, 1.0f))",
            Op::FMin => "precise::min({0}, {1})",
            Op::FMax => "precise::max({0}, {1})",
            Op::FSat => "precise::clamp({0}, 0.0f, 1.0f)",
            Op::FFlush => {
                self.routine(if is_half { Routine::FlushHalf } else { Routine::FlushFloat }, "flush_denormal({0})")
            }
            Op::FFloor => "floor({0})",
            Op::FCeil => "ceil({0})",
            Op::FTrunc => "trunc({0})",
            Op::FRound => "rint({0})",
            Op::FRsq => "rsqrt({0})",
            Op::FSqrt if is_half => "sqrt({0})",
            Op::FExp2 => "exp2({0})",
            Op::FLog2 => "log2({0})",
            // The guests' instructions are approximations too, and the precise forms take about twice as long.
            Op::FRcp => "fast::divide(1.0f, {0})",
            Op::FSqrt => "fast::sqrt({0})",
            Op::FSin => self.routine(Routine::ReduceAngle, "fast::sin(reduce_angle({0}))"),
            Op::FCos => self.routine(Routine::ReduceAngle, "fast::cos(reduce_angle({0}))"),
            _ => self.lane_template(inst),
        };
        (call, Precedence::Atom)
    }

    /// Returns a template that calls a routine of the prelude, and makes sure that the source has that routine.
    fn routine(&mut self, routine: Routine, template: &'static str) -> &'static str {
        self.file.require(routine);
        template
    }

    fn comparison(&mut self, inst: &Inst) -> (&'static str, Precedence) {
        let comparison =
            if let Immediate::Comparison(comparison) = inst.immediate { comparison } else { Comparison::Never };
        match comparison {
            Comparison::Lt => ("{0+} < {1+}", Precedence::Any),
            Comparison::Eq => ("{0+} == {1+}", Precedence::Any),
            Comparison::Le => ("{0+} <= {1+}", Precedence::Any),
            Comparison::Gt => ("{0+} > {1+}", Precedence::Any),
            Comparison::Ge => ("{0+} >= {1+}", Precedence::Any),
            Comparison::NeOrNan => ("{0+} != {1+}", Precedence::Any),
            Comparison::LtOrNan => ("!({0+} >= {1+})", Precedence::Unary),
            Comparison::LeOrNan => ("!({0+} > {1+})", Precedence::Unary),
            Comparison::GtOrNan => ("!({0+} <= {1+})", Precedence::Unary),
            Comparison::GeOrNan => ("!({0+} < {1+})", Precedence::Unary),
            Comparison::Ne => (self.routine(Routine::OrderedNotEqual, "ordered_ne({0}, {1})"), Precedence::Atom),
            Comparison::EqOrNan => (self.routine(Routine::OrderedNotEqual, "!ordered_ne({0}, {1})"), Precedence::Unary),
            Comparison::Ordered => ("!isunordered({0}, {1})", Precedence::Unary),
            Comparison::Unordered => ("isunordered({0}, {1})", Precedence::Atom),
            Comparison::Never => ("false", Precedence::Atom),
            Comparison::Always => ("true", Precedence::Atom),
        }
    }
}
