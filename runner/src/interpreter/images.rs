//! The interpreter's image instructions, on the software sampler.

use shaderlift_host::reflection::ImageShape;
use shaderlift_ir::interpreter::{Bits, Request};
use shaderlift_ir::{Op, Role, Source};

use super::SoftwareDevice;
use crate::case::Sampler;
use crate::software::sampler::Lookup;
use crate::software::texels::{self, Place};
use crate::workload::View;

fn is_heap(source: &Source) -> bool {
    matches!(source, Source::Heap { .. })
}

/// Whether an entry is the heap's, and its number among the entries of that kind.
fn rank<'a>(sources: impl Iterator<Item = &'a Source> + Clone, index: Option<u16>) -> Option<(bool, usize)> {
    let in_heap = is_heap(sources.clone().nth(index?.into())?);
    Some((in_heap, sources.take(index?.into()).filter(|source| is_heap(source) == in_heap).count()))
}

fn joined(words: [u32; 4]) -> Bits {
    words.into_iter().rev().fold(0, |bits, word| bits << 32 | Bits::from(word))
}

fn split(bits: Bits) -> [u32; 4] {
    [0, 32, 64, 96].map(|shift| (bits >> shift) as u32)
}

impl SoftwareDevice<'_> {
    fn view(&self, index: Option<u16>, id: u32) -> Option<View> {
        let shader = self.stage.shader;
        match rank(shader.module.images.iter().map(|image| &image.source), index)? {
            (false, slot) => Some(self.stage.images[slot]),
            (true, entry) => {
                let binding = shader.reflection.heap_images[entry].image.binding;
                self.workload
                    .heap_images
                    .iter()
                    .find(|(own, view)| *own == id && view.binding == binding)
                    .map(|entry| entry.1)
            }
        }
    }

    fn sampler(&self, index: Option<u16>, id: u32) -> Option<Sampler> {
        match rank(self.stage.shader.module.samplers.iter(), index)? {
            (false, slot) => Some(self.stage.samplers[slot]),
            (true, _) => self.workload.heap_samplers.iter().find(|(own, _)| *own == id).map(|entry| entry.1),
        }
    }

    /// An image that is not bound reads as zeros.
    pub(super) fn access_image(&mut self, request: &Request, lane: usize) -> Bits {
        let function = request.function;
        let inst = &request.function[request.value];
        let access = function.image_access(request.value);
        let operands = function.image_operands(request.value);
        let bits = |role: Role| operands[role].map_or(0, |operand| request.bits(operand, lane));
        let word = |role: Role| bits(role) as u32;
        let float = |role: Role| f32::from_bits(bits(role) as u32);
        let Some(view) = self.view(access.image, word(Role::Image)) else { return 0 };
        let sampler = self.sampler(access.sampler, word(Role::Sampler)).unwrap_or_default();
        let texture = &mut self.textures[view.texture];
        let place = Place { texel: Role::COORDINATES.map(word), layer: word(Role::Layer), level: word(Role::Level) };
        let lookup = Lookup {
            texture,
            view: &view,
            sampler,
            coordinates: Role::COORDINATES.map(float),
            layer: (word(Role::Layer) as i32).max(0) as u32,
            offset: Role::OFFSETS.map(|role| word(role) as i32),
            reference: operands[Role::Reference].map(|_| float(Role::Reference)),
        };
        // A dispatch has no quads, so a sample with no gradients is of the first level.
        let derived =
            operands[Role::DxX].map_or(0.0, |_| lookup.level_of_detail(Role::DX.map(float), Role::DY.map(float)));
        let result = match inst.op {
            Op::Sample => lookup.sample((derived + float(Role::Level) + float(Role::Bias)).max(float(Role::MinLevel))),
            Op::Gather => lookup.gather(usize::from(access.component) & 3),
            Op::Fetch | Op::ImageLoad => texels::read(texture, &view, place),
            Op::ImageSize => {
                let mut size = [0; 4];
                let axes = texture.dimensions();
                size[..axes].copy_from_slice(&texture.extent(place.level.min(31))[..axes]);
                size[axes] = match view.shape {
                    ImageShape::CubeArray => texture.layers() / 6,
                    ImageShape::D1Array | ImageShape::D2Array => texture.layers(),
                    _ => 0,
                };
                size
            }
            Op::ImageLevels => [texture.levels.len() as u32, 0, 0, 0],
            Op::ImageSamples => [1, 0, 0, 0],
            Op::ImageStore | Op::ImageAtomic => {
                let old = texels::read(texture, &view, place);
                let atomic = || {
                    access.atomic.apply(
                        inst.ty,
                        joined(old) as u64 & inst.ty.mask(),
                        bits(Role::Data) as u64,
                        bits(Role::Expected) as u64,
                    )
                };
                texels::write(
                    texture,
                    &view,
                    place,
                    split(if inst.op == Op::ImageStore { bits(Role::Data) } else { atomic().into() }),
                );
                old
            }
            _ => [0; 4],
        };
        if inst.ty.elements() == 1 { joined(result) & Bits::from(inst.ty.mask()) } else { joined(result) }
    }
}
