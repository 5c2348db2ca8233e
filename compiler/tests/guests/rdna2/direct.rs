//! The direct form must give what the general form gives, which runs as a whole wave and is right for any code.

use fastrand::Rng;
use shaderlift_compiler::{PassMonitor, PassReport, Target};
use shaderlift_ir::interpreter::{Group, Interpreter};
use shaderlift_ir::{LaneUse, Op};

use super::invocations::{first_outputs, pixel, vertex};
use super::*;

/// Writes random programs in the idioms of several compilers. The state is v1, v3, s10 and the mask in s12.
struct Generator {
    random: Rng,
    lanes: u32,
    labels: u32,
    /// Whether scalars and masks may be read after code that the wave may have skipped.
    leaks: bool,
    stage: Stage,
}

impl Generator {
    fn new(seed: u64, leaks: bool, stage: Stage) -> Self {
        Self { random: Rng::with_seed(seed), lanes: 32 << (seed % 2), labels: 0, leaks, stage }
    }

    /// In the text, `$` is the width of a mask, `@n` is the mask that starts in SGPR n, and `@e` and `@v` are EXEC and VCC.
    fn expand(&self, text: &str) -> String {
        let mut text = text.replace('$', &format!("b{}", self.lanes));
        let suffix = if self.lanes == 32 { "_lo" } else { "" };
        text = text.replace("@e", &format!("exec{suffix}")).replace("@v", &format!("vcc{suffix}"));
        for first in 10..60 {
            let mask = if self.lanes == 32 { format!("s{first}") } else { format!("s[{first}:{}]", first + 1) };
            text = text.replace(&format!("@{first}"), &mask);
        }
        text
    }

    fn program(&mut self) -> String {
        let body: String = (0..3).map(|_| self.block(0)).collect();
        format!(
            "s_mov_b32 s10, 3; v_mov_b32 v1, 1; v_mul_u32_u24 v3, 5, v0; v_cmp_gt_u32 @12, 5, v0; {body} v_xor_b32 v1, v1, v3"
        )
    }

    fn block(&mut self, depth: u32) -> String {
        (0..self.random.u32(1..4)).map(|_| self.statement(depth) + "\n").collect()
    }

    /// Leaves a condition in VCC, which may hold in no lane, in some or in all.
    fn test(&mut self) -> String {
        let bits = self.random.u32(1..32);
        format!("v_add_nc_u32 v2, v1, v0; v_and_b32 v2, {bits}, v2; v_cmp_gt_u32 @v, {}, v2", self.random.u32(..12))
    }

    fn simple(&mut self, depth: u32) -> String {
        let number = self.random.u32(1..60);
        let test = self.test();
        match self.random.u32(..10) {
            0 => format!("s_movk_i32 s11, {number}; v_add_nc_u32 v3, s11, v3"),
            1 => "v_cndmask_b32 v1, v1, v3, @12".into(),
            2 => format!("{test}; s_andn2_$ @12, @12, @e; s_or_$ @12, @12, @v"),
            3 => "v_add_nc_u32 v1, s10, v1".into(),
            4 if self.leaks || depth == 0 => format!("s_add_u32 s10, s10, {number}"),
            5 if self.leaks => format!("{test}; s_mov_$ @12, @v"),
            6 if self.leaks => {
                format!("{test}; s_xor_$ @14, @v, @12; s_cselect_b32 s11, 1, 2; v_add_nc_u32 v1, s11, v1")
            }
            7 if self.stage == Stage::Fragment => "v_add_nc_u32 v1, v3, v1 quad_perm:[1,0,3,2]".into(),
            7 if self.stage == Stage::Compute => {
                "v_and_b32 v2, 63, v1; buffer_load_dword v3, v2, s[0:3], 0 idxen".into()
            }
            8 if self.stage == Stage::Fragment && depth == 0 => {
                format!("{test}; s_andn2_$ @e, @e, @v; s_andn2_$ @50, @50, @v; s_cbranch_scc0 discard")
            }
            8 if self.stage == Stage::Compute => {
                format!("buffer_store_dword v1, v0, s[0:3], 0 idxen offset:{}", 4 * (RESULTS + 64))
            }
            _ => format!("v_lshl_add_u32 v1, v1, 1, {number}"),
        }
    }

    fn statement(&mut self, depth: u32) -> String {
        if depth == 3 || self.random.u32(..5) < 3 {
            return self.simple(depth);
        }
        self.labels += 1;
        let label = self.labels;
        let saved = 20 + 4 * depth;
        let other = saved + 2;
        let test = self.test();
        let first = self.block(depth + 1);
        let second = self.block(depth + 1);
        let [skip_first, skip_second] = ["one", "two"].map(|name| {
            if self.random.u32(..4) > 0 { format!("s_cbranch_execz {name}{label}") } else { String::new() }
        });
        let count = format!("v_and_b32 v{saved}, 3, v1");
        let count_down = format!("v_add_nc_u32 v{saved}, -1, v{saved}");
        match self.random.u32(..9) {
            0 => format!(
                "{test}; s_and_saveexec_$ @{saved}, @v; {skip_first}\n{first} one{label}: s_andn2_$ @e, @{saved}, @e
                {skip_second}\n{second} two{label}: s_mov_$ @e, @{saved}"
            ),
            1 => format!(
                "{test}; s_and_saveexec_$ @{saved}, @v; s_xor_$ @{saved}, @e, @{saved}; {skip_first}\n{first}
                one{label}: s_or_saveexec_$ @{saved}, @{saved}; v_add_nc_u32 v3, 1, v3; s_xor_$ @e, @e, @{saved}
                {skip_second}\n{second} two{label}: s_or_$ @e, @e, @{saved}"
            ),
            // Early exits from one region.
            2 => format!(
                "s_mov_$ @{saved}, @e; {test}; s_and_$ @e, @e, @v; {skip_first}\n{first} v_cmpx_gt_u32 40, v0
                {skip_second}\n{second} one{label}: two{label}: s_mov_$ @e, @{saved}"
            ),
            3 => format!(
                "{count}; s_mov_$ @{saved}, 0; one{label}: {first} {count_down}; v_cmp_gt_i32 @v, 0, v{saved}
                s_or_$ @{saved}, @v, @{saved}; s_andn2_$ @e, @e, @{saved}; s_cbranch_execnz one{label}; s_or_$ @e, @e, @{saved}"
            ),
            4 => format!(
                "{count}; s_mov_$ @{saved}, @e; s_cbranch_execz two{label}; one{label}: {first} s_mov_$ @{other}, @e
                v_cmpx_eq_u32 0, v{saved}; v_add_nc_u32 v3, 7, v3; s_andn2_$ @{other}, @{other}, @e; s_cbranch_scc0 two{label}
                s_mov_$ @e, @{other}; {count_down}; {second} s_branch one{label}; two{label}: s_mov_$ @e, @{saved}"
            ),
            5 => format!(
                "s_mov_b32 s{saved}, 0; one{label}: {first} s_add_u32 s{saved}, s{saved}, 1; v_add_nc_u32 v3, s{saved}, v3
                s_cmp_lt_u32 s{saved}, 3; s_cbranch_scc1 one{label}"
            ),
            // A uniform condition that the vector unit computes.
            6 => format!(
                "v_and_b32 v2, 1, s10; v_cmp_eq_u32 @v, 0, v2; s_and_$ @v, @v, @e; s_cbranch_vccz one{label}
                {first} s_branch two{label}; one{label}: {second} two{label}:"
            ),
            7 if self.leaks => format!("{test}; s_cbranch_vccz one{label}; {first} one{label}:"),
            _ => format!("{test}; s_and_saveexec_$ @{saved}, @v; {skip_first}\n{first} one{label}: s_or_$ @e, @e, @{saved}"),
        }
    }
}

/// The finished module, and whether it comes from the direct form.
fn lift_directly(program: &Program) -> (Module, bool) {
    let mut is_direct = true;
    let mut observer = |report: &PassReport| {
        is_direct &= report.name != "direct_form" || !report.module.entry.ops().contains(Op::VoteAny);
    };
    let options = options(64);
    let mut translator = Translator::new();
    let lifted = translator.lift_for(Target::Spirv, program, &options, &mut PassMonitor::observed_by(&mut observer));
    (lifted.unwrap().module().clone(), is_direct)
}

fn lift_without(pass: &'static str, program: &Program, subgroup_size: u32) -> Result<Module, Error> {
    let mut options = options(subgroup_size);
    options.debug.skipped_passes.push(pass);
    Ok(Translator::new().lift(program, &options)?.module().clone())
}

/// Holds the two forms of some programs against each other. Returns how many of those that skip code were direct.
fn count_direct<T: PartialEq + std::fmt::Debug>(
    seeds: std::ops::Range<u64>,
    program_of: impl Fn(u64) -> (String, Program),
    run: impl Fn(&Module) -> T,
) -> usize {
    let is_direct = |&seed: &u64| {
        let (source, program) = program_of(seed);
        let (module, is_direct) = lift_directly(&program);
        if is_direct {
            println!("seed {seed}: {source}");
            let expected = run(&lift_without("separate_lanes", &program, 64).unwrap());
            assert_eq!(run(&module), expected);
        }
        is_direct && source.contains("s_cbranch_exec")
    };
    seeds.filter(is_direct).count()
}

fn random_kernel(seed: u64, leaks: bool) -> (String, Program) {
    let mut generator = Generator::new(seed, leaks, Stage::Compute);
    let source = generator.program();
    let source = generator.expand(&source);
    let threads = if seed.is_multiple_of(5) { generator.lanes - 9 } else { generator.lanes };
    let program = kernel_with(generator.lanes, threads, RSRC1, &source);
    (source, program)
}

#[test]
fn kernels_as_compilers_write_them_are_direct_and_give_what_their_waves_give() {
    let direct = count_direct(0..200, |seed| random_kernel(seed, false), execute);
    assert!(direct >= 60, "only {direct} were direct");
}

#[test]
fn kernels_whose_scalars_and_masks_leak_are_direct_only_if_no_lane_can_tell() {
    let direct = count_direct(1000..1300, |seed| random_kernel(seed, true), execute);
    assert!(direct >= 10, "only {direct} were direct");
}

#[test]
fn a_scalar_that_lanes_copied_in_different_iterations_is_not_uniform() {
    // Each lane counts up to its own number, but at least to 1 and at most to 10.
    let source = "s_mov_b32 s20, exec_lo; s_mov_b32 s10, 0; v_mov_b32 v2, 0
        again: s_add_u32 s10, s10, 1; v_mov_b32 v3, s10; s_cmp_eq_u32 s10, s2; s_cbranch_scc1 other
        v_cmpx_lt_u32 s10, v0; s_cbranch_execz join; s_cmp_lt_u32 s10, 10; s_cbranch_scc1 again
        v_mov_b32 v2, s10; s_branch join
        other: v_mul_u32_u24 v2, s10, v0
        join: s_mov_b32 exec_lo, s20; v_readfirstlane_b32 s11, v3; v_add_nc_u32 v1, s11, v2";
    check(32, source, |lane| if lane > 10 { 11 } else { 1 });
}

fn colours(module: &Module) -> Vec<Option<u32>> {
    let group = Group { invocations: 32, id: [0; 3], count: [1; 3], helpers: 0x0e10_6001 };
    first_outputs(Interpreter::new(module, 1 << 22), group, 0)
}

fn positions(module: &Module) -> Vec<Option<u32>> {
    let group = Group { invocations: 32, id: [0; 3], count: [1; 3], helpers: 0 };
    first_outputs(Interpreter::new(module, 1 << 22), group, 0)
}

fn pixel_program(generator: &Generator, body: &str) -> (String, Program) {
    let source = generator.expand(&format!(
        "s_mov_$ @50, @e; s_wqm_$ @e, @e; v_interp_mov_f32 v0, p0, attr0.x; {body}
        s_mov_$ @e, @50; exp mrt0 v1, off, off, off done vm; s_endpgm
        discard: s_mov_$ @e, 0; exp null off, off, off, off done vm; s_endpgm"
    ));
    let program = pixel(generator.lanes, &source);
    (source, program)
}

#[test]
fn pixels_with_discards_and_quad_operations_give_what_their_waves_give() {
    let random_pixel = |seed: u64| {
        let mut generator = Generator::new(seed, false, Stage::Fragment);
        let body = generator.program();
        pixel_program(&generator, &body)
    };
    let direct = count_direct(0..200, random_pixel, colours);
    assert!(direct >= 60, "only {direct} were direct");
}

#[test]
fn a_mask_that_is_garbage_only_in_discarded_pixels_leaves_the_form_direct() {
    let body = |use_of_mask: &str| {
        format!(
            "v_mov_b32 v1, v0; v_cmp_eq_u32 @v, 5, v0; s_andn2_$ @e, @e, @v; s_andn2_$ @50, @50, @v; s_cbranch_scc0 discard
            v_cmp_gt_u32 @v, 18, v0; s_and_saveexec_$ @20, @v; s_cbranch_execz other; v_cmp_lt_u32 @12, 2, v0
            other: s_andn2_$ @e, @20, @e; s_andn2_$ @12, @12, @e; s_mov_$ @e, @20
            {use_of_mask}; v_add_nc_u32 v1, 100, v1; s_mov_$ @e, @20; v_add_nc_u32 v1, v1, v1 quad_perm:[1,0,3,2]"
        )
    };
    let generator = Generator::new(1, false, Stage::Fragment);
    let is_direct =
        |use_of_mask: &str| count_direct(0..1, |_| pixel_program(&generator, &body(use_of_mask)), colours) == 1;
    assert!(is_direct("s_and_$ @e, @e, @12"));
    assert!(!is_direct("s_mov_$ @e, @12"));
}

fn random_vertex(seed: u64, leaks: bool) -> (String, Program) {
    let mut generator = Generator::new(seed, leaks, Stage::Vertex);
    let source = generator.program();
    let source = generator.expand(&source);
    let program = vertex(generator.lanes, &source);
    (source, program)
}

#[test]
fn vertices_give_what_their_waves_give() {
    let direct = count_direct(0..200, |seed| random_vertex(seed, false), positions);
    assert!(direct >= 60, "only {direct} were direct");
}

#[test]
fn vertices_whose_scalars_and_masks_leak_give_what_the_general_form_gives_each_alone() {
    for seed in 1000..1200 {
        let (source, program) = random_vertex(seed, true);
        let expected = positions(&lift_without("direct_form", &program, 64).unwrap());
        assert_eq!(positions(&lift(&program, 64).unwrap()), expected, "seed {seed}: {source}");
    }
}

#[test]
fn a_number_that_is_written_while_a_vertex_sleeps_is_no_mask() {
    let source = "s_mov_b32 s20, exec_lo
        again: v_add_nc_u32 v0, -1, v0; v_cmpx_lt_i32 0, v0; s_cbranch_execnz again
        s_mov_b32 s10, 4; s_mov_b32 exec_lo, s20
        s_and_b32 s11, s10, 4; s_cselect_b32 s11, 1.0, 2.0; v_mov_b32 v1, s11";
    let module = lift(&vertex(32, source), 64).unwrap();
    assert_eq!(positions(&module)[1..4], [Some(1f32.to_bits()); 3]);
}

#[test]
fn the_module_and_a_refusal_say_when_the_proof_gave_up() {
    // A sum of products has an exponential decision diagram if all its first factors are tested before the second ones.
    let firsts: String = (20..44).map(|n| format!("v_cmp_lt_u32 s{n}, {n}, v0;")).collect();
    let sum: String = (20..44)
        .map(|n| format!("v_cmp_gt_u32 vcc_lo, {n}, v2; s_and_b32 s{n}, s{n}, vcc_lo; s_or_b32 s10, s10, s{n};"))
        .collect();
    let source = format!(
        "v_xor_b32 v2, 21, v0; s_mov_b32 s10, 0; {firsts} {sum} s_and_saveexec_b32 s11, s10; s_cbranch_execz past
        buffer_store_dword v0, v0, s[0:3], 0 idxen; past: s_mov_b32 exec_lo, s11"
    );
    let module = lift_without("direct_form", &kernel(32, &source), 2).unwrap();
    assert!(module.to_string().contains("has_unfinished_proof: true"));
    assert_eq!(execute(&module), run(&kernel(32, &source)));

    // Waves that may wait for each other cannot exchange through memory, so a narrow host must refuse them.
    let poll = "again: buffer_load_dword v3, off, s[0:3], 0 glc; v_cmp_eq_u32 vcc_lo, 7, v3; s_cbranch_vccnz again";
    let refusal =
        lift_without("direct_form", &kernel_with(32, 64, RSRC1, &format!("{source}; {poll}")), 2).unwrap_err();
    assert!(refusal.to_string().contains("gave up at its limit"), "{refusal}");
}

#[test]
fn a_long_row_of_early_exits_needs_no_wave() {
    const EXITS: u32 = 1000;
    let exit = |number: u32| format!("v_add_nc_u32 v1, 1, v1; v_cmpx_ne_u32 {number}, v2; s_cbranch_execz end;");
    let exits: String = (0..EXITS).map(exit).collect();
    let program = kernel(64, &format!("v_mul_u32_u24 v2, 20, v0; {exits} end: s_mov_b64 exec, -1"));
    let module = lift(&program, 8).unwrap();
    assert_eq!(module.lane_use, LaneUse::Independent);
    assert_eq!(execute(&module)[..64], (0..64).map(|lane| (20 * lane + 1).min(EXITS)).collect::<Vec<_>>());
}

#[test]
fn the_second_arm_sees_what_the_first_has_stored() {
    let source = "v_lshlrev_b32 v2, 2, v0; v_xor_b32 v3, 4, v2; v_and_b32 v4, 1, v0; v_cmp_eq_u32 vcc, 0, v4
        s_and_saveexec_b64 s[8:9], vcc; s_cbranch_execz other; ds_write_b32 v2, v2
        other: s_andn2_b64 exec, s[8:9], exec; s_cbranch_execz past; ds_read_b32 v1, v3; past: s_mov_b64 exec, s[8:9]";
    check(64, source, |lane| if lane % 2 == 1 { 4 * (lane - 1) } else { 0 });
}

#[test]
fn a_colour_that_is_packed_for_its_export_is_rounded_toward_zero() {
    let singles = [0.0, 1e-9, 6e-8, 6.1e-5, 6.11e-5, 0.333, 1.0, 65503.9, 65535.0, 1e30, f32::INFINITY];
    for single in singles.into_iter().flat_map(|single: f32| [single, -single]) {
        let source = format!(
            "v_interp_mov_f32 v0, p0, attr0.x; v_add_nc_u32 v0, {}, v0; v_cvt_pkrtz_f16_f32 v1, v0, v0
            exp mrt0 v1, v1, off, off done compr vm; s_endpgm",
            single.to_bits()
        );
        let program = pixel(64, &source);
        let literal = Translator::new().lift_literally(&program, &options(64)).unwrap();
        let numbers = |module: &Module| -> Vec<Option<u32>> {
            let is_number = |bits: &u32| !f32::from_bits(*bits).is_nan();
            colours(module).into_iter().map(|colour| colour.filter(is_number)).collect()
        };
        assert_eq!(numbers(&lift(&program, 64).unwrap()), numbers(&literal), "{single}");
    }
}
