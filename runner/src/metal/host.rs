//! What compiled shaders call. `host.h` of the stand-in has the same layouts.

use std::cell::RefCell;
use std::ffi::c_void;

use shaderlift_host::reflection::ImageShape;

use super::SIMD_WIDTH;
use crate::case::{Sampler, Texture};
use crate::software::sampler::Lookup;
use crate::software::texels::{self, Place};
use crate::workload::View;

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(super) struct Exchange {
    pub active: u32,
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
    has_level: u32,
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

/// The textures and samplers of a workload. An id counts from 1, so that an empty table entry names none.
#[derive(Default)]
pub(super) struct Images {
    pub textures: RefCell<Vec<Texture>>,
    views: Vec<View>,
    samplers: Vec<Sampler>,
}

impl Images {
    pub fn new(textures: Vec<Texture>) -> Self {
        Self { textures: textures.into(), ..Self::default() }
    }

    pub fn add_view(&mut self, view: View) -> u64 {
        self.views.push(view);
        self.views.len() as u64
    }

    pub fn add_sampler(&mut self, sampler: Sampler) -> u64 {
        self.samplers.push(sampler);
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
        let derived = || if call.has_level == 0 { lookup.level_of_detail(three(call.dx), three(call.dy)) } else { 0.0 };
        match call.op {
            op::SAMPLE => call.data = lookup.sample((derived() + call.level_or_bias).max(call.min_level)),
            op::GATHER => call.data = lookup.gather(0).map(|texel| texel[call.component as usize & 3]),
            op::LOD => call.data = [lookup.level(derived()) as f32, derived(), 0.0, 0.0].map(f32::to_bits),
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

fn three<T>([x, y, z, _]: [T; 4]) -> [T; 3] {
    [x, y, z]
}
