//! What keeps the search out of data that is not damaged, and what the user can do about it.

use std::path::Path;

/// Why sound data was not searched. Its text is the reason that the user reads.
#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Obstacle {
    /// The field names what is encrypted, such as `pak index`.
    #[error("encrypted {0}")]
    Encrypted(&'static str),
    #[error("Oodle compression")]
    Oodle,
    #[error("Oodle shader group of unknown size")]
    ShaderGroupWithoutLibrary,
    #[error("unknown compression ({0})")]
    UnknownCompression(String),
    #[error("{format} of the unknown version {version}")]
    UnknownVersion { format: &'static str, version: u32 },
    #[error("pak with a frozen index")]
    FrozenIndex,
    #[error("Unity programs of an unknown layout (platform {0})")]
    UnknownUnityPrograms(u32),
    #[error("needs zstd dictionary {0}")]
    MissingDictionary(u32),
    /// The field names the file that should lie beside this one.
    #[error("needs the file {0} beside it")]
    MissingCompanion(String),
    /// The field names a format that is spread over several files.
    #[error("{0} inside another file")]
    NestedCompanion(&'static str),
    #[error("NVN control section whose code was not found")]
    UnpairedControl,
    #[error("AGC shader header whose code was not found")]
    UnpairedAgcHeader,
    #[error("DKSH header whose programs were not found")]
    UnreadableDksh,
}

impl Obstacle {
    pub fn missing_companion(path: &Path) -> Self {
        Self::MissingCompanion(path.file_name().unwrap_or_default().to_string_lossy().into_owned())
    }

    /// What the user can do.
    pub fn advice(&self) -> &'static str {
        match self {
            Self::Encrypted(_) => "shaderlift does not decrypt, so extract the game's files first",
            Self::Oodle => "name your own copy of the Oodle library with --oodle",
            Self::ShaderGroupWithoutLibrary => "add the .utoc file that holds its shader library to the inputs",
            Self::MissingDictionary(_) => "add the file that holds the dictionary to the inputs",
            Self::MissingCompanion(_) => "copy that file from the game too",
            Self::NestedCompanion(_) => "extract it, with the files that lie beside it",
            Self::UnknownCompression(_) | Self::UnknownVersion { .. } | Self::FrozenIndex => {
                "extract it with another tool, or name that tool with --unpacker"
            }
            Self::UnknownUnityPrograms(_) | Self::UnpairedControl | Self::UnpairedAgcHeader | Self::UnreadableDksh => {
                "its container is unknown, so unpack it with --unpacker, or capture its shaders in play"
            }
        }
    }
}
