//! The sections of a SPIR-V module as plain words, and the tables that declare each type and constant once.
//!
//! SPIR-V wants its declarations in a fixed order before the code, but the emitter learns what it needs only as it
//! goes. So each section is a buffer of its own, and they are joined at the end. Asking for `ty(Type::F64)` in the
//! middle of a function, for example, appends a type to one section and a capability to another.

use rspirv::spirv::{self, Capability, Decoration, Op, StorageClass};
use rustc_hash::FxHashMap;
use shaderlift_host::reflection::{Features, NumberClass};
use shaderlift_ir::Type;

use crate::capabilities;

/// A SPIR-V result id.
pub(crate) type Id = u32;

/// SPIR-V never uses 0. It stands for the result of an instruction that has none, and for what is not declared yet.
pub(crate) const NO_ID: Id = 0;

const MAX_IDS: Id = 0x3f_ffff;
const VERSION_1_6: u32 = 0x0001_0600;
/// The import of GLSL.std.450, which every module has.
pub(crate) const GLSL: Id = 1;

/// An instruction's first word holds its opcode, and from this bit on its length in words.
const LENGTH_SHIFT: u32 = 16;

/// Returns the first word of an instruction.
#[inline(always)]
pub(crate) fn first_word(opcode: u32, length: usize) -> u32 {
    (length as u32) << LENGTH_SHIFT | opcode
}

/// A run of instructions.
#[derive(Default)]
pub(crate) struct Section {
    pub words: Vec<u32>,
    /// The length of its longest instruction, among those whose length varies.
    longest: usize,
}

impl Section {
    /// Appends an instruction of a fixed length.
    #[inline(always)]
    pub fn op<const N: usize>(&mut self, op: Op, operands: [u32; N]) {
        let mut words = [first_word(op as u32, N + 1); 8];
        words[1..=N].copy_from_slice(&operands);
        self.words.extend_from_slice(&words[..=N]);
    }

    /// Starts an instruction whose length is not yet known. [`Self::end`] takes the result.
    #[inline]
    pub fn begin(&mut self, op: Op, operands: &[u32]) -> usize {
        let start = self.words.len();
        self.words.push(op as u32);
        self.words.extend_from_slice(operands);
        start
    }

    #[inline]
    pub fn end(&mut self, start: usize) {
        let length = self.words.len() - start;
        self.words[start] |= (length as u32) << LENGTH_SHIFT;
        self.longest = self.longest.max(length);
    }

    /// Appends an instruction whose operands are `head` and then `tail`.
    #[inline]
    pub fn list(&mut self, op: Op, head: &[u32], tail: &[u32]) {
        let start = self.begin(op, head);
        self.words.extend_from_slice(tail);
        self.end(start);
    }

    /// Appends an instruction with a string among its operands. A string ends with one to four zero bytes.
    pub fn with_text(&mut self, op: Op, head: &[u32], text: &str, tail: &[u32]) {
        let start = self.begin(op, head);
        let byte = |at: usize| text.as_bytes().get(at).copied().unwrap_or(0);
        self.words.extend(
            (0..=text.len() / 4).map(|word| u32::from_le_bytes(std::array::from_fn(|index| byte(4 * word + index)))),
        );
        self.words.extend_from_slice(tail);
        self.end(start);
    }
}

/// Identifies anything that is declared once, other than a scalar constant or a pointer type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    /// An opcode and its operands, padded with zeros.
    Declaration(Op, [u32; 4]),
    /// The operands of an image type.
    Image([u32; 7]),
    /// An array with a stride. A count of 0 leaves its length open.
    LaidOutArray {
        element: Id,
        stride: u32,
        count: u32,
    },
    /// A struct of one member at offset 0.
    Block {
        member: Id,
        is_coherent: bool,
    },
    /// The same, with a member that nothing writes.
    ConstantBlock {
        member: Id,
    },
    Builtin(spirv::BuiltIn, StorageClass),
    /// An input or an output at a location.
    Location(StorageClass, u8, LocationKind),
    PushConstants,
    /// A storage buffer, seen as an array of one type.
    Buffer {
        binding: u32,
        element: Id,
    },
    /// Shared memory, seen as an array of one type.
    Shared {
        element: Id,
    },
    LocalMemory,
    ProgramData,
    Payload,
    BoundImage {
        binding: u32,
        is_coherent: bool,
    },
    BoundSampler {
        binding: u32,
    },
    /// A heap, by the type of its elements.
    Heap(Id),
}

/// Tells apart the variables that may have the same location.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum LocationKind {
    Vertex,
    Patch,
    Primitive,
    /// A fragment's input at each vertex of its triangle.
    Corners,
}

/// A module under construction. It keeps its memory from one module to the next.
#[derive(Default)]
pub(crate) struct Writer {
    pub modes: Section,
    pub names: Section,
    pub annotations: Section,
    pub globals: Section,
    pub code: Section,
    /// What the module needs so far.
    pub features: Features,
    /// What the host has.
    pub offered: Features,
    /// Whether those are the features of one device, so that the passes may have relied on any of them.
    pub is_described: bool,
    capabilities: Vec<Capability>,
    /// Every global variable, all of which the entry point must list.
    variables: Vec<Id>,
    last_id: Id,
    types: [Id; Type::ALL.len()],
    constants: FxHashMap<(Id, u64), Id>,
    /// The ids of the integers below 32. Indices are asked for so often that a hash lookup would show.
    small_numbers: [Id; 32],
    /// The pointer types, by class and pointee. Every access asks for one, so they have a key that is quick to hash.
    pointers: FxHashMap<(u32, Id), Id>,
    /// The vector types, by element and count. There are few, and every image access asks for some.
    vectors: Vec<((Id, u32), Id)>,
    declared: FxHashMap<Key, Id>,
}

impl Writer {
    pub fn clear(&mut self) {
        for section in [&mut self.modes, &mut self.names, &mut self.annotations, &mut self.globals, &mut self.code] {
            section.words.clear();
            section.longest = 0;
        }
        self.features = Features::empty();
        self.last_id = GLSL;
        self.types.fill(NO_ID);
        self.capabilities.clear();
        self.variables.clear();
        self.constants.clear();
        self.small_numbers.fill(NO_ID);
        self.pointers.clear();
        self.vectors.clear();
        self.declared.clear();
        self.require(Capability::Shader);
    }

    /// Checks the module against the limits of the format itself.
    pub fn check_size(&self) -> Result<(), &'static str> {
        if self.globals.longest.max(self.code.longest) > u16::MAX.into() {
            return Err("a table of over 65,532 words, or a join of over 32,766 ways");
        }
        if self.last_id >= MAX_IDS { Err("a shader of over 4,194,302 operations") } else { Ok(()) }
    }

    /// Replaces `out` with the module's little-endian bytes.
    pub fn assemble(&self, model: spirv::ExecutionModel, entry: Id, head: &mut Section, out: &mut Vec<u8>) {
        head.words.clear();
        head.words.extend([spirv::MAGIC_NUMBER, VERSION_1_6, 0, self.last_id + 1, 0]);
        for &capability in &self.capabilities {
            head.op(Op::Capability, [capability as u32]);
        }
        for name in capabilities::extensions(self.features) {
            head.with_text(Op::Extension, &[], name, &[]);
        }
        head.with_text(Op::ExtInstImport, &[GLSL], "GLSL.std.450", &[]);
        let addressing = match self.features.contains(Features::DEVICE_ADDRESS) {
            true => spirv::AddressingModel::PhysicalStorageBuffer64,
            false => spirv::AddressingModel::Logical,
        };
        head.op(Op::MemoryModel, [addressing as u32, spirv::MemoryModel::GLSL450 as u32]);
        head.with_text(
            Op::EntryPoint,
            &[model as u32, entry],
            shaderlift_host::abi::vulkan::ENTRY_POINT,
            &self.variables,
        );
        out.clear();
        for section in [&*head, &self.modes, &self.names, &self.annotations, &self.globals, &self.code] {
            out.extend(section.words.iter().flat_map(|word| word.to_le_bytes()));
        }
    }

    /// Returns a new id.
    #[inline]
    pub fn id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    /// Declares a capability, and records the features that it needs of the host.
    pub fn require(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
            self.features |= capabilities::features(capability);
        }
    }

    #[inline(always)]
    pub fn decorate(&mut self, id: Id, decoration: Decoration) {
        self.annotations.op(Op::Decorate, [id, decoration as u32]);
    }

    pub fn decorate_with(&mut self, id: Id, decoration: Decoration, operand: u32) {
        self.annotations.op(Op::Decorate, [id, decoration as u32, operand]);
    }

    /// Returns the id that has this key, and calls `declare` for it the first time.
    pub fn get_or_declare(&mut self, key: Key, declare: impl FnOnce(&mut Self) -> Id) -> Id {
        if let Some(&id) = self.declared.get(&key) {
            return id;
        }
        let id = declare(self);
        self.declared.insert(key, id);
        id
    }

    /// Declares a new type.
    pub fn declare(&mut self, op: Op, operands: &[u32]) -> Id {
        let id = self.id();
        self.globals.list(op, &[id], operands);
        id
    }

    /// Returns the one type with these operands, of which there are at most four.
    pub fn unique(&mut self, op: Op, operands: &[u32]) -> Id {
        self.get_or_declare(Key::Declaration(op, padded(operands)), |writer| writer.declare(op, operands))
    }

    /// Returns the id of an IR type. Integers are declared unsigned, since each instruction says how it reads them.
    #[inline]
    pub fn ty(&mut self, ty: Type) -> Id {
        match self.types[ty as usize] {
            NO_ID => self.declare_type(ty),
            id => id,
        }
    }

    #[cold]
    fn declare_type(&mut self, ty: Type) -> Id {
        match ty {
            Type::I64 => self.require(Capability::Int64),
            Type::F16 => self.require(Capability::Float16),
            Type::F64 => self.require(Capability::Float64),
            _ => {}
        }
        let id = match ty {
            Type::Void => self.declare(Op::TypeVoid, &[]),
            Type::Bool => self.declare(Op::TypeBool, &[]),
            Type::I32 | Type::I64 => self.declare(Op::TypeInt, &[ty.bits(), 0]),
            Type::F16 | Type::F32 | Type::F64 => self.declare(Op::TypeFloat, &[ty.bits()]),
            Type::I32x2 | Type::I32x4 | Type::F32x4 => self.vector_of(ty.element(), ty.elements()),
        };
        self.types[ty as usize] = id;
        id
    }

    pub fn uses(&self, ty: Type) -> bool {
        self.types[ty as usize] != NO_ID
    }

    /// Returns the 32-bit type of a texel, an attribute or a colour.
    pub fn number(&mut self, class: NumberClass) -> Id {
        match class {
            NumberClass::Float => self.ty(Type::F32),
            NumberClass::Signed => self.unique(Op::TypeInt, &[32, 1]),
            _ => self.ty(Type::I32),
        }
    }

    /// Returns a vector type, or for one element the element's own type.
    pub fn vector(&mut self, element: Id, count: usize) -> Id {
        if count == 1 {
            return element;
        }
        let parts = (element, count as u32);
        if let Some(&(_, id)) = self.vectors.iter().find(|known| known.0 == parts) {
            return id;
        }
        let id = self.declare(Op::TypeVector, &[parts.0, parts.1]);
        self.vectors.push((parts, id));
        id
    }

    pub fn vector_of(&mut self, element: Type, count: usize) -> Id {
        let element = self.ty(element);
        self.vector(element, count)
    }

    pub fn array(&mut self, element: Id, count: u32) -> Id {
        let count = self.u32(count);
        self.unique(Op::TypeArray, &[element, count])
    }

    /// Returns the type of an array that the host or another view sees too. A count of 0 leaves its length open.
    pub fn laid_out_array(&mut self, element: Id, stride: u32, count: u32) -> Id {
        self.get_or_declare(Key::LaidOutArray { element, stride, count }, |writer| {
            let array = if count == 0 {
                writer.declare(Op::TypeRuntimeArray, &[element])
            } else {
                let count = writer.u32(count);
                writer.declare(Op::TypeArray, &[element, count])
            };
            writer.decorate_with(array, Decoration::ArrayStride, stride);
            array
        })
    }

    /// Returns the struct type that wraps a buffer's one member.
    pub fn block(&mut self, member: Id, is_coherent: bool) -> Id {
        self.get_or_declare(Key::Block { member, is_coherent }, |writer| {
            let block = writer.declare(Op::TypeStruct, &[member]);
            writer.decorate(block, Decoration::Block);
            writer.annotations.op(Op::MemberDecorate, [block, 0, Decoration::Offset as u32, 0]);
            if is_coherent {
                writer.annotations.op(Op::MemberDecorate, [block, 0, Decoration::Coherent as u32]);
            }
            block
        })
    }

    /// As [`Self::block`], for memory that does not change. A driver may then load it once for all lanes.
    pub fn constant_block(&mut self, member: Id) -> Id {
        self.get_or_declare(Key::ConstantBlock { member }, |writer| {
            let block = writer.block_at_offsets(member, [0].into_iter());
            writer.annotations.op(Op::MemberDecorate, [block, 0, Decoration::NonWritable as u32]);
            block
        })
    }

    /// Names what was declared under `key`, if anything was.
    pub fn name_declared(&mut self, key: Key, name: impl FnOnce() -> String) {
        if let Some(&id) = self.declared.get(&key) {
            self.names.with_text(Op::Name, &[id], &name(), &[]);
        }
    }

    /// Declares a block with a member of type `member` at each of `offsets`.
    pub fn block_at_offsets(&mut self, member: Id, offsets: impl ExactSizeIterator<Item = u32>) -> Id {
        let block = self.declare(Op::TypeStruct, &vec![member; offsets.len()]);
        self.decorate(block, Decoration::Block);
        for (index, offset) in (0..).zip(offsets) {
            self.annotations.op(Op::MemberDecorate, [block, index, Decoration::Offset as u32, offset]);
        }
        block
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Id) -> Id {
        if let Some(&id) = self.pointers.get(&(class as u32, pointee)) {
            return id;
        }
        let id = self.declare(Op::TypePointer, &[class as u32, pointee]);
        self.pointers.insert((class as u32, pointee), id);
        id
    }

    /// Declares a new global variable.
    pub fn variable(&mut self, class: StorageClass, ty: Id, initial: Option<Id>) -> Id {
        let pointer = self.pointer(class, ty);
        let id = self.id();
        self.globals.list(Op::Variable, &[pointer, id, class as u32], initial.as_slice());
        self.variables.push(id);
        id
    }

    /// Declares a new variable that the host binds.
    pub fn bound_variable(&mut self, class: StorageClass, ty: Id, set: u32, binding: u32) -> Id {
        let variable = self.variable(class, ty, None);
        self.decorate_with(variable, Decoration::DescriptorSet, set);
        self.decorate_with(variable, Decoration::Binding, binding);
        variable
    }

    /// Returns a scalar constant. For a vector type, `bits` must be zero.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Id {
        let type_id = self.ty(ty);
        self.constant_as(type_id, ty, bits)
    }

    /// Returns a value of a type that may hold anything.
    pub fn undefined(&mut self, type_id: Id) -> Id {
        self.get_or_declare(Key::Declaration(Op::Undef, [type_id, 0, 0, 0]), |writer| {
            let id = writer.id();
            writer.globals.op(Op::Undef, [type_id, id]);
            id
        })
    }

    /// Returns a constant of type `type_id`, whose bits are written as those of the IR type `form` are.
    pub fn constant_as(&mut self, type_id: Id, form: Type, bits: u64) -> Id {
        *self.constants.entry((type_id, bits)).or_insert_with(|| {
            self.last_id += 1;
            let id = self.last_id;
            match form {
                Type::Bool => {
                    self.globals.op(if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, [type_id, id])
                }
                Type::I32 | Type::F16 | Type::F32 => self.globals.op(Op::Constant, [type_id, id, bits as u32]),
                Type::I64 | Type::F64 => self.globals.op(Op::Constant, [type_id, id, bits as u32, (bits >> 32) as u32]),
                _ => self.globals.op(Op::ConstantNull, [type_id, id]),
            }
            id
        })
    }

    #[inline]
    pub fn u32(&mut self, number: u32) -> Id {
        match self.small_numbers.get(number as usize) {
            Some(&id) if id != NO_ID => id,
            _ => self.new_u32(number),
        }
    }

    fn new_u32(&mut self, number: u32) -> Id {
        let id = self.constant(Type::I32, number.into());
        if let Some(known) = self.small_numbers.get_mut(number as usize) {
            *known = id;
        }
        id
    }

    /// Returns 1.0.
    pub fn one(&mut self, float: Type) -> Id {
        self.constant(float, float.one())
    }

    /// Returns a constant vector. The type is no part of its key, since its elements' ids decide it.
    pub fn constant_vector(&mut self, ty: Id, elements: &[Id]) -> Id {
        self.get_or_declare(Key::Declaration(Op::ConstantComposite, padded(elements)), |writer| {
            let id = writer.id();
            writer.globals.list(Op::ConstantComposite, &[ty, id], elements);
            id
        })
    }

    /// Appends an instruction with a result to the current block.
    #[inline]
    pub fn op<const N: usize>(&mut self, op: Op, ty: Id, operands: [u32; N]) -> Id {
        let id = self.id();
        let mut words = [first_word(op as u32, N + 3), ty, id, 0, 0, 0, 0, 0, 0];
        words[3..3 + N].copy_from_slice(&operands);
        self.code.words.extend_from_slice(&words[..3 + N]);
        id
    }

    /// Does the same as [`Self::op`], for a result of an IR type.
    #[inline]
    pub fn typed<const N: usize>(&mut self, op: Op, ty: Type, operands: [u32; N]) -> Id {
        let ty = self.ty(ty);
        self.op(op, ty, operands)
    }

    pub fn op_list(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        self.code.list(op, &[ty, id], operands);
        id
    }

    /// Appends an instruction of GLSL.std.450.
    #[inline]
    pub fn extended(&mut self, op: spirv::GlslStd450Op, ty: Type, operands: &[Id]) -> Id {
        let ty = self.ty(ty);
        let id = self.id();
        self.code.list(Op::ExtInst, &[ty, id, GLSL, op as u32], operands);
        id
    }

    /// Returns the same bits as another type.
    #[inline]
    pub fn cast(&mut self, value: Id, from: Id, to: Id) -> Id {
        if from == to { value } else { self.op(Op::Bitcast, to, [value]) }
    }

    /// Returns a pointer to a part of a variable. With no indices, that is the variable itself.
    pub fn access_chain(&mut self, class: StorageClass, pointee: Id, base: Id, indices: &[Id]) -> Id {
        if indices.is_empty() {
            return base;
        }
        let pointer = self.pointer(class, pointee);
        let id = self.id();
        match *indices {
            [a] => self.code.op(Op::AccessChain, [pointer, id, base, a]),
            [a, b] => self.code.op(Op::AccessChain, [pointer, id, base, a, b]),
            _ => self.code.list(Op::AccessChain, &[pointer, id, base], indices),
        }
        id
    }

    /// Returns a vector of these elements, or the element itself if there is one.
    pub fn construct(&mut self, element: Id, elements: &[Id]) -> Id {
        let ty = self.vector(element, elements.len());
        if let [only] = elements { *only } else { self.op_list(Op::CompositeConstruct, ty, elements) }
    }
}

fn padded(operands: &[u32]) -> [u32; 4] {
    debug_assert!(operands.len() <= 4);
    std::array::from_fn(|index| operands.get(index).copied().unwrap_or(0))
}
