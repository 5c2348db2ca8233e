//! Compressed streams and zip archives.

use std::io::Write;

use crate::support::*;
use crate::writers::*;

type Compressor = fn(&[u8]) -> Vec<u8>;

const CODECS: [(&str, Compressor); 5] =
    [("zlib", zlib), ("gzip", gzip), ("LZ4", lz4_frame), ("zstd", |plain| zstd(plain, &[])), ("Yaz0", yaz0)];

fn zstd_with(parameter: zstd::zstd_safe::CParameter, dictionary: &[u8], plain: &[u8]) -> Vec<u8> {
    let mut encoder = zstd::Encoder::with_dictionary(Vec::new(), 1, dictionary).unwrap();
    encoder.set_parameter(parameter).unwrap();
    encoder.include_checksum(true).unwrap();
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_stream_is_found_at_any_offset_and_the_search_goes_on_after_it() {
    for (name, compress) in CODECS {
        let file = [&noise(0x1235, 1), &compress(&pair()), DKSH].concat();
        let outcome = search_one(&file).clean();
        let inner = format!("a#{name}@0x1235#BNSH#var0");
        assert_eq!(outcome.sources(), [&inner, &inner, &format!("a#DKSH@{:#x}", file.len() - DKSH.len())]);
        search_one(compress(&pair())).holds(&shaders::<2>());
    }
}

#[test]
fn wrappers_nest_and_dictionaries_come_from_other_files() {
    let inner = yaz0(&sarc(&[("deep.bfsha", &[&[0x55; 0x30][..], &pair()].concat())]));
    let outer = zstd(&sarc(&[("noise", b"BNSH SARC Yaz0"), ("inner.szs", &inner)]), DICTIONARY);
    let dictionaries = zstd(&sarc(&[("pack.zsdic", DICTIONARY)]), &[]);
    let outcome = search(&[("a", &outer), ("z", &dictionaries)]).holds(&shaders::<2>());
    assert_eq!(outcome.sources(), ["a#zstd#SARC#inner.szs#Yaz0#SARC#deep.bfsha#BNSH@0x30#var0"; 2]);
    assert_eq!(search_one(&outer).unsearched(), ["a#zstd: needs zstd dictionary 7"]);
}

#[test]
fn a_shader_may_span_frames_with_skippable_ones_between() {
    let file = pair();
    let (first, second) = file.split_at(0x500);
    let skippable = [le(&[0x184d_2a53, DKSH.len()]), DKSH.to_vec()].concat();
    search_one([gzip(first), gzip(second)].concat()).holds(&shaders::<2>());
    search_one([le(&[file.len()]), lz4_frame(first), lz4_frame(second)].concat()).holds(&shaders::<2>());

    let outcome = search_one([le(&[file.len()]), zstd(first, &[]), skippable, zstd(second, &[])].concat()).clean();
    assert_eq!(outcome.keys()[..2], keys(&shaders::<2>()));
    assert!(outcome.sources()[2].starts_with("a#DKSH@"), "a skippable frame is searched too");
}

#[test]
fn zstd_frames_may_have_a_long_window_or_name_no_dictionary() {
    use zstd::zstd_safe::CParameter;
    search_one([vec![0; 64], zstd_with(CParameter::WindowLog(28), &[], &pair())].concat()).holds(&shaders::<2>());

    // The content must draw on the dictionary, or the frame would unpack without it.
    let fragments = &DICTIONARY[8..offset_of(DICTIONARY, b"DKSH")];
    let anonymous = zstd_with(CParameter::DictIdFlag(false), DICTIONARY, &[fragments, &pair()].concat());
    assert_eq!(search_one(&anonymous).problem_sources(), ["a#zstd"]);
    search(&[("a", &anonymous[..]), ("dictionary", DICTIONARY)]).holds(&shaders::<2>());
}

#[test]
fn a_frame_in_the_middle_of_a_file_that_cannot_be_unpacked_is_named() {
    let checked = zstd_with(zstd::zstd_safe::CParameter::ChecksumFlag(true), &[], &pair());
    let last_byte = |frame: &[u8]| frame.len() - 1..frame.len();
    let outcome = search(&[
        ("corrupt", [vec![0; 64], corrupt(checked.clone(), 20..40), vec![0; 64]].concat()),
        ("cut", [&[0; 64], &checked[..30]].concat()),
        ("dictionary", [vec![0; 64], zstd(&pair(), DICTIONARY)].concat()),
        ("gzip", [vec![0; 64], corrupt(gzip(&pair()), last_byte(&gzip(&pair())))].concat()),
        ("zlib", [vec![0; 64], corrupt(zlib(&pair()), last_byte(&zlib(&pair())))].concat()),
    ]);
    assert_eq!(outcome.problem_sources(), ["corrupt#zstd@0x40", "cut#zstd@0x40", "gzip#gzip@0x40", "zlib#zlib@0x40"]);
    assert_eq!(outcome.unsearched(), ["dictionary#zstd@0x40: needs zstd dictionary 7"]);
    assert_eq!(outcome.keys(), [""; 0], "what fails its checksum may be wrong anywhere");
}

#[test]
fn what_came_before_a_cut_is_searched() {
    let plain = [pair(), noise(0x5_0000, 1)].concat();
    for (name, compress) in CODECS {
        let file = compress(&plain);
        let outcome = search_one(&file[..file.len() - 0x1000]);
        assert_eq!(outcome.problems(), [format!("a#{name}: it is cut short")]);
        assert_eq!(outcome.keys(), keys(&shaders::<2>()), "{name}");
    }
    let frame = lz4_frame(&pair());
    assert_eq!(search_one(&frame[..frame.len() - 4]).problems(), ["a#LZ4: it is cut short"], "between two blocks");
}

#[test]
fn chance_headers_are_passed_over_in_silence() {
    let magics: [&[u8]; 8] = [
        b"x\x9c",
        b"x\x01",
        b"\x1f\x8b\x08\0",
        b"Yaz0",
        b"NSO0",
        b"UnityFS\0",
        b"PK\x03\x04\xff",
        b"\x04\x22\x4d\x18\xff",
    ];
    let mut file = vec![1];
    for (seed, magic) in (0..400).zip(magics.iter().cycle()) {
        file.extend([magic, &noise(0x400, seed)[..]].concat());
    }
    search_one(file).holds(&[]);
}

/// The first output is dropped as it passes, and the second is too long to be kept in memory.
#[test]
fn a_shader_is_found_however_late_in_a_long_stream_it_comes() {
    for length in [5 << 20, 70 << 20] {
        let outcome = search_one(zstd(&[vec![0; length], pair()].concat(), &[])).holds(&shaders::<2>());
        assert_eq!(outcome.sources()[0], format!("a#zstd#BNSH@{length:#x}#var0"));
    }
}

#[test]
fn a_format_that_is_known_by_its_edges_is_found_inside_a_stream() {
    let [shader] = shaders();
    let pak = Pak::new(11, "Oodle").of(&[("Filler", &[0; 5 << 20]), ("Shader", &shader.control_first())]);
    search_with(&with_oodle(), &[("a", zstd(&pak, &[]))]).holds(&[shader]);
}

#[test]
fn a_zip_is_read_by_its_directory_and_else_by_its_local_headers() {
    let [first, second] = shaders();
    let file = zip(&[("deflated", 0, 8, &first.control_first()), ("stored", 0, 0, &second.control_first())]);
    let row = [first, second];
    assert_eq!(search_one(&file).holds(&row).sources(), ["a#zip#deflated#NVN", "a#zip#stored#NVN"]);
    search_one([noise(9, 1), file.clone()].concat()).holds(&row);

    let without_directory = search_one(&file[..file.len() - 30]);
    assert_eq!(without_directory.keys(), keys(&row));
    assert_eq!(without_directory.problem_sources(), ["a#zip"]);
}

#[test]
fn a_zip_member_that_cannot_be_read_costs_itself() {
    let members = [("bad", 0, 8, DKSH), ("bzip2", 0, 12, &[1; 9]), ("locked", 1, 0, &[2; 20]), ("good", 0, 8, DKSH)];
    let outcome = search_one(corrupt(zip(&members), 0x100..0x101));
    assert_eq!(outcome.sources(), ["a#zip#good"]);
    assert_eq!(outcome.problem_sources(), ["a#zip#bad"]);
    let unsearched = ["a#zip#bzip2: unknown compression (zip method 12)", "a#zip#locked: encrypted zip member"];
    assert_eq!(outcome.unsearched(), unsearched);
}

/// Bytes that hold nothing, and that deflate packs with Huffman codes of their own.
fn text(length: usize) -> Vec<u8> {
    noise(length, 1).into_iter().map(|byte| b'a' + byte % 16).collect()
}

#[test]
fn a_damaged_stream_in_the_middle_of_a_file_is_named_whatever_it_holds() {
    for (name, compress) in &CODECS[..2] {
        let late_shader = compress(&[&text(0x4000), DKSH].concat());
        let with_wrong_end = |stream: Vec<u8>| corrupt(stream.clone(), stream.len() - 1..stream.len());
        let short = compress(&[&DKSH[..0x100], &text(0x80)].concat());
        assert!(short.len() < 256, "it must end within the trial");
        for stream in [late_shader[..0x800].to_vec(), with_wrong_end(compress(DKSH)), with_wrong_end(short)] {
            let outcome = search_one([vec![0; 64], stream].concat());
            assert_eq!(outcome.problem_sources(), [format!("a#{name}@0x40")]);
            assert_eq!(outcome.keys(), [""; 0]);
        }
    }
    let stream = yaz0(&[DKSH, &text(0x4000), DKSH].concat());
    let outcome = search_one([&[0; 64], &stream[..0x2000]].concat());
    assert_eq!(outcome.problems(), ["a#Yaz0@0x40: it is cut short"]);
}

#[test]
fn the_chunks_of_a_png_are_no_damaged_stream() {
    let pixels = zlib(&text(0x4000));
    for tag in [&b"IDAT"[..], b"fdAT\0\0\0\x01"] {
        let chunks = pixels.chunks(0x800).flat_map(|chunk| [&[0, 0, 8, 0], tag, chunk, &[0xcc; 4]].concat());
        search_one(chunks.collect::<Vec<_>>()).holds(&[]);
    }
}

#[test]
fn a_stored_zip_member_that_fails_its_checksum_costs_itself() {
    let file = zip(&[("bad", 0, 0, DKSH), ("good", 0, 0, DKSH)]);
    for damaged_at in [0, DKSH.len() - 1].map(|at| offset_of(&file, DKSH) + at) {
        let outcome = search_one(corrupt(file.clone(), damaged_at..damaged_at + 1));
        assert_eq!(outcome.sources(), ["a#zip#good"]);
        assert_eq!(outcome.problems(), ["a#zip#bad: its checksum is wrong"]);
    }
}

#[test]
fn what_fonts_and_programs_have_by_chance_is_passed_over() {
    // The header of a stored zlib block, which here copies others like it.
    let coordinates = [&b"\x78\x01\x79\x01\xac\xfe\x53"[..], &text(0x1000)].concat().repeat(16);
    let comparison = Bytes::zeros(64).put(0, b"PK\x03\x04\x0f\x84\x7d\x01").0;
    search_one([vec![0; 64], coordinates, comparison].concat()).holds(&[]);
}
