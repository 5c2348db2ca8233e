//! Runs vertex and pixel programs on the interpreter.

use shaderlift_ir::interpreter::{Bits, Environment, Group, Interpreter, Request, Trap};
use shaderlift_ir::{Op, Slot, Space};

use super::*;

struct Invocations {
    first_input: u32,
    outputs: Vec<Option<u32>>,
}

impl Environment for Invocations {
    fn load(&mut self, _: Space, _: u64, bytes: &mut [u8]) -> Result<(), Trap> {
        bytes.fill(0);
        Ok(())
    }

    fn store(&mut self, space: Space, _: u64, _: &[u8]) -> Result<(), Trap> {
        panic!("a store to {space:?}")
    }

    fn answer(&mut self, request: &Request, results: &mut [Bits]) -> Result<(), Trap> {
        let inst = &request.function[request.value];
        let is_kept = inst.op == Op::Output && matches!(inst.slot(), Some(Slot::Color(0) | Slot::Position(0)));
        for lane in request.lanes() {
            let invocation = request.first_invocation as usize + lane;
            if !is_kept {
                results[lane] = (self.first_input as usize + invocation) as Bits;
            } else if request.helpers >> lane & 1 == 0 {
                self.outputs[invocation] = Some(request.bits(inst.arg(0), lane) as u32);
            }
        }
        Ok(())
    }
}

/// The first word of each invocation's colour or position, unless it is a helper or was discarded.
///
/// Every input of an invocation is its number, counted from `first_input`.
pub(super) fn first_outputs(mut interpreter: Interpreter, group: Group, first_input: u32) -> Vec<Option<u32>> {
    let mut invocations = Invocations { first_input, outputs: vec![None; group.invocations as usize] };
    interpreter.run(group, &mut invocations).unwrap();
    invocations.outputs
}

/// A pixel program whose first input is flat.
pub(super) fn pixel(lanes: u32, source: &str) -> Program {
    let flat = ("SPI_PS_INPUT_CNTL_0", 1 << 10);
    let registers = [("SPI_SHADER_PGM_RSRC1_PS", RSRC1), ("SPI_SHADER_PGM_RSRC2_PS", 0), flat];
    program(Stage::Fragment, lanes, assemble(source, lanes), &registers)
}

/// A vertex program that ends by exporting v1 as its position.
pub(super) fn vertex(lanes: u32, source: &str) -> Program {
    let code = assemble(&format!("{source}\n exp pos0 v1, v1, v1, v1 done; s_endpgm"), lanes);
    program(Stage::Vertex, lanes, code, &[("SPI_SHADER_PGM_RSRC1_VS", RSRC1), ("SPI_SHADER_PGM_RSRC2_VS", 0)])
}
