//! Reads and writes single texels through a view.

use std::ops::Range;

use crate::case::Texture;
use crate::workload::View;

/// Where a texel lies. A cube's faces are layers.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Place {
    pub texel: [u32; 3],
    pub layer: u32,
    pub level: u32,
}

/// Zeros when out of range.
pub(crate) fn read(texture: &Texture, view: &View, place: Place) -> [u32; 4] {
    locate(texture, place).map_or([0; 4], |bytes| view.format.decode(&texture.levels[place.level as usize][bytes]))
}

/// Does nothing when out of range.
pub(crate) fn write(texture: &mut Texture, view: &View, place: Place, words: [u32; 4]) {
    if let Some(bytes) = locate(texture, place) {
        view.format.encode(words, &mut texture.levels[place.level as usize].0[bytes]);
    }
}

/// The bytes of a texel within its level.
pub(crate) fn locate(texture: &Texture, Place { texel, layer, level }: Place) -> Option<Range<usize>> {
    if level as usize >= texture.levels.len() || layer >= texture.layers() {
        return None;
    }
    let mut index = layer as usize;
    for (at, side) in texel.into_iter().zip(texture.extent(level)).rev() {
        if at >= side {
            return None;
        }
        index = index * side as usize + at as usize;
    }
    let bytes = texture.format.bytes();
    Some(index * bytes..(index + 1) * bytes)
}
