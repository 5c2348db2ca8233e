//! The straight path for plain float arithmetic, which is over half of a game's instructions.
//!
//! An FADD, FMUL or FFMA is *plain* if it has no guard, no delayed write, and no modifier but FTZ and the signs of its
//! sources. Its row tests all that at once. It then only reads its sources, pushes one instruction and sets a variable.
//! The result is the same as that of the routines in `float.rs`.

use shaderlift_ir::{Op, Type, Value};

use super::Lifter;
use crate::nvidia::encoding::{Field, Instruction, Opcode, Src};

impl Lifter<'_> {
    /// Lifts a plain instruction, outside any guard's `if`.
    #[inline(always)]
    pub(super) fn plain_arithmetic(&mut self, inst: &Instruction) {
        let b = self.b;
        if self.scoreboard.pending_count() > 0 {
            self.complete_awaited_writes(inst);
        }
        let has_signs = inst.has_signs();
        let x = self.plain_source(inst, Src::A, has_signs);
        let y = self.plain_source(inst, Src::B, has_signs);
        let result = match inst.opcode() {
            Opcode::Ffma => {
                let addend = self.plain_source(inst, Src::C, has_signs);
                b.single_arithmetic(Op::Fma, [x, y, addend])
            }
            Opcode::Fadd => b.single_arithmetic(Op::FAdd, [x, y]),
            _ if self.may_be_idiom(x, y) => self.product(inst, x, y),
            _ => b.single_arithmetic(Op::FMul, [x, y]),
        };
        if let Some(variable) = self.variable(inst.register(Field::Dst)) {
            b.set(variable, result);
        }
    }

    #[inline(always)]
    fn plain_source(&mut self, inst: &Instruction, src: Src, has_signs: bool) -> Value {
        let mut value = match inst.source_register(src).and_then(|register| self.variable(register)) {
            Some(variable) => self.b.get(variable, Type::F32),
            None => self.source(inst, src, Type::F32),
        };
        if has_signs {
            value = self.apply_signs(inst, src, value);
        }
        self.flush_constant(inst, value)
    }
}
