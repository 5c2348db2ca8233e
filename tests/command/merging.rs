//! `merge` joins only what belongs together, and hides nothing that a shard reported.

use std::fs;

use crate::{Desk, Ended};

const INPUTS: &str = "game/discard.vert.dksh game/discard.frag.dksh game/lighting.frag.dksh";

impl Desk {
    fn build_shard(&self, number: u32, arguments: &str) -> Ended {
        self.run(&format!("build {arguments} -o part{number} --shard {number}/2 --target spirv"))
    }
}

#[test]
fn shards_of_different_inputs_profiles_or_patches_are_refused() {
    let desk = Desk::new();
    let key = desk.key("discard.vert");
    fs::create_dir(desk.path("fix")).unwrap();
    desk.run(&format!("translate game/discard.vert.dksh --target ir -o fix/{key}.ir")).with(0);
    desk.build_shard(1, &format!("{INPUTS} --set subgroup_size=32 --set denormals=exact")).with(0);
    for (arguments, refusal) in [
        ("game/image.comp.dksh --set subgroup_size=32", "differ in their inputs"),
        ("--set subgroup_size=64", "differ in their profile"),
        ("--set subgroup_size=32 --set patches=fix", "differ in their profile"),
    ] {
        desk.build_shard(2, &format!("{INPUTS} {arguments} --set denormals=exact")).with(0);
        desk.run("merge part1 part2 -o whole").with(2).noting(refusal);
        assert!(!desk.path("whole").exists());
    }

    // Neither the inputs' folder nor the spelling of the profile counts.
    fs::rename(desk.path("game"), desk.path("moved")).unwrap();
    desk.build_shard(2, &format!("{} --set Denormals=EXACT --set subgroup_size=0x20", INPUTS.replace("game", "moved")))
        .with(0);
    desk.run("merge part1 part2 -o whole").with(0);
}

#[test]
fn a_library_that_does_not_belong_to_its_map_is_refused() {
    let desk = Desk::new();
    desk.run(&format!("build {INPUTS} -o other --shard 2/2 --target spirv --set paint=red")).with(0);
    desk.build_shard(1, INPUTS).with(0);
    desk.build_shard(2, INPUTS).with(0);
    let map = desk.text("part2/shader_map.tsv");
    let without_a_row = map.lines().take(2).map(|line| format!("{line}\n")).collect::<String>();
    for (name, foreign) in [
        ("library.shl", desk.read("other/library.shl")),
        ("library.shl", desk.read("part1/library.shl")),
        ("shader_map.tsv", desk.read("other/shader_map.tsv")),
        ("shader_map.tsv", without_a_row.into()),
    ] {
        let name = format!("part2/{name}");
        let own = desk.read(&name);
        desk.write(&name, foreign);
        desk.run("merge part1 part2 -o whole").with(2).noting("\"part2\" are not of one build");
        desk.write(&name, own);
    }
    desk.run("merge part1 part2 -o whole").with(0);
}

#[test]
fn the_shards_problems_and_warnings_carry_over() {
    let desk = Desk::new();
    desk.write("cut.zs", [0x28, 0xb5, 0x2f, 0xfd, 0, 0x38, 0xff, 0xff, 0x0f]);
    for number in [1, 2] {
        desk.build_shard(number, &format!("{INPUTS} cut.zs --set shader.0000.paint=red")).with(1);
    }
    let merged = desk.run("merge part1 part2 -o whole --json").with(1).noting("cut.zs").noting("[shader.0000]");
    assert_eq!(merged.notes.matches("cut.zs").count(), 1);
    assert!(merged.out.contains("cut.zs") && desk.text("whole/report.html").contains("cut.zs"));
}
