//! From a program to each target's code. `table.rs` lists the passes in between.

mod compilation;
mod lifted;
mod table;

use std::collections::BTreeMap;

use shaderlift_backend::Emit;
use shaderlift_host::library::Key;
use shaderlift_ir::{Builder, Listing, Module, ParseError, Structurizer};
use shaderlift_passes::copy_plan::CopyPlan;
use shaderlift_passes::resources::Evidence;
use shaderlift_passes::{Host, Options, PassMonitor};

use self::compilation::PassResult;
pub(crate) use self::compilation::{Compilation, Outcome};
pub use self::lifted::{Lifted, Translation};
pub use self::table::optional_passes;
use crate::guest::{Family, Guests};
use crate::{Error, Program, Target};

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
        let input_guess = self.guests.nvidia.input_guess.filter(|_| matches!(Family::of(program), Ok(Family::Nvidia)));
        Ok(Lifted::new(self, program, options, input_guess))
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
        Ok(Lifted::new(self, program, options, None))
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
