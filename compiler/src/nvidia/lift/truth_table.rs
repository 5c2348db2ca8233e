//! Turns the truth table of a LOP3 or PLOP3 into ordinary logic.
//!
//! A table has a bit for each of the eight combinations of three inputs. It is expanded on one input at a time (the
//! Shannon expansion), and the input is chosen so that common tables come out as they were written. For example, 0xf8
//! becomes `(b & c) | a`.

use shaderlift_ir::{Builder, Value};

/// The tables of the three inputs themselves.
const INPUTS: [u8; 3] = [0xf0, 0xcc, 0xaa];
const FALSE: u8 = 0;
const TRUE: u8 = 0xff;

/// The two tables that remain when one input is fixed.
#[derive(Clone, Copy)]
struct Cofactors {
    input: usize,
    if_clear: u8,
    if_set: u8,
}

impl Cofactors {
    fn of(table: u8, input: usize) -> Self {
        // Two entries that differ only in this input lie this far apart.
        let distance = 4 >> input;
        let clear = table & !INPUTS[input];
        let set = table & INPUTS[input];
        Self { input, if_clear: clear | clear << distance, if_set: set | set >> distance }
    }

    /// Ranks how much is left to compute after an expansion on this input.
    fn cost(&self) -> u32 {
        match (self.if_clear, self.if_set) {
            (FALSE, _) | (_, TRUE) => 0,
            (_, FALSE) | (TRUE, _) => 1,
            (clear, set) if clear == !set => 0,
            (clear, set) if INPUTS.contains(&clear) && INPUTS.contains(&set) => 2,
            _ => 3,
        }
    }
}

/// Computes a function of three integers or booleans, bit by bit.
pub(crate) fn truth_table(b: &Builder, mut table: u8, inputs: [Value; 3]) -> Value {
    let all_ones = b.ty(inputs[0]).mask();
    for (index, &input) in inputs.iter().enumerate() {
        match b.known(input) {
            Some(0) => table = Cofactors::of(table, index).if_clear,
            Some(bits) if bits == all_ones => table = Cofactors::of(table, index).if_set,
            _ => {}
        }
    }
    expand(b, table, inputs)
}

fn expand(b: &Builder, table: u8, inputs: [Value; 3]) -> Value {
    if let Some(index) = INPUTS.iter().position(|&input| input == table || input == !table) {
        return if INPUTS[index] == table { inputs[index] } else { b.not(inputs[index]) };
    }
    let candidates = (0..3).rev().map(|input| Cofactors::of(table, input));
    let cheapest = candidates.filter(|split| split.if_clear != split.if_set).min_by_key(Cofactors::cost);
    let Some(Cofactors { input, if_clear, if_set }) = cheapest else {
        return b.constant(b.ty(inputs[0]), if table == FALSE { 0 } else { u64::MAX });
    };
    let pivot = inputs[input];
    let rest = |table: u8| expand(b, table, inputs);
    match (if_clear, if_set) {
        (FALSE, _) => b.and(rest(if_set), pivot),
        (_, TRUE) => b.or(rest(if_clear), pivot),
        (_, FALSE) => b.and(rest(if_clear), b.not(pivot)),
        (TRUE, _) => b.or(rest(if_set), b.not(pivot)),
        _ if if_clear == !if_set => b.xor(rest(if_clear), pivot),
        _ => b.blend_bits(pivot, rest(if_set), rest(if_clear)),
    }
}
