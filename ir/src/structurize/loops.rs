//! Finds the loops: the strongly connected components, and then those that remain inside each once
//! the edges to its entries are cut. One linear search (Kosaraju's) for each level of nesting.

use super::{MAX_LOOP_LEVEL, NONE, Node, NodeId, Structurizer};

#[derive(Default)]
pub(super) struct Search {
    stack: Vec<(NodeId, usize)>,
    visited: Vec<bool>,
    /// Blocks in reverse postorder: all of them at first, then those of the loops still to be searched.
    order: Vec<NodeId>,
    roots: Vec<NodeId>,
    /// `predecessors[starts[n]..starts[n + 1]]` are block n's, each with the number of its link.
    starts: Vec<usize>,
    predecessors: Vec<(NodeId, usize)>,
    component: Vec<NodeId>,
}

impl Structurizer {
    pub(super) fn find_loops(&mut self) {
        let mut search = std::mem::take(&mut self.search);
        search.roots.clear();
        search.roots.push(0);
        search.visited.clear();
        search.visited.resize(self.block_count, false);
        self.order_blocks(&mut search);
        for (rank, &block) in search.order.iter().enumerate() {
            self.nodes[block].rank = rank;
        }
        let retreats = |node: &Node| node.links().iter().any(|link| self.nodes[link.to].rank <= node.rank);
        if search.order.iter().any(|&block| retreats(&self.nodes[block])) {
            self.list_predecessors(&mut search);
            for level in 1..=MAX_LOOP_LEVEL {
                self.find_components(&mut search, level == MAX_LOOP_LEVEL);
                if search.roots.is_empty() {
                    break;
                }
                for &block in &search.roots {
                    search.visited[block] = false;
                }
                self.order_blocks(&mut search);
            }
        }
        self.search = search;
    }

    /// Orders the unvisited blocks that the roots lead to, by edges that are not cut.
    fn order_blocks(&self, search: &mut Search) {
        let Search { stack, visited, order, roots, .. } = search;
        order.clear();
        for &root in roots.iter() {
            if !std::mem::replace(&mut visited[root], true) {
                stack.push((root, 0));
            }
            while let Some((block, next)) = stack.pop() {
                let Some(link) = self.nodes[block].links().get(next) else {
                    order.push(block);
                    continue;
                };
                stack.push((block, next + 1));
                if !link.is_back && !std::mem::replace(&mut visited[link.to], true) {
                    stack.push((link.to, 0));
                }
            }
        }
        order.reverse();
    }

    fn list_predecessors(&self, search: &mut Search) {
        let Search { order, starts, predecessors, .. } = search;
        starts.clear();
        starts.resize(self.block_count + 1, 0);
        for link in order.iter().flat_map(|&block| self.nodes[block].links()) {
            starts[link.to] += 1;
        }
        for block in 1..starts.len() {
            starts[block] += starts[block - 1];
        }
        predecessors.resize(starts[self.block_count], (0, 0));
        for &block in order.iter() {
            for (number, link) in self.nodes[block].links().iter().enumerate() {
                starts[link.to] -= 1;
                predecessors[starts[link.to]] = (block, number);
            }
        }
    }

    /// Makes a loop of each component among the ordered blocks, and leaves those loops' blocks in `roots`.
    fn find_components(&mut self, search: &mut Search, is_last_level: bool) {
        let Search { order, roots, starts, predecessors, component, visited, .. } = search;
        let into = |block: NodeId| &predecessors[starts[block]..starts[block + 1]];
        roots.clear();
        for &block in order.iter() {
            visited[block] = false;
        }
        for &first in order.iter() {
            if std::mem::replace(&mut visited[first], true) {
                continue;
            }
            component.clear();
            component.push(first);
            let mut next = 0;
            let mut is_cycle = false;
            while let Some(&block) = component.get(next) {
                next += 1;
                for &(from, _) in into(block).iter().filter(|&&(from, link)| !self.nodes[from].links[link].is_back) {
                    is_cycle |= from == first;
                    if !std::mem::replace(&mut visited[from], true) {
                        component.push(from);
                    }
                }
            }
            if is_cycle {
                self.add_loop(component, into, is_last_level);
                roots.extend_from_slice(component);
            }
        }
    }

    fn add_loop<'a>(&mut self, blocks: &[NodeId], into: impl Fn(NodeId) -> &'a [(NodeId, usize)], is_last_level: bool) {
        let id = self.nodes.len();
        let head = &self.nodes[blocks[0]];
        let first_entry = self.entries.len();
        let mut node =
            Node { member_of: head.member_of, is_join: head.is_join, rank: NONE, ..Node::new(head.depth, &[]) };
        for &block in blocks {
            self.nodes[block].member_of = id;
        }
        for &block in blocks {
            let nodes = &mut self.nodes;
            // At the last level the inner loops' headers become entries too, which leaves no cycle.
            let enters = |from: &Node| from.member_of != id || (is_last_level && from.rank >= nodes[block].rank);
            if block == 0 || into(block).iter().any(|&(from, _)| enters(&nodes[from])) {
                self.entries.push(block);
                nodes[block].is_entry = true;
                node.rank = node.rank.min(nodes[block].rank);
                for &(from, link) in into(block) {
                    nodes[from].links[link].is_back = nodes[from].member_of == id;
                }
            }
            node.exit_count += nodes[block].links().iter().filter(|link| nodes[link.to].member_of != id).count() as u32;
        }
        node.entries = first_entry..self.entries.len();
        self.nodes.push(node);
    }
}
