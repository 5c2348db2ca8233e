//! Builds a program's IR in the general form, which is right for any code: every lane of a wave runs every
//! instruction, a vector write selects by the lane's bit of EXEC, effects are guarded by it, and branches are
//! taken by the whole wave. `separate_lanes` then gives ordinary code its per-lane branches back.

mod atomic;
mod buffer;
mod control;
mod convert;
mod displaced;
mod division;
mod export;
mod float;
mod formats;
mod image;
mod integer;
mod interpolate;
mod lanes;
mod layout;
mod memory;
mod registers;
mod scalar;
mod spaces;
mod start;
mod vector;

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;
use shaderlift_ir::{Block, Builder, Module, Report, Structurizer, Type, Value};
use shaderlift_passes::support::helpers::Helpers;

pub use self::image::{ImageChoice, ImageNote};
pub use self::interpolate::Interpolants;
pub use self::layout::Layout;
use self::registers::Registers;
use super::decode::Instruction;
use super::flow::{Flow, JumpSite, Targets};
use super::launch::{FloatMode, Launch};
use super::survey::Survey;
use super::table::{Action, Encoding};
use crate::{Error, limits};

/// The high word of the addresses at which a program sees itself. It lies above all that a game can map.
pub const CODE_SEGMENT: u32 = 0xfffe;

/// What only a lifted program can show. A lift that finds these wrong is repeated.
#[derive(Default)]
pub struct Choices {
    pub targets: Targets,
    /// By the instruction's offset.
    pub images: FxHashMap<u32, ImageChoice>,
    /// What facts say of the descriptor of each buffer access, by its offset.
    pub buffers: FxHashMap<u32, Layout>,
    pub interpolation: interpolate::Choice,
}

/// The values from which [`Choices`] are checked.
#[derive(Default)]
pub struct Notes {
    /// The low word of each computed jump's address.
    pub jumps: Vec<(JumpSite, Value)>,
    pub images: Vec<ImageNote>,
    /// The offset of each buffer access, and its descriptor.
    pub buffers: Vec<(u32, Words)>,
    pub interpolants: Interpolants,
}

pub struct Lifter<'a> {
    b: &'a Builder,
    launch: &'a Launch<'a>,
    survey: &'a Survey,
    choices: &'a Choices,
    registers: Registers,
    helpers: Helpers,
    /// Those that helpers are made for. The first knows nothing.
    layouts: RefCell<Vec<Layout>>,
    module: RefCell<&'a mut Module>,
    notes: RefCell<Notes>,
    exact_denormals: bool,
    mode: Cell<FloatMode>,
    last_jump: Cell<Option<Value>>,
    sums: integer::PendingSums,
    /// Whether a pixel was covered at the launch, in a program that can tell.
    coverage: Cell<Option<Value>>,
    /// A pixel's word of sample and layer numbers.
    ancillary: Cell<Option<Value>>,
    /// Whether a vertex program was seen to export a point size or a layer.
    exports_size: Cell<bool>,
    /// How many results the present instruction has reported, if a probe watches it.
    reported: Cell<Option<u8>>,
    failure: Cell<Option<&'static str>>,
}

pub fn lift(
    (launch, flow, survey, choices): (&Launch, &Flow, &Survey, &Choices),
    structurizer: &mut Structurizer,
    b: &Builder,
    module: &mut Module,
) -> Result<Notes, Error> {
    let lifter = Lifter {
        b,
        launch,
        survey,
        choices,
        registers: Registers::new(b, survey),
        helpers: Helpers::default(),
        layouts: RefCell::new(vec![Layout::default()]),
        exact_denormals: module.exact_denormals,
        module: RefCell::new(module),
        notes: RefCell::default(),
        mode: Cell::new(launch.float_mode()),
        last_jump: Cell::new(None),
        sums: integer::PendingSums::default(),
        coverage: Cell::new(None),
        ancillary: Cell::new(None),
        exports_size: Cell::new(false),
        reported: Cell::new(None),
        failure: Cell::new(None),
    };
    b.at(launch.program.entry);
    lifter.start();
    structurizer.build(&flow.graph, b, |block| lifter.block(flow, block))?;
    let module = lifter.module.into_inner();
    module.helpers = lifter.helpers.into_functions();
    b.finish(&mut module.entry);
    Ok(lifter.notes.into_inner())
}

impl Lifter<'_> {
    /// Gives the condition of a block that branches.
    fn block(&self, flow: &Flow, block: Block) -> Result<Option<Value>, Error> {
        let body = flow.body(block);
        if let Some(target) = body.tests {
            return Ok(Some(self.b.ieq(self.b.get(self.registers.jump, Type::I32), target)));
        }
        self.mode.set(body.mode);
        self.sums.clear();
        let mut condition = None;
        for instruction in &flow.instructions[body.instructions.clone()] {
            self.b.at(instruction.offset);
            if self.b.value_count() > limits::MAX_VALUES {
                return Err(limits::too_many_values().at(instruction.offset));
            }
            self.reported.set(self.launch.watched.contains(&Some(instruction.offset)).then_some(0));
            if self.launch.traps.contains(&instruction.offset) {
                self.when_active(|| self.b.report(Report::Trap, self.b.i32(0)));
            }
            condition = self.instruction(instruction);
            if let Some(cause) = self.failure.take() {
                return Err(Error::unsupported(cause).at(instruction.offset));
            }
            if let Some(address) = self.last_jump.take() {
                self.notes.borrow_mut().jumps.push((flow.site(body.context, instruction.offset), address));
            }
        }
        Ok(condition)
    }

    fn instruction(&self, i: &Instruction) -> Option<Value> {
        match i.opcode.action {
            Action::Ignore => {}
            Action::Refuse => self.fail("the instruction is not supported"),
            Action::Control(control) => return self.control(i, control),
            Action::Scalar(operation) => self.scalar(i, operation),
            Action::Vector(operation, _) => self.vector(i, operation),
            Action::Packed(operation, _) => self.packed(i, operation),
            Action::Mix(place) => self.mixed_fma(i, place),
            Action::Dot(_) => self.dot(i),
            Action::CompareToMask(test) | Action::CompareToExec(test) => self.vector_compare(i, test),
            Action::Lane(operation) => self.move_across(i, operation),
            Action::Memory(access) => match i.encoding {
                Encoding::Smem => self.scalar_memory(i, access),
                Encoding::Ds => self.shared_memory(i, access),
                Encoding::Flat => self.flat_memory(i, access),
                _ => self.buffer(i, access),
            },
            Action::Image(access) => self.image(i, access),
            Action::Interpolate(step) => self.interpolate(i, step),
            Action::Export => self.export(i),
        }
        None
    }

    /// Refuses the present instruction. Lifting goes on to its end, so that no routine needs an error path.
    #[cold]
    fn fail(&self, cause: &'static str) {
        self.failure.set(self.failure.get().or(Some(cause)));
    }

    fn lose(&self, what: &'static str) {
        self.module.borrow_mut().lose(self.b.offset(), what);
    }
}

/// Up to four words of data. The unused ones are undefined.
type Words = [Value; 4];

fn words_from(b: &Builder, count: usize, mut word: impl FnMut(usize) -> Value) -> Words {
    std::array::from_fn(|index| if index < count { word(index) } else { b.undef(Type::I32) })
}

/// The first `count` words of whichever arm runs.
fn choose(
    b: &Builder,
    condition: Value,
    count: usize,
    then: impl FnOnce() -> Words,
    otherwise: impl FnOnce() -> Words,
) -> Words {
    if let Some(truth) = b.known(condition) {
        return if truth != 0 { then() } else { otherwise() };
    }
    let results = b.variables(count);
    let keep = |words: Words| {
        for index in 0..count {
            b.set(results.nth(index), words[index]);
        }
    };
    b.begin_if(condition);
    keep(then());
    b.begin_else();
    keep(otherwise());
    b.end_if();
    let words = words_from(b, count, |index| b.cast(b.get_any(results.nth(index), Type::I32), Type::I32));
    b.release(results);
    words
}

/// One value that holds `count` words, as memory and helpers take them.
fn gather(b: &Builder, words: &Words, count: usize) -> Value {
    match count {
        1 => words[0],
        2 => b.vector(&words[..2]),
        _ => b.vector(words),
    }
}

fn scatter(b: &Builder, value: Value, count: usize) -> Words {
    words_from(b, count, |index| b.element(value, index))
}
