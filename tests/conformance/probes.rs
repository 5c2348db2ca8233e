//! Probes and traps, executed for each guest on each back end.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{copy_case, shaderlift};

const BACK_ENDS: [&str; 3] = ["--on vulkan --validate", "--on msl", "--on ir"];

/// For each guest, a kernel that loops, and the instruction that gives each thread its number.
const KERNELS: [(&str, &str); 3] = [
    ("sm53/compute/work-blur", "S2R R0, 0x21"),
    ("sm86/compute/work-blur", "S2R R0, 0x21"),
    ("rdna2/game/buffer-swizzled-scratch", "v_lshl_add_u32"),
];

/// A copy of a case, and one of its programs.
struct Bench {
    desk: TempDir,
    program: PathBuf,
}

impl Bench {
    fn new(case: &str, program: usize) -> Self {
        let desk = tempfile::tempdir().unwrap();
        copy_case(case, desk.path());
        let case: Value = serde_json::from_slice(&fs::read(desk.path().join("case.json")).unwrap()).unwrap();
        let mut facts = case["programs"][program].clone();
        let program = &case["programs"][program]["file"];
        let program = desk.path().join(program.as_str().unwrap());
        facts["isa"] = case["isa"].clone();
        facts.as_object_mut().unwrap().remove("constant_buffers");
        if let Some(dispatch) = case.get("dispatch") {
            facts["local"] = dispatch["local"].clone();
        }
        fs::write(program.with_extension("json"), facts.to_string()).unwrap();
        Self { desk, program }
    }

    /// The offset of each instruction, and its line.
    fn listing(&self) -> Vec<(u64, String)> {
        let listing = shaderlift(&self.desk, &format!("disasm {}", self.program.display())).1;
        let offset = |line: &str| u64::from_str_radix(line.split([' ', ':']).next().unwrap(), 16).unwrap();
        listing["code"].as_str().unwrap().lines().map(|line| (offset(line), line.into())).collect()
    }

    fn offset_of(&self, words: &str) -> u64 {
        self.listing().iter().find(|(_, line)| line.contains(words)).unwrap().0
    }

    fn key(&self) -> Value {
        shaderlift(&self.desk, &format!("disasm {}", self.program.display())).1["key"].clone()
    }

    fn run(&self, flags: &str) -> Value {
        shaderlift(&self.desk, &format!("run . {flags}")).1["cases"][0].clone()
    }

    fn pixels(&self, flags: &str) -> Vec<[f32; 4]> {
        self.run(&format!("--dump dump {flags}"));
        let dump = fs::read_dir(self.desk.path().join("dump")).unwrap().next().unwrap().unwrap().path();
        let bytes = fs::read(dump.join("target-0.bin")).unwrap();
        let numbers: Vec<f32> = bytes.as_chunks().0.iter().map(|word| f32::from_le_bytes(*word)).collect();
        numbers.as_chunks().0.to_vec()
    }
}

#[test]
fn a_logged_value_is_the_instructions_and_changes_no_result() {
    for (case, instruction) in KERNELS {
        let bench = Bench::new(case, 0);
        let offset = bench.offset_of(instruction);
        let expected = json!([{
            "event": "value", "key": bench.key(), "offset": offset, "index": 0, "value": 5, "invocation": [5, 0, 0],
        }]);
        for on in BACK_ENDS {
            let ran = bench.run(&format!("{on} --set log_value={offset} --set log_at=5"));
            assert_eq!((&ran["status"], &ran["probes"]), (&json!("right"), &expected), "{case} {on}: {ran}");
        }
        let between = bench.run(&format!("--on ir --set log_value={}", offset + 1));
        assert!(between["reason"].as_str().unwrap().contains("a probe names no instruction"), "{between}");
    }
}

#[test]
fn a_capped_loop_is_logged_once_with_its_branch() {
    for (case, _) in KERNELS {
        let bench = Bench::new(case, 0);
        let ample = bench.run("--on ir --set loop_cap=100000");
        assert_eq!((&ample["status"], &ample["probes"]), (&json!("right"), &json!([])));
        for on in BACK_ENDS {
            let ran = bench.run(&format!("{on} --set loop_cap=1"));
            let [record] = &ran["probes"].as_array().unwrap()[..] else { panic!("{case} {on}: {ran}") };
            assert_eq!(
                [&ran["status"], &record["event"], &record["key"]],
                [&json!("wrong"), &json!("loop_cap"), &bench.key()]
            );
            let (_, branch) = bench.listing().into_iter().find(|(offset, _)| record["offset"] == *offset).unwrap();
            assert!(["BRA", "CONT", "branch"].iter().any(|name| branch.contains(name)), "{case}: {branch}");
        }
    }
}

#[test]
fn an_unknown_instruction_is_refused_unless_it_is_to_trap() {
    for (case, instruction) in KERNELS {
        let bench = Bench::new(case, 0);
        let offset = bench.offset_of(instruction);
        let mut file = fs::read(&bench.program).unwrap();
        let start = if file.starts_with(b"DKSH") { 0x100 } else { 0 };
        file[start + offset as usize..][..8].fill(0xff);
        fs::write(&bench.program, file).unwrap();

        assert!(bench.run("--on ir")["reason"].as_str().unwrap().contains(&format!("at {offset:#x}")), "{case}");
        for on in BACK_ENDS {
            let ran = bench.run(&format!("{on} --set unsupported=trap"));
            let [record] = &ran["probes"].as_array().unwrap()[..] else { panic!("{case} {on}: {ran}") };
            assert_eq!(
                [&record["event"], &record["key"], &record["offset"]],
                [&json!("trap"), &bench.key(), &json!(offset)]
            );
        }
        let built =
            shaderlift(&bench.desk, &format!("build {} -o out --set unsupported=trap", bench.program.display()));
        assert_eq!((built.0, &built.1["lossy"]), (0, &json!(1)));
    }
}

#[test]
fn paint_and_a_shown_value_colour_just_the_shaders_pixels() {
    let bench = Bench::new("sm53/graphics/clip-00", 1);
    let key = bench.key().as_str().unwrap().to_owned();
    let plain = bench.pixels("");
    let covered = |colour: &dyn Fn([f32; 4]) -> [f32; 4]| -> Vec<_> {
        plain.iter().map(|&pixel| if pixel == [0.0; 4] { pixel } else { colour(pixel) }).collect()
    };
    assert!(plain.contains(&[0.0; 4]) && covered(&|_| [0.0; 4]) != plain);
    let green = bench.listing().into_iter().rfind(|(_, line)| line.contains(" R1,")).unwrap().0;
    assert_eq!(bench.pixels(&format!("--set shader.{key}.show_value={green}")), covered(&|[_, g, ..]| [g, g, g, 1.0]));
    for on in &BACK_ENDS[..2] {
        assert_eq!(
            bench.pixels(&format!("{on} --set shader.{key}.paint=#ff00ff00")),
            covered(&|_| [1.0, 0.0, 1.0, 0.0])
        );
    }
}

#[test]
fn leaving_out_an_optional_pass_changes_the_code_and_not_the_result() {
    for (pass, case) in [
        ("separate_lanes", "rdna2/game/buffer-range-raw"),
        ("bind_buffers", "sm53/graphics/nan-00-comp"),
        ("merge_loads", "sm53/compute/memory-relative"),
    ] {
        let bench = Bench::new(case, 0);
        let code = |flags: &str| {
            assert_eq!(bench.run(&format!("--on ir --dump dump {flags}"))["status"], "right", "{pass}");
            let dump = fs::read_dir(bench.desk.path().join("dump")).unwrap().next().unwrap().unwrap().path();
            fs::read(dump.join("program-0.spv")).unwrap()
        };
        assert!(code("--set debug=false") != code(&format!("--set skip_pass={pass}")), "{pass}");
    }
}

#[test]
fn the_interpreter_stops_at_its_limit_and_traces_each_value() {
    let bench = Bench::new("sm53/compute/work-blur", 0);
    let stopped = bench.run("--on ir --step-limit 200 --trace trace.tsv");
    assert!(stopped["reason"].as_str().unwrap().contains("step limit was reached at guest offset 0x"), "{stopped}");
    let trace = fs::read_to_string(bench.desk.path().join("trace.tsv")).unwrap();
    let ids = format!("0,0,0\t0\t0xffffffff\t{:#x}\tsystem\t0x0 0x1 0x2 ", bench.offset_of("S2R R0, 0x21"));
    assert!(trace.lines().count() <= 201 && trace.lines().any(|line| line.starts_with(&ids)), "{trace}");
}

#[test]
fn a_copy_plan_can_be_left_out() {
    let bench = Bench::new("rdna2/game/copy-window-x4", 0);
    let kernel = |flags: &str| {
        let line = format!("translate {} {flags}", bench.program.display());
        shaderlift(&bench.desk, &line).1["reflection"]["kernel"].clone()
    };
    assert_eq!([kernel(""), kernel("--set skip_pass=plan_copy")], ["copy", "other"]);
}
