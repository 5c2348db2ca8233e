//! Writes one function: its statements and control flow, and then the head that declares what they used.

use shaderlift_host::abi::metal;
use shaderlift_host::reflection::FragmentFlags;
use shaderlift_ir::{Domain, Function, Immediate, Inst, LaneUse, Meshing, Op, Stage, Type, Value};
use shaderlift_passes::Error;

use crate::context::{Context, Given, Origin};
use crate::expression::Level;
use crate::file::File;
use crate::plan::Plan;
use crate::text::{Text, bits, class_names, put, type_name};
use crate::{inexpressible, interface, meshing};

/// Apple's compiler stops at 256 nested braces.
const MAX_DEPTH: usize = 240;

pub(crate) struct Printer<'a, 'f> {
    pub file: &'a mut File<'f>,
    pub function: &'a Function,
    pub plan: &'a mut Plan,
    pub out: &'a mut Text,
    pub context: Context,
    pub depth: usize,
    /// What the statement that is being written could not express.
    pub failure: Option<&'static str>,
}

/// Nothing, or what could not be expressed.
pub(crate) type Printed = Result<(), &'static str>;

impl Printer<'_, '_> {
    /// Appends the function to `functions`.
    pub fn print(mut self, functions: &mut Text) -> Result<(), Error> {
        let function = self.function;
        for index in 0..self.plan.hoisted.len() {
            self.declare(self.plan.hoisted[index]);
        }
        let listing = self.file.module.listing.as_ref().filter(|_| self.is_entry());
        let mut quoted = None;
        for (at, &value) in function.body().iter().enumerate() {
            let inst = &function[value];
            if let Some(listing) = listing
                && !matches!(inst.op, Op::Phi | Op::Bitcast | Op::Else | Op::EndIf | Op::Loop | Op::EndLoop)
                && quoted.replace(inst.offset) != Some(inst.offset)
                && let Some((_, text)) = listing.line(inst.offset)
            {
                self.out.indent(self.depth);
                put!(self.out, "// ", text, "\n");
            }
            let printed = self.check(value, inst).and_then(|()| match inst.op {
                Op::Phi => Ok(()),
                Op::If | Op::Loop if self.depth >= MAX_DEPTH => Err("control flow that is nested this deeply"),
                op if op.is_control() => {
                    self.control(at, value);
                    Ok(())
                }
                _ if self.plan.try_to_fold(function, value) => Ok(()),
                _ => self.statement(at, value, inst),
            });
            printed.and(self.failure.map_or(Ok(()), Err)).map_err(|what| inexpressible(what).at(inst.offset))?;
        }
        self.write_head(functions);
        put!(functions, &*self.out, if self.is_entry() { "}\n" } else { "}\n\n" });
        self.file.functions.push(self.context.givens);
        Ok(())
    }

    pub fn is_entry(&self) -> bool {
        self.file.functions.len() == self.file.module.helpers.len()
    }

    /// Refuses now what could not be refused once it is folded into another statement.
    #[inline]
    fn check(&self, value: Value, inst: &Inst) -> Printed {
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

    fn statement(&mut self, at: usize, value: Value, inst: &Inst) -> Printed {
        match inst.op {
            Op::Store => self.store(inst),
            Op::Atomic => self.atomic(value, inst),
            Op::Output => self.output(inst, "out", inst.arg(0)),
            op if meshing::EFFECTS.contains(op) => self.mesh_effect(at, value, inst)?,
            Op::Demote | Op::Barrier | Op::WarpBarrier | Op::Fence => self.synchronise(inst)?,
            Op::EmitVertex | Op::EndPrimitive => return Err("a geometry shader's instruction"),
            op if op.is_image() => self.image_access(value, inst)?,
            _ => {
                self.check_lanes(inst)?;
                self.begin_result(value);
                self.expression(value, Level::Any);
                self.end_line();
            }
        }
        Ok(())
    }

    /// Starts the statement that computes a value.
    pub fn begin_result(&mut self, value: Value) {
        self.out.indent(self.depth);
        if self.plan[value].is_hoisted {
            put!(self.out, "v", self.plan[value].name, " = ");
        } else if self.plan[value].is_used() {
            put!(self.out, type_name(self.function.ty(value)), " v", self.plan.give_name(value), " = ");
        }
    }

    /// Starts a statement that a helper invocation must skip. Metal promises that, but not every GPU keeps it.
    pub fn begin_effect(&mut self) {
        self.out.indent(self.depth);
        if self.file.tracks_helpers {
            put!(self.out, "if (!", self.context.givens.take(Given::IsHelper), ") ");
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
        put!(self.out, type_name(self.function.ty(value)), " v", self.plan.give_name(value), ";\n");
    }

    fn declare_phis(&mut self, join: usize) {
        for &phi in self.function.phis(join) {
            if !self.plan[phi].is_hoisted {
                self.declare(phi);
            }
        }
    }

    fn control(&mut self, at: usize, value: Value) {
        let function = self.function;
        let body = self.function.body();
        match function[value].op {
            Op::If => {
                self.declare_phis(function.join(value));
                self.out.indent(self.depth);
                let is_inverted = self.is_empty_arm(body[at + 1]);
                self.fill(if is_inverted { "if (!{0.}) {\n" } else { "if ({0}) {\n" }, value);
                self.depth += 1;
            }
            Op::Else => {
                self.take_edge(value);
                let follows_empty_arm = function[body[at - 1]].op == Op::If && self.is_empty_arm(value);
                if !follows_empty_arm && !self.is_empty_arm(body[at + 1]) {
                    self.out.indent(self.depth - 1);
                    put!(self.out, "} else {\n");
                }
            }
            Op::EndIf => {
                self.take_edge(value);
                self.depth -= 1;
                self.line("}");
            }
            Op::Loop => {
                self.declare_phis(function.partner(value));
                for &phi in function.phis(at) {
                    self.begin_phi(phi);
                    self.operand(function.operands(phi)[0], Level::Any);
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
                self.take_edge(value);
                let crosses_lanes = self.file.module.lane_use >= LaneUse::AnyWidth;
                let is_pinned = self.file.workarounds.pin_breaks && crosses_lanes && self.plan[value].is_only_break;
                self.line(if is_pinned {
                    "if (simd_vote::vote_t(simd_active_threads_mask()) != 0) break;"
                } else {
                    "break;"
                });
            }
            Op::Continue => {
                self.take_edge(value);
                if function[body[at + 1]].op != Op::EndLoop {
                    self.line("continue;");
                }
            }
            _ if !function.operands(value).is_empty() => {
                self.out.indent(self.depth);
                self.fill("return {0};\n", value);
            }
            _ if self.is_entry() && interface::has_outputs(self.file) => self.line("return out;"),
            _ if at + 1 < body.len() => self.line("return;"),
            _ => {}
        }
    }

    /// Whether an arm that starts with this instruction has no statement.
    fn is_empty_arm(&self, first: Value) -> bool {
        matches!(self.function[first].op, Op::Else | Op::EndIf) && self.function.edge(first).phis.is_empty()
    }

    fn begin_phi(&mut self, phi: Value) {
        self.out.indent(self.depth);
        if self.plan[phi].is_hoisted {
            put!(self.out, "v", self.plan[phi].name, " = ");
        } else {
            put!(self.out, type_name(self.function.ty(phi)), " v", self.plan.give_name(phi), " = ");
        }
    }

    /// Assigns the phis of a join, all as if at once.
    fn take_edge(&mut self, control: Value) {
        let function = self.function;
        let edge = self.function.edge(control);
        let moves = || {
            edge.phis.iter().map(|&phi| (phi, function.operands(phi)[edge.number])).filter(|(phi, from)| phi != from)
        };
        // The range of names that earlier assignments overwrite may hold others too, which only costs a temporary.
        let mut saved = Vec::new();
        if function[control].op == Op::Continue {
            let mut overwritten = None;
            for (phi, from) in moves() {
                let name = self.plan[phi].name;
                if overwritten.is_some_and(|(first, last)| self.reads(from, first, last)) {
                    saved.push((phi, self.plan.new_name()));
                    self.out.indent(self.depth);
                    put!(self.out, type_name(function.ty(phi)), " v", saved[saved.len() - 1].1, " = ");
                    self.operand(from, Level::Any);
                    self.end_line();
                }
                overwritten = Some(
                    overwritten.map_or((name, name), |(first, last): (u32, u32)| (first.min(name), last.max(name))),
                );
            }
        }
        let mut saved = saved.into_iter().peekable();
        for (phi, from) in moves() {
            self.out.indent(self.depth);
            put!(self.out, "v", self.plan[phi].name, " = ");
            match saved.next_if(|(own, _)| *own == phi) {
                Some((_, temporary)) => put!(self.out, "v", temporary),
                None => self.operand(from, Level::Any),
            }
            self.end_line();
        }
    }

    /// Whether a value's text names a variable whose number lies from `first` to `last`.
    fn reads(&self, value: Value, first: u32, last: u32) -> bool {
        match self.plan[value].is_folded() {
            true => self.function.operands(value).iter().any(|&operand| self.reads(operand, first, last)),
            false => (first..=last).contains(&self.plan[value].name),
        }
    }

    pub fn helper_name(file: &File<'_>, index: usize, out: &mut Text) {
        // The number keeps it apart from Metal's own names.
        let name = file.module.helpers[index].name.bytes();
        for byte in name {
            out.byte(if byte.is_ascii_alphanumeric() { byte } else { b'_' });
        }
        put!(out, "_", index as u32);
    }

    fn write_head(&mut self, out: &mut Text) {
        let is_per_sample = self.file.reflection.interface.fragment.contains(FragmentFlags::PER_SAMPLE);
        if self.is_entry() && is_per_sample {
            // Taking the sample's number is what makes a Metal function run for each sample.
            self.context.givens.take(Given::SampleId);
        }
        if self.is_entry() && matches!(self.file.module.meshing, Some(Meshing::Mesh { .. })) {
            self.context.givens.take(Given::Mesh);
        }
        if self.is_entry() {
            self.write_entry_head(out)
        } else {
            self.write_helper_head(out)
        }
        let file = &*self.file;
        let context = &self.context;
        for slot in bits(context.banks[0]) {
            let bank = file.reflection.constants[slot as usize].bank;
            put!(out, "\tconstant uint* c", bank, " = banks.c", bank, ";\n");
        }
        for slot in bits(context.banks[1]) {
            let bank = file.reflection.constants[slot as usize].bank;
            put!(out, "\tconstant float* c", bank, "f = reinterpret_cast<constant float*>(banks.c", bank, ");\n");
        }
        for slot in bits(context.buffers) {
            put!(out, "\t", file.device(), " uint* b", slot, " = buffers.b", slot, ";\n");
        }
        for &image in &context.images {
            out.byte(b'\t');
            file.images[usize::from(image)].write_type(file.is_coherent, out);
            put!(out, " t", u32::from(image), " = images.t", u32::from(image), ";\n");
        }
        for index in context.samplers.iter().map(|&index| u32::from(index)) {
            put!(out, "\tsampler s", index, " = samplers.s", index, ";\n");
        }
    }

    fn write_helper_head(&self, out: &mut Text) {
        put!(out, "static ", type_name(self.function.result), " ");
        Self::helper_name(self.file, self.file.functions.len(), out);
        let mut separator = "(";
        for (index, &ty) in (0u32..).zip(&self.function.parameters) {
            put!(out, std::mem::replace(&mut separator, ", "), type_name(ty), " p", index);
        }
        for declaration in self.context.givens.iter().map(Given::declaration) {
            put!(out, std::mem::replace(&mut separator, ", "), declaration.ty, " ", declaration.name);
        }
        put!(out, if separator == "(" { "() {\n" } else { ") {\n" });
    }

    fn write_entry_head(&self, out: &mut Text) {
        let file = &*self.file;
        let givens = self.context.givens;
        match file.module.stage {
            Stage::Compute { size } => {
                let (kind, qualifier) = match file.module.meshing {
                    Some(Meshing::Task { .. }) => ("object, ", ""),
                    Some(Meshing::Mesh { .. }) => ("mesh, ", ""),
                    None => ("", "kernel "),
                };
                let threads: u32 = size.iter().product();
                put!(out, "[[", kind, "max_total_threads_per_threadgroup(", threads, ")]]\n", qualifier);
            }
            // It reads its control points from memory itself.
            Stage::TessEval(mode) if mode.domain == Domain::Quads => put!(out, "[[patch(quad, 0)]]\nvertex "),
            Stage::TessEval(_) => put!(out, "[[patch(triangle, 0)]]\nvertex "),
            Stage::Fragment(_) if file.reflection.interface.fragment.contains(FragmentFlags::EARLY_TESTS) => {
                put!(out, "[[early_fragment_tests]]\nfragment ");
            }
            Stage::Fragment(_) => put!(out, "fragment "),
            _ => put!(out, "vertex "),
        }
        put!(out, if interface::has_outputs(file) { "Out " } else { "void " }, metal::ENTRY_POINT, "(");
        let mut separator = "\n\t";
        for declaration in givens.iter().map(Given::declaration) {
            let start = out.len();
            put!(out, separator, declaration.ty, " ", declaration.name);
            match declaration.origin {
                Origin::Buffer(index) => put!(out, " [[buffer(", index, ")]]"),
                Origin::Attribute(attribute) => put!(out, " [[", attribute, "]]"),
                Origin::Type => {}
                Origin::Own => out.truncate(start),
            }
            separator = if out.len() == start { separator } else { ",\n\t" };
        }
        for target in bits(self.context.held_targets) {
            let ty = class_names(interface::class_at(&file.reflection.outputs, target))[1];
            put!(out, std::mem::replace(&mut separator, ",\n\t"), ty, " held", target, " [[color(", target, ")]]");
        }
        put!(out, ")\n{\n");
        if givens.contains(Given::OwnShared) {
            put!(
                out,
                "\talignas(16) threadgroup uint shared_words[",
                file.module.shared_bytes.div_ceil(4).max(4),
                "];\n"
            );
        }
        if givens.contains(Given::Local) {
            put!(out, "\tuint local_words[", file.module.local_bytes.div_ceil(4).max(4), "];\n");
        }
        if givens.contains(Given::IsHelper) {
            put!(out, "\tbool is_helper = simd_is_helper_thread();\n");
        }
        interface::write_defaults(file, out);
    }
}
