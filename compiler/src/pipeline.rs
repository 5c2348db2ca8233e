//! From a program to each target's code.

use shaderlift_host::Reflection;
use shaderlift_ir::{Builder, Module, Structurizer};
use shaderlift_passes::Options;

use crate::guest::{Guests, Job};
use crate::{Error, Program};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Target {
    Spirv,
    Msl,
}

impl Target {
    pub const ALL: [Self; 2] = [Self::Spirv, Self::Msl];

    pub const fn name(self) -> &'static str {
        ["spirv", "msl"][self as usize]
    }
}

/// One target's result. The code lies in the translator, until its next use.
#[derive(Debug)]
pub struct Translation<'a> {
    /// SPIR-V in little-endian words, or MSL in UTF-8.
    pub code: &'a [u8],
    pub reflection: Reflection,
}

/// Keeps its memory from shader to shader, so each thread should have one and reuse it.
#[derive(Default)]
pub struct Translator {
    guests: Guests,
    b: Builder,
    structurizer: Structurizer,
    module: Module,
}

impl Translator {
    pub fn new() -> Self {
        Self::default()
    }

    /// Decodes a program and runs the passes that all targets share.
    pub fn lift<'a>(&'a mut self, program: &'a Program, options: &'a Options) -> Result<Lifted<'a>, Error> {
        let Self { guests, b, structurizer, module } = self;
        let guest = guests.get(program.isa)?;
        b.clear();
        let result = guest.lift(Job { program, options, b, structurizer, module });
        result.map_err(|error| self.explain(program, error))?;
        Ok(Lifted { translator: self, program })
    }

    /// The guest code as text.
    pub fn disassemble(&mut self, program: &Program) -> Result<String, Error> {
        self.guests.get(program.isa)?.disassemble(program)
    }

    /// Adds the instruction that an error points at.
    fn explain(&mut self, program: &Program, error: Error) -> Error {
        let guest = self.guests.get(program.isa).ok();
        match error.offset().and_then(|offset| guest?.describe(program, offset)) {
            Some(instruction) => error.with_instruction(instruction),
            None => error,
        }
    }
}

/// A shader that is ready for any target.
pub struct Lifted<'a> {
    translator: &'a mut Translator,
    program: &'a Program,
}

impl Lifted<'_> {
    /// The IR, which the interpreter runs and whose `Display` is the text form.
    pub fn module(&self) -> &Module {
        &self.translator.module
    }

    pub fn emit(&mut self, target: Target) -> Result<Translation<'_>, Error> {
        let error = Error::new(format!("there is no emitter for {}", target.name()));
        Err(self.translator.explain(self.program, error))
    }
}
