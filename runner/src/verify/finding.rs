//! What verifying one shader or one case has shown.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::interpreter::Invocation;

/// The result for one shader or one case.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// Whether the translation does what the guest code does.
    pub result: Agreement,
    /// Why it was skipped, or the first word that differs.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// How many guest instructions its control flow can reach.
    pub instructions: usize,
    /// How many of them took effect.
    pub executed: usize,
    /// How many words of outputs and memory were compared.
    pub compared: usize,
    /// How many more differed, and were ill-conditioned or undefined, or had a race.
    pub left_out: usize,
    /// Which part is at fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blame: Option<Blame>,
    /// The first guest instruction whose value differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instruction: Option<Culprit>,
    /// The folder of a case that shows the difference.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<PathBuf>,
}

/// Whether a translation does what its guest code does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Agreement {
    /// It does on every set of inputs that was tried.
    Agrees,
    /// It does not.
    Differs,
    /// It could not be compared.
    #[default]
    Skipped,
}

/// The part of the way from guest code to result in which a fault lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Blame {
    /// The interpreter on the final IR differs too.
    Passes,
    /// As `Passes`, where a hand patch stands for the final IR.
    PatchOfIr,
    /// The final IR is right on the interpreter.
    EmitterOrDriver,
    /// As `EmitterOrDriver`, where a hand patch stands for the target's code.
    PatchOfCode,
    /// The library's code is not what this release and the build's patches give, so its IR is not known.
    Unknown,
}

/// A guest instruction, with a result of it that differs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Culprit {
    /// The key of its shader.
    pub key: String,
    /// Its byte offset.
    pub offset: u32,
    /// The instruction as text.
    pub text: String,
    /// Who ran it.
    pub invocation: Invocation,
    /// The bits that the guest code gives.
    pub expected: u32,
    /// The bits that the translation gives.
    pub actual: u32,
}

/// A word's bits, with their reading as a single unless they are those of a small integer.
pub(super) struct Word(pub u32);

impl fmt::Display for Word {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = f32::from_bits(self.0);
        if number.is_subnormal() || self.0 == 0 {
            write!(out, "{}", self.0)
        } else {
            write!(out, "{:#010x} ({number:?})", self.0)
        }
    }
}

impl Finding {
    /// The finding of a shader that was not compared, for this reason.
    pub fn skipped(reason: impl ToString) -> Self {
        Self { reason: reason.to_string(), ..Self::default() }
    }

    /// A sentence for each thing that is known of a difference, beyond its reason.
    pub fn details(&self) -> Vec<String> {
        self.instruction.iter().map(Culprit::to_string).chain(self.blame.map(|blame| blame.to_string())).collect()
    }
}

impl Agreement {
    /// The word that `verify` prints.
    pub fn name(self) -> &'static str {
        match self {
            Self::Agrees => "agrees",
            Self::Differs => "differs",
            Self::Skipped => "skipped",
        }
    }
}

impl fmt::Display for Blame {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Passes => "the passes are to blame: the final IR differs on the interpreter too",
            Self::PatchOfIr => {
                "the hand patch that stands for the passes is to blame: its IR differs on the interpreter too"
            }
            Self::EmitterOrDriver => "the emitter or the driver is to blame: the final IR agrees on the interpreter",
            Self::PatchOfCode => {
                "the hand patch of the target's code is to blame: the final IR agrees on the interpreter"
            }
            Self::Unknown => "its code is not what this release and the build's patches give; build again to search it",
        })
    }
}

impl fmt::Display for Culprit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { key, offset, text, invocation, expected, actual } = self;
        write!(
            out,
            "first in {key} at {offset:#x}: {text} gives {}, not {}, in {invocation}",
            Word(*actual),
            Word(*expected)
        )
    }
}
