//! Reads the text form: first as it stands, so that the verifier can judge it, then through the builder.

use std::collections::HashMap;
use std::str::FromStr;

use serde::de::DeserializeOwned;

use super::limits::{MAX_LINES, check_control_flow, check_declarations};
use crate::function::{ImageSite, POOLED};
use crate::verify::verify_written;
use crate::{Builder, Function, ImageOperands, Immediate, Inst, Module, Op, Role, Space, Type, Value, rewrite};

/// Why a text is no module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParseError {
    /// A line cannot be read.
    #[error("line {line}: {message}")]
    Syntax {
        /// Its number, from 1.
        line: usize,
        /// What is wrong with it.
        message: String,
    },
    /// The text was read, but fails the verifier.
    #[error(transparent)]
    Invalid(#[from] crate::VerifyError),
}

type Parsed<T> = Result<T, String>;

impl FromStr for Module {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let at = |line: usize| move |message: String| ParseError::Syntax { line, message };
        if text.lines().nth(MAX_LINES).is_some() {
            return Err(at(MAX_LINES + 1)(format!("the limit is {MAX_LINES} lines")));
        }
        let starts_function = |line: &str| line.starts_with("entry") || line.starts_with("helper ");
        let uncommented = text.lines().map(str::trim).map(|line| match line.split_once(';') {
            Some((code, _)) if !code.contains('"') => code.trim_end(),
            _ => line,
        });
        let mut lines = (1..).zip(uncommented).filter(|(_, line)| !line.is_empty()).peekable();
        let header: String =
            std::iter::from_fn(|| lines.next_if(|(_, line)| !starts_function(line))).map(|l| l.1).collect();
        let mut module =
            if header.is_empty() { Self::new(Default::default(), 32) } else { from_ron(&header).map_err(at(1))? };
        if module.lanes == 0 {
            module.lanes = 32;
        }
        check_declarations(&module).map_err(at(1))?;
        while let Some((number, line)) = lines.next() {
            let body: Vec<(usize, &str)> = lines.by_ref().take_while(|&(_, line)| line != "}").collect();
            let mut parser = Parser::new(signature(line).map_err(at(number))?, &body);
            for (index, &(number, line)) in body.iter().enumerate() {
                parser.instruction(Value(index as u32), line).map_err(at(number))?;
            }
            check_control_flow(&parser.function).map_err(at(number))?;
            parser.function.index_body();
            if parser.function.is_entry() {
                module.entry = parser.function
            } else {
                module.helpers.push(parser.function)
            }
        }
        verify_written(&module)?;
        let b = Builder::new();
        for function in module.functions_mut() {
            rewrite(function, &b, |_, _| None);
        }
        Ok(module)
    }
}

fn signature(line: &str) -> Parsed<Function> {
    if line == "entry {" {
        return Ok(Function::default());
    }
    let parts = || {
        let (name, rest) = line.strip_prefix("helper ")?.strip_suffix('{')?.split_once('(')?;
        let is_identifier = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        rest.split_once(") ->").filter(|_| is_identifier).map(|(parameters, result)| (name, parameters, result))
    };
    let (name, parameters, result) = parts().ok_or("expected `entry {` or `helper NAME(TYPES) -> TYPE {`")?;
    let parameters = list(parameters).map(type_named).collect::<Parsed<_>>()?;
    Ok(Function { name: name.into(), parameters, result: type_named(result)?, ..Function::default() })
}

fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

fn type_named(name: &str) -> Parsed<Type> {
    Type::ALL.into_iter().find(|ty| ty.name() == name.trim()).ok_or_else(|| format!("unknown type `{name}`"))
}

fn from_ron<T: DeserializeOwned>(text: &str) -> Parsed<T> {
    ron::from_str(text).map_err(|error| error.code.to_string())
}

fn integer(text: &str) -> Parsed<u64> {
    let parsed = match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => text.parse::<i64>().map(|number| number as u64),
    };
    parsed.map_err(|_| format!("`{text}` is not a number"))
}

fn immediate(op: Op, text: &str) -> Parsed<Immediate> {
    Ok(match op {
        _ if text.is_empty() => Immediate::None,
        Op::Read | Op::Load | Op::Store if text.starts_with('(') => Immediate::Access(from_ron(text)?),
        Op::Read | Op::Load | Op::Store => Immediate::Access(from_ron::<Space>(text)?.into()),
        Op::Atomic => from_ron(text).map(|(space, op)| Immediate::Atomic(space, op))?,
        Op::FCompare => Immediate::Comparison(from_ron(text)?),
        Op::Fence => Immediate::Scope(from_ron(text)?),
        Op::Report => Immediate::Report(from_ron(text)?),
        Op::System => Immediate::System(from_ron(text)?),
        _ if op.takes_slot() => Immediate::Slot(from_ron(text)?),
        _ if op.takes_rounding() => from_ron::<crate::Rounding>(text)?.into(),
        _ => Immediate::Index(from_ron(text)?),
    })
}

/// Line n of a body is value n. Constants come after them.
struct Parser<'a> {
    function: Function,
    names: HashMap<&'a str, Value>,
    offset: u32,
}

impl<'a> Parser<'a> {
    fn new(mut function: Function, body: &[(usize, &'a str)]) -> Self {
        let mut names = HashMap::new();
        for (_, line) in body {
            let value = function.insts.push(blank(Op::Undef, Type::Void));
            function.body.push(value);
            names.extend(line.split_once(':').filter(|_| line.starts_with('%')).map(|(name, _)| (name, value)));
        }
        Self { function, names, offset: 0 }
    }

    fn instruction(&mut self, value: Value, mut line: &str) -> Parsed<()> {
        if let Some((rest, offset)) = line.rsplit_once(" @") {
            line = rest;
            self.offset = integer(offset)? as u32;
        }
        let mut ty = Type::Void;
        if line.starts_with('%') {
            let typed = line.split_once(':').and_then(|(_, rest)| rest.split_once('='));
            let (name, rest) = typed.ok_or("expected `%NAME: TYPE = ...`")?;
            ty = type_named(name)?;
            line = rest.trim_start();
        }
        let (name, rest) = line.split_at(line.find([' ', '<']).unwrap_or(line.len()));
        let (angled, operands) = rest.strip_prefix('<').and_then(|rest| rest.split_once('>')).unwrap_or(("", rest));
        let op = *Op::ALL.iter().find(|op| op.name() == name).ok_or_else(|| format!("unknown opcode `{name}`"))?;
        let mut inst = Inst { offset: self.offset, ..blank(op, ty) };
        let operands = if op.is_image() {
            inst.fields[2] = Value(self.function.images.len() as u32);
            self.image_operands(angled, operands)?
        } else {
            inst.immediate = immediate(op, angled)?;
            list(operands).map(|text| self.operand(text)).collect::<Parsed<Vec<_>>>()?
        };
        if operands.len() > 3 || op.is_image() {
            inst.count = POOLED;
            inst.fields[..2].copy_from_slice(&[self.function.pool.len(), operands.len()].map(|n| Value(n as u32)));
            self.function.pool.extend(operands);
        } else if op.is_control() && operands.len() > 1 {
            return Err("too many operands".into());
        } else {
            inst.count = operands.len() as u8;
            inst.fields[..operands.len()].copy_from_slice(&operands);
        }
        self.function.insts[value] = inst;
        Ok(())
    }

    fn image_operands(&mut self, access: &str, text: &str) -> Parsed<Vec<Value>> {
        let mut operands = ImageOperands::default();
        for item in list(text) {
            let (role, operand) = item.split_once('=').ok_or("expected `ROLE=OPERAND`")?;
            operands[from_ron::<Role>(role)?] = Some(self.operand(operand)?);
        }
        let roles = operands.iter().map(|(role, _)| 1 << role as u32).sum();
        self.function.images.push(ImageSite { access: from_ron(access)?, roles });
        Ok(operands.iter().map(|(_, value)| value).collect())
    }

    fn operand(&mut self, text: &str) -> Parsed<Value> {
        if text.starts_with('%') {
            return self.names.get(text).copied().ok_or_else(|| format!("`{text}` is not defined"));
        }
        let (literal, ty) = match text.split_once(':') {
            Some((literal, ty)) => (literal, type_named(ty)?),
            None => (text, if matches!(text, "true" | "false") { Type::Bool } else { Type::I32 }),
        };
        let bits = match literal {
            "undef" => return Ok(self.function.insts.push(blank(Op::Undef, ty))),
            _ if ty.elements() > 1 || ty == Type::Void => return Err("a constant must be a scalar".into()),
            "true" | "false" => (literal == "true").into(),
            _ if !ty.is_float() || literal.starts_with("0x") => integer(literal)? & ty.mask(),
            _ if ty == Type::F32 => literal.parse::<f32>().map_err(|error| error.to_string())?.to_bits().into(),
            _ => crate::eval::float_bits(ty, literal.parse::<f64>().map_err(|error| error.to_string())?),
        };
        let fields = [Value(bits as u32), Value((bits >> 32) as u32), Value(0)];
        Ok(self.function.insts.push(Inst { fields, ..blank(Op::Const, ty) }))
    }
}

fn blank(op: Op, ty: Type) -> Inst {
    Inst { op, ty, immediate: Immediate::None, count: 0, fields: [Value(0); 3], offset: 0 }
}
