//! Folds constants, merges equal instructions and removes dead code, across the whole entry function.
//!
//! The builder does all that as it goes, but inside a loop it cannot yet know which phis will turn out to be trivial. This
//! pass copies the finished function through it once more. It also has the rules that are too rare for the builder to
//! try at each instruction: those that narrow 64-bit arithmetic of which only one word is used.

use shaderlift_ir::{Builder, Module, Op, Rewriter, Type, Value, rewrite};

/// Simplifies the entry function.
pub fn simplify(module: &mut Module, b: &Builder) {
    rewrite(&mut module.entry, b, narrowed);
}

/// Compilers make 32-bit results with 64-bit instructions, and leave garbage in the word that does not count. That
/// garbage may be a lane mask, which would then seem to be used as a number.
fn narrowed(r: &Rewriter, value: Value) -> Option<Value> {
    let b = r.b;
    let inst = &r.old[value];
    match inst.op {
        Op::Shl if inst.ty == Type::I64 && b.known(r.arg(value, 1)) == Some(32) => {
            Some(b.pack(0, b.low(r.arg(value, 0))))
        }
        // The low word of a multiply-add.
        Op::Low => {
            let sum = Some(b.def(r.arg(value, 0))).filter(|sum| sum.op == Op::IAdd)?;
            let product = Some(b.def(sum.arg(0))).filter(|product| product.op == Op::Pack)?;
            matches!(b.def(product.arg(1)).op, Op::UMulHi | Op::SMulHi)
                .then(|| b.iadd(product.arg(0), b.low(sum.arg(1))))
        }
        _ => None,
    }
}
