//! The straight path for plain float arithmetic and moves, which are over two thirds of a game's instructions.
//!
//! An instruction is *plain* if it has no guard, no delayed write, and no modifier but FTZ and the signs of its sources.
//! Its row tests all that at once. It then only reads its sources, builds its result and sets a variable.
//! The result is the same as by the general path.

use shaderlift_ir::{Builder, Op, Type, Value};

use super::Lifter;
use super::division::RECIPROCAL_SCALE;
use super::float::may_be_w;
use crate::nvidia::encoding::{Field, Instruction, Opcode, Source, Src};

/// A source's value, and the opcode that defines it.
type Defined = (Value, Op);

impl Lifter<'_> {
    /// Lifts a plain instruction, outside any guard's `if`.
    #[inline(always)]
    pub(super) fn plain_arithmetic(&mut self, b: &Builder, inst: &Instruction) {
        if self.scoreboard.pending_count() > 0 {
            self.complete_awaited_writes(inst);
        }
        let result = match inst.opcode() {
            Opcode::Mov => self.source_any(inst, Src::B),
            Opcode::Rro => self.float_source(inst, Src::B, Type::F32),
            _ => self.plain_result(b, inst),
        };
        if let Some(variable) = self.variable(inst.register(Field::Dst)) {
            b.set(variable, result);
        }
    }

    #[inline(always)]
    fn plain_result(&mut self, b: &Builder, inst: &Instruction) -> Value {
        let has_signs = inst.has_signs();
        let (x, x_op) = self.plain_source(b, inst, Src::A, has_signs);
        let (y, y_op) = self.plain_source(b, inst, Src::B, has_signs);
        let may_be_idiom =
            || may_be_w(x_op) || may_be_w(y_op) || (y_op == Op::Const && b.known(y) == Some(RECIPROCAL_SCALE.into()));
        match inst.opcode() {
            Opcode::Ffma => {
                let (addend, _) = self.plain_source(b, inst, Src::C, has_signs);
                b.single_arithmetic(Op::Fma, [x, y, addend])
            }
            Opcode::Fadd => b.single_arithmetic(Op::FAdd, [x, y]),
            Opcode::Fmul if may_be_idiom() => self.product(inst, x, y),
            Opcode::Fmul => b.single_arithmetic(Op::FMul, [x, y]),
            _ => self.float_min_or_max(inst, x, y),
        }
    }

    #[inline(always)]
    fn plain_source(&mut self, b: &Builder, inst: &Instruction, src: Src, has_signs: bool) -> Defined {
        // A source that is no register reads as the zero register, which has no variable.
        let (mut value, mut op) = match self.variable(inst.register(src.register())) {
            Some(variable) => b.get_with_op(variable, Type::F32),
            None => self.other_plain_source(inst, src),
        };
        if has_signs {
            value = self.apply_signs(inst, src, value);
            op = b.op(value);
        }
        if op == Op::Const {
            value = self.flush_constant(inst, value);
        }
        (value, op)
    }

    #[inline(never)]
    fn other_plain_source(&mut self, inst: &Instruction, src: Src) -> Defined {
        let value = match inst.source(src) {
            Source::Immediate(bits) => self.b.constant(Type::F32, bits.into()),
            Source::Constant { bank, offset } => self.constant_word(bank as u8, offset, Type::F32),
            _ => self.source(inst, src, Type::F32),
        };
        (value, self.b.op(value))
    }
}
