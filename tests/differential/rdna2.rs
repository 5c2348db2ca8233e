//! Kernels for the differential tests. Arithmetic is encoded from the table, and `llvm-mc`
//! assembles what lies around it.
//!
//! v8 to v19, s8 to s17 and the masks in s20, s22 and `vcc` are the state. v[2:3] points to the thread's row and s[4:5]
//! to the table. v1, v[4:5] and s[24:25] are scratch. Loops count from v20 or s28 on, and `exec` is saved from s32 on.

use fastrand::Rng;

use shaderlift_compiler::{Launch, Program};
use shaderlift_host::{Isa, Stage};

use crate::llvm::assemble;
use crate::{Coverage, Dialect, REGION_BYTES, REGIONS, ROW_BYTES, SCRATCH, Site, TABLE, TABLE_BYTES};
use shaderlift_compiler::isa::rdna2::{Action, Encoding, Form, Kind, Lane, Opcode, Scalar, Vector};
use shaderlift_compiler::isa::rdna2::{LITERAL, V0, VCC};

/// Denormals are kept but for singles, NaN clamps to 0, and there are 64 VGPRs or more.
const RSRC1: u32 = 0xc0 << 12 | 1 << 21 | 15;
/// There are four user SGPRs and 4 KiB of shared memory.
const RSRC2: u32 = 4 << 1 | 8 << 15;
const MASKS: [u16; 3] = [20, 22, VCC];
/// Each with the store of its size, and its bytes.
const LOADS: [(&str, &str, u32); 8] = [
    ("ubyte", "byte", 1),
    ("sbyte", "byte", 1),
    ("ushort", "short", 2),
    ("sshort", "short", 2),
    ("dword", "dword", 4),
    ("dwordx2", "dwordx2", 8),
    ("dwordx3", "dwordx3", 12),
    ("dwordx4", "dwordx4", 16),
];

struct Rdna2 {
    lanes: u32,
    threads: u32,
    /// Whether a lane may see the others: through masks as numbers, and scalars that change inside a branch.
    crosses: bool,
}

fn vector(random: &mut Rng) -> u32 {
    random.u32(8..16)
}

fn is_exact(operation: Vector) -> bool {
    use Vector::*;
    !matches!(operation, Exp | Log | Rcp | Rsq | Sqrt | Sin | Cos | DivideScale | DivideFma | DivideFixup)
}

impl Rdna2 {
    fn of_seed(seed: u64) -> Self {
        Self { lanes: 32 << (seed % 2), threads: crate::threads_of(seed), crosses: seed / 2 % 2 == 1 }
    }

    fn program(&self, code: Vec<u8>) -> Program {
        let registers =
            [("COMPUTE_PGM_RSRC1", RSRC1), ("COMPUTE_PGM_RSRC2", RSRC2), ("COMPUTE_NUM_THREAD_X", self.threads)];
        let registers = registers.map(|(name, value)| (name.to_owned(), value)).into();
        let launch = Launch { wave: Some(self.lanes), registers, ..Launch::new(Isa::Rdna2, Stage::Compute) };
        Program { launch, code, ..Program::default() }
    }

    fn mask(&self, first: u16) -> String {
        match (first, self.lanes) {
            (VCC, 32) => "vcc_lo".into(),
            (VCC, _) => "vcc".into(),
            (_, 32) => format!("s{first}"),
            _ => format!("s[{first}:{}]", first + 1),
        }
    }

    fn any_mask(&self, random: &mut Rng) -> String {
        self.mask(random.choice(MASKS).unwrap())
    }

    fn exec(&self) -> &str {
        if self.lanes == 32 { "exec_lo" } else { "exec" }
    }

    fn scalar(&self, random: &mut Rng, kind: Kind) -> u16 {
        match kind.words() {
            _ if kind == Kind::Mask || self.crosses && random.u8(..8) == 0 => random.choice(MASKS).unwrap(),
            1 => random.u16(8..16),
            _ => random.u16(8..16) & !1,
        }
    }

    fn source(&self, random: &mut Rng, kind: Kind, is_vector: bool) -> u32 {
        let operand = match random.u8(..if is_vector { 12 } else { 5 }) {
            _ if kind == Kind::No => 0,
            _ if kind == Kind::Mask => self.scalar(random, kind),
            0 if random.bool() => random.u16(128..=208),
            0 => random.u16(240..=248),
            1 => LITERAL,
            2..5 => self.scalar(random, kind),
            _ => V0 + vector(random) as u16,
        };
        operand.into()
    }

    fn admits(&self, opcode: &Opcode, depth: u32) -> bool {
        match opcode.action {
            Action::Scalar(Scalar::MoveRelative(_) | Scalar::SaveExec(_) | Scalar::WriteExec(_)) => false,
            Action::Scalar(_) => self.crosses || depth == 0,
            Action::Vector(Vector::CountLanes(_), _) | Action::Lane(Lane::ReadFirst) => self.crosses,
            Action::Vector(operation, _) | Action::Packed(operation, _) => is_exact(operation),
            Action::Mix(_) | Action::Dot(_) | Action::CompareToMask(_) => true,
            _ => false,
        }
    }

    fn encode(&self, random: &mut Rng, encoding: Encoding, number: u32, opcode: &Opcode, result: u32) -> Vec<u32> {
        let is_vector = !matches!(opcode.action, Action::Scalar(_));
        let [a, b, c] = [1, 2, 3].map(|slot| self.source(random, opcode.kinds[slot], is_vector));
        let to_scalar = !is_vector || matches!(opcode.kinds[0], Kind::Mask | Kind::Sgpr);
        let result = if to_scalar { self.scalar(random, opcode.kinds[0]).into() } else { result };
        let modifiers = if random.bool() { 0 } else { random.u64(..) & random.u64(..) };
        let low = modifiers as u32 & 0xff00;
        let high = (modifiers >> 32) as u32 & 0xf800_0000 | a | b << 9 | c << 18;
        let mut words = match encoding {
            Encoding::Sop1 => vec![0xbe80_0000 | result << 16 | number << 8 | a],
            Encoding::Sop2 => vec![0x8000_0000 | number << 23 | result << 16 | b << 8 | a],
            Encoding::Sopk => vec![0xb000_0000 | number << 23 | result << 16 | random.u32(..0x1_0000)],
            Encoding::Sopc => vec![0xbf00_0000 | number << 16 | b << 8 | a],
            Encoding::Vop1 => vec![0x7e00_0000 | result << 17 | number << 9 | a],
            Encoding::Vop2 => vec![number << 25 | result << 17 | vector(random) << 9 | a],
            Encoding::Vop3p => vec![0xcc00_0000 | number << 16 | low | result, high],
            _ if opcode.form() == Form::CarryOut => {
                let carry = u32::from(random.choice(MASKS).unwrap());
                vec![0xd400_0000 | number << 16 | low & 0x8000 | carry << 8 | result, high]
            }
            _ => vec![0xd400_0000 | number << 16 | low | result, high],
        };
        words.push(crate::word(random));
        words
    }

    /// Clears a float result that may be a NaN, whose bits each host chooses, or the lesser of two zeros.
    fn scrub(&self, opcode: &Opcode, result: u32) -> String {
        const HALVES: &[(u32, u32)] = &[(0, 0x7c00_0000), (0, 0x7c00)];
        let exponents = match (opcode.kinds[0], opcode.action) {
            (Kind::F16, _) | (_, Action::Vector(Vector::PackHalves, _)) => HALVES,
            (Kind::F32, _) => &[(0, 0x7f80_0000)],
            (Kind::F64, _) => &[(1, 0x7ff0_0000)],
            _ => &[],
        };
        let is_nan = self.mask(24);
        let clear = |&(high, mask): &(u32, u32), unwanted: u32| {
            let clear = |at: u32| format!("; v_cndmask_b32 v{at}, v{at}, 0, {is_nan}");
            let clears: String = (result..=result + high).map(clear).collect();
            format!("; v_and_b32 v1, {mask}, v{}; v_cmp_eq_u32 {is_nan}, {unwanted}, v1{clears}", result + high)
        };
        let chooses = ["min", "max", "med3"].iter().any(|word| opcode.name.contains(word));
        let zeros = exponents.iter().filter(|_| chooses).map(|field| clear(field, 0));
        exponents.iter().map(|field| clear(field, field.1)).chain(zeros).collect()
    }

    fn instruction(&self, random: &mut Rng, depth: u32) -> Option<String> {
        use Encoding::*;
        // Most of VOP3's numbers below 0x100 are comparisons.
        let encodings = [(Sop1, 0..80), (Sop2, 0..60), (Sopk, 0..20), (Sopc, 0..20), (Vop1, 0..110), (Vop2, 0..62)];
        let long = [(Vop3p, 0..36), (Vop3, 0..0x100), (Vop3, 0x100..0x200), (Vop3, 0x100..0x200), (Vop3, 0x300..0x380)];
        let (encoding, numbers) = if random.bool() { random.choice(encodings)? } else { random.choice(long)? };
        let number = random.u32(numbers);
        let result = vector(random);
        let opcode = encoding.opcode(number).filter(|opcode| self.admits(opcode, depth))?;
        let words = self.encode(random, encoding, number, opcode, result);
        let mut code: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let decoded = shaderlift_compiler::isa::rdna2::decode(&code, 0).ok()?;
        code.truncate(decoded.next() as usize);
        code.extend(0xbf81_0000u32.to_le_bytes());
        if !crate::is_exact(&self.program(code)) {
            return None;
        }
        let words: String = words[..decoded.word_count.into()].iter().map(|word| format!(".long {word:#x};")).collect();
        let text = decoded.display(self.lanes);
        Some(format!("{words} /* {text} */{}", self.scrub(opcode, result)))
    }

    fn set_masks(&self) -> String {
        let masks = (16..).zip(MASKS).map(|(at, mask)| format!("v_cmp_lt_u32 {}, v{at}, v19; ", self.mask(mask)));
        masks.collect::<String>() + "s_cmp_lt_u32 s8, s9"
    }

    /// Where a branch may have been skipped, `scc` and the masks tell whether any lane took it.
    fn forget(&self) -> String {
        if self.crosses { "s_nop 0".into() } else { self.set_masks() }
    }

    fn condition(&self, random: &mut Rng, to: &str) -> String {
        format!("v_and_b32 v1, {}, v{}; v_cmp_eq_u32 {to}, 0, v1", 1u32 << random.u32(..32), vector(random))
    }

    fn advance(&self, to: u32, low: &str, high: &str) -> String {
        let carry = self.mask(24);
        format!("v_add_co_u32 v{to}, {carry}, {low}, v1; v_add_co_ci_u32 v{}, {carry}, {high}, 0, {carry}", to + 1)
    }
}

impl Dialect for Rdna2 {
    /// A narrow host runs a whole wave only of a small kernel.
    fn length(&self) -> usize {
        if self.crosses { 6 } else { 24 }
    }

    fn arithmetic(&self, random: &mut Rng, depth: u32) -> String {
        if random.u8(..12) == 0 {
            let operation = random.choice(["and", "or", "xor", "andn2", "orn2", "nor"]).unwrap();
            let [to, a, b] = [(); 3].map(|()| self.any_mask(random));
            // The operation sets `scc` from every lane's bit.
            let forget = if self.crosses { "" } else { "; s_cmp_lt_u32 s8, s9" };
            if self.crosses || depth == 0 {
                return format!("s_{operation}_b{} {to}, {a}, {b}{forget}", self.lanes);
            }
        }
        std::iter::repeat_with(|| self.instruction(random, depth)).flatten().next().unwrap()
    }

    fn access(&self, random: &mut Rng) -> String {
        let (load, store, bytes) = random.choice(LOADS).unwrap();
        let first = vector(random);
        let unit = bytes.min(4);
        let data = format!("v[{first}:{}]", first + bytes.div_ceil(4) - 1);
        let index = format!("v_and_b32 v1, {}, v{}", 32 - unit, vector(random));
        let own = self.advance(4, "v2", "v3");
        let offset = SCRATCH + unit * random.u32(..16 / unit);
        match random.u8(..7) {
            0 | 1 => format!("{index}; {own}; global_load_{load} {data}, v[4:5], off offset:{offset}"),
            2 | 3 => format!("{index}; {own}; global_store_{store} v[4:5], {data}, off offset:{offset}"),
            4 => format!("global_load_{load} {data}, v[2:3], off offset:{offset}"),
            5 => format!("{index}; global_load_{load} {data}, v1, s[4:5] offset:{offset}"),
            _ => format!("v_mov_b32 v1, 0; global_atomic_add v1, v{first}, s[4:5] offset:{TABLE_BYTES}"),
        }
    }

    fn exchange(&self, random: &mut Rng, region: u32) -> String {
        let write = match random.bool() {
            true => format!("v_lshlrev_b32 v1, 2, v0; ds_write_b32 v1, v{}", vector(random)),
            false => format!("v_and_b32 v1, 60, v0; v_lshlrev_b32 v1, 2, v1; ds_add_u32 v1, v{}", vector(random)),
        };
        let partner = format!("v_xor_b32 v1, {}, v0; v_lshlrev_b32 v1, 2, v1", self.partner(random));
        format!("{write} offset:{region}; {partner}; ds_read_b32 v{}, v1 offset:{region}", vector(random))
    }

    /// A loop that serves the lanes one key at a time, as compilers make for a descriptor that differs among them.
    fn cross_lanes(&self, random: &mut Rng, Site { label, .. }: Site) -> Option<String> {
        let (bits, exec) = (self.lanes, self.exec());
        let [saved, matching, waiting] = [48, 50, 52].map(|first| self.mask(first));
        let (key, sum) = (vector(random), vector(random));
        // Counting the turns lets a lane see the keys of the others.
        let addend = if self.crosses && random.bool() { "s25" } else { "s24" };
        Some(format!(
            "v_and_b32 v1, 3, v{key}; s_mov_b32 s25, 0; s_mov_b{bits} {saved}, {exec}
            serve{label}: v_readfirstlane_b32 s24, v1; s_add_u32 s25, s25, 1; v_cmp_eq_u32 {matching}, s24, v1
            s_and_saveexec_b{bits} {waiting}, {matching}; v_add_nc_u32 v{sum}, {addend}, v{sum}
            s_xor_b{bits} {exec}, {exec}, {waiting}; s_cbranch_execnz serve{label}
            s_mov_b{bits} {exec}, {saved}; {}",
            self.forget()
        ))
    }

    fn threads(&self) -> u32 {
        self.threads
    }

    fn branch(&self, random: &mut Rng, Site { label, depth }: Site, then: &str, otherwise: &str) -> String {
        if random.u8(..4) == 0 {
            let fork = match self.crosses && random.bool() {
                true => format!("v_cmp_gt_u32 {}, 2, v{}; s_cbranch_vccz", self.mask(VCC), vector(random)),
                false => format!("s_bitcmp1_b32 s{}, {}; s_cbranch_scc1", random.u8(8..16), random.u8(..32)),
            };
            return format!("{fork} else{label}\n{then} s_branch end{label}; else{label}:\n{otherwise} end{label}:");
        }
        let bits = self.lanes;
        let exec = self.exec();
        let [saved, taken] = [32, 34].map(|at| self.mask(at + 4 * depth as u16));
        let forget = self.forget();
        format!(
            "{}; s_and_saveexec_b{bits} {saved}, {taken}; {forget}; s_cbranch_execz else{label}\n{then}
            else{label}: s_andn2_b{bits} {exec}, {saved}, {taken}; {forget}; s_cbranch_execz end{label}\n{otherwise}
            end{label}: s_mov_b{bits} {exec}, {saved}; {forget}",
            self.condition(random, &taken)
        )
    }

    fn repeat(&self, random: &mut Rng, Site { label, depth }: Site, body: &str) -> String {
        let bits = self.lanes;
        let exec = self.exec();
        let saved = self.mask(32 + 4 * depth as u16);
        let (start, turn) = if random.u8(..4) == 0 {
            let turns = format!("s{}", 28 + depth);
            let turn = format!("s_sub_u32 {turns}, {turns}, 1; s_cbranch_scc1 done{label}");
            (format!("s_and_b32 {turns}, s{}, 3", random.u8(8..16)), turn)
        } else {
            let turns = format!("v{}", 20 + depth);
            let turn =
                format!("v_cmpx_ne_u32 0, {turns}; s_cbranch_execz done{label}; v_add_nc_u32 {turns}, -1, {turns}");
            (format!("v_and_b32 {turns}, 3, v{}", vector(random)), turn)
        };
        let forget = self.forget();
        format!(
            "{start}; s_mov_b{bits} {saved}, {exec}; again{label}: {turn}; {forget}\n{body} s_branch again{label}
            done{label}: s_mov_b{bits} {exec}, {saved}; {forget}"
        )
    }

    /// The lanes come back where the construct around them ends, which may be a branch inside the loop.
    fn leave(&self, random: &mut Rng, _: Site) -> String {
        format!("v_and_b32 v1, {}, v{}; v_cmpx_eq_u32 0, v1", 1u32 << random.u32(..32), vector(random))
    }

    fn kernel(&self, base: u64, body: &str) -> Program {
        let point = |at: u64| format!("s_mov_b32 s4, {}; s_mov_b32 s5, {}", at as u32, at >> 32);
        let quads = || (0..3).map(|quad| (format!("v[{}:{}]", 8 + 4 * quad, 11 + 4 * quad), 16 * quad));
        let mut lines = vec![point(base), format!("v_mul_u32_u24 v1, {ROW_BYTES}, v0"), self.advance(2, "s4", "s5")];
        lines.push(point(base + u64::from(TABLE)));
        lines.push("s_load_dwordx8 s[8:15], s[4:5], 0; s_load_dwordx2 s[16:17], s[4:5], 32".into());
        lines.push("s_mov_b64 s[20:21], 0; s_mov_b64 s[22:23], 0; s_mov_b64 vcc, 0".into());
        lines.extend(quads().map(|(quad, at)| format!("global_load_dwordx4 {quad}, v[2:3], off offset:{at}")));
        lines.push("v_lshlrev_b32 v1, 2, v0".into());
        lines.extend((0..REGIONS).map(|region| format!("ds_write_b32 v1, v19 offset:{}", region * REGION_BYTES)));
        lines.extend([self.set_masks(), body.into()]);
        lines.extend((8..16).map(|at| format!("v_alignbit_b32 v19, v19, v19, 5; v_xor_b32 v19, s{at}, v19")));
        lines.extend((16..).zip(MASKS).map(|(at, mask)| format!("v_cndmask_b32 v{at}, 7, v{at}, {}", self.mask(mask))));
        lines.extend(quads().map(|(quad, at)| format!("global_store_dwordx4 v[2:3], {quad}, off offset:{at}")));
        self.program(assemble(&(lines.join("\n") + "; s_endpgm"), self.lanes))
    }
}

#[test]
fn rdna2_kernels_agree() {
    crate::check(Isa::Rdna2, Coverage::EveryBackEnd, Rdna2::of_seed);
}

#[test]
#[ignore = "slow without optimisation"]
fn many_rdna2_kernels_agree() {
    crate::check(Isa::Rdna2, Coverage::ManySeeds, Rdna2::of_seed);
}
