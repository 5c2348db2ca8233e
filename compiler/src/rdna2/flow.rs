//! Follows a program's control flow. Calls are inlined, so a block is a place in the code, in one chain of
//! calls and under one float mode.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use shaderlift_ir::{Block, BlockEnd, Graph};

use super::decode::{Instruction, LITERAL, decode};
use super::launch::{FloatMode, Launch};
use super::table::{Action, Control};
use crate::{Error, limits};

const MAX_CALL_DEPTH: usize = 64;
/// `s_endpgm`, which stands in for an instruction that traps.
const END_OF_PROGRAM: u32 = 0xbf81_0000;
pub const MODE_REGISTER: u32 = 1;

/// A chain of calls. 0 is the program itself.
pub type Context = u32;

/// A jump to a computed address: where its function returns to (0 outside any), and its own offset.
pub type JumpSite = (u32, u32);

/// The offsets to which each computed jump was found to lead.
pub type Targets = FxHashMap<JumpSite, Vec<u32>>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    context: Context,
    offset: u32,
    mode: FloatMode,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Call {
    caller: Context,
    target: u32,
    returns_to: u32,
}

pub struct Body {
    pub instructions: Range<usize>,
    pub context: Context,
    pub mode: FloatMode,
    /// In a chain of tests after a computed jump, the target that this block compares with.
    pub tests: Option<u32>,
}

#[derive(Default)]
pub struct Flow {
    pub graph: Graph,
    /// Each reachable instruction, once, in runs.
    pub instructions: Vec<Instruction>,
    bodies: Vec<Body>,
    positions: FxHashMap<u32, usize>,
    labels: FxHashSet<u32>,
    blocks: FxHashMap<Place, Block>,
    pending: Vec<(Block, Place)>,
    calls: Vec<Call>,
}

impl Instruction {
    pub fn control(&self) -> Option<Control> {
        if let Action::Control(control) = self.opcode.action { Some(control) } else { None }
    }

    /// The float mode after this instruction.
    pub fn mode_after(&self, mode: FloatMode) -> FloatMode {
        match self.control() {
            Some(Control::RoundMode) => mode.with_field(0, 4, self.field(0, 3)),
            Some(Control::DenormMode) => mode.with_field(4, 4, self.field(0, 3)),
            Some(Control::SetRegister) if self.field(0, 5) == MODE_REGISTER && self.src[0] == LITERAL => {
                mode.with_field(self.field(6, 10), self.field(11, 15) + 1, self.literal)
            }
            _ => mode,
        }
    }

    fn ends_block(&self) -> bool {
        use Control::*;
        matches!(self.control(), Some(End | Jump | IfScc(_) | IfVcc(_) | IfExec(_) | SetPc | SwapPc | Call))
    }
}

impl Flow {
    pub fn body(&self, block: Block) -> &Body {
        &self.bodies[block.as_u32() as usize]
    }

    pub fn walk(&mut self, launch: &Launch, targets: &Targets) -> Result<(), Error> {
        self.decode_reachable(launch, targets)?;
        self.graph.clear();
        self.bodies.clear();
        self.blocks.clear();
        self.pending.clear();
        self.calls.clear();
        self.block(Place { context: 0, offset: launch.program.entry, mode: launch.float_mode() });
        let mut total = 0;
        while let Some((block, start)) = self.pending.pop() {
            let first = self.positions[&start.offset];
            let is_last =
                |instruction: &Instruction| instruction.ends_block() || self.labels.contains(&instruction.next());
            let end = first + self.instructions[first..].iter().position(is_last).map_or(0, |last| last + 1);
            self.bodies[block.as_u32() as usize].instructions = first..end;
            total += end - first;
            if total > limits::MAX_INSTRUCTIONS {
                return Err(limits::too_many_instructions().at(start.offset));
            }
            let run = &self.instructions[first..end];
            let last = run[run.len() - 1];
            let mode = run.iter().fold(start.mode, |mode, i| i.mode_after(mode));
            let end = self.end(&last, Place { offset: last.next(), mode, ..start }, targets)?;
            self.graph.set_end(block, end);
            limits::check_blocks(&self.graph)?;
        }
        Ok(())
    }

    fn decode_reachable(&mut self, launch: &Launch, targets: &Targets) -> Result<(), Error> {
        self.instructions.clear();
        self.positions.clear();
        self.labels.clear();
        let mut starts: Vec<u32> = targets.values().flatten().copied().collect();
        starts.sort_unstable();
        starts.push(launch.program.entry);
        while let Some(mut offset) = starts.pop() {
            self.labels.insert(offset);
            while let std::collections::hash_map::Entry::Vacant(position) = self.positions.entry(offset) {
                let decoded = match launch.traps.contains(&offset) {
                    true => decode(&END_OF_PROGRAM.to_le_bytes(), 0).map(|end| Instruction { offset, ..end }),
                    false => decode(&launch.program.code, offset),
                };
                let instruction = decoded.map_err(|cause| Error::unsupported(cause).at(offset))?;
                if self.instructions.len() == limits::MAX_INSTRUCTIONS {
                    return Err(limits::too_many_instructions().at(offset));
                }
                position.insert(self.instructions.len());
                self.instructions.push(instruction);
                match instruction.control() {
                    Some(Control::Invalid) => {
                        return Err(Error::unsupported("the code runs into its padding").at(offset));
                    }
                    Some(Control::End | Control::SetPc) => break,
                    Some(Control::Jump) => {
                        starts.push(instruction.branch_target());
                        break;
                    }
                    Some(Control::IfScc(_) | Control::IfVcc(_) | Control::IfExec(_) | Control::Call) => {
                        starts.push(instruction.branch_target());
                    }
                    _ => {}
                }
                offset = instruction.next();
                if self.positions.contains_key(&offset) {
                    self.labels.insert(offset);
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, place: Place, tests: Option<u32>) -> Block {
        self.bodies.push(Body { instructions: 0..0, context: place.context, mode: place.mode, tests });
        self.graph.add(0)
    }

    fn block(&mut self, place: Place) -> Block {
        self.blocks.get(&place).copied().unwrap_or_else(|| {
            let block = self.add(place, None);
            self.blocks.insert(place, block);
            self.pending.push((block, place));
            block
        })
    }

    fn call_of(&self, context: Context) -> Option<Call> {
        self.calls.get((context as usize).checked_sub(1)?).copied()
    }

    fn enter(&mut self, after: Place, target: u32) -> Result<Block, &'static str> {
        let chain = || std::iter::successors(self.call_of(after.context), |call| self.call_of(call.caller));
        if chain().any(|call| call.target == target) {
            return Err("recursion is not supported");
        }
        if chain().count() >= MAX_CALL_DEPTH {
            return Err("calls are nested too deeply");
        }
        self.calls.push(Call { caller: after.context, target, returns_to: after.offset });
        Ok(self.block(Place { context: self.calls.len() as Context, offset: target, ..after }))
    }

    fn end(&mut self, last: &Instruction, after: Place, targets: &Targets) -> Result<BlockEnd, Error> {
        let fault = |cause: &'static str| Error::unsupported(cause).at(last.offset);
        let at = |offset: u32| Place { offset, ..after };
        Ok(match last.control() {
            Some(Control::End) => BlockEnd::Exit,
            Some(Control::Jump) => BlockEnd::Jump(self.block(at(last.branch_target()))),
            Some(Control::IfScc(if_set) | Control::IfVcc(if_set) | Control::IfExec(if_set)) => {
                let taken = self.block(at(last.branch_target()));
                let next = self.block(after);
                if if_set { BlockEnd::Branch(taken, next) } else { BlockEnd::Branch(next, taken) }
            }
            Some(Control::Call) => BlockEnd::Jump(self.enter(after, last.branch_target()).map_err(fault)?),
            Some(control @ (Control::SetPc | Control::SwapPc)) => {
                let is_call = control == Control::SwapPc;
                let call = self.call_of(after.context);
                let back = call.map(|call| Place { context: call.caller, offset: call.returns_to, ..after });
                let mut chain = None;
                for &target in targets.get(&self.site(after.context, last.offset)).into_iter().flatten() {
                    let block = match back {
                        _ if is_call => self.enter(after, target).map_err(fault)?,
                        Some(back) if back.offset == target => self.block(back),
                        _ => self.block(at(target)),
                    };
                    chain = Some(chain.map_or(block, |others| {
                        let test = self.add(after, Some(target));
                        self.graph.set_end(test, BlockEnd::Branch(block, others));
                        test
                    }));
                }
                // Until its targets are known, a call is passed over and a jump is taken for a return.
                let stand_in = if is_call { Some(after) } else { back };
                chain.or_else(|| Some(self.block(stand_in?))).map_or(BlockEnd::Exit, BlockEnd::Jump)
            }
            _ => BlockEnd::Jump(self.block(after)),
        })
    }

    /// Names a jump in a way that holds from one walk to the next, though contexts are numbered afresh.
    pub fn site(&self, context: Context, offset: u32) -> JumpSite {
        (self.call_of(context).map_or(0, |call| call.returns_to), offset)
    }
}
