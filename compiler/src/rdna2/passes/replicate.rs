//! Copies a function so that each invocation runs several of the guest's lanes. Each such lane is a *replica*.
//!
//! What is uniform is computed once, and all else once for each replica. That is done instruction by instruction, so the
//! replicas stay in step as the lanes of a wave do.

use std::ops::Range;

use shaderlift_ir::analysis::Uniformity;
use shaderlift_ir::{Builder, Function, Op, Rewriter, Value};

/// Builds the copy. `instruction` builds what an old instruction is in one replica.
pub(super) fn replicate(
    function: &Function,
    b: &Builder,
    uniformity: &Uniformity,
    replicas: u32,
    instruction: &dyn Fn(&Rewriter, Value, usize) -> Value,
) {
    let r = Rewriter::replicated(function, b, replicas as usize);
    Replicator { r, uniformity, instruction }.copy(0..function.body().len(), 0..replicas as usize);
}

struct Replicator<'a> {
    r: Rewriter<'a>,
    uniformity: &'a Uniformity,
    instruction: &'a dyn Fn(&Rewriter, Value, usize) -> Value,
}

impl Replicator<'_> {
    fn copy(&mut self, positions: Range<usize>, replicas: Range<usize>) {
        let old = self.r.old;
        let mut position = positions.start;
        while position < positions.end {
            let value = old.body()[position];
            let op = old[value].op;
            let diverges = self.uniformity.diverges(value);
            self.r.b.at(old[value].offset);
            match op {
                // Lanes part only around a guarded effect, which crosses none.
                Op::If | Op::Loop if diverges && replicas.len() > 1 => {
                    let end = if op == Op::If { old.join(value) } else { old.partner(value) };
                    for replica in replicas.clone() {
                        self.copy(position..end + 1, replica..replica + 1);
                    }
                    position = end;
                }
                _ if op.is_control() => {
                    self.r.select_replicas(replicas.clone());
                    self.r.control_with(value, Rewriter::replica);
                }
                Op::Phi => {}
                _ => {
                    let mut shared = None;
                    for replica in replicas.clone() {
                        let new = shared.unwrap_or_else(|| (self.instruction)(&self.r, value, replica));
                        shared = (!diverges).then_some(new);
                        self.r.rebind_replica(value, replica, new);
                    }
                }
            }
            position += 1;
        }
    }
}
