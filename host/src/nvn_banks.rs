//! The two constant banks that NVN's driver fills for each stage, and that a runtime must fill in its place.
//!
//! Bank 0 has the address and the size of each storage buffer, and some state of the rasteriser. Bank 2 has the handle of
//! each texture, sampler and image. Bank 1 is part of the shader, and banks 3 to 16 are the game's uniform buffers.
//! The counts of a launch are in bank 0 too, but a translated shader takes those from the host's built-ins.

use crate::reflection::Stage;

/// The size of each of the two banks.
pub const BANK_BYTES: usize = 0xa00;
/// The number of the bank that holds the handles.
pub const HANDLE_BANK: u8 = 2;
/// A buffer's entry holds its address and its size.
pub const ENTRY_BYTES: u16 = 16;
/// The number of storage buffers of one stage.
pub const STORAGE_BUFFERS: u16 = 16;
/// The number of uniform buffers of one stage.
pub const UNIFORM_BUFFERS: u16 = 14;
/// The offset in bank 0 of a kernel's uniform buffers, which it reads by their addresses.
pub const COMPUTE_UNIFORMS: u16 = 0x210;

const HANDLE_BYTES: u16 = 8;
const MAX_POINT_SIZE: usize = 0x610;
const SAMPLE_POSITIONS: usize = 0x620;
const SAMPLE_STATE: usize = 0x630;

/// The offset in bank 0 of a stage's storage buffers.
pub fn storage_table(stage: Stage) -> u16 {
    match stage {
        Stage::Vertex => 0x110,
        Stage::TessControl => 0x210,
        Stage::TessEval | Stage::Compute => 0x310,
        Stage::Geometry => 0x410,
        Stage::Fragment => 0x510,
        Stage::Task => 0x670,
        Stage::Mesh => 0x770,
    }
}

/// A list of slots that a game binds handles to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handles {
    /// Textures with their samplers.
    Textures,
    /// Textures without samplers.
    SeparateTextures,
    /// Samplers without textures.
    SeparateSamplers,
    /// Storage images.
    Images,
}

impl Handles {
    /// The list's offset in bank 2, and its number of slots. Games bind textures past the 32nd, over the images.
    fn place(self) -> (u16, u16) {
        match self {
            Self::Textures => (0x20, 40),
            Self::Images => (0x120, 8),
            Self::SeparateTextures => (0x168, 128),
            Self::SeparateSamplers => (0x568, 128),
        }
    }
}

/// The driver has no such slot, or no such number of samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("NVN has no such slot or number of samples: {0}")]
pub struct OutOfRange(pub u32);

/// Banks 0 and 2 of one stage.
#[derive(Clone, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct DriverBanks {
    /// Bank 0.
    pub driver: [u8; BANK_BYTES],
    /// Bank 2.
    pub handles: [u8; BANK_BYTES],
}

impl Default for DriverBanks {
    /// Nothing is bound, and targets have one sample.
    fn default() -> Self {
        let mut banks = Self { driver: [0; BANK_BYTES], handles: [0; BANK_BYTES] };
        put(&mut banks.driver, MAX_POINT_SIZE, &2047f32.to_le_bytes());
        banks.write_samples(&[0x88]);
        banks
    }
}

fn put(bank: &mut [u8], offset: usize, bytes: &[u8]) {
    bank[offset..][..bytes.len()].copy_from_slice(bytes);
}

/// The offset of an entry in a table of `count`.
fn entry_at(table: u16, stride: u16, count: u16, slot: u32) -> Result<usize, OutOfRange> {
    let slot = u16::try_from(slot).ok().filter(|&slot| slot < count).ok_or(OutOfRange(slot))?;
    Ok(usize::from(table + stride * slot))
}

impl DriverBanks {
    /// Binds a storage buffer. Its address is a guest's.
    pub fn bind_storage(&mut self, stage: Stage, slot: u32, address: u64, bytes: u32) -> Result<(), OutOfRange> {
        self.write_entry(entry_at(storage_table(stage), ENTRY_BYTES, STORAGE_BUFFERS, slot)?, address, bytes);
        Ok(())
    }

    /// Tells a kernel the address of a uniform buffer. Give the buffer as bank 3 + `slot` too.
    pub fn bind_compute_uniforms(&mut self, slot: u32, address: u64, bytes: u32) -> Result<(), OutOfRange> {
        self.write_entry(entry_at(COMPUTE_UNIFORMS, ENTRY_BYTES, UNIFORM_BUFFERS, slot)?, address, bytes);
        Ok(())
    }

    /// Binds a handle, whose low word has the [texture's](crate::abi::texture_id) and the sampler's ID.
    pub fn bind_handle(&mut self, list: Handles, slot: u32, handle: u64) -> Result<(), OutOfRange> {
        let (table, count) = list.place();
        put(&mut self.handles, entry_at(table, HANDLE_BYTES, count, slot)?, &handle.to_le_bytes());
        Ok(())
    }

    /// Says how many samples the targets have: 1, 2, 4 or 8. They lie at the standard places.
    pub fn set_samples(&mut self, samples: u32) -> Result<(), OutOfRange> {
        // Each place has x in its low four bits and y above them, in sixteenths of a pixel.
        self.write_samples(match samples {
            1 => &[0x88],
            2 => &[0xcc, 0x44],
            4 => &[0x26, 0x6e, 0xa2, 0xea],
            8 => &[0x59, 0xb7, 0x9d, 0x35, 0xd3, 0x71, 0xfb, 0x1f],
            _ => return Err(OutOfRange(samples)),
        });
        Ok(())
    }

    /// Bank 0 of a Switch 2 kernel, which is packed for that shader and holds its handles too.
    ///
    /// `control` is the kernel's control section, and `push_constants` has the bytes of its push blocks, each padded
    /// to a multiple of 16. The bank replaces the content of `packed`.
    pub fn pack_for_nvn2_kernel(&self, control: &[u8], push_constants: &[u8], packed: &mut Vec<u8>) {
        let layout = Nvn2Layout::of(control);
        packed.clear();
        packed.resize(Nvn2Layout::PUSH_CONSTANTS.into(), 0);
        packed.extend_from_slice(push_constants);
        packed.resize(layout.uniforms().into(), 0);

        let mut append = |bank: &[u8], (table, most): (u16, u16), stride: u16, count: u16| {
            let end = packed.len() + usize::from(stride * count);
            packed.extend_from_slice(&bank[table.into()..][..usize::from(stride * count.min(most))]);
            packed.resize(end, 0);
        };
        append(&self.driver, (COMPUTE_UNIFORMS, UNIFORM_BUFFERS), ENTRY_BYTES, layout.uniform_buffers);
        append(&self.driver, (storage_table(Stage::Compute), STORAGE_BUFFERS), ENTRY_BYTES, layout.storage_buffers);
        let lists = [Handles::Textures, Handles::SeparateTextures, Handles::SeparateSamplers, Handles::Images];
        for (list, count) in lists.into_iter().zip(layout.handles) {
            append(&self.handles, list.place(), HANDLE_BYTES, count);
        }
    }

    fn write_entry(&mut self, offset: usize, address: u64, bytes: u32) {
        put(&mut self.driver, offset, &address.to_le_bytes());
        put(&mut self.driver, offset + size_of::<u64>(), &bytes.to_le_bytes());
    }

    /// The table has 16 places, for a grid of pixels. Every pixel is alike here, so the grid's two masks are 0.
    fn write_samples(&mut self, places: &[u8]) {
        let table: [u8; 16] = std::array::from_fn(|index| places[index % places.len()]);
        let count = places.len() as u32;
        put(&mut self.driver, SAMPLE_POSITIONS, &table);
        put(&mut self.driver, SAMPLE_STATE, [count - 1, count.ilog2(), 0, 0].map(u32::to_le_bytes).as_flattened());
    }
}

/// What a Switch 2 kernel has in bank 0, by its control section. The parts lie in the order of the fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct Nvn2Layout {
    push_bytes: u16,
    pub uniform_buffers: u16,
    pub storage_buffers: u16,
    /// The numbers of textures, separate textures, separate samplers and images.
    handles: [u16; 4],
}

impl Nvn2Layout {
    const PUSH_CONSTANTS: u16 = 0x10;

    pub fn of(control: &[u8]) -> Self {
        /// The offsets of the number of words in each of the eight push blocks. The other counts follow them.
        const PUSH_BLOCK_WORDS: std::ops::Range<usize> = 0xa9..0xb1;
        let count = |offset: usize| control.get(offset).copied().map_or(0, u16::from);
        let [uniform_buffers, storage_buffers, handles @ ..] =
            std::array::from_fn::<_, 6, _>(|index| count(PUSH_BLOCK_WORDS.end + index));
        let push_bytes = PUSH_BLOCK_WORDS.map(|offset| (4 * count(offset)).next_multiple_of(ENTRY_BYTES)).sum();
        Self { push_bytes, uniform_buffers, storage_buffers, handles }
    }

    /// The offset of the table of uniform buffers.
    pub fn uniforms(self) -> u16 {
        Self::PUSH_CONSTANTS + self.push_bytes
    }

    /// The offset of the table of storage buffers.
    pub fn storage(self) -> u16 {
        self.uniforms() + ENTRY_BYTES * self.uniform_buffers
    }
}
