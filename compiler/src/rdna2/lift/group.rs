//! Starts a merged program: does what the hardware does between a draw and the registers of its waves.
//!
//! Each thread has two lives. In the first half of the program it is a vertex, and in the second a control point or a
//! primitive. Both kinds count from thread 0, and an SGPR says how many of each the wave has. Every primitive gets
//! vertices of its own, which the guest allows:
//!
//! ```text
//! thread           0   1   2   3   4   5   6
//! first half       a0  a1  a2  b0  b1  b2  -       the corners of the triangles a and b
//! second half      a   b   -   -   -   -   -
//! ```
//!
//! A thread with no vertex or primitive is given the last one's registers, so that nothing is read out of bounds.

use shaderlift_host::abi::USER_DATA_ADDRESS;
use shaderlift_host::abi::root::{self, staged};
use shaderlift_ir::{Immediate, Meshing, Op, Space, System, Type, Value};
use shaderlift_passes::draw_state::fetch_vertex_number;
use shaderlift_passes::staged::{Counts, Point, first_item_of_group, vertex_at_corner};
use shaderlift_passes::support::words::{divide, element_address, root_address, root_word};

use super::export::PRIMITIVE_CORNER_BITS;
use super::{CODE_SEGMENT, Lifter};
use crate::rdna2::decode::{Operand, V0};
use crate::rdna2::setup::{Group, GroupWork, PrimitiveWork};

/// The system SGPRs of an NGG program.
mod ngg {
    use super::Operand;
    pub const GROUP_INFO: Operand = 2;
    pub const RING_OFFSET: Operand = 4;
    /// Where the fields of `GROUP_INFO` start.
    pub const VERTICES_START: u32 = 12;
    pub const PRIMITIVES_START: u32 = 22;
    /// The first of the four VGPRs that describe the vertex. Five that describe the primitive come before.
    pub const VERTEX: Operand = super::V0 + 5;
}

/// The system SGPRs of a control program.
mod control {
    use super::Operand;
    pub const RING_OFFSET: Operand = 2;
    pub const LEVEL_OFFSET: Operand = 4;
}

/// The SGPR that tells a wave of either how much work it has, and where its fields start.
const WAVE_INFO: Operand = 3;
const SECOND_HALF_START: u32 = 8;
const WAVE_NUMBER_START: u32 = 24;
const WAVE_COUNT_START: u32 = 28;
/// The wave's offset in scratch memory. Here each lane has a scratch memory of its own.
const SCRATCH_OFFSET: Operand = 5;
/// The pair with the address to which the first half of a joined program jumps.
const BACK_HALF: Operand = 6;

/// The memory through which the guest's control program feeds the rest of its pipeline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ring {
    /// Its outputs, for the evaluation program.
    Patches = 0,
    /// Its levels, for the tessellator.
    Levels = 1,
}

/// The items that a group has been given.
#[derive(Clone, Copy)]
struct Items {
    counts: Counts,
    /// The number of the first in the whole draw, and how many there are.
    first: Value,
    count: Value,
}

impl Lifter<'_> {
    pub(super) fn start_merged(&self) {
        let b = self.b;
        for (register, index) in (0..2).zip(USER_DATA_ADDRESS..) {
            self.set_scalar(register, b.read(Space::Root, Type::I32, root::user_word(index)));
        }
        self.set_constant_sgprs(ngg::RING_OFFSET, &[0]);
        self.set_constant_sgprs(SCRATCH_OFFSET, &[0]);
        if let Some(offset) = self.setup.program.launch.back_half {
            self.set_constant_sgprs(BACK_HALF, &[offset, CODE_SEGMENT]);
        }

        let Some(group) = &self.setup.group else { return self.start_lone_vertex() };
        let items = self.take_items();
        match group.work {
            GroupWork::Patches { points, .. } => self.start_patches(group, items, points),
            GroupWork::Primitives(work) => self.start_primitives(group, items, work),
        }
    }

    /// Starts an NGG wave of one vertex and one primitive, all of whose corners are that vertex.
    fn start_lone_vertex(&self) {
        let b = self.b;
        self.set_constant_sgprs(ngg::GROUP_INFO, &[1 << ngg::VERTICES_START | 1 << ngg::PRIMITIVES_START]);
        self.set_constant_sgprs(WAVE_INFO, &[1 | 1 << SECOND_HALF_START | 1 << WAVE_COUNT_START]);
        self.set_vectors(V0, &[b.i32(0); (ngg::VERTEX - V0) as usize]);

        let vertex = b.system(System::VertexIndex);
        if self.setup.follows_tessellation() {
            let point = Point::read(b, vertex);
            self.set_ring_offset(ngg::RING_OFFSET, Ring::Patches, self.ring_block_of(point));
            self.start_point(point);
        } else {
            self.set_vectors(ngg::VERTEX, &[vertex, b.i32(0), b.i32(0), self.host_instance()]);
        }
    }

    /// Ends a group that lies past the draw's end. That is the program's first exit, and the only one with no exports.
    fn take_items(&self) -> Items {
        let b = self.b;
        let counts = Counts::read(b);
        let most = root_word(b, staged::GROUP_ITEMS);
        let first = first_item_of_group(b, most);
        let is_idle = b.ule(counts.items, first);
        if let Some(Meshing::Mesh { max_vertices, max_primitives, .. }) = self.module.borrow().meshing {
            let sizes = [max_vertices, max_primitives].map(|most| b.select(is_idle, 0, most));
            b.inst(Op::SetMeshSize, Type::Void, Immediate::None, &sizes);
        }
        b.when(is_idle, || b.ret());
        Items { counts, first, count: b.umin(b.isub(counts.items, first), most) }
    }

    /// This thread's number among so many, or the last of them.
    fn thread_among(&self, group: &Group, count: Value) -> Value {
        let b = self.b;
        // The second bound only tells the analyses what the first implies.
        b.umin(b.umin(b.system(System::LocalIndex), b.isub(count, 1)), group.threads - 1)
    }

    /// Takes how many threads of the whole group run each half.
    fn set_wave_info(&self, group: &Group, first_half: Value, second_half: Value) {
        let b = self.b;
        let lanes = self.setup.lanes;
        let waves = group.threads / lanes;
        let wave = if waves == 1 { b.i32(0) } else { b.shr_u(b.system(System::LocalIndex), lanes.ilog2()) };
        let in_wave = |threads: Value| b.umin(b.isub(threads, b.umin(threads, b.imul(wave, lanes))), lanes);

        let halves = b.or(in_wave(first_half), b.shl(in_wave(second_half), SECOND_HALF_START));
        let place = b.or(b.shl(wave, WAVE_NUMBER_START), waves << WAVE_COUNT_START);
        self.set_scalar(WAVE_INFO, b.or(halves, place));
    }

    /// The pass `bind_rings` knows an access of the ring by this value in its offset.
    fn set_ring_offset(&self, register: Operand, ring: Ring, bytes: Value) {
        self.set_scalar(register, self.b.iadd(self.b.system(System::RingOffset(ring as u8)), bytes));
    }

    /// Returns the vertex at one corner of the draw's primitive of this number, and its instance.
    fn assemble(&self, counts: Counts, primitive: Value, corner: Value) -> [Value; 2] {
        let b = self.b;
        let (instance, id) = divide(b, primitive, counts.primitives);
        let own = vertex_at_corner(b, corner, root_word(b, staged::CORNERS), id);
        let position = b.iadd(counts.first_vertex, b.iadd(b.imul(id, root_word(b, staged::VERTEX_STEP)), own));
        [fetch_vertex_number(b, &self.helpers, position, counts.base_vertex), instance]
    }

    fn start_patches(&self, group: &Group, items: Items, points: u32) {
        let b = self.b;
        let input_points = root_word(b, staged::CORNERS);
        let vertices = b.imul(items.count, input_points);
        let output_points = b.imul(items.count, points);
        self.set_wave_info(group, vertices, output_points);

        let block = b.udiv(items.first, root_word(b, staged::GROUP_ITEMS));
        self.set_ring_offset(control::RING_OFFSET, Ring::Patches, b.imul(block, staged::RING_BLOCK_BYTES));
        self.set_ring_offset(
            control::LEVEL_OFFSET,
            Ring::Levels,
            b.imul(items.first, root_word(b, staged::LEVEL_BYTES)),
        );

        let (own_patch, point) = divide(b, self.thread_among(group, output_points), points);
        let id = divide(b, b.iadd(items.first, own_patch), items.counts.primitives).1;
        let (patch_of_vertex, corner) = divide(b, self.thread_among(group, vertices), input_points);
        let [vertex, instance] = self.assemble(items.counts, b.iadd(items.first, patch_of_vertex), corner);
        let place = b.or(own_patch, b.shl(point, 8));
        self.set_vectors(V0, &[id, place, vertex, b.system(System::LocalIndex), b.i32(0), instance]);
    }

    fn start_primitives(&self, group: &Group, mut items: Items, work: PrimitiveWork) {
        let b = self.b;
        let corners =
            if work.emitted.is_some() { root_word(b, staged::CORNERS) } else { b.i32(work.topology.vertices()) };
        let first_run = b.imul(items.first, work.runs_per_item());
        let first_primitive = b.udiv(items.first, work.items_per_primitive());
        let point_at = |primitive: Value, corner: Value| Point::read(b, b.iadd(b.imul(primitive, corners), corner));

        let follows_tessellation = self.setup.follows_tessellation();
        if follows_tessellation {
            let first_point = point_at(first_primitive, b.i32(0));
            self.set_ring_offset(ngg::RING_OFFSET, Ring::Patches, self.ring_block_of(first_point));
            let end = b.imul(self.end_of_ring_block(first_point), work.items_per_primitive());
            items.count = b.umin(items.count, b.isub(end, items.first));
        }

        let vertices = b.imul(items.count, corners);
        let runs = b.imul(items.count, work.runs_per_item());
        self.set_wave_info(group, vertices, runs);
        let exported = work.emitted.map_or(vertices, |emitted| b.imul(runs, emitted));
        self.set_scalar(
            ngg::GROUP_INFO,
            b.or(b.shl(exported, ngg::VERTICES_START), b.shl(runs, ngg::PRIMITIVES_START)),
        );

        let (primitive, invocation) = divide(b, b.iadd(first_run, self.thread_among(group, runs)), work.invocations);
        let id = match follows_tessellation {
            true => point_at(primitive, b.i32(0)).patch_id,
            false => divide(b, primitive, items.counts.primitives).1,
        };
        let [first, second, third] = self.vertex_fields(work, b.isub(primitive, first_primitive), corners);
        self.set_vectors(V0, &[first, second, id, invocation, third]);

        let (own_primitive, corner) = divide(b, self.thread_among(group, vertices), corners);
        let primitive = b.iadd(first_primitive, own_primitive);
        if follows_tessellation {
            return self.start_point(point_at(primitive, corner));
        }
        let [vertex, instance] = self.assemble(items.counts, primitive, corner);
        self.set_vectors(ngg::VERTEX, &[vertex, b.i32(0), b.i32(0), instance]);
    }

    /// The three VGPRs by which the group's primitive of this number finds its vertices, two in each.
    fn vertex_fields(&self, work: PrimitiveWork, primitive: Value, corners: Value) -> [Value; 3] {
        let b = self.b;
        let thread = |corner: u32| b.iadd(b.imul(primitive, corners), b.umin(b.isub(corners, 1), corner));
        let field = |corner: u32| b.imul(thread(corner), work.vertex_words);
        let mut fields = [0, 2, 4].map(|corner| b.or(field(corner), b.shl(field(corner + 1), 16)));
        if work.emitted.is_none() && self.setup.registers.shader_stages_en.primgen_passthru_en() {
            fields[0] =
                (0..3).fold(b.i32(0), |word, corner| b.or(word, b.shl(thread(corner), PRIMITIVE_CORNER_BITS * corner)));
        }
        fields
    }

    fn start_point(&self, point: Point) {
        let place_in_block = divide(self.b, point.patch, root_word(self.b, staged::RING_PATCHES)).1;
        self.set_vectors(ngg::VERTEX, &[point.place[0], point.place[1], place_in_block, point.patch_id]);
    }

    fn ring_block_number(&self, point: Point) -> Value {
        self.b.udiv(point.patch, root_word(self.b, staged::RING_PATCHES))
    }

    /// The offset of the block that holds a point's patch.
    fn ring_block_of(&self, point: Point) -> Value {
        self.b.imul(self.ring_block_number(point), staged::RING_BLOCK_BYTES)
    }

    /// Where the primitives of that block end.
    fn end_of_ring_block(&self, point: Point) -> Value {
        let b = self.b;
        let ends = root_address(b, staged::RING_ENDS);
        b.read(Space::Host, Type::I32, element_address(b, ends, self.ring_block_number(point), b.i32(4)))
    }
}
