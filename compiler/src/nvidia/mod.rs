//! The front end of both NVIDIA guests: what Maxwell and Ampere share.
//!
//! [`flow`] follows a program's control flow with the help of its guest's [`encoding`] table, and [`lift`] builds the
//! IR. `maxwell/` and `ampere/` hold the tables and the instructions that only one of the two has.

mod abi;
pub(crate) mod ampere;
mod attribute;
mod code;
pub(crate) mod encoding;
mod flow;
pub(crate) mod generation;
pub(crate) mod header;
pub(crate) mod input_primitive;
pub(crate) mod lift;
pub(crate) mod maxwell;
pub(crate) mod passes;
pub(crate) mod registers;
mod shader;
mod stage;
mod stage_memory;

use shaderlift_ir::Stage;
use shaderlift_passes::Denormals;

use self::code::Code;
use self::flow::{Findings, NvidiaCfg};
use self::input_primitive::InputGuess;
use self::lift::Notes;
use self::shader::{Shader, joined_code};
use crate::guest::{Guest, Job};
use crate::{Error, Program};

const WARP_LANES: u32 = 32;

#[derive(Default)]
pub(crate) struct Nvidia {
    cfg: NvidiaCfg,
    notes: Notes,
    /// Whether the last lift was of a geometry shader whose input primitive nobody gave.
    assumes_input: bool,
    /// What the code tells of that primitive, once it has been looked at.
    pub input_guess: Option<InputGuess>,
}

impl Guest for Nvidia {
    fn forget(&mut self) {
        self.input_guess = None;
        self.cfg.findings = Findings::default();
    }

    fn lift(&mut self, job: Job) -> Result<(), Error> {
        let Job { program, options, b, structurizer, module, traps, leaves_flushing, is_literal } = job;
        let code = joined_code(program)?;
        let mut shader = Shader::new(program, &code, options, traps)?;
        shader.leaves_flushing = leaves_flushing;
        shader.is_literal = is_literal;
        shader.input_primitive = shader.input_primitive.or(self.input_guess.map(|guess| guess.likeliest));
        self.assumes_input = shader.assumes_input();
        self.cfg.walk(&shader)?;
        module.reset(stage::of(&shader, options)?, WARP_LANES);
        if matches!(module.stage, Stage::Geometry(_))
            && shader.input_primitive.is_none()
            && shader.header.is_passthrough()
        {
            self.input_guess = Some(InputGuess::OF_PASSTHROUGH);
        }
        module.exact_denormals = options.game.denormals == Denormals::Exact;
        stage::declare(&shader, options, module)?;
        self.notes = lift::lift(&shader, &self.cfg, structurizer, b, module)?;
        Ok(())
    }

    fn disassemble(&mut self, program: &Program) -> Result<String, Error> {
        Ok(Code::new(program.launch.isa, &joined_code(program)?)?.disassemble())
    }

    fn describe(&self, program: &Program, offset: u32) -> Option<String> {
        Code::new(program.launch.isa, &joined_code(program).ok()?).ok()?.describe(offset)
    }
}
