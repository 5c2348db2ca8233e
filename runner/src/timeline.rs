//! Runs a list of steps with no needless wait: the hazard tracker says which pass a read must wait for.

use serde_json::json;
use shaderlift_host::binder::Binder;
use shaderlift_host::reflection::Isa;

use crate::case::{Action, Case, Compare};
use crate::error::{Error, Result};
use crate::memory::GuestMemory;
use crate::outcome::Outcome;
use crate::shortcut::CopyDecision;
use crate::workload::{Shader, Workload};

/// A device's queue. Its passes run in order, and are counted from 0.
pub(crate) trait Queue {
    /// Records a draw or dispatch as the next pass. Returns the pass that the CPU had to wait for first, if any.
    fn launch(&mut self, workload: &Workload<'_>) -> Result<Option<usize>>;

    /// Reads guest memory as the guest's CPU would. Returns the pass that it had to wait for, if any.
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<Option<usize>>;

    /// Waits for every pass. Returns the guest's memory, and each pass's images.
    fn finish(&mut self) -> Result<(GuestMemory, Vec<Outcome>)>;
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
    let mut steps: Vec<StepOutcome> = Vec::new();
    let mut step_of_pass = Vec::new();
    for (index, (step, shaders)) in case.steps.iter().zip(shaders).enumerate() {
        let mut bytes = Vec::new();
        let waited_for = match &step.action {
            Action::Pass(pass) => {
                // The case's textures are picked by the memory that it starts with.
                let has_slots = |it: &Shader| !it.reflection.images.is_empty() || !it.reflection.samplers.is_empty();
                if index > 0 && pass.case.isa == Isa::Rdna2 && shaders.iter().any(has_slots) {
                    return Err(Error::Refused(format!(
                        "step {index} has descriptors that an earlier step may have changed"
                    )));
                }
                let mut workload = Workload::new(&pass.case, shaders, binder)?;
                workload.indirect = pass.indirect;
                workload.takes_shortcuts = takes_shortcuts;
                step_of_pass.push(index);
                queue.launch(&workload)?
            }
            Action::Read { address, expect } => {
                bytes.resize(expect.len(), 0);
                queue.read(*address, &mut bytes)?
            }
        };
        steps.push(StepOutcome {
            waited_for: waited_for.map(|pass| step_of_pass[pass]),
            bytes,
            ..StepOutcome::default()
        });
    }
    let (memory, passes) = queue.finish()?;
    for (step, pass) in step_of_pass.into_iter().zip(passes) {
        steps[step].pass = pass;
    }
    Ok(Outcome { memory, steps, ..Outcome::default() })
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
