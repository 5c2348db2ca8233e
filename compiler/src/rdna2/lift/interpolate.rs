//! A pixel program's inputs.
//!
//! The hardware hands a pixel its barycentric weights, and the program interpolates in two steps. Where both steps
//! take weights from the launch, or moved from there, the host's own interpolation does the same. Otherwise the whole program
//! reads the triangle's vertices and the weights, which fewer hosts can give.

use std::cell::Cell;

use rustc_hash::FxHashMap;
use shaderlift_ir::analysis::common_origin;
use shaderlift_ir::{Function, Immediate, Interpolation, Module, Op, OpSet, Slot, Stage, System, Type, Value};

use super::Lifter;
use super::displaced::interpolate_at;
use crate::rdna2::decode::{EXEC, Instruction, Operand, V0};
use crate::rdna2::setup::registers::PsInputCntl;
use crate::rdna2::table::InterpolationStep;
use crate::{Abi, Error};

/// The bits of SPI_PS_INPUT_ADDR that are a pair of weights: three with perspective, then three without.
const WEIGHTS: [u32; 6] = [0, 1, 2, 4, 5, 6];
const PULL_MODEL: u32 = 3;

fn mode_of(weights: u32) -> Interpolation {
    if weights < PULL_MODEL { Interpolation::Perspective } else { Interpolation::Linear }
}

#[derive(Default)]
pub struct Choice {
    /// The weights of the second steps that took other ones than they seemed to, by offset.
    weights: FxHashMap<u32, u32>,
    reads_vertices: bool,
}

/// A second step that was left to the host.
struct Interpolated {
    offset: u32,
    slot: u8,
    weights: u32,
    j: Value,
    sum: Value,
}

#[derive(Default)]
pub struct Interpolants {
    /// The launch's weights: the bit of each pair, then i and j.
    pairs: Vec<(u32, [Value; 2])>,
    /// The results of first steps, each with its slot and its i.
    first_steps: FxHashMap<Value, (u8, Value)>,
    second_steps: Vec<Interpolated>,
    locations: [Option<Interpolation>; 32],
    has_conflict: bool,
}

/// The one origin of `value`, if it has just one and that `is_wanted`.
fn origin(function: &Function, value: Value, is_wanted: impl Fn(Value) -> bool) -> Option<Value> {
    common_origin(function, value, |origin| is_wanted(origin).then_some(origin))
}

impl Interpolants {
    fn pair_of(&self, function: &Function, weight: Value, which: usize) -> Option<u32> {
        let pair = |value: Value| self.pairs.iter().find(|pair| pair.1[which] == value).map(|pair| pair.0);
        pair(origin(function, weight, |value| pair(value).is_some())?)
    }

    fn weights_of(&self, function: &Function, step: &Interpolated) -> Option<u32> {
        let (slot, i) = self.first_steps[&origin(function, step.sum, |value| self.first_steps.contains_key(&value))?];
        self.pair_of(function, step.j, 1)
            .filter(|&pair| slot == step.slot && self.pair_of(function, i, 0) == Some(pair))
    }

    /// Declares the inputs. Returns false if `choice` had to change instead.
    pub fn settle(&self, module: &mut Module, choice: &mut Choice) -> bool {
        let mut is_settled = true;
        if !choice.reads_vertices {
            for step in &self.second_steps {
                match self.weights_of(&module.entry, step) {
                    Some(weights) if weights == step.weights => continue,
                    Some(weights) if choice.weights.insert(step.offset, weights).is_none() => {}
                    _ => choice.reads_vertices = true,
                }
                is_settled = false;
            }
            choice.reads_vertices |= is_settled && self.has_conflict;
            is_settled &= !choice.reads_vertices;
        }
        let count = self.locations.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        module.interpolation = self.locations[..count].iter().map(|mode| mode.unwrap_or_default()).collect();
        is_settled
    }

    /// Whether the launch's weights at a sample or at the centroid are read as numbers.
    pub fn reads_displaced_weights(&self, function: &Function) -> bool {
        let is_displaced = |value: &Value| self.pairs.iter().any(|pair| pair.0 % 4 != 1 && pair.1.contains(value));
        function.ops().meets(OpSet::of(&[Op::Barycentric, Op::LinearBarycentric]))
            && function.body().iter().any(is_displaced)
    }
}

impl Choice {
    /// A location is interpolated by the host or read at its vertices, not both. Returns false if that changes the choice.
    pub fn fits(&mut self, function: &Function) -> bool {
        !function.ops().contains(Op::InputOfVertex) || std::mem::replace(&mut self.reads_vertices, true)
    }
}

impl Lifter<'_> {
    pub(super) fn start_pixel(&self) {
        let b = self.b;
        let registers = &self.setup.registers;
        let laid_out = registers.ps_input_addr.or(registers.ps_input_ena).unwrap_or(0);
        let coordinate = |axis: u8| b.system(System::FragCoord(axis));
        let mut next = V0;
        let mut push = |value: Value| {
            self.set_vector(next, value);
            next += 1;
        };
        let weight = |op: Op, vertex: u8| b.inst(op, Type::F32, Immediate::Index(vertex), &[]);
        for bit in (0..16).filter(|bit| laid_out >> bit & 1 == 1) {
            match bit {
                _ if WEIGHTS.contains(&bit) => {
                    // The addition makes each pair a value of its own, by which its users are known.
                    let op = if bit < PULL_MODEL { Op::Barycentric } else { Op::LinearBarycentric };
                    let pair = [1, 2].map(|vertex| b.fadd(weight(op, vertex), 0.0));
                    self.notes.borrow_mut().interpolants.pairs.push((bit, pair));
                    for part in pair {
                        push(part);
                    }
                }
                PULL_MODEL => {
                    for vertex in [1, 2] {
                        push(b.fmul(weight(Op::Barycentric, vertex), coordinate(3)));
                    }
                    push(coordinate(3));
                }
                7 => push(b.i32(0)),
                8..=10 => push(coordinate(bit as u8 - 8)),
                11 => push(b.frcp(coordinate(3))),
                12 => push(self.front_face()),
                13 => {
                    let ancillary =
                        b.or(b.shl(b.system(System::SampleId), 8), b.shl(b.input(Slot::Layer, Type::I32, None), 16));
                    self.ancillary.set(Some(ancillary));
                    push(ancillary);
                }
                14 => push(b.system(System::SampleMask)),
                _ => {
                    let whole = |axis: u8| b.inst(Op::FToU, Type::I32, Immediate::None, &[coordinate(axis)]);
                    push(b.or(whole(0), b.shl(whole(1), 16)));
                }
            }
        }
        if self.survey.sees_helpers {
            let is_covered = b.not(b.is_helper());
            self.coverage.set(Some(is_covered));
            self.set_mask(EXEC, is_covered);
        }
    }

    /// SPI_BARYC_CNTL chooses between a sign and a boolean. Without it, 1.0 or 0 passes the usual test of either.
    fn front_face(&self) -> Value {
        let is_boolean = self.setup.registers.baryc_cntl.map(|control| control.front_face_all_bits());
        let (front, back) = match is_boolean.or((self.setup.program.launch.abi == Some(Abi::Agc)).then_some(false)) {
            Some(true) => (1, 0),
            Some(false) => (1f32.to_bits(), (-1f32).to_bits()),
            None => (1f32.to_bits(), 0),
        };
        self.b.select(self.b.system(System::FrontFacing), front, back)
    }

    pub(super) fn interpolate(&self, i: &Instruction, step: InterpolationStep) {
        let b = self.b;
        let (dst, source, attribute, channel) = i.interpolation();
        if !matches!(self.setup.stage, Stage::Fragment(_)) || attribute >= 32 {
            return self.refuse(Error::invalid("the program has no such input"));
        }
        if i.clamp || (i.omod | i.abs | i.neg) != 0 {
            return self.refuse(Error::unsupported("a modifier on an interpolation is not supported"));
        }
        let choice = &self.choices.interpolation;
        let notes = &mut self.notes.borrow_mut().interpolants;
        let control = self.setup.registers.ps_input_cntl[attribute as usize].unwrap_or(PsInputCntl(attribute));
        let slot = (4 * control.offset() + channel) as u8;
        let is_flat = control.flat_shade();
        let read = |op: Op, operands: &[Value]| b.inst(op, Type::F32, Immediate::Slot(Slot::Generic(slot)), operands);
        let at_vertex = |vertex: u32| read(Op::InputOfVertex, &[b.i32(vertex)]);
        let float = |register: Operand| b.cast(self.read_active(register, Type::F32), Type::F32);
        let mut declare = |mode: Interpolation| {
            notes.has_conflict |=
                notes.locations[usize::from(slot / 4)].replace(mode).is_some_and(|earlier| earlier != mode);
        };
        // The value of an input that is the same all over the primitive.
        let constant = match control.use_default() {
            true if !is_flat => {
                Some(b.float(Type::F32, if channel == 3 { control.default_w() } else { control.default_xyz() }.into()))
            }
            false if is_flat && choice.reads_vertices => Some(at_vertex(0)),
            false if is_flat => {
                declare(Interpolation::Flat);
                Some(read(Op::Input, &[]))
            }
            _ => None,
        };
        // With both bits set, the vertices' values come as they are and not as differences.
        let edge = |vertex: u32| if is_flat { at_vertex(vertex) } else { b.fsub(at_vertex(vertex), at_vertex(0)) };
        let value = match (step, constant) {
            (InterpolationStep::Move, _) if source & 3 == 2 => constant.unwrap_or_else(|| at_vertex(0)),
            (InterpolationStep::Move, Some(_)) => b.float(Type::F32, 0.0),
            (InterpolationStep::Move, None) => edge(u32::from(source & 1) + 1),
            (InterpolationStep::First, Some(constant)) => constant,
            (InterpolationStep::Second, Some(_)) => float(dst),
            (InterpolationStep::First, None) => {
                let sum = b.fma(float(source), edge(1), at_vertex(0));
                notes.first_steps.insert(sum, (slot, float(source)));
                sum
            }
            (InterpolationStep::Second, None) if choice.reads_vertices => b.fma(float(source), edge(2), float(dst)),
            (InterpolationStep::Second, None) => {
                let j = float(source);
                let pairs = &notes.pairs;
                let at = |weights: u32| match weights % 4 {
                    0 => read(Op::InputAtSample, &[b.system(System::SampleId)]),
                    1 => read(Op::Input, &[]),
                    _ => read(Op::InputAtCentroid, &[]),
                };
                // A location has one mode, so the first pair that is met rules out those of the other.
                let met = Cell::new(None);
                let launched = |weights: [Value; 2]| {
                    let bit = pairs.iter().find(|pair| pair.1 == weights)?.0;
                    met.set(met.get().or(Some(bit)));
                    (met.get().map(mode_of) == Some(mode_of(bit))).then(|| at(bit))
                };
                let first = notes.first_steps.get(&float(dst)).filter(|first| first.0 == slot);
                let (value, weights) =
                    match first.and_then(|first| interpolate_at(b, [first.1, j], &launched)).zip(met.get()) {
                        Some(found) => found,
                        None => {
                            let seeming =
                                pairs.iter().find(|pair| pair.1[1] == j).or(pairs.first()).map_or(1, |pair| pair.0);
                            let weights = choice.weights.get(&i.offset).copied().unwrap_or(seeming);
                            let note = Interpolated { offset: i.offset, slot, weights, j, sum: float(dst) };
                            notes.second_steps.extend(b.is_reachable().then_some(note));
                            (at(weights), weights)
                        }
                    };
                let mode = mode_of(weights);
                notes.has_conflict |=
                    notes.locations[usize::from(slot / 4)].replace(mode).is_some_and(|earlier| earlier != mode);
                value
            }
        };
        // A first step that is there in every lane overwrote nothing, and must not outlive the second.
        let is_fresh =
            step == InterpolationStep::Second && notes.first_steps.contains_key(&self.read_all_lanes(dst, Type::F32));
        self.set_vector_where(dst, value, if is_fresh { b.bool(true) } else { self.exec() });
    }
}
