//! The build around a stand-in compiler, whose behaviour a shader's first byte chooses.

use std::path::Path;

use shaderlift_compiler::{Translation, Translator};
use shaderlift_host::library::{Key, Part};
use shaderlift_host::{Loss, Reflection};

use super::*;
use crate::Failure;
use crate::merge::merge;
use crate::output::LIBRARY;
use crate::report::{Output, Row, Status};
use crate::translate::{Form, Job, Sink};

const FAILS: u8 = 200;
const FAILS_AS_MSL: u8 = 201;
const LOSES: u8 = 202;
const PANICS: u8 = 203;
const ALTERNATIVE_FAILS: u8 = 204;
const ALTERNATIVE_PANICS: u8 = 205;

fn stand_in(_: &mut Translator, job: Job, targets: &[Target], sink: Sink) -> Result<(), Failure> {
    let kind = job.shader.code[0];
    assert_ne!(kind, PANICS);
    for &target in targets {
        let mut reflection = Reflection::default();
        reflection.losses.extend((kind == LOSES).then(|| Loss::new(Some(8), "precision")));
        let code =
            format!("{target:?} {:?} {:?} {:?}", job.shader.code, job.settings.options.game.denormals, job.facts);
        for number in (0..2).filter(|_| job.wants_alternatives) {
            assert_ne!(kind, ALTERNATIVE_PANICS);
            let code = format!("{code} {number}");
            let made = Translation { code: code.as_bytes(), reflection: Reflection::default() };
            let fails = (kind, number) == (ALTERNATIVE_FAILS, 0);
            sink(Form::Alternative, if fails { Err(Failure::new("too large")) } else { Ok(made) });
        }
        sink(
            Form::Asked,
            match (kind, target) {
                (FAILS, _) | (FAILS_AS_MSL, Target::Msl) => Err(Failure::detailed("unknown instruction", "at 0x8")),
                _ => Ok(Translation { code: code.as_bytes(), reflection }),
            },
        );
    }
    Ok(())
}

struct Game(tempfile::TempDir);

impl Game {
    fn of(kinds: impl IntoIterator<Item = u8>) -> Self {
        let game = Self(tempfile::tempdir().unwrap());
        for kind in kinds {
            game.add(&kind.to_string(), kind);
        }
        game
    }

    fn add(&self, name: &str, kind: u8) {
        let path = self.path("in").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path.with_extension("bin"), vec![kind; 64 + usize::from(kind)]).unwrap();
        fs::write(path.with_extension("json"), r#"{"isa": "sm53", "stage": "compute"}"#).unwrap();
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn build(&self, out: &str, adjust: impl FnOnce(&mut Request)) -> Summary {
        let mut request = Request::new(vec![self.path("in")], self.path(out));
        adjust(&mut request);
        build_with(stand_in, &request, &|_| {}).unwrap()
    }

    fn published(&self, out: &str) -> [Vec<u8>; 3] {
        [LIBRARY, crate::report::MAP, "report.html"].map(|name| fs::read(self.path(out).join(name)).unwrap())
    }
}

fn row(summary: &Summary, kind: u8) -> &Row {
    summary.map.rows().iter().find(|row| row.source == format!("{kind}.bin")).unwrap()
}

fn profile(settings: &[String]) -> Profile {
    Profile::load(None, settings).unwrap()
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_failure_costs_only_its_shader_and_target() {
    let game = Game::of([1, FAILS, FAILS_AS_MSL, LOSES, PANICS]);
    game.add("update/again", 1);
    let first = game.build("out", |_| {});
    assert_eq!((first.found, first.translated, first.cached, first.map.count(Status::Failed)), (6, 2, 0, 3));
    assert_eq!((row(&first, 1).copies, row(&first, LOSES).status), (2, Status::Lossy));
    assert_eq!(row(&first, FAILS).failure, "unknown instruction: at 0x8");
    assert!(row(&first, PANICS).cause.starts_with("internal error"));

    let half = row(&first, FAILS_AS_MSL);
    assert_eq!((half.output(Target::Msl), half.cause.as_str()), (Output::Failed, "msl: unknown instruction"));
    let library = output::open_library(&game.path("out")).unwrap();
    assert!(library.get(half.key, 0, Part::Spirv).unwrap().unwrap().starts_with(b"Spirv [201, "));
    assert!(library.get(half.key, 0, Part::Msl).unwrap().is_none());
    assert_eq!(Map::read(&game.path("out")).unwrap(), first.map);

    assert_eq!(library.get(half.key, 0, Part::MslFailure).unwrap().unwrap(), b"unknown instruction: at 0x8");

    // Failures and losses are remembered too. A panic is no verdict on its shader, so only that one is tried again.
    let request = Request::new(vec![game.path("in")], game.path("out"));
    let second = build_with(|_, _, _, _| Err(Failure::new("called")), &request, &|_| {}).unwrap();
    assert_eq!((second.translated, second.cached, row(&second, PANICS).cause.as_str()), (0, 2, "called"));
    for kind in [1, FAILS, FAILS_AS_MSL, LOSES] {
        assert_eq!(row(&second, kind), row(&first, kind));
    }
}

#[test]
fn alternatives_are_cached_and_their_failures_cost_only_themselves() {
    let kinds = [1, ALTERNATIVE_FAILS, ALTERNATIVE_PANICS];
    let game = Game::of(kinds);
    for kind in kinds {
        fs::write(game.path(&format!("in/{kind}.bin")), vec![kind; 256]).unwrap();
        fs::write(game.path(&format!("in/{kind}.json")), r#"{"isa": "sm53", "stage": "geometry"}"#).unwrap();
    }
    let first = game.build("out", |_| {});
    let library = output::open_library(&game.path("out")).unwrap();
    let variants = |kind| library.entries_of(row(&first, kind).key).filter(|entry| entry.part == Part::Msl).count();
    assert_eq!((first.translated, kinds.map(variants)), (3, [3, 2, 1]));

    let published = game.published("out");
    assert_eq!(game.build("out", |_| {}).cached, 3);
    assert!(game.published("out") == published);
}

#[test]
fn threads_cache_and_shards_do_not_show() {
    let game = Game::of((0..60).chain([FAILS, LOSES]));
    game.build("plain", |it| (it.threads, it.cache) = (NonZeroUsize::new(1), None));
    for _ in 0..2 {
        game.build("cached", |it| it.threads = NonZeroUsize::new(7));
        assert!(game.published("cached") == game.published("plain"));
    }

    let shards = ["3", "1", "2"].map(|number| {
        game.build(number, |it| it.shard = format!("{number}/3").parse().ok());
        game.path(number)
    });
    merge(&shards, &game.path("merged")).unwrap();
    assert!(game.published("merged") == game.published("plain"));
    let refusal = |shards: &[PathBuf]| merge(shards, &game.path("refused")).unwrap_err().to_string();
    assert_eq!(refusal(&shards[..2]), "shard 2/3 is missing");
    game.build("2", |it| (it.shard, it.profile) = ("2/3".parse().ok(), profile(&["denormals=exact".into()])));
    assert!(refusal(&shards).contains("differ in their profile"));
}

#[test]
fn only_what_changed_is_translated_again() {
    let game = Game::of(0..10);
    let key = row(&game.build("out", |it| it.targets = vec![Target::Spirv]), 4).key;
    game.add("new", 10);
    assert_eq!(game.build("out", |it| it.targets = vec![Target::Spirv]).translated, 1);
    let before = game.build("out", |_| {});

    let after = game.build("out", |it| it.profile = profile(&[format!("shader.{key}.denormals=exact")]));
    let changed = crate::report::diff(&before.map, &after.map, &[])
        .into_iter()
        .filter(|it| it.change != crate::report::Change::Same);
    assert_eq!((after.translated, changed.map(|it| it.key).collect::<Vec<_>>()), (1, vec![key]));
}

#[test]
fn a_damaged_cache_or_library_heals() {
    let game = Game::of(0..20);
    game.build("out", |_| {});
    let whole = game.published("out");
    let damages: [fn(&mut Vec<u8>); 3] = [|it| it.truncate(it.len() / 2), |it| it[70] ^= 1, |it| it.fill(0xff)];
    // Only a cache outside the output has payloads of its own.
    let cases = [("out/cache", "shlindex"), ("out/cache", "shl"), ("shared", "shlindex"), ("shared", "shlpack")];
    for damage in damages {
        for (cache, extension) in cases {
            let build = |out| game.build(out, |it| it.cache = Some(game.path(cache)));
            build("out");
            let files = files_in(&game.path(cache)).into_iter().filter(|it| it.extension().unwrap() == extension);
            for path in files.chain([game.path("out").join(LIBRARY)]) {
                let mut bytes = fs::read(&path).unwrap();
                damage(&mut bytes);
                fs::write(path, bytes).unwrap();
            }
            assert!(build("out").translated > 0 && game.published("out") == whole);
            assert_eq!(build("again").translated, 0);
            for folder in [cache, "again"] {
                fs::remove_dir_all(game.path(folder)).unwrap();
            }
        }
    }
}

/// The size of the files with this extension in a cache.
fn bytes_in(cache: &Path, extension: &str) -> u64 {
    let files = files_in(cache).into_iter().filter(|it| it.extension().unwrap() == extension);
    files.map(|path| path.metadata().unwrap().len()).sum()
}

#[test]
fn a_cache_in_the_output_holds_only_what_the_library_lacks() {
    let game = Game::of((0..20).chain([FAILS]));
    let cache = game.path("out/cache");
    let both = Target::ALL.to_vec();
    game.build("out", |_| {});
    let whole = game.published("out");
    let library = output::open_library(&game.path("out")).unwrap();
    let stored_bytes = |target: Target| -> u64 {
        let parts = target.backend().parts();
        let entries = library.entries().filter(|entry| [parts.code, parts.reflection].contains(&entry.part));
        entries.map(|entry| u64::from(entry.blob.stored_bytes)).sum()
    };
    assert_eq!(bytes_in(&cache, "shlpack"), 0);
    let index_bytes = bytes_in(&cache, "shlindex");

    for targets in [vec![Target::Spirv], vec![Target::Msl], both.clone(), both] {
        assert_eq!(game.build("out", |it| it.targets.clone_from(&targets)).translated, 0);
        let left_out = Target::ALL.into_iter().filter(|target| !targets.contains(target));
        assert_eq!(bytes_in(&cache, "shlpack"), left_out.map(stored_bytes).sum::<u64>());
    }
    assert!(game.published("out") == whole);
    assert_eq!(bytes_in(&cache, "shlindex"), index_bytes);
}

#[test]
fn a_library_that_was_replaced_behind_the_cache_serves_only_what_is_the_same() {
    let game = Game::of(0..10);
    let key = row(&game.build("out", |_| {}), 4).key;
    let whole = game.published("out");
    let exact = || profile(&[format!("shader.{key}.denormals=exact")]);
    game.build("out", |it| it.profile = exact());
    assert!(game.build("out", |_| {}).translated == 0 && game.published("out") == whole);

    game.build("out", |it| (it.profile, it.cache) = (exact(), None));
    assert!(game.build("out", |_| {}).translated == 1 && game.published("out") == whole);
    fs::remove_file(game.path("out").join(LIBRARY)).unwrap();
    assert!(game.build("out", |_| {}).translated == 10 && game.published("out") == whole);
}

#[test]
fn a_cache_elsewhere_outlives_the_outputs() {
    let game = Game::of(0..10);
    let build = |out| game.build(out, |it| it.cache = Some(game.path("shared")));
    build("first");
    let whole = game.published("first");
    fs::remove_dir_all(game.path("first")).unwrap();
    assert!(build("second").translated == 0 && game.published("second") == whole);
}

#[test]
fn builds_at_once_share_a_cache_and_a_folder() {
    let game = Game::of(0..100);
    game.build("alone", |_| {});
    std::thread::scope(|scope| {
        for limit in [0, DEFAULT_CACHE_BYTES, DEFAULT_CACHE_BYTES] {
            let game = &game;
            scope.spawn(move || {
                for _ in 0..3 {
                    drop(game.build("out", |it| it.cache_bytes = limit));
                }
            });
        }
    });
    assert!(game.published("out") == game.published("alone"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_leaves_the_previous_build_whole() {
    let game = Game::of(0..3);
    game.build("out", |_| {});
    let previous = game.published("out");
    game.add("new", 3);
    for name in [".shaderlift-partial-library.shl", ".shaderlift-partial-report.html"] {
        std::os::unix::fs::symlink("/dev/full", game.path("out").join(name)).unwrap();
        let result = build_with(stand_in, &Request::new(vec![game.path("in")], game.path("out")), &|_| {});
        assert!(matches!(result, Err(Error::Write { cause, .. }) if cause.kind() == io::ErrorKind::StorageFull));
        assert!(game.published("out") == previous);
        assert!(files_in(&game.path("out")).iter().all(|path| !path.to_string_lossy().contains("partial")));
    }
}

#[test]
fn a_profile_asks_for_variants_and_pairs_and_hears_what_matched_nothing() {
    let game = Game::of([1, 2]);
    let keys = game.build("out", |_| {}).map.rows().iter().map(|row| row.key).collect::<Vec<_>>();
    let first = keys[0];
    let second = keys[1];
    let gone = Key(0);
    let settings = [
        format!(
            "shader.{first}.variants=[{{}}, {{target_class = {{0 = 'signed'}}}}, {{target_class = {{0 = 'signed'}}}}]"
        ),
        format!("pairs=['{first} {second}', '{first} {gone}']"),
        format!("shader.{gone}.denormals=exact"),
    ];
    let summary = game.build("out", |it| (it.profile, it.loose) = (profile(&settings), true));
    assert!(summary.unmatched.len() == 2 && summary.unmatched.iter().all(|it| it.contains(&gone.to_string())));
    let library = output::open_library(&game.path("out")).unwrap();
    assert_eq!(library.pairs().collect::<Vec<_>>(), [(first, second)]);
    assert_eq!([first, second].map(|key| library.entries_of(key).map(|it| it.variant).max()), [Some(1), Some(0)]);
    assert!(fs::read_to_string(game.path(&format!("out/msl/{first}.1.metal"))).unwrap().contains("TargetClass"));

    // The other target's files go with the library that they came from.
    game.build("out", |it| (it.targets, it.loose) = (vec![Target::Spirv], true));
    assert_eq!(["spirv", "msl", "reflection"].map(|name| files_in(&game.path("out").join(name)).len()), [2, 0, 2]);
}

#[test]
fn packed_files_are_remembered_under_any_name() {
    let game = Game::of([]);
    let module = include_bytes!("../../../sample/maxwell/arrays.comp.dksh");
    fs::create_dir(game.path("in")).unwrap();
    fs::write(game.path("in/a.zs"), zstd::encode_all(&module[..], 1).unwrap()).unwrap();
    game.build("out", |it| it.targets = vec![Target::Spirv]);
    fs::rename(game.path("in/a.zs"), game.path("in/b.zs")).unwrap();
    let summary = game.build("out", |it| it.targets = vec![Target::Spirv]);
    assert_eq!((summary.cached, summary.map.rows()[0].source.as_str()), (1, "b.zs#zstd"));
    // The search is remembered but the new target's job is not, so the file is unpacked after all.
    assert_eq!(game.build("out", |_| {}).translated, 1);
}

#[test]
fn thousands_of_small_files_are_each_searched_once() {
    let game = Game::of([]);
    let module = include_bytes!("../../../sample/maxwell/arrays.comp.dksh");
    fs::create_dir(game.path("in")).unwrap();
    for number in 0..4500 {
        fs::write(game.path(&format!("in/{number}.dksh")), module).unwrap();
    }
    let summary = game.build("out", |it| it.threads = NonZeroUsize::new(3));
    assert_eq!((summary.found, summary.translated, summary.problems), (4500, 1, vec![]));
}

#[cfg(unix)]
#[test]
fn a_looping_link_is_not_followed_and_the_output_folder_is_searched() {
    let game = Game::of([1]);
    std::os::unix::fs::symlink(".", game.path("in/loop")).unwrap();
    game.add("out/stray", 2);
    let summary = game.build("in/out", |_| {});
    assert_eq!((summary.found, summary.problems), (2, vec![]));
}

/// With the real compiler, on the sample.
#[test]
fn pairs_pad_a_producer_and_give_it_a_kernel_even_across_shards() {
    use shaderlift_host::reflection::StagedFunction;
    let game = Game::of([]);
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("../sample/maxwell");
    let names =
        ["lighting.vert", "lighting.geom", "textures.frag", "tessellation.frag"].map(|name| format!("{name}.dksh"));
    let build = |out: &str, settings: &[String], shard: Option<Shard>| {
        let mut request = Request::new(names.iter().map(|name| sample.join(name)).collect(), game.path(out));
        (request.profile, request.shard) = (profile(settings), shard);
        super::build(&request, &|_| {}).unwrap()
    };
    let reflection = |key: Key, variant: u16, part: Part| {
        let bytes = output::open_library(&game.path("out")).unwrap().get(key, variant, part).unwrap();
        bytes.map(|bytes| Reflection::decode(&bytes).unwrap())
    };
    let locations =
        |varyings: &[shaderlift_host::reflection::Varying]| varyings.iter().map(|it| it.location).collect::<Vec<_>>();

    let alone = build("out", &[], None).map;
    let key = |name: &String| alone.rows().iter().find(|row| row.source.ends_with(name)).unwrap().key;
    let [vertex, geometry, first, second] = names.each_ref().map(key);
    let mut expected = locations(&reflection(geometry, 0, Part::SpirvReflection).unwrap().outputs);
    let written = expected.len();
    expected.extend(
        [first, second].iter().flat_map(|&key| locations(&reflection(key, 0, Part::SpirvReflection).unwrap().inputs)),
    );
    expected.sort();
    expected.dedup();
    assert!(expected.len() > written && reflection(vertex, 1, Part::MslReflection).is_none());

    let pairs = [format!("pairs=['{vertex} {geometry}', '{first} {geometry}', '{geometry} {second}']")];
    let linked = build("out", &pairs, None);
    for part in [Part::SpirvReflection, Part::MslReflection] {
        assert_eq!(locations(&reflection(geometry, 0, part).unwrap().outputs), expected);
    }
    let settings = crate::extract::settings_of_build(&game.path("out"), geometry).unwrap();
    let found = crate::extract::find_again(&game.path("out"), geometry, &Default::default()).unwrap();
    let mut translator = Translator::new();
    let (program, options) = translate::prepare(&mut translator, &found, &profile(&settings)).unwrap();
    assert_eq!(locations(&translator.lift(&program, &options).unwrap().reflection().unwrap().outputs), expected);
    let functions = [0, 1].map(|variant| reflection(vertex, variant, Part::MslReflection).unwrap().staging.function);
    assert_eq!(functions, [StagedFunction::Own, StagedFunction::Kernel]);
    assert_eq!(build("out", &pairs, None).translated, 0);

    let shard =
        |index: u32| build(&format!("shard{index}"), &pairs, format!("{index}/4").parse().ok()).map.rows().to_vec();
    let mut rows: Vec<Row> = (1..=4).flat_map(shard).collect();
    rows.sort_by_key(|row| row.key);
    assert_eq!(rows, linked.map.rows());
}
