//! The Vulkan side of a runtime that uses a shaderlift library. It links no compiler.
//!
//! The types here are made in this order:
//!
//! 1. An [`Instance`] loads Vulkan.
//! 2. An [`Adapter`] is a physical device. It says whether it can run a shader.
//! 3. A [`Device`] has the features that some reflections name, and pipeline caches that archives fill.
//! 4. [`Pipelines`] makes each compiled stage once, from the cache where that has it. Threads share it.
//! 5. A [`Runtime`] records a guest's draws and dispatches into the game's command buffers.
//!
//! A game that has its own instance and device adopts them in steps 1 to 3, and makes the device with the
//! [`Requirements`].
//!
//! A driver finds a pipeline in its cache only if the pipeline is described exactly as before. `shaderlift archive`
//! describes them with [`Pipeline::part`], as the runtime does.
//!
//! The API of this crate may still change in any release.

#![cfg_attr(not(test), warn(clippy::unwrap_used))]

mod adapter;
mod cache;
mod description;
mod device;
mod error;
mod features;
mod formats;
mod graphics;
mod heaps;
mod instance;
mod layout;
mod owned;
mod pipeline;
mod pipelines;
mod requirements;
mod runtime;
mod state;

pub use adapter::Adapter;
pub use cache::{Archived, PipelineCounts};
pub use device::Device;
pub use error::{Error, Result};
pub use features::FeatureSet;
pub use heaps::HeapLengths;
pub use instance::Instance;
use layout::Layout;
pub use pipeline::{Code, Pipeline};
pub use pipelines::Pipelines;
pub use requirements::Requirements;
pub use runtime::{
    Attachment, Border, FindTexture, Losses, Runtime, Sampler, Shaders, Targets, Texels, Texture, full_barrier,
};
pub use state::{Blend, DepthBias, FixedState};
