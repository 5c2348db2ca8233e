//! A case that is a list of steps over one memory: passes on the GPU, and what the guest's CPU reads between them.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Address, Bytes, Case};
use crate::error::{Error, Result};

const MAX_STEPS: usize = 256;

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub action: Action,
    /// The index of the step that the CPU must wait for here. It must wait for no other.
    pub waits_for: Option<usize>,
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    Pass(Box<Pass>),
    /// The CPU reads these bytes, or waits for a label to hold them.
    Read {
        address: u64,
        expect: Bytes,
    },
}

impl Action {
    pub fn pass(&self) -> Option<&Pass> {
        match self {
            Self::Pass(pass) => Some(pass),
            Self::Read { .. } => None,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Pass {
    /// The draw or dispatch, over the memory as it was before the first step.
    pub case: Case,
    pub indirect: Option<Indirect>,
}

/// The guest addresses from which the device takes a launch's counts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Indirect {
    /// They are in Vulkan's layout.
    pub arguments: u64,
    /// A draw's indices, of 32 bits each.
    pub indices: Option<u64>,
}

#[derive(Deserialize)]
struct Description {
    waits_for: Option<usize>,
    read: Option<Read>,
    wait: Option<Label>,
    indirect: Option<Address>,
    indices: Option<Address>,
    #[serde(flatten)]
    pass: Map<String, Value>,
}

#[derive(Deserialize)]
struct Read {
    address: Address,
    expect: Bytes,
}

#[derive(Deserialize)]
struct Label {
    address: Address,
    value: u32,
}

/// The steps of `case`, whose file is `text`.
pub(super) fn read(folder: &Path, case: &Case, text: &[u8]) -> Result<Vec<Step>> {
    let whole: Map<String, Value> = serde_json::from_slice(text).map_err(|why| Error::Case(why.to_string()))?;
    if case.step_descriptions.len() > MAX_STEPS {
        return Err(Error::Case(format!("it has more than {MAX_STEPS} steps")));
    }
    let step = |(index, description): (usize, &Value)| {
        let step = read_step(folder, case, &whole, description);
        step.map_err(|why| Error::Case(format!("step {index}: {why}")))
    };
    case.step_descriptions.iter().enumerate().map(step).collect()
}

fn read_step(
    folder: &Path,
    case: &Case,
    whole: &Map<String, Value>,
    step: &Value,
) -> std::result::Result<Step, String> {
    let Description { waits_for, read, wait, indirect, indices, mut pass } =
        Description::deserialize(step).map_err(|why| why.to_string())?;
    let action = match (read, wait, pass.contains_key("programs")) {
        (Some(Read { address, expect }), None, false) => Action::Read { address: address.0, expect },
        (None, Some(Label { address, value }), false) => {
            Action::Read { address: address.0, expect: Bytes(value.to_le_bytes().into()) }
        }
        (None, None, true) => {
            if indirect.is_some() && pass.get("draw").is_some_and(|draw| draw["state"].get("feedback").is_some()) {
                return Err(
                    "transform feedback needs the draw's count in the root block, so it cannot be indirect".into()
                );
            }
            if indices.is_some() && (indirect.is_none() || !pass.contains_key("draw")) {
                return Err("only an indirect draw takes `indices`".into());
            }
            if let (Some(_), Some(Value::Object(dispatch))) = (indirect, pass.get_mut("dispatch")) {
                dispatch.insert("groups".into(), json!([0, 0, 0]));
            }
            pass.remove("steps");
            let shared = ["format", "isa", "tags", "memory"].map(|key| whole.get_key_value(key));
            pass.extend(shared.into_iter().flatten().map(|(key, value)| (key.clone(), value.clone())));
            let own = Case::parse(folder, Value::Object(pass).to_string().as_bytes()).map_err(|why| why.to_string())?;
            if own.memory.len() != case.memory.len() {
                return Err("a step cannot launch a code object's kernel".into());
            }
            let indices = indices.map(|address| address.0);
            let indirect = indirect.map(|arguments| Indirect { arguments: arguments.0, indices });
            Action::Pass(Box::new(Pass { case: own, indirect }))
        }
        _ => return Err("it needs one of `programs`, `read` and `wait`".into()),
    };
    Ok(Step { action, waits_for })
}
