//! Evaluating a copy kernel's plan.

use std::cell::Cell;
use std::ffi::c_void;

use shaderlift_host::copy::{Dispatch, Effect, Planner};

use crate::boundary::{Bytes, required};
use crate::guest::{GuestState, State};
use crate::shader::Shader;
use crate::status::{Status, guarded};

/// A range of guest memory to write. Bytes in no pool read as 0, and are not written.
#[repr(C)]
pub struct Transfer {
    /// The guest address of the destination.
    pub to: u64,
    /// The length of the destination.
    pub size: u64,
    /// The source of a copy.
    pub from: u64,
    /// Empty for a copy. A fill's bytes repeat from `to`, and are cut at the end.
    pub pattern: Bytes,
}

struct PlanInputs<'a> {
    state: State<'a>,
    groups: [u32; 3],
}

impl Dispatch for PlanInputs<'_> {
    fn groups(&self) -> [u32; 3] {
        self.groups
    }

    fn constant(&self, bank: u32, offset: u32) -> u32 {
        self.state.constant(bank, offset & !3)
    }

    fn user_word(&self, number: u32) -> u32 {
        self.state.user_words.get(number as usize).copied().unwrap_or(0)
    }

    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        self.state.read(address, bytes)
    }
}

thread_local! {
    /// Taken out while in use, so that a callback may plan too.
    static PLANNER: Cell<Option<Box<Planner>>> = const { Cell::new(None) };
}

fn transfer(effect: &Effect) -> Option<Transfer> {
    match effect {
        &Effect::Copy { from, to, bytes } => Some(Transfer { to, size: bytes, from, pattern: Bytes::of(&[]) }),
        Effect::Fill { to, bytes, pattern } => {
            Some(Transfer { to: *to, size: *bytes, from: 0, pattern: Bytes::of(pattern.as_bytes()) })
        }
        _ => None,
    }
}

/// Calls `visit` with each copy and fill that together replace a dispatch. They may be done in any order.
/// With `DECLINED` it was not called, and the shader must run.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_shader_plan_copy(
    shader: Option<&Shader>,
    state: *const GuestState,
    groups_x: u32,
    groups_y: u32,
    groups_z: u32,
    visit: Option<unsafe extern "C" fn(context: *mut c_void, transfer: *const Transfer)>,
    context: *mut c_void,
) -> Status {
    guarded(|| {
        let plan = &required(shader)?.reflection.copy_plan;
        let visit = required(visit)?;
        // SAFETY: the contract.
        let mut inputs = PlanInputs { state: unsafe { State::of(state) }?, groups: [groups_x, groups_y, groups_z] };
        let mut planner = PLANNER.take().unwrap_or_default();
        let result = match planner.evaluate(plan, &mut inputs) {
            Ok(shortcut) if shortcut.effects.iter().all(|effect| transfer(effect).is_some()) => {
                for transfer in shortcut.effects.iter().filter_map(transfer) {
                    // SAFETY: the contract.
                    unsafe { visit(context, &transfer) };
                }
                Ok(())
            }
            Ok(_) => Err(Status::Declined.because("it does more than copy and fill")),
            Err(why) => Err(Status::Declined.because(why)),
        };
        PLANNER.set(Some(planner));
        result
    })
}
