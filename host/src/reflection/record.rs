//! Declares each stored type once, so that its Rust form and its stored words cannot drift apart.

/// A value that is stored as a fixed number of little-endian 32-bit words.
pub(super) trait Words: Sized {
    const COUNT: usize;

    fn write(&self, out: &mut Vec<u8>);

    /// `None` for a number that this release does not know.
    fn read(words: &mut WordReader<'_>) -> Option<Self>;
}

/// Reads one record. Words past its end are 0, which is how a field added later reads in an older record.
pub(super) struct WordReader<'a>(pub &'a [u8]);

impl WordReader<'_> {
    pub fn word(&mut self) -> u32 {
        let Some((word, rest)) = self.0.split_first_chunk() else { return 0 };
        self.0 = rest;
        u32::from_le_bytes(*word)
    }
}

impl Words for u32 {
    const COUNT: usize = 1;

    fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.to_le_bytes());
    }

    fn read(words: &mut WordReader<'_>) -> Option<Self> {
        Some(words.word())
    }
}

impl Words for bool {
    const COUNT: usize = 1;

    fn write(&self, out: &mut Vec<u8>) {
        u32::from(*self).write(out);
    }

    fn read(words: &mut WordReader<'_>) -> Option<Self> {
        Some(words.word() != 0)
    }
}

impl<const N: usize> Words for [u32; N] {
    const COUNT: usize = N;

    fn write(&self, out: &mut Vec<u8>) {
        for word in self {
            word.write(out);
        }
    }

    fn read(words: &mut WordReader<'_>) -> Option<Self> {
        Some(std::array::from_fn(|_| words.word()))
    }
}

/// A struct whose fields are stored in order. New fields go at the end, and must mean "as before" at 0.
macro_rules! record {
    ($(#[$meta:meta])* pub struct $name:ident { $($(#[$field_meta:meta])* pub $field:ident: $type:ty,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize))]
        #[non_exhaustive]
        pub struct $name { $($(#[$field_meta])* pub $field: $type,)* }

        impl $crate::reflection::record::Words for $name {
            const COUNT: usize = 0 $(+ <$type as $crate::reflection::record::Words>::COUNT)*;

            fn write(&self, out: &mut Vec<u8>) {
                $($crate::reflection::record::Words::write(&self.$field, out);)*
            }

            fn read(words: &mut $crate::reflection::record::WordReader<'_>) -> Option<Self> {
                Some(Self { $($field: $crate::reflection::record::Words::read(words)?,)* })
            }
        }
    };
}

/// An enum with a stored number and a name for each variant. The first variant is the default.
macro_rules! numbered {
    ($(#[$meta:meta])* pub enum $name:ident {
        $($(#[$variant_meta:meta])* $variant:ident = $number:literal $text:literal,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_meta])* #[cfg_attr(feature = "serde", serde(rename = $text))] $variant = $number,)*
        }

        impl $name {
            /// Every variant, in the order of their declaration.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The name in JSON, profiles and tables.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            /// The variant with this name.
            pub fn from_name(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|variant| variant.name() == name)
            }

            /// The variant that is stored as this number.
            pub const fn from_number(number: u32) -> Option<Self> {
                match number { $($number => Some(Self::$variant),)* _ => None }
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self::ALL[0]
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(self.name())
            }
        }

        impl $crate::reflection::record::Words for $name {
            const COUNT: usize = 1;

            fn write(&self, out: &mut Vec<u8>) {
                $crate::reflection::record::Words::write(&(*self as u32), out);
            }

            fn read(words: &mut $crate::reflection::record::WordReader<'_>) -> Option<Self> {
                Self::from_number(words.word())
            }
        }
    };
}

/// A set of flags, stored as two words. Unknown bits are kept, so a host never overlooks a need that it cannot name.
macro_rules! flags {
    ($(#[$meta:meta])* pub struct $name:ident { $($(#[doc = $doc:literal])* $flag:ident = $bit:literal,)* }) => {
        bitflags::bitflags! {
            $(#[$meta])*
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct $name: u64 { $($(#[doc = $doc])* const $flag = 1 << $bit;)* }
        }

        impl $name {
            /// The lower-case name of each flag that is set.
            pub fn names(self) -> impl Iterator<Item = String> {
                self.iter_names().map(|(name, _)| name.to_ascii_lowercase())
            }
        }

        #[cfg(feature = "serde")]
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_seq(self.names())
            }
        }

        impl $crate::reflection::record::Words for $name {
            const COUNT: usize = 2;

            fn write(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.bits().to_le_bytes());
            }

            fn read(words: &mut $crate::reflection::record::WordReader<'_>) -> Option<Self> {
                Some(Self::from_bits_retain(u64::from(words.word()) | u64::from(words.word()) << 32))
            }
        }
    };
}

pub(super) use {flags, numbered, record};
