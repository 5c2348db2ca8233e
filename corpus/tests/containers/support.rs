//! Runs a search on files that a test has made.

use std::fs;
use std::sync::Arc;

use shaderlift_compiler::Program;
use shaderlift_corpus::containers::{self, Found, Oodle, SearchOptions, SearchResult, UserTools};

use crate::writers::{Nvn, bnsh, nvn};

pub const DICTIONARY: &[u8] = include_bytes!("zstd.dictionary");
pub const KERNEL: &[u8] = include_bytes!("kernel.hsaco");
pub const DKSH: &[u8] = include_bytes!("../../../sample/maxwell/arrays.comp.dksh");

pub struct Outcome(pub SearchResult<Found>);

impl Outcome {
    pub fn sources(&self) -> Vec<&str> {
        sources(&self.0.shaders)
    }

    pub fn keys(&self) -> Vec<String> {
        self.0.shaders.iter().map(|found| found.key.to_string()).collect()
    }

    pub fn pairs(&self) -> Vec<[String; 2]> {
        self.0.pairs.iter().map(|(producer, consumer)| [producer.to_string(), consumer.to_string()]).collect()
    }

    pub fn problems(&self) -> Vec<String> {
        self.0.problems.iter().map(ToString::to_string).collect()
    }

    pub fn problem_sources(&self) -> Vec<&str> {
        self.0.problems.iter().map(|problem| problem.source.as_str()).collect()
    }

    /// Each as `source: reason`.
    pub fn unsearched(&self) -> Vec<String> {
        self.0.coverage.unsearched.iter().map(|entry| format!("{}: {}", entry.source, entry.reason)).collect()
    }

    /// Asserts that nothing was damaged or left unsearched.
    #[track_caller]
    pub fn clean(self) -> Self {
        assert_eq!([self.problems(), self.unsearched()].concat(), [""; 0]);
        self
    }

    /// Asserts that just these shaders were found, in this order, and that there was nothing else to say.
    #[track_caller]
    pub fn holds(self, shaders: &[Nvn]) -> Self {
        let outcome = self.clean();
        assert_eq!(outcome.keys(), keys(shaders), "{:?}", outcome.sources());
        outcome
    }
}

pub fn search(files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Outcome {
    search_with(&SearchOptions::default(), files)
}

pub fn search_one(file: impl AsRef<[u8]>) -> Outcome {
    search(&[("a", file)])
}

pub fn search_with(options: &SearchOptions, files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name.as_ref());
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    Outcome(containers::search(&[folder.path().into()], options, Some).unwrap())
}

/// Undoes `writers::mock_oodle`.
#[derive(Debug)]
struct MockOodle;

impl Oodle for MockOodle {
    fn decompress(&self, packed: &[u8], unpacked: &mut [u8]) -> bool {
        for (plain, hidden) in unpacked.iter_mut().zip(&packed[2..]) {
            *plain = hidden ^ 0x5a;
        }
        packed.len() == unpacked.len() + 2
    }

    fn identity(&self) -> u128 {
        1
    }
}

pub fn with_oodle() -> SearchOptions {
    let tools = UserTools { oodle: Some(Arc::new(MockOodle)), unpackers: Vec::new() };
    SearchOptions { tools, ..SearchOptions::default() }
}

pub fn sources(found: &[Found]) -> Vec<&str> {
    found.iter().map(|found| found.source.as_str()).collect()
}

pub fn keys(shaders: &[Nvn]) -> Vec<String> {
    shaders.iter().map(Nvn::key).collect()
}

pub fn program(found: &Found) -> Program {
    found.readable().unwrap().program().unwrap()
}

/// Distinct shaders, vertex and fragment in turn. All have the same lengths, which is the hard case for pairing.
pub fn shaders<const N: usize>() -> [Nvn; N] {
    std::array::from_fn(|index| nvn(if index % 2 == 0 { 1 } else { 5 }, 10 + 2 * index as u8))
}

/// A BNSH file of `shaders::<2>()`.
pub fn pair() -> Vec<u8> {
    bnsh(&[&shaders::<2>()])
}

/// Flips every bit of some bytes.
pub fn corrupt(mut file: Vec<u8>, range: std::ops::Range<usize>) -> Vec<u8> {
    for byte in &mut file[range] {
        *byte = !*byte;
    }
    file
}

pub fn offset_of(file: &[u8], part: &[u8]) -> usize {
    file.windows(part.len()).position(|window| window == part).unwrap()
}
