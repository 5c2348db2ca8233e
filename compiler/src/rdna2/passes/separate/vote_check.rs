//! Proves that one vote only skips work.
//!
//! A lane is *passive* when the wave takes a branch for the sake of other lanes, while its own condition is false. Two runs
//! of that lane are executed side by side: the one in the wave, in which every later vote is unknown, and the one alone.
//! Neither may have an effect until they *reconverge*, that is, until both are at one place and agree on every boolean that
//! decides a branch. The values that then differ are tainted.

use shaderlift_ir::{Op, Value};

use super::bdd::{BddRef, FALSE, TRUE};
use super::executor::{PathState, SymbolicExecutor, Term};

/// A value that may differ between the two runs.
pub(super) enum Taint {
    /// From this position on, in the lanes for which the condition holds.
    From(usize, Value, BddRef),
    /// A phi of a loop's header, in every iteration.
    Carried(Value),
}

pub(super) struct VoteCheck<'a, 'b> {
    executor: SymbolicExecutor<'a, 'b>,
    alone: PathState,
    /// The condition under which the lane is passive, in terms of each loop's present iteration.
    passive_lanes: BddRef,
    taints: Vec<Taint>,
}

impl<'a, 'b> VoteCheck<'a, 'b> {
    pub fn new(executor: SymbolicExecutor<'a, 'b>) -> Self {
        let alone = PathState { here: executor.assumed, ..PathState::default() };
        let passive_lanes = executor.assumed;
        Self { executor, alone, passive_lanes, taints: Vec::new() }
    }

    /// Whether a lane that holds no thread does nothing from start to end.
    pub fn spare_lanes_do_nothing(mut self) -> bool {
        self.executor.holds_no_thread = true;
        self.executor.walk(0, self.executor.conditions.function.body().len()).is_some()
    }

    /// Checks a read of the first lane in a *waterfall loop*, which serves one value in each iteration. A lane whose
    /// own value is another must only start the next iteration. Returns what is tainted, or `None` if it may do more.
    pub fn check_waterfall_loop(mut self, header: Value) -> Option<Vec<Taint>> {
        let function = self.executor.conditions.function;
        let executor = &mut self.executor;
        let read = function.body()[executor.start];
        let before = &function.body()[function.join(header)..executor.start];
        let other = executor.fresh(read);
        executor.path.current.insert(read, other);
        executor.differing = Some(read);
        executor.walk(executor.start + 1, function.partner(header))?;
        let continued = std::mem::take(&mut executor.path.continued);
        if continued.taken != executor.assumed || before.iter().any(|&value| executor.conditions.is_effect(value)) {
            return None;
        }
        let mut changes = |(&phi, next): (&Value, Term)| {
            let terms = [executor.initial(phi), next];
            (executor.difference(phi, terms, continued.taken) != FALSE).then_some(Taint::Carried(phi))
        };
        Some(function.edge(header).phis.iter().zip(continued.terms).filter_map(&mut changes).collect())
    }

    /// Returns what is tainted, or `None` if the vote may do more than skip work. `loops` are the headers around it.
    pub fn check_vote(mut self, vote: Value, mut loops: &[Value]) -> Option<Vec<Taint>> {
        let function = self.executor.conditions.function;
        let mut position = self.executor.start;
        // The values that were defined since the vote, and are still to be used.
        let mut pending = vec![vote];
        self.executor.path.current.insert(vote, TRUE.0);
        self.alone.current.insert(vote, FALSE.0);

        while position < function.body().len() && !self.is_over() {
            let op = function[function.body()[position]].op;
            let next = function.position_after(position);
            if op == Op::EndLoop {
                let header = *loops.split_off_last()?;
                self.finish_loop(header)?;
                pending.clear();
            } else {
                self.both(|executor| if executor.path.here == FALSE { Some(()) } else { executor.step(position) })?;
            }
            let first = if op == Op::Else { function.join(function.body()[position]) } else { position };
            let info = &self.executor.info;
            pending.extend(&function.body()[first..next]);
            pending.retain(|&value| info.uses.reaches(value, next));
            position = next;
            self.reconverge_here(&pending, position);
        }
        Some(self.taints)
    }

    fn is_over(&self) -> bool {
        [&self.executor.path, &self.alone]
            .iter()
            .all(|path| [path.here, path.continued.taken, path.broken.taken] == [FALSE; 3])
    }

    /// Does the same in the run in the wave, and then in the run alone.
    fn both<T>(&mut self, mut act: impl FnMut(&mut SymbolicExecutor) -> Option<T>) -> Option<[T; 2]> {
        let in_wave = act(&mut self.executor)?;
        std::mem::swap(&mut self.executor.path, &mut self.alone);
        let alone = act(&mut self.executor);
        std::mem::swap(&mut self.executor.path, &mut self.alone);
        Some([in_wave, alone?])
    }

    /// Removes from `paths` the conditions under which the two runs have reconverged. Returns the values that differ there.
    fn reconverge(
        &mut self,
        paths: &mut [BddRef; 2],
        values: &[Value],
        mut terms: impl FnMut(&mut Self, usize) -> [Term; 2],
    ) -> Vec<Value> {
        let mut met = self.executor.conditions.bdd.and(paths[0], paths[1]);
        let mut differing = Vec::new();
        // The booleans that decide branches go first, since the runs have not reconverged where those differ.
        for feeds_branch in [true, false] {
            for (index, &value) in values.iter().enumerate() {
                if met != FALSE && self.executor.info.feeds_branch[value] == feeds_branch {
                    let terms = terms(self, index);
                    match self.executor.difference(value, terms, met) {
                        FALSE => {}
                        apart if feeds_branch => met = self.executor.conditions.bdd.and_not(met, apart),
                        _ => differing.push(value),
                    }
                }
            }
        }
        *paths = paths.map(|path| self.executor.conditions.bdd.and_not(path, met));
        differing
    }

    fn reconverge_here(&mut self, pending: &[Value], position: usize) {
        let mut paths = [self.executor.path.here, self.alone.here];
        let terms = |this: &mut Self, index: usize| {
            this.both(|executor| Some(executor.term(pending[index]))).unwrap_or_default()
        };
        let differing = self.reconverge(&mut paths, pending, terms);
        [self.executor.path.here, self.alone.here] = paths;
        self.taints.extend(differing.into_iter().map(|value| Taint::From(position, value, self.passive_lanes)));
    }

    fn finish_loop(&mut self, header: Value) -> Option<()> {
        let mut paths = [self.executor.path.continued.taken, self.alone.continued.taken];
        let terms =
            |this: &mut Self, index: usize| [&this.executor.path, &this.alone].map(|path| path.continued.terms[index]);
        let differing = self.reconverge(&mut paths, self.executor.conditions.function.edge(header).phis, terms);
        [self.executor.path.continued.taken, self.alone.continued.taken] = paths;
        self.taints.extend(differing.into_iter().map(Taint::Carried));
        if self.alone.continued.taken != FALSE {
            self.passive_lanes = TRUE;
        }
        self.both(|executor| executor.finish_loop(header)).map(|_| ())
    }
}
