//! Assembles small programs from the encoding tables, lifts them and runs them on the IR's interpreter.

mod catalogue;
mod plain;

use std::collections::BTreeMap;

use shaderlift_host::reflection::{Assumption, AssumptionKind, Primitive};
use shaderlift_host::{Isa, Stage};
use shaderlift_ir::interpreter::{Bits, Environment, Group, Interpreter, Request, Trap};
use shaderlift_ir::{Immediate, Module, Op, Role, Slot, Space, System, Type};
use shaderlift_passes::host_primitive;

use shaderlift_compiler::isa::nvidia::{Form, InstructionSet};
use shaderlift_compiler::{
    Abi, Cause, Denormals, Launch, Mesh, Options, PassMonitor, PassReport, Program, Target, Translator,
};

pub use self::catalogue::check_catalogue;

/// Where the test's inputs and results lie. The rest of the memory is the test's own.
const RESULTS: usize = 0x1000;
const MEMORY_BYTES: usize = 0x4000;
const LAST_FRONT_END_PASS: &str = "restore_patch_barriers";

pub fn assemble(isa: Isa, text: &str) -> Vec<u8> {
    InstructionSet::of(isa).unwrap().assemble(text).unwrap()
}

pub fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// A seeded stream of bits.
pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) ^ mixed >> 31
    }

    pub fn wide(&mut self) -> u128 {
        u128::from(self.next()) << 64 | u128::from(self.next())
    }

    /// Rows of words, half of them the edges of the integers.
    pub fn rows(&mut self, count: usize) -> Vec<[u32; 4]> {
        const EDGES: [u32; 12] = [0, 1, 2, 31, 32, 33, 64, 0xffff, 0x1_0000, 0x7fff_ffff, 0x8000_0000, u32::MAX];
        let mut word = || {
            let bits = self.next();
            EDGES.get((bits >> 32) as usize % (2 * EDGES.len())).copied().unwrap_or(bits as u32)
        };
        (0..count).map(|_| [word(), word(), word(), word()]).collect()
    }
}

/// A program, and the world in which it runs.
pub struct Subject {
    pub program: Program,
    pub options: Options,
    pub world: World,
}

impl Subject {
    pub fn new(isa: Isa, stage: Stage, text: &str) -> Self {
        let launch = Launch { local: Some([32, 1, 1]), shared_bytes: 1024, local_bytes: 64, ..Launch::new(isa, stage) };
        let program = Program { code: assemble(isa, text), header: vec![0; 0x80], launch, ..Program::default() };
        Self {
            program,
            options: Options::default(),
            world: World { memory: vec![0; MEMORY_BYTES], ..World::default() },
        }
    }

    /// A compute program whose thread has its inputs in R4 to R7 and its number in R0, and leaves results in R8 to R11.
    pub fn kernel(isa: Isa, body: &str) -> Self {
        let (main, subroutines) = body.split_once("---").unwrap_or((body, ""));
        let (scale, load, store, exit) = match isa {
            Isa::Sm53 => ("SHL R1, R0, 4", "LDG.128 R4, [R1+0]", "STG.128 [R1+0x1000], R8", "EXIT"),
            _ => ("SHF.L.U32 R1, R0, 4, RZ", "LDG.128 PT, R4, [R1+0], PT", "STG.128 [R1+0x1000], R8", "EXIT PT"),
        };
        let clear = "MOV R8, RZ; MOV R9, RZ; MOV R10, RZ; MOV R11, RZ";
        Self::new(
            isa,
            Stage::Compute,
            &format!("S2R R0, 0x21; {scale}; {load}; {clear}; {main}; {store}; {exit}; {subroutines}"),
        )
    }

    /// Sets a field of the program header.
    pub fn header(mut self, at: u32, value: u32) -> Self {
        for bit in (0..32).filter(|bit| value >> bit & 1 != 0).map(|bit| (at + bit) as usize) {
            self.program.header[bit / 8] |= 1 << (bit % 8);
        }
        self
    }

    /// Lists attribute words in the header's input map, from an address on.
    pub fn reads(self, address: u32, words: u32) -> Self {
        self.header(160 + address / 4, words)
    }

    pub fn writes(self, address: u32, words: u32) -> Self {
        self.header(400 + address / 4, words)
    }

    pub fn own_bank(mut self, bank: u8, words: &[u32]) -> Self {
        self.program.constants.insert(bank, bytes(words));
        self
    }

    pub fn bank(mut self, bank: u8, words: &[u32]) -> Self {
        self.world.banks.insert(bank, bytes(words));
        self
    }

    pub fn exact(mut self) -> Self {
        self.options.game.denormals = Denormals::Exact;
        self
    }

    pub fn with(mut self, change: impl FnOnce(&mut Program)) -> Self {
        change(&mut self.program);
        self
    }

    pub fn set(mut self, change: impl FnOnce(&mut Options)) -> Self {
        change(&mut self.options);
        self
    }

    /// After every pass and the target's emitter.
    pub fn reflection(&self, target: Target) -> shaderlift_host::Reflection {
        Translator::new().lift(&self.program, &self.options).unwrap().emit(target).unwrap().reflection
    }

    /// Returns the module as the front end leaves it, before any pass that all guests share.
    /// The other input primitives of a geometry shader. The code for each must be what a fact would have given.
    pub fn alternatives(&self) -> Vec<Primitive> {
        let direct = |target: Target, primitive: Option<Primitive>| {
            let mut options = self.options.clone();
            options
                .game
                .facts
                .extend(primitive.map(|it| Assumption::new(AssumptionKind::InputPrimitive, 0, it as u32)));
            let mut translator = Translator::new();
            let mut lifted = translator.lift(&self.program, &options).unwrap();
            lifted.emit(target).map(|it| (it.code.to_vec(), it.reflection)).unwrap()
        };
        let mut translator = Translator::new();
        let mut lifted = translator.lift(&self.program, &self.options).unwrap();
        let primitives = lifted.other_input_primitives();
        for target in Target::ALL {
            for &primitive in &primitives {
                let made = lifted.emit_for_input(target, primitive).unwrap();
                assert_eq!((made.code.to_vec(), made.reflection), direct(target, Some(host_primitive(primitive))));
            }
            let made = lifted.emit(target).unwrap();
            assert_eq!((made.code.to_vec(), made.reflection), direct(target, None));
        }
        primitives.into_iter().map(host_primitive).collect()
    }

    pub fn lift(&self) -> Module {
        let mut lifted = None;
        let mut observe = |pass: &PassReport| {
            if pass.name == LAST_FRONT_END_PASS {
                lifted = Some(pass.module.clone());
            }
        };
        let mut monitor = PassMonitor::observed_by(&mut observe);
        let result = Translator::new()
            .lift_for(shaderlift_compiler::Target::Spirv, &self.program, &self.options, &mut monitor)
            .map(drop);
        lifted.unwrap_or_else(|| panic!("{result:?}"))
    }

    /// Why the program is refused.
    pub fn refusal(&self) -> String {
        Translator::new().lift(&self.program, &self.options).err().expect("it was translated").to_string()
    }

    /// How many instructions of a kind the lifted program has.
    pub fn count(&self, op: Op) -> usize {
        let module = self.lift();
        module.entry.body().iter().filter(|&&value| module.entry[value].op == op).count()
    }

    /// Runs so many invocations together.
    pub fn run(mut self, invocations: u32) -> World {
        let module = self.lift();
        let group = Group { invocations, id: [0; 3], count: [1; 3], helpers: 0 };
        Interpreter::new(&module, 1 << 22)
            .run(group, &mut self.world)
            .unwrap_or_else(|trap| panic!("{trap}\n{module}"));
        self.world
    }

    /// Runs a [`Subject::kernel`] with a thread for each row.
    pub fn results(mut self, rows: &[[u32; 4]]) -> Vec<[u32; 4]> {
        self.program.launch.local = Some([rows.len() as u32, 1, 1]);
        self.world.memory[..16 * rows.len()].copy_from_slice(&bytes(rows.as_flattened()));
        let world = self.run(rows.len() as u32);
        (0..rows.len()).map(|row| [0, 4, 8, 12].map(|byte| world.word(RESULTS + 16 * row + byte))).collect()
    }

    pub fn result(self, row: [u32; 4]) -> [u32; 4] {
        self.results(&[row])[0]
    }

    /// Checks a kernel against a model, on seeded rows.
    #[track_caller]
    pub fn agrees(self, model: impl Fn([u32; 4]) -> [u32; 4]) {
        let rows = Random(self.program.code.len() as u64).rows(256);
        for (row, result) in rows.iter().zip(self.results(&rows)) {
            assert_eq!(result, model(*row), "on {row:x?}");
        }
    }
}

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
    banks: BTreeMap<u8, Vec<u8>>,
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

/// Returns `count` words for each form, whose free bits come from `random`.
fn sample(set: InstructionSet, count: usize, mut random: impl FnMut() -> u128) -> Vec<(Form, u128)> {
    let forms = set.forms().flat_map(|form| std::iter::repeat_n(form, count));
    forms.map(|form| (form, form.with_bits(random()))).collect()
}

/// Every row's text assembles to a word with the same text, and no row hides another.
pub fn check_round_trip(set: InstructionSet) {
    let mut random = Random(1);
    let mut decoded = 0;
    for (form, word) in sample(set, 24, || random.wide()) {
        let Ok(first) = set.decode(word, 0x100) else { continue };
        assert!(first.form == form, "`{}` hides a form of {:?}", first.text, form.opcode());
        let again = set.assemble_instruction(&first.text, 0x100).expect(&first.text);
        assert_eq!(set.decode(again, 0x100).unwrap().text, first.text);
        decoded += 1;
    }
    assert!(decoded > 3000, "only {decoded} words were valid");
}

/// Programs of random valid instructions, in every stage, are translated or refused. None panics or gives invalid IR.
pub fn check_random_programs(isa: Isa, exit: &str) {
    let mut random = Random(2);
    let mut translator = Translator::new();
    let set = InstructionSet::of(isa).unwrap();
    // Sparse bits keep registers, offsets and branches small.
    let mut words = sample(set, 12, || random.wide() & random.wide());
    words.extend(sample(set, 4, || random.wide()));
    let words: Vec<u128> =
        words.into_iter().map(|(_, word)| word).filter(|&word| set.decode(word, 0).is_ok()).collect();
    let mut translated = 0;
    let size = set.instruction_bytes();
    for round in 0..6000 {
        let stage = Stage::ALL[round % Stage::ALL.len()];
        let length = 1 + round / 8 % 5;
        let mut subject = Subject::new(isa, stage, &format!("{}{exit}", "NOP;".repeat(length)));
        for number in 0..length as u32 {
            let offset = set.offset_of(number);
            let word = words[random.next() as usize % words.len()];
            subject.program.code[offset as usize..][..size].copy_from_slice(&word.to_le_bytes()[..size]);
        }
        subject =
            subject.header(88, 3).header(120, 7).header(128, 4).header(576, 0xf).reads(0x70, 0xfff).writes(0x70, 0xfff);
        let program = &mut subject.program;
        program.launch.abi = Some(if isa == Isa::Sm53 { Abi::Nvn } else { Abi::Nvn2 });
        program.launch.tessellation = Some(Default::default());
        program.launch.mesh = Some(Mesh {
            topology: Primitive::Triangles,
            max_vertices: 3,
            max_primitives: 1,
            after_task: true,
            primitive_header: Vec::new(),
        });
        let listing = translator.disassemble(program).unwrap();
        match translator.lift(program, &subject.options).and_then(|mut lifted| lifted.emit(Target::Spirv).map(|_| ())) {
            Ok(()) => translated += 1,
            Err(error) => {
                assert!(!matches!(error.cause(), Cause::Internal(_)), "{error} in {stage}:\n{listing}")
            }
        }
    }
    assert!(translated > 1500, "only {translated} programs were translated");
}
