//! Assembles RDNA2 code with `llvm-mc`.

use std::io::Write;
use std::process::{Command, Stdio};

pub fn llvm_mc(flags: &[&str], lanes: u32, input: String) -> Vec<u8> {
    let mut child = Command::new("llvm-mc-19")
        .args(["-triple=amdgcn", &format!("-mattr=+wavefrontsize{lanes}")])
        .args(flags)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(if flags.contains(&"--disassemble") { Stdio::null() } else { Stdio::inherit() })
        .spawn()
        .expect("llvm-mc-19 is installed by scripts/tools.sh");
    let mut stdin = child.stdin.take().unwrap();
    std::thread::spawn(move || stdin.write_all(input.as_bytes()));
    child.wait_with_output().unwrap().stdout
}

/// Instructions are separated by semicolons.
pub fn assemble(source: &str, lanes: u32) -> Vec<u8> {
    let object = llvm_mc(&["-mcpu=gfx1013", "-filetype=obj"], lanes, source.replace(';', "\n") + "\n");
    assert!(!object.is_empty(), "cannot assemble {source}");
    text_section(&object)
}

/// The first section of an ELF file that holds code.
pub fn text_section(object: &[u8]) -> Vec<u8> {
    let number = |at: usize| u32::from_le_bytes(object[at..][..4].try_into().unwrap()) as usize;
    let text = (number(0x28)..).step_by(64).find(|&section| number(section + 8) & 4 != 0).unwrap();
    object[number(text + 0x18)..][..number(text + 0x20)].to_vec()
}
