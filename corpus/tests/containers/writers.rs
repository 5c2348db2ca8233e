//! Writes each container as small as its format allows, from the formats' descriptions and not from our readers.

#[derive(Default, Clone)]
pub struct Bytes(pub Vec<u8>);

impl Bytes {
    pub fn zeros(length: usize) -> Self {
        Self(vec![0; length])
    }

    pub fn put(mut self, at: usize, bytes: &[u8]) -> Self {
        self.0.resize(self.0.len().max(at + bytes.len()), 0);
        self.0[at..at + bytes.len()].copy_from_slice(bytes);
        self
    }

    pub fn words(self, at: usize, words: &[usize]) -> Self {
        self.put(at, &le(words))
    }

    /// Appends at a multiple of 0x100 and returns where.
    pub fn place(&mut self, bytes: &[u8]) -> usize {
        let at = self.0.len().next_multiple_of(0x100);
        *self = std::mem::take(self).put(at, bytes);
        at
    }
}

pub fn le(words: &[usize]) -> Vec<u8> {
    words.iter().flat_map(|&word| (word as u32).to_le_bytes()).collect()
}

#[derive(Clone)]
pub struct Nvn {
    pub slot: usize,
    pub control: Vec<u8>,
    pub code: Vec<u8>,
}

/// `stage` counts as a program header does, from 1 (vertex) to 5 (fragment). The constants are 0x100 of `mark + 1`.
pub fn nvn(stage: usize, mark: u8) -> Nvn {
    let code = Bytes::zeros(0x80).words(0, &[0x1234_5678]).words(0x30, &[stage << 10]);
    let code = code.put(0x80, &[mark; 0x80]).put(0x100, &[mark + 1; 0x100]).0;
    let control = Bytes::zeros(0x880).words(0, &[0x9876_1234, 1]).words(0x20, &[0x880]).words(0x700, &[0x100, 0x200]).0;
    Nvn { slot: stage - 1, control, code }
}

pub fn nvn2_compute(group: [usize; 3], mark: u8) -> Nvn {
    let control = Bytes::zeros(0xd8).words(0, &[0x9876_1234, 0xc9]).words(0x38, &[0x40, 0, 0x100, 0x100]);
    Nvn { slot: 5, control: control.put(0x56, &[5]).words(0x58, &group).0, code: vec![mark; 0x100] }
}

pub fn bnsh(variations: &[&[Nvn]]) -> Vec<u8> {
    let mut file = Bytes::zeros(0x100 + 0x40 * variations.len()).put(0, b"BNSH").put(0x60, b"grsc");
    file = file.words(0x7c, &[variations.len(), 0x100]);
    for (index, stages) in variations.iter().enumerate() {
        let mut program = Bytes::zeros(0x50);
        for shader in *stages {
            let control = file.place(&shader.control);
            let code = file.place(&shader.code);
            let record = file.place(&le(&[0, 0, control, 0, code, 0, shader.code.len(), shader.control.len()]));
            program = program.words(8 + 8 * shader.slot, &[record]);
        }
        let program = file.place(&program.0);
        file = file.words(0x110 + 0x40 * index, &[program]);
    }
    file.0
}

pub fn glslc(shaders: &[Nvn], is_nvn2: bool) -> Vec<u8> {
    let (size_at, first, stride) = if is_nvn2 { (0x5c, 0xa8, 0x98) } else { (0x44, 0x90, 0x90) };
    let mut file = Bytes::zeros(first + stride * shaders.len()).words(0, &[0x1986_6891]);
    for (index, shader) in shaders.iter().enumerate() {
        let data = file.place(&shader.control);
        let code = file.place(&shader.code);
        let header = first + stride * index;
        file = file.words(header + 4, &[data]);
        file = file.words(header + 0x30, &[0, code - data, shader.code.len(), shader.control.len()]);
    }
    let size = file.0.len();
    file.words(0x30, &[if is_nvn2 { 0xc9 } else { 0 }]).words(size_at, &[size, 0, shaders.len()]).0
}

/// All the shaders share the first one's control section.
pub fn bahs(shaders: &[Nvn]) -> Vec<u8> {
    let mut file = Bytes::zeros(0x40 + 16 * shaders.len()).put(0, b"BAHS");
    let control = file.place(&shaders[0].control);
    let places: Vec<_> = shaders.iter().map(|shader| file.place(&shader.code)).collect();
    for (index, place) in places.iter().enumerate() {
        let entry = 0x40 + 16 * index;
        file = file.words(entry, &[place - places[0], 0, shaders[0].control.len(), control - entry]);
    }
    let length = file.0.len() - places[0];
    file.words(0x18, &[length, places[0]]).0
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
    let header =
        Bytes::zeros(0x20).put(0, b"SARC\x14\0\xff\xfe").put(0x14, b"SFAT\x0c\0").put(0x1a, &[members.len() as u8]);
    let mut file = Bytes([&header.0, &nodes, &b"SFNT\x08\0\0\0"[..], &names].concat());
    let start = file.place(&data.0);
    file.words(0xc, &[start]).0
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

pub fn zstd(plain: &[u8], dictionary: &[u8]) -> Vec<u8> {
    zstd::bulk::Compressor::with_dictionary(1, dictionary).unwrap().compress(plain).unwrap()
}

/// A wave32 compute shader whose groups are `width` threads wide.
pub fn agc(code: &[u8], width: usize) -> Vec<u8> {
    let header = Bytes::zeros(0x80).put(0, b"1234").words(0x20, &[0x58, 0, 0x38]).words(0x44, &[code.len()]);
    let header = header.put(0x5c, &[1]).words(0x70, &[0x8000, 0, 0x207, width]).0;
    let names = b"\0.shader_text\0.shader_header\0.shstrtab\0";
    let mut file = Bytes::zeros(64).put(0, b"\x7fELF\x02\x01\x01").put(16, &[2, 0, 224, 0, 1]);
    let mut table = vec![0; 64];
    for (name, kind, content) in [(1, 1, code), (14, 1, &header), (29, 3, names)] {
        table.extend(Bytes::zeros(64).words(0, &[name, kind]).words(0x18, &[file.place(content), 0, content.len()]).0);
    }
    let table = file.place(&table);
    file.words(0x28, &[table]).put(0x34, &[64, 0, 0, 0, 0, 0, 64, 0, 4, 0, 3, 0]).0
}

/// yuzu's number for a stage, and its code.
type YuzuStage<'a> = (usize, &'a [u8]);

/// A yuzu Vulkan cache. Each pipeline is a topology and its stages.
pub fn yuzu(pipelines: &[(usize, &[YuzuStage])]) -> Vec<u8> {
    let mut file = [&b"yuzucach"[..], &le(&[11])].concat();
    for &(topology, stages) in pipelines {
        file.extend(le(&[stages.len()]));
        for &(stage, code) in stages {
            file.extend(le(&[code.len(), 0, 1, 0, 0, 0, 2, 0, 0, 0, 16, 2, 0, 0, 0, 0, stage]));
            file.extend(code);
            // Handle 9 is a 3D texture, read from c2[0x20]; c1[4] is a jump target.
            file.extend(le(&[9, 4, 0x20, 2, 9, 4, 1, 0x48]));
            file.extend(match stage {
                5 => le(&[8, 4, 1, 256]),
                3 => vec![0; 0x70],
                _ => vec![0; 0x50],
            });
        }
        file.extend(if stages[0].0 == 5 { vec![0; 24] } else { Bytes::zeros(1032).words(48, &[topology << 24]).0 });
    }
    file
}

/// Ryujinx's four files, with a program of two stages and a compute program, each shader packed another way.
///
/// The second stage is Ryujinx's number for it, its code, and the word of bank 2 that holds an unsigned texture.
pub fn ryujinx(
    vertex: &[u8],
    (slot, second, word): (usize, &[u8], usize),
    compute: &[u8],
) -> [(&'static str, Vec<u8>); 4] {
    let stored = |bytes: &[u8]| [&[0], bytes].concat();
    // Both compressions can hold bytes as they are: a final stored block, and an uncompressed meta-block.
    let deflate = |bytes: &[u8]| [&[1, 1][..], &le(&[bytes.len() | !bytes.len() << 16]), bytes].concat();
    let brotli = |bytes: &[u8]| [&[2][..], &le(&[(bytes.len() - 1) << 4 | 1 << 20])[..3], bytes, &[3]].concat();

    let mut table = Bytes::zeros(32).put(0, b"TOCG").words(4, &[0x1_0001]).0;
    let mut data = Vec::new();
    for (code, packed) in [(vertex, brotli(vertex)), (second, deflate(second)), (compute, stored(compute))] {
        table.extend(le(&[data.len(), code.len(), 4, 0]));
        data.extend(le(&[0x48]).into_iter().chain(packed));
    }

    let state = Bytes::zeros(80).words(4, &[4]).put(36, &[0, 2]).put(70, &[1]).0;
    let texture =
        [&b"TEXK"[..], &le(&[12, slot - 1, word, usize::MAX]), b"TEXS", &le(&[12, 1, 4 << 7, 2 << 8])].concat();
    let graphics =
        [&le(&[2 | 1 << slot, 0, 1, 0])[..], &[0], b"GFXS", &le(&[80]), &state, &[0, 0, 1, 0], &texture].concat();
    let compute = [&le(&[0, 2, 0])[..], &[1], b"COMS", &le(&[20, 8, 4, 1, 16, 256]), &[0; 4]].concat();
    let programs = [brotli(&graphics), stored(&compute)];
    let offsets = Bytes::zeros(32).put(0, b"TOCS").words(4, &[0x1_0002]).words(32, &[0, 0, programs[0].len(), 0]).0;
    [("guest.toc", table), ("guest.data", data), ("shared.toc", offsets), ("shared.data", programs.concat())]
}
