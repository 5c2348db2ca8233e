//! A guest's compiler drops the barriers of a group that is one wave, since that wave's accesses happen in order.
//! Where the host runs such a group as several subgroups, this puts a barrier back between each two global accesses of
//! different kinds. It asks nothing of the subgroups, so no kernel is refused for it.
//!
//! An `if` around a barrier is closed before it and opened again after it. A loop cannot be, so one that the lanes
//! may enter or leave apart gets none. Linear, times the barriers in one `if`.

use shaderlift_ir::analysis::{Regions, Uniformity, Uses};
use shaderlift_ir::{Builder, Function, Module, Op, Rewriter, Space, Stage, Value, Variable};

use crate::Options;

const KINDS: [Op; 3] = [Op::Load, Op::Store, Op::Atomic];

pub fn keep_lockstep(module: &mut Module, b: &Builder, options: &Options) {
    let Stage::Compute { size } = module.stage else { return };
    let threads: u32 = size.iter().product();
    if threads > module.lanes || threads <= options.host.subgroup_size {
        return;
    }
    let sites = BarrierSites::of(module);
    if !sites.barriers.is_empty() {
        insert(&mut module.entry, b, &sites);
    }
}

/// Which of [`KINDS`] of global access an instruction makes. A helper makes one kind at most.
fn kind(function: &Function, value: Value, of_helpers: &[Option<usize>]) -> Option<usize> {
    let inst = &function[value];
    match inst.op {
        Op::Invoke => of_helpers[inst.index()],
        op if inst.space() == Some(Space::Global) => KINDS.iter().position(|&kind| kind == op),
        _ => None,
    }
}

/// Positions in the body, in order.
#[derive(Default)]
struct BarrierSites {
    /// A barrier goes before each.
    barriers: Vec<usize>,
    /// The `if`s that are closed around one.
    splits: Vec<usize>,
}

impl BarrierSites {
    fn of(module: &Module) -> Self {
        let mut of_helpers = Vec::new();
        for helper in &module.helpers {
            of_helpers.push(helper.body().iter().filter_map(|&value| kind(helper, value, &of_helpers)).max());
        }
        let function = &module.entry;
        let body = module.entry.body();
        let uniformity =
            function.ops().contains(Op::Loop).then(|| Uniformity::of(function, &Regions::of(function), module.lanes));
        let parts = |position: usize| uniformity.as_ref().is_some_and(|found| found.diverges(body[position]));
        // Where each kind of access was last made, if no barrier has followed.
        let mut last = [None; KINDS.len()];
        let mut sites = Self::default();
        let mut open = Vec::<usize>::new();
        let mut has_returned = false;
        for (position, &value) in body.iter().enumerate() {
            let op = function[value].op;
            let made = match op {
                Op::Loop => &body[position..function.partner(value)],
                _ => &body[position..=position],
            };
            let kinds =
                made.iter().filter_map(|&value| kind(function, value, &of_helpers)).fold(0, |all, n| all | 1 << n);
            let rivals = (0..KINDS.len()).filter(|n| kinds & !(1 << n) != 0);
            if let Some(rival) = rivals.filter_map(|n| last[n]).max() {
                let outer = open.iter().rposition(|&opener| function[body[opener]].op == Op::Loop).map_or(0, |n| n + 1);
                let (around, ifs) = open.split_at(outer);
                if around.is_empty() || !(has_returned || around.iter().any(|&opener| parts(opener))) {
                    let (split, whole) = ifs.split_at(ifs.partition_point(|&opener| opener < rival));
                    sites.barriers.push(whole.first().copied().unwrap_or(position));
                    sites.splits.extend(split);
                    last = [None; KINDS.len()];
                }
            }
            // What a loop does counts at its start too, since an earlier iteration has done it.
            for n in (0..KINDS.len()).filter(|n| kinds >> n & 1 == 1) {
                last[n] = Some(position);
            }
            match op {
                Op::If | Op::Loop => open.push(position),
                Op::EndIf | Op::EndLoop => _ = open.pop(),
                Op::Return => has_returned = true,
                _ => {}
            }
        }
        sites.splits.sort_unstable();
        sites.splits.dedup();
        sites
    }

    /// The values of split `if`s that are used after one of those is closed, which their conditions always are.
    fn carried(&self, function: &Function) -> Vec<Value> {
        let body = function.body();
        let uses = Uses::of(function);
        let conditions: Vec<Value> = self.splits.iter().map(|&position| function[body[position]].arg(0)).collect();
        let mut closings = self.barriers.clone();
        closings.extend(self.splits.iter().map(|&position| function.join(body[position]) + 1));
        closings.sort_unstable();
        let mut carried = Vec::new();
        let mut end = 0;
        for (position, &value) in body.iter().enumerate() {
            if self.splits.binary_search(&position).is_ok() {
                end = function.join(value).max(end);
            }
            let closing = closings.get(closings.partition_point(|&closing| closing <= position));
            let outlives_closing = closing.is_some_and(|&closing| uses.reaches(value, closing));
            if position < end && (outlives_closing || conditions.contains(&value)) {
                carried.push(value);
            }
        }
        carried
    }
}

/// An open `if` that barriers split.
struct Split {
    opener: Value,
    in_else: bool,
    phis: Variable,
}

fn insert(function: &mut Function, b: &Builder, sites: &BarrierSites) {
    let mut r = Rewriter::new(function, b);
    r.route_through_variables(&sites.carried(function));
    let phi_count = |&position: &usize| function.phis(function.join(function.body()[position])).len();
    let phis: Vec<Variable> = sites.splits.iter().map(|position| b.variables(phi_count(position))).collect();
    let old = r.old;
    let mut open = Vec::<Split>::new();
    let mut loops = vec![0];
    for (position, &value) in old.body().iter().enumerate() {
        b.at(old[value].offset);
        if sites.barriers.binary_search(&position).is_ok() {
            let around = &open[loops.last().copied().unwrap_or(0)..];
            for _ in around {
                b.end_if();
            }
            b.barrier();
            for split in around {
                b.begin_if(r.arg(split.opener, 0));
                if split.in_else {
                    b.begin_else();
                }
            }
        }
        let ends_arm = |split: &&mut Split| [old.partner(split.opener), old.join(split.opener)].contains(&position);
        if let Ok(index) = sites.splits.binary_search(&position) {
            open.push(Split { opener: value, in_else: false, phis: phis[index] });
            b.begin_if(r.arg(value, 0));
        } else if let Some(split) = open.last_mut().filter(ends_arm) {
            let edge = old.edge(value);
            let phis = split.phis;
            for (index, &phi) in (0..).zip(edge.phis) {
                b.set(phis.nth(index), r.arg(phi, edge.number));
            }
            if std::mem::replace(&mut split.in_else, true) {
                b.end_if();
                open.pop();
                for (index, &phi) in (0..).zip(edge.phis) {
                    r.rebind(phi, b.get(phis.nth(index), old.ty(phi)));
                }
            } else {
                b.begin_else();
            }
        } else {
            r.step(value);
        }
        match old[value].op {
            Op::Loop => loops.push(open.len()),
            Op::EndLoop => _ = loops.pop(),
            _ => {}
        }
    }
    b.finish(function);
}
