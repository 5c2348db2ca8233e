//! One shader as a game holds it, taken out of its container.

use std::collections::BTreeMap;

use shaderlift_host::{Isa, Stage};

use crate::{Error, Launch};

/// The size of an AMD kernel descriptor.
const KERNEL_DESCRIPTOR_BYTES: usize = 64;
/// Where a kernel descriptor holds the signed distance from itself to the kernel's first instruction.
const KERNEL_ENTRY_DISTANCE: usize = 16;

/// Everything that decides a shader's translation, and no name. `Hash` visits all of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Program {
    /// What the code and its header do not say.
    pub launch: Launch,
    /// The shader program header of NVIDIA graphics code, or the kernel descriptor of an AMD code object.
    pub header: Vec<u8>,
    /// The machine code. Offsets in errors count from its start.
    ///
    /// NVIDIA code starts at its first instruction, or on Maxwell at that instruction's scheduling word. AMD code is
    /// the whole loaded image, because a program reaches its constants by their distance from itself.
    pub code: Vec<u8>,
    /// Where in `code` the program starts. It is 0 for NVIDIA.
    pub entry: u32,
    /// NVIDIA: the constant banks whose contents belong to the program, by number.
    pub constants: BTreeMap<u8, Vec<u8>>,
}

impl Program {
    /// The bank in which every NVIDIA container keeps a program's own constants.
    pub const OWN_BANK: u8 = 1;
    /// The size of the header that precedes Maxwell's graphics code.
    pub const MAXWELL_HEADER_BYTES: usize = 0x50;
    /// The size of the header that precedes Ampere's graphics code.
    pub const AMPERE_HEADER_BYTES: usize = 0x80;

    /// Finds the header and the entry point in the bytes that a container holds.
    ///
    /// NVIDIA graphics code starts with its program header. An AMD kernel's descriptor lies somewhere in its image.
    pub fn new(launch: Launch, bytes: &[u8], constants: BTreeMap<u8, Vec<u8>>) -> Result<Self, Error> {
        let (header, code, entry) = if let Some(offset) = launch.kernel_descriptor {
            let kernel = find_kernel(bytes, offset);
            let (descriptor, entry) = kernel.ok_or_else(|| Error::invalid("the kernel lies outside its image"))?;
            (descriptor, bytes, entry)
        } else {
            let part = Part::split(&launch, bytes)?;
            (part.header, part.code, 0)
        };
        Ok(Self { launch, header: header.into(), code: code.into(), entry, constants })
    }

    /// Returns part A of a Maxwell vertex shader in two parts. [`Self::header`] and [`Self::code`] are part B.
    pub(crate) fn first_part(&self) -> Result<Option<Part<'_>>, Error> {
        if self.launch.first_part.is_empty() {
            return Ok(None);
        }
        Part::split(&self.launch, &self.launch.first_part).map(Some)
    }
}

/// A program header and the code that follows it.
#[derive(Clone, Copy)]
pub(crate) struct Part<'a> {
    pub header: &'a [u8],
    pub code: &'a [u8],
}

impl<'a> Part<'a> {
    fn split(launch: &Launch, bytes: &'a [u8]) -> Result<Self, Error> {
        let header_bytes = match launch.isa {
            _ if launch.stage == Stage::Compute => 0,
            Isa::Sm53 => Program::MAXWELL_HEADER_BYTES,
            Isa::Sm86 => Program::AMPERE_HEADER_BYTES,
            _ => 0,
        };
        match bytes.split_at_checked(header_bytes) {
            Some((header, code)) => Ok(Self { header, code }),
            None => Err(Error::invalid("the code is shorter than its program header")),
        }
    }
}

/// Returns the kernel descriptor at `offset` and the kernel's entry point, if both lie within the image.
fn find_kernel(image: &[u8], offset: u32) -> Option<(&[u8], u32)> {
    let descriptor = image.get(offset as usize..)?.get(..KERNEL_DESCRIPTOR_BYTES)?;
    let distance = i64::from_le_bytes(*descriptor[KERNEL_ENTRY_DISTANCE..].first_chunk()?);
    let entry = u32::try_from(distance.checked_add(offset.into())?).ok()?;
    ((entry as usize) < image.len()).then_some((descriptor, entry))
}
