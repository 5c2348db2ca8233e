//! The built-in kernels of staged draws, taken from their library as any runtime would.

use std::sync::OnceLock;

use shaderlift_compiler::Target;
use shaderlift_host::Stage;
use shaderlift_host::library::Library;
use shaderlift_host::staged::{Function, Kernel};

use crate::error::{Error, Result};
use crate::translate::from_library;
use crate::workload::{Shader, Workload};

/// Adds the kernels that a workload's plan will name.
pub(crate) fn add_to(workload: &mut Workload<'_>, target: Target) -> Result<()> {
    if !workload.is_staged() {
        return Ok(());
    }
    let tessellates = workload.stage(Stage::TessControl).is_some();
    for (&kernel, shader) in Kernel::ALL.iter().zip(all(target)?) {
        let is_needed = if kernel == Kernel::CountVertices { workload.indirect.is_some() } else { tessellates };
        if is_needed {
            workload.add_unbound(shader, Function::Kernel(kernel));
        }
    }
    Ok(())
}

/// One for each of [`Kernel::ALL`].
pub(crate) fn all(target: Target) -> Result<&'static [Shader]> {
    static READ: [OnceLock<Vec<Shader>>; Target::ALL.len()] = [const { OnceLock::new() }; Target::ALL.len()];
    let read = &READ[target as usize];
    if let Some(kernels) = read.get() {
        return Ok(kernels);
    }
    let library = Library::from_bytes(Kernel::LIBRARY.to_vec()).map_err(|why| Error::Failed(why.to_string()))?;
    let kernels = Kernel::ALL.iter().map(|kernel| from_library(&library, kernel.key(), target));
    let kernels = kernels.collect::<Result<_>>()?;
    Ok(read.get_or_init(|| kernels))
}
