//! Converts the guest's clip-space depth to the host's range.
//!
//! Hosts clip depth from 0 to w. Where the root block says that the guest clips from -w, z becomes (z + w) / 2, which
//! maps the one range onto the other. The choice is made at run time, so one shader serves both.
//!
//! A shader may write z and w in either order, and more than once. So the converted z is written after each run of
//! such writes to one vertex, from the latest values of both.

use shaderlift_host::abi::root;
use shaderlift_ir::{Builder, Function, Immediate, Module, Op, Slot, Space, Stage, Type, Value, rewrite, splice};

use crate::support::epilogue::TrackedOutputs;
use crate::support::words::root_word;

const Z: Slot = Slot::Position(2);
const W: Slot = Slot::Position(3);

pub(super) fn convert_depth(module: &mut Module, b: &Builder) {
    let op = match module.stage {
        Stage::Vertex | Stage::TessEval(_) | Stage::Geometry(_) => Op::Output,
        Stage::Compute { .. } if module.meshing.is_some() => Op::VertexOutput,
        _ => return,
    };
    let function = &module.entry;
    let is_write = |value: &Value| function[*value].op == op && matches!(function[*value].slot(), Some(Z | W));
    let writes: Vec<Value> = function.outline().iter().copied().filter(is_write).collect();
    if writes.is_empty() {
        return;
    }
    let mut last_writes = last_writes(function, op);
    let write_z = |vertex: &[Value], [z, w]: [Value; 2]| {
        let z = b.select(b.ine(root_word(b, root::DEPTH_RANGE), 0), b.fmul(b.fadd(z, w), 0.5), z);
        b.inst(op, Type::Void, Immediate::Slot(Z), &[vertex, &[z]].concat())
    };
    // Nearly every vertex shader writes the two together and once, and is not worth copying for that.
    if let ([first, last], [_]) = (&writes[..], &last_writes[..])
        && op == Op::Output
        && function[*first].slot() != function[*last].slot()
    {
        let mut both = [*first, *last].map(|write| function[write]);
        both.sort_by_key(|write| write.slot());
        return splice(&mut module.entry, b, &writes, |write| {
            if b.def(write).slot() == Some(W) {
                b.output(W, both[1].arg(0));
            }
            if write == *last { write_z(&[], both.map(|it| b.cast(it.arg(0), Type::F32))) } else { write }
        });
    }
    let outputs = TrackedOutputs::new(b, vec![Z, W]);
    rewrite(&mut module.entry, b, |r, value| {
        let inst = &r.old[value];
        let slot = inst.slot().filter(|slot| inst.op == op && matches!(*slot, Z | W))?;
        let mut operands: Vec<Value> = inst.args().iter().map(|&operand| r.value(operand)).collect();
        let word = operands.pop()?;
        outputs.set(slot, word);
        if last_writes.pop_if(|last| *last == value).is_some() {
            write_z(&operands, [Z, W].map(|slot| outputs.get(slot, Type::F32)));
        }
        (slot == Z).then_some(word)
    });
}

/// The guest's z, if a value is one that this pass made of it, and else the value itself.
pub fn unconverted(function: &Function, value: Value) -> Value {
    let is_range = |word: &Value| {
        function[*word].space() == Some(Space::Root)
            && function.constant(function[*word].arg(0)) == Some(root::DEPTH_RANGE.into())
    };
    match (function[value].op, function.operands(value)) {
        (Op::Select, &[condition, _, z]) if function.operands(condition).first().is_some_and(is_range) => {
            function.uncast(z)
        }
        _ => value,
    }
}

/// Backwards: each write of z or w that no other of the same vertex follows straight away.
fn last_writes(function: &Function, op: Op) -> Vec<Value> {
    let mut writes = Vec::new();
    let mut next = None;
    for &value in function.outline().iter().rev() {
        let inst = &function[value];
        if inst.op == op && matches!(inst.slot(), Some(Z | W)) {
            let vertex = inst.args().split_last().map(|(_, vertex)| vertex);
            writes.extend((std::mem::replace(&mut next, vertex) != vertex).then_some(value));
        } else if inst.op.is_control() || inst.op == Op::EmitVertex {
            next = None;
        }
    }
    writes
}
