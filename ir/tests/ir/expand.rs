//! The operations that the builder expands.

use shaderlift_ir::interpreter::{Environment, Interpreter, Trap};
use shaderlift_ir::{Builder, Comparison, Module, Space, Stage, Type};

/// Memory that holds two numbers, and counts the stores of `true`.
struct Operands([u32; 2], usize);

impl Environment for Operands {
    fn load(&mut self, _: Space, address: u64, bytes: &mut [u8]) -> Result<(), Trap> {
        bytes.copy_from_slice(&self.0[address as usize / 4].to_le_bytes());
        Ok(())
    }

    fn store(&mut self, _: Space, _: u64, bytes: &[u8]) -> Result<(), Trap> {
        self.1 += usize::from(bytes[0]);
        Ok(())
    }
}

#[test]
fn a_flushed_comparison_equals_one_of_flushed_operands() {
    let magnitudes = [0, 1, 0x7f_ffff, 0x80_0000, 0x3f80_0000, 0x7f80_0000, 0x7fc0_0000];
    let numbers = magnitudes.map(|bits: u32| [bits, bits | 1 << 31]).concat();
    for pair in numbers.iter().flat_map(|&first| numbers.iter().map(move |&second| [first, second])) {
        let b = Builder::new();
        let mut module = Module::new(Stage::Compute { size: [1; 3] }, 32);
        let forms = |at: u32| [b.read(Space::Root, Type::F32, 4 * at), b.constant(Type::F32, pair[at as usize].into())];
        for (first, second) in forms(0).into_iter().flat_map(|first| forms(1).map(|second| (first, second))) {
            for comparison in (0..16).map(Comparison::from_bits) {
                let wanted = b.fcompare(comparison, b.fflush(first), b.fflush(second));
                let agrees = b.not(b.xor(wanted, b.fcompare_flushed(comparison, first, second)));
                b.store(Space::Buffer(0), 0, b.bool_to_int(agrees));
            }
        }
        b.finish(&mut module.entry);
        let mut operands = Operands(pair, 0);
        Interpreter::new(&module, 10_000).dispatch([1; 3], &mut operands).unwrap();
        assert_eq!(operands.1, 4 * 16, "{pair:x?}");
    }
}
