//! The variable that holds each word of a stage's interface.
//!
//! Every location is four floats, whatever the guest uses of it and whatever the bits mean, so that any two stages
//! match. Only attributes and colours have the class of their format.

use rspirv::spirv::{BuiltIn, Capability, Decoration, Op as S, StorageClass};
use shaderlift_host::reflection::{FragmentFlags, NumberClass, Rate};
use shaderlift_ir::{Interpolation, Slot, Stage, Type};

use crate::function::{Lowered, Lowering};
use crate::writer::{Id, Key};

/// The most control points of a patch.
const PATCH_VERTICES: u32 = 32;

#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub variable: Id,
    pub class: StorageClass,
    /// The type of the word.
    pub element: Id,
    /// The type of all that the variable holds for one vertex.
    pub whole: Id,
    /// The word's place in a vector or array.
    pub component: Option<u32>,
    /// Whether the variable is an array over vertices.
    pub is_per_vertex: bool,
}

impl Lowering<'_> {
    pub fn member(&mut self, slot: Slot, class: StorageClass) -> Lowered<Member> {
        let Slot::Generic(word) = slot else { return self.declare_member(slot, class) };
        let place = 2 * usize::from(word / 4) + usize::from(class == StorageClass::Input);
        let known = match self.state.locations.get(place) {
            Some(&Some(known)) => known,
            _ => self.declare_member(slot, class)?,
        };
        self.state.locations.resize(self.state.locations.len().max(place + 1), None);
        self.state.locations[place] = Some(known);
        Ok(Member { component: Some((word % 4).into()), ..known })
    }

    fn declare_member(&mut self, slot: Slot, class: StorageClass) -> Lowered<Member> {
        let stage = self.module.stage;
        let is_input = class == StorageClass::Input;
        let is_of_vertex =
            matches!(slot, Slot::Generic(_) | Slot::Position(_) | Slot::PointSize | Slot::ClipDistance(_));
        let vertices = match stage {
            _ if !is_of_vertex => None,
            Stage::TessControl { .. } | Stage::TessEval(_) | Stage::Geometry(_) if is_input => {
                Some(self.input_vertices())
            }
            Stage::TessControl { output_vertices } => Some(output_vertices),
            _ => None,
        };
        let (element, whole, component) = self.layout(slot, is_input);
        let ty = vertices.map_or(whole, |vertices| self.w.array(whole, vertices));
        let variable = match slot {
            Slot::Generic(word) | Slot::Color(word) | Slot::Patch(word) => self.location(slot, word / 4, class, ty),
            _ => {
                let builtin = self.builtin_of(slot, is_input)?;
                let is_integer = element != self.w.ty(Type::F32);
                self.builtin(builtin, class, ty, is_integer)
            }
        };
        Ok(Member { variable, class, element, whole, component, is_per_vertex: vertices.is_some() })
    }

    /// A pointer to the word, or to all of one vertex's words if the member names no component.
    pub fn member_pointer(&mut self, member: &Member, vertex: Option<Id>) -> Id {
        let vertex = vertex.filter(|_| member.is_per_vertex);
        let mut path = [0; 2];
        let mut length = 0;
        for index in [vertex, member.component.map(|component| self.w.u32(component))].into_iter().flatten() {
            (path[length], length) = (index, length + 1);
        }
        let ty = if member.component.is_some() { member.element } else { member.whole };
        self.w.chain(member.class, ty, member.variable, &path[..length])
    }

    pub fn load_member(&mut self, member: &Member, vertex: Option<Id>) -> Lowered {
        if member.is_per_vertex && vertex.is_none() {
            return Err("a read of a vertex that is not named");
        }
        let pointer = self.member_pointer(member, vertex);
        Ok(self.w.op(S::Load, member.element, [pointer]))
    }

    pub fn input_vertices(&self) -> u32 {
        if let Stage::Geometry(geometry) = self.module.stage { geometry.input.vertices() } else { PATCH_VERTICES }
    }

    pub fn interpolation(&self, location: u8) -> Interpolation {
        self.module.interpolation.get(usize::from(location)).copied().unwrap_or_default()
    }

    pub fn builtin(&mut self, builtin: BuiltIn, class: StorageClass, ty: Id, is_integer: bool) -> Id {
        let is_fragment_input = class == StorageClass::Input && matches!(self.module.stage, Stage::Fragment(_));
        self.w.once(Key::Builtin(builtin, class), |w| {
            let variable = w.variable(class, ty, None);
            w.decorate_with(variable, Decoration::BuiltIn, builtin as u32);
            match builtin {
                BuiltIn::Position if class == StorageClass::Output => w.decorate(variable, Decoration::Invariant),
                BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner => w.decorate(variable, Decoration::Patch),
                _ if is_fragment_input && is_integer => w.decorate(variable, Decoration::Flat),
                _ => {}
            }
            variable
        })
    }

    /// The types of a word and of its variable, and its place there.
    fn layout(&mut self, slot: Slot, is_input: bool) -> (Id, Id, Option<u32>) {
        let reflection = self.reflection;
        let interface = &self.reflection.interface;
        let class = match slot {
            Slot::Generic(word) | Slot::Color(word) => {
                let varyings = if is_input { &reflection.inputs } else { &reflection.outputs };
                let varying =
                    varyings.iter().find(|own| own.location == u32::from(word / 4) && own.rate == Rate::Vertex);
                varying.map_or(NumberClass::Float, |varying| varying.class)
            }
            Slot::Layer | Slot::Viewport | Slot::ViewportMask | Slot::PrimitiveId | Slot::SampleMask => {
                NumberClass::Unsigned
            }
            _ => NumberClass::Float,
        };
        let element = self.w.number(class);
        let (length, index) = match slot {
            Slot::Generic(word) | Slot::Color(word) | Slot::Patch(word) | Slot::Position(word) => {
                return (element, self.w.vector(element, 4), Some(u32::from(word % 4)));
            }
            Slot::ClipDistance(index) => {
                let used = if is_input { interface.clip_distances_read } else { interface.clip_distances };
                (u32::BITS - used.leading_zeros(), index)
            }
            Slot::TessOuter(index) => (4, index),
            Slot::TessInner(index) => (2, index),
            Slot::SampleMask | Slot::ViewportMask => (1, 0),
            _ => return (element, element, None),
        };
        (element, self.w.array(element, length), Some(index.into()))
    }

    fn location(&mut self, slot: Slot, location: u8, class: StorageClass, ty: Id) -> Id {
        let is_fragment_input = class == StorageClass::Input && matches!(self.module.stage, Stage::Fragment(_));
        let interpolation = is_fragment_input.then(|| self.interpolation(location));
        let is_per_primitive = is_fragment_input
            && self
                .reflection
                .inputs
                .iter()
                .any(|input| (input.location, input.rate) == (location.into(), Rate::Primitive));
        let is_per_sample = self.reflection.interface.fragment.contains(FragmentFlags::PER_SAMPLE);
        let is_source = !is_fragment_input && self.reflection.interface.fragment.contains(FragmentFlags::DUAL_SOURCE);
        self.w.once(Key::Location(class, location, slot.is_per_patch()), |w| {
            let variable = w.variable(class, ty, None);
            w.decorate_with(variable, Decoration::Location, if is_source { 0 } else { location.into() });
            if is_source {
                w.decorate_with(variable, Decoration::Index, location.into());
            }
            match interpolation {
                Some(Interpolation::Flat) => w.decorate(variable, Decoration::Flat),
                Some(Interpolation::Linear) => w.decorate(variable, Decoration::NoPerspective),
                _ if slot.is_per_patch() => w.decorate(variable, Decoration::Patch),
                _ => {}
            }
            if is_per_primitive {
                w.require(Capability::MeshShadingEXT);
                w.decorate(variable, Decoration::PerPrimitiveEXT);
            }
            if is_per_sample && interpolation.is_some_and(|interpolation| interpolation != Interpolation::Flat) {
                w.require(Capability::SampleRateShading);
                w.decorate(variable, Decoration::Sample);
            }
            variable
        })
    }

    /// Also declares the capability that the built-in needs in this stage.
    fn builtin_of(&mut self, slot: Slot, is_input: bool) -> Lowered<BuiltIn> {
        use Stage::*;
        let (builtin, capability) = match (slot, self.module.stage, is_input) {
            (_, Compute { .. }, _) | (_, Vertex, true) => return Err("this built-in in this stage"),
            (Slot::Position(_), Fragment(_), true) => (BuiltIn::FragCoord, None),
            (Slot::SampleMask, Fragment(_), _) => (BuiltIn::SampleMask, None),
            (Slot::Depth, Fragment(_), false) => (BuiltIn::FragDepth, None),
            (_, Fragment(_), false) | (Slot::PointSize, Fragment(_), _) => return Err("this built-in in this stage"),
            (Slot::Position(_), ..) => (BuiltIn::Position, None),
            (Slot::ClipDistance(_), ..) => (BuiltIn::ClipDistance, Some(Capability::ClipDistance)),
            (Slot::PointSize, Vertex, _) => (BuiltIn::PointSize, None),
            (Slot::PointSize, Geometry(_), _) => (BuiltIn::PointSize, Some(Capability::GeometryPointSize)),
            (Slot::PointSize, ..) => (BuiltIn::PointSize, Some(Capability::TessellationPointSize)),
            (Slot::Layer, Vertex | TessEval(_), false) => (BuiltIn::Layer, Some(Capability::ShaderLayer)),
            (Slot::Layer, Geometry(_), false) | (Slot::Layer, Fragment(_), _) => {
                (BuiltIn::Layer, Some(Capability::Geometry))
            }
            (Slot::Viewport, Vertex | TessEval(_), false) => {
                (BuiltIn::ViewportIndex, Some(Capability::ShaderViewportIndex))
            }
            (Slot::Viewport, Geometry(_), false) | (Slot::Viewport, Fragment(_), _) => {
                (BuiltIn::ViewportIndex, Some(Capability::MultiViewport))
            }
            (Slot::ViewportMask, Vertex | TessEval(_) | Geometry(_), false) => {
                (BuiltIn::ViewportMaskNV, Some(Capability::ShaderViewportMaskNV))
            }
            (Slot::PrimitiveId, Geometry(_) | Fragment(_), _) => (BuiltIn::PrimitiveId, Some(Capability::Geometry)),
            (Slot::PrimitiveId, _, true) => (BuiltIn::PrimitiveId, None),
            (Slot::TessOuter(_), TessControl { .. }, false) | (Slot::TessOuter(_), TessEval(_), true) => {
                (BuiltIn::TessLevelOuter, None)
            }
            (Slot::TessInner(_), TessControl { .. }, false) | (Slot::TessInner(_), TessEval(_), true) => {
                (BuiltIn::TessLevelInner, None)
            }
            _ => return Err("this built-in in this stage"),
        };
        if let Some(capability) = capability {
            self.w.require(capability);
        }
        Ok(builtin)
    }
}
