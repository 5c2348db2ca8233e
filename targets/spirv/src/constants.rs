//! Reads of the constant banks and of the root block, which are uniform buffers of 16-byte rows.

use rspirv::spirv::{Op as S, StorageClass};
use rustc_hash::FxHashMap;
use shaderlift_host::abi::{self, root, vulkan};
use shaderlift_ir::{Inst, Type};

use crate::control::Cached;
use crate::function::{Lowered, Lowering};
use crate::writer::{Id, Key};

const ROW_BYTES: u32 = 16;

#[derive(Clone, Copy)]
pub(crate) struct Block {
    binding: u32,
    bytes: u32,
}

impl Block {
    pub const ROOT: Self = Self { binding: vulkan::ROOT_BINDING, bytes: root::BYTES };
}

/// The rows that were loaded, as integers or floats, by binding and number. Neighbouring reads share one load.
#[derive(Default)]
pub(crate) struct Constants(FxHashMap<u32, Cached>);

impl Constants {
    pub fn reset(&mut self) {
        self.0.clear();
    }
}

impl Lowering<'_> {
    pub fn constant_slot(&self, bank: u8) -> Lowered<u32> {
        let slot = self.reflection.constants.iter().position(|slot| slot.bank == u32::from(bank));
        slot.map(|slot| slot as u32).ok_or("a constant bank that the reflection lacks")
    }

    pub fn bank(&self, bank: u8) -> Lowered<Block> {
        let slot = self.constant_slot(bank)?;
        let described = &self.reflection.constants[slot as usize];
        let bytes = if described.indexed { abi::MAX_CONSTANT_BYTES } else { described.extent.max(1) };
        Ok(Block { binding: vulkan::constant_binding(slot), bytes })
    }

    /// Blocks are read by whole words only.
    pub fn read_block(&mut self, block: Block, inst: &Inst) -> Id {
        if let Some(offset) = self.function.constant(inst.arg(0)) {
            return self.fixed_word(block, offset as u32, inst.ty);
        }
        let index = self.element_index(inst.arg(0), 4);
        let word = self.computed_word(block, index);
        if inst.ty == Type::I32 { word } else { self.w.typed(S::Bitcast, inst.ty, [word]) }
    }

    pub fn fixed_word(&mut self, block: Block, offset: u32, ty: Type) -> Id {
        if offset >= block.bytes {
            return self.w.constant(ty, 0);
        }
        let row = self.row(block, offset / ROW_BYTES, ty == Type::F32);
        self.w.typed(S::CompositeExtract, ty, [row, offset / 4 % 4])
    }

    fn row(&mut self, block: Block, number: u32, as_floats: bool) -> Id {
        let key = block.binding << 16 | number << 1 | u32::from(as_floats);
        if let Some(row) = self.state.constants.0.get(&key).and_then(|&row| self.state.flow.reuse(row)) {
            return row;
        }
        let row = if as_floats {
            let words = self.row(block, number, false);
            self.w.typed(S::Bitcast, Type::F32x4, [words])
        } else {
            let number = self.w.u32(number);
            self.load_from_block(block, Type::I32x4, &[number])
        };
        self.state.constants.0.insert(key, self.state.flow.cache(row));
        row
    }

    fn computed_word(&mut self, block: Block, index: Id) -> Id {
        let two = self.w.u32(2);
        let three = self.w.u32(3);
        let row = self.w.typed(S::ShiftRightLogical, Type::I32, [index, two]);
        let column = self.w.typed(S::BitwiseAnd, Type::I32, [index, three]);
        self.load_from_block(block, Type::I32, &[row, column])
    }

    fn load_from_block(&mut self, block: Block, ty: Type, indices: &[Id]) -> Id {
        let class = StorageClass::Uniform;
        let set = self.set();
        let variable = self.w.once(Key::View(class, block.binding, 0), |w| {
            let row = w.ty(Type::I32x4);
            let rows = w.laid_out_array(row, ROW_BYTES, block.bytes.div_ceil(ROW_BYTES));
            let ty = w.block(rows, false);
            w.bound_variable(class, ty, set, block.binding)
        });
        let ty = self.w.ty(ty);
        let mut path = [self.w.u32(0); 3];
        path[1..=indices.len()].copy_from_slice(indices);
        let pointer = self.w.chain(class, ty, variable, &path[..=indices.len()]);
        self.w.op(S::Load, ty, [pointer])
    }
}
