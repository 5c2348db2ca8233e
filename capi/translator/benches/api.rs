//! What a game's runtime waits for, through the C API: opening a library, finding a key, getting a shader's code,
//! translating on the spot.
//!
//! `SHADERS` names the folders of DKSH files to translate, as `PATH` does. The default is the sample corpus. Each
//! sample of `translate` is one shader, so its median is the median shader's.

use std::ffi::CString;
use std::path::PathBuf;
use std::ptr::{null, null_mut};

use divan::{Bencher, black_box};
use shaderlift_corpus::build::{Request, build};
use shaderlift_host::library::{ChainId, Key, Part, Stamp};
use shaderlift_host::{Reflection, abi};
use shaderlift_runtime::boundary::Bytes;
use shaderlift_runtime::key::{Driver, GuestShader};
use shaderlift_runtime::library::*;
use shaderlift_runtime::shader::{Target, shaderlift_shader_close, shaderlift_shader_code};
use shaderlift_runtime::status::Status;
use shaderlift_translator::*;

const SHADERS: usize = 130_000;

/// A library with the index of the largest game. Its code is tiny, since neither opening nor finding reads any.
struct Game {
    _file: tempfile::NamedTempFile,
    path: CString,
    keys: Vec<u64>,
}

impl Game {
    fn new() -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let keys: Vec<u64> = (0..SHADERS).map(|_| random.u64(..)).collect();
        let reflection = Reflection::default().to_bytes();
        let parts = [Part::Spirv, Part::SpirvReflection, Part::Msl, Part::MslReflection];
        let entries = keys.iter().flat_map(|key| parts.map(|part| (Key(*key), 0, part, &reflection[..])));
        let library = shaderlift_corpus::library_of(Stamp::new(ChainId([0; 6]), abi::VERSION, false), entries);
        let file = tempfile::NamedTempFile::new().expect("there is a temporary folder");
        std::fs::write(&file, library).expect("there is room");
        Self { path: CString::new(file.path().as_os_str().as_encoded_bytes()).expect("a path"), _file: file, keys }
    }

    fn open(&self) -> *mut Library {
        let mut library = null_mut();
        // SAFETY: both pointers are valid.
        assert_eq!(unsafe { shaderlift_library_open(self.path.as_ptr(), &mut library) }, Status::Ok);
        library
    }
}

#[divan::bench]
fn open_and_close(bencher: Bencher) {
    let game = Game::new();
    // SAFETY: the handle is closed once.
    bencher.bench_local(|| unsafe { shaderlift_library_close(game.open()) });
}

/// Keys come in random order, and the index is larger than most caches.
#[divan::bench(sample_count = 520, sample_size = 1000)]
fn find_a_key(bencher: Bencher) {
    let game = Game::new();
    // SAFETY: the handle is never closed.
    let library = unsafe { game.open().as_ref() };
    let mut keys = game.keys.iter().copied().cycle();
    bencher.bench_local(|| assert!(shaderlift_library_has(library, keys.next().unwrap_or(0), Target::Spirv as u32)));
}

fn shader_folders() -> Vec<PathBuf> {
    let sample = || vec![PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../sample")];
    std::env::var_os("SHADERS").map_or_else(sample, |list| std::env::split_paths(&list).collect())
}

/// Reads, checks and unpacks a shader's code and its reflection, from a file that the system has cached.
///
/// The shaders whose code is nearest to 23 KB take turns, so that the processor cannot learn the branches of one.
#[divan::bench(args = ["spirv", "msl"], sample_count = 200, sample_size = 32)]
fn get_code(bencher: Bencher, name: &str) {
    let (target, part) = if name == "spirv" { (Target::Spirv, Part::Spirv) } else { (Target::Msl, Part::Msl) };
    let out = tempfile::tempdir().expect("there is a temporary folder");
    build(&Request::new(shader_folders(), out.path().into()), &|_| {}).expect("the shaders build");
    let built = shaderlift_corpus::open_library(out.path()).expect("the library opens");
    let mut entries: Vec<_> = built.entries().filter(|entry| entry.part == part && entry.variant == 0).collect();
    entries.sort_by_key(|entry| entry.bytes().abs_diff(23_000));
    entries.truncate(32);
    let mean_bytes = entries.iter().map(|entry| entry.bytes()).sum::<usize>() / entries.len();
    eprintln!("{name}: {} shaders of {mean_bytes} bytes on average", entries.len());

    let path = CString::new(out.path().as_os_str().as_encoded_bytes()).expect("a path");
    let mut library = null_mut();
    // SAFETY: both pointers are valid.
    assert_eq!(unsafe { shaderlift_library_open(path.as_ptr(), &mut library) }, Status::Ok);
    let mut turns = entries.iter().cycle();
    bencher.bench_local(|| {
        let entry = turns.next().expect("some shader has code");
        let mut shader = null_mut();
        // SAFETY: the library is never closed, and the shader is closed once.
        unsafe {
            let status = shaderlift_library_find(library.as_ref(), entry.key.0, target as u32, null(), 0, &mut shader);
            assert_eq!((status, shaderlift_shader_code(shader.as_ref()).size), (Status::Ok, entry.bytes()));
            shaderlift_shader_close(shader);
        }
    });
}

/// The one program of each DKSH file: its record and its code section.
fn programs() -> Vec<(Vec<u8>, Vec<u8>)> {
    let mut pending = shader_folders();
    let mut programs = Vec::new();
    while let Some(path) = pending.pop() {
        pending.extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
        if let Some(file) = std::fs::read(&path).ok().filter(|file| file.starts_with(b"DKSH")) {
            let [control, code, table] = [2, 3, 4].map(|at| u32::from_le_bytes(file.as_chunks().0[at]) as usize);
            programs.push((file[table..][..64].to_vec(), file[control..][..code].to_vec()));
        }
    }
    fastrand::Rng::with_seed(1).shuffle(&mut programs);
    programs
}

#[divan::bench(args = ["spirv", "msl"], sample_count = 2000, sample_size = 1)]
fn translate(bencher: Bencher, target: &str) {
    let mut translator = null_mut();
    let target = if target == "spirv" { Target::Spirv } else { Target::Msl };
    // SAFETY: null stands for no profile and no settings.
    assert_eq!(unsafe { shaderlift_translator_open(null(), null(), 0, &mut translator) }, Status::Ok);
    let translate = |(record, code): &(Vec<u8>, Vec<u8>)| {
        let guest = GuestShader {
            struct_size: size_of::<GuestShader>(),
            driver: Driver::Dksh as u32,
            header: Bytes::of(record),
            code: Bytes::of(code),
            constants: Bytes::of(&[]),
            key_skip: null(),
            key_skip_count: 0,
            back_header: Bytes::of(&[]),
            back_code: Bytes::of(&[]),
        };
        let mut shader = null_mut();
        // SAFETY: all of the pointers are valid, and the shader is closed once.
        unsafe {
            let status =
                shaderlift_translator_translate(translator.as_ref(), &guest, target as u32, null(), 0, &mut shader);
            shaderlift_shader_close(black_box(shader));
            status == Status::Ok
        }
    };
    let programs: Vec<_> = programs().into_iter().filter(translate).collect();
    assert!(!programs.is_empty(), "no DKSH file there translates");
    let mut turns = programs.iter().cycle();
    bencher.bench_local(|| turns.next().map(translate));
}

fn main() {
    divan::main();
}
