//! The *reference*: the interpreter on the literal lift of guest code, which no pass has touched.
//!
//! It works on the guest's own state, with no binder and no page table. It asks a [`Supplier`] for each word and each
//! texture when a shader first needs it, and records what it was given. So one mechanism replays a case, makes up inputs
//! that suit a shader, and captures just what a game's draw reads.

mod machine;
mod races;
mod state;
mod supplier;

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use shaderlift_compiler::{Options, Program, Translator};
use shaderlift_host::reflection::{Isa, Reflection};
use shaderlift_ir::interpreter::{Interpreter, Trap};
use shaderlift_ir::{Module, Op, OpSet, Value};

use self::machine::GuestMachine;
pub(crate) use self::races::{Cell, Races};
pub(crate) use self::state::{ImageName, Place, State};
pub(crate) use self::supplier::{CaseSupplier, Demand, ImageUse, Supplier};
use crate::case::{Case, Texture, Work};
use crate::error::{Error, Result};
use crate::interpreter::{Drawn, Invocation, Launch, Noise, threads_of};
use crate::memory::GuestMemory;
use crate::outcome::Outcome;

/// Lifts a program literally, for the state that its translation assumes.
pub(crate) fn lift(
    translator: &mut Translator,
    program: &Program,
    options: &Options,
    translation: &Reflection,
) -> Result<Module> {
    let mut options = options.clone();
    options.game.facts.clone_from(&translation.assumptions);
    translator.lift_literally(program, &options).map_err(|why| Error::Translation(format!("the literal lift: {why}")))
}

/// The literal lifts of one draw's or dispatch's programs, ready to run.
pub(crate) struct Reference<'a> {
    isa: Isa,
    programs: Vec<Interpreter<'a>>,
}

/// How one run goes.
#[derive(Clone, Copy)]
pub(crate) struct Conditions<'a> {
    /// The instructions that each program's warps may run.
    pub step_limit: u64,
    /// For a disturbed run: its seed, and the races that an exact run has found.
    pub disturbance: Option<(u64, &'a Races)>,
    /// The program and the invocation whose values are recorded.
    pub watched: Option<(usize, Invocation)>,
}

impl Conditions<'_> {
    pub fn exact(step_limit: u64) -> Self {
        Self { step_limit, disturbance: None, watched: None }
    }
}

/// What one run has read and left behind.
#[derive(Default)]
pub(crate) struct Recording {
    pub read: State,
    /// The words of memory that were stored to, by address.
    pub stores: FxHashMap<u64, u32>,
    /// The textures that were stored to, by their index in `read`.
    pub stored_textures: BTreeMap<usize, Texture>,
    /// The program and the invocation that last stored to each cell.
    pub writers: FxHashMap<Cell, (usize, Invocation)>,
    pub drawn: Drawn,
    pub races: Races,
    /// Whether an instruction named an image that is not there.
    pub lacks_an_image: bool,
    /// The offsets of the guest instructions that took effect: in the watched invocation, or else in any.
    pub reached: FxHashSet<u32>,
    /// Each value of the entry function that the watched invocation computed, in order.
    pub values: Vec<(Value, u32)>,
}

impl<'a> Reference<'a> {
    pub fn new(isa: Isa, modules: &'a [Module]) -> Self {
        Self { isa, programs: modules.iter().map(|module| Interpreter::new(module, 0)).collect() }
    }

    pub fn module(&self, program: usize) -> &'a Module {
        self.programs[program].module()
    }

    pub fn run(
        &self,
        work: &Work,
        supplier: &mut dyn Supplier,
        conditions: Conditions,
    ) -> std::result::Result<Recording, Trap> {
        let seed = conditions.disturbance.map(|(seed, _)| seed);
        let fresh = |program: &Interpreter<'a>| match seed {
            Some(seed) => program.fresh(conditions.step_limit).disturbed(seed),
            None => program.fresh(conditions.step_limit),
        };
        let mut programs: Vec<Interpreter> = self.programs.iter().map(fresh).collect();
        let lanes = programs.first().map_or(1, |program| program.module().lanes);
        let mut machine = GuestMachine::new(self.isa, lanes, self.stores_to_memory(), supplier, conditions);
        let noise = seed.map(|seed| Noise::seeded(!seed)).unwrap_or_default();
        let mut launch = Launch { machine: &mut machine, noise, is_literal: true };
        let drawn = match work {
            Work::Draw(draw) => launch.draw(draw, programs)?,
            Work::Dispatch(dispatch) => {
                let kernel = &mut programs[0];
                let threads = threads_of(kernel.module());
                // RDNA2 code may wake the lanes that its last wave does not need.
                let launched = if self.isa == Isa::Rdna2 { threads.next_multiple_of(lanes) } else { threads };
                launch.dispatch(kernel, dispatch.groups, launched)?;
                Drawn { steps: conditions.step_limit - kernel.steps_left(), ..Drawn::default() }
            }
        };
        Ok(Recording { drawn, ..machine.finish() })
    }

    fn stores_to_memory(&self) -> bool {
        let mut functions = self.programs.iter().flat_map(|program| program.module().functions());
        functions.any(|function| function.ops().meets(OpSet::of(&[Op::Store, Op::Atomic])))
    }
}

impl Recording {
    /// What the run leaves of a case that holds all that it read.
    pub fn outcome(&self, case: &Case) -> Result<Outcome> {
        let mut memory = GuestMemory::new(&case.memory)?;
        for (&address, word) in &self.stores {
            memory.write(address, &word.to_le_bytes());
        }
        let in_case = |stored: &Texture| {
            let index = case.textures().iter().position(|own| ImageName::of(own) == ImageName::of(stored))?;
            Some((index, stored.levels[0].to_vec()))
        };
        let textures = self.stored_textures.values().filter_map(in_case).collect();
        Ok(Outcome { memory, textures, targets: self.drawn.targets.clone(), ..Outcome::default() })
    }

    /// Each word that the shaders gave or stored.
    pub fn results(&self) -> Vec<u32> {
        let mut words = self.drawn.outputs.clone();
        words.extend(self.stores.values());
        for stored in self.stored_textures.values() {
            let texels = (0..).step_by(stored.format.bytes()).zip(stored.levels[0].chunks(stored.format.bytes()));
            let is_stored = |offset: usize| {
                ImageName::of(stored).is_some_and(|name| self.writers.contains_key(&Cell::Texel(name, offset)))
            };
            for (_, texel) in texels.filter(|(offset, _)| is_stored(*offset)) {
                words.extend(&stored.format.decode(texel)[..stored.format.words_per_texel()]);
            }
        }
        words
    }
}
