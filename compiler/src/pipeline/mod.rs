//! From a program to each target's code. `table.rs` lists the passes in between.

mod compilation;
mod table;

use std::borrow::Cow;
use std::collections::BTreeMap;

use shaderlift_backend::{Emit, legalize_in_place};
use shaderlift_host::Reflection;
use shaderlift_host::library::Key;
use shaderlift_ir::{Builder, Listing, Module, ParseError, Structurizer};
use shaderlift_passes::copy_plan::CopyPlan;
use shaderlift_passes::resources::Evidence;
use shaderlift_passes::{Host, Options, PassMonitor, reflect};

use self::compilation::PassResult;
pub(crate) use self::compilation::{Compilation, Outcome};
pub use self::table::optional_passes;
use crate::guest::{Family, Guests};
use crate::{Error, Program, Target};

/// One target's result. The code lies in the translator, until its next use.
#[derive(Debug)]
pub struct Translation<'a> {
    /// SPIR-V in little-endian words, or MSL in UTF-8.
    pub code: &'a [u8],
    /// What a host must know to run the code.
    pub reflection: Reflection,
}

/// The compiler. It keeps its memory from shader to shader, so each thread should have one and reuse it.
#[derive(Default)]
pub struct Translator {
    guests: Guests,
    b: Builder,
    structurizer: Structurizer,
    module: Module,
    serves: Serves,
    /// The module before it was fitted to a host, if another target will probably need that.
    unfitted: Option<Module>,
    copy_plan: CopyPlan,
    emitters: BTreeMap<Target, Box<dyn Emit>>,
}

/// The targets whose hosts the translator's module was made for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Serves {
    #[default]
    None,
    Only(Target),
    All,
}

impl Translator {
    /// A translator that has allocated nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Decodes a program and runs the passes that all targets share, for the Vulkan host.
    pub fn lift<'a>(&'a mut self, program: &'a Program, options: &'a Options) -> Result<Lifted<'a>, Error> {
        self.lift_for(Target::Spirv, program, options, &mut PassMonitor::default())
    }

    /// As [`Self::lift`], for the host of any target, and for someone who may want to see each pass.
    pub fn lift_for<'a>(
        &'a mut self,
        target: Target,
        program: &'a Program,
        options: &'a Options,
        monitor: &mut PassMonitor,
    ) -> Result<Lifted<'a>, Error> {
        self.unfitted = None;
        self.run_shared_passes(target, program, options, monitor)?;
        Ok(Lifted { translator: self, program, options, last_target: None })
    }

    fn run_shared_passes(
        &mut self,
        target: Target,
        program: &Program,
        options: &Options,
        monitor: &mut PassMonitor,
    ) -> Result<(), Error> {
        let own_host = target.backend().host(options);
        let all_hosts = Target::ALL.map(|target| target.backend().host(options));
        let mut compilation = Compilation {
            program,
            options,
            host: Host::new(&own_host, &all_hosts),
            b: &self.b,
            module: &mut self.module,
            structurizer: &mut self.structurizer,
            guests: &mut self.guests,
            family: Family::of(program)?,
            is_literal: false,
            traps: Vec::new(),
            evidence: Evidence::default(),
            copy_plan: CopyPlan::default(),
        };
        let lifted = match self.unfitted.take() {
            Some(unfitted) => {
                *compilation.module = unfitted;
                compilation.copy_plan = std::mem::take(&mut self.copy_plan);
                compilation.b.clear();
                Ok(())
            }
            None => compilation.run(monitor).inspect(|()| {
                self.unfitted = compilation.is_worth_saving().then(|| compilation.module.clone());
            }),
        };
        let result = lifted.and_then(|()| compilation.fit_to_host(monitor));
        self.serves = match result {
            Ok(()) if compilation.host.is_target_independent() => Serves::All,
            Ok(()) => Serves::Only(target),
            Err(_) => Serves::None,
        };
        self.copy_plan = compilation.copy_plan;
        result.map_err(|error| self.guests.explain(program, error))?;
        self.add_listing(program, options)
    }

    /// Lifts a program instruction by instruction, as a reference that the interpreter runs and no target can emit.
    ///
    /// No pass rewrites the module, and the lifter recognises no idioms. Memory is reached by guest addresses, and images
    /// by their handles or descriptors. RDNA2's EXEC keeps its general form. Each guest instruction reports that it was
    /// [reached](shaderlift_ir::Report::Reached).
    pub fn lift_literally(&mut self, program: &Program, options: &Options) -> Result<Module, Error> {
        let options = &Options { debug: Default::default(), ..options.clone() };
        let mut module = Module::default();
        let mut compilation = Compilation {
            program,
            options,
            host: Host::new(&options.host, &[]),
            b: &self.b,
            module: &mut module,
            structurizer: &mut self.structurizer,
            guests: &mut self.guests,
            family: Family::of(program)?,
            is_literal: true,
            traps: Vec::new(),
            evidence: Evidence::default(),
            copy_plan: CopyPlan::default(),
        };
        let lifted = compilation.run_front_end(&mut PassMonitor::default());
        lifted.map_err(|error| self.guests.explain(program, error))?;
        Ok(module)
    }

    /// Takes the text of a module that has been through the passes, in place of the program's own translation.
    pub fn substitute<'a>(
        &'a mut self,
        text: &str,
        program: &'a Program,
        options: &'a Options,
    ) -> Result<Lifted<'a>, Error> {
        self.module = text.parse().map_err(|error: ParseError| Error::invalid(error.to_string()))?;
        self.copy_plan = CopyPlan::default();
        self.b.clear();
        self.serves = Serves::All;
        self.add_listing(program, options)?;
        Ok(Lifted { translator: self, program, options, last_target: None })
    }

    fn add_listing(&mut self, program: &Program, options: &Options) -> Result<(), Error> {
        if options.debug.listing {
            let name = Key(options.debug.key).to_string();
            self.module.listing = Some(Listing::new(name, self.disassemble(program)?));
        }
        Ok(())
    }

    /// The guest instruction at an offset as text, if there is one.
    pub fn describe(&mut self, program: &Program, offset: u32) -> Option<String> {
        self.guests.get(Family::of(program).ok()?).describe(program, offset)
    }

    /// The guest code as text.
    pub fn disassemble(&mut self, program: &Program) -> Result<String, Error> {
        self.guests.get(Family::of(program)?).disassemble(program)
    }
}

/// A shader that is ready for any target.
pub struct Lifted<'a> {
    translator: &'a mut Translator,
    program: &'a Program,
    options: &'a Options,
    last_target: Option<Target>,
}

impl Lifted<'_> {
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
        if ![Serves::All, Serves::Only(target)].contains(&self.translator.serves) {
            self.translator.run_shared_passes(target, self.program, self.options, monitor)?;
        }
        let reflection = self.reflection();
        let Translator { guests, b, module, serves, emitters, .. } = &mut *self.translator;
        let emitter = emitters.entry(target).or_insert_with(|| target.backend().emitter());
        let is_last = self.last_target == Some(target);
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
