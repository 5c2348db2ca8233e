//! Expressions. Integers are always unsigned, so that they wrap; signed operations cast for just that operation.

use shaderlift_ir::{Comparison, Immediate, Inst, Op, Type, Value};

use crate::context::Given;
use crate::function::Printer;
use crate::prelude::Routine;
use crate::text::{COMPONENTS, put, type_name};

/// How tightly an expression binds. Rarer operators all count as `Any`, so they get parentheses wherever they nest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    Any,
    Sum,
    Product,
    Unary,
    Atom,
}

impl Printer<'_, '_> {
    /// A value where one of at least this level is needed.
    #[inline]
    pub fn operand(&mut self, value: Value, level: Level) {
        let inst = &self.function[value];
        if matches!(inst.op, Op::Const | Op::Undef) {
            let bits = inst.constant().unwrap_or(0);
            let needs_parentheses = level == Level::Atom && inst.ty == Type::F32 && bits & inst.ty.sign_bit() != 0;
            self.parenthesised(needs_parentheses, |this| this.out.literal(inst.ty, bits));
        } else if self.plan[value].is_folded() {
            self.expression(value, level);
        } else {
            put!(self.out, "v", self.plan[value].name);
        }
    }

    /// The bits of a value as another type of its size.
    pub fn operand_as(&mut self, value: Value, ty: &str) {
        let is_folded_cast = self.plan[value].is_folded() && self.function[value].op == Op::Bitcast;
        let value = if is_folded_cast { self.function.uncast(value) } else { value };
        self.cast(type_name(self.function.ty(value)), ty, |this| this.operand(value, Level::Any));
    }

    /// Writes `inner`, which has type `from`, as the same bits of type `to`.
    pub fn cast(&mut self, from: &str, to: &str, inner: impl FnOnce(&mut Self)) {
        if from != to {
            put!(self.out, "as_type<", to, ">");
        }
        self.parenthesised(from != to, inner);
    }

    #[inline]
    pub fn parenthesised(&mut self, is_needed: bool, inner: impl FnOnce(&mut Self)) {
        if is_needed {
            self.out.byte(b'(');
        }
        inner(self);
        if is_needed {
            self.out.byte(b')');
        }
    }

    /// What computes a value.
    pub fn expression(&mut self, value: Value, level: Level) {
        let inst = &self.function[value];
        match inst.op {
            Op::Read | Op::Load => self.load(inst, level),
            Op::System => self.system(inst),
            Op::Input | Op::InputAtCentroid | Op::InputAtSample | Op::InputAtOffset => self.input(value, inst),
            Op::Barycentric | Op::LinearBarycentric => {
                let given = if inst.op == Op::Barycentric { Given::Weights } else { Given::LinearWeights };
                put!(self.out, self.context.givens.take(given), COMPONENTS[inst.index()]);
            }
            Op::LoadPayload => self.load_payload(value),
            Op::Param => put!(self.out, "p", inst.index() as u32),
            Op::Element => {
                self.operand(inst.arg(0), Level::Atom);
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
                let (form, own_level) = self.form(inst);
                self.parenthesised(own_level < level, |this| this.fill(form, value));
            }
        }
    }

    /// Writes a form, in which `{0}` is the first operand. A suffix gives the level that it needs: `+`, `*`, `-` for
    /// unary or `.` for an atom. `{T}` is the result's type, `{S}` and `{R}` are the signed twins of the first
    /// operand's type and of the result's, `{C}` is a shift's count, and `{I}` the instruction's index.
    pub fn fill(&mut self, form: &str, value: Value) {
        let inst = &self.function[value];
        let mut rest = form.as_bytes();
        let signed = |ty: Type| if ty == Type::I64 { "long" } else { "int" };
        loop {
            rest = match rest {
                [] => return,
                [b'{', index @ b'0'..=b'2', b'}', rest @ ..] => {
                    self.operand(inst.arg(usize::from(index - b'0')), Level::Any);
                    rest
                }
                [b'{', index @ b'0'..=b'2', suffix, b'}', rest @ ..] => {
                    let level = match suffix {
                        b'+' => Level::Sum,
                        b'*' => Level::Product,
                        b'-' => Level::Unary,
                        _ => Level::Atom,
                    };
                    self.operand(inst.arg(usize::from(index - b'0')), level);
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

    fn shift_count(&mut self, inst: &Inst) {
        let last = inst.ty.bits() - 1;
        let may_wrap = self.function.upper_bound(inst.arg(1)) > last;
        self.parenthesised(may_wrap, |this| {
            this.operand(inst.arg(1), Level::Unary);
            if may_wrap {
                put!(this.out, " & ", last, "u");
            }
        });
    }

    /// The operands in parentheses, and then what a helper takes from its surroundings.
    fn arguments(&mut self, value: Value, helper: Option<usize>) {
        let mut separator = "";
        self.out.byte(b'(');
        for &operand in self.function.operands(value) {
            put!(self.out, std::mem::replace(&mut separator, ", "));
            self.operand(operand, Level::Any);
        }
        let givens = helper.map(|helper| self.file.functions[helper]).unwrap_or_default();
        self.context.givens.add(givens);
        for given in givens.iter() {
            put!(self.out, std::mem::replace(&mut separator, ", "), given.declaration().name);
        }
        self.out.byte(b')');
    }

    fn form(&mut self, inst: &Inst) -> (&'static str, Level) {
        let is_bool = inst.ty == Type::Bool;
        let is_half = inst.ty == Type::F16;
        let call = match inst.op {
            Op::IAdd | Op::FAdd => return ("{0+} + {1*}", Level::Sum),
            Op::ISub | Op::FSub => return ("{0+} - {1*}", Level::Sum),
            Op::IMul | Op::FMul => return ("{0*} * {1-}", Level::Product),
            Op::UDiv => return ("{0*} / {1-}", Level::Product),
            Op::FRcp => return (if is_half { "half(1) / {0-}" } else { "1.0f / {0-}" }, Level::Product),
            Op::FNeg => return ("-{0.}", Level::Unary),
            Op::Not => return (if is_bool { "!{0.}" } else { "~{0.}" }, Level::Unary),
            Op::And => return (if is_bool { "{0-} && {1-}" } else { "{0-} & {1-}" }, Level::Any),
            Op::Or => return (if is_bool { "{0-} || {1-}" } else { "{0-} | {1-}" }, Level::Any),
            Op::Xor => return (if is_bool { "{0.} != {1.}" } else { "{0-} ^ {1-}" }, Level::Any),
            Op::Shl => return ("{0-} << {C}", Level::Any),
            Op::ShrU => return ("{0-} >> {C}", Level::Any),
            Op::IEq => return ("{0+} == {1+}", Level::Any),
            Op::INe => return ("{0+} != {1+}", Level::Any),
            Op::ULt => return ("{0+} < {1+}", Level::Any),
            Op::ULe => return ("{0+} <= {1+}", Level::Any),
            Op::SLt => return ("{S}({0}) < {S}({1})", Level::Any),
            Op::SLe => return ("{S}({0}) <= {S}({1})", Level::Any),
            Op::FindMsb => return ("31u - clz({0})", Level::Sum),
            Op::FCompare => return self.comparison(inst),

            // Not `mulhi`, which keeps the compiler from folding a division by a constant.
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
            // Not `?:`, which becomes a branch.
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

            Op::Fma => "fma({0}, {1}, {2})",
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
            Op::FSqrt => "sqrt({0})",
            Op::FExp2 => "exp2({0})",
            Op::FLog2 => "log2({0})",
            // The fast forms give 0 for large angles.
            Op::FSin => "precise::sin({0})",
            Op::FCos => "precise::cos({0})",
            _ => self.lane_form(inst),
        };
        (call, Level::Atom)
    }

    fn routine(&mut self, routine: Routine, form: &'static str) -> &'static str {
        self.file.require(routine);
        form
    }

    fn comparison(&mut self, inst: &Inst) -> (&'static str, Level) {
        let comparison =
            if let Immediate::Comparison(comparison) = inst.immediate { comparison } else { Comparison::Never };
        match comparison {
            Comparison::Lt => ("{0+} < {1+}", Level::Any),
            Comparison::Eq => ("{0+} == {1+}", Level::Any),
            Comparison::Le => ("{0+} <= {1+}", Level::Any),
            Comparison::Gt => ("{0+} > {1+}", Level::Any),
            Comparison::Ge => ("{0+} >= {1+}", Level::Any),
            Comparison::NeOrNan => ("{0+} != {1+}", Level::Any),
            Comparison::LtOrNan => ("!({0+} >= {1+})", Level::Unary),
            Comparison::LeOrNan => ("!({0+} > {1+})", Level::Unary),
            Comparison::GtOrNan => ("!({0+} <= {1+})", Level::Unary),
            Comparison::GeOrNan => ("!({0+} < {1+})", Level::Unary),
            Comparison::Ne => (self.routine(Routine::OrderedNotEqual, "ordered_ne({0}, {1})"), Level::Atom),
            Comparison::EqOrNan => (self.routine(Routine::OrderedNotEqual, "!ordered_ne({0}, {1})"), Level::Unary),
            Comparison::Ordered => ("!isunordered({0}, {1})", Level::Unary),
            Comparison::Unordered => ("isunordered({0}, {1})", Level::Atom),
            Comparison::Never => ("false", Level::Atom),
            Comparison::Always => ("true", Level::Atom),
        }
    }
}
