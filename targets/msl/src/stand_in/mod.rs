//! Compiles emitted MSL, unchanged, with clang against a stand-in for Metal's standard library.
//!
//! clang checks types and address spaces but ignores Metal's attributes, so [`Signature`] reads and checks those.

mod hazards;
mod signature;

use std::path::{Path, PathBuf};
use std::process::Command;

pub use hazards::check_hazards;
pub use signature::{Field, Signature};

/// The stand-in's files, by the names under which they are included.
pub const HEADERS: [(&str, &str); 4] = [
    ("metal_stdlib", include_str!("metal_stdlib.h")),
    ("metal_mesh", include_str!("metal_mesh.h")),
    ("metal_texture", include_str!("metal_texture.h")),
    ("shaderlift_host", include_str!("host.h")),
];

/// Names the clang to use.
pub const CLANG_VARIABLE: &str = "SHADERLIFT_CLANG";
const CLANG_NAMES: [&str; 5] = ["clang++-19", "clang++-20", "clang++-21", "clang++-22", "clang++"];

/// A clang, and a folder that holds the stand-in.
#[derive(Debug)]
pub struct Clang {
    program: PathBuf,
    folder: tempfile::TempDir,
}

impl Clang {
    /// Finds a clang, and writes the stand-in to a temporary folder. An error says how to install one.
    pub fn find() -> Result<Self, String> {
        let named = std::env::var_os(CLANG_VARIABLE).map(PathBuf::from);
        let candidates = named.map_or_else(|| CLANG_NAMES.map(PathBuf::from).to_vec(), |named| vec![named]);
        let runs = |program: &PathBuf| {
            Command::new(program).arg("--version").output().is_ok_and(|output| output.status.success())
        };
        let program = candidates.into_iter().find(runs);
        let program = program
            .ok_or_else(|| format!("no clang++ was found; install clang 19 or later, or set {CLANG_VARIABLE}"))?;
        let unwritable = |why: std::io::Error| format!("the stand-in for Metal's library cannot be written: {why}");
        let folder = tempfile::tempdir().map_err(unwritable)?;
        for (name, text) in HEADERS {
            std::fs::write(folder.path().join(name), text).map_err(unwritable)?;
        }
        Ok(Self { program, folder })
    }

    /// Returns the compiler's path, or its name on the `PATH`.
    pub fn program(&self) -> &Path {
        &self.program
    }

    /// Returns a folder for further files, which is removed when this value is dropped.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Returns the command that compiles sources of a language version, as `Needs::metal_version` states it.
    pub fn command(&self, version: u32) -> Command {
        let mut command = Command::new(&self.program);
        command.args([
            "-x",
            "c++",
            "-std=c++17",
            "-nostdinc",
            "-fno-exceptions",
            "-fno-rtti",
            "-fno-color-diagnostics",
        ]);
        command.args(["-ffp-contract=off", "-fexcess-precision=16", "-flax-vector-conversions=none", "-w"]);
        command.arg(format!("-D__METAL_VERSION__={version}")).arg("-I").arg(self.folder());
        command
    }
}

/// Returns the line of a compiler's output that says what is wrong.
pub fn first_error(output: &[u8]) -> String {
    let text = String::from_utf8_lossy(output);
    text.lines()
        .find(|line| line.contains("error"))
        .or(text.lines().next())
        .unwrap_or("the compiler gave no reason")
        .to_owned()
}
