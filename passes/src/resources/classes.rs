//! Guesses whether texels, attributes and colours are floats or integers, from the arithmetic that touches them.
//!
//! An attribute that feeds `iadd` is taken for an integer, and one that feeds `fmul`, or both, for a float. Moves, loads
//! and stores are no evidence. Guest code does not say, so the reflection lists each guess as an assumption that the host
//! checks, and a fact overrides it. This changes no instruction.

use rustc_hash::FxHashMap;
use shaderlift_host::reflection::{AssumptionKind, NumberClass};
use shaderlift_ir::{Class, Function, Module, Op, Role, Slot, Stage, Type, Value};

use crate::Options;

/// Bits for the kinds of arithmetic that were seen.
type Votes = u8;
const FLOAT: Votes = 1;
const INTEGER: Votes = 2;
const SIGNED: Votes = 4;

/// What uses each input and each image instruction's result.
#[derive(Default)]
pub struct Evidence(FxHashMap<Value, Votes>);

/// What an opcode says of its operands.
#[inline]
fn reads(op: Op) -> Votes {
    static TABLE: [Votes; Op::ALL.len()] = {
        let mut table = [0; _];
        let mut index = 0;
        while index < table.len() {
            table[index] = row(Op::ALL[index]);
            index += 1;
        }
        table
    };
    TABLE[op as usize]
}

const fn row(op: Op) -> Votes {
    use Op::*;
    match op {
        SToF | SMin | SMax | SAbs | SLt | SLe | ShrS | ExtractS | SMulHi | SExt => INTEGER | SIGNED,
        UToF | UMin | UMax | ULt | ULe | ShrU | ExtractU | UMulHi | IAdd | ISub | IMul | Shl | And | Or | Xor | IEq
        | INe => INTEGER,
        FAdd | FSub | FMul | Fma | FNeg | FAbs | FMin | FMax | FSat | FFlush | FFloor | FCeil | FTrunc | FRound
        | FRcp | FRsq | FSqrt | FExp2 | FLog2 | FSin | FCos | FCompare | FConvert | FToS | FToU => FLOAT,
        _ => 0,
    }
}

/// What a value's definition says of it.
fn made_as(function: &Function, value: Value) -> Votes {
    match function[function.uncast(value)].op {
        Op::SToF | Op::UToF => FLOAT,
        Op::FToS => INTEGER | SIGNED,
        Op::FToU => INTEGER,
        // Float code uses these on signs and masks.
        Op::And | Op::Or | Op::Xor => 0,
        op => reads(op),
    }
}

/// The two or more values that a phi or a select chooses among, or else the value itself.
fn alternatives(function: &Function, value: Value) -> impl Iterator<Item = Value> {
    let value = function.uncast(value);
    let arms = match function[value].op {
        Op::Phi => function.operands(value),
        Op::Select => &function.operands(value)[1..],
        _ => &[],
    };
    arms.iter().map(|&arm| function.uncast(arm)).chain(arms.is_empty().then_some(value))
}

/// The instruction whose result an operand is, or is a component of.
fn source_of(function: &Function, operand: Value) -> Value {
    let whole = |value: Value| if function[value].op == Op::Element { function[value].arg(0) } else { value };
    if !function.ops().contains(Op::ImageLoad) {
        return whole(function.uncast(operand));
    }
    // A shader may reorder the components of a storage image's texel, and then one alternative is the texel as it is.
    let texel = alternatives(function, operand).map(whole).find(|&source| function[source].op == Op::ImageLoad);
    texel.unwrap_or(whole(function.uncast(operand)))
}

impl Evidence {
    pub(crate) const NONE: Votes = 0;

    /// Looks at every use of an input or an image instruction. Floats are only noted if integers turn up too.
    pub fn gather(function: &Function) -> Self {
        let mut evidence = Self::default();
        // Arithmetic follows its operands, so going backwards finds all the votes for a value before the value itself.
        let votes = &mut vec![Self::NONE; function.value_count()][..];
        for &value in function.body().iter().rev() {
            let inst = &function[value];
            let kind = reads(inst.op);
            if kind != Self::NONE {
                for operand in inst.padded_args() {
                    votes[operand.as_u32() as usize] |= kind;
                }
            } else if inst.op != Op::Read && votes[value.as_u32() as usize] != Self::NONE {
                evidence.note(function, value, votes[value.as_u32() as usize]);
            }
        }
        if evidence.0.values().all(|votes| votes & INTEGER == 0) {
            evidence.0.clear();
        }
        evidence
    }

    #[inline(never)]
    fn note(&mut self, function: &Function, operand: Value, votes: Votes) {
        let source = source_of(function, operand);
        if function[source].op == Op::Input || function[source].op.is_image() {
            *self.0.entry(source).or_default() |= votes;
        }
    }

    pub(crate) fn of_texels(&self, function: &Function, access: Value) -> Votes {
        match function[access].op {
            Op::Sample | Op::Gather | Op::Fetch | Op::ImageLoad => self.0.get(&access).copied().unwrap_or(0),
            Op::ImageStore => {
                let data = function.image_operand(access, Role::Data).filter(|&data| function[data].op == Op::Vector);
                data.map_or(0, |data| {
                    let parts = function.operands(data).iter().flat_map(|&part| alternatives(function, part));
                    parts.fold(0, |votes, part| votes | made_as(function, part))
                })
            }
            _ => 0,
        }
    }

    pub(crate) fn class(votes: Votes) -> Class {
        match votes {
            INTEGER => Class::Unsigned,
            _ if votes == INTEGER | SIGNED => Class::Signed,
            _ => Class::Float,
        }
    }
}

/// The class that a fact names by its number.
pub(crate) fn class_numbered(number: u32) -> Class {
    match number {
        _ if number == NumberClass::Signed as u32 => Class::Signed,
        _ if number == NumberClass::Unsigned as u32 => Class::Unsigned,
        _ => Class::Float,
    }
}

/// Chooses the classes of a vertex shader's attributes, or of a fragment shader's colour targets.
///
/// Returns the evidence that it gathered, which also serves for the images.
pub fn classify_interface(module: &mut Module, options: &Options) -> Evidence {
    let function = &module.entry;
    let evidence = Evidence::gather(function);
    let mut votes = [0; 32];
    let (kind, classes) = match module.stage {
        Stage::Vertex => {
            for (&value, &found) in &evidence.0 {
                if let Some(Slot::Generic(word)) = function[value].slot() {
                    votes[usize::from(word / 4)] |= found;
                }
            }
            (AssumptionKind::AttributeClass, &mut module.attribute_classes)
        }
        Stage::Fragment(_) => {
            for inst in function.outline().iter().map(|&value| &function[value]).filter(|inst| inst.ty == Type::Void) {
                if let Some(Slot::Color(word)) = inst.slot() {
                    votes[usize::from(word / 4)] |= made_as(function, inst.arg(0));
                }
            }
            (AssumptionKind::TargetClass, &mut module.target_classes)
        }
        _ => return evidence,
    };
    for (location, votes) in votes.into_iter().enumerate() {
        // A guest that knows a class from its launch state has set it already.
        let stated = classes.get(location).copied();
        let class =
            options.fact(kind, location as u32).map(class_numbered).or(stated).unwrap_or(Evidence::class(votes));
        if class != Class::Float || stated.is_some() {
            classes.resize(classes.len().max(location + 1), Class::Float);
            classes[location] = class;
        }
    }
    evidence
}
