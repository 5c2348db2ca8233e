//! Compressors, and the archives that belong to no engine.

use std::io::Write;

use flate2::Compression;
use flate2::write::{DeflateEncoder, GzEncoder, ZlibEncoder};

use super::{Bytes, le};

pub fn zlib(plain: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

pub fn gzip(plain: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(plain: &[u8], dictionary: &[u8]) -> Vec<u8> {
    zstd::bulk::Compressor::with_dictionary(1, dictionary).unwrap().compress(plain).unwrap()
}

pub fn lz4_block(plain: &[u8]) -> Vec<u8> {
    lz4_flex::block::compress(plain)
}

pub fn lz4_frame(plain: &[u8]) -> Vec<u8> {
    let info = lz4_flex::frame::FrameInfo::new().block_mode(lz4_flex::frame::BlockMode::Linked);
    let info = info.block_size(lz4_flex::frame::BlockSize::Max64KB);
    let mut encoder = lz4_flex::frame::FrameEncoder::with_frame_info(info, Vec::new());
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

/// As Unity stores it: the properties, the dictionary's size, and a stream with no end marker.
pub fn lzma(plain: &[u8]) -> Vec<u8> {
    let options = lzma_rust2::LzmaOptions::with_preset(0);
    let header = [&[options.get_props()][..], &options.dict_size.to_le_bytes()].concat();
    let mut encoder = lzma_rust2::LzmaWriter::new_no_header(header, &options, false).unwrap();
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

/// Not Oodle, but a stream with its header that hides its bytes. The tests' stand-in decoder undoes it.
pub fn mock_oodle(plain: &[u8]) -> Vec<u8> {
    [0x8c, 0x0a].into_iter().chain(plain.iter().map(|byte| byte ^ 0x5a)).collect()
}

/// Compresses by the name that Unreal gives a method. Any other name stores.
pub fn pack(method: &str, plain: &[u8]) -> Vec<u8> {
    match method {
        "Zlib" => zlib(plain),
        "Gzip" => gzip(plain),
        "Zstd" => zstd(plain, &[]),
        "LZ4" => lz4_block(plain),
        "Oodle" => mock_oodle(plain),
        _ => plain.to_vec(),
    }
}

/// Runs of one byte become copies that overlap themselves, in both the short and the long form.
pub fn yaz0(plain: &[u8]) -> Vec<u8> {
    let mut items = Vec::new();
    for run in plain.chunk_by(|a, b| a == b).flat_map(|run| run.chunks(0x112)) {
        items.push(vec![run[0]]);
        match run.len() - 1 {
            rest @ 0..3 => items.extend(vec![vec![run[0]]; rest]),
            rest @ 3..0x12 => items.push(vec![(rest as u8 - 2) << 4, 0]),
            rest => items.push(vec![0, 0, (rest - 0x12) as u8]),
        }
    }
    let mut file = Bytes::zeros(16).put(0, b"Yaz0").put(4, &(plain.len() as u32).to_be_bytes()).0;
    for group in items.chunks(8) {
        file.push(group.iter().zip(0..).map(|(item, bit)| u8::from(item.len() == 1) << (7 - bit)).sum());
        file.extend(group.concat());
    }
    file
}

pub fn sarc(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut nodes = Vec::new();
    let mut names = Vec::new();
    let mut data = Bytes::default();
    for (name, content) in members {
        let begin = data.place(content);
        nodes.extend(le(&[0, 1 << 24 | (names.len() / 4), begin, begin + content.len()]));
        names.extend(name.bytes());
        names.resize((names.len() + 1).next_multiple_of(4), 0);
    }
    let header = Bytes::zeros(0x20).put(0, b"SARC\x14\0\xff\xfe").put(0x14, b"SFAT\x0c\0");
    let header = header.put(0x1a, &(members.len() as u16).to_le_bytes());
    let mut file = Bytes([&header.0, &nodes, &b"SFNT\x08\0\0\0"[..], &names].concat());
    let start = file.place(&data.0);
    file.words(0xc, &[start]).0
}

/// A member is a name, its flags, its method and its content. Only method 8 compresses.
pub fn zip(members: &[(&str, usize, usize, &[u8])]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut directory = Vec::new();
    for &(name, flags, method, plain) in members {
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(plain).unwrap();
        let data = if method == 8 { encoder.finish().unwrap() } else { plain.to_vec() };
        let mut crc = flate2::Crc::new();
        crc.update(plain);
        let fields = le(&[flags | method << 16, 0x21 << 16, crc.sum() as usize, data.len(), plain.len(), name.len()]);
        directory
            .extend([b"PK\x01\x02\x14\0\x14\0", &fields[..], &[0; 10], &le(&[file.len()]), name.as_bytes()].concat());
        file.extend([b"PK\x03\x04\x14\0", &fields[..], name.as_bytes(), &data].concat());
    }
    let end = le(&[0, members.len() * 0x1_0001, directory.len(), file.len()]);
    [&file, &directory, &b"PK\x05\x06"[..], &end, &[0, 0]].concat()
}
