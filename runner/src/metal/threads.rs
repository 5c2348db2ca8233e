//! Runs threads as coroutines, in SIMD-groups that diverge and meet again as structured code does.
//!
//! A thread runs until it needs the others: at a SIMD-group function, a barrier, or the end of a loop's iteration.
//! Of a SIMD-group's waiting threads, those earliest in the source go on together. So lanes that skipped a branch or
//! left a loop wait for the rest. Plain memory accesses are not kept in step, which Metal does not promise either.

use std::cell::{Cell, UnsafeCell};
use std::time::{Duration, Instant};

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};
use shaderlift_compiler::MetalHost;
use shaderlift_host::Reflection;

use super::SIMD_WIDTH;
use super::host::{Exchange, Exports, Images, Lane, TextureCall};
use super::program::Function;
use super::resources::Buffers;
use crate::error::{Error, Result};

/// Unoptimised code keeps every temporary on the stack. Only the pages that are touched cost anything.
const STACK_BYTES: usize = 4 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(120);

/// One thread's inputs and outputs.
#[derive(Clone, Default)]
pub(super) struct Thread {
    pub inputs: Vec<[u32; 4]>,
    pub outputs: Vec<[u32; 8]>,
    pub is_helper: bool,
    /// A covered place in a fragment's pixel, from its corner.
    pub centroid: [f32; 2],
}

/// The value of a thread's input at an offset from its pixel's corner.
pub(super) type Interpolate<'a> = &'a dyn Fn(usize, usize, [f32; 2]) -> [u32; 4];

/// A compiled function with all that is bound to it. Its threads share this.
#[derive(Clone, Copy)]
pub(super) struct BoundFunction<'a> {
    pub function: &'a Function,
    pub reflection: &'a Reflection,
    pub buffers: &'a Buffers,
    pub images: &'a Images,
    /// The address of the threadgroup memory.
    pub shared: u64,
    pub payload: u64,
    pub exports: *mut Exports,
    pub interpolate: Option<Interpolate<'a>>,
    /// Those of the target's samples, repeated to make four.
    pub sample_positions: [[f32; 2]; 4],
    pub host: MetalHost,
}

impl<'a> BoundFunction<'a> {
    pub fn new(
        function: &'a Function,
        reflection: &'a Reflection,
        buffers: &'a Buffers,
        images: &'a Images,
        host: MetalHost,
    ) -> Self {
        Self {
            function,
            reflection,
            buffers,
            images,
            shared: 0,
            payload: 0,
            exports: std::ptr::null_mut(),
            interpolate: None,
            sample_positions: [[0.5; 2]; 4],
            host,
        }
    }
}

/// Why a thread stopped.
#[derive(Clone, Copy)]
enum Wait {
    Exchange { value: [u32; 4], site: u64 },
    EndOfIteration,
    Barrier,
}

/// What the stand-in's calls reach through `Lane::owner`.
struct Owner<'a> {
    bound: &'a BoundFunction<'a>,
    thread: usize,
    exchange: &'a Cell<Exchange>,
    yielder: Cell<*const Yielder<(), Wait>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    /// Ordered as in the source: by block, then by the waits that the thread has had in it, then by the call.
    Ready {
        block: u64,
        waits: u32,
        site: u64,
    },
    AtBarrier,
    Done,
}

struct Fibre<'a> {
    coroutine: Coroutine<(), Wait, ()>,
    lane: &'a UnsafeCell<Lane>,
    state: State,
    brought: [u32; 4],
}

pub(super) struct Scheduler {
    stacks: Vec<DefaultStack>,
    started: Instant,
}

impl Scheduler {
    pub fn new() -> Self {
        Self { stacks: Vec::new(), started: Instant::now() }
    }

    /// Runs threads that may wait for each other, to their end. Each 32 in a row are a SIMD-group.
    pub fn run(&mut self, bound: &BoundFunction<'_>, threads: &mut [Thread]) -> Result<()> {
        let exchange = Cell::default();
        let owners: Vec<Owner<'_>> = (0..threads.len())
            .map(|thread| Owner { bound, thread, exchange: &exchange, yielder: Cell::new(std::ptr::null()) })
            .collect();
        let lanes: Vec<UnsafeCell<Lane>> =
            threads.iter_mut().zip(&owners).map(|(thread, owner)| lane(thread, owner).into()).collect();
        while self.stacks.len() < lanes.len() {
            self.stacks
                .push(DefaultStack::new(STACK_BYTES).map_err(|why| Error::Failed(format!("a thread's stack: {why}")))?);
        }
        let stacks = self.stacks.split_off(self.stacks.len() - lanes.len());
        let mut fibres: Vec<Fibre<'_>> =
            lanes.iter().zip(stacks).map(|(lane, stack)| Fibre::new(bound.function, lane, stack)).collect();
        let result = self.take_turns(&mut fibres, &exchange, bound.host);
        for mut fibre in fibres {
            // SAFETY: only a shader's frames can be left on the stack, and they own nothing.
            unsafe { fibre.coroutine.force_reset() };
            self.stacks.push(fibre.coroutine.into_stack());
        }
        for (thread, lane) in threads.iter_mut().zip(lanes) {
            thread.is_helper = lane.into_inner().is_helper != 0;
        }
        result
    }

    /// SIMD-groups take turns, so that one may spin until another has stored.
    fn take_turns(&self, fibres: &mut [Fibre<'_>], exchange: &Cell<Exchange>, host: MetalHost) -> Result<()> {
        while self.started.elapsed() < TIME_LIMIT {
            let mut has_moved = false;
            for group in fibres.chunks_mut(SIMD_WIDTH) {
                has_moved |= step(group, exchange, host);
            }
            if has_moved {
                continue;
            }
            // A thread that has returned counts as arrived.
            let mut waiting = fibres.iter_mut().filter(|fibre| fibre.state == State::AtBarrier).peekable();
            if waiting.peek().is_none() {
                return Ok(());
            }
            for fibre in waiting {
                fibre.resume();
            }
        }
        Err(Error::Failed(format!("the shaders did not finish in {TIME_LIMIT:?}")))
    }
}

/// Lets the earliest threads of a SIMD-group go on. Returns false if none is ready.
fn step(group: &mut [Fibre<'_>], exchange: &Cell<Exchange>, host: MetalHost) -> bool {
    let Some(earliest @ State::Ready { .. }) = group.iter().map(|fibre| fibre.state).min() else { return false };
    let mut met = Exchange::default();
    for (index, fibre) in group.iter().enumerate() {
        if fibre.state == earliest {
            met.active |= 1 << index;
            met.values[index] = fibre.brought;
        } else if fibre.state != State::Done && host.has_faulty_votes() {
            met.elsewhere |= 1 << index;
        }
    }
    exchange.set(met);
    for fibre in group.iter_mut().filter(|fibre| fibre.state == earliest) {
        fibre.resume();
    }
    true
}

impl<'a> Fibre<'a> {
    fn new(function: &Function, lane: &'a UnsafeCell<Lane>, stack: DefaultStack) -> Self {
        let entry = function.entry;
        let pointer = lane.get();
        // SAFETY: `Scheduler::run` keeps the lane, its owner and the library alive until the coroutine is reset.
        let coroutine = Coroutine::with_stack(stack, move |yielder, ()| unsafe {
            owner(pointer).yielder.set(yielder);
            entry(pointer);
        });
        Self { coroutine, lane, state: State::Ready { block: 0, waits: 0, site: 0 }, brought: [0; 4] }
    }

    fn resume(&mut self) {
        let wait = self.coroutine.resume(());
        // SAFETY: the thread is suspended.
        let block = unsafe { (*self.lane.get()).block };
        let waits = match self.state {
            State::Ready { block: before, waits, .. } if before == block && waits != u32::MAX => waits + 1,
            _ => 0,
        };
        self.state = match wait {
            CoroutineResult::Yield(Wait::Exchange { value, site }) => {
                self.brought = value;
                State::Ready { block, waits, site }
            }
            CoroutineResult::Yield(Wait::EndOfIteration) => State::Ready { block, waits: u32::MAX, site: 0 },
            CoroutineResult::Yield(Wait::Barrier) => State::AtBarrier,
            CoroutineResult::Return(()) => State::Done,
        };
    }
}

fn lane(thread: &mut Thread, owner: &Owner<'_>) -> Lane {
    thread.outputs = vec![[0; 8]; owner.bound.function.signature.outputs.len()];
    Lane {
        block: 0,
        frame: 0,
        index: (owner.thread % SIMD_WIDTH) as u32,
        is_helper: thread.is_helper.into(),
        centroid: thread.centroid,
        sample_positions: owner.bound.sample_positions.as_ptr(),
        buffers: owner.bound.buffers.as_ptr(),
        shared: owner.bound.shared,
        payload: owner.bound.payload,
        exports: owner.bound.exports,
        inputs: thread.inputs.as_ptr(),
        outputs: thread.outputs.as_mut_ptr(),
        owner: std::ptr::from_ref(owner).cast(),
        exchange,
        end_iteration,
        barrier,
        texture,
        interpolate,
    }
}

/// # Safety
/// This and the functions below take the lane of the thread that is running, and pointers to whole values.
unsafe fn owner<'a>(lane: *mut Lane) -> &'a Owner<'a> {
    // SAFETY: `lane` made it from a reference.
    unsafe { &*(*lane).owner.cast() }
}

unsafe fn wait(lane: *mut Lane, why: Wait) {
    // SAFETY: the thread stored its yielder before it entered the shader.
    unsafe { (*owner(lane).yielder.get()).suspend(why) }
}

unsafe extern "C" fn exchange(lane: *mut Lane, value: *const [u32; 4], site: u64) -> *const Exchange {
    // SAFETY: see `owner`.
    unsafe {
        wait(lane, Wait::Exchange { value: *value, site });
        owner(lane).exchange.as_ptr()
    }
}

unsafe extern "C" fn end_iteration(lane: *mut Lane) {
    // SAFETY: see `owner`.
    unsafe { wait(lane, Wait::EndOfIteration) }
}

unsafe extern "C" fn barrier(lane: *mut Lane) {
    // SAFETY: see `owner`.
    unsafe { wait(lane, Wait::Barrier) }
}

unsafe extern "C" fn texture(lane: *mut Lane, call: *mut TextureCall) {
    // SAFETY: see `owner`.
    unsafe { owner(lane).bound.images.answer(&mut *call) }
}

unsafe extern "C" fn interpolate(lane: *mut Lane, input: u32, x: f32, y: f32, result: *mut [u32; 4]) {
    // SAFETY: see `owner`.
    unsafe {
        let Owner { bound, thread, .. } = owner(lane);
        *result = bound.interpolate.map_or([0; 4], |interpolate| interpolate(*thread, input as usize, [x, y]));
    }
}
