//! Where a task or mesh group stands in the guest's grid, which a host may have had to launch in rows.

use shaderlift_host::abi::root::staged;
use shaderlift_ir::{Builder, Immediate, Meshing, Module, Op, Space, System, Type, Value, Variable, rewrite};
use shaderlift_passes::staged::first_item_of_group;
use shaderlift_passes::support::words::{divide, root_address, root_word};

const AXES: [u8; 3] = [0, 1, 2];

pub(super) fn place_groups(module: &mut Module, b: &Builder) {
    let (ids, counts) = match module.meshing {
        _ if module.entry.ops().contains(Op::LoadPayload) && !module.entry.ops().contains(Op::LaunchMeshes) => {
            in_row(b)
        }
        meshing => in_guest_grid(b, matches!(meshing, Some(Meshing::Task { .. }))),
    };
    rewrite(&mut module.entry, b, |r, value| match r.old[value].immediate {
        Immediate::System(System::GroupId(axis)) => Some(ids[usize::from(axis)]),
        Immediate::System(System::GroupCount(axis)) => Some(counts[usize::from(axis)]),
        _ => None,
    });
}

/// A task launches its meshes in one row. Most meshes then need no count, which would cost them part of their payload.
fn in_row(b: &Builder) -> ([Value; 3], [Value; 3]) {
    ([b.system(System::GroupId(0)), b.i32(0), b.i32(0)], [b.system(System::GroupCount(0)), b.i32(1), b.i32(1)])
}

/// Returns the group's ID and the grid's size. A group past the grid's end exits here.
fn in_guest_grid(b: &Builder, is_task: bool) -> ([Value; 3], [Value; 3]) {
    let [ids, counts] = [0, 1].map(|_| b.variables(AXES.len()));
    for axis in AXES {
        b.set(ids.nth(axis.into()), b.system(System::GroupId(axis)));
        b.set(counts.nth(axis.into()), b.system(System::GroupCount(axis)));
    }
    b.when(b.ine(root_word(b, staged::GRID), 0), || {
        let arguments = root_address(b, staged::LAUNCH);
        let [width, height, depth] = [0, 4, 8].map(|offset: u32| {
            let indirect = || b.read(Space::Host, Type::I32, b.iadd(arguments, offset));
            b.branch(b.ine(arguments, 0), indirect, || root_word(b, staged::GRID + offset))
        });
        let (rest, x) = divide(b, first_item_of_group(b, b.i32(1)), b.umax(width, 1));
        let (z, y) = divide(b, rest, b.umax(height, 1));
        b.when(b.or(b.ieq(b.umin(width, height), 0), b.ule(depth, z)), || {
            let (op, zeros) = if is_task { (Op::LaunchMeshes, 1) } else { (Op::SetMeshSize, 2) };
            b.inst(op, Type::Void, Immediate::None, &[b.i32(0); 2][..zeros]);
            b.ret();
        });
        for (axis, (id, count)) in [(x, width), (y, height), (z, depth)].into_iter().enumerate() {
            b.set(ids.nth(axis), id);
            b.set(counts.nth(axis), count);
        }
    });
    let read = |first: Variable| AXES.map(|axis| b.get(first.nth(axis.into()), Type::I32));
    (read(ids), read(counts))
}
