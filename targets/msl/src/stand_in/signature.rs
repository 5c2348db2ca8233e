//! Reads an entry point's interface out of its source, as Metal's compiler would, and checks it against Metal's rules.

use shaderlift_host::Stage;
use shaderlift_host::abi::metal::ENTRY_POINT;

/// A parameter, or a member of a stage's input or output struct.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Field {
    pub ty: String,
    pub name: String,
    /// The first attribute, without its argument.
    pub attribute: String,
    pub argument: String,
    /// The further attributes.
    pub modifiers: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    pub stage: Stage,
    /// The language version that the source asks for.
    pub version: u32,
    pub has_early_tests: bool,
    pub parameters: Vec<Field>,
    /// The members of the `stage_in` parameter.
    pub inputs: Vec<Field>,
    pub outputs: Vec<Field>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Parameter,
    Input,
    Output,
}

const INTERPOLATIONS: &[&str] = &["flat", "center_no_perspective", "sample_perspective", "sample_no_perspective"];
const FOUR_NUMBERS: &[&str] = &["float4", "int4", "uint4"];

impl Signature {
    pub fn parse(source: &str) -> Result<Self, String> {
        let (before, after) = source.rsplit_once(&format!(" {ENTRY_POINT}(")).ok_or("there is no entry point")?;
        let mut head = before.rsplit(char::is_whitespace);
        let (result, qualifier, attribute) = (head.next(), head.next(), head.next().unwrap_or_default());
        let stage = match qualifier {
            Some("vertex") => Stage::Vertex,
            Some("fragment") => Stage::Fragment,
            Some("kernel") if result == Some("void") => Stage::Compute,
            _ => return Err("the entry point has no stage".into()),
        };
        let has_early_tests = attribute == "[[early_fragment_tests]]" && stage == Stage::Fragment;
        let bounds_threads = attribute.starts_with("[[max_total_threads_per_threadgroup(") && stage == Stage::Compute;
        if attribute.starts_with("[[") && !has_early_tests && !bounds_threads {
            return Err(format!("a {stage} function cannot have the attribute {attribute}"));
        }
        let parameters = fields(after.split_once(")\n{").ok_or("the entry point has no body")?.0)?;
        let stage_in = parameters.iter().find(|parameter| parameter.attribute == "stage_in");
        let inputs = stage_in.map_or(Ok(Vec::new()), |parameter| members(source, &parameter.ty))?;
        let outputs =
            result.filter(|result| *result != "void").map_or(Ok(Vec::new()), |result| members(source, result))?;
        let version = version(source).ok_or("the source names no language version")?;
        let signature = Self { stage, version, has_early_tests, parameters, inputs, outputs };
        signature.check().map(|()| signature)
    }

    fn check(&self) -> Result<(), String> {
        for (place, fields) in
            [(Place::Parameter, &self.parameters), (Place::Input, &self.inputs), (Place::Output, &self.outputs)]
        {
            for (index, field) in fields.iter().enumerate() {
                if !is_allowed(self.stage, place, field) {
                    return Err(format!(
                        "a {} function cannot have {} {} [[{}]] there",
                        self.stage, field.ty, field.name, field.attribute
                    ));
                }
                if fields[..index]
                    .iter()
                    .any(|other| (&other.attribute, &other.argument) == (&field.attribute, &field.argument))
                {
                    return Err(format!("{} repeats the attribute {}", field.name, field.attribute));
                }
            }
        }
        let writes = |attribute: &str| self.outputs.iter().any(|output| output.attribute == attribute);
        if writes("point_size") && writes("render_target_array_index") {
            return Err("a vertex function cannot write both a point size and a layer".into());
        }
        if self.has_early_tests && writes("depth") {
            return Err("a function with early tests cannot write depth".into());
        }
        if self.stage == Stage::Vertex && !writes("position") {
            return Err("a vertex function must write a position".into());
        }
        Ok(())
    }
}

impl Field {
    /// The attribute's argument, if it is a number.
    pub fn index(&self) -> Option<u32> {
        self.argument.parse().ok()
    }

    pub fn is_interpolant(&self) -> bool {
        self.ty.starts_with("interpolant<")
    }

    fn parse(line: &str) -> Option<Self> {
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

/// One a line.
fn fields(text: &str) -> Result<Vec<Field>, String> {
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    lines.map(|line| Field::parse(line).ok_or_else(|| format!("`{}` has no attribute", line.trim()))).collect()
}

fn members(source: &str, name: &str) -> Result<Vec<Field>, String> {
    let body = source.split_once(&format!("struct {name} {{")).and_then(|(_, rest)| rest.split_once("};"));
    fields(body.ok_or_else(|| format!("there is no struct {name}"))?.0)
}

/// Whether Metal allows an attribute in this place, with this type, argument and company.
fn is_allowed(stage: Stage, place: Place, field: &Field) -> bool {
    use {Place::*, Stage::*};
    let below = |count: u32| field.index().is_some_and(|index| index < count);
    let is_pointer_to =
        |spaces: &[&str]| field.ty.ends_with(['*', '&']) && field.ty.split(' ').any(|word| spaces.contains(&word));
    let (types, modifiers): (&[&str], &[&str]) = match (stage, place, field.attribute.as_str()) {
        (_, Parameter, "buffer") => return below(31) && is_pointer_to(&["constant", "device"]),
        (Compute, Parameter, "threadgroup") => return below(31) && is_pointer_to(&["threadgroup"]),
        (Vertex | Fragment, Parameter, "stage_in") => return true,
        (Fragment, Input, "user") if field.is_interpolant() => return field.modifiers.is_empty(),
        (
            Compute,
            Parameter,
            "thread_position_in_threadgroup" | "threadgroup_position_in_grid" | "threadgroups_per_grid",
        ) => (&["uint3"], &[]),
        (Compute, Parameter, "thread_index_in_threadgroup" | "simdgroup_index_in_threadgroup")
        | (Compute | Fragment, Parameter, "thread_index_in_simdgroup" | "thread_index_in_quadgroup")
        | (Vertex, Parameter, "vertex_id" | "instance_id" | "base_vertex" | "base_instance")
        | (Fragment, Parameter, "primitive_id" | "sample_id" | "render_target_array_index" | "viewport_array_index")
        | (Vertex, Output, "render_target_array_index" | "viewport_array_index")
        | (Fragment, Output, "sample_mask") => (&["uint"], &[]),
        (Fragment, Parameter, "sample_mask") => (&["uint"], &["post_depth_coverage"]),
        (Fragment, Parameter, "position") => (&["float4"], &[]),
        (Fragment, Parameter, "point_coord") => (&["float2"], &[]),
        (Fragment, Parameter, "barycentric_coord") => (&["float3"], &["center_perspective", "center_no_perspective"]),
        (Fragment, Parameter, "front_facing") => (&["bool"], &[]),
        (Vertex, Input, "attribute") if below(31) => (FOUR_NUMBERS, &[]),
        (Fragment, Input, "user") => (&["float4", "float"], INTERPOLATIONS),
        (Vertex, Output, "position") => (&["float4"], &["invariant"]),
        (Vertex, Output, "user") => (&["float4", "float"], &[]),
        (Vertex, Output, "point_size" | "clip_distance") => (&["float"], &[]),
        (Fragment, Output, "color") if below(8) => (FOUR_NUMBERS, &[]),
        (Fragment, Output, "depth") if field.argument == "any" => (&["float"], &[]),
        _ => return false,
    };
    types.contains(&field.ty.as_str()) && field.modifiers.iter().all(|modifier| modifiers.contains(&modifier.as_str()))
}
