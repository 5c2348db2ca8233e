//! What one translation needs, kept for the next: the compiler's memory, and a stack as large as a build's.

use std::sync::Mutex;

use corosensei::stack::DefaultStack;
use shaderlift_runtime::boundary::lock;
use shaderlift_runtime::status::{Result, Status};

/// Only the pages that are touched take memory.
const STACK_BYTES: usize = 16 << 20;

struct WorkerState {
    /// It is large, and so is made on the large stack too.
    compiler: Option<Box<shaderlift_compiler::Translator>>,
    stack: DefaultStack,
}

/// The idle states. There are as many as have ever been in use at once.
#[derive(Default)]
pub(crate) struct WorkerPool(Mutex<Vec<WorkerState>>);

impl WorkerPool {
    /// A state that meets a panic is not used again.
    pub fn run<T>(&self, work: impl FnOnce(&mut shaderlift_compiler::Translator) -> Result<T>) -> Result<T> {
        let idle = || lock(&self.0);
        let fresh = || DefaultStack::new(STACK_BYTES).map(|stack| WorkerState { compiler: None, stack });
        let kept = idle().pop();
        let mut state = kept.map_or_else(fresh, Ok).map_err(|why| Status::Io.because(why).about("no stack"))?;
        let result = corosensei::on_stack(&mut state.stack, || work(state.compiler.get_or_insert_default()));
        idle().push(state);
        result
    }
}
