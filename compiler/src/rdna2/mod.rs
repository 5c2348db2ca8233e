//! The front end of AMD's RDNA2: gfx1013, which is the PS5's, and gfx1030.
//!
//! [`flow`] follows the code with the help of the [`table`], [`direct`] finds each lane's own way through it, and
//! [`lift`] builds the IR. Some things show only in the lifted program: where a computed jump leads, where a descriptor
//! comes from, which weights an input is interpolated with. The first lift assumes the usual, and a program that proves
//! otherwise is lifted again.

pub(crate) mod decode;
mod direct;
mod flow;
mod functions;
mod lift;
pub(crate) mod passes;
mod print;
mod setup;
mod survey;
pub(crate) mod table;

use shaderlift_host::reflection::AssumptionKind;
use shaderlift_ir::Source;
use shaderlift_passes::support::assume;
use shaderlift_passes::{Denormals, Precision};

use self::direct::LaneGraph;
use self::flow::Rdna2Cfg;
use self::lift::{Choices, Notes};
use self::setup::{Group, Semantics, StatedMemory, WaveSetup};
use self::survey::Survey;
use crate::guest::{Guest, Job};
use crate::{Error, Options, Program};

/// The most helpers that a lift may make. Passes add more.
const MAX_HELPERS: usize = 200;

#[derive(Default)]
pub(crate) struct Rdna2 {
    cfg: Rdna2Cfg,
    memory: StatedMemory,
    group: Option<Group>,
    /// What the last lift found in the code before it built anything.
    survey: Survey,
    /// What the last lift leaves for the passes to check.
    notes: Notes,
    /// What the passes have found out, for the next lift.
    choices: Choices,
    /// Listed once, before any fact is applied, so that facts cannot change their numbers.
    buffer_descriptors: Option<Vec<Source>>,
    /// Whether the program reads the weights at a sample or at the centroid as numbers.
    reads_displaced_weights: bool,
    /// Whether each lane has its own branches, so that the lanes need not be launched as waves.
    lanes_are_separate: bool,
}

impl Rdna2 {
    /// Returns the graph for the direct form, unless the program needs the general one.
    fn lane_graph(&self, setup: &WaveSetup, options: &Options) -> Option<LaneGraph> {
        let is_skipped =
            options.debug.skipped_passes.iter().any(|name| ["direct_form", "separate_lanes"].contains(name));
        let needs_wave =
            self.choices.needs_general_form || self.choices.launched_lanes.is_some() || setup.group.is_some();
        if is_skipped || needs_wave || setup.is_literal || !setup.traps.is_empty() {
            return None;
        }
        LaneGraph::of(setup, &self.cfg, &self.survey)
    }
}

impl Guest for Rdna2 {
    fn forget(&mut self) {
        self.choices = Choices::default();
        self.buffer_descriptors = None;
    }

    fn lift(&mut self, job: Job) -> Result<(), Error> {
        let Job { program, options, b, structurizer, module, traps, leaves_flushing, is_literal } = job;
        let mut setup = WaveSetup {
            traps,
            leaves_flushing,
            is_literal,
            is_relaxed: options.game.precision == Precision::Relaxed,
            reorders_stores: is_literal || options.is_on(AssumptionKind::ReorderedStores),
            watched: options.debug.watched(),
            ..WaveSetup::of(program, options)?
        };
        setup.semantics = Semantics::of(&program.launch, options)?;
        if setup.is_pixel() {
            let fact = options.fact(AssumptionKind::PrimitiveIdWord, 0);
            setup.primitive_id_word = fact.and_then(|word| word.try_into().ok());
        }
        self.choices.interpolation.reads_vertices |= is_literal;
        self.cfg.walk(&setup, &self.choices.targets)?;
        self.survey = Survey::of(&self.cfg.instructions, setup.lanes, &self.choices.targets);
        self.choices.observed.needs_group |= self.survey.uses_shared;
        setup.arrange_group(&self.choices.observed, options)?;
        self.group = setup.group.clone();
        let spills_rows = self.survey.uses_shared && !setup.is_compute();
        self.memory = if spills_rows { setup.memory_with_spilled_rows() } else { setup.memory };
        module.reset(setup.stage, setup.lanes);
        setup.describe_staging(module);
        module.exact_denormals = options.game.denormals == Denormals::Exact;
        module.awaits_bindings = true;
        module.assumes_group_size = setup.assumes_group_size();
        module.semantics.clone_from(&setup.semantics.locations);
        module.primitive_id_word = setup.primitive_id_word;
        if let Some(call) = self.cfg.recursive_call {
            assume(module, AssumptionKind::CallDepth, setup.call_depth);
            if options.fact(AssumptionKind::CallDepth, 0).is_none() {
                module
                    .lose(call, "no fact states the depth of a recursion, and a wave that passes the assumed one ends");
            }
        }
        let lane_graph = self.lane_graph(&setup, options);
        self.lanes_are_separate = lane_graph.is_some();
        let inputs = (&setup, &self.cfg, &self.survey, &self.choices);
        self.notes = lift::lift(inputs, lane_graph.as_ref(), structurizer, b, module)?;
        if module.helpers.len() > MAX_HELPERS {
            return Err(Error::limit("the program needs too many helper functions"));
        }
        Ok(())
    }

    fn disassemble(&mut self, program: &Program) -> Result<String, Error> {
        Ok(print::disassemble(&program.code, program.entry, setup::lanes(program)))
    }

    fn describe(&self, program: &Program, offset: u32) -> Option<String> {
        print::describe(&program.code, offset, setup::lanes(program))
    }
}
