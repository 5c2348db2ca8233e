//! The Switch's shaders: NVN (Maxwell) and NVN2 (Ampere).
//!
//! A shader is a *control section*, which the driver reads, and a *code area*, which the GPU runs. Its key is a hash
//! of both. The containers in this folder differ only in how they say which belongs to which.

pub(super) mod bahs;
pub(super) mod bare;
pub(super) mod bnsh;
mod control;
pub(super) mod glslc;
mod nvn1;
mod nvn2;
mod sead;

pub(super) use control::{CONTROL_MAGIC, has_version};
use control::{Control, Version};
use shaderlift_host::Stage;
use shaderlift_host::library::Key;

use super::fault::{Parsed, damaged, require};
use super::region::Region;
use super::scan::Scan;
use crate::facts::Facts;

/// Where a shader's two parts lie in their container.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Placement {
    pub control_at: u64,
    pub control_bytes: u64,
    pub code_at: u64,
    pub code_bytes: u64,
}

/// Reads and claims one shader, whose container may say what stage it is.
pub(super) fn read(scan: &mut Scan, container: Region, at: Placement, stage: Option<Stage>) -> Parsed<(Stage, Key)> {
    // Once a container has named this control section, it is not bare, even if the shader turns out to be damaged.
    if scan.is_certain() && container.holds(at.control_at, &CONTROL_MAGIC)? {
        scan.claim(container.clipped(at.control_at, CONTROL_MAGIC.len() as u64));
    }
    let control = container.part(at.control_at, at.control_bytes)?;
    let code = container.part(at.code_at, at.code_bytes)?;
    let header = Control::load(control)?;
    require(header.code_bytes == code.len(), "a control section and its code area differ in length")?;
    let area = scan.load_shader(code)?;
    let key_skip = &scan.finder.options.key_skip;
    let (key, shader) = match header.version {
        Version::Nvn => (Key::nvn(&header.bytes, &area, key_skip), nvn1::shader(&header.bytes, &area)?),
        Version::Nvn2 => (Key::nvn2(&header.bytes, &area, key_skip), nvn2::shader(&header.bytes, &area)?),
    };
    let found = shader.launch.stage;
    if let Some(stage) = stage.filter(|stage| *stage != found) {
        return Err(damaged(format!("its {stage} slot holds a {found} shader")));
    }
    scan.confirm();
    scan.claim(control);
    scan.claim(code);
    scan.found(key, shader, Facts::default());
    Ok((found, key))
}
