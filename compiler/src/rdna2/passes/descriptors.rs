//! Traces the descriptors of image and buffer instructions back to the user SGPRs, along a path that the host can follow.
//!
//! ```text
//! s_load_dwordx2 s[4:5], s[0:1], 0x10        the path starts at user word 0,
//! s_load_dwordx8 s[8:15], s[4:5], 0x40       and has the steps 0x10 and 0x40
//! image_sample   v0, v[2:3], s[8:15], ...
//! ```
//!
//! A descriptor has a path only if all its words have the same one on every way to the instruction. Constant memory does
//! not change during a draw, so the host then finds the same descriptor as the shader would. It binds that to a slot. Any
//! other descriptor is looked up at run time.

use rustc_hash::{FxHashMap, FxHashSet};
use shaderlift_host::abi::{self, root};
use shaderlift_host::descriptors::{BUFFER_FIELDS, POINTER_BITS};
use shaderlift_ir::analysis::{Origins, common_origin};
use shaderlift_ir::{Class, Function, Image, Module, Op, OpSet, Role, Source, Space, Value};
use shaderlift_passes::resources::texel_class_fact;
use shaderlift_passes::support::intern;

use crate::rdna2::lift::{ImageChoice, ImageNote, Layout};
use crate::{Error, Options};

const MAX_LOADS: usize = 4;
const MAX_STORAGE_SLOTS: usize = 32;
const MAX_TEXTURE_SLOTS: usize = 128;

/// Where a word comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Path {
    user_word: u32,
    /// The constant high word of the first pointer, if that has only 32 bits.
    high: Option<u32>,
    offsets: [u32; MAX_LOADS],
    loads: usize,
}

impl Path {
    fn advanced(mut self, words: u32) -> Self {
        match self.loads.checked_sub(1) {
            Some(last) => self.offsets[last] = self.offsets[last].wrapping_add(4 * words),
            None => self.user_word += words,
        }
        self
    }

    fn source(self) -> Source {
        Source::Descriptor {
            user_word: self.user_word as u8,
            high: self.high,
            steps: self.offsets[..self.loads].into(),
        }
    }
}

pub(super) struct Tracer<'a>(pub &'a Function);

impl Tracer<'_> {
    /// Where a word was read from, if that is behind no more than `loads_left` pointers.
    fn word(&self, value: Value, loads_left: usize) -> Option<Path> {
        let function = self.0;
        common_origin(function, value, |value| {
            let (inst, index) = match &function[value] {
                element if element.op == Op::Element => (&function[element.arg(0)], element.index() as u32),
                inst => (inst, 0),
            };
            match (inst.op, inst.space()?) {
                (Op::Read, Space::Root) => {
                    let user_word = (function.constant(inst.arg(0))? as u32).checked_sub(root::USER_WORDS)? / 4;
                    (user_word < abi::USER_WORDS).then_some(Path {
                        user_word,
                        high: None,
                        offsets: [0; MAX_LOADS],
                        loads: 0,
                    })
                }
                (Op::Read, Space::Global) => Some(self.place(inst.arg(0), loads_left.checked_sub(1)?)?.advanced(index)),
                _ => None,
            }
        })
    }

    /// The word at an address.
    fn place(&self, mut address: Value, loads_left: usize) -> Option<Path> {
        let function = self.0;
        let mut offset = 0u64;
        let constant = |value: Value| common_origin(function, value, |value| function.constant(value));
        loop {
            let inst = &function[address];
            match inst.op {
                Op::IAdd => offset = offset.wrapping_add(constant(inst.arg(1))?),
                Op::And if constant(inst.arg(1)) == Some(POINTER_BITS) => {}
                _ => break,
            }
            address = inst.arg(0);
        }
        let inst = Some(&function[address]).filter(|inst| matches!(inst.op, Op::Pack | Op::ZExt))?;
        let mut path = self.word(inst.arg(0), loads_left)?;
        match if inst.op == Op::ZExt { Some(0) } else { constant(inst.arg(1)) } {
            Some(high) if path.loads == 0 => path.high = Some(high as u32),
            None if self.word(inst.arg(1), loads_left)? == path.advanced(1) => {}
            _ => return None,
        }
        path.offsets[path.loads] = u32::try_from(offset).ok()?;
        path.loads += 1;
        Some(path)
    }

    /// Whether a word lies at the end of a path.
    pub fn finds_word(&self, word: Value) -> bool {
        self.word(word, MAX_LOADS).is_some()
    }

    /// Whether an address is a pointer that lies at the end of a path, plus a constant.
    pub fn finds_address(&self, address: Value) -> bool {
        self.place(address, MAX_LOADS - 1).is_some()
    }

    pub fn descriptor(&self, words: &[Value]) -> Option<Source> {
        let first = self.word(words[0], MAX_LOADS)?;
        let follows = |(index, pair): (u32, &[Value])| {
            self.are_neighbours(pair[0], pair[1]) || self.word(pair[1], MAX_LOADS) == Some(first.advanced(index))
        };
        (1..).zip(words.windows(2)).all(follows).then(|| first.source())
    }

    /// Whether two words are consecutive elements of one vector, as most of a descriptor's are.
    fn are_neighbours(&self, first: Value, second: Value) -> bool {
        let [first, second] = [&self.0[first], &self.0[second]];
        first.op == Op::Element
            && second.op == Op::Element
            && first.arg(0) == second.arg(0)
            && first.index() + 1 == second.index()
    }
}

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
    let live: FxHashSet<Value> = entry.body().iter().copied().filter(|&value| entry[value].op.is_image()).collect();
    let tracer = Tracer(entry);
    let mut sites = Vec::new();
    for note in notes.iter().filter(|note| live.contains(&note.access)) {
        let image = tracer.descriptor(&note.image[..note.image_words]);
        let sampler = note.sampler.map(|words| tracer.descriptor(&words));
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
        let is_rival = |other: &&Image| {
            other.storage.is_some() == image.storage.is_some() && !matches!(other.source, Source::Heap { .. })
        };
        let has_room = images.iter().filter(is_rival).count()
            < if image.storage.is_some() { MAX_STORAGE_SLOTS } else { MAX_TEXTURE_SLOTS };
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
