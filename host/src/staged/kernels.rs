//! The kernels that staged draws need beside the game's own shaders.
//!
//! Their source is the IR in `passes/src/staged/kernels`. A runtime links no compiler, so their code for both targets
//! comes with this crate, as a small library that `scripts/golden` writes.

use std::sync::{Arc, OnceLock};

use crate::library::{Key, Library, LibraryParts};
use crate::variants::{FindError, LibraryStack, Shader};

/// A built-in kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kernel {
    /// Turns the arguments of an indirect draw into those of its steps.
    CountVertices = 1,
    /// Counts what the tessellator will make of each patch, and writes the arguments of the steps that follow it.
    MeasurePatches = 2,
    /// Makes the points and the primitives of each patch.
    Tessellate = 3,
}

impl Kernel {
    /// Every kernel.
    pub const ALL: &[Self] = &[Self::CountVertices, Self::MeasurePatches, Self::Tessellate];

    /// The library that holds them, for [`Library::from_bytes`](crate::library::Library::from_bytes).
    pub const LIBRARY: &[u8] = include_bytes!("../../kernels.shl");

    /// The kernel's key in that library.
    pub const fn key(self) -> Key {
        Key(self as u64)
    }

    /// The kernel's code for a target.
    pub fn shader(self, target: LibraryParts) -> Result<Arc<Shader>, FindError> {
        static OPENED: OnceLock<LibraryStack> = OnceLock::new();
        let library = match OPENED.get() {
            Some(library) => library,
            None => {
                let library = Library::from_bytes(Self::LIBRARY.to_vec())?;
                OPENED.get_or_init(|| LibraryStack::new(library))
            }
        };
        library.find(self.key(), target, &[])
    }
}
