//! Makes each compiled stage once, however many threads ask for it, and makes those of new programs ahead of their draws.
//!
//! Each has a slot with a lock, which whoever makes it holds. The queue of prefetches holds no lock. So a draw that needs
//! a stage which is still queued makes it at once, and the worker later finds it done. Only a stage that a worker is
//! making at that very moment is waited for.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, TryLockError};
use std::thread::JoinHandle;

use arrayvec::ArrayVec;
use rustc_hash::FxHashMap;
use shaderlift_host::counters::Event;
use shaderlift_host::library::Key;
use shaderlift_host::pipeline::{self, Linked, MAX_STAGES};
use shaderlift_host::reflection::{Stage, StagedFunction};
use shaderlift_host::variants::{Shader, ShaderId, ShaderSource};

use crate::graphics::Interface;
use crate::{Code, Device, HeapLengths, Layout, Pipeline, Result};

/// A device's compiled stages. Any thread may use it.
pub struct Pipelines {
    shared: Arc<Shared>,
    worker_count: usize,
    /// They start with the first prefetch.
    workers: Mutex<Vec<JoinHandle<()>>>,
}

struct Shared {
    device: Arc<Device>,
    source: Arc<dyn ShaderSource>,
    slots: Mutex<FxHashMap<Name, Arc<Slot>>>,
    queue: Mutex<Queue>,
    queue_changed: Condvar,
}

/// It is empty until its pipeline has been made.
type Slot = Mutex<Option<Arc<Pipeline>>>;

#[derive(PartialEq, Eq, Hash)]
struct Name {
    shaders: ArrayVec<ShaderId, MAX_STAGES>,
    heaps: HeapLengths,
    patch_vertices: Option<u32>,
    /// Only a whole graphics pipeline has one.
    interface: Option<Box<Interface>>,
}

#[derive(Default)]
struct Queue {
    /// The keys of each program's stages.
    programs: VecDeque<Vec<Key>>,
    /// The programs that workers have taken and not finished.
    running: usize,
    is_closed: bool,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pipelines {
    /// For the shaders of `source`, which must be SPIR-V. `workers` threads will prefetch.
    pub fn new(device: &Arc<Device>, source: Arc<dyn ShaderSource>, workers: usize) -> Arc<Self> {
        let shared = Arc::new(Shared {
            device: device.clone(),
            source,
            slots: Mutex::default(),
            queue: Mutex::default(),
            queue_changed: Condvar::new(),
        });
        Arc::new(Self { shared, worker_count: workers, workers: Mutex::default() })
    }

    /// Its device.
    pub fn device(&self) -> &Arc<Device> {
        &self.shared.device
    }

    pub(crate) fn source(&self) -> &dyn ShaderSource {
        &*self.shared.source
    }

    /// Queues the likeliest variants of a program that the game has just made: one shader, or the stages of a pipeline.
    ///
    /// It returns at once. What fails here is reported by the draw that needs it.
    pub fn prefetch(&self, keys: &[Key]) {
        let mut workers = lock(&self.workers);
        while workers.len() < self.worker_count {
            let shared = self.shared.clone();
            let Ok(worker) = std::thread::Builder::new().name("shaderlift".into()).spawn(move || shared.work()) else {
                break;
            };
            workers.push(worker);
        }
        if !workers.is_empty() {
            lock(&self.shared.queue).programs.push_back(keys.into());
            self.shared.queue_changed.notify_all();
        }
    }

    /// The number of programs that are still to be prefetched.
    pub fn queued(&self) -> usize {
        let queue = lock(&self.shared.queue);
        queue.programs.len() + queue.running
    }

    /// Returns once every program has been prefetched, as a loading screen may want.
    pub fn finish_prefetches(&self) {
        let is_busy = |queue: &mut Queue| !queue.programs.is_empty() || queue.running != 0;
        drop(self.shared.queue_changed.wait_while(lock(&self.shared.queue), is_busy));
    }

    /// Drops what it has made. A pipeline lives on for as long as a runtime holds it.
    pub fn forget(&self) {
        lock(&self.shared.slots).clear();
    }

    /// The pipeline of some shaders, which are in the order in which they run. Only a kernel has no `interface`.
    pub(crate) fn get(
        &self,
        shaders: &[&Shader],
        layout: &Layout,
        interface: Option<&Interface>,
    ) -> Result<Arc<Pipeline>> {
        let shared = &self.shared;
        let heaps = layout.heaps();
        let Some(interface) = interface else { return shared.part(shaders, heaps, None, Asker::Draw) };
        if !interface.can_link(&shared.device) {
            let name = Name { interface: Some(interface.clone().into()), ..Name::of(shaders, heaps, None) };
            // SAFETY: the layout is that of the shaders.
            return shared.once(name, Asker::Draw, || unsafe { Pipeline::whole(layout, &code_of(shaders), interface) });
        }
        let is_early = |shader: &&Shader| shader.reflection.host_stage() != Stage::Fragment;
        let (early, fragment) = shaders.split_at(shaders.partition_point(is_early));
        let stages = [
            shared.part(early, heaps, interface.patch_vertices, Asker::Draw)?,
            shared.part(fragment, heaps, None, Asker::Draw)?,
        ];
        let has_vertices = early.iter().any(|shader| shader.reflection.host_stage() == Stage::Vertex);
        // SAFETY: the layout is that of the shaders, and the interface can be linked.
        Ok(Arc::new(unsafe { Pipeline::linked(layout, stages, interface, has_vertices) }?))
    }
}

impl Drop for Pipelines {
    fn drop(&mut self) {
        lock(&self.shared.queue).is_closed = true;
        self.shared.queue_changed.notify_all();
        for worker in lock(&self.workers).drain(..) {
            // A worker that panicked has nothing left to clean up.
            let _ = worker.join();
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Asker {
    Draw,
    Worker,
}

impl Name {
    fn of(shaders: &[&Shader], heaps: HeapLengths, patch_vertices: Option<u32>) -> Self {
        Self { shaders: shaders.iter().map(|shader| shader.id).collect(), heaps, patch_vertices, interface: None }
    }
}

fn code_of<'a>(shaders: &[&'a Shader]) -> Vec<Code<'a>> {
    shaders.iter().map(|&shader| shader.into()).collect()
}

impl Shared {
    fn part(&self, shaders: &[&Shader], heaps: HeapLengths, patch: Option<u32>, asker: Asker) -> Result<Arc<Pipeline>> {
        // The likeliest size has one name, whether a draw asks for it or a prefetch guesses it.
        let is_likeliest = |shader: &&Shader| {
            shader.reflection.stage == Stage::TessControl && Some(shader.reflection.interface.output_vertices) == patch
        };
        let patch = patch.filter(|_| !shaders.iter().any(is_likeliest));
        let make = || Pipeline::part(&self.device, &code_of(shaders), heaps, patch);
        self.once(Name::of(shaders, heaps, patch), asker, make)
    }

    fn once(&self, name: Name, asker: Asker, make: impl FnOnce() -> Result<Pipeline>) -> Result<Arc<Pipeline>> {
        let slot = lock(&self.slots).entry(name).or_default().clone();
        let mut made = match slot.try_lock() {
            Ok(made) => made,
            // This error holds the lock, so locking again would never return.
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) if asker == Asker::Worker => lock(&slot),
            Err(TryLockError::WouldBlock) => {
                self.device.archived().counters().time(Event::PipelineWait, || lock(&slot))
            }
        };
        if let Some(pipeline) = &*made {
            return Ok(pipeline.clone());
        }
        Ok(made.insert(Arc::new(make()?)).clone())
    }

    fn work(&self) {
        loop {
            let is_idle = |queue: &mut Queue| queue.programs.is_empty() && !queue.is_closed;
            let waited = self.queue_changed.wait_while(lock(&self.queue), is_idle);
            let mut queue = waited.unwrap_or_else(PoisonError::into_inner);
            let Some(keys) = queue.programs.pop_front().filter(|_| !queue.is_closed) else { return };
            queue.running += 1;
            drop(queue);

            // The draw that needs a stage meets the same failure, and can report it.
            let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.make_program(&keys)));
            lock(&self.queue).running -= 1;
            self.queue_changed.notify_all();
        }
    }

    fn make_program(&self, keys: &[Key]) -> Result<()> {
        let linked: Arc<Linked> = pipeline::likeliest(&*self.source, keys)?;
        let heaps = self.device.heaps_for(linked.features());
        let mut shaders: Vec<&Shader> = linked.shaders().iter().map(|shader| &**shader).collect();
        shaders.sort_by_key(|shader| shaderlift_host::variants::link::pipeline_position(shader.reflection.stage));

        // The guest's own stages before the rasteriser form one library. Every other shader stands alone.
        let is_joined = |shader: &&Shader| {
            let stage = shader.reflection.stage;
            shader.reflection.staging.function == StagedFunction::Own
                && !matches!(stage, Stage::Compute | Stage::Fragment)
        };
        let (joined, alone): (Vec<&Shader>, Vec<&Shader>) = shaders.into_iter().partition(is_joined);
        let has = |stage: Stage| joined.iter().any(|shader| shader.reflection.stage == stage);
        let is_complete = (has(Stage::Vertex) || has(Stage::Mesh)) && has(Stage::TessControl) == has(Stage::TessEval);
        for part in alone.chunks(1).chain(is_complete.then_some(&joined[..])) {
            for shader in part {
                self.device.admit(&shader.reflection)?;
            }
            self.part(part, heaps, None, Asker::Worker)?;
        }
        Ok(())
    }
}
