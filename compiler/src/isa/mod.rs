//! The guests' instruction sets by themselves, for tests and tools that assemble, decode or list instructions.

pub mod nvidia;

/// RDNA2's decoder and opcode table. LLVM has an assembler for it, so this crate has none.
pub mod rdna2 {
    pub use crate::rdna2::decode::{Extension, Instruction, LITERAL, Operand, V0, VCC, decode};
    pub use crate::rdna2::table::*;
}
