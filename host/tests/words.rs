//! Packed words.

use shaderlift_host::library::words::{max_packed_bytes, pack, unpack};

#[test]
fn any_bytes_come_back_and_a_cut_is_refused() {
    let edges = [0u32, 255, 256, 383, 384, 256, 511, 512, 0x7fff, 0x8000, 0xffff, 0x1_0000, 0x3f_01ff, 0x40_0001];
    let mut state = 1u32;
    let random = (0..300).map(|_| {
        state = state.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
        state >> (state >> 27)
    });
    let bytes: Vec<_> =
        edges.into_iter().chain([0x4_0200, u32::MAX]).chain(random).flat_map(u32::to_le_bytes).collect();
    for plain in (0..bytes.len()).map(|length| &bytes[..length]) {
        let mut packed = vec![0xaa; max_packed_bytes(plain.len())];
        let length = pack(plain, &mut packed);
        assert_eq!(unpack(&packed[..length], plain.len()).as_deref(), Some(plain));
        assert!(length == 0 || unpack(&packed[..length - 1], plain.len()).is_none());
    }
}
