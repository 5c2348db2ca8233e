//! The attribute address space, through which NVIDIA's stages pass values to each other.
//!
//! Every input and output, built-in or generic, is a word at a fixed byte address. The per-patch values of tessellation
//! have a second space of their own.

use shaderlift_ir::Slot;

/// The addresses of attributes. A range ends where the next constant starts, unless it has an `_END`.
pub(crate) mod address {
    /// The shading rate that a primitive asks for.
    pub const SHADING_RATE: u32 = 0x5c;
    pub const PRIMITIVE_ID: u32 = 0x60;
    pub const LAYER: u32 = 0x64;
    pub const VIEWPORT: u32 = 0x68;
    pub const POINT_SIZE: u32 = 0x6c;
    pub const POSITION: u32 = 0x70;
    /// The 32 vectors that a program uses as it likes.
    pub const GENERIC: u32 = 0x80;
    /// OpenGL's two fixed-function colours for front faces.
    pub const FRONT_COLOURS: u32 = 0x280;
    /// The two for back faces. A fragment shader never reads these.
    pub const BACK_COLOURS: u32 = 0x2a0;
    pub const CLIP_DISTANCES: u32 = 0x2c0;
    pub const POINT_COORD_S: u32 = 0x2e0;
    pub const POINT_COORD_T: u32 = 0x2e4;
    pub const FOG: u32 = 0x2e8;
    pub const TESS_COORD_U: u32 = 0x2f0;
    pub const TESS_COORD_V: u32 = 0x2f4;
    pub const INSTANCE_ID: u32 = 0x2f8;
    pub const VERTEX_ID: u32 = 0x2fc;
    /// OpenGL's ten fixed-function texture coordinates.
    pub const TEXTURE_COORDS: u32 = 0x300;
    pub const VIEWPORT_MASK: u32 = 0x3a0;
    /// Three barycentric weights that are linear on the screen.
    pub const LINEAR_WEIGHTS: u32 = 0x3a8;
    /// Three barycentric weights with perspective.
    pub const WEIGHTS: u32 = 0x3b4;
    pub const WEIGHTS_END: u32 = 0x3c0;
    pub const FRONT_FACING: u32 = 0x3fc;
    pub const END: u32 = 0x400;
}

/// The addresses of per-patch attributes.
pub(crate) mod patch_address {
    pub const OUTER_LEVELS: u32 = 0;
    pub const INNER_LEVELS: u32 = 0x10;
    pub const LEVELS_END: u32 = 0x18;
    pub const GENERIC: u32 = 0x20;
    pub const END: u32 = 0x200;
}

/// The size of a vector of four attributes.
pub(crate) const VECTOR_BYTES: u32 = 16;

// Hosts have no fixed-function attributes. Those take generic locations from the top down, the same in every stage.
const FIRST_COLOUR_LOCATION: u8 = 31;
const FOG_LOCATION: u8 = 27;
const FIRST_TEXTURE_COORD_LOCATION: u8 = 26;

/// Returns the word of a stage's interface that lies at an attribute address.
pub(crate) fn vertex_slot(at: u32) -> Option<Slot> {
    use address::*;
    let word_from = |start: u32| ((at - start) / 4) as u8;
    let counting_down = |first_location: u8, start: u32| {
        let location = first_location - word_from(start) / 4;
        Slot::Generic(4 * location + word_from(start) % 4)
    };
    Some(match at {
        PRIMITIVE_ID => Slot::PrimitiveId,
        LAYER => Slot::Layer,
        VIEWPORT => Slot::Viewport,
        POINT_SIZE => Slot::PointSize,
        POSITION..GENERIC => Slot::Position(word_from(POSITION)),
        GENERIC..FRONT_COLOURS => Slot::Generic(word_from(GENERIC)),
        FRONT_COLOURS..CLIP_DISTANCES => counting_down(FIRST_COLOUR_LOCATION, FRONT_COLOURS),
        CLIP_DISTANCES..POINT_COORD_S => Slot::ClipDistance(word_from(CLIP_DISTANCES)),
        FOG => counting_down(FOG_LOCATION, FOG),
        TEXTURE_COORDS..VIEWPORT_MASK => counting_down(FIRST_TEXTURE_COORD_LOCATION, TEXTURE_COORDS),
        _ => return None,
    })
}

/// Returns the word of a patch's interface that lies at an address in patch space.
pub(crate) fn patch_slot(at: u32) -> Option<Slot> {
    use patch_address::*;
    let word_from = |start: u32| ((at - start) / 4) as u8;
    match at {
        OUTER_LEVELS..INNER_LEVELS => Some(Slot::TessOuter(word_from(OUTER_LEVELS))),
        INNER_LEVELS..LEVELS_END => Some(Slot::TessInner(word_from(INNER_LEVELS))),
        GENERIC..END => Some(Slot::Patch(word_from(GENERIC))),
        _ => None,
    }
}

/// Returns the bits that an attribute reads as when nobody supplies it. A vector defaults to (0, 0, 0, 1).
pub(crate) fn default_bits(at: u32) -> u64 {
    use address::*;
    let is_in_vector = matches!(at, POSITION..CLIP_DISTANCES | TEXTURE_COORDS..VIEWPORT_MASK);
    let is_w = at % VECTOR_BYTES == 12;
    if is_in_vector && is_w { 1f32.to_bits().into() } else { 0 }
}
