//! The table of passes: the one place that says what runs, for whom, and in what order.
//!
//! It has four parts. [`FRONT_END`] lifts the program and runs each guest's own passes. [`MIDDLE_END`] and
//! [`HOST_FITTING`] are shared by all targets. Each target then adds its own rows, by
//! [`Backend::passes`](shaderlift_backend::Backend::passes).
//!
//! The table drives `--after`, `--timings`, `skip_pass` and, in builds with assertions, the verifier.

use shaderlift_passes::{Pass, copy_plan, debug, draw_state, float, memory, optimize, resources, staged, subgroup};

use super::{Compilation, Outcome, PassResult};
use crate::guest::Family::{self, Nvidia, Rdna2};
use crate::{Error, nvidia, rdna2};

pub(super) type CompilerPass = Pass<fn(&mut Compilation) -> Result<Outcome, Error>>;

/// A pass, and the one family of guests that it is for, unless it is for all.
pub(super) type Row = (Option<Family>, CompilerPass);

const ALL: Option<Family> = None;

/// A pass whose body returns nothing, a `Result` or an [`Outcome`].
macro_rules! pass {
    ($name:literal, |$it:ident| $body:expr) => {
        CompilerPass::new($name, |$it| $body.into_outcome())
    };
}

/// A pass here may find that the lifter assumed wrongly, and answer [`Outcome::LiftAgain`] to start this part over.
#[rustfmt::skip]
pub(super) static FRONT_END: &[Row] = &[
    (ALL,          pass!("lift", |it| it.lift())),

    (Some(Nvidia), pass!("resolve_jumps", |it| nvidia::passes::resolve_jumps(it))),
    (Some(Nvidia), pass!("keep_lanes_apart", |it| nvidia::passes::keep_lanes_apart(it))),
    (Some(Nvidia), pass!("infer_input_primitive", |it| nvidia::passes::infer_input_primitive(it))),
    (Some(Nvidia), pass!("lower_stage_buffer", |it| nvidia::passes::lower_stage_buffer(it))),
    (Some(Nvidia), pass!("declare_memory", |it| nvidia::passes::declare_memory(it))),
    (Some(Nvidia), pass!("privatize_spills", |it| nvidia::passes::privatize_spills(it.module, it.b)).skipped_with("promote_locals")),
    (Some(Nvidia), pass!("restore_patch_barriers", |it| nvidia::passes::restore_patch_barriers(it.module, it.b))),

    (Some(Rdna2),  pass!("resolve_jumps", |it| rdna2::passes::resolve_jumps(it))),
    (Some(Rdna2),  pass!("trace_inputs_and_images", |it| rdna2::passes::trace_inputs_and_images(it))),
    (Some(Rdna2),  pass!("trace_buffers", |it| rdna2::passes::trace_buffers(it))),
    (Some(Rdna2),  pass!("direct_form", |it| rdna2::passes::check_direct_form(it)).optional()),
    (Some(Rdna2),  pass!("simplify", |it| rdna2::passes::simplify_addresses(it))),
    (Some(Rdna2),  pass!("observe_launch", |it| rdna2::passes::observe_launch(it))),
    (Some(Rdna2),  pass!("bind_rings", |it| rdna2::passes::bind_rings(it.module, it.b))),
    (Some(Rdna2),  pass!("declare_memory", |it| rdna2::passes::declare_memory(it))),
    (Some(Rdna2),  pass!("join_waves", |it| rdna2::passes::join_waves(it))),
    (Some(Rdna2),  pass!("gather_exports", |it| rdna2::passes::gather_exports(it.module, it.b))),
    // The wave passes must see through spills, so this also runs here.
    (Some(Rdna2),  pass!("promote_locals", |it| optimize::promote_locals(it.module, it.b)).optional()),
    (Some(Rdna2),  pass!("promote_spills", |it| rdna2::passes::promote_spills(it)).skipped_with("promote_locals")),
    (Some(Rdna2),  pass!("push_through_phis", |it| rdna2::passes::push_through_phis(it.module, it.b))),
    (Some(Rdna2),  pass!("check_returns", |it| rdna2::passes::check_returns(it))),
    (Some(Rdna2),  pass!("separate_lanes", |it| rdna2::passes::separate_lanes(it)).optional()),
    (Some(Rdna2),  pass!("run_spare_lanes", |it| rdna2::passes::run_spare_lanes(it))),
    (Some(Rdna2),  pass!("recover_derivatives", |it| rdna2::passes::recover_derivatives(it.module, it.b)).optional()),
    (Some(Rdna2),  pass!("order_accesses", |it| subgroup::order_accesses(it.module, it.b))),
    (Some(Rdna2),  pass!("pack_waves", |it| rdna2::passes::pack_waves(it))),
    (Some(Rdna2),  pass!("check_shared_bounds", |it| memory::check_shared_bounds(it.module, it.b))),
    (Some(Rdna2),  pass!("exchange_through_memory", |it| rdna2::passes::exchange_through_memory(it))),
    (Some(Rdna2),  pass!("relay_primitive_id", |it| rdna2::passes::relay_primitive_id(it.module, it.b))),
    (Some(Rdna2),  pass!("remove_unused_weights", |it| rdna2::passes::remove_unused_weights(it.module, it.b))),
    (Some(Rdna2),  pass!("check_interpolation", |it| rdna2::passes::check_interpolation(it))),
    (Some(Rdna2),  pass!("remove_unused_helpers", |it| optimize::remove_unused_helpers(it.module))),
];

/// All that runs for a [literal lift](super::Translator::lift_literally). These rows find out what the code is, and
/// declare what it uses. None changes how it computes.
#[rustfmt::skip]
pub(super) static LITERAL: &[Row] = &[
    (ALL,          pass!("lift", |it| it.lift())),

    (Some(Nvidia), pass!("resolve_jumps", |it| nvidia::passes::resolve_jumps(it))),
    (Some(Nvidia), pass!("keep_lanes_apart", |it| nvidia::passes::keep_lanes_apart(it))),

    (Some(Rdna2),  pass!("resolve_jumps", |it| rdna2::passes::resolve_jumps(it))),
    (Some(Rdna2),  pass!("trace_inputs_and_images", |it| rdna2::passes::trace_inputs_and_images(it))),
    (Some(Rdna2),  pass!("simplify", |it| rdna2::passes::simplify_addresses(it))),
    (Some(Rdna2),  pass!("observe_launch", |it| rdna2::passes::observe_launch(it))),
    (Some(Rdna2),  pass!("bind_rings", |it| rdna2::passes::bind_rings(it.module, it.b))),
    (Some(Rdna2),  pass!("declare_memory", |it| rdna2::passes::declare_memory(it))),
    (Some(Rdna2),  pass!("join_waves", |it| rdna2::passes::join_waves(it))),
    (Some(Rdna2),  pass!("gather_exports", |it| rdna2::passes::gather_exports(it.module, it.b))),
];

#[rustfmt::skip]
pub(super) static MIDDLE_END: &[Row] = &[
    // Resources. Promoting locals first lets handles and addresses be traced through spills.
    (ALL,          pass!("promote_locals", |it| optimize::promote_locals(it.module, it.b)).optional()),
    (ALL,          pass!("plan_copy", |it| it.copy_plan = copy_plan::plan_copy(it.module)).optional()),
    (ALL,          pass!("classify_interface", |it| it.evidence = resources::classify_interface(it.module, it.options))),
    (ALL,          pass!("bind_images", |it| resources::bind_images(it.module, it.b, it.options, &it.evidence))),
    (Some(Nvidia), pass!("sign_image_atomics", |it| nvidia::passes::sign_image_atomics(it))),
    (ALL,          pass!("check_image_bounds", |it| resources::check_image_bounds(it.module, it.b, &it.host))),
    (ALL,          pass!("fit_viewport_masks", |it| draw_state::fit_viewport_masks(it.module, it.b, &it.host))),
    (Some(Nvidia), pass!("bind_buffers", |it| nvidia::passes::bind_buffers(it)).optional()),
    (Some(Rdna2),  pass!("bind_buffers", |it| rdna2::passes::bind_buffers(it)).optional()),

    // RDNA2's accesses were ordered in its front end, before its waves were packed.
    (Some(Nvidia), pass!("order_accesses", |it| subgroup::order_accesses(it.module, it.b))),

    // Probes. The first two leave `report` instructions, which the third lowers.
    (ALL,          pass!("cap_loops", |it| debug::cap_loops(it.module, it.b, it.options))),
    (ALL,          pass!("show_probes", |it| debug::show_probes(it.module, it.b, it.options))),
    (ALL,          pass!("log_probes", |it| debug::log_probes(it.module, it.b, it.options))),

    // Lanes.
    (ALL,          pass!("widen_warp_barriers", |it| subgroup::widen_warp_barriers(it.module, it.b, &it.host))),
    (ALL,          pass!("drop_covered_fences", |it| optimize::drop_covered_fences(it.module, it.b))),
    (Some(Rdna2),  pass!("count_descriptor_misses", |it| rdna2::passes::count_descriptor_misses(it.module, it.b)).optional()),
    (Some(Rdna2),  pass!("align_accesses", |it| rdna2::passes::align_accesses(it.module, it.b))),
    (Some(Rdna2),  pass!("share_descriptors", |it| rdna2::passes::share_descriptors(it)).optional()),
    (ALL,          pass!("hoist_pointers", |it| optimize::hoist_pointers(it.module, it.b))),

    // Memory. No guest address is left after these.
    (ALL,          pass!("merge_loads", |it| memory::merge_loads(it.module, it.b)).optional()),
    (ALL,          pass!("lower_raw_memory", |it| memory::lower_raw_memory(it.module, it.b, it.options))),
    (ALL,          pass!("check_constant_bounds", |it| memory::check_constant_bounds(it.module, it.b))),
    (ALL,          pass!("read_corners", |it| draw_state::read_corners(it.module, it.b, it.options, &it.host))),
    (ALL,          pass!("apply_draw_state", |it| draw_state::apply_draw_state(it.module, it.b, it.options, &it.host))),
];

/// The rest of the shared passes. Hosts differ most in what these ask, so a second target may start over from here.
#[rustfmt::skip]
pub(super) static HOST_FITTING: &[Row] = &[
    (ALL,          pass!("store_meshes", |it| staged::store_meshes(it.module, it.b, it.options, &it.host))),
    (ALL,          pass!("lower_subgroup_ops", |it| subgroup::lower_subgroup_ops(it.module, it.b, &it.host))),

    // Floats. These follow every pass that may add float arithmetic.
    (ALL,          pass!("lower_rounding", |it| float::lower_rounding(it.module, it.b))),
    (ALL,          pass!("keep_denormals", |it| float::keep_denormals(it.module, it.b, &it.host))),

    // This follows every pass that may add a `return`.
    (ALL,          pass!("defer_exits_past_barriers", |it| subgroup::defer_exits_past_barriers(it.module, it.b, &it.host))),
];

/// The names that `skip_pass` takes, in the order in which their passes first run.
pub fn optional_passes() -> Vec<&'static str> {
    let shared = FRONT_END.iter().chain(MIDDLE_END).chain(HOST_FITTING).map(|(_, pass)| pass.skip_name);
    let of_targets = crate::Target::ALL.iter().flat_map(|target| target.backend().passes()).map(|pass| pass.skip_name);
    let mut names = Vec::new();
    for name in shared.chain(of_targets).flatten() {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}
