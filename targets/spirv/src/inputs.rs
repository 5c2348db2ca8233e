//! A stage's inputs and system values.

use rspirv::spirv::{BuiltIn, Capability, GlslStd450Op as Glsl, Op as S, StorageClass};
use shaderlift_host::abi::root;
use shaderlift_host::reflection::{Builtins, FragmentFlags};
use shaderlift_ir::{Immediate, Inst, Interpolation, Op, Slot, Stage, System, Type, Value};

use crate::constants::Block;
use crate::control::Cached;
use crate::function::{Lowered, Lowering};
use crate::variables::Member;
use crate::writer::Id;

/// The generic inputs that were loaded whole, by location.
#[derive(Default)]
pub(crate) struct Inputs([Cached; 32]);

impl Lowering<'_> {
    pub fn input(&mut self, value: Value, inst: &Inst) -> Lowered {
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

    /// A geometry shader's input primitive is an assumption, so its code may name a vertex that is not there.
    fn input_vertex(&mut self, vertex: Value) -> Id {
        let id = self.value(vertex);
        let last = self.input_vertices() - 1;
        if self.function.upper_bound(vertex) <= last {
            return id;
        }
        let last = self.w.u32(last);
        self.w.extended(Glsl::UMin, Type::I32, &[id, last])
    }

    fn whole_input(&mut self, location: u8, member: &Member) -> Id {
        let location = usize::from(location);
        self.state.flow.reuse(self.state.inputs.0[location]).unwrap_or_else(|| {
            let ty = self.w.vector(member.element, 4);
            let vector = self.w.op(S::Load, ty, [member.variable]);
            self.state.inputs.0[location] = self.state.flow.cache(vector);
            vector
        })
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

    pub fn system(&mut self, inst: &Inst) -> Lowered {
        use Capability::{DrawParameters, GroupNonUniform, SampleRateShading};
        let Immediate::System(system) = inst.immediate else { return Err("a system value of no kind") };
        let is = |stages: &[shaderlift_host::Stage]| stages.contains(&self.reflection.stage);
        let [compute, vertex, fragment] = {
            use shaderlift_host::Stage::*;
            [is(&[Compute, Task, Mesh]), is(&[Vertex]), is(&[Fragment])]
        };
        let (builtin, count, index, capability, is_available) = match system {
            System::BankSize(bank) => {
                return Ok(self.fixed_word(Block::ROOT, root::constant_size(self.constant_slot(bank)?), Type::I32));
            }
            System::Lane => return Ok(self.lane()),
            System::QuadLane => {
                let operands = [self.lane(), self.w.u32(3)];
                return Ok(self.w.typed(S::BitwiseAnd, Type::I32, operands));
            }
            System::PrimitiveId if !compute && !vertex => {
                let member = self.member(Slot::PrimitiveId, StorageClass::Input)?;
                return self.load_member(&member, None);
            }
            System::SampleMask if fragment => {
                let member = self.member(Slot::SampleMask, StorageClass::Input)?;
                return self.load_member(&member, None);
            }
            System::PrimitiveId | System::SampleMask => (BuiltIn::PrimitiveId, 1, 0, None, false),
            System::LocalId(axis) => (BuiltIn::LocalInvocationId, 3, axis, None, compute),
            System::LocalIndex => (BuiltIn::LocalInvocationIndex, 1, 0, None, compute),
            System::GroupId(axis) => (BuiltIn::WorkgroupId, 3, axis, None, compute),
            System::GroupCount(axis) => (BuiltIn::NumWorkgroups, 3, axis, None, compute),
            System::Warp => (BuiltIn::SubgroupId, 1, 0, Some(GroupNonUniform), compute),
            System::VertexIndex => (BuiltIn::VertexIndex, 1, 0, None, vertex),
            System::InstanceIndex => (BuiltIn::InstanceIndex, 1, 0, None, vertex),
            System::BaseVertex => (BuiltIn::BaseVertex, 1, 0, Some(DrawParameters), vertex),
            System::BaseInstance => (BuiltIn::BaseInstance, 1, 0, Some(DrawParameters), vertex),
            System::DrawIndex => (BuiltIn::DrawIndex, 1, 0, Some(DrawParameters), vertex),
            System::Invocation => (
                BuiltIn::InvocationId,
                1,
                0,
                None,
                matches!(self.module.stage, Stage::TessControl { .. } | Stage::Geometry(_)),
            ),
            System::PatchVertices => (
                BuiltIn::PatchVertices,
                1,
                0,
                None,
                matches!(self.module.stage, Stage::TessControl { .. } | Stage::TessEval(_)),
            ),
            System::TessCoord(axis) => {
                (BuiltIn::TessCoord, 3, axis, None, matches!(self.module.stage, Stage::TessEval(_)))
            }
            System::FragCoord(axis) => (BuiltIn::FragCoord, 4, axis, None, fragment),
            System::PointCoord(axis) => (BuiltIn::PointCoord, 2, axis, None, fragment),
            System::FrontFacing => (BuiltIn::FrontFacing, 1, 0, None, fragment),
            System::SampleId => (BuiltIn::SampleId, 1, 0, Some(SampleRateShading), fragment),
            System::SamplePosition(axis) => (BuiltIn::SamplePosition, 2, axis, Some(SampleRateShading), fragment),
        };
        if !is_available {
            return Err("this system value in this stage");
        }
        if let Some(capability) = capability {
            self.w.require(capability);
        }
        Ok(self.load_builtin(builtin, inst.ty, count, index.into()))
    }

    /// One element of a built-in input of `count`.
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
