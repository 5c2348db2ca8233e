//! A stage's inputs, outputs and system values.
//!
//! Between stages each component of a location is a float of its own, such as `v1y [[user(locn1_1)]]`, whatever its bits
//! mean. A fragment function declares just those that it reads. The stage before it declares all four, unless a fact says
//! which are read. Attributes and colours are vectors, and have the class of their format.

use shaderlift_host::abi::{metal, root};
use shaderlift_host::reflection::{
    self, Assumption, AssumptionKind, Builtins, FragmentFlags, NumberClass, Rate, Reflection, StagedFunction, Varying,
};
use shaderlift_host::variants::assumed;
use shaderlift_ir::{
    Immediate, Inst, Interpolation, Meshing, Module, Op, OpSet, Primitive, Slot, Stage, System, Value,
};
use shaderlift_passes::Options;

use crate::context::{ImplicitParam, ImplicitParams};
use crate::expression::Precedence;
use crate::file::SourceFile;
use crate::function::{PrintResult, Printer};
use crate::meshing;
use crate::prelude::Routine;
use crate::text::{COMPONENTS, Text, put, scalar_name, set_bits, type_name, vector_name};

/// Where a system value comes from.
pub(crate) enum Provider {
    /// An implicit parameter, and the text that selects its component.
    ImplicitParam(ImplicitParam, &'static str),
    BankSize(u8),
    /// Metal does not count draws, so the host does.
    DrawIndex,
    SamplePosition(&'static str),
}

pub(crate) fn system(file: &SourceFile<'_>, system: System) -> Result<Provider, &'static str> {
    use Stage::{Compute, Fragment, Vertex};
    let axis = |axis: u8| COMPONENTS[usize::from(axis)];
    let is_after_depth = file.reflection.interface.fragment.contains(FragmentFlags::POST_DEPTH_COVERAGE);
    let (param, suffix) = match (system, file.module.stage) {
        (System::BankSize(bank), _) => return Ok(Provider::BankSize(bank)),
        (System::DrawIndex, Vertex) => return Ok(Provider::DrawIndex),
        (System::SamplePosition(index), Fragment(_)) => return Ok(Provider::SamplePosition(axis(index))),
        (System::LocalId(index), Compute { .. }) => (ImplicitParam::LocalId, axis(index)),
        (System::LocalIndex, Compute { .. }) => (ImplicitParam::LocalIndex, ""),
        (System::GroupId(index), Compute { .. }) => (ImplicitParam::GroupId, axis(index)),
        (System::GroupCount(index), Compute { .. }) => (ImplicitParam::GroupCount, axis(index)),
        (System::Warp, Compute { .. }) => (ImplicitParam::Warp, ""),
        (System::Lane, Compute { .. } | Fragment(_)) => (ImplicitParam::Lane, ""),
        (System::QuadLane, Compute { .. } | Fragment(_)) => (ImplicitParam::QuadLane, ""),
        (System::VertexIndex, Vertex) => (ImplicitParam::VertexIndex, ""),
        (System::InstanceIndex, Vertex) => (ImplicitParam::InstanceIndex, ""),
        (System::BaseVertex, Vertex) => (ImplicitParam::BaseVertex, ""),
        (System::BaseInstance, Vertex) => (ImplicitParam::BaseInstance, ""),
        (System::FragCoord(index), Fragment(_)) => (ImplicitParam::FragCoord, axis(index)),
        (System::PointCoord(index), Fragment(_)) => (ImplicitParam::PointCoord, axis(index)),
        (System::FrontFacing, Fragment(_)) => (ImplicitParam::FrontFacing, ""),
        (System::PrimitiveId, Fragment(_)) => (ImplicitParam::Primitive, ""),
        (System::SampleId, Fragment(_)) => (ImplicitParam::SampleId, ""),
        (System::SampleMask, Fragment(_)) => {
            (if is_after_depth { ImplicitParam::PostDepthCoverage } else { ImplicitParam::Coverage }, "")
        }
        _ => return Err("this system value in this stage"),
    };
    Ok(Provider::ImplicitParam(param, suffix))
}

impl Printer<'_, '_> {
    /// Refuses an input or an output that Metal lacks in this stage.
    pub fn check_slot(&self, inst: &Inst, slot: Slot) -> PrintResult {
        use Slot::*;
        let is_possible = match (inst.op, self.file.module.stage) {
            (Op::InputOfVertex, _) if !self.file.options.metal.has_corner_inputs() => {
                return Err(
                    "inputs at a triangle's vertices before Apple10, with too few spare locations to carry them",
                );
            }
            (Op::InputOfVertex, _) => matches!(slot, Generic(_)),
            (_, Stage::Fragment(_)) if matches!(slot, Generic(word) if self.file.is_read_at_corners((word / 4).into())) =>
            {
                return Err("an input that is both interpolated and read at the vertices");
            }
            (Op::VertexOutput, _) => matches!(slot, Generic(_) | Position(_) | PointSize | ClipDistance(_)),
            (Op::PrimitiveOutput, _) => matches!(slot, Generic(_) | Layer | Viewport | PrimitiveId),
            (Op::LoadOutput, _) | (_, Stage::Compute { .. }) => false,
            (Op::Output, _) if !self.is_entry() => false,
            (Op::Output, Stage::Vertex) => {
                matches!(slot, Generic(_) | Position(_) | PointSize | ClipDistance(_) | Layer | Viewport)
            }
            (Op::Output, _) => matches!(slot, Color(_) | Depth | SampleMask),
            (_, Stage::Vertex) => matches!(slot, Generic(_)),
            _ if matches!(slot, Color(_)) => self.is_entry(),
            _ => matches!(slot, Generic(_) | Position(_) | ClipDistance(_) | Layer | Viewport | PrimitiveId),
        };
        if is_possible { Ok(()) } else { Err("this input or output in this stage") }
    }

    pub fn system(&mut self, inst: &Inst) {
        let Immediate::System(kind) = inst.immediate else { return };
        match system(self.file, kind) {
            Ok(Provider::ImplicitParam(ImplicitParam::FragCoord, axis)) => self.fragment_position(axis),
            // Metal gives each sample the coverage of its whole pixel.
            Ok(Provider::ImplicitParam(param, _)) if kind == System::SampleMask && self.file.is_per_sample() => {
                let [coverage, sample] = [param, ImplicitParam::SampleId].map(|it| self.context.params.require(it));
                put!(self.out, "(", coverage, " & 1u << ", sample, ")");
            }
            Ok(Provider::ImplicitParam(param, suffix)) => put!(self.out, self.context.params.require(param), suffix),
            Ok(Provider::BankSize(bank)) => self.root_word(root::constant_size(self.constant_slot(bank))),
            Ok(Provider::DrawIndex) => self.root_word(root::DRAW_INDEX),
            Ok(Provider::SamplePosition(axis)) => {
                put!(self.out, "get_sample_position(", self.context.params.require(ImplicitParam::SampleId), ")", axis);
            }
            Err(what) => self.failure = Some(what),
        }
    }

    /// Metal's position stays at the pixel's centre when a function runs for each sample.
    fn fragment_position(&mut self, axis: &str) {
        let position = self.context.params.require(ImplicitParam::FragCoord);
        if !self.file.is_per_sample() || !COMPONENTS[..2].contains(&axis) {
            return put!(self.out, position, axis);
        }
        let sample = self.context.params.require(ImplicitParam::SampleId);
        put!(self.out, "(", position, axis, " - 0.5f + get_sample_position(", sample, ")", axis, ")");
    }

    pub fn input_at_corner(&mut self, value: Value, inst: &Inst) {
        let Some(Slot::Generic(word)) = inst.slot() else { return };
        self.file.require(Routine::AtCorner);
        let inputs = self.context.params.require(ImplicitParam::Inputs);
        put!(self.out, "at_corner(", inputs, ".v", u32::from(word / 4), letter(word.into()));
        self.write_template(", {0})", value);
    }

    pub fn input(&mut self, value: Value, inst: &Inst) {
        let param = match inst.slot() {
            Some(Slot::Generic(word)) => return self.generic_input(value, inst, word.into()),
            Some(Slot::ClipDistance(index)) => {
                let name = self.context.params.require(ImplicitParam::Inputs);
                return self.cast("float", type_name(inst.ty), |this| put!(this.out, name, ".clip", u32::from(index)));
            }
            Some(Slot::Color(word)) => {
                let target = u32::from(word / 4);
                let component = COMPONENTS[usize::from(word % 4)];
                self.context.fetched_targets |= 1 << target;
                let ty = scalar_name(class_at(&self.file.reflection.outputs, target));
                return self.cast(ty, type_name(inst.ty), |this| put!(this.out, "held", target, component));
            }
            Some(Slot::Position(component)) => {
                let axis = COMPONENTS[usize::from(component)];
                return self.cast("float", type_name(inst.ty), |this| this.fragment_position(axis));
            }
            Some(Slot::Layer) => ImplicitParam::Layer,
            Some(Slot::Viewport) => ImplicitParam::Viewport,
            _ => ImplicitParam::Primitive,
        };
        self.cast("uint", type_name(inst.ty), |this| put!(this.out, this.context.params.require(param)));
    }

    fn generic_input(&mut self, value: Value, inst: &Inst, word: u32) {
        let location = word / 4;
        let reflection = self.file.reflection;
        self.cast(scalar_name(class_at(&reflection.inputs, location)), type_name(inst.ty), |this| {
            put!(this.out, this.context.params.require(ImplicitParam::Inputs), ".v", location);
            let is_attribute = this.file.module.stage == Stage::Vertex;
            put!(this.out, if is_attribute { COMPONENTS[word as usize % 4] } else { letter(word) });
            if this.file.is_interpolant(location) {
                let template = match inst.op {
                    Op::InputAtCentroid => ".interpolate_at_centroid()",
                    Op::InputAtSample => ".interpolate_at_sample({0})",
                    // Metal counts from the pixel's corner.
                    Op::InputAtOffset => ".interpolate_at_offset(float2({0}, {1}) + 0.5f)",
                    _ if this.file.is_per_sample() => {
                        this.context.params.require(ImplicitParam::SampleId);
                        ".interpolate_at_sample(sample_index)"
                    }
                    _ => ".interpolate_at_center()",
                };
                this.write_template(template, value);
            }
        });
    }

    /// Sets a member of the struct called `holder`.
    pub fn output(&mut self, inst: &Inst, holder: &str, value: Value) {
        let reflection = self.file.reflection;
        if inst.slot() == Some(Slot::PointSize) && !has_point_size(self.file) {
            return;
        }
        self.out.indent(self.depth);
        put!(self.out, holder);
        let ty = match inst.slot() {
            Some(Slot::Generic(word)) => {
                put!(self.out, ".v", u32::from(word / 4), letter(word.into()), " = ");
                "float"
            }
            Some(Slot::Color(word)) => {
                put!(self.out, ".v", u32::from(word / 4), COMPONENTS[usize::from(word % 4)], " = ");
                scalar_name(class_at(&reflection.outputs, (word / 4).into()))
            }
            // The guest's y = -1 is row 0, and Metal's is the last row.
            Some(Slot::Position(1)) if self.function.ty(value) == shaderlift_ir::Type::F32 => {
                put!(self.out, ".position.y = -");
                self.operand(value, Precedence::Atom);
                return self.end_line();
            }
            Some(Slot::Position(component)) => {
                put!(
                    self.out,
                    ".position",
                    COMPONENTS[usize::from(component)],
                    if component == 1 { " = -" } else { " = " }
                );
                "float"
            }
            Some(Slot::ClipDistance(index)) => {
                put!(self.out, ".clip[", u32::from(index), "] = out.clip", u32::from(index), " = ");
                "float"
            }
            slot => {
                let (name, ty) = match slot {
                    Some(Slot::PointSize) => ("size", "float"),
                    Some(Slot::Layer) => ("layer", "uint"),
                    Some(Slot::Viewport) => ("viewport", "uint"),
                    Some(Slot::PrimitiveId) => ("id", "uint"),
                    Some(Slot::Depth) => ("z", "float"),
                    _ => ("coverage", "uint"),
                };
                put!(self.out, ".", name, " = ");
                ty
            }
        };
        self.operand_as(value, ty);
        self.end_line();
    }
}

/// Returns the letter by which the name of a varying tells its component. `word` counts modulo 4.
fn letter(word: u32) -> &'static str {
    ["x", "y", "z", "w"][word as usize % 4]
}

/// Returns a bit for each component that is declared of an output to the next stage.
fn declared_components(file: &SourceFile<'_>, output: &Varying) -> u32 {
    const ALL: u32 = 0b1111;
    const KIND: AssumptionKind = AssumptionKind::NextStageComponents;
    // A host must be able to tell that some are left out.
    let is_listed = |_: &u32| assumed(file.reflection, KIND, output.location).is_some();
    let read = file.options.fact(KIND, output.location).filter(is_listed);
    read.map_or(ALL, |read| read & ALL | output.components)
}

/// Declares one component of a location.
fn write_varying(ty: &str, location: u32, component: u32, modifier: &str, out: &mut Text) {
    put!(out, "\t", ty, " v", location, letter(component));
    put!(out, " [[user(locn", location, "_", component, ")", modifier, "]];\n");
}

/// Returns the class of the numbers at a location.
pub(crate) fn class_at(varyings: &[Varying], location: u32) -> NumberClass {
    varyings.iter().find(|varying| varying.location == location).map_or(NumberClass::Float, |varying| varying.class)
}

fn interpolation(module: &Module, location: u32) -> Interpolation {
    module.interpolation.get(location as usize).copied().unwrap_or_default()
}

pub(crate) fn is_flat(module: &Module, location: u32) -> bool {
    interpolation(module, location) == Interpolation::Flat
}

/// Gives a shader that writes a layer a point size if it draws points, and otherwise none.
///
/// A pipeline with a layer must name its kind of primitive, and Metal allows a size with no other kind. Where that kind
/// decides whether the guest's own size is kept, it is an assumption.
pub(crate) fn fit_point_size_to_layer(options: &Options, reflection: &mut Reflection) {
    use reflection::Primitive::{Points, Triangles};
    let interface = &mut reflection.interface;
    if !interface.writes.contains(Builtins::LAYER) {
        return;
    }
    let mut primitive = interface.output_primitive as u32;
    if interface.output_primitive == reflection::Primitive::None {
        primitive = options.fact(AssumptionKind::InputPrimitive, 0).unwrap_or(Triangles as u32);
        if primitive == Points as u32 || interface.writes.contains(Builtins::POINT_SIZE) {
            reflection.assumptions.push(Assumption::new(AssumptionKind::InputPrimitive, 0, primitive));
        }
    }
    interface.writes.set(Builtins::POINT_SIZE, primitive == Points as u32);
}

/// Refuses more inputs than Metal has.
pub(crate) fn check_inputs(module: &Module, reflection: &Reflection) -> PrintResult {
    let inputs = || reflection.inputs.iter();
    let words = inputs().map(|input| input.components.count_ones()).sum::<u32>()
        + reflection.interface.clip_distances_read.count_ones();
    let has_both_weights =
        [Op::Barycentric, Op::LinearBarycentric].into_iter().all(|op| module.entry.ops().contains(op));
    match module.stage {
        _ if has_both_weights => Err("a triangle's weights both with and without perspective"),
        Stage::Fragment(_) if words > metal::MAX_FRAGMENT_WORDS => Err("more than 124 words of a fragment's inputs"),
        Stage::Vertex
            if reflection.staging.function == StagedFunction::Own
                && inputs().any(|input| input.location >= metal::MAX_ATTRIBUTES) =>
        {
            Err("attribute 31, except with the fact vertex_fetch")
        }
        _ => Ok(()),
    }
}

/// Returns whether the entry point returns something.
pub(crate) fn has_outputs(file: &SourceFile<'_>) -> bool {
    match file.module.stage {
        Stage::Fragment(_) => !file.reflection.outputs.is_empty() || !file.reflection.interface.writes.is_empty(),
        _ => file.is_vertex_function(),
    }
}

/// Returns whether the outputs have a point size. Points need one, and a vertex shader's topology is not known yet.
fn has_point_size(file: &SourceFile<'_>) -> bool {
    let writes = file.reflection.interface.writes;
    match file.module.meshing {
        Some(Meshing::Mesh { topology, .. }) => topology == Primitive::Points,
        _ => file.is_vertex_function() && (!writes.contains(Builtins::LAYER) || writes.contains(Builtins::POINT_SIZE)),
    }
}

fn is_mesh(file: &SourceFile<'_>) -> bool {
    matches!(file.module.meshing, Some(Meshing::Mesh { .. }))
}

/// Declares the structs of the stage's inputs and outputs.
pub(crate) fn write_structs(file: &SourceFile<'_>, params: ImplicitParams, out: &mut Text) {
    if params.contains(ImplicitParam::Inputs) {
        put!(out, "struct In {\n");
        for input in &file.reflection.inputs {
            write_input(file, input, out);
        }
        for index in set_bits(file.reflection.interface.clip_distances_read) {
            write_clip_varying(index, out);
        }
        put!(out, "};\n\n");
    }
    if !has_outputs(file) && !is_mesh(file) {
        return;
    }
    let interface = &file.reflection.interface;
    let is_vertex = !matches!(file.module.stage, Stage::Fragment(_));
    let write_locations = |rate: Rate, out: &mut Text| {
        for output in file.reflection.outputs.iter().filter(|output| output.rate == rate) {
            if is_vertex {
                for component in set_bits(declared_components(file, output)) {
                    write_varying("float", output.location, component, "", out);
                }
                continue;
            }
            let is_dual = interface.fragment.contains(FragmentFlags::DUAL_SOURCE);
            put!(out, "\t", vector_name(output.class), " v", output.location);
            put!(out, if is_dual { " [[color(0), index(" } else { " [[color(" }, output.location, ")]];\n");
        }
    };
    put!(out, "struct Out {\n", if is_vertex { "\tfloat4 position [[position, invariant]];\n" } else { "" });
    write_locations(Rate::Vertex, out);
    if has_point_size(file) {
        put!(out, "\tfloat size [[point_size]];\n");
    }
    if interface.clip_distances != 0 {
        put!(out, "\tfloat clip [[clip_distance]] [", interface.clip_distance_count(), "];\n");
        for index in set_bits(interface.clip_distances) {
            write_clip_varying(index, out);
        }
    }
    let has_faces = meshing::has_faces(file.module);
    if has_faces {
        put!(out, "};\n\nstruct Face {\n\tbool is_culled [[primitive_culled]];\n");
        write_locations(Rate::Primitive, out);
    }
    let members = [
        (Builtins::LAYER, "\tuint layer [[render_target_array_index]];\n"),
        (Builtins::VIEWPORT, "\tuint viewport [[viewport_array_index]];\n"),
        (Builtins::PRIMITIVE_ID, "\tuint id [[primitive_id]];\n"),
        (Builtins::DEPTH, "\tfloat z [[depth(any)]];\n"),
        (Builtins::SAMPLE_MASK, "\tuint coverage [[sample_mask]];\n"),
    ];
    for (_, member) in members.into_iter().filter(|(builtin, _)| interface.writes.contains(*builtin)) {
        put!(out, member);
    }
    put!(out, "};\n\n");
    meshing::write_mesh_type(file.module, out);
}

/// Declares a copy of a clip distance, since a fragment function cannot read the distances themselves.
fn write_clip_varying(index: u32, out: &mut Text) {
    put!(out, "\tfloat clip", index, " [[user(clip", index, ")]];\n");
}

fn write_input(file: &SourceFile<'_>, input: &Varying, out: &mut Text) {
    let location = input.location;
    if file.module.stage == Stage::Vertex {
        return put!(out, "\t", vector_name(input.class), " v", location, " [[attribute(", location, ")]];\n");
    }
    let is_per_sample = file.is_per_sample();
    let (ty, attribute) = match (interpolation(file.module, location), file.is_interpolant(location), is_per_sample) {
        _ if file.is_read_at_corners(location) => ("vertex_value<float>", ""),
        (Interpolation::Flat, ..) => ("float", ", flat"),
        (Interpolation::Perspective, true, _) => ("interpolant<float, interpolation::perspective>", ""),
        (Interpolation::Linear, true, _) => ("interpolant<float, interpolation::no_perspective>", ""),
        (Interpolation::Perspective, false, false) => ("float", ""),
        (Interpolation::Perspective, false, true) => ("float", ", sample_perspective"),
        (Interpolation::Linear, false, false) => ("float", ", center_no_perspective"),
        (Interpolation::Linear, false, true) => ("float", ", sample_no_perspective"),
    };
    for component in set_bits(input.components) {
        write_varying(ty, location, component, attribute, out);
    }
}

/// Declares the outputs, with (0, 0, 0, 1) in each location that the code may leave unwritten.
pub(crate) fn write_defaults(file: &SourceFile<'_>, out: &mut Text) {
    if !has_outputs(file) && !is_mesh(file) {
        return;
    }
    put!(out, "\tOut out = {};\n", if meshing::has_faces(file.module) { "\tFace face = {};\n" } else { "" });
    if !matches!(file.module.stage, Stage::Fragment(_)) {
        let is_straight = is_mesh(file) || !file.module.entry.ops().meets(OpSet::of(&[Op::If, Op::Loop]));
        const W: u32 = 0b1000;
        let needs_default = |output: &&Varying| {
            declared_components(file, output) & W != 0 && (!is_straight || output.components & W == 0)
        };
        for output in file.reflection.outputs.iter().filter(needs_default) {
            put!(out, if output.rate == Rate::Vertex { "\tout.v" } else { "\tface.v" }, output.location, "w = 1.0f;\n");
        }
        put!(out, "\tout.position.w = 1.0f;\n", if has_point_size(file) { "\tout.size = 1.0f;\n" } else { "" });
    }
}
