//! A case's draw: its vertices and its targets, and the checks that they suit its programs.

use serde::{Deserialize, Serialize};
use shaderlift_host::abi::row;
use shaderlift_host::reflection::{Isa, NumberClass, Stage};

use super::{Bytes, Compare, Encoding, Fetch, Format, State, Texture, is_default};

pub(crate) const MAX_TARGET_SIDE: u32 = 4096;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Draw {
    #[serde(default)]
    pub topology: Topology,
    #[serde(default)]
    pub count: u32,
    #[serde(default = "one")]
    pub instances: u32,
    #[serde(default = "one")]
    pub patch_vertices: u32,
    /// Launches a task or mesh stage, in place of vertices.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<[u32; 3]>,
    pub size: [u32; 2],
    #[serde(default)]
    pub attributes: Vec<Attribute>,
    #[serde(default)]
    pub textures: Vec<Texture>,
    pub targets: Vec<Target>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub state: State,
}

fn one() -> u32 {
    1
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Topology {
    Points,
    Lines,
    #[default]
    Triangles,
    TriangleStrip,
    LinesAdjacency,
    TrianglesAdjacency,
    Patches,
    /// RDNA2: three corners of each.
    Rectangles,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Attribute {
    pub location: u32,
    pub format: Format,
    pub data: Bytes,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fetch: Option<Fetch>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Target {
    pub format: Format,
    #[serde(skip_serializing)]
    pub expect: Option<Bytes>,
    #[serde(skip_serializing)]
    pub expect_all: Option<[f64; 4]>,
    #[serde(default, skip_serializing)]
    pub compare: Compare,
}

impl Draw {
    /// One instance, with no attributes, no textures and the default state.
    pub fn new(topology: Topology, count: u32, size: [u32; 2], targets: impl IntoIterator<Item = Format>) -> Self {
        let target = |format: Format| Target { format, expect: None, expect_all: None, compare: Compare::default() };
        Self {
            topology,
            count,
            instances: 1,
            patch_vertices: 1,
            groups: None,
            size,
            attributes: Vec::new(),
            textures: Vec::new(),
            targets: targets.into_iter().map(target).collect(),
            state: State::default(),
        }
    }

    /// The draw of a vertex program alone, whose one target gets a row for each vertex.
    pub fn of_records(count: u32) -> Self {
        Self::new(Topology::Points, count, [row::COUNT, count], [Format::words(NumberClass::Unsigned)])
    }

    fn is_of_records(&self) -> bool {
        let wanted = Self::of_records(self.count);
        let formats = self.targets.iter().map(|target| target.format);
        self.topology == wanted.topology && self.size == wanted.size && formats.eq([wanted.targets[0].format])
    }

    /// The targets before the depth buffer.
    pub fn colour_targets(&self) -> &[Target] {
        &self.targets[..self.targets.len() - usize::from(self.has_depth())]
    }

    pub fn has_depth(&self) -> bool {
        self.targets.last().is_some_and(|target| target.format.encoding == Encoding::Depth)
    }

    /// Whether its vertex shader must be the variant that fetches its own indices and attributes.
    pub fn needs_vertex_fetch(&self) -> bool {
        self.state.indices.is_some() || self.attributes.iter().any(|attribute| attribute.fetch.is_some())
    }

    pub fn pixels(&self) -> usize {
        self.size[0] as usize * self.size[1] as usize
    }

    pub fn check(&self, isa: Isa, stages: &[Stage]) -> Result<(), String> {
        use Stage::*;
        let mut sorted = stages.to_vec();
        if isa == Isa::Rdna2 {
            sorted.extend(merged_stages(stages));
        } else if self.topology == Topology::Rectangles {
            return Err("only RDNA2 draws rectangles".into());
        }
        sorted.sort();
        let is_pipeline = match sorted.strip_suffix(&[Mesh]) {
            Some(rest) => matches!(rest, [Fragment] | [Fragment, Task]) && self.groups.is_some(),
            None => match sorted.as_slice() {
                [Vertex] if !self.is_of_records() => {
                    let target = format!("one rgba32_uint target of {} by `count`", row::COUNT);
                    return Err(format!("a vertex program alone draws points into {target}"));
                }
                [Vertex] | [Fragment] | [Vertex, Fragment] | [Vertex, Geometry, Fragment] => {
                    self.topology != Topology::Patches
                }
                [Vertex, TessControl, TessEval, Fragment] | [Vertex, TessControl, TessEval, Geometry, Fragment] => {
                    self.topology == Topology::Patches && (1..=32).contains(&self.patch_vertices)
                }
                _ => false,
            },
        };
        if !is_pipeline {
            return Err("its programs and its topology do not make a pipeline".into());
        }
        if !self.size.iter().all(|side| (1..=MAX_TARGET_SIDE).contains(side)) {
            return Err(format!("a side of the targets is not between 1 and {MAX_TARGET_SIDE}"));
        }
        let colours = self.colour_targets();
        if colours.len() > 8 || colours.iter().any(|target| target.format.encoding == Encoding::Depth) {
            return Err("a draw takes at most 8 colour targets, and then the depth buffer".into());
        }
        let has_mean = |target: &Target| matches!(target.format.encoding, Encoding::Float | Encoding::Unorm);
        if self.state.samples > 1 && (self.state.samples != 4 || !self.targets.iter().all(has_mean)) {
            return Err("a multisampled draw has 4 samples, and only float or unorm colour targets".into());
        }
        self.state.check(self.count)?;
        let overflows = |attribute: &Attribute| {
            let widths = attribute.fetch.and_then(|fetch| fetch.widths).unwrap_or_default().map(usize::from);
            widths.iter().any(|width| *width > 32) || widths.iter().sum::<usize>() > 8 * attribute.format.bytes()
        };
        if self.attributes.iter().any(overflows) {
            return Err("an attribute's widths do not fit its format".into());
        }
        let is_short = |attribute: &&Attribute| attribute.data.len() / attribute.format.bytes() < self.count as usize;
        match self.attributes.iter().find(is_short) {
            Some(attribute) if !self.needs_vertex_fetch() => {
                Err(format!("attribute {} has too few vertices", attribute.location))
            }
            _ => Ok(()),
        }
    }
}

/// The stages that are the first halves of some RDNA2 programs, each of which is named for its second half.
fn merged_stages(programs: &[Stage]) -> Vec<Stage> {
    let mut merged = Vec::new();
    if programs.contains(&Stage::TessControl) || programs.contains(&Stage::Geometry) {
        merged.push(Stage::Vertex);
    }
    if programs.contains(&Stage::TessControl) && programs.contains(&Stage::Geometry) {
        merged.push(Stage::TessEval);
    }
    merged
}
