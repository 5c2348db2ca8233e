//! Where the reference gets the guest's state from.

use shaderlift_host::reflection::ImageShape;
use shaderlift_ir::interpreter::Trap;
use shaderlift_ir::{Value, View};

use super::{ImageName, Place, State};
use crate::case::{Case, Sampler, Texture};
use crate::error::Result;
use crate::memory::GuestMemory;

/// The access that first needs a word.
#[derive(Clone, Copy)]
pub(crate) struct Demand {
    /// Its instruction in the entry function.
    pub site: Value,
    /// Which of its words this is.
    pub word: usize,
}

/// How an instruction takes an image.
#[derive(Clone, Copy)]
pub(crate) struct ImageUse {
    pub program: usize,
    /// The offset of the guest instruction.
    pub offset: u32,
    pub shape: Option<ImageShape>,
    pub storage: Option<View>,
    pub compares: bool,
}

/// Gives the guest's state, as it is before the draw or dispatch. It is asked once for each word and each texture.
/// `known` is what it has given so far.
pub(crate) trait Supplier {
    /// `None` if no pool holds the word. With no `demand`, it is the host that reads the word, and not a shader.
    fn word(&mut self, place: Place, demand: Option<Demand>, known: &State) -> Option<u32>;

    /// `None` if there is no such texture.
    fn texture(&mut self, name: ImageName, usage: &ImageUse, known: &State) -> Option<Texture>;

    /// The sampler with an NVIDIA ID. This is asked at each use.
    fn sampler(&mut self, id: u32, usage: &ImageUse) -> Sampler;

    /// Is shown each use of a texture, and may end the run.
    fn admit(&self, _texture: &Texture, _usage: &ImageUse) -> std::result::Result<(), Trap> {
        Ok(())
    }
}

/// The state that a case holds.
pub(crate) struct CaseSupplier<'a> {
    case: &'a Case,
    memory: GuestMemory,
}

impl<'a> CaseSupplier<'a> {
    pub fn new(case: &'a Case) -> Result<Self> {
        Ok(Self { case, memory: GuestMemory::new(&case.memory)? })
    }
}

impl Supplier for CaseSupplier<'_> {
    fn word(&mut self, place: Place, _: Option<Demand>, _: &State) -> Option<u32> {
        Some(match place {
            Place::User { program, index } => {
                self.case.programs[program].user_sgprs.get(index as usize).copied().unwrap_or(0)
            }
            Place::Bank { program, bank, offset } => self.case.programs[program].constant(bank, offset),
            Place::Memory(address) => {
                let (run, range) = self.memory.locate(address, 4)?;
                u32::from_le_bytes(*self.memory.runs[run].bytes[range].first_chunk()?)
            }
        })
    }

    fn texture(&mut self, name: ImageName, _: &ImageUse, _: &State) -> Option<Texture> {
        self.case.textures().iter().find(|texture| ImageName::of(texture) == Some(name)).cloned()
    }

    fn sampler(&mut self, id: u32, _: &ImageUse) -> Sampler {
        self.case.sampler(id)
    }
}
