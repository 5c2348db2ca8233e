//! Takes one program through the table of passes.

use shaderlift_ir::{Builder, Module, Structurizer, Type};
use shaderlift_passes::copy_plan::CopyPlan;
use shaderlift_passes::resources::Evidence;
use shaderlift_passes::{Cause, Denormals, Host, Options, PassMonitor, subgroup};

use super::table::{FRONT_END, HOST_FITTING, LITERAL, MIDDLE_END, Row};
use crate::guest::{Family, Guests, Job};
use crate::{Error, Program, limits};

/// Each level of RDNA2's calls takes one lift.
const MAX_LIFTS: usize = 24;
/// Each trap costs a run of the front end. Code with more is not code.
const MAX_TRAPS: usize = 256;

/// What a pass of the table works on.
pub(crate) struct Compilation<'a> {
    pub program: &'a Program,
    pub options: &'a Options,
    pub host: Host<'a>,
    pub b: &'a Builder,
    pub module: &'a mut Module,
    pub structurizer: &'a mut Structurizer,
    /// Each guest keeps here what its lifter and its passes tell each other.
    pub guests: &'a mut Guests,
    pub family: Family,
    /// Whether this is a [literal lift](super::Translator::lift_literally).
    pub is_literal: bool,
    /// The offsets of the instructions that `unsupported = trap` has replaced so far.
    pub traps: Vec<u32>,
    /// From `classify_interface`, for `bind_images`.
    pub evidence: Evidence,
    /// From `plan_copy`, for the reflection.
    pub copy_plan: CopyPlan,
}

/// What a pass asks to happen next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// Run the next pass.
    Continue,
    /// The lifted program disproves something that the lifter assumed. The guest has noted what, and must lift again.
    LiftAgain,
}

/// What the body of a row may return.
pub(super) trait PassResult {
    fn into_outcome(self) -> Result<Outcome, Error>;
}

impl PassResult for () {
    fn into_outcome(self) -> Result<Outcome, Error> {
        Ok(Outcome::Continue)
    }
}

impl PassResult for Outcome {
    fn into_outcome(self) -> Result<Outcome, Error> {
        Ok(self)
    }
}

impl<T: PassResult> PassResult for Result<T, Error> {
    fn into_outcome(self) -> Result<Outcome, Error> {
        self?.into_outcome()
    }
}

impl Compilation<'_> {
    /// Lifts the program, and runs the shared passes that come before [`Self::fit_to_host`].
    pub(super) fn run(&mut self, monitor: &mut PassMonitor) -> Result<(), Error> {
        let mut trap_losses = Vec::new();
        while let Err(error) = self.run_front_end(monitor) {
            let Some(offset) = self.trap_for(&error) else { return Err(error) };
            self.traps.push(offset);
            trap_losses.push((offset, format!("an invocation ends where it meets this: {}", error.cause())));
        }
        for (offset, loss) in trap_losses {
            self.module.lose(offset, loss);
        }
        self.run_rows(MIDDLE_END, monitor)?;
        Ok(())
    }

    /// Runs the rest of the shared passes.
    pub(super) fn fit_to_host(&mut self, monitor: &mut PassMonitor) -> Result<(), Error> {
        self.run_rows(HOST_FITTING, monitor).map(|_| ())
    }

    /// Whether the module is the same for every host so far, and is likely to differ once it is fitted to one.
    pub(super) fn is_worth_saving(&self) -> bool {
        let has_doubles = self.module.functions().any(|function| function.makes(Type::F64));
        (has_doubles || subgroup::crosses_lanes(self.module)) && self.host.is_target_independent()
    }

    pub(super) fn run_front_end(&mut self, monitor: &mut PassMonitor) -> Result<(), Error> {
        let rows = if self.is_literal { LITERAL } else { FRONT_END };
        self.b.clear();
        self.guests.get(self.family).forget();
        for _ in 0..MAX_LIFTS {
            if self.run_rows(rows, monitor)? == Outcome::Continue {
                return Ok(());
            }
        }
        Err(Error::limit("the program's calls and computed jumps nest too deeply"))
    }

    fn run_rows(&mut self, rows: &[Row], monitor: &mut PassMonitor) -> Result<Outcome, Error> {
        for (family, pass) in rows {
            if family.is_some_and(|family| family != self.family) || !pass.applies(self.module, self.options) {
                continue;
            }
            monitor.begin();
            if (pass.run)(self)? == Outcome::LiftAgain {
                return Ok(Outcome::LiftAgain);
            }
            // A pass makes a few values of one, so this keeps the next within a few times the limit.
            if self.module.entry.is_larger_than(limits::MAX_VALUES) {
                return Err(limits::too_many_values());
            }
            monitor.end(pass.name, self.module)?;
        }
        Ok(Outcome::Continue)
    }

    /// The first row of the table.
    pub(super) fn lift(&mut self) -> Result<(), Error> {
        let leaves_flushing =
            self.options.game.denormals == Denormals::Fast && self.host.ask(|host| host.flushes_operands());
        let is_literal = self.is_literal;
        let leaves_flushing = leaves_flushing && !is_literal;
        let Self { program, options, b, module, structurizer, traps, .. } = self;
        self.guests.get(self.family).lift(Job {
            program,
            options,
            b,
            structurizer,
            module,
            traps,
            leaves_flushing,
            is_literal,
        })
    }

    /// The instruction that a trap should replace, if the options ask for traps and one could cure this error.
    fn trap_for(&mut self, error: &Error) -> Option<u32> {
        let offset = error.offset()?;
        let is_curable = self.options.debug.traps
            && !matches!(error.cause(), Cause::OverLimit(_) | Cause::Internal(_))
            && self.traps.len() < MAX_TRAPS
            && !self.traps.contains(&offset)
            && self.guests.get(self.family).describe(self.program, offset).is_some();
        is_curable.then_some(offset)
    }
}
