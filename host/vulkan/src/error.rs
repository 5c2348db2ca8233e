//! Why a call of this crate failed.

use ash::vk;
use shaderlift_host::binder::GuestImage;
use shaderlift_host::hazards::Pass;
use shaderlift_host::{Stage, library, pipeline, record};

use crate::Device;
use crate::instance::LOADER_VARIABLE;

/// The result of a call of this crate.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call of this crate failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The Vulkan loader is not installed.
    #[error("no Vulkan loader ({0}); install one, or set {LOADER_VARIABLE}")]
    NoLoader(ash::LoadingError),
    /// The validation layers were asked for, and are not installed.
    #[error("the Vulkan validation layers are not installed")]
    NoValidationLayers,
    /// The loader found no driver.
    #[error("no Vulkan driver ({0:?})")]
    NoDriver(vk::Result),
    /// No device has Vulkan 1.3.
    #[error("no Vulkan 1.3 device")]
    NoDevice,
    /// No device with Vulkan 1.3 has this text in its name.
    #[error("no Vulkan 1.3 device named {0:?}")]
    NoDeviceNamed(String),
    /// A shader needs more than the device has.
    #[error("the {stage} shader needs {need}, which {device} lacks")]
    Unsupported {
        /// The shader's stage.
        stage: Stage,
        /// The features or the limit, in words.
        need: String,
        /// The device's name.
        device: String,
    },
    /// The validation layers reported errors.
    #[error("{count} validation errors, the first: {first}")]
    Validation {
        /// How many there were.
        count: usize,
        /// The message of the first.
        first: String,
    },
    /// An archive cannot be read.
    #[error(transparent)]
    Archive(#[from] library::Error),
    /// The record of play cannot be read or written.
    #[error(transparent)]
    Record(#[from] record::Error),
    /// A draw or dispatch cannot be bound.
    #[error(transparent)]
    Bind(#[from] pipeline::Error),
    /// A texture cannot be viewed as a shader declares it.
    #[error("texture {name} {reason}")]
    View {
        /// The guest's name for it.
        name: GuestImage,
        /// The rest of the sentence.
        reason: String,
    },
    /// The device lacks something that a draw's own state needs.
    #[error("{device} lacks {need}")]
    State {
        /// What it lacks.
        need: &'static str,
        /// The device's name.
        device: String,
    },
    /// The CPU would wait for a pass that the queue does not have. End the open pass, submit, and call again.
    #[error("pass {0} must be submitted first")]
    MustSubmit(Pass),
    /// A pass did not finish in time. The runtime must not be used again.
    #[error("the device did not finish pass {0} in time")]
    Timeout(Pass),
    /// The runtime was called in the wrong order or with a bad value, as this says.
    #[error("{0}")]
    Misuse(&'static str),
    /// A Vulkan call failed.
    #[error("Vulkan returned {0:?}")]
    Vulkan(vk::Result),
}

impl Error {
    /// The error for a device that lacks something which a draw's own state needs.
    pub(crate) fn lacking(device: &Device, need: &'static str) -> Self {
        Self::State { need, device: device.adapter().name().into() }
    }
}

impl From<vk::Result> for Error {
    fn from(result: vk::Result) -> Self {
        Self::Vulkan(result)
    }
}
