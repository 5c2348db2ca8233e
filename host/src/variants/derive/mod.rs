//! Makes a variant from another, with no compiler.
//!
//! Guest code moves bits, and only the formats that are bound say whether those are floats or integers. A shader with
//! eight targets and a dozen textures has too many combinations to build. But such variants differ only in the types of
//! their variables, and in a cast at each access. Likewise a producer links with a new partner if it gains a few outputs
//! that hold (0, 0, 0, 1). Both are small edits of the finished code. So are the alpha test, a second source for
//! blending, and another shape for a texture that is only queried.
//!
//! The translator lists in [`Reflection::derivations`] which edits are exact for a shader. For example, a shader that
//! unpacks halves by its texels' class cannot have that class changed, and hand-written code is never edited.

mod msl;
mod shape;
mod spirv;

use self::shape::Reshaping;
use super::agreement::{contradictions, locations_supplied};
use super::assumed;
use super::link::{each_location, locations};
use crate::abi::{root, vulkan};
use crate::reflection::{
    Assumption, AssumptionKind, Derivations, Features, FragmentFlags, ImageShape, Isa, NumberClass, Rate, Reflection,
    Stage, StagedFunction, Varying,
};

/// With the position and a point size, the locations below this fill the 128 components that most devices allow a stage.
const LOCATIONS_THAT_FIT: u32 = 30;

/// A change of the class of one attribute, target or image slot.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Retyping {
    /// The location or the slot.
    subject: u32,
    from: NumberClass,
    to: NumberClass,
}

/// How a derived variant differs from its base. Equal edits of one base give the same variant.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Edits {
    attributes: Vec<Retyping>,
    targets: Vec<Retyping>,
    texels: Vec<Retyping>,
    shapes: Vec<Reshaping>,
    /// A bit for each output location that is added, or that gets the defaults of the components which it left out.
    padded: u32,
    /// Whether the second colour becomes the second source of the first target.
    dual_source: bool,
    alpha_test: bool,
}

impl Edits {
    /// The edits after which `base` agrees with `facts`, if there are such.
    pub fn between(base: &Reflection, facts: &[Assumption]) -> Option<Self> {
        let mut edits = Self::default();
        let allowed = |derivation: Derivations| base.derivations.contains(derivation);
        for fact in contradictions(base, facts) {
            match fact.kind {
                AssumptionKind::AttributeClass if allowed(Derivations::ATTRIBUTE_CLASSES) => {
                    edits.attributes.push(Retyping::of(base, fact)?);
                }
                AssumptionKind::TargetClass if allowed(Derivations::TARGET_CLASSES) => {
                    edits.targets.push(Retyping::of(base, fact)?);
                }
                AssumptionKind::TexelClass if allowed(Derivations::TEXEL_CLASSES) => {
                    edits.texels.push(Retyping::of(base, fact)?);
                }
                AssumptionKind::NextStageInputs if allowed(Derivations::PADDING) => {
                    edits.padded |= lacking_locations(base, facts, fact.value);
                }
                AssumptionKind::NextStageComponents if allowed(Derivations::PADDING) => {
                    edits.padded |= 1u32.checked_shl(fact.subject)?;
                }
                AssumptionKind::DualSource if fact.value == 1 && allowed(Derivations::DUAL_SOURCE) => {
                    edits.dual_source = true;
                }
                AssumptionKind::AlphaTest if fact.value == 1 && allowed(Derivations::ALPHA_TEST) => {
                    edits.alpha_test = true;
                }
                AssumptionKind::ImageShape if allowed(Derivations::IMAGE_SHAPES) => {
                    let from = base.images.get(fact.subject as usize)?.image.shape;
                    edits.shapes.push(Reshaping { slot: fact.subject, from, to: ImageShape::from_number(fact.value)? });
                }
                _ => return None,
            }
        }
        if edits.dual_source || base.is_on(AssumptionKind::DualSource) {
            edits.match_second_source(base)?;
        }
        for list in [&mut edits.attributes, &mut edits.targets, &mut edits.texels] {
            list.sort_unstable_by_key(|retyping| retyping.subject);
            list.dedup();
        }
        edits.shapes.sort_unstable_by_key(|reshaping| reshaping.slot);
        edits.shapes.dedup();
        let has_room = has_room_for(base, edits.added_locations(base));
        // Facts may contradict each other.
        let agrees = contradictions(&edits.reflection(base)?, facts).next().is_none();
        (has_room && agrees).then_some(edits)
    }

    /// The edited code and its reflection. `None` if the code turns out not to allow the edits.
    pub fn apply(&self, base: &Reflection, code: &[u8]) -> Option<(Vec<u8>, Reflection)> {
        let edited = self.reflection(base)?;
        // What a kernel stores has its defaults already.
        let padded = if base.staging.function == StagedFunction::Kernel { 0 } else { self.padded };
        let edit = if is_msl(base) { msl::edit } else { spirv::edit };
        Some((edit(&Self { padded, ..self.clone() }, &edited, code)?, edited))
    }

    /// `None` if the result would be past a limit of the ABI.
    fn reflection(&self, base: &Reflection) -> Option<Reflection> {
        let mut shader = base.clone();
        let Reflection { inputs, outputs, images, assumptions, .. } = &mut shader;
        let mut assume = |kind: AssumptionKind, retyping: &Retyping| {
            for own in assumptions.iter_mut().filter(|own| (own.kind, own.subject) == (kind, retyping.subject)) {
                own.value = retyping.to as u32;
            }
        };
        let of_varyings = [
            (AssumptionKind::AttributeClass, &self.attributes, inputs),
            (AssumptionKind::TargetClass, &self.targets, outputs),
        ];
        for (kind, retypings, varyings) in of_varyings {
            for retyping in retypings {
                assume(kind, retyping);
                if let Some(varying) = varyings.iter_mut().find(|varying| varying.location == retyping.subject) {
                    varying.class = retyping.to;
                }
            }
        }
        for retyping in &self.texels {
            assume(AssumptionKind::TexelClass, retyping);
            if let Some(slot) = images.get_mut(retyping.subject as usize) {
                slot.image.class = retyping.to;
            }
        }

        for reshaping in &self.shapes {
            reshaping.apply(&mut shader)?;
            let is_own =
                |own: &&mut Assumption| (own.kind, own.subject) == (AssumptionKind::ImageShape, reshaping.slot);
            shader.assumptions.iter_mut().find(is_own)?.value = reshaping.to as u32;
        }

        let is_padded = |location: u32| self.padded.unbounded_shr(location) & 1 != 0;
        shader.assumptions.retain(|own| own.kind != AssumptionKind::NextStageComponents || !is_padded(own.subject));
        for location in each_location(self.added_locations(base)) {
            shader.outputs.push(Varying { location, ..Varying::default() });
        }
        shader.outputs.sort_by_key(|output| (output.rate, output.location));

        if self.dual_source {
            shader.interface.fragment |= FragmentFlags::DUAL_SOURCE;
            shader.derivations -= Derivations::DUAL_SOURCE;
            shader.assumptions.retain(|own| (own.kind, own.subject) != (AssumptionKind::TargetClass, 1));
            shader.assumptions.push(Assumption::new(AssumptionKind::DualSource, 0, 1));
        }
        if self.alpha_test {
            describe_alpha_test(&mut shader)?;
        }
        Some(shader)
    }

    fn added_locations(&self, base: &Reflection) -> u32 {
        self.padded & !locations_supplied(base)
    }

    /// With two sources there is one target, and both have its class.
    fn match_second_source(&mut self, base: &Reflection) -> Option<()> {
        let class_at = |location: u32| base.outputs.iter().find(|it| it.location == location).map(|it| it.class);
        self.targets.retain(|retyping| retyping.subject == 0);
        let to = self.targets.first().map(|retyping| retyping.to).or(class_at(0))?;
        let from = class_at(1)?;
        if from != to {
            self.targets.push(Retyping { subject: 1, from, to });
        }
        Some(())
    }
}

impl Retyping {
    fn of(base: &Reflection, fact: Assumption) -> Option<Self> {
        let from = NumberClass::from_number(assumed(base, fact.kind, fact.subject)?)?;
        Some(Self { subject: fact.subject, from, to: NumberClass::from_number(fact.value)? })
    }
}

fn is_msl(shader: &Reflection) -> bool {
    shader.needs.metal_version != 0
}

/// `None` if the push constants have no room for the test's root words.
fn describe_alpha_test(shader: &mut Reflection) -> Option<()> {
    shader.interface.fragment |= FragmentFlags::DISCARDS;
    shader.derivations -= Derivations::ALPHA_TEST;
    shader.assumptions.push(Assumption::new(AssumptionKind::AlphaTest, 0, 1));
    if !is_msl(shader) {
        shader.needs.features |= Features::DEMOTE;
        shader.pushed_words.extend([root::ALPHA_REFERENCE, root::ALPHA_FAILS]);
    }
    (4 * shader.pushed_words.len() <= vulkan::push_range(Stage::Fragment).len()).then_some(())
}

/// Those of the locations `read` that a shader lacks, or that are read whole and lack a component.
fn lacking_locations(base: &Reflection, facts: &[Assumption], read: u32) -> u32 {
    const KIND: AssumptionKind = AssumptionKind::NextStageComponents;
    let declared = locations_supplied(base);
    let is_read_whole = |location: u32| facts.iter().all(|fact| (fact.kind, fact.subject) != (KIND, location));
    let is_lacking = |&location: &u32| {
        declared >> location & 1 == 0 || (assumed(base, KIND, location).is_some() && is_read_whole(location))
    };
    each_location(read).filter(is_lacking).fold(0, |mask, location| mask | 1 << location)
}

/// Whether every host allows a shader these further output locations. If not, the translator may find another form.
fn has_room_for(base: &Reflection, added: u32) -> bool {
    const MAX_MESH_BYTES: u32 = 32 << 10;
    const ROW_BYTES: u32 = 16;
    // Bounds on the rows that built-in outputs take, and on how far a host rounds a count up.
    const VERTEX_BUILTIN_ROWS: u32 = 6;
    const PRIMITIVE_BUILTIN_ROWS: u32 = 4;
    const GRANULARITY: u32 = 32;

    if added == 0 {
        return true;
    }
    if added >> LOCATIONS_THAT_FIT != 0 {
        return false;
    }
    if base.host_stage() != Stage::Mesh {
        return true;
    }
    // The interface of a geometry shader does not tell the size of the mesh that stands in for it.
    if base.stage == Stage::Geometry && base.isa != Isa::Rdna2 {
        return false;
    }
    let bytes =
        |count: u32, rows: u32| u64::from(count).next_multiple_of(GRANULARITY.into()) * u64::from(ROW_BYTES * rows);
    let vertex_rows = (locations(&base.outputs, Rate::Vertex) | added).count_ones() + VERTEX_BUILTIN_ROWS;
    let primitive_rows = locations(&base.outputs, Rate::Primitive).count_ones() + PRIMITIVE_BUILTIN_ROWS;
    bytes(base.interface.output_vertices, vertex_rows) + bytes(base.interface.output_primitives, primitive_rows)
        <= MAX_MESH_BYTES.into()
}
