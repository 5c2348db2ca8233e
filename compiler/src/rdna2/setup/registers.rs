//! The hardware registers that describe a launch, under AMD's names for them and for their fields.
//!
//! A launch description holds registers by name. They are parsed here, once, so that no other code looks one up by a
//! string or takes it apart by bit numbers. A range gives its highest bit first.

use std::collections::BTreeMap;

use bitfield::bitfield;

use crate::rdna2::decode::word_at;

/// How many inputs a pixel program can have.
pub const MAX_PIXEL_INPUTS: usize = 32;

bitfield! {
    /// The first resource register of any stage, such as `COMPUTE_PGM_RSRC1`.
    #[derive(Clone, Copy)]
    pub struct PgmRsrc1(u32);
    /// The number of blocks of VGPRs, less one.
    pub vgprs, _: 5, 0;
    pub u8, float_mode, _: 19, 12;
    /// Clamping turns a NaN into 0.
    pub dx10_clamp, _: 21;
    /// Among other things, the output modifier has no effect.
    pub ieee_mode, _: 23;
}

bitfield! {
    /// The second resource register of any stage, such as `COMPUTE_PGM_RSRC2`.
    #[derive(Clone, Copy)]
    pub struct PgmRsrc2(u32);
    pub scratch_en, _: 0;
    /// The number of SGPRs that the driver fills.
    pub user_sgpr, _: 5, 1;
    /// Compute: an SGPR receives the group's number along the x axis.
    pub tgid_x_en, _: 7;
    pub tgid_y_en, _: 8;
    pub tgid_z_en, _: 9;
    /// Compute: an SGPR describes the wave's place in its group.
    pub tg_size_en, _: 10;
    /// Compute: the last axis of the thread's number that a VGPR receives.
    pub u8, tidig_comp_cnt, _: 12, 11;
    /// A merged control program: the size of shared memory, in blocks.
    pub hs_lds_size, _: 26, 18;
    /// An NGG program: the same.
    pub gs_lds_size, _: 26, 19;
    /// Compute: the same.
    pub lds_size, _: 23, 15;
    /// Graphics: a sixth bit of `user_sgpr`.
    pub user_sgpr_msb, _: 27, 27;
}

bitfield! {
    /// `COMPUTE_NUM_THREAD_X` and its two siblings.
    #[derive(Clone, Copy)]
    pub struct NumThread(u32);
    pub num_thread_full, _: 15, 0;
}

bitfield! {
    /// `VGT_SHADER_STAGES_EN`, which says how the geometry pipeline is arranged.
    #[derive(Clone, Copy, Default)]
    pub struct ShaderStagesEn(u32);
    /// The draw tessellates.
    pub hs_en, _: 2;
    /// The vertex program is an NGG ("next-generation geometry") program, which also exports its primitives.
    pub primgen_en, _: 13;
    /// NGG groups are launched with no vertices and no primitives of their own.
    pub gs_fast_launch, _: 20, 19;
    /// An NGG program passes its primitives on as they arrive.
    pub primgen_passthru_en, _: 25;
}

bitfield! {
    /// `VGT_GS_ONCHIP_CNTL`, which limits what one group of an NGG program takes.
    #[derive(Clone, Copy)]
    pub struct GsOnchipCntl(u32);
    pub es_verts_per_subgrp, _: 10, 0;
    pub gs_prims_per_subgrp, _: 21, 11;
}

bitfield! {
    /// `VGT_GS_INSTANCE_CNT`, which says how often a geometry program runs for each primitive.
    #[derive(Clone, Copy)]
    pub struct GsInstanceCnt(u32);
    pub enable, _: 0;
    pub cnt, _: 8, 2;
    /// Each of those runs has a group of its own.
    pub en_max_vert_out_per_gs_instance, _: 31;
}

bitfield! {
    /// `VGT_LS_HS_CONFIG`, which describes one group of a merged control program.
    #[derive(Clone, Copy)]
    pub struct LsHsConfig(u32);
    pub num_patches, _: 7, 0;
    pub hs_num_input_cp, _: 13, 8;
    pub hs_num_output_cp, _: 19, 14;
}

bitfield! {
    /// `VGT_TF_PARAM`, which sets the tessellator.
    #[derive(Clone, Copy)]
    pub struct TfParam(u32);
    /// Isolines, a triangle or a quad.
    pub domain, set_domain: 1, 0;
    /// Equal, a power of two, fractional odd or fractional even.
    pub partitioning, _: 4, 2;
    /// Points, lines, clockwise triangles or counter-clockwise ones.
    pub topology, set_topology: 7, 5;
}

bitfield! {
    /// `PA_CL_VS_OUT_CNTL`, which says what a vertex program exports beside its position.
    #[derive(Clone, Copy)]
    pub struct VsOutCntl(u32);
    /// One bit for each of the eight distances that is a clip distance.
    pub clip_dist_ena, set_clip_dist_ena: 7, 0;
    /// One bit for each of the eight distances that is a cull distance.
    pub cull_dist_ena, _: 15, 8;
    pub use_vtx_point_size, set_use_vtx_point_size: 16;
    pub use_vtx_render_target_indx, set_use_vtx_render_target_indx: 18;
    pub use_vtx_viewport_indx, set_use_vtx_viewport_indx: 19;
    /// The vector with the point size, the layer and the viewport is exported.
    pub vs_out_misc_vec_ena, set_vs_out_misc_vec_ena: 21;
    /// The vector with the first four distances is exported.
    pub vs_out_ccdist0_vec_ena, set_vs_out_ccdist0_vec_ena: 22;
    /// The vector with the last four distances is exported.
    pub vs_out_ccdist1_vec_ena, set_vs_out_ccdist1_vec_ena: 23;
}

bitfield! {
    /// `DB_SHADER_CONTROL`, which says how a pixel program and the depth test interact.
    #[derive(Clone, Copy, Default)]
    pub struct DbShaderControl(u32);
    pub depth_before_shader, _: 12;
}

bitfield! {
    /// `SPI_SHADER_COL_FORMAT`, which gives the format of the export to each colour target.
    #[derive(Clone, Copy)]
    pub struct ColFormat(u32);
    pub export_format, _: 3, 0, 8;
}

bitfield! {
    /// `SPI_BARYC_CNTL`.
    #[derive(Clone, Copy)]
    pub struct BarycCntl(u32);
    /// The front-face VGPR holds all ones or 0, and not a float whose sign tells the face.
    pub front_face_all_bits, _: 24;
}

bitfield! {
    /// One of the `SPI_PS_INPUT_CNTL_n`, which says where input `n` of a pixel program comes from.
    #[derive(Clone, Copy)]
    pub struct PsInputCntl(u32);
    /// The parameter of the vertex program that supplies the input.
    pub offset, set_offset: 4, 0;
    /// No parameter supplies the input, which has a default value. With `flat_shade`, the vertices' values are
    /// passed through instead.
    pub use_default, set_use_default: 5;
    /// The default value of w, which is 0 or 1.
    pub default_w, _: 8, 8;
    /// The default value of x, y and z.
    pub default_xyz, _: 9, 9;
    /// Both of those.
    pub _, set_default_value: 9, 8;
    pub flat_shade, set_flat_shade: 10;
    /// Where the input is two halves: no parameter supplies the upper one.
    pub use_default_upper, set_use_default_upper: 20;
    pub default_upper_w, _: 21, 21;
    pub default_upper_xyz, _: 22, 22;
    pub _, set_default_upper_value: 22, 21;
}

/// The registers that the front end reads. `None` stands for one that was not given.
#[derive(Clone, Default)]
pub struct HardwareRegisters {
    pub num_threads: [Option<NumThread>; 3],
    pub shader_stages_en: ShaderStagesEn,
    /// Whether a vertex program receives its primitive's number.
    pub primitive_id_en: bool,
    pub gs_onchip_cntl: Option<GsOnchipCntl>,
    pub gs_instance_cnt: Option<GsInstanceCnt>,
    pub gs_max_vert_out: Option<u32>,
    pub gs_out_prim_type: Option<u32>,
    /// The words of shared memory from one input vertex of a geometry program to the next.
    pub esgs_ring_itemsize: Option<u32>,
    pub max_output_per_subgroup: Option<u32>,
    pub ls_hs_config: Option<LsHsConfig>,
    pub tf_param: Option<TfParam>,
    pub vs_out_cntl: Option<VsOutCntl>,
    pub db_shader_control: DbShaderControl,
    pub col_format: Option<ColFormat>,
    pub baryc_cntl: Option<BarycCntl>,
    /// One bit for each value that has VGPRs set aside for it when a pixel program starts.
    pub ps_input_addr: Option<u32>,
    /// One bit for each of those values that the hardware computes.
    pub ps_input_ena: Option<u32>,
    pub ps_input_cntl: [Option<PsInputCntl>; MAX_PIXEL_INPUTS],
}

impl HardwareRegisters {
    pub fn parse(named: &BTreeMap<String, u32>) -> Self {
        let mut registers = Self::default();
        for (name, &value) in named {
            match name.as_str() {
                "COMPUTE_NUM_THREAD_X" => registers.num_threads[0] = Some(NumThread(value)),
                "COMPUTE_NUM_THREAD_Y" => registers.num_threads[1] = Some(NumThread(value)),
                "COMPUTE_NUM_THREAD_Z" => registers.num_threads[2] = Some(NumThread(value)),
                "VGT_SHADER_STAGES_EN" => registers.shader_stages_en = ShaderStagesEn(value),
                "VGT_PRIMITIVEID_EN" => registers.primitive_id_en = value & 1 == 1,
                "VGT_GS_ONCHIP_CNTL" => registers.gs_onchip_cntl = Some(GsOnchipCntl(value)),
                "VGT_GS_INSTANCE_CNT" => registers.gs_instance_cnt = Some(GsInstanceCnt(value)),
                "VGT_GS_MAX_VERT_OUT" => registers.gs_max_vert_out = Some(value & 0x7ff),
                "VGT_GS_OUT_PRIM_TYPE" => registers.gs_out_prim_type = Some(value & 0x3f),
                "VGT_ESGS_RING_ITEMSIZE" => registers.esgs_ring_itemsize = Some(value & 0x7fff),
                "GE_MAX_OUTPUT_PER_SUBGROUP" => registers.max_output_per_subgroup = Some(value & 0x7ff),
                "VGT_LS_HS_CONFIG" => registers.ls_hs_config = Some(LsHsConfig(value)),
                "VGT_TF_PARAM" => registers.tf_param = Some(TfParam(value)),
                "PA_CL_VS_OUT_CNTL" => registers.vs_out_cntl = Some(VsOutCntl(value)),
                "DB_SHADER_CONTROL" => registers.db_shader_control = DbShaderControl(value),
                "SPI_SHADER_COL_FORMAT" => registers.col_format = Some(ColFormat(value)),
                "SPI_BARYC_CNTL" => registers.baryc_cntl = Some(BarycCntl(value)),
                "SPI_PS_INPUT_ADDR" => registers.ps_input_addr = Some(value),
                "SPI_PS_INPUT_ENA" => registers.ps_input_ena = Some(value),
                other => {
                    if let Some(input) = pixel_input_number(other) {
                        registers.ps_input_cntl[input] = Some(PsInputCntl(value));
                    }
                }
            }
        }
        registers
    }
}

/// Returns the `n` of the name `SPI_PS_INPUT_CNTL_n`.
fn pixel_input_number(name: &str) -> Option<usize> {
    let number = name.strip_prefix("SPI_PS_INPUT_CNTL_")?.parse().ok()?;
    (number < MAX_PIXEL_INPUTS).then_some(number)
}

bitfield! {
    /// The `kernel_code_properties` of a kernel descriptor.
    #[derive(Clone, Copy)]
    pub struct KernelProperties(u32);
    /// The first four SGPRs receive the buffer descriptor of scratch memory.
    pub enable_sgpr_private_segment_buffer, _: 0;
    pub enable_wavefront_size32, _: 10;
    /// The compiler could not measure the kernel's stack.
    pub uses_dynamic_stack, _: 11;
}

/// What an AMD code object has in place of registers. The names are those of LLVM's AMDGPU guide.
#[derive(Clone, Copy)]
pub struct KernelDescriptor {
    pub group_segment_fixed_size: u32,
    pub private_segment_fixed_size: u32,
    pub rsrc1: PgmRsrc1,
    pub rsrc2: PgmRsrc2,
    pub properties: KernelProperties,
}

impl KernelDescriptor {
    /// Returns `None` if there are too few bytes.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        Some(Self {
            group_segment_fixed_size: word_at(bytes, 0)?,
            private_segment_fixed_size: word_at(bytes, 4)?,
            rsrc1: PgmRsrc1(word_at(bytes, 48)?),
            rsrc2: PgmRsrc2(word_at(bytes, 52)?),
            properties: KernelProperties(word_at(bytes, 56)?),
        })
    }
}
