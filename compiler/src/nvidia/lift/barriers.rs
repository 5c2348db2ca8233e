//! Fences, and the barriers of a group.
//!
//! The hardware has 16 barriers, so that parts of a group can wait apart from each other. Only a barrier of the whole
//! group is lifted. Its number then means nothing, since no thread can wait at another meanwhile.

use shaderlift_ir::{AtomicOp, Scope, Space, Stage, Type, Value};

use super::{LiftResult, Lifter};
use crate::Error;
use crate::nvidia::encoding::modifiers::{BarrierMode, BarrierOperands, BarrierReduction, BarrierState};
use crate::nvidia::encoding::{Field, Instruction};
use crate::nvidia::registers::Register;
use crate::nvidia::stage::thread_count;

/// The value of MEMBAR's scope that means the thread's own group.
const GROUP_SCOPE: u32 = 0;

impl Lifter<'_> {
    /// Lifts MEMBAR.
    pub(super) fn fence(&mut self, inst: &Instruction) {
        if self.shader.stage_memory.is_some() {
            self.b.warp_barrier();
        }
        let has_group = matches!(self.module.stage, Stage::Compute { .. });
        let is_for_group = has_group && inst.get(Field::Scope) == GROUP_SCOPE;
        self.b.fence(if is_for_group { Scope::Group } else { Scope::Device });
    }

    /// Lifts BAR.
    pub(super) fn barrier(&mut self, inst: &Instruction) -> LiftResult {
        let threads = match self.module.stage {
            Stage::Compute { size } => thread_count(size),
            Stage::TessControl { output_vertices } => output_vertices,
            _ => return Err(Error::invalid("this stage has no barriers")),
        };
        // Mesa leaves a count of zero unmarked as an immediate, and means the whole group.
        let count = inst.get(Field::Count);
        let is_immediate =
            matches!(inst.choice(Field::Mode2), BarrierOperands::NumberInRegister | BarrierOperands::BothImmediate);
        let covers_group = if is_immediate { count >= threads } else { count == u32::from(Register::ZERO_NUMBER) };
        let is_whole_group = count == 0 || covers_group;
        let has_shared_memory = matches!(self.module.stage, Stage::Compute { .. });
        match inst.choice(Field::Mode) {
            BarrierMode::Sync | BarrierMode::SyncAll if is_whole_group => _ = self.b.barrier(),
            BarrierMode::Reduce if is_whole_group && has_shared_memory => self.reduce_at_barrier(inst),
            _ => return Err(Error::unsupported("only a barrier at which the whole group waits is supported")),
        }
        Ok(())
    }

    /// Lifts BAR.RED, whose result waits for a B2R.
    fn reduce_at_barrier(&mut self, inst: &Instruction) {
        let b = self.b;
        let holds = self.predicate(inst, Field::PredC);
        let result = match inst.choice(Field::Operation) {
            BarrierReduction::Count => self.count_in_group(holds),
            BarrierReduction::All => b.select(b.ieq(self.count_in_group(b.not(holds)), 0), u32::MAX, 0),
            BarrierReduction::Any => b.select(b.ine(self.count_in_group(holds), 0), u32::MAX, 0),
        };
        b.set(self.barrier_result, result);
    }

    /// Returns the number of the group's threads in which a condition holds. They count in a word of shared memory.
    fn count_in_group(&mut self, condition: Value) -> Value {
        let b = self.b;
        let counter = *self.barrier_counter.get_or_insert(self.module.shared_bytes);
        self.module.shared_bytes = counter + 4;
        // Any thread may have exited, so each clears the counter.
        b.store(Space::Shared, counter, b.i32(0));
        b.barrier();
        b.when(condition, || _ = b.atomic(Space::Shared, AtomicOp::Add, b.i32(counter), b.i32(1)));
        b.barrier();
        let count = b.load(Space::Shared, Type::I32, counter);
        b.barrier();
        count
    }

    /// Lifts B2R.
    pub(super) fn read_barrier(&mut self, inst: &Instruction) -> LiftResult {
        if inst.choice::<BarrierState>(Field::Mode) != BarrierState::Result {
            return Err(Error::unsupported("only the result of a barrier can be read"));
        }
        let result = self.b.get(self.barrier_result, Type::I32);
        self.set_predicate(inst, Field::PredDst, || self.b.ine(result, 0));
        self.set_result(inst, result);
        Ok(())
    }
}
