//! The stored form of a reflection.

use shaderlift_host::reflection::*;

/// The tag of the section of constant slots.
const CONSTANTS: u32 = 4;

fn sample() -> Reflection {
    let mut reflection = Reflection::new(Stage::Fragment, Isa::Sm86);
    reflection.needs.features = Features::INT64 | Features::DEMOTE;
    let constants = reflection.constants.push_mut(ConstantSlot::default());
    constants.bank = 3;
    constants.extent = 0x1_0000;
    constants.indexed = true;
    reflection.samplers.push_mut(SamplerSlot::default()).source = Source::new(SourceKind::Handle, &[0, 1, 2, 0x20]);
    reflection.assumptions.push(Assumption::new(AssumptionKind::TargetClass, 1, 2));
    reflection.losses = vec![Loss::new(Some(8), "first"), Loss::new(None, "second")];
    reflection
}

#[test]
fn reads_back_what_it_wrote() {
    assert_eq!(Reflection::decode(&sample().to_bytes()), Ok(sample()));
}

/// Written by the first release. It must read the same for ever.
#[test]
fn reads_version_1() {
    assert_eq!(Reflection::decode(include_bytes!("reflection-1.bin")), Ok(sample()));
}

#[test]
fn skips_unknown_sections_and_longer_records() {
    let mut bytes = sample().to_bytes();
    let later = [999, 2, 4, 7, 7, CONSTANTS, 1, 48, 3, 0x1_0000, 1, 0, 0, 0, 0, 0, 0, 0, 0, 7];
    bytes.extend(later.iter().flat_map(|word| word.to_le_bytes()));
    assert_eq!(Reflection::decode(&bytes), Ok(sample()));
}

#[test]
fn damage_is_never_a_panic_and_a_cut_is_never_the_whole() {
    let bytes = sample().to_bytes();
    for at in 0..bytes.len() {
        assert_ne!(Reflection::decode(&bytes[..at]), Ok(sample()));
        let mut damaged = bytes.clone();
        damaged[at] ^= 0xff;
        let _ = Reflection::decode(&damaged);
    }
}
