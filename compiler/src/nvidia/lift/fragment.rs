//! A fragment shader's inputs and results.
//!
//! The hardware interpolates linearly on the screen, and leaves the perspective correction to the code:
//!
//! ```text
//! IPA.PASS R0, a[0x7c]     // This is 1/w.
//! MUFU.RCP R0, R0
//! IPA R1, a[0x80], R0      // The input divided by w, times w.
//! ```
//!
//! Hosts return the corrected input. So it is lifted as that input times 1/w, and the code's multiplication by w
//! cancels against this. Code that does anything else with it still gets the right value.

use shaderlift_ir::{Immediate, Interpolation, Op, Rounding, Slot, Stage, System, Type, Value};

use super::attributes::align_to_word;
use super::float::may_be_w;
use super::{Idiom, LiftResult, Lifter};
use crate::Error;
use crate::nvidia::attribute::{address, default_bits, vertex_slot};
use crate::nvidia::encoding::modifiers::{AmperePixelFact, InterpolationMode, PixelFact, SampleLocation};
use crate::nvidia::encoding::{Field, Instruction};
use crate::nvidia::registers::Register;
use crate::nvidia::stage::word_with_interpolation;

/// An offset within a pixel is two signed halves of a word. A pixel has this many steps.
const OFFSET_STEPS: f64 = 4096.0;
const INVERSE_W: System = System::FragCoord(3);
const COLOUR_TARGETS: u32 = 8;

/// Where in the pixel an input is taken.
#[derive(Clone, Copy)]
enum Location {
    Centre,
    Centroid,
    Sample(Value),
    Offset([Value; 2]),
}

impl Lifter<'_> {
    /// Returns the host's input, if the two factors are that input times 1/w, and the reciprocal of 1/w.
    ///
    /// Either may be negated, and since w is positive, the first may be a magnitude.
    pub(super) fn undo_perspective(&self, divided: Value, w: Value) -> Option<Value> {
        let b = self.b;
        let operand = |sign: Value| b.def(sign).arg(0);
        match (b.op(divided), b.op(w)) {
            (_, other) if !may_be_w(other) => return None,
            (Op::FNeg, _) => return Some(b.fneg(self.undo_perspective(operand(divided), w)?)),
            (Op::FAbs, _) => return Some(b.fabs(self.undo_perspective(operand(divided), w)?)),
            (_, Op::FNeg) => return Some(b.fneg(self.undo_perspective(divided, operand(w))?)),
            (Op::FMul | Op::FFlush, _) => {}
            _ => return None,
        }
        let is_inverse_w = |value: Value| b.def(self.without_flush(value)).immediate == Immediate::System(INVERSE_W);
        let reciprocal = b.def(self.without_flush(w));
        let product = b.def(self.without_flush(divided));
        let cancels = reciprocal.op == Op::FRcp && product.op == Op::FMul && !self.shader.is_literal;
        (cancels && is_inverse_w(reciprocal.arg(0)) && is_inverse_w(product.arg(1))).then(|| product.arg(0))
    }

    fn location(&self, inst: &Instruction) -> Location {
        let b = self.b;
        match inst.choice(Field::Location) {
            SampleLocation::Centre => Location::Centre,
            SampleLocation::Centroid => Location::Centroid,
            SampleLocation::Offset => {
                let packed = self.read(inst.register(Field::Data), Type::I32);
                if let Some(Idiom::SampleOffset(sample)) = self.idioms.find(packed) {
                    return Location::Sample(sample);
                }
                let steps =
                    |start: u32| b.int_to_float(Type::F32, true, b.extract_s(packed, start, 16), Rounding::Nearest);
                Location::Offset([0, 16].map(|start| b.fmul(steps(start), 1.0 / OFFSET_STEPS)))
            }
        }
    }

    /// Lifts IPA.
    pub(super) fn interpolate(&mut self, inst: &Instruction) -> LiftResult {
        if !self.is_fragment() {
            return Err(Error::invalid("only a fragment shader interpolates"));
        }
        let b = self.b;
        let location = self.location(inst);
        let address =
            if inst.flag(Field::Index) { self.attribute_operand(inst) } else { b.i32(inst.displacement() as u32) };
        // Maxwell's IPA can make the multiplication by w itself.
        let mut factor = None;
        if inst.choice::<InterpolationMode>(Field::Mode) == InterpolationMode::Multiply {
            let w = self.read(inst.register(Field::RegB), Type::F32);
            factor = Some(b.select(self.predicate(inst, Field::PredA), w, 1.0));
        }
        let value = match self.known(address) {
            Some(address) => self.scaled_input(address, location, factor)?,
            None => {
                let header = self.shader.header;
                let mut value = b.float(Type::F32, 0.0);
                let is_listed = |&at: &u32| header.interpolation(at).is_some() || header.reads_clip_distance(at);
                for candidate in self.possible_addresses(address).addresses(address::END).filter(is_listed) {
                    let attribute = self.scaled_input(candidate, location, factor)?;
                    value = self.select_word(b.ieq(address, candidate), attribute, value);
                }
                value
            }
        };
        self.report_resident(inst);
        self.set_result(inst, if inst.flag(Field::Sat) { b.fsat(b.cast(value, Type::F32)) } else { value });
        Ok(())
    }

    fn scaled_input(&mut self, address: u32, location: Location, factor: Option<Value>) -> LiftResult<Value> {
        let value = self.fragment_input(align_to_word(address), location)?;
        let Some(factor) = factor else { return Ok(value) };
        let value = self.b.cast(value, Type::F32);
        Ok(match self.undo_perspective(value, factor) {
            Some(input) => input,
            None => self.b.fmul(value, factor),
        })
    }

    /// Returns an input as the hardware would, which means divided by w if it has perspective.
    fn fragment_input(&mut self, address: u32, location: Location) -> LiftResult<Value> {
        let b = self.b;
        let interpolated = |slot: Slot| match location {
            Location::Centre => b.input(slot, Type::F32, None),
            Location::Centroid => b.inst(Op::InputAtCentroid, Type::F32, Immediate::Slot(slot), &[]),
            Location::Sample(sample) => b.inst(Op::InputAtSample, Type::F32, Immediate::Slot(slot), &[sample]),
            Location::Offset(offset) => b.inst(Op::InputAtOffset, Type::F32, Immediate::Slot(slot), &offset),
        };
        Ok(match (address, vertex_slot(address)) {
            (address::FRONT_FACING, _) => b.select(b.system(System::FrontFacing), u32::MAX, 0),
            (address::LINEAR_WEIGHTS..address::WEIGHTS, _) => {
                self.weight(Op::LinearBarycentric, address - address::LINEAR_WEIGHTS, location)
            }
            (address::WEIGHTS..address::WEIGHTS_END, _) => {
                b.fmul(self.weight(Op::Barycentric, address - address::WEIGHTS, location), b.system(INVERSE_W))
            }
            (address::PRIMITIVE_ID, _) => b.system(System::PrimitiveId),
            (address::POINT_COORD_S, _) => b.system(System::PointCoord(0)),
            (address::POINT_COORD_T, _) => b.system(System::PointCoord(1)),
            (_, Some(slot @ (Slot::Layer | Slot::Viewport))) => b.input(slot, Type::I32, None),
            (_, Some(Slot::Position(axis))) => self.position(axis, location),
            (_, Some(slot @ Slot::ClipDistance(_))) => b.fmul(b.input(slot, Type::F32, None), b.system(INVERSE_W)),
            (_, Some(Slot::Generic(word))) => {
                let Some(interpolation) = self.shader.header.interpolation(address) else {
                    return Ok(b.constant(Type::F32, default_bits(address)));
                };
                let exact = word_with_interpolation(self.module, word, interpolation);
                let slot = Slot::Generic(exact.unwrap_or(word));
                if exact.is_none() {
                    self.record_loss("the components of one input location are all interpolated like its first");
                }
                match interpolation {
                    Interpolation::Flat => b.input(slot, Type::F32, None),
                    Interpolation::Linear => interpolated(slot),
                    Interpolation::Perspective => b.fmul(interpolated(slot), b.system(INVERSE_W)),
                }
            }
            _ => return Err(Error::unsupported("an unknown attribute")),
        })
    }

    /// Returns the barycentric weight that lies `offset` bytes after the first.
    fn weight(&mut self, op: Op, offset: u32, location: Location) -> Value {
        if !matches!(location, Location::Centre) {
            self.record_loss("a barycentric weight is taken at the pixel's centre");
        }
        self.b.inst(op, Type::F32, Immediate::Index(offset as u8 / 4), &[])
    }

    /// Lifts LDTRAM, which reads an input at the triangle's first two vertices, or at its third.
    pub fn load_vertex_values(&mut self, inst: &Instruction) -> LiftResult {
        let b = self.b;
        let slot = match self.known(self.attribute_operand(inst)).and_then(vertex_slot) {
            Some(slot @ Slot::Generic(_)) if self.is_fragment() => slot,
            _ => return Err(Error::unsupported("only a fixed generic input of a fragment has vertices")),
        };
        let at_vertex = |vertex: u32| b.inst(Op::InputOfVertex, Type::F32, Immediate::Slot(slot), &[b.i32(vertex)]);
        let reads_third = inst.flag(Field::Mode);
        let values = if reads_third { [at_vertex(2), b.i32(0)] } else { [at_vertex(0), at_vertex(1)] };
        self.write_all(inst.register(Field::Dst), &values);
        Ok(())
    }

    /// Returns a component of the fragment's position.
    ///
    /// 1/w is the same at every location. That is right, because it only cancels the division of the inputs.
    fn position(&mut self, axis: u8, location: Location) -> Value {
        let b = self.b;
        let centre = self.b.system(System::FragCoord(axis));
        match (location, axis) {
            (Location::Offset(offset), 0 | 1) => b.fadd(b.fadd(b.ffloor(centre), 0.5), offset[usize::from(axis)]),
            (Location::Offset([x, y]), 2) => b.fma(b.deriv_x(centre), x, b.fma(b.deriv_y(centre), y, centre)),
            _ => centre,
        }
    }

    fn sample_index(&mut self) -> Value {
        if let Stage::Fragment(fragment) = &mut self.module.stage {
            fragment.per_sample = true;
        }
        self.b.system(System::SampleId)
    }

    /// Lifts PIXLD.
    pub(super) fn load_pixel_fact(&mut self, inst: &Instruction) -> LiftResult {
        if !self.is_fragment() {
            return Err(Error::invalid("only a fragment shader has a pixel"));
        }
        let b = self.b;
        let sample = self.attribute_operand(inst);
        let (value, is_covered) = match pixel_fact(inst) {
            Some(PixelFact::CoverageMask) => (b.system(System::SampleMask), b.bool(true)),
            Some(PixelFact::IsCovered) => (b.i32(0), b.ine(b.and(b.shr_u(b.system(System::SampleMask), sample), 1), 0)),
            Some(PixelFact::SampleOffset) => (self.sample_offset(sample), b.bool(true)),
            Some(PixelFact::SampleIndex) => (self.sample_index(), b.bool(true)),
            Some(PixelFact::SampleCount | PixelFact::CentroidOffset) | None => {
                return Err(Error::unsupported("hosts do not give this fact about a pixel"));
            }
        };
        self.write_predicate(inst.predicate(Field::PredDst), is_covered);
        self.set_result(inst, value);
        Ok(())
    }

    /// Returns a sample's packed offset from the pixel's centre.
    ///
    /// Hosts know only the present sample's position. Code asks for another's in order to interpolate there, and that use is
    /// recognised, so that this value is then dead.
    fn sample_offset(&mut self, sample: Value) -> Value {
        let b = self.b;
        let steps = |axis: u8| {
            let offset = b.fmul(b.fsub(b.system(System::SamplePosition(axis)), 0.5), OFFSET_STEPS);
            b.inst(Op::FToS, Type::I32, Immediate::None, &[offset])
        };
        let packed = b.or(b.and(steps(0), 0xffff), b.shl(steps(1), 16));
        let is_own = b.ieq(sample, b.system(System::SampleId));
        let packed = b.select(is_own, packed, 0);
        self.record_loss_if_live(
            b.offset()..b.offset() + 1,
            &[Op::Select],
            "the position of another sample reads as the centre",
        );
        self.idioms.record(packed, Idiom::SampleOffset(sample));
        packed
    }

    /// Lifts KIL. It leaves a helper lane, which derivatives still read.
    pub(super) fn kill(&mut self, inst: &Instruction) -> LiftResult {
        if !self.is_fragment() {
            return Err(Error::invalid("only a fragment shader can discard"));
        }
        self.b.when(self.transfer_condition(inst), || {
            self.b.demote();
        });
        Ok(())
    }

    /// Passes on the registers that hold the results at the exit.
    ///
    /// From R0 on, each target with any component takes four registers. The sample mask and the depth follow.
    pub(super) fn write_fragment_results(&mut self) {
        let b = self.b;
        let header = self.shader.header;
        let mut next = Register::R0;
        for target in (0..COLOUR_TARGETS).filter(|&target| header.target_components(target) != 0) {
            for component in (0..4).filter(|component| header.target_components(target) >> component & 1 != 0) {
                b.output(Slot::Color((4 * target + component) as u8), self.read_any(next.plus(component)));
            }
            next = next.plus(4);
        }
        if header.writes_sample_mask() {
            b.output(Slot::SampleMask, self.read(next, Type::I32));
        }
        if header.writes_depth() {
            b.output(Slot::Depth, self.read(next.plus(1), Type::F32));
        }
    }
}

/// Returns what a PIXLD of either generation loads, or `None` if Maxwell has nothing like it.
fn pixel_fact(inst: &Instruction) -> Option<PixelFact> {
    if !inst.has(Field::Mode2) {
        return Some(inst.choice(Field::Mode));
    }
    match inst.choice(Field::Mode2) {
        AmperePixelFact::SampleCount => Some(PixelFact::SampleCount),
        AmperePixelFact::CoverageMask => Some(PixelFact::CoverageMask),
        AmperePixelFact::CentroidOffset => Some(PixelFact::CentroidOffset),
        AmperePixelFact::SampleIndex => Some(PixelFact::SampleIndex),
        AmperePixelFact::InnerCoverage => None,
    }
}
