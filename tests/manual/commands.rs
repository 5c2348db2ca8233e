//! Runs the manual's commands.
//!
//! In a `console` block, a line that starts with `$ ` is a command. The lines below it must be among those that it
//! prints, in order, and `...` stands for any text. The commands of an `sh` block build or test the project itself. A
//! test cannot run those, so CI must.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::screen::Screen;
use crate::{ROOT, pages};

/// The name under which the manual gives a user's Oodle library.
const OODLE: &str = "liboo2corelinux64.so.9";

/// A command of a page, and what it is shown to print.
struct Example<'a> {
    command: String,
    shown: Vec<&'a str>,
}

/// The lines of a page's blocks of code in one language.
fn lines_in<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let blocks = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    blocks.filter(|&(own, _)| own == language).flat_map(|(_, code)| code.lines()).collect()
}

fn examples(page: &str) -> Vec<Example<'_>> {
    let mut examples: Vec<Example> = Vec::new();
    for line in lines_in(page, "console") {
        match (line.strip_prefix("$ "), examples.last_mut()) {
            (Some(command), _) => examples.push(Example { command: command.into(), shown: Vec::new() }),
            (None, Some(last)) if last.command.ends_with('\\') => last.command += &format!("\n{line}"),
            (None, Some(last)) => last.shown.push(line),
            (None, None) => panic!("no command prints {line}"),
        }
    }
    examples
}

fn fits(line: &str, shown: &str) -> bool {
    let Some((start, rest)) = shown.split_once("...") else { return line.trim_end() == shown.trim_end() };
    line.strip_prefix(start)
        .is_some_and(|line| (0..=line.len()).any(|at| line.get(at..).is_some_and(|it| fits(it, rest))))
}

/// A folder that looks like the checkout, in which one page's commands run as if in one shell.
struct Checkout<'a> {
    folder: TempDir,
    screen: &'a Screen,
}

impl<'a> Checkout<'a> {
    fn new(page: &str, screen: &'a Screen) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for name in [".tools", "Cargo.toml", "capi", "docs", "sample", "scripts", "tests"] {
            symlink(Path::new(ROOT).join(name), folder.path().join(name)).unwrap();
        }
        fs::write(folder.path().join(".exports"), "").unwrap();
        if page.contains(OODLE) {
            let mut rustc = Command::new("rustc");
            rustc.arg(Path::new(ROOT).join("tests/fixtures/oodle-stand-in.rs"));
            rustc.args(["--edition=2024", "--crate-type=cdylib", "-o"]).arg(folder.path().join(OODLE));
            assert!(rustc.status().unwrap().success());
        }
        Self { folder, screen }
    }

    /// Returns whether the command succeeded, and what it printed.
    fn run(&self, command: &str) -> (bool, String) {
        let program = Path::new(env!("CARGO_BIN_EXE_shaderlift"));
        let programs = program.parent().unwrap().display();
        let path = format!("{programs}:{ROOT}/tests/fixtures/xcode:{}", std::env::var("PATH").unwrap());
        let libraries = std::env::current_exe().unwrap().with_file_name("");
        let script = format!("set -o pipefail; exec 2>&1; . ./.exports; trap 'export -p > .exports' EXIT; {command}");

        let mut shell = Command::new("bash");
        shell.args(["-c", &script]).current_dir(&self.folder).env("PATH", path);
        shell.env("SHADERLIFT", program).env("SHADERLIFT_LIBRARIES", libraries);
        shell.env("DISPLAY", &self.screen.display).env("PARALLEL_HOME", self.folder.path());
        let ran = shell.output().unwrap();
        (ran.status.success(), String::from_utf8_lossy(&ran.stdout).into_owned())
    }
}

#[test]
fn every_command_prints_what_its_page_shows() {
    let pixels = tempfile::tempdir().unwrap();
    let screen = Screen::start(pixels.path());
    let mut count = 0;
    let mut failures = String::new();
    for (page, text) in pages() {
        let checkout = Checkout::new(&text, &screen);
        for Example { command, shown } in examples(&text) {
            let (succeeded, printed) = checkout.run(&command);
            let mut lines = printed.lines();
            let is_as_shown = shown.iter().all(|shown| lines.any(|line| fits(line, shown)));
            // Only a command that shows what it prints may fail.
            if !is_as_shown || (!succeeded && shown.is_empty()) {
                failures += &format!("{}: {command}\n{printed}\n", page.display());
            }
            count += 1;
        }
    }
    assert!(count >= 50 && failures.is_empty(), "of {count} commands, these went wrong:\n{failures}");
}

#[test]
fn ci_runs_the_commands_that_build_and_test_the_project() {
    let ci = fs::read_to_string(Path::new(ROOT).join(".ci/run")).unwrap();
    let pages = pages();
    let lines: Vec<&str> = pages.iter().flat_map(|(_, text)| lines_in(text, "sh")).collect();
    assert!(!lines.is_empty());
    for line in lines {
        let command = line.split('#').next().unwrap().trim();
        assert!(ci.contains(&format!("\nstep {command}\n")), "nothing runs `{command}`");
    }
}
