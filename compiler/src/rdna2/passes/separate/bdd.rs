//! Reduced ordered binary decision diagrams (Bryant, 1986): boolean functions in which equal functions are equal numbers.

use rustc_hash::FxHashMap;

/// A boolean function: the number of its diagram's root.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct BddRef(pub u32);

pub(super) const FALSE: BddRef = BddRef(0);
pub(super) const TRUE: BddRef = BddRef(1);

/// Bounds the recursion of [`Bdd::choose`].
const MAX_DEPTH: u32 = 600;

impl From<bool> for BddRef {
    fn from(truth: bool) -> Self {
        if truth { TRUE } else { FALSE }
    }
}

/// A test of one variable. The two constants have variable 0.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node {
    variable: u32,
    if_false: BddRef,
    if_true: BddRef,
}

/// The nodes of any number of diagrams.
pub(super) struct Bdd {
    nodes: Vec<Node>,
    heights: Vec<u32>,
    unique: FxHashMap<Node, BddRef>,
    computed: FxHashMap<[BddRef; 3], BddRef>,
    variables: u32,
    steps_left: usize,
}

impl Bdd {
    pub fn new(steps: usize) -> Self {
        let constant = |truth| Node { variable: 0, if_false: truth, if_true: truth };
        Self {
            nodes: vec![constant(FALSE), constant(TRUE)],
            heights: vec![0, 0],
            unique: FxHashMap::default(),
            computed: FxHashMap::default(),
            variables: 0,
            steps_left: steps,
        }
    }

    /// Diagrams can grow exponentially, so there is a budget. Once it is spent, no result means anything.
    pub fn is_exhausted(&self) -> bool {
        self.steps_left == 0
    }

    /// Spends what is left of the budget.
    pub fn give_up(&mut self) {
        self.steps_left = 0;
    }

    /// A new variable. Newer ones are tested first, so narrowing a condition by one adds a single node.
    pub fn variable(&mut self) -> BddRef {
        self.variables += 1;
        self.node(Node { variable: self.variables, if_false: FALSE, if_true: TRUE })
    }

    /// The most variables that one evaluation of `x` tests.
    pub fn height(&self, x: BddRef) -> u32 {
        self.heights[x.0 as usize]
    }

    fn node(&mut self, node: Node) -> BddRef {
        if node.if_false == node.if_true {
            return node.if_false;
        }
        let height = self.height(node.if_false).max(self.height(node.if_true)) + 1;
        *self.unique.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.heights.push(height);
            BddRef(self.nodes.len() as u32 - 1)
        })
    }

    /// If-then-else, from which every other operation follows.
    pub fn choose(&mut self, condition: BddRef, then: BddRef, otherwise: BddRef) -> BddRef {
        self.choose_within([condition, then, otherwise], MAX_DEPTH)
    }

    fn choose_within(&mut self, operands: [BddRef; 3], depth: u32) -> BddRef {
        match operands {
            [TRUE, result, _] | [FALSE, _, result] | [result, TRUE, FALSE] => return result,
            [condition, then, otherwise] if then == otherwise || (condition == then && otherwise == FALSE) => {
                return then;
            }
            _ => {}
        }
        if let Some(&known) = self.computed.get(&operands) {
            return known;
        }
        self.steps_left = if depth == 0 { 0 } else { self.steps_left.saturating_sub(1) };
        if self.is_exhausted() {
            return FALSE;
        }
        // Shannon's expansion, by the newest variable that any operand tests.
        let roots = operands.map(|operand| self.nodes[operand.0 as usize]);
        let variable = roots[0].variable.max(roots[1].variable).max(roots[2].variable);
        let cofactors = |child: fn(Node) -> BddRef| {
            std::array::from_fn(|n| if roots[n].variable == variable { child(roots[n]) } else { operands[n] })
        };
        let if_false = self.choose_within(cofactors(|node| node.if_false), depth - 1);
        let if_true = self.choose_within(cofactors(|node| node.if_true), depth - 1);
        let result = self.node(Node { variable, if_false, if_true });
        self.computed.insert(operands, result);
        result
    }

    pub fn not(&mut self, x: BddRef) -> BddRef {
        self.choose(x, FALSE, TRUE)
    }

    pub fn and(&mut self, x: BddRef, y: BddRef) -> BddRef {
        self.choose(x, y, FALSE)
    }

    pub fn and_not(&mut self, x: BddRef, y: BddRef) -> BddRef {
        self.choose(y, FALSE, x)
    }

    pub fn or(&mut self, x: BddRef, y: BddRef) -> BddRef {
        self.choose(x, TRUE, y)
    }

    pub fn xor(&mut self, x: BddRef, y: BddRef) -> BddRef {
        let inverse = self.not(y);
        self.choose(x, inverse, y)
    }

    /// The value that `x` has wherever `premise` holds, if it has only one there.
    pub fn decide(&mut self, premise: BddRef, x: BddRef) -> Option<bool> {
        if x == TRUE || x == FALSE {
            return Some(x == TRUE && premise != FALSE);
        }
        match self.and(x, premise) {
            FALSE => Some(false),
            both => (both == premise).then_some(true),
        }
    }
}
