//! Writes the body of one function: its statements and its control flow.
//!
//! C++ has no phis. Each becomes a variable that is declared before its construct, and assigned on every edge into the
//! join. The body is written before the function's head (`head.rs`), because only then is it known what it uses.

use std::ops::RangeInclusive;

use shaderlift_ir::{Function, Immediate, Inst, LaneUse, Op, Type, Value};
use shaderlift_passes::Error;

use crate::context::{Context, ImplicitParam};
use crate::expression::Precedence;
use crate::file::SourceFile;
use crate::placement::ValuePlacement;
use crate::text::{Text, put, type_name};
use crate::{inexpressible, interface, meshing};

/// Apple's compiler stops at 256 nested braces.
const MAX_DEPTH: usize = 240;

/// The writer of one function.
pub(crate) struct Printer<'a, 'f> {
    pub file: &'a mut SourceFile<'f>,
    pub function: &'a Function,
    pub placement: &'a mut ValuePlacement,
    pub out: &'a mut Text,
    pub context: Context,
    pub depth: usize,
    /// Whether a `return` has been written.
    pub has_returned: bool,
    /// What the statement that is being written could not express.
    pub failure: Option<&'static str>,
}

/// An error says what Metal cannot express.
pub(crate) type PrintResult = Result<(), &'static str>;

impl Printer<'_, '_> {
    /// Appends the function to `functions`.
    pub fn print(mut self, functions: &mut Text) -> Result<(), Error> {
        let function = self.function;
        for index in 0..self.placement.hoisted.len() {
            self.declare(self.placement.hoisted[index]);
        }
        let listing = self.file.module.listing.as_ref().filter(|_| self.is_entry());
        let mut quoted_offset = None;
        for (position, &value) in function.body().iter().enumerate() {
            let inst = &function[value];
            if let Some(listing) = listing
                && !matches!(inst.op, Op::Phi | Op::Bitcast | Op::Else | Op::EndIf | Op::Loop | Op::EndLoop)
                && quoted_offset != Some(inst.offset)
            {
                quoted_offset = Some(inst.offset);
                if let Some((_, text)) = listing.line(inst.offset) {
                    self.out.indent(self.depth);
                    put!(self.out, "// ", text, "\n");
                }
            }
            self.instruction(position, value, inst).map_err(|what| inexpressible(what).at(inst.offset))?;
            self.has_returned |= inst.op == Op::Return;
        }
        self.write_head(functions);
        put!(functions, &*self.out, if self.is_entry() { "}\n" } else { "}\n\n" });
        self.file.functions.push(self.context.params);
        Ok(())
    }

    #[inline]
    fn instruction(&mut self, position: usize, value: Value, inst: &Inst) -> PrintResult {
        self.check(value, inst)?;
        match inst.op {
            Op::Phi => {}
            Op::If | Op::Loop if self.depth >= MAX_DEPTH => return Err("control flow that is nested this deeply"),
            op if op.is_control() => self.control(position, value),
            _ => {
                let is_folded = self.placement.try_to_fold(self.function, value);
                if !is_folded {
                    self.statement(position, value, inst)?;
                }
            }
        }
        self.failure.map_or(Ok(()), Err)
    }

    pub fn is_entry(&self) -> bool {
        self.file.functions.len() == self.file.module.helpers.len()
    }

    /// Refuses now what could not be refused once it is folded into another statement.
    #[inline]
    fn check(&self, value: Value, inst: &Inst) -> PrintResult {
        match inst.immediate {
            _ if inst.ty == Type::F64 => Err("a double that no pass has lowered"),
            Immediate::None | Immediate::Index(_) | Immediate::Comparison(_) | Immediate::Scope(_) => Ok(()),
            Immediate::Report(_) => Err("a report that no pass has lowered"),
            Immediate::Rounding(_) => Err("a rounding mode on one instruction"),
            Immediate::Access(_) | Immediate::Atomic(..) => self.check_access(value, inst),
            Immediate::System(system) => interface::system(self.file, system).map(drop),
            Immediate::Slot(slot) => self.check_slot(inst, slot),
        }
    }

    fn statement(&mut self, position: usize, value: Value, inst: &Inst) -> PrintResult {
        match inst.op {
            Op::Store => self.store(inst),
            Op::Atomic => self.atomic(value, inst),
            Op::Output => self.output(inst, "out", inst.arg(0)),
            op if meshing::EFFECTS.contains(op) => self.mesh_effect(position, value, inst)?,
            Op::Demote | Op::Barrier | Op::WarpBarrier | Op::Fence => self.synchronise(inst)?,
            Op::EmitVertex | Op::EndPrimitive => return Err("a geometry shader's instruction"),
            op if op.is_image() => self.image_access(value, inst)?,
            _ => {
                self.check_lanes(inst)?;
                self.begin_result(value);
                self.expression(value, Precedence::Any);
                self.end_line();
            }
        }
        Ok(())
    }

    /// Starts the statement that computes a value.
    pub fn begin_result(&mut self, value: Value) {
        self.out.indent(self.depth);
        if self.placement[value].is_hoisted {
            put!(self.out, "v", self.placement[value].name, " = ");
        } else if self.placement[value].is_used() {
            put!(self.out, type_name(self.function.ty(value)), " v", self.placement.assign_name(value), " = ");
        }
    }

    /// Starts a statement that a helper invocation must skip. Metal promises that, but not every GPU keeps it.
    pub fn begin_effect(&mut self) {
        self.out.indent(self.depth);
        if self.file.tracks_helpers {
            put!(self.out, "if (!", self.context.params.require(ImplicitParam::IsHelper), ") ");
        }
    }

    pub fn end_line(&mut self) {
        put!(self.out, ";\n");
    }

    pub fn line(&mut self, text: &str) {
        self.out.indent(self.depth);
        put!(self.out, text, "\n");
    }

    fn declare(&mut self, value: Value) {
        self.out.indent(self.depth);
        put!(self.out, type_name(self.function.ty(value)), " v", self.placement.assign_name(value), ";\n");
    }

    fn declare_phis(&mut self, join: usize) {
        for &phi in self.function.phis(join) {
            if !self.placement[phi].is_hoisted {
                self.declare(phi);
            }
        }
    }

    fn control(&mut self, position: usize, value: Value) {
        let function = self.function;
        let body = self.function.body();
        match function[value].op {
            Op::If => {
                self.declare_phis(function.join(value));
                self.out.indent(self.depth);
                let is_inverted = self.is_empty_arm(body[position + 1]);
                self.write_template(if is_inverted { "if (!{0.}) {\n" } else { "if ({0}) {\n" }, value);
                self.depth += 1;
            }
            Op::Else => {
                self.assign_phis(value);
                let follows_empty_arm = function[body[position - 1]].op == Op::If && self.is_empty_arm(value);
                if !follows_empty_arm && !self.is_empty_arm(body[position + 1]) {
                    self.out.indent(self.depth - 1);
                    put!(self.out, "} else {\n");
                }
            }
            Op::EndIf => {
                self.assign_phis(value);
                self.depth -= 1;
                self.line("}");
            }
            Op::Loop => {
                self.declare_phis(function.partner(value));
                for &phi in function.phis(position) {
                    self.begin_phi(phi);
                    self.operand(function.operands(phi)[0], Precedence::Any);
                    self.end_line();
                }
                // In this form every `continue` goes forward, to the one place where the lanes meet again.
                self.line("do {");
                self.depth += 1;
            }
            Op::EndLoop => {
                self.depth -= 1;
                self.line("} while (true);");
            }
            Op::Break => {
                self.assign_phis(value);
                let crosses_lanes = self.file.module.lane_use >= LaneUse::AnyWidth;
                let is_pinned =
                    self.file.options.metal.pin_breaks && crosses_lanes && self.placement[value].is_only_break;
                // The vote is always true. It keeps the compiler from moving the code before the break out of the loop.
                self.line(if is_pinned {
                    "if (simd_vote::vote_t(simd_active_threads_mask()) != 0) break;"
                } else {
                    "break;"
                });
            }
            Op::Continue => {
                self.assign_phis(value);
                if function[body[position + 1]].op != Op::EndLoop {
                    self.line("continue;");
                }
            }
            _ if !function.operands(value).is_empty() => {
                self.out.indent(self.depth);
                self.write_template("return {0};\n", value);
            }
            _ if self.is_entry() && interface::has_outputs(self.file) => self.line("return out;"),
            _ if position + 1 < body.len() => self.line("return;"),
            _ => {}
        }
    }

    /// Returns whether an arm that starts with this instruction has no statement.
    fn is_empty_arm(&self, first: Value) -> bool {
        matches!(self.function[first].op, Op::Else | Op::EndIf) && self.function.edge(first).phis.is_empty()
    }

    fn begin_phi(&mut self, phi: Value) {
        self.out.indent(self.depth);
        if self.placement[phi].is_hoisted {
            put!(self.out, "v", self.placement[phi].name, " = ");
        } else {
            put!(self.out, type_name(self.function.ty(phi)), " v", self.placement.assign_name(phi), " = ");
        }
    }

    /// Assigns the phis of the join that a control instruction leads to, all as if at once.
    ///
    /// Only on a back edge can one phi's new value read another's old one, as in a swap. That value goes to a temporary
    /// first.
    fn assign_phis(&mut self, control: Value) {
        let function = self.function;
        let moves = || function.incoming(control).filter(|(phi, from)| phi != from);
        let mut temporaries = Vec::new();
        if function[control].op == Op::Continue {
            // This range may hold other names too, which only costs a temporary.
            let mut overwritten: Option<RangeInclusive<u32>> = None;
            for (phi, from) in moves() {
                if overwritten.as_ref().is_some_and(|names| self.reads_any(from, names)) {
                    temporaries.push((phi, self.copy_to_temporary(from)));
                }
                let name = self.placement[phi].name;
                overwritten = Some(match overwritten {
                    Some(names) => name.min(*names.start())..=name.max(*names.end()),
                    None => name..=name,
                });
            }
        }
        let mut temporaries = temporaries.into_iter().peekable();
        for (phi, from) in moves() {
            self.out.indent(self.depth);
            put!(self.out, "v", self.placement[phi].name, " = ");
            match temporaries.next_if(|&(saved_for, _)| saved_for == phi) {
                Some((_, temporary)) => put!(self.out, "v", temporary),
                None => self.operand(from, Precedence::Any),
            }
            self.end_line();
        }
    }

    /// Writes a value to a new variable, and returns its number.
    fn copy_to_temporary(&mut self, value: Value) -> u32 {
        let name = self.placement.new_name();
        self.out.indent(self.depth);
        put!(self.out, type_name(self.function.ty(value)), " v", name, " = ");
        self.operand(value, Precedence::Any);
        self.end_line();
        name
    }

    /// Returns whether a value's text names a variable whose number lies in the range.
    fn reads_any(&self, value: Value, names: &RangeInclusive<u32>) -> bool {
        if self.placement[value].is_folded() {
            self.function.operands(value).iter().any(|&operand| self.reads_any(operand, names))
        } else {
            names.contains(&self.placement[value].name)
        }
    }

    pub fn helper_name(file: &SourceFile<'_>, index: usize, out: &mut Text) {
        // The number keeps it apart from Metal's own names.
        let name = file.module.helpers[index].name.bytes();
        for byte in name {
            out.byte(if byte.is_ascii_alphanumeric() { byte } else { b'_' });
        }
        put!(out, "_", index as u32);
    }
}
