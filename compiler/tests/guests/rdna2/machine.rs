//! One page of guest memory, and a host that binds a kernel to it as the binder says.

use std::ops::Range;

use shaderlift_host::abi::root;
use shaderlift_host::binder::{Binder, Bindings, Guest, GuestImage};
use shaderlift_host::reflection::{ImageShape, NumberClass};
use shaderlift_ir::interpreter::{Bits, Environment, Interpreter, Request, Trap};
use shaderlift_ir::{Immediate, Role, Space, System};

use super::*;

const PAGE_BYTES: usize = 4096;
/// The word at which the global data share starts. Tests use only what the page has room for.
pub(super) const GLOBAL_DATA: usize = 768;
/// Where the game has put the program.
pub(super) const CODE_ADDRESS: u64 = 0x20_0000_4000;

/// The first [`WORDS`] words each hold their number, and the descriptor table follows them.
#[derive(Clone)]
pub(super) struct Machine {
    pub user_words: [u32; 4],
    pub bytes: Vec<u8>,
    bindings: Bindings,
}

impl Machine {
    pub fn new() -> Self {
        let mut bytes: Vec<u8> = (0..WORDS as u32).flat_map(u32::to_le_bytes).collect();
        bytes.resize(PAGE_BYTES, 0);
        let user_words = [0, 1 | 4 << 16, WORDS as u32, 1 << 28 | 20 << 12 | 0xfac];
        Self { user_words, bytes, bindings: Bindings::default() }
    }

    /// Lifts the variant that this state calls for.
    pub fn variant(&self, program: &Program, mut options: Options) -> Module {
        loop {
            let mut translator = Translator::new();
            let lifted = translator.lift(program, &options).unwrap();
            let facts: Vec<_> = Binder::default().corrections(&lifted.reflection().unwrap(), self).collect();
            if facts.is_empty() {
                return lifted.module().clone();
            }
            assert!(!options.game.facts.contains(&facts[0]), "{facts:?} is ignored");
            options.game.facts.extend(facts);
        }
    }

    /// Runs a kernel, and returns the words from its results on.
    pub fn run(mut self, module: &Module) -> Vec<u32> {
        let reflection = shaderlift_passes::reflect(module, Isa::Rdna2, &options(32)).unwrap();
        let mut bindings = Bindings::default();
        Binder::default().bind(&reflection, &self, &mut bindings).unwrap();
        bindings.root.set_u64(root::WINDOW_START, BASE);
        bindings.root.set_u64(root::WINDOW_BYTES, self.bytes.len() as u64);
        bindings.root.set_u64(root::GLOBAL_DATA, BASE + 4 * GLOBAL_DATA as u64);
        bindings.root.set_u64(root::DESCRIPTOR_TABLE, BASE + 4 * WORDS as u64);
        self.bindings = bindings;
        Interpreter::new(module, 1 << 22).dispatch([1; 3], &mut self).unwrap();
        self.bytes[4 * RESULTS..].chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap())).collect()
    }

    /// The index of a byte in `bytes`, or `None` if it reads as 0 and takes no store.
    fn locate(&self, space: Space, address: u64) -> Option<usize> {
        let guest_address = match space {
            Space::Buffer(slot) => {
                let place = self.bindings.root.word(root::storage_offset(slot.into())).wrapping_add(address as u32);
                let binding = self.bindings.storage[usize::from(slot)].as_ref()?;
                Some(binding.start + u64::from(place)).filter(|address| binding.contains(address))?
            }
            Space::Bank(bank) => {
                let bound = self.bindings.constants.iter().find(|bound| bound.bank == u32::from(bank)).unwrap();
                assert!(address < bound.padded_bytes.into(), "a read at {address} leaves {bound:?}");
                Some(bound.address.unwrap() + address).filter(|_| address < bound.bytes.into())?
            }
            _ => address,
        };
        Some((guest_address - BASE) as usize)
    }
}

impl Guest for Machine {
    fn bank(&self, _: u32) -> &[u8] {
        &[]
    }

    fn user_words(&self) -> &[u32] {
        &self.user_words
    }

    fn code_address(&self) -> u64 {
        CODE_ADDRESS
    }

    fn word(&self, address: u64) -> u32 {
        let bytes = self.bytes.get(address.wrapping_sub(BASE) as usize..).and_then(<[u8]>::first_chunk);
        bytes.map_or(0, |bytes| u32::from_le_bytes(*bytes))
    }

    fn pool_from(&self, address: u64) -> Option<Range<u64>> {
        Some(BASE..BASE + self.bytes.len() as u64).filter(|pool| address < pool.end)
    }

    fn image_type(&self, _: &GuestImage) -> Option<(ImageShape, NumberClass)> {
        None
    }

    fn state(&self, _: AssumptionKind, _: u32) -> Option<u32> {
        None
    }
}

impl Environment for Machine {
    fn load(&mut self, space: Space, address: u64, bytes: &mut [u8]) -> Result<(), Trap> {
        for (address, byte) in (address..).zip(bytes) {
            *byte = match space {
                Space::Root => self.bindings.root.as_bytes()[address as usize],
                _ => self.locate(space, address).map_or(0, |index| self.bytes[index]),
            };
        }
        Ok(())
    }

    fn store(&mut self, space: Space, address: u64, bytes: &[u8]) -> Result<(), Trap> {
        for (address, &byte) in (address..).zip(bytes) {
            if let Some(index) = self.locate(space, address) {
                self.bytes[index] = byte;
            }
        }
        Ok(())
    }

    /// Besides the size of a bank, this gives texels. Each holds its image's index in the heap.
    fn answer(&mut self, request: &Request, results: &mut [Bits]) -> Result<(), Trap> {
        if let Immediate::System(System::BankSize(bank)) = request.function[request.value].immediate {
            let bound = self.bindings.constants.iter().find(|bound| bound.bank == u32::from(bank)).unwrap();
            request.lanes().for_each(|lane| results[lane] = bound.bytes.into());
            return Ok(());
        }
        let index = request.function.image_operands(request.value)[Role::Image].unwrap();
        request.lanes().for_each(|lane| results[lane] = request.bits(index, lane));
        Ok(())
    }
}
