//! A shader's buffers, images and samplers, and where the host finds each in the guest's state.

use super::Access;
use super::record::{numbered, record};

record! {
    /// An NVIDIA constant bank or a range of RDNA2 guest memory, bound as a uniform buffer.
    pub struct ConstantSlot {
        /// The number of the guest's bank. For a range, a number that only names it in the code.
        pub bank: u32,
        /// Fixed offsets reach this many bytes, unchecked: the host pads a shorter bank with zeros.
        pub extent: u32,
        /// Whether offsets are also computed. Those are checked against `root::constant_size`, or by a robust device.
        pub indexed: bool,
        /// Where the host finds the range, if it is of the kind [`SourceKind::ComputedRange`]. All zeros for a bank.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
        pub source: Source,
    }
}

record! {
    /// A range of guest memory, bound as a storage buffer.
    pub struct StorageSlot {
        /// What the shader does to it.
        pub access: Access,
        /// Where the host finds its address.
        pub source: Source,
        /// How the shader addresses it, if the source leads to an RDNA2 descriptor.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
        pub addressing: Addressing,
    }
}

record! {
    /// How a shader addresses an RDNA2 buffer. [`Addressing::place`] tells whether a descriptor suits that.
    pub struct Addressing {
        /// Whether its accesses pick a record by an index.
        pub has_index: bool,
        /// Whether some compute their offset, and check it themselves.
        pub has_computed_offsets: bool,
        /// Whether some take their size from the descriptor's format.
        pub has_format: bool,
        /// What the buffer's address and stride must be multiples of.
        pub alignment: u32,
        /// The fixed offsets lie below this. The shader does not check them.
        pub offsets_end: u32,
        /// The accesses at fixed offsets end this far into a record, not counting an element of the descriptor's format.
        pub extent: u32,
    }
}

record! {
    /// A texture or storage image.
    pub struct ImageSlot {
        /// How the shader declares it.
        pub image: ImageType,
        /// Its number among the shader's images with the same `ImageBinding`.
        pub index: u32,
        /// What the shader does to it.
        pub access: Access,
        /// Where the host finds it.
        pub source: Source,
    }
}

impl ImageSlot {
    /// Whether the shader stores texels in the image's own format.
    pub fn takes_formatted_stores(&self) -> bool {
        self.access.contains(Access::WRITE) && self.image.format == ImageFormat::Any
    }
}

record! {
    /// A sampler.
    pub struct SamplerSlot {
        /// Where the host finds it.
        pub source: Source,
        /// Whether its border must be opaque white, whatever the guest's is. See `root::CUSTOM_BORDERS`.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
        pub white_border: bool,
    }
}

record! {
    /// A use of images that are chosen at run time.
    pub struct HeapImage {
        /// How the shader declares the image that it picks.
        pub image: ImageType,
        /// What the shader does to that image.
        pub access: Access,
        /// The byte offset of the guest instruction, by which a profile's facts name it.
        pub site: u32,
    }
}

record! {
    /// The type with which a shader declares an image.
    pub struct ImageType {
        /// How the host binds it.
        pub binding: ImageBinding,
        /// Its dimensions.
        pub shape: ImageShape,
        /// The kind of number that its texels hold.
        pub class: NumberClass,
        /// The format of the view that the host must bind.
        pub format: ImageFormat,
        /// Whether it is sampled with a depth comparison.
        pub depth: bool,
    }
}

numbered! {
    /// The kinds of image that a host API binds differently.
    pub enum ImageBinding {
        /// A texture, which is sampled or fetched from.
        Sampled = 0 "sampled",
        /// An image that may be written.
        Storage = 1 "storage",
        /// A buffer of texels that is only read.
        SampledBuffer = 2 "sampled_buffer",
        /// A buffer of texels that may be written.
        StorageBuffer = 3 "storage_buffer",
    }
}

impl ImageBinding {
    /// Whether a shader may write an image that is bound so.
    pub fn is_storage(self) -> bool {
        matches!(self, Self::Storage | Self::StorageBuffer)
    }
}

numbered! {
    /// The dimensions of an image.
    pub enum ImageShape {
        /// Two dimensions.
        D2 = 0 "2d",
        /// One dimension.
        D1 = 1 "1d",
        /// Three dimensions.
        D3 = 2 "3d",
        /// The six faces of a cube.
        Cube = 3 "cube",
        /// Layers of one dimension.
        D1Array = 4 "1d_array",
        /// Layers of two dimensions.
        D2Array = 5 "2d_array",
        /// Layers of cubes.
        CubeArray = 6 "cube_array",
        /// A row of texels in a buffer.
        Buffer = 7 "buffer",
        /// Two dimensions, with several samples for each texel.
        D2Multisample = 8 "2d_multisample",
        /// Layers of multisampled images.
        D2MultisampleArray = 9 "2d_multisample_array",
    }
}

impl ImageShape {
    /// The number of axes within one layer or face.
    pub fn sides(self) -> usize {
        match self {
            Self::D1 | Self::D1Array | Self::Buffer => 1,
            Self::D3 => 3,
            _ => 2,
        }
    }

    /// Whether each texel has several samples.
    pub fn is_multisampled(self) -> bool {
        matches!(self, Self::D2Multisample | Self::D2MultisampleArray)
    }

    pub(crate) fn is_arrayed(self) -> bool {
        matches!(self, Self::D1Array | Self::D2Array | Self::CubeArray | Self::D2MultisampleArray)
    }

    pub(crate) fn has_levels(self) -> bool {
        self != Self::Buffer && !self.is_multisampled()
    }

    /// Whether a view of another shape can be made of an image of this one.
    pub fn can_be_viewed_as(self, view: Self) -> bool {
        use ImageShape::*;
        view == self
            || matches!(
                (self, view),
                (D1 | D1Array, D1 | D1Array)
                    | (D2 | D2Array | Cube | CubeArray, D2 | D2Array)
                    | (Cube | CubeArray, Cube | CubeArray)
                    | (D2Multisample | D2MultisampleArray, D2Multisample | D2MultisampleArray)
            )
    }
}

numbered! {
    /// How a shader sees the numbers of a texel, attribute or target. Normalised formats are floats.
    pub enum NumberClass {
        /// Floats.
        Float = 0 "float",
        /// Signed integers.
        Signed = 1 "signed",
        /// Unsigned integers.
        Unsigned = 2 "unsigned",
    }
}

numbered! {
    /// The view through which a shader sees raw texels. The image's own format only has to be as wide.
    pub enum ImageFormat {
        /// The image's own format.
        Any = 0 "any",
        /// One unsigned channel of 8 bits.
        R8Uint = 1 "r8_uint",
        /// One unsigned channel of 16 bits.
        R16Uint = 2 "r16_uint",
        /// One unsigned channel of 32 bits.
        R32Uint = 3 "r32_uint",
        /// Two unsigned channels of 32 bits.
        Rg32Uint = 4 "rg32_uint",
        /// Four unsigned channels of 32 bits.
        Rgba32Uint = 5 "rgba32_uint",
        /// One signed channel of 32 bits.
        R32Sint = 6 "r32_sint",
        /// One float channel of 32 bits.
        R32Float = 7 "r32_float",
        /// One unsigned channel of 64 bits.
        R64Uint = 8 "r64_uint",
        /// One signed channel of 64 bits.
        R64Sint = 9 "r64_sint",
    }
}

record! {
    /// The path that a host follows from the guest's state to a resource.
    pub struct Source {
        /// What sort of path it is.
        pub kind: SourceKind,
        /// What these mean is said for each kind. Unused ones are 0.
        pub operands: [u32; 7],
    }
}

numbered! {
    /// The kinds of [`Source`], with their operands.
    pub enum SourceKind {
        /// `[literal, count, bank, offset, bank, offset]`: an NVIDIA handle, the OR of the literal and of `count`
        /// (at most 2) words of constant banks.
        Handle = 0 "handle",
        /// `[bank, offset]`: a 64-bit guest address and then a 32-bit size, in a constant bank.
        BufferEntry = 1 "buffer_entry",
        /// `[bank, offset, bytes]`: a 64-bit guest address in a constant bank, of a buffer of at most `bytes`.
        BufferAddress = 2 "buffer_address",
        /// `[user word, count, offset...]`: an RDNA2 descriptor. Start at the user word. For each of `count` (at most
        /// 5) byte offsets, take the 64 bits there as a guest address and go to that address plus the offset.
        Descriptor = 3 "descriptor",
        /// `[user word, count, high, offset...]`: as `Descriptor`, with at most 4 offsets. The first pointer has only
        /// 32 bits, and `high` above them.
        ShortDescriptor = 4 "short_descriptor",
        /// `[step, step, step, step]`: an RDNA2 buffer descriptor that scalar code picks or patches. Its words are the
        /// results of these steps of `Reflection::descriptor_plan`.
        ComputedDescriptor = 5 "computed_descriptor",
        /// `[step, step]`: a range of RDNA2 guest memory. The two steps of that plan give its address and its size.
        ComputedRange = 6 "computed_range",
    }
}

impl Source {
    /// A source with these operands. Any past the seventh are dropped.
    pub fn new(kind: SourceKind, operands: &[u32]) -> Self {
        Self { kind, operands: std::array::from_fn(|i| operands.get(i).copied().unwrap_or(0)) }
    }

    /// The value of a [`SourceKind::Handle`], given the word at each bank and byte offset.
    #[inline(always)]
    pub fn handle(&self, constant: impl Fn(u32, u32) -> u32) -> Option<u32> {
        let [literal, count, places @ ..] = &self.operands;
        if (self.kind, *count) == (SourceKind::Handle, 1) {
            return Some(literal | constant(places[0], places[1]));
        }
        let words = places.chunks_exact(2).take(*count as usize).map(|place| constant(place[0], place[1]));
        (self.kind == SourceKind::Handle).then(|| words.fold(*literal, |handle, word| handle | word))
    }

    /// The guest address and size of a buffer, given the word at each bank and byte offset.
    pub fn buffer(&self, constant: impl Fn(u32, u32) -> u32) -> Option<(u64, u32)> {
        let [bank, offset, bytes, ..] = self.operands;
        let word = |index: u32| constant(bank, offset.wrapping_add(4 * index));
        let bytes = match self.kind {
            SourceKind::BufferEntry => word(2),
            SourceKind::BufferAddress => bytes,
            _ => return None,
        };
        Some((u64::from(word(0)) | u64::from(word(1)) << 32, bytes))
    }
}
