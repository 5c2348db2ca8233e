//! The reflection's launch and stage interface.

use shaderlift_host::reflection::{
    self as host, Assumption, AssumptionKind, Builtins, FragmentFlags, Reflection, Varying,
};
use shaderlift_ir::{Class, Domain, Meshing, Module, Op, OpSet, Primitive, Slot, Spacing, Stage, System, Tessellation};

use super::number_class;
use crate::Options;

/// A bit for each word of a stage's inputs or outputs.
#[derive(Default)]
struct Words {
    /// For a fragment shader's outputs, its colours.
    generic: u128,
    patch: u128,
    primitive: u128,
    builtins: Builtins,
    clip_distances: u32,
}

#[derive(Default)]
pub(super) struct InterfaceUses {
    read: Words,
    written: Words,
}

impl InterfaceUses {
    pub fn note_system(&mut self, system: System) {
        self.read.builtins |= match system {
            System::GroupCount(_) => Builtins::GROUP_COUNT,
            System::VertexIndex => Builtins::VERTEX_ID,
            System::InstanceIndex => Builtins::INSTANCE_ID,
            System::BaseVertex => Builtins::BASE_VERTEX,
            System::BaseInstance => Builtins::BASE_INSTANCE,
            System::DrawIndex => Builtins::DRAW_INDEX,
            System::PrimitiveId => Builtins::PRIMITIVE_ID,
            System::TessCoord(_) => Builtins::TESS_COORD,
            System::FragCoord(_) => Builtins::POSITION,
            System::PointCoord(_) => Builtins::POINT_COORD,
            System::FrontFacing => Builtins::FRONT_FACING,
            System::SampleId | System::SamplePosition(_) => Builtins::SAMPLE_ID,
            System::SampleMask => Builtins::SAMPLE_MASK,
            _ => return,
        };
    }

    pub fn note_slot(&mut self, op: Op, slot: Slot) {
        let is_written = matches!(op, Op::Output | Op::LoadOutput | Op::VertexOutput | Op::PrimitiveOutput);
        let words = if is_written { &mut self.written } else { &mut self.read };
        words.builtins |= match slot {
            Slot::Generic(word) if op == Op::PrimitiveOutput => return words.primitive |= 1 << word,
            Slot::Generic(word) | Slot::Color(word) => return words.generic |= 1 << word,
            Slot::Patch(word) => return words.patch |= 1 << word,
            Slot::ClipDistance(index) => {
                words.clip_distances |= 1 << index;
                Builtins::CLIP_DISTANCE
            }
            Slot::Position(_) => Builtins::POSITION,
            Slot::PointSize => Builtins::POINT_SIZE,
            Slot::Layer => Builtins::LAYER,
            Slot::Viewport => Builtins::VIEWPORT,
            Slot::ViewportMask => Builtins::VIEWPORT_MASK,
            Slot::PrimitiveId => Builtins::PRIMITIVE_ID,
            Slot::TessOuter(_) | Slot::TessInner(_) => Builtins::TESS_LEVELS,
            Slot::Depth => Builtins::DEPTH,
            Slot::SampleMask => Builtins::SAMPLE_MASK,
        };
    }

    pub fn describe(self, module: &Module, options: &Options, reflection: &mut Reflection) {
        let Reflection { launch, interface, inputs, outputs, assumptions, .. } = reflection;
        *inputs = self.read.varyings();
        *outputs = self.written.varyings();
        interface.reads = self.read.builtins;
        interface.writes = self.written.builtins;
        interface.clip_distances_read = self.read.clip_distances;
        interface.clip_distances = self.written.clip_distances;
        launch.shared_bytes = module.shared_bytes;
        launch.local_bytes = module.local_bytes;
        match module.meshing {
            Some(Meshing::Task { payload_bytes }) => launch.payload_bytes = payload_bytes,
            Some(Meshing::Mesh { topology, max_vertices, max_primitives, payload_bytes }) => {
                launch.payload_bytes = payload_bytes;
                interface.output_primitive = host_primitive(topology);
                interface.output_vertices = max_vertices;
                interface.output_primitives = max_primitives;
            }
            None => {}
        }
        let weights = OpSet::of(&[Op::Barycentric, Op::LinearBarycentric, Op::InputOfVertex]);
        interface.reads.set(Builtins::BARYCENTRICS, module.entry.ops().meets(weights));
        assume_linkage(module, assumptions);
        for &[kind, subject, value] in &module.assumptions {
            assumptions.extend(AssumptionKind::from_number(kind).map(|kind| Assumption::new(kind, subject, value)));
        }
        assumptions
            .extend(module.assumed_local_bytes.map(|bytes| Assumption::new(AssumptionKind::LocalBytes, 0, bytes)));
        let has_next_stage = !matches!(module.stage, Stage::Compute { .. } | Stage::Fragment(_));
        if let Some(read) = options.fact(AssumptionKind::NextStageInputs, 0).filter(|_| has_next_stage) {
            pad(outputs, read);
        }
        match module.stage {
            Stage::Compute { size } => {
                launch.group_size = size;
                // The launch may have another shape by now, so the guest's size comes from the facts.
                if module.assumes_group_size {
                    let sides = (0..).zip(options.group_size().unwrap_or([1; 3]));
                    assumptions
                        .extend(sides.map(|(axis, side)| Assumption::new(AssumptionKind::GroupSize, axis, side)));
                }
            }
            Stage::Vertex => assume(inputs, &module.attribute_classes, AssumptionKind::AttributeClass, assumptions),
            Stage::TessControl { output_vertices } => interface.output_vertices = output_vertices,
            Stage::TessEval(tessellation) => describe_tessellator(tessellation, interface),
            Stage::Geometry(geometry) => {
                interface.input_primitive = host_primitive(geometry.input);
                interface.output_primitive = host_primitive(geometry.output);
                interface.output_vertices = geometry.max_vertices;
                interface.invocations = geometry.invocations;
                assumptions.push(Assumption::new(AssumptionKind::InputPrimitive, 0, interface.input_primitive as u32));
            }
            Stage::Fragment(fragment) => {
                assume(outputs, &module.target_classes, AssumptionKind::TargetClass, assumptions);
                if let Some(locations) = options.fact(AssumptionKind::PrimitiveInputs, 0).filter(|&mask| mask != 0) {
                    for input in inputs.iter_mut().filter(|input| locations >> input.location & 1 != 0) {
                        input.rate = host::Rate::Primitive;
                    }
                    inputs.sort_by_key(|input| (input.rate, input.location));
                    assumptions.push(Assumption::new(AssumptionKind::PrimitiveInputs, 0, locations));
                }
                // A depth that the shader writes must be the one that is tested.
                let is_early = fragment.early_tests && !interface.writes.contains(Builtins::DEPTH);
                let flags = &mut interface.fragment;
                flags.set(
                    FragmentFlags::DISCARDS,
                    module.functions().any(|function| function.ops().contains(Op::Demote)),
                );
                flags.set(FragmentFlags::EARLY_TESTS, is_early);
                flags.set(FragmentFlags::POST_DEPTH_COVERAGE, is_early && fragment.post_depth_coverage);
                flags.set(
                    FragmentFlags::PER_SAMPLE,
                    fragment.per_sample || interface.reads.contains(Builtins::SAMPLE_ID),
                );
            }
        }
    }
}

impl Words {
    fn varyings(&self) -> Vec<Varying> {
        let mut varyings = Vec::new();
        for (mut words, rate) in [
            (self.generic, host::Rate::Vertex),
            (self.patch, host::Rate::Patch),
            (self.primitive, host::Rate::Primitive),
        ] {
            while words != 0 {
                let mut varying = Varying::default();
                varying.location = words.trailing_zeros() / 4;
                varying.components = (words >> (4 * varying.location)) as u32 & 0xf;
                varying.rate = rate;
                words &= !(0xf << (4 * varying.location));
                varyings.push(varying);
            }
        }
        varyings
    }
}

/// Adds an output with no components, which the emitters fill with defaults, for each location of `read` that lacks one.
fn pad(outputs: &mut Vec<Varying>, read: u32) {
    let written = outputs.iter().filter(|output| output.rate == host::Rate::Vertex);
    let missing = written.fold(read, |missing, output| missing & !(1 << output.location));
    for location in (0..u32::BITS).filter(|location| missing >> location & 1 != 0) {
        let mut output = Varying::default();
        output.location = location;
        outputs.push(output);
    }
    outputs.sort_by_key(|output| (output.rate, output.location));
}

fn assume(varyings: &mut [Varying], classes: &[Class], kind: AssumptionKind, assumptions: &mut Vec<Assumption>) {
    for varying in varyings {
        varying.class = number_class(classes.get(varying.location as usize).copied().unwrap_or_default());
        assumptions.push(Assumption::new(kind, varying.location, varying.class as u32));
    }
}

pub(super) fn stage(module: &Module) -> host::Stage {
    match module.stage {
        Stage::Compute { .. } => match module.meshing {
            None => host::Stage::Compute,
            Some(Meshing::Task { .. }) => host::Stage::Task,
            Some(Meshing::Mesh { .. }) => host::Stage::Mesh,
        },
        Stage::Vertex => host::Stage::Vertex,
        Stage::TessControl { .. } => host::Stage::TessControl,
        Stage::TessEval(_) => host::Stage::TessEval,
        Stage::Geometry(_) => host::Stage::Geometry,
        Stage::Fragment(_) => host::Stage::Fragment,
    }
}

pub(super) fn describe_tessellator(tessellation: Tessellation, interface: &mut host::Interface) {
    (interface.input_primitive, interface.output_primitive) = match tessellation.domain {
        Domain::Isolines => (host::Primitive::Isolines, host::Primitive::Lines),
        Domain::Triangles => (host::Primitive::Triangles, host::Primitive::Triangles),
        Domain::Quads => (host::Primitive::Quads, host::Primitive::Triangles),
    };
    if tessellation.points {
        interface.output_primitive = host::Primitive::Points;
    }
    interface.clockwise = tessellation.clockwise;
    interface.spacing = match tessellation.spacing {
        Spacing::Equal => host::Spacing::Equal,
        Spacing::FractionalOdd => host::Spacing::FractionalOdd,
        Spacing::FractionalEven => host::Spacing::FractionalEven,
    };
}

/// The name of a primitive in a reflection.
pub fn host_primitive(primitive: Primitive) -> host::Primitive {
    match primitive {
        Primitive::Points => host::Primitive::Points,
        Primitive::Lines => host::Primitive::Lines,
        Primitive::Triangles => host::Primitive::Triangles,
        Primitive::LinesAdjacency => host::Primitive::LinesAdjacency,
        Primitive::TrianglesAdjacency => host::Primitive::TrianglesAdjacency,
    }
}

/// Lists what a stage takes for granted of its partner's locations.
fn assume_linkage(module: &Module, assumptions: &mut Vec<Assumption>) {
    let is_fragment = matches!(module.stage, Stage::Fragment(_));
    let kind = if is_fragment { AssumptionKind::InputLocation } else { AssumptionKind::OutputLocation };
    for located in &module.semantics {
        let location = located.location.map_or(Assumption::NO_LOCATION, u32::from);
        assumptions.push(Assumption::new(kind, located.semantic.into(), location));
    }
    for &(subject, copy) in &module.location_copies {
        let location = copy.map_or(Assumption::NO_LOCATION, u32::from);
        assumptions.push(Assumption::new(AssumptionKind::CopyLocation, subject.into(), location));
    }
    for &(subject, location) in &module.corner_locations {
        assumptions.push(Assumption::new(AssumptionKind::CornerLocation, subject.into(), location.into()));
    }
    if let Some(word) = module.primitive_id_word {
        assumptions.push(Assumption::new(AssumptionKind::PrimitiveIdWord, 0, word.into()));
    }
}
