//! What the pipeline needs of a guest, and the list of guests.

use shaderlift_host::Isa;
use shaderlift_ir::{Builder, Module, Structurizer};
use shaderlift_passes::{BufferTable, Options};

use crate::nvidia::Nvidia;
use crate::rdna2::Rdna2;
use crate::{Error, Program};

/// A guest's front end. It holds the scratch memory that it reuses from shader to shader.
pub(crate) trait Guest {
    /// Resets `job.module`, builds the program into `job.b` and finishes that into the module's entry.
    fn lift(&mut self, job: Job) -> Result<(), Error>;

    /// Where the program's driver keeps storage buffer entries.
    fn buffer_tables(&self, _program: &Program) -> Vec<BufferTable> {
        Vec::new()
    }

    /// Passes of the guest's own, whose output would mislead the analyses of those before them.
    fn run_late_passes(&self, _module: &mut Module, _b: &Builder, _options: &Options) {}

    /// The code as text, a line an instruction, each with its offset.
    fn disassemble(&mut self, program: &Program) -> Result<String, Error>;

    /// The bits of the instruction at this offset, and its text where it has one.
    fn describe(&self, program: &Program, offset: u32) -> Option<String>;
}

pub(crate) struct Job<'a> {
    pub program: &'a Program,
    pub options: &'a Options,
    pub b: &'a Builder,
    pub structurizer: &'a mut Structurizer,
    pub module: &'a mut Module,
    /// The offsets of instructions that are not lifted. An invocation that reaches one reports that, and ends.
    pub traps: &'a [u32],
}

#[derive(Default)]
pub(crate) struct Guests {
    nvidia: Nvidia,
    rdna2: Rdna2,
}

impl Guests {
    pub fn get(&mut self, isa: Isa) -> Result<&mut dyn Guest, Error> {
        match isa {
            Isa::Sm53 | Isa::Sm86 => Ok(&mut self.nvidia),
            Isa::Rdna2 => Ok(&mut self.rdna2),
            _ => Err(Error::new(format!("there is no decoder for {isa}"))),
        }
    }

    /// Adds the instruction that an error points at.
    pub fn explain(&mut self, program: &Program, error: Error) -> Error {
        let guest = self.get(program.isa).ok();
        match error.offset().and_then(|offset| guest?.describe(program, offset)) {
            Some(instruction) => error.with_instruction(instruction),
            None => error,
        }
    }
}
