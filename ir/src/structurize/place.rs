//! Gives every block and loop its place in the tree of sequences.

use std::cmp::Reverse;

use super::{Graph, Link, MAX_DEPTH, NONE, NodeId, Route, Sequence, SequenceId, Structurizer};

impl Structurizer {
    pub(super) fn place_all(&mut self, graph: &Graph) {
        for block in 0..self.block_count {
            let node = &self.nodes[block];
            let links = node.links;
            let count = if node.rank == NONE { 0 } else { node.link_count };
            for link in links[..count].iter().filter(|link| !link.is_back) {
                let target = self.first_met(link.to);
                self.nodes[target].incoming += 1;
                self.nodes[target].waiting += 1;
            }
        }
        let start = self.first_met(0);
        self.nodes[start].sequence = self.add_sequence(NONE);
        self.ready.push(Reverse((0, start)));
        while let Some(Reverse((_, id))) = self.ready.pop() {
            let sequence = self.choose_sequence(id, graph);
            self.append(id, sequence);
            if self.is_loop(id) {
                self.open_loop(id);
            } else {
                self.release_successors(id);
            }
        }
    }

    /// What a forward edge to this block meets: the loop that it enters, or the block itself.
    pub(super) fn first_met(&self, block: NodeId) -> NodeId {
        if self.nodes[block].is_entry { self.nodes[block].member_of } else { block }
    }

    fn add_sequence(&mut self, owner: NodeId) -> SequenceId {
        let mut sequence = Sequence { owner, in_loop: NONE, depth: 0, first: NONE, last: NONE };
        if owner != NONE {
            let outer = self.sequences[self.nodes[owner].sequence];
            sequence.in_loop = if self.is_loop(owner) { owner } else { outer.in_loop };
            sequence.depth = outer.depth + 1;
        }
        self.sequences.push(sequence);
        self.sequences.len() - 1
    }

    fn append(&mut self, id: NodeId, sequence: SequenceId) {
        self.nodes[id].sequence = sequence;
        match std::mem::replace(&mut self.sequences[sequence].last, id) {
            NONE => self.sequences[sequence].first = id,
            previous => self.nodes[previous].next = id,
        }
    }

    fn open_loop(&mut self, id: NodeId) {
        let body = self.add_sequence(id);
        self.nodes[id].body = body;
        for &entry in &self.entries[self.nodes[id].entries.clone()] {
            self.nodes[entry].sequence = body;
            self.ready.push(Reverse((self.nodes[entry].rank, entry)));
        }
    }

    fn release_successors(&mut self, block: NodeId) {
        for number in 0..self.nodes[block].link_count {
            let link = self.nodes[block].links[number];
            if link.is_back {
                continue;
            }
            let id = self.first_met(link.to);
            let sequence = self.common_sequence(self.nodes[id].sequence, self.nodes[block].sequence);
            let target = &mut self.nodes[id];
            target.sequence = sequence;
            target.arrival = (block, number);
            target.waiting -= 1;
            if target.waiting == 0 {
                self.ready.push(Reverse((target.rank, id)));
            }
        }
    }

    fn common_sequence(&self, mut a: SequenceId, mut b: SequenceId) -> SequenceId {
        while a != NONE && a != b {
            let deeper = if self.sequences[a].depth > self.sequences[b].depth { &mut a } else { &mut b };
            *deeper = self.nodes[self.sequences[*deeper].owner].sequence;
        }
        b
    }

    fn choose_sequence(&mut self, id: NodeId, graph: &Graph) -> SequenceId {
        let node = &self.nodes[id];
        let nearest = node.sequence;
        let (from, number) = node.arrival;
        let mut sequence = nearest;
        loop {
            let around = self.sequences[sequence].in_loop;
            if around == NONE || self.is_member(id, around) || self.extends(id, around, graph) {
                break;
            }
            sequence = self.nodes[around].sequence;
        }
        if self.sequences[sequence].depth >= MAX_DEPTH {
            return if node.member_of == NONE { 0 } else { self.nodes[node.member_of].body };
        }
        if sequence != nearest || node.incoming != 1 || self.nodes[from].link_count != 2 || self.follows(from, number) {
            return sequence;
        }
        let arm = self.add_sequence(from);
        self.nodes[from].links[number].route = Route::Arm(arm);
        arm
    }

    fn is_member(&self, id: NodeId, of: NodeId) -> bool {
        let mut around = self.nodes[id].member_of;
        while around != of && around != NONE {
            around = self.nodes[around].member_of;
        }
        around == of
    }

    /// Whether a node on the way out of a loop belongs inside it.
    fn extends(&self, id: NodeId, around: NodeId, graph: &Graph) -> bool {
        let node = &self.nodes[id];
        let header = &self.nodes[around];
        // One of several short ways out would need a guard outside the loop.
        let is_short = || match node.links() {
            [] => !self.is_loop(id),
            [link] => self.nodes[self.first_met(link.to)].incoming > 1,
            _ => false,
        };
        let keeps_lanes_apart = graph.lanes_matter && (header.depth > 0 || graph.lanes_part_at_depth_zero);
        node.depth >= header.depth
            && !node.is_join
            && (keeps_lanes_apart || (header.exit_count > 1 && node.incoming == 1 && is_short()))
    }

    /// Whether this side of a branch may follow the `if` and save a level, since the other never gets there.
    fn follows(&self, from: NodeId, number: usize) -> bool {
        let branch = &self.nodes[from];
        let leaves = |link: Link| {
            let target = &self.nodes[link.to];
            link.is_back
                || (target.link_count == 0 && target.incoming == 1)
                || (branch.member_of != NONE && !self.is_member(link.to, branch.member_of))
        };
        leaves(branch.links[1 - number]) && (number == 1 || !leaves(branch.links[number]))
    }
}
