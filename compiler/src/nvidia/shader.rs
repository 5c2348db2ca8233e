//! A program as the NVIDIA front end reads it: its code, its parsed header, and what the options say about it.

use std::borrow::Cow;

use shaderlift_host::Stage as HostStage;
use shaderlift_ir::Primitive;
use shaderlift_passes::Options;

use super::abi::Driver;
use super::code::Code;
use super::generation::{BUNDLE_BYTES, Generation};
use super::header::Header;
use super::input_primitive::known_input;
use super::stage_memory::StageMemory;
use crate::{Error, Program};

/// Everything that the control-flow walk and the lifter read, and neither changes.
pub(crate) struct Shader<'a> {
    pub program: &'a Program,
    pub code: Code<'a>,
    /// A compute shader has no header, and this is all zeros.
    pub header: Header,
    /// Where part A of a vertex shader in two parts starts. It lies after part B, and continues into it when it exits.
    pub first_part: Option<u32>,
    pub driver: Driver,
    /// Only a task or mesh shader has this.
    pub stage_memory: Option<StageMemory>,
    /// A geometry shader's input primitive, if the launch, a fact or an earlier lift gives it.
    pub input_primitive: Option<Primitive>,
    /// Whether the host flushes denormal singles by itself.
    pub leaves_flushing: bool,
    /// Whether this is a [literal lift](crate::Translator::lift_literally).
    pub is_literal: bool,
    /// The offsets of the instructions that are not lifted, and end the thread with a report.
    pub traps: &'a [u32],
    /// The offsets of the instructions that report their results to a probe.
    pub watched: [Option<u32>; 2],
}

impl<'a> Shader<'a> {
    /// Parses a program's headers. `bytes` is its [`joined_code`].
    pub fn new(program: &'a Program, bytes: &'a [u8], options: &Options, traps: &'a [u32]) -> Result<Self, Error> {
        let parse =
            |bytes: &[u8]| Header::parse(bytes).ok_or_else(|| Error::invalid("the program header is cut short"));
        let mut header = match program.launch.stage {
            HostStage::Compute => Header::default(),
            _ => parse(&program.header)?,
        };
        let mut first_part = None;
        if let Some(part) = program.first_part()? {
            header = header.joined(&parse(part.header)?);
            first_part = Some((bytes.len() - part.code.len()) as u32);
        }
        let code = Code::new(program.launch.isa, bytes)?;
        let stage_memory = StageMemory::of(program, &header, &code)?.filter(|_| code.generation.has_mesh_shaders);
        Ok(Self {
            program,
            code,
            header,
            first_part,
            driver: Driver::of(program),
            stage_memory,
            input_primitive: known_input(program, options)?,
            leaves_flushing: false,
            is_literal: false,
            traps,
            watched: options.debug.watched(),
        })
    }

    /// Returns whether a geometry shader's input primitive is still to be inferred from its code.
    pub fn assumes_input(&self) -> bool {
        self.input_primitive.is_none() && !self.header.is_passthrough()
    }

    /// Returns the contents of a constant bank that belongs to the program.
    #[inline]
    pub fn own_constants(&self, bank: u8) -> Option<&'a [u8]> {
        self.program.constants.get(&bank).map(Vec::as_slice)
    }

    /// Returns what is known of a bank that may hold jump tables.
    pub fn jump_table_bank(&self, bank: u8) -> Option<&'a [u8]> {
        let from_emulator = (bank == Program::OWN_BANK).then_some(self.program.launch.jump_tables.as_slice());
        self.own_constants(bank).or(from_emulator)
    }

    #[inline]
    pub fn generation(&self) -> &'static Generation {
        self.code.generation
    }
}

/// Returns the code of all the program's parts, in one range of offsets.
pub(crate) fn joined_code(program: &Program) -> Result<Cow<'_, [u8]>, Error> {
    let Some(first_part) = program.first_part()? else { return Ok(Cow::Borrowed(&program.code)) };
    let mut code = program.code.clone();
    code.resize(code.len().next_multiple_of(BUNDLE_BYTES as usize), 0);
    code.extend_from_slice(first_part.code);
    Ok(Cow::Owned(code))
}
