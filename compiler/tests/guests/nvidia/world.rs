//! The memory, inputs and images that a test's program meets on the interpreter.

use super::*;

/// An image access as one lane made it.
#[derive(Debug)]
pub struct ImageUse {
    pub op: Op,
    pub operands: Vec<(Role, u32)>,
}

/// Memory, banks and the fixed-function pipeline.
///
/// An input reads as `100 * vertex + word` (a position's words are 90 to 93), times the invocation's number plus one.
/// The components of a texel are 1 to 4.
#[derive(Default)]
pub struct World {
    pub memory: Vec<u8>,
    pub(super) banks: BTreeMap<u8, Vec<u8>>,
    /// By invocation and slot.
    pub outputs: BTreeMap<(u32, Slot), u32>,
    /// The outputs at each emitted vertex.
    pub vertices: Vec<BTreeMap<Slot, u32>>,
    /// Of the first invocation.
    pub images: Vec<ImageUse>,
    /// The other effects, with their operands.
    pub effects: Vec<(Op, Option<Slot>, Vec<Bits>)>,
}

impl World {
    pub const INVERSE_W: f32 = 0.3;

    pub fn word(&self, address: usize) -> u32 {
        u32::from_le_bytes(*self.memory[address..].first_chunk().unwrap())
    }

    pub fn float(&self, invocation: u32, slot: Slot) -> f32 {
        f32::from_bits(self.outputs[&(invocation, slot)])
    }

    fn answer_lane(&mut self, request: &Request, lane: usize) -> Bits {
        let function = request.function;
        let inst = &request.function[request.value];
        let invocation = request.first_invocation + lane as u32;
        let operands: Vec<Bits> =
            function.operands(request.value).iter().map(|&value| request.bits(value, lane)).collect();
        let first = operands.first().map_or(0, |&bits| bits as u32);
        let float = |number: f32| Bits::from(number.to_bits());
        match (inst.op, inst.immediate) {
            (Op::Output, Immediate::Slot(slot)) => {
                if request.helpers >> lane & 1 == 0 {
                    self.outputs.insert((if slot.is_per_patch() { 0 } else { invocation }, slot), first);
                }
                0
            }
            (Op::LoadOutput, Immediate::Slot(slot)) => self.outputs[&(first, slot)].into(),
            (Op::Input | Op::InputOfVertex, Immediate::Slot(slot)) => {
                let word = match slot {
                    Slot::Generic(word) | Slot::Patch(word) => word,
                    Slot::Position(axis) => 90 + axis,
                    _ => 99,
                };
                float(((100 * first + u32::from(word)) * (invocation + 1)) as f32)
            }
            (Op::EmitVertex, _) => {
                self.vertices.push(self.outputs.iter().map(|(&(_, slot), &bits)| (slot, bits)).collect());
                0
            }
            (_, Immediate::System(system)) => match system {
                System::FragCoord(3) => float(Self::INVERSE_W),
                System::Invocation => invocation.into(),
                System::InstanceIndex => 12,
                System::BaseInstance => 10,
                System::BaseVertex => 20,
                System::PatchVertices => 3,
                _ => 0,
            },
            (op, _) if op.is_image() => {
                if invocation == 0 {
                    let operands = function.image_operands(request.value);
                    let mut operands: Vec<(Role, u32)> =
                        operands.iter().map(|(role, value)| (role, request.bits(value, lane) as u32)).collect();
                    if let Some((bank, offset)) = function.image_access(request.value).handle_word {
                        let mut handle = [0; 4];
                        self.load(Space::Bank(bank), offset.into(), &mut handle).unwrap();
                        let roles = [Role::Image].into_iter().chain(op.takes_sampler().then_some(Role::Sampler));
                        operands.splice(..0, roles.map(|role| (role, u32::from_le_bytes(handle))));
                    }
                    self.images.push(ImageUse { op, operands });
                }
                let components = (0..inst.ty.elements() as u32).filter(|_| inst.ty != Type::Void);
                let component = |index: u32| {
                    if inst.ty.element().is_float() { float((index + 1) as f32) } else { (index + 1).into() }
                };
                components.map(|index| component(index) << (32 * index)).sum()
            }
            (Op::LoadPayload, _) => (1000 + first).into(),
            (op, _) => {
                self.effects.push((op, inst.slot(), operands));
                0
            }
        }
    }
}

impl Environment for World {
    fn load(&mut self, space: Space, address: u64, bytes: &mut [u8]) -> Result<(), Trap> {
        let root = shaderlift_host::abi::RootBlock::default();
        let source = match space {
            Space::Bank(bank) => self.banks.get(&bank).map_or(&[][..], |bank| bank),
            Space::Root => root.as_bytes(),
            _ => &self.memory,
        };
        bytes.fill(0);
        for (byte, &value) in bytes.iter_mut().zip(source.iter().skip(address as usize)) {
            *byte = value;
        }
        Ok(())
    }

    fn store(&mut self, space: Space, address: u64, bytes: &[u8]) -> Result<(), Trap> {
        let place = self.memory.get_mut(address as usize..).and_then(|rest| rest.get_mut(..bytes.len()));
        place.ok_or(Trap::BadAddress { space, address })?.copy_from_slice(bytes);
        Ok(())
    }

    fn answer(&mut self, request: &Request, results: &mut [Bits]) -> Result<(), Trap> {
        for lane in request.lanes() {
            results[lane] = self.answer_lane(request, lane);
        }
        Ok(())
    }
}
