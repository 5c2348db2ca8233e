//! A library and its overlays, as a source of shaders.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::{FindError, Origin, Shader, ShaderId, ShaderSource, contradiction};
use crate::library::{Entry, Key, Library, LibraryParts, Part};
use crate::reflection::{Assumption, Reflection};

/// An open library, and any overlays on it. A shader of an overlay hides all of its variants below.
///
/// A clone shares the libraries, and the shaders that were found in them.
#[derive(Clone)]
pub struct LibraryStack {
    /// The main one first.
    layers: Vec<Arc<Layer>>,
}

struct Layer {
    library: Library,
    /// Each variant that has been found. It keeps its id for good, and its memory only while somebody holds it.
    found: Mutex<HashMap<VariantName, (ShaderId, Weak<Shader>)>>,
}

/// Names a variant within one library.
#[derive(PartialEq, Eq, Hash)]
struct VariantName {
    key: Key,
    part: Part,
    variant: u16,
}

/// Why a library cannot lie over another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum OverlayError {
    /// The two have different versions of the ABI.
    #[error("the overlay was built for another ABI than the library")]
    Abi,
    /// The two reach raw memory in different ways.
    #[error("the overlay was built with another raw_memory than the library")]
    RawMemory,
}

impl LibraryStack {
    /// A library with no overlay.
    pub fn new(main: Library) -> Self {
        Self { layers: vec![Layer::new(main)] }
    }

    /// A further stack, with one more library on top. This one does not change.
    pub fn with_overlay(&self, overlay: Library) -> Result<Self, OverlayError> {
        let stamp = self.main().stamp();
        if overlay.stamp().abi_version != stamp.abi_version {
            return Err(OverlayError::Abi);
        }
        if overlay.stamp().direct_memory != stamp.direct_memory {
            return Err(OverlayError::RawMemory);
        }
        Ok(Self { layers: [&self.layers[..], &[Layer::new(overlay)]].concat() })
    }

    /// The library at the bottom, to which the archives belong.
    pub fn main(&self) -> &Library {
        &self.layers[0].library
    }

    /// The source of the shaders of one target.
    pub fn source(&self, target: LibraryParts) -> LibrarySource {
        LibrarySource { stack: self.clone(), target }
    }

    /// Whether some variant of a shader has code for a target. No file is read.
    pub fn has(&self, key: Key, target: LibraryParts) -> bool {
        self.holder(key, target.code).is_some()
    }

    /// The number of a shader in the main library, if it was found there and in this very opening of it.
    pub fn variant_in_main(&self, shader: &Shader) -> Option<u16> {
        let Origin::Library { layer: 0, variant } = shader.origin else { return None };
        let found = self.layers[0].found.lock().unwrap_or_else(PoisonError::into_inner);
        let id_for = |part: Part| found.get(&VariantName { key: shader.key, part, variant }).map(|(id, _)| *id);
        [Part::Spirv, Part::Msl].into_iter().any(|part| id_for(part) == Some(shader.id)).then_some(variant)
    }

    /// As [`ShaderSource::find`], for one target.
    pub fn find(&self, key: Key, target: LibraryParts, facts: &[Assumption]) -> Result<Arc<Shader>, FindError> {
        self.main().stamp().check_abi()?;
        let place = self.holder(key, target.code).or_else(|| self.holder(key, target.failure));
        let place = place.ok_or(FindError::NotFound(key))?;
        let layer = &self.layers[place];

        // With no facts, only the default will do. It keeps whatever its profile chose.
        let candidates = layer.library.entries_of(key).filter(|entry| entry.part == target.code);
        for entry in candidates.filter(|entry| !facts.is_empty() || entry.variant == 0) {
            let reflection = layer.reflection(&entry, target)?;
            if facts.is_empty() || contradiction(&reflection, facts).is_none() {
                return layer.shader(place, &entry, reflection);
            }
        }
        Err(match layer.library.get(key, 0, target.failure)? {
            Some(why) => {
                let reason = format!("failed in the build: {}", String::from_utf8_lossy(&why));
                FindError::Untranslatable { key, reason }
            }
            None => FindError::Mismatch { key, facts: facts.into() },
        })
    }

    /// The place of the topmost layer that has this part of a shader.
    fn holder(&self, key: Key, part: Part) -> Option<usize> {
        self.layers.iter().rposition(|layer| layer.library.entries_of(key).any(|entry| entry.part == part))
    }
}

impl Layer {
    fn new(library: Library) -> Arc<Self> {
        Arc::new(Self { library, found: Mutex::default() })
    }

    fn reflection(&self, code: &Entry, target: LibraryParts) -> Result<Reflection, FindError> {
        let bytes = self.library.get(code.key, code.variant, target.reflection)?.unwrap_or_default();
        Ok(Reflection::decode(&bytes)?)
    }

    /// The shader whose code is in `entry`. `layer` is this one's place in its stack.
    fn shader(&self, layer: usize, entry: &Entry, reflection: Reflection) -> Result<Arc<Shader>, FindError> {
        let Entry { key, variant, part, .. } = *entry;
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        let (id, held) =
            found.entry(VariantName { key, part, variant }).or_insert_with(|| (ShaderId::fresh(), Weak::new()));
        if let Some(shader) = held.upgrade() {
            return Ok(shader);
        }
        let code = self.library.read(entry)?;
        let shader = Arc::new(Shader { id: *id, key, code, reflection, origin: Origin::Library { layer, variant } });
        *held = Arc::downgrade(&shader);
        Ok(shader)
    }
}

/// The shaders that a [`LibraryStack`] has for one target.
#[derive(Clone)]
pub struct LibrarySource {
    stack: LibraryStack,
    target: LibraryParts,
}

impl ShaderSource for LibrarySource {
    fn find(&self, key: Key, facts: &[Assumption]) -> Result<Arc<Shader>, FindError> {
        self.stack.find(key, self.target, facts)
    }
}
