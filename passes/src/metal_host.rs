//! What a translation knows of the Apple GPUs and systems that will run it.

/// The oldest GPU and system that the MSL must suit. The default is the least that is supported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MetalHost {
    /// The number of the GPU's family, such as 7 for Apple7.
    pub family: u32,
    /// The major version of macOS. That of iOS is the same from 26 on.
    pub os_version: u32,
    /// The user's word on [`Self::has_faulty_votes`].
    pub ballot_by_or: Option<bool>,
    /// Whether a loop's only `break` is tied to the active lanes, so that the compiler cannot move what precedes it out.
    pub pin_breaks: bool,
    /// The user's word on [`Self::biases_in_shader`].
    pub lod_bias: Option<bool>,
}

impl MetalHost {
    /// The M1 and the A14 under macOS 15 or iOS 18.
    pub const OLDEST: Self = Self { family: 7, os_version: 15, ballot_by_or: None, pin_breaks: true, lod_bias: None };
    /// A host that needs no emulation and no workaround.
    pub const NEWEST: Self = Self { family: 10, os_version: 27, pin_breaks: false, ..Self::OLDEST };

    /// Whether a ballot or a vote in a branch may count lanes outside it.
    pub fn has_faulty_votes(self) -> bool {
        self.ballot_by_or.unwrap_or(self.os_version < 27)
    }

    /// Whether the compiler crashes on a thread's array that has no initial value.
    pub fn needs_cleared_arrays(self) -> bool {
        !self.has_metal4()
    }

    /// Whether shaders add each sampler's bias to the level of detail, since the samplers have none.
    pub fn biases_in_shader(self) -> bool {
        self.lod_bias.unwrap_or(!self.has_sampler_bias())
    }

    /// Whether a sampler can have a bias.
    pub fn has_sampler_bias(self) -> bool {
        self.family >= 10 && self.has_metal4()
    }

    /// Whether a fragment function can read its inputs at each vertex of its triangle.
    pub fn has_corner_inputs(self) -> bool {
        self.family >= 10 && self.has_metal4()
    }

    /// Whether buffers have the minimum and the maximum of 64 bits as atomics. Of the family Apple8, only Macs do.
    pub fn has_wide_atomics(self) -> bool {
        self.family >= 9
    }

    fn has_metal4(self) -> bool {
        self.os_version >= 26
    }
}

impl Default for MetalHost {
    fn default() -> Self {
        Self::OLDEST
    }
}
