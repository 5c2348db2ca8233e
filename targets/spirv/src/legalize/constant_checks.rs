//! Leaves the checks of computed constant reads to a host with `robustBufferAccess2`, whose hardware makes them for free.
//!
//! ```text
//! %inside = ult %at, size of bank 3
//! %v = select %inside, (read<Bank(3)> (select %inside, %at, 0)), 0      =>      %v = read<Bank(3)> %at
//! ```
//!
//! Such a device reads zeros past a binding, whose size it may first round up. So the host pads the bank with zeros to a
//! multiple of [`INDEXED_CONSTANT_ALIGNMENT`](shaderlift_host::abi::INDEXED_CONSTANT_ALIGNMENT).

use rustc_hash::FxHashMap;
use shaderlift_host::reflection::Features;
use shaderlift_ir::{Builder, Function, Immediate, Module, Op, Property, Space, System, Value, splice};
use shaderlift_passes::Options;

pub(super) fn is_needed(module: &Module, options: &Options) -> bool {
    options.host.features.contains(Features::ROBUST_BUFFERS2)
        && module.functions().any(|function| function.has(Property::ComputedRead))
}

/// Returns whether it dropped any.
pub(super) fn drop_constant_checks(module: &mut Module, b: &Builder) -> bool {
    let mut has_dropped = false;
    for function in module.functions_mut() {
        let checked: FxHashMap<Value, CheckedRead> =
            function.values_of(Op::Read).filter_map(|read| Some((read, CheckedRead::of(function, read)?))).collect();
        if checked.is_empty() {
            continue;
        }
        has_dropped = true;
        let mut sites = Vec::new();
        for &value in function.body() {
            let is_site = match function[value].op {
                Op::Read => checked.contains_key(&value),
                Op::Select => is_checked_word(function, &checked, value),
                _ => false,
            };
            if is_site {
                sites.push(value);
            }
        }
        splice(function, b, &sites, |site| {
            let inst = b.def(site);
            match (inst.access(), checked.get(&site)) {
                (Some(access), Some(read)) => b.read(access, inst.ty, read.address),
                _ => inst.arg(1),
            }
        });
    }
    has_dropped
}

/// Whether a select gives a word of a checked read, or 0 if that read's check fails.
fn is_checked_word(function: &Function, checked: &FxHashMap<Value, CheckedRead>, select: Value) -> bool {
    let Some((condition, word)) = or_zero(function, select) else { return false };
    let source = function.uncast(word);
    let read = if function[source].op == Op::Element { function[source].arg(0) } else { source };
    checked.get(&read).is_some_and(|read| read.is_inside == condition)
}

struct CheckedRead {
    is_inside: Value,
    address: Value,
}

impl CheckedRead {
    fn of(function: &Function, read: Value) -> Option<Self> {
        let Space::Bank(bank) = function[read].space()? else { return None };
        let (is_inside, address) = or_zero(function, function[read].arg(0))?;
        let test = &function[is_inside];
        let is_check = test.op == Op::ULt
            && test.arg(0) == address
            && function[test.arg(1)].immediate == Immediate::System(System::BankSize(bank));
        is_check.then_some(Self { is_inside, address })
    }
}

/// The condition and the other arm of a select that gives 0 where its condition fails.
fn or_zero(function: &Function, value: Value) -> Option<(Value, Value)> {
    let inst = &function[value];
    (inst.op == Op::Select && function.constant(inst.arg(2)) == Some(0)).then(|| (inst.arg(0), inst.arg(1)))
}
