//! The layout of a task or mesh shader's results, and the code that hands them to the host.
//!
//! The guest's code is that of a compute group which leaves its results in *stage memory*. Here that memory is a part
//! of shared memory. When all threads are done, they copy it to the host's payload or outputs. `ampere/lift/mesh.rs`
//! lifts the instructions that access it.
//!
//! | area | task | mesh |
//! | --- | --- | --- |
//! | attributes | the payload, whose second word is the launch count | blocks of 32 vertices, then of 32 primitives |
//! | map | | the primitive count in its first word, then index bytes |
//!
//! A block has a row of 32 words for each attribute word that its header lists. With only a position, for example, the
//! y of vertex 33 is word 1 of row 1 in block 1. The program's own shared memory lies after the attributes.
//!
//! NVIDIA's compiler also writes each vertex and primitive there as a record, without the skew of the rows. Nothing states
//! the size of those records. They get room only if the code reads them back, and otherwise their stores are dropped.

use shaderlift_host::Stage as HostStage;
use shaderlift_ir::{Builder, Immediate, Meshing, Module, Op, Primitive, Slot, Space, Stage, System, Type, Value};

use super::WARP_LANES;
use super::attribute::{VECTOR_BYTES, address, default_bits, vertex_slot};
use super::code::Code;
use super::encoding::modifiers::StageArea;
use super::encoding::{Field, Opcode};
use super::header::Header;
use super::stage::thread_count;
use crate::launch::ir_primitive;
use crate::{Abi, Error, Launch, Program};

const BLOCK_ELEMENTS: u32 = 32;
const ROW_BYTES: u32 = 4 * BLOCK_ELEMENTS;
const MAX_VERTICES: u32 = 256;
const MAX_PRIMITIVES: u32 = 512;
const MAX_PAYLOAD_BYTES: u32 = 16 << 10;
const MAX_THREADS: u32 = 128;
const MAX_SHARED_BYTES: u32 = 32 << 10;
const VIEWPORTS: u32 = 16;
/// The offset of the launch count in a task's payload.
const LAUNCH_COUNT: u32 = 4;
/// The offset of the first index byte in the map.
pub(crate) const FIRST_INDEX: u32 = 4;

/// The attribute blocks of the vertices or of the primitives.
#[derive(Clone, Default)]
struct Blocks {
    start: u32,
    /// The attribute address of each row.
    rows: Vec<u32>,
    count: u32,
}

impl Blocks {
    fn end(&self) -> u32 {
        self.start + self.count.div_ceil(BLOCK_ELEMENTS) * self.rows.len() as u32 * ROW_BYTES
    }

    /// Returns the address and value of each attribute of one element. A value is loaded when the iterator reaches it.
    fn load(&self, b: &Builder, element: Value) -> impl Iterator<Item = (u32, Value)> {
        let block = b.imul(b.udiv(element, BLOCK_ELEMENTS), self.rows.len() as u32 * ROW_BYTES);
        let column = b.iadd(block, b.shl(b.and(element, BLOCK_ELEMENTS - 1), 2));
        let load_row = move |row: u32| b.load(Space::Shared, Type::I32, b.iadd(column, self.start + row * ROW_BYTES));
        self.rows.iter().zip(0..).map(move |(&address, row)| (address, load_row(row)))
    }
}

/// Where a task or mesh shader's stage memory lies in shared memory.
#[derive(Clone, Default)]
pub(crate) struct StageMemory {
    threads: u32,
    pub payload_bytes: u32,
    vertices: Blocks,
    primitives: Blocks,
    /// A task shader has none.
    topology: Option<Primitive>,
    /// Where the attribute area ends and the map starts. Each byte of the map has a word to itself.
    pub map_start: u32,
    /// Whether a task shader launches this mesh shader.
    pub after_task: bool,
    /// Whether a primitive may go to several viewports. Vulkan's compilers use the mask for one viewport or none.
    may_broadcast: bool,
}

impl StageMemory {
    /// Returns `None` for the other stages.
    pub fn of(program: &Program, header: &Header, code: &Code) -> Result<Option<Self>, Error> {
        let launch = &program.launch;
        if !matches!(launch.stage, HostStage::Task | HostStage::Mesh) {
            return Ok(None);
        }
        let threads = launch.local.map_or(0, thread_count);
        let fits = launch.payload_bytes <= MAX_PAYLOAD_BYTES && launch.shared_bytes <= MAX_SHARED_BYTES;
        if !(1..=MAX_THREADS).contains(&threads) || !fits {
            return Err(Error::invalid("no possible group or payload size is given"));
        }
        let mut memory = Self { threads, payload_bytes: launch.payload_bytes.next_multiple_of(4), ..Self::default() };
        let attribute_bytes = if launch.stage == HostStage::Task {
            memory.payload_bytes = memory.payload_bytes.max(LAUNCH_COUNT + 4);
            memory.payload_bytes
        } else {
            memory.lay_out_mesh(launch, header)?;
            memory.primitives.end()
        };
        let has_records = launch.stage == HostStage::Mesh && launch.shared_bytes == 0 && reads_records(code);
        let own_bytes = if has_records { attribute_bytes } else { launch.shared_bytes.next_multiple_of(4) };
        memory.map_start = attribute_bytes + own_bytes;
        Ok(Some(memory))
    }

    fn lay_out_mesh(&mut self, launch: &Launch, header: &Header) -> Result<(), Error> {
        const REFUSAL: &str = "no possible mesh size is given";
        let mesh = launch.mesh.as_ref().ok_or_else(|| Error::missing(REFUSAL))?;
        self.topology = ir_primitive(mesh.topology).ok().filter(|topology| topology.vertices() <= 3);
        if self.topology.is_none() || mesh.max_vertices > MAX_VERTICES || mesh.max_primitives > MAX_PRIMITIVES {
            return Err(Error::invalid(REFUSAL));
        }
        let rows = |header: &Header| {
            (address::PRIMITIVE_ID..address::END).step_by(4).filter(|&at| header.writes(at)).collect()
        };
        self.vertices = Blocks { start: 0, rows: rows(header), count: mesh.max_vertices.max(1) };
        let mut primitive_rows: Vec<u32> = Header::parse(&mesh.primitive_header).as_ref().map(rows).unwrap_or_default();
        if launch.abi == Some(Abi::Nvn2) {
            // This driver puts the built-in rows first.
            primitive_rows.sort_by_key(|&at| is_generic(at));
            self.may_broadcast = primitive_rows.contains(&address::VIEWPORT_MASK);
        }
        self.primitives =
            Blocks { start: self.vertices.end(), rows: primitive_rows, count: mesh.max_primitives.max(1) };
        self.after_task = mesh.after_task;
        if self.payload_bytes == 0 && mesh.after_task {
            self.payload_bytes = MAX_PAYLOAD_BYTES;
        }
        Ok(())
    }

    pub fn is_task(&self) -> bool {
        self.topology.is_none()
    }

    /// Returns the stage that the host runs. Its group is whole warps, and every thread of it must reach the end.
    pub fn stage(&self) -> Stage {
        Stage::Compute { size: [self.host_threads(), 1, 1] }
    }

    fn host_threads(&self) -> u32 {
        self.threads.next_multiple_of(WARP_LANES)
    }

    fn corners(&self) -> u32 {
        self.topology.map_or(0, Primitive::vertices)
    }

    pub fn map_bytes(&self) -> u32 {
        (FIRST_INDEX + self.primitives.count * self.corners()).next_multiple_of(4)
    }

    /// Returns whether each primitive gets vertices of its own, which carry its values.
    ///
    /// A guest fragment shader cannot tell an input of its primitive from a flat one, and hosts must be told which it is. This
    /// makes the input a flat one. Where there is no room for so many vertices, the fragment shader needs a fact.
    fn unshares_vertices(&self) -> bool {
        self.has_primitive_generics() && self.primitives.count * self.corners() <= MAX_VERTICES
    }

    fn has_primitive_generics(&self) -> bool {
        self.primitives.rows.iter().any(|&at| is_generic(at))
    }

    /// Declares the memory and the outputs in the module.
    pub fn declare(&self, module: &mut Module) {
        // A task and its mesh must declare the same payload, and neither knows the other.
        let payload_bytes = if self.is_task() || self.after_task { MAX_PAYLOAD_BYTES } else { 0 };
        module.shared_bytes = self.map_start + 4 * self.map_bytes();
        let max_primitives = self.primitives.count;
        let max_vertices = if self.unshares_vertices() { max_primitives * self.corners() } else { self.vertices.count };
        let mesh = |topology| Meshing::Mesh { topology, max_vertices, max_primitives, payload_bytes };
        module.meshing = Some(self.topology.map_or(Meshing::Task { payload_bytes }, mesh));
        if self.may_broadcast {
            module.lose(0, "a viewport mask selects only the first of its viewports");
        }
    }

    /// Runs `body` for each number below `count`, spread over the group.
    fn repeat_for(&self, b: &Builder, count: Value, body: impl FnOnce(Value)) {
        let counter = b.variables(1);
        b.set(counter, b.system(System::LocalIndex));
        b.begin_loop();
        let index = b.get(counter, Type::I32);
        b.break_when(b.ule(count, index));
        body(index);
        b.set(counter, b.iadd(index, self.host_threads()));
        b.end_loop();
        b.release(counter);
    }

    /// Builds what runs before the guest's code. Returns whether this thread is one of the guest's. The others wait at the end.
    pub fn begin(&self, b: &Builder) -> Value {
        let thread = b.system(System::LocalIndex);
        b.when(b.ieq(thread, 0), || b.store(Space::Shared, self.count_address(), b.i32(0)));
        b.barrier();
        if self.threads == self.host_threads() { b.bool(true) } else { b.ult(thread, self.threads) }
    }

    /// Returns where the count of mesh groups or of primitives lies in shared memory.
    pub fn count_address(&self) -> u32 {
        if self.is_task() { LAUNCH_COUNT } else { self.map_start }
    }

    /// Builds what runs after the guest's code.
    pub fn end(&self, b: &Builder) {
        b.barrier();
        let count = b.load(Space::Shared, Type::I32, self.count_address());
        if self.is_task() { self.launch_meshes(b, count) } else { self.write_mesh(b, count) }
    }

    fn launch_meshes(&self, b: &Builder, count: Value) {
        let payload_words = self.payload_bytes / 4;
        self.repeat_for(b, b.i32(payload_words), |word| {
            let value = b.load(Space::Shared, Type::I32, b.shl(word, 2));
            // The bound shows a later pass how much of the payload is used.
            let bounded = b.umin(word, payload_words - 1);
            b.inst(Op::StorePayload, Type::Void, Immediate::None, &[bounded, value]);
        });
        b.barrier();
        b.inst(Op::LaunchMeshes, Type::Void, Immediate::None, &[count]);
    }

    fn write_mesh(&self, b: &Builder, primitive_count: Value) {
        let corners = self.corners();
        let unshares = self.unshares_vertices();
        let moves_to_vertices = |at: u32| unshares && is_generic(at);
        let primitives = b.umin(primitive_count, self.primitives.count);
        let vertices = if unshares { b.imul(primitives, corners) } else { b.i32(self.vertices.count) };
        b.inst(Op::SetMeshSize, Type::Void, Immediate::None, &[vertices, primitives]);

        let guest_vertex = |corner: Value| {
            let index = b.load(Space::Shared, Type::I32, b.iadd(b.shl(corner, 2), self.map_start + 4 * FIRST_INDEX));
            b.umin(index, self.vertices.count - 1)
        };
        self.repeat_for(b, vertices, |vertex| {
            let own = self.vertices.load(b, if unshares { guest_vertex(vertex) } else { vertex });
            let inherited = self.primitives.load(b, b.udiv(vertex, corners)).filter(|&(at, _)| moves_to_vertices(at));
            write_attributes(b, Op::VertexOutput, vertex, own.chain(inherited).collect());
        });
        self.repeat_for(b, primitives, |primitive| {
            let indices = [0, 1, 2, 3].map(|corner| {
                let corner_in_mesh = b.iadd(b.imul(primitive, corners), corner);
                if corner >= corners {
                    b.i32(0)
                } else if unshares {
                    corner_in_mesh
                } else {
                    guest_vertex(corner_in_mesh)
                }
            });
            b.inst(Op::PrimitiveIndices, Type::Void, Immediate::None, &[primitive, b.vector(&indices)]);
            let own = self.primitives.load(b, primitive).filter(|&(at, _)| !moves_to_vertices(at));
            write_attributes(b, Op::PrimitiveOutput, primitive, own.collect());
        });
    }
}

fn reads_records(code: &Code) -> bool {
    code.instructions().any(|inst| {
        let reads_output = inst.opcode() == Opcode::Isberd && inst.flag(Field::Output);
        reads_output && inst.choice::<StageArea>(Field::Mode) == StageArea::Attributes && !inst.flag(Field::Skew)
    })
}

fn is_generic(address: u32) -> bool {
    matches!(vertex_slot(address), Some(Slot::Generic(_)))
}

/// Writes a vertex's or a primitive's attributes, and gives the rest of each vector its default.
fn write_attributes(b: &Builder, op: Op, element: Value, attributes: Vec<(u32, Value)>) {
    let write = |slot: Slot, value: Value| {
        b.inst(op, Type::Void, Immediate::Slot(slot), &[element, value]);
    };
    let is_given = |wanted: u32| attributes.iter().any(|&(at, _)| at == wanted);
    for &(at, value) in &attributes {
        match vertex_slot(at) {
            Some(Slot::Layer | Slot::Viewport | Slot::PrimitiveId) if op == Op::VertexOutput => {}
            Some(slot) => write(slot, value),
            None if at == address::VIEWPORT_MASK && op == Op::PrimitiveOutput => {
                b.inst(Op::CullPrimitive, Type::Void, Immediate::None, &[element, b.ieq(value, 0)]);
                write(Slot::Viewport, b.and(b.find_lsb(value), VIEWPORTS - 1));
            }
            None => {}
        }
    }
    let is_missing = |&at: &u32| {
        let vector = at - at % VECTOR_BYTES;
        !is_given(at) && (vector..vector + VECTOR_BYTES).step_by(4).any(is_given)
    };
    for at in (address::POSITION..address::FRONT_COLOURS).step_by(4).filter(is_missing) {
        if let Some(slot) = vertex_slot(at) {
            write(slot, b.constant(Type::I32, default_bits(at)));
        }
    }
}
