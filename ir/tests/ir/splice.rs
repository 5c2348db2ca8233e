//! Edits in place.

use shaderlift_ir::{Builder, Module, Op, System, Type, Value, splice, splice_and_share, splice_with_prologue, verify};

#[test]
fn sites_share_nothing_and_their_uses_follow() {
    let text = |body: &str| {
        format!("entry {{\n%c: bool = system<FrontFacing>\n%x: i32 = system<SampleId>\n{body}\nreturn\n}}")
    };
    let before = "if %c\n%a: i32 = bit_count %x\nstore<Local> 0, %a\nelse\nend_if
        %b: i32 = bit_count %x\n%d: i32 = bit_count %b\nstore<Local> 4, %d";
    let step = |name: &str, of: &str| {
        format!("%{name}1: f32 = bitcast %{of}\n%{name}2: f32 = fneg %{name}1\n%{name}: i32 = bitcast %{name}2")
    };
    let after = format!(
        "if %c\n{}\nstore<Local> 0, %a\nelse\nend_if\n{}\n{}\nstore<Local> 4, %d",
        step("a", "x"),
        step("b", "x"),
        step("d", "b")
    );
    let mut module = text(before).parse::<Module>().unwrap();
    let b = Builder::new();
    let chosen: Vec<_> =
        module.entry.body().iter().copied().filter(|&it| module.entry[it].op == Op::BitCount).collect();
    splice(&mut module.entry, &b, &chosen, |old| b.cast(b.fneg(b.cast(b.def(old).arg(0), Type::F32)), Type::I32));
    verify(&module).unwrap();
    let [spliced, wanted] = [module.to_string(), text(&after)].map(|text| text.parse::<Module>().unwrap().to_string());
    assert_eq!(spliced, wanted);
}

fn spliced(body: &str, op: Op, build: impl Fn(&Builder, Value) -> Value) -> String {
    let mut module: Module = format!("entry {{\n%x: i32 = system<SampleId>\n{body}\nreturn\n}}").parse().unwrap();
    let b = Builder::new();
    let chosen: Vec<_> = module.entry.values_of(op).collect();
    splice(&mut module.entry, &b, &chosen, |old| build(&b, old));
    verify(&module).unwrap_or_else(|error| panic!("{error}\n{module}"));
    module.entry.body().iter().map(|&value| module.entry[value].op.name()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_site_may_hold_an_if_and_its_phi_feeds_a_loop() {
    let body = "loop\n%n: i32 = phi %x, %v\n%v: i32 = load<Local> %n\n%c: bool = ieq %v, 0
        if %c\nbreak\nelse\nend_if\ncontinue\nend_loop";
    let guarded = spliced(body, Op::Load, |b, load| {
        let address = b.def(load).arg(0);
        b.branch(b.ult(address, 64), || b.load(shaderlift_ir::Space::Local, Type::I32, address), || b.i32(0))
    });
    assert_eq!(
        guarded,
        "system loop phi ult if load else end_if phi ieq if break else end_if continue end_loop return"
    );
}

#[test]
fn what_a_splice_leaves_unused_is_removed() {
    let body = "%a: i32 = bit_reverse %x\n%b: i32 = bit_count %a\nstore<Local> 0, %b";
    assert_eq!(spliced(body, Op::BitCount, |b, _| b.i32(7)), "store return");
}

#[test]
fn sites_share_what_a_prologue_computes_and_the_rest_of_it_is_dropped() {
    let text = "entry {\n%a: i32 = load<Shared> 0\nstore<Local> 0, %a\n%b: i32 = load<Shared> 4\nstore<Local> 4, %b\nreturn\n}";
    let mut module: Module = text.parse().unwrap();
    let b = Builder::new();
    let loads: Vec<Value> = module.entry.values_of(Op::Load).collect();
    let prologue = || {
        b.system(System::Lane);
        b.system(System::Warp);
        b.when(b.ieq(b.system(System::LocalIndex), 0), || b.ret());
    };
    splice_with_prologue(&mut module.entry, &b, &loads, prologue, |_| b.system(System::Lane));
    verify(&module).unwrap();
    let ops: Vec<&str> = module.entry.body().iter().map(|&value| module.entry[value].op.name()).collect();
    assert_eq!(ops, ["system", "system", "ieq", "if", "return", "else", "end_if", "store", "store", "return"]);
}

#[test]
fn sites_may_share_only_what_dominates_them() {
    let site = |number: u32| format!("%v{number}: i32 = load<Shared> 0\nstore<Local> 0, %v{number}");
    let [a, b, c, d, e, f] = [0, 1, 2, 3, 4, 5].map(site);
    let text = format!(
        "entry {{\n%c: bool = system<FrontFacing>\nif %c\n{a}\n{b}\nelse\n{c}\nend_if\n{d}\nif %c\n{e}\nelse\nend_if\n{f}\nreturn\n}}"
    );
    let mut module: Module = text.parse().unwrap();
    let b = Builder::new();
    let loads: Vec<Value> = module.entry.values_of(Op::Load).collect();
    splice_and_share(&mut module.entry, &b, &loads, |_| b.system(System::Lane));
    verify(&module).unwrap();
    let ops: Vec<&str> = module.entry.body().iter().map(|&value| module.entry[value].op.name()).collect();
    assert_eq!(
        ops.join(" "),
        "system if system store store else system store end_if system store if store else end_if store return"
    );
}

#[test]
fn a_cycle_round_a_loop_lives_and_dies_with_its_last_use() {
    let body = "loop\n%n: i32 = phi %x, %next\n%next: i32 = bit_reverse %n\n%v: i32 = bit_count %n\nstore<Local> 0, %v
        %c: bool = system<FrontFacing>\nif %c\nbreak\nelse\nend_if\ncontinue\nend_loop";
    let rest = "store system if break else end_if continue end_loop return";
    let kept = spliced(body, Op::BitCount, |b, old| b.find_msb(b.def(old).arg(0)));
    assert_eq!(kept, format!("system loop phi bit_reverse find_msb {rest}"));
    assert_eq!(spliced(body, Op::BitCount, |b, _| b.i32(7)), format!("loop {rest}"));
}
