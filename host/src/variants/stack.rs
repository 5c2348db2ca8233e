//! A library and its overlays, as a source of shaders.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use super::derive::Edits;
use super::{FindError, Origin, Shader, ShaderId, ShaderSource, contradiction, unique_number};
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
    /// Tells this library from every other in the process, even from the same file opened again.
    number: u64,
    /// Each variant that has been found. It keeps its id for good, and its memory only while somebody holds it.
    found: Mutex<HashMap<VariantName, (ShaderId, Weak<Shader>)>>,
}

/// Names a variant within one library.
#[derive(PartialEq, Eq, Hash)]
struct VariantName {
    key: Key,
    part: Part,
    variant: u16,
    /// Empty for the variant that the library holds.
    edits: Edits,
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
        match shader.origin {
            Origin::Library { variant, .. } if shader.library == Some(self.layers[0].number) => Some(variant),
            _ => None,
        }
    }

    /// The key of each shader that has code for a target, in order.
    pub fn keys(&self, target: LibraryParts) -> Vec<Key> {
        let entries = self.layers.iter().flat_map(|layer| layer.library.entries());
        sorted_set(entries.filter(|entry| entry.part == target.code).map(|entry| entry.key).collect())
    }

    /// The stages that are known to run together, as (producer, consumer), in order.
    pub fn pairs(&self) -> Vec<(Key, Key)> {
        sorted_set(self.layers.iter().flat_map(|layer| layer.library.pairs()).collect())
    }

    /// One of the variants that were built of a shader for a target. They count from 0, and `None` follows the last.
    pub fn variant(&self, key: Key, target: LibraryParts, index: usize) -> Result<Option<Arc<Shader>>, FindError> {
        self.main().stamp().check_abi()?;
        let Some(place) = self.holder(key, target.code) else { return Ok(None) };
        let layer = &self.layers[place];
        let Some(entry) = layer.variants(key, target).nth(index) else { return Ok(None) };
        layer.shader(place, &entry, &layer.reflection(&entry, target)?, Edits::default())
    }

    /// As [`ShaderSource::find`], for one target.
    ///
    /// It gives the first variant that agrees with the facts. If there is none, it derives one where it can.
    pub fn find(&self, key: Key, target: LibraryParts, facts: &[Assumption]) -> Result<Arc<Shader>, FindError> {
        self.main().stamp().check_abi()?;
        let place = self.holder(key, target.code).or_else(|| self.holder(key, target.failure));
        let place = place.ok_or(FindError::NotFound(key))?;
        let layer = &self.layers[place];

        // With no facts, only the default will do. It keeps whatever its profile chose.
        let mut others = Vec::new();
        for entry in layer.variants(key, target).filter(|entry| !facts.is_empty() || entry.variant == 0) {
            let reflection = layer.reflection(&entry, target)?;
            if (facts.is_empty() || contradiction(&reflection, facts).is_none())
                && let Some(shader) = layer.shader(place, &entry, &reflection, Edits::default())?
            {
                return Ok(shader);
            }
            others.push((entry, reflection));
        }
        for (entry, reflection) in &others {
            if let Some(edits) = Edits::between(reflection, facts)
                && let Some(shader) = layer.shader(place, entry, reflection, edits)?
            {
                return Ok(shader);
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

fn sorted_set<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items.dedup();
    items
}

impl Layer {
    fn new(library: Library) -> Arc<Self> {
        Arc::new(Self { library, number: unique_number(), found: Mutex::default() })
    }

    fn reflection(&self, code: &Entry, target: LibraryParts) -> Result<Reflection, FindError> {
        let bytes = self.library.get(code.key, code.variant, target.reflection)?.unwrap_or_default();
        Ok(Reflection::decode(&bytes)?)
    }

    /// The entry of each variant's code.
    fn variants(&self, key: Key, target: LibraryParts) -> impl Iterator<Item = Entry> {
        self.library.entries_of(key).filter(move |entry| entry.part == target.code)
    }

    /// The shader that `edits` make of the code in `entry`, or `None` if they cannot be made. `base` is that code's
    /// reflection, and `layer` this one's place in its stack.
    fn shader(
        &self,
        layer: usize,
        entry: &Entry,
        base: &Reflection,
        edits: Edits,
    ) -> Result<Option<Arc<Shader>>, FindError> {
        let Entry { key, variant, part, .. } = *entry;
        let name = VariantName { key, part, variant, edits: edits.clone() };
        if let Some(shader) = self.found().get(&name).and_then(|(_, held)| held.upgrade()) {
            return Ok(Some(shader));
        }

        let mut code = self.library.read(entry)?;
        let mut reflection = base.clone();
        let mut origin = Origin::Library { layer, variant };
        if edits != Edits::default() {
            let Some((edited, described)) = edits.apply(base, &code) else { return Ok(None) };
            // Code that had the defaults already can still be taken from an archive.
            if edited != code {
                origin = Origin::Derived { layer, variant };
            }
            code = edited;
            reflection = described;
        }

        // Another thread may have made the same meanwhile.
        let mut found = self.found();
        let (id, held) = found.entry(name).or_insert_with(|| (ShaderId::fresh(), Weak::new()));
        let made = || Arc::new(Shader { id: *id, key, code, reflection, origin, library: Some(self.number) });
        let shader = held.upgrade().unwrap_or_else(made);
        *held = Arc::downgrade(&shader);
        Ok(Some(shader))
    }

    fn found(&self) -> MutexGuard<'_, HashMap<VariantName, (ShaderId, Weak<Shader>)>> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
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
