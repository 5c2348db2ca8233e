//! Outside readers of SPIR-V: the validator, the parser and the disassembler.

use std::process::Command;

use rspirv::binary::{Consumer, Disassemble, ParseAction};
use rspirv::dr::{Instruction, Loader, Module, ModuleHeader};
use rspirv::spirv::Op;
use shaderlift_backend::{ValidationError, Validator};
use spirv_tools::val::{Validator as _, ValidatorOptions};

/// `spirv-val`, which checks a module against Vulkan 1.3.
pub(crate) struct SpirvVal {
    version: String,
}

impl SpirvVal {
    pub fn find() -> Result<Self, ValidationError> {
        let output = Command::new("spirv-val").arg("--version").output().map_err(could_not_run)?;
        Ok(Self { version: String::from_utf8_lossy(&output.stdout).into_owned() })
    }
}

fn could_not_run(why: impl std::fmt::Display) -> ValidationError {
    let advice = "install SPIRV-Tools and put it on the PATH";
    ValidationError::ToolFailed(format!("spirv-val could not be run ({why}); {advice}"))
}

impl Validator for SpirvVal {
    fn description(&self) -> String {
        "spirv-val".into()
    }

    fn version(&self) -> String {
        self.version.clone()
    }

    fn check(&self, code: &[u8]) -> Result<(), ValidationError> {
        let words: Vec<u32> = code.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        let validator = spirv_tools::val::create(Some(spirv_tools::TargetEnv::Vulkan_1_3));
        let options = ValidatorOptions { uniform_buffer_standard_layout: true, ..ValidatorOptions::default() };
        validator.validate(words, Some(options)).map_err(classify)
    }
}

/// Tells the validator's verdict from its death. The crate gives both one error code, and its own words to the second.
fn classify(error: spirv_tools::Error) -> ValidationError {
    const NO_VERDICT: [&str; 3] = ["process terminated by signal", "process ended", "tool exited with code"];
    let message = error.diagnostic.as_ref().map_or_else(|| error.to_string(), |it| it.message.clone());
    let has_run = error.inner == spirv_tools::SpirvResult::InternalError;
    if !has_run || NO_VERDICT.iter().any(|words| message.starts_with(words)) {
        return could_not_run(message);
    }
    ValidationError::Invalid(message.lines().next().unwrap_or_default().to_owned())
}

/// rspirv's loader has no place for `OpExecutionModeId`, so those are set aside.
#[derive(Default)]
struct ModuleLoader {
    loader: Loader,
    modes_with_ids: Vec<Instruction>,
}

impl Consumer for ModuleLoader {
    fn initialize(&mut self) -> ParseAction {
        self.loader.initialize()
    }

    fn finalize(&mut self) -> ParseAction {
        self.loader.finalize()
    }

    fn consume_header(&mut self, header: ModuleHeader) -> ParseAction {
        self.loader.consume_header(header)
    }

    fn consume_instruction(&mut self, inst: Instruction) -> ParseAction {
        if inst.class.opcode != Op::ExecutionModeId {
            return self.loader.consume_instruction(inst);
        }
        self.modes_with_ids.push(inst);
        ParseAction::Continue
    }
}

/// Parses a module.
pub(crate) fn load(bytes: &[u8]) -> Result<Module, String> {
    let mut consumer = ModuleLoader::default();
    rspirv::binary::parse_bytes(bytes, &mut consumer).map_err(|why| why.to_string())?;
    let mut module = consumer.loader.module();
    module.execution_modes.extend(consumer.modes_with_ids);
    Ok(module)
}

/// Returns a module as text, with one instruction on each line.
pub(crate) fn disassemble(bytes: &[u8]) -> Result<String, ValidationError> {
    let mut module = load(bytes).map_err(ValidationError::Invalid)?;
    module.header = None;
    Ok(module.disassemble() + "\n")
}
