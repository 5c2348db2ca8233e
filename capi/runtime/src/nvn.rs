//! The two constant banks that NVN's driver fills for each stage.

use std::ffi::c_void;

use shaderlift_host::Stage;
use shaderlift_host::nvn_banks::{DriverBanks, Handles, OutOfRange};

use crate::boundary::{self, Bytes, required};
use crate::status::{Failure, Result, Status, guarded};

/// Banks 0 and 2 of one NVN stage. Bank 1 is part of the shader, and banks 3 to 16 are the game's uniform buffers.
#[repr(C)]
pub struct NvnBanks {
    /// Bank 0.
    pub driver: [u8; 0xa00],
    /// Bank 2.
    pub handles: [u8; 0xa00],
}

const _: () = assert!(size_of::<NvnBanks>() == size_of::<DriverBanks>());

/// A list of slots that an NVN game binds handles to.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum NvnHandles {
    /// Textures with their samplers.
    Textures = 0,
    /// Textures without samplers.
    SeparateTextures = 1,
    /// Samplers without textures.
    SeparateSamplers = 2,
    /// Storage images.
    Images = 3,
}

impl From<OutOfRange> for Failure {
    fn from(error: OutOfRange) -> Self {
        Status::InvalidArgument.because(error)
    }
}

unsafe fn change(banks: *mut NvnBanks, change: impl FnOnce(&mut DriverBanks) -> Result) -> Status {
    // SAFETY: the contract. The two types are the same two arrays.
    guarded(|| change(required(unsafe { banks.cast::<DriverBanks>().as_mut() })?))
}

/// Unbinds everything, and says how many samples the targets have: 1, 2, 4 or 8.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_nvn_reset(banks: *mut NvnBanks, samples: u32) -> Status {
    let fresh = || {
        let mut fresh = DriverBanks::default();
        fresh.set_samples(samples)?;
        Ok(fresh)
    };
    // SAFETY: the contract. The two types are the same two arrays.
    unsafe { boundary::giving(banks.cast::<DriverBanks>(), fresh) }
}

/// Says how many samples the targets have, and keeps what is bound.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_nvn_set_samples(banks: *mut NvnBanks, samples: u32) -> Status {
    // SAFETY: the contract.
    unsafe { change(banks, |banks| Ok(banks.set_samples(samples)?)) }
}

/// Binds a handle to a slot of one of the `ShaderliftNvnHandles`. The sampler's ID lies above the texture's 20 bits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_nvn_bind_handle(banks: *mut NvnBanks, list: u32, slot: u32, handle: u64) -> Status {
    let lists = [Handles::Textures, Handles::SeparateTextures, Handles::SeparateSamplers, Handles::Images];
    let list = lists.get(list as usize).ok_or_else(|| Status::InvalidArgument.because("there is no such list"));
    // SAFETY: the contract.
    unsafe { change(banks, |banks| Ok(banks.bind_handle(*list?, slot, handle)?)) }
}

/// Binds a storage buffer at a guest address, for a `SHADERLIFT_STAGE_` value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_nvn_bind_storage(
    banks: *mut NvnBanks,
    stage: u32,
    slot: u32,
    address: u64,
    size: u32,
) -> Status {
    let stage = Stage::from_number(stage).ok_or_else(|| Status::InvalidArgument.because("there is no such stage"));
    // SAFETY: the contract.
    unsafe { change(banks, |banks| Ok(banks.bind_storage(stage?, slot, address, size)?)) }
}

/// Tells a kernel the guest address of a uniform buffer. Give the buffer as bank 3 + `slot` too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_nvn_bind_kernel_uniforms(
    banks: *mut NvnBanks,
    slot: u32,
    address: u64,
    size: u32,
) -> Status {
    // SAFETY: the contract.
    unsafe { change(banks, |banks| Ok(banks.bind_compute_uniforms(slot, address, size)?)) }
}

/// Calls `visit` with bank 0 of a Switch 2 kernel, which is packed as its control section says and holds its handles too.
/// `push_constants` has the bytes of its push blocks, each padded to a multiple of 16.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_nvn_pack_kernel(
    banks: *const NvnBanks,
    control: Bytes,
    push_constants: Bytes,
    visit: Option<unsafe extern "C" fn(context: *mut c_void, bank: Bytes)>,
    context: *mut c_void,
) -> Status {
    // SAFETY: the contract. The two types are the same two arrays.
    guarded(|| unsafe {
        let mut packed = Vec::new();
        required(banks.cast::<DriverBanks>().as_ref())?.pack_for_nvn2_kernel(
            control.get()?,
            push_constants.get()?,
            &mut packed,
        );
        required(visit)?(context, Bytes::of(&packed));
        Ok(())
    })
}
