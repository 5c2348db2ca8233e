//! Stacks of control-flow tokens.
//!
//! The walk keeps a stack for every block, and compares stacks at every edge. So they are interned: a [`Stack`] is the
//! number of its top entry, which names the stack below it, and equal stacks have equal numbers.

use rustc_hash::FxHashMap;

const MAX_DEPTH: u32 = 256;

/// The kind of an entry. Each is pushed by one instruction and popped by another, as with SSY and SYNC.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Token {
    Sync,
    Break,
    Continue,
    Return,
    Exit,
    LongJump,
    Barrier(u8),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Stack(u32);

impl Stack {
    pub const EMPTY: Self = Self(u32::MAX);
}

#[derive(Clone, Copy)]
struct Top {
    below: Stack,
    token: Token,
    /// The offset of the first instruction that pushed this entry.
    site: u32,
    target: u32,
    depth: u32,
}

#[derive(Default)]
pub(super) struct Stacks {
    tops: Vec<Top>,
    numbers: FxHashMap<(Stack, Token, u32), Stack>,
}

impl Stacks {
    pub fn clear(&mut self) {
        self.tops.clear();
        self.numbers.clear();
    }

    pub fn depth(&self, stack: Stack) -> u32 {
        self.tops.get(stack.0 as usize).map_or(0, |top| top.depth)
    }

    /// Returns the stack and each one below it, with its top entry.
    fn levels(&self, stack: Stack) -> impl Iterator<Item = (Stack, &Top)> {
        let level = |stack: Stack| Some((stack, self.tops.get(stack.0 as usize)?));
        std::iter::successors(level(stack), move |(_, top)| level(top.below))
    }

    /// Returns `None` if the stack would be too deep.
    pub fn push(&mut self, below: Stack, token: Token, site: u32, target: u32) -> Option<Stack> {
        let depth = self.depth(below) + 1;
        if depth > MAX_DEPTH {
            return None;
        }
        let next = Stack(self.tops.len() as u32);
        let stack = *self.numbers.entry((below, token, target)).or_insert(next);
        if stack == next {
            self.tops.push(Top { below, token, site, target, depth });
        }
        Some(stack)
    }

    /// Returns what lies below the topmost token of this kind, and that token's target.
    pub fn pop(&self, stack: Stack, token: Token) -> Option<(Stack, u32)> {
        self.levels(stack).find(|(_, top)| top.token == token).map(|(_, top)| (top.below, top.target))
    }

    /// Returns the stack as it was after the instruction at `site` pushed, if that token is still there.
    pub fn find(&self, stack: Stack, site: u32) -> Option<Stack> {
        self.levels(stack).find(|(_, top)| top.site == site).map(|(level, _)| level)
    }
}
