//! Loads, stores and atomics.
//!
//! Device addresses and storage buffers are accessed at the instruction's own width. Shared memory is too, if a
//! narrow store or a wide atomic makes that necessary. Everything else is an array of words.

use rspirv::spirv::{self, Capability, Decoration, GlslStd450Op as Glsl, MemoryAccess, Op as S, StorageClass};
use shaderlift_host::abi::vulkan;
use shaderlift_host::reflection::{self, Features, Reflection};
use shaderlift_ir::{
    Access, AtomicOp, Extent, Immediate, Inst, Module, Op, OpSet, Property, Space, Stage, Type, Value,
};

use crate::constants::Block;
use crate::function::{Lowered, Lowering};
use crate::writer::{Id, Key};

#[derive(Default)]
pub(crate) struct Memory {
    /// Whether the shader writes any memory outside itself. If not, all its buffers are read-only.
    writes: bool,
    /// Whether invocations may see each other's writes to buffers and images.
    pub communicates: bool,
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
        Self { writes, communicates: writes && publishes_writes(module), shared_has_views }
    }
}

/// Whether a barrier or fence can follow a write outside the group, which every hand-over through memory needs.
fn publishes_writes(module: &Module) -> bool {
    const ORDERS: OpSet = OpSet::of(&[Op::Barrier, Op::WarpBarrier, Op::Fence]);
    let entry = &module.entry;
    if module.helpers.iter().any(|helper| helper.ops().meets(ORDERS)) {
        return true;
    }
    if !entry.ops().meets(ORDERS) {
        return false;
    }
    // The start and end of the outermost open loop, from whose start a write is followed by anything.
    let mut outermost = 0..0;
    let mut first_write = usize::MAX;
    let mut last_order = 0;
    for (position, &value) in entry.body().iter().enumerate() {
        let inst = &entry[value];
        match inst.op {
            Op::Loop if position >= outermost.end => outermost = position..entry.partner(value),
            Op::Store | Op::Atomic if matches!(inst.space(), Some(Space::Shared | Space::Local)) => {}
            Op::Store | Op::Atomic | Op::ImageStore | Op::ImageAtomic | Op::Invoke => {
                first_write = first_write.min(if outermost.contains(&position) { outermost.start } else { position });
            }
            op if ORDERS.contains(op) => last_order = position,
            _ => {}
        }
    }
    first_write < last_order
}

/// A place in memory, and how to access it.
struct Place {
    pointer: Id,
    ty: Id,
    /// Only a device address has one.
    alignment: Option<u32>,
}

impl Lowering<'_> {
    pub fn memory_access(&mut self, inst: &Inst) -> Lowered {
        let access = inst.access().ok_or("a memory access of no kind")?;
        let ty = if inst.op == Op::Store { self.function.ty(inst.arg(1)) } else { inst.ty };
        let has_views = match access.space {
            Space::Bank(bank) => return Ok(self.read_block(self.bank(bank)?, inst)),
            Space::Root => return Ok(self.read_block(Block::ROOT, inst)),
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
        let place = match access.space {
            Space::Host => self.device_place(inst, access, element, access.alignment(ty)),
            space => {
                let index = self.index_in(space, inst.arg(0), bytes);
                self.array_place(space, element, bytes, index, self.function.upper_bound(inst.arg(0)) / bytes)
            }
        };
        Ok(match inst.op {
            Op::Atomic => self.memory_atomic(inst, access.space, place.pointer),
            Op::Store => {
                let value = match bytes {
                    1 | 2 => self.core_as(S::UConvert, element, inst.arg(1)),
                    _ => self.value_as(inst.arg(1), element),
                };
                self.store(&place, access, value)
            }
            _ => {
                let value = self.load(&place, access);
                let wanted = self.w.ty(ty);
                if bytes < 4 { self.w.op(S::UConvert, wanted, [value]) } else { self.w.cast(value, element, wanted) }
            }
        })
    }

    /// Notes a store or an atomic, which stages other than compute need a feature for.
    pub fn require_stores(&mut self) {
        self.w.features |= match self.module.stage {
            Stage::Compute { .. } if self.module.meshing.is_none() => Features::empty(),
            Stage::Fragment(_) => Features::FRAGMENT_STORES,
            _ => Features::VERTEX_STORES,
        };
    }

    /// A byte offset as the index of an element.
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

    fn plus(&mut self, index: Id, step: u32) -> Id {
        if step == 0 {
            return index;
        }
        let step = self.w.u32(step);
        self.w.typed(S::IAdd, Type::I32, [index, step])
    }

    /// A value of any width, from each of its words.
    pub fn gather_words(&mut self, ty: Type, mut word: impl FnMut(&mut Self, u32) -> Id) -> Id {
        let count = ty.bits() as usize / 32;
        let mut words = [0; 4];
        for (index, place) in (0..).zip(&mut words[..count]) {
            *place = word(self, index);
        }
        let element = self.w.ty(Type::I32);
        let value = self.w.construct(element, &words[..count]);
        let from = self.w.vector(element, count);
        let to = self.w.ty(ty);
        self.w.cast(value, from, to)
    }

    /// A relaxed atomic.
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
                return self.w.typed(S::AtomicCompareExchange, ty, [pointer, scope, relaxed, relaxed, value, expected]);
            }
        };
        self.w.typed(op, ty, [pointer, scope, relaxed, value])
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
        let expected = if op == AtomicOp::CompareSwap { self.arg(inst, 2) } else { 0 };
        self.atomic(op, inst.ty, pointer, scope, value, expected)
    }

    /// Keeps a shared address's constant apart, so that a driver sees neighbours as one base and its offsets.
    fn index_in(&mut self, space: Space, offset: Value, bytes: u32) -> Id {
        let sum = self.function[offset];
        let constant = (space == Space::Shared && sum.op == Op::IAdd).then(|| self.function.constant(sum.arg(1)));
        match constant.flatten().map(|constant| constant as u32) {
            Some(constant @ ..0x10_0000) if constant.is_multiple_of(bytes) => {
                // The base may be negative.
                let operands = [self.value(sum.arg(0)), self.w.u32(bytes.ilog2())];
                let base = self.w.typed(S::ShiftRightArithmetic, Type::I32, operands);
                self.plus(base, constant / bytes)
            }
            _ => self.element_index(offset, bytes),
        }
    }

    /// The type in which memory holds a value.
    fn element_type(&mut self, space: Space, bytes: u32, ty: Type) -> Id {
        use Capability::*;
        let capabilities: &[Capability] = match (bytes, space) {
            (1, Space::Shared) => &[Int8, WorkgroupMemoryExplicitLayout8BitAccessKHR],
            (2, Space::Shared) => &[Int16, WorkgroupMemoryExplicitLayout16BitAccessKHR],
            (1, _) => &[StorageBuffer8BitAccess],
            (2, _) => &[StorageBuffer16BitAccess],
            (_, Space::Host) => return self.w.ty(ty),
            _ => {
                return self.w.ty(if ty.element() == Type::I64 {
                    ty
                } else {
                    [Type::I32, Type::I32x2, Type::I32x4][bytes as usize / 8]
                });
            }
        };
        for &capability in capabilities {
            self.w.require(capability);
        }
        self.w.unique(S::TypeInt, &[8 * bytes, 0])
    }

    fn device_place(&mut self, inst: &Inst, access: Access, ty: Id, alignment: u32) -> Place {
        let class = StorageClass::PhysicalStorageBuffer;
        let address = self.value(inst.arg(0));
        self.w.require(Capability::PhysicalStorageBufferAddresses);
        // Only a struct's member can be declared coherent.
        let is_coherent = access.coherent || (self.state.memory.communicates && inst.op != Op::Read);
        let pointee = if is_coherent { self.w.block(ty, true) } else { ty };
        let pointer_type = self.w.pointer(class, pointee);
        let pointer = self.w.op(S::ConvertUToPtr, pointer_type, [address]);
        let member = is_coherent.then(|| self.w.u32(0));
        Place { pointer: self.w.chain(class, ty, pointer, member.as_slice()), ty, alignment: Some(alignment) }
    }

    /// An element of a space that is seen as an array. `last` bounds the index, as far as is known.
    fn array_place(&mut self, space: Space, ty: Id, bytes: u32, mut index: Id, last: u32) -> Place {
        let module = self.module;
        let set = self.set();
        let memory = &self.state.memory;
        let length = |total: u32| total.div_ceil(bytes).max(1);
        let (class, variable, is_block) = match space {
            Space::Buffer(slot) => {
                let class = StorageClass::StorageBuffer;
                let binding = vulkan::storage_binding(slot.into());
                let variable = self.w.once(Key::View(class, binding, ty), |w| {
                    let elements = w.laid_out_array(ty, bytes, 0);
                    let block = w.block(elements, memory.communicates);
                    let variable = w.bound_variable(class, block, set, binding);
                    // The guest may bind the same memory to several slots.
                    w.decorate(variable, if memory.writes { Decoration::Aliased } else { Decoration::NonWritable });
                    variable
                });
                (class, variable, true)
            }
            Space::Shared => {
                let class = StorageClass::Workgroup;
                let has_views = memory.shared_has_views;
                let variable = self.w.once(Key::View(class, 0, ty), |w| {
                    if !has_views {
                        let words = w.array(ty, length(module.shared_bytes));
                        return w.variable(class, words, None);
                    }
                    w.require(Capability::WorkgroupMemoryExplicitLayoutKHR);
                    let elements = w.laid_out_array(ty, bytes, length(module.shared_bytes));
                    let block = w.block(elements, false);
                    let variable = w.variable(class, block, None);
                    w.decorate(variable, Decoration::Aliased);
                    variable
                });
                (class, variable, has_views)
            }
            _ => {
                let class = StorageClass::Private;
                let is_data = space == Space::Data;
                let count = length(if is_data { 4 * module.data.len() as u32 } else { module.local_bytes });
                let variable = self.w.once(Key::View(class, is_data.into(), ty), |w| {
                    let array = w.array(ty, count);
                    let initial = is_data.then(|| {
                        let words: Vec<Id> =
                            (0..count as usize).map(|at| w.u32(module.data.get(at).copied().unwrap_or(0))).collect();
                        let id = w.id();
                        w.globals.list(S::ConstantComposite, &[array, id], &words);
                        id
                    });
                    w.variable(class, array, initial)
                });
                // A stray index would reach the driver's own registers or stack.
                if last >= count {
                    let last = self.w.u32(count - 1);
                    index = self.w.extended(Glsl::UMin, Type::I32, &[index, last]);
                }
                (class, variable, false)
            }
        };
        let path = [self.w.u32(0), index];
        Place { pointer: self.w.chain(class, ty, variable, &path[usize::from(!is_block)..]), ty, alignment: None }
    }

    fn word_place(&mut self, inst: &Inst, space: Space, first: Id, word: u32) -> Place {
        let ty = self.w.ty(Type::I32);
        let index = self.plus(first, word);
        self.array_place(space, ty, 4, index, self.function.upper_bound(inst.arg(0)) / 4 + word)
    }

    fn access_by_words(&mut self, inst: &Inst, access: Access, ty: Type) -> Id {
        let first = self.index_in(access.space, inst.arg(0), 4);
        if inst.op != Op::Store {
            return self.gather_words(ty, |this, word| {
                let place = this.word_place(inst, access.space, first, word);
                this.load(&place, access)
            });
        }
        let count = ty.bits() / 32;
        let vector = self.w.vector_of(Type::I32, count as usize);
        let words = self.value_as(inst.arg(1), vector);
        for word in 0..count {
            let place = self.word_place(inst, access.space, first, word);
            let value = self.w.typed(S::CompositeExtract, Type::I32, [words, word]);
            self.store(&place, access, value);
        }
        0
    }

    /// A store here rewrites its whole word, which only local memory allows.
    fn access_within_word(&mut self, inst: &Inst, access: Access, bytes: u32) -> Id {
        let offset = self.arg(inst, 0);
        let index = self.element_index(inst.arg(0), 4);
        let place = self.word_place(inst, access.space, index, 0);
        let three = self.w.u32(3);
        let width = self.w.u32(8 * bytes);
        let byte = self.w.typed(S::BitwiseAnd, Type::I32, [offset, three]);
        let start = self.w.typed(S::ShiftLeftLogical, Type::I32, [byte, three]);
        let word = self.load(&place, access);
        if inst.op != Op::Store {
            return self.w.typed(S::BitFieldUExtract, Type::I32, [word, start, width]);
        }
        let value = self.arg(inst, 1);
        let word = self.w.typed(S::BitFieldInsert, Type::I32, [word, value, start, width]);
        self.store(&place, access, word)
    }

    fn load(&mut self, place: &Place, access: Access) -> Id {
        let id = self.w.id();
        self.with_memory_operands(S::Load, &[place.ty, id, place.pointer], place, access);
        id
    }

    fn store(&mut self, place: &Place, access: Access, value: Id) -> Id {
        self.with_memory_operands(S::Store, &[place.pointer, value], place, access);
        0
    }

    fn with_memory_operands(&mut self, op: S, head: &[Id], place: &Place, access: Access) {
        let mut mask = if access.coherent { MemoryAccess::VOLATILE } else { MemoryAccess::NONE };
        mask.set(MemoryAccess::ALIGNED, place.alignment.is_some());
        let operands = [mask.bits(), place.alignment.unwrap_or(0)];
        self.w.code.list(op, head, &operands[..usize::from(!mask.is_empty()) + usize::from(place.alignment.is_some())]);
    }

    fn core_as(&mut self, op: S, ty: Id, operand: Value) -> Id {
        let operand = self.value(operand);
        self.w.op(op, ty, [operand])
    }
}
