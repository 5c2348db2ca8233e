//! A fragment shader's inputs and results.

use shaderlift_ir::{Immediate, Interpolation, Op, Rounding, Slot, Stage, System, Type, Value};

use super::attributes::default_bits;
use super::{Idiom, Lifted, Lifter};
use crate::nvidia::encoding::{Field, Instruction};
use crate::nvidia::header::{address, vertex_slot};
use crate::nvidia::registers::Register;

/// An offset within a pixel is two signed halves of a word, in these steps.
const OFFSET_STEPS: f64 = 4096.0;

/// Where in the pixel an input is taken.
#[derive(Clone, Copy)]
enum Location {
    Centre,
    Centroid,
    Sample(Value),
    Offset([Value; 2]),
}

impl Lifter<'_> {
    /// The hardware gives a perspective input divided by w, and the code multiplies it by the reciprocal of 1/w.
    /// This gives the input back, if the two factors are those.
    pub(super) fn undo_perspective(&self, divided: Value, w: Value) -> Option<Value> {
        let b = self.b;
        let is_inverse_w =
            |value: Value| b.def(self.unflushed(value)).immediate == Immediate::System(System::FragCoord(3));
        let reciprocal = b.def(self.unflushed(w));
        let product = b.def(self.unflushed(divided));
        let cancels = reciprocal.op == Op::FRcp && product.op == Op::FMul;
        (cancels && is_inverse_w(reciprocal.arg(0)) && is_inverse_w(product.arg(1))).then(|| product.arg(0))
    }

    fn location(&self, i: &Instruction) -> Location {
        let b = self.b;
        match i.get(Field::Location) {
            0 => Location::Centre,
            1 => Location::Centroid,
            _ => {
                let packed = self.read(i.register(Field::Data), Type::I32);
                if let Some(Idiom::SampleOffset(sample)) = self.idioms.of(packed) {
                    return Location::Sample(sample);
                }
                let steps =
                    |start: u32| b.int_to_float(Type::F32, true, b.extract_s(packed, start, 16), Rounding::Nearest);
                Location::Offset([0, 16].map(|start| b.fmul(steps(start), 1.0 / OFFSET_STEPS)))
            }
        }
    }

    /// IPA.
    pub(super) fn interpolate(&mut self, i: &Instruction) -> Lifted {
        if !self.is_fragment() {
            return Err("only a fragment shader interpolates");
        }
        let b = self.b;
        let location = self.location(i);
        let address = if i.flag(Field::Index) { self.attribute_operand(i) } else { b.i32(i.displacement() as u32) };
        // Maxwell's IPA can make the multiplication by w itself.
        let factor = (i.get(Field::Mode) == 1).then(|| self.read(i.register(Field::RegB), Type::F32));
        let factor = factor.map(|factor| b.select(self.predicate(i, Field::PredA), factor, 1.0));
        let input = |lifter: &mut Self, address: u32| {
            let value = lifter.fragment_input(address & !3, location)?;
            Lifted::Ok(factor.map_or(value, |factor| {
                let value = b.cast(value, Type::F32);
                lifter.undo_perspective(value, factor).unwrap_or_else(|| b.fmul(value, factor))
            }))
        };
        let value = match self.known(address) {
            Some(address) => input(self, address)?,
            None => {
                let header = self.shader.header;
                let mut value = b.float(Type::F32, 0.0);
                let is_listed = |&at: &u32| header.interpolation(at).is_some() || header.reads_clip_distance(at);
                for candidate in self.reach(address).addresses(address::END).filter(is_listed) {
                    let attribute = input(self, candidate)?;
                    value = self.choose(b.ieq(address, candidate), attribute, value);
                }
                value
            }
        };
        self.report_resident(i);
        self.set_result(i, if i.flag(Field::Sat) { b.fsat(b.cast(value, Type::F32)) } else { value });
        Ok(())
    }

    fn fragment_input(&mut self, address: u32, location: Location) -> Lifted<Value> {
        let b = self.b;
        let at = |slot: Slot| match location {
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
            (address::WEIGHTS..address::WEIGHTS_END, _) => b.fmul(
                self.weight(Op::Barycentric, address - address::WEIGHTS, location),
                b.system(System::FragCoord(3)),
            ),
            (address::PRIMITIVE_ID, _) => b.system(System::PrimitiveId),
            _ if address & !4 == address::POINT_COORD => b.system(System::PointCoord((address / 4 % 2) as u8)),
            (_, Some(slot @ (Slot::Layer | Slot::Viewport))) => b.input(slot, Type::I32, None),
            (_, Some(Slot::Position(axis))) => self.position(axis, location),
            (_, Some(slot @ Slot::ClipDistance(_))) => {
                b.fmul(b.input(slot, Type::F32, None), b.system(System::FragCoord(3)))
            }
            (_, Some(slot @ Slot::Generic(word))) => {
                let Some(interpolation) = self.shader.header.interpolation(address) else {
                    return Ok(b.constant(Type::F32, default_bits(address)));
                };
                if self.module.interpolation.get(usize::from(word / 4)) != Some(&interpolation) {
                    self.lose("the components of one input location are all interpolated like its first");
                }
                match interpolation {
                    Interpolation::Flat => b.input(slot, Type::F32, None),
                    Interpolation::Linear => at(slot),
                    Interpolation::Perspective => b.fmul(at(slot), b.system(System::FragCoord(3))),
                }
            }
            _ => return Err("an unknown attribute"),
        })
    }

    fn weight(&mut self, op: Op, offset: u32, location: Location) -> Value {
        if !matches!(location, Location::Centre) {
            self.lose("a barycentric weight is taken at the pixel's centre");
        }
        self.b.inst(op, Type::F32, Immediate::Index(offset as u8 / 4), &[])
    }

    /// LDTRAM: an input at the triangle's first two vertices, or at its third.
    pub fn load_vertex_values(&mut self, i: &Instruction) -> Lifted {
        let slot = self.known(self.attribute_operand(i)).and_then(vertex_slot).filter(|_| self.is_fragment());
        let slot = slot
            .filter(|slot| matches!(slot, Slot::Generic(_)))
            .ok_or("only a fixed generic input of a fragment has vertices")?;
        let at = |vertex: u32| self.b.inst(Op::InputOfVertex, Type::F32, Immediate::Slot(slot), &[self.b.i32(vertex)]);
        let values = if i.flag(Field::Mode) { [at(2), self.b.i32(0)] } else { [at(0), at(1)] };
        self.write_all(i.register(Field::Dst), &values);
        Ok(())
    }

    /// 1/w is the same wherever it is asked for, which is right because it only cancels the division above.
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

    /// PIXLD.
    pub(super) fn pixel_information(&mut self, i: &Instruction) -> Lifted {
        if !self.is_fragment() {
            return Err("only a fragment shader has a pixel");
        }
        // Ampere's modes, in Maxwell's numbering.
        let mode = if i.has(Field::Mode2) {
            [0, 1, 4, 5, 6, 6, 6, 6][i.get(Field::Mode2) as usize]
        } else {
            i.get(Field::Mode)
        };
        let b = self.b;
        let sample = self.attribute_operand(i);
        let (value, is_covered) = match mode {
            1 => (b.system(System::SampleMask), b.bool(true)),
            2 => (b.i32(0), b.ine(b.and(b.shr_u(b.system(System::SampleMask), sample), 1), 0)),
            3 => (self.sample_offset(sample), b.bool(true)),
            5 => (self.sample_index(), b.bool(true)),
            _ => return Err("hosts do not give this fact about a pixel"),
        };
        self.write_predicate(i.predicate(Field::PredDst), is_covered);
        self.set_result(i, value);
        Ok(())
    }

    /// Hosts give only the present sample's position. Code asks for another's in order to interpolate there.
    fn sample_offset(&mut self, sample: Value) -> Value {
        let b = self.b;
        let steps = |axis: u8| {
            let offset = b.fmul(b.fsub(b.system(System::SamplePosition(axis)), 0.5), OFFSET_STEPS);
            b.inst(Op::FToS, Type::I32, Immediate::None, &[offset])
        };
        let packed = b.or(b.and(steps(0), 0xffff), b.shl(steps(1), 16));
        let is_own = b.ieq(sample, b.system(System::SampleId));
        let packed = b.select(is_own, packed, 0);
        self.lose_if_kept(
            b.offset()..b.offset() + 1,
            &[Op::Select],
            "the position of another sample reads as the centre",
        );
        self.idioms.note(packed, Idiom::SampleOffset(sample));
        packed
    }

    /// KIL leaves a helper lane, which derivatives still read.
    pub(super) fn kill(&mut self, i: &Instruction) -> Lifted {
        if !self.is_fragment() {
            return Err("only a fragment shader can discard");
        }
        self.b.when(self.transfer_condition(i), || {
            self.b.demote();
        });
        Ok(())
    }

    /// Each target with any component takes four registers. The sample mask and the depth follow.
    pub(super) fn write_fragment_results(&mut self) {
        let b = self.b;
        let header = self.shader.header;
        let mut next = Register::from_field(0);
        for target in (0..8).filter(|&target| header.target_components(target) != 0) {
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
