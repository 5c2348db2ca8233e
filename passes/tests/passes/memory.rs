//! Bound buffers, spills and constant bounds.

use shaderlift_ir::{Buffer, Builder, Module, Op, Property, Space};
use shaderlift_passes::memory::check_constant_bounds;
use shaderlift_passes::optimize::promote_locals;
use shaderlift_passes::resources::{BufferTable, bind_buffers};

use crate::machine::{Machine, count, kernel, le};

const TABLE: BufferTable = BufferTable { bank: 0, offset: 0x100, stride: 16, count: 16 };
const ENTRY: &str = "%lo: i32 = read<Bank(0)> 0x110\n%hi: i32 = read<Bank(0)> 0x114\n%base: i64 = pack %lo, %hi\n";

fn bound(body: &str) -> Module {
    let mut module = kernel(1, &format!("{ENTRY}{body}"));
    let b = Builder::new();
    promote_locals(&mut module, &b);
    bind_buffers(&mut module, &b, &[TABLE]);
    module
}

/// The buffer's first words after a run. It lies just under a 4 GiB line, and bank 3 holds 8.
fn buffer_after(module: &Module) -> Vec<u32> {
    assert_eq!(module.buffers, [Buffer { bank: 0, offset: 0x110 }]);
    assert!(!module.entry.has(Property::GlobalAccess));
    let mut machine = Machine::default();
    machine.write(Space::Bank(0), 0x110, &0x5_ffff_fffcu64.to_le_bytes());
    machine.write(Space::Bank(3), 0, &le(&[8]));
    machine.run(module).words(Space::Buffer(0), 0, 4)
}

#[test]
fn the_drivers_entry_is_the_base_on_either_side_of_a_sum() {
    for sum in ["%base, %w", "%w, %base"] {
        let body = format!("%n: i32 = read<Bank(3)> 0\n%w: i64 = zext %n\n%a: i64 = iadd {sum}\nstore<Global> %a, 9");
        assert_eq!(buffer_after(&bound(&body)), [0, 0, 9, 0]);
    }
}

#[test]
fn an_address_is_followed_through_a_carry_and_a_spill() {
    let body = "%n: i32 = read<Bank(3)> 0\n%l: i32 = iadd %lo, %n\n%c: bool = ult %l, %n\n%k: i32 = select %c, 1, 0\n\
                %h: i32 = iadd %hi, %k\n%pair: i32x2 = vector %l, %h\nstore<Local> 8, %pair\n\
                %a: i64 = load<Local> 8\nstore<Global> %a, 9";
    assert_eq!(buffer_after(&bound(body)), [0, 0, 9, 0]);
}

#[test]
fn an_address_is_followed_round_a_loop() {
    let body = "loop\n%a: i64 = phi %base, %next\n%i: i32 = phi 1, %j\nstore<Global> %a, %i\n%next: i64 = iadd %a, 4:i64\n\
                %j: i32 = iadd %i, 1\n%done: bool = ieq %i, 3\nif %done\nbreak\nelse\nend_if\ncontinue\nend_loop";
    assert_eq!(buffer_after(&bound(body)), [1, 2, 3, 0]);
}

#[test]
fn an_address_that_is_4_gib_away_does_not_come_back_into_the_buffer() {
    let after = |sum: &str| {
        let terms = "%n: i32 = read<Bank(3)> 0\n%minus: i32 = isub 0, %n";
        buffer_after(&bound(&format!("{terms}\n{sum}\n%a: i64 = iadd %p, 12:i64\nstore<Global> %a, 9")))
    };
    assert_eq!(after("%w: i64 = sext %minus\n%p: i64 = iadd %base, %w"), [0, 9, 0, 0]);
    assert_eq!(after("%w: i64 = pack %minus, 0xffffffff\n%p: i64 = iadd %base, %w"), [0, 9, 0, 0]);
    for far in [
        "%w: i64 = zext %minus\n%p: i64 = iadd %base, %w",
        "%w: i64 = pack %minus, %n\n%p: i64 = iadd %base, %w",
        "%p: i64 = iadd %base, 0x100000000:i64",
        "%h: i32 = iadd %hi, 1\n%p: i64 = pack %lo, %h",
    ] {
        assert_eq!(after(far), [0; 4], "{far}");
    }
}

#[test]
fn any_other_address_stays_raw() {
    let other = "%l2: i32 = read<Bank(0)> 0x120\n%h2: i32 = read<Bank(0)> 0x124\n%two: i64 = pack %l2, %h2\n\
                 %n: i32 = read<Bank(3)> 0\n%c: bool = ieq %n, 1\n%loaded: i64 = load<Shared> 0\n";
    for address in
        ["select %c, %base, %two", "select %c, %base, %loaded", "pack %lo, %h2", "pack %n, %hi", "iadd %base, %two"]
    {
        let module = bound(&format!("{other}%a: i64 = {address}\nstore<Global> %a, 9"));
        assert!(module.buffers.is_empty() && module.entry.has(Property::GlobalAccess), "{address}");
    }
}

#[test]
fn indexed_local_memory_stays_in_memory() {
    let module = bound("store<Local> 4, %lo\n%v: i32 = load<Local> %hi\nstore<Shared> 0, %v");
    assert_eq!((module.local_bytes, count(&module, Op::Store)), (64, 2));
}

#[test]
fn a_computed_constant_read_past_the_end_gives_zero() {
    for space in ["Bank(3)", "Data"] {
        let body = format!(
            "%i: i32 = system<LocalIndex>\n%o: i32 = shl %i, 2\n%v: i32 = read<{space}> %o\n%w: i64 = zext %o\nstore<Global> %w, %v"
        );
        let mut module = kernel(4, &body);
        module.data = vec![5, 6];
        check_constant_bounds(&mut module, &Builder::new());
        module.data.extend([7, 8]);
        let mut machine = Machine { bank_size: 8, ..Machine::default() };
        machine.write(Space::Bank(3), 0, &le(&[5, 6, 7, 8]));
        assert_eq!(machine.run(&module).words(Space::Global, 0, 4), [5, 6, 0, 0]);
    }
}

#[test]
fn the_words_of_one_row_share_a_check_and_a_read() {
    let reads: String = (0..4)
        .map(|word| {
            let at = 4 * word;
            format!(
                "%a{word}: i32 = iadd %row, {}\n%v{word}: i32 = read<Bank(3)> %a{word}\n\
                 %p{word}: i64 = iadd %place, {at}:i64\nstore<Global> %p{word}, %v{word}\n",
                at - 8
            )
        })
        .collect();
    let start = "%i: i32 = system<LocalIndex>\n%row: i32 = shl %i, 4\n%place: i64 = zext %row\n";
    let mut module = kernel(4, &format!("{start}{reads}"));
    check_constant_bounds(&mut module, &Builder::new());
    assert_eq!([Op::Read, Op::ULt].map(|op| count(&module, op)), [2, 2]);
    // The bank ends within its second row, and the host's padding with that row. What follows must not be seen.
    let mut machine = Machine { bank_size: 28, ..Machine::default() };
    machine.write(Space::Bank(3), 0, &le(&[1, 2, 3, 4, 5, 6, 7, 0, 9, 9, 9, 9, 9, 9, 9, 9]));
    assert_eq!(machine.run(&module).words(Space::Global, 0, 16), [0, 0, 1, 2, 3, 4, 5, 6, 7, 0, 0, 0, 0, 0, 0, 0]);
}
