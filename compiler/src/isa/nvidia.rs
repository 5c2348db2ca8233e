//! An assembler and a disassembler for Maxwell and Ampere. Both follow from the tables that the decoder uses.
//!
//! ```
//! use shaderlift_compiler::isa::nvidia::InstructionSet;
//!
//! let maxwell = InstructionSet::MAXWELL;
//! let code = maxwell.assemble("again: IADD R0, R0, 1; @P0 BRA $again; EXIT")?;
//! assert_eq!(code.len(), 32);
//!
//! let word = maxwell.assemble_instruction("IADD R0, R0, 1", 8).unwrap();
//! assert_eq!(maxwell.decode(word, 8)?.text, "IADD R0, R0, 0x1");
//! # Ok::<(), shaderlift_compiler::Error>(())
//! ```

use shaderlift_host::Isa;

use crate::Error;
pub use crate::nvidia::encoding::Opcode;
use crate::nvidia::encoding::Row;
use crate::nvidia::generation::Generation;
use crate::nvidia::{ampere, maxwell};

/// One of NVIDIA's instruction sets.
#[derive(Clone, Copy)]
pub struct InstructionSet(&'static Generation);

/// One form of one instruction, such as `IADD` with a constant for its second source.
#[derive(Clone, Copy)]
pub struct Form(&'static Row);

/// A word that has been decoded.
pub struct Decoded {
    /// The form that the word has.
    pub form: Form,
    /// The word as the disassembler shows it, which the assembler also reads.
    pub text: String,
}

impl InstructionSet {
    /// The instruction set `sm_53`.
    pub const MAXWELL: Self = Self(&maxwell::GENERATION);
    /// The instruction set `sm_86`.
    pub const AMPERE: Self = Self(&ampere::GENERATION);

    /// Returns `None` for an instruction set that is not NVIDIA's.
    pub fn of(isa: Isa) -> Option<Self> {
        Generation::of(isa).map(Self)
    }

    /// Returns the size of an instruction.
    pub fn instruction_bytes(self) -> usize {
        self.0.instruction_bytes() as usize
    }

    /// Returns the offset of a program's instruction with this number, counted from 0.
    pub fn offset_of(self, number: u32) -> u32 {
        self.0.offset_of_instruction(number)
    }

    /// Returns every form of every instruction. The forms of one opcode need not be adjacent.
    pub fn forms(self) -> impl Iterator<Item = Form> {
        self.0.table().rows().iter().map(Form)
    }

    /// Decodes a word. Its `offset` in the code matters only to the text of a branch.
    pub fn decode(self, word: u128, offset: u32) -> Result<Decoded, Error> {
        let table = self.0.table();
        let inst = table.decode(word, offset).ok_or_else(|| table.explain(word))?;
        Ok(Decoded { form: Form(inst.row), text: inst.to_string() })
    }

    /// Returns the word of one instruction that lies at `offset`, if some form matches its text.
    ///
    /// The text is that of the disassembler. Modifiers must come in the order in which it writes them.
    pub fn assemble_instruction(self, text: &str, offset: u32) -> Option<u128> {
        self.0.table().assemble(text, offset)
    }

    /// Assembles a program. Maxwell's scheduling words are left zero.
    ///
    /// An instruction ends at a line's end or at a semicolon. `name:` defines a label, and `$name` is its offset.
    pub fn assemble(self, text: &str) -> Result<Vec<u8>, Error> {
        let mut labels = Vec::new();
        let mut lines = Vec::new();
        for mut line in text.split(['\n', ';']).map(str::trim) {
            let offset = self.offset_of(lines.len() as u32);
            if let Some((label, rest)) = line.split_once(':') {
                labels.push((format!("${label}"), format!("{offset:#x}")));
                line = rest.trim();
            }
            if !line.is_empty() {
                lines.push((offset, line));
            }
        }
        // One label may start with another, so the longest is replaced first.
        labels.sort_by_key(|(label, _)| std::cmp::Reverse(label.len()));

        let mut code = Vec::new();
        for (offset, line) in lines {
            let line = labels.iter().fold(line.to_owned(), |line, (label, value)| line.replace(label, value));
            let word = self.assemble_instruction(&line, offset);
            let word =
                word.ok_or_else(|| Error::invalid(format!("no instruction has the form `{line}`")).at(offset))?;
            code.resize(offset as usize, 0);
            code.extend_from_slice(&word.to_le_bytes()[..self.instruction_bytes()]);
        }
        Ok(code)
    }
}

impl Form {
    /// Returns the operation, which all forms of an instruction share.
    pub fn opcode(self) -> Opcode {
        self.0.opcode
    }

    /// Returns the mnemonic, which starts with `U` for a form of the uniform datapath.
    pub fn mnemonic(self) -> String {
        self.0.mnemonic()
    }

    /// Returns a word that has this form's fixed bits, and every other bit from `bits`. It may have an invalid modifier.
    pub fn with_bits(self, bits: u128) -> u128 {
        self.0.with_bits(bits)
    }
}

impl PartialEq for Form {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}
