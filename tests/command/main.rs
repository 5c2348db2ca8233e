//! The `shaderlift` command, driven as a user drives it.

mod archiving;
mod baselines;
mod building;
mod damage;
mod formats;
mod help;
mod hosts;
#[cfg(target_os = "linux")]
mod limits;
mod merging;
#[cfg(unix)]
mod mishaps;
mod ownership;
mod patches;
mod raw_keys;
mod report;
mod requests;
#[cfg(unix)]
mod searching;
mod translating;
mod verifying;

use std::borrow::BorrowMut;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/sample/maxwell");
const FORMATS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/formats");

/// A scratch folder that commands run in.
struct Desk(tempfile::TempDir);

struct Ended {
    status: i32,
    out: String,
    notes: String,
}

impl Desk {
    /// With a copy of the sample corpus in `game`, and of the stored formats in `formats`.
    fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        for (from, to) in [(SAMPLE, "game"), (FORMATS, "formats")] {
            fs::create_dir(desk.path(to)).unwrap();
            for file in fs::read_dir(from).unwrap().map(Result::unwrap) {
                fs::copy(file.path(), desk.path(to).join(file.file_name())).unwrap();
            }
        }
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    /// The names in a folder, sorted.
    fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The key of a shader of the sample, such as `discard.frag`.
    fn key(&self, name: &str) -> String {
        self.run(&format!("scan game/{name}.dksh --json")).json()["shaders"][0]["key"].as_str().unwrap().into()
    }

    /// Writes a small kernel of so many threads as raw code, under a key of the test's choice.
    fn add_raw(&self, stem: &str, key: &str, threads: u32) {
        let sidecar = serde_json::json!({
            "isa": "sm53", "stage": "compute", "abi": "nvn", "local": [threads, 1, 1], "extracted": {"key": key},
        });
        fs::create_dir_all(self.path(stem).parent().unwrap()).unwrap();
        self.write(&format!("{stem}.bin"), include_bytes!("../cases/steps/programs/put.bin"));
        self.write(&format!("{stem}.json"), sidecar.to_string());
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_shaderlift"));
        command.args(line.split_whitespace()).current_dir(self.0.path());
        command
    }

    fn run(&self, line: &str) -> Ended {
        Ended::of(self.command(line))
    }
}

impl Ended {
    fn of(mut command: impl BorrowMut<Command>) -> Self {
        let output = command.borrow_mut().output().unwrap();
        let [out, notes] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { status: output.status.code().unwrap(), out, notes }
    }

    #[track_caller]
    fn with(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.out, self.notes);
        self
    }

    #[track_caller]
    fn noting(self, words: &str) -> Self {
        assert!(self.notes.contains(words), "{}", self.notes);
        self
    }

    fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.out).unwrap()
    }
}
