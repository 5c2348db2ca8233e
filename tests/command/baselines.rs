//! `--baseline` and `diff` notice a shader that goes missing, whatever became of the map in between.

use std::fs;

use crate::Desk;

const BUILD: &str = "build small -o out --target spirv";

/// Three shaders in `small`, one of them compressed, and their map in `base.tsv`.
fn built() -> Desk {
    let desk = Desk::new();
    fs::create_dir(desk.path("small")).unwrap();
    desk.write("small/vertex.dksh", desk.read("game/discard.vert.dksh"));
    desk.write("small/fragment.dksh", desk.read("game/lighting.frag.dksh"));
    // A zstd frame of one raw block.
    let module = desk.read("game/lighting.vert.dksh");
    let block = ((module.len() as u32) << 3 | 1).to_le_bytes();
    desk.write("small/packed.zs", [&[0x28, 0xb5, 0x2f, 0xfd, 0, 0x38], &block[..3], &module].concat());
    assert_eq!(desk.run(&format!("{BUILD} --json")).with(0).json()["distinct"], 3);
    desk.write("base.tsv", desk.read("out/shader_map.tsv"));
    desk
}

#[test]
fn a_shader_that_vanishes_fails_the_baseline_unless_the_game_was_updated() {
    let desk = built();
    fs::remove_file(desk.path("small/vertex.dksh")).unwrap();
    let key = desk.key("discard.vert");
    desk.run(&format!("{BUILD} --baseline base.tsv")).with(1).noting(&key).noting("--game-updated");
    desk.run(&format!("{BUILD} --baseline base.tsv --game-updated")).with(0);
    assert_eq!(desk.run("diff base.tsv out --json").with(0).json()["removed"], 1);

    // It is missed by its own shard alone.
    let statuses = [1, 2].map(|shard| desk.run(&format!("{BUILD} --baseline base.tsv --shard {shard}/2")).status);
    assert_eq!(statuses.iter().sum::<i32>(), 1);
}

#[test]
fn a_shader_whose_file_is_damaged_is_newly_failing_even_after_an_update() {
    for name in ["small/fragment.dksh", "small/packed.zs"] {
        let desk = built();
        let whole = desk.read(name);
        desk.write(name, &whole[..300]);
        desk.run(&format!("{BUILD} --baseline base.tsv --game-updated")).with(1).noting("regression: newly failing");
        for new in ["out", "out/shader_map.tsv"] {
            assert_eq!(desk.run(&format!("diff base.tsv {new} --json")).with(1).json()["newly_failing"], 1, "{name}");
        }

        // The row of the damaged file goes away with the damage, and is not missed.
        desk.write("damaged.tsv", desk.read("out/shader_map.tsv"));
        desk.write(name, whole);
        desk.run(&format!("{BUILD} --baseline damaged.tsv")).with(0);
    }
}

/// Saves a map again with another delimiter, quoted cells, a title, reordered columns and empty rows.
fn as_a_spreadsheet_saves(map: &str, delimiter: &str, change: impl Fn(&str) -> String) -> String {
    let row = |line: &str| {
        let mut cells: Vec<_> =
            line.split('\t').map(|cell| format!("\"{}\"", change(cell).replace('"', "\"\""))).collect();
        cells.rotate_left(2);
        cells.join(delimiter) + "\r\n"
    };
    let empty = delimiter.repeat(14) + "\r\n";
    format!("\u{feff}Our shaders{empty}{}{empty}", map.lines().map(row).collect::<String>())
}

#[test]
fn a_map_from_a_spreadsheet_is_still_a_baseline() {
    let desk = built();
    let map = desk.text("base.tsv");
    for delimiter in ["\t", ",", ";"] {
        let saved = as_a_spreadsheet_saves(&map, delimiter, str::to_owned);
        desk.write("saved.csv", saved.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
        assert_eq!(desk.run("diff saved.csv out --json").with(0).json()["same"], 3, "{delimiter:?}");
        desk.write("saved.csv", saved);
        desk.run(&format!("{BUILD} --baseline saved.csv")).with(0);
    }
    fs::remove_file(desk.path("small/vertex.dksh")).unwrap();
    desk.run(&format!("{BUILD} --baseline saved.csv")).with(1).noting("regression: removed");
}

#[test]
fn a_key_that_a_spreadsheet_rounded_is_matched_by_its_source() {
    let desk = Desk::new();
    let rounded = [
        ("1234567890123456", "1.23457E+15"),
        ("2234567890123456", "2234567890123450"),
        ("0000000000012345", "12345"),
        ("00000000000123e4", "1,23E+06"),
    ];
    for (index, (key, _)) in rounded.iter().enumerate() {
        desk.add_raw(&format!("small/{index}"), key, 1);
    }
    desk.run(BUILD).with(0);
    let hash = desk.text("out/shader_map.tsv").lines().nth(1).unwrap().split('\t').nth(7).unwrap().to_owned();
    let round = |cell: &str| match rounded.iter().find(|(key, _)| *key == cell) {
        Some((_, number)) => number.to_string(),
        None if cell == hash => "9.87E+15".into(),
        None => cell.into(),
    };
    desk.write("saved.csv", as_a_spreadsheet_saves(&desk.text("out/shader_map.tsv"), ";", round));
    let changes = desk.run("diff saved.csv out --json").with(0).json();
    assert!(changes["added"] == 0 && changes["removed"] == 0, "{changes}");
    for flags in ["", "--shard 1/2", "--shard 2/2"] {
        desk.run(&format!("{BUILD} --baseline saved.csv {flags}")).with(0);
    }

    desk.write("small/1.bin", [0xff; 32]);
    desk.run(&format!("{BUILD} --baseline saved.csv")).with(1).noting("newly failing\t2234567890123456");
    fs::remove_file(desk.path("small/0.bin")).unwrap();
    desk.run(&format!("{BUILD} --baseline saved.csv")).with(2).noting("1.23457E+15").noting("\"0.bin\"");
}

#[test]
fn a_shader_is_newly_failing_when_the_damage_in_its_file_is_named_elsewhere() {
    let desk = built();
    let frame = desk.read("small/packed.zs");
    desk.write("small/packed.zs", [&[0; 64], &frame[..]].concat());
    desk.run(BUILD).with(0);
    desk.write("base.tsv", desk.read("out/shader_map.tsv"));

    desk.write("small/packed.zs", [&[0; 128], &frame[..300]].concat());
    desk.run(&format!("{BUILD} --baseline base.tsv --game-updated")).with(1).noting("regression: newly failing");
    assert_eq!(desk.run("diff base.tsv out --json").with(1).json()["newly_failing"], 1);
}
