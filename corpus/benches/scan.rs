//! How fast files that hold no shader are searched, on one core, from the system's file cache.
//!
//! An archive's speed is given beside that of its codec alone on the same data. Times are the process's CPU time, so
//! that a busy machine disturbs them less, and the best of several runs counts. An argument (`plain`, `Zlib`, `Zstd` or
//! `LZ4`) picks one group of rows.

#[path = "../tests/containers/writers/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the tests use the other writers")]
mod writers;

use std::error::Error;
use std::hint::black_box;
use std::io::Read;
use std::{env, fs};

use cpu_time::ProcessTime;
use shaderlift_corpus::containers::{self, SearchOptions};
use writers::{Bundle, IoStore, Pak, chunk_id, noise, pack};

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Files = Vec<(String, Vec<u8>)>;

/// The command's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const TOTAL_BYTES: usize = 128 << 20;
const RUNS: usize = 5;
const MEMBER_BYTES: usize = 512 << 10;
/// What Unreal and Unity use by default.
const UNREAL_BLOCK_BYTES: usize = 64 << 10;
const UNITY_BLOCK_BYTES: usize = 128 << 10;

fn main() -> Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    let filter = env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let assets = assets();
    for group in ["plain", "Zlib", "Zstd", "LZ4"] {
        match group {
            _ if filter.as_ref().is_some_and(|filter| filter != group) => {}
            "plain" => plain_files(&assets)?,
            method => archives(&assets, method)?,
        }
    }
    Ok(())
}

/// Data like a game's, which packs about 2.5 to 1: runs of small integers, floats, names and texture blocks.
fn assets() -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    let names: Vec<String> =
        (0..200).map(|_| (0..random.usize(4..20)).map(|_| random.alphabetic()).collect()).collect();
    let mut bytes = Vec::with_capacity(TOTAL_BYTES);
    while bytes.len() < TOTAL_BYTES {
        let kind = random.u8(..4);
        let palette: [u64; 24] = std::array::from_fn(|_| random.u64(..));
        for index in 0..random.u32(50..2000) {
            match kind {
                0 => bytes.extend((index / 3 + random.u32(..4)).to_le_bytes()),
                1 => bytes.extend((f32::from(random.i8(..)) / 10.0).to_le_bytes()),
                2 => bytes.extend(names[random.usize(..names.len())].bytes().chain([0])),
                _ => bytes.extend((palette[random.usize(..palette.len())] ^ u64::from(random.u8(..))).to_le_bytes()),
            }
        }
    }
    bytes.truncate(TOTAL_BYTES);
    bytes
}

fn plain_files(assets: &[u8]) -> Result<()> {
    let noise = noise(TOTAL_BYTES, 1);
    // Capitals are the worst case for the search of magics, as most are made of them.
    let capitals: Vec<u8> = noise.iter().map(|byte| b'A' + byte % 26).collect();
    for (content, bytes) in [("noise", &noise[..]), ("capitals", &capitals), ("assets", assets)] {
        for file_bytes in [64 << 10, 64 << 20] {
            let files = bytes.chunks(file_bytes).enumerate().map(|(index, file)| (index.to_string(), file.to_vec()));
            println!("{content:8} in files of {:5} KiB: {:.2} GB/s", file_bytes >> 10, search_speed(files.collect())?);
        }
    }
    Ok(())
}

fn archives(assets: &[u8], method: &'static str) -> Result<()> {
    let names: Vec<String> = (0..TOTAL_BYTES / MEMBER_BYTES).map(|index| index.to_string()).collect();
    let members: Vec<(&str, &[u8])> = names.iter().map(String::as_str).zip(assets.chunks(MEMBER_BYTES)).collect();
    let alone = |file: Vec<u8>| vec![("archive".to_owned(), file)];

    let codec = block_speed(method, assets, UNREAL_BLOCK_BYTES)?;
    let pak = Pak { block_bytes: UNREAL_BLOCK_BYTES, ..Pak::new(11, method) };
    compare(&format!("pak, {method}"), alone(pak.of(&members)), codec)?;
    let store = IoStore { block_bytes: UNREAL_BLOCK_BYTES, ..IoStore::new(8, method) };
    compare(&format!("IoStore of one chunk, {method}"), store.of("a", &[(chunk_id(1, 1), assets)]), codec)?;

    match method {
        "Zlib" => {
            let gzip = writers::gzip(assets);
            let codec = stream_speed(|| Ok(flate2::bufread::GzDecoder::new(&gzip[..])))?;
            compare("gzip", alone(gzip), codec)?;
            let deflated: Vec<_> = members.iter().map(|&(name, member)| (name, 0, 8, member)).collect();
            compare("zip", alone(writers::zip(&deflated)), codec)
        }
        "Zstd" => {
            let frame = writers::zstd(assets, &[]);
            let codec = stream_speed(|| Ok(zstd::Decoder::with_buffer(&frame[..])?))?;
            compare("zstd frame", alone(frame), codec)
        }
        _ => {
            let bundle = Bundle { block_bytes: UNITY_BLOCK_BYTES, ..Bundle::USUAL }.of(&members);
            compare("Unity bundle, LZ4", alone(bundle), block_speed(method, assets, UNITY_BLOCK_BYTES)?)?;
            let frame = writers::lz4_frame(assets);
            let codec = stream_speed(|| Ok(lz4_flex::frame::FrameDecoder::new(&frame[..])))?;
            compare("LZ4 frame", alone(frame), codec)
        }
    }
}

fn compare(name: &str, files: Files, codec_speed: f64) -> Result<()> {
    let speed = search_speed(files)?;
    println!(
        "{name:27}: {speed:.2} GB/s unpacked, {:.0}% of the codec's {codec_speed:.2}",
        100.0 * speed / codec_speed
    );
    Ok(())
}

/// The speed in GB/s of the best run of `work`, which goes through [`TOTAL_BYTES`].
fn best_speed(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut seconds = f64::INFINITY;
    for _ in 0..RUNS {
        let start = ProcessTime::now();
        work()?;
        seconds = seconds.min(start.elapsed().as_secs_f64());
    }
    Ok(TOTAL_BYTES as f64 / seconds / 1e9)
}

fn search_speed(files: Files) -> Result<f64> {
    let folder = tempfile::tempdir()?;
    for (name, bytes) in files {
        fs::write(folder.path().join(name), bytes)?;
    }
    best_speed(|| {
        let result = containers::search(&[folder.path().into()], &SearchOptions::default(), Some)?;
        let complaints = (&result.problems, &result.coverage.unsearched);
        assert!(result.shaders.is_empty() && complaints.0.is_empty() && complaints.1.is_empty(), "{complaints:?}");
        Ok(())
    })
}

/// The codec alone, from memory into one buffer.
fn block_speed(method: &str, assets: &[u8], block_bytes: usize) -> Result<f64> {
    let blocks: Vec<_> = assets.chunks(block_bytes).map(|block| pack(method, block)).collect();
    let mut buffer = vec![0; block_bytes];
    let mut inflater = flate2::Decompress::new(true);
    let mut zstd = zstd::bulk::Decompressor::new()?;
    best_speed(|| {
        for block in &blocks {
            match method {
                "Zlib" => {
                    inflater.reset(true);
                    inflater.decompress(block, &mut buffer, flate2::FlushDecompress::Finish)?;
                }
                "Zstd" => _ = zstd.decompress_to_buffer(block, &mut buffer[..])?,
                _ => _ = lz4_flex::block::decompress_into(block, &mut buffer)?,
            }
            black_box(&buffer);
        }
        Ok(())
    })
}

/// The codec alone, from memory into one buffer.
fn stream_speed<R: Read>(open: impl Fn() -> Result<R>) -> Result<f64> {
    let mut buffer = vec![0; 256 << 10];
    best_speed(|| {
        let mut decoder = open()?;
        while decoder.read(black_box(&mut buffer))? > 0 {}
        Ok(())
    })
}
