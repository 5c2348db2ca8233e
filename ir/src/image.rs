//! Textures and storage images: their declarations, and the operands of an access.

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

use crate::immediate::is_default;
use crate::{AtomicOp, Type, Value};

/// How an image's texels are arranged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Dimension {
    /// A row.
    D1,
    /// A rectangle.
    #[default]
    D2,
    /// A volume.
    D3,
    /// Six faces, sampled by a direction.
    Cube,
    /// A row in a buffer, with no levels.
    Buffer,
}

/// An image's type, apart from its texels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Shape {
    /// How the texels are arranged.
    pub dimension: Dimension,
    /// Whether it has layers.
    #[serde(skip_serializing_if = "is_default")]
    pub arrayed: bool,
    /// Whether each texel has several samples.
    #[serde(skip_serializing_if = "is_default")]
    pub multisampled: bool,
}

impl Shape {
    /// How many of x, y and z locate a texel.
    pub const fn coordinates(self) -> usize {
        match self.dimension {
            Dimension::D1 | Dimension::Buffer => 1,
            Dimension::D2 => 2,
            Dimension::D3 | Dimension::Cube => 3,
        }
    }
}

/// How the bits of a texel, attribute or colour are to be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Class {
    /// Floats, and normalised integers.
    #[default]
    Float,
    /// Signed integers.
    Signed,
    /// Unsigned integers.
    Unsigned,
}

/// How a storage image is viewed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum View {
    /// In its own format, which converts each texel.
    #[default]
    Formatted,
    /// As unsigned words that hold a texel's bits: 1, 2, 4, 8 or 16 bytes.
    Raw(u8),
}

/// Where the host finds the texture, sampler or buffer to bind.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Source {
    /// An NVIDIA handle: the OR of a constant and up to two words, each a bank and a byte offset.
    Handle {
        /// The bank and byte offset of each word.
        words: [Option<(u8, u16)>; 2],
        /// The bits that the code itself sets.
        constant: u32,
    },
    /// An AMD descriptor. It starts at this user word, or is reached from the pointer there: each step
    /// adds a byte offset, and all but the last load the next pointer. With `high`, the first pointer has 32 bits.
    Descriptor {
        /// The number of the user SGPR where the path starts.
        user_word: u8,
        /// The constant high word of the first pointer.
        high: Option<u32>,
        /// The byte offset of each step.
        steps: Vec<u32>,
    },
    /// An AMD buffer descriptor, each of whose words is a step of [`Module::descriptor_plan`](crate::Module::descriptor_plan).
    Computed([u32; 4]),
    /// Nowhere: the access at this guest offset indexes the heap.
    Heap {
        /// The offset of the guest instruction.
        site: u32,
    },
}

impl Source {
    /// Whether the shader picks it from a heap, so that it has no slot.
    #[inline]
    pub fn is_heap(&self) -> bool {
        matches!(self, Self::Heap { .. })
    }
}

/// One typed use of a texture or storage image.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    /// Where the host finds it.
    pub source: Source,
    /// Its dimensions.
    pub shape: Shape,
    /// Whether the shape is a guess, since the code does not say.
    pub shape_assumed: bool,
    /// How its texels are read.
    pub class: Class,
    /// `None` for a texture.
    pub storage: Option<View>,
    /// Whether it is sampled against a reference.
    pub depth: bool,
}

/// What an operand of an image instruction is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// The guest's handle until the access is bound. After that, only a heap access has it: the index.
    /// In a literal lift of RDNA2 code it is an `i32x4`, the first four words of the descriptor.
    Image,
    /// As `Image`.
    Sampler,
    /// `f32` and normalised where a sampler is used, else `i32`.
    X,
    /// As `X`.
    Y,
    /// As `X`.
    Z,
    /// `i32`. A sampler clamps it. The faces of a storage cube are layers of a 2D array.
    Layer,
    /// Which sample of a multisampled texel.
    SampleIndex,
    /// `f32` where a sampler is used, else `i32`. With neither this nor gradients, `sample` takes derivatives,
    /// and so does a `gather` that has a bias. Any other `gather` reads the first level.
    Level,
    /// Is added to the level that derivatives give.
    Bias,
    /// The least level that may be read.
    MinLevel,
    /// What a depth comparison compares each texel with.
    Reference,
    /// How `X` changes from one pixel to the next on its right.
    DxX,
    /// The same of `Y`.
    DxY,
    /// The same of `Z`.
    DxZ,
    /// How `X` changes from one pixel to the next below it.
    DyX,
    /// The same of `Y`.
    DyY,
    /// The same of `Z`.
    DyZ,
    /// In texels. By the time a target sees them, they are constants from -8 to 7.
    OffsetX,
    /// As `OffsetX`.
    OffsetY,
    /// As `OffsetX`.
    OffsetZ,
    /// Four components to store, or an atomic's `i32` or `i64`.
    Data,
    /// What a `CompareSwap` expects.
    Expected,
}

impl Role {
    /// Every role, in the order in which an instruction keeps its operands.
    pub const ALL: [Self; 22] = {
        use Role::*;
        [
            Image,
            Sampler,
            X,
            Y,
            Z,
            Layer,
            SampleIndex,
            Level,
            Bias,
            MinLevel,
            Reference,
            DxX,
            DxY,
            DxZ,
            DyX,
            DyY,
            DyZ,
            OffsetX,
            OffsetY,
            OffsetZ,
            Data,
            Expected,
        ]
    };
    /// The coordinates, by axis.
    pub const COORDINATES: [Self; 3] = [Self::X, Self::Y, Self::Z];
    /// The gradients to the right, by axis.
    pub const DX: [Self; 3] = [Self::DxX, Self::DxY, Self::DxZ];
    /// The gradients downwards, by axis.
    pub const DY: [Self; 3] = [Self::DyX, Self::DyY, Self::DyZ];
    /// The texel offsets, by axis.
    pub const OFFSETS: [Self; 3] = [Self::OffsetX, Self::OffsetY, Self::OffsetZ];

    /// The operand's type in an access with or without a sampler, where only one is allowed.
    pub const fn ty(self, sampled: bool) -> Option<Type> {
        use Role::*;
        match self {
            Data | Expected => None,
            X | Y | Z | Level if sampled => Some(Type::F32),
            Bias | MinLevel | Reference | DxX | DxY | DxZ | DyX | DyY | DyZ => Some(Type::F32),
            _ => Some(Type::I32),
        }
    }
}

/// The operands of an image instruction, indexed by [`Role`].
#[derive(Clone, Copy, Debug, Default)]
pub struct ImageOperands([Option<Value>; Role::ALL.len()]);

impl ImageOperands {
    /// These operands, and `value` in `role`.
    #[must_use]
    pub fn with(mut self, role: Role, value: Value) -> Self {
        self[role] = Some(value);
        self
    }

    /// Replaces each operand, in the order of their roles.
    #[must_use]
    pub fn map(self, mut replace: impl FnMut(Value) -> Value) -> Self {
        Self(self.0.map(|operand| operand.map(&mut replace)))
    }

    /// The operands that are present, in the order of their roles.
    pub fn iter(&self) -> impl Iterator<Item = (Role, Value)> {
        Role::ALL.iter().zip(&self.0).filter_map(|(&role, &value)| Some((role, value?)))
    }
}

impl Index<Role> for ImageOperands {
    type Output = Option<Value>;

    fn index(&self, role: Role) -> &Option<Value> {
        &self.0[role as usize]
    }
}

impl IndexMut<Role> for ImageOperands {
    fn index_mut(&mut self, role: Role) -> &mut Option<Value> {
        &mut self.0[role as usize]
    }
}

/// The compile-time part of an image instruction.
///
/// Texels come and go as their bits, in `f32x4` or `i32x4` as suits the code. The type need not match
/// the image's [`Class`]: a target casts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ImageAccess {
    /// An entry of [`Module::images`](crate::Module::images), once bound. That entry's shape is then the one that counts.
    #[serde(skip_serializing_if = "is_default")]
    pub image: Option<u16>,
    /// An entry of [`Module::samplers`](crate::Module::samplers), once bound.
    #[serde(skip_serializing_if = "is_default")]
    pub sampler: Option<u16>,
    /// Until it is bound, the bank and the offset of the word that holds the handle of its image and of any sampler. The
    /// instruction then has neither operand.
    #[serde(skip_serializing_if = "is_default")]
    pub handle_word: Option<(u8, u16)>,
    /// `None` where the instruction does not say, as in a size query.
    #[serde(skip_serializing_if = "is_default")]
    pub shape: Option<Shape>,
    /// `None` for a texture.
    #[serde(skip_serializing_if = "is_default")]
    pub storage: Option<View>,
    /// What a gather takes.
    #[serde(skip_serializing_if = "is_default")]
    pub component: u8,
    /// What an atomic does.
    #[serde(skip_serializing_if = "is_default")]
    pub atomic: AtomicOp,
    /// Whether other groups may use the texels meanwhile, so that no cache may keep them.
    #[serde(skip_serializing_if = "is_default")]
    pub coherent: bool,
}
