//! The two emitters and the interpreter check each other, on IR that no guest happens to produce.

mod arithmetic;
mod corners;
mod derived;
mod draws;
mod flow;
mod layout;
mod memory;
mod metal_rules;
mod pipelines;
mod sampling;
mod stages;
mod state;
mod tessellation;

use serde_json::{Value as Json, json};
use shaderlift_backend::legalize;
use shaderlift_compiler::{PassMonitor, Target};
use shaderlift_host::Isa;
use shaderlift_host::reflection::Assumption;
use shaderlift_ir::{Buffer, Builder, Module, Space, Stage, verify};
use shaderlift_passes::draw_state::{apply_draw_state, read_corners};
use shaderlift_passes::{GameSettings, Host, HostCaps, MetalHost, Options, reflect};

use shaderlift_runner::{Case, Outcome, Runner, Shader};

/// Every kernel's one storage buffer.
const DATA: Space = Space::Buffer(0);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum On {
    Interpreter,
    Vulkan,
    Metal,
}

impl On {
    fn target(self) -> Target {
        if self == Self::Metal { Target::Msl } else { Target::Spirv }
    }
}

fn shader(on: On, module: Module, facts: &[Assumption]) -> Shader {
    shader_with(
        on,
        module,
        &Options { game: GameSettings { facts: facts.into(), ..GameSettings::default() }, ..Options::default() },
    )
}

fn shader_with(on: On, mut module: Module, options: &Options) -> Shader {
    let backend = on.target().backend();
    let caps = HostCaps { features: options.host.features, ..backend.host(options) };
    let host = &Host::new(&caps, &[]);
    read_corners(&mut module, &Builder::new(), options, host);
    apply_draw_state(&mut module, &Builder::new(), options, host).unwrap();
    let mut reflection = reflect(&module, Isa::Sm53, options).unwrap();
    let monitor = &mut PassMonitor::default();
    let module = legalize(backend, &module, &Builder::new(), options, &mut reflection, monitor).unwrap().into_owned();
    verify(&module).unwrap_or_else(|error| panic!("{error}\n{module}"));
    let code = backend.emitter().emit(&module, options, &mut reflection).unwrap().to_vec();
    Shader { code, reflection, module }
}

fn run(on: On, case: &Case, shaders: &[Shader]) -> Outcome {
    try_run(on, MetalHost::default(), case, shaders).unwrap_or_else(|error| panic!("on {on:?}: {error}"))
}

fn try_run(on: On, host: MetalHost, case: &Case, shaders: &[Shader]) -> Result<Outcome, String> {
    let mut runner = match on {
        On::Interpreter => Runner::on_ir(Default::default()),
        On::Vulkan => Runner::on_vulkan("llvmpipe", true).unwrap(),
        On::Metal => Runner::on_msl().unwrap(),
    };
    runner.stand_in_for(host);
    runner.execute(case, shaders).map_err(|error| error.to_string())
}

fn case_of(json: Json) -> Case {
    serde_json::from_value(json).unwrap()
}

fn kernel(threads: u32, body: impl FnOnce(&Builder, &mut Module)) -> Module {
    let b = Builder::new();
    let mut module = Module::new(Stage::Compute { size: [threads, 1, 1] }, 32);
    module.buffers.push(Buffer { bank: 0, offset: 0 });
    body(&b, &mut module);
    b.finish(&mut module.entry);
    module
}

/// What a kernel leaves of the words in [`DATA`].
fn dispatch(on: On, module: &Module, groups: [u32; 3], data: &[u32]) -> Vec<u32> {
    let case = json!({
        "format": 1,
        "isa": "sm53",
        "programs": [{"stage": "compute", "file": "", "constant_buffers": {"0": hex(&[0, 1, 0, 0])}}],
        "dispatch": {"groups": groups, "local": [1, 1, 1]},
        "memory": [{"address": "0x100000000", "data": hex(data)}],
    });
    let case = case_of(case);
    words(run(on, &case, &[shader(on, module.clone(), &[])]).pools(&case)[0])
}

fn hex(words: &[u32]) -> String {
    words.iter().map(|word| format!("{:08x}", word.swap_bytes())).collect()
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}
