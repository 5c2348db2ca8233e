//! Gives the registers the values that the hardware puts in them when a wave starts.
//!
//! The user SGPRs come first, and the host supplies them in the root block. The system SGPRs follow, each only if the
//! launch registers ask for it. The VGPRs say which thread, vertex or pixel a lane is.

use shaderlift_host::abi::root;
use shaderlift_ir::{Space, Stage, System, Type, Value};

use super::Lifter;
use super::buffer::ADD_TID_ENABLE;
use crate::rdna2::decode::{EXEC, Operand, V0};

/// A merged program receives eight system SGPRs before its user SGPRs.
const MERGED_FIRST_USER_SGPR: Operand = 8;

// The fields of the SGPR that describes a compute wave's place in its group. The lowest bits count the group's waves.
const TG_SIZE_ORDERED_ID_START: u32 = 6;
const TG_SIZE_WAVE_ID_START: u32 = 20;
const TG_SIZE_IS_FIRST_WAVE: u32 = 1 << 31;

impl Lifter<'_> {
    pub(super) fn initialise_registers(&self) {
        let b = self.b;
        let setup = self.setup;
        let mut next_sgpr = if setup.is_merged { MERGED_FIRST_USER_SGPR } else { 0 };
        let mut push_sgpr = |value: Value| {
            self.set_scalar(next_sgpr, value);
            next_sgpr += 1;
        };
        for index in 0..setup.user_sgpr_count() {
            push_sgpr(b.read(Space::Root, Type::I32, root::user_word(index)));
        }
        if setup.kernel_properties.is_some_and(|properties| properties.enable_sgpr_private_segment_buffer()) {
            // This is the descriptor of scratch memory. Only the bit that marks it as such is ever read.
            self.set_constant_sgprs(0, &[0, 0, 0, ADD_TID_ENABLE]);
        }
        self.set_scalar_with_bit(EXEC, b.constant(self.mask_type(), u64::MAX), b.bool(true));

        match setup.stage {
            _ if setup.is_merged => self.start_merged(),
            Stage::Compute { size } => self.start_compute(size, &mut push_sgpr),
            Stage::Fragment(_) => {
                // This says where the primitive's attributes lie. Code only copies it to M0.
                push_sgpr(b.i32(0));
                self.start_pixel();
            }
            _ => self.start_vertex(),
        }
        if !setup.is_compute() {
            self.set_mask(EXEC, self.coverage.get().unwrap_or_else(|| self.is_launched()));
        }
        if setup.memory.has_scratch && !setup.is_merged {
            // This is the wave's offset in scratch memory. Here each lane has a scratch memory of its own.
            push_sgpr(b.i32(0));
        }
    }

    /// Returns whether this lane holds a vertex, or a pixel of a quad. Unless spare lanes run, no other lane exists.
    pub(super) fn is_launched(&self) -> Value {
        let b = self.b;
        self.choices.launched_lanes.map_or(b.bool(true), |lanes| b.lane_bit(b.i32((1 << lanes) - 1)))
    }

    pub(super) fn set_constant_sgprs(&self, first: Operand, words: &[u32]) {
        for (register, &word) in (first..).zip(words) {
            self.set_scalar(register, self.b.i32(word));
        }
    }

    fn start_compute(&self, size: [u32; 3], push_sgpr: &mut impl FnMut(Value)) {
        let b = self.b;
        let rsrc2 = self.setup.rsrc2;
        let lanes = self.setup.lanes;
        let threads: u32 = size.iter().product();
        for (axis, is_enabled) in (0..).zip([rsrc2.tgid_x_en(), rsrc2.tgid_y_en(), rsrc2.tgid_z_en()]) {
            if is_enabled {
                push_sgpr(b.system(System::GroupId(axis)));
            }
        }
        if rsrc2.tg_size_en() {
            let wave = b.udiv(b.system(System::LocalIndex), lanes);
            let ids = b.or(b.shl(wave, TG_SIZE_ORDERED_ID_START), b.shl(wave, TG_SIZE_WAVE_ID_START));
            let first_wave_bit = b.select(b.ieq(wave, 0), TG_SIZE_IS_FIRST_WAVE, 0);
            push_sgpr(b.or(b.or(ids, first_wave_bit), threads.div_ceil(lanes)));
        }
        for axis in 0..=rsrc2.tidig_comp_cnt().min(2) {
            let id = if size[usize::from(axis)] == 1 { b.i32(0) } else { b.system(System::LocalId(axis)) };
            self.set_vector(V0 + Operand::from(axis), id);
        }
        // The last wave of the group may be partly empty.
        if !threads.is_multiple_of(lanes) {
            // The direct form launches no such lane.
            let is_direct = self.direct.is_some();
            self.set_mask(EXEC, b.or(b.ult(b.system(System::LocalIndex), threads), is_direct));
        }
    }

    /// Starts a legacy vertex program, as a wave of one vertex.
    fn start_vertex(&self) {
        let b = self.b;
        let primitive = if self.setup.registers.primitive_id_en { b.system(System::PrimitiveId) } else { b.i32(0) };
        self.set_vectors(V0, &[b.system(System::VertexIndex), b.i32(0), primitive, self.host_instance()]);
    }

    /// The instance of a vertex that the host has launched. The guest counts from 0.
    pub(super) fn host_instance(&self) -> Value {
        self.b.isub(self.b.system(System::InstanceIndex), self.b.system(System::BaseInstance))
    }
}
