//! A module that stands in for a stage of the guest, as a kernel does for tessellation control.
//!
//! The host launches it by a plan, which needs these numbers. A plan counts in *items*: patches, primitives, or runs of a
//! geometry program.

use serde::{Deserialize, Serialize};

use crate::immediate::is_default;
use crate::{Primitive, Slot, Tessellation};

/// A module's part in a staged draw.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Staged {
    /// The stage that it stands in for.
    pub guest: GuestStage,
    /// Whether its vertices are the tessellator's.
    pub follows_tessellation: bool,
    /// The most items that one group takes.
    pub items_per_group: u32,
    /// The items for each primitive that it receives.
    pub items_per_primitive: u32,
    /// The most vertices that one group takes.
    pub input_vertices: u32,
    /// The only kind of primitive that it can receive, if it cannot receive any.
    #[serde(skip_serializing_if = "is_default")]
    pub input: Option<Primitive>,
    /// Whether each triangle that it makes is half of a rectangle.
    #[serde(skip_serializing_if = "is_default")]
    pub makes_rectangles: bool,
    /// For tessellation control: the tessellator's settings, and the control points that it puts out.
    #[serde(skip_serializing_if = "is_default")]
    pub control: Option<(Tessellation, u32)>,
    /// Set once a mesh shader has become a kernel.
    #[serde(skip_serializing_if = "is_default")]
    pub stored: Option<StoredMesh>,
    /// Whether it has become the vertex shader that draws what such a kernel stores.
    #[serde(skip_serializing_if = "is_default")]
    pub is_replay: bool,
}

/// A stage before the rasteriser.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum GuestStage {
    /// It runs for each vertex.
    #[default]
    Vertex,
    /// It runs for each control point.
    TessControl,
    /// It runs for each of the tessellator's points.
    TessEval,
    /// It runs for each primitive.
    Geometry,
}

/// What each group of a kernel stores, in place of a mesh shader's outputs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredMesh {
    /// The kind of its primitives.
    pub topology: Primitive,
    /// The outputs that it has.
    pub slots: Vec<Slot>,
    /// The size of it all.
    pub bytes: u32,
    /// The vertices that it takes to draw it.
    pub drawn_vertices: u32,
}
