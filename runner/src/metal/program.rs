//! Compiles a job's sources into a shared library, with a caller for each entry point.

use std::fmt::Write;

use libloading::Library;
use shaderlift_host::Stage;
use shaderlift_host::abi::metal::ENTRY_POINT;
use shaderlift_msl::stand_in::{Clang, Field, Signature, first_error};

use super::host::Lane;
use crate::error::{Error, Result};
use crate::job::Job;

pub(super) struct Compiler {
    clang: Clang,
    /// The loader knows a library by its path, so each gets a new one.
    libraries: u32,
}

/// One stage's code. Valid for as long as its [`Program`].
pub(super) struct Function {
    pub signature: Signature,
    pub entry: unsafe extern "C" fn(*mut Lane),
}

pub(super) struct Program {
    /// In the order of the job's stages.
    functions: Vec<Function>,
    _library: Library,
}

impl Program {
    /// The function of a stage, and its number among the job's stages.
    pub fn function(&self, stage: Stage) -> Result<(usize, &Function)> {
        let found = self.functions.iter().enumerate().find(|(_, function)| function.signature.stage == stage);
        found.ok_or_else(|| Error::Refused(format!("the case has no {stage} function")))
    }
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

    pub fn compile(&mut self, job: &Job<'_>) -> Result<Program> {
        let failed = |why: &dyn std::fmt::Display| Error::Failed(format!("compiling the MSL: {why}"));
        let (folder, mut harness, mut signatures) =
            (self.clang.folder(), include_str!("harness.h").to_owned(), Vec::new());
        for (index, stage) in job.stages.iter().enumerate() {
            let signature =
                Signature::parse(&String::from_utf8_lossy(&stage.shader.code)).map_err(|why| failed(&why))?;
            std::fs::write(folder.join(format!("program-{index}.metal")), &stage.shader.code)
                .map_err(|why| failed(&why))?;
            write_caller(&mut harness, index, &signature).map_err(|why| failed(&why))?;
            signatures.push(signature);
        }
        self.libraries += 1;
        let (source, path) = (folder.join("harness.cpp"), folder.join(format!("case-{}.so", self.libraries)));
        std::fs::write(&source, harness).map_err(|why| failed(&why))?;
        let mut command = self.clang.command(signatures.iter().fold(0, |most, signature| most.max(signature.version)));
        command.args(["-O0", "-fPIC", "-shared", "-fvisibility=hidden", "-nostdlib++", "-fno-math-errno"]);
        command.args(["-fsanitize-coverage=trace-pc,bb,no-prune", "-fno-sanitize-link-runtime", "-lm"]);
        let output = command.arg(&source).arg("-o").arg(&path).output().map_err(|why| failed(&why))?;
        if !output.status.success() {
            return Err(failed(&first_error(&output.stderr)));
        }
        // SAFETY: the library has no initialisers, and `write_caller` gave each symbol this type.
        let (library, entries) = unsafe {
            let library = Library::new(&path).map_err(|why| failed(&why))?;
            let entries = (0..signatures.len())
                .map(|index| library.get(format!("enter_{index}").as_bytes()).map(|symbol| *symbol));
            let entries = entries.collect::<std::result::Result<Vec<_>, _>>().map_err(|why| failed(&why))?;
            (library, entries)
        };
        std::fs::remove_file(&path).map_err(|why| failed(&why))?;
        let functions = signatures.into_iter().zip(entries).map(|(signature, entry)| Function { signature, entry });
        Ok(Program { functions: functions.collect(), _library: library })
    }
}

fn is_value(parameter: &Field) -> bool {
    !matches!(parameter.attribute.as_str(), "buffer" | "threadgroup" | "stage_in")
}

fn write_caller(out: &mut String, index: usize, signature: &Signature) -> std::fmt::Result {
    writeln!(out, "namespace stage{index} {{\n#include <program-{index}.metal>")?;
    writeln!(out, "SHADERLIFT_ENTRY enter_{index}(shaderlift::Lane* lane) {{\nshaderlift::current = lane;")?;
    let value = |field: &Field, input: usize| match field.is_interpolant() {
        true => format!("{{{input}}}"),
        false => format!("shaderlift::from_words<{}>(lane->inputs[{input}])", field.ty),
    };
    let members: Vec<String> = signature.inputs.iter().zip(0..).map(|(field, input)| value(field, input)).collect();
    let mut inputs = members.len()..;
    let argument = |parameter: &Field| match (parameter.attribute.as_str(), parameter.ty.strip_suffix('&')) {
        ("stage_in", _) => format!("{{{}}}", members.join(", ")),
        ("threadgroup", _) => format!("({})lane->shared", parameter.ty),
        ("buffer", Some(referent)) => format!("*({referent}*)lane->buffers[{}]", parameter.argument),
        ("buffer", None) => format!("({})lane->buffers[{}]", parameter.ty, parameter.argument),
        _ => value(parameter, inputs.next().unwrap_or_default()),
    };
    let arguments: Vec<String> = signature.parameters.iter().map(argument).collect();
    writeln!(
        out,
        "{}{ENTRY_POINT}({});",
        if signature.outputs.is_empty() { "" } else { "auto out = " },
        arguments.join(", ")
    )?;
    for (output, Field { name, .. }) in signature.outputs.iter().enumerate() {
        writeln!(out, "static_assert(sizeof(out.{name}) <= sizeof(lane->outputs[0]));")?;
        writeln!(out, "__builtin_memcpy(lane->outputs[{output}], &out.{name}, sizeof(out.{name}));")?;
    }
    writeln!(out, "}}\n}}")
}
