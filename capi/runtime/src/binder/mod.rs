//! The pipeline binder and its hazard tracker, for a runtime that records its own commands on either graphics API.

pub mod encoder;
pub mod host;

use std::ffi::c_void;
use std::sync::{Arc, Mutex};

use shaderlift_host::hazards::RawStores;
use shaderlift_host::pipeline::{self, DeviceLimits, PipelineBinder, StageState, Work};
use shaderlift_host::pools::Pool;

use self::encoder::{Encoder, Lists};
use self::host::{BinderConfig, Slice};
use crate::boundary::{self, Bytes, lock, required};
use crate::counters::Counters;
use crate::key::{GuestShader, Range};
use crate::programs::Programs;
use crate::shader::Target;
use crate::status::{Result, Status, guarded};
use crate::work::{GuestDispatch, GuestDraw};

/// Binds the draws and dispatches of one queue, in the order in which they will run.
pub struct Binder {
    programs: Arc<Programs>,
    queue: Mutex<Queue>,
}

struct Queue {
    binder: PipelineBinder,
    host: BinderConfig,
    lists: Lists,
}

/// A pass that has ended.
#[repr(C)]
pub struct EndedPass {
    /// Its number. They count from 1, so it can be the value of a shared event or of a timeline semaphore.
    pub pass: u64,
    /// Whether it has raw stores, which may go anywhere.
    pub has_raw_stores: bool,
    /// The write log, which tells where they went. Its size is 0 if they do not mark it. A runtime that copies memory back
    /// copies the log out after the pass, and then fills it with zeros.
    pub write_log: Slice,
    /// RDNA2's global data share. Its size is 0 until a shader has run.
    pub global_data: Slice,
}

impl Binder {
    unsafe fn launch(
        &self,
        stages: &[StageState<'_>],
        work: Work<'_>,
        encoder: *const Encoder,
        blocker: *mut u64,
    ) -> Result {
        // SAFETY: the contract.
        let encoder = unsafe { boundary::sized(encoder) }?;
        required(encoder.transfers.and(encoder.command))?;
        let Queue { binder, host, lists } = &mut *lock(&self.queue);
        let mut bind = || {
            let chosen = binder.choose(&*self.programs, stages, work, host)?;
            let linked = chosen.linked().clone();
            // SAFETY: the contract.
            unsafe { lists.encode(&linked, chosen.bind(&mut &*host, &encoder.addresses())?, &encoder) };
            Ok(())
        };
        let bound = bind();
        if let (Err(pipeline::Error::NotReady(pass)), false) = (&bound, blocker.is_null()) {
            // SAFETY: the contract.
            unsafe { blocker.write(*pass) };
        }
        Ok(bound?)
    }
}

/// Makes a binder with no pools. The library and the translator may be closed afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_binder_open(config: *const BinderConfig, binder: *mut *mut Binder) -> Status {
    // SAFETY: the contract.
    unsafe {
        boundary::opening(binder, || {
            let host = boundary::sized(config)?;
            required(host.upload.and(host.allocate))?;
            let target = Target::of(host.target)?;
            let limits = match target {
                Target::Msl => DeviceLimits::metal(host.apple_family),
                Target::Spirv if host.max_storage_size != 0 && host.constant_alignment.is_power_of_two() => {
                    DeviceLimits::vulkan(host.max_storage_size, host.constant_alignment.into())
                }
                Target::Spirv => {
                    return Err(Status::InvalidArgument.because("a binder for Vulkan needs the device's two limits"));
                }
            };
            let programs = Programs::new(host.library, host.translator, target, host.record_folder)?;
            let queue = Queue { binder: PipelineBinder::new(limits), host, lists: Lists::default() };
            Ok(Binder { programs, queue: Mutex::new(queue) })
        })
    }
}

/// Saves a binder's record as well as it can, and closes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_binder_close(binder: *mut Binder) {
    // SAFETY: the contract.
    unsafe {
        if let Some(open) = binder.as_ref() {
            shaderlift_binder_save(Some(open));
        }
        boundary::close(binder);
    }
}

/// Gives the key of a shader that the game has just made. With a translator, the binder keeps a copy of its code.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_binder_add_shader(
    binder: Option<&Binder>,
    guest: *const GuestShader,
    key: *mut u64,
) -> Status {
    // SAFETY: the contract.
    unsafe { boundary::giving(key, || Ok(required(binder)?.programs.add(guest)?.0)) }
}

/// Adds a pool of guest memory. Its guest address, its device address and its size are multiples of
/// `SHADERLIFT_PAGE_BYTES`. `memory` is where the guest's CPU has it, and must stay valid until the pool is unmapped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_binder_map(
    binder: Option<&Binder>,
    guest: u64,
    device: Slice,
    memory: *const c_void,
) -> Status {
    guarded(|| {
        let memory = required((!memory.is_null()).then(|| memory.expose_provenance()))?;
        Ok(lock(&required(binder)?.queue).binder.pools.map(Pool {
            guest,
            device: device.into(),
            memory,
            mapped: memory,
        })?)
    })
}

/// Removes the pool that starts at a guest address.
#[unsafe(no_mangle)]
pub extern "C" fn shaderlift_binder_unmap(binder: Option<&Binder>, guest: u64) -> Status {
    guarded(|| Ok(lock(&required(binder)?.queue).binder.pools.unmap(guest).map(drop)?))
}

/// Checks all that a draw's code assumes, picks the variants, fills their root blocks and slots, and gives the encoder the
/// transfers and the commands. They belong to the open pass.
///
/// `NOT_READY` means that a descriptor or an index lies where an unfinished pass may write. `blocker`, which may be null, then
/// gets that pass. Wait for it, retire it, and call again. Nothing was encoded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_binder_draw(
    binder: Option<&Binder>,
    draw: *const GuestDraw,
    encoder: *const Encoder,
    blocker: *mut u64,
) -> Status {
    // SAFETY: the contract.
    guarded(|| unsafe {
        GuestDraw::with(draw, |stages, draw| required(binder)?.launch(stages, Work::Draw(draw), encoder, blocker))
    })
}

/// The same, for a dispatch. A copy or a fill kernel may become transfers alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_binder_dispatch(
    binder: Option<&Binder>,
    dispatch: *const GuestDispatch,
    encoder: *const Encoder,
    blocker: *mut u64,
) -> Status {
    // SAFETY: the contract.
    guarded(|| unsafe {
        GuestDispatch::with(dispatch, |stages, dispatch| {
            required(binder)?.launch(stages, Work::Dispatch(dispatch), encoder, blocker)
        })
    })
}

/// Ends the open pass, and opens the next. `visit`, which may be null, is called with each range of guest addresses that
/// the pass is known to write. Those are the ranges to copy back, where the device has a copy of its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_binder_end_pass(
    binder: Option<&Binder>,
    visit: Option<unsafe extern "C" fn(context: *mut c_void, written: Range)>,
    context: *mut c_void,
    ended: *mut EndedPass,
) -> Status {
    let end = || {
        let binder = &mut lock(&required(binder)?.queue).binder;
        for (visit, range) in visit.iter().cycle().zip(binder.hazards.open_writes()) {
            // SAFETY: the contract.
            unsafe { visit(context, range.into()) };
        }
        let raw_stores = binder.hazards.open_raw_stores();
        Ok(EndedPass {
            pass: binder.hazards.end_pass(),
            has_raw_stores: raw_stores != RawStores::None,
            write_log: binder.write_log().filter(|_| raw_stores == RawStores::Logged).unwrap_or_default().into(),
            global_data: binder.global_data().unwrap_or_default().into(),
        })
    };
    // SAFETY: the contract.
    unsafe { boundary::giving(ended, end) }
}

/// Calls `visit` with each range of guest addresses that a pass's raw stores may have reached, given its write log. With no
/// log that is every pool.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_binder_read_log(
    binder: Option<&Binder>,
    log: Bytes,
    visit: Option<unsafe extern "C" fn(context: *mut c_void, written: Range)>,
    context: *mut c_void,
) -> Status {
    // SAFETY: the contract.
    guarded(|| unsafe {
        let visit = required(visit)?;
        let ranges = lock(&required(binder)?.queue).binder.pools.logged_ranges(log.get()?);
        for range in ranges {
            visit(context, range.into());
        }
        Ok(())
    })
}

/// The pass that the CPU must wait for before it reads a range or polls a label there, or 0 if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn shaderlift_binder_last_writer(binder: Option<&Binder>, range: Range) -> u64 {
    binder.and_then(|binder| lock(&binder.queue).binder.hazards.last_writer(range.into())).unwrap_or(0)
}

/// Says that a pass and all before it have finished, and that the guest's memory has what they wrote.
#[unsafe(no_mangle)]
pub extern "C" fn shaderlift_binder_retire(binder: Option<&Binder>, pass: u64) -> Status {
    guarded(|| {
        let hazards = &mut lock(&required(binder)?.queue).binder.hazards;
        if pass >= hazards.open_pass() {
            return Err(Status::InvalidArgument.because(format_args!("pass {pass} has not ended")));
        }
        hazards.retire(pass);
        Ok(())
    })
}

/// Fills in the counters, whose `struct_size` must be set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_binder_counters(binder: Option<&Binder>, counters: *mut Counters) -> Status {
    // SAFETY: the contract.
    guarded(|| unsafe { boundary::fill_sized(counters, Counters::from(&*required(binder)?.programs.counters)) })
}

/// Adds the pairs of stages that it has drawn with to the record of play. It also fails if the capture of a translation
/// could not be written.
#[unsafe(no_mangle)]
pub extern "C" fn shaderlift_binder_save(binder: Option<&Binder>) -> Status {
    guarded(|| {
        let Binder { programs, queue } = required(binder)?;
        let pairs: Vec<_> = lock(queue).binder.pairs().collect();
        if let Some(record) = &programs.record {
            record.add_pairs(pairs)?;
        }
        programs.check_saved()
    })
}
