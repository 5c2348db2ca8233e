//! Applies the alpha test, and trims the outputs for blending with two sources.
//!
//! The alpha test runs wherever the fragment shader ends, so it sees the last alpha that was written. The root block
//! holds the reference and the outcomes that fail, so one shader serves every comparison. A fragment that fails is
//! demoted.
//!
//! With two sources, the first two colours both feed target 0. No other target exists, so later colours are dropped.

use shaderlift_host::abi::root;
use shaderlift_ir::{Builder, Comparison, Module, Slot, Space, Type, rewrite};

use crate::support::epilogue::{TrackedOutputs, append_epilogue};
use crate::support::words::root_word;

const ALPHA: Slot = Slot::Color(3);

/// Discards by the first colour's alpha, which is 1 unless it is written.
pub(super) fn test_alpha(module: &mut Module, b: &Builder) {
    let outputs = TrackedOutputs::new(b, vec![ALPHA]);
    outputs.set(ALPHA, b.float(Type::F32, 1.0));
    let test = || {
        let alpha = outputs.get(ALPHA, Type::F32);
        let reference = b.read(Space::Root, Type::F32, root::ALPHA_REFERENCE);
        let outcome = [Comparison::Lt, Comparison::Eq, Comparison::Gt]
            .into_iter()
            .fold(b.i32(Comparison::Unordered as u32), |rest, it| {
                b.select(b.fcompare(it, alpha, reference), it as u32, rest)
            });
        b.when(b.ine(b.and(root_word(b, root::ALPHA_FAILS), outcome), 0), || _ = b.demote());
    };
    append_epilogue(&mut module.entry, b, None, |r, value| outputs.observe(r, value), test);
}

/// With two sources there is one target, and both have its class.
pub(super) fn keep_two_sources(module: &mut Module, b: &Builder) {
    let class = module.target_classes.first().copied().unwrap_or_default();
    module.target_classes = vec![class; 2];
    rewrite(&mut module.entry, b, |r, value| matches!(r.old[value].slot(), Some(Slot::Color(8..))).then(|| b.i32(0)));
}
