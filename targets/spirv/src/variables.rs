//! The variable that holds each word of a stage's interface.
//!
//! Every location is four floats, whatever the guest uses of it and whatever the bits mean, so that any two stages
//! match. Only attributes and colours have the class of their format.

use rspirv::spirv::{BuiltIn, Capability, Decoration, Op as S, StorageClass};
use shaderlift_host::reflection::{Features, FragmentFlags, NumberClass, Rate};
use shaderlift_ir::{Interpolation, Slot, Stage, Type};

use crate::function::{LowerResult, Lowering};
use crate::writer::{Id, Key, LocationKind};

/// A word of each generic location whose variable has been declared. This saves a hash lookup for each access.
#[derive(Default)]
pub(crate) struct Locations {
    inputs: Vec<Option<InterfaceWord>>,
    outputs: Vec<Option<InterfaceWord>>,
}

impl Locations {
    pub fn reset(&mut self) {
        self.inputs.clear();
        self.outputs.clear();
    }

    fn entry(&mut self, class: StorageClass, location: u8) -> &mut Option<InterfaceWord> {
        let entries = if class == StorageClass::Input { &mut self.inputs } else { &mut self.outputs };
        let location = usize::from(location);
        if entries.len() <= location {
            entries.resize(location + 1, None);
        }
        &mut entries[location]
    }
}

/// The most control points of a patch.
const PATCH_VERTICES: u32 = 32;

/// Where one word of an input or an output lies.
#[derive(Clone, Copy)]
pub(crate) struct InterfaceWord {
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
    /// Returns where an input or an output lies, and declares its variable the first time.
    pub fn member(&mut self, slot: Slot, class: StorageClass) -> LowerResult<InterfaceWord> {
        let Slot::Generic(word) = slot else { return self.declare_member(slot, class) };
        if let Some(neighbour) = *self.state.locations.entry(class, word / 4) {
            return Ok(InterfaceWord { component: Some((word % 4).into()), ..neighbour });
        }
        let member = self.declare_member(slot, class)?;
        *self.state.locations.entry(class, word / 4) = Some(member);
        Ok(member)
    }

    fn declare_member(&mut self, slot: Slot, class: StorageClass) -> LowerResult<InterfaceWord> {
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
        let ty = match vertices {
            Some(vertices) => self.w.array(whole, vertices),
            None => whole,
        };
        let variable = match slot {
            Slot::Generic(word) | Slot::Color(word) | Slot::Patch(word) => self.location(slot, word / 4, class, ty),
            _ => {
                let builtin = self.builtin_of(slot, is_input)?;
                let is_integer = element != self.w.ty(Type::F32);
                self.builtin(builtin, class, ty, is_integer)
            }
        };
        Ok(InterfaceWord { variable, class, element, whole, component, is_per_vertex: vertices.is_some() })
    }

    /// Returns a pointer to the word, or to all of one vertex's words if the member names no component.
    pub fn member_pointer(&mut self, member: &InterfaceWord, vertex: Option<Id>) -> Id {
        let vertex = vertex.filter(|_| member.is_per_vertex);
        let Some(component) = member.component else {
            return self.w.access_chain(member.class, member.whole, member.variable, vertex.as_slice());
        };
        let component = self.w.u32(component);
        let path: &[Id] = match vertex {
            Some(vertex) => &[vertex, component],
            None => &[component],
        };
        self.w.access_chain(member.class, member.element, member.variable, path)
    }

    pub fn load_member(&mut self, member: &InterfaceWord, vertex: Option<Id>) -> LowerResult {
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

    /// Returns the variable of a built-in, and declares it the first time.
    pub fn builtin(&mut self, builtin: BuiltIn, class: StorageClass, ty: Id, is_integer: bool) -> Id {
        let is_fragment_input = class == StorageClass::Input && matches!(self.module.stage, Stage::Fragment(_));
        self.w.get_or_declare(Key::Builtin(builtin, class), |w| {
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

    /// Returns the type of a word, the type of its variable, and the word's index there.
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

    /// Returns the variable at a location, and declares it the first time.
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
        // With dual-source blending, both colours have location 0 and differ in their index.
        let is_blend_source =
            !is_fragment_input && self.reflection.interface.fragment.contains(FragmentFlags::DUAL_SOURCE);
        let kind = if slot.is_per_patch() { LocationKind::Patch } else { LocationKind::Vertex };
        self.w.get_or_declare(Key::Location(class, location, kind), |w| {
            let variable = w.variable(class, ty, None);
            w.decorate_with(variable, Decoration::Location, if is_blend_source { 0 } else { location.into() });
            if is_blend_source {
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

    /// Returns the built-in for a slot, and declares the capability that it needs in this stage.
    fn builtin_of(&mut self, slot: Slot, is_input: bool) -> LowerResult<BuiltIn> {
        use Stage::*;
        let lacks_geometry = !self.w.offered.contains(Features::GEOMETRY);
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
            // Either of several capabilities lets a fragment shader read these two.
            (Slot::Layer, Fragment(_), _) if lacks_geometry => (BuiltIn::Layer, Some(Capability::ShaderLayer)),
            (Slot::PrimitiveId, Fragment(_), _) if lacks_geometry => {
                (BuiltIn::PrimitiveId, Some(Capability::Tessellation))
            }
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
