//! Both NVIDIA guests' kernels for the differential tests.
//!
//! R8 to R19 and P0 to P3 are the state. R2 and R3 point to the thread's row, R6 and R7 to the table, R4 and R5 are an
//! address, R1 and P5 are scratch, and loops count from R20 on.

use fastrand::Rng;
use shaderlift_host::{Isa, Stage};

use crate::{BANK, Coverage, Dialect, REGION_BYTES, REGIONS, ROW_BYTES, SCRATCH, Site, TABLE, TABLE_BYTES};
use shaderlift_compiler::isa::nvidia::{Form, InstructionSet, Opcode};
use shaderlift_compiler::{Launch, Program};

const LOCAL_BYTES: u32 = 32;
/// Each with its bytes.
const LOADS: [(&str, u32); 7] = [(".U8", 1), (".S8", 1), (".U16", 2), (".S16", 2), ("", 4), (".64", 8), (".128", 16)];

struct Nvidia {
    isa: Isa,
    set: InstructionSet,
    threads: u32,
    /// Whether the kernel has warp instructions, which a narrow host refuses.
    crosses: bool,
    /// The forms of each opcode that computes exactly, and from its own thread's registers alone.
    opcodes: Vec<Vec<Form>>,
}

fn state(random: &mut Rng) -> u32 {
    random.u32(8..16)
}

/// Moves the registers, predicates and constants of an instruction's text into the kernel's own.
fn confine(text: &str, random: &mut Rng) -> String {
    let mut confined = String::new();
    let mut rest = text.split(" &").next().unwrap();
    while !rest.is_empty() {
        let word = &rest[..rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len()).max(1)];
        let is_operand = !confined.ends_with('.');
        let mut length = word.len();
        let file = word.trim_end_matches(|c: char| c.is_ascii_digit());
        confined += &match file {
            "c" | "cx" => {
                length = rest.match_indices(']').nth(1).unwrap().0 + 1;
                format!("c[{BANK}][{}]", 8 * random.u32(..TABLE_BYTES / 8))
            }
            "R" if is_operand && random.u8(..12) == 0 => "RZ".into(),
            "R" if is_operand => format!("R{}", state(random)),
            "UR" if is_operand => format!("UR{}", random.u32(4..7)),
            "P" | "UP" if is_operand => format!("{file}{}", random.u32(..4)),
            _ => word.into(),
        };
        rest = &rest[length..];
    }
    confined
}

impl Nvidia {
    fn new(isa: Isa, seed: u64) -> Self {
        use Opcode::*;
        let set = InstructionSet::of(isa).unwrap();
        let mut forms: Vec<Form> = set.forms().collect();
        forms.retain(|form| {
            (form.opcode() as u8) < Shfl as u8
                && !matches!(form.opcode(), Fswzadd | Mufu | Rro | S2r | Cs2r | R2ur | Lepc)
        });
        forms.sort_by_key(|form| form.opcode() as u8);
        let opcodes = forms.chunk_by(|a, b| a.opcode() == b.opcode()).map(<[_]>::to_vec).collect();
        Self { isa, set, threads: crate::threads_of(seed), crosses: seed / 2 % 2 == 1, opcodes }
    }

    fn pick(&self, maxwell: String, ampere: String) -> String {
        if self.isa == Isa::Sm53 { maxwell } else { ampere }
    }

    fn and(&self, to: u32, from: u32, mask: u32) -> String {
        self.pick(
            format!("LOP32I.AND R{to}, R{from}, {mask}"),
            format!("LOP3 PT, R{to}, R{from}, {mask}, RZ, 0xc0, !PT"),
        )
    }

    fn add(&self, to: u32, from: u32, addend: &str) -> String {
        self.pick(
            format!("IADD R{to}, R{from}, {addend}"),
            format!("IADD3 R{to}, PT, PT, R{from}, {addend}, RZ, !PT, !PT"),
        )
    }

    /// Points R1 at the word of a region that belongs to the thread whose number is this one's XOR `partner`.
    fn shared_word(&self, partner: u32) -> String {
        self.pick(
            format!("LOP32I.XOR R1, R0, {partner}; SHL R1, R1, 2"),
            format!("LOP3 PT, R1, R0, {partner}, RZ, 0x3c, !PT; SHF.L.U32 R1, R1, 2, RZ"),
        )
    }

    /// Adds R1 to a pointer.
    fn advance(&self, to: u32, from: u32) -> String {
        let high = to + 1;
        let from_high = from + 1;
        self.pick(
            format!("IADD R{to}.CC, R{from}, R1; IADD.X R{high}, R{from_high}, RZ"),
            format!(
                "IADD3 R{to}, P5, PT, R{from}, R1, RZ, !PT, !PT; IADD3.X R{high}, PT, PT, R{from_high}, RZ, RZ, P5, !PT"
            ),
        )
    }

    fn set(&self, to: u32, value: u32) -> String {
        self.pick(format!("MOV32I R{to}, {value}"), format!("MOV R{to}, {value}"))
    }

    /// P5 becomes whether R1 is zero.
    fn test(&self) -> String {
        self.pick("ISETP.EQ.AND P5, PT, R1, RZ, PT".into(), "ISETP.EQ.AND P5, PT, R1, RZ, PT, PT".into())
    }

    fn condition(&self, random: &mut Rng) -> String {
        format!("{}; {}", self.and(1, state(random), 1 << random.u32(..32)), self.test())
    }

    fn jump(&self, label: &str) -> String {
        self.pick(format!("BRA ${label}"), format!("BRA PT, ${label}"))
    }

    fn leave_if(&self, from: Site) -> String {
        self.pick("@P5 BRK".into(), format!("@P5 {}", self.jump(&format!("done{}", from.label))))
    }

    fn load(&self, size: &str, to: u32, pointer: u32, offset: u32) -> String {
        self.pick(
            format!("LDG.E{size} R{to}, [R{pointer}+{offset}]"),
            format!("LDG{size} PT, R{to}, [R{pointer}.E+URZ.E+{offset}], PT"),
        )
    }

    fn store(&self, size: &str, from: u32, pointer: u32, offset: u32) -> String {
        self.pick(
            format!("STG.E{size} [R{pointer}+{offset}], R{from}"),
            format!("STG{size} [R{pointer}.E+URZ.E+{offset}], R{from}"),
        )
    }

    /// Clears a float result that may be a NaN, whose bits each host chooses, or the lesser of two zeros.
    fn scrub(&self, opcode: Opcode, text: &str) -> String {
        use Opcode::*;
        let exponents: &[(u32, u32)] = match opcode {
            Fadd | Fmul | Ffma | Fmnmx => &[(0, 0x7f80_0000)],
            Dadd | Dmul | Dfma | Dmnmx => &[(1, 0x7ff0_0000)],
            Hadd2 | Hmul2 | Hfma2 | Hmnmx2 | F2fp => &[(0, 0x7c00_0000), (0, 0x7c00)],
            F2f | Frnd => &[(1, 0x7ff0_0000), (0, 0x7c00_0000), (0, 0x7c00)],
            _ => &[],
        };
        let number = |word: &str| word.strip_prefix('R')?.parse::<u32>().ok();
        let Some(result) =
            text.split([' ', ',', '.']).find(|word| *word == "RZ" || number(word).is_some()).and_then(number)
        else {
            return String::new();
        };
        let clear = |&(high, mask): &(u32, u32)| {
            let missing = self.pick(
                format!("LOP32I.AND R1, ~R{}, {mask}", result + high),
                format!("LOP3 PT, R1, R{}, {mask}, RZ, 0x0c, !PT", result + high),
            );
            let clears: String = (0..=high).map(|word| format!("; @P5 MOV R{}, RZ", result + word)).collect();
            format!("; {missing}; {}{clears}", self.test())
        };
        let clear_zero = |&(high, mask): &(u32, u32)| {
            format!("; {}; {}; @P5 MOV R{2}, RZ", self.and(1, result + high, mask), self.test(), result + high)
        };
        let zeros = exponents.iter().filter(|_| matches!(opcode, Fmnmx | Dmnmx | Hmnmx2)).map(clear_zero);
        exponents.iter().map(clear).chain(zeros).collect()
    }

    fn program(&self, text: &str) -> Program {
        let launch = Launch {
            local: Some([self.threads, 1, 1]),
            shared_bytes: REGIONS * REGION_BYTES,
            local_bytes: LOCAL_BYTES,
            ..Launch::new(self.isa, Stage::Compute)
        };
        Program { launch, code: self.set.assemble(text).unwrap(), ..Program::default() }
    }

    fn exit(&self) -> String {
        self.pick("EXIT".into(), "EXIT PT".into())
    }

    fn instruction(&self, random: &mut Rng, form: &Form) -> Option<String> {
        // Sparse bits leave most modifiers off, and dense ones reach the rare forms.
        let bits = random.u128(..) & if random.bool() { random.u128(..) } else { u128::MAX };
        let text = self.set.decode(form.with_bits(bits), 0).ok()?.text;
        let unguarded = text.strip_prefix('@').and_then(|rest| rest.split_once(' ')).map_or(&*text, |(_, rest)| rest);
        let text = confine(if random.u8(..4) == 0 { &text } else { unguarded }, random);
        // Some forms keep two operands in one field, so only the word says which register is written.
        let text = self.set.decode(self.set.assemble_instruction(&text, 0)?, 0).ok()?.text;
        let text = text.split(" &").next()?.to_owned();
        let alone = self.program(&format!("{text}; {}", self.exit()));
        crate::is_exact(&alone).then(|| text.clone() + &self.scrub(form.opcode(), &text))
    }
}

impl Dialect for Nvidia {
    fn arithmetic(&self, random: &mut Rng, _: u32) -> String {
        loop {
            let forms = random.choice(&self.opcodes).unwrap();
            let found = (0..8).find_map(|_| random.choice(forms).and_then(|form| self.instruction(random, form)));
            if let Some(text) = found {
                return text;
            }
        }
    }

    fn access(&self, random: &mut Rng) -> String {
        let (size, bytes) = random.choice(LOADS).unwrap();
        let data = state(random) & !(bytes.div_ceil(4) - 1);
        let stored_size = size.replace('S', "U");
        let index = self.and(1, state(random), 32 - bytes);
        let offset = SCRATCH + bytes * random.u32(..32 / bytes);
        let guard = if random.u8(..4) == 0 { format!("@P{} ", random.u8(..4)) } else { String::new() };
        let own = format!("{index}; {}; {guard}", self.advance(4, 2));
        match random.u8(..9) {
            0 | 1 => own + &self.load(size, data, 4, offset),
            2 | 3 => own + &self.store(&stored_size, data, 4, offset),
            4 => guard + &self.load(size, data, 2, offset),
            5 => format!("{index}; {}; {guard}{}", self.advance(4, 6), self.load(size, data, 4, offset)),
            6 => format!("{index}; {guard}LDL{size} R{data}, [R1+0]"),
            7 => format!("{index}; {guard}STL{stored_size} [R1+0], R{data}"),
            _ => {
                let add =
                    self.pick(format!("RED.E.ADD [R6+{TABLE_BYTES}]"), format!("RED.ADD [R6.E+URZ.E+{TABLE_BYTES}]"));
                format!("{guard}{add}, R{data}")
            }
        }
    }

    fn exchange(&self, random: &mut Rng, region: u32) -> String {
        let write = match random.bool() {
            true => format!("STS [R1+{region}], R{}", state(random)),
            false => {
                let add = self.pick("ATOMS.ADD.U".into(), "ATOMS.ADD".into());
                format!("{}; {add} RZ, [R1+{region}], R{}", self.and(1, 1, 0xf0), state(random))
            }
        };
        let partner = self.shared_word(self.partner(random));
        format!("{}; {write}; {partner}; LDS R{}, [R1+{region}]", self.shared_word(0), state(random))
    }

    /// A shuffle stands only where every lane runs, since what it reads of an idle lane is undefined.
    fn cross_lanes(&self, random: &mut Rng, site: Site) -> Option<String> {
        // Ampere's loops here have no convergence barrier, so their lanes are still apart.
        let join = self.pick(String::new(), "WARPSYNC PT, 0xffffffff;".into());
        self.crosses.then(|| match site.depth == 0 && random.bool() {
            true => {
                format!("{join} SHFL.BFLY PT, R{}, R{}, {}, 0x1f", state(random), state(random), self.partner(random))
            }
            false => format!("VOTE.ANY R{}, P{}, P{}", state(random), random.u8(..4), random.u8(..4)),
        })
    }

    fn threads(&self) -> u32 {
        self.threads
    }

    fn branch(&self, random: &mut Rng, Site { label, depth }: Site, then: &str, otherwise: &str) -> String {
        let fork = format!("{}; @P5 {}", self.condition(random), self.jump(&format!("else{label}")));
        let join = self.jump(&format!("end{label}"));
        match (random.bool(), self.isa) {
            (true, Isa::Sm53) => {
                format!("SSY $end{label}; {fork}\n{then} SYNC; else{label}:\n{otherwise} SYNC; end{label}:")
            }
            (true, _) => format!(
                "BSSY PT, {depth}, $after{label}; {fork}\n{then} {join}; else{label}:\n{otherwise}
                end{label}: BSYNC PT, {depth}; after{label}:"
            ),
            (false, _) => format!("{fork}\n{then} {join}; else{label}:\n{otherwise} end{label}:"),
        }
    }

    fn repeat(&self, random: &mut Rng, site @ Site { label, depth }: Site, body: &str) -> String {
        let turns = 20 + depth;
        let again = self.jump(&format!("again{label}"));
        let start = self.and(turns, state(random), 3) + &self.pick(format!("; PBK $done{label}"), String::new());
        let test = self.test();
        let leave = self.leave_if(site);
        let count = self.add(turns, turns, "0xffffffff");
        format!("{start}; again{label}: MOV R1, R{turns}; {test}; {leave}; {count}\n{body} {again}; done{label}:")
    }

    fn leave(&self, random: &mut Rng, from: Site) -> String {
        format!("{}; {}", self.condition(random), self.leave_if(from))
    }

    fn kernel(&self, base: u64, body: &str) -> Program {
        let pointer =
            |to: u32, at: u64| format!("{}; {}", self.set(to, at as u32), self.set(to + 1, (at >> 32) as u32));
        let shift = ROW_BYTES.ilog2();
        let scale = self.pick(format!("SHL R1, R0, {shift}"), format!("SHF.L.U32 R1, R0, {shift}, RZ"));
        let mut lines = vec!["S2R R0, 0x21".into(), scale, pointer(4, base), self.advance(2, 4)];
        lines.push(pointer(6, base + u64::from(TABLE)));
        lines.extend((0..3).map(|quad| self.load(".128", 8 + 4 * quad, 2, 16 * quad)));
        lines.push("STL.128 [RZ+0], R12; STL.128 [RZ+16], R16".into());
        lines.push(self.shared_word(0));
        lines.extend((0..REGIONS).map(|region| format!("STS [R1+{}], R19", region * REGION_BYTES)));
        let uniforms: String = (4..8).map(|at| format!("UMOV UR{at}, {};", 0x3f91_2345u32.wrapping_mul(at))).collect();
        lines.push(self.pick("IADD RZ.CC, R17, R18; R2P.PR R16, 0x7f".into(), uniforms + "R2P R16, 0x7f"));
        let uniform_test = |at: u32| format!("UISETP.LT.AND UP{at}, UPT, UR{}, URZ, UPT, UPT", 4 + at % 4);
        lines.extend((0..7).filter(|_| self.isa == Isa::Sm86).map(uniform_test));
        lines.extend([body.into(), self.pick("P2R.PR R19, RZ, 0xf".into(), "P2R R19, RZ, 0xf".into())]);
        lines.extend((0..3).map(|quad| self.store(".128", 8 + 4 * quad, 2, 16 * quad)));
        lines.push(self.exit());
        self.program(&lines.join("\n"))
    }
}

#[test]
fn maxwell_kernels_agree() {
    crate::check(Isa::Sm53, Coverage::EveryBackEnd, |seed| Nvidia::new(Isa::Sm53, seed));
}

#[test]
fn a_denormal_survives_a_change_of_sign() {
    let body = "MOV R8, RZ
        FSETP.EQ.AND P1, PT, -R14, -R8, PT; @P1 IADD R9, R9, 1
        FSETP.EQ.AND P2, PT, |R14|, R8, PT; @P2 IADD R10, R10, 1";
    crate::check_body(Isa::Sm53, Coverage::EveryBackEnd, Some(body), |seed| Nvidia::new(Isa::Sm53, seed));
}

#[test]
fn ampere_kernels_agree() {
    crate::check(Isa::Sm86, Coverage::EveryBackEnd, |seed| Nvidia::new(Isa::Sm86, seed));
}

#[test]
#[ignore = "slow without optimisation"]
fn many_maxwell_kernels_agree() {
    crate::check(Isa::Sm53, Coverage::ManySeeds, |seed| Nvidia::new(Isa::Sm53, seed));
}

#[test]
#[ignore = "slow without optimisation"]
fn many_ampere_kernels_agree() {
    crate::check(Isa::Sm86, Coverage::ManySeeds, |seed| Nvidia::new(Isa::Sm86, seed));
}
