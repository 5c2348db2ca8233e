//! The guest's draw state that reaches shaders, or that they must be translated for.

use serde::{Deserialize, Serialize};

use super::{Address, Bytes, DepthCompare};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct State {
    /// Whether clip depth runs from -w to w.
    pub symmetric_depth: bool,
    pub alpha_test: Option<AlphaTest>,
    /// Whether the first target gets the product of the first two colours.
    pub dual_source: bool,
    /// The number of a `VkLogicOp`.
    pub logic_op: Option<u8>,
    pub indices: Option<Indices>,
    pub feedback: Option<Feedback>,
    /// The four words of every sampler's border, which each then clamps to.
    pub border: Option<[u32; 4]>,
    /// How many times larger than the guest's the targets are, and the 2D textures.
    pub target_scale: u32,
    pub image_scale: u32,
    /// 4 for targets with four samples, whose mean is the pixel. 0 counts as 1.
    pub samples: u32,
}

/// Alpha is on the left.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct AlphaTest {
    pub compare: DepthCompare,
    pub reference: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Indices {
    /// The size of each index.
    pub bytes: u8,
    pub data: Bytes,
    #[serde(default)]
    pub base_vertex: i32,
}

/// One buffer in a pool, which gets `words` (each 4 x row + component) of at most `vertices`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Feedback {
    pub address: Address,
    pub words: Vec<u8>,
    pub vertices: u32,
}

/// What only a shader that fetches its own attributes can do with one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Fetch {
    /// The bits of each channel, in place of the format's.
    pub widths: Option<[u8; 4]>,
    pub swapped: bool,
    pub scaled: bool,
    pub divisor: u32,
}

impl Indices {
    /// The vertex that the draw takes at this place. The case was checked to have an index for it.
    pub fn vertex(&self, place: u32) -> u32 {
        let width = usize::from(self.bytes);
        let bytes = &self.data[place as usize * width..][..width];
        bytes.iter().rfold(0, |index, byte| index << 8 | u32::from(*byte)).wrapping_add_signed(self.base_vertex)
    }
}

impl Fetch {
    /// Whether the attribute's bits mean something other than its format says.
    pub fn converts(self) -> bool {
        self.widths.is_some() || self.swapped || self.scaled
    }
}

impl State {
    /// Where the samples lie in a pixel, from its corner. Vulkan and Metal have the same standard places.
    pub fn sample_positions(&self) -> &'static [[f32; 2]] {
        match self.samples {
            4 => &[[0.375, 0.125], [0.875, 0.375], [0.125, 0.625], [0.625, 0.875]],
            _ => &[[0.5; 2]],
        }
    }

    pub fn check(&self, count: u32) -> Result<(), String> {
        let is_short =
            |it: &Indices| ![1, 2, 4].contains(&it.bytes) || it.data.len() / usize::from(it.bytes) < count as usize;
        if self.indices.as_ref().is_some_and(is_short) {
            return Err("the draw needs an index of 1, 2 or 4 bytes for each vertex".into());
        }
        let is_unknown = |word: &u8| u32::from(*word) >= 4 * shaderlift_host::abi::row::COUNT;
        if self.feedback.iter().flat_map(|feedback| &feedback.words).any(is_unknown) || self.logic_op > Some(15) {
            return Err("the draw names an output word or a logic operation that does not exist".into());
        }
        Ok(())
    }
}
