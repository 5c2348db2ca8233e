//! Follows control flow from a program's start, and builds its control-flow graph.
//!
//! Maxwell's SYNC, BRK, CONT and RET name no target. They pop it from a stack of *tokens*, and so does Ampere's RET in
//! effect:
//!
//! ```text
//!        SSY join      // Pushes a token whose target is `join`.
//!    @P0 BRA else
//!        SYNC          // Pops the token, and so goes to `join`.
//! else:  SYNC
//! join:  EXIT
//! ```
//!
//! The walk carries that stack, and a block is an offset *and* a stack. Every pop thus has one target, and a subroutine
//! is inlined at each call. Ampere's convergence barriers change no thread's path, so they only count towards a block's
//! depth. The walk is linear in the code that it produces.

mod calls;
mod decoded;
mod joins;
pub(crate) mod jump_tables;
mod stack;

use rustc_hash::FxHashMap;
use shaderlift_ir::{Block, BlockEnd, Graph};

use self::calls::Returns;
pub(crate) use self::decoded::RegisterCounts;
use self::decoded::{Decoded, WordInfo};
use self::jump_tables::{Entries, TableStarts};
use self::stack::{Stack, Stacks, Token};
use super::Shader;
use super::code::Code;
use super::encoding::modifiers::ConditionTest;
use super::encoding::{Field, Instruction, Opcode};
use super::registers::Register;
use crate::{Error, limits};

/// What the lifter must add at the end of a block.
#[derive(Clone, Copy)]
pub(crate) enum Terminator {
    /// Nothing is added, since the block has at most one successor.
    Unconditional,
    /// The condition is that of the branch instruction at the block's end.
    Branch,
    /// The block starts a task or mesh shader. The condition is whether this thread is one that the guest has.
    GuestThread,
    /// The block stops at an instruction that is not lifted, and reports that.
    Trap,
    /// The block is empty, and stands for the BRX at its end. It exits while no target of that is known.
    ComputedJump,
    /// The block is a step in the search of a jump table. The condition is a signed comparison of the register.
    AtMost(Register, i32),
}

/// The instructions from `start` up to `end`, none of which branches.
#[derive(Clone, Copy)]
pub(crate) struct BlockSpan {
    pub start: u32,
    pub end: u32,
    pub terminator: Terminator,
    /// The number of reconvergence points that are pending at the start.
    pub depth: u32,
    /// The same at the end.
    depth_at_end: u32,
}

/// The pending tokens and convergence barriers at a point in the program.
#[derive(Clone, Copy)]
struct ControlState {
    tokens: Stack,
    barriers: Stack,
}

/// What passes have found out about a program's control flow. It lasts from one lift of the program to the next.
#[derive(Default)]
pub(crate) struct Findings {
    /// The entries that each BRX is known to take, by its offset.
    pub jumps: FxHashMap<u32, Entries>,
    /// Whether a vote follows a loop that lanes leave one by one, with nothing to make them meet.
    pub lanes_part_at_depth_zero: bool,
    /// Where the program's jump tables start, once a BRX has asked.
    table_starts: Option<TableStarts>,
    /// How the program can return, once a CALL has asked.
    returns: Option<Returns>,
}

impl Findings {
    pub fn table_starts(&mut self, code: &Code) -> &TableStarts {
        self.table_starts.get_or_insert_with(|| TableStarts::of(code))
    }
}

/// A program's graph. It keeps its memory from one program to the next.
#[derive(Default)]
pub(crate) struct NvidiaCfg {
    pub graph: Graph,
    /// The instructions of each block, by its number.
    spans: Vec<BlockSpan>,
    words: Vec<WordInfo>,
    decoded: Decoded,
    stacks: Stacks,
    blocks: FxHashMap<(u32, Stack), Block>,
    worklist: Vec<(Block, u32, ControlState)>,
    /// Whether an edge led into the middle of a block. The second walk knows to split the block there.
    needs_second_walk: bool,
    instructions_left: usize,
    /// The one exit of a stage to which barriers will be added. No thread may have returned before one of those.
    common_exit: Option<Block>,
    pub findings: Findings,
}

impl NvidiaCfg {
    /// Builds the graph of a program, in place of the last one.
    pub fn walk(&mut self, shader: &Shader) -> Result<(), Error> {
        self.words.clear();
        self.words.resize(shader.code.word_count() + 2, WordInfo::UNSEEN);
        self.decoded.clear();
        self.graph.clear();
        self.walk_once(shader)?;
        if self.needs_second_walk {
            self.walk_once(shader)?;
        }
        self.graph.lanes_part_at_depth_zero = self.findings.lanes_part_at_depth_zero;
        limits::check_blocks(&self.graph)
    }

    /// Returns an instruction that the walk reached.
    pub fn instruction(&self, code: &Code, offset: u32) -> Option<&Instruction> {
        self.decoded.get(&self.words[code.word_number(offset)])
    }

    /// Returns the instructions of a block.
    #[inline]
    pub fn instructions(&self, code: &Code, span: BlockSpan) -> impl Iterator<Item = &Instruction> + use<'_> {
        let words = &self.words[code.word_number(span.start)..code.word_number(span.end)];
        words.iter().filter_map(|word| self.decoded.get(word))
    }

    pub fn register_counts(&self) -> RegisterCounts {
        self.decoded.register_counts()
    }

    fn walk_once(&mut self, shader: &Shader) -> Result<(), Error> {
        let lanes_matter = self.graph.lanes_matter;
        self.graph.clear();
        self.graph.lanes_matter = lanes_matter;
        self.spans.clear();
        self.stacks.clear();
        self.blocks.clear();
        self.worklist.clear();
        self.needs_second_walk = false;
        self.instructions_left = limits::MAX_INSTRUCTIONS;
        let start = shader.code.first_instruction_from(shader.first_part.unwrap_or(0));
        let state = ControlState { tokens: Stack::EMPTY, barriers: Stack::EMPTY };
        let mut thread_test = None;
        if shader.stage_memory.is_some() {
            thread_test = Some(self.add_block(start, 0));
        }
        let first = self.block_at(&shader.code, start, state);
        self.common_exit = None;
        if thread_test.is_some() || shader.program.launch.stage == shaderlift_host::Stage::TessControl {
            let exit = self.add_block(start, 0);
            self.graph.mark_join(exit);
            self.common_exit = Some(exit);
            if let Some(entry) = thread_test {
                self.span_mut(entry).terminator = Terminator::GuestThread;
                self.graph.set_end(entry, BlockEnd::Branch(first, exit));
            }
        }
        while let Some((block, start, state)) = self.worklist.pop() {
            self.walk_block(shader, block, start, state)?;
        }
        Ok(())
    }

    fn add_block(&mut self, start: u32, depth: u32) -> Block {
        self.spans.push(BlockSpan {
            start,
            end: start,
            terminator: Terminator::Unconditional,
            depth,
            depth_at_end: depth,
        });
        self.graph.add(depth)
    }

    pub fn span(&self, block: Block) -> BlockSpan {
        self.spans[block.as_u32() as usize]
    }

    /// Returns the offset of each conditional branch at which no reconvergence point is pending.
    pub fn branches_at_depth_zero(&self) -> impl Iterator<Item = u32> {
        let is_one = |span: &&BlockSpan| matches!(span.terminator, Terminator::Branch) && span.depth_at_end == 0;
        self.spans.iter().filter(is_one).map(|span| span.end)
    }

    fn span_mut(&mut self, block: Block) -> &mut BlockSpan {
        &mut self.spans[block.as_u32() as usize]
    }

    fn depth(&self, state: ControlState) -> u32 {
        self.stacks.depth(state.tokens) + self.stacks.depth(state.barriers)
    }

    /// Returns the block for an offset and a state. A new one is put on the worklist.
    fn block_at(&mut self, code: &Code, offset: u32, mut state: ControlState) -> Block {
        if let Some(&block) = self.blocks.get(&(offset, state.tokens)) {
            return block;
        }
        let word = &mut self.words[code.word_number(offset)];
        self.needs_second_walk |= word.is_interior && !word.is_leader;
        word.is_leader = true;
        // Lanes meet at a BSYNC, so its block already lies outside the barrier.
        if state.barriers != Stack::EMPTY
            && let Some(join) = code.try_decode(offset).filter(|first| first.opcode() == Opcode::Bsync)
            && let Some((below, _)) = self.stacks.pop(state.barriers, Token::Barrier(join.get(Field::Barrier) as u8))
        {
            state.barriers = below;
        }
        let block = self.add_block(offset, self.depth(state));
        self.blocks.insert((offset, state.tokens), block);
        self.worklist.push((block, offset, state));
        block
    }

    /// Walks over common arithmetic, which needs none of the tests in [`Self::walk_block`], and returns the first
    /// instruction that does. The last of a block always does.
    #[inline(never)]
    fn walk_arithmetic(&mut self, code: &Code, mut offset: u32) -> u32 {
        let words = &mut self.words[..];
        let mut instructions_left = self.instructions_left;
        let mut word = &mut words[code.word_number(offset)];
        while instructions_left > 0
            && self.decoded.get_or_decode(word, code, offset).is_some_and(|inst| inst.row.is_common_arithmetic)
        {
            let next_offset = code.next(offset);
            word = &mut words[code.word_number(next_offset)];
            if word.is_leader {
                break;
            }
            word.is_interior = true;
            offset = next_offset;
            instructions_left -= 1;
        }
        self.instructions_left = instructions_left;
        offset
    }

    fn walk_block(&mut self, shader: &Shader, block: Block, start: u32, mut state: ControlState) -> Result<(), Error> {
        use Opcode::*;
        let code = &shader.code;
        let mut offset = start;
        let (end, terminator) = loop {
            if shader.traps.is_empty() {
                offset = self.walk_arithmetic(code, offset);
            }
            self.instructions_left =
                self.instructions_left.checked_sub(1).ok_or_else(|| limits::too_many_instructions().at(offset))?;
            if shader.traps.contains(&offset) {
                break (self.common_exit.map_or(BlockEnd::Exit, BlockEnd::Jump), Terminator::Trap);
            }
            let word = &mut self.words[code.word_number(offset)];
            let inst = *self.decoded.get_or_decode(word, code, offset).ok_or_else(|| code.explain(offset))?;
            if joins::is_join(code, &inst) {
                if offset != start {
                    break (BlockEnd::Jump(self.block_at(code, offset, state)), Terminator::Unconditional);
                }
                self.graph.mark_join(block);
            }
            match inst.opcode() {
                Bsync if offset != start => {
                    break (BlockEnd::Jump(self.block_at(code, offset, state)), Terminator::Unconditional);
                }
                Bra | Brx | Cal | Call | Ret | Exit | Sync | Brk | Cont | Longjmp => {
                    break self.end_block_at(shader, &inst, state)?;
                }
                Jmp | Jmx | Jcal => return Err(Error::unsupported("the target is an absolute address").at(offset)),
                // Compilers leave out the EXIT after a KIL that ends the code.
                Kil | Kill if is_unconditional(&inst) && is_end_marker(code, code.next(offset)) => {
                    offset = code.next(offset);
                    break (BlockEnd::Exit, Terminator::Unconditional);
                }
                Ssy => state.tokens = self.push(code, state.tokens, Token::Sync, &inst)?,
                Pbk => state.tokens = self.push(code, state.tokens, Token::Break, &inst)?,
                Pcnt => state.tokens = self.push(code, state.tokens, Token::Continue, &inst)?,
                Pret => state.tokens = self.push(code, state.tokens, Token::Return, &inst)?,
                Pexit => state.tokens = self.push(code, state.tokens, Token::Exit, &inst)?,
                Plongjmp => state.tokens = self.push(code, state.tokens, Token::LongJump, &inst)?,
                Bssy => {
                    let token = Token::Barrier(inst.get(Field::Barrier) as u8);
                    state.barriers = self.push(code, state.barriers, token, &inst)?;
                }
                Vote | Shfl | Match | Redux | Hmma | Imma | Ldsm | Movm | Lds => self.graph.lanes_matter = true,
                _ => {}
            }
            offset = code.next(offset);
            let next = &mut self.words[code.word_number(offset)];
            if next.is_leader {
                break (BlockEnd::Jump(self.block_at(code, offset, state)), Terminator::Unconditional);
            }
            next.is_interior = true;
        };
        let depth_at_end = self.depth(state);
        let span = self.span_mut(block);
        span.end = offset;
        span.depth_at_end = depth_at_end;
        span.terminator = terminator;
        self.graph.set_end(block, end);
        Ok(())
    }

    fn push(&mut self, code: &Code, stack: Stack, token: Token, inst: &Instruction) -> Result<Stack, Error> {
        let is_call = matches!(inst.opcode(), Opcode::Cal | Opcode::Call);
        let target = if is_call { code.next(inst.offset) } else { branch_target(code, inst)? };
        // A loop that pushes a token in each iteration and never pops it must not grow the stack for ever.
        if let Some(earlier) = self.stacks.find(stack, inst.offset) {
            self.words[code.word_number(target)].is_reentered |= token == Token::Return;
            self.check_recursion(code, target, inst)?;
            return Ok(earlier);
        }
        self.stacks
            .push(stack, token, inst.offset, target)
            .ok_or_else(|| Error::limit("nested too deeply").at(inst.offset))
    }

    /// Refuses a call that is made again before it returns, unless it never returns and so is only a jump.
    fn check_recursion(&self, code: &Code, return_address: u32, inst: &Instruction) -> Result<(), Error> {
        let word = self.words[code.word_number(return_address)];
        if word.is_reentered && word.is_returned_to {
            return Err(Error::unsupported("recursion").at(inst.offset));
        }
        Ok(())
    }

    /// Returns how a block ends whose last instruction may transfer control.
    fn end_block_at(
        &mut self,
        shader: &Shader,
        inst: &Instruction,
        state: ControlState,
    ) -> Result<(BlockEnd, Terminator), Error> {
        let code = &shader.code;
        let next = shader.code.next(inst.offset);
        if is_never_taken(inst) {
            return Ok((BlockEnd::Jump(self.block_at(code, next, state)), Terminator::Unconditional));
        }
        let taken = self.destination(shader, inst, state)?;
        if is_unconditional(inst) {
            return Ok((taken.map_or(BlockEnd::Exit, BlockEnd::Jump), Terminator::Unconditional));
        }
        let taken = match taken {
            Some(block) => block,
            // A conditional exit branches to an empty block that exits.
            None => self.add_block(inst.offset, self.depth(state)),
        };
        Ok((BlockEnd::Branch(taken, self.block_at(code, next, state)), Terminator::Branch))
    }

    /// Returns where a transfer of control leads, or `None` if it ends the program.
    fn destination(
        &mut self,
        shader: &Shader,
        inst: &Instruction,
        mut state: ControlState,
    ) -> Result<Option<Block>, Error> {
        let code = &shader.code;
        let token = match inst.opcode() {
            Opcode::Sync => Token::Sync,
            Opcode::Brk => Token::Break,
            Opcode::Cont => Token::Continue,
            Opcode::Ret => Token::Return,
            Opcode::Exit => Token::Exit,
            Opcode::Longjmp => Token::LongJump,
            Opcode::Brx => return Ok(Some(self.lower_jump_table(shader, inst, state))),
            _ => {
                if self.is_call(code, inst) {
                    state.tokens = self.push(code, state.tokens, Token::Return, inst)?;
                }
                return Ok(Some(self.block_at(code, branch_target(code, inst)?, state)));
            }
        };
        let (tokens, target) = match (self.stacks.pop(state.tokens, token), shader.first_part) {
            (Some(popped), _) => popped,
            (None, _) if !matches!(token, Token::Exit | Token::Return) => {
                return Err(Error::invalid("no instruction has pushed its target").at(inst.offset));
            }
            // The first part of a vertex shader exits into the second, which lies at the start of the code.
            (None, Some(first)) if inst.offset >= first => (Stack::EMPTY, code.first_instruction_from(0)),
            (None, _) => return Ok(self.common_exit),
        };
        if token == Token::Return {
            self.words[code.word_number(target)].is_returned_to = true;
            self.check_recursion(code, target, inst)?;
        }
        Ok(Some(self.block_at(code, target, ControlState { tokens, ..state })))
    }

    fn is_call(&mut self, code: &Code, inst: &Instruction) -> bool {
        match inst.opcode() {
            Opcode::Call => self.findings.returns.get_or_insert_with(|| Returns::of(code)).may_return_from(code, inst),
            opcode => opcode == Opcode::Cal,
        }
    }

    /// Turns a BRX into a binary search for the entry that its register holds, and returns the block that leads to it.
    fn lower_jump_table(&mut self, shader: &Shader, brx: &Instruction, state: ControlState) -> Block {
        let code = &shader.code;
        if !self.findings.jumps.contains_key(&brx.offset) {
            let starts = self.findings.table_starts(code);
            let guessed = jump_tables::guess(code, brx).map(|table| table.entries(shader, brx, starts));
            self.findings.jumps.insert(brx.offset, guessed.unwrap_or_default());
        }
        let case = |&entry: &i32| Some(Case { entry, target: jump_tables::target(code, brx, entry)? });
        let cases: Vec<Case> = self.findings.jumps[&brx.offset].iter().filter_map(case).collect();
        self.instructions_left = self.instructions_left.saturating_sub(cases.len());

        let block = self.add_block(brx.offset, self.depth(state));
        self.span_mut(block).terminator = Terminator::ComputedJump;
        if !cases.is_empty() {
            let search = self.binary_search(code, brx, &cases, state);
            self.graph.set_end(block, BlockEnd::Jump(search));
        }
        block
    }

    fn binary_search(&mut self, code: &Code, brx: &Instruction, cases: &[Case], state: ControlState) -> Block {
        if let [only] = cases {
            return self.block_at(code, only.target, state);
        }
        let (low, high) = cases.split_at(cases.len() / 2);
        let block = self.add_block(brx.offset, self.depth(state));
        self.span_mut(block).terminator = Terminator::AtMost(brx.register(Field::RegA), low[low.len() - 1].entry);
        let low_block = self.binary_search(code, brx, low, state);
        let high_block = self.binary_search(code, brx, high, state);
        self.graph.set_end(block, BlockEnd::Branch(low_block, high_block));
        block
    }
}

/// One way out of a BRX.
struct Case {
    /// What the BRX's register holds.
    entry: i32,
    target: u32,
}

fn branch_target(code: &Code, inst: &Instruction) -> Result<u32, Error> {
    code.resolve_target(inst.target())
        .ok_or_else(|| Error::invalid("the target is no instruction of the code").at(inst.offset))
}

/// The predicates that must all hold for control to transfer.
pub(crate) const BRANCH_PREDICATES: [Field; 3] = [Field::Guard, Field::PredC, Field::PredA];

fn is_unconditional(inst: &Instruction) -> bool {
    inst.choice::<ConditionTest>(Field::Condition) == ConditionTest::Always
        && BRANCH_PREDICATES.iter().all(|&field| inst.predicate(field).is_true())
}

fn is_never_taken(inst: &Instruction) -> bool {
    inst.choice::<ConditionTest>(Field::Condition) == ConditionTest::Never
        // The lanes of a mask are always together where they can be, so BRA.CONV is taken and BRA.DIV is not.
        || inst.has(Field::Divergence) && !inst.flag(Field::Divergence)
        || BRANCH_PREDICATES.iter().any(|&field| inst.predicate(field).is_false())
}

/// Returns whether the instruction at `offset` is the branch to itself that follows a program's last instruction.
fn is_end_marker(code: &Code, offset: u32) -> bool {
    code.try_decode(offset).is_some_and(|inst| {
        inst.opcode() == Opcode::Bra && is_unconditional(&inst) && code.resolve_target(inst.target()) == Some(offset)
    })
}
