//! Finds the primitive that a geometry shader receives. Hosts need it, and NVIDIA's code does not record it.

use shaderlift_host::reflection::{self, AssumptionKind};
use shaderlift_ir::{Function, Immediate, Op, Primitive, System};
use shaderlift_passes::Options;

use crate::launch::ir_primitive;
use crate::{Error, Program};

const BY_SIZE: [Primitive; 5] = [
    Primitive::Points,
    Primitive::Lines,
    Primitive::Triangles,
    Primitive::LinesAdjacency,
    Primitive::TrianglesAdjacency,
];

/// Returns the input primitive, if a fact or the launch gives it.
pub(super) fn known_input(program: &Program, options: &Options) -> Result<Option<Primitive>, Error> {
    let from_launch = program.launch.input_primitive.map(ir_primitive).transpose()?;
    let from_fact = options.fact(AssumptionKind::InputPrimitive, 0).and_then(reflection::Primitive::from_number);
    Ok(from_fact.and_then(|primitive| ir_primitive(primitive).ok()).or(from_launch))
}

/// What a shader's code tells of an input primitive that nobody gave.
#[derive(Clone, Copy)]
pub(crate) struct InputGuess {
    pub likeliest: Primitive,
    /// No smaller primitive has every vertex that the code reads by a constant number.
    smallest: Primitive,
    /// Whether the code differs from one primitive to another. If not, only the module's stage does.
    pub shapes_code: bool,
}

impl InputGuess {
    /// A passthrough shader emits the vertices that it receives, so it fits every primitive.
    pub(super) const OF_PASSTHROUGH: Self =
        Self { likeliest: Primitive::Triangles, smallest: Primitive::Points, shapes_code: true };

    /// Guesses the smallest primitive that has every vertex that is read. A computed vertex counts as a triangle's last.
    pub(super) fn of(function: &Function) -> Self {
        let mut last_constant_vertex = 0;
        let mut computes_vertex = false;
        let mut counts_vertices = false;
        for inst in function.body().iter().map(|&value| &function[value]) {
            if let (Op::Input, &[vertex, ..]) = (inst.op, inst.args()) {
                match function.constant(vertex) {
                    Some(number) => last_constant_vertex = last_constant_vertex.max(number),
                    None => computes_vertex = true,
                }
            }
            counts_vertices |= inst.op == Op::System && inst.immediate == Immediate::System(System::PatchVertices);
        }
        let last_vertex = if computes_vertex { last_constant_vertex.max(2) } else { last_constant_vertex };
        Self {
            likeliest: smallest_with_vertex(last_vertex),
            // Code that knows the count may read a vertex only where there is one.
            smallest: smallest_with_vertex(if counts_vertices { 0 } else { last_constant_vertex }),
            shapes_code: counts_vertices,
        }
    }

    /// Returns the other primitives that the shader may have been written for.
    pub fn alternatives(self) -> impl Iterator<Item = Primitive> {
        let is_possible = move |primitive: &Primitive| primitive.vertices() >= self.smallest.vertices();
        BY_SIZE.into_iter().filter(is_possible).filter(move |&primitive| primitive != self.likeliest)
    }
}

fn smallest_with_vertex(number: u64) -> Primitive {
    let has_vertex = |primitive: &Primitive| number < primitive.vertices().into();
    BY_SIZE.into_iter().find(has_vertex).unwrap_or(Primitive::TrianglesAdjacency)
}
