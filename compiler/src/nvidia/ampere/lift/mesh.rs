//! ISBERD and ISBEWR in task and mesh shaders. `nvidia/stage_memory.rs` describes the memory that they access.

use shaderlift_ir::{Access, Extent, Immediate, Op, Space, System, Type, Value};

use crate::Error;
use crate::nvidia::encoding::modifiers::{StageAccessSize, StageArea};
use crate::nvidia::encoding::{Field, Instruction};
use crate::nvidia::lift::{LiftResult, Lifter};
use crate::nvidia::stage_memory::{FIRST_INDEX, StageMemory};

fn access_bytes(inst: &Instruction) -> u32 {
    match inst.choice(Field::Size) {
        StageAccessSize::Byte => 1,
        StageAccessSize::Short => 2,
        StageAccessSize::Word => 4,
    }
}

fn shared_access(inst: &Instruction) -> Access {
    let extent = match inst.choice(Field::Size) {
        StageAccessSize::Byte => Extent::Byte,
        StageAccessSize::Short => Extent::Short,
        StageAccessSize::Word => Extent::Whole,
    };
    Access { extent, ..Space::Shared.into() }
}

impl Lifter<'_> {
    /// Returns an access's offset. The hardware ignores the address bits below the access's size.
    fn stage_address(&self, inst: &Instruction) -> Value {
        self.b.and(self.attribute_operand(inst), !(access_bytes(inst) - 1))
    }

    /// Returns a load's offset, clamped to its area.
    fn stage_offset(&self, inst: &Instruction, area_bytes: u32) -> Value {
        self.b.umin(self.stage_address(inst), area_bytes.saturating_sub(access_bytes(inst)))
    }

    /// Returns this group's number within its launch.
    fn group_number(&self) -> Value {
        let b = self.b;
        let mut number = b.system(System::GroupId(2));
        for axis in [1, 0] {
            number = b.imul(number, b.system(System::GroupCount(axis)));
            number = b.iadd(number, b.system(System::GroupId(axis)));
        }
        number
    }

    /// Lifts ISBERD.
    pub(super) fn read_stage_memory(&mut self, inst: &Instruction, memory: &StageMemory) -> LiftResult {
        let b = self.b;
        let size = access_bytes(inst);
        let is_output = inst.flag(Field::Output);
        let value = match inst.choice(Field::Mode) {
            StageArea::Attributes if is_output => {
                b.load(shared_access(inst), Type::I32, self.stage_offset(inst, memory.map_start))
            }
            StageArea::Attributes if memory.after_task && !inst.flag(Field::Skew) => {
                let offset = self.stage_offset(inst, memory.payload_bytes);
                let word = b.inst(Op::LoadPayload, Type::I32, Immediate::None, &[b.shr_u(offset, 2)]);
                // The hardware puts each mesh group's own number in the payload's first word.
                let word = b.select(b.ult(offset, 4), self.group_number(), word);
                if size == 4 { word } else { b.extract_u(word, b.shl(b.and(offset, 3), 3), 8 * size) }
            }
            StageArea::Attributes if self.known(self.stage_address(inst)) == Some(0) => self.group_number(),
            StageArea::Map if is_output && size == 1 && !memory.is_task() => {
                let offset = self.stage_offset(inst, memory.map_bytes());
                b.load(Space::Shared, Type::I32, b.iadd(b.shl(offset, 2), memory.map_start))
            }
            _ => return Err(Error::unsupported("this part of stage memory cannot be read")),
        };
        self.set_result(inst, value);
        Ok(())
    }

    /// Lifts ISBEWR. A store past the end of its area is dropped, since nothing reads it.
    pub(super) fn write_stage_memory(&mut self, inst: &Instruction, memory: &StageMemory) -> LiftResult {
        let b = self.b;
        let value = self.read(inst.register(Field::Data), Type::I32);
        let is_output = inst.flag(Field::Output);
        let offset = self.stage_address(inst);
        match inst.choice(Field::Mode) {
            StageArea::Attributes if is_output && memory.map_start > 0 => {
                if memory.is_task() && self.known(offset) == Some(memory.count_address()) {
                    self.order_count_stores();
                }
                b.when(b.ult(offset, memory.map_start), || b.store(shared_access(inst), offset, value));
            }
            StageArea::Map if is_output && !memory.is_task() => {
                if self.known(offset).is_some_and(|offset| offset < FIRST_INDEX) {
                    self.order_count_stores();
                    b.store(Space::Shared, memory.count_address(), value);
                    return Ok(());
                }
                b.when(b.ult(offset, memory.map_bytes()), || {
                    for byte in 0..access_bytes(inst) {
                        let address = b.iadd(b.shl(offset, 2), memory.map_start + 4 * byte);
                        b.store(Space::Shared, address, b.extract_u(value, 8 * byte, 8));
                    }
                });
            }
            _ => return Err(Error::unsupported("this part of stage memory cannot be written")),
        }
        Ok(())
    }

    /// Code has every lane write a count of zero, and one lane the real count later. A late zero must not win.
    fn order_count_stores(&mut self) {
        if self.has_stored_count {
            self.b.warp_barrier();
        }
        self.has_stored_count = true;
    }
}
