//! What the verifier refuses of a module that somebody wrote.

use shaderlift_ir::Module;

#[test]
fn a_system_value_has_only_its_own_components() {
    for (ty, name, count) in [("i32", "LocalId", 3), ("f32", "FragCoord", 4), ("f32", "PointCoord", 2)] {
        let parses =
            |index: u32| format!("entry {{\n%0: {ty} = system<{name}({index})>\nreturn\n}}").parse::<Module>().is_ok();
        assert!(parses(count - 1) && !parses(count), "{name}");
    }
}

#[test]
fn a_swap_within_a_quad_names_another_lane() {
    let parses = |mask: u32| {
        format!("entry {{\n%0: i32 = system<Lane>\n%1: i32 = quad_swap<{mask}> %0\nreturn\n}}")
            .parse::<Module>()
            .is_ok()
    };
    assert_eq!([0, 1, 3, 4].map(parses), [false, true, true, false]);
}
