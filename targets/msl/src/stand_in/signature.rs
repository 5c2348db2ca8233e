//! Reads an entry point's interface out of its source, as Metal's compiler would, and checks it against Metal's rules.
//!
//! This is no parser of C++. It relies on the emitter's layout, which has one parameter or member on each line, as in
//! `float v0x [[user(locn0_0), flat]];`.

use shaderlift_host::Stage;
use shaderlift_host::abi::metal::{ENTRY_POINT, MAX_FRAGMENT_WORDS};

/// A parameter, or a member of a stage's input or output struct.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Field {
    /// The type, as it is written.
    pub ty: String,
    /// The name of the parameter or the member.
    pub name: String,
    /// The first attribute, without its argument.
    pub attribute: String,
    /// That attribute's argument, which is empty if it has none.
    pub argument: String,
    /// The further attributes.
    pub modifiers: Vec<String>,
}

/// The interface of an entry point.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    /// The stage. An object function is a `Task`.
    pub stage: Stage,
    /// The language version that the source asks for.
    pub version: u32,
    /// Whether a fragment function asks for the depth and stencil tests to run before it.
    pub has_early_tests: bool,
    /// The entry point's parameters, in order.
    pub parameters: Vec<Field>,
    /// The members of the `stage_in` parameter.
    pub inputs: Vec<Field>,
    /// The members of its result, or of a mesh's vertex.
    pub outputs: Vec<Field>,
    /// The members of a mesh's primitive.
    pub primitive_outputs: Vec<Field>,
    /// The vertices of a mesh's primitive.
    pub corners: usize,
    /// The most threads in a group, where the source says.
    pub threads: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Parameter,
    Input,
    Output,
    PrimitiveOutput,
}

/// The number of buffers, of threadgroup buffers and of vertex attributes that a function can have.
const MAX_BINDINGS: u32 = 31;
const MAX_COLOURS: u32 = 8;

const INTERPOLATIONS: &[&str] = &["flat", "center_no_perspective", "sample_perspective", "sample_no_perspective"];
const FOUR_NUMBERS: &[&str] = &["float4", "int4", "uint4"];

impl Signature {
    /// Reads and checks a source's entry point. An error says which rule it breaks.
    pub fn parse(source: &str) -> Result<Self, String> {
        let (before, after) = source.rsplit_once(&format!(" {ENTRY_POINT}(")).ok_or("there is no entry point")?;
        let mut lines = before.lines().rev();
        let head = lines.next().unwrap_or_default();
        let attribute = lines.next().unwrap_or_default();
        let (qualifier, result) = head.split_once(' ').unwrap_or(("", head));
        let attribute = attribute.strip_prefix("[[").and_then(|rest| rest.strip_suffix("]]")).unwrap_or_default();
        let (attribute, threads) = match attribute.split_once("max_total_threads_per_threadgroup(") {
            Some((kind, count)) => (kind, count.strip_suffix(')').and_then(|count| count.parse().ok())),
            None => (attribute, None),
        };
        let stage = match (qualifier, result, attribute, threads) {
            ("vertex", _, "", None) => Stage::Vertex,
            ("fragment", _, "" | "early_fragment_tests", None) => Stage::Fragment,
            ("kernel", "void", "", None | Some(1..=1024)) => Stage::Compute,
            ("", "void", "object, ", Some(1..=1024)) => Stage::Task,
            ("", "void", "mesh, ", Some(1..=1024)) => Stage::Mesh,
            _ => return Err(format!("no function is a `{head}` with the attribute [[{attribute}]] and these threads")),
        };
        let members = |name: &str| if name == "void" { Ok(Vec::new()) } else { members(source, name) };
        let parameters = fields(after.split_once(")\n{").ok_or("the entry point has no body")?.0)?;
        let stage_in = parameters.iter().find(|parameter| parameter.attribute == "stage_in");
        let (result, primitive, corners) = if stage == Stage::Mesh { mesh(source)? } else { (result, "void", 0) };
        let signature = Self {
            stage,
            version: version(source).ok_or("the source names no language version")?,
            has_early_tests: attribute == "early_fragment_tests",
            inputs: members(stage_in.map_or("void", |parameter| &parameter.ty))?,
            parameters,
            outputs: members(result)?,
            primitive_outputs: members(primitive)?,
            corners,
            threads,
        };
        signature.check()?;
        Ok(signature)
    }

    fn check(&self) -> Result<(), String> {
        for (place, fields) in [
            (Place::Parameter, &self.parameters),
            (Place::Input, &self.inputs),
            (Place::Output, &self.outputs),
            (Place::PrimitiveOutput, &self.primitive_outputs),
        ] {
            for (index, field) in fields.iter().enumerate() {
                if !is_allowed(self.stage, place, field) {
                    return Err(format!(
                        "a {} function cannot have {} {} [[{}]] there",
                        self.stage, field.ty, field.name, field.attribute
                    ));
                }
                if fields[..index].iter().any(|other| other.identity() == field.identity()) {
                    return Err(format!("{} repeats the attribute {}", field.name, field.attribute));
                }
            }
        }
        let writes = |attribute: &str| self.outputs.iter().any(|output| output.attribute == attribute);
        let words: u32 = self.inputs.iter().map(|input| if input.ty.contains("float4") { 4 } else { 1 }).sum();
        if self.stage == Stage::Fragment && words > MAX_FRAGMENT_WORDS {
            return Err(format!("a fragment function has at most {MAX_FRAGMENT_WORDS} words of inputs"));
        }
        if self.has_early_tests && writes("depth") {
            return Err("a function with early tests cannot write depth".into());
        }
        if matches!(self.stage, Stage::Vertex | Stage::Mesh) && !writes("position") {
            return Err("a vertex function must write a position".into());
        }
        Ok(())
    }
}

impl Field {
    /// Returns the attribute's argument, if it is a number.
    pub fn index(&self) -> Option<u32> {
        self.argument.parse().ok()
    }

    /// Returns whether this is the colour that only blending sees.
    pub fn is_second_source(&self) -> bool {
        self.modifiers.iter().any(|modifier| modifier == "index(1)")
    }

    fn identity(&self) -> (&str, &str, bool) {
        (&self.attribute, &self.argument, self.is_second_source())
    }

    /// Returns whether this input is interpolated at each use, and not once.
    pub fn is_interpolant(&self) -> bool {
        self.ty.starts_with("interpolant<")
    }

    /// Returns whether this input has the value of each of the triangle's vertices.
    pub fn is_of_corners(&self) -> bool {
        self.ty == "vertex_value<float>"
    }

    fn parse(line: &str) -> Option<Self> {
        // The type of these two does the work of an attribute.
        if let Some((ty @ ("Mesh" | "mesh_grid_properties"), name)) = line.trim().trim_end_matches(',').split_once(' ')
        {
            return Some(Self { ty: ty.into(), name: name.into(), attribute: ty.into(), ..Self::default() });
        }
        let (declaration, rest) = line.split_once(" [[")?;
        let (ty, name) = declaration.trim().rsplit_once(' ')?;
        let mut attributes = rest.split_once("]]")?.0.split(", ");
        let first = attributes.next()?;
        let (attribute, argument) =
            first.strip_suffix(')').and_then(|call| call.split_once('(')).unwrap_or((first, ""));
        let [ty, name, attribute, argument] = [ty, name, attribute, argument].map(str::to_owned);
        Some(Self { ty, name, attribute, argument, modifiers: attributes.map(str::to_owned).collect() })
    }
}

fn version(source: &str) -> Option<u32> {
    let (_, rest) = source.lines().next()?.split_once("-std=metal")?;
    let (major, minor) = rest.split(' ').next()?.split_once('.')?;
    Some(100 * u32::from(major.parse::<u8>().ok()?) + 10 * u32::from(minor.parse::<u8>().ok()?))
}

/// Returns the structs of a mesh's vertex and primitive, and the number of vertices of a primitive.
fn mesh(source: &str) -> Result<(&str, &str, usize), String> {
    let arguments = source.split_once("using Mesh = mesh<").and_then(|(_, rest)| rest.split_once(">;"));
    let arguments: Vec<&str> = arguments.map(|(list, _)| list.split(", ").collect()).unwrap_or_default();
    match arguments[..] {
        [vertex, primitive, _, _, "topology::point"] => Ok((vertex, primitive, 1)),
        [vertex, primitive, _, _, "topology::line"] => Ok((vertex, primitive, 2)),
        [vertex, primitive, _, _, "topology::triangle"] => Ok((vertex, primitive, 3)),
        _ => Err("a mesh function needs a mesh".into()),
    }
}

/// Reads one field from each line.
fn fields(text: &str) -> Result<Vec<Field>, String> {
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    lines.map(|line| Field::parse(line).ok_or_else(|| format!("`{}` has no attribute", line.trim()))).collect()
}

fn members(source: &str, name: &str) -> Result<Vec<Field>, String> {
    let body = source.split_once(&format!("struct {name} {{")).and_then(|(_, rest)| rest.split_once("};"));
    fields(body.ok_or_else(|| format!("there is no struct {name}"))?.0)
}

/// Returns whether Metal allows an attribute in this place, with this type, this argument and these further attributes.
fn is_allowed(stage: Stage, place: Place, field: &Field) -> bool {
    use {Place::*, Stage::*};
    let below = |count: u32| field.index().is_some_and(|index| index < count);
    let is_pointer_to =
        |spaces: &[&str]| field.ty.ends_with(['*', '&']) && field.ty.split(' ').any(|word| spaces.contains(&word));
    let (types, modifiers): (&[&str], &[&str]) = match (stage, place, field.attribute.as_str()) {
        (_, Parameter, "buffer") => return below(MAX_BINDINGS) && is_pointer_to(&["constant", "device"]),
        (Compute, Parameter, "threadgroup") => return below(MAX_BINDINGS) && is_pointer_to(&["threadgroup"]),
        (Task, Parameter, "payload") => return is_pointer_to(&["object_data"]),
        (Mesh, Parameter, "payload") => return is_pointer_to(&["object_data"]) && field.ty.starts_with("const "),
        (Vertex | Fragment, Parameter, "stage_in")
        | (Task, Parameter, "mesh_grid_properties")
        | (Mesh, Parameter, "Mesh") => return true,
        (Fragment, Input, "user") if field.is_interpolant() || field.is_of_corners() => {
            return field.modifiers.is_empty();
        }
        (
            Compute | Task | Mesh,
            Parameter,
            "thread_position_in_threadgroup" | "threadgroup_position_in_grid" | "threadgroups_per_grid",
        ) => (&["uint3"], &[]),
        (Compute | Task | Mesh, Parameter, "thread_index_in_threadgroup" | "simdgroup_index_in_threadgroup")
        | (Compute | Task | Mesh | Fragment, Parameter, "thread_index_in_simdgroup" | "thread_index_in_quadgroup")
        | (Vertex, Parameter, "vertex_id" | "instance_id" | "base_vertex" | "base_instance")
        | (Fragment, Parameter, "primitive_id" | "sample_id" | "render_target_array_index" | "viewport_array_index")
        | (Vertex, Output, "render_target_array_index" | "viewport_array_index")
        | (Mesh, PrimitiveOutput, "render_target_array_index" | "viewport_array_index" | "primitive_id")
        | (Fragment, Output, "sample_mask") => (&["uint"], &[]),
        (Fragment, Parameter, "sample_mask") => (&["uint"], &["post_depth_coverage"]),
        (Fragment, Parameter, "position") => (&["float4"], &[]),
        (Fragment, Parameter, "point_coord") => (&["float2"], &[]),
        (Fragment, Parameter, "barycentric_coord") => (&["float3"], &["center_perspective", "center_no_perspective"]),
        (Fragment, Parameter, "front_facing") => (&["bool"], &[]),
        (Vertex, Input, "attribute") if below(MAX_BINDINGS) => (FOUR_NUMBERS, &[]),
        (Fragment, Input, "user") => (&["float4", "float"], INTERPOLATIONS),
        (Mesh, PrimitiveOutput, "primitive_culled") => (&["bool"], &[]),
        (Mesh, PrimitiveOutput, "user") => (&["float4", "float"], &[]),
        (Vertex | Mesh, Output, "position") => (&["float4"], &["invariant"]),
        (Vertex | Mesh, Output, "user") => (&["float4", "float"], &[]),
        (Vertex | Mesh, Output, "point_size" | "clip_distance") => (&["float"], &[]),
        (Fragment, Output, "color") if below(1) => (FOUR_NUMBERS, &["index(0)", "index(1)"]),
        (Fragment, Output | Parameter, "color") if below(MAX_COLOURS) => (FOUR_NUMBERS, &[]),
        (Fragment, Output, "depth") if field.argument == "any" => (&["float"], &[]),
        _ => return false,
    };
    types.contains(&field.ty.as_str()) && field.modifiers.iter().all(|modifier| modifiers.contains(&modifier.as_str()))
}
