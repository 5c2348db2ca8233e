//! Makes the exports of an NGG group the outputs of a mesh shader.
//!
//! Thread `n` exports vertex `n` and primitive `n`, anywhere in the code and in as many pieces as it likes. A host wants
//! each whole. So the exports go to variables, and every thread writes its vertex and its primitive as it ends. One that
//! has exported no primitive writes a culled one. The mesh thus always has its greatest size, and the guest's request for
//! room can be ignored.
//!
//! The guest exports a layer and a viewport with each vertex, and a mesh gives them to each primitive. They pass from the
//! primitive's first vertex through shared memory.
//!
//! This needs the general form, in which the thread's number is the local index. Every thread must reach every barrier.

use shaderlift_ir::analysis::Regions;
use shaderlift_ir::{
    Builder, Immediate, Meshing, Module, Op, Primitive, Rewriter, Slot, Space, System, Type, Value, Variable,
};
use shaderlift_passes::support::epilogue::{TrackedOutputs, append_epilogue, slots_in_row, slots_of};

use crate::Error;

/// The word of [`Op::PrimitiveIndices`] in which the lifter says that the primitive is dropped.
const CULLED_WORD: usize = 3;
const VIEWPORT_START: u32 = 16;

pub(crate) fn gather_exports(module: &mut Module, b: &Builder) -> Result<(), Error> {
    let Some(Meshing::Mesh { topology, max_vertices, .. }) = module.meshing else { return Ok(()) };
    let slots = outputs_of(module, topology);
    let layers = slots.iter().any(is_of_primitive).then_some(module.shared_bytes);
    let vertex = TrackedOutputs::new(b, slots);
    let exports = Exports { b, max_vertices, vertex, primitive: b.variables(4), sizes: b.variables(2), layers };
    for word in 0..4 {
        b.set(exports.primitive.nth(word), b.i32((word == CULLED_WORD).into()));
    }

    let function = &module.entry;
    if layers.is_some() {
        // All threads must meet at one barrier, so their exits are joined.
        let regions = Regions::of(function);
        if let Some(exit) = function.values_of(Op::Return).find(|&exit| regions.innermost_loop(exit).is_some()) {
            let reason = "an NGG program that exports a layer and ends inside a loop is not supported";
            return Err(Error::unsupported(reason).at(function[exit].offset));
        }
        module.shared_bytes += 4 * max_vertices;
        append_epilogue(&mut module.entry, b, None, |r, value| exports.take(r, value), || exports.write());
        return Ok(());
    }

    let idle_exit = function.values_of(Op::Return).next();
    let mut r = Rewriter::new(function, b);
    for &value in function.body() {
        if function[value].op == Op::Return && Some(value) != idle_exit {
            exports.write();
        }
        r.step_with(value, |r, value| exports.take(r, value));
    }
    b.finish(&mut module.entry);
    Ok(())
}

fn is_of_primitive(slot: &Slot) -> bool {
    matches!(slot, Slot::Layer | Slot::Viewport)
}

/// What is exported, and the rest of each location and of the position. Only points have a size.
fn outputs_of(module: &Module, topology: Primitive) -> Vec<Slot> {
    let mut slots: Vec<Slot> = (0..4).map(Slot::Position).collect();
    for slot in slots_of(&module.entry, Op::VertexOutput) {
        match slot {
            Slot::Generic(word) => slots.extend(slots_in_row((word / 4).into(), false)),
            Slot::PointSize => {}
            _ => slots.push(slot),
        }
    }
    slots.extend((topology == Primitive::Points).then_some(Slot::PointSize));
    slots.sort_unstable();
    slots.dedup();
    slots
}

/// What this thread has exported so far.
struct Exports<'a> {
    b: &'a Builder,
    max_vertices: u32,
    vertex: TrackedOutputs<'a>,
    /// The primitive's three vertices, and whether it is dropped.
    primitive: Variable,
    /// The mesh's vertices and its primitives.
    sizes: Variable,
    /// Where shared memory has a word for each vertex's layer and viewport, if either is exported.
    layers: Option<u32>,
}

impl Exports<'_> {
    /// A hook for a rewrite, which notes each export and removes it.
    fn take(&self, r: &Rewriter, old: Value) -> Option<Value> {
        let b = self.b;
        match (r.old[old].op, r.old[old].slot()) {
            (Op::VertexOutput, Some(slot)) => _ = self.vertex.set(slot, r.arg(old, 1)),
            (Op::PrimitiveIndices, _) => {
                for word in 0..4 {
                    b.set(self.primitive.nth(word), b.element(r.arg(old, 1), word));
                }
            }
            (Op::SetMeshSize, _) => {
                for index in 0..2 {
                    b.set(self.sizes.nth(index), r.arg(old, index));
                }
                return None;
            }
            _ => return None,
        }
        Some(r.arg(old, 0))
    }

    fn write(&self) {
        let b = self.b;
        let thread = b.system(System::LocalIndex);
        let write =
            |op: Op, immediate: Immediate, value: Value| _ = b.inst(op, Type::Void, immediate, &[thread, value]);
        let [has_vertex, has_primitive] = [0, 1].map(|index| b.ult(thread, b.get(self.sizes.nth(index), Type::I32)));
        let layer_of = |vertex: Value| self.layers.map(|layers| b.iadd(b.shl(vertex, 2), layers));

        b.when(has_vertex, || {
            for &slot in self.vertex.slots.iter().filter(|slot| !is_of_primitive(slot)) {
                write(Op::VertexOutput, Immediate::Slot(slot), self.vertex.get(slot, Type::F32));
            }
            if let Some(address) = layer_of(thread) {
                let viewport = b.shl(self.vertex.get(Slot::Viewport, Type::I32), VIEWPORT_START);
                b.store(Space::Shared, address, b.or(self.vertex.get(Slot::Layer, Type::I32), viewport));
            }
        });
        if self.layers.is_some() {
            b.barrier();
        }

        b.when(has_primitive, || {
            let word = |number: usize| b.get(self.primitive.nth(number), Type::I32);
            let [first, second, third] = [0, 1, 2].map(|corner| b.umin(word(corner), self.max_vertices - 1));
            write(Op::PrimitiveIndices, Immediate::None, b.vector(&[first, second, third, first]));
            if let Some(address) = layer_of(first) {
                let both = b.load(Space::Shared, Type::I32, address);
                for &slot in self.vertex.slots.iter().filter(|slot| is_of_primitive(slot)) {
                    let start = if slot == Slot::Viewport { VIEWPORT_START } else { 0 };
                    write(Op::PrimitiveOutput, Immediate::Slot(slot), b.extract_u(both, start, VIEWPORT_START));
                }
            }
            write(Op::CullPrimitive, Immediate::None, b.ine(word(CULLED_WORD), 0));
        });
    }
}
