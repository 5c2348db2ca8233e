//! One of several builds that share a game between them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use shaderlift_host::library::Key;

/// Shard K of N, written `K/N` with K from 1. Shaders are dealt out by key, so shards need not talk to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    number: u32,
    count: u32,
}

impl Shard {
    pub(crate) const WHOLE: Self = Self { number: 1, count: 1 };

    pub(crate) fn number(self) -> u32 {
        self.number
    }

    pub(crate) fn count(self) -> u32 {
        self.count
    }

    /// Whether the shader with this key falls to this shard.
    pub fn holds(self, key: Key) -> bool {
        key.0 % u64::from(self.count) == u64::from(self.number - 1)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "a shard is K/N, with K from 1 to N";
        let (number, count) = text.split_once('/').ok_or(FORM)?;
        let number = number.trim().parse().map_err(|_| FORM)?;
        let count = count.trim().parse().map_err(|_| FORM)?;
        if (1..=count).contains(&number) { Ok(Self { number, count }) } else { Err(FORM) }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.number, self.count)
    }
}

impl TryFrom<String> for Shard {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}
