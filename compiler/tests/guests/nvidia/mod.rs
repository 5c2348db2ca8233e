//! Assembles small programs from the encoding tables, lifts them and runs them on the IR's interpreter.

mod catalogue;
mod plain;
mod table;
mod world;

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
pub use self::table::{check_random_programs, check_round_trip};
pub use self::world::World;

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

pub fn bits(number: f32) -> u32 {
    number.to_bits()
}

pub fn long(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

pub fn words(first: u64, second: u64) -> [u32; 4] {
    [first as u32, (first >> 32) as u32, second as u32, (second >> 32) as u32]
}

/// A row for each thread, which starts with its number.
pub fn numbers(count: u32) -> Vec<[u32; 4]> {
    (0..count).map(|number| [number, 0, 0, 0]).collect()
}

pub fn first_results(subject: Subject, count: u32) -> Vec<u32> {
    subject.results(&numbers(count)).into_iter().map(|row| row[0]).collect()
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

    /// Returns the module as the front end leaves it, before any pass that all guests share.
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
