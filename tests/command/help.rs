//! What the command says about itself.

use std::process::Command;

use crate::{Desk, Ended};

#[test]
fn every_command_has_an_example_in_its_help() {
    let desk = Desk::new();
    let help = desk.run("--help").with(0).out;
    let listed = help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let names: Vec<_> =
        listed.filter_map(|line| line.get(2..)?.split(' ').next()).filter(|it| !["", "help"].contains(it)).collect();
    assert!(names.len() >= 13, "{help}");
    for name in names {
        assert!(desk.run(&format!("{name} --help")).with(0).out.contains(&format!("\n  shaderlift {name} ")), "{name}");
    }
}

#[test]
fn bash_completes_commands_and_values() {
    let desk = Desk::new();
    desk.write("completions", desk.run("completions bash").with(0).out);
    let complete = |words: &str, last: &str, before: &str| {
        let set_up = format!(". ./completions; COMP_WORDS=({words} {last}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))");
        let script = format!("{set_up}; _shaderlift shaderlift {last} {before}; echo ${{COMPREPLY[@]}}");
        Ended::of(Command::new("bash").args(["-c", &script]).current_dir(&desk.0)).with(0).out
    };
    assert_eq!(complete("shaderlift", "tra", "shaderlift"), "translate\n");
    assert_eq!(complete("shaderlift run --on", "v", "--on"), "vulkan\n");
}

#[test]
fn no_color_turns_colours_off() {
    let desk = Desk::new();
    let is_coloured = |no_color: &str| {
        let ended = Ended::of(desk.command("build").env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color));
        ended.with(2).notes.contains('\u{1b}')
    };
    assert_eq!([is_coloured(""), is_coloured("1")], [true, false]);
}
