//! The entry point's execution model and modes.

use rspirv::spirv::{Capability, ExecutionMode as Mode, ExecutionModel, Op};
use shaderlift_host::reflection::{Builtins, Features, FragmentFlags, Reflection};
use shaderlift_ir::{Domain, Module, Primitive, Spacing, Stage};

use crate::writer::{Id, Writer};

/// Declares the execution modes, other than those of floats.
pub(crate) fn declare_modes(w: &mut Writer, module: &Module, reflection: &Reflection, entry: Id) -> ExecutionModel {
    let mode =
        |w: &mut Writer, mode: Mode, operands: &[u32]| w.modes.list(Op::ExecutionMode, &[entry, mode as u32], operands);
    if module.needs_reconvergence {
        w.features |= Features::MAXIMAL_RECONVERGENCE;
        mode(w, Mode::MaximallyReconvergesKHR, &[]);
    }
    match module.stage {
        Stage::Vertex => ExecutionModel::Vertex,
        Stage::Compute { size } => {
            mode(w, Mode::LocalSize, &size);
            module.meshing.map_or(ExecutionModel::GLCompute, |meshing| crate::meshing::declare_modes(w, meshing, entry))
        }
        Stage::TessControl { output_vertices } => {
            w.require(Capability::Tessellation);
            mode(w, Mode::OutputVertices, &[output_vertices]);
            ExecutionModel::TessellationControl
        }
        Stage::TessEval(tessellation) => {
            w.require(Capability::Tessellation);
            let domain = match tessellation.domain {
                Domain::Isolines => Mode::Isolines,
                Domain::Triangles => Mode::Triangles,
                Domain::Quads => Mode::Quads,
            };
            let spacing = match tessellation.spacing {
                Spacing::Equal => Mode::SpacingEqual,
                Spacing::FractionalOdd => Mode::SpacingFractionalOdd,
                Spacing::FractionalEven => Mode::SpacingFractionalEven,
            };
            let order = if tessellation.clockwise { Mode::VertexOrderCw } else { Mode::VertexOrderCcw };
            let points = tessellation.points.then_some(Mode::PointMode);
            for one in [domain, spacing, order].into_iter().chain(points) {
                mode(w, one, &[]);
            }
            ExecutionModel::TessellationEvaluation
        }
        Stage::Geometry(geometry) => {
            w.require(Capability::Geometry);
            let input = match geometry.input {
                Primitive::Points => Mode::InputPoints,
                Primitive::Lines => Mode::InputLines,
                Primitive::Triangles => Mode::Triangles,
                Primitive::LinesAdjacency => Mode::InputLinesAdjacency,
                Primitive::TrianglesAdjacency => Mode::InputTrianglesAdjacency,
            };
            let output = match geometry.output {
                Primitive::Points => Mode::OutputPoints,
                Primitive::Lines | Primitive::LinesAdjacency => Mode::OutputLineStrip,
                Primitive::Triangles | Primitive::TrianglesAdjacency => Mode::OutputTriangleStrip,
            };
            mode(w, input, &[]);
            mode(w, output, &[]);
            mode(w, Mode::OutputVertices, &[geometry.max_vertices.max(1)]);
            mode(w, Mode::Invocations, &[geometry.invocations.max(1)]);
            ExecutionModel::Geometry
        }
        Stage::Fragment(_) => {
            let interface = &reflection.interface;
            mode(w, Mode::OriginUpperLeft, &[]);
            if interface.writes.contains(Builtins::DEPTH) {
                mode(w, Mode::DepthReplacing, &[]);
            }
            if interface.fragment.contains(FragmentFlags::EARLY_TESTS) {
                mode(w, Mode::EarlyFragmentTests, &[]);
            }
            if interface.fragment.contains(FragmentFlags::POST_DEPTH_COVERAGE) {
                w.require(Capability::SampleMaskPostDepthCoverage);
                mode(w, Mode::PostDepthCoverage, &[]);
            }
            ExecutionModel::Fragment
        }
    }
}
