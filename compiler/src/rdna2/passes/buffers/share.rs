//! Makes the loads through one descriptor share its decoding and the look-up of its base, where no slot serves them.
//!
//! The lifter's helper does both for each load. So the usual case is built in the entry function instead, and the
//! descriptor is decoded right after its last word is defined. That dominates all its loads, and lies outside every loop
//! that it can. A descriptor with one load, outside loops, has nothing to share and keeps its call.

use rustc_hash::FxHashMap;
use shaderlift_ir::analysis::Regions;
use shaderlift_ir::{Function, Module, Op, OpSet, Rewriter, Value};
use shaderlift_passes::support::helpers::change_functions;

use crate::Error;
use crate::pipeline::Compilation;
use crate::rdna2::lift::{
    BufferCall, BufferOperands, DecodedBuffer, constants_pointer, read_constants, reads_constants,
};

/// What several loads may have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shared {
    Descriptor([Value; 4]),
    /// The base address of scalar loads.
    Base(Value),
}

impl Shared {
    fn values(&self) -> &[Value] {
        match self {
            Self::Descriptor(words) => words,
            Self::Base(base) => std::slice::from_ref(base),
        }
    }
}

#[derive(Default)]
struct Plan {
    /// The loads to rebuild. A scalar load has no [`BufferCall`].
    loads: FxHashMap<Value, Option<BufferCall>>,
    /// What to decode after the instruction at each position.
    decodings: FxHashMap<usize, Vec<Shared>>,
}

impl Plan {
    fn of(module: &Module) -> Self {
        let function = &module.entry;
        let helper_of = |call: Value| module.helpers[function[call].index()].name.as_str();
        let scalar_loads = function.values_of(Op::Call).filter(|&call| reads_constants(helper_of(call)));
        let mut loads: Vec<(Value, Shared, Option<BufferCall>)> =
            scalar_loads.map(|load| (load, Shared::Base(function.operands(load)[0]), None)).collect();
        for load in function.values_of(Op::Invoke) {
            if let Some(call) = BufferCall::of_helper(helper_of(load)).filter(|call| !call.is_store) {
                loads.push((
                    load,
                    Shared::Descriptor(BufferOperands::of(function.operands(load)).descriptor),
                    Some(call),
                ));
            }
        }
        let mut plan = Self::default();
        if loads.is_empty() {
            return plan;
        }

        let mut counts = FxHashMap::<Shared, usize>::default();
        for (_, shared, _) in &loads {
            *counts.entry(*shared).or_default() += 1;
        }
        let regions = Regions::of(function);
        for (load, shared, call) in loads {
            if counts[&shared] == 1 && regions.innermost_loop(load).is_none() {
                continue;
            }
            plan.loads.insert(load, call);
            if let Some(position) = shared.values().iter().filter_map(|&value| regions.position(value)).max() {
                plan.decodings.entry(position).or_default().push(shared);
            }
        }
        plan
    }
}

pub(crate) fn share_descriptors(it: &mut Compilation) -> Result<(), Error> {
    let b = it.b;
    // A buffer in the program's own image is not looked up at all.
    if it.guests.rdna2.survey.reads_itself || !it.module.entry.ops().meets(OpSet::of(&[Op::Call, Op::Invoke])) {
        return Ok(());
    }
    let plan = Plan::of(it.module);
    if plan.loads.is_empty() {
        return Ok(());
    }
    change_functions(it.module, Function::is_entry, |entry, helpers| {
        let mut r = Rewriter::new(entry, b);
        for (position, &value) in entry.body().iter().enumerate() {
            r.step_with(value, |r, load| {
                let call = *plan.loads.get(&load)?;
                let arguments = r.args(load);
                let general = || r.copy(load);
                let Some(call) = call else {
                    return Some(read_constants(b, helpers, *arguments.first_chunk()?, r.ty(load).elements(), general));
                };
                let operands = BufferOperands::of(&arguments);
                Some(DecodedBuffer::of(b, &operands.descriptor).load(b, helpers, call, &operands, general))
            });
            // Value numbering finds these again at each load.
            for shared in plan.decodings.get(&position).into_iter().flatten() {
                match *shared {
                    Shared::Descriptor(words) => _ = DecodedBuffer::of(b, &words.map(|word| r.value(word))),
                    Shared::Base(base) => _ = constants_pointer(b, r.value(base)),
                }
            }
        }
        b.finish(entry);
    })
}
