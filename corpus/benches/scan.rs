//! How fast files that hold no shader are searched, on one core, from the system's file cache.

use std::error::Error;
use std::fs;
use std::time::Instant;

use shaderlift_corpus::containers;

const TOTAL_BYTES: usize = 256 << 20;

fn main() -> Result<(), Box<dyn Error>> {
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global()?;
    let mut state = 1u64;
    let mut random = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 56) as u8
    };
    let noise: Vec<u8> = (0..TOTAL_BYTES).map(|_| random()).collect();
    // Capitals are the worst case, as most magics are made of them.
    let capitals = noise.iter().map(|byte| b'A' + byte % 26).collect();

    for (content, bytes) in [("noise", &noise), ("capitals", &capitals), ("zeros", &vec![0; TOTAL_BYTES])] {
        for file_bytes in [64 << 10, 64 << 20] {
            let folder = tempfile::tempdir()?;
            for (index, piece) in bytes.chunks(file_bytes).enumerate() {
                fs::write(folder.path().join(index.to_string()), piece)?;
            }
            let mut seconds = f64::INFINITY;
            for _ in 0..5 {
                let start = Instant::now();
                let (shaders, _) = containers::search(&[folder.path().into()], &[], Some)?;
                seconds = seconds.min(start.elapsed().as_secs_f64());
                assert!(shaders.is_empty());
            }
            println!(
                "{content:8} in files of {:5} KiB: {:.1} GB/s",
                file_bytes >> 10,
                TOTAL_BYTES as f64 / seconds / 1e9
            );
        }
    }
    Ok(())
}
