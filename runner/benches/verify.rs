//! What verifying a shader costs, apart from the driver's compiling and running it.
//!
//! `cargo bench -p shaderlift-runner -- DIR` verifies the build in `DIR` on Vulkan, on one thread. With no folder, it
//! builds the sample corpus and takes that.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use shaderlift_corpus::build::{Request, build};
use shaderlift_corpus::report::{Map, Row};
use shaderlift_corpus::{extract, open_library};
use shaderlift_runner::Runner;
use shaderlift_runner::verify::Built;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let scratch = tempfile::tempdir()?;
    let given = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).map(PathBuf::from);
    let folder = given.clone().unwrap_or_else(|| scratch.path().join("out"));
    if given.is_none() {
        build(&Request::new(vec![Path::new(env!("CARGO_MANIFEST_DIR")).join("../sample")], folder.clone()), &|_| {})?;
    }
    let library = open_library(&folder)?;
    let map = Map::read(&folder)?;
    let rows: Vec<&Row> = map.rows().iter().collect();
    let guests = extract::extract_all(&folder, &rows, &Default::default())?;

    let mut runner = Runner::on_vulkan("", false)?;
    let mut times: Vec<Duration> = Vec::new();
    for (row, guest) in rows.iter().zip(&guests) {
        let Some(guest) = guest else { continue };
        let built = Built { library: &library, key: row.key, guest, patches: None, seed: 0, cases: scratch.path() };
        let outside = runner.time_outside();
        let start = Instant::now();
        if runner.verify_shader(built, &mut |_| {}).is_ok() {
            times.push(start.elapsed().saturating_sub(runner.time_outside() - outside));
        }
    }
    times.sort_unstable();
    let most = times.last().ok_or("no shader was compared")?;
    let count = times.len() as u32;
    let mean = times.iter().sum::<Duration>() / count;
    let median = times[times.len() / 2];
    println!("{count} shaders on {}", runner.description());
    println!("own work: mean {mean:.1?}, median {median:.1?}, most {most:.1?}");
    println!("the driver: mean {:.1?}", runner.time_outside() / count);
    Ok(())
}
