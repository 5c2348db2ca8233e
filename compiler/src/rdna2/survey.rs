//! What a program holds anywhere, which decides how much machinery its translation needs.

use rustc_hash::FxHashMap;

use super::decode::{EXEC, Instruction, LITERAL, Operand, PRIVATE_BASE, SCALAR_END, SHARED_BASE, V0, VCC};
use super::flow::Targets;
use super::table::{Action, Control, Encoding, Image, Kind, Lane, Memory, Scalar};

pub const APERTURES_REGISTER: u32 = 15;
const MINUS_ONE: Operand = 193;
const MAX_SPILL_SLOTS: usize = 256;

#[derive(Default)]
pub struct Survey {
    /// A bit for each SGPR that is worth following as a lane mask.
    pub masks: u128,
    /// The VGPRs and lanes that `v_readlane` reads by a constant: places to which SGPRs are spilled. Sorted.
    pub spill_slots: Vec<(Operand, u32)>,
    /// The offsets of buffer accesses with no address register. True for one made with every lane turned on for it,
    /// which is how a VGPR that holds spilled SGPRs is itself spilled.
    pub fixed_accesses: FxHashMap<u32, bool>,
    /// Whether a flat address may be in shared memory, and whether in private memory.
    pub flat_shared: bool,
    pub flat_private: bool,
    /// Whether an address may lead into the program itself.
    pub reads_itself: bool,
    /// Whether memory that a scalar load reads may change meanwhile.
    pub invalidates_scalar_cache: bool,
    /// Whether a pixel program can tell helper lanes from the others.
    pub sees_helpers: bool,
}

/// The lane that an operand names outright.
pub fn constant_lane(operand: Operand, lanes: u32) -> Option<u32> {
    (128..=192).contains(&operand).then(|| u32::from(operand - 128) % lanes)
}

fn bit(operand: Operand) -> u128 {
    if operand < SCALAR_END { 1 << operand } else { 0 }
}

impl Survey {
    pub fn of(instructions: &[Instruction], lanes: u32, targets: &Targets) -> Self {
        let mut survey = Self { masks: bit(VCC) | bit(EXEC), ..Self::default() };
        let mut moves = Vec::new();
        let mut is_whole_wave = false;
        for (position, i) in instructions.iter().enumerate() {
            match i.opcode.action {
                Action::Memory(_) if i.encoding == Encoding::Mubuf && i.field(12, 13) == 0 => {
                    survey.fixed_accesses.insert(i.offset, is_whole_wave);
                }
                Action::Ignore | Action::Scalar(Scalar::Add) => {}
                action => {
                    is_whole_wave = matches!(action, Action::Scalar(Scalar::SaveExec(_))) && i.src[0] == MINUS_ONE
                }
            }
            for (source, kind) in i.sources() {
                survey.masks |= if kind == Kind::Mask { bit(source) } else { 0 };
                survey.flat_shared |= source == SHARED_BASE;
                survey.flat_private |= source == PRIVATE_BASE;
            }
            match i.opcode.action {
                Action::Scalar(operation) if i.opcode.kinds[1].bits() == lanes => {
                    use Scalar::*;
                    let sources = i.sources().fold(0, |all, (source, _)| all | bit(source));
                    survey.sees_helpers |= operation == WholeQuads;
                    match operation {
                        SaveExec(_) | WriteExec(_) => survey.masks |= sources,
                        Logic(_) if sources & bit(EXEC) != 0 => survey.masks |= sources,
                        Move | Select | Not | Logic(_) | WholeQuads => moves.push((bit(i.dst), sources)),
                        _ => {}
                    }
                }
                Action::Lane(Lane::Read) if i.src[0] >= V0 => {
                    survey.spill_slots.extend(constant_lane(i.src[1], lanes).map(|lane| (i.src[0], lane)));
                }
                Action::Control(Control::GetPc) => {
                    let sum =
                        instructions.get(position + 1).filter(|sum| sum.opcode.action == Action::Scalar(Scalar::Add));
                    let sum = sum.filter(|sum| sum.src[..2] == [i.dst, LITERAL] && sum.dst == i.dst);
                    let is_target =
                        |sum: &Instruction| targets.values().any(|to| to.contains(&i.next().wrapping_add(sum.literal)));
                    survey.reads_itself |= !sum.is_some_and(is_target);
                }
                Action::Control(Control::GetRegister) if i.field(0, 5) == APERTURES_REGISTER => {
                    (survey.flat_shared, survey.flat_private) = (true, true);
                }
                Action::Control(Control::Invalidate) | Action::Memory(Memory::Store(_) | Memory::StoreBuffer) => {
                    survey.invalidates_scalar_cache |= i.encoding == Encoding::Smem;
                }
                Action::Memory(Memory::Atomic(_)) | Action::Image(Image::Atomic(_)) => survey.sees_helpers = true,
                _ => {}
            }
        }
        loop {
            let feeding = moves.iter().filter(|(dst, _)| survey.masks & dst != 0);
            let masks = feeding.fold(survey.masks, |all, (_, sources)| all | sources);
            if std::mem::replace(&mut survey.masks, masks) == masks {
                break;
            }
        }
        if lanes == 64 {
            survey.masks &= u128::MAX / 3;
        }
        survey.spill_slots.sort_unstable();
        survey.spill_slots.dedup();
        survey.spill_slots.truncate(MAX_SPILL_SLOTS);
        survey
    }
}
