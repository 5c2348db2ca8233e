//! Scans a program's instructions before they are lifted, to find which of the lifter's costlier provisions it needs.
//!
//! The scan ignores control flow. For example, every flat access gets a test for shared memory only if some
//! instruction, anywhere, asks where shared memory lies.

use rustc_hash::FxHashMap;

use super::decode::fields::HwReg;
use super::decode::{
    EXEC, INLINE_MINUS_1, Instruction, LITERAL, Operand, PRIVATE_BASE, SCALAR_END, SHARED_BASE, V0, VCC, inline_integer,
};
use super::flow::Targets;
use super::table::{Action, Control, Encoding, Image, Kind, Lane, Memory, Scalar};

const MAX_SPILL_SLOTS: usize = 256;

/// A set of scalar registers, with one bit for each.
pub type SgprSet = u128;

/// A mask of 64 lanes starts in an even register.
const EVEN_SGPRS: SgprSet = 0x5555_5555_5555_5555_5555_5555_5555_5555;

/// What a program does anywhere in its reachable code.
#[derive(Default)]
pub struct Survey {
    /// The SGPRs that may hold a lane mask. The lifter tracks each lane's own bit of these as a boolean.
    pub masks: SgprSet,
    /// The VGPR and the lane of each `v_readlane` with a constant lane, sorted. Compilers spill SGPRs to such places.
    pub spill_slots: Vec<(Operand, u32)>,
    /// The offsets of the buffer accesses that have no address register. The value says whether the code turns every
    /// lane on for the access, which is how a VGPR that holds spilled SGPRs is itself spilled.
    pub fixed_accesses: FxHashMap<u32, bool>,
    /// Whether a DS instruction accesses shared memory.
    pub uses_shared: bool,
    /// Whether a flat address may lie in shared memory.
    pub flat_shared: bool,
    /// Whether a flat address may lie in private memory.
    pub flat_private: bool,
    /// Whether an address may lead into the program's own image.
    pub reads_itself: bool,
    /// Whether memory that a scalar load reads may change while the program runs.
    pub invalidates_scalar_cache: bool,
    /// Whether a pixel program can tell helper lanes from the others.
    pub sees_helpers: bool,
}

/// A scalar instruction that would pass a lane mask from its sources to its destination.
struct MaskCopy {
    destination: SgprSet,
    sources: SgprSet,
}

/// Returns the lane that an operand names, if the operand is an inline constant.
pub fn constant_lane(operand: Operand, lanes: u32) -> Option<u32> {
    let number = u32::try_from(inline_integer(operand)?).ok()?;
    Some(number % lanes)
}

/// Returns the set of one scalar register, or the empty set for any other operand.
pub fn sgpr_set(operand: Operand) -> SgprSet {
    if operand < SCALAR_END { 1 << operand } else { 0 }
}

impl Survey {
    pub fn of(instructions: &[Instruction], lanes: u32, targets: &Targets) -> Self {
        let mut survey = Self { masks: sgpr_set(VCC) | sgpr_set(EXEC), ..Self::default() };
        let mut copies = Vec::new();
        let mut all_lanes_are_on = false;
        for (index, inst) in instructions.iter().enumerate() {
            if inst.is_lane_arithmetic && !inst.src.iter().any(|&source| matches!(source, SHARED_BASE | PRIVATE_BASE)) {
                all_lanes_are_on = false;
                continue;
            }
            match inst.opcode.action {
                Action::Memory(_) if is_fixed_buffer_access(inst) => {
                    survey.fixed_accesses.insert(inst.offset, all_lanes_are_on);
                }
                // Waits and address arithmetic may lie between the write to EXEC and the access.
                Action::Ignore | Action::Scalar(Scalar::Add) => {}
                Action::Scalar(Scalar::SaveExec(_)) => all_lanes_are_on = inst.src[0] == INLINE_MINUS_1,
                _ => all_lanes_are_on = false,
            }
            survey.note_sources(inst);
            let is_access = matches!(inst.opcode.action, Action::Memory(_));
            survey.uses_shared |= is_access && inst.encoding == Encoding::Ds && !inst.ds().gds();
            match inst.opcode.action {
                Action::Scalar(operation) if inst.opcode.source_kind(0).bits() == lanes => {
                    survey.note_mask_operation(inst, operation, &mut copies);
                }
                Action::Lane(Lane::Read) if inst.src[0] >= V0 => {
                    if let Some(lane) = constant_lane(inst.src[1], lanes) {
                        survey.spill_slots.push((inst.src[0], lane));
                    }
                }
                Action::Control(Control::GetPc) => {
                    survey.reads_itself |= !computes_jump_target(inst, instructions.get(index + 1), targets);
                }
                Action::Control(Control::GetRegister) if inst.hwreg().id() == HwReg::SH_MEM_BASES => {
                    survey.flat_shared = true;
                    survey.flat_private = true;
                }
                Action::Control(Control::InvalidateScalar) => survey.invalidates_scalar_cache = true,
                Action::Memory(Memory::Load(_) | Memory::LoadBuffer) => {}
                Action::Memory(access) if inst.encoding == Encoding::Smem => {
                    survey.invalidates_scalar_cache = true;
                    survey.sees_helpers |= matches!(access, Memory::Atomic(_) | Memory::AtomicBuffer(_));
                }
                Action::Memory(Memory::Atomic(_) | Memory::Count(_)) | Action::Image(Image::Atomic(_)) => {
                    survey.sees_helpers = true
                }
                _ => {}
            }
        }

        survey.propagate_masks(&copies);
        if lanes == 64 {
            survey.masks &= EVEN_SGPRS;
        }
        survey.spill_slots.sort_unstable();
        survey.spill_slots.dedup();
        survey.spill_slots.truncate(MAX_SPILL_SLOTS);
        survey
    }

    #[inline]
    fn note_sources(&mut self, inst: &Instruction) {
        for (source, kind) in inst.sources() {
            if kind == Kind::Mask {
                self.masks |= sgpr_set(source);
            }
            self.flat_shared |= source == SHARED_BASE;
            self.flat_private |= source == PRIVATE_BASE;
        }
    }

    /// Looks at a scalar instruction whose operands are as wide as the wave. What meets EXEC is a mask.
    fn note_mask_operation(&mut self, inst: &Instruction, operation: Scalar, copies: &mut Vec<MaskCopy>) {
        use Scalar::*;
        let sources = inst.sources().fold(0, |set, (source, _)| set | sgpr_set(source));
        self.sees_helpers |= operation == WholeQuads;
        match operation {
            SaveExec(_) | WriteExec(_) => self.masks |= sources,
            Logic(_) if sources & sgpr_set(EXEC) != 0 => self.masks |= sources,
            Move | Select | Not | Logic(_) | WholeQuads => {
                copies.push(MaskCopy { destination: sgpr_set(inst.dst), sources });
            }
            _ => {}
        }
    }

    /// Whatever is copied into a mask is a mask too. This iterates to a fixed point.
    fn propagate_masks(&mut self, copies: &[MaskCopy]) {
        loop {
            let before = self.masks;
            for copy in copies {
                if self.masks & copy.destination != 0 {
                    self.masks |= copy.sources;
                }
            }
            if self.masks == before {
                break;
            }
        }
    }
}

fn is_fixed_buffer_access(inst: &Instruction) -> bool {
    inst.encoding == Encoding::Mubuf && !inst.mubuf().offen() && !inst.mubuf().idxen()
}

/// Returns whether `s_getpc` and the addition that follows it compute the address of a known jump target:
///
/// ```text
/// s_getpc_b64 s[4:5]
/// s_add_u32   s4, s4, function - .
/// ```
///
/// Any other use of the program counter may be the address of a table of constants.
fn computes_jump_target(get_pc: &Instruction, next: Option<&Instruction>, targets: &Targets) -> bool {
    let Some(add) = next else { return false };
    let adds_literal = add.opcode.action == Action::Scalar(Scalar::Add) && add.src[..2] == [get_pc.dst, LITERAL];
    let address = get_pc.next().wrapping_add(add.literal);
    adds_literal && add.dst == get_pc.dst && targets.values().any(|known| known.contains(&address))
}
