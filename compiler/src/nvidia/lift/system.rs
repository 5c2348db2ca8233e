//! System registers, and the words of the driver's bank that describe a launch.
//!
//! Both become the host's built-ins. Where the guest packs several into one word, as with a thread's three IDs, the
//! packed word is built here, and the code's own unpacking folds it away again.

use shaderlift_host::abi::root;
use shaderlift_ir::{Space, Stage, System, Type, Value};

use super::{LiftResult, Lifter};
use crate::Error;
use crate::nvidia::abi::LaunchWord;
use crate::nvidia::encoding::{Field, Instruction, Opcode};
use crate::nvidia::passes::stage_buffer;
use crate::nvidia::stage::thread_count;

/// The numbers of the system registers.
mod number {
    pub const LANE_ID: u32 = 0x00;
    pub const CLOCK: u32 = 0x01;
    pub const VIRTUAL_CONFIGURATION: u32 = 0x02;
    pub const VIRTUAL_ID: u32 = 0x03;
    pub const PRIMITIVE_TYPE: u32 = 0x10;
    pub const INVOCATION_ID: u32 = 0x11;
    pub const Y_DIRECTION: u32 = 0x12;
    pub const THREAD_KILL: u32 = 0x13;
    pub const STAGE_BUFFER_LOW: u32 = 0x15;
    pub const STAGE_BUFFER_HIGH: u32 = 0x16;
    pub const AFFINITY: u32 = 0x1c;
    pub const INVOCATION_INFO: u32 = 0x1d;
    pub const W_SCALE_XY: u32 = 0x1e;
    pub const W_SCALE_Z: u32 = 0x1f;
    pub const PACKED_THREAD_ID: u32 = 0x20;
    pub const THREAD_ID_X: u32 = 0x21;
    pub const THREAD_ID_Z: u32 = 0x23;
    pub const GROUP_ID_X: u32 = 0x25;
    pub const GROUP_ID_Z: u32 = 0x27;
    pub const THREAD_COUNT: u32 = 0x28;
    pub const SHARED_BYTES: u32 = 0x32;
    pub const LANE_MASK_EQ: u32 = 0x38;
    pub const LANE_MASK_LT: u32 = 0x39;
    pub const LANE_MASK_LE: u32 = 0x3a;
    pub const LANE_MASK_GT: u32 = 0x3b;
    pub const LANE_MASK_GE: u32 = 0x3c;
    pub const CLOCK_LOW: u32 = 0x50;
    pub const CLOCK_HIGH: u32 = 0x51;
    pub const TIMER_LOW: u32 = 0x52;
    pub const TIMER_HIGH: u32 = 0x53;
    pub const SHADING_RATE: u32 = 0x84;
    pub const ZERO: u32 = 0xff;
}

// The first bits of fields within system registers.
const VERTICES_IN_PRIMITIVE_TYPE: u32 = 8;
const VERTICES_IN_INVOCATION_INFO: u32 = 16;
const Y_IN_THREAD_ID: u32 = 16;
const Z_IN_THREAD_ID: u32 = 26;

/// The shading rate of one pixel along each axis.
const FULL_SHADING_RATE: u32 = 0x0001_0100;

impl Lifter<'_> {
    /// Returns whether this is tessellation control that asks where the next stage's buffer lies.
    pub(super) fn writes_stage_buffer(&self) -> bool {
        let asks =
            |inst: Instruction| inst.opcode() == Opcode::S2r && inst.get(Field::Index) == number::STAGE_BUFFER_HIGH;
        matches!(self.module.stage, Stage::TessControl { .. }) && self.shader.code.instructions().any(asks)
    }

    /// Returns this thread's lane in its warp.
    ///
    /// In tessellation control each patch gets a warp of its own, since code finds the other control points by lane.
    pub fn lane(&self) -> Value {
        let is_control = matches!(self.module.stage, Stage::TessControl { .. });
        self.b.system(if is_control { System::Invocation } else { System::Lane })
    }

    /// Returns a word of bank 0 if it comes from the host's built-ins. Thanks to those, indirect launches need no CPU.
    pub(super) fn launch_word(&self, offset: u32) -> Option<Value> {
        let b = self.b;
        Some(match (self.shader.driver.launch_word(offset)?, self.module.stage) {
            (LaunchWord::GroupCount(axis), Stage::Compute { .. }) => b.system(System::GroupCount(axis)),
            (LaunchWord::GroupSize(axis), Stage::Compute { size }) => b.i32(size[usize::from(axis)]),
            (LaunchWord::BaseVertex, Stage::Vertex) => b.system(System::BaseVertex),
            (LaunchWord::BaseInstance, Stage::Vertex) => b.system(System::BaseInstance),
            (LaunchWord::DrawIndex, Stage::Vertex) => b.system(System::DrawIndex),
            _ => return None,
        })
    }

    /// Lifts S2R and CS2R.
    pub(super) fn system_register(&mut self, inst: &Instruction) -> LiftResult {
        let number = inst.get(Field::Index);
        if inst.flag(Field::Long) && number == number::CLOCK_LOW {
            let ticks = self.b.clock();
            self.write(inst.register(Field::Dst).plus(1), self.b.high(ticks));
            self.set_result(inst, self.b.low(ticks));
            return Ok(());
        }
        let value = self.system_value(number)?;
        if inst.flag(Field::Long) {
            let high = self.system_value((number + 1).min(number::ZERO))?;
            self.write(inst.register(Field::Dst).plus(1), high);
        }
        self.set_result(inst, value);
        Ok(())
    }

    fn system_value(&mut self, register: u32) -> LiftResult<Value> {
        use number::*;
        let b = self.b;
        let stage = self.module.stage;
        let local_id = |axis: usize, size: [u32; 3]| {
            if size[axis] == 1 { b.i32(0) } else { b.system(System::LocalId(axis as u8)) }
        };
        let has_vertices = matches!(stage, Stage::TessControl { .. } | Stage::TessEval(_) | Stage::Geometry(_));
        let vertices = || match stage {
            Stage::Geometry(geometry) if !self.shader.assumes_input() => b.i32(geometry.input.vertices()),
            _ => b.and(b.system(System::PatchVertices), 0xff),
        };
        let lanes_above = || b.shl(u32::MAX << 1, self.lane());
        let lanes_from_here = || b.shl(u32::MAX, self.lane());
        Ok(match (register, stage) {
            (LANE_ID, _) => self.lane(),
            (PRIMITIVE_TYPE, _) if has_vertices => b.shl(vertices(), VERTICES_IN_PRIMITIVE_TYPE),
            (INVOCATION_ID, Stage::TessControl { .. } | Stage::Geometry(_)) => b.system(System::Invocation),
            (Y_DIRECTION, _) => b.read(Space::Root, Type::F32, root::Y_DIRECTION),
            (THREAD_KILL, Stage::Fragment(_)) => b.select(b.is_helper(), u32::MAX, 0),
            (STAGE_BUFFER_LOW, Stage::TessControl { .. }) => b.i32(0),
            (STAGE_BUFFER_HIGH, Stage::TessControl { .. }) => b.i32(stage_buffer::HIGH_WORD),
            // The low byte, which is the primitive's number in its warp, reads as zero.
            (INVOCATION_INFO, _) if has_vertices => b.shl(vertices(), VERTICES_IN_INVOCATION_INFO),
            // The affinity mask is empty with one GPU.
            (INVOCATION_ID | THREAD_KILL | AFFINITY | INVOCATION_INFO | ZERO, _) => b.i32(0),
            (W_SCALE_XY | W_SCALE_Z, _) => b.float(Type::F32, 1.0),
            (PACKED_THREAD_ID, Stage::Compute { size }) => {
                let x_and_y = b.or(local_id(0, size), b.shl(local_id(1, size), Y_IN_THREAD_ID));
                b.or(x_and_y, b.shl(local_id(2, size), Z_IN_THREAD_ID))
            }
            (THREAD_ID_X..=THREAD_ID_Z, Stage::Compute { size }) => local_id((register - THREAD_ID_X) as usize, size),
            (GROUP_ID_X..=GROUP_ID_Z, Stage::Compute { .. }) => {
                b.system(System::GroupId((register - GROUP_ID_X) as u8))
            }
            (THREAD_COUNT, Stage::Compute { size }) => b.i32(thread_count(size)),
            (SHARED_BYTES, Stage::Compute { .. }) => b.i32(self.shader.program.launch.shared_bytes.next_multiple_of(4)),
            (LANE_MASK_EQ, _) => b.shl(1, self.lane()),
            (LANE_MASK_LT, _) => b.not(lanes_from_here()),
            (LANE_MASK_LE, _) => b.not(lanes_above()),
            (LANE_MASK_GT, _) => lanes_above(),
            (LANE_MASK_GE, _) => lanes_from_here(),
            (CLOCK | CLOCK_LOW, _) => b.low(b.clock()),
            (CLOCK_HIGH, _) => b.high(b.clock()),
            (TIMER_LOW | TIMER_HIGH, _) => {
                self.record_loss("the device's timer counts the ticks of the warp's clock");
                if register == TIMER_LOW { b.low(b.clock()) } else { b.high(b.clock()) }
            }
            (VIRTUAL_CONFIGURATION | VIRTUAL_ID, _) => {
                self.record_loss("the numbers and counts of the GPU's own warps and processors read 0");
                b.i32(0)
            }
            (SHADING_RATE, Stage::Fragment(_)) => b.i32(FULL_SHADING_RATE),
            _ => return Err(Error::unsupported("hosts have nothing like this system register")),
        })
    }
}
