//! Finds the loops: the strongly connected components, and then those that remain inside each once
//! the edges to its entries are cut. One linear search (Kosaraju's) for each level of nesting.
//!
//! Deep nests repeat the search twenty times. So it works on its own small record of each block, which stays in the
//! CPU's cache where the whole nodes of a large graph would not.

use super::{MAX_LOOP_LEVEL, NONE, Node, NodeId, Structurizer};

/// A block's number, or a loop's.
type Number = u32;
const NO_NUMBER: Number = Number::MAX;

/// What the search reads and writes of a block's [`Node`].
#[derive(Clone, Copy)]
struct Vertex {
    successors: [Number; 2],
    rank: Number,
    member_of: Number,
    /// Where its predecessors start in [`Search::predecessors`].
    first_predecessor: u32,
    successor_count: u8,
    /// Whether the edge to each successor is cut.
    is_back: [bool; 2],
    is_visited: bool,
}

impl Vertex {
    fn of(node: &Node) -> Self {
        Self {
            successors: node.links.map(|link| link.to as Number),
            rank: NO_NUMBER,
            member_of: NO_NUMBER,
            first_predecessor: 0,
            successor_count: node.link_count as u8,
            is_back: [false; 2],
            is_visited: false,
        }
    }

    fn successors(&self) -> &[Number] {
        &self.successors[..self.successor_count.into()]
    }
}

#[derive(Default)]
pub(super) struct Search {
    /// One for each block, and one more to end the last block's predecessors.
    vertices: Vec<Vertex>,
    stack: Vec<(Number, u8)>,
    /// Blocks in reverse postorder: all of them at first, then those of the loops still to be searched.
    order: Vec<Number>,
    roots: Vec<Number>,
    /// Each with the number of its link.
    predecessors: Vec<(Number, u8)>,
    component: Vec<Number>,
}

impl Structurizer {
    pub(super) fn find_loops(&mut self) {
        let mut search = std::mem::take(&mut self.search);
        search.vertices.clear();
        search.vertices.extend(self.nodes.iter().chain([&Node::new(0, &[])]).map(Vertex::of));
        search.roots.clear();
        search.roots.push(0);
        search.order_blocks();
        for (rank, &block) in (0..).zip(&search.order) {
            search.vertices[block as usize].rank = rank;
        }
        if search.has_retreating_edge() {
            search.list_predecessors();
            for level in 1..=MAX_LOOP_LEVEL {
                self.find_components(&mut search, level == MAX_LOOP_LEVEL);
                if search.roots.is_empty() {
                    break;
                }
                search.order_blocks();
            }
        }
        for (node, vertex) in self.nodes[..self.block_count].iter_mut().zip(&search.vertices) {
            node.rank = widen(vertex.rank);
            node.member_of = widen(vertex.member_of);
            node.links[0].is_back = vertex.is_back[0];
            node.links[1].is_back = vertex.is_back[1];
        }
        self.search = search;
    }

    /// Makes a loop of each component among the ordered blocks, and leaves those loops' blocks unvisited in `roots`.
    fn find_components(&mut self, search: &mut Search, is_last_level: bool) {
        search.roots.clear();
        for &block in &search.order {
            search.vertices[block as usize].is_visited = false;
        }
        for position in 0..search.order.len() {
            if search.collect_cycle(search.order[position]) {
                self.add_loop(search, is_last_level);
                search.roots.extend_from_slice(&search.component);
            }
        }
        for &block in &search.roots {
            search.vertices[block as usize].is_visited = false;
        }
    }

    /// Makes a loop of the search's present component.
    fn add_loop(&mut self, search: &mut Search, is_last_level: bool) {
        let Search { vertices, predecessors, component, .. } = search;
        let id = self.nodes.len() as Number;
        let head = &self.nodes[component[0] as usize];
        let member_of = widen(vertices[component[0] as usize].member_of);
        let mut node = Node { member_of, is_join: head.is_join, ..Node::new(head.depth, &[]) };
        for &block in component.iter() {
            vertices[block as usize].member_of = id;
        }
        let first_entry = self.entries.len();
        for block in component.iter().map(|&block| block as usize) {
            let vertex = vertices[block];
            let edges = edges_into(block, vertices, predecessors);
            // At the last level the inner loops' headers become entries too, which leaves no cycle.
            let enters = |from: &Vertex| from.member_of != id || (is_last_level && from.rank >= vertex.rank);
            if block == 0 || edges.iter().any(|&(from, _)| enters(&vertices[from as usize])) {
                self.entries.push(block);
                self.nodes[block].is_entry = true;
                node.rank = node.rank.min(widen(vertex.rank));
                for &(from, link) in edges {
                    let from = &mut vertices[from as usize];
                    from.is_back[usize::from(link)] = from.member_of == id;
                }
            }
            let exits = vertex.successors().iter().filter(|&&to| vertices[to as usize].member_of != id);
            node.exit_count += exits.count() as u32;
        }
        node.entries = first_entry..self.entries.len();
        self.nodes.push(node);
    }
}

impl Search {
    /// Orders the unvisited blocks that the roots lead to, by edges that are not cut.
    fn order_blocks(&mut self) {
        let Self { vertices, stack, order, roots, .. } = self;
        order.clear();
        for &root in roots.iter() {
            if visit(vertices, root) {
                stack.push((root, 0));
            }
            while let Some((block, next)) = stack.pop() {
                let vertex = &vertices[block as usize];
                let Some(&to) = vertex.successors().get(usize::from(next)) else {
                    order.push(block);
                    continue;
                };
                stack.push((block, next + 1));
                if !vertex.is_back[usize::from(next)] && visit(vertices, to) {
                    stack.push((to, 0));
                }
            }
        }
        order.reverse();
    }

    fn has_retreating_edge(&self) -> bool {
        let mut reached = self.order.iter().map(|&block| &self.vertices[block as usize]);
        reached.any(|from| from.successors().iter().any(|&to| self.vertices[to as usize].rank <= from.rank))
    }

    fn list_predecessors(&mut self) {
        let Self { vertices, order, predecessors, .. } = self;
        for &block in order.iter() {
            for &to in { vertices[block as usize] }.successors() {
                vertices[to as usize].first_predecessor += 1;
            }
        }
        // Each list is filled from its end.
        let mut end = 0;
        for vertex in vertices.iter_mut() {
            end += vertex.first_predecessor;
            vertex.first_predecessor = end;
        }
        predecessors.resize(end as usize, (0, 0));
        for &block in order.iter() {
            for (link, &to) in (0..).zip({ vertices[block as usize] }.successors()) {
                let first = &mut vertices[to as usize].first_predecessor;
                *first -= 1;
                predecessors[*first as usize] = (block, link);
            }
        }
    }

    /// Collects the component of a block, unless it is visited already. Returns whether that is a cycle.
    fn collect_cycle(&mut self, first: Number) -> bool {
        let Self { vertices, predecessors, component, .. } = self;
        if !visit(vertices, first) {
            return false;
        }
        component.clear();
        component.push(first);
        let mut next = 0;
        let mut is_cycle = false;
        while let Some(&block) = component.get(next) {
            next += 1;
            for &(from, link) in edges_into(block as usize, vertices, predecessors) {
                if !vertices[from as usize].is_back[usize::from(link)] {
                    is_cycle |= from == first;
                    if visit(vertices, from) {
                        component.push(from);
                    }
                }
            }
        }
        is_cycle
    }
}

/// Marks a block as visited, and returns whether this is its first visit.
fn visit(vertices: &mut [Vertex], block: Number) -> bool {
    !std::mem::replace(&mut vertices[block as usize].is_visited, true)
}

fn edges_into<'a>(block: usize, vertices: &[Vertex], predecessors: &'a [(Number, u8)]) -> &'a [(Number, u8)] {
    &predecessors[vertices[block].first_predecessor as usize..vertices[block + 1].first_predecessor as usize]
}

fn widen(number: Number) -> NodeId {
    if number == NO_NUMBER { NONE } else { number as NodeId }
}
