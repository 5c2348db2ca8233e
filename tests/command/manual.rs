//! Runs the manual's `console` blocks. A line that starts with `$ ` is a command, and those below it must be among the
//! lines that it prints, in order. `...` stands for any text.

use std::fs;
use std::path::Path;
use std::process::Command;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Each command, with what it is shown to print.
fn commands(page: &str) -> Vec<(&str, Vec<&str>)> {
    let blocks = page.split("```console\n").skip(1).filter_map(|rest| rest.split("```").next());
    let mut commands: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in blocks.flat_map(str::lines) {
        match line.strip_prefix("$ ") {
            Some(command) => commands.push((command, Vec::new())),
            None => commands.last_mut().unwrap().1.push(line),
        }
    }
    commands
}

fn fits(line: &str, shown: &str) -> bool {
    let Some((start, rest)) = shown.split_once("...") else { return line.trim_end() == shown.trim_end() };
    line.strip_prefix(start)
        .is_some_and(|line| (0..=line.len()).any(|at| line.get(at..).is_some_and(|it| fits(it, rest))))
}

/// Gives the number of commands. Each page starts in an empty folder that shows the checkout's examples.
fn run_page(page: &Path) -> usize {
    let desk = tempfile::tempdir().unwrap();
    for folder in ["docs", "sample", "tests"] {
        std::os::unix::fs::symlink(Path::new(ROOT).join(folder), desk.path().join(folder)).unwrap();
    }
    let programs = Path::new(env!("CARGO_BIN_EXE_shaderlift")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    let text = fs::read_to_string(page).unwrap();
    let commands = commands(&text);
    for (command, shown) in &commands {
        let script = format!("set -o pipefail; exec 2>&1; {command}");
        let ran = Command::new("bash").args(["-c", &script]).env("PATH", &path).current_dir(&desk).output().unwrap();
        let printed = String::from_utf8_lossy(&ran.stdout);
        let mut lines = printed.lines();
        let is_as_shown = shown.iter().all(|shown| lines.any(|line| fits(line, shown)));
        // Only a command that shows what it prints may fail.
        assert!(is_as_shown && (ran.status.success() || !shown.is_empty()), "{page:?}: {command}\n{printed}");
    }
    commands.len()
}

#[test]
fn every_command_prints_what_its_page_shows() {
    let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|file| file.unwrap().path());
    let pages =
        docs.chain([Path::new(ROOT).join("README.md")]).filter(|it| it.extension().is_some_and(|it| it == "md"));
    assert!(pages.map(|page| run_page(&page)).sum::<usize>() >= 15);
}
