//! The Vulkan side of a runtime that uses a shaderlift library. It links no compiler.
//!
//! The types here are made in this order:
//!
//! 1. An [`Instance`] loads Vulkan.
//! 2. An [`Adapter`] is a physical device. It says whether it can run a shader.
//! 3. A [`Device`] has the features that some reflections name, and a pipeline cache that archives fill.
//! 4. A [`Layout`] declares the descriptor sets of some shaders, if the device has room for them.
//! 5. A [`Pipeline`] is made of a library's SPIR-V, from the cache where that has it.
//!
//! A driver finds a pipeline in its cache only if the pipeline is described exactly as before. `shaderlift archive`
//! describes pipelines with this crate, so a runtime that does the same gets every archived one.
//!
//! The API of this crate may still change in any release.

#![cfg_attr(not(test), warn(clippy::unwrap_used))]

mod adapter;
mod cache;
mod description;
mod device;
mod error;
mod features;
mod heaps;
mod instance;
mod layout;
mod link;
mod pipeline;

pub use adapter::Adapter;
pub use cache::{Archived, PipelineCounts};
pub use device::Device;
pub use error::{Error, Result};
pub use features::FeatureSet;
pub use heaps::HeapLengths;
pub use instance::Instance;
pub use layout::{Layout, descriptor_type, stage_flags};
pub use link::DynamicState;
pub use pipeline::{Code, Pipeline};
