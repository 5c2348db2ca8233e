//! Writes the text form.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::{Access, Function, Immediate, Module, Op, Type, Value};

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let style = ron::ser::PrettyConfig::new().depth_limit(2).indentor("  ").new_line("\n");
        writeln!(f, "{}", ron::ser::to_string_pretty(self, style).map_err(|_| fmt::Error)?)?;
        self.functions().try_for_each(|function| write!(f, "\n{function}"))
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.is_entry() {
            writeln!(f, "entry {{")?;
        } else {
            let parameters: Vec<&str> = self.parameters.iter().map(|ty| ty.name()).collect();
            writeln!(f, "helper {}({}) -> {} {{", self.name, parameters.join(", "), self.result.name())?;
        }
        let mut printer = Printer { function: self, numbers: vec![usize::MAX; self.value_count()] };
        for (number, value) in self.body().iter().filter(|&&value| self.ty(value) != Type::Void).enumerate() {
            printer.numbers[value.0 as usize] = number;
        }
        let mut depth = 1;
        let mut offset = 0;
        for &value in self.body() {
            let inst = &self[value];
            depth -= usize::from(matches!(inst.op, Op::Else | Op::EndIf | Op::EndLoop));
            write!(f, "{:1$}", "", 2 * depth)?;
            depth += usize::from(matches!(inst.op, Op::If | Op::Else | Op::Loop));
            printer.instruction(f, value)?;
            if !matches!(inst.op, Op::Phi | Op::Bitcast) && std::mem::replace(&mut offset, inst.offset) != inst.offset {
                write!(f, " @{offset:#x}")?;
            }
            writeln!(f)?;
        }
        writeln!(f, "}}")
    }
}

struct Printer<'a> {
    function: &'a Function,
    numbers: Vec<usize>,
}

impl Printer<'_> {
    fn instruction(&self, f: &mut Formatter<'_>, value: Value) -> fmt::Result {
        let inst = &self.function[value];
        if inst.ty != Type::Void {
            self.operand(f, value)?;
            write!(f, ": {} = ", inst.ty.name())?;
        }
        f.write_str(inst.op.name())?;
        let mut separator = " ";
        if inst.op.is_image() {
            angled(f, self.function.image_access(value))?;
            for (role, operand) in self.function.image_operands(value).iter() {
                write!(f, "{}{role:?}=", std::mem::replace(&mut separator, ", "))?;
                self.operand(f, operand)?;
            }
            return Ok(());
        }
        immediate(f, inst.immediate)?;
        for &operand in self.function.operands(value) {
            f.write_str(std::mem::replace(&mut separator, ", "))?;
            self.operand(f, operand)?;
        }
        Ok(())
    }

    fn operand(&self, f: &mut Formatter<'_>, value: Value) -> fmt::Result {
        let inst = &self.function[value];
        match (inst.constant(), inst.ty) {
            (None, ty) if inst.op == Op::Undef => write!(f, "undef:{}", ty.name()),
            (None, _) => write!(f, "%{}", self.numbers[value.0 as usize]),
            (Some(bits), Type::Bool) => write!(f, "{}", bits != 0),
            (Some(bits @ ..=255), Type::I32) => write!(f, "{bits}"),
            (Some(bits), Type::I32) => write!(f, "{bits:#x}"),
            (Some(bits), Type::F32) if f32::from_bits(bits as u32).is_finite() => {
                write!(f, "{:?}:f32", f32::from_bits(bits as u32))
            }
            (Some(bits), Type::F64) if f64::from_bits(bits).is_finite() => write!(f, "{:?}:f64", f64::from_bits(bits)),
            (Some(bits), ty) => write!(f, "{bits:#x}:{}", ty.name()),
        }
    }
}

fn immediate(f: &mut Formatter<'_>, immediate: Immediate) -> fmt::Result {
    match immediate {
        Immediate::None => Ok(()),
        Immediate::Index(index) => angled(f, &index),
        Immediate::Rounding(rounding) => angled(f, &rounding),
        Immediate::Comparison(comparison) => angled(f, &comparison),
        Immediate::Access(access) if access == Access::from(access.space) => angled(f, &access.space),
        Immediate::Access(access) => angled(f, &access),
        Immediate::Atomic(space, op) => angled(f, &(space, op)),
        Immediate::Scope(scope) => angled(f, &scope),
        Immediate::System(system) => angled(f, &system),
        Immediate::Report(report) => angled(f, &report),
        Immediate::Slot(slot) => angled(f, &slot),
    }
}

fn angled(f: &mut Formatter<'_>, item: &impl Serialize) -> fmt::Result {
    write!(f, "<{}>", ron::to_string(item).map_err(|_| fmt::Error)?)
}
