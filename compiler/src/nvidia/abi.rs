//! Where each driver keeps its own data in the constant banks.
//!
//! Guest code finds a storage buffer by reading its address from a table in bank 0, and learns the size of its launch
//! from other words there. Each driver puts those elsewhere. With deko3d, for example, `c[0][0x140]` in a compute
//! shader is the address of storage buffer 0. Knowing that lets the translator bind the buffer in place of the address.

use shaderlift_host::Stage;
use shaderlift_host::nvn_banks::{self, ENTRY_BYTES, Nvn2Layout, STORAGE_BUFFERS};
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
    /// The tables of storage buffers, and of uniform buffers that have no bank and are read like them.
    tables: [Option<BufferTable>; 2],
    /// The offset in bank 0 of the number of groups along each axis.
    group_counts: Option<u32>,
    /// The offset of the number of threads along each axis.
    group_size: Option<u32>,
    /// The offset of the base vertex, which the base instance and the draw index follow.
    draw: Option<u32>,
}

/// Offsets in deko3d's bank 0.
mod deko3d {
    pub const DRAW: u32 = 0;
    pub const GROUP_SIZE: u32 = 0;
    pub const GROUP_COUNTS: u32 = 0xc;
    pub const COMPUTE_BLOCK: u16 = 0xa0;
    pub const FIRST_STAGE_BLOCK: u16 = 0x10;
    pub const STAGE_BLOCK_BYTES: u16 = 0x1a0;
    /// A stage's block has 32 texture handles and 8 image handles before its storage table.
    pub const STORAGE_IN_BLOCK: u16 = 0xa0;
}

// The offsets of the launch's words in NVN's bank 0. The rest of that bank is a runtime's to fill.
const NVN_DRAW: u32 = 0x640;
const NVN_GROUP_COUNTS: u32 = 0x200;
const NVN2_GROUP_COUNTS: u32 = 4;

fn table(bank: u8, offset: u16, count: u16) -> Option<BufferTable> {
    Some(BufferTable { bank, offset, stride: ENTRY_BYTES, count })
}

/// Returns the tables of a stage that has only one, for storage buffers in bank 0.
fn storage_only(offset: u16) -> [Option<BufferTable>; 2] {
    [table(0, offset, STORAGE_BUFFERS), None]
}

impl Driver {
    pub fn of(program: &Program) -> Self {
        match (program.launch.abi, program.launch.stage) {
            (Some(Abi::Deko3d), stage) => Self::deko3d(stage),
            (Some(Abi::Nvn), stage) => Self::nvn(stage),
            (Some(Abi::Nvn2), Stage::Compute) => Self::nvn2_compute(&program.launch.control),
            // In graphics, banks 24 to 31 are the push blocks. They hold addresses, but also anything else.
            (Some(Abi::Nvn2), stage) => Self::nvn(stage),
            _ => Self::default(),
        }
    }

    fn deko3d(stage: Stage) -> Self {
        use deko3d::*;
        let common = Self { handle_bank: Some(0), ..Self::default() };
        match graphics_number(stage) {
            Some(number) => {
                let block = FIRST_STAGE_BLOCK + STAGE_BLOCK_BYTES * number;
                Self { tables: storage_only(block + STORAGE_IN_BLOCK), draw: Some(DRAW), ..common }
            }
            None => Self {
                tables: storage_only(COMPUTE_BLOCK + STORAGE_IN_BLOCK),
                group_size: Some(GROUP_SIZE),
                group_counts: Some(GROUP_COUNTS),
                ..common
            },
        }
    }

    fn nvn(stage: Stage) -> Self {
        let common = Self { handle_bank: Some(nvn_banks::HANDLE_BANK), draw: Some(NVN_DRAW), ..Self::default() };
        let mut tables = storage_only(nvn_banks::storage_table(stage));
        if stage != Stage::Compute {
            return Self { tables, ..common };
        }
        tables[1] = table(0, nvn_banks::COMPUTE_UNIFORMS, nvn_banks::UNIFORM_BUFFERS);
        Self { tables, group_counts: Some(NVN_GROUP_COUNTS), ..common }
    }

    /// Bank 0 is packed for each shader. It holds the push blocks, then the uniform table, then the storage table.
    fn nvn2_compute(control: &[u8]) -> Self {
        let layout = Nvn2Layout::of(control);
        let tables =
            [table(0, layout.uniforms(), layout.uniform_buffers), table(0, layout.storage(), layout.storage_buffers)];
        Self { tables, group_counts: Some(NVN2_GROUP_COUNTS), ..Self::default() }
    }

    pub fn buffer_tables(&self) -> impl Iterator<Item = BufferTable> + use<> {
        self.tables.into_iter().flatten().filter(|table| table.count > 0)
    }

    /// Returns what the word at this offset in bank 0 says about the launch, if anything.
    pub fn launch_word(&self, offset: u32) -> Option<LaunchWord> {
        let index_in_triple = |start: Option<u32>| {
            let index = offset.checked_sub(start?)? / 4;
            (index < 3).then_some(index as u8)
        };
        if let Some(axis) = index_in_triple(self.group_counts) {
            return Some(LaunchWord::GroupCount(axis));
        }
        if let Some(axis) = index_in_triple(self.group_size) {
            return Some(LaunchWord::GroupSize(axis));
        }
        Some(match index_in_triple(self.draw)? {
            0 => LaunchWord::BaseVertex,
            1 => LaunchWord::BaseInstance,
            _ => LaunchWord::DrawIndex,
        })
    }
}

/// Returns the number by which drivers know a classic graphics stage.
fn graphics_number(stage: Stage) -> Option<u16> {
    match stage {
        Stage::Vertex => Some(0),
        Stage::TessControl => Some(1),
        Stage::TessEval => Some(2),
        Stage::Geometry => Some(3),
        Stage::Fragment => Some(4),
        _ => None,
    }
}
