//! Launches a code object's kernel as HSA does: with a dispatch packet and the kernel's arguments in memory, and their
//! addresses in user SGPRs.

use shaderlift_host::reflection::Isa;

use crate::case::{Address, Bytes, Case, Dispatch, Pool};
use crate::memory::PAGE_BYTES;

const PACKET_BYTES: usize = 64;
const HIDDEN_ARGUMENT_BYTES: usize = 256;
/// Where the kernel descriptor has `kernel_code_properties`, whose low bits enable the user SGPRs.
const PROPERTIES_OFFSET: usize = 56;
/// How far past the case's last pool the packet lies. Cases probe round distances to find memory unmapped, so this is
/// not one.
const PACKET_DISTANCE: u64 = 0x1357 * PAGE_BYTES;

/// Adds a pool with the packet and the arguments, and sets the user SGPRs. A case without such a kernel is left alone.
pub(crate) fn add_kernel_launch(case: &mut Case) {
    let (Isa::Rdna2, Some(dispatch), [program]) = (case.isa, &case.dispatch, &case.programs[..]) else { return };
    if program.sidecar.is_some() {
        // Such a case has its packet and its arguments in memory already.
        return;
    }
    // A program that cannot be loaded is reported when it is translated.
    let Ok((_, loaded)) = crate::translate::load(case, program) else { return };
    let Some(&properties) = loaded.header.get(PROPERTIES_OFFSET) else { return };

    let mut data = dispatch_packet(dispatch);
    data.extend_from_slice(&case.arguments);
    data.resize(data.len().next_multiple_of(8), 0);
    data.extend(hidden_arguments(dispatch));

    let end_of_memory = case.memory.iter().map(|pool| pool.address.0 + pool.len()).max().unwrap_or(1 << 32);
    let packet = end_of_memory.next_multiple_of(PAGE_BYTES) + PACKET_DISTANCE;
    case.programs[0].user_sgprs = user_sgprs(properties, packet);
    case.memory.push(Pool::of(Address(packet), Bytes(data), 0));
}

/// An `hsa_kernel_dispatch_packet_t`, of which kernels read only the sizes.
fn dispatch_packet(dispatch: &Dispatch) -> Vec<u8> {
    const HEADER: u16 = 0;
    const DIMENSIONS: u16 = 3;
    const RESERVED: u16 = 0;
    let [x, y, z] = dispatch.local.map(|side| side as u16);
    let mut packet: Vec<u8> = [HEADER, DIMENSIONS, x, y, z, RESERVED].into_iter().flat_map(u16::to_le_bytes).collect();
    for (groups, side) in dispatch.groups.into_iter().zip(dispatch.local) {
        packet.extend(groups.wrapping_mul(side).to_le_bytes());
    }
    packet.resize(PACKET_BYTES, 0);
    packet
}

/// The arguments that follow the kernel's own. They start with the count of groups and the size of one.
fn hidden_arguments(dispatch: &Dispatch) -> Vec<u8> {
    let mut arguments: Vec<u8> = dispatch.groups.into_iter().flat_map(u32::to_le_bytes).collect();
    arguments.extend(dispatch.local.into_iter().flat_map(|side| (side as u16).to_le_bytes()));
    arguments.resize(HIDDEN_ARGUMENT_BYTES, 0);
    arguments
}

fn user_sgprs(properties: u8, packet: u64) -> Vec<u32> {
    const PRIVATE_SEGMENT_BUFFER: u8 = 1 << 0;
    const DISPATCH_POINTER: u8 = 1 << 1;
    const QUEUE_POINTER: u8 = 1 << 2;
    const ARGUMENT_POINTER: u8 = 1 << 3;
    const DISPATCH_ID: u8 = 1 << 4;
    const FLAT_SCRATCH: u8 = 1 << 5;
    const PRIVATE_SEGMENT_SIZE: u8 = 1 << 6;
    let pointer = |address: u64| vec![address as u32, (address >> 32) as u32];
    let in_order = [
        (PRIVATE_SEGMENT_BUFFER, vec![0; 4]),
        (DISPATCH_POINTER, pointer(packet)),
        (QUEUE_POINTER, pointer(0)),
        (ARGUMENT_POINTER, pointer(packet + PACKET_BYTES as u64)),
        (DISPATCH_ID, vec![0; 2]),
        (FLAT_SCRATCH, vec![0; 2]),
        (PRIVATE_SEGMENT_SIZE, vec![0]),
    ];
    in_order.into_iter().filter(|(bit, _)| properties & bit != 0).flat_map(|(_, words)| words).collect()
}
