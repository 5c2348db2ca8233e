//! A row of the table of passes, and what happens around each. The table is the compiler's `pipeline/table.rs`.

use std::time::{Duration, Instant};

use shaderlift_ir::{Module, verify};

use crate::{Error, Options};

/// One pass. `Run` is a function pointer whose argument depends on where in the pipeline the pass stands.
pub struct Pass<Run> {
    /// What `--after` and `--timings` call it.
    pub name: &'static str,
    /// What `skip_pass` calls it, if it is optional. Without an optional pass a shader may be slower or need more of
    /// its host, but it means the same.
    pub skip_name: Option<&'static str>,
    /// Whether the pass has anything to do.
    pub condition: fn(&Module, &Options) -> bool,
    /// The pass itself.
    pub run: Run,
}

impl<Run: Copy> Pass<Run> {
    /// A pass that always runs.
    pub const fn new(name: &'static str, run: Run) -> Self {
        Self { name, skip_name: None, condition: |_, _| true, run }
    }

    /// Lets `skip_pass` leave the pass out.
    pub const fn optional(self) -> Self {
        let name = self.name;
        self.skipped_with(name)
    }

    /// Leaves the pass out whenever `skip_pass` names another.
    pub const fn skipped_with(mut self, name: &'static str) -> Self {
        self.skip_name = Some(name);
        self
    }

    /// Runs the pass only where `condition` holds.
    pub const fn when(mut self, condition: fn(&Module, &Options) -> bool) -> Self {
        self.condition = condition;
        self
    }

    /// Whether the pass is to run on this module.
    #[inline]
    pub fn applies(&self, module: &Module, options: &Options) -> bool {
        let is_skipped = self.skip_name.is_some_and(|name| options.debug.skipped_passes.contains(&name));
        !is_skipped && (self.condition)(module, options)
    }
}

/// What an [`Observer`] is shown after each pass.
pub struct PassReport<'a> {
    /// The pass's name.
    pub name: &'static str,
    /// The module as the pass left it.
    pub module: &'a Module,
    /// How long the pass took.
    pub elapsed: Duration,
}

/// Someone who wants to see the IR on its way.
pub type Observer<'a> = &'a mut dyn FnMut(&PassReport);

/// Does what happens around every pass: timing it, showing its result and, in builds with assertions, verifying that.
#[derive(Default)]
pub struct PassMonitor<'a> {
    observer: Option<Observer<'a>>,
    started: Option<Instant>,
    verified_revision: Option<u32>,
}

impl<'a> PassMonitor<'a> {
    /// A monitor that reports to `observer`. The default one reads no clock.
    pub fn observed_by(observer: Observer<'a>) -> Self {
        Self { observer: Some(observer), ..Self::default() }
    }

    /// Call this before a pass.
    #[inline]
    pub fn begin(&mut self) {
        self.started = self.observer.is_some().then(Instant::now);
    }

    /// Call this after a pass that succeeded.
    #[inline]
    pub fn end(&mut self, name: &'static str, module: &Module) -> Result<(), Error> {
        if let (Some(observer), Some(started)) = (&mut self.observer, self.started) {
            observer(&PassReport { name, module, elapsed: started.elapsed() });
        }
        if cfg!(debug_assertions) && self.verified_revision != Some(module.revision()) {
            verify(module).map_err(|error| Error::internal(format!("after {name}: {error}")))?;
            self.verified_revision = Some(module.revision());
        }
        Ok(())
    }
}
