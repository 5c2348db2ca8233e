//! What a dispatch's copy plan said, for a dump.

use serde_json::json;
use shaderlift_host::copy::{Decline, Effect};
use shaderlift_host::pipeline::Bound;
use shaderlift_host::reflection::Kernel;

use crate::workload::Workload;

/// What a dispatch's plan says.
#[derive(Debug)]
pub(crate) struct CopyDecision {
    kernel: Kernel,
    effects: Result<Vec<Effect>, Decline>,
}

impl CopyDecision {
    /// `None` if the binder did not ask the plan.
    pub fn of(workload: &Workload<'_>, bound: &Bound) -> Option<Self> {
        let effects = match bound.declined {
            Some(why) => Err(why),
            None if bound.commands.is_empty() && workload.case.dispatch.is_some() => Ok(bound.effects.clone()),
            None => return None,
        };
        Some(Self { kernel: workload.stages.first()?.shader.reflection.kernel, effects })
    }

    pub fn to_json(&self) -> serde_json::Value {
        let describe = |effect: &Effect| match *effect {
            Effect::Copy { from, to, bytes } => {
                json!({ "copy": { "from": format!("{from:#x}"), "to": format!("{to:#x}"), "bytes": bytes } })
            }
            Effect::Fill { to, bytes, pattern } => {
                let pattern = hex::encode(pattern.as_bytes());
                json!({ "fill": { "to": format!("{to:#x}"), "bytes": bytes, "pattern": pattern } })
            }
            _ => json!({ "unknown": format!("{effect:?}") }),
        };
        let effects = self.effects.as_ref().ok().map(|effects| effects.iter().map(describe).collect::<Vec<_>>());
        json!({ "kernel": self.kernel.name(), "effect": effects, "declined": self.effects.as_ref().err().map(Decline::to_string) })
    }
}
