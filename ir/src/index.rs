//! Brings a function up to date after an edit: removes its dead code, and records what passes would otherwise search for.

use crate::{Function, Immediate, Inst, Op, OpSet, Property, Space, Value};

/// The opcodes and the types that a body has.
struct Seen {
    /// A byte for each opcode, since setting bits would make each instruction wait for the one before.
    ops: [u8; 256],
    types: u32,
}

impl Seen {
    /// Notes instructions up to the next one that belongs to the [outline](Function::outline), and returns that.
    #[inline]
    fn note_up_to_outline(&mut self, insts: &[Inst], body: &mut std::slice::Iter<Value>) -> Option<Value> {
        body.copied().find(|value| {
            let inst = &insts[value.0 as usize];
            self.ops[inst.op as usize] = 1;
            self.types |= 1 << inst.ty as u32;
            !inst.immediate.is_none() || inst.op.is_image_or_control()
        })
    }
}

impl Function {
    /// Removes the pure instructions that edits in place have left unused. Linear.
    pub fn remove_dead_code(&mut self) {
        let insts = self.insts.as_values_slice();
        let is_used = &mut vec![false; insts.len()][..insts.len()];
        // Only the phi of a loop's header uses what comes after it.
        for header in self.values_of(Op::Loop) {
            for operand in self.edge(header).phis.iter().flat_map(|&phi| self.operands(phi)) {
                is_used[operand.0 as usize] = true;
            }
        }
        let mut dead_positions = Vec::new();
        for (position, &value) in self.body.iter().enumerate().rev() {
            let inst = &insts[value.0 as usize];
            if !is_used[value.0 as usize] && inst.op.is_pure() {
                dead_positions.push(position);
            } else if inst.op.is_simple() {
                for field in inst.fields {
                    is_used[field.0 as usize] = true;
                }
            } else {
                for operand in self.operands(value) {
                    is_used[operand.0 as usize] = true;
                }
            }
        }
        if let Some(mut length) = dead_positions.last().copied() {
            while let Some(dead) = dead_positions.pop() {
                let run = dead + 1..dead_positions.last().copied().unwrap_or(self.body.len());
                self.body.copy_within(run.clone(), length);
                length += run.len();
            }
            self.body.truncate(length);
            self.index_body();
        }
    }

    /// Links control instructions to their joins, and notes what the body holds.
    pub(crate) fn index_body(&mut self) {
        self.revision = self.revision.wrapping_add(1);
        let mut seen = Seen { ops: [0; _], types: 0 };
        let mut control_positions = Vec::new();
        let insts = self.insts.as_values_slice();
        let mut rest = self.body.iter();
        self.outline.clear();
        while let Some(value) = seen.note_up_to_outline(insts, &mut rest) {
            self.outline.push(value);
            if insts[value.0 as usize].op.is_control() {
                control_positions.push((self.body.len() - rest.len() - 1) as u32);
            }
        }
        self.ops = OpSet::from_bytes(&seen.ops);
        self.types = seen.types as u16;
        let properties = self.outline.iter().filter_map(|&value| self.property_of(&self[value]));
        self.properties = properties.fold(0, |bits, found| bits | 1 << found as u8);
        self.link_control(&control_positions);
    }

    #[inline]
    fn property_of(&self, inst: &Inst) -> Option<Property> {
        match inst.space() {
            Some(Space::Global) => Some(Property::GlobalAccess),
            Some(Space::Shared) => Some(Property::SharedAccess),
            Some(Space::Local) => Some(Property::LocalAccess),
            // The parser indexes a body before the verifier has seen that a read has its offset.
            Some(Space::Bank(_) | Space::Data) => {
                inst.args().first().is_some_and(|&at| self[at].op != Op::Const).then_some(Property::ComputedRead)
            }
            _ => matches!(inst.immediate, Immediate::Rounding(_)).then_some(Property::DirectedRounding),
        }
    }

    /// `positions` are those of the control instructions.
    fn link_control(&mut self, positions: &[u32]) {
        struct OpenLoop {
            at: u32,
            continues: u32,
            first_break: usize,
        }
        let mut ifs = Vec::<Value>::new();
        let mut loops = Vec::<OpenLoop>::new();
        let mut breaks = Vec::<Value>::new();
        let Self { insts, body, .. } = self;
        for &at in positions {
            let value = body[at as usize];
            let op = insts[value].op;
            let mut link = |control: Value, join: u32, last: u32| {
                insts[control].fields[1..].copy_from_slice(&[Value(join), Value(last)]);
            };
            match op {
                Op::If => ifs.push(value),
                Op::Else => {
                    link(value, at, 0);
                    ifs.push(value);
                }
                Op::EndIf => {
                    link(value, at, 1);
                    if let (Some(otherwise), Some(opener)) = (ifs.pop(), ifs.pop()) {
                        let else_at = std::mem::replace(&mut insts[otherwise].fields[1], Value(at));
                        insts[opener].fields[1..].copy_from_slice(&[Value(at), else_at]);
                    }
                }
                Op::Loop => loops.push(OpenLoop { at, continues: 0, first_break: breaks.len() }),
                Op::Break => breaks.push(value),
                Op::Continue => {
                    if let Some(open) = loops.last_mut() {
                        open.continues += 1;
                        link(value, open.at, open.continues);
                    }
                }
                Op::EndLoop => {
                    if let Some(open) = loops.pop() {
                        link(value, at, 0);
                        link(body[open.at as usize], open.at, at);
                        for (number, exit) in (0..).zip(breaks.drain(open.first_break..)) {
                            link(exit, at, number);
                        }
                    }
                }
                _ => {}
            }
        }
    }
}
