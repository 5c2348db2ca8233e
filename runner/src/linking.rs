//! Picks the shaders of one draw or dispatch as a runtime does, by [`choose`].
//!
//! The source that it asks translates each variant when it is first needed.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use shaderlift_compiler::Options;
use shaderlift_corpus::link::link_pipeline;
use shaderlift_host::binder::{Binder, Guest};
use shaderlift_host::library::Key;
use shaderlift_host::pipeline;
use shaderlift_host::reflection::{Assumption, Reflection};
use shaderlift_host::variants::{self, FindError, Requests, ShaderSource, choose};
use shaderlift_ir::Module;

use crate::case::{Case, Draw, Topology};
use crate::error::{Error, Result};
use crate::guest::CaseGuest;
use crate::memory::GuestMemory;
use crate::workload::Shader;

/// Translates the program that has this index in its case.
type Translate<'a> = &'a mut (dyn FnMut(usize, &Options) -> Result<Shader> + Send);

/// Returns the linked shaders of a case, in the order of its programs. If the last stage before the rasteriser has
/// become a kernel, its variant `replay` follows them.
///
/// `translate` may be asked for several variants of each program.
pub fn link_case(case: &Case, options: &Options, binder: &Binder, translate: Translate<'_>) -> Result<Vec<Shader>> {
    let keys: Vec<Key> = (0..case.programs.len() as u64).map(Key).collect();
    let options = options_for_state(case, options);
    let translations =
        Translations { options: vec![options.clone(); keys.len()], translate, made: Vec::new(), error: None };
    let source = OnDemand(Mutex::new(translations));
    let chosen = match options.game.trim_outputs {
        true => source.trim_outputs(&keys).and_then(|()| choose_for(case, &source, &keys, binder)),
        false => choose_for(case, &source, &keys, binder),
    };

    let mut translations = source.lock();
    let chosen = chosen.map_err(|why| translations.error.take().unwrap_or(why))?;
    let module_of = |shader: &variants::Shader| {
        let made = translations.made.iter().find(|made| made.shader.id == shader.id);
        made.map(|made| made.module.clone()).unwrap_or_default()
    };
    Ok(chosen.iter().map(|shader| for_workload(shader, module_of(shader))).collect())
}

/// As [`link_case`], from a source that has no IR. `keys` has one for each of the case's programs.
pub fn link_from(case: &Case, source: &dyn ShaderSource, keys: &[Key], binder: &Binder) -> Result<Vec<Shader>> {
    Ok(choose_for(case, source, keys, binder)?.iter().map(|shader| for_workload(shader, Module::default())).collect())
}

fn choose_for(
    case: &Case,
    source: &dyn ShaderSource,
    keys: &[Key],
    binder: &Binder,
) -> Result<Vec<Arc<variants::Shader>>> {
    let memory = GuestMemory::new(&case.memory)?;
    // Some state is known by the number of a slot, which is the same in every variant.
    let defaults: Vec<_> = keys.iter().map(|&key| source.default_variant(key).ok()).collect();
    let no_slots = Reflection::default();
    let mut guests = Vec::new();
    for (program, default) in case.programs.iter().zip(&defaults) {
        let reflection = default.as_ref().map_or(&no_slots, |shader| &shader.reflection);
        guests.push(CaseGuest::new(case, program, &memory, reflection));
    }
    let stages: Vec<(Key, &dyn Guest)> = keys.iter().zip(&guests).map(|(&key, guest)| (key, guest as _)).collect();
    let requests = case.draw.as_ref().map(requests_of).unwrap_or_default();
    choose(source, binder, &stages, requests).map_err(|why| {
        let (FindError::Untranslatable { key, .. } | FindError::Mismatch { key, .. }) = &why else {
            return Error::Failed(why.to_string());
        };
        let program = keys.iter().position(|own| own == key).map(|index| &*case.programs[index].file);
        Error::Translation(format!("{}: {why}", program.unwrap_or_default()))
    })
}

fn for_workload(shader: &variants::Shader, module: Module) -> Shader {
    Shader { code: shader.code.clone(), reflection: shader.reflection.clone(), module }
}

fn requests_of(draw: &Draw) -> Requests {
    let mut requests = Requests::default();
    requests.primitive = pipeline::Topology::from(draw.topology).primitive();
    requests.rectangles = draw.topology == Topology::Rectangles;
    requests.vertex_fetch = draw.needs_vertex_fetch();
    requests.alpha_test = draw.state.alpha_test.is_some();
    requests.dual_source = draw.state.dual_source;
    requests.transform_feedback = draw.state.feedback.is_some();
    requests
}

/// Turns on the profile keys that a game with the case's state would have.
pub(crate) fn options_for_state(case: &Case, options: &Options) -> Options {
    let mut options = options.clone();
    if let Some(Draw { state, .. }) = &case.draw {
        options.game.depth_ranges |= state.symmetric_depth;
        options.game.border_colours |= state.border.is_some();
        options.game.logic_ops |= state.logic_op.is_some();
        options.game.resolution_scaling |= state.target_scale.max(state.image_scale) > 1;
    }
    options
}

/// A source whose keys are the indices of a case's programs.
struct OnDemand<'a>(Mutex<Translations<'a>>);

struct Translations<'a> {
    /// For the default variant of each program.
    options: Vec<Options>,
    translate: Translate<'a>,
    made: Vec<Made>,
    /// Why the last translation failed, if it did.
    error: Option<Error>,
}

struct Made {
    facts: Vec<Assumption>,
    shader: Arc<variants::Shader>,
    module: Module,
}

impl<'a> OnDemand<'a> {
    fn lock(&self) -> MutexGuard<'_, Translations<'a>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes each default variant what a build makes it, if this is the game's only pipeline.
    fn trim_outputs(&self, keys: &[Key]) -> Result<()> {
        let alone: std::result::Result<Vec<_>, _> = keys.iter().map(|&key| self.default_variant(key)).collect();
        let alone = alone.map_err(|why| Error::Translation(why.to_string()))?;
        let reflections: Vec<&Reflection> = alone.iter().map(|shader| &shader.reflection).collect();
        let mut translations = self.lock();
        for (options, variants) in translations.options.iter_mut().zip(link_pipeline(&reflections, true)) {
            options.game.facts.extend(&variants[0]);
        }
        translations.made.clear();
        Ok(())
    }
}

impl ShaderSource for OnDemand<'_> {
    fn find(&self, key: Key, facts: &[Assumption]) -> std::result::Result<Arc<variants::Shader>, FindError> {
        let mut translations = self.lock();
        if let Some(made) = translations.made.iter().find(|made| made.shader.key == key && made.facts == facts) {
            return Ok(made.shader.clone());
        }
        let index = key.0 as usize;
        let mut options = translations.options[index].clone();
        options.game.facts.extend_from_slice(facts);
        let translated = (translations.translate)(index, &options);
        translations.error = translated.as_ref().err().cloned();
        let Shader { code, reflection, module } =
            translated.map_err(|why| FindError::Untranslatable { key, reason: why.to_string() })?;
        let shader = Arc::new(variants::Shader::translated(key, code, reflection));
        translations.made.push(Made { facts: facts.into(), shader: shader.clone(), module });
        Ok(shader)
    }
}
