//! Proves that a vote only skips work.
//!
//! A lane whose own condition is false *rides* along with a wave that branches for the sake of others. The ride, with
//! every later vote unknown, is followed beside the way that the lane would go alone. Neither may have an effect before
//! both are at one place and bound the same way. What they then hold differently is left in *doubt*.

use shaderlift_ir::{Op, Value};

use super::at;
use super::logic::{FALSE, TRUE, Truth};
use super::track::{behind, is_effect};
use super::way::{Term, Walker, Way};

/// A value that a ride may have changed.
pub(super) enum Doubt {
    /// From this position on, in the lanes for which the condition holds.
    From(usize, Value, Truth),
    /// A phi of a loop's header, in any turn.
    Carried(Value),
}

pub(super) struct Ride<'a, 'b> {
    walker: Walker<'a, 'b>,
    alone: Way,
    /// The lanes that ride, as far as that can be said in terms of the present turn of each loop.
    riders: Truth,
    doubts: Vec<Doubt>,
}

impl<'a, 'b> Ride<'a, 'b> {
    pub fn new(walker: Walker<'a, 'b>) -> Self {
        let alone = Way { here: walker.assumed, ..Way::default() };
        let riders = walker.assumed;
        Self { walker, alone, riders, doubts: Vec::new() }
    }

    /// Whether a lane that holds no thread does nothing from start to end.
    pub fn idles_without_thread(mut self) -> bool {
        self.walker.holds_no_thread = true;
        self.walker.walk(0, self.walker.facts.function.body().len()).is_some()
    }

    /// What is left in doubt, if a lane whose own value is not the first lane's just goes round this loop again.
    pub fn wait_its_turn(mut self, header: Value) -> Option<Vec<Doubt>> {
        let function = self.walker.facts.function;
        let walker = &mut self.walker;
        let read = function.body()[walker.start];
        let before = &function.body()[function.join(header)..walker.start];
        let other = walker.fresh(read);
        walker.way.current.insert(read, other);
        walker.differing = Some(read);
        walker.walk(walker.start + 1, function.partner(header))?;
        let again = std::mem::take(&mut walker.way.again);
        if again.taken != walker.assumed || before.iter().any(|&value| is_effect(walker.facts, value)) {
            return None;
        }
        let mut changes = |(&phi, next): (&Value, Term)| {
            let terms = [walker.leaf(phi), next];
            (walker.difference(phi, terms, again.taken) != FALSE).then_some(Doubt::Carried(phi))
        };
        Some(function.edge(header).phis.iter().zip(again.terms).filter_map(&mut changes).collect())
    }

    /// What is left in doubt, if the ride that this vote begins has no effect. `loops` are the headers around it.
    pub fn rejoin(mut self, vote: Value, mut loops: &[Value]) -> Option<Vec<Doubt>> {
        let function = self.walker.facts.function;
        let mut position = self.walker.start;
        let mut pending = vec![vote];
        self.walker.way.current.insert(vote, TRUE.0);
        self.alone.current.insert(vote, FALSE.0);
        self.enter(loops);
        while position < function.body().len() && !self.is_over() {
            let op = function[function.body()[position]].op;
            let next = behind(function, position);
            if op == Op::EndLoop {
                let header = *loops.split_off_last()?;
                self.finish_loop(header)?;
                pending = std::mem::take(&mut self.walker.escaping);
                self.enter(loops);
            } else {
                self.both(|walker| if walker.way.here == FALSE { Some(()) } else { walker.step(position) })?;
            }
            let first = if op == Op::Else { function.join(function.body()[position]) } else { position };
            let track = &self.walker.track;
            pending.extend(&function.body()[first..next]);
            pending.retain(|&value| track.last_uses[at(value)] >= next);
            position = next;
            self.settle(&pending, position);
        }
        Some(self.doubts)
    }

    fn enter(&mut self, loops: &[Value]) {
        let Walker { track, facts, escaping, .. } = &mut self.walker;
        *escaping = loops.last().map_or(Vec::new(), |&header| track.escaping(facts.function, header));
    }

    fn is_over(&self) -> bool {
        [&self.walker.way, &self.alone].iter().all(|way| [way.here, way.again.taken, way.out.taken] == [FALSE; 3])
    }

    fn both<T>(&mut self, mut act: impl FnMut(&mut Walker) -> Option<T>) -> Option<[T; 2]> {
        let riding = act(&mut self.walker)?;
        std::mem::swap(&mut self.walker.way, &mut self.alone);
        let alone = act(&mut self.walker);
        std::mem::swap(&mut self.walker.way, &mut self.alone);
        Some([riding, alone?])
    }

    /// Takes the cases out of `ways` in which both are bound the same way, and gives the values that differ in those.
    fn meet(
        &mut self,
        ways: &mut [Truth; 2],
        values: &[Value],
        mut terms: impl FnMut(&mut Self, usize) -> [Term; 2],
    ) -> Vec<Value> {
        let mut met = self.walker.facts.logic.and(ways[0], ways[1]);
        let mut differing = Vec::new();
        for steers in [true, false] {
            for (index, &value) in values.iter().enumerate() {
                if met != FALSE && self.walker.track.steers[at(value)] == steers {
                    let terms = terms(self, index);
                    match self.walker.difference(value, terms, met) {
                        FALSE => {}
                        apart if steers => met = self.walker.facts.logic.and_not(met, apart),
                        _ => differing.push(value),
                    }
                }
            }
        }
        *ways = ways.map(|way| self.walker.facts.logic.and_not(way, met));
        differing
    }

    fn settle(&mut self, pending: &[Value], position: usize) {
        let mut ways = [self.walker.way.here, self.alone.here];
        let terms =
            |this: &mut Self, index: usize| this.both(|walker| Some(walker.term(pending[index]))).unwrap_or_default();
        let differing = self.meet(&mut ways, pending, terms);
        [self.walker.way.here, self.alone.here] = ways;
        self.doubts.extend(differing.into_iter().map(|value| Doubt::From(position, value, self.riders)));
    }

    fn finish_loop(&mut self, header: Value) -> Option<()> {
        let mut ways = [self.walker.way.again.taken, self.alone.again.taken];
        let terms = |this: &mut Self, index: usize| [&this.walker.way, &this.alone].map(|way| way.again.terms[index]);
        let differing = self.meet(&mut ways, self.walker.facts.function.edge(header).phis, terms);
        [self.walker.way.again.taken, self.alone.again.taken] = ways;
        self.doubts.extend(differing.into_iter().map(Doubt::Carried));
        if self.alone.again.taken != FALSE {
            self.riders = TRUE;
        }
        self.both(|walker| walker.finish_loop(header)).map(|_| ())
    }
}
