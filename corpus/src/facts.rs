//! Facts: values for the state that a translation would otherwise assume.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use shaderlift_host::Reflection;
use shaderlift_host::reflection::{Assumption, AssumptionKind, ImageShape, NumberClass, Primitive, SourceKind};

/// What a fact is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Subject {
    /// The texture whose handle lies at this place. Emulators name textures so, knowing nothing of our slots.
    Handle { bank: u32, offset: u32 },
    /// A slot or location, numbered as in the reflection.
    Number(u32),
}

/// Each value is a number in the enum that its kind names.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Facts(BTreeMap<(AssumptionKind, Subject), u32>);

impl Facts {
    pub fn of(numbered: impl IntoIterator<Item = Assumption>) -> Self {
        Self(numbered.into_iter().map(|fact| ((fact.kind, Subject::Number(fact.subject)), fact.value)).collect())
    }

    pub fn set(&mut self, kind: AssumptionKind, subject: Subject, value: u32) {
        self.0.insert((kind, subject), value);
    }

    pub fn get(&self, kind: AssumptionKind, subject: Subject) -> Option<u32> {
        self.0.get(&(kind, subject)).copied()
    }

    pub fn iter(&self) -> impl Iterator<Item = (AssumptionKind, Subject, u32)> {
        self.0.iter().map(|(&(kind, subject), &value)| (kind, subject, value))
    }

    pub fn overlay(&mut self, stronger: &Self) {
        self.0.extend(&stronger.0);
    }

    /// The facts that the compiler can be given at once.
    pub fn numbered(&self) -> Vec<Assumption> {
        let numbered = |(&(kind, subject), &value)| match subject {
            Subject::Number(number) => Some(Assumption::new(kind, number, value)),
            Subject::Handle { .. } => None,
        };
        self.0.iter().filter_map(numbered).collect()
    }

    pub fn has_handles(&self) -> bool {
        self.0.keys().any(|(_, subject)| matches!(subject, Subject::Handle { .. }))
    }

    /// The assumptions of a first translation that facts about handles contradict, with their right values.
    pub fn corrections(&self, reflection: &Reflection) -> Vec<Assumption> {
        let correct = |assumed: &Assumption| {
            let source = reflection.images.get(assumed.subject as usize)?.source;
            let (SourceKind::Handle, [_, 1, bank, offset, ..]) = (source.kind, source.operands) else { return None };
            let value = *self.0.get(&(assumed.kind, Subject::Handle { bank, offset }))?;
            let is_settled = self.0.contains_key(&(assumed.kind, Subject::Number(assumed.subject)));
            (value != assumed.value && !is_settled).then(|| Assumption::new(assumed.kind, assumed.subject, value))
        };
        reflection.assumptions.iter().filter_map(correct).collect()
    }
}

/// The names and numbers of the values that a kind of fact may have.
pub(crate) fn values(kind: AssumptionKind) -> Vec<(&'static str, u32)> {
    use AssumptionKind as Kind;
    use Primitive::*;
    match kind {
        Kind::ImageShape | Kind::HeapImageShape => ImageShape::ALL.iter().map(|&it| (it.name(), it as u32)).collect(),
        Kind::InputPrimitive => {
            [Points, Lines, Triangles, LinesAdjacency, TrianglesAdjacency].map(|it| (it.name(), it as u32)).into()
        }
        Kind::TexelClass | Kind::HeapTexelClass | Kind::AttributeClass | Kind::TargetClass => {
            NumberClass::ALL.iter().map(|&it| (it.name(), it as u32)).collect()
        }
        Kind::MipFilter => vec![("nearest", 0), ("linear", 1), ("nearest_anisotropic", 2), ("linear_anisotropic", 3)],
        _ if is_switch(kind) => vec![("false", 0), ("true", 1)],
        _ => Vec::new(),
    }
}

/// Whether a kind of fact turns something on.
pub(crate) fn is_switch(kind: AssumptionKind) -> bool {
    use AssumptionKind::*;
    matches!(kind, RawStorage | RawDescriptors | LargeConstants | ReorderedStores)
        || matches!(kind, AsKernel | VertexFetch | AlphaTest | DualSource | TransformFeedback | Replay | Rectangles)
}

/// Whether a kind of fact is about the whole shader, and so needs no slot or location.
pub(crate) fn is_of_shader(kind: AssumptionKind) -> bool {
    use AssumptionKind::*;
    is_switch(kind)
        || matches!(
            kind,
            InputPrimitive
                | NextStageInputs
                | PrimitiveInputs
                | PrimitiveIdWord
                | LocalBytes
                | LayerFrom
                | ViewportFrom
                | VertexWords
                | Invocations
                | ControlPoints
                | Tessellator
                | CallDepth
        )
}

/// An assumption without its subject, such as `texel_class=float`, so that equal ones can be counted together.
pub(crate) fn describe(kind: AssumptionKind, value: u32) -> String {
    match values(kind).into_iter().find(|(_, number)| *number == value) {
        Some((name, _)) => [kind.name(), "=", name].concat(),
        None => format!("{kind}={value}"),
    }
}
