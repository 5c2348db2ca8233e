//! Binds each image access to an image and a sampler of the module, and gives each image its type.
//!
//! A handle that [traces](trace) to the same constant-bank words on every path becomes a slot, which the host fills by
//! reading those words. Any other handle indexes the heaps at run time, which is slower and always right. An access that
//! the guest has bound itself only gets its type. Where the code does not say an image's shape or class, the guess becomes
//! an assumption in the reflection.

mod levels;
mod texel_grid;
mod trace;

use rustc_hash::FxHashMap;
use shaderlift_host::abi::{self, TEXTURE_ID_BITS};
use shaderlift_host::descriptors::SamplerLevels;
use shaderlift_host::reflection::{AssumptionKind, ImageShape};
use shaderlift_ir::{
    Builder, Class, Dimension, Function, Image, ImageAccess, ImageOperands, Module, Op, OpSet, Rewriter, Role, Shape,
    Source, Space, Type, Value, View, rewrite,
};

use crate::Options;
use crate::resources::classes::{Evidence, class_numbered};
use crate::support::intern;

const IMAGE_OPS: OpSet = {
    use Op::*;
    OpSet::of(&[
        Sample,
        Gather,
        Fetch,
        ImageSize,
        ImageLevels,
        ImageSamples,
        ImageLod,
        ImageLoad,
        ImageStore,
        ImageAtomic,
    ])
};
const TEXTURE_MASK: u32 = (1 << TEXTURE_ID_BITS) - 1;
/// No kind of binding has fewer slots. Further images go through the heap.
const MAX_SCARCE_SLOTS: usize = 32;

struct Site {
    value: Value,
    access: ImageAccess,
    source: Source,
    /// What [`ImageAccess::handle_word`] was. `access` no longer has it.
    handle_word: Option<(u8, u16)>,
}

/// Binds the accesses of the entry function. `evidence` is what `classify_interface` gathered.
pub fn bind_images(module: &mut Module, b: &Builder, options: &Options, evidence: &Evidence) {
    if !module.entry.ops().meets(IMAGE_OPS) {
        return;
    }
    let mut sites = find_sites(module);
    // Those that state their type go first, so that the others can borrow it.
    for shape_is_unstated in [false, true] {
        for site in sites.iter_mut().filter(|site| site.access.image.is_none()) {
            if shape_is_unstated == states_no_shape(&module.entry, site) {
                site.access.image = Some(declare(module, site, shape_is_unstated));
            }
        }
    }
    choose_types(module, &sites, options, evidence);
    note_sampler_levels(module, &sites, options);
    module.depends_on_image_shapes = sites.iter().any(|site| relies_on_assumed_shape(module, site));
    let Module { entry, images, samplers, .. } = module;
    let is_ready = |site: &Site| {
        let image = &images[usize::from(site.access.image.unwrap_or(0))];
        !image.source.is_heap()
            && site.access.sampler.is_none_or(|index| !samplers[usize::from(index)].is_heap())
            && fits_as_it_is(entry, site.value, image)
    };
    if sites.iter().all(is_ready) {
        for site in &sites {
            entry.bind_image(site.value, site.access, &[Role::Image, Role::Sampler]);
        }
        if sites.iter().any(|site| site.handle_word.is_none()) {
            entry.remove_dead_code();
        }
        return;
    }
    let accesses: FxHashMap<Value, ImageAccess> = sites.iter().map(|site| (site.value, site.access)).collect();
    rewrite(entry, b, |r, value| {
        let access = *accesses.get(&value).filter(|_| r.old[value].op.is_image())?;
        let sampler = access.sampler.map(|index| &samplers[usize::from(index)]);
        let levels = sampler_levels(samplers, access.sampler, options).unwrap_or_default();
        Some(rebuild(r, value, access, &images[usize::from(access.image?)], sampler, levels))
    });
}

/// The number of the slot that one of a module's samplers gets, unless it is found in the heap.
pub(crate) fn sampler_slot(samplers: &[Source], index: u16) -> Option<u32> {
    let is_slot = |source: &&Source| !source.is_heap();
    let (own, earlier) = samplers.get(..=usize::from(index))?.split_last()?;
    is_slot(&own).then(|| earlier.iter().filter(is_slot).count() as u32)
}

/// How a sampler chooses levels, by the facts or else by default. Nothing is known of one from the heap.
fn sampler_levels(samplers: &[Source], index: Option<u16>, options: &Options) -> Option<SamplerLevels> {
    let slot = sampler_slot(samplers, index?)?;
    Some(SamplerLevels::from_values(|kind| options.fact(kind, slot)))
}

/// Lists the samplers whose state the code will depend on, and records a loss where knowing it is not enough.
fn note_sampler_levels(module: &mut Module, sites: &[Site], options: &Options) {
    for site in sites {
        if !texel_grid::needs_level(&module.entry, site.value) {
            continue;
        }
        let levels = sampler_levels(&module.samplers, site.access.sampler, options);
        if let Some((index, levels)) = site.access.sampler.zip(levels) {
            if levels::reads_first_level(&module.entry, site.value, levels) {
                intern(&mut module.first_level_samplers, index);
                continue;
            }
            intern(&mut module.level_samplers, index);
            module.depends_on_texel_classes |= levels.blends;
        }
        if let Some(loss) = levels::loss(&module.entry, site.value, levels) {
            module.lose(module.entry[site.value].offset, loss);
        }
    }
}

/// Traces each access's handles, and binds its sampler.
fn find_sites(module: &mut Module) -> Vec<Site> {
    let Module { entry, samplers, .. } = module;
    let site = |&value: &Value| {
        let mut access = *entry.image_access(value);
        let heap = Source::Heap { site: entry[value].offset };
        let handle_word = access.handle_word.take();
        let traced = |role: Role, mask: u32| match handle_word {
            Some(word) => Some(Source::Handle { words: [Some(word), None], constant: 0 }),
            None => trace::source(entry, entry.image_operand(value, role)?, mask),
        };
        if access.sampler.is_none() && entry[value].op.takes_sampler() {
            let has_room =
                |source: &Source| samplers.len() < abi::MAX_SAMPLER_SLOTS as usize || samplers.contains(source);
            let source = traced(Role::Sampler, !TEXTURE_MASK).filter(has_room).unwrap_or(Source::Heap { site: 0 });
            access.sampler = Some(intern(samplers, source));
        }
        Site { value, access, source: traced(Role::Image, TEXTURE_MASK).unwrap_or(heap), handle_word }
    };
    entry.outline().iter().filter(|&&value| entry[value].op.is_image()).map(site).collect()
}

/// A query names no type, and one instruction fetches from a 1D texture and from a buffer.
fn states_no_shape(function: &Function, site: &Site) -> bool {
    let is_line = |shape: Shape| !shape.arrayed && matches!(shape.dimension, Dimension::D1 | Dimension::Buffer);
    site.access.shape.is_none_or(|shape| function[site.value].op == Op::Fetch && is_line(shape))
}

fn declare(module: &mut Module, site: &Site, shape_is_unstated: bool) -> u16 {
    let function = &module.entry;
    let op = function[site.value].op;
    let operand = |role: Role| function.image_operand(site.value, role);
    let reads_level = operand(Role::Level).is_some_and(|level| function.constant(level) != Some(0));
    let mut image = Image {
        source: site.source.clone(),
        shape: site.access.shape.unwrap_or(Shape { multisampled: op == Op::ImageSamples, ..Shape::default() }),
        shape_assumed: shape_is_unstated,
        class: Class::Float,
        storage: site.access.storage,
        depth: operand(Role::Reference).is_some(),
    };
    if shape_is_unstated {
        let suits = |other: &&Image| {
            op != Op::Fetch || (other.storage.is_none() && other.shape.coordinates() == 1 && !other.shape.arrayed)
        };
        let candidates = || module.images.iter().filter(suits);
        let exact = candidates().find(|other| other.source == image.source);
        match exact.or_else(|| candidates().find(|other| trace::share_a_word(&other.source, &image.source))) {
            Some(other) if other.source == image.source => image = other.clone(),
            Some(other) => image.shape = other.shape,
            None if op == Op::Fetch => {
                image.shape.dimension = if reads_level { Dimension::D1 } else { Dimension::Buffer }
            }
            None => {}
        }
    }
    let kind = |image: &Image| (image.storage.is_some(), image.shape.dimension == Dimension::Buffer);
    let is_slot = |image: &&Image| !image.source.is_heap();
    let taken = module.images.iter().filter(is_slot).filter(|other| kind(other) == kind(&image)).count();
    let limit = if kind(&image) == (false, false) { 4 * MAX_SCARCE_SLOTS } else { MAX_SCARCE_SLOTS };
    if taken >= limit && !module.images.contains(&image) {
        image.source = Source::Heap { site: function[site.value].offset };
    }
    intern(&mut module.images, image)
}

/// Infers each image's class, unless a fact gives it.
fn choose_types(module: &mut Module, sites: &[Site], options: &Options, evidence: &Evidence) {
    let mut votes = vec![Evidence::NONE; module.images.len()];
    for site in sites {
        votes[usize::from(site.access.image.unwrap_or(0))] |= evidence.of_texels(&module.entry, site.value);
    }
    for (index, votes) in votes.into_iter().enumerate() {
        let stated_class = texel_class_fact(&module.images, index, options);
        let stated_shape =
            image_fact(&module.images, index, options, [AssumptionKind::ImageShape, AssumptionKind::HeapImageShape]);
        let image = &mut module.images[index];
        image.class = match image.storage {
            Some(View::Raw(_)) => Class::Unsigned,
            _ if image.depth => Class::Float,
            _ => stated_class.unwrap_or(Evidence::class(votes)),
        };
        if image.shape_assumed {
            image.shape = stated_shape.and_then(shape_numbered).unwrap_or(image.shape);
        }
    }
}

/// The class that a fact gives the texels of one of a module's images.
pub fn texel_class_fact(images: &[Image], index: usize, options: &Options) -> Option<Class> {
    image_fact(images, index, options, [AssumptionKind::TexelClass, AssumptionKind::HeapTexelClass]).map(class_numbered)
}

/// The fact about an image. Slots and heap images each have their own kind of fact, and their own numbers.
fn image_fact(
    images: &[Image],
    index: usize,
    options: &Options,
    [of_slot, of_heap]: [AssumptionKind; 2],
) -> Option<u32> {
    let is_heap = |image: &Image| image.source.is_heap();
    let own = is_heap(&images[index]);
    let number = images[..index].iter().filter(|earlier| is_heap(earlier) == own).count();
    options.fact(if own { of_heap } else { of_slot }, number as u32)
}

fn shape_numbered(number: u32) -> Option<Shape> {
    use ImageShape::*;
    let shape = *ImageShape::ALL.iter().find(|&&shape| shape as u32 == number)?;
    let dimension = match shape {
        D1 | D1Array => Dimension::D1,
        D3 => Dimension::D3,
        Cube | CubeArray => Dimension::Cube,
        Buffer => Dimension::Buffer,
        _ => Dimension::D2,
    };
    let arrayed = matches!(shape, D1Array | D2Array | CubeArray | D2MultisampleArray);
    Some(Shape { dimension, arrayed, multisampled: matches!(shape, D2Multisample | D2MultisampleArray) })
}

fn has_levels(image: &Image) -> bool {
    image.storage.is_none() && !image.shape.multisampled && image.shape.dimension != Dimension::Buffer
}

/// Whether [`rebuild`] drops something of an access that another shape of its image would need.
fn relies_on_assumed_shape(module: &Module, site: &Site) -> bool {
    let function = &module.entry;
    let image = &module.images[usize::from(site.access.image.unwrap_or(0))];
    let level = function.image_operand(site.value, Role::Level);
    image.shape_assumed
        && match function[site.value].op {
            _ if image.storage.is_some() => true,
            Op::ImageLevels => !has_levels(image),
            Op::ImageSamples => !image.shape.multisampled,
            _ => !has_levels(image) && level.is_some_and(|level| function.constant(level) != Some(0)),
        }
}

/// Whether the instruction needs no new operand, and so can be bound in place.
fn fits_as_it_is(function: &Function, value: Value, image: &Image) -> bool {
    let has = |role: Role| function.image_operand(value, role).is_some();
    match function[value].op {
        Op::Sample | Op::Gather => texel_grid::is_portable(function, value),
        Op::Fetch => {
            has(Role::Level) == has_levels(image) && !Role::OFFSETS.into_iter().any(has) && !image.shape_assumed
        }
        Op::ImageSize => has(Role::Level) == has_levels(image),
        Op::ImageLevels => has_levels(image),
        Op::ImageSamples => image.shape.multisampled,
        _ => true,
    }
}

fn rebuild(
    r: &Rewriter,
    value: Value,
    access: ImageAccess,
    image: &Image,
    sampler: Option<&Source>,
    mut levels: SamplerLevels,
) -> Value {
    let b = r.b;
    let inst = &r.old[value];
    let old = r.old.image_access(value);
    let mut operands = r.image_operands(value);
    if let Some((bank, offset)) = old.handle_word {
        let handle = b.read(Space::Bank(bank), Type::I32, u32::from(offset));
        operands[Role::Image] = Some(handle);
        operands[Role::Sampler] = Some(handle);
    }
    if old.image.is_none() {
        operands[Role::Image] =
            operands[Role::Image].filter(|_| image.source.is_heap()).map(|handle| b.and(handle, TEXTURE_MASK));
    }
    if old.sampler.is_none() {
        let handle = operands[Role::Sampler].filter(|_| sampler.is_some_and(Source::is_heap));
        operands[Role::Sampler] = handle.map(|handle| b.shr_u(handle, TEXTURE_ID_BITS));
    }
    match inst.op {
        Op::ImageLevels if !has_levels(image) => return b.i32(1),
        Op::ImageSamples if !image.shape.multisampled => return b.i32(1),
        Op::Fetch | Op::ImageSize => {
            operands[Role::Level] = has_levels(image).then(|| operands[Role::Level].unwrap_or(b.i32(0)));
        }
        _ => {}
    }
    if inst.op == Op::Fetch {
        complete_coordinates(b, image.shape, &mut operands);
    }
    // Integers are never filtered.
    levels.blends &= image.class == Class::Float;
    texel_grid::Grid { b, access, shape: image.shape, operands, levels }.lower(inst.op, inst.ty)
}

/// A fact may give an image more dimensions than the instruction has coordinates.
fn complete_coordinates(b: &Builder, shape: Shape, operands: &mut ImageOperands) {
    let extra = [shape.arrayed.then_some(Role::Layer), shape.multisampled.then_some(Role::SampleIndex)];
    for role in Role::COORDINATES[..shape.coordinates()].iter().copied().chain(extra.into_iter().flatten()) {
        operands[role].get_or_insert(b.constant(Type::I32, 0));
    }
}
