//! Draws made of a few lines of IR for each stage, translated as the runner translates a case's.

use serde_json::{Value as Json, json};
use shaderlift_ir::{Builder, Fragment, Module, Rounding, Slot, Stage, System, Type, Value};
use shaderlift_passes::{MetalHost, Options};
use shaderlift_runner::{Shader, link_case};

use super::{On, case_of, shader_with, try_run, words};

pub(super) const BOTH: [On; 2] = [On::Vulkan, On::Metal];
pub(super) const POOL: &str = "0x100000000";

pub(super) struct Drawn {
    /// The words of each target.
    pub targets: Vec<Vec<u32>>,
    /// The first 64 words at [`POOL`].
    pub memory: Vec<u32>,
    pub shaders: Vec<Shader>,
}

impl Drawn {
    /// The first target, whose format must have four words.
    pub fn pixels(&self) -> Vec<[u32; 4]> {
        self.targets[0].as_chunks().0.into()
    }

    pub fn floats(&self) -> Vec<[f32; 4]> {
        self.pixels().into_iter().map(|pixel| pixel.map(f32::from_bits)).collect()
    }
}

/// `modules` are in the pipeline's order. Unless `draw` has targets, there is one of four floats.
pub(super) fn draw(on: On, modules: &[Module], draw: Json) -> Drawn {
    draw_with(on, modules, draw, &Options::default())
}

pub(super) fn draw_with(on: On, modules: &[Module], draw: Json, options: &Options) -> Drawn {
    try_draw(on, options.metal, modules, draw, options, &[]).unwrap_or_else(|error| panic!("on {on:?}: {error}"))
}

/// Draws on the stand-in for `host`. Each of `changes` is a piece of the MSL, with the text that replaces it.
pub(super) fn try_draw(
    on: On,
    host: MetalHost,
    modules: &[Module],
    mut draw: Json,
    options: &Options,
    changes: &[(&str, &str)],
) -> Result<Drawn, String> {
    draw.as_object_mut().unwrap().entry("targets").or_insert(json!([{"format": "rgba32_float"}]));
    let stages: Vec<_> =
        modules.iter().map(|module| shader_with(on, module.clone(), options).reflection.stage).collect();
    let programs: Vec<Json> = stages.iter().map(|stage| json!({"stage": stage, "file": ""})).collect();
    let json = json!({"format": 1, "isa": "sm53", "programs": programs, "draw": draw, "memory": [{"address": POOL, "size": 256}]});
    let case = case_of(json);
    let translate = &mut |index: usize, options: &Options| Ok(shader_with(on, modules[index].clone(), options));
    let mut shaders = link_case(&case, options, &Default::default(), translate).unwrap();
    for (from, to) in changes {
        let holder =
            shaders.iter_mut().find(|shader| String::from_utf8_lossy(&shader.code).contains(from)).expect(from);
        holder.code = String::from_utf8_lossy(&holder.code).replace(from, to).into();
    }
    let outcome = try_run(on, host, &case, &shaders)?;
    let targets = outcome.targets().iter().map(|target| words(target)).collect();
    Ok(Drawn { targets, memory: words(outcome.pools(&case)[0]), shaders })
}

pub(super) fn stage(stage: Stage, body: impl FnOnce(&Builder)) -> Module {
    let b = Builder::new();
    let mut module = Module::new(stage, 32);
    body(&b);
    b.finish(&mut module.entry);
    module
}

pub(super) fn fragment(colour: impl FnOnce(&Builder) -> [Value; 4]) -> Module {
    let mut module = stage(Stage::Fragment(Fragment::default()), |b| write(b, Slot::Color, 0, colour(b)));
    module.interpolation = vec![shaderlift_ir::Interpolation::Flat; 32];
    module
}

/// A fragment shader that shows its first input.
pub(super) fn show() -> Module {
    fragment(|b| read(b, Slot::Generic, 0, None))
}

/// One triangle over the whole target, at this depth.
pub(super) fn cover(depth: f64) -> Module {
    stage(Stage::Vertex, |b| {
        let reach = |vertex: u32| b.select(b.ieq(b.system(System::VertexIndex), vertex), b.float(Type::F32, 6.0), -2.0);
        write(b, Slot::Position, 0, [reach(1), reach(2), b.float(Type::F32, 2.0 * depth), b.float(Type::F32, 2.0)]);
    })
}

pub(super) fn read(b: &Builder, slot: fn(u8) -> Slot, location: u8, vertex: Option<u32>) -> [Value; 4] {
    [0, 1, 2, 3].map(|word| b.input(slot(4 * location + word), Type::F32, vertex.map(|vertex| b.i32(vertex))))
}

pub(super) fn write(b: &Builder, slot: fn(u8) -> Slot, location: u8, words: [Value; 4]) {
    for (word, value) in (4 * location..).zip(words) {
        b.output(slot(word), value);
    }
}

pub(super) fn floats(b: &Builder, numbers: [f64; 4]) -> [Value; 4] {
    numbers.map(|number| b.float(Type::F32, number))
}

pub(super) fn to_float(b: &Builder, integer: Value) -> Value {
    b.int_to_float(Type::F32, false, integer, Rounding::Nearest)
}

/// The position of a pixel's centre, in a target that is one row of `width`.
pub(super) fn centre_of(b: &Builder, pixel: Value, width: u32) -> [Value; 4] {
    let [_, y, z, w] = floats(b, [0.0, 0.0, 0.5, 1.0]);
    [b.fsub(b.fmul(b.fadd(to_float(b, pixel), 0.5), 2.0 / f64::from(width)), 1.0), y, z, w]
}
