//! Finds out what each word that a shader reads is for, so that a fitting one can be made up.
//!
//! Guest code has no types. But a word that is multiplied is a float, and one that ends in the high half of an address
//! is part of a pointer. Each such use gives its operand a [`Role`], which flows backwards through copies, merges and
//! additions to the load or the input that it came from.
//!
//! ```text
//! %1 = read<Bank(1)> 0          an offset: small and aligned
//! %2 = read<Bank(1)> 4          the high word of a pointer
//! %3 = iadd (pack %1, %2), (zext %0)
//! %4 = load<Global> %3          a float
//! %5 = fmul %4, %4
//! ```
//!
//! A wrong role is harmless. It gives inputs that exercise less of the shader, or that are thrown away.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use shaderlift_host::reflection::ImageShape;
use shaderlift_ir::analysis::Origins;
use shaderlift_ir::{Function, Immediate, Module, Op, Report, Role as ImageRole, Slot, Space, Type, Value};
use shaderlift_passes::image_shape;

/// The bits of Ampere's handle of a constant buffer that hold its address.
const CONSTANT_HANDLE_ADDRESS: u64 = (1 << 45) - 1;
/// How many of the values that a compared one may be get the other side as a hint.
const MAX_HINTED_ORIGINS: usize = 4;

/// Of two roles, the later wins. Up to `Offset`, the use that lies behind fewer merges wins before that, because a
/// register that is only partly overwritten merges values that have nothing to do with each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    #[default]
    Unknown,
    /// A count, an index or a flag.
    Integer,
    /// The high word of a double.
    Double,
    Float,
    /// A term of an address, or a pointer's low word.
    Offset,
    PointerHigh,
    /// The high word of Ampere's handle of a constant buffer, which also holds its size.
    ConstantHandle,
    /// An NVIDIA texture and sampler.
    Handle,
    /// A word of an RDNA2 descriptor.
    Buffer {
        word: u8,
        is_indexed: bool,
    },
    Image {
        word: u8,
        shape: ImageShape,
    },
    Sampler {
        word: u8,
        compares: bool,
    },
    /// A pointer whose high word is a constant of the code.
    ShortPointer,
}

/// What is known of one word.
#[derive(Clone, Debug, Default)]
pub(super) struct Purpose {
    pub role: Role,
    merges: u32,
    /// The constants that it is compared with.
    pub hints: Vec<u32>,
}

impl Purpose {
    fn rank(role: Role, merges: u32) -> impl Ord {
        (role != Role::Unknown, Reverse(if role > Role::Offset { 0 } else { merges + 1 }), role)
    }

    /// Returns whether the role is taken.
    fn offer(&mut self, role: Role, merges: u32) -> bool {
        let is_better = Self::rank(role, merges) > Self::rank(self.role, self.merges);
        if is_better {
            self.role = role;
            self.merges = merges;
        }
        is_better
    }

    fn merge(&mut self, other: &Self) {
        self.offer(other.role, other.merges);
        self.hints.extend(&other.hints);
    }
}

/// A value, and the number of one of its 32-bit words.
type Word = (Value, usize);

/// The purposes of all that an entry function reads.
#[derive(Default)]
pub(super) struct Roles {
    by_word: FxHashMap<Word, Purpose>,
    /// Of the words of banks and of the root block that are read at constant offsets, over all their reads.
    by_place: FxHashMap<(Space, u32), Purpose>,
    /// Of each word of the stage's inputs, by its slot's number.
    pub inputs: std::collections::BTreeMap<u8, Purpose>,
}

impl Roles {
    pub fn of(module: &Module) -> Self {
        let mut parameters = Vec::new();
        for helper in &module.helpers {
            let purposes = Inference::run(helper, &parameters);
            let of_parameters = purposes.iter().filter(|((value, _), _)| helper[*value].op == Op::Param);
            parameters.push(of_parameters.map(|(&(value, word), it)| (helper[value].index(), word, it.role)).collect());
        }
        let entry = &module.entry;
        let mut roles = Self { by_word: Inference::run(entry, &parameters), ..Self::default() };
        for &value in entry.body() {
            let inst = &entry[value];
            let merged = match (inst.op, inst.slot(), inst.space()) {
                (Op::Output, ..) => continue,
                (_, Some(Slot::Generic(word)), _) => roles.inputs.entry(word).or_default(),
                (Op::Read, _, Some(space @ (Space::Bank(_) | Space::Root))) => match entry.constant(inst.arg(0)) {
                    Some(offset) => roles.by_place.entry((space, offset as u32)).or_default(),
                    None => continue,
                },
                _ => continue,
            };
            if let Some(purpose) = roles.by_word.get(&(value, 0)) {
                merged.merge(purpose);
            }
        }
        roles
    }

    /// The purpose of a word that is read at a constant offset.
    pub fn at(&self, space: Space, offset: u32) -> Option<&Purpose> {
        self.by_place.get(&(space, offset))
    }

    /// The purpose of a word of an instruction's result.
    pub fn of_result(&self, value: Value, word: usize) -> Option<&Purpose> {
        self.by_word.get(&(value, word))
    }
}

/// A helper's parameter, one of its words, and that word's role.
type ParameterRole = (usize, usize, Role);

struct Inference<'a> {
    function: &'a Function,
    purposes: FxHashMap<Word, Purpose>,
    pending: Vec<(Word, Role, u32)>,
}

impl<'a> Inference<'a> {
    fn run(function: &'a Function, helpers: &[Vec<ParameterRole>]) -> FxHashMap<Word, Purpose> {
        let mut inference = Self { function, purposes: FxHashMap::default(), pending: Vec::new() };
        for &value in function.body() {
            inference.note_uses(value, helpers);
            while let Some((word, role, merges)) = inference.pending.pop() {
                inference.flow(word, role, merges);
            }
        }
        inference.purposes
    }

    fn give(&mut self, word: Word, role: Role, merges: u32) {
        let op = self.function[word.0].op;
        let is_computed_float = self.function.ty(word.0).is_float() && op.is_pure() && !passes_floats_on(op);
        if op != Op::Const && !is_computed_float && self.purposes.entry(word).or_default().offer(role, merges) {
            self.pending.push((word, role, merges));
        }
    }

    /// Gives an instruction's operands the roles that it takes them in.
    fn note_uses(&mut self, value: Value, helpers: &[Vec<ParameterRole>]) {
        use Op::*;
        let function = self.function;
        let inst = &function[value];
        let operands = function.operands(value);
        match inst.op {
            Read | Load | Store | Atomic => {
                self.give((operands[0], 0), Role::Offset, 0);
                if inst.space() == Some(Space::Global) {
                    self.give((operands[0], 1), Role::PointerHigh, 0);
                }
            }
            Call | Invoke => {
                for &(parameter, word, role) in &helpers[inst.index()] {
                    self.give((operands[parameter], word), role, 1);
                }
            }
            Report => {
                if let Immediate::Report(self::Report::BufferWord { number, is_indexed }) = inst.immediate {
                    self.give((operands[0], 0), Role::Buffer { word: number, is_indexed }, 0);
                }
            }
            // A long shift takes a field out of packed data, which is best left random.
            ShrU | ShrS if function.constant(operands[1]).is_none_or(|count| count >= 8) => {}
            IAdd | ISub | IMul | UMulHi | SMulHi | UDiv | UMin | UMax | SMin | SMax | SAbs | Shl | ShrU | ShrS
            | IEq | INe | ULt | ULe | SLt | SLe | SToF | UToF => {
                for &operand in operands {
                    self.give((operand, 0), Role::Integer, 0);
                }
            }
            op if op.is_image() => self.note_image_operands(value),
            op if op.is_pure() && !passes_floats_on(op) => {
                for &operand in operands {
                    match function.ty(operand) {
                        Type::F32 => self.give((operand, 0), Role::Float, 0),
                        Type::F64 => self.give((operand, 1), Role::Double, 0),
                        _ => {}
                    }
                }
            }
            _ => {}
        }
        if let (IEq | INe | ULt | ULe | SLt | SLe | FCompare | And, &[a, b]) = (inst.op, operands) {
            self.note_hint(a, b);
            self.note_hint(b, a);
        }
    }

    fn note_image_operands(&mut self, value: Value) {
        let operands = self.function.image_operands(value);
        let shape = self.function.image_access(value).shape.map(image_shape).unwrap_or_default();
        let compares = operands[ImageRole::Reference].is_some();
        for (role, operand) in operands.iter() {
            match (role, self.function.ty(operand)) {
                (ImageRole::Image | ImageRole::Sampler, Type::I32) => self.give((operand, 0), Role::Handle, 0),
                (ImageRole::Image | ImageRole::Sampler, _) => {
                    for word in 0..4 {
                        let of_image = Role::Image { word, shape };
                        let own = if role == ImageRole::Image { of_image } else { Role::Sampler { word, compares } };
                        self.give((operand, word.into()), own, 0);
                    }
                }
                (ImageRole::Data | ImageRole::Expected, _) => {}
                (_, Type::F32) => self.give((operand, 0), Role::Float, 0),
                _ => self.give((operand, 0), Role::Integer, 0),
            }
        }
    }

    fn note_hint(&mut self, compared: Value, constant: Value) {
        let function = self.function;
        let Some(bits) = function.constant(constant).filter(|_| function.ty(constant).bits() == 32) else { return };
        let is_flushed = function[compared].op == Op::FFlush;
        let compared = if is_flushed { function[compared].arg(0) } else { compared };
        for origin in Origins::of(function, compared).take(MAX_HINTED_ORIGINS) {
            let inst = &function[origin];
            let word = if inst.op == Op::Element { (inst.arg(0), inst.index()) } else { (origin, 0) };
            self.purposes.entry(word).or_default().hints.push(bits as u32);
        }
    }

    /// Hands a word's role on to the words that it is made from.
    fn flow(&mut self, (value, word): Word, role: Role, merges: u32) {
        let function = self.function;
        let inst = &function[value];
        let operands = function.operands(value);
        let is_constant = |index: usize, bits: u64| function.constant(operands[index]) == Some(bits);
        let mut give_all = |operands: &[Value], role: Role, merges: u32| {
            for &operand in operands {
                self.give((operand, word), role, merges);
            }
        };
        match inst.op {
            Op::Phi => give_all(operands, role, merges + 1),
            Op::Select => give_all(&operands[1..], role, merges + 1),
            Op::Bitcast | Op::FFlush | Op::ReadFirst | Op::Shuffle | Op::QuadSwap | Op::QuadBroadcast | Op::Low => {
                give_all(&operands[..1], role, merges);
            }
            Op::ZExt | Op::SExt if word == 0 => give_all(operands, role, merges),
            Op::And | Op::Or | Op::Xor => give_all(operands, role, merges),
            Op::IAdd | Op::ISub if role >= Role::Offset => give_all(operands, role, merges),
            Op::Shl if role == Role::PointerHigh && function[operands[0]].op == Op::And => {
                let masked = &function[operands[0]];
                if function.constant(masked.arg(1)) == Some(CONSTANT_HANDLE_ADDRESS) {
                    give_all(&operands[..1], Role::ConstantHandle, merges);
                }
            }
            Op::Pack if role == Role::PointerHigh && function.constant(operands[1]).is_some() && !is_constant(1, 0) => {
                self.give((operands[0], 0), Role::ShortPointer, merges);
            }
            Op::Pack | Op::Vector if word < operands.len() => self.give((operands[word], 0), role, merges),
            Op::High => self.give((operands[0], 1), role, merges),
            Op::Element => self.give((operands[0], inst.index()), role, merges),
            _ => {}
        }
    }
}

/// Whether a pure instruction with a float result or operand only reads or moves it.
fn passes_floats_on(op: Op) -> bool {
    use Op::*;
    matches!(op, Bitcast | Select | FFlush | Vector | Element | Read | Param | Call)
        || matches!(op, Input | InputAtCentroid | InputAtSample | InputAtOffset | InputOfVertex)
}
