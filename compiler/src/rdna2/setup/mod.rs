//! Works out how the hardware sets up a program's waves: the stage, the number of lanes, the sizes of memory, and the
//! registers that the lifter consults.
//!
//! A console shader comes with hardware registers, and a code object with a kernel descriptor. Both end in one
//! [`WaveSetup`].

mod float_mode;
mod group;
pub mod registers;
mod semantics;

use shaderlift_host::Stage as HostStage;
use shaderlift_host::reflection::AssumptionKind;
use shaderlift_ir::Stage;

pub use self::float_mode::FloatMode;
pub use self::group::{Group, GroupWork, Observed, PrimitiveWork};
use self::registers::{HardwareRegisters, KernelDescriptor, KernelProperties, PgmRsrc1, PgmRsrc2};
pub use self::semantics::Semantics;
use crate::{Abi, Error, Launch, Options, Program};

const MAX_GROUP_THREADS: u64 = 1024;
pub const MAX_SHARED_BYTES: u32 = 64 << 10;
pub const MAX_LOCAL_BYTES: u32 = 256 << 10;
const MAX_USER_SGPRS: u32 = 32;
const MAX_VGPRS: u32 = 256;
/// The unit of [`PgmRsrc2::lds_size`].
const SHARED_BLOCK_BYTES: u32 = 512;
/// The unit of [`PgmRsrc1::vgprs`], in words over all lanes. It is 8 VGPRs of 32 lanes, or 4 of 64.
const VGPR_BLOCK_WORDS: u32 = 256;
/// The stack that is assumed of a kernel whose compiler could not measure it.
const DYNAMIC_STACK_BYTES: u32 = 1024;
/// The depth of recursion that is assumed where no fact gives it. Each level is another copy of the function.
const CALL_DEPTH: u32 = 8;

/// What a launch says of a program's shared and private memory.
#[derive(Clone, Copy, Default)]
pub struct StatedMemory {
    /// `None` if a graphics program that may use some states none.
    pub shared_bytes: Option<u32>,
    /// `None` if the launch does not give the size.
    pub local_bytes: Option<u32>,
    /// Whether that size counts a stack which only the host knows.
    pub has_dynamic_stack: bool,
    /// Whether the program may use private memory.
    pub has_scratch: bool,
}

/// A program, with all that is known of its waves before the first instruction runs.
pub struct WaveSetup<'a> {
    pub program: &'a Program,
    pub stage: Stage,
    /// The number of lanes in a wave, 32 or 64.
    pub lanes: u32,
    pub rsrc1: PgmRsrc1,
    pub rsrc2: PgmRsrc2,
    pub registers: HardwareRegisters,
    pub semantics: Semantics,
    /// The input word of a pixel program that stands for its primitive's number.
    pub primitive_id_word: Option<u8>,
    /// Only a code object has these.
    pub kernel_properties: Option<KernelProperties>,
    /// Whether it is a merged control program, or an NGG program, which also exports its primitives.
    pub is_merged: bool,
    /// Set if such a program runs in groups of the guest's own making. Otherwise each of its vertices runs alone.
    pub group: Option<Group>,
    pub memory: StatedMemory,
    /// Where in private memory a program with no group keeps its words of shared memory. `None` if that is not known.
    pub spilled_rows: Option<u32>,
    /// How often one function may be in a chain of calls.
    pub call_depth: u32,
    /// Whether the host flushes denormal singles by itself.
    pub leaves_flushing: bool,
    /// Whether the last bits of a float may be traded for speed.
    pub is_relaxed: bool,
    /// Whether a store to an image slot must heed the descriptor's selects.
    pub reorders_stores: bool,
    /// Whether this is a [literal lift](crate::Translator::lift_literally).
    pub is_literal: bool,
    /// The offsets of the instructions that are not lifted, and end the wave with a report.
    pub traps: &'a [u32],
    /// The offsets of the instructions that report their results to a probe.
    pub watched: [Option<u32>; 2],
}

impl<'a> WaveSetup<'a> {
    /// Whether only a fact gives the size of a group.
    pub fn assumes_group_size(&self) -> bool {
        let is_stated = self.registers.num_threads[0].is_some() || self.program.launch.local.is_some();
        self.is_kernel() && !is_stated
    }

    pub fn of(program: &'a Program, options: &Options) -> Result<Self, Error> {
        let launch = &program.launch;
        let registers = HardwareRegisters::parse(&launch.registers);
        let descriptor = if launch.abi == Some(Abi::Hsa) { KernelDescriptor::parse(&program.header) } else { None };
        let uses_ngg = registers.shader_stages_en.primgen_en() || launch.abi == Some(Abi::Agc);
        let is_merged = match launch.stage {
            HostStage::Vertex => uses_ngg,
            stage => matches!(stage, HostStage::TessControl | HostStage::TessEval | HostStage::Geometry),
        };
        let [rsrc1_name, rsrc2_name] = resource_register_names(launch.stage, is_merged)?;
        let (rsrc1, rsrc2) = match descriptor {
            Some(descriptor) => (descriptor.rsrc1, descriptor.rsrc2),
            None => (PgmRsrc1(required(launch, rsrc1_name)?), PgmRsrc2(required(launch, rsrc2_name)?)),
        };
        let stage = match launch.stage {
            HostStage::Compute => Stage::Compute { size: group_size(launch, &registers, options)? },
            HostStage::Fragment => {
                let mut fragment = launch.fragment();
                fragment.early_tests |= registers.db_shader_control.depth_before_shader();
                Stage::Fragment(fragment)
            }
            _ => Stage::Vertex,
        };
        let lanes = lanes(program);
        if !matches!(lanes, 32 | 64) {
            return Err(Error::invalid("a wave has 32 or 64 lanes"));
        }

        let shared_bytes = match descriptor {
            Some(descriptor) => descriptor.group_segment_fixed_size.saturating_add(launch.shared_bytes),
            None if launch.stage == HostStage::Compute => {
                launch.shared_bytes.max(SHARED_BLOCK_BYTES * rsrc2.lds_size())
            }
            None if launch.stage == HostStage::TessControl => SHARED_BLOCK_BYTES * rsrc2.hs_lds_size(),
            None if is_merged => SHARED_BLOCK_BYTES * rsrc2.gs_lds_size(),
            None => 0,
        };
        let local_bytes = match descriptor {
            Some(descriptor) if descriptor.properties.uses_dynamic_stack() => {
                descriptor.private_segment_fixed_size.saturating_add(DYNAMIC_STACK_BYTES)
            }
            Some(descriptor) => descriptor.private_segment_fixed_size,
            None => launch.local_bytes,
        };
        if shared_bytes > MAX_SHARED_BYTES || local_bytes > MAX_LOCAL_BYTES {
            return Err(Error::invalid("the program asks for more shared or private memory than the guest has"));
        }
        let memory = StatedMemory {
            shared_bytes: (shared_bytes > 0 || !is_merged).then_some(shared_bytes),
            local_bytes: (local_bytes > 0 || descriptor.is_some()).then_some(local_bytes),
            has_dynamic_stack: descriptor.is_some_and(|descriptor| descriptor.properties.uses_dynamic_stack()),
            has_scratch: rsrc2.scratch_en() || descriptor.is_some(),
        };

        Ok(Self {
            program,
            stage,
            lanes,
            rsrc1,
            rsrc2,
            registers,
            semantics: Semantics::default(),
            primitive_id_word: None,
            kernel_properties: descriptor.map(|descriptor| descriptor.properties),
            is_merged,
            group: None,
            memory,
            spilled_rows: if memory.has_scratch {
                memory.local_bytes.map(|bytes| bytes.next_multiple_of(4))
            } else {
                Some(0)
            },
            call_depth: options.fact(AssumptionKind::CallDepth, 0).unwrap_or(CALL_DEPTH).max(1),
            leaves_flushing: false,
            is_relaxed: false,
            reorders_stores: false,
            is_literal: false,
            traps: &[],
            watched: [None; 2],
        })
    }

    /// The memory of a program that has no group and yet uses shared memory, with room for its [rows](Self::spilled_rows).
    pub fn memory_with_spilled_rows(&self) -> StatedMemory {
        let stated = self.memory.local_bytes.filter(|_| self.memory.has_scratch);
        StatedMemory { local_bytes: stated.map(|bytes| bytes + MAX_SHARED_BYTES / self.lanes), ..self.memory }
    }

    /// Whether the guest's own stage is compute.
    pub fn is_kernel(&self) -> bool {
        self.program.launch.stage == HostStage::Compute
    }

    /// Whether an NGG program's vertices are the tessellator's.
    pub fn follows_tessellation(&self) -> bool {
        match self.program.launch.stage {
            HostStage::TessEval => true,
            HostStage::Geometry => self.registers.shader_stages_en.hs_en(),
            _ => false,
        }
    }

    /// Whether it runs in groups of threads, as a kernel does.
    pub fn is_compute(&self) -> bool {
        matches!(self.stage, Stage::Compute { .. })
    }

    pub fn exports_vertices(&self) -> bool {
        matches!(self.program.launch.stage, HostStage::Vertex | HostStage::TessEval | HostStage::Geometry)
    }

    pub fn is_pixel(&self) -> bool {
        matches!(self.stage, Stage::Fragment(_))
    }

    /// Returns the number of SGPRs that the driver fills.
    pub fn user_sgpr_count(&self) -> u32 {
        let high_bit = if self.is_kernel() { 0 } else { self.rsrc2.user_sgpr_msb() };
        (high_bit << 5 | self.rsrc2.user_sgpr()).min(MAX_USER_SGPRS)
    }

    /// Returns the float mode in which a wave starts.
    pub fn float_mode(&self) -> FloatMode {
        FloatMode(self.rsrc1.float_mode())
    }

    pub fn vgpr_count(&self) -> u32 {
        let blocks = self.rsrc1.vgprs() + 1;
        (blocks * VGPR_BLOCK_WORDS / self.lanes).min(MAX_VGPRS)
    }
}

/// Returns the number of lanes in the program's waves. The disassembler needs this and nothing else of the setup.
pub fn lanes(program: &Program) -> u32 {
    match KernelDescriptor::parse(&program.header) {
        Some(descriptor) if descriptor.properties.enable_wavefront_size32() => 32,
        Some(_) => 64,
        None => program.launch.wave.unwrap_or(64),
    }
}

/// Returns the names of a stage's two resource registers. Every NGG program uses those of the geometry stage.
fn resource_register_names(stage: HostStage, is_merged: bool) -> Result<[&'static str; 2], Error> {
    match stage {
        HostStage::Compute => Ok(["COMPUTE_PGM_RSRC1", "COMPUTE_PGM_RSRC2"]),
        HostStage::Fragment => Ok(["SPI_SHADER_PGM_RSRC1_PS", "SPI_SHADER_PGM_RSRC2_PS"]),
        HostStage::TessControl => Ok(["SPI_SHADER_PGM_RSRC1_HS", "SPI_SHADER_PGM_RSRC2_HS"]),
        _ if is_merged => Ok(["SPI_SHADER_PGM_RSRC1_GS", "SPI_SHADER_PGM_RSRC2_GS"]),
        HostStage::Vertex => Ok(["SPI_SHADER_PGM_RSRC1_VS", "SPI_SHADER_PGM_RSRC2_VS"]),
        _ => Err(Error::unsupported(format!("an RDNA2 {stage} program is not supported"))),
    }
}

fn required(launch: &Launch, name: &str) -> Result<u32, Error> {
    launch.registers.get(name).copied().ok_or_else(|| Error::missing(format!("the register {name} is not given")))
}

fn group_size(launch: &Launch, registers: &HardwareRegisters, options: &Options) -> Result<[u32; 3], Error> {
    let size = if registers.num_threads[0].is_some() {
        registers.num_threads.map(|side| side.map_or(1, |side| side.num_thread_full()))
    } else {
        let given = launch.local.or(options.group_size());
        given.ok_or_else(|| Error::missing("the group size is not given, so it needs the fact `group_size`"))?
    };
    let threads = size.iter().fold(1u64, |product, &side| product.saturating_mul(side.into()));
    if !(1..=MAX_GROUP_THREADS).contains(&threads) {
        return Err(Error::invalid("a group has 1 to 1,024 threads"));
    }
    Ok(size)
}
