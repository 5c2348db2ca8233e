//! The pipeline binder: from a pipeline's shaders and the guest's state to commands. It knows no graphics API.
//!
//! It keeps the guest's [pools](Pools) and the [hazards](Hazards) of its passes. For each draw or dispatch,
//!
//! 1. [`PipelineBinder::choose`] checks all that the code assumes, and picks the variants. It remembers them, so only a
//!    state that is new costs more than following each slot once.
//! 2. [`Chosen::bind`] fills the root blocks and the slots, and lists the transfers and the commands to record. A
//!    [staged draw](crate::staged) has several commands, and a kernel with a [copy plan](crate::copy) has none.
//!
//! ```text
//! let chosen = binder.choose(&source, &[vertex, fragment], Work::Draw(&draw), &resources)?;
//! let bound = chosen.bind(&mut memory, &Addresses::default())?;
//! ```
//!
//! Neither step allocates memory once it has met the state, except for the plan of a staged draw.

mod bound;
mod commands;
mod fill;
mod guest;
mod kept;
mod likeliest;
mod linked;
mod shortcut;
mod vertices;
mod work;

use std::collections::BTreeSet;
use std::sync::Arc;

use arrayvec::ArrayVec;
use rustc_hash::FxHashMap;

pub use self::bound::{Bound, BoundFunction, BoundIndices, Command, Counts, Kind, Slots, Transfer, VertexBuffer};
pub use self::fill::Chosen;
use self::guest::{Memory, StageGuest};
use self::kept::KeptMemory;
pub use self::likeliest::likeliest;
pub use self::linked::{Linked, MAX_STAGES};
pub use self::work::{
    AttributeLayout, ColourTarget, Data, Dispatch, Draw, IndexBuffer, StageState, Topology, VertexAttribute, Work,
};
use crate::binder::{BindError, Binder, Guest, GuestImage, GuestSampler};
use crate::copy::Planner;
use crate::descriptors::SamplerLevels;
use crate::hazards::{Hazards, Pass};
use crate::library::Key;
use crate::page_table::MapError;
use crate::pools::{Pool, Pools, Slice};
use crate::reflection::{Assumption, ImageShape, NumberClass, Stage};
use crate::staged::{self, PlanError};
use crate::variants::{self, FindError, Requests, ShaderSource};

/// The runtime's own objects, as far as shaders depend on them.
pub trait Resources {
    /// Reads the bytes that the guest's CPU has at an offset in a pool. They lie within the pool.
    fn read(&self, pool: &Pool, offset: u64, bytes: &mut [u8]);

    /// The image that the guest names so, or `None` if there is none.
    fn image(&self, image: &GuestImage) -> Option<ImageState>;

    /// The sampler that the guest names so.
    fn sampler(&self, sampler: &GuestSampler) -> SamplerState;
}

/// What shaders may assume of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageState {
    /// Its dimensions.
    pub shape: ImageShape,
    /// The class of its texels.
    pub class: NumberClass,
    /// Whether it is [`Draw::image_scale`] times as large as the guest's.
    pub is_scaled: bool,
}

/// What shaders may assume or emulate of a sampler.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SamplerState {
    /// How it chooses levels.
    pub levels: SamplerLevels,
    /// The four words of its border colour, if that is neither black nor white.
    pub custom_border: Option<[u32; 4]>,
}

/// Where the binder gets device memory. A function returns `None` if there is no more.
pub trait DeviceMemory {
    /// Memory that the CPU fills now, and that lasts until the open pass has finished. It is aligned for any binding.
    fn upload(&mut self, bytes: usize) -> Option<(Slice, &mut [u8])>;

    /// Memory of undefined content that only the device reaches. It lasts until it is released.
    fn allocate(&mut self, bytes: u64) -> Option<Slice>;

    /// Frees what [`Self::allocate`] gave, once the open pass has finished.
    fn release(&mut self, slice: Slice);
}

/// The device addresses of what the runtime keeps itself, or 0 for what it does not have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Addresses {
    /// The [probe log](crate::probe_log).
    pub probe_log: u64,
    /// The [descriptor table](crate::descriptors::table).
    pub descriptor_table: u64,
    /// Metal: an `f32` for each entry of the sampler heap, its bias.
    pub heap_biases: u64,
    /// A word that gets 1 added for each staged draw that is cut short for lack of room.
    pub overflow_counter: u64,
}

/// What the binder must know of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceLimits {
    /// The most that one storage buffer binds.
    pub max_storage_bytes: u32,
    /// What the offset of a constant buffer must be a multiple of.
    pub constant_alignment: u64,
    /// Whether a fill may repeat any word, and not only one byte.
    pub fills_words: bool,
    /// What a staged draw may launch.
    pub staged: staged::Limits,
    /// The most scratch memory that one draw or dispatch may take.
    pub max_scratch_bytes: u64,
}

impl DeviceLimits {
    const MAX_SCRATCH_BYTES: u64 = 1 << 30;

    /// Those of a Vulkan device, from its `maxStorageBufferRange` and its `minUniformBufferOffsetAlignment`.
    pub fn vulkan(max_storage_bytes: u32, constant_alignment: u64) -> Self {
        Self {
            max_storage_bytes,
            constant_alignment,
            fills_words: true,
            staged: staged::Limits::VULKAN,
            max_scratch_bytes: Self::MAX_SCRATCH_BYTES,
        }
    }

    /// Those of an Apple GPU, by the number of its family. 0 suits every one.
    pub fn metal(family: u32) -> Self {
        const ROW_BYTES: u64 = 16;
        Self {
            fills_words: false,
            staged: staged::Limits::of_apple_family(family),
            ..Self::vulkan(u32::MAX, ROW_BYTES)
        }
    }
}

/// Why a draw or dispatch cannot be bound.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No source has a variant that it needs.
    #[error(transparent)]
    Find(#[from] FindError),
    /// A slot cannot be followed.
    #[error(transparent)]
    Bind(#[from] BindError),
    /// A staged draw has no plan.
    #[error(transparent)]
    Plan(#[from] PlanError),
    /// The page table cannot hold the pools.
    #[error(transparent)]
    Map(#[from] MapError),
    /// The CPU must read a descriptor or an index that this pass may still write. Wait for it, and bind again.
    #[error("the draw or dispatch depends on guest memory that pass {0} may still write")]
    NotReady(Pass),
    /// A shader that was given is not the variant for the guest's state.
    #[error("shader {key} was not made for {}.{} = {}", fact.kind, fact.subject, fact.value)]
    Contradicted {
        /// The shader.
        key: Key,
        /// The state.
        fact: Assumption,
    },
    /// The shaders are not what the work needs.
    #[error("a dispatch takes one kernel, and a draw at most one shader of each graphics stage")]
    NoPipeline,
    /// The pipeline lacks a stage.
    #[error("the draw has no {0} shader")]
    MissingStage(Stage),
    /// Indices or arguments do not lie in a pool, or are not aligned.
    #[error("no pool holds {bytes} aligned bytes at {address:#x}")]
    Unmapped {
        /// Their guest address.
        address: u64,
        /// Their size.
        bytes: u64,
    },
    /// The work needs more scratch memory than [`DeviceLimits::max_scratch_bytes`].
    #[error("the draw or dispatch needs {0} bytes of scratch memory")]
    Scratch(u128),
    /// The runtime gave no device memory.
    #[error("there is no device memory for {0} more bytes")]
    OutOfMemory(u64),
    /// The draw has a form that its shaders cannot take, for this reason.
    #[error("{0}")]
    Unsupported(&'static str),
}

/// What decides a pipeline's variants, beside the state that their assumptions are about.
#[derive(PartialEq, Eq, Hash)]
struct PipelineName {
    keys: ArrayVec<Key, MAX_STAGES>,
    requests: Requests,
}

/// Binds the draws and dispatches of one queue, in the order in which they will run.
pub struct PipelineBinder {
    /// The guest's memory.
    pub pools: Pools,
    /// What its unfinished passes may write.
    pub hazards: Hazards,
    limits: DeviceLimits,
    binder: Binder,
    /// The variants that each pipeline has needed so far.
    met: FxHashMap<PipelineName, Vec<Arc<Linked>>>,
    pairs: BTreeSet<(Key, Key)>,
    kept: KeptMemory,
    planner: Planner,
    bound: Bound,
}

impl PipelineBinder {
    /// A binder with no pools.
    pub fn new(limits: DeviceLimits) -> Self {
        Self {
            pools: Pools::default(),
            hazards: Hazards::default(),
            limits,
            binder: Binder::new(limits.max_storage_bytes),
            met: FxHashMap::default(),
            pairs: BTreeSet::new(),
            kept: KeptMemory::default(),
            planner: Planner::default(),
            bound: Bound { slots: vec![Slots::default(); linked::MAX_SHADERS], ..Bound::default() },
        }
    }

    /// Picks the variants that are right for the guest's state. The stages may be in any order.
    pub fn choose<'a, 's, R: Resources>(
        &'a mut self,
        source: &dyn ShaderSource,
        stages: &'s [StageState<'s>],
        work: Work<'s>,
        resources: &'s R,
    ) -> Result<Chosen<'a, 's, R>, Error> {
        if stages.len() > MAX_STAGES {
            return Err(Error::NoPipeline);
        }
        let name = PipelineName { keys: stages.iter().map(|stage| stage.key).collect(), requests: work.requests() };
        let memory = Memory::new(&self.pools, &self.hazards, resources);
        for linked in self.met.get(&name).into_iter().flatten() {
            match follow(&self.binder, linked, stages, work, &memory, &mut self.bound.slots) {
                Err(Error::Contradicted { .. } | Error::Bind(_)) => {}
                Err(error) => return Err(error),
                Ok(()) => {
                    let linked = linked.clone();
                    return Chosen::new(self, linked, stages, work, resources);
                }
            }
        }

        let guests: Vec<_> = stages.iter().map(|state| StageGuest { state, work, memory: &memory }).collect();
        let guests: Vec<_> = guests.iter().map(|guest| (guest.state.key, guest as &dyn Guest)).collect();
        let shaders = variants::choose(source, &self.binder, &guests, name.requests);
        if let Some(pass) = memory.blocker() {
            return Err(Error::NotReady(pass));
        }
        let linked = Linked::new(shaders?)?;
        self.note_pairs(&linked);
        self.met.entry(name).or_default().push(linked.clone());
        self.check(linked, stages, work, resources)
    }

    /// As [`Self::choose`], with variants that were picked elsewhere. It fails unless they are right for the state.
    pub fn check<'a, 's, R: Resources>(
        &'a mut self,
        linked: Arc<Linked>,
        stages: &'s [StageState<'s>],
        work: Work<'s>,
        resources: &'s R,
    ) -> Result<Chosen<'a, 's, R>, Error> {
        if stages.len() != linked.stages().len() {
            return Err(Error::NoPipeline);
        }
        let memory = Memory::new(&self.pools, &self.hazards, resources);
        follow(&self.binder, &linked, stages, work, &memory, &mut self.bound.slots)?;
        Chosen::new(self, linked, stages, work, resources)
    }

    /// What the last bind that succeeded made.
    pub fn bound(&self) -> &Bound {
        &self.bound
    }

    /// The stages that it has seen run together, as (producer, consumer).
    pub fn pairs(&self) -> impl Iterator<Item = (Key, Key)> {
        self.pairs.iter().copied()
    }

    /// Forgets the variants that it has picked, and frees their memory.
    pub fn forget_pipelines(&mut self) {
        self.met.clear();
    }

    /// The [write log](crate::write_log) of every pass, once a shader has run. It is the runtime's to read and to clear.
    pub fn write_log(&self) -> Option<Slice> {
        self.kept.write_log()
    }

    /// RDNA2's global data share, once a shader has run. It starts as zeros.
    pub fn global_data(&self) -> Option<Slice> {
        self.kept.global_data()
    }

    fn note_pairs(&mut self, linked: &Linked) {
        let mut stages: Vec<_> = linked.stages().iter().collect();
        stages.sort_by_key(|shader| variants::link::pipeline_position(shader.reflection.stage));
        self.pairs.extend(stages.windows(2).map(|pair| (pair[0].key, pair[1].key)));
    }
}

/// Follows each slot of each shader into the guest's state, and checks the assumptions against what it finds.
fn follow<R: Resources>(
    binder: &Binder,
    linked: &Linked,
    stages: &[StageState<'_>],
    work: Work<'_>,
    memory: &Memory<'_, R>,
    slots: &mut [Slots],
) -> Result<(), Error> {
    let unbound = StageState::new(Key(0));
    for (index, (shader, slots)) in linked.shaders().iter().zip(slots).enumerate() {
        let guest = StageGuest { state: stages.get(index).unwrap_or(&unbound), work, memory };
        let contradicted =
            binder.bind_and_check(&shader.reflection, &guest, &shader.reflection.assumptions, &mut slots.bindings);
        if let Some(pass) = memory.blocker() {
            return Err(Error::NotReady(pass));
        }
        // The other shaders only follow a plan, whatever the state.
        if let Some(fact) = contradicted?.filter(|_| index < stages.len()) {
            return Err(Error::Contradicted { key: shader.key, fact });
        }
    }
    Ok(())
}
