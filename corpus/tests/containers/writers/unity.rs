//! Unity's bundles, serialized files and Shader objects.

use super::{Bytes, Nvn, le, le64, lz4_block, lzma};

fn pad(bytes: &mut Vec<u8>, alignment: usize) {
    bytes.resize(bytes.len().next_multiple_of(alignment), 0);
}

fn be32(value: usize) -> [u8; 4] {
    (value as u32).to_be_bytes()
}

fn be64(value: usize) -> [u8; 8] {
    (value as u64).to_be_bytes()
}

fn compress(method: usize, plain: &[u8]) -> Vec<u8> {
    match method {
        1 => lzma(plain),
        2 | 3 => lz4_block(plain),
        _ => plain.to_vec(),
    }
}

#[derive(Clone, Copy)]
pub struct Bundle {
    pub format: usize,
    pub release: &'static str,
    /// The header's, with the directory's method in the low bits.
    pub flags: usize,
    pub block_method: usize,
    pub block_bytes: usize,
}

impl Bundle {
    pub const USUAL: Self =
        Self { format: 8, release: "2022.3.17f1", flags: 0x243, block_method: 3, block_bytes: 0x800 };

    pub fn of(self, nodes: &[(&str, &[u8])]) -> Vec<u8> {
        let joined: Vec<u8> = nodes.iter().flat_map(|(_, content)| content.iter().copied()).collect();
        let mut directory = [&[0; 16][..], &be32(joined.len().div_ceil(self.block_bytes))].concat();
        let mut blocks = Vec::new();
        for plain in joined.chunks(self.block_bytes) {
            let block = compress(self.block_method, plain);
            directory.extend([&be32(plain.len())[..], &be32(block.len()), &[0, self.block_method as u8]].concat());
            blocks.extend(block);
        }
        directory.extend(be32(nodes.len()));
        let mut offset = 0;
        for (name, content) in nodes {
            directory.extend([&be64(offset)[..], &be64(content.len()), &be32(4), name.as_bytes(), &[0]].concat());
            offset += content.len();
        }
        let stored = compress(self.flags & 0x3f, &directory);

        let mut file = [b"UnityFS\0", &be32(self.format)[..], b"5.x.x\0", self.release.as_bytes(), &[0]].concat();
        let length_at = file.len();
        file.extend([&be64(0)[..], &be32(stored.len()), &be32(directory.len()), &be32(self.flags)].concat());
        if self.format >= 7 || self.release.starts_with("2019.4.3") {
            pad(&mut file, 16);
        }
        let is_at_end = self.flags & 0x80 != 0;
        if !is_at_end {
            file.extend(&stored);
        }
        if self.flags & 0x200 != 0 {
            pad(&mut file, 16);
        }
        file.extend(blocks);
        if is_at_end {
            file.extend(&stored);
        }
        let length = be64(file.len());
        Bytes(file).put(length_at, &length).0
    }
}

/// An object is its class and its bytes. Objects get the IDs from 1 on.
pub fn serialized(version: usize, has_trees: bool, objects: &[(usize, &[u8])]) -> Vec<u8> {
    let header_bytes = if version >= 22 { 48 } else { 20 };
    let mut file = [&vec![0; header_bytes][..], b"2021.3.25f1\0", &le(&[38]), &[has_trees.into()]].concat();
    file.extend(le(&[objects.len()]));
    for &(class, _) in objects {
        file.extend([&le(&[class])[..], &[0, 0xff, 0xff], &vec![0xab; if class == 114 { 32 } else { 16 }]].concat());
        if has_trees {
            file.extend([le(&[2, 5]), vec![1; 2 * if version >= 19 { 32 } else { 24 } + 5]].concat());
            file.extend(if version >= 21 { le(&[1, 0]) } else { Vec::new() });
        }
    }
    file.extend(le(&[objects.len()]));
    let mut data = Bytes::default();
    for (index, (_, content)) in objects.iter().enumerate() {
        pad(&mut file, 4);
        let start = data.place(content);
        file.extend(le64(&[index + 1]));
        file.extend(if version >= 22 { le64(&[start]) } else { le(&[start]) });
        file.extend(le(&[content.len(), index]));
    }

    let metadata_bytes = file.len() - header_bytes;
    let mut file = Bytes(file).put(8, &be32(version));
    let data_at = file.place(&data.0);
    let length = file.0.len();
    if version >= 22 {
        file.put(20, &be32(metadata_bytes)).put(24, &be64(length)).put(32, &be64(data_at)).0
    } else {
        file.put(0, &be32(metadata_bytes)).put(4, &be32(length)).put(12, &be32(data_at)).0
    }
}

/// The code of a Switch program from 2019.3: a table of stages, and each stage's two parts.
pub fn switch_program(stages: &[Nvn]) -> Vec<u8> {
    let mut code = Bytes::zeros(0x60).words(0x18, &[usize::MAX; 6]);
    for shader in stages {
        let column = 4 * [0, 3, 4, 2, 1, 5][shader.slot];
        let at = code.0.len();
        code = code.put(at, &shader.control_first()).words(0x18 + column, &[at - 0x60]);
        code = code.words(0x30 + column, &[shader.control.len()]).words(0x48 + column, &[shader.code.len()]);
    }
    code.0
}

/// The code of a Switch program before 2019.3.
pub fn early_switch_program(shader: &Nvn) -> Vec<u8> {
    [le(&[0, 0, shader.control.len(), shader.code.len()]), shader.control_first()].concat()
}

/// A Shader object with one platform. From the `date` of 2019.3, each program gets a segment of its own.
pub fn shader_object(date: usize, platform: usize, programs: &[Vec<u8>]) -> Vec<u8> {
    let is_nested = date >= 201_806_140;
    let keywords = [&le(&[1, 3])[..], b"FOG\0"].concat();
    let keywords = keywords.repeat(if (201_806_140..202_012_090).contains(&date) { 2 } else { 1 });
    let mut table = le(&[programs.len()]);
    let mut rest = Vec::new();
    for code in programs {
        let mut entry = [&le(&[date, 26, 0, 0, 0, 0])[..], &keywords, &le(&[code.len()]), code].concat();
        pad(&mut entry, 4);
        if is_nested {
            table.extend(le(&[0, entry.len(), rest.len() + 1]));
        } else {
            table.extend(le(&[4 + 8 * programs.len() + rest.iter().map(Vec::len).sum::<usize>(), entry.len()]));
        }
        rest.push(entry);
    }
    let mut segments = [vec![table], rest].concat();
    if !is_nested {
        segments = vec![segments.concat()];
    }

    let mut blob = Vec::new();
    let mut rows = [(); 3].map(|()| if is_nested { vec![1, segments.len()] } else { vec![1] });
    for segment in &segments {
        let block = lz4_block(segment);
        for (row, value) in rows.iter_mut().zip([blob.len(), block.len(), segment.len()]) {
            row.push(value);
        }
        blob.extend(block);
    }
    // The parsed form starts with what looks like the tables of a blob of two bytes.
    let parsed_form = le(&[1, 4, 1, 0, 1, 2, 1, 2, 2, 0, 7, 1, 1, 1, 0]);
    let mut object = [parsed_form, le(&[1, platform]), le(&rows.concat()), le(&[blob.len()]), blob].concat();
    pad(&mut object, 4);
    object.extend(le(&[1, 0, 0, 0]));
    object
}
