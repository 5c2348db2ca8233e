//! The guest code as text, which the targets put into their output for debuggers.

/// One shader's disassembly, indexed by guest offset.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// The shader's key.
    pub name: String,
    /// A line for each instruction, which starts with its offset in hex.
    pub text: String,
    /// Each line's guest offset, and where in the text it starts. In order.
    lines: Vec<(u32, usize)>,
}

impl Listing {
    /// Indexes `text`, whose lines are in the order of their offsets.
    pub fn new(name: String, text: String) -> Self {
        let mut start = 0;
        let lines = text.split_inclusive('\n').map(|line| {
            let digits = line.split(|it: char| !it.is_ascii_hexdigit()).next().unwrap_or_default();
            start += line.len();
            (u32::from_str_radix(digits, 16).unwrap_or(0), start - line.len())
        });
        Self { lines: lines.collect(), name, text }
    }

    /// The number, from 1, and the text of the line for a guest offset.
    pub fn line(&self, offset: u32) -> Option<(u32, &str)> {
        let index = self.lines.binary_search_by_key(&offset, |line| line.0).ok()?;
        Some((index as u32 + 1, self.text[self.lines[index].1..].lines().next()?))
    }
}
