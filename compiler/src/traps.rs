//! `unsupported = trap`: lifts a program again with each instruction that fails taken for its end.

use crate::Error;
use crate::guest::{Guest, Job};

/// Each costs a lift. Code with more is not code.
const MAX_TRAPS: usize = 256;

pub(crate) fn lift_with_traps(guest: &mut dyn Guest, job: Job) -> Result<(), Error> {
    let Job { program, options, b, structurizer, module, .. } = job;
    let mut traps = Vec::new();
    let mut causes = Vec::new();
    while let Err(error) = guest.lift(Job { program, options, b, structurizer, module, traps: &traps }) {
        let is_new = |offset: &u32| !traps.contains(offset) && guest.describe(program, *offset).is_some();
        match error.offset().filter(is_new) {
            Some(offset) if traps.len() < MAX_TRAPS && !error.is_limit() => traps.push(offset),
            _ => return Err(error),
        }
        causes.push(format!("an invocation ends where it meets this: {}", error.cause()));
        b.clear();
    }
    for (offset, cause) in traps.into_iter().zip(causes) {
        module.lose(offset, cause);
    }
    Ok(())
}
