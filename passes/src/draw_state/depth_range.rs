//! Converts the guest's clip-space depth to the host's range.
//!
//! Hosts clip depth from 0 to w. Where the root block says that the guest clips from -w, z becomes (z + w) / 2, which
//! maps the one range onto the other. The choice is made at run time, so one shader serves both.
//!
//! A shader may write z and w in either order, and more than once. So the converted z is written after each run of
//! such writes to one vertex, from the latest values of both.

use shaderlift_host::abi::root;
use shaderlift_ir::{
    Builder, Function, Immediate, Inst, Module, Op, Slot, Space, Stage, Type, Value, rewrite, splice_and_share,
};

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
    let runs = write_runs(&module.entry, op);
    let write_z = |vertex: &[Value], [z, w]: [Value; 2]| {
        let z = b.select(b.ine(root_word(b, root::DEPTH_RANGE), 0), b.fmul(b.fadd(z, w), 0.5), z);
        b.inst(op, Type::Void, Immediate::Slot(Z), &[vertex, &[z]].concat())
    };
    let mut run_ends = runs.iter().filter_map(|run| run.writes.last().copied().zip(Some(run))).peekable();

    // Nearly every run writes both. Then none needs what an earlier one wrote, and the function need not be copied.
    if runs.iter().all(|run| run.latest.iter().all(Option::is_some)) {
        let is_site =
            |(run, write): &(&Run, Value)| module.entry[*write].slot() == Some(Z) || run.writes.last() == Some(write);
        let writes = runs.iter().flat_map(|run| run.writes.iter().map(move |&write| (run, write)));
        let sites: Vec<Value> = writes.filter(is_site).map(|(_, write)| write).collect();
        return splice_and_share(&mut module.entry, b, &sites, |write| {
            let Some((_, run)) = run_ends.next_if(|&(last, _)| last == write) else { return write };
            let last = b.def(write);
            if last.slot() == Some(W) {
                b.inst(op, Type::Void, last.immediate, last.args());
            }
            write_z(vertex_of(&last), run.latest.map(|word| b.cast(word.expect("the run writes both"), Type::F32)))
        });
    }
    let outputs = TrackedOutputs::new(b, vec![Z, W]);
    rewrite(&mut module.entry, b, |r, value| {
        let inst = &r.old[value];
        let slot = inst.slot().filter(|slot| inst.op == op && matches!(*slot, Z | W))?;
        let mut operands: Vec<Value> = r.args(value);
        let word = operands.pop()?;
        outputs.set(slot, word);
        if run_ends.next_if(|&(last, _)| last == value).is_some() {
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

/// Writes of one vertex's z and w, with no control flow and no emitted vertex between them.
#[derive(Default)]
struct Run {
    writes: Vec<Value>,
    /// What the run last writes to z, and to w.
    latest: [Option<Value>; 2],
}

fn write_runs(function: &Function, op: Op) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    let mut open_vertex = None;
    for &value in function.outline() {
        let inst = &function[value];
        if inst.op == op && matches!(inst.slot(), Some(Z | W)) {
            if open_vertex.replace(vertex_of(inst)) != Some(vertex_of(inst)) {
                runs.push(Run::default());
            }
            let run = runs.last_mut().expect("a run is open");
            run.writes.push(value);
            run.latest[usize::from(inst.slot() == Some(W))] = inst.args().last().copied();
        } else if inst.op.is_control() || inst.op == Op::EmitVertex {
            open_vertex = None;
        }
    }
    runs
}

/// The operands of a write that name its vertex. There is none but in a mesh shader.
fn vertex_of(write: &Inst) -> &[Value] {
    write.args().split_last().map_or(&[], |(_, vertex)| vertex)
}
