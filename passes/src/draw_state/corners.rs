//! Emulates barycentrics, for a host whose fragment shaders cannot see their triangle.
//!
//! The vertex shader hands over what the fragment shader lacks, in locations that it does not otherwise read:
//!
//! | the fragment shader reads | each vertex writes | and the location is |
//! | --- | --- | --- |
//! | its weights | 1 for its own corner of the triangle, and 0 for the other two | interpolated |
//! | an input at one corner | that corner's output | flat |
//!
//! The weights are then exact by the definition of interpolation. A vertex learns the outputs of the other two corners
//! by running the whole shader for them too, so it fetches its attributes itself.
//!
//! So does an evaluation shader that is drawn as a list of vertices, and the replay of a stored mesh.
//!
//! A vertex's corner follows from its number, so the host must draw a list of triangles without indices. Both stages
//! list each location as the assumption `corner_location`, by which a host pairs them.

use shaderlift_host::reflection::{Assumption, AssumptionKind, Features};
use shaderlift_ir::analysis::Regions;
use shaderlift_ir::{
    Builder, Function, Immediate, Inst, Interpolation, Module, Op, OpSet, Rewriter, Slot, Space, Stage, System, Type,
    Value, rewrite, splice,
};

use crate::staged::Point;
use crate::support::epilogue::{TrackedOutputs, append_epilogue, slots_in_row, slots_of};
use crate::support::words::divide;
use crate::{Error, Host, HostCaps, Options};

const LOCATIONS: u8 = 32;
const CORNERS: u8 = 3;
const WEIGHTS: u8 = Assumption::WEIGHTS as u8;
const LINEAR_WEIGHTS: u8 = Assumption::LINEAR_WEIGHTS as u8;
const TRIANGLE_READS: OpSet = OpSet::of(&[Op::Barycentric, Op::LinearBarycentric, Op::InputOfVertex]);

/// Whether any fact says where a corner's value lies. A host that has all that this stands in for ignores such facts.
pub(crate) fn is_asked(options: &Options, host: &Host) -> bool {
    let is_in_range = |fact: &Assumption| fact.subject <= Assumption::LINEAR_WEIGHTS && fact.value < LOCATIONS.into();
    let has_fact =
        options.game.facts.iter().any(|fact| fact.kind == AssumptionKind::CornerLocation && is_in_range(fact));
    has_fact && !host.ask(has_corner_inputs)
}

fn has_corner_inputs(host: &HostCaps) -> bool {
    host.features.contains(Features::BARYCENTRICS) && host.corner_inputs
}

/// Each subject that the facts give a location, with that location.
pub(crate) fn given_locations(options: &Options) -> Vec<(u8, u8)> {
    (0..=LINEAR_WEIGHTS).filter_map(|subject| Some((subject, given_location(options, subject)?))).collect()
}

/// Whether the module is drawn as a list of vertices that it can tell by their numbers.
pub(super) fn can_stand_in(module: &Module, options: &Options, host: &Host) -> bool {
    match module.stage {
        Stage::Vertex => true,
        Stage::TessEval(_) => !options.is_on(AssumptionKind::AsKernel) && !host.ask(|host| host.tessellates),
        _ => false,
    }
}

fn given_location(options: &Options, subject: u8) -> Option<u8> {
    let location = options.fact(AssumptionKind::CornerLocation, subject.into())?;
    u8::try_from(location).ok().filter(|&location| location < LOCATIONS)
}

/// Makes a fragment shader take its weights and its corners' inputs from the vertex shader, if the host lacks them or
/// a fact asks for that. A shader with too few spare locations is left as it is.
pub fn read_corners(module: &mut Module, b: &Builder, options: &Options, host: &Host) {
    if !module.entry.ops().meets(TRIANGLE_READS) {
        return;
    }
    // Metal also gives a function only one kind of weights.
    let uses = |op: Op| module.entry.ops().contains(op);
    let is_native = match uses(Op::InputOfVertex) || (uses(Op::Barycentric) && uses(Op::LinearBarycentric)) {
        true => host.ask(has_corner_inputs),
        false => host.ask(|host| host.features.contains(Features::BARYCENTRICS)),
    };
    if is_native && !is_asked(options, host) {
        return;
    }
    let function = &module.entry;
    let is_site = |&value: &Value| !subjects_of(function, &function[value]).is_empty();
    let sites: Vec<Value> = function.body().iter().copied().filter(is_site).collect();
    let mut subjects: Vec<u8> = sites.iter().flat_map(|&site| subjects_of(function, &function[site])).collect();
    subjects.sort_unstable();
    subjects.dedup();
    let Some(located) = locate(module, options, &subjects) else { return };

    let read = |subject: u8, component: u8| match located.iter().find(|(own, _)| *own == subject) {
        Some((_, location)) => b.input(Slot::Generic(4 * location + component), Type::F32, None),
        None => b.undef(Type::F32),
    };
    splice(&mut module.entry, b, &sites, |old| {
        let inst = b.def(old);
        match (inst.op, inst.slot()) {
            (Op::InputOfVertex, Some(Slot::Generic(word))) => {
                let at_corner = |corner: u8| read(LOCATIONS * corner + word / 4, word % 4);
                let is_at = |corner: u32| b.ieq(inst.arg(0), corner);
                b.select(is_at(0), at_corner(0), b.select(is_at(1), at_corner(1), at_corner(2)))
            }
            (Op::Barycentric, _) => read(WEIGHTS, inst.index() as u8),
            _ => read(LINEAR_WEIGHTS, inst.index() as u8),
        }
    });
    module.interpolation.resize(LOCATIONS.into(), Interpolation::default());
    for &(subject, location) in &located {
        module.interpolation[usize::from(location)] = match subject {
            WEIGHTS => Interpolation::Perspective,
            LINEAR_WEIGHTS => Interpolation::Linear,
            _ => Interpolation::Flat,
        };
    }
    module.corner_locations = located;
}

/// The subjects of `corner_location` that an instruction may read.
fn subjects_of(function: &Function, inst: &Inst) -> Vec<u8> {
    match (inst.op, inst.slot()) {
        (Op::Barycentric, _) => vec![WEIGHTS],
        (Op::LinearBarycentric, _) => vec![LINEAR_WEIGHTS],
        (Op::InputOfVertex, Some(Slot::Generic(word))) => {
            let known = function.constant(inst.arg(0));
            let corners = (0..CORNERS).filter(|&corner| known.is_none_or(|known| known == corner.into()));
            corners.map(|corner| LOCATIONS * corner + word / 4).collect()
        }
        _ => Vec::new(),
    }
}

/// Pairs each subject with the location that a fact gives, or else with the lowest that is spare.
fn locate(module: &Module, options: &Options, subjects: &[u8]) -> Option<Vec<(u8, u8)>> {
    let mut is_used = [false; LOCATIONS as usize];
    for function in module.functions() {
        for inst in function.body().iter().map(|&value| &function[value]) {
            if let Some(Slot::Generic(word)) = inst.slot().filter(|_| inst.op != Op::InputOfVertex) {
                is_used[usize::from(word / 4)] = true;
            }
        }
    }
    // A fact that names a location which is in use counts as none.
    let mut take = |location: &u8| !std::mem::replace(&mut is_used[usize::from(*location)], true);
    let given: Vec<Option<u8>> = subjects.iter().map(|&it| given_location(options, it).filter(&mut take)).collect();
    let mut spare = (0..LOCATIONS).filter(take);
    subjects.iter().zip(given).map(|(&subject, given)| Some((subject, given.or_else(|| spare.next())?))).collect()
}

/// Makes a shader write its `corner_locations`, in place of its own outputs at those locations.
///
/// A vertex shader must fetch its attributes already.
pub(crate) fn write_corners(module: &mut Module, b: &Builder) -> Result<(), Error> {
    if let Stage::TessEval(mode) = module.stage {
        // The three corners share their patch, so only their places in it follow the vertex's number.
        rewrite(&mut module.entry, b, |r, value| match r.old[value].immediate {
            Immediate::System(System::TessCoord(axis)) => {
                Some(Point::read(b, b.system(System::VertexIndex)).coordinate(b, mode.domain, axis))
            }
            _ => None,
        });
    }
    let located = module.corner_locations.clone();
    let own_corner = divide(b, b.isub(b.system(System::VertexIndex), b.system(System::BaseVertex)), 3u32).1;
    let writer = CornerWriter { b, located: &located, own_corner };
    if writer.corner_words().next().is_some() {
        check_repeatable(module)?;
        writer.run_for_each_corner(&mut module.entry);
    } else {
        let drop_replaced = |r: &Rewriter, value: Value| {
            let is_dropped = r.old[value].op == Op::Output && writer.replaces(r.old[value].slot()?);
            is_dropped.then(|| b.undef(Type::Void))
        };
        append_epilogue(&mut module.entry, b, None, drop_replaced, || writer.write_weights());
    }
    Ok(())
}

/// Fails unless running the shader again for another vertex changes nothing but its outputs.
fn check_repeatable(module: &Module) -> Result<(), Error> {
    let refuse = |inst: &Inst, what: &str| {
        let reason = format!("the host lacks barycentrics, and a vertex shader that {what} cannot stand in for them");
        Err(Error::host_lacks(reason).at(inst.offset))
    };
    for function in module.functions() {
        for inst in function.body().iter().map(|&value| &function[value]) {
            let writes = matches!(inst.op, Op::Store | Op::Atomic | Op::ImageStore | Op::ImageAtomic);
            if writes && inst.space() != Some(Space::Local) {
                return refuse(inst, "writes memory");
            }
        }
    }
    let regions = Regions::of(&module.entry);
    match module.entry.values_of(Op::Return).find(|&exit| regions.innermost_loop(exit).is_some()) {
        Some(exit) => refuse(&module.entry[exit], "ends inside a loop"),
        None => Ok(()),
    }
}

struct CornerWriter<'a> {
    b: &'a Builder,
    /// Each subject, with its location.
    located: &'a [(u8, u8)],
    /// Which corner of its triangle this invocation's vertex is.
    own_corner: Value,
}

impl CornerWriter<'_> {
    fn replaces(&self, slot: Slot) -> bool {
        matches!(slot, Slot::Generic(word) if self.located.iter().any(|&(_, location)| location == word / 4))
    }

    /// Each word that is handed over from a corner: that corner, its output, and the output that carries it.
    fn corner_words(&self) -> impl Iterator<Item = (u32, Slot, Slot)> {
        self.located.iter().filter(|(subject, _)| *subject < WEIGHTS).flat_map(|&(subject, location)| {
            let sources = slots_in_row((subject % LOCATIONS).into(), false);
            let words = sources.zip(slots_in_row(location.into(), false));
            words.map(move |(source, carrier)| ((subject / LOCATIONS).into(), source, carrier))
        })
    }

    fn write_weights(&self) {
        let b = self.b;
        for &(_, location) in self.located.iter().filter(|(subject, _)| *subject >= WEIGHTS) {
            for corner in 0..CORNERS {
                let weight = b.select(b.ieq(self.own_corner, u32::from(corner)), b.float(Type::F32, 1.0), 0.0);
                b.output(Slot::Generic(4 * location + corner), weight);
            }
        }
    }

    /// Puts the shader in a loop over the three corners. The vertex's own comes last, so its outputs are those left.
    fn run_for_each_corner(&self, function: &mut Function) {
        let b = self.b;
        let after = |corner: Value| b.select(b.ieq(corner, 2), 0, b.iadd(corner, 1));
        let first_vertex = b.isub(b.system(System::VertexIndex), self.own_corner);
        let mut carriers: Vec<Slot> = self.corner_words().map(|(_, _, carrier)| carrier).collect();
        carriers.sort_unstable();
        carriers.dedup();
        let carried = TrackedOutputs::new(b, carriers);
        let next_corner = b.variables(1);
        b.set(next_corner, after(self.own_corner));

        b.begin_loop();
        let corner = b.get(next_corner, Type::I32);
        let outputs = TrackedOutputs::new(b, slots_of(function, Op::Output));
        let run_as_corner = |r: &Rewriter, value: Value| match r.old[value].immediate {
            Immediate::System(System::VertexIndex) => Some(b.iadd(first_vertex, corner)),
            _ => outputs.take(r, value),
        };
        append_epilogue(function, b, None, run_as_corner, || {
            for (wanted, source, carrier) in self.corner_words() {
                let bits = outputs.get(source, Type::I32);
                carried.set(carrier, b.select(b.ieq(corner, wanted), bits, carried.get(carrier, Type::I32)));
            }
            b.break_when(b.ieq(corner, self.own_corner));
            b.set(next_corner, after(corner));
            b.end_loop();

            for &slot in outputs.slots.iter().filter(|&&slot| !self.replaces(slot)) {
                b.output(slot, outputs.get_any(slot));
            }
            for &slot in &carried.slots {
                b.output(slot, carried.get_any(slot));
            }
            self.write_weights();
        });
    }
}
