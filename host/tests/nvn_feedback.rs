//! The transform feedback layout of an NVN control section.

use shaderlift_host::abi::row;
use shaderlift_host::nvn_feedback::{LayoutError, captured_words};

/// Returns a control section whose second buffer has these outputs, each a slot, a first component and a count.
fn control(stride: u8, outputs: &[[u8; 3]]) -> Vec<u8> {
    let mut control = vec![0; 0x880];
    control[0x6de] = stride;
    control[0x6e9] = outputs.len() as u8;
    for (index, output) in outputs.iter().enumerate() {
        for (table, &value) in [0x15c, 0x35c, 0x55c].into_iter().zip(output) {
            control[table + index] = value;
        }
    }
    control
}

#[test]
fn outputs_and_gaps_lie_one_after_another() {
    let words = captured_words(&control(24, &[[0x23, 1, 2], [0xfd, 0, 1], [0, 3, 1], [0x16, 0, 1]])).unwrap();
    let places: Vec<_> = words.iter().map(|word| (word.offset, word.row, word.word)).collect();
    assert_eq!(places, [(0, 3, 1), (4, 3, 2), (12, row::POSITION, 3), (16, row::CLIP_DISTANCES + 1, 1)]);
    assert!(words.iter().all(|word| (word.buffer, word.stride) == (1, 24)));
    assert_eq!(captured_words(&control(0, &[])), Ok(Vec::new()));
}

#[test]
fn a_layout_that_cannot_be_served_is_an_error() {
    assert_eq!(captured_words(&control(4, &[[0x20, 0, 2]])), Err(LayoutError::Damaged));
    assert_eq!(captured_words(&control(16, &[[1, 0, 4]])), Err(LayoutError::UnknownOutput(1)));
    assert_eq!(captured_words(&[0; 0x100]), Err(LayoutError::Damaged));
}
