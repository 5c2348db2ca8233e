//! From a lifted shader to each target's code.

use std::borrow::Cow;

use shaderlift_backend::legalize_in_place;
use shaderlift_host::Reflection;
use shaderlift_host::reflection::{Assumption, AssumptionKind};
use shaderlift_ir::{Module, Primitive, Stage};
use shaderlift_passes::{Options, PassMonitor, host_primitive, reflect};

use super::{Serves, Translator};
use crate::nvidia::input_primitive::InputGuess;
use crate::{Error, Program, Target};

/// One target's result. The code lies in the translator, until its next use.
#[derive(Debug)]
pub struct Translation<'a> {
    /// SPIR-V in little-endian words, or MSL in UTF-8.
    pub code: &'a [u8],
    /// What a host must know to run the code.
    pub reflection: Reflection,
}

/// A shader that is ready for any target.
pub struct Lifted<'a> {
    translator: &'a mut Translator,
    program: &'a Program,
    options: &'a Options,
    input_guess: Option<InputGuess>,
    last_target: Option<Target>,
}

impl<'a> Lifted<'a> {
    pub(super) fn new(
        translator: &'a mut Translator,
        program: &'a Program,
        options: &'a Options,
        input_guess: Option<InputGuess>,
    ) -> Self {
        Self { translator, program, options, input_guess, last_target: None }
    }

    /// The IR, which the interpreter runs and whose `Display` is the text form.
    pub fn module(&self) -> &Module {
        &self.translator.module
    }

    /// The reflection of [`Self::module`]. A target's own adds the features that its code needs.
    pub fn reflection(&self) -> Result<Reflection, Error> {
        let mut reflection = reflect(self.module(), self.program.launch.isa, self.options)?;
        reflection.kernel = self.translator.copy_plan.kernel;
        reflection.copy_plan = self.translator.copy_plan.steps.clone();
        Ok(reflection)
    }

    /// Promises that the module is not used after this target is emitted, so that its passes need no copy.
    pub fn end_with(&mut self, target: Target) {
        self.last_target = Some(target);
    }

    /// Runs a target's own passes, and writes its code. If the module depends on something in which that target's host
    /// differs, the shared passes first run again.
    pub fn emit(&mut self, target: Target) -> Result<Translation<'_>, Error> {
        self.emit_monitored(target, &mut PassMonitor::default())
    }

    /// As [`Self::emit`], for someone who wants to see each pass. The emitter is reported as the pass `emit`.
    pub fn emit_monitored(&mut self, target: Target, monitor: &mut PassMonitor) -> Result<Translation<'_>, Error> {
        self.make_for(target, monitor)?;
        self.set_input_primitive(self.input_guess.map(|guess| guess.likeliest));
        self.write(target, self.last_target == Some(target), monitor)
    }

    /// The input primitives that an NVIDIA geometry shader may have been written for, besides the one that was guessed.
    /// There is none if a fact or the launch gives the primitive.
    pub fn other_input_primitives(&self) -> Vec<Primitive> {
        self.input_guess.into_iter().flat_map(InputGuess::alternatives).collect()
    }

    /// As [`Self::emit`], for one of [`Self::other_input_primitives`]. Few shaders need to be lifted again for that.
    ///
    /// Afterwards [`Self::module`] and [`Self::reflection`] describe no particular form, until the next [`Self::emit`].
    pub fn emit_for_input(&mut self, target: Target, primitive: Primitive) -> Result<Translation<'_>, Error> {
        let monitor = &mut PassMonitor::default();
        if self.input_guess.is_some_and(|guess| !guess.shapes_code) {
            self.make_for(target, monitor)?;
            self.set_input_primitive(Some(primitive));
            return self.write(target, false, monitor);
        }
        let mut options = self.options.clone();
        options.game.facts.push(Assumption::new(AssumptionKind::InputPrimitive, 0, host_primitive(primitive) as u32));
        // What is saved before this lift is not for it, and what it saves is for no later one.
        self.translator.unfitted = None;
        let lifted = self.translator.run_shared_passes(target, self.program, &options, monitor);
        self.translator.unfitted = None;
        lifted?;
        self.write(target, true, monitor)
    }

    /// Runs the shared passes again, unless the module already serves the target.
    fn make_for(&mut self, target: Target, monitor: &mut PassMonitor) -> Result<(), Error> {
        if [Serves::All, Serves::Only(target)].contains(&self.translator.serves) {
            return Ok(());
        }
        self.translator.run_shared_passes(target, self.program, self.options, monitor)
    }

    fn set_input_primitive(&mut self, primitive: Option<Primitive>) {
        if let (Stage::Geometry(geometry), Some(primitive)) = (&mut self.translator.module.stage, primitive) {
            geometry.input = primitive;
        }
    }

    /// Legalizes the module and emits it. If this `is_last` use of the module, it is changed in place.
    fn write(&mut self, target: Target, is_last: bool, monitor: &mut PassMonitor) -> Result<Translation<'_>, Error> {
        let reflection = self.reflection();
        let Translator { guests, b, module, serves, emitters, .. } = &mut *self.translator;
        let emitter = emitters.entry(target).or_insert_with(|| target.backend().emitter());
        let mut legal = if is_last { Cow::Owned(std::mem::take(module)) } else { Cow::Borrowed(&*module) };
        let translation = reflection.and_then(|mut reflection| {
            legalize_in_place(target.backend(), &mut legal, b, self.options, &mut reflection, monitor)?;
            monitor.begin();
            let code = emitter.emit(&legal, self.options, &mut reflection)?;
            monitor.end("emit", &legal)?;
            Ok(Translation { code, reflection })
        });
        if is_last {
            // Only its memory is of use now.
            *module = legal.into_owned();
            *serves = Serves::None;
        }
        translation.map_err(|error| guests.explain(self.program, error))
    }
}
