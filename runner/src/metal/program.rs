//! Compiles a pipeline's sources into a shared library, with a caller for each entry point.

use std::fmt::Write;
use std::sync::Arc;

use libloading::Library;
use shaderlift_compiler::MetalHost;
use shaderlift_host::Stage;
use shaderlift_host::abi::metal::ENTRY_POINT;
use shaderlift_host::variants::Shader;
use shaderlift_msl::stand_in::{Clang, Field, Signature, check_hazards, first_error};

use super::host::Lane;
use crate::error::{Error, Result};

pub(super) struct Compiler {
    clang: Clang,
    /// The loader knows a library by its path, so each gets a new one.
    libraries: u32,
}

/// One stage's code. Valid for as long as its [`Program`].
pub(super) struct Function {
    pub signature: Signature,
    pub entry: unsafe extern "C" fn(*mut Lane),
    /// Of a mesh function: the start and length of each member of its vertex, and then of its primitive.
    pub members: Vec<[u32; 2]>,
}

pub(super) struct Program {
    /// In the order of the shaders.
    pub functions: Vec<Function>,
    /// The GPU and the system that it runs on.
    pub host: MetalHost,
    _library: Library,
}

impl Function {
    /// What the host gives each thread, in the order of `Lane::inputs`.
    pub fn inputs(&self) -> impl Iterator<Item = &Field> {
        self.signature.inputs.iter().chain(self.signature.parameters.iter().filter(|parameter| is_value(parameter)))
    }
}

impl Compiler {
    pub fn new(clang: Clang) -> Self {
        Self { clang, libraries: 0 }
    }

    pub fn compile(&mut self, shaders: &[Arc<Shader>], host: MetalHost) -> Result<Program> {
        let failed = |why: &dyn std::fmt::Display| Error::Failed(format!("compiling the MSL: {why}"));
        let folder = self.clang.folder();
        let mut harness = include_str!("harness.h").to_owned();
        let mut signatures = Vec::new();
        for (index, shader) in shaders.iter().enumerate() {
            let source = String::from_utf8_lossy(&shader.code);
            let signature = Signature::parse(&source).map_err(|why| failed(&why))?;
            check_hazards(&source, &signature, host).map_err(|why| failed(&why))?;
            std::fs::write(folder.join(format!("program-{index}.metal")), &shader.code).map_err(|why| failed(&why))?;
            write_caller(&mut harness, index, &signature).map_err(|why| failed(&why))?;
            signatures.push(signature);
        }
        self.libraries += 1;
        let source = folder.join("harness.cpp");
        let path = folder.join(format!("case-{}.so", self.libraries));
        std::fs::write(&source, harness).map_err(|why| failed(&why))?;
        let version = signatures.iter().map(|signature| signature.version).max().unwrap_or(0);
        let mut command = self.clang.command(version);
        command.args(["-O0", "-fPIC", "-shared", "-fvisibility=hidden", "-nostdlib++", "-fno-math-errno"]);
        command.args(["-fsanitize-coverage=trace-pc,bb,no-prune", "-fno-sanitize-link-runtime", "-lm"]);
        let output = command.arg(&source).arg("-o").arg(&path).output().map_err(|why| failed(&why))?;
        if !output.status.success() {
            return Err(failed(&first_error(&output.stderr)));
        }
        // SAFETY: the library has no initialisers.
        let library = unsafe { Library::new(&path) }.map_err(|why| failed(&why))?;
        // SAFETY: `write_caller` gave each symbol this type and length.
        let load = |(index, signature): (usize, Signature)| unsafe {
            let entry = *library.get(format!("enter_{index}").as_bytes())?;
            let members: *const [u32; 2] = *library.get(format!("members_{index}").as_bytes())?;
            let members = std::slice::from_raw_parts(members, mesh_members(&signature).count()).to_vec();
            Ok(Function { signature, entry, members })
        };
        let functions =
            signatures.into_iter().enumerate().map(load).collect::<std::result::Result<_, libloading::Error>>();
        std::fs::remove_file(&path).map_err(|why| failed(&why))?;
        Ok(Program { functions: functions.map_err(|why| failed(&why))?, host, _library: library })
    }
}

/// The outputs of a mesh function, each with the name of the struct that holds it.
fn mesh_members(signature: &Signature) -> impl Iterator<Item = (&'static str, &Field)> {
    let vertex_outputs = if signature.stage == Stage::Mesh { &signature.outputs[..] } else { &[] };
    let of_vertex = vertex_outputs.iter().map(|field| ("Out", field));
    of_vertex.chain(signature.primitive_outputs.iter().map(|field| ("Face", field)))
}

fn is_value(parameter: &Field) -> bool {
    !matches!(
        parameter.attribute.as_str(),
        "buffer" | "threadgroup" | "stage_in" | "payload" | "Mesh" | "mesh_grid_properties"
    )
}

fn write_caller(out: &mut String, index: usize, signature: &Signature) -> std::fmt::Result {
    writeln!(out, "namespace stage{index} {{\n#include <program-{index}.metal>")?;
    write!(out, "SHADERLIFT_TABLE members_{index}[][2] = {{")?;
    for (ty, Field { name, .. }) in mesh_members(signature) {
        write!(out, "{{__builtin_offsetof({ty}, {name}), sizeof({ty}::{name})}}, ")?;
    }
    writeln!(out, "{{}}}};\nSHADERLIFT_ENTRY enter_{index}(shaderlift::Lane* lane) {{\nshaderlift::current = lane;")?;
    writeln!(out, "shaderlift::flush_denormals(true);")?;
    let value = |field: &Field, input: usize| {
        if field.is_interpolant() {
            format!("{{{input}}}")
        } else {
            format!("shaderlift::from_words<{}>(lane->inputs[{input}])", field.ty)
        }
    };
    let members: Vec<String> = signature.inputs.iter().zip(0..).map(|(field, input)| value(field, input)).collect();
    let mut inputs = members.len()..;
    let argument = |parameter: &Field| match (parameter.attribute.as_str(), parameter.ty.strip_suffix('&')) {
        ("stage_in", _) => format!("{{{}}}", members.join(", ")),
        ("threadgroup", _) => format!("({})lane->shared", parameter.ty),
        ("payload", _) => format!("({})lane->payload", parameter.ty),
        ("Mesh" | "mesh_grid_properties", _) => "{}".into(),
        ("buffer", Some(referent)) => format!("*({referent}*)lane->buffers[{}]", parameter.argument),
        ("buffer", None) => format!("({})lane->buffers[{}]", parameter.ty, parameter.argument),
        _ => value(parameter, inputs.next().unwrap_or_default()),
    };
    let arguments: Vec<String> = signature.parameters.iter().map(argument).collect();
    let results = if signature.stage == Stage::Mesh { &[] } else { &signature.outputs[..] };
    writeln!(out, "{}{ENTRY_POINT}({});", if results.is_empty() { "" } else { "auto out = " }, arguments.join(", "))?;
    for (output, Field { name, .. }) in results.iter().enumerate() {
        writeln!(out, "static_assert(sizeof(out.{name}) <= sizeof(lane->outputs[0]));")?;
        writeln!(out, "__builtin_memcpy(lane->outputs[{output}], &out.{name}, sizeof(out.{name}));")?;
    }
    writeln!(out, "shaderlift::flush_denormals(false);\n}}\n}}")
}
