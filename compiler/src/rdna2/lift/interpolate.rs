//! A pixel program's inputs.
//!
//! The hardware starts a pixel with pairs of barycentric weights `i` and `j`, and the program interpolates in two
//! steps:
//!
//! ```text
//! v_interp_p1_f32 v2, v0, attr0.x     // v2 = p0 + i * (p1 - p0)
//! v_interp_p2_f32 v2, v1, attr0.x     // v2 += j * (p2 - p0)
//! ```
//!
//! Where both steps take one of those pairs, or a point displaced from it, the host's own interpolation does the same.
//! Otherwise the whole program reads the triangle's vertices and the weights, which fewer hosts can supply.
//!
//! Which pair a step takes may be hidden behind phis until the function is simplified. So the lifter guesses,
//! [`Interpolants::check_guesses`] checks the guess afterwards, and a wrong one changes the [`Choice`] for another lift.

use std::cell::Cell;

use rustc_hash::FxHashMap;
use shaderlift_ir::analysis::common_origin;
use shaderlift_ir::{Builder, Function, Immediate, Interpolation, Module, Op, OpSet, Slot, System, Type, Value};

use super::Lifter;
use super::displaced::interpolate_at;
use super::integer::{ANCILLARY_LAYER_START, ANCILLARY_SAMPLE_START};
use crate::rdna2::decode::{Instruction, Operand, V0};
use crate::rdna2::setup::registers::{MAX_PIXEL_INPUTS, PsInputCntl};
use crate::rdna2::table::InterpolationStep;
use crate::{Abi, Error};

/// Where in the pixel a pair of weights is taken.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Location {
    Sample,
    Centre,
    Centroid,
}

/// Names one of the pairs of weights that a pixel can start with.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Weights(Interpolation, Location);

/// A value that a pixel program can start with in its VGPRs.
#[derive(Clone, Copy)]
enum StartValue {
    Weights(Weights),
    /// Both weights divided by w, and 1/w.
    PullModel,
    LineStipple,
    Position(u8),
    W,
    FrontFace,
    /// The sample's number and the layer.
    Ancillary,
    SampleCoverage,
    /// The pixel's x and y, as two halves of a word.
    FixedPosition,
}

/// The values by their bits in SPI_PS_INPUT_ADDR. Those that are present take consecutive registers, in this order.
const START_VALUES: [(u32, StartValue); 16] = {
    use Interpolation::{Linear, Perspective};
    [
        (0, StartValue::Weights(Weights(Perspective, Location::Sample))),
        (1, StartValue::Weights(Weights(Perspective, Location::Centre))),
        (2, StartValue::Weights(Weights(Perspective, Location::Centroid))),
        (3, StartValue::PullModel),
        (4, StartValue::Weights(Weights(Linear, Location::Sample))),
        (5, StartValue::Weights(Weights(Linear, Location::Centre))),
        (6, StartValue::Weights(Weights(Linear, Location::Centroid))),
        (7, StartValue::LineStipple),
        (8, StartValue::Position(0)),
        (9, StartValue::Position(1)),
        (10, StartValue::Position(2)),
        (11, StartValue::W),
        (12, StartValue::FrontFace),
        (13, StartValue::Ancillary),
        (14, StartValue::SampleCoverage),
        (15, StartValue::FixedPosition),
    ]
};

/// What earlier lifts of this program have found out.
#[derive(Default)]
pub struct Choice {
    /// The weights of each second step whose guess was wrong, by its offset.
    weights: FxHashMap<u32, Weights>,
    /// Whether the program interpolates by itself, from the triangle's vertices.
    pub reads_vertices: bool,
}

/// A pair of weights that the pixel starts with.
struct StartPair {
    weights: Weights,
    i: Value,
    j: Value,
}

#[derive(Clone, Copy)]
struct FirstStep {
    slot: u8,
    i: Value,
    /// The lane's bit of EXEC at that time.
    exec: Value,
}

/// A second step that was left to the host, on a guess about its weights.
struct GuessedStep {
    offset: u32,
    slot: u8,
    weights: Weights,
    j: Value,
    /// What the step adds to, which should be the result of a first step.
    partial_sum: Value,
}

/// What one lift has seen of the program's interpolation.
#[derive(Default)]
pub struct Interpolants {
    pairs: Vec<StartPair>,
    /// The first steps, by their results.
    first_steps: FxHashMap<Value, FirstStep>,
    guessed_steps: Vec<GuessedStep>,
    locations: [Option<Interpolation>; MAX_PIXEL_INPUTS],
    /// Whether some location is interpolated in two ways, which a host cannot do.
    has_conflict: bool,
}

/// Returns the one origin of `value`, if it has just one and that one is wanted.
fn origin(function: &Function, value: Value, is_wanted: impl Fn(Value) -> bool) -> Option<Value> {
    common_origin(function, value, |origin| is_wanted(origin).then_some(origin))
}

pub(super) fn read_input(b: &Builder, op: Op, slot: u8, operands: &[Value]) -> Value {
    b.inst(op, Type::F32, Immediate::Slot(Slot::Generic(slot)), operands)
}

/// Returns the host's interpolation of an input.
fn host_input(b: &Builder, slot: u8, Weights(_, location): Weights) -> Value {
    match location {
        Location::Sample => read_input(b, Op::InputAtSample, slot, &[b.system(System::SampleId)]),
        Location::Centre => read_input(b, Op::Input, slot, &[]),
        Location::Centroid => read_input(b, Op::InputAtCentroid, slot, &[]),
    }
}

impl Interpolants {
    fn declare(&mut self, slot: u8, mode: Interpolation) {
        let declared = &mut self.locations[usize::from(slot / 4)];
        self.has_conflict |= declared.is_some_and(|earlier| earlier != mode);
        *declared = Some(mode);
    }

    /// Returns the pair from which `value` comes, as the weight that `member` picks.
    fn pair_of(&self, function: &Function, value: Value, member: fn(&StartPair) -> Value) -> Option<Weights> {
        let find = |value: Value| self.pairs.iter().find(|pair| member(pair) == value);
        let weight = origin(function, value, |value| find(value).is_some())?;
        Some(find(weight)?.weights)
    }

    /// Returns the weights that both steps of an interpolation really take, if they take one pair.
    fn actual_weights(&self, function: &Function, step: &GuessedStep) -> Option<Weights> {
        let first_result = origin(function, step.partial_sum, |value| self.first_steps.contains_key(&value))?;
        let first = self.first_steps[&first_result];
        let of_i = self.pair_of(function, first.i, |pair| pair.i)?;
        let of_j = self.pair_of(function, step.j, |pair| pair.j)?;
        (first.slot == step.slot && of_i == of_j).then_some(of_j)
    }

    /// Checks the lift's guesses, and declares the inputs. Returns false if `choice` had to change instead.
    pub fn check_guesses(&self, module: &mut Module, choice: &mut Choice) -> bool {
        let count = self.locations.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        module.interpolation = self.locations[..count].iter().map(|mode| mode.unwrap_or_default()).collect();
        if choice.reads_vertices {
            return true;
        }
        let mut guesses_hold = true;
        for step in &self.guessed_steps {
            match self.actual_weights(&module.entry, step) {
                Some(weights) if weights == step.weights => continue,
                // Each guess is corrected only once, so that the lifts come to an end.
                Some(weights) if !choice.weights.contains_key(&step.offset) => {
                    choice.weights.insert(step.offset, weights);
                }
                _ => choice.reads_vertices = true,
            }
            guesses_hold = false;
        }
        if guesses_hold && self.has_conflict {
            choice.reads_vertices = true;
            return false;
        }
        guesses_hold
    }

    /// Returns whether the starting weights at a sample or at the centroid are read as numbers.
    pub fn reads_displaced_weights(&self, function: &Function) -> bool {
        let is_displaced = |&value: &Value| {
            let mut displaced = self.pairs.iter().filter(|pair| !matches!(pair.weights, Weights(_, Location::Centre)));
            displaced.any(|pair| pair.i == value || pair.j == value)
        };
        function.ops().meets(OpSet::of(&[Op::Barycentric, Op::LinearBarycentric]))
            && function.body().iter().any(is_displaced)
    }

    /// Builds a second step as the host's own interpolation.
    fn interpolate_on_host(
        &mut self,
        b: &Builder,
        choice: &Choice,
        offset: u32,
        slot: u8,
        j: Value,
        partial_sum: Value,
    ) -> Value {
        let (value, weights) = match self.interpolate_at_known_weights(b, slot, j, partial_sum) {
            Some(found) => found,
            None => {
                let likely_pair = self.pairs.iter().find(|pair| pair.j == j).or(self.pairs.first());
                let guess =
                    likely_pair.map_or(Weights(Interpolation::Perspective, Location::Centre), |pair| pair.weights);
                let weights = choice.weights.get(&offset).copied().unwrap_or(guess);
                if b.is_reachable() {
                    self.guessed_steps.push(GuessedStep { offset, slot, weights, j, partial_sum });
                }
                (host_input(b, slot, weights), weights)
            }
        };
        let Weights(mode, _) = weights;
        self.declare(slot, mode);
        value
    }

    /// Returns the input and the pair that it is based on, if it is plain now how the weights come from such pairs.
    fn interpolate_at_known_weights(
        &self,
        b: &Builder,
        slot: u8,
        j: Value,
        partial_sum: Value,
    ) -> Option<(Value, Weights)> {
        let first = self.first_steps.get(&partial_sum).filter(|first| first.slot == slot)?;
        let first_met = Cell::new(None);
        let at_start_pair = |[i, j]: [Value; 2]| {
            let weights @ Weights(mode, _) = self.pairs.iter().find(|pair| pair.i == i && pair.j == j)?.weights;
            let earliest @ Weights(earliest_mode, _) = first_met.get().unwrap_or(weights);
            first_met.set(Some(earliest));
            // A location has one mode, so the first pair that is met rules out those of the other.
            if mode == earliest_mode { Some(host_input(b, slot, weights)) } else { None }
        };
        let value = interpolate_at(b, [first.i, j], &at_start_pair)?;
        Some((value, first_met.get()?))
    }
}

impl Choice {
    /// Returns false if the function reads an input at a vertex although the host interpolates, and changes the choice.
    ///
    /// A location cannot be read in both ways.
    pub fn fits(&mut self, function: &Function) -> bool {
        if self.reads_vertices || !function.ops().contains(Op::InputOfVertex) {
            return true;
        }
        self.reads_vertices = true;
        false
    }
}

impl Lifter<'_> {
    /// Sets the VGPRs that a pixel program starts with.
    pub(super) fn start_pixel(&self) {
        let b = self.b;
        let registers = &self.setup.registers;
        let present = registers.ps_input_addr.or(registers.ps_input_ena).unwrap_or(0);
        let coordinate = |axis: u8| b.system(System::FragCoord(axis));
        let inverse_w = || coordinate(3);
        let weight = |op: Op, vertex: u8| b.inst(op, Type::F32, Immediate::Index(vertex), &[]);
        let mut next = V0;
        let mut push = |value: Value| {
            self.set_vector(next, value);
            next += 1;
        };
        for (_, value) in START_VALUES.into_iter().filter(|(bit, _)| present & 1 << bit != 0) {
            match value {
                StartValue::Weights(weights @ Weights(mode, _)) => {
                    let op = if mode == Interpolation::Perspective { Op::Barycentric } else { Op::LinearBarycentric };
                    // The addition makes each pair a value of its own, by which its users are known.
                    let [i, j] = [1, 2].map(|vertex| b.fadd(weight(op, vertex), 0.0));
                    self.notes.borrow_mut().interpolants.pairs.push(StartPair { weights, i, j });
                    push(i);
                    push(j);
                }
                StartValue::PullModel => {
                    for vertex in [1, 2] {
                        push(b.fmul(weight(Op::Barycentric, vertex), inverse_w()));
                    }
                    push(inverse_w());
                }
                StartValue::LineStipple => push(b.i32(0)),
                StartValue::Position(axis) => push(coordinate(axis)),
                StartValue::W => push(b.frcp(inverse_w())),
                StartValue::FrontFace => push(self.front_face()),
                StartValue::Ancillary => {
                    let sample = b.shl(b.system(System::SampleId), ANCILLARY_SAMPLE_START as u32);
                    let layer = b.shl(b.input(Slot::Layer, Type::I32, None), ANCILLARY_LAYER_START as u32);
                    let ancillary = b.or(sample, layer);
                    self.ancillary.set(Some(ancillary));
                    push(ancillary);
                }
                StartValue::SampleCoverage => push(b.system(System::SampleMask)),
                StartValue::FixedPosition => {
                    let whole = |axis: u8| b.inst(Op::FToU, Type::I32, Immediate::None, &[coordinate(axis)]);
                    push(b.or(whole(0), b.shl(whole(1), 16)));
                }
            }
        }
        if self.survey.sees_helpers {
            self.coverage.set(Some(b.and(self.is_launched(), b.not(b.is_helper()))));
        }
    }

    /// SPI_BARYC_CNTL chooses between a sign and a boolean. Without it, 1.0 or 0 passes the usual test of either.
    fn front_face(&self) -> Value {
        let one = 1f32.to_bits();
        let signs = (one, (-1f32).to_bits());
        let (front, back) = match self.setup.registers.baryc_cntl {
            Some(control) if control.front_face_all_bits() => (u32::MAX, 0),
            Some(_) => signs,
            None if self.setup.program.launch.abi == Some(Abi::Agc) => signs,
            None => (one, 0),
        };
        self.b.select(self.b.system(System::FrontFacing), front, back)
    }

    /// Returns an input's value if it is the same all over the primitive.
    fn constant_input(&self, notes: &mut Interpolants, control: PsInputCntl, slot: u8) -> Option<Value> {
        let b = self.b;
        let is_w = slot % 4 == 3;
        match (control.use_default(), control.flat_shade()) {
            (true, false) => {
                Some(b.float(Type::F32, if is_w { control.default_w() } else { control.default_xyz() }.into()))
            }
            (false, true) if self.setup.primitive_id_word == Some(slot) => {
                Some(b.cast(b.system(System::PrimitiveId), Type::F32))
            }
            (false, true) if self.choices.interpolation.reads_vertices => {
                Some(read_input(b, Op::InputOfVertex, slot, &[b.i32(0)]))
            }
            (false, true) => {
                notes.declare(slot, Interpolation::Flat);
                Some(read_input(b, Op::Input, slot, &[]))
            }
            _ => None,
        }
    }

    /// Returns the control register and the word of the input that an instruction reads, or refuses it.
    pub(super) fn interpolated_input(&self, inst: &Instruction) -> Option<(PsInputCntl, u8)> {
        let (_, _, attribute, channel) = inst.interpolation();
        if !self.setup.is_pixel() || attribute as usize >= MAX_PIXEL_INPUTS {
            self.refuse(Error::invalid("the program has no such input"));
            return None;
        }
        if inst.clamp || (inst.omod | inst.abs | inst.neg) != 0 {
            self.refuse(Error::unsupported("a modifier on an interpolation is not supported"));
            return None;
        }
        let stated = self.setup.semantics.input_control(attribute);
        let control =
            stated.or(self.setup.registers.ps_input_cntl[attribute as usize]).unwrap_or(PsInputCntl(attribute));
        Some((control, (4 * control.offset() + channel) as u8))
    }

    pub(super) fn interpolate(&self, inst: &Instruction, step: InterpolationStep) {
        let b = self.b;
        let (dst, source, ..) = inst.interpolation();
        let Some((control, slot)) = self.interpolated_input(inst) else { return };
        let choice = &self.choices.interpolation;
        let notes = &mut self.notes.borrow_mut().interpolants;
        let constant = self.constant_input(notes, control, slot);

        let float = |register: Operand| b.cast(self.read_active(register, Type::F32), Type::F32);
        let at_vertex = |vertex: u32| read_input(b, Op::InputOfVertex, slot, &[b.i32(vertex)]);
        // An input that is flat and yet not constant is passed through: its vertices' values are no differences.
        let edge = |vertex: u32| {
            if control.flat_shade() { at_vertex(vertex) } else { b.fsub(at_vertex(vertex), at_vertex(0)) }
        };
        let value = match (step, constant) {
            (InterpolationStep::Move, _) => match (moved_vertex(source), constant) {
                (0, Some(constant)) => constant,
                (0, None) => at_vertex(0),
                (_, Some(_)) => b.float(Type::F32, 0.0),
                (vertex, None) => edge(vertex),
            },
            (InterpolationStep::First, Some(constant)) => constant,
            (InterpolationStep::Second, Some(_)) => float(dst),
            (InterpolationStep::First, None) => {
                let sum = b.fma(float(source), edge(1), at_vertex(0));
                notes.first_steps.insert(sum, FirstStep { slot, i: float(source), exec: self.exec() });
                sum
            }
            (InterpolationStep::Second, None) if choice.reads_vertices => b.fma(float(source), edge(2), float(dst)),
            (InterpolationStep::Second, None) => {
                notes.interpolate_on_host(b, choice, inst.offset, slot, float(source), float(dst))
            }
        };
        // A first step that is there even in the lanes that did not run it overwrote nothing, so those lanes are free to hold
        // the second. And no first step may outlive a second that the host does.
        let first_step = || notes.first_steps.get(&self.read_all_lanes(dst, Type::F32));
        let replaces_first_step = step == InterpolationStep::Second
            && first_step().is_some_and(|first| first.exec == self.exec() || !choice.reads_vertices);
        self.set_vector_where(dst, value, if replaces_first_step { b.bool(true) } else { self.exec() });
    }
}

/// Returns the vertex whose parameter `v_interp_mov_f32` reads. Its source field names P10, P20 or P0.
fn moved_vertex(source: Operand) -> u32 {
    match source % 4 {
        0 => 1,
        2 => 0,
        _ => 2,
    }
}
