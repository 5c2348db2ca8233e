//! Checks a task or mesh shader against Metal's limits on object and mesh functions, and refuses one that exceeds them.
//!
//! It changes no instruction. It shrinks the declared payload to the highest word that any access can reach.

use shaderlift_host::abi::metal::{GRID_SIZE_BYTES, MAX_PAYLOAD_BYTES, MAX_SHARED_BYTES};
use shaderlift_host::reflection::{Rate, Reflection};
use shaderlift_ir::{Immediate, Meshing, Module, Op, System};
use shaderlift_passes::Error;

use super::refuse;

pub(super) const MAX_VERTICES: u32 = 256;
const MAX_PRIMITIVES: u32 = 512;
const MAX_OUTPUT_BYTES: u32 = 32 << 10;

/// What a mesh of this size declares, rounded up.
pub(super) fn output_bytes(reflection: &Reflection, vertices: u32, primitives: u32) -> u32 {
    let locations = |rate: Rate| reflection.outputs.iter().filter(|output| output.rate == rate).count() as u32;
    // A clip distance is declared twice, the second time for the fragment function.
    let distances = 2 * reflection.interface.clip_distance_count();
    let vertex = 16 * (1 + locations(Rate::Vertex)) + 4 * (distances + 1);
    vertices * vertex + primitives * 16 * (1 + locations(Rate::Primitive))
}

/// Also shrinks the payload to what is used. Metal, unlike Vulkan, does not ask both functions to declare the same.
pub(super) fn check(module: &Module, reflection: &mut Reflection) -> Result<(), Error> {
    if module.shared_bytes > MAX_SHARED_BYTES {
        return refuse("Metal gives an object or mesh function at most 32 KiB of threadgroup memory");
    }
    let mut words = 0;
    let function = &module.entry;
    for inst in function.body().iter().map(|&value| &function[value]) {
        if matches!(inst.op, Op::LoadPayload | Op::StorePayload) {
            words = function.upper_bound(inst.arg(0)).saturating_add(1).max(words);
        }
    }
    reflection.launch.payload_bytes = reflection.launch.payload_bytes.min(words.saturating_mul(4));
    match module.meshing {
        Some(Meshing::Mesh { max_vertices, max_primitives, .. }) => {
            let is_count = |value| matches!(function[value].immediate, Immediate::System(System::GroupCount(_)));
            if function.values_of(Op::System).any(is_count) {
                let payload = &mut reflection.launch.payload_bytes;
                *payload = (*payload).min(MAX_PAYLOAD_BYTES - GRID_SIZE_BYTES);
            }
            if max_vertices > MAX_VERTICES || max_primitives > MAX_PRIMITIVES {
                return refuse("a mesh of Metal has at most 256 vertices and 512 primitives");
            }
            if output_bytes(reflection, max_vertices, max_primitives) > MAX_OUTPUT_BYTES {
                return refuse("a mesh of Metal has at most 32 KiB of outputs");
            }
            Ok(())
        }
        _ => Ok(()),
    }
}
