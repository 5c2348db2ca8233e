//! Random control-flow graphs must do the same before and after structurizing.

use shaderlift_ir::interpreter::{Environment, Interpreter, Trap};
use shaderlift_ir::*;

const LANES: u32 = 32;
const REGISTERS: usize = 3;

#[derive(Default)]
struct Words(std::collections::BTreeMap<u64, u32>);

impl Environment for Words {
    fn load(&mut self, space: Space, address: u64, _: &mut [u8]) -> Result<(), Trap> {
        Err(Trap::BadAddress { space, address })
    }

    fn store(&mut self, _: Space, address: u64, bytes: &[u8]) -> Result<(), Trap> {
        self.0.insert(address, u32::from_le_bytes(bytes.try_into().unwrap()));
        Ok(())
    }
}

/// Every block mixes its number into one register. A branch tests a bit of it while fuel lasts, and
/// then takes its first side, which always leads onwards.
struct Program {
    ends: Vec<BlockEnd>,
    depths: Vec<u32>,
    lanes_matter: bool,
}

fn block(number: usize) -> Block {
    Block::from_u32(number as u32)
}

impl Program {
    fn random(seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let count = rng.usize(2..if seed.is_multiple_of(10) { 200 } else { 24 });
        let span = rng.usize(1..=count);
        let back = rng.u32(..50);
        let end = |at: usize| {
            let onwards = |rng: &mut fastrand::Rng| block(rng.usize(at + 1..=(at + span).min(count - 1)));
            match rng.u32(..100) {
                _ if at == count - 1 => BlockEnd::Exit,
                0..4 if at > 0 => BlockEnd::Exit,
                4..20 => BlockEnd::Jump(onwards(&mut rng)),
                roll if roll < 20 + back => {
                    BlockEnd::Branch(onwards(&mut rng), block(rng.usize(at.saturating_sub(span)..=at)))
                }
                _ => BlockEnd::Branch(onwards(&mut rng), onwards(&mut rng)),
            }
        };
        let ends = (0..count).map(end).collect();
        Self { ends, depths: (0..count).map(|_| rng.u32(..3)).collect(), lanes_matter: rng.bool() }
    }

    fn plain(ends: Vec<BlockEnd>) -> Self {
        Self { depths: vec![0; ends.len()], ends, lanes_matter: false }
    }

    fn follow(&self, lane: u32) -> u32 {
        let mut registers = [lane; REGISTERS];
        let mut at = 0;
        let mut fuel = 60u32;
        loop {
            let mixed = registers[(at + 1) % REGISTERS].wrapping_mul(0x9e37_79b1).wrapping_add(at as u32);
            registers[at % REGISTERS] ^= mixed;
            fuel = fuel.max(1) - 1;
            at = match self.ends[at] {
                BlockEnd::Exit => return registers[0] ^ registers[1] ^ registers[2],
                BlockEnd::Jump(to) => to,
                BlockEnd::Branch(then, otherwise) => [otherwise, then][usize::from(fuel == 0 || mixed >> 30 == 0)],
            }
            .as_u32() as usize;
        }
    }

    fn build(&self) -> Module {
        let mut graph = Graph::default();
        graph.lanes_matter = self.lanes_matter;
        for (&end, &depth) in self.ends.iter().zip(&self.depths) {
            let block = graph.add(depth);
            graph.set_end(block, end);
        }
        let b = Builder::new();
        let registers = b.variables(REGISTERS);
        let fuel = b.variables(1);
        let lane = b.system(System::Lane);
        let register = |index: usize| b.get(registers.nth(index % REGISTERS), Type::I32);
        for index in 0..REGISTERS {
            b.set(registers.nth(index), lane);
        }
        b.set(fuel, b.i32(60));
        let lift = |block: Block| {
            let at = block.as_u32() as usize;
            let mixed = b.iadd(b.imul(register(at + 1), 0x9e37_79b1), at as u32);
            let new = b.xor(register(at), mixed);
            // Half the writes leave a float's type, as in a guest's untyped registers.
            b.set(registers.nth(at % REGISTERS), if at.is_multiple_of(2) { b.cast(new, Type::F32) } else { new });
            let left = b.isub(b.umax(b.get(fuel, Type::I32), 1), 1);
            b.set(fuel, left);
            if self.ends[at] == BlockEnd::Exit {
                b.store(Space::Global, b.zext(lane), b.xor(b.xor(register(0), register(1)), register(2)));
            }
            Ok::<_, ()>(Some(b.or(b.ieq(left, 0), b.ieq(b.shr_u(mixed, 30), 0))))
        };
        Structurizer::default().build(&graph, &b, lift).unwrap();
        let mut module = Module::new(Stage::Compute { size: [LANES, 1, 1] }, LANES);
        b.finish(&mut module.entry);
        module
    }

    fn check(&self, module: &Module, what: &str) {
        verify(module).unwrap_or_else(|error| panic!("{what}: {error}\n{module}"));
        let expected: Vec<u32> = (0..LANES).map(|lane| self.follow(lane)).collect();
        assert_eq!(run(module), expected, "{what}: {:?}", self.ends);
    }
}

fn run(module: &Module) -> Vec<u32> {
    let mut words = Words::default();
    Interpreter::new(module, 50_000_000).dispatch([1; 3], &mut words).unwrap();
    words.0.into_values().collect()
}

fn nesting(function: &Function) -> i32 {
    let steps = function.body().iter().map(|&value| match function[value].op {
        Op::If | Op::Loop => 1,
        Op::EndIf | Op::EndLoop => -1,
        _ => 0,
    });
    steps.fold((0, 0), |(depth, most), step| (depth + step, most.max(depth + step))).1
}

#[test]
fn random_graphs_keep_their_meaning() {
    for seed in 0..400 {
        let program = Program::random(seed);
        let mut module = program.build();
        program.check(&module, &format!("seed {seed}"));
        if seed % 4 == 0 {
            rewrite(&mut module.entry, &Builder::new(), |_, _| None);
            program.check(&module, &format!("seed {seed}, rewritten"));
            program.check(&module.to_string().parse().unwrap(), &format!("seed {seed}, parsed back"));
        }
    }
}

#[test]
fn a_long_chain_of_early_exits_nests_shallowly() {
    let count = 2000;
    let ends = (0..count).map(|at| BlockEnd::Branch(block(at + 1), block(count))).chain([BlockEnd::Exit]);
    let program = Program::plain(ends.collect());
    let module = program.build();
    program.check(&module, "chain");
    assert!(nesting(&module.entry) < 128);
    assert!(module.entry.body().len() < 40 * count);
}

#[test]
fn deep_loops_nest_shallowly() {
    let depth = 300;
    let headers = (0..depth).map(|at| BlockEnd::Jump(block(at + 1)));
    let latches = (depth..2 * depth).map(|at| BlockEnd::Branch(block(at + 1), block(2 * depth - 1 - at)));
    let program = Program::plain(headers.chain(latches).chain([BlockEnd::Exit]).collect());
    let module = program.build();
    program.check(&module, "loops");
    assert!(nesting(&module.entry) < 128);
}

#[test]
fn structured_code_needs_no_selector() {
    use BlockEnd::*;
    let ends = vec![
        Jump(block(1)),
        Branch(block(2), block(3)),
        Jump(block(4)),
        Jump(block(4)),
        Branch(block(5), block(1)),
        Exit,
    ];
    let function = Program::plain(ends).build().entry;
    let count = |op| function.body().iter().filter(|&&value| function[value].op == op).count();
    assert_eq!((count(Op::Loop), count(Op::If)), (1, 2));
}

/// Lane n leaves a loop in turn n, through a block that counts the lanes it sees.
fn lanes_seen_on_the_way_out(depth_of_that_block: u32) -> Vec<u32> {
    let mut graph = Graph::default();
    graph.lanes_matter = true;
    let [header, way_out, end] = [1, depth_of_that_block, 0].map(|depth| graph.add(depth));
    graph.set_end(header, BlockEnd::Branch(way_out, header));
    graph.set_end(way_out, BlockEnd::Jump(end));
    let b = Builder::new();
    let turn = b.variables(1);
    let lane = b.system(System::Lane);
    b.set(turn, b.i32(0));
    let lift = |block: Block| {
        let now = b.get(turn, Type::I32);
        b.set(turn, b.iadd(now, 1));
        if block == way_out {
            b.store(Space::Global, b.zext(lane), b.bit_count(b.ballot(Type::I32, b.bool(true))));
        }
        Ok::<_, ()>(Some(b.ieq(now, lane)))
    };
    Structurizer::default().build(&graph, &b, lift).unwrap();
    let mut module = Module::new(Stage::Compute { size: [LANES, 1, 1] }, LANES);
    b.finish(&mut module.entry);
    run(&module)
}

#[test]
fn a_loop_extends_to_where_the_guest_reconverges() {
    assert_eq!(lanes_seen_on_the_way_out(1), [1; 32]);
    assert_eq!(lanes_seen_on_the_way_out(0), [32; 32]);
}
