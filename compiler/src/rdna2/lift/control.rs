//! Branch conditions, calls, barriers and the wave's hardware registers.

use shaderlift_ir::{Scope, Stage, Value};

use super::registers::{PRIVATE_SEGMENT, SHARED_SEGMENT};
use super::{CODE_SEGMENT, Lifter};
use crate::rdna2::decode::{EXEC, Instruction, LITERAL, VCC};
use crate::rdna2::flow::MODE_REGISTER;
use crate::rdna2::survey::APERTURES_REGISTER;
use crate::rdna2::table::{Control, Encoding, Kind};

const FLAT_SCRATCH_REGISTERS: [u32; 2] = [20, 21];
const CYCLES_REGISTER: u32 = 29;
const ALLOCATE_MESSAGE: u32 = 9;

impl Lifter<'_> {
    pub(super) fn control(&self, i: &Instruction, control: Control) -> Option<Value> {
        let b = self.b;
        let link = || self.set_scalar(i.dst, b.i64(u64::from(CODE_SEGMENT) << 32 | u64::from(i.next())));
        match control {
            Control::End | Control::Invalid | Control::Jump => {}
            Control::IfScc(_) => return Some(self.scc()),
            Control::IfVcc(_) => return Some(self.any_lane(VCC)),
            Control::IfExec(_) => return Some(self.any_lane(EXEC)),
            Control::GetPc | Control::Call => link(),
            Control::SetPc | Control::SwapPc => {
                let address = b.low(self.integer(i, i.src[0], Kind::U64));
                b.set(self.registers.jump, address);
                self.last_jump.set(b.is_reachable().then_some(address));
                if control == Control::SwapPc {
                    link();
                }
            }
            Control::Barrier if self.launch.is_compute() => _ = b.barrier(),
            // The first cache serves a group. An acquire at the device's scope empties the second too.
            Control::Invalidate if i.opcode.name == "buffer_gl0_inv" && self.launch.is_compute() => {
                b.fence(Scope::Group)
            }
            Control::Invalidate if i.encoding != Encoding::Smem => b.fence(Scope::Device),
            Control::Barrier | Control::Invalidate => {}
            Control::Message if self.launch.stage == Stage::Vertex && i.field(0, 3) == ALLOCATE_MESSAGE => {}
            Control::Message => self.fail("the message is not supported"),
            Control::RoundMode | Control::DenormMode => self.mode.set(i.mode_after(self.mode.get())),
            Control::SetRegister => match i.field(0, 5) {
                MODE_REGISTER if i.src[0] == LITERAL && i.field(6, 10) + i.field(11, 15) < 8 => {
                    self.mode.set(i.mode_after(self.mode.get()));
                }
                register if FLAT_SCRATCH_REGISTERS.contains(&register) => {}
                _ => self.fail("writing this hardware register is not supported"),
            },
            Control::GetRegister => {
                let value = match i.field(0, 5) {
                    CYCLES_REGISTER => b.and(b.low(b.clock()), 0xf_ffff),
                    number => b.i32(self.hardware_register(number)),
                };
                self.set_scalar(i.dst, b.and(b.shr_u(value, i.field(6, 10)), u32::MAX >> (31 - i.field(11, 15))));
            }
            Control::Clock => {
                if i.opcode.name == "s_memrealtime" {
                    self.lose("the device's timer counts the ticks of the wave's clock");
                }
                self.set_scalar(i.dst, b.clock());
            }
        }
        None
    }

    fn hardware_register(&self, number: u32) -> u32 {
        match number {
            MODE_REGISTER => {
                return u32::from(self.mode.get().0)
                    | u32::from(self.launch.clamps_nan()) << 8
                    | u32::from(self.launch.is_ieee()) << 9;
            }
            APERTURES_REGISTER => return SHARED_SEGMENT | PRIVATE_SEGMENT >> 16,

            _ if FLAT_SCRATCH_REGISTERS.contains(&number) => {}
            _ => self.fail("reading this hardware register is not supported"),
        }
        0
    }
}
