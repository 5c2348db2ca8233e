//! A module's stage and declarations, from the program's header and launch facts.

use shaderlift_host::reflection::{self, AssumptionKind};
use shaderlift_ir::{Function, Geometry, Immediate, Module, Op, Primitive, Slot, Stage, System};
use shaderlift_passes::Options;

use super::Shader;
use super::header::{address, vertex_slot};
use crate::launch::ir_primitive;
use crate::{Error, Program};

const MAX_GROUP_THREADS: u64 = 1024;
/// The group size of a program that leaves it to each launch.
const SET_AT_LAUNCH: [u32; 3] = [0; 3];
const MAX_LOCAL_BYTES: u32 = 512 << 10;
const MAX_SHARED_BYTES: u32 = 100 << 10;

/// A geometry shader's input primitive, which its code does not record.
pub(super) fn known_input(program: &Program, options: &Options) -> Result<Option<Primitive>, Error> {
    let from_launch = program.launch.input_primitive.map(ir_primitive).transpose()?;
    let from_fact = options.fact(AssumptionKind::InputPrimitive, 0).and_then(reflection::Primitive::from_number);
    Ok(from_fact.and_then(|primitive| ir_primitive(primitive).ok()).or(from_launch))
}

/// The smallest primitive that has every vertex that is read. A computed vertex is taken to be a triangle's.
pub(super) fn inferred_input(function: &Function) -> Primitive {
    let inputs = function.body().iter().filter(|&&value| function[value].op == Op::Input);
    let vertices = inputs.filter_map(|&input| function.operands(input).first());
    match vertices.map(|&vertex| function.constant(vertex).unwrap_or(2)).max().unwrap_or(0) {
        0 => Primitive::Points,
        1 => Primitive::Lines,
        2 => Primitive::Triangles,
        3 => Primitive::LinesAdjacency,
        _ => Primitive::TrianglesAdjacency,
    }
}

/// Whether the number of input vertices matters to the code, beyond finding them.
pub(super) fn counts_vertices(function: &Function) -> bool {
    function.body().iter().any(|&value| function[value].immediate == Immediate::System(System::PatchVertices))
}

pub(super) fn of(shader: &Shader, options: &Options) -> Result<Stage, Error> {
    let input = shader.input_primitive.unwrap_or_default();
    use shaderlift_host::Stage as Kind;
    let header = shader.header;
    let launch = &shader.program.launch;
    Ok(match shader.program.launch.stage {
        Kind::Vertex => Stage::Vertex,
        Kind::TessControl if (1..=32).contains(&header.threads()) => {
            Stage::TessControl { output_vertices: header.threads() }
        }
        Kind::TessControl => return Err(Error::unsupported("the header gives no possible number of control points")),
        Kind::TessEval => Stage::TessEval(
            launch
                .tessellation
                .map(Into::into)
                .ok_or_else(|| Error::unsupported("the tessellation domain is not given"))?,
        ),
        Kind::Geometry if header.is_passthrough() => {
            let output = match input {
                Primitive::LinesAdjacency => Primitive::Lines,
                Primitive::TrianglesAdjacency => Primitive::Triangles,
                plain => plain,
            };
            Stage::Geometry(Geometry { input, output, max_vertices: output.vertices(), invocations: 1 })
        }
        Kind::Geometry => Stage::Geometry(Geometry {
            input,
            output: header
                .output_primitive()
                .ok_or_else(|| Error::unsupported("the header gives no output primitive"))?,
            max_vertices: header.max_vertices().max(1),
            invocations: header.threads().max(1),
        }),
        Kind::Fragment => {
            // A depth that the shader writes cannot be tested before it runs.
            let early_tests = launch.early_fragment_tests && !header.writes_depth();
            Stage::Fragment(shaderlift_ir::Fragment { early_tests, ..launch.fragment() })
        }
        Kind::Compute => Stage::Compute { size: group_size(shader.program, options)? },
        _ => shader.stage_memory.as_ref().ok_or_else(|| Error::unsupported("this guest has no such stage"))?.stage(),
    })
}

fn group_size(program: &Program, options: &Options) -> Result<[u32; 3], Error> {
    let threads = |size: &[u32; 3]| size.iter().fold(1u64, |threads, &side| threads.saturating_mul(side.into()));
    let assumed = || [0, 1, 2].map(|axis| options.fact(AssumptionKind::GroupSize, axis).unwrap_or(1));
    let size = program.launch.local.map(|size| if size == SET_AT_LAUNCH { assumed() } else { size });
    let size = size.filter(|size| (1..=MAX_GROUP_THREADS).contains(&threads(size)));
    size.ok_or_else(|| Error::unsupported("no possible group size is given"))
}

/// Sets the module's memory sizes and how its inputs are interpolated.
pub(super) fn declare(shader: &Shader, module: &mut Module) -> Result<(), Error> {
    let header = shader.header;
    let launch = &shader.program.launch;
    let local_bytes = launch.local_bytes.max(header.local_bytes());
    let shared_bytes = launch.shared_bytes;
    if local_bytes > MAX_LOCAL_BYTES || shared_bytes > MAX_SHARED_BYTES {
        return Err(Error::unsupported("the program declares more memory than the hardware has"));
    }
    (module.local_bytes, module.shared_bytes) = (local_bytes.next_multiple_of(4), shared_bytes.next_multiple_of(4));

    if let Some(memory) = shader.stage_memory.as_ref() {
        memory.declare(module);
    }
    module.assumes_group_size = launch.local == Some(SET_AT_LAUNCH);

    let is_fragment = matches!(module.stage, Stage::Fragment(_));
    let mut is_taken = [false; 32];
    for first in (address::GENERIC..address::VIEWPORT_MASK).step_by(16) {
        let words = (first..first + 16).step_by(4).filter(|&at| header.uses(at, is_fragment));
        let Some(Slot::Generic(word)) = words.clone().find_map(vertex_slot) else { continue };
        let location = usize::from(word / 4);
        if std::mem::replace(&mut is_taken[location], true) {
            return Err(Error::unsupported("a fixed-function attribute needs a location that a generic one has"));
        }
        if let Some(interpolation) = words.filter(|_| is_fragment).find_map(|at| header.interpolation(at)) {
            module.interpolation.resize(module.interpolation.len().max(location + 1), Default::default());
            module.interpolation[location] = interpolation;
        }
    }
    Ok(())
}
