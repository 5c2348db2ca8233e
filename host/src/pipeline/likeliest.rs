//! The variants of a program that its first draw will most likely need.

use std::ops::Range;
use std::sync::Arc;

use super::{Error, Linked};
use crate::binder::{Binder, Guest, GuestImage};
use crate::library::Key;
use crate::reflection::{AssumptionKind, ImageShape, NumberClass, Primitive, Stage};
use crate::variants::{Requests, ShaderSource, choose};

/// The variants to make ready when a game has made a program, and has not yet drawn with it.
///
/// `keys` are one shader, or the stages of a pipeline. The state is taken to be what their code assumes.
pub fn likeliest(source: &dyn ShaderSource, keys: &[Key]) -> Result<Arc<Linked>, Error> {
    let defaults = keys.iter().map(|&key| source.default_variant(key)).collect::<Result<Vec<_>, _>>()?;
    if defaults.len() <= 1 {
        return Linked::new(defaults);
    }
    let stage = |wanted: Stage| defaults.iter().map(|shader| &shader.reflection).find(|shader| shader.stage == wanted);
    let primitive = match stage(Stage::Geometry).map(|shader| shader.interface.input_primitive) {
        _ if stage(Stage::TessControl).or(stage(Stage::Mesh)).is_some() => Primitive::None,
        Some(Primitive::None) | None => Primitive::Triangles,
        Some(primitive) => primitive,
    };
    let stages: Vec<_> = keys.iter().map(|&key| (key, &Unknown as &dyn Guest)).collect();
    let requests = Requests { primitive, ..Requests::default() };
    Linked::new(choose(source, &Binder::default(), &stages, requests)?)
}

/// A guest that has bound nothing yet.
struct Unknown;

impl Guest for Unknown {
    fn bank(&self, _: u32) -> &[u8] {
        &[]
    }

    fn user_words(&self) -> &[u32] {
        &[]
    }

    fn word(&self, _: u64) -> u32 {
        0
    }

    fn pool_from(&self, _: u64) -> Option<Range<u64>> {
        None
    }

    fn image_type(&self, _: &GuestImage) -> Option<(ImageShape, NumberClass)> {
        None
    }

    fn state(&self, _: AssumptionKind, _: u32) -> Option<u32> {
        None
    }

    fn is_known(&self) -> bool {
        false
    }
}
