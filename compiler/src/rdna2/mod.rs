//! The front end of AMD's RDNA2: gfx1013, which is the PS5's, and gfx1030.
//!
//! [`flow`] follows the code with the help of the [`table`], and [`lift`] builds the IR. Some things show only in
//! the lifted program: where a computed jump leads, where a descriptor comes from, which weights an input is
//! interpolated with. The first lift assumes the usual, and a program that proves otherwise is lifted again.

mod bind;
#[cfg(test)]
mod catalogue;
mod decode;
mod flow;
mod jumps;
mod launch;
mod lift;
mod print;
mod survey;
mod table;
#[cfg(test)]
pub(crate) mod tests;

use shaderlift_ir::{Builder, Function, Module, Op, OpSet, Property, Space};
use shaderlift_passes::{self as passes, Denormals, OptionalPass};

use self::flow::{Flow, Targets};
use self::launch::Launch;
use self::lift::{Choices, Notes};
use self::survey::Survey;
use crate::guest::{Guest, Job};
use crate::{Error, Options, Program};

/// Each level of calls takes one.
const MAX_LIFTS: usize = 24;
const MAX_HELPERS: usize = 200;
/// The private memory of a program that uses some and does not say how much.
const DEFAULT_LOCAL_BYTES: u32 = 4096;

#[derive(Default)]
pub(crate) struct Rdna2 {
    flow: Flow,
}

impl Guest for Rdna2 {
    fn lift(&mut self, job: Job) -> Result<(), Error> {
        let Job { program, options, b, structurizer, module, traps } = job;
        let launch = Launch {
            traps,
            leaves_flushing: options.leaves_flushing(),
            watched: options.probes.watched(),
            ..Launch::of(program)?
        };
        let mut choices = Choices::default();
        // Listed once, before any fact is applied, so that facts cannot change their numbers.
        let mut buffer_descriptors = None;
        for _ in 0..MAX_LIFTS {
            self.flow.walk(&launch, &choices.targets)?;
            let survey = Survey::of(&self.flow.instructions, launch.lanes, &choices.targets);
            module.reset(launch.stage, launch.lanes);
            module.exact_denormals = options.denormals == Denormals::Exact;
            let notes = lift::lift((&launch, &self.flow, &survey, &choices), structurizer, b, module)?;
            if module.helpers.len() > MAX_HELPERS {
                return Err(Error::new("the program needs too many helper functions"));
            }
            let is_settled = settle_jumps(program, &module.entry, &notes, &mut choices.targets)?
                && notes.interpolants.settle(module, &mut choices.interpolation)
                    & bind::bind(module, &notes.images, &mut choices.images);
            if !is_settled {
                continue;
            }
            if buffer_descriptors.is_none() {
                let listed = buffer_descriptors.insert(Vec::new());
                choices.buffers = bind::list_buffers(&module.entry, &notes.buffers, options, listed)?;
                if !choices.buffers.is_empty() {
                    continue;
                }
            }
            let reads_displaced_weights = notes.interpolants.reads_displaced_weights(&module.entry);
            if launch.has_scratch() || survey.reads_itself {
                // Inside a loop, the lifter could not yet see which descriptors and addresses are constant.
                // Any rewrite folds them.
                passes::drop_idle_words(module, b);
            }
            declare_memory(&launch, module);
            if options.probes.keeps(OptionalPass::PromoteLocals) {
                passes::promote_locals(module, b);
            }
            if options.probes.keeps(OptionalPass::PromoteLocals) && module.entry.has(Property::LocalAccess) {
                passes::promote_spills(module, b, |offset| survey.fixed_accesses.get(&offset).copied());
            }
            passes::distribute(module, b);
            passes::order_shared_exchanges(module, b);
            if !(options.probes.keeps(OptionalPass::SeparateLanes) && passes::separate_lanes(module, b)) {
                passes::fill_waves(module, b, options);
            }
            if !choices.interpolation.fits(&module.entry) {
                continue;
            }
            if reads_displaced_weights && module.entry.ops().meets(OpSet::of(&[Op::Barycentric, Op::LinearBarycentric]))
            {
                module.lose(program.entry, "weights at a sample or at the centroid are taken at the pixel's centre");
            }
            module.buffer_descriptors = buffer_descriptors.unwrap_or_default();
            passes::remove_unused_helpers(module);
            return Ok(());
        }
        Err(Error::new("the program's calls and computed jumps nest too deeply"))
    }

    fn run_late_passes(&self, module: &mut Module, b: &Builder, options: &Options) {
        passes::align_near_accesses(module, b);
        passes::keep_lockstep(module, b, options);
        passes::hoist_pointers(module, b);
    }

    fn disassemble(&mut self, program: &Program) -> Result<String, Error> {
        Ok(print::disassemble(&program.code, program.entry, launch::lanes(program)))
    }

    fn describe(&self, program: &Program, offset: u32) -> Option<String> {
        print::describe(&program.code, offset, launch::lanes(program))
    }
}

/// Adds the targets that the lifted program shows. Returns whether there were no new ones.
fn settle_jumps(program: &Program, function: &Function, notes: &Notes, targets: &mut Targets) -> Result<bool, Error> {
    let mut is_settled = true;
    let mut unknown = None;
    for &(site @ (returns_to, offset), address) in &notes.jumps {
        let is_call =
            decode::decode(&program.code, offset).is_ok_and(|jump| jump.control() == Some(table::Control::SwapPc));
        let may_return = returns_to != 0 && !is_call;
        match jumps::possible_values(function, &program.code, address).filter(|found| !found.is_empty()) {
            Some(found) if may_return && found == [u64::from(returns_to)] && !targets.contains_key(&site) => {}
            Some(found) => {
                let known = targets.entry(site).or_default();
                let count = known.len();
                known.extend(found.into_iter().map(|target| target as u32));
                known.sort_unstable();
                known.dedup();
                is_settled &= known.len() == count;
            }
            // A return address that passed through memory.
            None if may_return && !targets.contains_key(&site) => {}
            None => unknown = unknown.or(Some(offset)),
        }
    }
    match unknown {
        Some(offset) if is_settled => Err(Error::new("a jump or call goes to an address that is not known").at(offset)),
        _ => Ok(is_settled),
    }
}

fn declare_memory(launch: &Launch, module: &mut Module) {
    let reads_data =
        |function: &Function| function.body().iter().any(|&value| function[value].space() == Some(Space::Data));
    if module.functions().any(reads_data) {
        let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
        module.data = launch.program.code.chunks(4).map(word).collect();
    }
    if module.entry.has(Property::SharedAccess) {
        module.shared_bytes = launch.shared_bytes.max(4).next_multiple_of(4);
    }
    if module.entry.has(Property::LocalAccess) {
        let is_unstated = launch.local_bytes == 0 && launch.kernel_properties.is_none();
        module.local_bytes =
            if is_unstated { DEFAULT_LOCAL_BYTES } else { launch.local_bytes.max(4).next_multiple_of(4) };
    }
}
