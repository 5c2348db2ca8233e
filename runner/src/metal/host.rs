//! What compiled shaders call. `host.h` of the stand-in has the same layouts.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;

use shaderlift_host::reflection::ImageShape;

use super::SIMD_WIDTH;
use crate::case::{Sampler, Texture};
use crate::error::{Error, Result};
use crate::software::sampler::Lookup;
use crate::software::texels::{self, Place};
use crate::workload::View;

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(super) struct Exchange {
    pub active: u32,
    pub elsewhere: u32,
    pub values: [[u32; 4]; SIMD_WIDTH],
}

#[repr(C)]
pub(super) struct Exports {
    pub grid: [u32; 3],
    pub primitive_count: u32,
    pub is_out_of_range: u32,
    /// All ones until set.
    pub indices: [u32; 3 * 512],
    pub vertices: [Element; 256],
    pub primitives: [Element; 512],
}

#[repr(C)]
pub(super) struct Element {
    pub is_set: u32,
    pub words: [[u8; 4]; 160],
}

impl Exports {
    pub fn unset() -> Box<Self> {
        // SAFETY: it holds only integers. Made in place, since it is large for a stack.
        let mut exports = unsafe { Box::<Self>::new_zeroed().assume_init() };
        exports.indices.fill(u32::MAX);
        exports
    }
}

#[repr(C)]
pub(super) struct Lane {
    /// The address of the entry point's block that the thread last entered.
    pub block: u64,
    pub frame: u64,
    pub index: u32,
    pub is_helper: u32,
    pub centroid: [f32; 2],
    pub sample_positions: *const [f32; 2],
    pub buffers: *const u64,
    pub shared: u64,
    pub payload: u64,
    pub exports: *mut Exports,
    pub inputs: *const [u32; 4],
    pub outputs: *mut [u32; 8],
    pub owner: *const c_void,
    pub exchange: unsafe extern "C" fn(*mut Lane, *const [u32; 4], u64) -> *const Exchange,
    pub end_iteration: unsafe extern "C" fn(*mut Lane),
    pub barrier: unsafe extern "C" fn(*mut Lane),
    pub texture: unsafe extern "C" fn(*mut Lane, *mut TextureCall),
    pub interpolate: unsafe extern "C" fn(*mut Lane, u32, f32, f32, *mut [u32; 4]),
}

#[repr(C)]
pub(super) struct TextureCall {
    texture: u64,
    sampler: u64,
    op: u32,
    detail: u32,
    compares: u32,
    component: u32,
    layer: u32,
    mip: u32,
    coordinates: [f32; 4],
    dx: [f32; 4],
    dy: [f32; 4],
    level_or_bias: f32,
    min_level: f32,
    reference: f32,
    offset: [i32; 4],
    texel: [u32; 4],
    data: [u32; 4],
}

mod op {
    pub const SAMPLE: u32 = 0;
    pub const GATHER: u32 = 1;
    pub const LOD: u32 = 2;
    pub const READ: u32 = 3;
    pub const WRITE: u32 = 4;
}

/// What a level of detail follows from.
mod detail {
    pub const LEVEL: u32 = 1;
    pub const GRADIENTS: u32 = 2;
}

/// The textures and samplers of a workload. An id counts from 1, so that an empty table entry names none.
#[derive(Default)]
pub(super) struct Images {
    pub textures: RefCell<Vec<Texture>>,
    views: Vec<View>,
    samplers: Vec<Sampler>,
    has_sampler_bias: bool,
    has_met_wide_offset: Cell<bool>,
}

impl Images {
    pub fn new(textures: Vec<Texture>, has_sampler_bias: bool) -> Self {
        Self { textures: textures.into(), has_sampler_bias, ..Self::default() }
    }

    /// Fails if an access was one that Metal leaves undefined.
    pub fn check(&self) -> Result<()> {
        match self.has_met_wide_offset.get() {
            true => Err(Error::Failed("a texel offset lies outside -8 to 7".into())),
            false => Ok(()),
        }
    }

    pub fn add_view(&mut self, view: View) -> u64 {
        self.views.push(view);
        self.views.len() as u64
    }

    pub fn add_sampler(&mut self, sampler: Sampler) -> u64 {
        self.samplers.push(if self.has_sampler_bias { sampler } else { Sampler { lod_bias: 0, ..sampler } });
        self.samplers.len() as u64
    }

    /// A texture that is not bound reads as zeros.
    pub fn answer(&self, call: &mut TextureCall) {
        let data = std::mem::take(&mut call.data);
        let Some(view) = self.views.get((call.texture as usize).wrapping_sub(1)) else { return };
        let texture = &mut self.textures.borrow_mut()[view.texture];
        let place = Place { texel: three(call.texel), layer: call.layer, level: call.mip };
        let lookup = Lookup {
            texture,
            view,
            sampler: self.samplers.get((call.sampler as usize).wrapping_sub(1)).copied().unwrap_or_default(),
            coordinates: three(call.coordinates),
            layer: call.layer,
            offset: three(call.offset),
            reference: (call.compares != 0).then_some(call.reference),
        };
        if !call.offset.iter().all(|offset| (-8..=7).contains(offset)) {
            self.has_met_wide_offset.set(true);
        }
        let derived = || {
            let gradients = [call.dx, call.dy].map(three);
            let [dx, dy] = match call.detail {
                detail::LEVEL => return lookup.sampler.bias(),
                detail::GRADIENTS if lookup.is_cube() => {
                    gradients.map(|given| as_cube_takes(lookup.coordinates, given))
                }
                _ => gradients,
            };
            lookup.level_of_detail(dx, dy) + lookup.sampler.bias()
        };
        match call.op {
            op::SAMPLE => call.data = lookup.sample((derived() + call.level_or_bias).max(call.min_level)),
            op::GATHER => call.data = lookup.gather(0).map(|texel| texel[call.component as usize & 3]),
            op::LOD => call.data = [lookup.accessed_level(derived()), derived(), 0.0, 0.0].map(f32::to_bits),
            op::READ => call.data = texels::read(texture, view, place),
            op::WRITE => texels::write(texture, view, place, data),
            _ => {
                let [width, height, depth] = texture.extent(call.mip.min(31));
                let layers = texture.layers() / if view.shape == ImageShape::CubeArray { 6 } else { 1 };
                call.data = [width, height, depth, layers];
                call.mip = texture.levels.len() as u32;
            }
        }
    }
}

/// The change of a direction that Apple's GPUs take a cube's gradient for: two of its components, as moves across the face.
fn as_cube_takes(direction: [f32; 3], [x, y, z]: [f32; 3]) -> [f32; 3] {
    match direction.map(f32::abs) {
        [a, b, c] if a >= b.max(c) => [0.0, x, z],
        [_, b, c] if b >= c => [x, 0.0, y],
        _ => [z, y, 0.0],
    }
}

fn three<T>([x, y, z, _]: [T; 4]) -> [T; 3] {
    [x, y, z]
}
