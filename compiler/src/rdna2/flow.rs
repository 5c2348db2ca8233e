//! Builds a program's control-flow graph.
//!
//! Code and data share one image, so only what the entry point reaches is decoded. Calls are inlined, and the float
//! mode decides how arithmetic is lifted. So a block stands for a [`Position`]: an offset, in one chain of calls,
//! under one float mode. A function that is called twice appears twice in the graph.
//!
//! The targets of computed jumps show only in the lifted program. The caller passes in those that are known so far,
//! and builds the graph again when it has found more. A float mode that is set from a register is such a jump too, with
//! the next instruction under each possible mode as its targets.
//!
//! A recursive function is inlined into itself, up to a depth. A wave that would go deeper reports a trap and ends.

use std::ops::Range;

use rustc_hash::FxHashMap;
use shaderlift_ir::{Block, BlockEnd, Graph};

use super::decode::{Instruction, decode, decode_into};
use super::setup::{FloatMode, WaveSetup};
use super::table::Control;
use crate::{Error, limits};

const MAX_CALL_DEPTH: usize = 128;
/// The encoding of `s_endpgm`, which replaces an instruction that traps.
const S_ENDPGM: u32 = 0xbf81_0000;

/// The number of a chain of calls.
pub type Context = u32;

/// The context of code that no call has led to.
pub const TOP_LEVEL: Context = 0;

/// Names a jump to a computed address: the offset to which its function returns (0 outside any), and its own offset.
pub type JumpSite = (u32, u32);

/// The offsets to which each computed jump was found to lead.
pub type Targets = FxHashMap<JumpSite, Vec<u32>>;

/// Marks a target that is no offset, but the bits that are written to the float mode.
pub const MODE_TARGET: u32 = 1 << 31;
/// As a target, this stands for every address that is no other target of its jump. It ends the wave with a trap.
pub const ANY_OTHER_TARGET: u32 = u32::MAX;

/// A point in the program's execution. Each block starts at a different one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Position {
    context: Context,
    offset: u32,
    mode: FloatMode,
}

/// The last call of a chain.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Call {
    caller: Context,
    target: u32,
    returns_to: u32,
}

/// What the lifter needs to know of a block.
pub struct BlockBody {
    /// A range of [`Rdna2Cfg::instructions`].
    pub instructions: Range<usize>,
    pub context: Context,
    /// The float mode at the block's start.
    pub mode: FloatMode,
    /// A computed jump with several targets becomes a chain of empty blocks, each of which compares the jump's
    /// address with one target. This is that target.
    pub tested_target: Option<u32>,
    /// Set for an empty block that ends the wave: the offset at which it reports a trap.
    pub trap: Option<u32>,
}

/// A program's control-flow graph. It keeps its memory from one program to the next.
#[derive(Default)]
pub struct Rdna2Cfg {
    pub graph: Graph,
    /// Each reachable instruction, once. The instructions of a block are consecutive.
    pub instructions: Vec<Instruction>,
    /// Indexed by block number.
    bodies: Vec<BlockBody>,
    /// Where in `instructions` the instruction at each word of the code is. It reaches as far as the decoder has been.
    index_of_word: Vec<Option<u32>>,
    /// Whether a block ends with each of `instructions`.
    is_last: Vec<bool>,
    blocks: FxHashMap<Position, Block>,
    /// The blocks whose instructions and successors are still to be found.
    worklist: Vec<(Block, Position)>,
    /// Context `n` ends with `calls[n - 1]`.
    calls: Vec<Call>,
    call_depth: u32,
    /// The offset of a function that calls itself, if any does.
    pub recursive_call: Option<u32>,
}

fn ends_block(inst: &Instruction) -> bool {
    use Control::*;
    matches!(inst.control(), Some(End | Jump | IfScc(_) | IfVcc(_) | IfExec(_) | SetPc | SwapPc | Call))
        || FloatMode::is_set_from_register(inst)
}

impl Rdna2Cfg {
    pub fn body(&self, block: Block) -> &BlockBody {
        &self.bodies[block.as_u32() as usize]
    }

    /// Returns the offset of a block's first instruction, if it has any.
    pub fn first_offset(&self, block: Block) -> Option<u32> {
        self.instructions[self.body(block).instructions.clone()].first().map(|inst| inst.offset)
    }

    /// Builds the graph of a program, given what is known of its computed jumps.
    pub fn walk(&mut self, setup: &WaveSetup, targets: &Targets) -> Result<(), Error> {
        self.decode_reachable(setup, targets)?;
        self.graph.clear();
        self.bodies.clear();
        self.blocks.clear();
        self.worklist.clear();
        self.calls.clear();
        self.call_depth = setup.call_depth;
        self.recursive_call = None;

        self.block_at(Position { context: TOP_LEVEL, offset: setup.program.entry, mode: setup.float_mode() });
        let mut inlined_count = 0;
        while let Some((block, start)) = self.worklist.pop() {
            let range = self.instructions_from(start.offset);
            inlined_count += range.len();
            if inlined_count > limits::MAX_INSTRUCTIONS {
                return Err(limits::too_many_instructions().at(start.offset));
            }
            let last = self.instructions[range.end - 1];
            let mode = self.instructions[range.clone()].iter().fold(start.mode, FloatMode::after);
            self.bodies[block.as_u32() as usize].instructions = range;

            let fallthrough = Position { offset: last.next(), mode, ..start };
            let end = self.block_end(&last, fallthrough, targets).map_err(|error| error.at(last.offset))?;
            self.graph.set_end(block, end);
            limits::check_blocks(&self.graph)?;
        }
        Ok(())
    }

    /// Returns the instructions of a block that starts at `offset`.
    fn instructions_from(&self, offset: u32) -> Range<usize> {
        let first = self.index_at(offset).expect("every block's start was decoded");
        let count = self.is_last[first..].iter().position(|&is_last| is_last).map_or(0, |last| last + 1);
        first..first + count
    }

    fn index_at(&self, offset: u32) -> Option<usize> {
        let index = self.index_of_word.get(offset as usize / 4).filter(|_| offset.is_multiple_of(4))?;
        index.map(|index| index as usize)
    }

    /// Decodes the instruction at an offset, and appends it.
    fn add_instruction(&mut self, setup: &WaveSetup, offset: u32) -> Result<&Instruction, Error> {
        const GROWTH_WORDS: usize = 1024;
        let index = self.instructions.len();
        if index == limits::MAX_INSTRUCTIONS {
            return Err(limits::too_many_instructions().at(offset));
        }
        let inst = self.instructions.push_mut(Instruction::BLANK);
        if !setup.traps.is_empty() && setup.traps.contains(&offset) {
            *inst = Instruction { offset, ..decode(&S_ENDPGM.to_le_bytes(), 0)? };
        } else {
            decode_into(&setup.program.code, offset, inst)?;
        }
        let word = offset as usize / 4;
        if word >= self.index_of_word.len() {
            self.index_of_word.resize(word + GROWTH_WORDS, None);
        }
        self.index_of_word[word] = Some(index as u32);
        self.is_last.push(!inst.is_lane_arithmetic && ends_block(inst));
        Ok(inst)
    }

    /// Decodes each instruction that can be reached, and finds where blocks end.
    fn decode_reachable(&mut self, setup: &WaveSetup, targets: &Targets) -> Result<(), Error> {
        self.instructions.clear();
        self.index_of_word.clear();
        self.is_last.clear();
        let mut starts: Vec<u32> = targets.values().flatten().copied().filter(|&it| it < MODE_TARGET).collect();
        starts.sort_unstable();
        starts.push(setup.program.entry);

        while let Some(mut offset) = starts.pop() {
            loop {
                // The instructions that are decoded in one go lie side by side, and the last of them ends a block.
                if let Some(index) = self.index_at(offset) {
                    let latest = self.instructions.len() - 1;
                    self.is_last[latest] = true;
                    self.is_last[index.checked_sub(1).unwrap_or(latest)] = true;
                    break;
                }
                let inst = self.add_instruction(setup, offset)?;
                match inst.control() {
                    Some(Control::Padding) => return Err(Error::invalid("the code runs into its padding").at(offset)),
                    Some(Control::End | Control::SetPc) => break,
                    Some(Control::Jump) => {
                        starts.push(inst.branch_target());
                        break;
                    }
                    Some(Control::IfScc(_) | Control::IfVcc(_) | Control::IfExec(_) | Control::Call) => {
                        starts.push(inst.branch_target());
                    }
                    _ => {}
                }
                offset = inst.next();
            }
        }
        Ok(())
    }

    fn add_block(&mut self, position: Position, tested_target: Option<u32>) -> Block {
        self.bodies.push(BlockBody {
            instructions: 0..0,
            context: position.context,
            mode: position.mode,
            tested_target,
            trap: None,
        });
        self.graph.add(0)
    }

    fn add_trap(&mut self, position: Position) -> Block {
        let block = self.add_block(position, None);
        self.bodies[block.as_u32() as usize].trap = Some(position.offset);
        self.graph.set_end(block, BlockEnd::Exit);
        block
    }

    /// Returns the block that starts at a position, and queues it if it is new.
    fn block_at(&mut self, position: Position) -> Block {
        if let Some(&block) = self.blocks.get(&position) {
            return block;
        }
        let block = self.add_block(position, None);
        self.blocks.insert(position, block);
        self.worklist.push((block, position));
        block
    }

    fn last_call(&self, context: Context) -> Option<Call> {
        self.calls.get((context as usize).checked_sub(1)?).copied()
    }

    /// Returns the first block of a new copy of the function at `target`.
    fn inline_call(&mut self, returns_to: Position, target: u32) -> Result<Block, Error> {
        let chain = || std::iter::successors(self.last_call(returns_to.context), |call| self.last_call(call.caller));
        let depth = chain().filter(|call| call.target == target).count();
        if chain().count() >= MAX_CALL_DEPTH {
            return Err(Error::unsupported("calls are nested too deeply"));
        }
        if depth > 0 {
            self.recursive_call.get_or_insert(target);
        }
        if depth >= self.call_depth as usize {
            return Ok(self.add_trap(Position { offset: target, ..returns_to }));
        }
        self.calls.push(Call { caller: returns_to.context, target, returns_to: returns_to.offset });
        let context = self.calls.len() as Context;
        Ok(self.block_at(Position { context, offset: target, ..returns_to }))
    }

    /// Returns the successors of a block whose last instruction is `last`.
    fn block_end(&mut self, last: &Instruction, fallthrough: Position, targets: &Targets) -> Result<BlockEnd, Error> {
        let branch_target = || Position { offset: last.branch_target(), ..fallthrough };
        Ok(match last.control() {
            Some(Control::End) => BlockEnd::Exit,
            Some(Control::Jump) => BlockEnd::Jump(self.block_at(branch_target())),
            Some(Control::IfScc(taken_if_set) | Control::IfVcc(taken_if_set) | Control::IfExec(taken_if_set)) => {
                let taken = self.block_at(branch_target());
                let next = self.block_at(fallthrough);
                if taken_if_set { BlockEnd::Branch(taken, next) } else { BlockEnd::Branch(next, taken) }
            }
            Some(Control::Call) => BlockEnd::Jump(self.inline_call(fallthrough, last.branch_target())?),
            Some(Control::SetPc | Control::SwapPc) => self.computed_jump(last, fallthrough, targets)?,
            _ if FloatMode::is_set_from_register(last) => self.computed_jump(last, fallthrough, targets)?,
            _ => BlockEnd::Jump(self.block_at(fallthrough)),
        })
    }

    /// Returns the successors of a jump or call to a computed address.
    fn computed_jump(
        &mut self,
        jump: &Instruction,
        fallthrough: Position,
        targets: &Targets,
    ) -> Result<BlockEnd, Error> {
        let is_call = jump.control() == Some(Control::SwapPc);
        let in_caller = |call: Call| Position { context: call.caller, offset: call.returns_to, ..fallthrough };
        let return_position = self.last_call(fallthrough.context).map(in_caller);
        let known_targets = targets.get(&self.site(fallthrough.context, jump.offset));

        let mut first_test = None;
        for &target in known_targets.into_iter().flatten().rev() {
            let destination = match return_position {
                _ if target == ANY_OTHER_TARGET => self.add_trap(fallthrough),
                _ if target >= MODE_TARGET => {
                    self.block_at(Position { mode: fallthrough.mode.with_field(jump, target), ..fallthrough })
                }
                _ if is_call => self.inline_call(fallthrough, target)?,
                Some(position) if position.offset == target => self.block_at(position),
                _ => self.block_at(Position { offset: target, ..fallthrough }),
            };
            first_test = Some(match first_test {
                // The last target of the chain needs no test.
                None => destination,
                Some(other_tests) => {
                    let test = self.add_block(fallthrough, Some(target));
                    self.graph.set_end(test, BlockEnd::Branch(destination, other_tests));
                    test
                }
            });
        }
        if let Some(block) = first_test {
            return Ok(BlockEnd::Jump(block));
        }

        // Until its targets are known, a jump returns and anything else is skipped. Passes check both.
        let provisional = if jump.control() == Some(Control::SetPc) { return_position } else { Some(fallthrough) };
        Ok(match provisional {
            Some(position) => BlockEnd::Jump(self.block_at(position)),
            None => BlockEnd::Exit,
        })
    }

    /// Names a jump in a way that holds from one walk to the next, although each walk numbers its contexts anew.
    pub fn site(&self, context: Context, offset: u32) -> JumpSite {
        (self.last_call(context).map_or(0, |call| call.returns_to), offset)
    }
}
