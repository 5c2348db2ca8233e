//! Tells Ampere's calls from the jumps that are written as calls.
//!
//! CALL saves no return address. The caller moves one into a register, and RET jumps to that register. NVIDIA's compiler
//! also uses CALL with no such move, to leave a loop:
//!
//! ```text
//! again:  ...
//!     @P0 CALL.NOINC done     // Nothing can return here, so this is a jump.
//!         BRA again
//! done:   BSYNC B0
//! ```

use rustc_hash::FxHashSet;

use super::is_unconditional;
use crate::nvidia::code::Code;
use crate::nvidia::encoding::{Field, Instruction, Opcode, Source, Src};

/// What a program has with which to return from a call.
#[derive(Default)]
pub(super) struct Returns {
    /// The offset that each RET adds to its register.
    bases: FxHashSet<i64>,
    /// Every immediate that is moved into a register.
    immediates: FxHashSet<u32>,
    /// Whether the code reads its program counter, from which it can compute any address.
    reads_program_counter: bool,
}

impl Returns {
    pub fn of(code: &Code) -> Self {
        let mut returns = Self::default();
        for inst in code.instructions() {
            match (inst.opcode(), inst.source(Src::B), inst.source(Src::C)) {
                (Opcode::Ret, ..) => _ = returns.bases.insert(inst.target()),
                (Opcode::Lepc, ..) => returns.reads_program_counter = true,
                (Opcode::Mov, Source::Immediate(bits), _) => _ = returns.immediates.insert(bits),
                // Compilers also write a move as zero times zero, plus an immediate.
                (Opcode::Imad, _, Source::Immediate(bits)) if inst.register(Field::RegA).is_zero() => {
                    returns.immediates.insert(bits);
                }
                _ => {}
            }
        }
        returns
    }

    /// Returns whether a RET may lead to the instruction after a CALL.
    pub fn may_return_from(&self, code: &Code, call: &Instruction) -> bool {
        if self.bases.is_empty() {
            return false;
        }
        // Only a conditional CALL that leaves the call depth alone is used as a jump.
        if is_unconditional(call) || !call.flag(Field::KeepsDepth) || self.reads_program_counter {
            return true;
        }
        let return_address = i64::from(code.next(call.offset));
        self.bases.iter().any(|base| self.immediates.contains(&((return_address - base) as u32)))
    }
}
