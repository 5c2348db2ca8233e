//! What a Vulkan device would refuse of a library, and why. It needs only the device's description.

use shaderlift_host::Reflection;
use shaderlift_host::device::DeviceDescription;
use shaderlift_host::reflection::DecodeError;

/// Why the SPIR-V with this stored reflection would not run on `device`, or `None` if it would.
pub fn refusal(device: &DeviceDescription, reflection: &[u8]) -> Result<Option<String>, DecodeError> {
    let reflection = Reflection::decode(reflection)?;
    let shortfall = device.admit(&reflection).err();
    Ok(shortfall.map(|shortfall| format!("the {} shader needs {shortfall}", reflection.stage)))
}
