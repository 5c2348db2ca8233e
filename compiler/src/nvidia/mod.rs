//! The front end of both NVIDIA guests: what Maxwell and Ampere share.
//!
//! [`flow`] follows a program's control flow with the help of its guest's [`encoding`] table, and [`lift`] builds the
//! IR. `maxwell/` and `ampere/` hold the tables and the instructions that only one of the two has.

mod abi;
pub(crate) mod ampere;
mod code;
pub(crate) mod encoding;
mod flow;
pub(crate) mod header;
pub(crate) mod lift;
pub(crate) mod maxwell;
pub(crate) mod passes;
#[cfg(test)]
mod random_kernels;
pub(crate) mod registers;
mod stage;
#[cfg(test)]
pub(crate) mod testing;

use std::borrow::Cow;

use shaderlift_host::Isa;
use shaderlift_ir::Primitive;
use shaderlift_passes::Denormals;

use self::abi::Driver;
use self::code::Code;
use self::flow::Flow;
use self::header::Header;
use crate::guest::{Guest, Job};
use crate::nvidia::ampere::StageMemory;
use crate::{Error, Program};

const WARP_LANES: u32 = 32;

/// A program, ready to be read.
#[derive(Clone, Copy)]
pub(crate) struct Shader<'a> {
    pub program: &'a Program,
    pub code: Code<'a>,
    /// All zeros for compute.
    pub header: Header,
    /// Where part A of a vertex shader in two parts starts. It lies after part B, which it goes on into.
    pub first_part: Option<u32>,
    pub driver: Driver,
    /// Of a task or mesh shader.
    pub stage_memory: Option<&'a StageMemory>,
    /// Whether a geometry shader's input primitive is still to be inferred.
    pub assumes_input: bool,
    /// Whether the host flushes denormal singles by itself.
    pub leaves_flushing: bool,
    pub traps: &'a [u32],
    /// The instructions that report their results.
    pub watched: [Option<u32>; 2],
}

impl<'a> Shader<'a> {
    fn new(program: &'a Program, code: &'a [u8]) -> Result<Self, Error> {
        let parse =
            |bytes: &[u8]| Header::parse(bytes).ok_or_else(|| Error::invalid("the program header is cut short"));
        let mut header = match program.stage {
            shaderlift_host::Stage::Compute => Header::default(),
            _ => parse(&program.header)?,
        };
        if let Some(first) = &program.first_part {
            header = header.joined(&parse(&first.header)?);
        }
        let first_part = program.first_part.as_ref().map(|first| (code.len() - first.code.len()) as u32);
        let code = Code::new(program.isa, code);
        Ok(Self {
            program,
            code,
            header,
            first_part,
            driver: Driver::of(program),
            stage_memory: None,
            assumes_input: false,
            leaves_flushing: false,
            traps: &[],
            watched: [None; 2],
        })
    }

    /// A bank whose every word is the program's own.
    #[inline]
    pub fn own_constants(&self, bank: u8) -> Option<&'a [u8]> {
        self.program.constants.iter().find(|own| own.bank == bank && !own.is_partial).map(|own| &own.bytes[..])
    }

    pub fn is_maxwell(&self) -> bool {
        self.code.isa == Isa::Sm53
    }
}

/// The code of all the program's parts.
fn joined_code(program: &Program) -> Cow<'_, [u8]> {
    let Some(first) = &program.first_part else { return Cow::Borrowed(&program.code) };
    let mut code = program.code.clone();
    code.resize(code.len().next_multiple_of(32), 0);
    code.extend_from_slice(&first.code);
    Cow::Owned(code)
}

/// An error about the instruction at `offset`.
#[cold]
fn fault(offset: u32, cause: impl Into<shaderlift_passes::Reason>) -> Error {
    Error::unsupported(cause).at(offset)
}

#[derive(Default)]
pub(crate) struct Nvidia {
    flow: Flow,
    /// Whether the last lift was of a geometry shader whose input primitive nobody gave.
    assumes_input: bool,
    /// That primitive, once a pass has inferred it.
    inferred_input: Option<Primitive>,
}

impl Guest for Nvidia {
    fn forget(&mut self) {
        self.inferred_input = None;
    }

    fn lift(&mut self, job: Job) -> Result<(), Error> {
        let Job { program, options, b, structurizer, module, traps } = job;
        let code = joined_code(program);
        let mut shader = Shader { traps, watched: options.debug.watched(), ..Shader::new(program, &code)? };
        shader.leaves_flushing = options.leaves_flushing();
        let stage_memory = StageMemory::of(program, &shader.header)?.filter(|_| !shader.is_maxwell());
        shader.stage_memory = stage_memory.as_ref();
        let input = stage::known_input(program, options).or(self.inferred_input);
        shader.assumes_input = input.is_none() && !shader.header.is_passthrough();
        self.flow.walk(&shader)?;
        self.assumes_input = shader.assumes_input;
        module.reset(stage::of(&shader, input.unwrap_or_default(), options)?, WARP_LANES);
        module.exact_denormals = options.game.denormals == Denormals::Exact;
        stage::declare(&shader, module)?;
        lift::lift(&shader, &self.flow, structurizer, b, module)
    }

    fn disassemble(&mut self, program: &Program) -> Result<String, Error> {
        Ok(Code::new(program.isa, &joined_code(program)).disassemble())
    }

    fn describe(&self, program: &Program, offset: u32) -> Option<String> {
        Code::new(program.isa, &joined_code(program)).describe(offset)
    }
}
