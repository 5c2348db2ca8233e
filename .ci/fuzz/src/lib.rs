//! What each fuzz target does with its input. `docs/testing.md` says how to run them.

pub mod bundle;
pub mod cache;
pub mod files;
pub mod guest;
pub mod ir_mutator;
pub mod ir_text;
pub mod library;

use shaderlift_compiler::{Error, Lifted, Target};
use shaderlift_host::Reflection;

/// Is given the code of whatever translates.
pub type Sink<'a> = &'a mut dyn FnMut(Target, &[u8]);

/// A refusal is a fine answer to any input, unless it says that the fault is ours.
fn refused(error: &Error) {
    assert!(!matches!(error.cause(), shaderlift_compiler::Cause::Internal(_)), "{error}");
}

fn emit_all(lifted: Result<Lifted, Error>, sink: Sink) {
    let Ok(mut lifted) = lifted.inspect_err(refused) else { return };
    for target in Target::ALL {
        let Ok(made) = lifted.emit(target).inspect_err(refused) else { continue };
        assert_eq!(Reflection::decode(&made.reflection.to_bytes()).as_ref(), Ok(&made.reflection));
        sink(target, made.code);
    }
}
