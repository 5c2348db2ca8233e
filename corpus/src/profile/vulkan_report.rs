//! Reads a device's report in the Vulkan Profiles format, as `vulkaninfo --json` and vulkan.gpuinfo.org write it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};
use shaderlift_host::Stage;
use shaderlift_host::device::{DeviceDescription, Driver, Independence, stage_bit};

/// The enumerants and flags that a description holds.
///
/// `VK_SHADER_STAGE_ALL` and `VK_SHADER_STAGE_ALL_GRAPHICS` are left out on purpose. Some reports list them as soon as one
/// of their bits is set.
const CONSTANTS: &[(&str, u32)] = &[
    ("VK_DRIVER_ID_NVIDIA_PROPRIETARY", Driver::Nvidia as u32),
    ("VK_DRIVER_ID_MESA_LLVMPIPE", Driver::Lavapipe as u32),
    ("VK_DRIVER_ID_MOLTENVK", Driver::MoltenVk as u32),
    ("VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL", Independence::All as u32),
    ("VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE", Independence::None as u32),
    ("VK_SHADER_STAGE_VERTEX_BIT", stage_bit(Stage::Vertex)),
    ("VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT", stage_bit(Stage::TessControl)),
    ("VK_SHADER_STAGE_TESSELLATION_EVALUATION_BIT", stage_bit(Stage::TessEval)),
    ("VK_SHADER_STAGE_GEOMETRY_BIT", stage_bit(Stage::Geometry)),
    ("VK_SHADER_STAGE_FRAGMENT_BIT", stage_bit(Stage::Fragment)),
    ("VK_SHADER_STAGE_COMPUTE_BIT", stage_bit(Stage::Compute)),
    ("VK_SHADER_STAGE_TASK_BIT", stage_bit(Stage::Task)),
    ("VK_SHADER_STAGE_MESH_BIT", stage_bit(Stage::Mesh)),
    ("VK_SUBGROUP_FEATURE_VOTE_BIT", 0x02),
    ("VK_SUBGROUP_FEATURE_ARITHMETIC_BIT", 0x04),
    ("VK_SUBGROUP_FEATURE_BALLOT_BIT", 0x08),
    ("VK_SUBGROUP_FEATURE_SHUFFLE_BIT", 0x10),
    ("VK_SUBGROUP_FEATURE_QUAD_BIT", 0x80),
];

#[derive(Deserialize)]
struct Report {
    capabilities: BTreeMap<String, Capabilities>,
    profiles: BTreeMap<String, Profile>,
}

#[derive(Deserialize)]
struct Profile {
    /// Each is the name of a block of capabilities, or a list of alternatives, which promises none of them.
    capabilities: Vec<Value>,
}

/// Features and properties are grouped by the name of their structure.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Capabilities {
    extensions: Map<String, Value>,
    features: BTreeMap<String, Map<String, Value>>,
    properties: BTreeMap<String, Map<String, Value>>,
}

pub(super) fn parse(json: &str) -> Result<DeviceDescription, String> {
    let report: Report =
        serde_json::from_str(json).map_err(|why| format!("it is not a report of `vulkaninfo --json`: {why}"))?;
    let [profile] = report.profiles.values().collect::<Vec<_>>()[..] else {
        return Err(format!("it holds {} profiles, and a host is one device", report.profiles.len()));
    };
    let mut description = DeviceDescription::default();
    for name in profile.capabilities.iter().filter_map(Value::as_str) {
        let block = report.capabilities.get(name).ok_or_else(|| format!("it lacks the capabilities {name:?}"))?;
        for extension in block.extensions.keys() {
            description.set(extension, 1);
        }
        // The structures of `VK_NV_mesh_shader` reuse the names of `VK_EXT_mesh_shader`'s members, with other values.
        for (_, members) in block.features.iter().chain(&block.properties).filter(|(name, _)| !name.ends_with("NV")) {
            state_members(&mut description, members);
        }
    }
    Ok(description)
}

/// The JSON parser limits the depth.
fn state_members(description: &mut DeviceDescription, members: &Map<String, Value>) {
    for (name, value) in members {
        match value {
            Value::Object(inner) => state_members(description, inner),
            Value::Array(flags) if flags.iter().all(Value::is_string) => {
                description.set(name, flags.iter().fold(0, |mask, flag| mask | number(flag)));
            }
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    description.set(&format!("{name}[{index}]"), number(item));
                }
            }
            scalar => {
                description.set(name, number(scalar));
            }
        }
    }
}

fn number(value: &Value) -> u32 {
    match value {
        Value::Bool(is_set) => u32::from(*is_set),
        Value::Number(number) => number.as_u64().map_or(0, |number| u32::try_from(number).unwrap_or(u32::MAX)),
        Value::String(name) => {
            let name = name.trim_end_matches("_EXT").trim_end_matches("_KHR").trim_end_matches("_NV");
            CONSTANTS.iter().find(|(known, _)| *known == name).map_or(0, |(_, value)| *value)
        }
        _ => 0,
    }
}
