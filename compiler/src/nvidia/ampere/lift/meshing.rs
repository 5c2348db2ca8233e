//! Task and mesh shaders.
//!
//! Their code is that of a compute group which leaves its results in *stage memory*. Here that memory is shared
//! memory, and when all threads are done they copy it to the host's payload or outputs.
//!
//! | area | task | mesh |
//! | --- | --- | --- |
//! | attributes | the payload, whose second word is the launch count | blocks of 32 vertices, then of 32 primitives |
//! | map | | the primitive count in its first word, then index bytes |
//!
//! A block has a row of 32 words for each attribute word that its header lists. The program's shared memory lies
//! behind the attributes.

use shaderlift_host::Stage as Kind;
use shaderlift_ir::{
    Access, Builder, Extent, Immediate, Meshing, Module, Op, Primitive, Slot, Space, Stage, System, Type, Value,
};

use crate::launch::ir_primitive;
use crate::nvidia::encoding::{Field, Instruction};
use crate::nvidia::header::{Header, address, vertex_slot};
use crate::nvidia::lift::{Lifted, Lifter, default_bits};
use crate::{Abi, Error, Program};

const BLOCK: u32 = 32;
const ROW_BYTES: u32 = 4 * BLOCK;
const MAX_VERTICES: u32 = 256;
const MAX_PRIMITIVES: u32 = 512;
const MAX_PAYLOAD_BYTES: u32 = 16 << 10;
/// The index bytes start here in the map.
const INDICES: u32 = 4;

const MAP: u32 = 0;
const ATTRIBUTES: u32 = 3;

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
        self.start + self.count.div_ceil(BLOCK) * self.rows.len() as u32 * ROW_BYTES
    }

    /// Each attribute of one element, and its address.
    fn load(&self, b: &Builder, element: Value) -> impl Iterator<Item = (u32, Value)> {
        let block = b.imul(b.udiv(element, BLOCK), self.rows.len() as u32 * ROW_BYTES);
        let column = b.iadd(block, b.shl(b.and(element, BLOCK - 1), 2));
        let row = move |row: u32| b.load(Space::Shared, Type::I32, b.iadd(column, self.start + row * ROW_BYTES));
        self.rows.iter().zip(0..).map(move |(&address, number)| (address, row(number)))
    }
}

/// Where a task or mesh shader's stage memory lies in shared memory.
#[derive(Clone, Default)]
pub(crate) struct StageMemory {
    threads: u32,
    payload_bytes: u32,
    vertices: Blocks,
    primitives: Blocks,
    /// `None` for a task.
    topology: Option<Primitive>,
    /// Where the attribute area ends and the map starts. Each byte of the map has a word to itself.
    map: u32,
    after_task: bool,
    /// Whether a primitive may go to several viewports. Vulkan's compilers use the mask for one viewport or none.
    may_broadcast: bool,
}

impl StageMemory {
    /// `None` for the other stages.
    pub fn of(program: &Program, header: &Header) -> Result<Option<Self>, Error> {
        let launch = &program.launch;
        if !matches!(program.launch.stage, Kind::Task | Kind::Mesh) {
            return Ok(None);
        }
        let threads = launch.local.map_or(0, |size| size.iter().fold(1, |all: u32, &side| all.saturating_mul(side)));
        if !(1..=128).contains(&threads) || launch.payload_bytes > MAX_PAYLOAD_BYTES || launch.shared_bytes > 32 << 10 {
            return Err(Error::unsupported("no possible group or payload size is given"));
        }
        let payload_bytes = launch.payload_bytes.next_multiple_of(4);
        let mut memory = Self { threads, payload_bytes, ..Self::default() };
        if program.launch.stage == Kind::Task {
            memory.payload_bytes = payload_bytes.max(8);
            memory.map = memory.payload_bytes + launch.shared_bytes.next_multiple_of(4);
            return Ok(Some(memory));
        }
        let fits = |mesh: &&crate::Mesh| {
            mesh.max_vertices <= MAX_VERTICES
                && mesh.max_primitives <= MAX_PRIMITIVES
                && ir_primitive(mesh.topology).is_ok_and(|topology| topology.vertices() <= 3)
        };
        let mesh =
            launch.mesh.as_ref().filter(fits).ok_or_else(|| Error::unsupported("no possible mesh size is given"))?;
        let rows = |header: &Header| {
            (address::PRIMITIVE_ID..address::END).step_by(4).filter(|&at| header.writes(at)).collect()
        };
        memory.vertices = Blocks { start: 0, rows: rows(header), count: mesh.max_vertices.max(1) };
        let mut primitive_rows: Vec<u32> = Header::parse(&mesh.primitive_header).as_ref().map(rows).unwrap_or_default();
        if program.launch.abi == Some(Abi::Nvn2) {
            primitive_rows.sort_by_key(|&at| is_generic(at));
            memory.may_broadcast = primitive_rows.contains(&address::VIEWPORT_MASK);
        }
        memory.primitives =
            Blocks { start: memory.vertices.end(), rows: primitive_rows, count: mesh.max_primitives.max(1) };
        memory.map = memory.primitives.end() + launch.shared_bytes.next_multiple_of(4);
        (memory.topology, memory.after_task) = (Some(ir_primitive(mesh.topology)?), mesh.after_task);
        if payload_bytes == 0 && mesh.after_task {
            memory.payload_bytes = MAX_PAYLOAD_BYTES;
        }
        Ok(Some(memory))
    }

    /// Whole warps, since every thread of the host's group must reach the end.
    pub fn stage(&self) -> Stage {
        Stage::Compute { size: [self.host_threads(), 1, 1] }
    }

    fn host_threads(&self) -> u32 {
        self.threads.next_multiple_of(32)
    }

    fn corners(&self) -> u32 {
        self.topology.map_or(0, Primitive::vertices)
    }

    fn map_bytes(&self) -> u32 {
        (INDICES + self.primitives.count * self.corners()).next_multiple_of(4)
    }

    /// A fragment shader cannot tell an input of its primitive from a flat one, and hosts must be told. So where
    /// there is room each primitive gets vertices of its own, which carry its values. Otherwise it needs a fact.
    fn unshares_vertices(&self) -> bool {
        self.has_primitive_generics() && self.primitives.count * self.corners() <= MAX_VERTICES
    }

    fn has_primitive_generics(&self) -> bool {
        self.primitives.rows.iter().any(|&at| is_generic(at))
    }

    pub fn declare(&self, module: &mut Module) {
        // A task and its mesh must declare the same payload, and neither knows the other.
        let payload_bytes = if self.topology.is_none() || self.after_task { MAX_PAYLOAD_BYTES } else { 0 };
        module.shared_bytes = self.map + 4 * self.map_bytes();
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

    /// Before the guest's code. Says whether this thread is one of the guest's; the others wait at the end.
    pub fn begin(&self, b: &Builder) -> Value {
        let thread = b.system(System::LocalIndex);
        b.when(b.ieq(thread, 0), || b.store(Space::Shared, self.count_address(), b.i32(0)));
        b.barrier();
        if self.threads == self.host_threads() { b.bool(true) } else { b.ult(thread, self.threads) }
    }

    fn count_address(&self) -> u32 {
        if self.topology.is_some() { self.map } else { 4 }
    }

    /// After the guest's code.
    pub fn end(&self, b: &Builder) {
        b.barrier();
        let count = b.load(Space::Shared, Type::I32, self.count_address());
        let effect = |op: Op, operands: &[Value]| _ = b.inst(op, Type::Void, Immediate::None, operands);
        if self.topology.is_none() {
            // The bound shows a later pass how much of the payload is used.
            let copy = |word: Value| {
                let value = b.load(Space::Shared, Type::I32, b.shl(word, 2));
                effect(Op::StorePayload, &[b.umin(word, self.payload_bytes / 4 - 1), value]);
            };
            self.repeat_for(b, b.i32(self.payload_bytes / 4), copy);
            b.barrier();
            return effect(Op::LaunchMeshes, &[count]);
        }
        let corners = self.corners();
        let unshares = self.unshares_vertices();
        let primitives = b.umin(count, self.primitives.count);
        let vertices = if unshares { b.imul(primitives, corners) } else { b.i32(self.vertices.count) };
        effect(Op::SetMeshSize, &[vertices, primitives]);
        let index = |corner: Value| {
            let byte = b.load(Space::Shared, Type::I32, b.iadd(b.shl(corner, 2), self.map + 4 * INDICES));
            b.umin(byte, self.vertices.count - 1)
        };
        self.repeat_for(b, vertices, |vertex| {
            let own = self.vertices.load(b, if unshares { index(vertex) } else { vertex });
            let inherited =
                self.primitives.load(b, b.udiv(vertex, corners)).filter(|&(at, _)| unshares && is_generic(at));
            write_attributes(b, Op::VertexOutput, vertex, own.chain(inherited).collect());
        });
        self.repeat_for(b, primitives, |primitive| {
            let indices = [0, 1, 2, 3].map(|corner| match b.iadd(b.imul(primitive, corners), corner) {
                _ if corner >= corners => b.i32(0),
                corner if unshares => corner,
                corner => index(corner),
            });
            effect(Op::PrimitiveIndices, &[primitive, b.vector(&indices)]);
            let own = self.primitives.load(b, primitive).filter(|&(at, _)| !unshares || !is_generic(at));
            write_attributes(b, Op::PrimitiveOutput, primitive, own.collect());
        });
    }
}

fn is_generic(address: u32) -> bool {
    matches!(vertex_slot(address), Some(Slot::Generic(_)))
}

/// Writes a vertex's or a primitive's attributes, and gives the rest of each vector its default.
fn write_attributes(b: &Builder, op: Op, element: Value, attributes: Vec<(u32, Value)>) {
    let write = |slot: Slot, value: Value| _ = b.inst(op, Type::Void, Immediate::Slot(slot), &[element, value]);
    let is_given = |wanted: u32| attributes.iter().any(|&(at, _)| at == wanted);
    for &(at, value) in &attributes {
        match vertex_slot(at) {
            Some(Slot::Layer | Slot::Viewport | Slot::PrimitiveId) if op == Op::VertexOutput => {}
            Some(slot) => write(slot, value),
            None if at == address::VIEWPORT_MASK && op == Op::PrimitiveOutput => {
                b.inst(Op::CullPrimitive, Type::Void, Immediate::None, &[element, b.ieq(value, 0)]);
                write(Slot::Viewport, b.and(b.find_lsb(value), 15));
            }
            None => {}
        }
    }
    let is_missing = |&at: &u32| !is_given(at) && (at & !15..(at & !15) + 16).step_by(4).any(is_given);
    for at in (address::POSITION..address::GENERIC + 32 * 16).step_by(4).filter(is_missing) {
        if let Some(slot) = vertex_slot(at) {
            write(slot, b.constant(Type::I32, default_bits(at)));
        }
    }
}

impl Lifter<'_> {
    /// The place of an access within an area of `bytes`. The hardware ignores the address bits below its size.
    fn stage_offset(&self, i: &Instruction, bytes: u32) -> Value {
        let size = 1 << i.get(Field::Size);
        let address = self.b.iadd(self.read(i.register(Field::Base), Type::I32), i.displacement() as u32);
        self.b.umin(self.b.and(address, !(size - 1)), bytes.saturating_sub(size))
    }

    fn stage_access(i: &Instruction) -> Access {
        Access {
            extent: [Extent::Byte, Extent::Short, Extent::Whole][i.get(Field::Size) as usize],
            ..Space::Shared.into()
        }
    }

    /// ISBERD.
    pub(super) fn read_stage_memory(&mut self, i: &Instruction, memory: &StageMemory) -> Lifted {
        let b = self.b;
        let size = 1 << i.get(Field::Size);
        let group = || {
            let id = |axis: u8| b.system(System::GroupId(axis));
            [1, 0]
                .into_iter()
                .fold(id(2), |number, axis| b.iadd(b.imul(number, b.system(System::GroupCount(axis))), id(axis)))
        };
        let value = match (i.get(Field::Mode), i.flag(Field::Output)) {
            (ATTRIBUTES, true) => b.load(Self::stage_access(i), Type::I32, self.stage_offset(i, memory.map)),
            (ATTRIBUTES, false) if memory.after_task && !i.flag(Field::Skew) => {
                let offset = self.stage_offset(i, memory.payload_bytes);
                let word = b.inst(Op::LoadPayload, Type::I32, Immediate::None, &[b.shr_u(offset, 2)]);
                // The hardware puts each mesh group's own number in the payload's first word.
                let word = b.select(b.ult(offset, 4), group(), word);
                if size == 4 { word } else { b.extract_u(word, b.shl(b.and(offset, 3), 3), 8 * size) }
            }
            (ATTRIBUTES, false) if self.known(self.stage_offset(i, u32::MAX)) == Some(0) => group(),
            (MAP, true) if size == 1 && memory.topology.is_some() => {
                b.load(Space::Shared, Type::I32, b.iadd(b.shl(self.stage_offset(i, memory.map_bytes()), 2), memory.map))
            }
            _ => return Err("this part of stage memory cannot be read"),
        };
        self.set_result(i, value);
        Ok(())
    }

    /// ISBEWR.
    pub(super) fn write_stage_memory(&mut self, i: &Instruction, memory: &StageMemory) -> Lifted {
        let b = self.b;
        let value = self.read(i.register(Field::Data), Type::I32);
        match (i.get(Field::Mode), i.flag(Field::Output)) {
            (ATTRIBUTES, true) if memory.map > 0 => {
                let offset = self.stage_offset(i, memory.map);
                if memory.topology.is_none() && self.known(offset) == Some(memory.count_address()) {
                    self.order_count_stores();
                }
                b.store(Self::stage_access(i), offset, value);
            }
            (MAP, true) if memory.topology.is_some() => {
                let offset = self.stage_offset(i, memory.map_bytes());
                if self.known(offset).is_some_and(|offset| offset < INDICES) {
                    self.order_count_stores();
                    b.store(Space::Shared, memory.count_address(), value);
                    return Ok(());
                }
                for byte in 0..1 << i.get(Field::Size) {
                    b.store(
                        Space::Shared,
                        b.iadd(b.shl(offset, 2), memory.map + 4 * byte),
                        b.extract_u(value, 8 * byte, 8),
                    );
                }
            }
            _ => return Err("this part of stage memory cannot be written"),
        }
        Ok(())
    }

    /// Code has every lane write a count of zero, and one lane the real count later. A late zero must not win.
    fn order_count_stores(&mut self) {
        if std::mem::replace(&mut self.has_stored_count, true) {
            self.b.warp_barrier();
        }
    }
}
