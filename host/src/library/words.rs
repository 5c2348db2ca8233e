//! Packs 32-bit words into one, two or four bytes each. `docs/library.md` gives the format.
//!
//! A reflection is mostly small numbers, and too short for a compressor that searches to find much. Format 1 stores
//! SPIR-V in this way too, and the forms for ids and for the heads of instructions come from that.

use std::hint::select_unpredictable as select;

const SMALL: u32 = 0;
const NEAR: u32 = 1;
const HALF: u32 = 2;
// The fourth form is the whole word.

/// Four words follow one byte of their forms.
const MAX_GROUP_BYTES: usize = 17;
/// In a half word, marks an instruction's head: six bits of length above nine of opcode.
const HEAD: u32 = 0x8000;

/// The room that [`pack`] needs.
pub fn max_packed_bytes(plain_bytes: usize) -> usize {
    plain_bytes.div_ceil(16) * MAX_GROUP_BYTES
}

/// Returns the packed length. `plain` is padded with zeros to whole groups.
pub fn pack(plain: &[u8], packed: &mut [u8]) -> usize {
    // Three loops over a short run, so that the compiler can vectorise the middle one, which has most of the work.
    const RUN_WORDS: usize = 64;
    let mut length = 0;
    let mut base = 0;
    for run in plain.chunks(4 * RUN_WORDS) {
        let mut last;
        let padded: &[[u8; 4]; RUN_WORDS] = match run.as_chunks().0.try_into() {
            Ok(whole) => whole,
            Err(_) => {
                last = [[0; 4]; RUN_WORDS];
                last.as_flattened_mut()[..run.len()].copy_from_slice(run);
                &last
            }
        };

        let mut bases = [0; RUN_WORDS];
        for at in 0..RUN_WORDS {
            bases[at] = base;
            base = next_base(base, u32::from_le_bytes(padded[at]));
        }

        let mut forms = [0; RUN_WORDS];
        let mut payloads = [0; RUN_WORDS];
        for at in 0..RUN_WORDS {
            (forms[at], payloads[at]) = shortest_form(u32::from_le_bytes(padded[at]), bases[at]);
        }

        let groups = forms.as_chunks::<4>().0.iter().zip(payloads.as_chunks::<4>().0);
        for (forms, payloads) in groups.take(run.len().div_ceil(16)) {
            let out = &mut packed[length..][..MAX_GROUP_BYTES];
            out[0] = (forms[0] | forms[1] << 2 | forms[2] << 4 | forms[3] << 6) as u8;
            let ends = PAYLOAD_ENDS[usize::from(out[0])].map(usize::from);
            for (at, payload) in [1, ends[0], ends[1], ends[2]].into_iter().zip(payloads) {
                out[at..at + 4].copy_from_slice(&payload.to_le_bytes());
            }
            length += ends[3];
        }
    }
    length
}

/// `None` unless `packed` is exactly `plain_bytes` of words.
pub fn unpack(mut packed: &[u8], plain_bytes: usize) -> Option<Vec<u8>> {
    let mut plain = Vec::with_capacity(plain_bytes.next_multiple_of(16));
    let mut base = 0u32;
    while plain.len() < plain_bytes {
        let forms = u32::from(*packed.split_off_first()?);
        for form in [0, 2, 4, 6].map(|shift| forms >> shift & 3) {
            let bytes = packed.split_off(..payload_bytes(form))?;
            let payload = bytes.iter().rev().fold(0, |payload, &byte| payload << 8 | u32::from(byte));
            let word = match form {
                NEAR => base.wrapping_add_signed((payload as i8).into()),
                HALF if payload & HEAD != 0 => (payload >> 9 & 0x3f) << 16 | payload & 0x1ff,
                _ => payload,
            };
            plain.extend_from_slice(&word.to_le_bytes());
            base = next_base(base, word);
        }
    }
    plain.truncate(plain_bytes);
    packed.is_empty().then_some(plain)
}

#[inline]
fn shortest_form(word: u32, base: u32) -> (u32, u32) {
    // All ones or all zeros. Sums of these cost a vector unit far less than choices do.
    let mask = |holds: bool| u32::from(holds).wrapping_neg();
    let is_half = mask(word >> 15 == 0);
    let is_head = mask(word & !0x3f_01ff == 0);
    let past_small = !mask(word >> 8 == 0);
    let past_near = past_small & !mask(word.wrapping_sub(base).wrapping_add(128) >> 8 == 0);
    let past_half = past_near & !(is_half | is_head);
    let form = SMALL.wrapping_sub(past_small).wrapping_sub(past_near).wrapping_sub(past_half);
    // Only the low bytes of a payload are kept.
    let head = (HEAD | word >> 7 & 0x7e00) & is_head & !is_half & past_near;
    (form, (word | head).wrapping_sub(base & past_small & !past_near))
}

const fn payload_bytes(form: u32) -> usize {
    match form & 3 {
        SMALL | NEAR => 1,
        HALF => 2,
        _ => 4,
    }
}

/// For each byte of forms, where in its group each payload ends.
const PAYLOAD_ENDS: [[u8; 4]; 256] = {
    let mut table = [[0; 4]; 256];
    let mut at = 0;
    while at < 4 * 256 {
        let forms = at / 4;
        let index = at % 4;
        let start = if index == 0 { 1 } else { table[forms][index - 1] };
        table[forms][index] = start + payload_bytes(forms as u32 >> (2 * index)) as u8;
        at += 1;
    }
    table
};

/// The base is the last word that looks like an id.
#[inline]
fn next_base(base: u32, word: u32) -> u32 {
    select((256..0x1_0000).contains(&word), word, base)
}
