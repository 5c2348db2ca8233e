//! Runs a module as the IR defines it: whole groups, with the lanes of each warp in step.
//!
//! A module that claims to need no such thing can be held to that, by [`Schedule::Apart`]. The interpreter keeps shared and
//! local memory and the module's data. All else that a shader can see belongs to the [`Environment`].

mod arithmetic;
mod disturbance;
mod lanes;
mod memory;
mod registers;
mod warp;

use std::rc::Rc;

use self::disturbance::Disturbance;
use self::registers::{Allocation, RegisterFile, Rows};
use self::warp::{Pause, Warp};
use crate::{Function, Immediate, Module, OpSet, Space, Stage, System, Value};

/// A value's bits in one lane. A vector's elements lie from the low end up.
pub type Bits = u128;

/// A bit for each lane of a warp.
pub type LaneMask = u128;

const MAX_LANES: usize = LaneMask::BITS as usize;

/// Which invocations run together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schedule {
    /// Warps of so many lanes, each in step.
    Warps(u32),
    /// None do. Each runs alone as far as its next barrier, in a scrambled order that changes at every barrier. So
    /// whatever relies on the order of lanes goes wrong.
    Apart,
    /// Warps of so many lanes, which all run in step with each other. This is quicker, and is right for a batch of
    /// vertices or quads, whose warps cannot wait for each other.
    SideBySide(u32),
}

/// An instruction that is about to take effect in some lanes.
pub struct Request<'a> {
    /// The function that holds the instruction.
    pub function: &'a Function,
    /// The instruction.
    pub value: Value,
    /// A bit for each lane that runs it.
    pub active: LaneMask,
    /// A bit for each lane whose effects are to be dropped.
    pub helpers: LaneMask,
    /// The number of this warp's lane 0 among the invocations that run together.
    pub first_invocation: u32,
    /// The group that they belong to.
    pub group: &'a Group,
    /// How many barriers these lanes have passed.
    pub barriers: u32,
    /// The instruction of the entry function that is running. Inside a helper, that is the call.
    pub site: Value,
    file: &'a RegisterFile,
    rows: &'a Rows,
}

impl Request<'_> {
    /// An operand's bits in a lane. An inactive lane has them only if it ran the operand's definition too.
    #[inline]
    pub fn bits(&self, operand: Value, lane: usize) -> Bits {
        self.file.get(self.rows[operand], self.function.ty(operand), lane)
    }

    /// The numbers of the active lanes.
    pub fn lanes(&self) -> impl Iterator<Item = usize> + use<> {
        lanes::each(self.active)
    }
}

/// What lies outside a group.
pub trait Environment {
    /// Fills `bytes` from a bank, the root block, a buffer, or guest or host memory.
    fn load(&mut self, space: Space, address: u64, bytes: &mut [u8]) -> Result<(), Trap>;

    /// Writes `bytes` to a buffer, or to guest or host memory.
    fn store(&mut self, space: Space, address: u64, bytes: &[u8]) -> Result<(), Trap>;

    /// Is told of each read, load, store and atomic before its lanes make their accesses.
    fn prepare(&mut self, _request: &Request) {}

    /// Writes each active lane's result of a system value, a stage input or output, or an image access.
    fn answer(&mut self, request: &Request, _results: &mut [Bits]) -> Result<(), Trap> {
        Err(Trap::Unsupported(format!("`{}`", request.function[request.value].op.name())))
    }

    /// The opcodes that [`Self::observe`] is shown. Control flow and phis never are, and a call only for its result.
    fn observed(&self) -> OpSet {
        OpSet::default()
    }

    /// Is shown an instruction that a warp has computed, with the result of each active lane, which it may change.
    fn observe(&mut self, _request: &Request, _results: &mut [Bits]) {}
}

/// Why a run ended early.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Trap {
    /// The environment cannot answer or does not have what is named.
    #[error("the interpreter's host does not offer {0}")]
    Unsupported(String),
    /// An access that a target would get wrong.
    #[error("an access at {address:#x} in {space:?} is misaligned or out of range")]
    BadAddress {
        /// Its space.
        space: Space,
        /// Its byte address.
        address: u64,
    },
    /// The environment has no answer that a host would be sure to share.
    #[error("{0}")]
    Stray(String),
    /// The program may never end.
    #[error("the step limit was reached at guest offset {offset:#x}")]
    StepLimit {
        /// The guest instruction that was next.
        offset: u32,
    },
}

/// Invocations that run together: a compute group, a patch, or a batch of vertices or quads.
#[derive(Clone, Copy, Debug)]
pub struct Group {
    /// How many there are.
    pub invocations: u32,
    /// A compute group's place in the grid.
    pub id: [u32; 3],
    /// The size of the grid, in groups.
    pub count: [u32; 3],
    /// A bit for each of the first 128 invocations that starts as a helper.
    pub helpers: LaneMask,
}

impl Group {
    /// Each place in a grid of this size, with x running fastest.
    pub fn ids([width, height, depth]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
        (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])))
    }
}

/// Runs one module, as often as it is asked to.
pub struct Interpreter<'a> {
    module: &'a Module,
    allocation: Rc<Allocation>,
    /// The instructions that warps may still run, in all.
    steps_left: u64,
    shared: Vec<u8>,
    /// The lanes of a warp.
    lanes: u32,
    /// Whether all the warps of a group run in step.
    is_side_by_side: bool,
    disturbance: Option<Disturbance>,
    /// The invocations of the last group that ended as helpers.
    helpers: LaneMask,
    /// Room for the results of one instruction.
    results: Vec<Bits>,
}

impl<'a> Interpreter<'a> {
    /// `module` must pass the verifier.
    pub fn new(module: &'a Module, step_limit: u64) -> Self {
        Self::with_allocation(module, Rc::new(Allocation::of(module)), step_limit)
    }

    /// Another interpreter of the same module, as [`Self::new`] would make it, at a small part of the cost.
    #[must_use]
    pub fn fresh(&self, step_limit: u64) -> Self {
        Self::with_allocation(self.module, self.allocation.clone(), step_limit)
    }

    fn with_allocation(module: &'a Module, allocation: Rc<Allocation>, step_limit: u64) -> Self {
        Self {
            module,
            allocation,
            steps_left: step_limit,
            shared: Vec::new(),
            lanes: module.lanes,
            is_side_by_side: false,
            disturbance: None,
            helpers: 0,
            results: vec![0; MAX_LANES],
        }
    }

    /// Runs the module in another way than by its own warps. The step limit still counts one step for a whole warp.
    #[must_use]
    pub fn scheduled(mut self, schedule: Schedule) -> Self {
        self.is_side_by_side = matches!(schedule, Schedule::SideBySide(_));
        self.lanes = match schedule {
            Schedule::Warps(lanes) | Schedule::SideBySide(lanes) => lanes,
            Schedule::Apart => 1,
        };
        if !self.is_side_by_side {
            self.steps_left = self.steps_left.saturating_mul((self.module.lanes / self.lanes).max(1).into());
        }
        self
    }

    /// Makes each choice that the IR leaves to a host at random: the errors of approximate functions, denormals, the
    /// bits of a NaN, undefined values, memory that was never written, and the order of warps and of atomics.
    #[must_use]
    pub fn disturbed(mut self, seed: u64) -> Self {
        self.disturbance = Some(Disturbance::new(seed, self.module.exact_denormals));
        self
    }

    /// The module that it runs.
    pub fn module(&self) -> &'a Module {
        self.module
    }

    /// What is left of the step limit.
    pub fn steps_left(&self) -> u64 {
        self.steps_left
    }

    /// A bit for each of the last group's first 128 invocations that was a helper in the end.
    pub fn helpers(&self) -> LaneMask {
        self.helpers
    }

    /// Runs a compute grid, one group after another.
    pub fn dispatch(&mut self, count: [u32; 3], environment: &mut dyn Environment) -> Result<(), Trap> {
        let invocations = self.group_size().iter().product();
        for id in Group::ids(count) {
            self.run(Group { invocations, id, count, helpers: 0 }, environment)?;
        }
        Ok(())
    }

    /// Runs one group. Its warps take turns, so one may wait for another's store.
    pub fn run(&mut self, group: Group, environment: &mut dyn Environment) -> Result<(), Trap> {
        self.shared = self.unwritten_memory(self.module.shared_bytes as usize);
        self.helpers = 0;
        let width = if self.is_side_by_side { group.invocations.clamp(1, LaneMask::BITS) } else { self.lanes };
        let firsts = (0..group.invocations).step_by(width as usize);
        let mut running: Vec<Warp> = firsts.map(|first| Warp::new(self, group, first, width)).collect();
        let mut at_barrier = Vec::new();
        let mut round = group.id.iter().sum();
        while !running.is_empty() {
            if let Some(disturbance) = &mut self.disturbance {
                disturbance.random.shuffle(&mut running);
            } else if width == 1 {
                round += 1;
                scramble(&mut running, round);
            }
            for mut warp in std::mem::take(&mut running) {
                match warp.resume(self, environment)? {
                    Pause::Yield => running.push(warp),
                    Pause::Barrier => at_barrier.push(warp),
                    Pause::Done => self.helpers |= warp.helpers_in_group(),
                }
            }
            if running.is_empty() {
                running.append(&mut at_barrier);
            }
        }
        Ok(())
    }

    fn unwritten_memory(&mut self, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        if let Some(disturbance) = &mut self.disturbance {
            disturbance.random.fill(&mut bytes);
        }
        bytes
    }

    fn group_size(&self) -> [u32; 3] {
        if let Stage::Compute { size } = self.module.stage { size } else { [self.module.lanes, 1, 1] }
    }

    /// The system values that follow from the launch's shape.
    fn launch_value(&self, immediate: Immediate, group: &Group, invocation: u32) -> Option<u32> {
        let size = self.group_size();
        let lanes = self.lanes;
        let Immediate::System(system) = immediate else { return None };
        Some(match system {
            System::LocalId(axis) => {
                let (before, own) = size.split_at_checked(axis.into())?;
                invocation / before.iter().product::<u32>() % own.first()?
            }
            System::LocalIndex => invocation,
            System::GroupId(axis) => *group.id.get(usize::from(axis))?,
            System::GroupCount(axis) => *group.count.get(usize::from(axis))?,
            System::Lane => invocation % lanes,
            System::QuadLane => invocation % 4,
            System::SubgroupSize => lanes,
            System::Warp => invocation / lanes,
            _ => return None,
        })
    }
}

/// Shuffles in a way that depends on `seed` alone, so that every run of a module is the same.
fn scramble<T>(items: &mut [T], seed: u32) {
    let mut random = fastrand::Rng::with_seed(seed.into());
    random.shuffle(items);
}
