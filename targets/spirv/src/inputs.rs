//! A stage's inputs and system values.
//!
//! A generic input is loaded as a whole vector, once in each scope, and the IR's reads of its words take elements.

use rspirv::spirv::{BuiltIn, Capability, GlslStd450Op as Glsl, Op as S, StorageClass};
use shaderlift_host::abi::root;
use shaderlift_host::reflection::{Builtins, FragmentFlags};
use shaderlift_ir::{Immediate, Inst, Interpolation, Op, Slot, Stage, System, Type, Value};

use crate::control::Cached;
use crate::function::{LowerResult, Lowering};
use crate::variables::InterfaceWord;
use crate::writer::Id;

/// The generic inputs that were loaded whole, by location.
#[derive(Default)]
pub(crate) struct Inputs([Cached; 32]);

impl Lowering<'_> {
    pub fn input(&mut self, value: Value, inst: &Inst) -> LowerResult {
        let slot = inst.slot().ok_or("an input of no slot")?;
        let member = self.member(slot, StorageClass::Input)?;
        let wanted = self.w.ty(inst.ty);
        let is_interpolated =
            matches!(slot, Slot::Generic(word) if self.interpolation(word / 4) != Interpolation::Flat);
        let word = match (slot, member.component) {
            (_, Some(component)) if inst.op != Op::Input && is_interpolated => {
                let vector = self.interpolate(inst, member.variable);
                self.w.op(S::CompositeExtract, member.element, [vector, component])
            }
            (Slot::Generic(word), Some(component)) if !member.is_per_vertex => {
                let vector = self.whole_input(word / 4, &member);
                self.w.op(S::CompositeExtract, member.element, [vector, component])
            }
            _ => {
                let vertex = self.function.operands(value).first().map(|&vertex| self.input_vertex(vertex));
                self.load_member(&member, vertex)?
            }
        };
        Ok(self.w.cast(word, member.element, wanted))
    }

    /// Clamps a vertex's number. A geometry shader's input primitive is an assumption, so its code may name a vertex that is
    /// not there.
    fn input_vertex(&mut self, vertex: Value) -> Id {
        let id = self.value(vertex);
        let last = self.input_vertices() - 1;
        if self.function.upper_bound(vertex) <= last {
            return id;
        }
        let last = self.w.u32(last);
        self.w.extended(Glsl::UMin, Type::I32, &[id, last])
    }

    fn whole_input(&mut self, location: u8, member: &InterfaceWord) -> Id {
        let location = usize::from(location);
        if let Some(vector) = self.state.control.reuse(self.state.inputs.0[location]) {
            return vector;
        }
        let ty = self.w.vector(member.element, 4);
        let vector = self.w.op(S::Load, ty, [member.variable]);
        self.state.inputs.0[location] = self.state.control.cache(vector);
        vector
    }

    fn interpolate(&mut self, inst: &Inst, variable: Id) -> Id {
        self.w.require(Capability::InterpolationFunction);
        match inst.op {
            Op::InputAtCentroid => self.w.extended(Glsl::InterpolateAtCentroid, Type::F32x4, &[variable]),
            Op::InputAtSample => {
                let sample = self.arg(inst, 0);
                self.w.extended(Glsl::InterpolateAtSample, Type::F32x4, &[variable, sample])
            }
            _ => {
                let float = self.w.ty(Type::F32);
                let offset = self.args::<2>(inst);
                let offset = self.w.construct(float, &offset);
                self.w.extended(Glsl::InterpolateAtOffset, Type::F32x4, &[variable, offset])
            }
        }
    }

    pub fn system(&mut self, inst: &Inst) -> LowerResult {
        use Stage::{Compute, Fragment, Geometry, TessControl, TessEval, Vertex};
        let Immediate::System(system) = inst.immediate else { return Err("a system value of no kind") };
        // Each built-in comes with the number of its elements, and the index of the one that is read.
        let scalar = |builtin: BuiltIn| (builtin, 1, 0);
        let (builtin, count, index) = match (system, self.module.stage) {
            (System::BankSize(bank), _) => {
                let offset = root::constant_size(self.constant_slot(bank)?);
                return Ok(self.root_word(offset, Type::I32));
            }
            (System::Lane, _) => return Ok(self.lane()),
            (System::QuadLane, _) => {
                let operands = [self.lane(), self.w.u32(3)];
                return Ok(self.w.typed(S::BitwiseAnd, Type::I32, operands));
            }
            (System::PrimitiveId, TessControl { .. } | TessEval(_) | Geometry(_) | Fragment(_)) => {
                let member = self.member(Slot::PrimitiveId, StorageClass::Input)?;
                return self.load_member(&member, None);
            }
            (System::SampleMask, Fragment(_)) => {
                let member = self.member(Slot::SampleMask, StorageClass::Input)?;
                return self.load_member(&member, None);
            }
            (System::LocalId(axis), Compute { .. }) => (BuiltIn::LocalInvocationId, 3, axis),
            (System::LocalIndex, Compute { .. }) => scalar(BuiltIn::LocalInvocationIndex),
            (System::GroupId(axis), Compute { .. }) => (BuiltIn::WorkgroupId, 3, axis),
            (System::GroupCount(axis), Compute { .. }) => (BuiltIn::NumWorkgroups, 3, axis),
            (System::Warp, Compute { .. }) => scalar(BuiltIn::SubgroupId),
            (System::SubgroupSize, Compute { .. }) => scalar(BuiltIn::SubgroupSize),
            (System::VertexIndex, Vertex) => scalar(BuiltIn::VertexIndex),
            (System::InstanceIndex, Vertex) => scalar(BuiltIn::InstanceIndex),
            (System::BaseVertex, Vertex) => scalar(BuiltIn::BaseVertex),
            (System::BaseInstance, Vertex) => scalar(BuiltIn::BaseInstance),
            (System::DrawIndex, Vertex) => scalar(BuiltIn::DrawIndex),
            (System::Invocation, TessControl { .. } | Geometry(_)) => scalar(BuiltIn::InvocationId),
            (System::PatchVertices, TessControl { .. } | TessEval(_)) => scalar(BuiltIn::PatchVertices),
            (System::TessCoord(axis), TessEval(_)) => (BuiltIn::TessCoord, 3, axis),
            (System::FragCoord(axis), Fragment(_)) => (BuiltIn::FragCoord, 4, axis),
            (System::PointCoord(axis), Fragment(_)) => (BuiltIn::PointCoord, 2, axis),
            (System::FrontFacing, Fragment(_)) => scalar(BuiltIn::FrontFacing),
            (System::SampleId, Fragment(_)) => scalar(BuiltIn::SampleId),
            (System::SamplePosition(axis), Fragment(_)) => (BuiltIn::SamplePosition, 2, axis),
            _ => return Err("this system value in this stage"),
        };
        match builtin {
            BuiltIn::SubgroupId | BuiltIn::SubgroupSize => self.w.require(Capability::GroupNonUniform),
            BuiltIn::BaseVertex | BuiltIn::BaseInstance | BuiltIn::DrawIndex => {
                self.w.require(Capability::DrawParameters)
            }
            BuiltIn::SampleId | BuiltIn::SamplePosition => self.w.require(Capability::SampleRateShading),
            _ => {}
        }
        Ok(self.load_builtin(builtin, inst.ty, count, index.into()))
    }

    /// Loads one element of a built-in input that has `count` of them.
    pub fn load_builtin(&mut self, builtin: BuiltIn, element: Type, count: usize, index: u32) -> Id {
        let ty = self.w.vector_of(element, count);
        let variable = self.builtin(builtin, StorageClass::Input, ty, element == Type::I32);
        let value = self.w.op(S::Load, ty, [variable]);
        if count == 1 { value } else { self.w.typed(S::CompositeExtract, element, [value, index]) }
    }

    /// Using the sample's number is what makes a Vulkan shader run for each sample.
    pub fn force_sample_rate(&mut self) {
        let interface = &self.reflection.interface;
        if interface.fragment.contains(FragmentFlags::PER_SAMPLE) && !interface.reads.contains(Builtins::SAMPLE_ID) {
            self.w.require(Capability::SampleRateShading);
            self.load_builtin(BuiltIn::SampleId, Type::I32, 1, 0);
        }
    }
}
