//! Loads, stores and atomics.
//!
//! SPIR-V's memory is typed, and the guest's is not. So a buffer is declared once for each width at which it is
//! accessed, and those *views* alias. Device addresses are accessed at the instruction's own width too. Shared memory
//! gets views only if a narrow store or a wide atomic needs them, since they need an extension. Everything else is an
//! array of words, in which a byte's load is a word's load and a bit-field extract.

use rspirv::spirv::{self, Capability, Decoration, GlslStd450Op as Glsl, MemoryAccess, Op as S, StorageClass};
use shaderlift_host::reflection::{self, Features, Reflection};
use shaderlift_ir::{
    Access, AtomicOp, Extent, Immediate, Inst, Module, Op, OpSet, Property, Space, Stage, Type, Value,
};

use crate::function::{LowerResult, Lowering};
use crate::writer::{Id, Key, NO_ID};

/// What must be known of the whole shader before its first access is emitted.
#[derive(Default)]
pub(crate) struct Memory {
    /// Whether the shader writes any memory outside itself. If not, all its buffers are read-only.
    writes: bool,
    /// Whether invocations may see each other's writes to buffers and images.
    pub shares_writes: bool,
    /// Whether shared memory is accessed at the width of each instruction.
    shared_has_views: bool,
}

impl Memory {
    pub fn new(module: &Module, reflection: &Reflection) -> Self {
        let buffers = reflection.storage.iter().map(|slot| slot.access);
        let images = reflection
            .images
            .iter()
            .map(|slot| slot.access)
            .chain(reflection.heap_images.iter().map(|heap| heap.access));
        let writes = buffers
            .chain(images)
            .chain([reflection.needs.raw_access])
            .any(|access| access.contains(reflection::Access::WRITE));
        let sharing = module.functions().filter(|function| function.has(Property::SharedAccess));
        let mut shared = sharing.flat_map(|function| function.body().iter().map(|&value| &function[value]));
        let shared_has_views = shared.any(|inst| match (inst.op, inst.access()) {
            (Op::Store, Some(Access { space: Space::Shared, extent: Extent::Byte | Extent::Short, .. })) => true,
            (Op::Atomic, Some(Access { space: Space::Shared, .. })) => inst.ty == Type::I64,
            _ => false,
        });
        Self { writes, shares_writes: writes && publishes_writes(module), shared_has_views }
    }
}

/// `writing_helpers` says the same of each helper that the instruction may call.
fn writes_outside_group(inst: &Inst, writing_helpers: &[bool]) -> bool {
    match inst.op {
        Op::Store | Op::Atomic => !matches!(inst.space(), Some(Space::Shared | Space::Local)),
        Op::Invoke => writing_helpers[inst.index()],
        op => matches!(op, Op::ImageStore | Op::ImageAtomic),
    }
}

/// Returns whether a barrier or a fence can follow a write outside the group. Every hand-over through memory needs that.
fn publishes_writes(module: &Module) -> bool {
    const BARRIERS: OpSet = OpSet::of(&[Op::Barrier, Op::WarpBarrier, Op::Fence]);
    let entry = &module.entry;
    if module.helpers.iter().any(|helper| helper.ops().meets(BARRIERS)) {
        return true;
    }
    if !entry.ops().meets(BARRIERS) {
        return false;
    }
    let mut writing_helpers = Vec::new();
    for helper in &module.helpers {
        let writes = helper.body().iter().any(|&value| writes_outside_group(&helper[value], &writing_helpers));
        writing_helpers.push(writes);
    }
    // A write in a loop can precede anything from that loop's start on.
    let mut outer_loop = 0..0;
    let mut first_write = usize::MAX;
    let mut last_barrier = 0;
    for (position, &value) in entry.body().iter().enumerate() {
        let inst = &entry[value];
        match inst.op {
            Op::Loop if position >= outer_loop.end => outer_loop = position..entry.partner(value),
            _ if writes_outside_group(inst, &writing_helpers) => {
                first_write = first_write.min(if outer_loop.contains(&position) { outer_loop.start } else { position });
            }
            op if BARRIERS.contains(op) => last_barrier = position,
            _ => {}
        }
    }
    first_write < last_barrier
}

/// A place in memory, and how to access it.
struct MemoryRef {
    pointer: Id,
    ty: Id,
    /// Only a device address states its alignment.
    alignment: Option<u32>,
}

impl Lowering<'_> {
    pub fn memory_access(&mut self, inst: &Inst) -> LowerResult {
        let access = inst.access().ok_or("a memory access of no kind")?;
        let ty = if inst.op == Op::Store { self.function.ty(inst.arg(1)) } else { inst.ty };
        let has_views = match access.space {
            Space::Bank(bank) => return Ok(self.read_block(self.bank(bank)?, inst)),
            Space::Root => return Ok(self.read_root(inst)),
            Space::Global => return Err("a guest address that no pass has translated"),
            Space::Shared if !matches!(self.module.stage, Stage::Compute { .. }) => {
                return Err("shared memory in this stage");
            }
            Space::Local if inst.op == Op::Atomic => return Err("an atomic on local memory"),
            Space::Shared => self.state.memory.shared_has_views,
            Space::Buffer(_) | Space::Host => true,
            Space::Local | Space::Data => false,
        };
        if matches!(inst.op, Op::Store | Op::Atomic) && matches!(access.space, Space::Buffer(_) | Space::Host) {
            self.require_stores();
        }
        let bytes = access.bytes(ty);
        let is_whole = bytes == 4 || access.space == Space::Host || (has_views && access.extent != Extent::Words);
        if !is_whole {
            return Ok(if bytes < 4 {
                self.access_within_word(inst, access, bytes)
            } else {
                self.access_by_words(inst, access, ty)
            });
        }
        let element = self.element_type(access.space, bytes, ty);
        let target = match access.space {
            Space::Host => self.device_ref(inst, access, element, access.alignment(ty)),
            space => {
                let index = self.index_in(space, inst.arg(0), bytes);
                self.array_ref(space, element, bytes, index, self.function.upper_bound(inst.arg(0)) / bytes)
            }
        };
        Ok(match inst.op {
            Op::Atomic => self.memory_atomic(inst, access.space, target.pointer),
            Op::Store => {
                let value = match bytes {
                    1 | 2 => self.convert(S::UConvert, element, inst.arg(1)),
                    _ => self.value_as(inst.arg(1), element),
                };
                self.store(&target, access, value)
            }
            _ => {
                let value = self.load(&target, access);
                let wanted = self.w.ty(ty);
                if bytes < 4 { self.w.op(S::UConvert, wanted, [value]) } else { self.w.cast(value, element, wanted) }
            }
        })
    }

    /// Records a store or an atomic. Stages other than compute need a feature for those.
    pub fn require_stores(&mut self) {
        self.w.features |= match self.module.stage {
            Stage::Compute { .. } if self.module.meshing.is_none() => Features::empty(),
            Stage::Fragment(_) => Features::FRAGMENT_STORES,
            _ => Features::VERTEX_STORES,
        };
    }

    /// Turns a byte offset into the index of an element.
    pub fn element_index(&mut self, offset: Value, bytes: u32) -> Id {
        match self.function.constant(offset) {
            Some(offset) => self.w.u32(offset as u32 / bytes),
            None if bytes == 1 => self.value(offset),
            None => {
                let operands = [self.value(offset), self.w.u32(bytes.ilog2())];
                self.w.typed(S::ShiftRightLogical, Type::I32, operands)
            }
        }
    }

    fn add_constant(&mut self, index: Id, step: u32) -> Id {
        if step == 0 {
            return index;
        }
        let step = self.w.u32(step);
        self.w.typed(S::IAdd, Type::I32, [index, step])
    }

    /// Builds a value of any width from its words.
    pub fn gather_words(&mut self, ty: Type, mut word: impl FnMut(&mut Self, u32) -> Id) -> Id {
        let count = ty.bits() as usize / 32;
        let mut words = [0; 4];
        for (index, id) in (0..).zip(&mut words[..count]) {
            *id = word(self, index);
        }
        let element = self.w.ty(Type::I32);
        let value = self.w.construct(element, &words[..count]);
        let from = self.w.vector(element, count);
        let to = self.w.ty(ty);
        self.w.cast(value, from, to)
    }

    /// Emits a relaxed atomic. Only a compare-and-swap reads `expected`.
    pub fn atomic(&mut self, op: AtomicOp, ty: Type, pointer: Id, scope: spirv::Scope, value: Id, expected: Id) -> Id {
        let scope = self.w.u32(scope as u32);
        let relaxed = self.w.u32(0);
        if ty == Type::I64 {
            self.w.require(Capability::Int64Atomics);
        }
        let op = match op {
            AtomicOp::Add => S::AtomicIAdd,
            AtomicOp::UMin => S::AtomicUMin,
            AtomicOp::UMax => S::AtomicUMax,
            AtomicOp::SMin => S::AtomicSMin,
            AtomicOp::SMax => S::AtomicSMax,
            AtomicOp::And => S::AtomicAnd,
            AtomicOp::Or => S::AtomicOr,
            AtomicOp::Xor => S::AtomicXor,
            AtomicOp::Swap => S::AtomicExchange,
            AtomicOp::CompareSwap => {
                let found =
                    self.w.typed(S::AtomicCompareExchange, ty, [pointer, scope, relaxed, relaxed, value, expected]);
                return self.succeed_in_helpers(ty, found, expected);
            }
        };
        self.w.typed(op, ty, [pointer, scope, relaxed, value])
    }

    /// Gives a helper lane what its compare-and-swap expected. Its own result is undefined, so a loop that retries until
    /// the swap succeeds might never end.
    fn succeed_in_helpers(&mut self, ty: Type, found: Id, expected: Id) -> Id {
        if !matches!(self.module.stage, Stage::Fragment(_)) {
            return found;
        }
        self.w.require(Capability::DemoteToHelperInvocation);
        let is_helper = self.w.typed(S::IsHelperInvocationEXT, Type::Bool, []);
        self.w.typed(S::Select, ty, [is_helper, expected, found])
    }

    fn memory_atomic(&mut self, inst: &Inst, space: Space, pointer: Id) -> Id {
        let op = if let Immediate::Atomic(_, op) = inst.immediate { op } else { AtomicOp::default() };
        let (scope, wide) = match space {
            Space::Shared => (spirv::Scope::Workgroup, Features::SHARED_INT64_ATOMICS),
            _ => (spirv::Scope::Device, Features::BUFFER_INT64_ATOMICS),
        };
        if inst.ty == Type::I64 {
            self.w.features |= wide;
        }
        let value = self.arg(inst, 1);
        let expected = if op == AtomicOp::CompareSwap { self.arg(inst, 2) } else { NO_ID };
        self.atomic(op, inst.ty, pointer, scope, value, expected)
    }

    /// Returns the index of the element at a byte offset.
    ///
    /// A shared address's constant is added last, so that a driver sees neighbours as one base and its offsets.
    fn index_in(&mut self, space: Space, offset: Value, bytes: u32) -> Id {
        const MAX_DISPLACEMENT: u32 = 1 << 20;
        let sum = self.function[offset];
        if space == Space::Shared
            && sum.op == Op::IAdd
            && let Some(displacement) = self.function.constant(sum.arg(1)).map(|bits| bits as u32)
            && displacement < MAX_DISPLACEMENT
            && displacement.is_multiple_of(bytes)
        {
            // The base may be negative.
            let operands = [self.value(sum.arg(0)), self.w.u32(bytes.ilog2())];
            let base = self.w.typed(S::ShiftRightArithmetic, Type::I32, operands);
            return self.add_constant(base, displacement / bytes);
        }
        self.element_index(offset, bytes)
    }

    /// Returns the type in which memory holds a value.
    fn element_type(&mut self, space: Space, bytes: u32, ty: Type) -> Id {
        use Capability::*;
        let capabilities: &[Capability] = match (bytes, space) {
            (1, Space::Shared) => &[Int8, WorkgroupMemoryExplicitLayout8BitAccessKHR],
            (2, Space::Shared) => &[Int16, WorkgroupMemoryExplicitLayout16BitAccessKHR],
            (1, _) => &[StorageBuffer8BitAccess],
            (2, _) => &[StorageBuffer16BitAccess],
            (_, Space::Host) => return self.w.ty(ty),
            _ if ty == Type::I64 => return self.w.ty(ty),
            (4, _) => return self.w.ty(Type::I32),
            (8, _) => return self.w.ty(Type::I32x2),
            _ => return self.w.ty(Type::I32x4),
        };
        for &capability in capabilities {
            self.w.require(capability);
        }
        self.w.unique(S::TypeInt, &[8 * bytes, 0])
    }

    fn device_ref(&mut self, inst: &Inst, access: Access, ty: Id, alignment: u32) -> MemoryRef {
        let class = StorageClass::PhysicalStorageBuffer;
        let address = self.value(inst.arg(0));
        self.w.require(Capability::PhysicalStorageBufferAddresses);
        // Only a struct's member can be declared coherent or constant. In a shader that writes nothing, all is constant.
        let may_be_written = inst.op != Op::Read && !access.invariant;
        let is_coherent = access.coherent || (self.state.memory.shares_writes && may_be_written);
        let pointee = match inst.op {
            _ if is_coherent => self.w.block(ty, true),
            Op::Read if self.state.memory.writes => self.w.constant_block(ty),
            _ => ty,
        };
        let pointer_type = self.w.pointer(class, pointee);
        let pointer = self.w.op(S::ConvertUToPtr, pointer_type, [address]);
        let member = (pointee != ty).then(|| self.w.u32(0));
        MemoryRef {
            pointer: self.w.access_chain(class, ty, pointer, member.as_slice()),
            ty,
            alignment: Some(alignment),
        }
    }

    /// Returns an element of a space that is seen as an array. `max_index` bounds the index, as far as is known.
    fn array_ref(&mut self, space: Space, ty: Id, bytes: u32, mut index: Id, max_index: u32) -> MemoryRef {
        let (class, variable, is_block) = match space {
            Space::Buffer(slot) => (StorageClass::StorageBuffer, self.buffer_view(slot.into(), ty, bytes), true),
            Space::Shared => (StorageClass::Workgroup, self.shared_view(ty, bytes), self.state.memory.shared_has_views),
            _ => {
                let (variable, length) = self.private_words(space);
                // A stray index would reach the driver's own registers or stack.
                if max_index >= length {
                    let last = self.w.u32(length - 1);
                    index = self.w.extended(Glsl::UMin, Type::I32, &[index, last]);
                }
                (StorageClass::Private, variable, false)
            }
        };
        let only_member = self.w.u32(0);
        let path: &[Id] = if is_block { &[only_member, index] } else { &[index] };
        MemoryRef { pointer: self.w.access_chain(class, ty, variable, path), ty, alignment: None }
    }

    fn buffer_view(&mut self, slot: u32, element: Id, bytes: u32) -> Id {
        let set = self.descriptor_set();
        let memory = &self.state.memory;
        let binding = self.state.bindings.storage(slot);
        self.w.get_or_declare(Key::Buffer { binding, element }, |w| {
            let elements = w.laid_out_array(element, bytes, 0);
            let block = w.block(elements, memory.shares_writes);
            let variable = w.bound_variable(StorageClass::StorageBuffer, block, set, binding);
            // The guest may bind the same memory to several slots.
            w.decorate(variable, if memory.writes { Decoration::Aliased } else { Decoration::NonWritable });
            variable
        })
    }

    fn shared_view(&mut self, element: Id, bytes: u32) -> Id {
        let class = StorageClass::Workgroup;
        let length = self.module.shared_bytes.div_ceil(bytes).max(1);
        let has_views = self.state.memory.shared_has_views;
        self.w.get_or_declare(Key::Shared { element }, |w| {
            if !has_views {
                let words = w.array(element, length);
                return w.variable(class, words, None);
            }
            w.require(Capability::WorkgroupMemoryExplicitLayoutKHR);
            let elements = w.laid_out_array(element, bytes, length);
            let block = w.block(elements, false);
            let variable = w.variable(class, block, None);
            w.decorate(variable, Decoration::Aliased);
            variable
        })
    }

    /// Returns the variable of local memory or of the program's data, and its length in words.
    fn private_words(&mut self, space: Space) -> (Id, u32) {
        let data = &self.module.data;
        let is_data = space == Space::Data;
        let length = if is_data { data.len() as u32 } else { self.module.local_bytes.div_ceil(4) }.max(1);
        let key = if is_data { Key::ProgramData } else { Key::LocalMemory };
        let variable = self.w.get_or_declare(key, |w| {
            let word = w.ty(Type::I32);
            let array = w.array(word, length);
            if !is_data {
                return w.variable(StorageClass::Private, array, None);
            }
            let words: Vec<Id> =
                (0..length as usize).map(|index| w.u32(data.get(index).copied().unwrap_or(0))).collect();
            let contents = w.id();
            w.globals.list(S::ConstantComposite, &[array, contents], &words);
            w.variable(StorageClass::Private, array, Some(contents))
        });
        (variable, length)
    }

    fn word_ref(&mut self, inst: &Inst, space: Space, first: Id, word: u32) -> MemoryRef {
        let ty = self.w.ty(Type::I32);
        let index = self.add_constant(first, word);
        self.array_ref(space, ty, 4, index, self.function.upper_bound(inst.arg(0)) / 4 + word)
    }

    /// Emits a wide access as one access for each word.
    fn access_by_words(&mut self, inst: &Inst, access: Access, ty: Type) -> Id {
        let first = self.index_in(access.space, inst.arg(0), 4);
        if inst.op != Op::Store {
            return self.gather_words(ty, |this, word| {
                let target = this.word_ref(inst, access.space, first, word);
                this.load(&target, access)
            });
        }
        let count = ty.bits() / 32;
        let vector = self.w.vector_of(Type::I32, count as usize);
        let words = self.value_as(inst.arg(1), vector);
        for word in 0..count {
            let target = self.word_ref(inst, access.space, first, word);
            let value = self.w.typed(S::CompositeExtract, Type::I32, [words, word]);
            self.store(&target, access, value);
        }
        NO_ID
    }

    /// Emits an access of a byte or a half. A store rewrites its whole word, which only local memory allows.
    fn access_within_word(&mut self, inst: &Inst, access: Access, bytes: u32) -> Id {
        let offset = self.arg(inst, 0);
        let index = self.element_index(inst.arg(0), 4);
        let target = self.word_ref(inst, access.space, index, 0);
        let three = self.w.u32(3);
        let width = self.w.u32(8 * bytes);
        let byte = self.w.typed(S::BitwiseAnd, Type::I32, [offset, three]);
        let start = self.w.typed(S::ShiftLeftLogical, Type::I32, [byte, three]);
        let word = self.load(&target, access);
        if inst.op != Op::Store {
            return self.w.typed(S::BitFieldUExtract, Type::I32, [word, start, width]);
        }
        let value = self.arg(inst, 1);
        let word = self.w.typed(S::BitFieldInsert, Type::I32, [word, value, start, width]);
        self.store(&target, access, word)
    }

    fn load(&mut self, target: &MemoryRef, access: Access) -> Id {
        let id = self.w.id();
        self.with_memory_operands(S::Load, &[target.ty, id, target.pointer], target, access);
        id
    }

    fn store(&mut self, target: &MemoryRef, access: Access, value: Id) -> Id {
        self.with_memory_operands(S::Store, &[target.pointer, value], target, access);
        NO_ID
    }

    fn with_memory_operands(&mut self, op: S, head: &[Id], target: &MemoryRef, access: Access) {
        let mut mask = if access.coherent { MemoryAccess::VOLATILE } else { MemoryAccess::NONE };
        mask.set(MemoryAccess::ALIGNED, target.alignment.is_some());
        let operands: &[u32] = match target.alignment {
            Some(alignment) => &[mask.bits(), alignment],
            None if mask.is_empty() => &[],
            None => &[mask.bits()],
        };
        self.w.code.list(op, head, operands);
    }

    fn convert(&mut self, op: S, ty: Id, operand: Value) -> Id {
        let operand = self.value(operand);
        self.w.op(op, ty, [operand])
    }
}
