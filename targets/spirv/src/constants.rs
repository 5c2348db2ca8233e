//! Reads of the constant banks and of the root block.
//!
//! Each is a uniform buffer of 16-byte rows, since that is the layout that every Vulkan device accepts. A read of the
//! word at 0x24 thus loads row 2 and takes its element 1. Neighbouring reads share the load.
//!
//! As many root words as fit are push constants instead, so that the usual shader needs no buffer for its root block.

use rspirv::spirv::{Op as S, StorageClass};
use rustc_hash::FxHashMap;
use shaderlift_host::abi::{self, root, vulkan};
use shaderlift_ir::{Inst, Type};

use crate::control::Cached;
use crate::function::{LowerResult, Lowering};
use crate::writer::{Id, Key};

const ROW_WORDS: u32 = 4;
const ROW_BYTES: u32 = 4 * ROW_WORDS;

/// A uniform buffer, with the number of its bytes that the shader may read.
#[derive(Clone, Copy)]
pub(crate) struct UniformBlock {
    binding: u32,
    bytes: u32,
}

/// The rows that have been loaded, by [`row_key`].
#[derive(Default)]
pub(crate) struct Constants {
    rows: FxHashMap<u32, Cached>,
    /// The variable of each block that has been read, by its binding. There are few.
    variables: Vec<(u32, Id)>,
}

/// Packs what identifies a loaded row into one word, which is quick to hash.
fn row_key(block: UniformBlock, number: u32, as_floats: bool) -> u32 {
    const MAX_ROWS: u32 = abi::MAX_CONSTANT_BYTES / ROW_BYTES;
    2 * (block.binding * MAX_ROWS + number) + u32::from(as_floats)
}

impl Constants {
    pub fn reset(&mut self) {
        self.rows.clear();
        self.variables.clear();
    }
}

impl Lowering<'_> {
    pub fn constant_slot(&self, bank: u8) -> LowerResult<u32> {
        let slot = self.reflection.constants.iter().position(|slot| slot.bank == u32::from(bank));
        slot.map(|slot| slot as u32).ok_or("a constant bank that the reflection lacks")
    }

    pub fn bank(&self, bank: u8) -> LowerResult<UniformBlock> {
        let slot = self.constant_slot(bank)?;
        let described = &self.reflection.constants[slot as usize];
        let bytes = if described.indexed { abi::MAX_CONSTANT_BYTES } else { described.extent.max(1) };
        Ok(UniformBlock { binding: self.state.bindings.constants(slot), bytes })
    }

    /// Emits a read of the root block.
    pub fn read_root(&mut self, inst: &Inst) -> Id {
        if let Some(offset) = self.function.constant(inst.arg(0)) {
            return self.root_word(offset as u32, inst.ty);
        }
        let block = self.root_block();
        self.read_block(block, inst)
    }

    /// Returns the root word at a known offset.
    pub fn root_word(&mut self, offset: u32, ty: Type) -> Id {
        let Some(index) = self.state.bindings.push(offset) else {
            let block = self.root_block();
            return self.fixed_word(block, offset, ty);
        };
        let class = StorageClass::PushConstant;
        let word_type = self.w.ty(Type::I32);
        let range = vulkan::push_range(self.reflection.host_stage());
        let variable = self.w.get_or_declare(Key::PushConstants, |w| {
            let row = w.ty(Type::I32x4);
            let block = w.block_at_offsets(row, range.step_by(ROW_BYTES as usize));
            w.variable(class, block, None)
        });
        let path = [self.w.u32(index / ROW_WORDS), self.w.u32(index % ROW_WORDS)];
        let pointer = self.w.access_chain(class, word_type, variable, &path);
        let word = self.w.op(S::Load, word_type, [pointer]);
        if ty == Type::I32 { word } else { self.w.typed(S::Bitcast, ty, [word]) }
    }

    fn root_block(&mut self) -> UniformBlock {
        UniformBlock { binding: self.state.bindings.root(), bytes: root::BYTES }
    }

    /// Emits a read of a block, which is of one whole word or of one row.
    pub fn read_block(&mut self, block: UniformBlock, inst: &Inst) -> Id {
        if inst.ty == Type::I32x4 {
            let number = self.element_index(inst.arg(0), ROW_BYTES);
            return self.load_from_block(block, inst.ty, &[number]);
        }
        if let Some(offset) = self.function.constant(inst.arg(0)) {
            return self.fixed_word(block, offset as u32, inst.ty);
        }
        let index = self.element_index(inst.arg(0), 4);
        let word = self.computed_word(block, index);
        if inst.ty == Type::I32 { word } else { self.w.typed(S::Bitcast, inst.ty, [word]) }
    }

    /// Returns the word at a known offset. Past the block's end it is zero.
    #[inline(always)]
    fn fixed_word(&mut self, block: UniformBlock, offset: u32, ty: Type) -> Id {
        if offset >= block.bytes {
            return self.w.constant(ty, 0);
        }
        let row = self.row(block, offset / ROW_BYTES, ty == Type::F32);
        self.w.typed(S::CompositeExtract, ty, [row, offset / 4 % ROW_WORDS])
    }

    #[inline(always)]
    fn row(&mut self, block: UniformBlock, number: u32, as_floats: bool) -> Id {
        let loaded = self.state.constants.rows.get(&row_key(block, number, as_floats));
        loaded.and_then(|&row| self.state.control.reuse(row)).unwrap_or_else(|| self.load_row(block, number, as_floats))
    }

    #[inline(never)]
    fn load_row(&mut self, block: UniformBlock, number: u32, as_floats: bool) -> Id {
        let row = if as_floats {
            let words = self.row(block, number, false);
            self.w.typed(S::Bitcast, Type::F32x4, [words])
        } else {
            let number = self.w.u32(number);
            self.load_from_block(block, Type::I32x4, &[number])
        };
        self.state.constants.rows.insert(row_key(block, number, as_floats), self.state.control.cache(row));
        row
    }

    /// Loads the word with this number.
    fn computed_word(&mut self, block: UniformBlock, index: Id) -> Id {
        let row_shift = self.w.u32(ROW_WORDS.ilog2());
        let column_mask = self.w.u32(ROW_WORDS - 1);
        let row = self.w.typed(S::ShiftRightLogical, Type::I32, [index, row_shift]);
        let column = self.w.typed(S::BitwiseAnd, Type::I32, [index, column_mask]);
        self.load_from_block(block, Type::I32, &[row, column])
    }

    fn block_variable(&mut self, block: UniformBlock) -> Id {
        if let Some(&(_, variable)) = self.state.constants.variables.iter().find(|known| known.0 == block.binding) {
            return variable;
        }
        let set = self.descriptor_set();
        let w = &mut *self.w;
        let row = w.ty(Type::I32x4);
        let rows = w.laid_out_array(row, ROW_BYTES, block.bytes.div_ceil(ROW_BYTES));
        let ty = w.block(rows, false);
        let variable = w.bound_variable(StorageClass::Uniform, ty, set, block.binding);
        self.state.constants.variables.push((block.binding, variable));
        variable
    }

    fn load_from_block(&mut self, block: UniformBlock, ty: Type, indices: &[Id]) -> Id {
        let class = StorageClass::Uniform;
        let variable = self.block_variable(block);
        let ty = self.w.ty(ty);
        // The first index selects the block's one member.
        let mut path = [self.w.u32(0); 3];
        path[1..=indices.len()].copy_from_slice(indices);
        let pointer = self.w.access_chain(class, ty, variable, &path[..=indices.len()]);
        self.w.op(S::Load, ty, [pointer])
    }
}
