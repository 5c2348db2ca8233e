//! `build` and the commands around it.

use crate::Desk;

#[test]
fn a_command_that_cannot_start_says_why_with_status_2() {
    let desk = Desk::new();
    desk.run("build missing -o out").with(2).noting("cannot read \"missing\"");
    desk.run("build formats -o out").with(2).noting("no shader was found");
    desk.run("build game -o out --set denormal=exact").with(2).noting("\"denormals\"");
    desk.run("build game -o out --shard 0/2").with(2).noting("K from 1 to N");
    desk.run("build game -o formats/map-1.tsv").with(2).noting("cannot write");
    desk.run("translate game").with(2).noting("name one by its key");
}

#[test]
fn scan_lists_what_build_maps() {
    let desk = Desk::new();
    let scanned = desk.run("scan game --json").with(0).json();
    let built = desk.run("build game -o out --json").json();
    assert_eq!((&scanned["found"], &scanned["distinct"]), (&built["found"], &built["distinct"]));
    let map = desk.text("out/shader_map.tsv");
    for shader in scanned["shaders"].as_array().unwrap() {
        let [key, stage] = ["key", "stage"].map(|name| shader[name].as_str().unwrap());
        assert!(map.contains(&format!("\n{key}\t{stage}\tsm53\t")));
    }
}

#[test]
fn a_baseline_excuses_known_failures_only() {
    let desk = Desk::new();
    desk.write("game/cut.dksh", &desk.read("game/arrays.comp.dksh")[..300]);
    desk.run("build game -o out").with(1).noting("cut.dksh: the DKSH file is damaged");
    desk.run("build game -o out --baseline out/shader_map.tsv").with(0);
    desk.write("better.tsv", desk.text("out/shader_map.tsv").replace("\tfailed\tcut.dksh", "\tok\tcut.dksh"));
    desk.run("build game -o out --baseline better.tsv").with(1).noting("regression: newly failing");
}
