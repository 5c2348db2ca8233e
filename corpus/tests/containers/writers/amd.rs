//! The PS5's shaders.

use super::Bytes;

/// The header of a wave32 compute shader whose groups are `width` threads wide.
pub fn agc_header(code: &[u8], width: usize) -> Vec<u8> {
    let header = Bytes::zeros(0x80).put(0, b"1234\x18").words(0x20, &[0x58, 0, 0x38]).words(0x40, &[0x80, code.len()]);
    header.put(0x5c, &[1]).words(0x70, &[0x8000, 0, 0x207, width]).0
}

/// That shader in an ELF file.
pub fn agc(code: &[u8], width: usize) -> Vec<u8> {
    in_elf(agc_header(code, width), code)
}

/// A half of this type, whose `VGT_SHADER_STAGES_EN` has these bits.
pub fn agc_half(code: &[u8], kind: u8, stages: usize) -> Vec<u8> {
    in_elf(Bytes(agc_header(code, 1)).put(0x5a, &[kind]).words(0x6c, &[stages]).0, code)
}

fn in_elf(header: Vec<u8>, code: &[u8]) -> Vec<u8> {
    let names = b"\0.shader_text\0.shader_header\0.shstrtab\0";
    let mut file = Bytes::zeros(64).put(0, b"\x7fELF\x02\x01\x01").put(16, &[2, 0, 224, 0, 1]);
    let mut table = vec![0; 64];
    for (name, kind, content) in [(1, 1, code), (14, 1, &header), (29, 3, names)] {
        table.extend(Bytes::zeros(64).words(0, &[name, kind]).words(0x18, &[file.place(content), 0, content.len()]).0);
    }
    let table = file.place(&table);
    file.words(0x28, &[table]).put(0x34, &[64, 0, 0, 0, 0, 0, 64, 0, 4, 0, 3, 0]).0
}
