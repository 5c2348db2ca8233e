//! Boolean functions as ordered decision diagrams, so that equal functions are equal numbers.

use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Truth(pub u32);

pub(super) const FALSE: Truth = Truth(0);
pub(super) const TRUE: Truth = Truth(1);

const MAX_DEPTH: u32 = 600;

/// An atom, and the function when that is false and when it is true.
type Node = (u32, Truth, Truth);

pub(super) struct Logic {
    nodes: Vec<Node>,
    sizes: Vec<u32>,
    numbers: FxHashMap<Node, Truth>,
    choices: FxHashMap<[Truth; 3], Truth>,
    atoms: u32,
    steps_left: usize,
}

impl Logic {
    pub fn new(steps: usize) -> Self {
        let nodes = vec![(0, FALSE, FALSE), (0, TRUE, TRUE)];
        Self {
            nodes,
            sizes: vec![0, 0],
            numbers: FxHashMap::default(),
            choices: FxHashMap::default(),
            atoms: 0,
            steps_left: steps,
        }
    }

    /// Diagrams can grow without bound. Once they have, no answer means anything.
    pub fn is_exhausted(&self) -> bool {
        self.steps_left == 0
    }

    /// A new unknown. Newer atoms are tested first, so narrowing a condition by one adds a single node.
    pub fn atom(&mut self) -> Truth {
        self.atoms += 1;
        self.node((self.atoms, FALSE, TRUE))
    }

    /// The most atoms that one evaluation looks at.
    pub fn size(&self, x: Truth) -> u32 {
        self.sizes[x.0 as usize]
    }

    fn node(&mut self, node: Node) -> Truth {
        if node.1 == node.2 {
            return node.1;
        }
        *self.numbers.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.sizes.push(self.sizes[node.1.0 as usize].max(self.sizes[node.2.0 as usize]) + 1);
            Truth(self.nodes.len() as u32 - 1)
        })
    }

    pub fn choose(&mut self, condition: Truth, then: Truth, otherwise: Truth) -> Truth {
        self.choose_within([condition, then, otherwise], MAX_DEPTH)
    }

    fn choose_within(&mut self, parts: [Truth; 3], depth: u32) -> Truth {
        match parts {
            [TRUE, result, _] | [FALSE, _, result] | [result, TRUE, FALSE] => return result,
            [condition, then, otherwise] if then == otherwise || (condition == then && otherwise == FALSE) => {
                return then;
            }
            _ => {}
        }
        if let Some(&known) = self.choices.get(&parts) {
            return known;
        }
        self.steps_left = if depth == 0 { 0 } else { self.steps_left.saturating_sub(1) };
        if self.is_exhausted() {
            return FALSE;
        }
        let nodes = parts.map(|part| self.nodes[part.0 as usize]);
        let atom = nodes[0].0.max(nodes[1].0).max(nodes[2].0);
        let side =
            |pick: fn(Node) -> Truth| [0, 1, 2].map(|n| if nodes[n].0 == atom { pick(nodes[n]) } else { parts[n] });
        let low = self.choose_within(side(|node| node.1), depth - 1);
        let high = self.choose_within(side(|node| node.2), depth - 1);
        let result = self.node((atom, low, high));
        self.choices.insert(parts, result);
        result
    }

    pub fn and(&mut self, x: Truth, y: Truth) -> Truth {
        self.choose(x, y, FALSE)
    }

    pub fn and_not(&mut self, x: Truth, y: Truth) -> Truth {
        self.choose(y, FALSE, x)
    }

    pub fn or(&mut self, x: Truth, y: Truth) -> Truth {
        self.choose(x, TRUE, y)
    }

    pub fn xor(&mut self, x: Truth, y: Truth) -> Truth {
        let inverse = self.and_not(TRUE, y);
        self.choose(x, inverse, y)
    }

    /// What `x` is wherever `premise` holds, if that is one thing.
    pub fn decide(&mut self, premise: Truth, x: Truth) -> Option<bool> {
        if x == TRUE || x == FALSE {
            return Some(x == TRUE && premise != FALSE);
        }
        match self.and(x, premise) {
            FALSE => Some(false),
            both => (both == premise).then_some(true),
        }
    }
}
