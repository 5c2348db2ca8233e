//! The disassembler. It writes the names and the operand order of AMD's assembler, and most modifiers as raw fields.

use std::fmt::{self, Write};

use super::decode::fields::Segment;
use super::decode::*;
use super::table::{Action, Control, Encoding, Form, HalfStep, Kind, Memory, RegisterPart};

/// An image instruction lists at most this many address registers.
const MAX_IMAGE_ADDRESSES: usize = 13;

/// Returns a line for each instruction from `start` on. A word that is no instruction is shown as data.
pub fn disassemble(code: &[u8], start: u32, lanes: u32) -> String {
    let mut text = String::new();
    let mut offset = start;
    while let Some(word) = word_at(code, offset) {
        if let Ok(inst) = decode(code, offset) {
            _ = writeln!(text, "{offset:06x}: {}", inst.display(lanes));
            offset = inst.next();
        } else {
            _ = writeln!(text, "{offset:06x}: .long {word:#010x}");
            offset += 4;
        }
    }
    text
}

/// Returns the words of the instruction at `offset`, and its text if it can be decoded.
pub fn describe(code: &[u8], offset: u32, lanes: u32) -> Option<String> {
    let Ok(inst) = decode(code, offset) else { return Some(format!("{:08x}", word_at(code, offset)?)) };
    let words: String = inst.words[..inst.word_count.into()].iter().map(|word| format!("{word:08x} ")).collect();
    Some(format!("{words}{}", inst.display(lanes)))
}

impl Instruction {
    /// Returns the instruction's text. How a lane mask is written depends on the number of `lanes` in a wave.
    pub fn display(&self, lanes: u32) -> impl fmt::Display {
        let mut line = Line { inst: self, lanes, operands: Vec::new(), modifiers: String::new() };
        line.add_all();
        line
    }
}

/// Returns the text of an operand that takes `words` registers.
fn register(operand: Operand, words: usize) -> String {
    let range = |file: &str, first: Operand| match words {
        0 | 1 => format!("{file}{first}"),
        _ => format!("{file}[{first}:{}]", usize::from(first) + words - 1),
    };
    if let Some(integer) = inline_integer(operand) {
        return integer.to_string();
    }
    if let Some((_, text)) = inline_float(operand) {
        return text.into();
    }
    let name = match operand {
        0..VCC => return range("s", operand),
        TTMP0..M0 => return range("ttmp", operand - TTMP0),
        V0.. => return range("v", operand - V0),
        VCC if words > 1 => "vcc",
        VCC => "vcc_lo",
        VCC_HI => "vcc_hi",
        M0 => "m0",
        NULL => "null",
        EXEC if words > 1 => "exec",
        EXEC => "exec_lo",
        EXEC_HI => "exec_hi",
        SHARED_BASE => "src_shared_base",
        SHARED_LIMIT => "src_shared_limit",
        PRIVATE_BASE => "src_private_base",
        PRIVATE_LIMIT => "src_private_limit",
        VCCZ => "src_vccz",
        EXECZ => "src_execz",
        SCC => "src_scc",
        _ => return format!("src_{operand}"),
    };
    name.into()
}

/// One instruction's text while it is put together.
struct Line<'a> {
    inst: &'a Instruction,
    lanes: u32,
    operands: Vec<String>,
    /// What follows the operands. Each modifier starts with a space.
    modifiers: String,
}

impl Line<'_> {
    fn flags(&mut self, flags: &[(&str, bool)]) {
        for &(name, is_set) in flags {
            if is_set {
                _ = write!(self.modifiers, " {name}");
            }
        }
    }

    /// Adds a modifier in decimal, unless it is zero.
    fn number(&mut self, name: &str, value: impl Into<i64>) {
        let value = value.into();
        if value != 0 {
            _ = write!(self.modifiers, " {name}:{value}");
        }
    }

    /// Adds a modifier in hexadecimal, whatever its value.
    fn field(&mut self, name: &str, value: impl Into<u32>) {
        _ = write!(self.modifiers, " {name}:{:#x}", value.into());
    }

    fn registers(&mut self, first: Operand, words: usize) {
        self.operands.push(register(first, words));
    }

    /// Adds a range of VGPRs, unless it is empty.
    fn vgprs(&mut self, first: u8, words: usize) {
        if words > 0 {
            self.registers(vgpr(first), words);
        }
    }

    /// Adds the VGPRs of an address, or says that there are none.
    fn address_vgprs(&mut self, first: u8, words: usize) {
        if words > 0 { self.vgprs(first, words) } else { self.off() }
    }

    fn off(&mut self) {
        self.operands.push("off".into());
    }

    fn operand_text(&self, operand: Operand, kind: Kind) -> String {
        match kind {
            _ if operand == LITERAL => format!("{:#x}", self.inst.literal),
            Kind::Mask => register(operand, self.lanes as usize / 32),
            _ => register(operand, kind.words()),
        }
    }

    fn add_all(&mut self) {
        let inst = self.inst;
        match (inst.opcode.action, inst.encoding) {
            (Action::Control(Control::Jump | Control::IfScc(_) | Control::IfVcc(_) | Control::IfExec(_)), _) => {
                self.operands.push(format!("{:#x}", inst.branch_target()));
            }
            (_, Encoding::Sopp) if inst.sop().uimm16() == 0 => {}
            (_, Encoding::Sopp) => self.operands.push(format!("{:#x}", inst.sop().uimm16())),
            (Action::Interpolate(_) | Action::InterpolateHalf(_), _) => self.interpolation(),
            (Action::Export, _) => self.export(),
            (Action::Image(_), _) => self.image(),
            (Action::Memory(_), Encoding::Smem) => self.scalar_memory(),
            (Action::Memory(_) | Action::Lane(_), Encoding::Ds) => self.shared_memory(),
            (Action::Memory(_), Encoding::Flat) => self.flat_memory(),
            (Action::Memory(_), _) => self.buffer(),
            _ => {
                self.arithmetic_operands();
                self.arithmetic_modifiers();
            }
        }
    }

    fn arithmetic_operands(&mut self) {
        let inst = self.inst;
        let opcode = inst.opcode;
        let has_result = opcode.result_kind() != Kind::No;
        if has_result && !matches!(opcode.action, Action::CompareToExec(_)) {
            self.operands.push(self.operand_text(inst.dst, opcode.result_kind()));
        }
        if opcode.form() == Form::CarryOut {
            self.operands.push(self.operand_text(inst.carry, Kind::Mask));
        }
        for (index, (source, kind)) in inst.sources().enumerate() {
            // A source that the encoding implies to be the destination is not written again.
            let is_implied = match index {
                0 => inst.encoding == Encoding::Sopk && has_result && source == inst.dst,
                2 => opcode.form() == Form::Accumulate,
                _ => false,
            };
            if !is_implied {
                let sign = if has_bit(inst.neg, index) { "-" } else { "" };
                let bar = if has_bit(inst.abs, index) { "|" } else { "" };
                self.operands.push(format!("{sign}{bar}{}{bar}", self.operand_text(source, kind)));
            }
        }
    }

    fn arithmetic_modifiers(&mut self) {
        let inst = self.inst;
        self.number("op_sel", inst.op_sel);
        self.flags(&[("clamp", inst.clamp)]);
        match inst.output_scale() {
            Some(scale) if scale < 1.0 => self.number("div", scale.recip() as i64),
            Some(scale) => self.number("mul", scale as i64),
            None => {}
        }
        match inst.extension {
            Extension::Sdwa => {
                let sdwa = inst.sdwa();
                if inst.encoding != Encoding::Vopc {
                    self.field("dst_sel", sdwa.dst_sel());
                    self.field("dst_unused", sdwa.dst_unused());
                }
                // The bit above each selector says whether the sign is extended.
                self.field("src0_sel", u32::from(sdwa.src0_sext()) << 3 | sdwa.src0_sel());
                self.field("src1_sel", u32::from(sdwa.src1_sext()) << 3 | sdwa.src1_sel());
            }
            Extension::Dpp => {
                let dpp = inst.dpp();
                self.field("dpp", dpp.dpp_ctrl());
                self.field("row_mask", dpp.row_mask());
                self.field("bank_mask", dpp.bank_mask());
                self.field("bound_ctrl", dpp.bound_ctrl());
                self.field("fi", dpp.fi());
            }
            Extension::Dpp8 { .. } => self.field("dpp8", inst.dpp().lane_sel()),
            Extension::None if inst.encoding == Encoding::Vop3p => {
                let vop3p = inst.vop3p();
                self.field("op_sel", vop3p.op_sel());
                self.field("op_sel_hi", vop3p.op_sel_hi01());
                self.field("op_sel_hi2", vop3p.op_sel_hi2());
                self.field("neg_hi", vop3p.neg_hi());
            }
            Extension::None if inst.encoding == Encoding::Sopk && inst.control().is_some() => {
                self.field("imm", inst.sop().uimm16());
            }
            Extension::None => {}
        }
    }

    fn interpolation(&mut self) {
        let (dst, weight, attribute, channel) = self.inst.interpolation();
        self.registers(dst, 1);
        self.registers(weight, 1);
        self.operands.push(format!("attr{attribute}.{}", char::from(b"xyzw"[channel as usize])));
        if let Action::InterpolateHalf(step) = self.inst.opcode.action {
            if step != HalfStep::First {
                self.registers(self.inst.vop3().src2(), 1);
            }
            self.flags(&[("high", self.inst.vop3().attr_high())]);
        }
    }

    fn export(&mut self) {
        let exp = self.inst.exp();
        self.operands.push(format!("target{}", exp.target()));
        for component in 0..4 {
            if exp.is_enabled(component) { self.vgprs(exp.source(component), 1) } else { self.off() }
        }
        self.flags(&[("done", exp.done()), ("compr", exp.compr()), ("vm", exp.vm())]);
    }

    /// Returns how many registers of data an access receives, and how many it sends.
    fn data_words(&self, atomic_returns: bool) -> (usize, usize) {
        let words = self.inst.opcode.result_kind().words();
        let Action::Memory(access) = self.inst.opcode.action else { return (words, 0) };
        match access {
            Memory::LoadFormat(RegisterPart::Low) => (words.div_ceil(2), 0),
            Memory::StoreFormat(RegisterPart::Low) => (0, words.div_ceil(2)),
            Memory::Load(_) | Memory::LoadFormat(_) | Memory::LoadBuffer | Memory::LoadByLane | Memory::Count(_) => {
                (words, 0)
            }
            Memory::Store(_) | Memory::StoreFormat(_) | Memory::StoreBuffer | Memory::StoreByLane => (0, words),
            Memory::LoadPair(_) => (2 * words, 0),
            Memory::StorePair(_) => (0, 2 * words),
            Memory::SwapPair(_) => (2 * words, 2 * words),
            Memory::ReduceFromMemory(_) => (0, 0),
            Memory::Atomic(update) | Memory::AtomicBuffer(update) | Memory::Reduce(update) => {
                let returns = atomic_returns && !matches!(access, Memory::Reduce(_));
                let received = if returns { words } else { 0 };
                let sent = if update.has_two_operands() { 2 * words } else { words };
                (received, sent)
            }
        }
    }

    fn scalar_memory(&mut self) {
        let smem = self.inst.smem();
        let (received, sent) = self.data_words(true);
        let has_descriptor = matches!(self.inst.opcode.action, Action::Memory(access) if access.is_of_scalar_buffer());
        self.registers(smem.sdata(), received.max(sent));
        self.registers(sgpr_pair(smem.sbase()), if has_descriptor { 4 } else { 2 });
        self.registers(smem.soffset(), 1);
        self.number("offset", smem.offset());
        self.flags(&[("glc", smem.glc()), ("dlc", smem.dlc())]);
    }

    fn shared_memory(&mut self) {
        let ds = self.inst.ds();
        let (received, sent) = self.data_words(true);
        let element_words = self.inst.opcode.result_kind().words();
        self.vgprs(ds.vdst(), received);
        self.vgprs(ds.addr(), 1);
        self.vgprs(ds.data0(), sent.min(element_words));
        self.vgprs(ds.data1(), sent.saturating_sub(element_words));
        self.number("offset", ds.offset());
        self.flags(&[("gds", ds.gds())]);
    }

    fn flat_memory(&mut self) {
        let flat = self.inst.flat();
        let (received, sent) = self.data_words(flat.glc());
        let has_base = flat.segment() != Segment::Flat && flat.saddr() != NULL;
        let address_words = if flat.segment() == Segment::Scratch { 1 } else { 2 };
        self.vgprs(flat.vdst(), received);
        // A scalar base takes the place of one VGPR.
        self.address_vgprs(flat.addr(), address_words - usize::from(has_base));
        self.vgprs(flat.data(), sent);
        if has_base {
            self.registers(flat.saddr(), address_words);
        } else if flat.segment() != Segment::Flat {
            self.off();
        }
        self.number("offset", flat.offset());
        self.flags(&[("glc", flat.glc()), ("slc", flat.slc()), ("dlc", flat.dlc()), ("lds", flat.lds())]);
    }

    fn buffer(&mut self) {
        let mubuf = self.inst.mubuf();
        let (received, sent) = self.data_words(true);
        self.vgprs(mubuf.vdata(), received.max(sent));
        self.address_vgprs(mubuf.vaddr(), usize::from(mubuf.idxen()) + usize::from(mubuf.offen()));
        self.registers(sgpr_quad(mubuf.srsrc()), 4);
        self.registers(mubuf.soffset(), 1);
        if self.inst.encoding == Encoding::Mtbuf {
            self.number("format", mubuf.format());
        } else {
            self.flags(&[("lds", mubuf.lds())]);
        }
        self.flags(&[("idxen", mubuf.idxen()), ("offen", mubuf.offen())]);
        self.number("offset", mubuf.offset());
        self.flags(&[("glc", mubuf.glc()), ("slc", mubuf.slc()), ("dlc", mubuf.dlc()), ("tfe", mubuf.tfe())]);
    }

    fn image(&mut self) {
        let mimg = self.inst.mimg();
        let listed = if mimg.nsa() == 0 { 1 } else { MAX_IMAGE_ADDRESSES };
        let addresses = (0..listed).map_while(|index| self.inst.image_address(index));
        let addresses: Vec<String> = addresses.map(|address| register(address, 1)).collect();
        self.vgprs(mimg.vdata(), 1);
        self.operands.push(format!("[{}]", addresses.join(", ")));
        self.registers(sgpr_quad(mimg.srsrc()), 8);
        self.registers(sgpr_quad(mimg.ssamp()), 4);
        self.number("dmask", mimg.dmask());
        self.number("dim", mimg.dim());
        self.flags(&[("unorm", mimg.unrm()), ("glc", mimg.glc()), ("r128", mimg.r128())]);
        self.flags(&[("tfe", mimg.tfe()), ("lwe", mimg.lwe()), ("a16", mimg.a16()), ("d16", mimg.d16())]);
    }
}

impl fmt::Display for Line<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.inst.encoding == Encoding::Flat {
            f.write_str(match self.inst.flat().segment() {
                Segment::Flat => "flat_",
                Segment::Scratch => "scratch_",
                Segment::Global => "global_",
                Segment::Reserved => "",
            })?;
        }
        f.write_str(self.inst.opcode.name)?;
        if !self.operands.is_empty() {
            write!(f, " {}", self.operands.join(", "))?;
        }
        f.write_str(&self.modifiers)
    }
}
