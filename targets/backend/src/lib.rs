//! What the compiler and the build need of a target. Internal: its API may change in any release.
//!
//! A target is a crate beside this one that implements [`Backend`]. The compiler's `Target` lists them.

#![forbid(unsafe_code)]
#![cfg_attr(not(test), warn(clippy::unwrap_used))]

mod validator;

use std::borrow::Cow;

pub use shaderlift_host::library::LibraryParts;
use shaderlift_host::reflection::{Loss, Reflection};
use shaderlift_ir::{Builder, Module};
use shaderlift_passes::{Error, HostCaps, Options, Pass, PassMonitor};

pub use validator::{ValidationError, Validator};

/// One target language, with its passes and its tools.
pub trait Backend: Sync {
    /// What commands, maps and folders call the target.
    fn name(&self) -> &'static str;

    /// The extension of a file of its code.
    fn extension(&self) -> &'static str;

    /// Whether its code is UTF-8 text.
    fn is_text(&self) -> bool;

    /// Where a library keeps its code and its reflection.
    fn parts(&self) -> LibraryParts;

    /// The target's part of the chain.
    fn source_digest(&self) -> &'static str;

    /// The description of the target's host, which is all that the shared passes know of it.
    fn host(&self, options: &Options) -> HostCaps;

    /// The target's rows of the table of passes. They replace what its language lacks, after all the shared passes.
    fn passes(&self) -> &'static [TargetPass];

    /// A new emitter.
    fn emitter(&self) -> Box<dyn Emit>;

    /// Checks that hand-written code can run under the reflection of the code that it replaces, and adds what it needs
    /// of the host to that reflection.
    fn check_patch(&self, replaced: &[u8], patch: &[u8], reflection: &mut Reflection) -> Result<(), Error>;

    /// Finds the outside tool that judges the target's code on this machine.
    fn validator(&self) -> Result<Box<dyn Validator>, ValidationError>;

    /// The code as a person would read it.
    fn text(&self, code: &[u8]) -> Result<String, ValidationError>;
}

/// Writes a target's code. It keeps its memory from shader to shader.
pub trait Emit: Send {
    /// Writes a module that has been through the target's passes, and adds what the code needs to its `reflection`.
    fn emit(&mut self, module: &Module, options: &Options, reflection: &mut Reflection) -> Result<&[u8], Error>;
}

/// A target's row of the table of passes. The module is copied for the target only if some row's condition holds.
pub type TargetPass = Pass<fn(Legalization) -> Result<(), Error>>;

/// What a target's pass works on.
pub struct Legalization<'a> {
    /// The target's own copy of the module.
    pub module: &'a mut Module,
    /// The builder to edit it with.
    pub b: &'a Builder,
    /// The translation's options.
    pub options: &'a Options,
    /// The module's reflection. A pass keeps it up to date, but for new losses and the size of shared memory.
    pub reflection: &'a mut Reflection,
}

/// Runs a target's passes on a copy of `module`, which is left as it is for the other targets.
pub fn legalize<'a>(
    backend: &dyn Backend,
    module: &'a Module,
    b: &Builder,
    options: &Options,
    reflection: &mut Reflection,
    monitor: &mut PassMonitor,
) -> Result<Cow<'a, Module>, Error> {
    let mut legal = Cow::Borrowed(module);
    legalize_in_place(backend, &mut legal, b, options, reflection, monitor)?;
    Ok(legal)
}

/// As [`legalize`], which copies the module only if it is borrowed.
pub fn legalize_in_place(
    backend: &dyn Backend,
    module: &mut Cow<Module>,
    b: &Builder,
    options: &Options,
    reflection: &mut Reflection,
    monitor: &mut PassMonitor,
) -> Result<(), Error> {
    let earlier_losses = module.losses.len();
    for pass in backend.passes() {
        if pass.applies(module, options) {
            monitor.begin();
            (pass.run)(Legalization { module: module.to_mut(), b, options, reflection })?;
            reflection.launch.shared_bytes = module.shared_bytes;
            monitor.end(pass.name, module)?;
        }
    }
    let new_losses = &module.losses[earlier_losses..];
    reflection.losses.extend(new_losses.iter().map(|loss| Loss::new(Some(loss.offset), &*loss.what)));
    Ok(())
}

/// This crate's part of the chain.
#[doc(hidden)]
pub const SOURCE_DIGEST: &str = env!("SOURCE_DIGEST");
