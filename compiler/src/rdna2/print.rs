//! Instructions as text, with the names and the operand order of AMD's assembler.

use std::fmt::{self, Write};

use super::decode::{EXEC, Extension, Instruction, LITERAL, M0, NULL, Operand, V0, VCC, decode, word_at};
use super::table::{Action, Control, Encoding, Form, Kind, Memory, Place, Update};

/// Every word of the code from `start` on. What is no instruction is shown as data.
pub fn disassemble(code: &[u8], start: u32, lanes: u32) -> String {
    let mut text = String::new();
    let mut offset = start;
    while let Some(word) = word_at(code, offset) {
        let decoded = decode(code, offset);
        _ = match &decoded {
            Ok(instruction) => writeln!(text, "{offset:06x}: {}", Text { instruction, lanes }),
            Err(_) => writeln!(text, "{offset:06x}: .long {word:#010x}"),
        };
        offset = decoded.map_or(offset + 4, |instruction| instruction.next());
    }
    text
}

pub fn describe(code: &[u8], offset: u32, lanes: u32) -> Option<String> {
    let Ok(instruction) = &decode(code, offset) else { return Some(format!("{:08x}", word_at(code, offset)?)) };
    let words = instruction.words[..instruction.word_count.into()].iter().map(|word| format!("{word:08x} "));
    Some(format!("{}{}", words.collect::<String>(), Text { instruction, lanes }))
}

pub struct Text<'a> {
    pub instruction: &'a Instruction,
    pub lanes: u32,
}

/// The operands, and the modifiers that follow them.
#[derive(Default)]
struct Parts {
    operands: Vec<String>,
    modifiers: String,
}

impl Parts {
    fn flags(&mut self, instruction: &Instruction, flags: &[(u32, &str)]) {
        for (_, name) in flags.iter().filter(|(bit, _)| instruction.flag(*bit)) {
            _ = write!(self.modifiers, " {name}");
        }
    }

    fn number(&mut self, name: &str, value: impl Into<i64>) {
        let value = value.into();
        if value != 0 {
            _ = write!(self.modifiers, " {name}:{value}");
        }
    }
}

fn register(operand: Operand, words: usize) -> String {
    const FLOATS: [&str; 9] = ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"];
    const APERTURES: [&str; 4] = ["shared_base", "shared_limit", "private_base", "private_limit"];
    let (file, first) = match (operand, words) {
        (0..VCC, _) => ("s", operand),
        (108..M0, _) => ("ttmp", operand - 108),
        (V0.., _) => ("v", operand - V0),
        (VCC, 2..) => return "vcc".into(),
        (EXEC, 2..) => return "exec".into(),
        (VCC | 107, _) => return ["vcc_lo", "vcc_hi"][usize::from(operand - VCC)].into(),
        (M0..128, _) => return ["m0", "null", "exec_lo", "exec_hi"][usize::from(operand - M0)].into(),
        (128..=192, _) => return (operand - 128).to_string(),
        (193..=208, _) => return format!("-{}", operand - 192),
        (235..=238, _) => return format!("src_{}", APERTURES[usize::from(operand - 235)]),
        (240..=248, _) => return FLOATS[usize::from(operand - 240)].into(),
        (251..=253, _) => return ["src_vccz", "src_execz", "src_scc"][usize::from(operand - 251)].into(),
        _ => return format!("src_{operand}"),
    };
    if words > 1 { format!("{file}[{first}:{}]", usize::from(first) + words - 1) } else { format!("{file}{first}") }
}

impl Text<'_> {
    fn operand(&self, operand: Operand, kind: Kind) -> String {
        match (operand, kind) {
            (LITERAL, _) => format!("{:#x}", self.instruction.literal),
            (_, Kind::Mask) => register(operand, self.lanes as usize / 32),
            _ => register(operand, kind.words()),
        }
    }

    fn arithmetic(&self, parts: &mut Parts) {
        let i = self.instruction;
        let opcode = self.instruction.opcode;
        if opcode.kinds[0] != Kind::No && !matches!(opcode.action, Action::CompareToExec(_)) {
            parts.operands.push(self.operand(i.dst, opcode.kinds[0]));
        }
        if opcode.form() == Form::CarryOut {
            parts.operands.push(self.operand(i.carry, Kind::Mask));
        }
        let repeats_dst = i.encoding == Encoding::Sopk && opcode.kinds[0] != Kind::No && i.src[0] == i.dst;
        let shown = if opcode.form() == Form::Accumulate { 2 } else { 3 };
        for (index, (source, kind)) in i.sources().enumerate().take(shown).skip(repeats_dst.into()) {
            let sign = ["", "-"][usize::from(i.neg >> index & 1)];
            let bar = ["", "|"][usize::from(i.abs >> index & 1)];
            parts.operands.push(format!("{sign}{bar}{}{bar}", self.operand(source, kind)));
        }
        parts.number("op_sel", i.high);
        parts.modifiers += if i.clamp { " clamp" } else { "" };
        parts.modifiers += ["", " mul:2", " mul:4", " div:2"][usize::from(i.scale)];
        let fields: &[(&str, u32, u32)] = match (i.extension, i.encoding) {
            (Extension::Sdwa, Encoding::Vopc) => &[("src0_sel", 48, 51), ("src1_sel", 56, 59)],
            (Extension::Sdwa, _) => {
                &[("dst_sel", 40, 42), ("dst_unused", 43, 44), ("src0_sel", 48, 51), ("src1_sel", 56, 59)]
            }
            (Extension::Dpp, _) => {
                &[("dpp", 40, 48), ("row_mask", 60, 63), ("bank_mask", 56, 59), ("bound_ctrl", 51, 51), ("fi", 50, 50)]
            }
            (Extension::Dpp8 { .. }, _) => &[("dpp8", 40, 63)],
            (_, Encoding::Vop3p) => {
                &[("op_sel", 11, 13), ("op_sel_hi", 59, 60), ("op_sel_hi2", 14, 14), ("neg_hi", 8, 10)]
            }
            (_, Encoding::Sopk) if matches!(opcode.action, Action::Control(_)) => &[("imm", 0, 15)],
            _ => &[],
        };
        for &(name, low, high) in fields {
            _ = write!(parts.modifiers, " {name}:{:#x}", i.field(low, high));
        }
    }

    /// The registers of the data that an access loads, and of the data that it sends.
    fn data_words(&self, returns: bool) -> (usize, usize) {
        let words = self.instruction.opcode.kinds[0].words();
        let Action::Memory(access) = self.instruction.opcode.action else { return (words, 0) };
        match access {
            Memory::LoadFormat(Place::Low) => (words.div_ceil(2), 0),
            Memory::StoreFormat(Place::Low) => (0, words.div_ceil(2)),
            Memory::Load(_) | Memory::LoadFormat(_) | Memory::LoadBuffer | Memory::LoadByLane => (words, 0),
            Memory::LoadPair(_) => (2 * words, 0),
            Memory::StorePair(_) => (0, 2 * words),
            Memory::SwapPair(_) => (2 * words, 2 * words),
            Memory::Atomic(update) | Memory::Reduce(update) => {
                let sent = if matches!(update, Update::CompareSwap | Update::MaskOr | Update::Wrap) { 2 } else { 1 };
                (if returns && access == Memory::Atomic(update) { words } else { 0 }, sent * words)
            }
            _ => (0, words),
        }
    }

    fn memory(&self, parts: &mut Parts) {
        let i = self.instruction;
        let scalar =
            |low: u32, high: u32, unit: u32, words: usize| register((i.field(low, high) * unit) as Operand, words);
        let vector = |low: u32, words: usize| (words > 0).then(|| register(i.vgpr(low), words));
        let or_off = |text: Option<String>| text.or(Some("off".into()));
        let (loaded, sent) = self.data_words(i.encoding != Encoding::Flat || i.flag(16));
        let operands = match i.encoding {
            Encoding::Smem => {
                parts.number("offset", i.signed_field(32, 52));
                parts.flags(i, &[(16, "glc"), (14, "dlc")]);
                let base = scalar(0, 5, 2, if i.opcode.name.contains("buffer") { 4 } else { 2 });
                [Some(scalar(6, 12, 1, loaded.max(sent))), Some(base), Some(scalar(57, 63, 1, 1)), None]
            }
            Encoding::Ds => {
                parts.number("offset", i.field(0, 15));
                parts.flags(i, &[(17, "gds")]);
                let words = i.opcode.kinds[0].words();
                [vector(56, loaded), vector(32, 1), vector(40, sent.min(words)), vector(48, sent.saturating_sub(words))]
            }
            Encoding::Flat => {
                parts.number("offset", i.signed_field(0, 11));
                parts.flags(i, &[(16, "glc"), (17, "slc"), (12, "dlc"), (13, "lds")]);
                let segment = i.field(14, 15);
                let has_base = i.field(48, 54) != u32::from(NULL);
                let base = has_base.then(|| scalar(48, 54, 1, segment as usize));
                let address = vector(32, if segment == 1 { 1 } else { 2 } - usize::from(has_base && segment != 0));
                [vector(56, loaded), or_off(address), vector(40, sent), or_off(base).filter(|_| segment != 0)]
            }
            Encoding::Mimg => {
                parts.number("dmask", i.field(8, 11));
                parts.number("dim", i.field(3, 5));
                parts.flags(
                    i,
                    &[(12, "unorm"), (13, "glc"), (15, "r128"), (16, "tfe"), (17, "lwe"), (62, "a16"), (63, "d16")],
                );
                let count = if i.word_count == 2 { 1 } else { 13 };
                let addresses: Vec<String> = (0..count).map_while(|n| Some(register(i.image_address(n)?, 1))).collect();
                let addresses = format!("[{}]", addresses.join(", "));
                [vector(40, 1), Some(addresses), Some(scalar(48, 52, 4, 8)), Some(scalar(53, 57, 4, 4))]
            }
            _ => {
                parts.number("format", if i.encoding == Encoding::Mtbuf { i.field(19, 25) } else { 0 });
                parts.flags(i, &[(13, "idxen"), (12, "offen")]);
                parts.number("offset", i.field(0, 11));
                parts.flags(i, &[(14, "glc"), (54, "slc"), (15, "dlc"), (55, "tfe")]);
                let address = or_off(vector(32, i.field(12, 13).count_ones() as usize));
                [vector(40, loaded.max(sent)), address, Some(scalar(48, 52, 4, 4)), Some(scalar(56, 63, 1, 1))]
            }
        };
        parts.operands.extend(operands.into_iter().flatten());
    }

    fn parts(&self) -> Parts {
        let i = self.instruction;
        let mut parts = Parts::default();
        match (i.opcode.action, i.encoding) {
            (Action::Control(Control::Jump | Control::IfScc(_) | Control::IfVcc(_) | Control::IfExec(_)), _) => {
                parts.operands.push(format!("{:#x}", i.branch_target()));
            }
            (_, Encoding::Sopp) => {
                parts.operands.extend((i.field(0, 15) != 0).then(|| format!("{:#x}", i.field(0, 15))))
            }
            (Action::Interpolate(_), _) => {
                let (dst, source, attribute, channel) = i.interpolation();
                let attribute = format!("attr{attribute}.{}", ['x', 'y', 'z', 'w'][channel as usize]);
                parts.operands = vec![register(dst, 1), register(source, 1), attribute];
            }
            (Action::Export, _) => {
                let source = |n: u32| {
                    if i.flag(n) { register(i.vgpr(32 + 8 * (n >> i.field(10, 10))), 1) } else { "off".into() }
                };
                parts.operands = [format!("target{}", i.field(4, 9))].into_iter().chain((0..4).map(source)).collect();
                parts.flags(i, &[(11, "done"), (10, "compr"), (12, "vm")]);
            }
            (Action::Memory(_) | Action::Image(_), _) | (Action::Lane(_), Encoding::Ds) => self.memory(&mut parts),
            _ => self.arithmetic(&mut parts),
        }
        parts
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let i = self.instruction;
        let Parts { operands, modifiers } = self.parts();
        let prefix = if i.encoding == Encoding::Flat {
            ["flat_", "scratch_", "global_", ""][i.field(14, 15) as usize]
        } else {
            ""
        };
        let space = if operands.is_empty() { "" } else { " " };
        write!(f, "{prefix}{}{space}{}{modifiers}", i.opcode.name, operands.join(", "))
    }
}
