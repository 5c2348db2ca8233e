//! Runs each quad of a fragment shader as a warp of its own, for a host without maximal reconvergence.
//!
//! Such a host does not promise which lanes of a subgroup run together under a branch. It does keep a quad together
//! wherever the whole quad takes one way, since derivatives rest on that. So if lanes cross only where the whole warp
//! takes one way, each crossing can be made within the quad:
//!
//! ```text
//! %any = vote_any %c      =>      %pair = or %c, (quad_swap<1> %c)
//!                                 %any = or %pair, (quad_swap<2> %pair)
//! ```
//!
//! That is exact, because a guest may also launch a warp that holds just one quad.

use shaderlift_ir::{Builder, Immediate, LaneUse, Module, Op, Rewriter, System, Type, Value, rewrite};

const QUAD_LANES: u8 = 4;

/// Makes each crossing within its quad. The entry function must hold every crossing, and no warp barrier.
pub fn run_quads_as_warps(module: &mut Module, b: &Builder) {
    for function in module.functions_mut() {
        rewrite(function, b, within_quad);
    }
    module.lane_use = LaneUse::Quad;
    module.needs_reconvergence = false;
}

fn within_quad(r: &Rewriter, value: Value) -> Option<Value> {
    let b = r.b;
    let inst = &r.old[value];
    let lane = || b.system(System::QuadLane);
    let or_across = |own: Value| {
        let of_pair = b.or(own, b.quad_swap(own, 1));
        b.or(of_pair, b.quad_swap(of_pair, 2))
    };
    Some(match (inst.op, inst.immediate) {
        (Op::VoteAny, _) => b.ine(or_across(b.bool_to_int(r.arg(value, 0))), 0),
        (Op::VoteAll, _) => b.ieq(or_across(b.bool_to_int(b.not(r.arg(value, 0)))), 0),
        (Op::Ballot, _) => {
            let mask = or_across(b.shl(b.bool_to_int(r.arg(value, 0)), lane()));
            if inst.ty == Type::I64 { b.zext(mask) } else { mask }
        }
        (Op::ReadFirst, _) => b.quad_broadcast(r.arg(value, 0), 0),
        (Op::Shuffle, _) => {
            let source = b.and(r.arg(value, 1), u32::from(QUAD_LANES - 1));
            let mut found = b.quad_broadcast(r.arg(value, 0), 0);
            for other in 1..QUAD_LANES {
                found = b.select(b.ieq(source, u32::from(other)), b.quad_broadcast(r.arg(value, 0), other), found);
            }
            found
        }
        (Op::LaneBit, _) => b.ine(b.and(b.shr_u(r.arg(value, 0), lane()), 1), 0),
        (_, Immediate::System(System::Lane)) => lane(),
        (_, Immediate::System(System::Warp)) => b.i32(0),
        _ => return None,
    })
}
