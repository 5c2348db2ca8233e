//! A geometry shader as a mesh function, with a thread for each run.
//!
//! Each thread owns a fixed share of the mesh's vertices and primitives, and culls the primitives that it leaves
//! unused. So threads never wait for each other, and primitives keep the guest's order.

use shaderlift_host::reflection::{Reflection, StagedFunction};
use shaderlift_ir::analysis::Regions;
use shaderlift_ir::{Builder, Function, Geometry, Immediate, Meshing, Module, Op, Slot, System, Type, Value, Variable};
use shaderlift_passes::Error;
use shaderlift_passes::staged::Counts;
use shaderlift_passes::support::epilogue::{TrackedOutputs, append_epilogue, slots_of};
use shaderlift_passes::support::words::divide;

use super::meshing::{self, MAX_VERTICES, output_bytes};
use super::records::Received;
use super::{item, launch_as};

const MAX_THREADS: u32 = 32;
/// Smaller meshes let more of them run at once.
const WANTED_BYTES: u32 = 16 << 10;

pub(super) fn make_mesh(
    module: &mut Module,
    b: &Builder,
    geometry: Geometry,
    reflection: &mut Reflection,
) -> Result<(), Error> {
    let corners = geometry.output.vertices();
    let vertices = most_emitted(&module.entry).min(geometry.max_vertices).max(corners);
    let primitives = vertices + 1 - corners;
    let fitting = WANTED_BYTES / output_bytes(reflection, vertices, primitives);
    let threads = fitting.min(MAX_VERTICES / vertices).clamp(1, MAX_THREADS);

    let thread = b.system(System::LocalIndex);
    let counts = Counts::read(b);
    let (run, is_idle) = item(b, counts, threads, thread);
    let (number, invocation) = divide(b, run, geometry.invocations.max(1));
    let received = Received::primitive(&module.entry, b, counts, number, geometry.input.vertices());
    effect(b, Op::SetMeshSize, &[b.i32(threads * vertices), b.i32(threads * primitives)]);

    let mut slots = slots_of(&module.entry, Op::Output);
    if let Err(place) = slots.binary_search(&Slot::Position(3)) {
        slots.insert(place, Slot::Position(3));
    }
    let of_primitive: Vec<Slot> = slots.iter().copied().filter(is_of_primitive).collect();
    let counters = b.variables(3);
    for index in 0..3 {
        b.set(counters.nth(index), b.i32(0));
    }
    let share = Share {
        b,
        corners,
        vertices,
        primitives,
        thread,
        outputs: TrackedOutputs::new(b, slots),
        earlier: (1..corners).map(|_| TrackedOutputs::new(b, of_primitive.clone())).collect(),
        emitted: counters.nth(0),
        in_strip: counters.nth(1),
        finished: counters.nth(2),
    };
    append_epilogue(
        &mut module.entry,
        b,
        Some(is_idle),
        |r, value| {
            match (r.old[value].op, r.old[value].immediate) {
                (_, Immediate::System(System::Invocation)) => return Some(invocation),
                (Op::EmitVertex, Immediate::Index(0)) => share.emit_vertex(),
                (Op::EndPrimitive, Immediate::Index(0)) => b.set(share.in_strip, b.i32(0)),
                // Only transform feedback sees the other streams.
                (Op::EmitVertex | Op::EndPrimitive, _) => {}
                _ => return share.outputs.take(r, value).or_else(|| received.read(r, value)),
            }
            Some(thread)
        },
        || share.cull_the_rest(),
    );
    let max_vertices = threads * vertices;
    let max_primitives = threads * primitives;
    module.meshing = Some(Meshing::Mesh { topology: geometry.output, max_vertices, max_primitives, payload_bytes: 0 });
    launch_as(StagedFunction::Mesh, threads, threads, module, reflection);
    reflection.staging.items_per_primitive = geometry.invocations;
    meshing::check(module, reflection)
}

/// A header's maximum is often far above what the code emits.
fn most_emitted(function: &Function) -> u32 {
    let regions = Regions::of(function);
    let emits_in_loop = function.values_of(Op::EmitVertex).any(|emit| regions.innermost_loop(emit).is_some());
    if emits_in_loop { u32::MAX } else { function.values_of(Op::EmitVertex).count() as u32 }
}

fn is_of_primitive(slot: &Slot) -> bool {
    matches!(slot, Slot::Layer | Slot::Viewport | Slot::PrimitiveId)
}

fn effect(b: &Builder, op: Op, operands: &[Value]) {
    b.inst(op, Type::Void, Immediate::None, operands);
}

/// One thread's part of the mesh.
struct Share<'a> {
    b: &'a Builder,
    corners: u32,
    vertices: u32,
    primitives: u32,
    thread: Value,
    outputs: TrackedOutputs<'a>,
    /// What the vertices before this one said of their primitive, oldest first. A primitive's first vertex decides.
    earlier: Vec<TrackedOutputs<'a>>,
    /// Counts of vertices, of those in the present strip, and of primitives.
    emitted: Variable,
    in_strip: Variable,
    finished: Variable,
}

impl Share<'_> {
    /// Adds one to a counter, and returns its value from before.
    fn advance(&self, counter: Variable) -> Value {
        let count = self.b.get(counter, Type::I32);
        self.b.set(counter, self.b.iadd(count, 1));
        count
    }

    fn emit_vertex(&self) {
        let b = self.b;
        b.when(b.ult(b.get(self.emitted, Type::I32), self.vertices), || {
            let vertex = b.iadd(b.imul(self.thread, self.vertices), self.advance(self.emitted));
            for &slot in self.outputs.slots.iter().filter(|slot| !is_of_primitive(slot)) {
                b.inst(Op::VertexOutput, Type::Void, Immediate::Slot(slot), &[vertex, self.outputs.get_any(slot)]);
            }
            let place = self.advance(self.in_strip);
            b.when(b.ule(self.corners - 1, place), || {
                // Every other triangle of a strip is turned, so that all face the same way.
                let swap = if self.corners == 3 { b.and(place, 1) } else { b.i32(0) };
                let first = b.isub(vertex, self.corners - 1);
                self.finish_primitive([first, b.iadd(b.iadd(first, 1), swap), b.isub(vertex, swap)], false);
            });
            let later = self.earlier.iter().skip(1).chain([&self.outputs]);
            for (own, later) in self.earlier.iter().zip(later) {
                own.copy(later);
            }
        });
    }

    fn finish_primitive(&self, [first, second, third]: [Value; 3], is_culled: bool) {
        let b = self.b;
        let provoking = self.earlier.first().unwrap_or(&self.outputs);
        let primitive = b.iadd(b.imul(self.thread, self.primitives), self.advance(self.finished));
        effect(b, Op::PrimitiveIndices, &[primitive, b.vector(&[first, second, third, first])]);
        for &slot in provoking.slots.iter().filter(|slot| is_of_primitive(slot)) {
            let value = if is_culled { b.i32(0) } else { provoking.get(slot, Type::I32) };
            b.inst(Op::PrimitiveOutput, Type::Void, Immediate::Slot(slot), &[primitive, value]);
        }
        effect(b, Op::CullPrimitive, &[primitive, b.bool(is_culled)]);
    }

    fn cull_the_rest(&self) {
        let b = self.b;
        b.begin_loop();
        b.break_when(b.ule(self.primitives, b.get(self.finished, Type::I32)));
        self.finish_primitive([b.i32(0); 3], true);
        b.end_loop();
    }
}
