//! Results that land late.
//!
//! An instruction that names a write barrier delivers its result only when a later one waits on that barrier. Until
//! then code may read the register's old value, or write the register for lanes whose guard was false. Whatever is
//! still under way lands at the end of its block.

use shaderlift_ir::{Value, Variable};

use crate::nvidia::encoding::{Field, Instruction, Opcode};
use crate::nvidia::lift::Lifter;

const NO_BARRIER: u32 = 7;
/// The hardware cannot have more results under way than there are registers.
const MAX_PENDING: usize = 320;

#[derive(Clone, Copy)]
struct Write {
    variable: Variable,
    value: Value,
    guard: Option<Value>,
    /// What `value` already equals where the guard is false.
    merged_with: Option<Value>,
    barrier: u32,
    opcode: Opcode,
}

#[derive(Default)]
pub(crate) struct LateWrites {
    pending: Vec<Write>,
    /// The present instruction's barrier and opcode, if it lands late.
    present: Option<(u32, Opcode)>,
}

impl LateWrites {
    pub fn len(&self) -> usize {
        self.pending.len()
    }

    #[inline]
    pub fn is_deferring(&self) -> bool {
        self.present.is_some()
    }

    pub fn defer(&mut self, variable: Variable, value: Value, guard: Option<Value>) {
        if let Some((barrier, opcode)) = self.present {
            self.pending.push(Write { variable, value, guard, merged_with: None, barrier, opcode });
        }
    }
}

impl Lifter<'_> {
    /// Lands what an instruction waits for, and notes whether its own results are late.
    #[inline]
    pub(crate) fn begin_scheduled(&mut self, i: &Instruction) {
        if !self.late.pending.is_empty() {
            let lands_all = i.opcode() == Opcode::Depbar || self.late.len() > MAX_PENDING;
            let awaited = if lands_all { u32::MAX } else { i.get(Field::WaitMask) };
            if awaited != 0 {
                self.land(awaited);
            }
        }
        let barrier = i.get(Field::WriteBarrier);
        self.late.present = (barrier != NO_BARRIER).then_some((barrier, i.opcode()));
    }

    pub(crate) fn land_all(&mut self) {
        self.land(u32::MAX);
        self.late.present = None;
    }

    fn land(&mut self, barriers: u32) {
        // Instructions of one kind finish in order, so waiting for one is waiting for those before it.
        let mut awaited = None;
        for write in self.late.pending.iter_mut().rev() {
            if barriers >> write.barrier & 1 != 0 {
                awaited = Some((write.barrier, write.opcode));
            } else if let Some((barrier, _)) = awaited.filter(|&(_, opcode)| opcode == write.opcode) {
                write.barrier = barrier;
            }
        }
        let b = self.b;
        self.late.pending.retain(|write| {
            let lands = barriers >> write.barrier & 1 != 0;
            if lands {
                let old = |_| b.get(write.variable, b.ty(write.value));
                match write.guard.zip(write.guard.map(old)) {
                    Some((guard, old)) if Some(old) != write.merged_with => {
                        b.set(write.variable, b.select(guard, write.value, old))
                    }
                    _ => b.set(write.variable, write.value),
                }
            }
            !lands
        });
    }

    /// Ends an `if`, and carries the late results from number `first` on out of it.
    pub(crate) fn end_if_with_late_writes(&mut self, condition: Value, first: usize) {
        let b = self.b;
        let writes = &mut self.late.pending[first..];
        for write in writes.iter_mut() {
            write.merged_with = Some(b.get(write.variable, b.ty(write.value)));
        }
        let has_run = b.is_reachable();
        for write in writes.iter() {
            b.set(write.variable, write.value);
        }
        b.end_if();
        if !has_run {
            return self.late.pending.truncate(first);
        }
        for write in writes.iter_mut() {
            (write.value, write.guard) = (b.get(write.variable, b.ty(write.value)), Some(condition));
        }
        for (variable, old) in writes.iter().filter_map(|write| Some((write.variable, write.merged_with?))) {
            b.set(variable, old);
        }
    }
}
