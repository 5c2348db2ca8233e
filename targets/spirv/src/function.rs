//! Walks one function, and hands each instruction to the file that knows its kind.

use cranelift_entity::EntityRef;
use rspirv::spirv::{FunctionControl, Op as S};
use shaderlift_host::Reflection;
use shaderlift_host::abi::vulkan;
use shaderlift_ir::{Function, Inst, Module, Op, Value};
use shaderlift_passes::Error;

use crate::constants::Constants;
use crate::control::Flow;
use crate::images::Images;
use crate::inexpressible;
use crate::inputs::Inputs;
use crate::memory::Memory;
use crate::outputs::Outputs;
use crate::plain::Plain;
use crate::variables::Member;
use crate::writer::{Id, Writer};

/// Drivers inline every call unless told, and take minutes over the result when it is much more than this.
const MAX_INLINED: usize = 6000;

/// What lowering remembers, kept apart from what it borrows so that its memory can be reused.
#[derive(Default)]
pub(crate) struct State {
    /// Of the functions emitted so far, in the module's order.
    pub functions: Vec<Id>,
    /// Each function type, as its result and parameter types.
    signatures: Vec<(Vec<Id>, Id)>,
    /// Of each value of the current function.
    ids: Vec<Id>,
    parameters: Vec<Id>,
    /// Whether the driver is asked not to inline the helpers.
    keeps_calls: bool,
    /// The name of the listing, if there is one.
    pub source: Id,
    /// A word of the output and of the input at each location, once it is declared.
    pub locations: Vec<Option<Member>>,
    pub flow: Flow,
    pub constants: Constants,
    pub memory: Memory,
    pub inputs: Inputs,
    pub outputs: Outputs,
    pub images: Images,
}

impl State {
    pub fn reset(&mut self, module: &Module, reflection: &Reflection) {
        self.functions.clear();
        self.signatures.clear();
        // NVIDIA's driver fails on calls that it keeps in a module with constants of its own.
        self.keeps_calls = module.data.is_empty() && inlined_instructions(module) > MAX_INLINED;
        self.locations.clear();
        self.flow.reset();
        self.constants.reset();
        self.memory = Memory::new(module, reflection);
        self.inputs = Inputs::default();
        self.outputs = Outputs::default();
        self.images.reset(module, reflection);
    }
}

/// What inlining every call would add to the entry.
fn inlined_instructions(module: &Module) -> usize {
    if module.helpers.is_empty() {
        return 0;
    }
    let mut sizes = Vec::new();
    let mut added = 0;
    for function in module.functions() {
        let calls = function.body().iter().map(|&it| &function[it]).filter(|it| matches!(it.op, Op::Call | Op::Invoke));
        added = calls.fold(0, |sum: usize, call| sum.saturating_add(sizes[call.index()]));
        sizes.push(added.saturating_add(function.body().len()));
    }
    added
}

pub(crate) struct Lowering<'a> {
    pub module: &'a Module,
    pub reflection: &'a Reflection,
    pub function: &'a Function,
    pub w: &'a mut Writer,
    pub state: &'a mut State,
}

/// An id, or what could not be expressed.
pub(crate) type Lowered<T = Id> = Result<T, &'static str>;

impl Lowering<'_> {
    pub fn emit_function(mut self) -> Result<(), Error> {
        let function = self.function;
        let mut at = 0;
        self.begin_function().map_err(inexpressible)?;
        let listing = self.module.listing.as_ref().filter(|_| self.is_entry());
        while let Some(&value) = function.body().get(at) {
            if let Some(listing) = listing {
                self.mark_line(listing, at);
            }
            let inst = &function[value];
            if let Some(plain) = Plain::of(inst) {
                let id = self.plain(plain, inst);
                self.define(value, id);
                at += 1;
            } else if inst.op.is_control() {
                self.flush_outputs();
                at = self.control(at);
            } else {
                let id = self.instruction(value, inst).map_err(|what| inexpressible(what).at(inst.offset))?;
                self.define(value, id);
                at += 1;
            }
        }
        self.end_body();
        self.w.code.op(S::FunctionEnd, []);
        Ok(())
    }

    fn begin_function(&mut self) -> Lowered<()> {
        let function = self.function;
        let w = &mut *self.w;
        let state = &mut *self.state;
        let types: Vec<Id> = [function.result].iter().chain(&function.parameters).map(|&ty| w.ty(ty)).collect();
        let known = state.signatures.iter().find(|(own, _)| *own == types).map(|(_, id)| *id);
        let signature = known.unwrap_or_else(|| w.declare(S::TypeFunction, &types));
        let is_kept_apart = state.keeps_calls && state.functions.len() < self.module.helpers.len();
        let control = if is_kept_apart { FunctionControl::DONT_INLINE } else { FunctionControl::NONE };
        let id = w.op(S::Function, types[0], [control.bits(), signature]);
        state.functions.push(id);
        state.parameters.clear();
        state.parameters.extend(types[1..].iter().map(|&ty| w.op(S::FunctionParameter, ty, [])));
        state.signatures.push((types, signature));
        state.ids.clear();
        state.ids.resize(function.value_count(), 0);
        self.begin_body();
        if self.is_entry() {
            if self.module.meshing.is_none() {
                self.begin_outputs()?;
            }
            self.force_sample_rate();
            if let Some(listing) = &self.module.listing {
                self.w.names.with_text(S::Name, &[id], &format!("shader_{}", listing.name), &[]);
            }
        } else {
            self.w.names.with_text(S::Name, &[id], &function.name, &[]);
        }
        Ok(())
    }

    /// Gives 0 for an instruction without a result.
    #[inline(never)]
    fn instruction(&mut self, value: Value, inst: &Inst) -> Lowered {
        match inst.op {
            Op::Read | Op::Load | Op::Store | Op::Atomic => self.memory_access(inst),
            Op::System => self.system(inst),
            Op::Input | Op::InputAtCentroid | Op::InputAtSample | Op::InputAtOffset => self.input(value, inst),
            Op::Output | Op::LoadOutput | Op::EmitVertex | Op::EndPrimitive => self.output(value, inst),
            Op::VoteAny | Op::VoteAll | Op::Ballot | Op::LaneBit | Op::Shuffle | Op::ReadFirst => {
                Ok(self.across_warp(inst))
            }
            Op::QuadSwap | Op::QuadBroadcast | Op::DerivX | Op::DerivY | Op::IsHelper | Op::Demote => {
                self.across_quad(inst)
            }
            Op::Clock => Ok(self.clock()),
            Op::Barrier | Op::WarpBarrier | Op::Fence => Ok(self.synchronise(inst)),
            Op::Barycentric | Op::LinearBarycentric | Op::InputOfVertex => self.barycentric(inst),
            Op::LoadPayload
            | Op::StorePayload
            | Op::LaunchMeshes
            | Op::SetMeshSize
            | Op::VertexOutput
            | Op::PrimitiveOutput
            | Op::PrimitiveIndices
            | Op::CullPrimitive => self.meshing(inst),
            Op::Param => Ok(self.state.parameters[inst.index()]),
            Op::Call | Op::Invoke => {
                let callee = self.state.functions[inst.index()];
                Ok(self.with_operands(S::FunctionCall, value, &[callee]))
            }
            Op::Vector => Ok(self.with_operands(S::CompositeConstruct, value, &[])),
            op if op.is_image() => self.image_access(value, inst),
            _ => self.arithmetic(inst),
        }
    }

    fn with_operands(&mut self, op: S, value: Value, first: &[Id]) -> Id {
        let ty = self.w.ty(self.function.ty(value));
        let id = self.w.id();
        let start = self.w.code.begin(op, &[ty, id]);
        self.w.code.0.extend_from_slice(first);
        for &operand in self.function.operands(value) {
            let operand = self.value(operand);
            self.w.code.0.push(operand);
        }
        self.w.code.end(start);
        id
    }

    #[inline]
    pub fn define(&mut self, value: Value, id: Id) {
        self.state.ids[value.index()] = id;
    }

    /// The id of a value that is already emitted, or of a constant. Never writes to the code section.
    #[inline(always)]
    pub fn value(&mut self, value: Value) -> Id {
        match self.state.ids[value.index()] {
            0 => self.declare_constant(value),
            id => id,
        }
    }

    #[inline(never)]
    fn declare_constant(&mut self, value: Value) -> Id {
        let inst = &self.function[value];
        debug_assert!(matches!(inst.op, Op::Const | Op::Undef), "{value} is used before it is defined");
        let id = self.w.constant(inst.ty, inst.constant().unwrap_or(0));
        self.define(value, id);
        id
    }

    #[inline]
    pub fn arg(&mut self, inst: &Inst, index: usize) -> Id {
        self.value(inst.arg(index))
    }

    /// The ids of the first `N` operands.
    #[inline(always)]
    pub fn args<const N: usize>(&mut self, inst: &Inst) -> [Id; N] {
        let mut ids = [0; N];
        for (index, id) in ids.iter_mut().enumerate() {
            *id = self.arg(inst, index);
        }
        ids
    }

    /// The bits of a value as another type of its size.
    pub fn value_as(&mut self, value: Value, to: Id) -> Id {
        let value = if self.w.ty(self.function.ty(value)) == to { value } else { self.function.uncast(value) };
        let id = self.value(value);
        let from = self.w.ty(self.function.ty(value));
        self.w.cast(id, from, to)
    }

    /// The descriptor set of this stage's own resources.
    pub fn set(&self) -> u32 {
        vulkan::stage_set(self.reflection.stage)
    }

    /// Whether the function that is being emitted is the entry.
    pub fn is_entry(&self) -> bool {
        self.state.functions.len() > self.module.helpers.len()
    }
}
