//! `docs/library.md` says all that is needed to compute the key of raw code.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::Desk;

const PAGE: &str = include_str!("../../docs/library.md");

/// The page's recipe, with none of our own code.
fn key_of(launch: &str, code: &[u8], constants: &[u8]) -> String {
    let mut hash = Sha256::new();
    for part in [b"raw", launch.as_bytes(), code, constants] {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    hash.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

fn scanned_key(sidecar: &str, code: &[u8]) -> Value {
    let desk = Desk::new();
    desk.write("raw.json", sidecar);
    desk.write("raw.bin", code);
    desk.run("scan raw.bin --json").json()["shaders"][0]["key"].clone()
}

/// The cells of each row of the page's table of members.
fn members() -> impl Iterator<Item = Vec<&'static str>> {
    let table =
        PAGE.split("| Member | Example").nth(1).unwrap().lines().skip(2).take_while(|line| line.starts_with('|'));
    table.map(|line| line.split('|').skip(1).map(|cell| cell.trim().trim_matches('`')).collect())
}

#[test]
fn the_table_of_members_gives_their_order_and_their_spelling() {
    let launch: Vec<_> = members().map(|cells| format!("\"{}\":{}", cells[0], cells[1])).collect();
    let launch = format!("{{{}}}", launch.join(","));
    // This sorts the members, so the sidecar has another order than the key's text.
    let mut sidecar: Value = serde_json::from_str(&launch).unwrap();
    sidecar["constant_buffers"] = json!({"10": "bb", "2": "aaaa", "3": ""});
    let constants = [2, 0, 0, 0, 2, 0, 0, 0, 0xaa, 0xaa, 10, 0, 0, 0, 1, 0, 0, 0, 0xbb];
    assert_eq!(scanned_key(&format!("{sidecar:#}"), b"code"), key_of(&launch, b"code", &constants));
}

#[test]
fn the_worked_example_is_right() {
    let example = PAGE.split("```text\n").nth(1).unwrap();
    let value = |name: &str| example.lines().find_map(|line| line.strip_prefix(name)).unwrap().trim();
    let code: Vec<u8> = value("code").split(' ').map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect();
    assert_eq!(key_of(value("launch facts"), &code, &[]), value("key"));
    assert_eq!(scanned_key(value("sidecar"), &code), value("key"));
}
