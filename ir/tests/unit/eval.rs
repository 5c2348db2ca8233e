use super::*;
use crate::Comparison;

#[test]
fn native_arithmetic_gives_the_bits_of_the_software_one() {
    let mut random = fastrand::Rng::with_seed(21);
    let edges = [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, f32::INFINITY, f32::NAN, f32::MAX, f32::MIN_POSITIVE, 1e-42];
    let mut compared = 0;
    for round in 0..4000 {
        let operands = [(); 3].map(|()| match random.u8(..3) {
            0 => u64::from(edges[random.usize(..edges.len())].to_bits()),
            1 => u64::from((8.0 * random.f32() - 4.0).to_bits()),
            _ => u64::from(random.u32(..)),
        });
        for &op in Op::ALL {
            let comparison = Immediate::Comparison(Comparison::from_bits(round));
            let immediate = if op == Op::FCompare { comparison } else { Immediate::None };
            if let Some(native) = on_native_singles(op, immediate, operands) {
                assert_eq!(
                    Some(native),
                    on_floats::<Single>(op, Type::F32, immediate, operands),
                    "{op:?} {operands:x?}"
                );
                compared += 1;
            }
        }
        let integer = random.u64(..) >> random.u32(..64);
        let converted = |op: Op| evaluate(op, Type::F32, Immediate::None, Type::I64, [integer, 0, 0]);
        let in_software = |integer: i128| Some(from_integer(Type::F32, integer, Round::NearestTiesToEven));
        assert_eq!(converted(Op::UToF), in_software(integer.into()));
        assert_eq!(converted(Op::SToF), in_software((integer as i64).into()));
    }
    assert!(compared > 50_000);
}
