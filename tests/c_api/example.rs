//! The example, built with CMake against the installed package, in a window of a virtual X server.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::Desk;

const WIDTH: usize = 640;
const HEIGHT: usize = 480;

/// A process that ends with the test.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        // Unlike `Child::kill`, this lets the server remove its socket.
        let _ = Command::new("kill").arg(self.0.id().to_string()).status();
        let _ = self.0.wait();
    }
}

/// An X server of the test's own, whose screen is a file.
struct Screen {
    _server: Running,
    display: String,
    file: PathBuf,
}

impl Screen {
    fn start(folder: &Path) -> Self {
        let mut server = Command::new("Xvfb");
        server.args(["-displayfd", "1", "-nolisten", "tcp", "-screen", "0", &format!("{WIDTH}x{HEIGHT}x24"), "-fbdir"]);
        let mut server = Running(
            server.arg(folder).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect("Xvfb is installed"),
        );
        let number = BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self { _server: server, display: format!(":{number}"), file: folder.join("Xvfb_screen0") }
    }

    /// Which of red, green and blue is strongest at each of some points, or `None` where the screen is black.
    fn hues<const N: usize>(&self, points: [(usize, usize); N]) -> [Option<&'static str>; N] {
        let file = fs::read(&self.file).unwrap();
        let pixels = file[file.len() - 4 * WIDTH * HEIGHT..].as_chunks::<4>().0;
        points.map(|(x, y)| {
            let channels = pixels[y * WIDTH + x].into_iter().zip(["blue", "green", "red"]);
            channels.max().filter(|&(strength, _)| strength > 0).map(|(_, hue)| hue)
        })
    }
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
        if screen.hues(points) == wanted || scene.0.try_wait().unwrap().is_some() {
            break;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    assert_eq!(screen.hues(points), wanted);
}
