//! The interpreter's image instructions, on the software sampler.

use shaderlift_host::descriptors::Select;
use shaderlift_host::reflection::{ImageShape, NumberClass};
use shaderlift_ir::interpreter::{Bits, Request, Trap};
use shaderlift_ir::{AtomicOp, ImageOperands, Op, Role, View as StorageView};

use super::{Noise, StageEnvironment};
use crate::amd;
use crate::case::{Encoding, Filter, Sampler, Texture};
use crate::software::sampler::Lookup;
use crate::software::texels::{self, Place};
use crate::workload::View;

/// GPUs round a coordinate to 1/256 of a texel, after arithmetic of their own.
const TEXEL_ERROR: f64 = 1.0 / 200.0;
const COORDINATE_ERROR: f64 = 1.0 / (1 << 21) as f64;
/// Further from the image than this, a coordinate need not even wrap as it should.
const MAX_COORDINATE: f32 = 1024.0;
/// Hosts may approximate the length of a gradient, by up to half a level. An explicit level is only rounded.
const DERIVED_LEVEL_ERROR: f64 = 0.6;
const EXPLICIT_LEVEL_ERROR: f64 = 1.0 / 16.0;
/// The relative errors of converting a normalised texel, and of filtering.
const CONVERSION_ERROR: f64 = 1.0 / (1 << 15) as f64;
const FILTER_ERROR: f64 = 1.0 / 256.0;

/// What an image instruction names.
#[derive(Clone, Copy)]
pub(crate) struct BoundImage {
    pub view: View,
    pub sampler: Sampler,
    /// The component selects of an RDNA2 descriptor, unless the texture already has them applied.
    pub selects: Option<[Select; 4]>,
}

/// One lane's part of an image instruction.
struct Access<'a> {
    request: &'a Request<'a>,
    operands: &'a ImageOperands,
    lane: usize,
    image: BoundImage,
    has_quads: bool,
}

fn joined(words: [u32; 4]) -> Bits {
    words.into_iter().rev().fold(0, |bits, word| bits << 32 | Bits::from(word))
}

fn split(bits: Bits) -> [u32; 4] {
    [0, 32, 64, 96].map(|shift| (bits >> shift) as u32)
}

impl StageEnvironment<'_> {
    pub(super) fn access_image(&mut self, request: &Request, results: &mut [Bits]) -> Result<(), Trap> {
        let inst = &request.function[request.value];
        let operands = &request.function.image_operands(request.value);
        let mut lanes: Vec<usize> = request.lanes().collect();
        if let (Op::ImageAtomic, Some(random)) = (inst.op, self.noise.random()) {
            random.shuffle(&mut lanes);
        }
        let mut last = None;
        for lane in lanes {
            let names = [Role::Image, Role::Sampler].map(|role| operands[role].map(|name| request.bits(name, lane)));
            let image = match last {
                Some((known, image)) if known == names => image,
                _ => self.machine.image(request, lane)?,
            };
            last = Some((names, image));
            let access = image.map(|image| Access { request, operands, lane, image, has_quads: self.has_quads });
            let words = joined(access.map_or([0; 4], |access| self.access_in_lane(&access)));
            results[lane] = if inst.ty.elements() == 1 { words & Bits::from(inst.ty.mask()) } else { words };
        }
        Ok(())
    }

    fn access_in_lane(&mut self, access: &Access) -> [u32; 4] {
        let view = &access.image.view;
        let texture = self.machine.texture(view.texture);
        match access.request.function[access.request.value].op {
            Op::Sample | Op::Gather | Op::ImageLod => access.filter(texture, self.noise),
            Op::Fetch => access.selected(access.read(texture, self.noise)),
            Op::ImageSize => access.size(texture, self.noise),
            Op::ImageLevels => [texture.levels.len() as u32, 0, 0, 0],
            Op::ImageSamples => [1, 0, 0, 0],
            _ => self.access_storage(access),
        }
    }

    fn access_storage(&mut self, access: &Access) -> [u32; 4] {
        let Access { request, lane, image: BoundImage { view, .. }, .. } = *access;
        let inst = &request.function[request.value];
        let place = access.place(self.machine.texture(view.texture));
        let mut old = access.read(self.machine.texture(view.texture), self.noise);
        if self.machine.is_racing(request, lane, view.texture, place) {
            old = old.map(|word| self.noise.undefined(word));
        }
        if inst.op != Op::ImageLoad && request.helpers >> lane & 1 == 0 {
            let mut new = access.bits(Role::Data);
            if inst.op == Op::ImageAtomic {
                let atomic = access.atomic(self.machine.texture(view.texture));
                let expected = access.bits(Role::Expected) as u64;
                new = atomic.apply(inst.ty, joined(old) as u64 & inst.ty.mask(), new as u64, expected).into();
            }
            texels::write(self.machine.texture_mut(view.texture), &view, place, split(new));
        }
        old
    }
}

impl Access<'_> {
    fn bits(&self, role: Role) -> Bits {
        self.operands[role].map_or(0, |operand| self.request.bits(operand, self.lane))
    }

    fn word(&self, role: Role) -> u32 {
        self.bits(role) as u32
    }

    fn float(&self, role: Role) -> f32 {
        f32::from_bits(self.word(role))
    }

    /// A buffer has no levels, whichever one the instruction names.
    fn level(&self, texture: &Texture) -> u32 {
        if texture.shape == ImageShape::Buffer { 0 } else { self.word(Role::Level) }
    }

    fn place(&self, texture: &Texture) -> Place {
        let along = |axis: usize| self.word(Role::COORDINATES[axis]).wrapping_add(self.word(Role::OFFSETS[axis]));
        Place { texel: [0, 1, 2].map(along), layer: self.word(Role::Layer), level: self.level(texture) }
    }

    /// On a formatted view, a minimum or a maximum has the format's sign.
    fn atomic(&self, texture: &Texture) -> AtomicOp {
        let access = self.request.function.image_access(self.request.value);
        let is_signed = access.storage == Some(StorageView::Formatted) && texture.format.class() == NumberClass::Signed;
        match access.atomic {
            AtomicOp::UMin if is_signed => AtomicOp::SMin,
            AtomicOp::UMax if is_signed => AtomicOp::SMax,
            other => other,
        }
    }

    fn selected(&self, texel: [u32; 4]) -> [u32; 4] {
        self.image.selects.map_or(texel, |selects| amd::apply_selects(selects, texel, self.image.view.format))
    }

    fn read(&self, texture: &Texture, noise: &mut Noise) -> [u32; 4] {
        self.converted(texels::read(texture, &self.image.view, self.place(texture)), 0.0, noise)
    }

    /// Adds the error of converting a texel to floats, if that is more than `least_error`.
    fn converted(&self, texel: [u32; 4], least_error: f64, noise: &mut Noise) -> [u32; 4] {
        let format = self.image.view.format;
        let is_normalised = matches!(format.encoding, Encoding::Unorm | Encoding::Snorm);
        let error = least_error.max(if is_normalised { CONVERSION_ERROR } else { 0.0 });
        if error == 0.0 || format.class() != NumberClass::Float {
            return texel;
        }
        texel.map(|word| {
            let exact = f64::from(f32::from_bits(word));
            (noise.near(exact, error * if is_normalised { 1.0 } else { exact.abs() }) as f32).to_bits()
        })
    }

    fn size(&self, texture: &Texture, noise: &mut Noise) -> [u32; 4] {
        let level = self.level(texture);
        let mut size = [0; 4];
        let axes = texture.shape.sides();
        size[..axes].copy_from_slice(&texture.extent(level.min(31))[..axes]);
        size[axes] = match self.image.view.shape {
            ImageShape::CubeArray => texture.layers() / 6,
            ImageShape::D1Array | ImageShape::D2Array => texture.layers(),
            _ => 0,
        };
        if level as usize >= texture.levels.len() { size.map(|side| noise.undefined(side)) } else { size }
    }

    /// Runs a sample, a gather or a query of the level.
    fn filter(&self, texture: &Texture, noise: &mut Noise) -> [u32; 4] {
        let op = self.request.function[self.request.value].op;
        let mut lookup = Lookup {
            texture,
            view: &self.image.view,
            sampler: self.image.sampler,
            coordinates: Role::COORDINATES.map(|role| self.float(role)),
            layer: (self.word(Role::Layer) as i32).max(0) as u32,
            offset: Role::OFFSETS.map(|role| self.word(role) as i32),
            reference: self.operands[Role::Reference].map(|_| self.float(Role::Reference)),
        };
        let level_of_detail = self.level_of_detail(op, &lookup, noise);
        let level = lookup.level(level_of_detail);
        let reads_four = op == Op::Gather || lookup.sampler.filter == Filter::Linear;
        let is_defined =
            disturb_coordinates(&mut lookup, level, noise) && !(reads_four && lookup.is_at_cube_corner(level));
        let texel = match op {
            Op::ImageLod => [lookup.accessed_level(level_of_detail), level_of_detail, 0.0, 0.0].map(f32::to_bits),
            Op::Gather => self.gather(&lookup, level),
            _ => {
                let filters = [lookup.sampler.filter, lookup.sampler.mip_filter];
                let error = if filters.contains(&Filter::Linear) { FILTER_ERROR } else { 0.0 };
                let texel = self.converted(lookup.sample(level_of_detail), error, noise);
                if lookup.reference.is_some() { texel } else { self.selected(texel) }
            }
        };
        if is_defined { texel } else { texel.map(|word| noise.undefined(word)) }
    }

    fn gather(&self, lookup: &Lookup, level: u32) -> [u32; 4] {
        let component = usize::from(self.request.function.image_access(self.request.value).component) & 3;
        lookup
            .gather(level)
            .map(|texel| if lookup.reference.is_some() { texel[0] } else { self.selected(texel)[component] })
    }

    fn level_of_detail(&self, op: Op, lookup: &Lookup, noise: &mut Noise) -> f32 {
        let has = |role: Role| self.operands[role].is_some();
        let takes_derivatives = self.has_quads && !has(Role::Level) && (op != Op::Gather || has(Role::Bias));
        let level = if has(Role::DxX) {
            let [dx, dy] = [Role::DX, Role::DY].map(|roles| roles.map(|role| self.float(role)));
            level_for(lookup, dx, dy, noise)
        } else if takes_derivatives {
            self.derived_level(lookup, noise)
        } else {
            noise.near(self.float(Role::Level).into(), EXPLICIT_LEVEL_ERROR) as f32
        };
        let level = level + self.float(Role::Bias) + if op == Op::Gather { 0.0 } else { lookup.sampler.bias() };
        match noise.random() {
            Some(random) if level.is_nan() => random.f32() * lookup.texture.levels.len() as f32,
            _ if has(Role::MinLevel) => level.max(self.float(Role::MinLevel)),
            _ => level,
        }
    }

    /// A host may take the differences along any row and any column of the quad. They are undefined unless all four
    /// lanes are active, which a disturbed run shows as a NaN.
    fn derived_level(&self, lookup: &Lookup, noise: &mut Noise) -> f32 {
        let mut lane = self.lane;
        if let Some(random) = noise.random() {
            if self.request.active >> (lane & !3) & 0xf != 0xf {
                return f32::NAN;
            }
            lane ^= random.usize(..4);
        }
        let at = |role: Role, lane: usize| {
            self.operands[role].map_or(0.0, |operand| f32::from_bits(self.request.bits(operand, lane) as u32))
        };
        let across = |bit: usize| Role::COORDINATES.map(|role| at(role, lane | bit) - at(role, lane & !bit));
        level_for(lookup, across(1), across(2), noise)
    }
}

/// A GPU may take any level of a cube for a wide quad. A disturbed run shows that as a NaN.
fn level_for(lookup: &Lookup, dx: [f32; 3], dy: [f32; 3], noise: &mut Noise) -> f32 {
    if noise.random().is_some() && lookup.is_wide_on_cube(dx, dy) {
        return f32::NAN;
    }
    noise.near(lookup.level_of_detail(dx, dy).into(), DERIVED_LEVEL_ERROR) as f32
}

/// Moves the coordinates as far as a GPU's rounding may. Returns whether hosts agree on what such coordinates mean.
fn disturb_coordinates(lookup: &mut Lookup, level: u32, noise: &mut Noise) -> bool {
    if noise.random().is_none() {
        return true;
    }
    let extent = lookup.texture.extent(level);
    let greatest = lookup.coordinates.into_iter().map(f32::abs).fold(0.0, f32::max);
    let is_cube = lookup.is_cube();
    let is_defined = if is_cube { greatest.is_normal() } else { greatest <= MAX_COORDINATE };
    let has_nan = lookup.coordinates.into_iter().chain(lookup.reference).any(f32::is_nan);
    for (at, side) in lookup.coordinates.iter_mut().zip(extent) {
        let texel = if is_cube { 2.0 * f64::from(greatest) / f64::from(extent[0]) } else { 1.0 / f64::from(side) };
        *at = noise.near(f64::from(*at), TEXEL_ERROR * texel + COORDINATE_ERROR * f64::from(at.abs())) as f32;
    }
    is_defined && !has_nan
}
