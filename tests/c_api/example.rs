//! The example, built with CMake against the installed package, in a window of a virtual X server.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::Desk;
use crate::screen::{HEIGHT, Running, Screen, WIDTH};

/// Which of red, green and blue is strongest at each of some points, or `None` where the screen is black.
fn hues<const N: usize>(folder: &Path, points: [(usize, usize); N]) -> [Option<&'static str>; N] {
    let file = fs::read(folder.join("Xvfb_screen0")).unwrap();
    let pixels = file[file.len() - 4 * WIDTH * HEIGHT..].as_chunks::<4>().0;
    points.map(|(x, y)| {
        let channels = pixels[y * WIDTH + x].into_iter().zip(["blue", "green", "red"]);
        channels.max().filter(|&(strength, _)| strength > 0).map(|(_, hue)| hue)
    })
}

#[test]
fn the_example_shows_its_scene_from_an_archive_with_no_stall() {
    let desk = Desk::new();
    let folder = desk.0.path();
    desk.run(
        r#"cmake -S "$ROOT/capi/example" -B example -DCMAKE_PREFIX_PATH="$PREFIX;$VULKAN_HEADERS/.." \
            -DCMAKE_C_FLAGS="-Wall -Wextra -Werror"
        cmake --build example -j2
        cp -r "$ROOT/sample/scene" . && shaderlift build scene -o built && shaderlift archive built --for vulkan"#,
    );
    let screen = Screen::start(folder);
    let display = &screen.display;

    for pacing in ["", "--unpaced"] {
        let layers = "VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation VK_LAYER_VALIDATE_SYNC=1";
        let said = desk.run(&format!("DISPLAY={display} {layers} example/scene built scene --frames 12 {pacing}"));
        let counts: Vec<&str> = said.lines().map(|line| line.split(" (").next().unwrap()).collect();
        assert_eq!(counts.len(), 9, "{said}");
        for wanted in ["frames: 12", "translations: 0", "compiles: 0", "pipeline waits: 0", "memory waits: 0"] {
            assert!(counts.contains(&wanted), "{said}");
        }
    }

    // From the top down: the sky, the cube and the floor.
    let points = [20, HEIGHT / 2, HEIGHT - 20].map(|y| (WIDTH / 2, y));
    let wanted = [Some("blue"), Some("red"), Some("green")];
    let mut scene = Command::new(folder.join("example/scene"));
    scene.args(["built", "scene"]).current_dir(folder).env("DISPLAY", display);
    let mut scene = Running(scene.spawn().unwrap());
    for _ in 0..600 {
        if hues(folder, points) == wanted || scene.0.try_wait().unwrap().is_some() {
            break;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    assert_eq!(hues(folder, points), wanted);
}
