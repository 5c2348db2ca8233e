//! Decides how each edge gets to its target, and so which nodes need a guard.

use super::{NONE, NodeId, Route, SequenceId, Structurizer};

impl Structurizer {
    pub(super) fn route_all(&mut self) {
        self.number(0, 0);
        for block in 0..self.block_count {
            let node = &self.nodes[block];
            for number in 0..if node.rank == NONE { 0 } else { node.link_count } {
                if self.nodes[block].links[number].route == Route::Fall {
                    self.nodes[block].links[number].route = self.route(block, number);
                }
            }
        }
    }

    /// Numbers a sequence's nodes from `next`, and returns the first number that is left.
    fn number(&mut self, sequence: SequenceId, mut next: usize) -> usize {
        let mut id = self.sequences[sequence].first;
        while id != NONE {
            self.nodes[id].position = next;
            next += 1;
            if self.is_loop(id) {
                next = self.number(self.nodes[id].body, next);
            }
            for link in self.nodes[id].links {
                if let Route::Arm(arm) = link.route {
                    next = self.number(arm, next);
                }
            }
            self.nodes[id].last_position = next - 1;
            id = self.nodes[id].next;
        }
        next
    }

    fn route(&mut self, block: NodeId, number: usize) -> Route {
        let link = self.nodes[block].links[number];
        let target = &self.nodes[self.first_met(link.to)];
        let (goal, position) = if link.is_back { (target.body, NONE) } else { (target.sequence, target.position) };
        let loop_around = |this: &Self, id: NodeId| this.sequences[this.nodes[id].sequence].in_loop;
        let mut at = block;
        let goal_loop = self.sequences[goal].in_loop;
        if link.is_back && loop_around(self, at) == goal_loop {
            return Route::Continue;
        }
        let mut route = Route::Fall;
        while loop_around(self, at) != goal_loop {
            self.nodes[at].relays = route == Route::Break;
            at = loop_around(self, at);
            route = Route::Break;
        }
        while self.nodes[at].sequence != goal {
            self.nodes[at].reach = NONE;
            at = self.sequences[self.nodes[at].sequence].owner;
        }
        self.nodes[at].reach = self.nodes[at].reach.max(position);
        route
    }
}
