//! Changes a module's text so that it is still a module.
//!
//! Changing bytes at random nearly always gives a syntax error, which tests only the parser. These edits know the text's
//! lines, names and types, and one that the parser or the verifier refuses is drawn again.

use std::ops::Range;

use fastrand::Rng;
use shaderlift_ir::{Module, Op};

/// The edits that are drawn for one mutation, before it is given up.
const ATTEMPTS: usize = 24;
const EDGE_NUMBERS: [&str; 12] = ["0", "1", "2", "3", "4", "31", "32", "63", "64", "255", "65536", "4294967295"];

/// Returns a module that differs from `text` by one edit, or `None` if no attempt gave one.
pub fn mutate(text: &str, seed: u32) -> Option<String> {
    let mut random = Rng::with_seed(seed.into());
    let edits = [replace_operand, replace_expression, replace_number, wrap_lines, move_line];
    let edit = random.choice(edits)?;
    (0..ATTEMPTS).find_map(|_| {
        let mut lines: Vec<String> = text.lines().map(Into::into).collect();
        let line = random.choice(0..lines.len())?;
        edit(&mut lines, line, &mut random)?;
        let edited = lines.join("\n");
        (edited != text && edited.parse::<Module>().is_ok()).then_some(edited)
    })
}

/// The name and the type of the value that a line defines.
fn definition(line: &str) -> Option<(&str, &str)> {
    line.split_once(" = ")?.0.trim().split_once(": ")
}

/// A value of one type that an earlier line defines, or now and then a constant.
fn operand(earlier: &[String], ty: &str, random: &mut Rng) -> Option<String> {
    let values = earlier.iter().filter_map(|line| definition(line)).filter(|&(_, own)| own == ty);
    let names: Vec<&str> = values.map(|(name, _)| name).collect();
    match random.u8(..8) {
        0 => Some(format!("undef:{ty}")),
        1 | 2 => Some(format!("{}:{ty}", random.choice(EDGE_NUMBERS)?)),
        _ => random.choice(names).map(Into::into),
    }
}

/// One of the runs of digits behind a line's `=`, or anywhere in a line that has none.
fn digits(line: &str, random: &mut Rng) -> Option<Range<usize>> {
    let is_digit = |at: usize| line.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    let first = line.find(" = ").unwrap_or(0) + 1;
    let starts: Vec<usize> = (first..line.len()).filter(|&at| is_digit(at) && !is_digit(at - 1)).collect();
    let start = random.choice(starts)?;
    Some(start..(start..).find(|&at| !is_digit(at))?)
}

fn replace_operand(lines: &mut Vec<String>, line: usize, random: &mut Rng) -> Option<()> {
    let number = digits(&lines[line], random)?;
    let place = number.start - 1..number.end;
    let name = lines[line].get(place.clone())?;
    let (_, ty) = lines.iter().filter_map(|line| definition(line)).find(|&(own, _)| own == name)?;
    let other = operand(&lines[..line], ty, random)?;
    lines[line].replace_range(place, &other);
    Some(())
}

/// Gives a value any opcode, with operands of its own type or of that of an earlier value.
fn replace_expression(lines: &mut Vec<String>, line: usize, random: &mut Rng) -> Option<()> {
    let (name, ty) = definition(&lines[line])?;
    let operand_type = if random.bool() { ty } else { definition(random.choice(&lines[..line])?)?.1 };
    let operands: Option<Vec<String>> =
        (0..random.usize(1..=3)).map(|_| operand(&lines[..line], operand_type, random)).collect();
    lines[line] = format!("{name}: {ty} = {} {}", random.choice(Op::ALL)?.name(), operands?.join(", "));
    Some(())
}

/// Changes a constant, an immediate or a declaration.
fn replace_number(lines: &mut Vec<String>, line: usize, random: &mut Rng) -> Option<()> {
    let place = digits(&lines[line], random)?;
    lines[line].replace_range(place, random.choice(EDGE_NUMBERS)?);
    Some(())
}

/// Puts a few lines into a branch or a loop, or an early exit before them.
fn wrap_lines(lines: &mut Vec<String>, line: usize, random: &mut Rng) -> Option<()> {
    let condition = operand(&lines[..line], "bool", random)?;
    let end = random.usize(line..=lines.len().min(line + 6));
    let (before, after) = match random.u8(..3) {
        0 => (format!("if {condition}"), "else\nend_if"),
        1 => (format!("loop\nif {condition}\nbreak\nelse\nend_if"), "continue\nend_loop"),
        _ => (format!("if {condition}\n{}\nelse\nend_if", random.choice(["return", "break", "continue"])?), ""),
    };
    lines.insert(end, after.into());
    lines.insert(line, before);
    Some(())
}

/// Removes a line, moves it or repeats it.
fn move_line(lines: &mut Vec<String>, line: usize, random: &mut Rng) -> Option<()> {
    let moved = if random.bool() { lines.remove(line) } else { lines[line].clone() };
    if random.u8(..4) != 0 {
        lines.insert(random.usize(..=lines.len()), moved);
    }
    Some(())
}
