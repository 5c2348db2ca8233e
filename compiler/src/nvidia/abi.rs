//! Where each driver keeps its things in the constant banks.

use shaderlift_host::Stage;
use shaderlift_passes::resources::BufferTable;

use crate::{Abi, Program};

/// A word of bank 0 that the host knows without the CPU's help. A number is an axis.
#[derive(Clone, Copy)]
pub(crate) enum LaunchWord {
    GroupCount(u8),
    GroupSize(u8),
    BaseVertex,
    BaseInstance,
    DrawIndex,
}

/// A driver's conventions for one stage. The default knows nothing, which is right for any driver.
#[derive(Clone, Copy, Default)]
pub(crate) struct Driver {
    /// The bank in which Maxwell's bound texture instructions name a word.
    pub handle_bank: Option<u8>,
    /// Storage buffers, and uniform buffers that have no bank and are read like them.
    tables: [Option<BufferTable>; 2],
    /// Offsets in bank 0 of three words each.
    group_counts: Option<u32>,
    group_size: Option<u32>,
    /// Base vertex, base instance and draw index.
    draw: Option<u32>,
}

/// Entries of an address and a size, 16 bytes each.
fn entries(bank: u8, offset: u16, count: u16) -> Option<BufferTable> {
    Some(BufferTable { bank, offset, stride: 16, count })
}

impl Driver {
    pub fn of(program: &Program) -> Self {
        match (program.launch.abi, program.launch.stage) {
            (Some(Abi::Deko3d), stage) => Self::deko3d(stage),
            (Some(Abi::Nvn), stage) => Self::nvn(stage),
            (Some(Abi::Nvn2), Stage::Compute) => Self::nvn2_compute(&program.launch.control),
            (Some(Abi::Nvn2), stage) => Self::nvn2_graphics(stage, &program.launch.control),
            _ => Self::default(),
        }
    }

    fn deko3d(stage: Stage) -> Self {
        // A stage's block has 32 texture handles and 8 image handles before its entries.
        let storage = |block: u16| entries(0, block + 0xa0, 16);
        let common = Self { handle_bank: Some(0), ..Self::default() };
        match graphics_number(stage) {
            Some(number) => Self { tables: [storage(0x10 + 0x1a0 * number), None], draw: Some(0), ..common },
            None => Self { tables: [storage(0xa0), None], group_size: Some(0), group_counts: Some(0xc), ..common },
        }
    }

    fn nvn(stage: Stage) -> Self {
        let common = Self { handle_bank: Some(2), draw: Some(0x640), ..Self::default() };
        let offset = match stage {
            Stage::Compute => {
                return Self {
                    tables: [entries(0, 0x310, 16), entries(0, 0x210, 14)],
                    group_counts: Some(0x200),
                    ..common
                };
            }
            Stage::Task => 0x670,
            Stage::Mesh => 0x770,
            _ => 0x110 + 0x100 * graphics_number(stage).unwrap_or(0),
        };
        Self { tables: [entries(0, offset, 16), None], ..common }
    }

    fn nvn2_graphics(stage: Stage, control: &[u8]) -> Self {
        /// From this sub-version on, each stage's storage entries have a bank of their own.
        const OWN_BANKS: u8 = 0x11;
        let mut driver = Self::nvn(stage);
        if control.get(8).is_some_and(|&sub_version| sub_version >= OWN_BANKS) {
            driver.tables[1] = graphics_number(stage).and_then(|number| entries(25 + number as u8, 0, 16));
        }
        driver
    }

    /// Bank 0 is packed for each shader: push constants from 0x10, then uniform entries, then storage entries.
    fn nvn2_compute(control: &[u8]) -> Self {
        let count = |at: usize| control.get(at).copied().map_or(0, u16::from);
        let first = 0x10 + (4 * count(0xa9)).next_multiple_of(16);
        let tables = [entries(0, first, count(0xb1)), entries(0, first + 16 * count(0xb1), count(0xb2))];
        Self { tables, group_counts: Some(4), ..Self::default() }
    }

    pub fn buffer_tables(&self) -> impl Iterator<Item = BufferTable> + use<> {
        self.tables.into_iter().flatten().filter(|table| table.count > 0)
    }

    pub fn launch_word(&self, offset: u32) -> Option<LaunchWord> {
        let word_of = |first: Option<u32>| Some(offset.checked_sub(first?)? / 4).filter(|&word| word < 3);
        let draw = [LaunchWord::BaseVertex, LaunchWord::BaseInstance, LaunchWord::DrawIndex];
        (word_of(self.group_counts).map(|axis| LaunchWord::GroupCount(axis as u8)))
            .or_else(|| word_of(self.group_size).map(|axis| LaunchWord::GroupSize(axis as u8)))
            .or_else(|| word_of(self.draw).map(|word| draw[word as usize]))
    }
}

/// The place of a classic graphics stage in the pipeline.
fn graphics_number(stage: Stage) -> Option<u16> {
    let stages = [Stage::Vertex, Stage::TessControl, Stage::TessEval, Stage::Geometry, Stage::Fragment];
    stages.iter().position(|&other| other == stage).map(|number| number as u16)
}
