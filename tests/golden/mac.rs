//! The dense sources that `scripts/check-on-mac` gives to Apple's tools. Each is made from the IR beside it.

use std::fs;
use std::path::{Path, PathBuf};

use shaderlift_backend::legalize;
use shaderlift_compiler::{MetalHost, Options, PassMonitor, Target};
use shaderlift_host::Isa;
use shaderlift_ir::{Builder, Module};
use shaderlift_passes::reflect;

use crate::{REFRESH, ROOT};

fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(Path::new(ROOT).join("tests/golden").join(folder)).unwrap().map(|file| file.unwrap().path());
    all.filter(|path| path.extension().is_some_and(|own| own == extension)).collect()
}

fn translate(path: &Path) -> String {
    let module: Module = fs::read_to_string(path).unwrap().parse().unwrap_or_else(|why| panic!("{path:?}: {why}"));
    let needs_newest = path.file_name().unwrap().to_string_lossy().starts_with("apple10");
    let options =
        Options { metal: if needs_newest { MetalHost::NEWEST } else { MetalHost::OLDEST }, ..Options::default() };
    let backend = Target::Msl.backend();
    let mut reflection = reflect(&module, Isa::Sm53, &options).unwrap();
    let legal = legalize(backend, &module, &Builder::new(), &options, &mut reflection, &mut PassMonitor::default());
    let code = backend.emitter().emit(&legal.unwrap(), &options, &mut reflection).unwrap().to_vec();
    assert_eq!(backend.validator().unwrap().check(&code), Ok(()), "{path:?}");
    String::from_utf8(code).unwrap()
}

fn has_word(text: &str, word: &str) -> bool {
    let is_letter = |letter: char| letter.is_alphanumeric() || letter == '_';
    text.match_indices(word)
        .any(|(at, _)| !text[..at].ends_with(is_letter) && !text[at + word.len()..].starts_with(is_letter))
}

#[test]
fn the_sources_for_a_mac_are_current_and_use_every_name_in_the_manual() {
    for path in files("mac", "ir") {
        let made = translate(&path);
        let kept = path.with_extension("metal");
        if std::env::var_os(REFRESH).is_some() {
            fs::write(&kept, &made).unwrap();
        }
        assert!(fs::read_to_string(&kept).is_ok_and(|kept| kept == made), "run scripts/golden: {kept:?} changed");
    }

    let sources = [files("mac", "metal"), files("expected", "metal")].concat();
    let text: String = sources.iter().map(|path| fs::read_to_string(path).unwrap()).collect();
    let manual = fs::read_to_string(Path::new(ROOT).join("docs/metal.md")).unwrap();
    let table = manual.split_once("| Kind | Names |").unwrap().1.split_once("\n\n").unwrap().0;
    let names: Vec<&str> = table.split('`').skip(1).step_by(2).collect();
    let unused: Vec<_> = names.iter().filter(|name| !has_word(&text, name)).collect();
    assert!(names.len() > 150 && unused.is_empty(), "no source for a Mac uses {unused:?}");
}
