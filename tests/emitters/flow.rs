//! Random structured programs: swaps among a loop's phis, values that outlive their braces, early returns, calls.

use shaderlift_ir::{Builder, Function, LaneUse, Module, System, Type, Value, Variable};

use super::{DATA, On, dispatch, kernel};

const THREADS: u32 = 64;
const VARIABLES: usize = 4;
const PROGRAMS: u32 = 40;

struct Generator<'a> {
    b: &'a Builder,
    helpers: &'a [Function],
    state: Variable,
    random: fastrand::Rng,
    crosses_lanes: bool,
}

impl Generator<'_> {
    fn below(&mut self, bound: usize) -> usize {
        self.random.usize(..bound)
    }

    fn variable(&mut self) -> Variable {
        self.state.nth(self.below(VARIABLES))
    }

    fn read(&mut self) -> Value {
        self.b.get(self.variable(), Type::I32)
    }

    fn condition(&mut self) -> Value {
        self.b.ine(self.b.and(self.read(), 1 << self.below(5)), 0)
    }

    fn expression(&mut self) -> Value {
        let b = self.b;
        let x = self.read();
        let y = self.read();
        match self.below(if self.crosses_lanes { 9 } else { 6 }) {
            0 => b.isub(x, b.isub(y, 3)),
            1 => b.imul(b.iadd(x, y), 5),
            2 => b.xor(x, b.shr_u(y, 1)),
            3 => b.select(self.condition(), x, b.not(y)),
            4 => b.call(self.helpers, 0, &[x, y]),
            5 => x,
            6 => b.iadd(x, b.ballot(Type::I32, self.condition())),
            7 => b.xor(x, b.read_first(y)),
            _ => b.iadd(x, b.bool_to_int(b.vote_any(self.condition()))),
        }
    }

    fn block(&mut self, depth: u32, is_in_loop: bool) {
        let b = self.b;
        for _ in 0..self.below(4) + usize::from(depth == 0) * 4 {
            match self.below(if depth < 4 { 8 } else { 4 }) {
                0 | 1 => b.set(self.variable(), self.expression()),
                2 => {
                    let first = self.variable();
                    let second = self.variable();
                    let values = [first, second].map(|variable| b.get(variable, Type::I32));
                    b.set(first, values[1]);
                    b.set(second, values[0]);
                }
                3 if is_in_loop => b.when(self.condition(), || {
                    self.block(depth + 2, true);
                    if self.below(2) == 0 { b.break_loop() } else { b.continue_loop() }
                }),
                3..=5 => {
                    b.begin_if(self.condition());
                    self.block(depth + 1, is_in_loop);
                    b.begin_else();
                    self.block(depth + 1, is_in_loop);
                    b.end_if();
                }
                _ => {
                    let turns = b.variables(1);
                    b.set(turns, b.and(self.read(), 3));
                    b.begin_loop();
                    let left = b.get(turns, Type::I32);
                    b.set(self.variable(), self.expression());
                    b.break_when(b.ieq(left, 0));
                    b.set(turns, b.isub(left, 1));
                    self.block(depth + 1, true);
                    b.continue_loop();
                    b.end_loop();
                    b.release(turns);
                }
            }
        }
    }
}

/// Programs one after another, each of which stores its variables.
fn programs(seed: u64, crosses_lanes: bool) -> Module {
    kernel(THREADS, |b, module| {
        module.helpers.push(Builder::helper("either", &[Type::I32; 2], |b, given| {
            b.when(b.ult(given[0], given[1]), || b.return_value(b.isub(given[1], given[0])));
            Some(b.iadd(given[0], 1))
        }));
        module.lane_use = if crosses_lanes { LaneUse::Warp } else { LaneUse::Independent };
        module.needs_reconvergence = crosses_lanes;
        let thread = b.system(System::LocalIndex);
        let state = b.variables(VARIABLES);
        let mut generator =
            Generator { b, helpers: &module.helpers, state, random: fastrand::Rng::with_seed(seed), crosses_lanes };
        for program in 0..PROGRAMS {
            for index in 0..VARIABLES {
                b.set(state.nth(index), b.shr_u(b.imul(thread, 0x9e37_79b9), 5 * index as u32 + program % 7))
            }
            generator.block(0, false);
            let values: Vec<Value> = (0..VARIABLES).map(|index| b.get(state.nth(index), Type::I32)).collect();
            b.store(DATA, b.imul(b.iadd(thread, program * THREADS), 16), b.vector(&values));
            b.when(b.ieq(thread, program), || b.ret());
        }
    })
}

fn check(on: On, crosses_lanes: bool) {
    for seed in 0..3 {
        let module = programs(seed, crosses_lanes);
        let data = vec![0; VARIABLES * (THREADS * PROGRAMS) as usize];
        let [want, got] = [On::Interpreter, on].map(|on| dispatch(on, &module, [1; 3], &data));
        assert!(want.iter().filter(|word| **word != 0).count() > data.len() / 3);
        assert_eq!(want.iter().zip(&got).position(|(want, got)| want != got), None, "seed {seed}");
    }
}

#[test]
fn on_vulkan() {
    check(On::Vulkan, false);
}

#[test]
fn as_msl() {
    check(On::Metal, false);
}

#[test]
fn as_msl_with_lanes_that_part_and_meet() {
    check(On::Metal, true);
}
