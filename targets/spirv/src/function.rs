//! Walks one function, and hands each instruction to the file that knows its kind.
//!
//! The IR is structured and in SSA form, as SPIR-V is. So one pass in order is enough, and each value maps to one id.
//! Constants are not in the body, and are declared when they are first used.

use cranelift_entity::EntityRef;
use rspirv::spirv::{FunctionControl, Op as S};
use shaderlift_host::Reflection;
use shaderlift_host::abi::vulkan;
use shaderlift_ir::{Access, Function, Immediate, Inst, Module, Op, Space, Stage, Value};
use shaderlift_passes::Error;

use crate::bindings::Bindings;
use crate::constants::Constants;
use crate::control::ControlState;
use crate::descriptors::Descriptors;
use crate::direct::{DirectOp, write_direct_run};
use crate::inexpressible;
use crate::inputs::Inputs;
use crate::memory::Memory;
use crate::outputs::Outputs;
use crate::variables::Locations;
use crate::writer::{Id, NO_ID, Writer};

/// The most instructions that inlining may add. Drivers inline every call unless told not to, and take minutes over a
/// result that is much larger.
const MAX_INLINED: usize = 6000;

/// What lowering remembers, kept apart from what it borrows so that its memory can be reused.
#[derive(Default)]
pub(crate) struct State {
    /// The ids of the functions that have been emitted, in the module's order.
    pub functions: Vec<Id>,
    /// Each function type, as its result and parameter types.
    signatures: Vec<(Vec<Id>, Id)>,
    /// The id of each value of the current function.
    ids: Vec<Id>,
    parameters: Vec<Id>,
    /// Whether the driver is asked not to inline the helpers.
    keeps_calls: bool,
    /// The name of the listing, if there is one.
    pub source: Id,
    pub locations: Locations,
    pub control: ControlState,
    pub constants: Constants,
    pub memory: Memory,
    pub inputs: Inputs,
    pub outputs: Outputs,
    pub bindings: Bindings,
    pub descriptors: Descriptors,
}

impl State {
    pub fn reset(&mut self, module: &Module, reflection: &Reflection) {
        self.functions.clear();
        self.signatures.clear();
        // NVIDIA's driver fails on calls that it keeps in a module with constants of its own.
        self.keeps_calls = module.data.is_empty() && inlined_instructions(module) > MAX_INLINED;
        self.locations.reset();
        self.control.reset();
        self.constants.reset();
        self.memory = Memory::new(module, reflection);
        self.inputs = Inputs::default();
        self.outputs = Outputs::default();
        self.bindings.reset(module, reflection);
        self.descriptors.reset(module, reflection, &self.bindings);
    }
}

/// Returns the number of instructions that inlining every call would add to the entry.
fn inlined_instructions(module: &Module) -> usize {
    if module.helpers.is_empty() {
        return 0;
    }
    // A function calls only earlier ones, and the entry comes last.
    let mut inlined_sizes = Vec::new();
    let mut added = 0usize;
    for function in module.functions() {
        added = 0;
        for &value in function.outline() {
            let inst = &function[value];
            if matches!(inst.op, Op::Call | Op::Invoke) {
                added = added.saturating_add(inlined_sizes[inst.index()]);
            }
        }
        inlined_sizes.push(added.saturating_add(function.body().len()));
    }
    added
}

/// The emitter of one function.
pub(crate) struct Lowering<'a> {
    pub module: &'a Module,
    pub reflection: &'a Reflection,
    pub function: &'a Function,
    pub w: &'a mut Writer,
    pub state: &'a mut State,
}

/// An id, or what could not be expressed.
pub(crate) type LowerResult<T = Id> = Result<T, &'static str>;

impl Lowering<'_> {
    pub fn emit_function(mut self) -> Result<(), Error> {
        let function = self.function;
        let mut position = 0;
        self.begin_function().map_err(inexpressible)?;
        let listing = self.module.listing.as_ref().filter(|_| self.is_entry());
        let body = function.body();
        while let Some(&value) = body.get(position) {
            if let Some(listing) = listing {
                self.mark_line(listing, position);
            }
            let inst = &function[value];
            if DirectOp::of(inst).is_some() {
                // With a listing, each instruction may need a line of its own.
                let end = if listing.is_some() { position + 1 } else { body.len() };
                position += write_direct_run(self.w, &mut self.state.ids, function, &body[position..end]);
            } else if inst.op.is_control() {
                self.flush_outputs();
                position = self.control(position);
            } else {
                let id = match inst.immediate {
                    // These are most of the rest.
                    Immediate::Access(Access { space: Space::Bank(bank), .. }) => {
                        self.bank(bank).map(|block| self.read_block(block, inst))
                    }
                    _ => self.instruction(value, inst),
                };
                self.define(value, id.map_err(|what| inexpressible(what).at(inst.offset))?);
                position += 1;
            }
        }
        self.end_body();
        self.w.code.op(S::FunctionEnd, []);
        Ok(())
    }

    fn begin_function(&mut self) -> LowerResult<()> {
        let function = self.function;
        let w = &mut *self.w;
        let state = &mut *self.state;
        let types: Vec<Id> = [function.result].iter().chain(&function.parameters).map(|&ty| w.ty(ty)).collect();
        let known = state.signatures.iter().find(|(own, _)| *own == types).map(|(_, id)| *id);
        let signature = match known {
            Some(signature) => signature,
            None => w.declare(S::TypeFunction, &types),
        };
        let is_kept_apart = state.keeps_calls && state.functions.len() < self.module.helpers.len();
        let control = if is_kept_apart { FunctionControl::DONT_INLINE } else { FunctionControl::NONE };
        let id = w.op(S::Function, types[0], [control.bits(), signature]);
        state.functions.push(id);
        state.parameters.clear();
        for &ty in &types[1..] {
            state.parameters.push(w.op(S::FunctionParameter, ty, []));
        }
        state.signatures.push((types, signature));
        state.ids.clear();
        state.ids.resize(function.value_count(), NO_ID);
        self.begin_body();
        if self.is_entry() {
            if !matches!(self.module.stage, Stage::Compute { .. }) {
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

    /// Emits an instruction, and returns its result or [`NO_ID`].
    #[inline(never)]
    fn instruction(&mut self, value: Value, inst: &Inst) -> LowerResult {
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

    /// Emits an instruction whose operands are `first`, and then those of the value.
    fn with_operands(&mut self, op: S, value: Value, first: &[Id]) -> Id {
        let ty = self.w.ty(self.function.ty(value));
        let id = self.w.id();
        let start = self.w.code.begin(op, &[ty, id]);
        self.w.code.words.extend_from_slice(first);
        for &operand in self.function.operands(value) {
            let operand = self.value(operand);
            self.w.code.words.push(operand);
        }
        self.w.code.end(start);
        id
    }

    #[inline]
    pub fn define(&mut self, value: Value, id: Id) {
        self.state.ids[value.index()] = id;
    }

    /// Returns the id of a value that is already emitted, or of a constant. This never writes to the code section.
    #[inline(always)]
    pub fn value(&mut self, value: Value) -> Id {
        id_of(self.w, &mut self.state.ids, self.function, value)
    }

    #[inline]
    pub fn arg(&mut self, inst: &Inst, index: usize) -> Id {
        self.value(inst.arg(index))
    }

    /// Returns the ids of the first `N` operands.
    #[inline(always)]
    pub fn args<const N: usize>(&mut self, inst: &Inst) -> [Id; N] {
        let mut ids = [0; N];
        for (index, id) in ids.iter_mut().enumerate() {
            *id = self.arg(inst, index);
        }
        ids
    }

    /// Returns the bits of a value as another type of its size. A cast of a cast becomes one cast.
    pub fn value_as(&mut self, value: Value, to: Id) -> Id {
        let value = if self.w.ty(self.function.ty(value)) == to { value } else { self.function.uncast(value) };
        let id = self.value(value);
        let from = self.w.ty(self.function.ty(value));
        self.w.cast(id, from, to)
    }

    /// Returns the descriptor set of this stage's own resources.
    pub fn descriptor_set(&self) -> u32 {
        vulkan::stage_set(self.reflection.host_stage())
    }

    /// Returns whether the function that is being emitted is the entry.
    pub fn is_entry(&self) -> bool {
        self.state.functions.len() > self.module.helpers.len()
    }
}

/// As [`Lowering::value`], for a loop that holds the parts itself.
#[inline(always)]
pub(crate) fn id_of(w: &mut Writer, ids: &mut [Id], function: &Function, value: Value) -> Id {
    let id = &mut ids[value.index()];
    if *id == NO_ID {
        *id = declare_constant(w, function, value);
    }
    *id
}

#[inline(never)]
fn declare_constant(w: &mut Writer, function: &Function, value: Value) -> Id {
    let inst = &function[value];
    debug_assert!(matches!(inst.op, Op::Const | Op::Undef), "{value} is used before it is defined");
    w.constant(inst.ty, inst.constant().unwrap_or(0))
}
