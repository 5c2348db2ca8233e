//! Each container gives up its shaders, and damage or excess costs only the file or member that has it.

mod bare;
mod coverage;
mod emulators;
mod halves;
mod limits;
mod shaders;
mod sidecars;
mod streams;
mod support;
mod unity;
mod unreal;
mod writers;
