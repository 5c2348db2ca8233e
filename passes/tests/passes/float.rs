//! The integer routines against the evaluator, whose arithmetic is LLVM's APFloat.

use shaderlift_host::reflection::Features;
use shaderlift_ir::*;
use shaderlift_passes::float::{keep_denormals, lower_rounding, soften_doubles, soften_halves, widen_halves};
use shaderlift_passes::{Error, Host, HostCaps};

use crate::machine::Machine;

const SAMPLES: u32 = 1024;
const FLOATS: [Type; 3] = [Type::F16, Type::F32, Type::F64];
const DIRECTED: [Rounding; 3] = [Rounding::Down, Rounding::Up, Rounding::Zero];

/// Favours the ends of the range, neighbouring exponents, and fractions that make ties.
fn sample(rng: &mut fastrand::Rng, ty: Type) -> u64 {
    let noise = match rng.u8(..5) {
        0 => [0, 1, u64::MAX][rng.usize(..3)],
        1 => rng.u64(..) << rng.u32(..64),
        2 => rng.u64(..) >> rng.u32(..64),
        _ => rng.u64(..),
    };
    if ty.is_int() {
        return noise & ty.mask();
    }
    let top = ty.exponent_mask() >> ty.fraction_bits();
    let near = |rng: &mut fastrand::Rng, centre: u64, spread: u64| {
        rng.u64(centre.saturating_sub(spread)..=top.min(centre + spread))
    };
    let exponent = match rng.u8(..8) {
        0 => near(rng, 0, 1),
        1 => near(rng, top, 1),
        2 => rng.u64(..=top),
        3 => near(rng, top / 2, 64),
        4 => near(rng, top / 4, 14),
        _ => near(rng, top / 2, 3),
    };
    (u64::from(rng.bool()) * ty.sign_bit()) | exponent << ty.fraction_bits() | noise & ((1 << ty.fraction_bits()) - 1)
}

fn arity(op: Op) -> usize {
    match op {
        Op::Fma => 3,
        Op::FAdd | Op::FSub | Op::FMul | Op::FMin | Op::FMax | Op::FCompare => 2,
        _ => 1,
    }
}

/// Lowers one instruction by `lower`, and compares it with the evaluator wherever the result is defined.
fn compare(op: Op, immediate: Immediate, from: Type, to: Type, lower: impl Fn(&mut Module, &Builder)) {
    let b = Builder::new();
    let record = b.zext(b.shl(b.system(System::LocalIndex), 5));
    let operand = |index: usize| {
        let bits = b.load(
            Space::Global,
            if from.bits() == 64 { Type::I64 } else { Type::I32 },
            b.iadd(record, 8 * index as u32),
        );
        if from.is_float() { b.float_from_bits(from, bits) } else { bits }
    };
    let result = b.inst(op, to, immediate, &(0..arity(op)).map(operand).collect::<Vec<_>>());
    let bits = match to {
        Type::Bool => b.bool_to_int(result),
        _ if to.is_float() => b.float_bits(result),
        _ => result,
    };
    b.store(Space::Global, b.iadd(record, 24), bits);
    let mut module = Module::new(Stage::Compute { size: [SAMPLES, 1, 1] }, 32);
    b.finish(&mut module.entry);
    let before = module.to_string();
    lower(&mut module, &b);
    assert_ne!(module.to_string(), before, "{op:?} {from:?} was left as it was");

    let mut rng = fastrand::Rng::with_seed(op as u64);
    let mut machine = Machine::default();
    let mut inputs: Vec<[u64; 3]> = (0..SAMPLES).map(|_| [(); 3].map(|()| sample(&mut rng, from))).collect();
    for [x, y, z] in inputs.iter_mut().step_by(4).filter(|_| op == Op::Fma) {
        *z = evaluate(Op::FMul, from, Immediate::None, from, [*x ^ from.sign_bit(), *y, 0]).unwrap();
    }
    for (at, input) in (0..).step_by(32).zip(&inputs) {
        machine.write(Space::Global, at, input.map(u64::to_le_bytes).as_flattened());
    }
    machine.run(&module);
    let is_nan = |bits: u64| to.is_float() && bits & (to.mask() >> 1) > to.exponent_mask();
    for (at, &input) in (24..).step_by(32).zip(&inputs) {
        let words = machine.words(Space::Global, at, 2);
        let want = evaluate(op, to, immediate, from, input).unwrap();
        let got = u64::from(words[0]) | u64::from(words[1]) << 32;
        let number = f64::from_bits(match from {
            Type::F16 => evaluate(Op::FConvert, Type::F64, Immediate::None, from, input).unwrap(),
            _ => input[0],
        });
        let is_out_of_range = match op {
            Op::FToS => number.is_nan() || number.abs() >= 2f64.powi(to.bits() as i32 - 1),
            Op::FToU => !(0.0..2f64.powi(to.bits() as i32)).contains(&number),
            _ => false,
        };
        let agrees = got == want || (is_nan(got) && is_nan(want)) || is_out_of_range;
        assert!(agrees, "{op:?} {immediate:?} {from:?} to {to:?} of {input:x?}: {got:#x}, not {want:#x}");
    }
}

#[test]
fn directed_rounding_is_exact() {
    let lower = |module: &mut Module, b: &Builder| {
        lower_rounding(module, b).unwrap();
        assert!(module.functions().all(|function| !function.has(Property::DirectedRounding)));
    };
    for immediate in DIRECTED.map(Immediate::from) {
        for ty in FLOATS {
            for op in [Op::FAdd, Op::FMul, Op::Fma] {
                compare(op, immediate, ty, ty, lower);
            }
            for (op, from) in
                [(Op::SToF, Type::I32), (Op::UToF, Type::I32), (Op::SToF, Type::I64), (Op::UToF, Type::I64)]
            {
                compare(op, immediate, from, ty, lower);
            }
        }
        for (from, to) in [(Type::F32, Type::F16), (Type::F64, Type::F32), (Type::F64, Type::F16)] {
            compare(Op::FConvert, immediate, from, to, lower);
        }
    }
}

fn check_softened(float: Type, others: [Type; 2], soften: fn(&mut Module, &Builder) -> Result<(), Error>) {
    use Op::*;
    let lower = |module: &mut Module, b: &Builder| {
        soften(module, b).unwrap();
        assert!(module.functions().all(|function| !function.makes(float)));
    };
    for op in [FAdd, FSub, FMul, Fma, FNeg, FAbs, FMin, FMax, FSat, FFlush, FFloor, FCeil, FTrunc, FRound, FRcp, FSqrt]
    {
        compare(op, Immediate::None, float, float, lower);
    }
    for bits in 1..15 {
        compare(FCompare, Immediate::Comparison(Comparison::from_bits(bits)), float, Type::Bool, lower);
    }
    for (into, out_of, types) in
        [(SToF, FToS, [Type::I32, Type::I64]), (UToF, FToU, [Type::I32, Type::I64]), (FConvert, FConvert, others)]
    {
        for ty in types {
            compare(into, Immediate::None, ty, float, lower);
            compare(out_of, Immediate::None, float, ty, lower);
        }
    }
}

#[test]
fn doubles_in_integers_are_exact() {
    check_softened(Type::F64, [Type::F16, Type::F32], soften_doubles);
}

#[test]
fn halves_in_integers_are_exact() {
    check_softened(Type::F16, [Type::F32, Type::F64], soften_halves);
}

#[test]
fn denormals_are_kept() {
    use Op::*;
    let lower = |module: &mut Module, b: &Builder| {
        module.exact_denormals = true;
        keep_denormals(module, b, &Host::new(&HostCaps::default(), &[])).unwrap();
    };
    for ty in [Type::F32, Type::F64] {
        for op in [FAdd, FSub, FMul, Fma, FMin, FMax, FSat, FFloor, FCeil] {
            compare(op, Immediate::None, ty, ty, lower);
        }
        compare(FCompare, Immediate::Comparison(Comparison::Lt), ty, Type::Bool, lower);
    }
}

/// Makes a module run as on a host that flushes each half that it converts, and that has no other arithmetic on halves.
fn flush_halves(module: &mut Module, b: &Builder) {
    let flush = |number: Value| if b.ty(number) == Type::F16 { b.fflush(number) } else { number };
    for function in module.functions_mut() {
        rewrite(function, b, |r, value| {
            let inst = &r.old[value];
            let takes_half = r.old.operands(value).iter().any(|&operand| r.old.ty(operand) == Type::F16);
            let only_moves_bits = matches!(inst.op, Op::HalfBits | Op::Call | Op::Select);
            assert!(!takes_half || only_moves_bits || inst.op == Op::FConvert, "{:?} is left", inst.op);
            (inst.op == Op::FConvert)
                .then(|| flush(b.inst(inst.op, inst.ty, inst.immediate, &[flush(r.arg(value, 0))])))
        });
    }
}

#[test]
fn halves_in_singles_are_exact_on_a_host_that_flushes_them() {
    use Op::*;
    let host = HostCaps { features: HostCaps::default().features - Features::FLOAT16_DENORMALS, ..HostCaps::default() };
    let lower = |module: &mut Module, b: &Builder| {
        widen_halves(module, b, &host).unwrap();
        flush_halves(module, b);
    };
    for op in [FAdd, FSub, FMul, Fma, FNeg, FAbs, FMin, FMax, FSat, FFloor, FCeil, FRcp, FSqrt] {
        compare(op, Immediate::None, Type::F16, Type::F16, lower);
    }
    compare(FCompare, Immediate::Comparison(Comparison::Lt), Type::F16, Type::Bool, lower);
    for other in [Type::F32, Type::F64] {
        compare(FConvert, Immediate::None, Type::F16, other, lower);
        compare(FConvert, Immediate::None, other, Type::F16, lower);
    }
}
