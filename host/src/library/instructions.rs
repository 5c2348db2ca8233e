//! Packs a SPIR-V module, instruction by instruction. `docs/library.md` gives the format.
//!
//! An instruction is much like the last one with the same head, which is the word that holds its opcode and length. The
//! type is the same, and the ids are a little higher. So each operand is stored as its difference from that one's:
//!
//! ```text
//! %436 = OpFMul %6 %433 %435
//! %437 = OpFMul %6 %434 %435      the slot of OpFMul, a byte of forms, +1 for the result, +1 for the first factor
//! ```
//!
//! This needs no grammar and no search. Operands go four at a time, with no branch on their values.

const HEADER_BYTES: usize = 20;
const SLOTS: usize = 128;
/// Beside a slot's number, says that the slot's new head follows.
const NEW_HEAD: u8 = 0x80;

/// Four operands, which share one byte of forms.
type Group = [u32; 4];
const GROUP_BYTES: usize = size_of::<Group>();
/// The length of a payload in each form.
const PAYLOAD_BYTES: [u8; 4] = [0, 1, 2, 4];
/// A packed group takes at most 17 bytes. It is accessed through this many, so that no start below 16 needs a check.
const WINDOW_BYTES: usize = 19;

/// What is remembered of the last instruction that used a slot.
#[derive(Clone, Copy, Default)]
struct Slot {
    head: u32,
    /// A longer instruction goes round these.
    groups: [Group; 2],
}

/// The room that [`pack`] needs.
pub fn max_packed_bytes(plain_bytes: usize) -> usize {
    plain_bytes + plain_bytes / 2 + WINDOW_BYTES
}

/// Returns the packed length, or `None` unless `module` is a header and then whole instructions.
#[inline]
pub fn pack(module: &[u8], packed: &mut [u8]) -> Option<usize> {
    let (header, mut rest) = module.split_first_chunk::<HEADER_BYTES>()?;
    let room = packed.len();
    let (packed_header, mut out) = packed.split_first_chunk_mut()?;
    *packed_header = *header;
    let mut slots = [Slot::default(); SLOTS];
    let mut spare = [0; _];
    while let Some((head_bytes, after_head)) = rest.split_first_chunk() {
        rest = after_head;
        let head = u32::from_le_bytes(*head_bytes);
        let number = slot_for(head);
        let slot = &mut slots[usize::from(number)];
        let mut left = operand_count(head)?;
        // Three quarters of the instructions are short and have a known head. The general code would pack them alike.
        if slot.head == head
            && (1..=4).contains(&left)
            && let Some(operands) = rest.first_chunk()
            && out.len() > WINDOW_BYTES
        {
            out[0] = number;
            out = match small_step(operands, left, &mut slot.groups[0]) {
                Some(step) => {
                    out[1..3].copy_from_slice(&[1, step]);
                    &mut out[3..]
                }
                None => pack_group(operands, left, &mut slot.groups[0], &mut out[1..])?,
            };
            rest = &rest[4 * left..];
            continue;
        }

        if slot.head == head {
            *out.split_off_first_mut()? = number;
        } else {
            slot.head = head;
            *out.split_off_first_mut()? = number | NEW_HEAD;
            out.split_off_mut(..4)?.copy_from_slice(head_bytes);
        }
        let [mut last, mut other] = slot.groups.each_mut();
        while left > 4 {
            out = pack_group(rest.split_off(..GROUP_BYTES)?.first_chunk()?, 4, last, out)?;
            std::mem::swap(&mut last, &mut other);
            left -= 4;
        }
        if left > 0 {
            out = pack_group(padded(rest, &mut spare), left, last, out)?;
            rest = rest.get(4 * left..)?;
        }
    }
    rest.is_empty().then_some(room - out.len())
}

/// `None` unless `packed` is exactly a module of `plain_bytes`.
pub fn unpack(packed: &[u8], plain_bytes: usize) -> Option<Vec<u8>> {
    let (header, mut rest) = packed.split_first_chunk::<HEADER_BYTES>()?;
    // A whole group is written even where the instruction has fewer operands left.
    let mut module = vec![0; plain_bytes + GROUP_BYTES];
    *module.first_chunk_mut()? = *header;
    let mut length = HEADER_BYTES;
    let mut slots = [Slot::default(); SLOTS];
    let mut spare = [0; _];
    while let Some(&number) = rest.split_off_first() {
        let slot = &mut slots[usize::from(number & !NEW_HEAD)];
        if number & NEW_HEAD != 0 {
            slot.head = u32::from_le_bytes(*rest.first_chunk()?);
            rest = &rest[4..];
        }
        *module[length..].first_chunk_mut()? = slot.head.to_le_bytes();
        length += 4;

        let mut left = operand_count(slot.head)?;
        let mut turn = 0;
        while left > 0 {
            let count = left.min(4);
            let group = &mut slot.groups[turn];
            rest = rest.get(unpack_group(padded(rest, &mut spare), group)..)?;
            let out: &mut [u8; GROUP_BYTES] = module[length..].first_chunk_mut()?;
            each_of_four(|at| put_word(out, 4 * at, group[at]));
            length += 4 * count;
            left -= count;
            turn ^= 1;
        }
    }
    module.truncate(plain_bytes);
    (length == plain_bytes).then_some(module)
}

/// Any choice would unpack. This multiplicative hash seldom gives two common heads one slot.
fn slot_for(head: u32) -> u8 {
    (head.wrapping_mul(0x9e37_79b1) >> (u32::BITS - SLOTS.ilog2())) as u8
}

/// `None` for a head that states a length of 0.
fn operand_count(head: u32) -> Option<usize> {
    (head as usize >> 16).checked_sub(1)
}

/// If two operands differ from `last` only by a small rise of the first, as decorations do, takes that step and returns it.
#[inline(always)]
fn small_step(operands: &[u8; GROUP_BYTES], count: usize, last: &mut Group) -> Option<u8> {
    if count != 2 || word_at(operands, 4) != last[1] {
        return None;
    }
    let step @ 1..0x80 = word_at(operands, 0).wrapping_sub(last[0]) else { return None };
    last[0] = word_at(operands, 0);
    Some(step as u8)
}

/// Packs the first `count` of `operands` against `last`, which they replace. Returns the rest of `out`.
#[inline(always)]
fn pack_group<'a>(
    operands: &[u8; GROUP_BYTES],
    count: usize,
    last: &mut Group,
    out: &'a mut [u8],
) -> Option<&'a mut [u8]> {
    static PRESENT: [Group; 5] = [[0; 4], [!0, 0, 0, 0], [!0, !0, 0, 0], [!0, !0, !0, 0], [!0; 4]];
    let differences = each_of_four(|at| word_at(operands, 4 * at).wrapping_sub(last[at]) & PRESENT[count][at]);
    *last = each_of_four(|at| last[at].wrapping_add(differences[at]));
    let (forms, payload_bytes) = shortest_forms(differences);
    let window: &mut [u8; WINDOW_BYTES] = out.first_chunk_mut()?;
    window[0] = forms;
    let starts = LAYOUTS[usize::from(forms)].starts();
    // Only the low bytes of each stay, since the next payload overwrites the others.
    each_of_four(|at| put_word(window, starts[at], differences[at]));
    out.get_mut(1 + payload_bytes..)
}

/// Adds the differences that `packed` starts with to `last`. Returns their packed length.
#[inline]
fn unpack_group(packed: &[u8; WINDOW_BYTES], last: &mut Group) -> usize {
    let layout = &LAYOUTS[usize::from(packed[0])];
    let starts = layout.starts();
    let payloads = each_of_four(|at| word_at(packed, starts[at]));
    *last = each_of_four(|at| {
        let mask = layout.masks[at];
        let sign = mask ^ mask >> 1;
        last[at].wrapping_add(((payloads[at] & mask) ^ sign).wrapping_sub(sign))
    });
    layout.bytes.into()
}

/// Returns the byte of forms, and the length of the payloads.
///
/// Both are fields of one sum of words, and each condition is a mask. So the four operands take the same
/// steps, which compile to vector instructions.
#[inline(always)]
fn shortest_forms(differences: Group) -> (u8, usize) {
    let terms = each_of_four(|at| {
        let difference = differences[at] as i32;
        let magnitude = difference ^ difference >> 31;
        let exceeds = |limit: i32| limit.wrapping_sub(magnitude) >> 31;
        let is_nonzero = exceeds(0) | difference >> 31;
        let term = |form: usize| i32::from(PAYLOAD_BYTES[form]) << 8 | (form as i32) << (2 * at);
        let step_to = |form: usize| term(form - 1) ^ term(form);
        (is_nonzero & step_to(1)) ^ (exceeds(0x7f) & step_to(2)) ^ (exceeds(0x7fff) & step_to(3))
    });
    let sum: i32 = terms.into_iter().sum();
    (sum as u8, sum as usize >> 8)
}

/// Where the payloads of a packed group lie.
#[derive(Clone, Copy)]
struct Layout {
    /// The bits of each payload.
    masks: Group,
    starts: [u8; 4],
    /// The length of the packed group.
    bytes: u8,
}

impl Layout {
    /// The remainder changes no value. It tells the compiler that each payload lies within the window.
    #[inline]
    fn starts(&self) -> [usize; 4] {
        let start = |at: usize| usize::from(self.starts[at]) % 16;
        [1, start(1), start(2), start(3)]
    }
}

/// The layout for each byte of forms.
static LAYOUTS: [Layout; 256] = {
    let mut table = [Layout { masks: [0; 4], starts: [0; 4], bytes: 1 }; 256];
    let mut step = 0;
    while step < 4 * 256 {
        let forms = step / 4;
        let at = step % 4;
        let bytes = PAYLOAD_BYTES[forms >> (2 * at) & 3];
        table[forms].masks[at] = u32::MAX.unbounded_shr(u32::BITS - 8 * bytes as u32);
        table[forms].starts[at] = table[forms].bytes;
        table[forms].bytes += bytes;
        step += 1;
    }
    table
};

/// The first bytes of a slice. One that is too short is copied to `spare`, whose other bytes follow it.
#[inline]
fn padded<'a, const N: usize>(bytes: &'a [u8], spare: &'a mut [u8; N]) -> &'a [u8; N] {
    bytes.first_chunk().unwrap_or_else(|| {
        spare[..bytes.len()].copy_from_slice(bytes);
        spare
    })
}

/// As `array::from_fn`, which is left as a call for each element in a build without link-time optimisation.
#[inline(always)]
fn each_of_four<T>(mut make: impl FnMut(usize) -> T) -> [T; 4] {
    [make(0), make(1), make(2), make(3)]
}

#[inline]
fn word_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]])
}

#[inline]
fn put_word(bytes: &mut [u8], at: usize, word: u32) {
    bytes[at..at + 4].copy_from_slice(&word.to_le_bytes());
}
