//! Packed instructions.

use shaderlift_host::library::instructions::{max_packed_bytes, pack, unpack};

fn packed(module: &[u8]) -> Option<Vec<u8>> {
    let mut packed = vec![0xaa; max_packed_bytes(module.len())];
    let length = pack(module, &mut packed)?;
    packed.truncate(length);
    Some(packed)
}

fn module_of(instructions: &[u32]) -> Vec<u8> {
    [0x0723_0203, 0x1_0600, 0, 99, 0].iter().chain(instructions).flat_map(|word| word.to_le_bytes()).collect()
}

/// Its heads outnumber the slots, and its operands lie at the edges of each form.
fn random_module(random: &mut fastrand::Rng) -> Vec<u8> {
    let edges = [0, 1, 127, 128, 129, 0x7fff, 0x8000, 0x8001, 0x8000_0000, u32::MAX];
    let opcodes = random.u32(1..400);
    let longest = random.u32(1..20);
    let mut words = Vec::new();
    for _ in 0..random.usize(..200) {
        let length = random.u32(1..=longest);
        words.push(length << 16 | random.u32(..opcodes));
        for _ in 1..length {
            words.push(if random.u8(..4) == 0 { random.u32(..) } else { random.choice(edges).unwrap() });
        }
    }
    module_of(&words)
}

#[test]
fn any_module_comes_back_and_a_cut_is_refused() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let module = random_module(&mut random);
        let packed = packed(&module).unwrap();
        assert_eq!(unpack(&packed, module.len()).as_ref(), Some(&module));
        assert_eq!(unpack(&packed[..random.usize(..packed.len())], module.len()), None);
        assert_eq!([module.len() - 4, module.len() + 4].map(|length| unpack(&packed, length)), [None, None]);
    }
}

#[test]
fn damaged_bytes_give_nothing_or_the_stated_length() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..2000 {
        let module = random_module(&mut random);
        let mut packed = packed(&module).unwrap();
        let at = random.usize(..packed.len());
        packed[at] = random.u8(..);
        let length = if random.bool() { module.len() } else { random.usize(..64) };
        assert!(unpack(&packed, length).is_none_or(|plain| plain.len() == length));
    }
}

#[test]
fn an_instruction_like_the_last_takes_a_byte_for_each_operand_that_differs() {
    let first = [0x5_0085, 6, 436, 433, 435];
    let second = [0x5_0085, 6, 437, 434, 435];
    let start = packed(&module_of(&first)).unwrap().len();
    assert_eq!(packed(&module_of(&[first, second].concat())).unwrap()[start + 1..], [0b00_01_01_00, 1, 1]);
}

#[test]
fn what_is_no_module_is_not_packed() {
    let whole = module_of(&[0x3_0047, 9, 42]);
    for length in (0..whole.len()).filter(|&length| length != 20) {
        assert_eq!(packed(&whole[..length]), None, "{length}");
    }
    assert_eq!(packed(&module_of(&[0x47])), None);
}
