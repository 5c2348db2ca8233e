//! System registers, and the words of the driver's bank that describe a launch.

use shaderlift_host::abi::root;
use shaderlift_ir::{Space, Stage, System, Type, Value};

use super::{Lifted, Lifter};
use crate::nvidia::abi::LaunchWord;
use crate::nvidia::encoding::{Field, Instruction};

/// The system register with the low word of the warp's clock.
const CLOCK: u32 = 0x50;

impl Lifter<'_> {
    /// In tessellation control a warp is taken to hold one patch, since code finds the other control points by lane.
    pub fn lane(&self) -> Value {
        self.b.system(if matches!(self.module.stage, Stage::TessControl { .. }) {
            System::Invocation
        } else {
            System::Lane
        })
    }

    /// A word of bank 0 that comes from the host's built-ins, so that indirect launches need no CPU.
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

    pub(super) fn system_register(&mut self, i: &Instruction) -> Lifted {
        let number = i.get(Field::Index);
        if i.flag(Field::Long) && number == CLOCK {
            let ticks = self.b.clock();
            self.write(i.register(Field::Dst).plus(1), self.b.high(ticks));
            self.set_result(i, self.b.low(ticks));
            return Ok(());
        }
        let value = self.system_value(number)?;
        if i.flag(Field::Long) {
            let high = self.system_value((number + 1).min(0xff))?;
            self.write(i.register(Field::Dst).plus(1), high);
        }
        self.set_result(i, value);
        Ok(())
    }

    fn system_value(&mut self, number: u32) -> Lifted<Value> {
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
        Ok(match (number, stage) {
            (0x00, _) => self.lane(),
            (0x10, _) if has_vertices => b.shl(vertices(), 8),
            (0x11, Stage::TessControl { .. } | Stage::Geometry(_)) => b.system(System::Invocation),
            (0x12, _) => b.read(Space::Root, Type::F32, root::Y_DIRECTION),
            (0x13, Stage::Fragment(_)) => b.select(b.is_helper(), u32::MAX, 0),
            // The low byte is the primitive's number in its warp.
            (0x1d, _) if has_vertices => b.shl(vertices(), 16),
            // Also the affinity mask, which is empty with one GPU, and the zero register.
            (0x11 | 0x13 | 0x1c | 0x1d | 0xff, _) => b.i32(0),
            // How much the viewport scales w.
            (0x1e | 0x1f, _) => b.float(Type::F32, 1.0),
            (0x20, Stage::Compute { size }) => {
                b.or(b.or(local_id(0, size), b.shl(local_id(1, size), 16)), b.shl(local_id(2, size), 26))
            }
            (0x21..=0x23, Stage::Compute { size }) => local_id(number as usize - 0x21, size),
            (0x25..=0x27, Stage::Compute { .. }) => b.system(System::GroupId(number as u8 - 0x25)),
            (0x28, Stage::Compute { size }) => b.i32(size.iter().fold(1, |threads, &side| side.wrapping_mul(threads))),
            (0x32, Stage::Compute { .. }) => b.i32(self.module.shared_bytes),
            (0x38, _) => b.shl(1, self.lane()),
            (0x39, _) => b.not(b.shl(u32::MAX, self.lane())),
            (0x3a, _) => b.not(b.shl(!1, self.lane())),
            (0x3b, _) => b.shl(!1, self.lane()),
            (0x3c, _) => b.shl(u32::MAX, self.lane()),
            // The warp's clock, then the device's timer.
            (0x01 | CLOCK..=0x53, _) => {
                if number > CLOCK + 1 {
                    self.lose("the device's timer counts the ticks of the warp's clock");
                }
                if number & 1 == 0 || number == 1 { b.low(b.clock()) } else { b.high(b.clock()) }
            }
            (0x02 | 0x03, _) => {
                self.lose("the numbers and counts of the GPU's own warps and processors read 0");
                b.i32(0)
            }
            // The shading rate: one pixel each way.
            (0x84, Stage::Fragment(_)) => b.i32(0x0001_0100),
            _ => return Err("hosts have nothing like this system register"),
        })
    }
}
