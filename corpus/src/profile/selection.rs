//! The shaders that an override names: by key, by the start of a key, or by a range of keys.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Bound, Range, RangeInclusive};

use shaderlift_host::library::Key;

/// The first digits of a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Prefix {
    digits: u32,
    value: u64,
}

impl Prefix {
    /// Reads 1 to 16 hex digits.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
        if digits.len() > 16 || digits.starts_with('+') {
            return None;
        }
        let value = u64::from_str_radix(digits, 16).ok()?;
        Some(Self { digits: digits.len() as u32, value })
    }

    /// The keys that begin so.
    pub fn keys(self) -> RangeInclusive<Key> {
        let free_bits = 64 - 4 * self.digits;
        Key(self.value << free_bits)..=Key(self.value << free_bits | ((1 << free_bits) - 1))
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:01$x}", self.value, self.digits as usize)
    }
}

/// A run of keys. Wider ones sort first, so that narrower ones are applied over them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Selection {
    width: Reverse<u64>,
    first: u64,
}

impl Selection {
    /// Reads a prefix, or two with a dash between them, which the reader has made an underscore.
    pub fn parse(text: &str) -> Option<Self> {
        let (first, last) = text.split_once('_').or(text.split_once("..")).unwrap_or((text, text));
        let Key(first) = *Prefix::parse(first)?.keys().start();
        let Key(last) = *Prefix::parse(last)?.keys().end();
        Some(Self { width: Reverse(last.checked_sub(first)?), first })
    }

    /// Whether it names any of `keys`, which are in order.
    pub fn names_any(self, keys: &[Key]) -> bool {
        !self.places_among(keys).is_empty()
    }

    /// The indices of those of `keys` that it names. They are in order.
    pub fn places_among(self, keys: &[Key]) -> Range<usize> {
        keys.partition_point(|key| key.0 < self.first)..keys.partition_point(|key| key.0 <= self.last())
    }

    fn last(self) -> u64 {
        self.first + self.width.0
    }
}

impl fmt::Display for Selection {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let free_digits = (self.first.trailing_zeros().min(self.last().trailing_ones()) / 4).min(15);
        let [first, last] =
            [self.first, self.last()].map(|key| Prefix { digits: 16 - free_digits, value: key >> (4 * free_digits) });
        if first == last { write!(out, "{first}") } else { write!(out, "{first}-{last}") }
    }
}

/// What the selections that hold `key` map to, widest first. It costs a search for each width in use.
pub(super) fn holding<T>(selections: &BTreeMap<Selection, T>, Key(key): Key) -> impl Iterator<Item = &T> {
    let narrower = |&width: &Reverse<u64>| {
        let last_of_width = Selection { width, first: u64::MAX };
        selections.range((Bound::Excluded(last_of_width), Bound::Unbounded)).next().map(|(next, _)| next.width)
    };
    let widths = std::iter::successors(selections.keys().next().map(|widest| widest.width), narrower);
    widths.flat_map(move |width| {
        let [earliest, latest] = [key.saturating_sub(width.0), key].map(|first| Selection { width, first });
        selections.range(earliest..=latest).map(|(_, value)| value)
    })
}
