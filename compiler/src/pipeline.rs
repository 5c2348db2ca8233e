//! From a program to each target's code.

use shaderlift_host::Reflection;
use shaderlift_host::library::Key;
use shaderlift_ir::{Builder, Listing, Module, ParseError, Structurizer};
use shaderlift_passes::{self as passes, CopyPlan, Denormals, OptionalPass, Options};

use crate::guest::{Guest, Guests, Job};
use crate::traps::lift_with_traps;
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
    copy_plan: CopyPlan,
    spirv: shaderlift_spirv::Emitter,
    msl: shaderlift_msl::Emitter,
}

/// Is shown the module after each step, with that step's name.
pub type Observer<'a> = &'a mut dyn FnMut(&str, &Module);

/// The passes that all targets share, in order.
fn lower(
    module: &mut Module,
    b: &Builder,
    guest: &dyn Guest,
    program: &Program,
    options: &Options,
    observe: Observer,
) -> Result<CopyPlan, Error> {
    macro_rules! run {
        ($pass:ident($($argument:expr),*)) => {{
            let result = passes::$pass(module, b, $($argument),*);
            observe(stringify!($pass), module);
            result
        }};
    }
    let keeps = |pass| options.probes.keeps(pass);
    check(module)?;
    observe("lift", module);
    if keeps(OptionalPass::PromoteLocals) {
        run!(promote_locals());
    }
    let copy_plan = if keeps(OptionalPass::PlanCopy) { passes::plan_copy(module) } else { CopyPlan::default() };
    let evidence = passes::Evidence::gather(&module.entry);
    passes::classify_interface(module, options, &evidence);
    run!(bind_images(options, &evidence));
    run!(check_image_bounds());
    run!(fit_viewport_masks(options.viewport_masks));
    if keeps(OptionalPass::BindBuffers) {
        run!(bind_buffers(&guest.buffer_tables(program)));
    }
    run!(cap_loops(options));
    run!(show_probes(options))?;
    run!(log_probes(options))?;
    run!(drop_covered_fences());
    run!(order_shared_exchanges());
    guest.run_late_passes(module, b, options);
    observe("late_passes", module);
    run!(fit_lanes(options))?;
    run!(lower_raw_memory(options))?;
    run!(avoid_idle_loads(options))?;
    run!(check_constant_bounds());
    run!(apply_draw_state(options))?;
    run!(lower_rounding())?;
    run!(fuse_half_fma(options))?;
    module.exact_denormals = options.denormals == Denormals::Exact;
    run!(keep_denormals())?;
    run!(attend_barriers());
    check(module)?;
    Ok(copy_plan)
}

/// Builds with assertions, as the tests are, verify every module.
pub(crate) fn check(module: &Module) -> Result<(), Error> {
    if cfg!(debug_assertions) {
        shaderlift_ir::verify(module).map_err(|error| Error::new(format!("internal error: {error}")))?;
    }
    Ok(())
}

impl Translator {
    pub fn new() -> Self {
        Self::default()
    }

    /// Decodes a program and runs the passes that all targets share.
    pub fn lift<'a>(&'a mut self, program: &'a Program, options: &'a Options) -> Result<Lifted<'a>, Error> {
        self.lift_observed(program, options, &mut |_, _| {})
    }

    /// As [`Self::lift`], for someone who wants to see the IR on its way.
    pub fn lift_observed<'a>(
        &'a mut self,
        program: &'a Program,
        options: &'a Options,
        observe: Observer,
    ) -> Result<Lifted<'a>, Error> {
        let Self { guests, b, structurizer, module, .. } = self;
        let guest = guests.get(program.isa)?;
        b.clear();
        let job = Job { program, options, b, structurizer, module, traps: &[] };
        let result = if options.probes.traps { lift_with_traps(guest, job) } else { guest.lift(job) };
        let result = result.and_then(|()| lower(module, b, guest, program, options, observe));
        self.copy_plan = result.map_err(|error| guests.explain(program, error))?;
        self.lifted(program, options)
    }

    /// Takes the text of a module that has been through the passes, in place of the program's own translation.
    pub fn substitute<'a>(
        &'a mut self,
        text: &str,
        program: &'a Program,
        options: &'a Options,
    ) -> Result<Lifted<'a>, Error> {
        self.module = text.parse().map_err(|error: ParseError| Error::new(error.to_string()))?;
        self.copy_plan = CopyPlan::default();
        self.b.clear();
        self.lifted(program, options)
    }

    fn lifted<'a>(&'a mut self, program: &'a Program, options: &'a Options) -> Result<Lifted<'a>, Error> {
        if options.probes.debug {
            let name = Key(options.probes.key).to_string();
            self.module.listing = Some(Listing::new(name, self.disassemble(program)?));
        }
        Ok(Lifted { translator: self, program, options })
    }

    /// The guest code as text.
    pub fn disassemble(&mut self, program: &Program) -> Result<String, Error> {
        self.guests.get(program.isa)?.disassemble(program)
    }
}

/// A shader that is ready for any target.
pub struct Lifted<'a> {
    translator: &'a mut Translator,
    program: &'a Program,
    options: &'a Options,
}

impl Lifted<'_> {
    /// The IR, which the interpreter runs and whose `Display` is the text form.
    pub fn module(&self) -> &Module {
        &self.translator.module
    }

    /// The reflection of [`Self::module`]. A target's own adds the features that its code needs.
    pub fn reflection(&self) -> Result<Reflection, Error> {
        let mut reflection = passes::reflect(self.module(), self.program.isa, self.options)?;
        CopyPlan { kernel: reflection.kernel, steps: reflection.copy_plan } = self.translator.copy_plan.clone();
        Ok(reflection)
    }

    pub fn emit(&mut self, target: Target) -> Result<Translation<'_>, Error> {
        let program = self.program;
        let options = self.options;
        let reflection = self.reflection();
        let Translator { guests, b, module, spirv, msl, .. } = &mut *self.translator;
        let translation = reflection.and_then(|mut reflection| {
            let code = match target {
                Target::Spirv => {
                    let limit = options.max_shared_bytes;
                    let mut fitted = (module.shared_bytes > limit && module.meshing.is_none()).then(|| module.clone());
                    if let Some(fitted) = &mut fitted {
                        reflection.launch.scratch_bytes = passes::spill_shared(fitted, b, limit)?;
                        reflection.launch.shared_bytes = 0;
                    }
                    let code = spirv.emit(fitted.as_ref().unwrap_or(module), &mut reflection);
                    code.map_err(|error| Error::new(error.to_string()).at(error.offset))?
                }
                Target::Msl => crate::metal::emit(msl, module, b, options, &mut reflection)?,
            };
            Ok(Translation { code, reflection })
        });
        translation.map_err(|error| guests.explain(program, error))
    }
}
