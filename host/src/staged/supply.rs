//! The vertices and primitives that reach a stage, and the launches that follow from their number.
//!
//! The CPU knows that number for a direct draw. For an indirect one, and after tessellation, it knows only a bound. A
//! built-in kernel then counts them, and writes a [`launch`] for each step by a [`rule`].

use super::planner::{Planner, product};
use super::{Command, Function, Kernel, PlanError, RootWords};
use crate::abi::root;
use crate::abi::root::staged::{self, kernel, kernel::rule, launch};
use crate::reflection::{Primitive, Reflection, Stage};

/// What reaches a stage: the guest's draw, or what the tessellator has made of it.
pub(super) struct Supply {
    /// The vertices of all instances, or a bound on them.
    pub vertices: u32,
    /// The same, of the primitives.
    pub primitives: u32,
    /// The vertices of one primitive.
    pub corners: u32,
    /// What every step that takes this supply needs to know of it.
    pub root: RootWords,
    pub counter: Option<Counter>,
}

/// The step that counts a supply on the device.
pub(super) struct Counter {
    step: usize,
    /// Where it writes its launches, and how many of those are taken.
    launches: u64,
    taken: u32,
}

/// How a step's items follow from its supply.
#[derive(Clone, Copy, Default)]
pub(super) struct Rule {
    pub vertex_items: u32,
    pub primitive_items: u32,
    pub group_items: u32,
    pub group_vertices: u32,
}

/// The size of a step.
#[derive(Clone, Copy)]
pub(super) struct Size {
    /// Its items, or a bound on them.
    items: u32,
    group_items: u32,
    /// Where its launch is, if only the device knows its size.
    pub launch: Option<u64>,
}

impl Size {
    pub fn groups(self) -> u32 {
        self.items.div_ceil(self.group_items)
    }
}

impl Planner<'_> {
    /// The guest's draw, as primitives of so many `corners`.
    pub fn supply_draw(&mut self, corners: u32, is_strip: bool) -> Result<Supply, PlanError> {
        let draw = self.draw;
        let step = if is_strip { 1 } else { corners };
        let vertices = product(draw.vertices, draw.instances)?;
        let mut root = RootWords::default();
        root.word(staged::CORNERS, corners).word(staged::VERTEX_STEP, step);

        if let Some(arguments) = draw.arguments {
            let mut own = root.clone();
            own.address(kernel::ARGUMENTS, arguments.address).word(kernel::IS_INDEXED, arguments.is_indexed.into());
            let counter = Some(self.add_counter(Kernel::CountVertices, vertices, own));
            return Ok(Supply { vertices, primitives: vertices / step, corners, root, counter });
        }

        let of_instance = draw.vertices.checked_sub(corners).map_or(0, |rest| rest / step + 1);
        root.word(root::VERTICES, draw.vertices).word(staged::PRIMITIVES, of_instance);
        root.word(staged::FIRST_VERTEX, draw.first_vertex).word(staged::FIRST_INSTANCE, draw.first_instance);
        Ok(Supply { vertices, primitives: product(of_instance, draw.instances)?, corners, root, counter: None })
    }

    /// Adds the step of a kernel that counts a supply, and cuts it down to `capacity`.
    pub fn add_counter(&mut self, counter: Kernel, capacity: u32, mut root: RootWords) -> Counter {
        let launches = self.reserve(kernel::MAX_LAUNCHES, launch::BYTES);
        root.place(kernel::LAUNCHES, launches).word(kernel::CAPACITY, capacity);
        root.address(kernel::OVERFLOWS, self.draw.overflow_counter);
        let step = self.plan.steps.len();
        self.push(Stage::Compute, Function::Kernel(counter), Command::Dispatch { groups: 1 }, root);
        Counter { step, launches, taken: 0 }
    }

    /// Sizes a step. If the device counts the supply, it is told to write this step's launch too.
    pub fn size(&mut self, supply: &mut Supply, own: Rule) -> Result<Size, PlanError> {
        if own.group_items == 0 {
            return Err(PlanError::NoPipeline);
        }
        let items = product(supply.vertices, own.vertex_items)? + product(supply.primitives, own.primitive_items)?;
        let launch = supply.counter.as_mut().map(|counter| {
            let start = kernel::RULES + counter.taken * rule::BYTES;
            let root = &mut self.plan.steps[counter.step].root;
            root.word(start + rule::VERTEX_ITEMS, own.vertex_items);
            root.word(start + rule::PRIMITIVE_ITEMS, own.primitive_items);
            root.word(start + rule::GROUP_ITEMS, own.group_items);
            root.word(start + rule::GROUP_VERTICES, own.group_vertices);
            counter.taken += 1;
            counter.launches + u64::from((counter.taken - 1) * launch::BYTES)
        });
        Ok(Size { items, group_items: own.group_items, launch })
    }

    pub fn reserve_for_groups(&mut self, groups: u32, root_offset: u32, bytes_each: u32) -> GroupArray {
        GroupArray { root_offset, place: self.reserve(groups, bytes_each), bytes_each }
    }

    /// Adds the steps that launch some groups of a kernel or a mesh shader.
    ///
    /// One launch may not hold them all, and a device may have no indirect one. Direct launches then cover the bound,
    /// and the groups past the true count end at once.
    pub fn launch(&mut self, shader: &Reflection, size: Size, part: Part, root: &RootWords, arrays: &[GroupArray]) {
        let is_mesh = shader.host_stage() == Stage::Mesh;
        let limit = if is_mesh { self.limits.mesh_groups } else { self.limits.groups }.max(1);
        let may_be_indirect = part.groups <= limit && (self.limits.has_indirect_meshes || !is_mesh);
        let indirect = size.launch.filter(|_| may_be_indirect).map(|place| place + u64::from(launch::GROUPS));

        for done in (0..part.groups).step_by(limit as usize) {
            let groups = limit.min(part.groups - done);
            let command = match (is_mesh, indirect) {
                (false, None) => Command::Dispatch { groups },
                (true, None) => Command::DrawMeshes { groups },
                (false, Some(arguments)) => Command::DispatchIndirect { arguments },
                (true, Some(arguments)) => Command::DrawMeshesIndirect { arguments },
            };
            let mut root = sized(root, size);
            root.word(staged::FIRST_ITEM, (part.first + done) * size.group_items);
            for array in arrays {
                root.place(array.root_offset, array.place + u64::from(done) * u64::from(array.bytes_each));
            }
            self.push(shader.stage, Function::Shader, command, root);
        }
    }
}

/// An array in the scratch memory with an element for each group of a launch.
#[derive(Clone, Copy)]
pub(super) struct GroupArray {
    /// Where the root block gives its address.
    root_offset: u32,
    pub place: u64,
    bytes_each: u32,
}

/// Some of a step's groups.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub first: u32,
    pub groups: u32,
}

impl Part {
    pub fn all(size: Size) -> Self {
        Self { first: 0, groups: size.groups() }
    }
}

/// A copy of some root words, with those that tell a step its size.
pub(super) fn sized(root: &RootWords, size: Size) -> RootWords {
    let mut root = root.clone();
    root.word(staged::ITEMS, size.items).word(staged::GROUP_ITEMS, size.group_items);
    if let Some(launch) = size.launch {
        root.place(staged::LAUNCH, launch);
    }
    root
}

/// The draw whose arguments are those of a launch.
pub(super) fn draw_by(launch: u64, primitive: Primitive, indices: Option<u64>) -> Command {
    Command::DrawIndirect { primitive, arguments: launch + u64::from(launch::DRAW), indices }
}
