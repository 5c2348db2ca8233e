//! The C API of shaderlift with the compiler: all of the two other libraries, and translation on the spot.
//! `include/shaderlift_translator.h` is generated from these items and is what is promised.
//!
//! # Safety
//!
//! The contract is that of `shaderlift-runtime`.

#![cfg_attr(not(test), warn(clippy::unwrap_used))]
#![allow(clippy::missing_safety_doc, reason = "the one contract is stated above")]

pub mod capture;
mod workers;

use std::any::Any;
use std::ffi::c_char;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use shaderlift_corpus::Profile;
use shaderlift_corpus::containers::{self, Capture, Found};
use shaderlift_host::library::Key;
use shaderlift_host::library::format::checksum;
use shaderlift_host::reflection::{Assumption, AssumptionKind};
use shaderlift_host::variants;
use shaderlift_runtime::boundary::{self, required};
use shaderlift_runtime::key::{Driver, GuestCode, GuestShader};
use shaderlift_runtime::programs::{Translate, Translator};
use shaderlift_runtime::shader::{Fact, Shader, Target};
use shaderlift_runtime::status::{Result, Status, guarded};

// Nothing here calls it, and naming it links its functions into this library.
use shaderlift_vulkan_runtime as _;

use crate::workers::WorkerPool;

/// What a [`Translator`] holds. Calls on several threads run side by side, each on a stack of its own.
struct Compiler {
    profile: Profile,
    workers: WorkerPool,
}

impl Compiler {
    fn open(profile: Option<&Path>, settings: &[String]) -> Result<Self> {
        let workers = WorkerPool::default();
        let profile = workers.run(|_| {
            Profile::load(profile, settings).map_err(|why| match why {
                shaderlift_corpus::Error::Read { .. } => Status::Io.because(why),
                _ => Status::InvalidArgument.because(why),
            })
        })?;
        Ok(Self { profile, workers })
    }

    fn of(translator: Option<&Translator>) -> Result<&Self> {
        required(translator.and_then(|translator| (&*translator.0 as &dyn Any).downcast_ref()))
    }

    fn find(&self, capture: Capture) -> Result<Found> {
        capture.find(self.profile.key_skip()).map_err(|why| Status::InvalidArgument.because(why))
    }
}

impl Translate for Compiler {
    fn key(&self, guest: &GuestCode) -> Result<Key> {
        guest.key(self.profile.key_skip())
    }

    fn translate(&self, guest: &GuestCode, target: Target, facts: &[Assumption]) -> Result<Arc<variants::Shader>> {
        let target = match target {
            Target::Spirv => shaderlift_compiler::Target::Spirv,
            Target::Msl => shaderlift_compiler::Target::Msl,
        };
        self.workers.run(|compiler| {
            let found = with_capture(guest, facts, |capture| self.find(capture))?;
            let translated = shaderlift_corpus::translate::translate(compiler, &found, &self.profile, target);
            let (code, reflection) = translated.map_err(|why| Status::Untranslatable.because(why).about(found.key))?;
            let is_overruled = |fact: &&Assumption| {
                let is_mask = matches!(fact.kind, AssumptionKind::NextStageInputs | AssumptionKind::PrimitiveInputs);
                !is_mask
                    && variants::assumed(&reflection, fact.kind, fact.subject).is_some_and(|value| value != fact.value)
            };
            match facts.iter().find(is_overruled) {
                Some(Assumption { kind, subject, .. }) => Err(Status::Mismatch
                    .because(format_args!("the profile gives {kind}.{subject} another value"))
                    .about(found.key)),
                None => Ok(Arc::new(variants::Shader::translated(found.key, code, reflection))),
            }
        })
    }

    fn save(&self, guest: &GuestCode, facts: &[Assumption], folder: &Path) -> Result {
        let named = |capture: Capture| Ok((self.workers.run(|_| self.find(capture))?.key, capture.to_bytes()));
        let (key, bytes) = with_capture(guest, facts, named)?;
        let path = folder.join(format!("{key}-{:016x}.shlc", checksum(&bytes)));
        let write = || -> std::io::Result<()> {
            std::fs::create_dir_all(folder)?;
            // A temporary file of the usual kind could be read by its owner alone.
            let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
            file.write_all(&bytes)?;
            Ok(file.persist(&path).map(drop)?)
        };
        if path.exists() { Ok(()) } else { write().map_err(|why| Status::Io.because(why).about(path.display())) }
    }
}

fn with_capture<T>(guest: &GuestCode, facts: &[Assumption], work: impl FnOnce(Capture) -> Result<T>) -> Result<T> {
    let [header, code, constants] = &guest.parts;
    if let Some([back_header, back_code]) = &guest.back {
        let constants = &Capture::back_half(back_header, back_code);
        return work(Capture { driver: containers::Driver::AgcHalves, header, code, constants, facts });
    }
    let driver = match guest.driver {
        Driver::Nvn => containers::Driver::Nvn,
        Driver::Dksh => containers::Driver::Dksh,
        Driver::Agc => containers::Driver::Agc,
        Driver::Raw => containers::Driver::Raw,
    };
    work(Capture { driver, header, code, constants, facts })
}

/// Copies a shader and its facts from C.
unsafe fn read(
    guest: *const GuestShader,
    facts: *const Fact,
    fact_count: usize,
) -> Result<(GuestCode, Vec<Assumption>)> {
    // SAFETY: the contract.
    unsafe { Ok((boundary::sized(guest)?.copy()?, Fact::read(facts, fact_count)?)) }
}

/// Makes a translator. Give it the profile, which may be null, and the `--set` settings ("KEY=VALUE") that the library
/// was built with. Calls on several threads run side by side, each on a stack of the translator's own, so a thread with
/// 64 KiB will do.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_translator_open(
    profile_path: *const c_char,
    settings: *const *const c_char,
    setting_count: usize,
    translator: *mut *mut Translator,
) -> Status {
    // SAFETY: the contract.
    unsafe {
        boundary::opening(translator, || {
            let settings = boundary::items(settings, setting_count)?.iter();
            let settings = settings.map(|setting| Ok(required(boundary::text(*setting)?)?.to_owned()));
            let compiler = Compiler::open(boundary::path(profile_path)?, &settings.collect::<Result<Vec<_>>>()?)?;
            Ok(Translator(Arc::new(compiler)))
        })
    }
}

/// Closes a translator. Its shaders stay valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_translator_close(translator: *mut Translator) {
    // SAFETY: the contract.
    unsafe { boundary::close(translator) }
}

/// Translates the variant of a shader that has these facts, for a `ShaderliftTarget`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_translator_translate(
    translator: Option<&Translator>,
    guest: *const GuestShader,
    target: u32,
    facts: *const Fact,
    fact_count: usize,
    shader: *mut *mut Shader,
) -> Status {
    // SAFETY: the contract.
    unsafe {
        boundary::opening(shader, || {
            let (guest, facts) = read(guest, facts, fact_count)?;
            Ok(required(translator)?.0.translate(&guest, Target::of(target)?, &facts)?.into())
        })
    }
}

/// Writes a shader and its facts into a file in `folder`, whether it can be translated or not. A build with that
/// folder among its inputs has this variant, under the same key.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_translator_save(
    translator: Option<&Translator>,
    guest: *const GuestShader,
    facts: *const Fact,
    fact_count: usize,
    folder: *const c_char,
) -> Status {
    // SAFETY: the contract.
    guarded(|| unsafe {
        let folder = required(boundary::path(folder)?)?;
        let (guest, facts) = read(guest, facts, fact_count)?;
        required(translator)?.0.save(&guest, &facts, folder)
    })
}
