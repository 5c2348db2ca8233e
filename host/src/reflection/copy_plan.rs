//! The stored form of a copy plan: the part of a kernel that decides where its bytes go, as a small
//! program over the launch's inputs. [`crate::copy::Planner`] evaluates it.

use super::record::{numbered, record};

numbered! {
    /// What a compute shader is, whatever one dispatch does with it.
    pub enum Kernel {
        /// It is neither of the two below.
        Other = 0 "other",
        /// It can store loaded data unchanged.
        Copy = 1 "copy",
        /// It stores only what the launch gives it.
        Fill = 2 "fill",
    }
}

record! {
    /// One step of a copy plan. Its result goes to the register of its own number.
    pub struct PlanStep {
        /// What it does.
        pub op: PlanOp,
        /// Whether its operands have 64 bits, and not 32. A comparison that holds yields 1.
        pub wide: bool,
        /// Registers, unless the operation says otherwise.
        pub operands: [u32; 3],
    }
}

impl PlanStep {
    /// A step with these fields.
    pub fn new(op: PlanOp, wide: bool, operands: [u32; 3]) -> Self {
        Self { op, wide, operands }
    }
}

numbered! {
    /// An operation of a copy plan. Arithmetic wraps, and a shift's count is taken modulo the width.
    pub enum PlanOp {
        /// Ends the thread.
        End = 0 "end",
        /// A value that a plan cannot compute.
        Unknown = 1 "unknown",
        /// `[low word, high word]`
        Constant = 2 "constant",
        /// `[x, y, z]`: the group's size. The first step of every plan; `wide` says whether any step jumps back.
        Group = 3 "group",
        /// `[axis]`
        LocalId = 4 "local_id",
        /// `[axis]`
        GroupId = 5 "group_id",
        /// `[axis]`
        GroupCount = 6 "group_count",
        /// `[register of the offset, bank]`
        Bank = 7 "bank",
        /// `[number]`
        UserWord = 8 "user_word",
        /// `[register of the address, bytes]`, of 1 to 8 bytes.
        Load = 9 "load",
        /// `[register of the address, bytes, register of the value]`
        Store = 10 "store",
        /// `[step]`
        Jump = 11 "jump",
        /// `[step, register]`
        JumpUnless = 12 "jump_unless",
        /// `[from, to]`: copies a register.
        Move = 13 "move",
        /// `[condition, if it holds, if not]`
        Select = 14 "select",
        /// The sum of two registers.
        Add = 15 "add",
        /// The first register less the second.
        Sub = 16 "sub",
        /// The product of two registers.
        Mul = 17 "mul",
        /// The unsigned quotient of two registers.
        Div = 18 "div",
        /// Bitwise AND.
        And = 19 "and",
        /// Bitwise OR.
        Or = 20 "or",
        /// Bitwise exclusive OR.
        Xor = 21 "xor",
        /// A shift to the left.
        Shl = 22 "shl",
        /// A logical shift to the right.
        ShrU = 23 "shr_u",
        /// An arithmetic shift to the right.
        ShrS = 24 "shr_s",
        /// Whether two registers are equal.
        Equal = 25 "equal",
        /// Whether the first register is less than the second, as unsigned numbers.
        LessU = 26 "less_u",
        /// Whether the first register is less than the second, as signed numbers.
        LessS = 27 "less_s",
        /// From 32 bits to 64, with zeros.
        ZeroExtend = 28 "zero_extend",
        /// From 32 bits to 64, with copies of the sign.
        SignExtend = 29 "sign_extend",
        /// From 64 bits to 32.
        Low = 30 "low",
    }
}
