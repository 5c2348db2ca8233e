//! Every scalar instruction at every type, on edge values, against the IR's own evaluator.

use shaderlift_ir::Type::{self, Bool, F16, F32, F64, I32, I64};
use shaderlift_ir::{Builder, Comparison, Immediate, Op, System, Value, evaluate};

use super::{DATA, On, dispatch, kernel};

const VALUES: usize = 16;
/// Each pair of values, with a third that varies too.
const THREADS: usize = VALUES * VALUES;
const TYPES: [Type; 5] = [I32, I64, F16, F32, F64];

struct Row {
    op: Op,
    immediate: Immediate,
    operands: Vec<Type>,
    result: Type,
}

fn rows() -> Vec<Row> {
    use Op::*;
    let mut rows = Vec::new();
    let mut add = |ops: &[Op], operands: &[Type], result: Type| {
        rows.extend(ops.iter().map(|&op| Row { op, immediate: Immediate::None, operands: operands.into(), result }));
    };
    for int in [I32, I64] {
        add(&[IAdd, ISub, IMul, UMin, UMax, SMin, SMax, And, Or, Xor], &[int, int], int);
        add(&[SAbs, Not], &[int], int);
        add(&[Shl, ShrU, ShrS], &[int, I32], int);
        add(&[IEq, INe, ULt, ULe, SLt, SLe], &[int, int], Bool);
        add(&[Select], &[Bool, int, int], int);
        for float in [F16, F32, F64] {
            add(&[SToF, UToF], &[int], float);
            add(&[FToS, FToU], &[float], int);
        }
    }
    for float in [F16, F32, F64] {
        add(&[FAdd, FSub, FMul, FMin, FMax], &[float, float], float);
        add(&[FNeg, FAbs, FSat, FFlush, FFloor, FCeil, FTrunc, FRound, FRcp, FRsq, FSqrt], &[float], float);
        add(&[Fma], &[float; 3], float);
        add(&[Select], &[Bool, float, float], float);
        for to in [F16, F32, F64].into_iter().filter(|to| *to != float) {
            add(&[FConvert], &[float], to);
        }
    }
    add(&[UMulHi, SMulHi, UDiv], &[I32, I32], I32);
    add(&[BitCount, BitReverse, FindMsb, FindLsb], &[I32], I32);
    add(&[ExtractU, ExtractS], &[I32; 3], I32);
    add(&[ZExt, SExt], &[I32], I64);
    add(&[Low, High], &[I64], I32);
    add(&[Pack], &[I32, I32], I64);
    add(&[And, Or, Xor], &[Bool, Bool], Bool);
    add(&[Not], &[Bool], Bool);
    add(&[FExp2, FLog2, FSin, FCos], &[F32], F32);
    for (float, bits) in [F16, F32, F64].into_iter().flat_map(|float| (1..15).map(move |bits| (float, bits))) {
        let immediate = Immediate::Comparison(Comparison::from_bits(bits));
        rows.push(Row { op: FCompare, immediate, operands: vec![float; 2], result: Bool });
    }
    rows
}

fn edge_value(ty: Type, index: usize) -> u64 {
    let floats = [
        0.0,
        -0.0,
        1.0,
        -1.0,
        0.5,
        -0.5,
        1.5,
        2.5,
        -2.5,
        0.1,
        3.75,
        1000.25,
        -60000.0,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::NAN,
    ];
    let sign = ty.sign_bit();
    let integers = [0, 1, 2, 7, 31, 32, 33, 63, 64, 0xffff, 0x0123_4567_89ab_cdef, sign - 1, sign, sign + 1, !1, !0];
    match ty {
        Bool => edge_value(I32, index) & 1,
        // Halves of an integer at the limits of 32 and of 53 bits.
        F64 if index == 10 => 2147483648.5f64.to_bits(),
        F64 if index == 11 => (-4503599627370495.5f64).to_bits(),
        F64 if index == 12 => 4503599627370497f64.to_bits(),
        F64 => floats[index].to_bits(),
        F16 | F32 => evaluate(Op::FConvert, ty, Immediate::None, F64, [floats[index].to_bits(), 0, 0]).unwrap(),
        _ => integers[index] & ty.mask(),
    }
}

/// Which edge value an operand takes in a thread.
fn pick(thread: usize, operand: usize) -> usize {
    [thread, thread / VALUES, thread + 5 * (thread / VALUES)][operand] % VALUES
}

/// Keeps an operand within what its instruction defines, as an AND and then an OR.
fn limits(op: Op, operand: usize) -> (u32, u32) {
    match (op, operand) {
        (Op::UDiv, 1) => (!0, 2),
        (Op::ExtractU | Op::ExtractS, 1 | 2) => (15, 0),
        _ => (!0, 0),
    }
}

fn as_f64(ty: Type, bits: u64) -> f64 {
    f64::from_bits(evaluate(Op::FConvert, F64, Immediate::None, ty, [bits, 0, 0]).unwrap())
}

fn is_allowed(row: &Row, operands: [u64; 3], got: u64) -> bool {
    let want = evaluate(row.op, row.result, row.immediate, row.operands[0], operands).unwrap();
    if let Op::FToS | Op::FToU = row.op {
        let number = as_f64(row.operands[0], operands[0]);
        let limit = 2f64.powi(row.result.bits() as i32);
        let defined = if row.op == Op::FToU { -0.9..limit } else { -limit / 2.0..limit / 2.0 };
        return got == want || !defined.contains(&number);
    }
    if got == want || !row.result.is_float() {
        return got == want;
    }
    let got = as_f64(row.result, got);
    let want = as_f64(row.result, want);
    match row.op {
        _ if want.is_nan() => got.is_nan(),
        Op::FMin | Op::FMax | Op::FSat => got == want,
        Op::FSin | Op::FCos => (got - want).abs() < 1e-3,
        Op::FRcp | Op::FRsq | Op::FSqrt | Op::FExp2 | Op::FLog2 => {
            (got - want).abs() <= want.abs() * if row.result == F16 { 2e-3 } else { 1e-6 }
        }
        _ => false,
    }
}

fn load(b: &Builder, ty: Type, operand: usize) -> Value {
    let table = TYPES.iter().position(|known| *known == if ty == Bool { I32 } else { ty }).unwrap();
    let offset = b.iadd(b.imul(b.system(System::LocalIndex), 8), (8 * THREADS * (3 * table + operand)) as u32);
    let bits = b.load(DATA, if ty.bits() == 64 { I64 } else { I32 }, offset);
    match ty {
        Bool => b.ine(b.and(bits, 1), 0),
        I32 | I64 => bits,
        _ => b.float_from_bits(ty, bits),
    }
}

fn check(on: On, keep: impl Fn(&Row) -> bool) {
    let rows: Vec<Row> = rows().into_iter().filter(keep).collect();
    let tables = TYPES.into_iter().flat_map(|ty| (0..3).map(move |operand| (ty, operand)));
    let inputs: Vec<u64> = tables
        .flat_map(|(ty, operand)| (0..THREADS).map(move |thread| edge_value(ty, pick(thread, operand))))
        .collect();
    let module = kernel(THREADS as u32, |b, _| {
        for (number, row) in rows.iter().enumerate() {
            let limited = |(operand, &ty): (usize, &Type)| match (load(b, ty, operand), limits(row.op, operand)) {
                (value, (and, or)) if ty == I32 => b.or(b.and(value, and), or),
                (value, _) => value,
            };
            let operands: Vec<Value> = row.operands.iter().enumerate().map(limited).collect();
            let result = b.inst(row.op, row.result, row.immediate, &operands);
            let bits = match row.result {
                Bool => b.bool_to_int(result),
                I32 | I64 => result,
                _ => b.float_bits(result),
            };
            b.store(
                DATA,
                b.iadd(b.imul(b.system(System::LocalIndex), 8), (8 * (inputs.len() + number * THREADS)) as u32),
                bits,
            );
        }
    });
    let mut data: Vec<u32> = inputs.iter().flat_map(|bits| [*bits as u32, (bits >> 32) as u32]).collect();
    data.resize(2 * (inputs.len() + rows.len() * THREADS), 0);
    let results = dispatch(on, &module, [1; 3], &data);
    let mut faults = Vec::new();
    for (row, results) in rows.iter().zip(results[2 * inputs.len()..].chunks(2 * THREADS)) {
        let fault = results.chunks(2).enumerate().find_map(|(thread, words)| {
            let operand = |operand: usize| {
                let ty = *row.operands.get(operand)?;
                let (and, or) = limits(row.op, operand);
                let bits = edge_value(ty, pick(thread, operand));
                Some(if ty == I32 { bits & u64::from(and) | u64::from(or) } else { bits })
            };
            let operands = [0, 1, 2].map(|index| operand(index).unwrap_or(0));
            let got = u64::from(words[0]) | u64::from(words[1]) << 32;
            let name = format!("{:?} {:?} {:?} -> {:?}", row.op, row.immediate, row.operands, row.result);
            (!is_allowed(row, operands, got)).then(|| format!("{name} of {operands:x?} gave {got:#x}"))
        });
        faults.extend(fault);
    }
    assert!(faults.is_empty(), "on {on:?}:\n{}", faults.join("\n"));
}

#[test]
fn on_vulkan() {
    // lavapipe rounds this one twice, so a pass keeps it from there.
    check(On::Vulkan, |row| (row.op, row.result) != (Op::Fma, F16));
}

#[test]
fn as_msl() {
    check(On::Metal, |_| true);
}
