//! What the registers hold when a wave starts.

use shaderlift_host::abi::root;
use shaderlift_ir::{Space, Stage, System, Type, Value};

use super::Lifter;
use super::buffer::ADD_LANE;
use crate::rdna2::decode::{EXEC, Operand, V0};

const NGG_FIRST_USER_WORD: Operand = 8;

impl Lifter<'_> {
    pub(super) fn start(&self) {
        let b = self.b;
        let launch = self.launch;
        let first = if launch.is_ngg { NGG_FIRST_USER_WORD } else { 0 };
        for word in 0..launch.user_words() {
            self.set_scalar(first + word as Operand, b.read(Space::Root, Type::I32, root::user_word(word)));
        }
        if launch.kernel_properties.is_some_and(|properties| properties & 1 == 1) {
            // The scratch descriptor. Only the bit that marks it as one is ever read.
            for (register, word) in (0..).zip([0, 0, 0, ADD_LANE]) {
                self.set_scalar(register, b.i32(word));
            }
        }
        self.set_scalar_with_bit(EXEC, b.constant(self.mask_type(), u64::MAX), b.bool(true));
        let mut next = first + launch.user_words() as Operand;
        let mut push = |value: Value| {
            self.set_scalar(next, value);
            next += 1;
        };
        match launch.stage {
            Stage::Compute { size } => self.start_compute(size.iter().product(), &mut push),
            Stage::Fragment(_) => {
                // Where the primitive's attributes lie, which the code only moves to M0.
                push(b.i32(0));
                self.start_pixel();
            }
            _ => self.start_vertex(),
        }
        if launch.has_scratch() && !launch.is_ngg {
            // The wave's offset in scratch memory. Here each lane has a scratch memory of its own.
            push(b.i32(0));
        }
    }

    fn start_compute(&self, threads: u32, push: &mut impl FnMut(Value)) {
        let b = self.b;
        let launch = self.launch;
        for axis in (0..3).filter(|axis| launch.rsrc2 >> (7 + axis) & 1 == 1) {
            push(b.system(System::GroupId(axis)));
        }
        if launch.rsrc2 >> 10 & 1 == 1 {
            let wave = b.udiv(b.system(System::LocalIndex), launch.lanes);
            let numbers = b.or(b.shl(wave, 6), b.shl(wave, 20));
            push(b.or(b.or(numbers, b.select(b.ieq(wave, 0), 1 << 31, 0)), threads.div_ceil(launch.lanes)));
        }
        for axis in 0..=(launch.rsrc2 >> 11 & 3).min(2) as u8 {
            let is_flat = matches!(launch.stage, Stage::Compute { size } if size[usize::from(axis)] == 1);
            self.set_vector(V0 + Operand::from(axis), if is_flat { b.i32(0) } else { b.system(System::LocalId(axis)) });
        }
        if !threads.is_multiple_of(launch.lanes) {
            self.set_mask(EXEC, b.ult(b.system(System::LocalIndex), threads));
        }
    }

    /// A wave of one vertex. An NGG wave also gets one primitive, whose vertices are all that one.
    fn start_vertex(&self) {
        let b = self.b;
        let instance = b.isub(b.system(System::InstanceIndex), b.system(System::BaseInstance));
        let vertex = b.system(System::VertexIndex);
        if self.launch.is_ngg {
            let counts = [0, 0, 1 << 12 | 1 << 22, 1 | 1 << 8 | 1 << 28, 0, 0];
            for (register, word) in (0..).zip(counts).skip(2) {
                self.set_scalar(register, b.i32(word));
            }
            self.set_vectors(V0, &[b.i32(0); 5]);
            self.set_vectors(V0 + 5, &[vertex, b.i32(0), b.i32(0), instance]);
        } else {
            self.set_vectors(V0, &[vertex, b.i32(0), b.i32(0), instance]);
        }
    }
}
