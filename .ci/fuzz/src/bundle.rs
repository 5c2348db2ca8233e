//! Several parts in one input, with a mark between them, so that a part can grow without a length to correct.

const MARK: &[u8; 8] = b"\n--part\n";

pub fn join(parts: &[&[u8]]) -> Vec<u8> {
    parts.join(&MARK[..])
}

/// Parts that the input lacks are empty, and the last has all the rest.
pub fn split<const N: usize>(mut input: &[u8]) -> [&[u8]; N] {
    std::array::from_fn(|index| {
        let end = (index + 1 < N).then(|| input.windows(MARK.len()).position(|window| window == MARK)).flatten();
        let part;
        (part, input) = end.map_or((input, &[][..]), |end| (&input[..end], &input[end + MARK.len()..]));
        part
    })
}
