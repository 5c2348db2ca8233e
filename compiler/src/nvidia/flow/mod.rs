//! Follows control flow from a program's start, and turns it into a graph of blocks.
//!
//! Maxwell's SYNC, BRK, CONT and RET take their targets from a stack of tokens, and so does Ampere's RET in effect.
//! The walk carries that stack, and a block is an offset *and* a stack. Every pop thus has one target, and a
//! subroutine is inlined at each call. Ampere's convergence barriers change no thread's path, so they only count
//! towards a block's depth. The walk is linear in the code that it produces.

mod stack;
mod tables;

use rustc_hash::FxHashMap;
use shaderlift_ir::{Block, BlockEnd, Graph};

use self::stack::{Stack, Stacks, Token};
use super::code::Code;
use super::encoding::{Field, Instruction, Opcode, Row};
use super::registers::{Register, UNIFORM_REGISTERS};
use super::{Shader, fault};
use crate::{Error, limits};

/// What decides a two-way block end.
#[derive(Clone, Copy)]
pub(crate) enum Test {
    None,
    /// The guard and condition of the instruction that follows the block's others.
    Instruction,
    /// Starts a task or mesh shader: whether this thread is one that the guest has.
    GuestThread,
    /// None either: the block stops at an instruction that is not lifted, and reports that.
    Trap,
    /// One step of the search for a jump table's entry: whether the register, as a signed number, is at most this.
    AtMost(Register, i32),
}

/// The instructions from `start` up to `end`, none of which branches.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
    pub test: Test,
    /// The reconvergence points that are pending at the start.
    pub depth: u32,
}

#[derive(Clone, Copy, Default)]
struct Word {
    row: Option<&'static Row>,
    /// Some edge leads here.
    is_leader: bool,
    /// The walk ran on to this word from the one before.
    is_interior: bool,
    /// A call here was made again before it returned.
    is_reentered: bool,
    is_returned_to: bool,
}

/// What the walk knows at a point.
#[derive(Clone, Copy)]
struct State {
    tokens: Stack,
    barriers: Stack,
}

/// A program's graph. It keeps its memory from one program to the next.
#[derive(Default)]
pub(crate) struct NvidiaCfg {
    pub graph: Graph,
    /// By block number.
    pub spans: Vec<Span>,
    /// How many ordinary and uniform registers can be written.
    pub register_counts: [u16; 2],
    words: Vec<Word>,
    stacks: Stacks,
    blocks: FxHashMap<(u32, Stack), Block>,
    unwalked: Vec<(Block, u32, State)>,
    /// An edge led into the middle of a block, so the walk must be made again with that known.
    is_stale: bool,
    budget: usize,
    /// The one exit of a stage to which barriers will be added. No thread may have returned before one of those.
    common_exit: Option<Block>,
    /// Where the program's jump tables start, once a BRX has asked.
    table_starts: Option<Vec<(u8, u32)>>,
}

impl NvidiaCfg {
    pub fn walk(&mut self, shader: &Shader) -> Result<(), Error> {
        self.words.clear();
        self.words.resize(shader.code.word_count() + 2, Word::default());
        (self.register_counts, self.table_starts) = ([0; 2], None);
        self.graph.clear();
        self.walk_once(shader)?;
        if self.is_stale {
            self.walk_once(shader)?;
        }
        limits::check_blocks(&self.graph)
    }

    /// An instruction that the walk reached.
    #[inline]
    pub fn instruction(&self, code: &Code, offset: u32) -> Option<Instruction> {
        Some(code.instruction(offset, self.words[code.word_number(offset)].row?))
    }

    fn walk_once(&mut self, shader: &Shader) -> Result<(), Error> {
        let lanes_matter = self.graph.lanes_matter;
        self.graph.clear();
        self.graph.lanes_matter = lanes_matter;
        self.spans.clear();
        self.stacks.clear();
        self.blocks.clear();
        self.unwalked.clear();
        self.is_stale = false;
        self.budget = limits::MAX_INSTRUCTIONS;
        let start = shader.code.first_instruction_from(shader.first_part.unwrap_or(0));
        let state = State { tokens: Stack::EMPTY, barriers: Stack::EMPTY };
        let entry = shader.stage_memory.as_ref().map(|_| self.add_block(start, 0));
        let first = self.block_at(&shader.code, start, state);
        let ends_together = entry.is_some() || shader.program.launch.stage == shaderlift_host::Stage::TessControl;
        self.common_exit = ends_together.then(|| self.add_block(start, 0));
        if let Some((entry, exit)) = entry.zip(self.common_exit) {
            self.spans[0].test = Test::GuestThread;
            self.graph.set_end(entry, BlockEnd::Branch(first, exit));
        }
        while let Some((block, start, state)) = self.unwalked.pop() {
            self.walk_block(shader, block, start, state)?;
        }
        Ok(())
    }

    fn add_block(&mut self, start: u32, depth: u32) -> Block {
        self.spans.push(Span { start, end: start, test: Test::None, depth });
        self.graph.add(depth)
    }

    fn depth(&self, state: State) -> u32 {
        self.stacks.depth(state.tokens) + self.stacks.depth(state.barriers)
    }

    fn block_at(&mut self, code: &Code, offset: u32, mut state: State) -> Block {
        if let Some(&block) = self.blocks.get(&(offset, state.tokens)) {
            return block;
        }
        let word = &mut self.words[code.word_number(offset)];
        self.is_stale |= word.is_interior && !word.is_leader;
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
        self.unwalked.push((block, offset, state));
        block
    }

    #[inline]
    fn reach(&mut self, code: &Code, offset: u32) -> Result<Instruction, Error> {
        if let Some(instruction) = self.instruction(code, offset) {
            return Ok(instruction);
        }
        let instruction = code.decode(offset)?;
        self.words[code.word_number(offset)].row = Some(instruction.row);
        for result in [instruction.register(Field::Dst), instruction.register(Field::Dst2)] {
            if !result.is_zero() {
                let file = result.index() / 256;
                let number = result.index() as u16 % UNIFORM_REGISTERS;
                self.register_counts[file] = self.register_counts[file].max(number + 4);
            }
        }
        Ok(instruction)
    }

    fn walk_block(&mut self, shader: &Shader, block: Block, start: u32, mut state: State) -> Result<(), Error> {
        use Opcode::*;
        let code = &shader.code;
        let mut offset = start;
        let (end, test) = loop {
            self.budget = self.budget.checked_sub(1).ok_or_else(|| limits::too_many_instructions().at(offset))?;
            if shader.traps.contains(&offset) {
                break (self.common_exit.map_or(BlockEnd::Exit, BlockEnd::Jump), Test::Trap);
            }
            let instruction = self.reach(code, offset)?;
            match instruction.opcode() {
                Bsync if offset != start => break (BlockEnd::Jump(self.block_at(code, offset, state)), Test::None),
                Bra | Brx | Cal | Call | Ret | Exit | Sync | Brk | Cont | Longjmp => {
                    break self.leave(shader, &instruction, state)?;
                }
                Jmp | Jmx | Jcal => return Err(fault(offset, "the target is an absolute address")),
                // Compilers leave out the EXIT after a KIL that ends the code.
                Kil | Kill if is_unconditional(&instruction) && is_end_marker(code, code.next(offset)) => {
                    offset = code.next(offset);
                    break (BlockEnd::Exit, Test::None);
                }
                Ssy => state.tokens = self.push(code, state.tokens, Token::Sync, &instruction)?,
                Pbk => state.tokens = self.push(code, state.tokens, Token::Break, &instruction)?,
                Pcnt => state.tokens = self.push(code, state.tokens, Token::Continue, &instruction)?,
                Pret => state.tokens = self.push(code, state.tokens, Token::Return, &instruction)?,
                Pexit => state.tokens = self.push(code, state.tokens, Token::Exit, &instruction)?,
                Plongjmp => state.tokens = self.push(code, state.tokens, Token::LongJump, &instruction)?,
                Bssy => {
                    let token = Token::Barrier(instruction.get(Field::Barrier) as u8);
                    state.barriers = self.push(code, state.barriers, token, &instruction)?;
                }
                Vote | Shfl | Match | Redux | Hmma | Imma | Ldsm | Movm | Lds => self.graph.lanes_matter = true,
                _ => {}
            }
            offset = code.next(offset);
            let next = &mut self.words[code.word_number(offset)];
            if next.is_leader {
                break (BlockEnd::Jump(self.block_at(code, offset, state)), Test::None);
            }
            next.is_interior = true;
        };
        let span = &mut self.spans[block.as_u32() as usize];
        (span.end, span.test) = (offset, test);
        self.graph.set_end(block, end);
        Ok(())
    }

    fn push(&mut self, code: &Code, stack: Stack, token: Token, at: &Instruction) -> Result<Stack, Error> {
        let is_call = matches!(at.opcode(), Opcode::Cal | Opcode::Call);
        let target = if is_call { code.next(at.offset) } else { landing(code, at)? };
        // A loop that pushes a token each turn and never pops it must not grow the stack for ever.
        if let Some(earlier) = self.stacks.find(stack, at.offset) {
            self.words[code.word_number(target)].is_reentered |= token == Token::Return;
            self.check_recursion(code, target, at)?;
            return Ok(earlier);
        }
        self.stacks.push(stack, token, at.offset, target).ok_or_else(|| Error::limit("nested too deeply").at(at.offset))
    }

    fn check_recursion(&self, code: &Code, return_address: u32, at: &Instruction) -> Result<(), Error> {
        let word = self.words[code.word_number(return_address)];
        if word.is_reentered && word.is_returned_to { Err(fault(at.offset, "recursion")) } else { Ok(()) }
    }

    /// How a block ends whose last instruction may transfer control.
    fn leave(&mut self, shader: &Shader, at: &Instruction, state: State) -> Result<(BlockEnd, Test), Error> {
        let code = &shader.code;
        let next = shader.code.next(at.offset);
        if is_never_taken(at) {
            return Ok((BlockEnd::Jump(self.block_at(code, next, state)), Test::None));
        }
        let taken = self.destination(shader, at, state)?;
        if is_unconditional(at) {
            return Ok((taken.map_or(BlockEnd::Exit, BlockEnd::Jump), Test::None));
        }
        let taken = taken.unwrap_or_else(|| self.add_block(at.offset, self.depth(state)));
        Ok((BlockEnd::Branch(taken, self.block_at(code, next, state)), Test::Instruction))
    }

    /// Where a transfer of control leads, unless it ends the program.
    fn destination(&mut self, shader: &Shader, at: &Instruction, mut state: State) -> Result<Option<Block>, Error> {
        let code = &shader.code;
        let token = match at.opcode() {
            Opcode::Sync => Token::Sync,
            Opcode::Brk => Token::Break,
            Opcode::Cont => Token::Continue,
            Opcode::Ret => Token::Return,
            Opcode::Exit => Token::Exit,
            Opcode::Longjmp => Token::LongJump,
            Opcode::Brx => return self.dispatch(shader, at, state).map(Some),
            opcode => {
                if opcode != Opcode::Bra {
                    state.tokens = self.push(code, state.tokens, Token::Return, at)?;
                }
                return Ok(Some(self.block_at(code, landing(code, at)?, state)));
            }
        };
        let (tokens, target) = match (self.stacks.pop(state.tokens, token), shader.first_part) {
            (Some(popped), _) => popped,
            (None, _) if !matches!(token, Token::Exit | Token::Return) => {
                return Err(fault(at.offset, "no instruction has pushed its target"));
            }
            (None, Some(first)) if at.offset >= first => (Stack::EMPTY, code.first_instruction_from(0)),
            (None, _) => return Ok(self.common_exit),
        };
        if token == Token::Return {
            self.words[code.word_number(target)].is_returned_to = true;
            self.check_recursion(code, target, at)?;
        }
        Ok(Some(self.block_at(code, target, State { tokens, ..state })))
    }

    /// A search for the entry of a BRX's table that its register holds.
    fn dispatch(&mut self, shader: &Shader, at: &Instruction, state: State) -> Result<Block, Error> {
        let starts = self.table_starts.get_or_insert_with(|| tables::starts(shader));
        let cases = tables::cases(shader, at, starts)?;
        self.budget = self.budget.saturating_sub(cases.len());
        Ok(self.search(&shader.code, at, &cases, state))
    }

    fn search(&mut self, code: &Code, at: &Instruction, cases: &[tables::Case], state: State) -> Block {
        if let [only] = cases {
            return self.block_at(code, only.target, state);
        }
        let (low, high) = cases.split_at(cases.len() / 2);
        let block = self.add_block(at.offset, self.depth(state));
        self.spans[block.as_u32() as usize].test = Test::AtMost(at.register(Field::RegA), low[low.len() - 1].entry);
        let end = BlockEnd::Branch(self.search(code, at, low, state), self.search(code, at, high, state));
        self.graph.set_end(block, end);
        block
    }
}

fn landing(code: &Code, at: &Instruction) -> Result<u32, Error> {
    code.resolve_target(at.target()).ok_or_else(|| fault(at.offset, "the target is no instruction of the code"))
}

/// The predicates that must all hold for control to transfer.
pub(crate) const BRANCH_PREDICATES: [Field; 3] = [Field::Guard, Field::PredC, Field::PredA];
/// The value of [`Field::Condition`] that always holds.
pub(crate) const ALWAYS: u32 = 15;

fn is_unconditional(at: &Instruction) -> bool {
    at.get(Field::Condition) == ALWAYS && BRANCH_PREDICATES.iter().all(|&field| at.predicate(field).is_true())
}

fn is_never_taken(at: &Instruction) -> bool {
    at.get(Field::Condition) == 0 || BRANCH_PREDICATES.iter().any(|&field| at.predicate(field).is_false())
}

/// A branch to itself follows a program's last instruction.
fn is_end_marker(code: &Code, offset: u32) -> bool {
    code.try_decode(offset).is_some_and(|at| {
        at.opcode() == Opcode::Bra && is_unconditional(&at) && code.resolve_target(at.target()) == Some(offset)
    })
}
