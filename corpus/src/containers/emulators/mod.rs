//! The shader caches of Switch emulators. They hold the code that a game ran, and some of the state that it ran in.
//!
//! This file has what their readers share: turning that state into launch facts and facts.

pub(super) mod ryujinx;
pub(super) mod yuzu;

use shaderlift_host::reflection::{AssumptionKind, Primitive};
use shaderlift_host::{Isa, Stage};

use super::scan::Scan;
use crate::facts::{Facts, Subject};
use crate::shader::{Abi, Domain, Launch, Shader, Tessellation};

/// One stage of a recorded pipeline.
struct Recorded {
    /// Its `jump_tables` are as much of bank 1 as the emulator read while it followed them.
    launch: Launch,
    code: Vec<u8>,
    facts: Facts,
}

impl Recorded {
    fn new(stage: Stage, code: Vec<u8>) -> Self {
        let launch = Launch { abi: Some(Abi::Nvn), ..Launch::new(Isa::Sm53, stage) };
        Self { launch, code, facts: Facts::default() }
    }
}

/// A recorded pipeline.
#[derive(Default)]
struct Pipeline {
    stages: Vec<Recorded>,
    /// The code of the part of a two-part vertex shader that runs first.
    first_part: Vec<u8>,
    state: DrawState,
}

/// The registers that were set when a pipeline was recorded.
#[derive(Clone, Copy, Default)]
struct DrawState {
    /// Numbered as in OpenGL.
    topology: u32,
    tessellation: Option<Tessellation>,
    early_fragment_tests: bool,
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
            _ => match self.tessellation? {
                mode if mode.points => Primitive::Points,
                mode if mode.domain == Domain::Isolines => Primitive::Lines,
                _ => Primitive::Triangles,
            },
        })
    }
}

impl Pipeline {
    /// Hands each stage to the search, with what the state says of it.
    fn report(mut self, scan: &mut Scan) {
        let mut keys = Vec::new();
        for Recorded { mut launch, code, mut facts } in self.stages {
            match launch.stage {
                Stage::Vertex => launch.first_part = std::mem::take(&mut self.first_part),
                Stage::TessEval => launch.tessellation = self.state.tessellation,
                Stage::Geometry => {
                    if let Some(primitive) = self.state.primitive() {
                        facts.set(AssumptionKind::InputPrimitive, Subject::Number(0), primitive as u32);
                    }
                }
                Stage::Fragment => launch.early_fragment_tests = self.state.early_fragment_tests,
                _ => {}
            }
            let shader = Shader::new(launch, code);
            let key = shader.raw_key();
            keys.push((shader.launch.stage, key));
            scan.found(key, shader, facts);
        }
        scan.pipeline(keys);
    }
}
