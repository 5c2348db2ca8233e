//! Bytes and addresses, which a case writes in hexadecimal.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Bytes(#[serde(with = "hex")] pub Vec<u8>);

impl Bytes {
    pub fn of_words(words: impl IntoIterator<Item = u32>) -> Self {
        Self(words.into_iter().flat_map(u32::to_le_bytes).collect())
    }
}

impl std::ops::Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Address(pub u64);

impl TryFrom<String> for Address {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let address = text.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
        address.filter(|address| address >> 48 == 0).map(Self).ok_or("expected a 48-bit address such as 0x500000000")
    }
}

impl From<Address> for String {
    fn from(Address(address): Address) -> Self {
        format!("{address:#x}")
    }
}
