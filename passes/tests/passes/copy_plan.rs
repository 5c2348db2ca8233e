//! A plan must decline a dispatch, or do exactly what the interpreter does.

use std::collections::HashMap;

use shaderlift_host::copy::{Decline, Dispatch, Effect, Limits, Planner};
use shaderlift_host::reflection::{Kernel, PlanOp, PlanStep};
use shaderlift_ir::interpreter::{Environment, Interpreter, Trap};
use shaderlift_ir::{Module, Space};
use shaderlift_passes::copy_plan::plan_copy;

const SOURCE: u64 = 0x1_ffff_ff00;
const TARGET: u64 = 0x3_0000_0000;
const RECORDS: u64 = 0x4_0000_0000;

/// Bank 0 holds the source, the target, a count, a step, and the address of some records.
const PROLOGUE: &str = "%s0: i32 = read<Bank(0)> 0\n%s1: i32 = read<Bank(0)> 4\n%s: i64 = pack %s0, %s1
    %t0: i32 = read<Bank(0)> 8\n%t1: i32 = read<Bank(0)> 12\n%t: i64 = pack %t0, %t1
    %n: i32 = read<Bank(0)> 16\n%step: i32 = read<Bank(0)> 20\n%r: i64 = pack 0, 4
    %x: i32 = system<LocalId(0)>\n%g: i32 = system<GroupId(0)>\n%first: i32 = imul %g, 16\n%i: i32 = iadd %first, %x";

fn moves(tag: &str, index: &str, shift: u32, ty: &str) -> String {
    format!(
        "%o{tag}: i32 = shl {index}, {shift}\n%w{tag}: i64 = zext %o{tag}\n%a{tag}: i64 = iadd %s, %w{tag}\n%b{tag}: i64 = iadd %t, %w{tag}
         %v{tag}: {ty} = load<Global> %a{tag}\nstore<Global> %b{tag}, %v{tag}"
    )
}

fn guarded(tag: &str, index: &str, body: &str) -> String {
    format!("%in{tag}: bool = ult {index}, %n\nif %in{tag}\n{body}\nelse\nend_if")
}

fn kernels() -> Vec<(Kernel, String)> {
    let unrolled = |scale: u32, apart: u32| {
        let part = |k: u32| {
            format!(
                "%j{k}: i32 = iadd %j, {}\n{}",
                k * apart,
                guarded(&k.to_string(), &format!("%j{k}"), &moves(&k.to_string(), &format!("%j{k}"), 2, "i32"))
            )
        };
        format!(
            "%row: i32 = imul %g, 32\n%col: i32 = imul %x, {scale}\n%j: i32 = iadd %row, %col\n{}\n{}",
            part(0),
            part(1)
        )
    };
    let store = "%o: i32 = shl %i, 2\n%w: i64 = zext %o\n%b: i64 = iadd %t, %w\nstore<Global> %b, %v";
    let stride_loop = format!(
        "loop\n%j: i32 = phi %i, %next\n%done: bool = ule %n, %j\nif %done\nbreak\nelse\nend_if\n{}\n%next: i32 = iadd %j, %step\ncontinue\nend_loop",
        moves("", "%j", 3, "i64")
    );
    let listed = format!(
        "%k: i32 = shl %g, 2\n%kw: i64 = zext %k\n%at: i64 = iadd %r, %kw\n%start: i32 = load<Global> %at\n%j: i32 = iadd %start, %x\n{}",
        moves("", "%j", 2, "i32")
    );
    let zero_past_the_end = format!(
        "%inside: bool = ult %i, %n\nif %inside\n%p: i32 = shl %i, 2\n%q: i64 = zext %p\n%a: i64 = iadd %s, %q\n%u: i32 = load<Global> %a\n\
         else\nend_if\n%v: i32 = phi %u, 0\n{store}"
    );
    let carried = "%o: i32 = shl %i, 2\n%lo: i32 = iadd %s0, %o\n%c: bool = ult %lo, %o\n%k: i32 = select %c, 1, 0\n%hi: i32 = iadd %s1, %k\n\
                   %a: i64 = pack %lo, %hi\n%v: i32 = load<Global> %a\n%w: i64 = zext %o\n%b: i64 = iadd %t, %w\nstore<Global> %b, %v";
    vec![
        (Kernel::Copy, guarded("", "%i", &moves("", "%i", 4, "i32x4"))),
        (Kernel::Copy, unrolled(2, 1)),
        (Kernel::Copy, unrolled(1, 16)),
        (Kernel::Copy, stride_loop),
        (Kernel::Copy, listed),
        (Kernel::Copy, zero_past_the_end),
        (Kernel::Copy, carried.into()),
        (Kernel::Copy, format!("%last: i32 = isub %n, 1\n%j: i32 = umin %i, %last\n{}", moves("", "%j", 2, "i32"))),
        (Kernel::Copy, format!("%j: i32 = isub 200, %i\n{}", moves("", "%j", 2, "i32"))),
        (Kernel::Fill, guarded("", "%i", &format!("%v: i32 = iadd %step, 0x1020300\n{store}"))),
        (
            Kernel::Fill,
            format!("%phase: i32 = and %i, 1\n%odd: bool = ine %phase, 0\n%v: i32 = select %odd, %n, %step\n{store}"),
        ),
    ]
}

fn parse(body: &str) -> Option<Module> {
    format!("(stage: Compute(size: (16, 1, 1)), lanes: 32)\nentry {{\n{PROLOGUE}\n{body}\nreturn\n}}").parse().ok()
}

#[derive(Clone)]
struct Launch {
    groups: [u32; 3],
    bank: [u32; 6],
    written: HashMap<u64, u8>,
}

impl Launch {
    fn usual() -> Self {
        let bank = [SOURCE as u32, (SOURCE >> 32) as u32, TARGET as u32, (TARGET >> 32) as u32, 91, 112];
        Self { groups: [7, 1, 1], bank, written: HashMap::new() }
    }

    fn initial(address: u64) -> u8 {
        match address.wrapping_sub(RECORDS) {
            at @ ..64 => [(30 * (at / 4)) as u8, 0, 0, 0][at as usize % 4],
            _ => (address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8,
        }
    }

    fn changes(mut self) -> HashMap<u64, u8> {
        self.written.retain(|&address, byte| *byte != Self::initial(address));
        self.written
    }
}

impl Dispatch for Launch {
    fn groups(&self) -> [u32; 3] {
        self.groups
    }

    fn constant(&self, _: u32, offset: u32) -> u32 {
        self.bank.get(offset as usize / 4).copied().unwrap_or(0)
    }

    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        for (at, byte) in bytes.iter_mut().enumerate() {
            let address = address.wrapping_add(at as u64);
            *byte = self.written.get(&address).copied().unwrap_or(Self::initial(address));
        }
        true
    }
}

impl Environment for Launch {
    fn load(&mut self, space: Space, address: u64, bytes: &mut [u8]) -> Result<(), Trap> {
        match space {
            Space::Global => _ = self.read(address, bytes),
            _ => bytes.copy_from_slice(&self.constant(0, address as u32).to_le_bytes()),
        }
        Ok(())
    }

    fn store(&mut self, _: Space, address: u64, bytes: &[u8]) -> Result<(), Trap> {
        self.written.extend(bytes.iter().enumerate().map(|(at, &byte)| (address.wrapping_add(at as u64), byte)));
        Ok(())
    }
}

/// How many effects serve the dispatch. Panics if they are wrong.
fn serve(module: &Module, launch: &Launch) -> Result<usize, Decline> {
    let mut limits = Limits::default();
    limits.bytes = 1 << 14;
    limits.steps = 20_000;
    let mut planner = Planner::new(limits);
    let mut shortcut = launch.clone();
    let mut run = launch.clone();
    let effects = planner.evaluate(&plan_copy(module).steps, &mut shortcut)?.effects;
    for effect in effects {
        match *effect {
            Effect::Copy { from, to, bytes } => {
                shortcut.written.extend((0..bytes).map(|at| (to + at, Launch::initial(from + at))))
            }
            Effect::Fill { to, bytes, pattern } => {
                shortcut.written.extend((to..to + bytes).zip(pattern.as_bytes().iter().copied().cycle()))
            }
            _ => panic!("{effect:?}"),
        }
    }
    Interpreter::new(module, 10_000_000).dispatch(launch.groups, &mut run).unwrap();
    assert!(
        shortcut.changes() == run.changes(),
        "{effects:x?}\nfor {:?} groups and {:x?} of\n{module}",
        launch.groups,
        launch.bank
    );
    Ok(effects.len())
}

#[test]
fn copies_and_fills_are_served_with_few_ranges() {
    let expected = [1, 1, 1, 1, 7, 2, 1, 1, 1, 1, 1];
    for ((kernel, body), ranges) in kernels().into_iter().zip(expected) {
        let module = parse(&body).unwrap();
        assert_eq!((plan_copy(&module).kernel, serve(&module, &Launch::usual())), (kernel, Ok(ranges)), "{module}");
    }
}

#[test]
fn a_plan_says_why_it_declines() {
    let plain = moves("", "%i", 2, "i32");
    let reason = |body: &str, launch: &Launch| serve(&parse(body).unwrap(), launch).unwrap_err();
    let mut onto_itself = Launch::usual();
    onto_itself.bank[2..4].copy_from_slice(&[SOURCE as u32 + 8, 1]);
    assert_eq!(reason(&plain, &onto_itself), Decline::Overlaps);
    assert_eq!(reason(&moves("", "%i", 3, "i32"), &Launch::usual()), Decline::Gaps);
    assert_eq!(reason(&plain.replace("iadd %s, %w", "isub %s, %w"), &Launch::usual()), Decline::Reorders);
    assert_eq!(
        reason(&plain.replace("store<Global> %b, %v", "%u: i32 = iadd %v, 1\nstore<Global> %b, %u"), &Launch::usual()),
        Decline::NoPlan
    );
    assert_eq!(reason(&plain, &Launch { groups: [1 << 20, 1, 1], ..Launch::usual() }), Decline::OverLimit);
}

#[test]
fn a_plan_names_the_memory_that_it_reads() {
    let plan = plan_copy(&parse(&kernels()[4].1).unwrap());
    let mut planner = Planner::default();
    let reads = planner.evaluate(&plan.steps, &mut Launch::usual()).unwrap().reads;
    assert_eq!((reads.len(), reads[0].clone()), (1, RECORDS..RECORDS + 28));
}

/// Swaps one word of one line for another that could stand there.
fn mutate(rng: &mut fastrand::Rng, body: &str) -> String {
    const KINDS: [&[&str]; 4] = [
        &["iadd", "isub", "imul", "and", "or", "xor", "shl", "shr_u", "shr_s", "umin", "umax", "smin", "umul_hi"],
        &["ult", "ule", "slt", "sle", "ieq", "ine"],
        &["zext", "sext"],
        &[
            "%i",
            "%x",
            "%g",
            "%n",
            "%step",
            "%first",
            "0",
            "1",
            "2",
            "3",
            "4",
            "8",
            "16",
            "31",
            "32",
            "255",
            "0x80000000",
            "0xfffffff0",
        ],
    ];
    let mut words: Vec<String> = body.split_inclusive([' ', ',', '\n']).map(String::from).collect();
    loop {
        let word = rng.usize(..words.len());
        let bare = words[word].trim_end_matches([' ', ',', '\n']).to_owned();
        if let Some(kind) = KINDS.iter().find(|kind| kind.contains(&bare.as_str())) {
            words[word] = words[word].replace(&bare, kind[rng.usize(..kind.len())]);
            return words.concat();
        }
    }
}

#[test]
fn a_mutated_kernel_or_launch_is_declined_or_served_exactly() {
    let kernels = kernels();
    let mut served = 0;
    for seed in 0..1500 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut body = kernels[rng.usize(..kernels.len())].1.clone();
        let mut launch = Launch::usual();
        if seed % 3 != 0 {
            body = mutate(&mut rng, &body);
        }
        match rng.u8(..if seed % 3 == 2 { 1 } else { 7 }) {
            1 => launch.groups[rng.usize(..3)] = rng.u32(..4),
            2 | 3 => launch.bank[rng.usize(4..6)] = rng.u32(..300),
            4 => launch.bank[4] = rng.u32(..4).wrapping_sub(2) ^ rng.u32(..2) << 31,
            5 => launch.bank[2..4].copy_from_slice(&[(SOURCE as u32).wrapping_add(4 * rng.u32(..200)), rng.u32(1..3)]),
            6 => launch.bank[2..4].copy_from_slice(&[4 * rng.u32(..12), 4]),
            _ => {}
        }
        served += usize::from(parse(&body).is_some_and(|module| serve(&module, &launch).is_ok()));
    }
    assert!(served > 500, "only {served} were served, so the test shows little");
}

#[test]
fn a_damaged_plan_cannot_panic_or_hang() {
    let kernels: Vec<_> = kernels().iter().map(|(_, body)| plan_copy(&parse(body).unwrap()).steps).collect();
    let mut rng = fastrand::Rng::with_seed(7);
    let mut planner = Planner::default();
    let mut declined = 0;
    for _ in 0..3000 {
        let mut plan = kernels[rng.usize(..kernels.len())].clone();
        let at = rng.usize(..plan.len());
        let count = plan.len() as u32;
        let operands = [(); 3].map(|()| if rng.u8(..4) == 0 { rng.u32(..) } else { rng.u32(..count) });
        plan[at] = PlanStep::new(PlanOp::ALL[rng.usize(..PlanOp::ALL.len())], rng.bool(), operands);
        declined += usize::from(planner.evaluate(&plan, &mut Launch::usual()).is_err());
    }
    assert!(declined > 1000);
}
