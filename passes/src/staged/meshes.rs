//! Turns a staged mesh shader into a kernel and a draw, where the host has no mesh shaders or none so large.
//!
//! Each group of the kernel stores its primitives and then its vertices in scratch memory. The variant with the fact
//! `replay` is a vertex shader that draws them all as one list, without indices. A primitive that was culled has all its
//! corners at one place outside the view. Groups and primitives keep their order, so the picture is the same.
//!
//! What is stored does not depend on the fragment shader: only the replay is padded for that.
//!
//! The mesh shader must write every vertex and every primitive, and the words of each in one straight run of code.

use rustc_hash::FxHashMap;
use shaderlift_host::abi::root::staged;
use shaderlift_host::reflection::{AssumptionKind, Features};
use shaderlift_ir::{
    Builder, LaneUse, Meshing, Module, Op, Primitive, Slot, Space, Stage, StoredMesh, System, Type, Value, rewrite,
};

use super::Layout;
use super::culling::{OUT_OF_VIEW, cull_by_indices, spare_vertices};
use crate::draw_state::{complete_rectangles, corners, missing_from_mesh, pad_mesh};
use crate::support::assume;
use crate::support::epilogue::{row_of, slots_in_row, slots_of};
use crate::support::words::{divide, element_address, root_address};
use crate::{Error, Host, Options};

// What every host with mesh shaders allows one. These are Vulkan's least limits, and Metal's are higher.
const MAX_THREADS: u32 = 128;
const MAX_SHARED_BYTES: u32 = 28 << 10;
const MAX_OUTPUT_BYTES: u32 = 32 << 10;
const MAX_OUTPUT_ROWS: u32 = 31;

/// A stored primitive has four words: its vertices in 8 bits each, whether it is culled, its layer and its viewport.
const PRIMITIVE_BYTES: u32 = 16;
const INDICES_WORD: u32 = 0;
const CULLED_WORD: u32 = 1;
const INDEX_BITS: u32 = 8;

fn word_of_primitive(slot: Slot) -> Option<u32> {
    match slot {
        Slot::Layer => Some(2),
        Slot::Viewport => Some(3),
        _ => None,
    }
}

/// What one group stores.
struct Mesh {
    topology: Primitive,
    vertices: u32,
    primitives: u32,
    slots: Vec<Slot>,
    layout: Layout,
}

/// Makes the kernel if the host needs it or a fact asks for it, and the vertex shader if the fact `replay` is on.
pub fn store_meshes(module: &mut Module, b: &Builder, options: &Options, host: &Host) -> Result<(), Error> {
    let (Some(staged), Some(Meshing::Mesh { topology, max_vertices, max_primitives, .. })) =
        (&module.staged, module.meshing)
    else {
        return Ok(());
    };
    let slots = [Op::VertexOutput, Op::PrimitiveOutput].map(|op| slots_of(&module.entry, op)).concat();
    let layout = Layout::new(&slots, false);
    let mesh = Mesh { topology, vertices: max_vertices, primitives: max_primitives, slots, layout };

    let makes_rectangles = staged.makes_rectangles;
    let is_replay = options.is_on(AssumptionKind::Replay);
    let is_asked = options.is_on(AssumptionKind::AsKernel);
    let has_meshes = || host.ask(|host| host.features.contains(Features::MESH));
    let writes_corners = topology == Primitive::Triangles && corners::is_asked(options, host);
    let fits = || mesh.fits_every_host(module, missing_from_mesh(module, options).len() as u32);
    if !(is_replay || is_asked || makes_rectangles || writes_corners) && fits() && has_meshes() {
        pad_mesh(module, b, options);
        cull_by_indices(module, b);
        return Ok(());
    }

    module.meshing = None;
    if is_asked {
        assume(module, AssumptionKind::AsKernel, 1);
    }
    if is_replay {
        mesh.become_replay(module, b);
    } else {
        mesh.become_kernel(module, b);
    }
    if is_replay && makes_rectangles {
        complete_rectangles(module, b)?;
    }
    if writes_corners {
        module.corner_locations = corners::given_locations(options);
    }
    if is_replay && writes_corners {
        corners::write_corners(module, b)?;
    }
    if let Some(staged) = &mut module.staged {
        let drawn_vertices = mesh.primitives * topology.vertices() * if makes_rectangles { 2 } else { 1 };
        staged.stored = Some(StoredMesh { topology, bytes: mesh.bytes(), slots: mesh.slots, drawn_vertices });
        staged.is_replay = is_replay;
    }
    Ok(())
}

impl Mesh {
    fn bytes(&self) -> u32 {
        self.primitives * PRIMITIVE_BYTES + self.vertices * self.layout.bytes()
    }

    fn fits_every_host(&self, module: &Module, padded_rows: u32) -> bool {
        // A host may round each count up, and gives each output of a primitive a row of its own.
        const GRANULARITY: u32 = 32;
        const PRIMITIVE_ROWS: u32 = 4;
        let Stage::Compute { size } = module.stage else { return false };
        let rows = self.layout.rows().count() as u32 + padded_rows;
        let output_rows = (self.vertices + spare_vertices(self.topology)).next_multiple_of(GRANULARITY) * (rows + 1)
            + self.primitives.next_multiple_of(GRANULARITY) * PRIMITIVE_ROWS;
        size.iter().product::<u32>() <= MAX_THREADS
            && module.shared_bytes <= MAX_SHARED_BYTES
            && rows <= MAX_OUTPUT_ROWS
            && 16 * output_rows <= MAX_OUTPUT_BYTES
    }

    /// The address of what a group stores, in the array whose own address is at `array` in the root block.
    fn of_group(&self, b: &Builder, array: u32, group: Value) -> Value {
        element_address(b, root_address(b, array), group, b.i32(self.bytes()))
    }

    fn primitive(b: &Builder, mesh: Value, number: Value) -> Value {
        b.iadd(mesh, b.zext(b.imul(number, PRIMITIVE_BYTES)))
    }

    fn vertex(&self, b: &Builder, mesh: Value, number: Value) -> Value {
        b.iadd(mesh, b.zext(b.iadd(b.imul(number, self.layout.bytes()), self.primitives * PRIMITIVE_BYTES)))
    }

    fn become_kernel(&self, module: &mut Module, b: &Builder) {
        let mesh = self.of_group(b, staged::OUTPUT, b.system(System::GroupId(0)));
        // The words that wait for the rest of their row, by their vertex and their slot.
        let mut waiting: FxHashMap<(Value, Slot), Value> = FxHashMap::default();

        rewrite(&mut module.entry, b, |r, value| {
            let inst = &r.old[value];
            let store_word = |word: u32, bits: Value| {
                b.store(Space::Host, b.iadd(Self::primitive(b, mesh, r.arg(value, 0)), 4 * word), bits);
            };
            match (inst.op, inst.slot()) {
                (Op::SetMeshSize, _) => {}
                (Op::PrimitiveIndices, _) => {
                    let index = |corner: u32| b.shl(b.element(r.arg(value, 1), corner as usize), INDEX_BITS * corner);
                    store_word(INDICES_WORD, b.or(b.or(index(0), index(1)), index(2)));
                }
                (Op::CullPrimitive, _) => store_word(CULLED_WORD, b.bool_to_int(r.arg(value, 1))),
                (Op::PrimitiveOutput, Some(slot)) => store_word(word_of_primitive(slot)?, r.arg(value, 1)),
                (Op::VertexOutput, Some(slot)) => {
                    waiting.insert((r.arg(value, 0), slot), b.cast(r.arg(value, 1), Type::I32));
                    self.store_row_if_whole(b, mesh, r.arg(value, 0), slot, &mut waiting);
                }
                _ => return None,
            }
            Some(mesh)
        });
    }

    fn store_row_if_whole(
        &self,
        b: &Builder,
        mesh: Value,
        vertex: Value,
        slot: Slot,
        waiting: &mut FxHashMap<(Value, Slot), Value>,
    ) {
        let (Some((row, word)), Some(offset)) = (row_of(slot), self.layout.offset(slot)) else { return };
        if slots_in_row(row, false).any(|slot| self.slots.contains(&slot) && !waiting.contains_key(&(vertex, slot))) {
            return;
        }
        let mut words = [b.i32(0); 4];
        for (own, slot) in words.iter_mut().zip(slots_in_row(row, false)) {
            *own = waiting.remove(&(vertex, slot)).unwrap_or(*own);
        }
        b.store(Space::Host, b.iadd(self.vertex(b, mesh, vertex), offset - 4 * word), b.vector(&words));
    }

    /// Replaces the whole module, but for what links it with the fragment shader.
    fn become_replay(&self, module: &mut Module, b: &Builder) {
        let is_of_draw = |&[kind, ..]: &[u32; 3]| {
            kind == AssumptionKind::AsKernel as u32
                || kind == AssumptionKind::Rectangles as u32
                || kind == AssumptionKind::InputPrimitive as u32
        };
        let guest = std::mem::take(module);
        *module = Module {
            staged: guest.staged,
            semantics: guest.semantics,
            location_copies: guest.location_copies,
            assumptions: guest.assumptions.into_iter().filter(is_of_draw).collect(),
            lane_use: LaneUse::Independent,
            ..Module::new(Stage::Vertex, guest.lanes)
        };
        assume(module, AssumptionKind::Replay, 1);

        let (number, corner) = divide(b, b.system(System::VertexIndex), self.topology.vertices());
        let (group, own) = divide(b, number, self.primitives);
        let mesh = self.of_group(b, staged::INPUT, group);
        let primitive = b.read(Space::Host, Type::I32x4, Self::primitive(b, mesh, own));
        let word = |number: u32| b.element(primitive, number as usize);
        let vertex = self.vertex(b, mesh, b.extract_u(word(INDICES_WORD), b.imul(corner, INDEX_BITS), INDEX_BITS));
        let is_culled = b.ine(word(CULLED_WORD), 0);

        for &slot in &self.slots {
            let Some(offset) = self.layout.offset(slot) else {
                if let Some(number) = word_of_primitive(slot) {
                    b.output(slot, word(number));
                }
                continue;
            };
            let row = b.read(Space::Host, Type::I32x4, b.iadd(vertex, offset & !15));
            let stored = b.cast(b.element(row, offset as usize / 4 % 4), Type::F32);
            let shown = match slot {
                Slot::Position(axis) => b.select(is_culled, b.float(Type::F32, OUT_OF_VIEW[usize::from(axis)]), stored),
                _ => stored,
            };
            b.output(slot, shown);
        }
        b.finish(&mut module.entry);
    }
}
