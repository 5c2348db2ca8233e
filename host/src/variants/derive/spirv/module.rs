//! A SPIR-V module as lists of instructions, for small edits.

use spirv::{Capability, Decoration, MAGIC_NUMBER, Op, StorageClass};

use crate::reflection::NumberClass;

pub(super) type Id = u32;

const HEADER_WORDS: usize = 5;
/// The header's word that is above every id.
const BOUND: usize = 3;
/// An instruction's first word holds its opcode, and from this bit on its length in words.
const LENGTH_SHIFT: u32 = 16;

#[derive(Clone)]
pub(super) struct Instruction {
    pub op: Op,
    /// The words after the first, with the result's type and id if it has them.
    pub words: Vec<u32>,
}

impl Instruction {
    pub fn new(op: Op, words: &[u32]) -> Self {
        Self { op, words: words.into() }
    }
}

pub(super) struct Module {
    header: [u32; HEADER_WORDS],
    /// All that precedes the first type. It ends with the decorations.
    preamble: Vec<Instruction>,
    /// The types, the constants and the global variables.
    pub globals: Vec<Instruction>,
    /// The functions.
    pub code: Vec<Instruction>,
}

impl Module {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let words: Vec<u32> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        let (header, mut rest) = words.split_first_chunk().filter(|(header, _)| header[0] == MAGIC_NUMBER)?;
        let mut preamble = Vec::new();
        while let Some(&first) = rest.first() {
            let operands = rest.split_off(..(first >> LENGTH_SHIFT) as usize)?.get(1..)?;
            preamble.push(Instruction::new(Op::from_u32(first & 0xffff)?, operands));
        }
        let code = preamble.split_off(preamble.iter().position(|it| it.op == Op::Function)?);
        let globals = preamble.split_off(preamble.iter().position(|it| is_type(it.op))?);
        Some(Self { header: *header, preamble, globals, code })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut words = self.header.to_vec();
        for instruction in self.preamble.iter().chain(&self.globals).chain(&self.code) {
            words.push((instruction.words.len() as u32 + 1) << LENGTH_SHIFT | instruction.op as u32);
            words.extend(&instruction.words);
        }
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }

    pub fn new_id(&mut self) -> Id {
        let id = self.header[BOUND];
        self.header[BOUND] = id.wrapping_add(1);
        id
    }

    /// The opcode and the operands of a type.
    pub fn type_parts(&self, ty: Id) -> Option<(Op, &[u32])> {
        let declaration = self.globals.iter().find(|it| is_type(it.op) && it.words.first() == Some(&ty))?;
        Some((declaration.op, &declaration.words[1..]))
    }

    /// Whether one type is declared before another.
    pub fn precedes(&self, first: Id, second: Id) -> bool {
        let types = self.globals.iter().filter(|it| is_type(it.op)).filter_map(|it| it.words.first());
        types.take_while(|&&ty| ty != second).any(|&ty| ty == first)
    }

    pub fn pointee(&self, pointer: Id) -> Option<Id> {
        match self.type_parts(pointer)? {
            (Op::TypePointer, &[_, pointee]) => Some(pointee),
            _ => None,
        }
    }

    /// Finds a type, or else declares it.
    pub fn ty(&mut self, op: Op, operands: &[u32]) -> Id {
        if let Some(known) = self.globals.iter().find(|it| it.op == op && it.words.get(1..) == Some(operands)) {
            return known.words[0];
        }
        let id = self.new_id();
        self.globals.push(Instruction { op, words: [&[id], operands].concat() });
        id
    }

    /// Finds a constant, or else declares it.
    pub fn constant(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let is_same = |it: &&Instruction| it.op == op && it.words.get(2..) == Some(operands) && it.words[0] == ty;
        if let Some(known) = self.globals.iter().find(is_same) {
            return known.words[1];
        }
        let id = self.new_id();
        self.globals.push(Instruction { op, words: [&[ty, id], operands].concat() });
        id
    }

    pub fn number_type(&mut self, class: NumberClass) -> Id {
        match class {
            NumberClass::Float => self.ty(Op::TypeFloat, &[32]),
            NumberClass::Signed => self.ty(Op::TypeInt, &[32, 1]),
            NumberClass::Unsigned => self.ty(Op::TypeInt, &[32, 0]),
        }
    }

    /// An unsigned constant.
    pub fn word(&mut self, value: u32) -> Id {
        let ty = self.number_type(NumberClass::Unsigned);
        self.constant(Op::Constant, ty, &[value])
    }

    /// Appends an instruction that has a result to the code.
    pub fn push(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.new_id();
        self.code.push(Instruction { op, words: [&[ty, id], operands].concat() });
        id
    }

    pub fn require(&mut self, capability: Capability) {
        if !self.preamble.iter().any(|it| it.op == Op::Capability && it.words == [capability as u32]) {
            self.preamble.insert(0, Instruction::new(Op::Capability, &[capability as u32]));
        }
    }

    /// The function that the entry point names.
    pub fn entry(&self) -> Option<Id> {
        self.preamble.iter().find(|it| it.op == Op::EntryPoint)?.words.get(1).copied()
    }

    /// Gives an id a name, in place of any other.
    pub fn name(&mut self, id: Id, name: &str) {
        self.preamble.retain(|it| it.op != Op::Name || it.words.first() != Some(&id));
        let mut bytes = name.as_bytes().to_vec();
        bytes.resize((name.len() + 1).next_multiple_of(4), 0);
        let words = [id].into_iter().chain(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes)).collect();
        let is_decoration = |it: &Instruction| matches!(it.op, Op::Decorate | Op::MemberDecorate);
        let place = self.preamble.iter().position(is_decoration).unwrap_or(self.preamble.len());
        self.preamble.insert(place, Instruction { op: Op::Name, words });
    }

    /// Declares a block with a member of one type at each offset.
    pub fn block(&mut self, member: Id, offsets: impl Iterator<Item = u32>) -> Id {
        let block = self.new_id();
        let mut words = vec![block];
        self.preamble.push(Instruction::new(Op::Decorate, &[block, Decoration::Block as u32]));
        for (index, offset) in (0..).zip(offsets) {
            self.preamble
                .push(Instruction::new(Op::MemberDecorate, &[block, index, Decoration::Offset as u32, offset]));
            words.push(member);
        }
        self.globals.push(Instruction { op: Op::TypeStruct, words });
        block
    }

    /// The id and the type of each global variable of a class.
    pub fn variables(&self, class: StorageClass) -> impl Iterator<Item = (Id, Id)> {
        self.globals.iter().filter_map(move |it| match (it.op, &it.words[..]) {
            (Op::Variable, &[ty, id, own, ..]) if own == class as u32 => Some((id, ty)),
            _ => None,
        })
    }

    /// Declares a variable, and adds it to the entry point's interface.
    pub fn add_variable(&mut self, pointer: Id, class: StorageClass) -> Option<Id> {
        let id = self.new_id();
        self.globals.push(Instruction::new(Op::Variable, &[pointer, id, class as u32]));
        self.preamble.iter_mut().find(|it| it.op == Op::EntryPoint)?.words.push(id);
        Some(id)
    }

    /// Gives a variable another type. Its declaration moves to the end, so that it follows the type's.
    pub fn retype_variable(&mut self, variable: Id, pointer: Id) -> Option<()> {
        let place = self.globals.iter().position(|it| it.op == Op::Variable && it.words.get(1) == Some(&variable))?;
        let mut declaration = self.globals.remove(place);
        declaration.words[0] = pointer;
        self.globals.push(declaration);
        Some(())
    }

    pub fn has(&self, id: Id, decoration: Decoration) -> bool {
        self.preamble.iter().any(|it| decorates(it, id, decoration))
    }

    /// The operand of a decoration that has one.
    pub fn decoration(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.preamble.iter().find(|it| decorates(it, id, decoration))?.words.get(2).copied()
    }

    /// Adds a decoration that has one operand, in place of any of its kind.
    pub fn decorate(&mut self, id: Id, decoration: Decoration, operand: u32) {
        self.preamble.retain(|it| !decorates(it, id, decoration));
        self.preamble.push(Instruction::new(Op::Decorate, &[id, decoration as u32, operand]));
    }
}

fn decorates(instruction: &Instruction, id: Id, decoration: Decoration) -> bool {
    instruction.op == Op::Decorate && instruction.words.starts_with(&[id, decoration as u32])
}

/// The types that the translator declares have opcodes in one run.
fn is_type(op: Op) -> bool {
    (Op::TypeVoid as u32..=Op::TypeFunction as u32).contains(&(op as u32))
}
