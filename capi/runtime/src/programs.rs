//! Where a binder gets its shaders: a library, and a translator for what that lacks.

use std::any::Any;
use std::collections::HashMap;
use std::ffi::c_char;
use std::path::Path;
use std::sync::{Arc, Mutex};

use shaderlift_host::counters::{Counters, Event};
use shaderlift_host::library::Key;
use shaderlift_host::record::{self, Record};
use shaderlift_host::reflection::Assumption;
use shaderlift_host::variants::{FindError, LibraryStack, Shader, ShaderSource, contradiction};

use crate::boundary::{self, lock, required};
use crate::key::{GuestCode, GuestShader};
use crate::library::Library;
use crate::shader::Target;
use crate::status::{Failure, Result, Status};

/// Translates shaders as a build with one profile does. `shaderlift_translator.h` makes one.
pub struct Translator(pub Arc<dyn Translate>);

/// The compiler, which this crate does not link.
pub trait Translate: Any + Send + Sync {
    /// The key of a shader, by the profile's `key_skip`.
    fn key(&self, guest: &GuestCode) -> Result<Key>;

    /// Translates one variant.
    fn translate(&self, guest: &GuestCode, target: Target, facts: &[Assumption]) -> Result<Arc<Shader>>;

    /// Writes a capture of that variant into a folder.
    fn save(&self, guest: &GuestCode, facts: &[Assumption], folder: &Path) -> Result;
}

/// The programs that a game has made. Any thread may use it.
pub struct Programs {
    library: LibraryStack,
    target: Target,
    translator: Option<Arc<dyn Translate>>,
    /// Only with a translator.
    kept: Mutex<HashMap<Key, Arc<Mutex<Program>>>>,
    /// Where to note what the next build should have.
    pub record: Option<Record>,
    /// Why the last capture could not be written, until that is reported.
    unsaved: Mutex<Option<Failure>>,
    /// They count its translations.
    pub counters: Arc<Counters>,
}

struct Program {
    guest: GuestCode,
    translations: Vec<Translation>,
}

struct Translation {
    facts: Vec<Assumption>,
    /// The shader, or the reason why there is none.
    made: std::result::Result<Arc<Shader>, String>,
}

impl Programs {
    /// A null `record_folder` means the default one, and an empty one means none.
    pub unsafe fn new(
        library: *const Library,
        translator: *const Translator,
        target: Target,
        record_folder: *const c_char,
    ) -> Result<Arc<Self>> {
        // SAFETY: the contract.
        let (library, translator, folder) =
            unsafe { (required(library.as_ref())?, translator.as_ref(), boundary::path(record_folder)?) };
        library.stack.main().stamp().check_abi()?;
        let folder = folder.map_or_else(|| library.folder.join(record::FOLDER), Path::to_path_buf);
        Ok(Arc::new(Self {
            library: library.stack.clone(),
            target,
            translator: translator.map(|translator| translator.0.clone()),
            kept: Mutex::default(),
            record: (!folder.as_os_str().is_empty()).then(|| Record::new(folder)),
            unsaved: Mutex::default(),
            counters: Arc::default(),
        }))
    }

    /// Returns a shader's key. With a translator it keeps a copy of the code, since the game may free its own.
    pub unsafe fn add(&self, guest: *const GuestShader) -> Result<Key> {
        // SAFETY: the contract.
        let given = unsafe { boundary::sized(guest) }?;
        // SAFETY: the contract.
        let Some(translator) = &self.translator else { return unsafe { given.key() } };
        // SAFETY: the contract.
        let guest = unsafe { given.copy() }?;
        let key = translator.key(&guest)?;
        let program = || Arc::new(Mutex::new(Program { guest, translations: Vec::new() }));
        lock(&self.kept).entry(key).or_insert_with(program);
        Ok(key)
    }

    /// Fails if a capture could not be written since the last call.
    pub fn check_saved(&self) -> Result {
        lock(&self.unsaved).take().map_or(Ok(()), Err)
    }

    /// The program stays locked meanwhile, so that a variant is translated once however many threads ask.
    fn translate(&self, translator: &dyn Translate, program: &mut Program, facts: &[Assumption]) -> usize {
        let serves = |earlier: &Translation| {
            let agrees = |shader: &Arc<Shader>| contradiction(&shader.reflection, facts).is_none();
            earlier.facts == facts || (!facts.is_empty() && earlier.made.as_ref().is_ok_and(agrees))
        };
        if let Some(index) = program.translations.iter().position(serves) {
            return index;
        }
        let made = self.counters.time(Event::Translation, || {
            let saved =
                self.record.iter().try_for_each(|record| translator.save(&program.guest, facts, record.folder()));
            if let Err(why) = saved {
                *lock(&self.unsaved) = Some(why);
            }
            translator.translate(&program.guest, self.target, facts)
        });
        program.translations.push(Translation { facts: facts.into(), made: made.map_err(|why| why.to_string()) });
        program.translations.len() - 1
    }
}

impl ShaderSource for Programs {
    fn find(&self, key: Key, facts: &[Assumption]) -> std::result::Result<Arc<Shader>, FindError> {
        let found = self.library.find(key, self.target.parts(), facts);
        let (Err(FindError::NotFound(_) | FindError::Mismatch { .. }), Some(translator)) = (&found, &self.translator)
        else {
            return found;
        };
        let Some(program) = lock(&self.kept).get(&key).cloned() else { return found };
        let mut program = lock(&program);
        let index = self.translate(&**translator, &mut program, facts);
        let failed = |why: String| FindError::Untranslatable { key, reason: format!("cannot be translated: {why}") };
        program.translations[index].made.clone().map_err(failed)
    }
}

impl From<record::Error> for Failure {
    fn from(error: record::Error) -> Self {
        Status::Io.because(error)
    }
}
