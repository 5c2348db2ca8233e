//! What one shader may cost, whatever its guest. `docs/limits.md` states these.

use shaderlift_ir::Graph;

use crate::Error;

/// Of guest code, once calls are inlined.
pub const MAX_INSTRUCTIONS: usize = 1 << 20;
/// A loop or a way out of one costs a word or more for each of the guest's registers.
const MAX_BLOCKS: usize = 1 << 16;
/// Of the IR while it is lifted. One guest instruction can make hundreds.
pub const MAX_VALUES: usize = 1 << 21;

#[cold]
pub fn too_many_instructions() -> Error {
    Error::limit(format!("too much code once calls are inlined: the limit is {MAX_INSTRUCTIONS} instructions"))
}

#[cold]
pub fn too_many_values() -> Error {
    Error::limit(format!("the code expands past the limit of {MAX_VALUES} operations"))
}

pub fn check_blocks(graph: &Graph) -> Result<(), Error> {
    if graph.len() > MAX_BLOCKS {
        return Err(Error::limit(format!("too many branches: the limit is {MAX_BLOCKS} blocks")));
    }
    Ok(())
}
