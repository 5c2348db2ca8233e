//! Declares the images, samplers and buffers whose descriptors lie at the end of a [path](super::paths).

use rustc_hash::{FxHashMap, FxHashSet};
use shaderlift_host::abi;
use shaderlift_host::descriptors::BUFFER_FIELDS;
use shaderlift_ir::analysis::Origins;
use shaderlift_ir::{Class, Function, Image, Module, Op, OpSet, Role, Source, Value};
use shaderlift_passes::resources::texel_class_fact;
use shaderlift_passes::support::intern;

use super::paths::Tracer;
use crate::rdna2::lift::{ImageChoice, ImageNote, Layout};
use crate::{Error, Options};

const MAX_STORAGE_IMAGES: usize = 32;
const MAX_TEXTURES: usize = 128;

/// Declares the images and samplers and binds each access. Returns false if `choices` had to change instead.
pub fn bind_images(
    module: &mut Module,
    notes: &[ImageNote],
    options: &Options,
    choices: &mut FxHashMap<u32, ImageChoice>,
) -> bool {
    if notes.is_empty() {
        return true;
    }
    let Module { entry, images, samplers, depends_on_texel_classes, .. } = module;
    let live: FxHashSet<Value> = entry.outline().iter().copied().filter(|&value| entry[value].op.is_image()).collect();
    // Many accesses share a descriptor.
    let mut traced: FxHashMap<&[Value], Option<Source>> = FxHashMap::default();
    let mut trace = |words| traced.entry(words).or_insert_with(|| Tracer(entry).descriptor(words)).clone();
    let mut sites = Vec::new();
    for note in notes.iter().filter(|note| live.contains(&note.access)) {
        let image = trace(&note.image[..note.image_words]);
        let sampler = note.sampler.as_ref().map(|words| trace(words));
        sites.push((note, image, sampler));
    }
    let written: Vec<_> =
        sites.iter().filter(|site| entry[site.0.access].op.has_effect()).map(|site| site.1.clone()).collect();
    let mut choices_hold = true;
    let mut first_patched = None;
    for (note, source, sampler) in sites {
        let value = note.access;
        let inst = entry[value];
        let mut access = *entry.image_access(value);
        let made = choices.get(&inst.offset).copied().unwrap_or_default();
        let mut image = Image {
            source: Source::Heap { site: inst.offset },
            shape: access.shape.unwrap_or_default(),
            shape_assumed: false,
            class: Class::Float,
            storage: access.storage,
            depth: entry.image_operands(value)[Role::Reference].is_some(),
        };
        let is_rival = |other: &&Image| other.storage.is_some() == image.storage.is_some() && !other.source.is_heap();
        let has_room = images.iter().filter(is_rival).count()
            < if image.storage.is_some() { MAX_STORAGE_IMAGES } else { MAX_TEXTURES };
        let has_sampler_room = samplers.len() < abi::MAX_SAMPLER_SLOTS as usize;
        let mut needed = ImageChoice {
            looks_up_image: made.looks_up_image || source.is_none() || !has_room,
            looks_up_sampler: made.looks_up_sampler
                || sampler.as_ref().is_some_and(|traced| traced.is_none() || !has_sampler_room),
            is_storage: made.is_storage || (matches!(inst.op, Op::Fetch | Op::ImageSize) && written.contains(&source)),
            half_class: made.half_class,
        };
        image.source = source.filter(|_| !needed.looks_up_image).unwrap_or(image.source);
        let number = intern(images, image);
        access.image = Some(number);
        if note.has_half_data && !matches!(inst.op, Op::ImageSize | Op::ImageLevels | Op::ImageLod) {
            needed.half_class = texel_class_fact(images, number.into(), options).unwrap_or_default();
            *depends_on_texel_classes = true;
        }
        if needed != made {
            choices.insert(inst.offset, needed);
            choices_hold = false;
        }
        let looked_up_image = note.image.iter().filter(|_| needed.looks_up_image);
        let looked_up_sampler = note.sampler.iter().flatten().filter(|_| needed.looks_up_sampler);
        if looked_up_image.chain(looked_up_sampler).any(|&word| is_patched(entry, word)) {
            first_patched.get_or_insert(inst.offset);
        }
        let sampler =
            sampler.filter(|_| inst.op.takes_sampler()).map(|traced| traced.filter(|_| !needed.looks_up_sampler));
        access.sampler = sampler.map(|source| intern(samplers, source.unwrap_or(Source::Heap { site: 0 })));
        entry.bind_image(value, access, &[]);
    }
    if let Some(offset) = first_patched {
        module.lose(offset, "the code changes a descriptor, which is then found only if the host entered it so");
    }
    choices_hold
}

/// Whether the code computes a descriptor's word, so that the descriptor may lie nowhere in the guest's memory.
fn is_patched(function: &Function, word: Value) -> bool {
    const ARITHMETIC: OpSet = OpSet::of(&[Op::And, Op::Or, Op::Xor, Op::IAdd, Op::ISub, Op::IMul, Op::Shl, Op::ShrU]);
    Origins::of(function, word).any(|origin| ARITHMETIC.contains(function[origin].op))
}

/// Lists the buffer descriptors that have a path, and returns what the facts about them say for each access.
pub fn list_buffers(
    function: &Function,
    notes: &[(u32, [Value; 4])],
    options: &Options,
    listed: &mut Vec<Source>,
) -> Result<FxHashMap<u32, Layout>, Error> {
    let mut numbers = FxHashMap::default();
    let mut layouts = FxHashMap::default();
    for &(offset, words) in notes {
        let number = *numbers
            .entry(words)
            .or_insert_with(|| Tracer(function).descriptor(&words).map(|source| intern(listed, source)));
        let layout = number.map_or(Ok(Layout::default()), |number| layout_from_facts(options, number));
        let layout = layout.map_err(|error| error.at(offset))?;
        // A function that is called twice may be given two descriptors.
        let known = layouts.entry(offset).or_insert(layout);
        *known = if *known == layout { layout } else { Layout::default() };
    }
    layouts.retain(|_, layout| *layout != Layout::default());
    Ok(layouts)
}

/// What the facts say of an entry of the module's buffer descriptors.
pub(super) fn layout_from_facts(options: &Options, number: u16) -> Result<Layout, Error> {
    let mut layout = Layout::default();
    for field in BUFFER_FIELDS {
        let Some(value) = options.fact(field.kind, number.into()) else { continue };
        if value >> field.count != 0 {
            return Err(Error::invalid(format!("the fact {} cannot be {value}", field.kind)));
        }
        layout = layout.with(field, value);
    }
    Ok(layout)
}
