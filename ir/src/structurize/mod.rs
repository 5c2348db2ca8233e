//! Turns any control-flow graph into `if`s and loops, before SSA and without copying a block.
//!
//! 1. `loops`: strongly connected components, nested, are the loops. One may have several entries.
//! 2. `place`: in topological order, a block goes into the arm of the branch that alone leads to it,
//!    or else at the end of the innermost sequence that holds all its predecessors.
//! 3. `route`: an edge runs off the end of its sequences, or breaks out of its loops, until it meets
//!    its target. Every edge notes its target in a *selector* variable, and a block that some edge must
//!    pass over is guarded by a test of it. Code that was structured has no guard, so the selector is
//!    never read and vanishes.
//!
//! ```text
//!   A           A
//!  / \          if c { B; selector = if d { C } else { D } } else { selector = C }
//! B-->C         if selector == C { C }       <- the edge from B to D must pass over C, so C is guarded
//!  \ /          D
//!   D
//! ```
//!
//! Nesting is bounded: past the limits, blocks are laid side by side under guards. So every walk up
//! the tree is short, the whole is linear, and the recursion in `emit` is shallow.

mod loops;
mod place;
mod route;

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{Builder, Type, Value, Variable};

/// Arms and loop bodies nest no deeper than this, but for natural loops. A guard may add a level to each.
const MAX_DEPTH: u32 = 40;
/// Loops inside the loop at this level are merged into it.
const MAX_LOOP_LEVEL: u32 = 20;

/// A basic block of the guest's code.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "block");

/// Where control goes after a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockEnd {
    /// The function returns.
    Exit,
    /// To one block.
    Jump(Block),
    /// To the first if the block's condition holds, else to the second.
    Branch(Block, Block),
}

/// The first block is the entry. Blocks that it does not lead to are ignored.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    blocks: PrimaryMap<Block, (BlockEnd, u32)>,
    joins: Vec<Block>,
    /// Whether the code can tell which lanes run together. If so, a loop takes in the blocks on its way
    /// out for as long as the guest keeps their lanes apart, since a vote there must not see the others.
    pub lanes_matter: bool,
    /// Whether that also holds for a loop of depth 0. Such a loop takes in all that follows it, up to a join. Nearly all
    /// of them are left by every lane at once, so a guest sets this only when it has found one that is not.
    pub lanes_part_at_depth_zero: bool,
}

impl Graph {
    /// Empties the graph, and keeps its memory.
    pub fn clear(&mut self) {
        self.blocks.clear();
        self.joins.clear();
        self.lanes_matter = false;
        self.lanes_part_at_depth_zero = false;
    }

    /// Adds a block that exits. `depth` counts the guest's reconvergence points that are pending at its
    /// start (0 if the guest has none): a block shallower than a loop's header is never put in that loop.
    pub fn add(&mut self, depth: u32) -> Block {
        self.blocks.push((BlockEnd::Exit, depth))
    }

    /// Says that lanes wait for each other at the start of a block, whatever its depth. No loop takes it in.
    pub fn mark_join(&mut self, block: Block) {
        self.joins.push(block);
    }

    /// Says where control goes after a block.
    pub fn set_end(&mut self, block: Block, end: BlockEnd) {
        self.blocks[block].0 = end;
    }

    /// Where control goes after a block.
    pub fn end(&self, block: Block) -> BlockEnd {
        self.blocks[block].0
    }

    /// The number of blocks.
    pub fn len(&self) -> usize {
        self.blocks.len()
    }

    /// Whether there is no block.
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }
}

type NodeId = usize;
type SequenceId = usize;
const NONE: usize = usize::MAX;

/// How an edge leaves its block.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    Arm(SequenceId),
    Fall,
    Break,
    Continue,
}

#[derive(Clone, Copy)]
struct Link {
    to: NodeId,
    /// Goes to an entry of a loop from inside it.
    is_back: bool,
    route: Route,
}

/// A block, or a loop. A loop is a node of its own, through which all edges from outside pass.
#[derive(Clone)]
struct Node {
    links: [Link; 2],
    link_count: usize,
    depth: u32,
    is_join: bool,
    /// In reverse postorder. `NONE` if unreachable.
    rank: usize,
    /// The innermost loop that this is a member of.
    member_of: NodeId,
    is_entry: bool,
    /// The forward edges that lead here, and how many of them are not placed yet.
    incoming: u32,
    waiting: u32,
    /// The last of those edges: its block and number.
    arrival: (NodeId, usize),
    /// Until it is placed, the innermost sequence that holds the predecessors so far.
    sequence: SequenceId,
    next: NodeId,
    /// In the final order. The selector holds these.
    position: usize,
    /// The furthest position in this sequence for which control may leave this node.
    reach: usize,
    /// Loops only.
    body: SequenceId,
    entries: std::ops::Range<usize>,
    exit_count: u32,
    last_position: usize,
    /// Some edge that breaks out of this loop must break out of the next too.
    relays: bool,
}

#[derive(Clone, Copy)]
struct Sequence {
    /// The branch or loop that holds it.
    owner: NodeId,
    /// The innermost loop around it.
    in_loop: NodeId,
    depth: u32,
    first: NodeId,
    last: NodeId,
}

/// Keeps its memory from one graph to the next.
#[derive(Default)]
pub struct Structurizer {
    /// The blocks by their numbers, then the loops.
    nodes: Vec<Node>,
    block_count: usize,
    /// The loops' entries, in runs.
    entries: Vec<NodeId>,
    sequences: Vec<Sequence>,
    search: loops::Search,
    ready: std::collections::BinaryHeap<std::cmp::Reverse<(usize, NodeId)>>,
}

impl Structurizer {
    /// Builds the graph's control flow, and calls `lift` once for each reachable block to build its
    /// instructions. For a block that branches, `lift` returns the condition.
    pub fn build<E>(
        &mut self,
        graph: &Graph,
        b: &Builder,
        mut lift: impl FnMut(Block) -> Result<Option<Value>, E>,
    ) -> Result<(), E> {
        if graph.is_empty() {
            return Ok(());
        }
        self.load(graph);
        self.find_loops();
        self.place_all(graph);
        self.route_all();
        let selector = b.variables(1);
        b.set(selector, b.i32(self.nodes[0].position as u32));
        self.emit(0, 0, b, selector, &mut lift)?;
        b.release(selector);
        Ok(())
    }

    fn load(&mut self, graph: &Graph) {
        self.nodes.clear();
        self.entries.clear();
        self.sequences.clear();
        self.block_count = graph.len();
        self.nodes.extend(graph.blocks.values().map(|&(end, depth)| match end {
            BlockEnd::Exit => Node::new(depth, &[]),
            BlockEnd::Branch(then, otherwise) if then != otherwise => Node::new(depth, &[then, otherwise]),
            BlockEnd::Jump(to) | BlockEnd::Branch(to, _) => Node::new(depth, &[to]),
        }));
        for join in &graph.joins {
            self.nodes[join.0 as usize].is_join = true;
        }
    }

    fn is_loop(&self, node: NodeId) -> bool {
        node >= self.block_count
    }

    fn members(&self, sequence: SequenceId) -> impl Iterator<Item = NodeId> {
        let some = |node: NodeId| (node != NONE).then_some(node);
        std::iter::successors(some(self.sequences[sequence].first), move |&node| some(self.nodes[node].next))
    }

    /// `reach` is the furthest position for which control may enter the sequence.
    fn emit<E>(
        &self,
        sequence: SequenceId,
        mut reach: usize,
        b: &Builder,
        selector: Variable,
        lift: &mut impl FnMut(Block) -> Result<Option<Value>, E>,
    ) -> Result<(), E> {
        for id in self.members(sequence) {
            let node = &self.nodes[id];
            let is_guarded = reach > node.position;
            if is_guarded {
                b.begin_if(self.selects(id, b, selector));
            }
            if self.is_loop(id) {
                self.emit_loop(id, b, selector, lift)?;
            } else {
                let condition = lift(Block(id as u32))?;
                match node.links[..node.link_count] {
                    [] => b.ret(),
                    [link] => self.emit_link(link, b, selector, lift)?,
                    [then, otherwise, ..] => {
                        b.begin_if(condition.expect("a block that branches has a condition"));
                        self.emit_link(then, b, selector, lift)?;
                        b.begin_else();
                        self.emit_link(otherwise, b, selector, lift)?;
                        b.end_if();
                    }
                }
            }
            if is_guarded {
                b.end_if();
            }
            reach = reach.max(node.reach);
        }
        Ok(())
    }

    fn emit_loop<E>(
        &self,
        id: NodeId,
        b: &Builder,
        selector: Variable,
        lift: &mut impl FnMut(Block) -> Result<Option<Value>, E>,
    ) -> Result<(), E> {
        let node = &self.nodes[id];
        let last_entry = self.entries[node.entries.clone()].iter().map(|&entry| self.nodes[entry].position).max();
        b.begin_loop();
        self.emit(node.body, last_entry.unwrap_or(0), b, selector, lift)?;
        b.end_loop();
        if node.relays {
            let outer = self.sequences[node.sequence].in_loop;
            b.break_when(b.not(self.selects(outer, b, selector)));
        }
        Ok(())
    }

    fn emit_link<E>(
        &self,
        link: Link,
        b: &Builder,
        selector: Variable,
        lift: &mut impl FnMut(Block) -> Result<Option<Value>, E>,
    ) -> Result<(), E> {
        b.set(selector, b.i32(self.nodes[link.to].position as u32));
        match link.route {
            Route::Arm(arm) => return self.emit(arm, 0, b, selector, lift),
            Route::Fall => {}
            Route::Break => b.break_loop(),
            Route::Continue => b.continue_loop(),
        }
        Ok(())
    }

    /// Whether the selector names this block, or a block in this loop.
    fn selects(&self, id: NodeId, b: &Builder, selector: Variable) -> Value {
        let node = &self.nodes[id];
        let target = b.get(selector, Type::I32);
        if self.is_loop(id) {
            b.ule(b.isub(target, node.position as u32), (node.last_position - node.position) as u32)
        } else {
            b.ieq(target, node.position as u32)
        }
    }
}

impl Node {
    fn new(depth: u32, successors: &[Block]) -> Self {
        let link = |index: usize| Link {
            to: successors.get(index).map_or(NONE, |block| block.0 as usize),
            is_back: false,
            route: Route::Fall,
        };
        Self {
            links: [link(0), link(1)],
            link_count: successors.len(),
            depth,
            is_join: false,
            rank: NONE,
            member_of: NONE,
            is_entry: false,
            incoming: 0,
            waiting: 0,
            arrival: (NONE, 0),
            sequence: NONE,
            next: NONE,
            position: 0,
            reach: 0,
            body: NONE,
            entries: 0..0,
            exit_count: 0,
            last_position: 0,
            relays: false,
        }
    }

    fn links(&self) -> &[Link] {
        &self.links[..self.link_count]
    }
}
