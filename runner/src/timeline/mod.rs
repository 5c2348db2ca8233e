//! Runs a list of steps with no needless wait: the reflections alone say which pass a read must wait for.

mod pending;

use serde_json::json;
use shaderlift_compiler::Target;
use shaderlift_host::binder::Binder;
use shaderlift_host::reflection::{Access, Isa};

use self::pending::Pending;
pub(crate) use self::pending::Writes;
use crate::case::{Action, Case, Compare, Pass};
use crate::error::{Error, Result};
use crate::kernels;
use crate::memory::GuestMemory;
use crate::outcome::Outcome;
use crate::shortcut::{self, CopyDecision, Transfer};
use crate::workload::{Shader, Workload};

/// A device's queue, whose passes run in order. Each is named by the index of its step.
pub(crate) trait Queue {
    /// The target whose code it takes.
    fn target(&self) -> Target;

    /// Records a draw or dispatch, and after it the copy back of `writes`.
    fn launch(&mut self, step: usize, workload: &Workload<'_>, writes: &Writes) -> Result<()>;

    /// Records copies and fills in the same way.
    fn transfer(&mut self, step: usize, transfers: &[Transfer], writes: &Writes) -> Result<()>;

    /// Blocks until a pass has run. What it and those before it wrote is then in `guest`; their images are returned.
    fn wait(&mut self, step: usize, guest: &mut GuestMemory) -> Result<Vec<(usize, Outcome)>>;
}

/// What happened at one step.
#[derive(Debug, Default)]
pub(crate) struct StepOutcome {
    waited_for: Option<usize>,
    /// What the CPU read.
    bytes: Vec<u8>,
    /// A pass's targets, images and plan.
    pub pass: Outcome,
}

/// Runs a case's steps. `shaders` has the shaders of each step.
pub(crate) fn run(
    queue: &mut dyn Queue,
    case: &Case,
    shaders: &[Vec<Shader>],
    binder: &Binder,
    takes_shortcuts: bool,
) -> Result<Outcome> {
    let steps = case.steps.iter().map(|_| StepOutcome::default()).collect();
    let outcome = Outcome { memory: GuestMemory::new(&case.memory)?, steps, ..Outcome::default() };
    let mut runner = StepRunner { queue, binder, pending: Pending::default(), outcome, takes_shortcuts };
    for (index, (step, shaders)) in case.steps.iter().zip(shaders).enumerate() {
        match &step.action {
            Action::Pass(pass) => runner.record(index, pass, shaders)?,
            Action::Read { address, expect } => runner.read(index, *address, expect.len())?,
        }
    }
    if let Some(last) = runner.pending.last() {
        runner.wait(last)?;
    }
    Ok(runner.outcome)
}

struct StepRunner<'a> {
    queue: &'a mut dyn Queue,
    binder: &'a Binder,
    pending: Pending,
    /// Its memory is the guest CPU's view, which lags behind the device's.
    outcome: Outcome,
    takes_shortcuts: bool,
}

impl StepRunner<'_> {
    fn record(&mut self, step: usize, pass: &Pass, shaders: &[Shader]) -> Result<()> {
        let has_slots =
            |shader: &Shader| !shader.reflection.images.is_empty() || !shader.reflection.samplers.is_empty();
        if step > 0 && pass.case.isa == Isa::Rdna2 && shaders.iter().any(has_slots) {
            return Err(Error::Refused(format!("step {step} has descriptors that an earlier step may have changed")));
        }
        let mut workload = Workload::new(&pass.case, shaders, self.binder)?;
        workload.indirect = pass.indirect;
        kernels::add_to(&mut workload, self.queue.target())?;
        // Running a copy kernel costs less than waiting for its record, or for its group counts.
        let is_ready = |range| self.pending.last_writer(&range).is_none();
        let plan = if self.takes_shortcuts && pass.indirect.is_none() {
            CopyDecision::over(&workload, &self.outcome.memory, &is_ready)
        } else {
            None
        };
        let writes = match &plan {
            Some(CopyDecision { effects: Ok(effects), .. }) => {
                let transfers = shortcut::transfers(&workload.memory, effects);
                let ranges = transfers.iter().map(|transfer| workload.memory.addresses(transfer.run, &transfer.range));
                let writes = Writes { ranges: ranges.collect(), anywhere: false };
                self.queue.transfer(step, &transfers, &writes)?;
                writes
            }
            _ => {
                let writes = writes_of(&workload);
                self.queue.launch(step, &workload, &writes)?;
                writes
            }
        };
        self.pending.push(step, writes);
        self.outcome.steps[step].pass.plan = plan;
        Ok(())
    }

    fn read(&mut self, step: usize, address: u64, length: usize) -> Result<()> {
        let writer = self.pending.last_writer(&(address..address + length as u64));
        if let Some(writer) = writer {
            self.wait(writer)?;
        }
        let mut bytes = vec![0; length];
        self.outcome.memory.read(address, &mut bytes);
        self.outcome.steps[step].waited_for = writer;
        self.outcome.steps[step].bytes = bytes;
        Ok(())
    }

    fn wait(&mut self, step: usize) -> Result<()> {
        for (finished, Outcome { targets, textures, .. }) in self.queue.wait(step, &mut self.outcome.memory)? {
            let pass = &mut self.outcome.steps[finished].pass;
            pass.targets = targets;
            pass.textures = textures;
        }
        self.pending.retire(step);
        Ok(())
    }
}

fn writes_of(workload: &Workload<'_>) -> Writes {
    let mut writes = Writes::default();
    for stage in &workload.stages {
        let reflection = &stage.shader.reflection;
        let written =
            reflection.storage.iter().zip(&stage.storage).filter(|(slot, _)| slot.access.contains(Access::WRITE));
        let ranges = written.filter_map(|(_, bound)| bound.as_ref());
        writes.ranges.extend(ranges.map(|(run, range)| workload.memory.addresses(*run, range)));
        writes.anywhere |= reflection.needs.raw_access.contains(Access::WRITE);
    }
    // The runner names this buffer itself, so no slot does.
    if let Some(buffer) = workload.case.draw.as_ref().and_then(|draw| draw.state.feedback.as_ref()) {
        let start = buffer.address.0;
        writes.ranges.push(start..start + 4 * buffer.words.len() as u64 * u64::from(buffer.vertices));
    }
    writes
}

/// Each way in which the steps did not go as the case expects.
pub(crate) fn differences(case: &Case, outcomes: &[StepOutcome]) -> Vec<String> {
    let name = |step: Option<usize>| step.map_or("nothing".into(), |step| format!("step {step}"));
    let mut differences = Vec::new();
    for (index, (step, outcome)) in case.steps.iter().zip(outcomes).enumerate() {
        let mut own = match &step.action {
            Action::Pass(pass) => outcome.pass.image_differences(&pass.case),
            Action::Read { expect, .. } => Compare::Exact.difference(&outcome.bytes, expect).into_iter().collect(),
        };
        if outcome.waited_for != step.waits_for {
            own.push(format!("waited for {}, not for {}", name(outcome.waited_for), name(step.waits_for)));
        }
        differences.extend(own.into_iter().map(|difference| format!("step {index} {difference}")));
    }
    differences
}

pub(crate) fn to_json(outcomes: &[StepOutcome]) -> serde_json::Value {
    let step = |outcome: &StepOutcome| {
        let plan = outcome.pass.plan.as_ref().map(CopyDecision::to_json);
        json!({ "waited_for": outcome.waited_for, "plan": plan })
    };
    outcomes.iter().map(step).collect()
}
