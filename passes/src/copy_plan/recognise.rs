//! Whether a kernel could be a copy or a fill: it has no effect but global stores, and each of those
//! can, on some path, store loaded bytes unchanged or a value that all threads share.

use shaderlift_host::reflection::Kernel;
use shaderlift_ir::analysis::side_table;
use shaderlift_ir::{Function, Immediate, Module, Op, Space, System, Value};

/// What a value can be, over the paths that lead to it.
type Kinds = u8;
/// Computed from the launch, or chosen among such values.
const SHARED: Kinds = 1;
/// Computed from the thread's ids.
const INDEX: Kinds = 2;
/// A thread's own loaded bytes, at most moved about.
const MOVED: Kinds = 4;
/// Computed from those.
const CHANGED: Kinds = 8;

/// No copy kernel is larger, with its helpers.
const MAX_INSTRUCTIONS: usize = 6000;

pub(super) fn kernel(module: &Module) -> Option<Kernel> {
    let mut survey = Survey { module, budget: 8 * MAX_INSTRUCTIONS, copies: false, fills: false, alters: false };
    let is_plain = |function: &Function| function.body().iter().all(|&value| is_harmless(function, value));
    if module.entry.body().len() > MAX_INSTRUCTIONS || !module.functions().all(is_plain) {
        return None;
    }
    survey.function(&module.entry, &[])?;
    match survey {
        Survey { alters: true, .. } => None,
        Survey { copies: true, .. } => Some(Kernel::Copy),
        Survey { fills, .. } => fills.then_some(Kernel::Fill),
    }
}

fn is_harmless(function: &Function, value: Value) -> bool {
    let inst = &function[value];
    match inst.op {
        Op::Load | Op::Store => inst.space() == Some(Space::Global),
        Op::Phi
        | Op::Invoke
        | Op::Fence
        | Op::Barrier
        | Op::WarpBarrier
        | Op::ReadFirst
        | Op::VoteAny
        | Op::VoteAll => true,
        op => op.is_pure() || op.is_control(),
    }
}

struct Survey<'a> {
    module: &'a Module,
    budget: usize,
    copies: bool,
    fills: bool,
    alters: bool,
}

impl Survey<'_> {
    /// The kinds of the function's result. A function with loops is scanned twice, so that its header phis see
    /// their back edges. This is only a heuristic, so it need not reach a fixed point.
    fn function(&mut self, function: &Function, arguments: &[Kinds]) -> Option<Kinds> {
        let mut kinds = side_table(function, 0);
        let mut result = 0;
        for is_last in [false, true].into_iter().skip(usize::from(!function.ops().contains(Op::Loop))) {
            self.budget = self.budget.checked_sub(function.body().len())?;
            for &value in function.body() {
                let of = |&operand: &Value| match function[operand].op {
                    Op::Const | Op::Undef => SHARED,
                    _ => kinds[operand],
                };
                let inst = &function[value];
                let operands: Vec<Kinds> = function.operands(value).iter().map(of).collect();
                kinds[value] = match inst.op {
                    Op::Param => arguments[inst.index()],
                    Op::Call | Op::Invoke => self.function(&self.module.helpers[inst.index()], &operands)?,
                    _ => derive(function, value, &operands),
                };
                match inst.op {
                    Op::Return => result |= operands.first().unwrap_or(&0),
                    // A helper's stores may be for formats that this kernel never meets.
                    Op::Store if is_last => self.note_store(operands[1], function.is_entry()),
                    _ => {}
                }
            }
        }
        Some(result)
    }

    fn note_store(&mut self, stored: Kinds, is_in_entry: bool) {
        self.copies |= stored & MOVED != 0;
        self.fills |= stored & SHARED != 0 && stored & CHANGED == 0;
        self.alters |= is_in_entry && stored & MOVED == 0 && (stored & SHARED == 0 || stored & CHANGED != 0);
    }
}

fn derive(function: &Function, value: Value, operands: &[Kinds]) -> Kinds {
    let inst = &function[value];
    let any = operands.iter().fold(0, |any, kinds| any | kinds);
    let computed = || {
        let shared = if operands.iter().all(|kinds| kinds & SHARED != 0) { SHARED } else { 0 };
        shared | any & INDEX | if any & (MOVED | CHANGED) != 0 { CHANGED } else { 0 }
    };
    let is_by_bytes = |operand: usize| function.constant(inst.arg(operand)).is_none_or(|count| count.is_multiple_of(8));
    let moves_bytes = match inst.op {
        Op::Shl | Op::ShrU => is_by_bytes(1),
        Op::ExtractU => is_by_bytes(1) && is_by_bytes(2),
        Op::And | Op::UMin => function
            .constant(inst.arg(1))
            .is_none_or(|mask| mask.to_le_bytes().iter().all(|byte| matches!(byte, 0 | 255))),
        Op::Or => function.constant(inst.arg(1)).is_none(),
        Op::Bitcast | Op::ZExt | Op::Low | Op::High | Op::Pack | Op::Element => true,
        _ => false,
    };
    match (inst.op, inst.immediate) {
        (_, Immediate::System(System::GroupCount(_))) => SHARED,
        (Op::System, _) => INDEX,
        // One thread's loop loads from addresses that look shared, so either may come of a load.
        (Op::Load | Op::Read, _)
            if inst.space() == Some(Space::Global) && any & INDEX == 0 && !function.ops().contains(Op::Loop) =>
        {
            SHARED
        }
        (Op::Load | Op::Read, _) if inst.space() == Some(Space::Global) => {
            MOVED | if any & INDEX == 0 { SHARED } else { 0 }
        }
        (Op::Phi, _) => any,
        (Op::Select, _) => operands[1] | operands[2],
        (Op::Vector, _) if operands.iter().all(|kinds| kinds & (MOVED | SHARED) != 0) => any,
        _ if moves_bytes => computed() & !CHANGED | any & (MOVED | CHANGED),
        _ => computed(),
    }
}
