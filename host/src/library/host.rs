//! The part of a library's stamp that says what its SPIR-V assumes of the host.

use crate::device::DeviceDescription;

const DEVICE: &str = "device";
const KEY: &str = "key";

/// What a build was told of its Vulkan host. The default stands for desktop GPUs and the Steam Deck.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AssumedHost {
    /// The description that the profile's `host` gave, if it gave one.
    pub device: Option<DeviceDescription>,
    /// The single profile keys that changed something over that description, each as `KEY=VALUE`.
    ///
    /// They are the user's word, and no reflection lists them as needs. So nothing can check them against a device.
    pub keys: Vec<String>,
}

impl AssumedHost {
    /// The stored form: a line for each value of the description, and then one for each key.
    #[doc(hidden)]
    pub fn encode(&self) -> String {
        let values = self.device.iter().flat_map(DeviceDescription::values);
        let values = values.map(|(name, value)| format!("{DEVICE} {name}={value}\n"));
        values.chain(self.keys.iter().map(|key| format!("{KEY} {key}\n"))).collect()
    }

    /// Skips what a later release may add.
    pub(super) fn decode(text: &str) -> Self {
        let mut host = Self::default();
        for (kind, item) in text.lines().filter_map(|line| line.split_once(' ')) {
            if kind == KEY {
                host.keys.push(item.into());
            } else if kind == DEVICE
                && let Some((name, value)) = item.split_once('=')
                && let Ok(value) = value.parse()
            {
                host.device.get_or_insert_default().set(name, value);
            }
        }
        host
    }
}
