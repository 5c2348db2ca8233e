//! Puts a pointer together where its halves are defined, if the guest does so in a loop that they lie outside. Its
//! page is then looked up once, before the loop. Linear.

use rustc_hash::FxHashMap;
use shaderlift_ir::{Builder, Module, Op, Property, Value, rewrite_watching};

pub fn hoist_pointers(module: &mut Module, b: &Builder) {
    let function = &module.entry;
    if !function.ops().contains(Op::Loop) || !function.has(Property::GlobalAccess) {
        return;
    }
    let mut positions = vec![None; function.value_count()];
    let mut loops = Vec::new();
    let mut pairs = FxHashMap::<Value, Vec<Value>>::default();
    for (position, &value) in function.body().iter().enumerate() {
        positions[value.as_u32() as usize] = Some(position);
        match function[value].op {
            Op::Loop => loops.push(position),
            Op::EndLoop => _ = loops.pop(),
            Op::Pack => {
                let last = function[value].args().iter().filter_map(|half| positions[half.as_u32() as usize]).max();
                if let Some(last) = last.filter(|last| loops.last().is_some_and(|header| last < header)) {
                    pairs.entry(function.body()[last]).or_default().push(value);
                }
            }
            _ => {}
        }
    }
    if !pairs.is_empty() {
        // The builder then finds each of them again in its old place.
        rewrite_watching(
            &mut module.entry,
            b,
            |_, _| None,
            |r, half| {
                for &pair in pairs.get(&half).into_iter().flatten() {
                    r.copy(pair);
                }
            },
        );
    }
}
