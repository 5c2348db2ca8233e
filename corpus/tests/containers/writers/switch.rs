//! NVN shaders, their containers, and the Switch's executables.

use sha2::{Digest, Sha256};

use super::{Bytes, le, le64, lz4_block};

#[derive(Clone)]
pub struct Nvn {
    /// Which of a BNSH program's pointers leads to it.
    pub slot: usize,
    pub control: Vec<u8>,
    pub code: Vec<u8>,
}

impl Nvn {
    /// The run-time key, worked out from its description.
    pub fn key(&self) -> String {
        let mut prefix = self.control[..self.control.len().min(0x880)].to_vec();
        if prefix[4] == 0xc9 {
            prefix = Bytes(prefix[..0x48].to_vec()).words(0x30, &[0]).0;
        }
        hex::encode(&Sha256::digest([&*prefix, &self.code].concat())[..8])
    }

    pub fn control_first(&self) -> Vec<u8> {
        [&*self.control, &self.code].concat()
    }

    pub fn code_first(&self) -> Vec<u8> {
        [&*self.code, &self.control].concat()
    }
}

/// `stage` counts as a program header does, from 1 (vertex) to 5 (fragment). The constants are 0x100 of `mark + 1`.
pub fn nvn(stage: usize, mark: u8) -> Nvn {
    let code = Bytes::zeros(0x80).words(0, &[0x1234_5678]).words(0x30, &[stage << 10]);
    let code = code.put(0x80, &[mark; 0x80]).put(0x100, &[mark + 1; 0x100]).0;
    let control = Bytes::zeros(0x880).words(0, &[0x9876_1234, 1]).words(0x20, &[0x880]).words(0x700, &[0x100, 0x200]).0;
    Nvn { slot: stage - 1, control, code }
}

/// A kernel whose code area has no header: a bundle that exits, and constants.
pub fn nvn_compute(mark: u8) -> Nvn {
    let bundle = le64(&[0x001f_8000_fc00_07e0, 0x50b0_0000_0007_0f00, 0xe300_0000_0007_000f, 0xe240_0fff_ff87_000f]);
    let control = Bytes(nvn(1, 0).control).words(0x748, &[8, 8, 1]).0;
    Nvn { slot: 5, control, code: Bytes(bundle).put(0x100, &[mark; 0x100]).0 }
}

pub fn nvn2_compute(group: [usize; 3], mark: u8) -> Nvn {
    let control = Bytes::zeros(0xd8).words(0, &[0x9876_1234, 0xc9]).words(0x38, &[0x40, 0, 0x100, 0x100]);
    Nvn { slot: 5, control: control.put(0x56, &[5]).words(0x58, &group).0, code: vec![mark; 0x100] }
}

pub fn nvn2_vertex(mark: u8) -> Nvn {
    let control = Bytes::zeros(0xd8).words(0, &[0x9876_1234, 0xc9]).words(0x38, &[0x100, 0, 0x100, 0x100]).0;
    Nvn { slot: 0, control, code: Bytes::zeros(0x80).words(0, &[0x481]).put(0x80, &[mark; 0x80]).0 }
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

pub fn sead(first: &Nvn, second: &Nvn) -> Vec<u8> {
    let mut file = Bytes::zeros(16).put(16, &first.control);
    let offsets = [16, file.place(&second.control), file.place(&first.code), file.place(&second.code)];
    file.words(0, &offsets).0
}

/// An executable's image, in three segments of equal length. The read-only one has all control sections and then all
/// code areas, and only relocated records in the data join them.
pub fn image(shaders: &[Nvn], has_relr: bool) -> Vec<u8> {
    const TABLE: usize = 0x400;
    let segment = 0xb00 * shaders.len();
    let mut image = Bytes::zeros(segment).words(4, &[0x100]).put(0x100, b"MOD0").words(0x104, &[0x100]);
    let controls: Vec<_> = shaders.iter().map(|shader| image.place(&shader.control)).collect();
    let codes: Vec<_> = shaders.iter().map(|shader| image.place(&shader.code)).collect();
    let mut table = Vec::new();
    for (index, shader) in shaders.iter().enumerate() {
        let record = 2 * segment + 24 * index;
        image = image.words(record + 16, &[shader.code.len(), shader.control.len()]);
        if has_relr {
            image = image.put(record, &le64(&[codes[index], controls[index]]));
            // The first slot, and a bitmap of the one after it.
            table.extend(le64(&[record, 0b11]));
        } else {
            table.extend(le64(&[record, 0x403, codes[index], record + 8, 0x403, controls[index]]));
        }
    }
    let [address_tag, size_tag] = if has_relr { [36, 35] } else { [7, 8] };
    let dynamic = le64(&[address_tag, TABLE, size_tag, table.len(), 0, 0]);
    image.put(0x200, &dynamic).put(TABLE, &table).put(3 * segment - 1, &[0]).0
}

/// Cuts `image` into thirds. Each is hashed, and those with a bit in `compressed` are LZ4 blocks.
pub fn nso(image: &[u8], compressed: usize) -> Vec<u8> {
    let mut file = Bytes::zeros(0x100).put(0, b"NSO0").words(0xc, &[compressed | 0b111 << 3]);
    let third = image.len().div_ceil(3);
    for (index, segment) in image.chunks(third).enumerate() {
        let stored = if compressed >> index & 1 == 1 { lz4_block(segment) } else { segment.to_vec() };
        let at = file.place(&stored);
        file = file.words(0x10 + 16 * index, &[at, index * third, segment.len()]);
        file = file.words(0x60 + 4 * index, &[stored.len()]).put(0xa0 + 32 * index, &Sha256::digest(segment));
    }
    file.0
}

pub fn nro(image: &[u8]) -> Vec<u8> {
    Bytes(image.to_vec()).put(0x10, b"NRO0").words(0x18, &[image.len()]).0
}
