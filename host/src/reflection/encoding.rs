//! The stored form of a reflection: little-endian words that C can read in place.
//!
//! A header `{magic, version, stage, isa}` is followed by sections, each `{tag, count, stride}` and then `count`
//! records of `stride` bytes. An absent section is empty. Readers skip sections that they do not know and the tail of
//! a record that is longer than they expect, so the version changes only if a stored word changes its meaning.

use super::record::{WordReader, Words};
use super::{Isa, Loss, Reflection, Stage};

const MAGIC: [u8; 4] = *b"SLRF";
const VERSION: u32 = 1;
const HEADER_BYTES: usize = 16;
const SECTION_HEADER_BYTES: usize = 12;

mod tag {
    pub const NEEDS: u32 = 1;
    pub const LAUNCH: u32 = 2;
    pub const INTERFACE: u32 = 3;
    pub const CONSTANTS: u32 = 4;
    pub const STORAGE: u32 = 5;
    pub const IMAGES: u32 = 6;
    pub const SAMPLERS: u32 = 7;
    pub const HEAP_IMAGES: u32 = 8;
    pub const INPUTS: u32 = 9;
    pub const OUTPUTS: u32 = 10;
    pub const ASSUMPTIONS: u32 = 11;
    /// Records of `{guest offset or NO_OFFSET, start in TEXT, length}`.
    pub const LOSSES: u32 = 12;
    /// One record of UTF-8 strings, each followed by a zero byte.
    pub const TEXT: u32 = 13;
    pub const DERIVATIONS: u32 = 14;
    pub const KERNEL: u32 = 20;
    pub const COPY_PLAN: u32 = 21;
    pub const STAGING: u32 = 30;
    pub const BUFFER_DESCRIPTORS: u32 = 40;
    pub const DESCRIPTOR_PLAN: u32 = 41;
    pub const VULKAN_BINDINGS: u32 = 50;
    pub const PUSHED_WORDS: u32 = 51;
}

const NO_OFFSET: u32 = u32::MAX;

/// Why bytes could not be read as a reflection.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// The bytes do not start as a reflection does.
    #[error("not a reflection")]
    Magic,
    /// The reflection has this version, which is from a later release.
    #[error("the reflection has version {0}, and this release reads up to {VERSION}")]
    Version(u32),
    /// A length or an offset is out of range.
    #[error("the reflection is damaged or cut short")]
    Damaged,
    /// An enum has a number that this release does not know.
    #[error("the reflection holds a value from a later release")]
    UnknownValue,
}

impl Reflection {
    /// The stored form.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(512);
        self.encode(&mut bytes);
        bytes
    }

    /// Appends the stored form, whose length is a multiple of 4.
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&MAGIC);
        [VERSION, self.stage as u32, self.isa as u32].write(out);
        write_single(out, tag::NEEDS, self.needs);
        write_single(out, tag::LAUNCH, self.launch);
        write_single(out, tag::INTERFACE, self.interface);
        write_section(out, tag::CONSTANTS, &self.constants);
        write_section(out, tag::STORAGE, &self.storage);
        write_section(out, tag::IMAGES, &self.images);
        write_section(out, tag::SAMPLERS, &self.samplers);
        write_section(out, tag::HEAP_IMAGES, &self.heap_images);
        write_section(out, tag::INPUTS, &self.inputs);
        write_section(out, tag::OUTPUTS, &self.outputs);
        write_section(out, tag::ASSUMPTIONS, &self.assumptions);
        write_single(out, tag::DERIVATIONS, self.derivations);
        write_single(out, tag::KERNEL, self.kernel);
        write_section(out, tag::COPY_PLAN, &self.copy_plan);
        write_single(out, tag::STAGING, self.staging);
        write_section(out, tag::BUFFER_DESCRIPTORS, &self.buffer_descriptors);
        write_section(out, tag::DESCRIPTOR_PLAN, &self.descriptor_plan);
        write_section(out, tag::VULKAN_BINDINGS, &self.vulkan_bindings);
        write_section(out, tag::PUSHED_WORDS, &self.pushed_words);
        write_losses(out, &self.losses);
    }

    /// Reads the stored form of this or an earlier release.
    pub fn decode(bytes: &[u8]) -> Result<Self, DecodeError> {
        let (header, mut rest) = bytes.split_at_checked(HEADER_BYTES).ok_or(DecodeError::Damaged)?;
        let mut header = WordReader(header.strip_prefix(&MAGIC).ok_or(DecodeError::Magic)?);
        match header.word() {
            VERSION => {}
            version => return Err(DecodeError::Version(version)),
        }
        let stage = Stage::read(&mut header).ok_or(DecodeError::UnknownValue)?;
        let mut reflection = Self::new(stage, Isa::read(&mut header).ok_or(DecodeError::UnknownValue)?);
        let mut losses: Vec<[u32; 3]> = Vec::new();
        let mut text: &[u8] = &[];
        while !rest.is_empty() {
            let section = Section::split_off(&mut rest).ok_or(DecodeError::Damaged)?;
            match section.tag {
                tag::NEEDS => reflection.needs = section.single()?,
                tag::LAUNCH => reflection.launch = section.single()?,
                tag::INTERFACE => reflection.interface = section.single()?,
                tag::CONSTANTS => reflection.constants = section.records()?,
                tag::STORAGE => reflection.storage = section.records()?,
                tag::IMAGES => reflection.images = section.records()?,
                tag::SAMPLERS => reflection.samplers = section.records()?,
                tag::HEAP_IMAGES => reflection.heap_images = section.records()?,
                tag::INPUTS => reflection.inputs = section.records()?,
                tag::OUTPUTS => reflection.outputs = section.records()?,
                tag::ASSUMPTIONS => reflection.assumptions = section.records()?,
                tag::DERIVATIONS => reflection.derivations = section.single()?,
                tag::KERNEL => reflection.kernel = section.single()?,
                tag::COPY_PLAN => reflection.copy_plan = section.records()?,
                tag::STAGING => reflection.staging = section.single()?,
                tag::BUFFER_DESCRIPTORS => reflection.buffer_descriptors = section.records()?,
                tag::DESCRIPTOR_PLAN => reflection.descriptor_plan = section.records()?,
                tag::VULKAN_BINDINGS => reflection.vulkan_bindings = section.records()?,
                tag::PUSHED_WORDS => reflection.pushed_words = section.records()?,
                tag::LOSSES => losses = section.records()?,
                tag::TEXT => text = section.bytes,
                _ => {}
            }
        }
        let losses: Option<Vec<Loss>> = losses.into_iter().map(|record| read_loss(record, text)).collect();
        reflection.losses = losses.ok_or(DecodeError::Damaged)?;
        Ok(reflection)
    }
}

fn write_section<T: Words>(out: &mut Vec<u8>, tag: u32, records: &[T]) {
    if !records.is_empty() {
        [tag, records.len() as u32, 4 * T::COUNT as u32].write(out);
        for record in records {
            record.write(out);
        }
    }
}

fn write_single<T: Words + Default + PartialEq>(out: &mut Vec<u8>, tag: u32, record: T) {
    if record != T::default() {
        write_section(out, tag, &[record]);
    }
}

fn write_losses(out: &mut Vec<u8>, losses: &[Loss]) {
    if losses.is_empty() {
        return;
    }
    let mut records = Vec::new();
    let mut text = Vec::new();
    for loss in losses {
        records.push([loss.offset.unwrap_or(NO_OFFSET), text.len() as u32, loss.message.len() as u32]);
        text.extend_from_slice(loss.message.as_bytes());
        text.push(0);
    }
    text.resize(text.len().next_multiple_of(4), 0);
    write_section(out, tag::LOSSES, &records);
    [tag::TEXT, 1, text.len() as u32].write(out);
    out.extend_from_slice(&text);
}

fn read_loss([offset, start, length]: [u32; 3], text: &[u8]) -> Option<Loss> {
    let message = std::str::from_utf8(text.get(start as usize..)?.get(..length as usize)?).ok()?;
    Some(Loss::new((offset != NO_OFFSET).then_some(offset), message))
}

struct Section<'a> {
    tag: u32,
    stride: usize,
    bytes: &'a [u8],
}

impl<'a> Section<'a> {
    fn split_off(rest: &mut &'a [u8]) -> Option<Self> {
        let [tag, count, stride] = Words::read(&mut WordReader(rest.split_off(..SECTION_HEADER_BYTES)?))?;
        let bytes = rest.split_off(..(count as usize).checked_mul(stride as usize)?)?;
        (stride != 0 && stride % 4 == 0).then_some(Self { tag, stride: stride as usize, bytes })
    }

    fn single<T: Words>(&self) -> Result<T, DecodeError> {
        T::read(&mut WordReader(self.bytes)).ok_or(DecodeError::UnknownValue)
    }

    fn records<T: Words>(&self) -> Result<Vec<T>, DecodeError> {
        let records = self.bytes.chunks_exact(self.stride).map(|record| T::read(&mut WordReader(record)));
        records.collect::<Option<_>>().ok_or(DecodeError::UnknownValue)
    }
}
