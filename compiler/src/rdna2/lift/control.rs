//! Branch conditions, calls, barriers and the wave's hardware registers.
//!
//! The control-flow graph already says where each branch leads. What is left here is its condition and its effects.

use bitfield::bitfield;
use shaderlift_host::abi::root;
use shaderlift_host::descriptors::POINTER_BITS;
use shaderlift_ir::{Report, Scope, Value};
use shaderlift_passes::support::words::root_address;

use super::{CODE_SEGMENT, Lifter, PRIVATE_SEGMENT, SHARED_SEGMENT};
use crate::Error;
use crate::rdna2::decode::fields::HwReg;
use crate::rdna2::decode::{EXEC, Instruction, LITERAL, VCC};
use crate::rdna2::flow::{ANY_OTHER_TARGET, JumpSite, MODE_TARGET};
use crate::rdna2::setup::FloatMode;
use crate::rdna2::table::{Control, Kind};

/// The message with which an NGG program reserves room for its exports. A host needs no such step.
const MSG_GS_ALLOC_REQ: u32 = 9;
/// The cycle counter's register has 20 bits.
const SHADER_CYCLES_MASK: u32 = 0xf_ffff;

bitfield! {
    /// The wave's MODE register, as far as it is modelled.
    struct ModeRegister(u32);
    u8, _, set_float_mode: 7, 0;
    _, set_dx10_clamp: 8;
    _, set_ieee: 9;
}

impl Lifter<'_> {
    /// Lifts a control instruction. Returns its condition if it is a conditional branch.
    pub(super) fn control(&self, inst: &Instruction, control: Control) -> Option<Value> {
        let b = self.b;
        match control {
            Control::End | Control::Padding | Control::Jump => {}
            Control::IfScc(_) => return Some(self.scc()),
            Control::IfVcc(_) => return Some(self.any_lane(VCC)),
            Control::IfExec(_) => return Some(self.any_lane(EXEC)),
            Control::GetPc | Control::Call => self.write_next_address(inst),
            Control::SetPc => self.note_computed_jump(inst),
            Control::SwapPc => {
                self.note_computed_jump(inst);
                self.write_next_address(inst);
            }
            Control::Barrier if self.setup.is_compute() => {
                b.barrier();
            }
            // The first cache serves one group. An acquire at the device's scope invalidates the second as well.
            Control::InvalidateL0 if self.setup.is_compute() => b.fence(Scope::Group),
            Control::InvalidateL0 | Control::InvalidateL1 => b.fence(Scope::Device),
            Control::Barrier | Control::InvalidateScalar => {}
            Control::Message if self.setup.exports_vertices() && inst.sop().message() == MSG_GS_ALLOC_REQ => {}
            Control::Message => self.refuse(Error::unsupported("the message is not supported")),
            Control::RoundMode | Control::DenormMode => self.mode.set(self.mode.get().after(inst)),
            Control::SetRegister => self.write_hardware_register(inst),
            Control::GetRegister => {
                let field = inst.hwreg();
                let shifted = b.shr_u(self.hardware_register(field.id()), field.offset());
                self.set_scalar(inst.dst, b.and(shifted, u32::MAX >> (32 - field.size())));
            }
            Control::Clock => self.set_scalar(inst.dst, b.clock()),
            Control::RealTime => {
                self.record_loss("the device's timer counts the ticks of the wave's clock");
                self.set_scalar(inst.dst, b.clock());
            }
        }
        None
    }

    fn write_next_address(&self, inst: &Instruction) {
        let address = u64::from(CODE_SEGMENT) << 32 | u64::from(inst.next());
        self.set_scalar(inst.dst, self.b.i64(address));
    }

    /// Keeps a jump's address for the blocks that test it, and for the search for its targets.
    fn note_computed_jump(&self, inst: &Instruction) {
        let b = self.b;
        let pointer = self.integer(inst, inst.src[0], Kind::U64);
        let mut offset = b.low(pointer);
        if self.choices.open_calls.contains(&inst.offset) {
            self.record_loss("a call through a pointer ends the wave, unless it leads to a function of this program");
            let from_start = b.isub(b.and(pointer, b.i64(POINTER_BITS)), root_address(b, root::CODE_ADDRESS));
            let of_guest_address = b.select(b.ieq(b.high(from_start), 0), b.low(from_start), ANY_OTHER_TARGET);
            offset = b.select(b.ieq(b.high(pointer), CODE_SEGMENT), offset, of_guest_address);
        }
        self.jump_by(offset);
    }

    fn jump_by(&self, address: Value) {
        let b = self.b;
        b.set(self.registers.jump_address, address);
        self.jump_address.set(b.is_reachable().then_some(address));
    }

    /// Leaves a computed jump for the passes to resolve. A return keeps its address alive for `check_returns`.
    pub(super) fn note_jump(&self, inst: &Instruction, site @ (returns_to, _): JumpSite, address: Value) {
        let b = self.b;
        self.notes.borrow_mut().jumps.push((site, address));
        let is_return =
            returns_to != 0 && inst.control() == Some(Control::SetPc) && !self.choices.targets.contains_key(&site);
        if is_return && !self.setup.is_literal && b.known(address) != Some(returns_to.into()) {
            b.report(Report::Trap, b.xor(address, returns_to));
        }
    }

    fn write_hardware_register(&self, inst: &Instruction) {
        let field = inst.hwreg();
        let sets_float_mode = inst.src[0] == LITERAL && field.offset() + field.size() <= FloatMode::BITS;
        match field.id() {
            HwReg::MODE if sets_float_mode => self.mode.set(self.mode.get().after(inst)),
            _ if FloatMode::is_set_from_register(inst) => {
                self.jump_by(self.b.or(self.b.and(self.word(inst.src[0]), (1 << field.size()) - 1), MODE_TARGET));
            }
            // Each lane has a private memory of its own here, so its place does not matter.
            HwReg::FLAT_SCR_LO | HwReg::FLAT_SCR_HI => {}
            _ => self.refuse(Error::unsupported("writing this hardware register is not supported")),
        }
    }

    fn hardware_register(&self, id: u32) -> Value {
        let b = self.b;
        match id {
            HwReg::MODE => {
                let mut mode = ModeRegister(0);
                mode.set_float_mode(self.mode.get().0);
                mode.set_dx10_clamp(self.setup.rsrc1.dx10_clamp());
                mode.set_ieee(self.setup.rsrc1.ieee_mode());
                b.i32(mode.0)
            }
            // Each half holds the top 16 bits of a base address.
            HwReg::SH_MEM_BASES => b.i32(SHARED_SEGMENT | PRIVATE_SEGMENT >> 16),
            HwReg::FLAT_SCR_LO | HwReg::FLAT_SCR_HI => b.i32(0),
            HwReg::SHADER_CYCLES => b.and(b.low(b.clock()), SHADER_CYCLES_MASK),
            _ => {
                self.refuse(Error::unsupported("reading this hardware register is not supported"));
                b.i32(0)
            }
        }
    }
}
