//! Apple's programs: their arguments, their versions, and running one within a time limit.

use std::ffi::OsStr;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use shaderlift_host::library::archive::{Archive, fact};

use super::{Request, gpu_name};
use crate::{Error, Result, text};

pub(super) const XCRUN: &str = "xcrun";
/// How much of a tool's complaint is read.
const MAX_LOG_BYTES: u64 = 64 << 10;

/// A system of Apple's that archives are made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Os {
    /// macOS.
    Macos,
    /// iOS.
    Ios,
}

impl Os {
    /// Every system.
    pub const ALL: [Self; 2] = [Self::Macos, Self::Ios];

    /// Its name in flags and in the names of archives.
    pub fn name(self) -> &'static str {
        match self {
            Self::Macos => "macos",
            Self::Ios => "ios",
        }
    }

    fn sdk(self) -> &'static str {
        match self {
            Self::Macos => "macosx",
            Self::Ios => "iphoneos",
        }
    }

    /// Its name in the compiler's flag for the least version.
    fn compiler_name(self) -> &'static str {
        match self {
            Self::Macos => "macosx",
            Self::Ios => "ios",
        }
    }

    pub(super) fn default_gpu(self) -> &'static str {
        match self {
            Self::Macos => "g13g",
            Self::Ios => "g17p",
        }
    }
}

/// The toolchain of one OS on this machine. It prints as its versions.
#[derive(Clone, Debug)]
pub struct Tools {
    os: Os,
    /// `metallib`, `metal-tt` and `metal-pack` come with the compiler.
    compiler: String,
    sdk: String,
}

impl Tools {
    /// Asks `xcrun` for the versions of the tools, and fails if any is missing.
    pub fn find(os: Os) -> Result<Self> {
        let ask = |arguments: &[&str]| {
            first_line_of(XCRUN, &[&["-sdk", os.sdk()], arguments].concat()).map_err(|why| {
                Error::Refused(format!(
                    "Apple's tools for {} were not found ({}). Install Xcode and its Metal toolchain on a Mac, or write \
                     the scripts with `shaderlift archive --for metal --dry-run`",
                    os.name(),
                    text::escape(&why)
                ))
            })
        };
        let tools = Self { os, compiler: ask(&["metal", "--version"])?, sdk: ask(&["--show-sdk-version"])? };
        ask(&["--find", "metal-tt"])?;
        Ok(tools)
    }

    /// Their names and values in a lock.
    pub fn versions(&self) -> [(String, String); 2] {
        [("metal", &self.compiler), ("sdk", &self.sdk)]
            .map(|(tool, version)| (format!("{}-{tool}", self.os.name()), version.clone()))
    }

    /// Whether an archive came from these very versions.
    pub fn made(&self, archive: &Archive) -> bool {
        archive.fact(fact::TOOLS) == Some(&self.to_string())
    }
}

/// The major version of the macOS that this runs on, if it runs on one.
pub fn running_os_version() -> Option<u32> {
    first_line_of("sw_vers", &["-productVersion"]).ok()?.split('.').next()?.parse().ok()
}

/// The name of this Mac's GPU, if it is Apple's.
pub fn running_gpu() -> Option<String> {
    let name = first_line_of(XCRUN, &["-sdk", Os::Macos.sdk(), "metal-arch"]).ok()?;
    gpu_name(name.strip_prefix("applegpu_")?).ok()
}

/// What a program prints first, or else what it complains of.
fn first_line_of(program: &str, arguments: &[&str]) -> Result<String, String> {
    let first_line = |bytes: &[u8]| String::from_utf8_lossy(bytes).lines().next().unwrap_or("").trim().to_owned();
    match Command::new(program).args(arguments).stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => Ok(first_line(&output.stdout)),
        Ok(output) => Err(first_line(&output.stderr)),
        Err(error) => Err(format!("{program}: {error}")),
    }
}

impl fmt::Display for Tools {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}, SDK {}", text::escape(&self.compiler), text::escape(&self.sdk))
    }
}

/// The arguments of `xcrun` for each tool, without its input and output files.
impl Request {
    /// Guest code tests for NaNs and counts on each rounding, so no OS gets fast or relaxed math.
    pub(super) fn compile(&self, metal_version: u32) -> Vec<String> {
        let language = format!("-std=metal{}.{}", metal_version / 100, metal_version / 10 % 10);
        let least = format!("-m{}-version-min={}.0", self.os.compiler_name(), self.os_version);
        let rest = ["-fno-fast-math", "-fpreserve-invariance", "-fwrapv", "-fbracket-depth=1024"];
        self.arguments(&[&["metal", "-c", "-O1", &language, &least], &rest[..]].concat())
    }

    pub(super) fn link(&self) -> Vec<String> {
        self.arguments(&["metallib"])
    }

    pub(super) fn lower(&self, gpu: &str) -> Vec<String> {
        let least = format!("-{}-version-min", self.os.name());
        let version = format!("{}.0", self.os_version);
        self.arguments(&["metal-tt", "-arch", &format!("applegpu_{gpu}"), &least, &version])
    }

    pub(super) fn pack(&self) -> Vec<String> {
        self.arguments(&["metal-pack", "-nthreads", "1"])
    }

    fn arguments(&self, own: &[&str]) -> Vec<String> {
        ["-sdk", self.os.sdk()].iter().chain(own).map(|argument| argument.to_string()).collect()
    }
}

/// Runs a tool in `folder`. The inner error is the tool's own failure, in its words.
pub(super) fn run(
    arguments: &[String],
    inputs: &[impl AsRef<OsStr>],
    output: &Path,
    folder: &Path,
    limit: Duration,
) -> io::Result<Result<(), String>> {
    // A file and no pipe, which a child of a killed tool could hold open.
    let mut log = tempfile::tempfile_in(folder)?;
    let mut command = Command::new(XCRUN);
    command.args(arguments).args(inputs).arg("-o").arg(output).current_dir(folder);
    let mut child = command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?).spawn()?;
    let tool = &arguments[2];
    let start = Instant::now();
    let status = loop {
        match child.try_wait()? {
            Some(status) => break status,
            None if start.elapsed() > limit => {
                child.kill().and_then(|()| child.wait())?;
                return Ok(Err(format!("{tool} did not finish in {} s", limit.as_secs())));
            }
            None => thread::sleep((start.elapsed() / 32).clamp(Duration::from_millis(1), Duration::from_millis(200))),
        }
    };
    if status.success() && output.metadata().is_ok_and(|file| file.len() > 0) {
        return Ok(Ok(()));
    }
    let mut bytes = Vec::new();
    log.rewind().and_then(|()| log.take(MAX_LOG_BYTES).read_to_end(&mut bytes))?;
    let text = String::from_utf8_lossy(&bytes);
    let complaint = text.lines().find(|line| line.contains("error")).or(text.lines().next());
    Ok(Err(format!("{tool}: {}", complaint.map_or_else(|| format!("it wrote nothing ({status})"), str::to_owned))))
}
