//! Replaces a fragment shader's colours: by a solid one, or by the result of one guest instruction.
//!
//! It needs the `report` instructions that the lifter leaves at the watched offset. Their first three results are kept
//! in variables, and each colour output writes those in place of its own value. A pixel that has not run the
//! instruction gets the solid colour. Every other effect of the shader stays, so depth and discards are the guest's.

use shaderlift_ir::{Builder, Class, Immediate, Inst, Module, Op, Report, Slot, Stage, Type, Value, rewrite};

use crate::{Error, Options};

/// What a pixel shows that never ran the instruction.
const NOT_REACHED: [u8; 4] = [0xff, 0, 0xff, 0xff];

/// Applies `paint` and `show_value`. It also refuses a probe on an instruction that has nothing to report.
pub fn show_probes(module: &mut Module, b: &Builder, options: &Options) -> Result<(), Error> {
    let probes = &options.debug;
    let is_fragment = matches!(module.stage, Stage::Fragment(_));
    let results = |offset: u32| {
        let insts = module.entry.body().iter().map(|&value| &module.entry[value]);
        insts.filter_map(|inst| result_index(inst, offset)).max().map(|last| last + 1)
    };
    if let Some(offset) = probes.watched().into_iter().flatten().find(|&offset| results(offset).is_none()) {
        return Err(Error::invalid("a probe names no instruction that runs and writes a register").at(offset));
    }
    if let Some(offset) = probes.show_value.filter(|_| !is_fragment) {
        return Err(Error::invalid("only a fragment shader can show a value; use log_value").at(offset));
    }
    if !is_fragment || (probes.paint.is_none() && probes.show_value.is_none()) {
        return Ok(());
    }

    let shown_count = probes.show_value.and_then(results).unwrap_or(0).min(3);
    let shown = b.variables(3);
    let is_reached = b.variables(1);
    b.set(is_reached, b.bool(false));
    let solid = probes.paint.unwrap_or(NOT_REACHED);
    let classes = &module.target_classes;
    let class_of = |word: u8| classes.get(usize::from(word / 4)).copied().unwrap_or_default();
    rewrite(&mut module.entry, b, |r, value| {
        let inst = &r.old[value];
        if let Some(index) = probes.show_value.and_then(|offset| result_index(inst, offset)) {
            if index < 3 {
                b.set(shown.nth(index), as_colour(b, r.arg(value, 0)));
            }
            b.set(is_reached, b.bool(true));
            return (probes.log_value != probes.show_value).then(|| b.i32(0));
        }
        let word = colour_word(inst)?;
        let component = usize::from(word % 4);
        let plain = level(b, solid[component], class_of(word));
        let own = match component {
            3 => plain,
            // One result is shown as grey.
            _ if shown_count == 1 => b.get(shown, Type::I32),
            _ if component < shown_count => b.get(shown.nth(component), Type::I32),
            _ => b.i32(0),
        };
        b.output(Slot::Color(word), b.select(b.get(is_reached, Type::Bool), own, plain));
        Some(plain)
    });
    Ok(())
}

fn result_index(inst: &Inst, offset: u32) -> Option<usize> {
    match inst.immediate {
        Immediate::Report(Report::Value(index)) if inst.offset == offset => Some(index.into()),
        _ => None,
    }
}

fn colour_word(inst: &Inst) -> Option<u8> {
    match (inst.op, inst.slot()) {
        (Op::Output, Some(Slot::Color(word))) => Some(word),
        _ => None,
    }
}

/// The bits that give a target of this class a level from 0 to 255.
fn level(b: &Builder, level: u8, class: Class) -> Value {
    b.i32(if class == Class::Float { (f32::from(level) / 255.0).to_bits() } else { level.into() })
}

fn as_colour(b: &Builder, result: Value) -> Value {
    match b.ty(result) {
        Type::Bool => b.select(result, 1f32.to_bits(), 0),
        _ => b.cast(result, Type::I32),
    }
}
