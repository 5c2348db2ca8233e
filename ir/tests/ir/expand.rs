//! The operations that the builder expands.

use shaderlift_ir::interpreter::{Environment, Interpreter, Trap};
use shaderlift_ir::{Builder, Comparison, Module, Op, Rounding, Space, Stage, Type, Value};

/// Memory that holds two numbers, and counts the stores of `true`.
struct Operands([u32; 2], usize);

impl Environment for Operands {
    fn load(&mut self, _: Space, address: u64, bytes: &mut [u8]) -> Result<(), Trap> {
        bytes.copy_from_slice(&self.0[address as usize / 4].to_le_bytes());
        Ok(())
    }

    fn store(&mut self, _: Space, _: u64, bytes: &[u8]) -> Result<(), Trap> {
        self.1 += usize::from(bytes[0]);
        Ok(())
    }
}

#[test]
fn a_flushed_comparison_equals_one_of_flushed_operands() {
    let magnitudes = [0, 1, 0x7f_ffff, 0x80_0000, 0x3f80_0000, 0x7f80_0000, 0x7fc0_0000];
    let numbers = magnitudes.map(|bits: u32| [bits, bits | 1 << 31]).concat();
    for pair in numbers.iter().flat_map(|&first| numbers.iter().map(move |&second| [first, second])) {
        let b = Builder::new();
        let mut module = Module::new(Stage::Compute { size: [1; 3] }, 32);
        let forms = |at: u32| [b.read(Space::Root, Type::F32, 4 * at), b.constant(Type::F32, pair[at as usize].into())];
        for (first, second) in forms(0).into_iter().flat_map(|first| forms(1).map(|second| (first, second))) {
            for comparison in (0..16).map(Comparison::from_bits) {
                let wanted = b.fcompare(comparison, b.fflush(first), b.fflush(second));
                let agrees = b.not(b.xor(wanted, b.fcompare_flushed(comparison, first, second)));
                b.store(Space::Buffer(0), 0, b.bool_to_int(agrees));
            }
        }
        b.finish(&mut module.entry);
        let mut operands = Operands(pair, 0);
        Interpreter::new(&module, 10_000).dispatch([1; 3], &mut operands).unwrap();
        assert_eq!(operands.1, 4 * 16, "{pair:x?}");
    }
}

/// Chains of the operations that ranges are known of, on the numbers at which they change their behaviour.
#[test]
fn a_float_stays_in_its_range() {
    let magnitudes = [0.0, 1e-40, f32::MIN_POSITIVE, 1e-20, 0.25, 1.0, 255.0, 3e9, f32::MAX, f32::INFINITY, f32::NAN];
    let numbers = magnitudes.map(|number| [number, -number]).concat();
    let step = |b: &Builder, kind: usize, x: Value, k: f32| {
        let k = b.constant(Type::F32, k.to_bits().into());
        match kind {
            0 => b.fadd(x, k),
            1 => b.fmul(x, k),
            2 => b.fmin(x, k),
            3 => b.fmax(x, k),
            4 => b.fma(x, x, k),
            5 => b.select(b.fcompare(Comparison::Lt, x, k), k, x),
            6 => b.fneg(x),
            7 => b.fabs(x),
            8 => b.fsat(x),
            9 => b.ffloor(x),
            10 => b.fflush(x),
            11 => b.fmul(b.fsat(x), b.fmin(b.fabs(x), k)),
            12 => {
                let divisor = b.int_to_float(Type::F32, false, b.float_bits(x), Rounding::Nearest);
                b.cast(b.isub(b.float_bits(b.frcp(divisor)), 8), Type::F32)
            }
            _ => b.int_to_float(
                Type::F32,
                kind >= 15,
                b.shr_u(b.float_bits(x), 16 * (kind as u32 % 2)),
                Rounding::Nearest,
            ),
        }
    };
    let b = Builder::new();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut bounded = 0;
    for _ in 0..4000 {
        b.clear();
        let chain: Vec<(usize, f32)> = (0..3).map(|_| (rng.usize(..17), numbers[rng.usize(..numbers.len())])).collect();
        let apply = |first: Value| chain.iter().fold(first, |x, &(kind, k)| step(&b, kind, x, k));
        let range = b.float_range(apply(b.read(Space::Root, Type::F32, 0)));
        bounded += usize::from(range.min.is_finite() && range.max.is_finite());
        for input in &numbers {
            // On a constant the builder evaluates the chain.
            let result = apply(b.constant(Type::F32, input.to_bits().into()));
            let result = f32::from_bits(b.known(result).unwrap() as u32);
            let is_inside = if result.is_nan() { range.may_be_nan } else { (range.min..=range.max).contains(&result) };
            assert!(is_inside && (range.may_be_denormal || !result.is_subnormal()), "{chain:?} of {input}: {range:?}");
        }
    }
    assert!(bounded > 500, "only {bounded} ranges said anything");
}

#[test]
fn a_conversion_guards_only_the_cases_that_can_arise() {
    let b = Builder::new();
    let unknown = b.read(Space::Root, Type::F32, 0);
    let guard = |number: Value| b.op(b.saturating_to_int(Type::I32, true, number));
    assert_eq!(guard(b.fmul(b.fsat(unknown), 255.0)), Op::FToS);
    assert_eq!(guard(b.fmul(b.fsat(unknown), 3e9)), Op::Select);
    assert_eq!(guard(b.fmin(unknown, 255.0)), Op::FToS);
    assert_eq!(guard(unknown), Op::Select);
}
