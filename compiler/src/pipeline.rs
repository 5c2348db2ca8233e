//! From a program to each target's code.

use shaderlift_host::Reflection;
use shaderlift_ir::{Builder, Module, Structurizer};
use shaderlift_passes::{self as passes, BufferTable, CopyPlan, Denormals, Options};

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
    copy_plan: CopyPlan,
    spirv: shaderlift_spirv::Emitter,
    msl: shaderlift_msl::Emitter,
}

/// The passes that all targets share, in order.
fn lower(module: &mut Module, b: &Builder, tables: &[BufferTable], options: &Options) -> Result<CopyPlan, Error> {
    check(module)?;
    passes::promote_locals(module, b);
    let copy_plan = passes::plan_copy(module);
    let evidence = passes::Evidence::gather(&module.entry);
    passes::classify_interface(module, options, &evidence);
    passes::bind_images(module, b, options, &evidence);
    passes::check_image_bounds(module, b);
    passes::fit_viewport_masks(module, b, options.viewport_masks);
    passes::bind_buffers(module, b, tables);
    passes::order_shared_exchanges(module, b);
    passes::fit_lanes(module, b, options)?;
    passes::lower_raw_memory(module, b, options)?;
    passes::avoid_idle_loads(module, b, options)?;
    passes::check_constant_bounds(module, b)?;
    passes::lower_rounding(module, b)?;
    passes::fuse_half_fma(module, b, options)?;
    module.exact_denormals = options.denormals == Denormals::Exact;
    passes::keep_denormals(module, b)?;
    passes::attend_barriers(module, b);
    check(module)?;
    Ok(copy_plan)
}

/// Builds with assertions, as the tests are, verify every module.
fn check(module: &Module) -> Result<(), Error> {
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
        let Self { guests, b, structurizer, module, .. } = self;
        let guest = guests.get(program.isa)?;
        b.clear();
        let result = guest.lift(Job { program, options, b, structurizer, module });
        let result = result.and_then(|()| lower(module, b, &guest.buffer_tables(program), options));
        self.copy_plan = result.map_err(|error| guests.explain(program, error))?;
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
        let (program, options, reflection) = (self.program, self.options, self.reflection());
        let Translator { guests, b, module, spirv, msl, .. } = &mut *self.translator;
        let translation = reflection.and_then(|mut reflection| {
            let code = match target {
                Target::Spirv => spirv
                    .emit(module, &mut reflection)
                    .map_err(|error| Error::new(error.to_string()).at(error.offset))?,
                Target::Msl => crate::metal::emit(msl, module, b, options, &mut reflection)?,
            };
            Ok(Translation { code, reflection })
        });
        translation.map_err(|error| guests.explain(program, error))
    }
}
