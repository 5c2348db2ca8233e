//! Puts a fine derivative back together.
//!
//! The guest has no such instruction, so its compilers subtract two permutations of the quad. Each of those takes two
//! broadcasts and a select on a host, which can take the whole difference in one step:
//!
//! ```text
//! v_mov_b32 v1, v0 quad_perm:[0,0,2,2]
//! v_sub_f32 v1, v0, v1 quad_perm:[1,1,3,3]      =>      %v1 = deriv_x %v0
//! ```
//!
//! It must follow `separate_lanes`, which removes the tests of EXEC from the permutations. A coarse derivative stays as it
//! is, since a host may take that along either row.

use rustc_hash::FxHashMap;
use shaderlift_ir::{Builder, Function, Immediate, Module, Op, Stage, System, Type, Value, splice};

/// The lane of the quad that each lane reads.
type Sources = [usize; 4];

/// The operation that subtracts the second permutation from the first.
const DERIVATIVES: [(Op, [Sources; 2]); 2] =
    [(Op::DerivX, [[1, 1, 3, 3], [0, 0, 2, 2]]), (Op::DerivY, [[2, 3, 2, 3], [0, 1, 0, 1]])];

pub(crate) fn recover_derivatives(module: &mut Module, b: &Builder) {
    let function = &module.entry;
    // A host's derivative makes no promise about denormals.
    if !matches!(module.stage, Stage::Fragment(_))
        || module.exact_denormals
        || !function.ops().contains(Op::QuadBroadcast)
    {
        return;
    }
    // The permutations since the last branch, each with the value that it permutes. The same lanes ran all of them.
    let mut permutations = FxHashMap::<Value, (Value, Sources)>::default();
    let mut found = Vec::new();
    for &value in function.body() {
        let inst = &function[value];
        let operands = |first: usize| {
            let [left, right] = [first, first + 1].map(|index| permutations.get(&function.uncast(inst.arg(index))));
            let (&(permuted, left), &(other, right)) = left.zip(right)?;
            (permuted == other).then_some((permuted, [left, right]))
        };
        match inst.op {
            op if op.is_control() => permutations.clear(),
            Op::QuadBroadcast => _ = permutations.insert(value, (inst.arg(0), [inst.index(); 4])),
            Op::Select
                if let Some((bit, (permuted, arms))) = tested_lane_bit(function, inst.arg(0)).zip(operands(1)) =>
            {
                let sources = std::array::from_fn(|lane| arms[usize::from(lane & bit != 0)][lane]);
                permutations.insert(value, (permuted, sources));
            }
            Op::FSub if inst.ty == Type::F32 && inst.immediate.is_none() => {
                let Some((permuted, pair)) = operands(0) else { continue };
                found
                    .extend(DERIVATIVES.iter().find(|(_, known)| *known == pair).map(|&(op, _)| (value, op, permuted)));
            }
            _ => {}
        }
    }
    let sites: Vec<Value> = found.iter().map(|&(site, ..)| site).collect();
    let mut found = found.into_iter();
    splice(&mut module.entry, b, &sites, |site| {
        found.next().map_or(site, |(_, op, of)| b.inst(op, Type::F32, Immediate::None, &[b.cast(of, Type::F32)]))
    });
}

/// The bit of its number in the quad that a lane must lack for this condition to hold.
fn tested_lane_bit(function: &Function, condition: Value) -> Option<usize> {
    let test =
        Some(&function[condition]).filter(|test| test.op == Op::IEq && function.constant(test.arg(1)) == Some(0))?;
    let masked = Some(&function[test.arg(0)]).filter(|masked| masked.op == Op::And)?;
    let is_of_lane = function[masked.arg(0)].immediate == Immediate::System(System::QuadLane);
    function.constant(masked.arg(1)).filter(|_| is_of_lane).map(|bit| bit as usize)
}
