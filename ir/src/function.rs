//! Instructions, and the arena that holds a function's.

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{Access, ImageAccess, ImageOperands, Immediate, Op, OpSet, Role, Rounding, Slot, Space, Type};

/// An instruction, and so its result.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub(crate) u32);
entity_impl!(Value, "%");

/// `Inst::count` of an instruction whose operands lie in the function's pool.
pub(crate) const POOLED: u8 = u8::MAX;

/// One instruction. It defines one [`Value`].
#[derive(Clone, Copy, Debug)]
pub struct Inst {
    /// What it does.
    pub op: Op,
    /// The type of its result, or `Void`.
    pub ty: Type,
    /// Its compile-time operand.
    pub immediate: Immediate,
    pub(crate) count: u8,
    /// Up to three operands. The places that they leave free hold value 0, which nothing uses, or plain numbers:
    /// - a constant: its low and high words;
    /// - pooled operands: their start and count, then an image instruction's number;
    /// - control flow: in the last two, the position of its join and its edge's number there.
    pub(crate) fields: [Value; 3],
    /// The byte offset of the guest instruction that this came from.
    pub offset: u32,
}

const _: () = assert!(size_of::<Inst>() == 24);

impl Inst {
    /// One of up to three operands. Phis, calls, vectors and image instructions need [`Function::operands`].
    #[inline]
    pub fn arg(&self, index: usize) -> Value {
        debug_assert!(self.count != POOLED && index < usize::from(self.count));
        self.fields[index]
    }

    /// All that [`Self::arg`] can give.
    #[inline]
    pub fn args(&self) -> &[Value] {
        self.fields.get(..usize::from(self.count)).unwrap_or_default()
    }

    /// The operands of arithmetic, and then a value that nothing uses. A sweep that only marks operands needs no loop
    /// over these.
    #[inline]
    pub fn padded_args(&self) -> [Value; 3] {
        debug_assert!(self.op.is_simple());
        self.fields
    }

    /// A constant's bits.
    #[inline]
    pub fn constant(&self) -> Option<u64> {
        (self.op == Op::Const).then(|| u64::from(self.fields[0].0) | u64::from(self.fields[1].0) << 32)
    }

    /// Its [`Immediate::Index`], or 0.
    pub fn index(&self) -> usize {
        if let Immediate::Index(index) = self.immediate { index.into() } else { 0 }
    }

    /// How it rounds.
    pub fn rounding(&self) -> Rounding {
        if let Immediate::Rounding(rounding) = self.immediate { rounding } else { Rounding::Nearest }
    }

    /// The word of the stage's interface that it reads or writes.
    pub fn slot(&self) -> Option<Slot> {
        if let Immediate::Slot(slot) = self.immediate { Some(slot) } else { None }
    }

    /// The access of a read, load, store or atomic.
    #[inline]
    pub fn access(&self) -> Option<Access> {
        match self.immediate {
            Immediate::Access(access) => Some(access),
            Immediate::Atomic(space, _) => Some(space.into()),
            _ => None,
        }
    }

    /// The space that a read, load, store or atomic goes to.
    #[inline]
    pub fn space(&self) -> Option<Space> {
        self.access().map(|access| access.space)
    }
}

/// A way into a join: each of the join's phis takes its operand of this number.
#[derive(Clone, Copy, Debug)]
pub struct Edge<'a> {
    /// The phis of the join.
    pub phis: &'a [Value],
    /// Which of each phi's operands this edge brings.
    pub number: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ImageSite {
    pub access: ImageAccess,
    /// A bit for each `Role` that has an operand.
    pub roles: u32,
}

/// The entry of a shader, or a helper: an arena of instructions, and the order of those that are live.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// A helper's name, which is an identifier. The entry has none.
    pub name: String,
    /// A helper's parameters.
    pub parameters: Vec<Type>,
    /// A helper's result, or `Void`.
    pub result: Type,
    /// Holds dead instructions too: `body` says which count.
    pub(crate) insts: PrimaryMap<Value, Inst>,
    pub(crate) pool: Vec<Value>,
    pub(crate) images: Vec<ImageSite>,
    pub(crate) body: Vec<Value>,
    pub(crate) outline: Vec<Value>,
    pub(crate) ops: OpSet,
    /// A bit for each type that an instruction of the body gives.
    pub(crate) types: u16,
    /// A bit for each `Property` of the body.
    pub(crate) properties: u8,
    /// Counts the edits, so that a function that has not changed is not verified again.
    pub(crate) revision: u32,
}

/// What a pass may be looking for, beyond an opcode or a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    /// Arithmetic that rounds other than to nearest.
    DirectedRounding,
    /// An access to [`Space::Global`].
    GlobalAccess,
    /// An access to [`Space::Shared`].
    SharedAccess,
    /// An access to [`Space::Local`].
    LocalAccess,
    /// A read of a constant bank or of the module's data, at an offset that is no constant.
    ComputedRead,
}

impl std::ops::Index<Value> for Function {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.insts[value]
    }
}

impl Function {
    /// Whether this is the function that each invocation runs, and not a helper.
    pub fn is_entry(&self) -> bool {
        self.name.is_empty()
    }

    /// The live instructions in program order. Constants and `undef` are not among them.
    #[inline]
    pub fn body(&self) -> &[Value] {
        &self.body
    }

    /// The body without its plain arithmetic and its phis: control flow, image instructions, and all that have an
    /// immediate. It is about a quarter as long, so a search for accesses or for the interface should start here.
    #[inline]
    pub fn outline(&self) -> &[Value] {
        &self.outline
    }

    /// The live instructions of one opcode, in program order.
    pub fn values_of(&self, op: Op) -> impl DoubleEndedIterator<Item = Value> {
        let searched = match op {
            _ if !self.ops.contains(op) => &[],
            _ if op.needs_immediate() || op.is_image_or_control() => self.outline(),
            _ => self.body(),
        };
        searched.iter().copied().filter(move |&value| self[value].op == op)
    }

    /// A bound on value numbers, for sizing side tables.
    #[inline]
    pub fn value_count(&self) -> usize {
        self.insts.len()
    }

    /// Whether the body has more operations than this, where each operand of a phi counts as the copy that it becomes.
    pub fn is_larger_than(&self, operations: usize) -> bool {
        // The pool holds the operands of every phi, so it settles the usual case at once.
        let instructions = self.body().len();
        let copies = || self.values_of(Op::Phi).map(|phi| self.operands(phi).len()).sum::<usize>();
        instructions + self.pool.len() > operations && instructions + copies() > operations
    }

    /// The opcodes of the body.
    pub fn ops(&self) -> OpSet {
        self.ops
    }

    /// Whether an instruction of the body gives this type.
    pub fn makes(&self, ty: Type) -> bool {
        self.types >> ty as u16 & 1 != 0
    }

    /// Whether an instruction of the body has this property.
    pub fn has(&self, wanted: Property) -> bool {
        self.properties >> wanted as u8 & 1 != 0
    }

    /// An instruction's operands, however many it has.
    #[inline]
    pub fn operands(&self, value: Value) -> &[Value] {
        let inst = &self.insts[value];
        if inst.count == POOLED {
            &self.pool[inst.fields[0].0 as usize..][..inst.fields[1].0 as usize]
        } else {
            &inst.fields[..usize::from(inst.count)]
        }
    }

    pub(crate) fn operands_mut(&mut self, value: Value) -> &mut [Value] {
        let inst = &mut self.insts[value];
        if inst.count == POOLED {
            &mut self.pool[inst.fields[0].0 as usize..][..inst.fields[1].0 as usize]
        } else {
            &mut inst.fields[..usize::from(inst.count)]
        }
    }

    /// A value's type.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.insts[value].ty
    }

    /// A value's bits, if it is a constant.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<u64> {
        self.insts[value].constant()
    }

    /// The value whose bits these are.
    #[inline]
    pub fn uncast(&self, value: Value) -> Value {
        if self[value].op == Op::Bitcast { self[value].arg(0) } else { value }
    }

    /// The position in the body of the join that a control instruction leads to: `end_if` for `if`,
    /// `else` and `end_if`; `loop` for `loop` and `continue`; `end_loop` for `break` and `end_loop`.
    pub fn join(&self, control: Value) -> usize {
        self[control].fields[1].0 as usize
    }

    /// The position in the body of an `if`'s `else`, or of a `loop`'s `end_loop`.
    pub fn partner(&self, opener: Value) -> usize {
        self[opener].fields[2].0 as usize
    }

    /// The phis of the join at this position.
    pub fn phis(&self, join: usize) -> &[Value] {
        let after = &self.body[join + 1..];
        &after[..after.iter().take_while(|&&value| self[value].op == Op::Phi).count()]
    }

    /// The edge that reaching `else`, `end_if`, `loop`, `break` or `continue` takes.
    pub fn edge(&self, control: Value) -> Edge<'_> {
        let inst = &self[control];
        let number = if inst.op == Op::Loop { 0 } else { inst.fields[2].0 as usize };
        Edge { phis: self.phis(self.join(control)), number }
    }

    /// Each phi that an [edge](Self::edge) leads to, with the value that the edge brings it.
    #[inline]
    pub fn incoming(&self, control: Value) -> impl Iterator<Item = (Value, Value)> {
        let edge = self.edge(control);
        edge.phis.iter().map(move |&phi| (phi, self.operands(phi)[edge.number]))
    }

    /// The position after an instruction. For a marker, the position after its whole construct and that one's phis.
    pub fn position_after(&self, position: usize) -> usize {
        let value = self.body[position];
        let join = match self[value].op {
            Op::If | Op::Else | Op::EndIf | Op::EndLoop => self.join(value),
            Op::Loop => self.partner(value),
            _ => return position + 1,
        };
        join + 1 + self.phis(join).len()
    }

    /// The type of what a load, store or atomic moves.
    pub fn accessed_type(&self, access: Value) -> Type {
        let inst = &self[access];
        if inst.op == Op::Store { self.ty(inst.arg(1)) } else { inst.ty }
    }

    /// The compile-time part of an image instruction.
    pub fn image_access(&self, value: Value) -> &ImageAccess {
        &self.images[self[value].fields[2].0 as usize].access
    }

    /// The operands of an image instruction, by their roles.
    pub fn image_operands(&self, value: Value) -> ImageOperands {
        let mut roles = self.images[self[value].fields[2].0 as usize].roles;
        let mut operands = ImageOperands::default();
        for &operand in self.operands(value) {
            operands[Role::ALL[roles.trailing_zeros() as usize]] = Some(operand);
            roles &= roles - 1;
        }
        operands
    }

    /// One operand of an image instruction, if it has one in this role.
    #[inline]
    pub fn image_operand(&self, value: Value, role: Role) -> Option<Value> {
        let roles = self.images[self[value].fields[2].0 as usize].roles;
        let bit = 1 << role as u32;
        (roles & bit != 0).then(|| self.operands(value)[(roles & (bit - 1)).count_ones() as usize])
    }

    /// Binds an image instruction in place, and drops the handles that bindings have made needless.
    /// What computed them stays in the body until [`Self::remove_dead_code`] or a rewrite.
    pub fn bind_image(&mut self, value: Value, access: ImageAccess, drop: &[Role]) {
        let [start, _, site] = self[value].fields.map(|field| field.0 as usize);
        let mut roles = self.images[site].roles;
        for bit in drop.iter().map(|&role| 1u32 << role as u32) {
            if roles & bit != 0 {
                let operands = &mut self.pool[start..][..roles.count_ones() as usize];
                let place = (roles & (bit - 1)).count_ones() as usize;
                operands.copy_within(place + 1.., place);
                roles &= !bit;
            }
        }
        self.insts[value].fields[1] = Value(roles.count_ones());
        self.images[site] = ImageSite { access, roles };
        self.revision = self.revision.wrapping_add(1);
    }

    /// Makes each call name the helper that `renumber` gives for its present one.
    pub fn renumber_calls(&mut self, renumber: impl Fn(u8) -> u8) {
        for &value in &self.outline {
            let inst = &mut self.insts[value];
            if let (Op::Call | Op::Invoke, Immediate::Index(index)) = (inst.op, &mut inst.immediate) {
                *index = renumber(*index);
            }
        }
    }
}
