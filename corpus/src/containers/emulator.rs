//! What the Ryujinx and yuzu cache readers share: turning recorded pipeline state into launch facts and facts.

use shaderlift_host::library::Key;
use shaderlift_host::reflection::{AssumptionKind, Primitive};
use shaderlift_host::{Isa, Stage};

use super::header::tessellation;
use super::scan::Scan;
use crate::facts::{Facts, Subject};
use crate::shader::{Abi, Domain, Launch, Shader};

/// One stage of a recorded pipeline.
pub(super) struct Recorded {
    pub launch: Launch,
    pub code: Vec<u8>,
    /// As much of bank 1 as the emulator read while it followed jump tables.
    pub jump_tables: Vec<u8>,
    pub facts: Facts,
}

impl Recorded {
    pub fn new(stage: Stage, code: Vec<u8>, jump_tables: Vec<u8>) -> Self {
        let launch = Launch { abi: Some(Abi::Nvn), ..Launch::new(Isa::Sm53, stage) };
        Self { launch, code, jump_tables, facts: Facts::default() }
    }
}

/// The registers that were set when a pipeline was recorded.
#[derive(Clone, Copy, Default)]
pub(super) struct DrawState {
    pub topology: u32,
    pub tessellation_mode: u32,
    pub early_fragment_tests: bool,
}

impl DrawState {
    /// What a geometry shader receives.
    fn primitive(self) -> Option<Primitive> {
        Some(match self.topology {
            0 => Primitive::Points,
            1..=3 => Primitive::Lines,
            4..=9 => Primitive::Triangles,
            10 | 11 => Primitive::LinesAdjacency,
            12 | 13 => Primitive::TrianglesAdjacency,
            _ => match tessellation(self.tessellation_mode)? {
                mode if mode.points => Primitive::Points,
                mode if mode.domain == Domain::Isolines => Primitive::Lines,
                _ => Primitive::Triangles,
            },
        })
    }
}

pub(super) fn report(scan: &mut Scan, stages: Vec<Recorded>, mut first_part: Vec<u8>, state: DrawState) {
    let mut pipeline: Vec<(Stage, Key)> = Vec::new();
    for Recorded { mut launch, code, jump_tables, mut facts } in stages {
        match launch.stage {
            Stage::Vertex => launch.first_part = std::mem::take(&mut first_part),
            Stage::TessEval => launch.tessellation = tessellation(state.tessellation_mode),
            Stage::Geometry => {
                if let Some(primitive) = state.primitive() {
                    facts.set(AssumptionKind::InputPrimitive, Subject::Number(0), primitive as u32);
                }
            }
            Stage::Fragment => launch.early_fragment_tests = state.early_fragment_tests,
            _ => {}
        }
        launch.jump_tables = jump_tables;
        let shader = Shader::new(launch, code);
        let key = shader.raw_key();
        pipeline.push((shader.launch.stage, key));
        scan.found(key, shader, facts);
    }
    scan.pipeline(pipeline);
}
