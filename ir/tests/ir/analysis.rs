//! Each analysis, on a few lines of IR. A value is named by storing it to local memory.

use shaderlift_ir::analysis::*;
use shaderlift_ir::{Function, Module, Op, Value};

const GIVEN: &str = "%own: i32 = system<LocalIndex>\n%shared: i32 = read<Bank(0)> 0";

fn function(body: &str) -> Function {
    format!("entry {{\n{GIVEN}\n{body}\nreturn\n}}").parse::<Module>().unwrap().entry
}

fn stored(function: &Function) -> Vec<Value> {
    function.values_of(Op::Store).map(|store| function[store].arg(1)).collect()
}

/// Counts in steps of 8 until `limit`, and stores the counter and one masked from it.
fn counting_to(limit: &str) -> Function {
    function(&format!(
        "loop\n%n: i32 = phi 16, %next\n%next: i32 = iadd %n, 8\n%c: bool = ule {limit}, %next
        if %c\nbreak\nelse\nend_if\ncontinue\nend_loop
        store<Local> 0, %next\n%masked: i32 = and %next, 0x7e\nstore<Local> 4, %masked"
    ))
}

#[test]
fn known_bits_follow_a_counter_round_its_loop() {
    let function = counting_to("%shared");
    let known = KnownBits::of(&function, None);
    let found: Vec<_> = stored(&function).into_iter().map(|value| known[value]).collect();
    assert_eq!(found, [KnownBits { max: u32::MAX, low_zeros: 3 }, KnownBits { max: 0x7e, low_zeros: 3 }]);
}

#[test]
fn the_group_size_bounds_the_local_index() {
    let function = function("%at: i32 = shl %own, 2\nstore<Local> 0, %at");
    assert_eq!(KnownBits::of(&function, Some([8, 3, 1]))[stored(&function)[0]].max, 92);
    assert_eq!(function.upper_bound(stored(&function)[0]), 4092);
}

#[test]
fn a_counter_diverges_only_if_lanes_leave_its_loop_apart() {
    let diverges = |limit: &str| {
        let function = counting_to(limit);
        Uniformity::of(&function, &Regions::of(&function), 32).diverges(stored(&function)[0])
    };
    assert_eq!([diverges("%shared"), diverges("%own")], [false, true]);
}

#[test]
fn a_chain_of_phis_longer_than_the_solvers_limit_on_rounds_is_still_right() {
    let phis: String = (1..=100).map(|n| format!("%p{n}: i32 = phi 0, %p{}\n", n - 1)).collect();
    let function = function(&format!(
        "%p0: i32 = or %own, 1\nloop\n{phis}%v: i32 = load<Shared> 0\n%c: bool = ieq %v, 0
        if %c\nbreak\nelse\nend_if\ncontinue\nend_loop\nstore<Local> 0, %p100"
    ));
    let last = stored(&function)[0];
    assert!(Uniformity::of(&function, &Regions::of(&function), 32).diverges(last));
    assert_eq!(KnownBits::of(&function, None)[last].low_zeros, 0);
}

#[test]
fn origins_lie_behind_phis_and_selects_and_leave_out_undef() {
    let function = function(
        "loop\n%p: i32 = phi %own, %q\n%v: i32 = load<Shared> 0\n%c: bool = ieq %v, 0\n%q: i32 = select %c, %p, %shared
        store<Local> 0, %q\n%d: bool = ieq %v, 1\nif %d\nbreak\nelse\nend_if\ncontinue\nend_loop",
    );
    let value = stored(&function)[0];
    let mut ops: Vec<_> = Origins::of(&function, value).map(|origin| function[origin].op.name()).collect();
    ops.sort_unstable();
    assert_eq!(ops, ["read", "system"]);
    assert_eq!(common_origin(&function, value, |origin| Some(function[origin].op)), None);
    assert_eq!(common_origin(&function, value, |origin| Some(function.ty(origin).bits())), Some(32));
}

#[test]
fn regions_and_uses_describe_a_loop() {
    let function = counting_to("%own");
    let regions = Regions::of(&function);
    let the = |op: Op| function.values_of(op).next().unwrap();
    let names = |values: &mut dyn Iterator<Item = Value>| values.map(|it| function[it].op.name()).collect::<Vec<_>>();
    assert_eq!(names(&mut regions.constructs(the(Op::Break))), ["if", "loop"]);
    assert_eq!(regions.join_of(the(Op::Phi)), the(Op::Loop));
    assert!(regions.is_outermost(the(Op::EndLoop)) && !regions.is_outermost(the(Op::Phi)));
    assert_eq!(names(&mut regions.predecessors(&function, the(Op::Loop))), ["continue", "system"]);
    assert_eq!(names(&mut regions.predecessors(&function, the(Op::EndIf))), ["else"]);
    assert_eq!(names(&mut regions.predecessors(&function, the(Op::EndLoop))), ["break"]);
    let leaving = function.phis(function.partner(the(Op::Loop)));
    assert_eq!(names(&mut leaving.iter().map(|&phi| function.operands(phi)[0])), ["iadd"]);
    assert_eq!(Uses::of(&function).first(leaving[0]), regions.position(the(Op::Store)));
}

#[test]
fn a_value_leaves_each_loop_around_it_through_a_phi_with_an_operand_for_each_break() {
    let text = format!(
        "entry {{\n{GIVEN}\nloop\nloop\n%v: i32 = load<Shared> 0
        %a: bool = ieq %v, 1\nif %a\nbreak\nelse\nend_if\n%b: bool = ieq %v, %own\nif %b\nbreak\nelse\nend_if
        continue\nend_loop\n%c: bool = ieq %v, %shared\nif %c\nbreak\nelse\nend_if\ncontinue\nend_loop
        store<Local> 0, %v\nreturn\n}}"
    );
    let module: Module = text.parse().unwrap();
    shaderlift_ir::verify(&module).unwrap();
    let function = &module.entry;
    let &[inner] = function.operands(stored(function)[0]) else { panic!("{function}") };
    let load = function.values_of(Op::Load).next().unwrap();
    assert_eq!(function.operands(inner), [load, load]);
    assert_eq!(module.to_string().parse::<Module>().unwrap().to_string(), module.to_string());
}
