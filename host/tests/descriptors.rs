//! RDNA2 descriptors: their fields, the paths to them, and the table in which shaders look them up.

use shaderlift_host::descriptors::table::DescriptorTable;
use shaderlift_host::descriptors::{Buffer, Fixed, Image, Sampler, Select, Wrap, number_class};
use shaderlift_host::reflection::{ImageShape, NumberClass, Source, SourceKind};

#[test]
fn a_path_is_followed_through_its_pointers() {
    let memory = |address: u64| match address {
        0x7_0000_1010 => 0x2000,
        0x7_0000_1014 => 9,
        _ => (address >> 32) as u32 + address as u32,
    };
    let follow = |kind, operands: &[u32]| Source::new(kind, operands).descriptor::<2>(&[5, 0x1000, 7], memory);
    assert_eq!(follow(SourceKind::Descriptor, &[2, 0]), Some([7, 0]));
    assert_eq!(follow(SourceKind::Descriptor, &[1, 2, 0x10, 0x20]), Some([0x2029, 0x202d]));
    assert_eq!(follow(SourceKind::ShortDescriptor, &[1, 1, 3, 8]), Some([0x100b, 0x100f]));
    assert_eq!(follow(SourceKind::ShortDescriptor, &[1, 1, 0xffff_0007, 0x10]), Some([0x2000, 9]));
    assert_eq!((follow(SourceKind::Descriptor, &[0, 6]), follow(SourceKind::Handle, &[])), (None, None));
}

#[test]
fn fields_that_span_two_words_are_whole() {
    let image = Image::decode(&[0x20, 1 | 60 << 20 | 3 << 30, 1 | 4 << 14, 9 << 28 | 0x32e, 0, 0, 0, 0]).unwrap();
    assert_eq!((image.address, image.size, image.shape), (0x100_0000_2000, [8, 5, 1], ImageShape::D2));
    assert_eq!(image.selects, [Select::Component(2), Select::Component(1), Select::Component(0), Select::One]);
    assert_eq!(
        (number_class(image.format), number_class(61), number_class(22)),
        (NumberClass::Unsigned, NumberClass::Signed, NumberClass::Float)
    );
    assert_eq!(Image::decode(&[0; 8]), None);

    let buffer = Buffer::decode(&[1, 2 | 16 << 16, 3, 77 << 12 | 3 << 28]);
    assert_eq!((buffer.address, buffer.stride, buffer.format, buffer.range_mode), (0x2_0000_0001, 16, 77, 3));
    let sampler = Sampler::decode(&[1 | 2 << 3, 0, 0x3f00 | 1 << 20, 0]);
    assert_eq!(
        (sampler.wrap, sampler.bias, sampler.magnifies_linearly),
        ([Wrap::Mirror, Wrap::Edge, Wrap::Repeat], Fixed(-256), true)
    );
}

#[test]
fn the_table_keeps_every_entry_and_an_empty_one_to_end_a_search() {
    let mut table = DescriptorTable::new();
    for index in 1..=64 {
        table.insert_sampler(&[index, 0, 0, 0], index);
    }
    table.insert_sampler(&[1, 0, 0, 0x3_0000], 1);
    let bytes = table.to_bytes();
    let mut indices: Vec<u8> = bytes.chunks(16).skip(1).map(|entry| entry[8]).collect();
    indices.sort_unstable();
    assert_eq!((bytes[0], indices), (127, [vec![0; 64], (1..=64).collect()].concat()));
}
