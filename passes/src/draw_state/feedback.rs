//! Does transform feedback with stores. The host's table says at each draw where each output word goes, if anywhere.
//!
//! A vertex shader stores its outputs when it ends, at a place that follows from the numbers of its vertex and instance.
//! That keeps the guest's order, provided that the host draws a list with no indices. A geometry shader stores each
//! primitive as it is completed, in room that it takes from an atomic counter, so the order is a recorded loss. A word
//! past the capacity of its buffer is not stored.
//!
//! An evaluation shader is fed back as a vertex shader is, where it is drawn as a list of the built-in tessellator's points.
//! After a host's own tessellator nothing says where a vertex stands, so there it is refused.

use shaderlift_host::abi::{feedback, root};
use shaderlift_ir::{AtomicOp, Builder, Function, Immediate, Module, Op, Space, Stage, System, Type, Value, rewrite};

use crate::support::epilogue::{TrackedOutputs, append_epilogue, row_of, slots_in_row, slots_of};
use crate::support::helpers::{Helpers, change_functions};
use crate::support::words::{element_address, root_address, root_word};
use crate::{Error, Host};

pub(super) fn feed_back(module: &mut Module, b: &Builder, host: &Host) -> Result<(), Error> {
    let is_tessellated = matches!(module.stage, Stage::TessEval(_));
    let corners = match module.stage {
        Stage::Vertex => None,
        Stage::TessEval(_) if !host.ask(|host| host.tessellates) => None,
        Stage::Geometry(geometry) => {
            module.lose(0, "a geometry shader's primitives are fed back in any order");
            Some(geometry.output.vertices())
        }
        _ => return Err(Error::unsupported("transform feedback cannot follow tessellation")),
    };
    change_functions(
        module,
        |function| function.is_entry(),
        |function, helpers| {
            let mut slots = slots_of(function, Op::Output);
            slots.retain(|&slot| row_of(slot).is_some());
            let feeder = Feeder { b, helpers, outputs: TrackedOutputs::new(b, slots) };
            match corners {
                Some(corners) => feeder.feed_primitives(function, corners),
                None => feeder.feed_vertices(function, is_tessellated),
            }
        },
    )
}

fn counter(b: &Builder) -> Value {
    b.iadd(root_address(b, root::FEEDBACK), feedback::COUNTER)
}

struct Feeder<'a> {
    b: &'a Builder,
    helpers: &'a Helpers,
    outputs: TrackedOutputs<'a>,
}

impl Feeder<'_> {
    /// A vertex's place follows from its number, since the host draws a list and no indices.
    ///
    /// The host cannot know how many vertices a tessellator makes, so those are counted.
    fn feed_vertices(&self, function: &mut Function, is_counted: bool) {
        let b = self.b;
        let store = || {
            let instance = b.isub(b.system(System::InstanceIndex), b.system(System::BaseInstance));
            let vertex = b.isub(b.system(System::VertexIndex), b.system(System::BaseVertex));
            self.store(&self.outputs, b.iadd(b.imul(instance, root_word(b, root::VERTICES)), vertex));
            if is_counted {
                b.atomic(Space::Host, AtomicOp::UMax, counter(b), b.iadd(vertex, 1));
            }
        };
        append_epilogue(function, b, None, |r, value| self.outputs.observe(r, value), store);
    }

    /// Each primitive of a strip takes its room from the table's counter.
    fn feed_primitives(&self, function: &mut Function, corners: u32) {
        let b = self.b;
        let in_strip = self.b.variables(1);
        let earlier: Vec<TrackedOutputs> =
            (1..corners).map(|_| TrackedOutputs::new(b, self.outputs.slots.clone())).collect();
        let vertices = || earlier.iter().chain([&self.outputs]);
        b.set(in_strip, b.i32(0));
        rewrite(function, b, |r, value| {
            match (r.old[value].op, r.old[value].immediate) {
                (Op::EmitVertex, Immediate::Index(0)) => {
                    let place = b.get(in_strip, Type::I32);
                    b.when(b.ule(corners - 1, place), || {
                        let first = b.atomic(Space::Host, AtomicOp::Add, counter(b), b.i32(corners));
                        let swap = if corners == 3 { b.and(place, 1) } else { b.i32(0) };
                        let steps = [b.i32(0), b.iadd(swap, 1), b.isub(2, swap)];
                        for (vertex, step) in vertices().zip(steps) {
                            self.store(vertex, b.iadd(first, step));
                        }
                    });
                    for (own, later) in earlier.iter().zip(vertices().skip(1)) {
                        own.copy(later);
                    }
                    b.set(in_strip, b.iadd(place, 1));
                }
                (Op::EndPrimitive, Immediate::Index(0)) => b.set(in_strip, b.i32(0)),
                _ => _ = self.outputs.take(r, value),
            }
            None
        });
    }

    fn store(&self, vertex: &TrackedOutputs, index: Value) {
        let b = self.b;
        let mut rows: Vec<u32> = vertex.slots.iter().filter_map(|&slot| Some(row_of(slot)?.0)).collect();
        rows.dedup();
        for row in rows {
            let mut words = [b.i32(0); 4];
            for (word, slot) in words.iter_mut().zip(slots_in_row(row, false)) {
                *word = vertex.get(slot, Type::I32);
            }
            let entries = b.iadd(root_address(b, root::FEEDBACK), feedback::entry(row, 0));
            self.helpers.call(b, "feed_back", &[entries, index, b.vector(&words)], |b, given| {
                for word in 0..4 {
                    let field = |offset: u32| {
                        b.read(Space::Host, Type::I32, b.iadd(given[0], feedback::entry(0, word) + offset))
                    };
                    b.when(b.ult(given[1], field(feedback::CAPACITY)), || {
                        let start = b.pack(field(feedback::ADDRESS), field(feedback::ADDRESS + 4));
                        let address = element_address(b, start, given[1], field(feedback::STRIDE));
                        b.store(Space::Host, address, b.element(given[2], word as usize));
                    });
                }
                None
            });
        }
    }
}
