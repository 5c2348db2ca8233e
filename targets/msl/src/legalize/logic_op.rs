//! Applies a logic operation in the fragment shader, since Metal's pipelines have none.
//!
//! The shader reads what each target holds, combines it with its own colour by the operation's truth table, and writes
//! the result. The operation and the width of each channel are words of the root block.

use shaderlift_host::abi::root;
use shaderlift_ir::{Builder, Class, Immediate, Module, Op, Rounding, Slot, Type, Value};
use shaderlift_passes::Error;
use shaderlift_passes::draw_state::quotient;
use shaderlift_passes::support::epilogue::{TrackedOutputs, append_epilogue, slots_of};
use shaderlift_passes::support::helpers::change_functions;
use shaderlift_passes::support::words::root_word;

/// Combines the first `targets` colours with what the targets hold, which only Metal lets a shader read.
pub(super) fn apply_logic_op(module: &mut Module, b: &Builder, targets: u8) -> Result<(), Error> {
    let mut slots = slots_of(&module.entry, Op::Output);
    slots.retain(|slot| matches!(slot, Slot::Color(word) if word / 4 < targets));
    let classes = module.target_classes.clone();
    change_functions(
        module,
        |function| function.is_entry() && !slots.is_empty(),
        |function, helpers| {
            let outputs = TrackedOutputs::new(b, slots.clone());
            let combine_channel = |slot: Slot, word: u8| {
                let class = classes.get(usize::from(word / 4)).copied().unwrap_or_default();
                let (name, ty) = match class {
                    Class::Float => ("logic_op_unorm", Type::F32),
                    Class::Signed => ("logic_op_signed", Type::I32),
                    Class::Unsigned => ("logic_op_unsigned", Type::I32),
                };
                let word = u32::from(word);
                let width = b.extract_u(root_word(b, root::TARGET_BITS + (word & !3)), 8 * (word % 4), 8);
                let held = b.inst(Op::Input, ty, Immediate::Slot(slot), &[]);
                let given = [outputs.get(slot, ty), held, width, root_word(b, root::LOGIC_OP)];
                b.output(slot, helpers.call(b, name, &given, |b, it| Some(combine(b, class, it))));
            };
            let combine_all = || {
                b.when(b.ine(root_word(b, root::LOGIC_OP), 0), || {
                    for &slot in &slots {
                        if let Slot::Color(word) = slot {
                            combine_channel(slot, word);
                        }
                    }
                });
            };
            append_epilogue(function, b, None, |r, value| outputs.observe(r, value), combine_all);
        },
    )
}

/// Takes the source, the destination, their width and the operation, whose low four bits are its truth table.
fn combine(b: &Builder, class: Class, given: &[Value]) -> Value {
    let to_float = |integer: Value| b.int_to_float(Type::F32, false, integer, Rounding::Nearest);
    let width = given[2];
    let op = given[3];
    let largest = to_float(b.extract_u(u32::MAX, 0, width));
    let [source, held] = [given[0], given[1]].map(|channel| match class {
        Class::Float => b.inst(Op::FToU, Type::I32, Immediate::None, &[b.fround(b.fmul(b.fsat(channel), largest))]),
        _ => channel,
    });
    let row = |bit: u32| b.extract_s(op, bit, 1);
    let bits = b.blend_bits(source, b.blend_bits(held, row(0), row(1)), b.blend_bits(held, row(2), row(3)));
    let result = match class {
        Class::Float => quotient(b, to_float(b.extract_u(bits, 0, width)), largest),
        Class::Signed => b.extract_s(bits, 0, width),
        Class::Unsigned => b.extract_u(bits, 0, width),
    };
    b.select(b.ieq(width, 0), given[0], result)
}
