//! What the hardware's registers, or a kernel descriptor, say about a program's launch.

use shaderlift_host::Stage as HostStage;
use shaderlift_ir::{Fragment, Rounding, Stage, Type};

use super::decode::word_at;
use crate::{Abi, Error, Program};

const MAX_THREADS: u64 = 1024;
const MAX_SHARED_BYTES: u32 = 0x1_0000;
const MAX_LOCAL_BYTES: u32 = 0x4_0000;
/// For a kernel whose stack the compiler could not measure.
const DYNAMIC_STACK_BYTES: u32 = 1024;

/// The hardware's FLOAT_MODE: two bits of rounding for singles and two for the rest, then the same for denormals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FloatMode(pub u8);

impl FloatMode {
    fn pair(self, first: u8, ty: Type) -> u8 {
        self.0 >> (first + if ty == Type::F32 { 0 } else { 2 }) & 3
    }

    pub fn rounding(self, ty: Type) -> Rounding {
        [Rounding::Nearest, Rounding::Up, Rounding::Down, Rounding::Zero][usize::from(self.pair(0, ty))]
    }

    pub fn flushes_inputs(self, ty: Type) -> bool {
        self.pair(4, ty) & 1 == 0
    }

    pub fn flushes_results(self, ty: Type) -> bool {
        self.pair(4, ty) & 2 == 0
    }

    /// With `count` bits from `first` on replaced. Those past the mode's eight are dropped.
    pub fn with_field(self, first: u32, count: u32, value: u32) -> Self {
        let mask = (((1u64 << count) - 1) << first) as u8;
        Self(self.0 & !mask | (value << first) as u8 & mask)
    }
}

pub struct Launch<'a> {
    pub program: &'a Program,
    pub stage: Stage,
    pub lanes: u32,
    pub rsrc1: u32,
    pub rsrc2: u32,
    /// A code object's bits for its user SGPRs.
    pub kernel_properties: Option<u32>,
    pub is_ngg: bool,
    pub shared_bytes: u32,
    pub local_bytes: u32,
    /// Whether the host flushes denormal singles by itself.
    pub leaves_flushing: bool,
    /// The instructions that end the wave with a report, and those that report their results.
    pub traps: &'a [u32],
    pub watched: [Option<u32>; 2],
}

impl<'a> Launch<'a> {
    pub fn of(program: &'a Program) -> Result<Self, Error> {
        let given = &program.launch;
        let register = |name: &str| given.registers.get(name).copied();
        let stages = register("VGT_SHADER_STAGES_EN").unwrap_or(0);
        let is_ngg = program.stage == HostStage::Vertex && (stages >> 13 & 1 == 1 || program.abi == Some(Abi::Agc));
        let names = match program.stage {
            HostStage::Compute => ["COMPUTE_PGM_RSRC1", "COMPUTE_PGM_RSRC2"],
            HostStage::Fragment => ["SPI_SHADER_PGM_RSRC1_PS", "SPI_SHADER_PGM_RSRC2_PS"],
            HostStage::Vertex if is_ngg => ["SPI_SHADER_PGM_RSRC1_GS", "SPI_SHADER_PGM_RSRC2_GS"],
            HostStage::Vertex => ["SPI_SHADER_PGM_RSRC1_VS", "SPI_SHADER_PGM_RSRC2_VS"],
            stage => return Err(Error::unsupported(format!("an RDNA2 {stage} program is not supported"))),
        };
        let descriptor = |offset: u32| word_at(&program.header, offset).filter(|_| program.abi == Some(Abi::Hsa));
        let required = |offset: u32, name: &str| {
            descriptor(offset)
                .or(register(name))
                .ok_or_else(|| Error::unsupported(format!("the register {name} is not given")))
        };
        let rsrc1 = required(48, names[0])?;
        let rsrc2 = required(52, names[1])?;
        let kernel_properties = descriptor(56);
        let stage = match program.stage {
            HostStage::Compute => Stage::Compute { size: group_size(program)? },
            HostStage::Fragment => {
                let early_tests = register("DB_SHADER_CONTROL").is_some_and(|control| control >> 12 & 1 == 1);
                Stage::Fragment(Fragment { early_tests: early_tests || given.fragment.early_tests, ..given.fragment })
            }
            _ => Stage::Vertex,
        };
        let lanes = lanes(program);
        if !matches!(lanes, 32 | 64) {
            return Err(Error::unsupported("a wave has 32 or 64 lanes"));
        }
        let shared_bytes = match descriptor(0) {
            Some(fixed) => fixed.saturating_add(given.shared_bytes),
            None if program.stage == HostStage::Compute => given.shared_bytes.max(512 * (rsrc2 >> 15 & 0x1ff)),
            None => 0,
        };
        let stack = kernel_properties.map_or(0, |properties| DYNAMIC_STACK_BYTES * (properties >> 11 & 1));
        let local_bytes = descriptor(4).map_or(given.local_bytes, |fixed| fixed.saturating_add(stack));
        if shared_bytes > MAX_SHARED_BYTES || local_bytes > MAX_LOCAL_BYTES {
            return Err(Error::unsupported("the program asks for more shared or private memory than the guest has"));
        }
        Ok(Self {
            program,
            leaves_flushing: false,
            traps: &[],
            watched: [None; 2],
            stage,
            lanes,
            rsrc1,
            rsrc2,
            kernel_properties,
            is_ngg,
            shared_bytes,
            local_bytes,
        })
    }

    pub fn register(&self, name: &str) -> Option<u32> {
        self.program.launch.registers.get(name).copied()
    }

    pub fn is_compute(&self) -> bool {
        matches!(self.stage, Stage::Compute { .. })
    }

    pub fn user_words(&self) -> u32 {
        (self.rsrc2 >> 1 & 0x1f | if self.is_compute() { 0 } else { self.rsrc2 >> 22 & 0x20 }).min(32)
    }

    pub fn has_scratch(&self) -> bool {
        self.rsrc2 & 1 == 1 || self.kernel_properties.is_some()
    }

    pub fn float_mode(&self) -> FloatMode {
        FloatMode((self.rsrc1 >> 12) as u8)
    }

    pub fn is_ieee(&self) -> bool {
        self.rsrc1 >> 23 & 1 == 1
    }

    /// Whether clamping makes 0 of a NaN.
    pub fn clamps_nan(&self) -> bool {
        self.rsrc1 >> 21 & 1 == 1
    }

    pub fn vgpr_count(&self) -> u32 {
        (((self.rsrc1 & 0x3f) + 1) * 256 / self.lanes).min(256)
    }
}

pub fn lanes(program: &Program) -> u32 {
    match word_at(&program.header, 56) {
        Some(properties) => 64 >> (properties >> 10 & 1),
        None => program.launch.wave.unwrap_or(64),
    }
}

fn group_size(program: &Program) -> Result<[u32; 3], Error> {
    let names = ["COMPUTE_NUM_THREAD_X", "COMPUTE_NUM_THREAD_Y", "COMPUTE_NUM_THREAD_Z"];
    let [x, y, z] = names.map(|name| program.launch.registers.get(name).map(|value| value & 0xffff));
    let size = x.map(|x| [x, y.unwrap_or(1), z.unwrap_or(1)]).or(program.launch.group_size);
    let size = size.ok_or_else(|| Error::unsupported("the group size is not given"))?;
    let threads = size.iter().fold(1u64, |product, &side| product.saturating_mul(side.into()));
    (1..=MAX_THREADS)
        .contains(&threads)
        .then_some(size)
        .ok_or_else(|| Error::unsupported("a group has 1 to 1,024 threads"))
}
