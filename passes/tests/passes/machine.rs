//! A host for the interpreter, with sparse memory in every space.

use std::collections::HashMap;

use shaderlift_ir::interpreter::{Bits, Environment, Interpreter, Request, Schedule, Trap};
use shaderlift_ir::{Immediate, Module, Op, Space, System, verify};

#[derive(Default, Clone)]
pub struct Machine {
    pub bytes: HashMap<(Space, u64), u8>,
    /// Flat memory at these host addresses.
    pub blocks: Vec<(u64, Vec<u8>)>,
    pub bank_size: u32,
    pub host_loads: usize,
}

impl Machine {
    pub fn write(&mut self, space: Space, address: u64, bytes: &[u8]) {
        self.store(space, address, bytes).unwrap();
    }

    pub fn words(&mut self, space: Space, address: u64, count: u64) -> Vec<u32> {
        let word = |index| {
            let mut bytes = [0; 4];
            self.load(space, address + 4 * index, &mut bytes).unwrap();
            u32::from_le_bytes(bytes)
        };
        (0..count).map(word).collect()
    }

    pub fn run(&mut self, module: &Module) -> &mut Self {
        self.run_as(module, Schedule::Warps(module.lanes))
    }

    pub fn run_as(&mut self, module: &Module, schedule: Schedule) -> &mut Self {
        verify(module).unwrap_or_else(|error| panic!("{error}\n{module}"));
        Interpreter::new(module, 10_000_000)
            .scheduled(schedule)
            .dispatch([1; 3], self)
            .unwrap_or_else(|trap| panic!("{trap}\n{module}"));
        self
    }

    /// A host access must lie in one allocation.
    fn block(&mut self, address: u64, size: usize) -> Result<&mut [u8], Trap> {
        let mut inside = self
            .blocks
            .iter_mut()
            .filter_map(|(start, bytes)| bytes.get_mut(address.checked_sub(*start)? as usize..)?.get_mut(..size));
        inside.next().ok_or(Trap::BadAddress { space: Space::Host, address })
    }
}

impl Environment for Machine {
    fn load(&mut self, space: Space, address: u64, bytes: &mut [u8]) -> Result<(), Trap> {
        if space == Space::Host {
            self.host_loads += 1;
            bytes.copy_from_slice(self.block(address, bytes.len())?);
            return Ok(());
        }
        for (at, byte) in (address..).zip(bytes) {
            *byte = self.bytes.get(&(space, at)).copied().unwrap_or(0);
        }
        Ok(())
    }

    fn store(&mut self, space: Space, address: u64, bytes: &[u8]) -> Result<(), Trap> {
        match space {
            Space::Host => self.block(address, bytes.len())?.copy_from_slice(bytes),
            _ => self.bytes.extend((address..).zip(bytes).map(|(at, &byte)| ((space, at), byte))),
        }
        Ok(())
    }

    fn answer(&mut self, request: &Request, results: &mut [Bits]) -> Result<(), Trap> {
        assert!(matches!(request.function[request.value].immediate, Immediate::System(System::BankSize(_))));
        results.fill(self.bank_size.into());
        Ok(())
    }
}

/// A module of this stage (in the text form's words) whose entry is `body`.
pub fn module(stage: &str, body: &str) -> Module {
    let text =
        format!("(stage: {stage}, lanes: 32, shared_bytes: 1024, local_bytes: 64)\nentry {{\n{body}\nreturn\n}}");
    text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"))
}

pub fn kernel(threads: u32, body: &str) -> Module {
    module(&format!("Compute(size: ({threads}, 1, 1))"), body)
}

pub fn count(module: &Module, op: Op) -> usize {
    module.entry.body().iter().filter(|&&value| module.entry[value].op == op).count()
}

pub fn le(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
