//! A virtual X server, for the tests that open a window.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

pub const WIDTH: usize = 640;
pub const HEIGHT: usize = 480;

/// A process that ends with the test.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        // Unlike `Child::kill`, this lets the server remove its socket.
        let _ = Command::new("kill").arg(self.0.id().to_string()).status();
        let _ = self.0.wait();
    }
}

/// An X server of the test's own.
pub struct Screen {
    _server: Running,
    pub display: String,
}

impl Screen {
    /// The screen's pixels are kept in the file `Xvfb_screen0` of `folder`.
    pub fn start(folder: &Path) -> Self {
        let mut server = Command::new("Xvfb");
        server.args(["-displayfd", "1", "-nolisten", "tcp", "-screen", "0", &format!("{WIDTH}x{HEIGHT}x24"), "-fbdir"]);
        let mut server = Running(
            server.arg(folder).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect("Xvfb is installed"),
        );
        let number = BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self { _server: server, display: format!(":{number}") }
    }
}
