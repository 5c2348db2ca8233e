//! Follows the sources of an RDNA2 shader's buffers into the guest's state.
//!
//! Scalar code may pick a descriptor from a table, or patch its fields, as the console's vertex fetch does. The
//! reflection then holds that arithmetic as a plan, which is evaluated here once for all of a shader's slots.

use std::ops::Range;

use crate::abi::MAX_CONSTANT_BYTES;
use crate::copy::on_numbers;
use crate::reflection::{ConstantSlot, PlanOp, Reflection, Source, SourceKind};

/// What the sources of one shader lead to, in one state of the guest.
pub struct Sources<'a, Memory> {
    user_words: &'a [u32],
    memory: Memory,
    /// The result of each step of the shader's plan.
    results: Vec<u64>,
}

impl<'a, Memory: Fn(u64) -> u32> Sources<'a, Memory> {
    /// Evaluates the shader's plan. `memory` gives the word at a guest address, or 0 if no pool holds it.
    ///
    /// A plan takes both ways of each choice, so it may ask for addresses that the shader would not read.
    pub fn new(shader: &Reflection, user_words: &'a [u32], memory: Memory) -> Self {
        Self::reusing(Vec::new(), shader, user_words, memory)
    }

    /// As [`Self::new`], in memory that [`Self::into_memory`] gave back.
    pub(crate) fn reusing(mut results: Vec<u64>, shader: &Reflection, user_words: &'a [u32], memory: Memory) -> Self {
        results.clear();
        results.reserve(shader.descriptor_plan.len());
        for step in &shader.descriptor_plan {
            let [first, second, _] = step.operands;
            let [a, b, c] = step.operands.map(|earlier| results.get(earlier as usize).copied().unwrap_or(0));
            results.push(match step.op {
                PlanOp::Constant => u64::from(first) | u64::from(second) << 32,
                PlanOp::UserWord => user_words.get(first as usize).copied().unwrap_or(0).into(),
                PlanOp::Load => memory(a).into(),
                PlanOp::Select if a != 0 => b,
                PlanOp::Select => c,
                op => on_numbers(op, step.wide, a, b),
            });
        }
        Self { user_words, memory, results }
    }

    pub(crate) fn into_memory(mut self) -> Vec<u64> {
        self.results.clear();
        self.results
    }

    /// The words of a buffer's descriptor. `None` if the source leads to none.
    pub fn descriptor(&self, source: Source) -> Option<[u32; 4]> {
        match source.kind {
            SourceKind::ComputedDescriptor => Some(std::array::from_fn(|word| self.result(source, word) as u32)),
            _ => source.descriptor(self.user_words, &self.memory),
        }
    }

    /// The guest memory that goes at the start of a constant slot, in whole words. `None` if the slot holds a bank.
    ///
    /// If it is longer than [`MAX_CONSTANT_BYTES`], the shader needs the fact `large_constants`.
    pub fn constants(&self, slot: &ConstantSlot) -> Option<Range<u64>> {
        if slot.source.kind != SourceKind::ComputedRange {
            return None;
        }
        let start = self.result(slot.source, 0) & !3;
        let size = u64::from(self.result(slot.source, 1) as u32).next_multiple_of(4);
        let reached = if slot.indexed { size } else { size.min(slot.extent.into()) };
        Some(start..start.saturating_add(reached))
    }

    /// Whether a constant slot cannot hold all that the shader may read through it.
    pub fn is_too_large(&self, slot: &ConstantSlot) -> bool {
        self.constants(slot).is_some_and(|range| range.end - range.start > MAX_CONSTANT_BYTES.into())
    }

    fn result(&self, source: Source, operand: usize) -> u64 {
        self.results.get(source.operands[operand] as usize).copied().unwrap_or(0)
    }
}
