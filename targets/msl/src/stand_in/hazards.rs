//! What Apple's compiler accepts, and is reported to get wrong.

use shaderlift_passes::MetalHost;

use super::Signature;

/// Fails if a source is not safe on this host, and says why.
pub fn check_hazards(source: &str, signature: &Signature, host: MetalHost) -> Result<(), &'static str> {
    if !source.contains("#pragma METAL fp math_mode(safe)") {
        return Err("a source that does not ask for safe math gets fast math");
    }
    if source.contains("volatile device") || source.contains("volatile coherent") {
        return Err("`volatile` does not make device memory coherent");
    }
    let is_bare_array = |line: &str| line.starts_with("\tuint ") && line.ends_with("];") && !line.contains('=');
    let mut body = source.rsplit(")\n{\n").next().unwrap_or_default().lines();
    if host.needs_cleared_arrays() && body.any(is_bare_array) {
        return Err("this system's compiler crashes on an array with no initial value");
    }
    if !host.has_corner_inputs() && signature.inputs.iter().any(|input| input.is_of_corners()) {
        return Err("inputs at a triangle's vertices need Apple10 and Metal 4");
    }
    if !host.has_wide_atomics() && source.contains("atomic_ulong") {
        return Err("atomics of 64 bits need Apple9");
    }
    Ok(())
}
