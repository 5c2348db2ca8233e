//! Runs a module as the IR defines it: whole groups, with the lanes of each warp in step.
//!
//! A module that claims to need no such thing can be held to that, by [`Schedule::Apart`]. The interpreter keeps shared and
//! local memory and the module's data. All else that a shader can see belongs to the [`Environment`].

mod lanes;
mod memory;
mod warp;

use warp::{Pause, Warp};

use crate::{Function, Immediate, Module, Space, Stage, System, Value};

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
}

/// An instruction that only the environment can answer: a system value, stage input or output, or image access.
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
    frame: &'a warp::Values,
}

impl Request<'_> {
    /// An operand's bits in a lane. Inactive lanes hold what they last computed.
    pub fn bits(&self, operand: Value, lane: usize) -> Bits {
        self.frame.get(self.function, operand, lane)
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

    /// Writes the result of each active lane.
    fn answer(&mut self, request: &Request, _results: &mut [Bits]) -> Result<(), Trap> {
        Err(Trap::Unsupported(request.function[request.value].op.name().into()))
    }

    /// Is shown each instruction that a warp has computed, with the result of each active lane.
    fn observe(&mut self, _group: &Group, _request: &Request, _results: &[Bits]) {}
}

/// Why a run ended early.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Trap {
    /// The environment cannot answer the instruction of this name.
    #[error("the interpreter's host does not offer `{0}`")]
    Unsupported(String),
    /// An access that a target would get wrong.
    #[error("an access at {address:#x} in {space:?} is misaligned or out of range")]
    BadAddress {
        /// Its space.
        space: Space,
        /// Its byte address.
        address: u64,
    },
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

/// Runs one module, as often as it is asked to.
pub struct Interpreter<'a> {
    module: &'a Module,
    /// The instructions that warps may still run, in all.
    steps_left: u64,
    shared: Vec<u8>,
    /// The lanes that run in step.
    lanes: u32,
    /// Room for the results of one instruction.
    results: Vec<Bits>,
}

impl<'a> Interpreter<'a> {
    /// `module` must pass the verifier.
    pub fn new(module: &'a Module, step_limit: u64) -> Self {
        Self { module, steps_left: step_limit, shared: Vec::new(), lanes: module.lanes, results: Vec::new() }
    }

    /// Runs the module in another way than by its own warps. The step limit still counts one step for a whole warp.
    #[must_use]
    pub fn scheduled(mut self, schedule: Schedule) -> Self {
        self.lanes = match schedule {
            Schedule::Warps(lanes) => lanes,
            Schedule::Apart => 1,
        };
        self.steps_left = self.steps_left.saturating_mul((self.module.lanes / self.lanes).max(1).into());
        self
    }

    /// Runs a compute grid, one group after another.
    pub fn dispatch(&mut self, count: [u32; 3], environment: &mut dyn Environment) -> Result<(), Trap> {
        let invocations = self.group_size().iter().product();
        for z in 0..count[2] {
            for y in 0..count[1] {
                for x in 0..count[0] {
                    self.run(Group { invocations, id: [x, y, z], count, helpers: 0 }, environment)?;
                }
            }
        }
        Ok(())
    }

    /// Runs one group. Its warps take turns, so one may wait for another's store.
    pub fn run(&mut self, group: Group, environment: &mut dyn Environment) -> Result<(), Trap> {
        self.shared.clear();
        self.shared.resize(self.module.shared_bytes as usize, 0);
        let firsts = (0..group.invocations).step_by(self.lanes as usize);
        let mut running: Vec<Warp> = firsts.map(|first| Warp::new(self.module, group, first, self.lanes)).collect();
        let mut at_barrier = Vec::new();
        let mut round = group.id.iter().sum();
        while !running.is_empty() {
            if self.lanes == 1 {
                round += 1;
                scramble(&mut running, round);
            }
            for mut warp in std::mem::take(&mut running) {
                match warp.resume(self, environment)? {
                    Pause::Yield => running.push(warp),
                    Pause::Barrier => at_barrier.push(warp),
                    Pause::Done => {}
                }
            }
            if running.is_empty() {
                running.append(&mut at_barrier);
            }
        }
        Ok(())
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
