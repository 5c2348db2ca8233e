//! What the pipeline needs of a guest, and the list of guests.

use shaderlift_host::Isa;
use shaderlift_ir::{Builder, Module, Structurizer};
use shaderlift_passes::Options;

use crate::nvidia::Nvidia;
use crate::rdna2::Rdna2;
use crate::{Error, Program};

/// A guest's front end. It holds the scratch memory that it reuses from shader to shader.
pub(crate) trait Guest {
    /// Forgets what the guest's passes learnt from earlier lifts. Called before a program's first lift.
    fn forget(&mut self);

    /// Resets `job.module`, builds the program into `job.b` and finishes that into the module's entry.
    fn lift(&mut self, job: Job) -> Result<(), Error>;

    /// The code as text, a line an instruction, each with its offset.
    fn disassemble(&mut self, program: &Program) -> Result<String, Error>;

    /// The bits of the instruction at this offset, and its text where it has one.
    fn describe(&self, program: &Program, offset: u32) -> Option<String>;
}

/// The inputs and the output of one lift.
pub(crate) struct Job<'a> {
    pub program: &'a Program,
    pub options: &'a Options,
    pub b: &'a Builder,
    pub structurizer: &'a mut Structurizer,
    pub module: &'a mut Module,
    /// The offsets of instructions that are not lifted. An invocation that reaches one reports that, and ends.
    pub traps: &'a [u32],
    /// Whether flushing denormal singles can be left to the host altogether.
    pub leaves_flushing: bool,
    /// Whether this is a [literal lift](crate::Translator::lift_literally).
    pub is_literal: bool,
}

/// The instruction sets that share one front end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Family {
    Nvidia,
    Rdna2,
}

impl Family {
    pub fn of(program: &Program) -> Result<Self, Error> {
        match program.launch.isa {
            Isa::Sm53 | Isa::Sm86 => Ok(Self::Nvidia),
            Isa::Rdna2 => Ok(Self::Rdna2),
            other => Err(Error::unsupported(format!("there is no decoder for {other}"))),
        }
    }
}

#[derive(Default)]
pub(crate) struct Guests {
    pub nvidia: Nvidia,
    pub rdna2: Rdna2,
}

impl Guests {
    pub fn get(&mut self, family: Family) -> &mut dyn Guest {
        match family {
            Family::Nvidia => &mut self.nvidia,
            Family::Rdna2 => &mut self.rdna2,
        }
    }

    /// Adds the instruction that an error points at.
    pub fn explain(&mut self, program: &Program, error: Error) -> Error {
        let (Ok(family), Some(offset)) = (Family::of(program), error.offset()) else { return error };
        match self.get(family).describe(program, offset) {
            Some(instruction) => error.with_instruction(instruction),
            None => error,
        }
    }
}
