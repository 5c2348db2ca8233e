//! Writes that complete later than the instruction that makes them.
//!
//! On Ampere, a slow instruction names a *scoreboard*, and its result arrives only when a later instruction waits on
//! that scoreboard. Compilers rely on the delay:
//!
//! ```text
//! LDG R0, [R2] &wr=0x1
//! MOV R4, R0              // This reads the old R0.
//! FADD R5, R0, R1 &wait=0x2
//! ```
//!
//! So such a write is held here until the wait. Whatever is still pending completes at the end of its block.

use shaderlift_ir::{Builder, Value, Variable};

use super::Lifter;
use crate::nvidia::encoding::{Field, Instruction, NO_SCOREBOARD, Opcode};

/// The hardware cannot have more results under way than there are registers.
const MAX_PENDING: usize = 320;
const ALL_SCOREBOARDS: u32 = u32::MAX;

/// The slow instruction that a write comes from.
#[derive(Clone, Copy)]
struct Producer {
    scoreboard: u32,
    opcode: Opcode,
}

impl Producer {
    fn is_awaited(self, wait_mask: u32) -> bool {
        wait_mask & 1 << self.scoreboard != 0
    }
}

#[derive(Clone, Copy)]
struct PendingWrite {
    variable: Variable,
    value: Value,
    guard: Option<Value>,
    /// What `value` already equals where the guard is false.
    merged_with: Option<Value>,
    producer: Producer,
}

impl PendingWrite {
    fn present_value(&self, b: &Builder) -> Value {
        b.get(self.variable, b.ty(self.value))
    }

    fn complete(&self, b: &Builder) {
        let mut value = self.value;
        if let Some(guard) = self.guard {
            let old = self.present_value(b);
            if Some(old) != self.merged_with {
                value = b.select(guard, value, old);
            }
        }
        b.set(self.variable, value);
    }
}

/// The writes that are under way.
#[derive(Default)]
pub(super) struct Scoreboard {
    pending: Vec<PendingWrite>,
    /// The present instruction, if its writes are delayed.
    producer: Option<Producer>,
}

impl Scoreboard {
    pub fn pending_count(&self) -> usize {
        self.pending.len()
    }

    #[inline]
    pub fn is_deferring(&self) -> bool {
        self.producer.is_some()
    }

    pub fn defer(&mut self, variable: Variable, value: Value, guard: Option<Value>) {
        if let Some(producer) = self.producer {
            self.pending.push(PendingWrite { variable, value, guard, merged_with: None, producer });
        }
    }

    /// Completes the writes on the scoreboards in the mask.
    fn wait(&mut self, b: &Builder, wait_mask: u32) {
        if let [only] = &self.pending[..] {
            if only.producer.is_awaited(wait_mask) {
                only.complete(b);
                self.pending.clear();
            }
            return;
        }
        // Instructions of one kind finish in order, so waiting for one is waiting for those before it.
        let mut awaited: Option<Producer> = None;
        for write in self.pending.iter_mut().rev() {
            if write.producer.is_awaited(wait_mask) {
                awaited = Some(write.producer);
            } else if let Some(later) = awaited
                && later.opcode == write.producer.opcode
            {
                write.producer = later;
            }
        }
        for write in self.pending.extract_if(.., |write| write.producer.is_awaited(wait_mask)) {
            write.complete(b);
        }
    }
}

impl Lifter<'_> {
    /// Completes what an instruction waits for, and notes whether its own writes are delayed.
    #[inline]
    pub(super) fn begin_scheduled(&mut self, inst: &Instruction) {
        if self.scoreboard.pending_count() > 0 {
            self.complete_awaited_writes(inst);
        }
        let scoreboard = inst.get(Field::WriteBarrier);
        let is_delayed = scoreboard != u32::from(NO_SCOREBOARD);
        self.scoreboard.producer = is_delayed.then_some(Producer { scoreboard, opcode: inst.opcode() });
    }

    #[inline(always)]
    pub(super) fn complete_awaited_writes(&mut self, inst: &Instruction) {
        let waits_for_all = inst.opcode() == Opcode::Depbar || self.scoreboard.pending_count() > MAX_PENDING;
        let wait_mask = if waits_for_all { ALL_SCOREBOARDS } else { inst.get(Field::WaitMask) };
        if wait_mask != 0 {
            self.scoreboard.wait(self.b, wait_mask);
        }
    }

    pub(super) fn complete_all_writes(&mut self) {
        if self.scoreboard.pending_count() > 0 {
            self.scoreboard.wait(self.b, ALL_SCOREBOARDS);
        }
        self.scoreboard.producer = None;
    }

    /// Ends an `if`, and carries the pending writes from number `first` on out of it.
    ///
    /// A value leaves an `if` only through a variable. So each write borrows its register for the merge, and then puts
    /// the register's old value back.
    pub(super) fn end_if_with_pending_writes(&mut self, condition: Value, first: usize) {
        let b = self.b;
        let writes = &mut self.scoreboard.pending[first..];
        for write in writes.iter_mut() {
            write.merged_with = Some(write.present_value(b));
        }
        let has_run = b.is_reachable();
        for write in writes.iter() {
            b.set(write.variable, write.value);
        }
        b.end_if();
        if !has_run {
            self.scoreboard.pending.truncate(first);
            return;
        }
        for write in writes.iter_mut() {
            write.value = write.present_value(b);
            write.guard = Some(condition);
        }
        for write in writes.iter() {
            if let Some(old) = write.merged_with {
                b.set(write.variable, old);
            }
        }
    }
}
