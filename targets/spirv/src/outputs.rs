//! A stage's outputs.
//!
//! The IR writes an output one word at a time. Those writes are held back until the block ends or something could
//! observe them, so that a location's four words become one store. The first store of each location is always whole,
//! and supplies (0, 0, 0, 1) for the words that have no value yet. A word that the next stage does not read gets none.

use rspirv::spirv::{BuiltIn, Op as S, StorageClass};
use shaderlift_host::reflection::{AssumptionKind, Builtins, NumberClass, Rate};
use shaderlift_ir::{Inst, Op, Slot, Stage, Type, Value};

use crate::function::{LowerResult, Lowering};
use crate::variables::InterfaceWord;
use crate::writer::{Id, NO_ID};

/// With the position, the locations up to this one fill the 128 components that most devices allow a stage.
const LAST_LOCATION_THAT_FITS: u32 = 30;
/// The position is treated as one more location, after the generic ones.
const POSITION: usize = 32;
const ALL_COMPONENTS: u32 = 0b1111;

#[derive(Clone, Copy)]
struct Location {
    member: InterfaceWord,
    /// A bit for each word that the shader writes anywhere.
    written: u32,
    defaults: [Id; 4],
    /// Whether some default is undefined, and so is no constant.
    is_trimmed: bool,
    /// The words that wait to be stored. The others are [`NO_ID`].
    pending: [Id; 4],
}

/// The writes that are held back.
pub(crate) struct Outputs {
    locations: [Option<Location>; POSITION + 1],
    /// A bit for each location that has words waiting, or has never been stored.
    dirty: u64,
    is_first_flush: bool,
    /// In a geometry shader, each output and the private variable that keeps its value between vertices.
    shadows: Vec<(InterfaceWord, Id)>,
}

impl Default for Outputs {
    fn default() -> Self {
        Self { locations: [None; _], dirty: 0, is_first_flush: true, shadows: Vec::new() }
    }
}

impl Lowering<'_> {
    /// Declares the outputs, and writes those that the host needs and the code may leave out.
    pub fn begin_outputs(&mut self) -> LowerResult<()> {
        let reflection = self.reflection;
        let stage = self.module.stage;
        let is_fragment = matches!(stage, Stage::Fragment(_));
        for varying in reflection.outputs.iter().filter(|varying| varying.rate == Rate::Vertex) {
            let slot = if is_fragment { Slot::Color } else { Slot::Generic };
            self.declare_location(
                varying.location as usize,
                slot(4 * varying.location as u8),
                varying.components,
                varying.class,
            )?;
        }
        if is_fragment {
            return Ok(());
        }
        self.declare_location(POSITION, Slot::Position(0), ALL_COMPONENTS, NumberClass::Float)?;
        let interface = &reflection.interface;
        let has_room =
            || reflection.outputs.iter().map(|output| output.location).max() != Some(LAST_LOCATION_THAT_FITS);
        // The topology is not known yet, and points need a size.
        if stage == Stage::Vertex && has_room() && !interface.writes.contains(Builtins::POINT_SIZE) {
            let member = self.output_member(Slot::PointSize)?;
            let one = self.w.one(Type::F32);
            self.store_member(&member, one);
        }
        // A distance in a gap between the written ones must not clip.
        let distance_count = interface.clip_distance_count();
        for index in (0..distance_count).filter(|index| interface.clip_distances & 1 << index == 0) {
            let member = self.output_member(Slot::ClipDistance(index as u8))?;
            let zero = self.w.constant(Type::F32, 0);
            self.store_member(&member, zero);
        }
        // A vertex may be emitted, in a loop, before the first store of what it carries.
        if matches!(stage, Stage::Geometry(_)) {
            let clip_distance = Slot::ClipDistance(interface.clip_distances.trailing_zeros() as u8);
            for (builtin, slot) in [
                (Builtins::POINT_SIZE, Slot::PointSize),
                (Builtins::CLIP_DISTANCE, clip_distance),
                (Builtins::LAYER, Slot::Layer),
                (Builtins::VIEWPORT, Slot::Viewport),
                (Builtins::VIEWPORT_MASK, Slot::ViewportMask),
                (Builtins::PRIMITIVE_ID, Slot::PrimitiveId),
            ] {
                if interface.writes.contains(builtin) {
                    self.output_member(slot)?;
                }
            }
        }
        Ok(())
    }

    fn declare_location(&mut self, index: usize, slot: Slot, written: u32, class: NumberClass) -> LowerResult<()> {
        let member = self.output_member(slot)?;
        let one = if class == NumberClass::Float { 1f32.to_bits() } else { 1 };
        let [zero, one] = [0, one].map(|bits| self.w.constant_as(member.element, Type::I32, bits.into()));
        let mut defaults = [zero, zero, zero, one];
        let subject = (AssumptionKind::NextStageComponents, index as u32);
        let read = self.reflection.assumptions.iter().find(|it| (it.kind, it.subject) == subject).map(|it| it.value);
        for word in (0..4).filter(|word| read.is_some_and(|read| read >> word & 1 == 0)) {
            defaults[word] = self.w.undefined(member.element);
        }
        let outputs = &mut self.state.outputs;
        outputs.locations[index] =
            Some(Location { member, written, defaults, is_trimmed: read.is_some(), pending: [NO_ID; 4] });
        outputs.dirty |= 1 << index;
        Ok(())
    }

    pub fn output(&mut self, value: Value, inst: &Inst) -> LowerResult {
        if !self.is_entry() {
            return Err("an output in a called function");
        }
        match (self.module.stage, inst.op) {
            (Stage::Geometry(_), _) => {}
            (Stage::Compute { .. }, _) | (_, Op::EmitVertex | Op::EndPrimitive) => {
                return Err("this output in this stage");
            }
            _ => {}
        }
        if let (Op::Output, Some(slot)) = (inst.op, inst.slot()) {
            return self.write_output(slot, inst.arg(0)).map(|()| NO_ID);
        }
        self.flush_outputs();
        match (inst.op, inst.slot()) {
            (_, Some(slot)) => {
                let member = self.output_member(slot)?;
                let wanted = self.w.ty(inst.ty);
                let vertex = self.function.operands(value).first().map(|&vertex| self.value(vertex));
                let word = self.load_member(&member, vertex)?;
                return Ok(self.w.cast(word, member.element, wanted));
            }
            // Only transform feedback sees the other streams.
            _ if inst.index() != 0 => {}
            (Op::EmitVertex, _) => {
                for (member, shadow) in &self.state.outputs.shadows {
                    let kept = self.w.op(S::Load, member.whole, [*shadow]);
                    self.w.code.op(S::Store, [member.variable, kept]);
                }
                self.w.code.op(S::EmitVertex, []);
            }
            _ => self.w.code.op(S::EndPrimitive, []),
        }
        Ok(NO_ID)
    }

    fn write_output(&mut self, slot: Slot, value: Value) -> LowerResult<()> {
        let (index, component) = match slot {
            Slot::Generic(word) | Slot::Color(word) => (usize::from(word / 4), word % 4),
            Slot::Position(component) => (POSITION, component),
            _ => {
                let member = self.output_member(slot)?;
                let word = self.value_as(value, member.element);
                self.store_member(&member, word);
                return Ok(());
            }
        };
        let mut location = self.state.outputs.locations[index].ok_or("this output in this stage")?;
        location.pending[usize::from(component)] = self.value_as(value, location.member.element);
        self.state.outputs.locations[index] = Some(location);
        self.state.outputs.dirty |= 1 << index;
        Ok(())
    }

    /// Stores the words that wait. It must run before anything that could observe them or leave the block.
    #[inline]
    pub fn flush_outputs(&mut self) {
        if self.state.outputs.dirty != 0 {
            self.store_dirty_locations();
        }
    }

    fn store_dirty_locations(&mut self) {
        let mut dirty = std::mem::take(&mut self.state.outputs.dirty);
        let is_first = std::mem::take(&mut self.state.outputs.is_first_flush);
        let vertex = self.own_vertex();
        while dirty != 0 {
            let index = dirty.trailing_zeros() as usize;
            dirty &= dirty - 1;
            let Some(location) = &mut self.state.outputs.locations[index] else { continue };
            let pending = std::mem::take(&mut location.pending);
            let Location { member, written, defaults, is_trimmed, .. } = *location;
            let store = |this: &mut Self, component: Option<u32>, value: Id| {
                let pointer = this.member_pointer(&InterfaceWord { component, ..member }, vertex);
                this.w.code.op(S::Store, [pointer, value]);
            };
            let is_complete = (0..4).all(|word| pending[word] != NO_ID || written & 1 << word == 0);
            if is_first || is_complete {
                let words: [Id; 4] =
                    std::array::from_fn(|word| if pending[word] == NO_ID { defaults[word] } else { pending[word] });
                let vector = if words == defaults && !is_trimmed {
                    self.w.constant_vector(member.whole, &words)
                } else {
                    self.w.op(S::CompositeConstruct, member.whole, words)
                };
                store(self, None, vector);
            } else {
                for (component, word) in (0..).zip(pending).filter(|(_, word)| *word != NO_ID) {
                    store(self, Some(component), word);
                }
            }
        }
    }

    fn store_member(&mut self, member: &InterfaceWord, word: Id) {
        let vertex = if member.is_per_vertex { self.own_vertex() } else { None };
        let pointer = self.member_pointer(member, vertex);
        self.w.code.op(S::Store, [pointer, word]);
    }

    /// Returns the control point that a tessellation control invocation writes.
    fn own_vertex(&mut self) -> Option<Id> {
        match self.module.stage {
            Stage::TessControl { .. } => Some(self.load_builtin(BuiltIn::InvocationId, Type::I32, 1, 0)),
            _ => None,
        }
    }

    /// Returns where an output is written. Emitting a vertex leaves SPIR-V's outputs undefined, so a geometry shader works on
    /// copies.
    fn output_member(&mut self, slot: Slot) -> LowerResult<InterfaceWord> {
        let member = self.member(slot, StorageClass::Output)?;
        if !matches!(self.module.stage, Stage::Geometry(_)) {
            return Ok(member);
        }
        let shadows = &mut self.state.outputs.shadows;
        let known = shadows.iter().find(|(output, _)| output.variable == member.variable).map(|(_, shadow)| *shadow);
        let variable = match known {
            Some(shadow) => shadow,
            None => {
                let shadow = self.w.variable(StorageClass::Private, member.whole, None);
                shadows.push((member, shadow));
                shadow
            }
        };
        Ok(InterfaceWord { variable, class: StorageClass::Private, ..member })
    }
}
