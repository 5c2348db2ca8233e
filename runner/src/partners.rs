//! Shaders of the runner's own, which complete the pipeline of a draw that has only one program.
//!
//! | The case has | Vulkan gets | Metal gets |
//! | --- | --- | --- |
//! | a fragment program | a vertex shader that reads each vertex's record from a constant bank | the same |
//! | a vertex program | a geometry shader that draws each row of each record as a point, and a fragment shader | nothing |
//!
//! The stand-in for Metal hands a vertex function's outputs to the runner, and the interpreter needs no partner at all.
//! Either way the case's own shader runs exactly as its library holds it.

use shaderlift_backend::legalize;
use shaderlift_compiler::{Options, PassMonitor, Target};
use shaderlift_host::abi::{self, row};
use shaderlift_host::reflection::{Builtins, Isa, Reflection, Stage as HostStage};
use shaderlift_ir::{
    Builder, Class, Geometry, Immediate, Interpolation, Module, Op, Primitive, Rounding, Slot, Space, Stage, System,
    Type,
};
use shaderlift_passes::reflect;
use shaderlift_passes::support::epilogue::{default_bits, row_of, slots_in_row};

use crate::case::{Case, CaseProgram, Draw, Topology};
use crate::error::{Error, Result};
use crate::software::record::Record;
use crate::workload::Shader;

const ROW_BYTES: usize = 16;

/// The shaders that a case lacks. `shaders` are its own.
pub(crate) fn shaders(case: &Case, shaders: &[Shader], target: Target) -> Result<Vec<Shader>> {
    let (Some(draw), [Shader { reflection, .. }]) = (&case.draw, shaders) else { return Ok(Vec::new()) };
    let modules = match reflection.stage {
        HostStage::Fragment => vec![feed_fragments(reflection, draw)?],
        HostStage::Vertex if target == Target::Spirv => vec![draw_records(reflection, draw.count), pass_colour_on()],
        _ => Vec::new(),
    };
    modules.into_iter().map(|module| emit(module, case.isa, &Options::default(), target)).collect()
}

/// What a partner of `reflection`'s stage has bound.
pub(crate) fn state(case: &Case, reflection: &Reflection) -> CaseProgram {
    let mut program = CaseProgram::new(reflection.stage);
    if let (Some(draw), HostStage::Vertex) = (&case.draw, reflection.stage) {
        program.set_bank(0, Record::to_pixels(&Record::of_attributes(draw)));
    }
    program
}

/// Fills in the rows of a vertex program's records that [`draw_records`] leaves out, which have their defaults.
pub(crate) fn complete_records(pixels: &mut [u8], vertex: &Reflection) {
    let defaults = Record::to_pixels(&[Record::default()]);
    let drawn = written_rows(vertex);
    for record in pixels.chunks_mut(Record::BYTES) {
        for (row, (own, default)) in (0..).zip(record.chunks_mut(ROW_BYTES).zip(defaults.chunks(ROW_BYTES))) {
            if !drawn.contains(&row) {
                own.copy_from_slice(default);
            }
        }
    }
}

/// Writes a target's code for a module that has been through the shared passes.
pub(crate) fn emit(module: Module, isa: Isa, options: &Options, target: Target) -> Result<Shader> {
    let backend = target.backend();
    let emitted = reflect(&module, isa, options).and_then(|mut reflection| {
        let legal = legalize(backend, &module, &Builder::new(), options, &mut reflection, &mut PassMonitor::default())?;
        let code = backend.emitter().emit(&legal, options, &mut reflection)?.to_vec();
        Ok((code, reflection))
    });
    let (code, reflection) = emitted.map_err(|why| Error::Translation(why.to_string()))?;
    Ok(Shader { code, reflection, module })
}

fn module_of(stage: Stage, body: impl FnOnce(&Builder)) -> Module {
    let b = Builder::new();
    let mut module = Module::new(stage, 1);
    body(&b);
    b.finish(&mut module.entry);
    module
}

fn feed_fragments(fragment: &Reflection, draw: &Draw) -> Result<Module> {
    let most_vertices = abi::MAX_CONSTANT_BYTES / Record::BYTES as u32;
    if draw.count > most_vertices {
        return Err(Error::Refused(format!("a draw with no vertex program has at most {most_vertices} vertices")));
    }
    let is_needed = |slot: &Slot| match *slot {
        Slot::Generic(word) => fragment.inputs.iter().any(|input| input.location == u32::from(word / 4)),
        Slot::ClipDistance(index) => fragment.interface.clip_distances_read >> index != 0,
        Slot::PointSize => draw.topology == Topology::Points,
        _ => true,
    };
    Ok(module_of(Stage::Vertex, |b| {
        let record = b.imul(b.system(System::VertexIndex), Record::BYTES as u32);
        for slot in Record::slots().filter(is_needed) {
            let (row, word) = row_of(slot).unwrap_or_default();
            b.output(slot, b.read(Space::Bank(0), Type::F32, b.iadd(record, ROW_BYTES as u32 * row + 4 * word)));
        }
    }))
}

fn is_written(vertex: &Reflection, slot: Slot) -> bool {
    match slot {
        Slot::Generic(word) => vertex
            .outputs
            .iter()
            .any(|output| output.location == u32::from(word / 4) && output.components >> (word % 4) & 1 != 0),
        Slot::ClipDistance(index) => vertex.interface.clip_distances >> index & 1 != 0,
        Slot::PointSize => vertex.interface.writes.contains(Builtins::POINT_SIZE),
        _ => vertex.interface.writes.contains(Builtins::POSITION),
    }
}

/// The position's row is always among them, since a geometry shader must be able to emit something.
fn written_rows(vertex: &Reflection) -> Vec<u32> {
    let has_output = |row: u32| slots_in_row(row, false).any(|slot| is_written(vertex, slot));
    (0..row::COUNT).filter(|&row| row == row::POSITION || has_output(row)).collect()
}

/// Row `r` of vertex `v` goes to the pixel (`r`, `v`).
fn draw_records(vertex: &Reflection, count: u32) -> Module {
    let rows = written_rows(vertex);
    let max_vertices = rows.len() as u32;
    let geometry = Geometry { input: Primitive::Points, output: Primitive::Points, max_vertices, invocations: 1 };
    module_of(Stage::Geometry(geometry), |b| {
        let float = |number: f64| b.float(Type::F32, number);
        let number = b.int_to_float(Type::F32, false, b.system(System::PrimitiveId), Rounding::Nearest);
        let y = b.fsub(b.fmul(b.fadd(number, 0.5), 2.0 / f64::from(count)), 1.0);
        for &row in &rows {
            let x = (f64::from(row) + 0.5) * 2.0 / f64::from(row::COUNT) - 1.0;
            for (axis, value) in (0..).zip([float(x), y, float(0.0), float(1.0)]) {
                b.output(Slot::Position(axis), value);
            }
            let mut slots = slots_in_row(row, false);
            for component in 0..4 {
                let value = match slots.next() {
                    Some(slot) if is_written(vertex, slot) => b.input(slot, Type::F32, Some(b.i32(0))),
                    slot => b.constant(Type::F32, slot.map_or(0, default_bits).into()),
                };
                b.output(Slot::Generic(component), value);
            }
            if is_written(vertex, Slot::PointSize) {
                b.output(Slot::PointSize, float(1.0));
            }
            b.inst(Op::EmitVertex, Type::Void, Immediate::Index(0), &[]);
        }
    })
}

fn pass_colour_on() -> Module {
    let module = module_of(Stage::Fragment(Default::default()), |b| {
        for component in 0..4 {
            b.output(Slot::Color(component), b.input(Slot::Generic(component), Type::I32, None));
        }
    });
    Module { interpolation: vec![Interpolation::Flat], target_classes: vec![Class::Unsigned], ..module }
}
