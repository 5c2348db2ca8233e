//! The instructions that the walk has reached. Each is decoded once, and kept for later visits and for the lifter.

use crate::nvidia::code::Code;
use crate::nvidia::encoding::{Field, Instruction};
use crate::nvidia::registers::Register;

/// The number of registers in each file that the program can write.
#[derive(Clone, Copy, Default)]
pub(crate) struct RegisterCounts {
    pub ordinary: usize,
    pub uniform: usize,
}

impl RegisterCounts {
    /// An instruction writes at most this many registers from the one that it names.
    const WIDEST_RESULT: usize = 4;
}

/// What the walk has learnt about one word of the code.
#[derive(Clone, Copy)]
pub(super) struct WordInfo {
    /// Its place among the decoded instructions. Until it is decoded, this is past their end.
    place: u32,
    /// Whether some edge leads here.
    pub is_leader: bool,
    /// Whether the walk fell through to this word from the one before.
    pub is_interior: bool,
    /// Whether the call that returns here was made again before it returned.
    pub is_reentered: bool,
    pub is_returned_to: bool,
}

impl WordInfo {
    pub const UNSEEN: Self =
        Self { place: u32::MAX, is_leader: false, is_interior: false, is_reentered: false, is_returned_to: false };
}

pub(super) struct Decoded {
    instructions: Vec<Instruction>,
    /// Whether some instruction names each register as a result.
    is_result: [bool; REGISTERS],
}

/// Both files, by [`Register::index`].
const REGISTERS: usize = 512;

impl Default for Decoded {
    fn default() -> Self {
        Self { instructions: Vec::new(), is_result: [false; REGISTERS] }
    }
}

impl Decoded {
    pub fn clear(&mut self) {
        self.instructions.clear();
        self.is_result.fill(false);
    }

    #[inline(always)]
    pub fn get(&self, word: &WordInfo) -> Option<&Instruction> {
        self.instructions.get(word.place as usize)
    }

    /// Returns the instruction of the word at `offset`, unless that word is none.
    #[inline(always)]
    pub fn get_or_decode(&mut self, word: &mut WordInfo, code: &Code, offset: u32) -> Option<&Instruction> {
        let count = self.instructions.len();
        if (word.place as usize) < count {
            return self.get(word);
        }
        let inst = self.instructions.push_mut(code.decode(offset)?);
        word.place = count as u32;
        self.is_result[inst.register(Field::Dst).index() % REGISTERS] = true;
        if inst.has(Field::Dst2) {
            self.is_result[inst.register(Field::Dst2).index() % REGISTERS] = true;
        }
        Some(inst)
    }

    pub fn register_counts(&self) -> RegisterCounts {
        // Each file ends with its zero register, which is not counted.
        let count = |zero: Register| {
            let file = &self.is_result[zero.index() - zero.number()..zero.index()];
            let last = file.iter().rposition(|&is_result| is_result);
            last.map_or(0, |last| file.len().min(last + RegisterCounts::WIDEST_RESULT))
        };
        RegisterCounts { ordinary: count(Register::ZERO), uniform: count(Register::UNIFORM_ZERO) }
    }
}
