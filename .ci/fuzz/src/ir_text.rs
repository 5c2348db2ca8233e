//! The IR's text form, as a hand patch gives it: through reflection to both emitters.

use shaderlift_compiler::{Options, Program, Translator};

use crate::Sink;

pub fn run(input: &[u8], sink: Sink) {
    let Ok(text) = str::from_utf8(input) else { return };
    crate::emit_all(Translator::new().substitute(text, &Program::default(), &Options::default()), sink);
}
