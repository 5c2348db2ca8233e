//! A line for each instruction that a warp computes.

use std::io::{self, Write};

use shaderlift_ir::Type;
use shaderlift_ir::interpreter::{Bits, Request};

const HEADING: &str = "group\tfirst thread\tlanes\toffset\top\tresults";

/// A trace that is being written. It keeps its first error for the end, since the interpreter takes none.
pub(super) struct Trace<'a> {
    out: &'a mut dyn Write,
    status: io::Result<()>,
}

impl<'a> Trace<'a> {
    pub fn start(out: &'a mut dyn Write) -> Self {
        let status = writeln!(out, "{HEADING}");
        Self { out, status }
    }

    pub fn record(&mut self, request: &Request, results: &[Bits]) {
        if self.status.is_ok() {
            self.status = write_line(self.out, request, results);
        }
    }

    pub fn finish(self) -> io::Result<()> {
        self.status?;
        self.out.flush()
    }
}

/// Writes the line of one instruction.
///
/// A result that all active lanes share is written once. An instruction with none shows its last operand.
fn write_line(out: &mut dyn Write, request: &Request, results: &[Bits]) -> io::Result<()> {
    let function = request.function;
    let [x, y, z] = request.group.id;
    let inst = &function[request.value];
    write!(out, "{x},{y},{z}\t{}\t{:#x}\t", request.first_invocation, request.active)?;
    if function.name.is_empty() {
        write!(out, "{:#x}", inst.offset)?;
    } else {
        write!(out, "{}", function.name)?;
    }
    write!(out, "\t{}\t", inst.op.name())?;
    let operand = if inst.ty == Type::Void { function.operands(request.value).last() } else { None };
    let shown = request.lanes().map(|lane| operand.map_or(results[lane], |&operand| request.bits(operand, lane)));
    let mut shown: Vec<Bits> = shown.collect();
    if shown.windows(2).all(|pair| pair[0] == pair[1]) {
        shown.truncate(1);
    }
    let words: Vec<String> = shown.iter().map(|bits| format!("{bits:#x}")).collect();
    writeln!(out, "{}", words.join(" "))
}
