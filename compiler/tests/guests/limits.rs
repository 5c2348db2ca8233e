//! Deep control flow and long chains of values take little stack, and what is past a limit is refused.

use shaderlift_host::{Isa, Stage};

use crate::nvidia::Subject;
use crate::rdna2::kernel;
use shaderlift_compiler::{Error, Options, Program, Target, Translator};

/// What macOS and iOS give a new thread, and half of what Windows does.
const STACK_BYTES: usize = 512 << 10;
const DEPTH: usize = 1000;

fn translate(program: &Program, patch: Option<&str>) -> Result<(), Error> {
    let work = || {
        let mut translator = Translator::new();
        let options = Options::default();
        let mut lifted = match patch {
            Some(text) => translator.substitute(text, program, &options)?,
            None => translator.lift(program, &options)?,
        };
        Target::ALL.into_iter().try_for_each(|target| lifted.emit(target).map(drop))
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).unwrap().join().unwrap()
    })
}

fn ampere(body: &str) -> Program {
    let text = format!("S2R R0, 0x21; MOV R1, R0; {body}; LDG PT, R1, [R1+0], PT; STG [R0+0], R1; EXIT PT");
    Subject::new(Isa::Sm86, Stage::Compute, &text).program
}

/// `DEPTH` steps, each of which branches to the step that `target` gives.
fn nests(target: fn(usize) -> usize) -> [Program; 2] {
    let nvidia = (0..DEPTH).map(|step| {
        let test = format!("ISETP.LT.AND P0, PT, R1, {step}, PT, PT");
        let to = 32 + 48 * target(step);
        format!("IMAD R1, PT, R1, 3, R0, !PT; {test}; @P0 BRA PT, {to};")
    });
    let amd = (0..DEPTH).map(|step| {
        format!("n{step}: v_mad_u32_u24 v1, v1, 3, v0; v_cmp_lt_u32 vcc_lo, 9, v1; s_cbranch_vccz n{};", target(step))
    });
    [ampere(&nvidia.collect::<String>()), kernel(32, &(amd.collect::<String>() + &format!("n{DEPTH}:")))]
}

#[test]
fn deep_control_flow_takes_little_stack() {
    let branches: fn(usize) -> usize = |step| (DEPTH - step).max(step + 1);
    let loops = |step: usize| (DEPTH - 1 - step).min(step + 1);
    let tangle = |step: usize| (step + step * 13 % 17).saturating_sub(8).min(DEPTH);
    for program in [branches, loops, tangle].into_iter().flat_map(nests) {
        translate(&program, None).unwrap();
    }
}

#[test]
fn long_chains_of_values_take_little_stack() {
    let nvidia = ["IADD3 R1, PT, PT, R1, R0, RZ, !PT, !PT;", "ISETP.LT.AND P0, PT, R1, 5, P0, PT; SEL R1, R1, R0, P0;"];
    let amd = [
        "v_add_nc_u32 v1, v1, v0; v_xor_b32 v1, 5, v1;",
        "v_cmp_lt_u32 s8, v1, v0; s_xor_b32 vcc_lo, vcc_lo, s8; v_cndmask_b32 v1, 3, v0, vcc_lo;",
        "v_cmpx_ne_u32 v1, v0; v_add_nc_u32 v1, 1, v1;",
    ];
    let used = "buffer_load_dword v1, v1, s[0:3], 0 idxen; ds_read_b32 v1, v1";
    let programs = nvidia.map(|link| ampere(&link.repeat(2 * DEPTH))).into_iter();
    for program in programs.chain(amd.map(|link| kernel(32, &(link.repeat(2 * DEPTH) + used)))) {
        translate(&program, None).unwrap();
    }
}

#[test]
fn a_table_too_long_for_spirv_is_refused() {
    let patch = |words: usize| {
        let body = "%0: i32 = system<LocalIndex>\n%1: i32 = read<Data> %0\nstore<Shared> 0, %1\nreturn";
        format!(
            "(stage: Compute(size: (1, 1, 1)), shared_bytes: 4, data: [{}])\nentry {{\n{body}\n}}",
            "7,".repeat(words)
        )
    };
    translate(&Program::default(), Some(&patch(65_532))).unwrap();
    assert!(
        translate(&Program::default(), Some(&patch(65_533))).unwrap_err().cause().to_string().contains("65,532 words")
    );
}

#[test]
fn a_patch_past_a_limit_is_refused() {
    let nested = |depth: usize| {
        let opened = "%0: bool = system<FrontFacing>\n".to_owned() + &"if %0\n".repeat(depth);
        format!("(stage: Fragment(()))\nentry {{\n{opened}demote\n{}return\n}}", "else\nend_if\n".repeat(depth))
    };
    let refusal = |text: &str| translate(&Program::default(), Some(text)).unwrap_err().to_string();
    translate(&Program::default(), Some(&nested(200))).unwrap();
    assert!(refusal(&nested(100_000)).contains("the limit for nesting is 1000"));
    assert!(refusal(&"\n".repeat(2 << 20)).contains("the limit is 1048576 lines"));
    assert!(refusal("(lanes: 7)").contains("a power of two"));
    assert!(refusal("(stage: Compute(size: (0, 1, 1)))").contains("1 to 1024 threads"));
    let output = "(stage: Compute(size: (1, 1, 1)))\nentry {\noutput<Generic(0)> 1\nreturn\n}";
    assert!(refusal(output).contains("this output in this stage"));
    assert!(refusal("(local_bytes: 4000000000)").contains("1 MiB"));
}
