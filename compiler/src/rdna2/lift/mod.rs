//! Lifts a program to IR, in one of two forms. The *general form* is right for any code.
//!
//! RDNA2 code runs a whole wave at a time, and expresses divergence by arithmetic on the EXEC mask. The general form
//! models that literally. Every lane runs every instruction, and the whole wave takes each branch. A vector write
//! selects by the lane's bit of EXEC, and that bit guards every side effect:
//!
//! ```text
//! v_add_f32 v1, v2, v3            v1 = select(exec, fadd(v2, v3), v1)
//! ds_write_b32 v0, v1             if exec { store<Shared>(v0, v1) }
//! s_cbranch_execz skip            if vote_any(exec) { ... }
//! ```
//!
//! Most code needs none of that, and is lifted in the [`direct`] form, with each lane's own branches.
//!
//! Some things show only once the program is lifted, such as where a descriptor comes from. The lifter acts on the
//! [`Choices`] made so far and records [`Notes`], from which its caller decides whether to lift again.

mod atomic;
mod buffer;
mod control;
mod convert;
mod cross_lane;
mod cube;
mod decoded;
mod direct;
mod displaced;
mod division;
mod export;
mod float;
mod float_class;
mod formats;
mod group;
mod image;
mod integer;
mod interpolate;
mod interpolate_halves;
mod layout;
mod masks;
mod memory;
mod rays;
mod registers;
mod relative;
mod sample;
mod scalar;
mod selects;
mod shared;
mod slot;
mod spaces;
mod start;
mod texels;
mod two_over_pi;
mod vector;
mod wide_add;
mod words;

use std::cell::{Cell, RefCell};
use std::ops::Range;

use rustc_hash::FxHashMap;
use shaderlift_ir::{Block, Builder, Module, Report, Structurizer, Type, Value};
use shaderlift_passes::support::helpers::Helpers;

pub use self::buffer::{BufferCall, BufferOperands, Unit};
pub use self::cross_lane::stays_in_quad;
pub use self::decoded::{DecodedBuffer, constants_pointer, read_constants};
use self::direct::Direct;
pub use self::group::Ring;
pub use self::image::{FIND_DESCRIPTOR, ImageChoice, ImageNote};
pub use self::interpolate::Interpolants;
pub use self::layout::Layout;
pub use self::memory::reads_constants;
use self::registers::Registers;
pub use self::slot::SlotAccess;
pub use self::spaces::extent_of;
use self::wide_add::RecentSums;
use self::words::Words;
use super::decode::{Instruction, Operand};
use super::direct::LaneGraph;
use super::flow::{Context, JumpSite, Rdna2Cfg, Targets};
use super::setup::{FloatMode, Observed, WaveSetup};
use super::survey::Survey;
use super::table::{Action, Encoding, Vector};
use crate::{Error, limits};

/// The high word of the addresses at which a program sees its own image. It lies above all that a game can map.
pub const CODE_SEGMENT: u32 = 0xfffe;
/// The high word of the flat addresses of shared memory. No 48-bit address has it.
const SHARED_SEGMENT: u32 = 0x1000_0000;
/// The high word of the flat addresses of private memory.
const PRIVATE_SEGMENT: u32 = 0x2000_0000;

/// The decisions that only a lifted program can confirm. The defaults suit most programs.
#[derive(Default)]
pub struct Choices {
    /// Whether the direct form has turned out to depend on other lanes.
    pub needs_general_form: bool,
    pub targets: Targets,
    /// The offsets of the calls whose pointers come from outside the program, so that any of its functions may be meant.
    pub open_calls: Vec<u32>,
    /// How each image access is made, by the instruction's offset.
    pub images: FxHashMap<u32, ImageChoice>,
    /// What facts say of the descriptor of each buffer access, by the instruction's offset.
    pub buffers: FxHashMap<u32, Layout>,
    pub interpolation: interpolate::Choice,
    /// How many lanes hold a vertex or a pixel, if the wave's other lanes run too.
    pub launched_lanes: Option<u32>,
    pub observed: Observed,
}

/// The IR values from which the [`Choices`] are checked.
#[derive(Default)]
pub struct Notes {
    /// The low word of each computed jump's address.
    pub jumps: Vec<(JumpSite, Value)>,
    pub images: Vec<ImageNote>,
    /// The offset of each buffer access, and its descriptor.
    pub buffers: Vec<(u32, Words)>,
    pub interpolants: Interpolants,
    /// Whether an instruction moves values between quads. Its shuffles may have folded away.
    pub crosses_quads: bool,
    /// Whether an NGG program that was lifted for one vertex exports another primitive than it was given.
    pub makes_primitives: bool,
}

/// The state of one lift. Its methods take `&self`, as the builder's do, so that they can be nested in expressions.
pub struct Lifter<'a> {
    b: &'a Builder,
    setup: &'a WaveSetup<'a>,
    survey: &'a Survey,
    choices: &'a Choices,
    registers: Registers,
    /// Set for the direct form.
    direct: Option<Direct>,
    /// This lane's bit of EXEC, once the present block has read it.
    exec: Cell<Option<Value>>,
    /// A boolean and a word, of which opaque values are made.
    undefined: [Value; 2],
    helpers: Helpers,
    /// The buffer layouts that have helpers of their own. The first is the layout of which nothing is known.
    layouts: RefCell<Vec<Layout>>,
    module: RefCell<&'a mut Module>,
    notes: RefCell<Notes>,
    exact_denormals: bool,
    mode: Cell<FloatMode>,
    /// The address to which the current instruction jumps, if it is a computed jump.
    jump_address: Cell<Option<Value>>,
    recent_sums: RecentSums,
    /// The descriptor of the present block's last scalar buffer access, with its buffer's address and size.
    last_extent: Cell<Option<(Words, (Value, Value))>>,
    /// The instruction and the direction behind each result of a projection onto a cube.
    cube_projections: RefCell<FxHashMap<Value, (Vector, [Value; 3])>>,
    /// Whether the pixel was covered at the launch, in a program that can tell.
    coverage: Cell<Option<Value>>,
    /// The VGPR in which a pixel receives its sample and layer numbers.
    ancillary: Cell<Option<Value>>,
    /// Whether a vertex program was seen to export the vector with the point size and the layer.
    exports_misc_vector: Cell<bool>,
    /// How many results the current instruction has reported, if a probe watches it.
    reported: Cell<Option<u8>>,
    /// The first reason why the current instruction cannot be translated.
    refusal: Cell<Option<Error>>,
}

/// Builds the module's entry function and its helpers: in the direct form if there is a `lane_graph`.
pub fn lift(
    (setup, cfg, survey, choices): (&WaveSetup, &Rdna2Cfg, &Survey, &Choices),
    lane_graph: Option<&LaneGraph>,
    structurizer: &mut Structurizer,
    b: &Builder,
    module: &mut Module,
) -> Result<Notes, Error> {
    let lifter = Lifter {
        b,
        setup,
        survey,
        choices,
        registers: Registers::new(b, survey),
        direct: lane_graph.map(|_| Direct::default()),
        exec: Cell::new(None),
        undefined: [b.undef(Type::Bool), b.undef(Type::I32)],
        helpers: Helpers::default(),
        layouts: RefCell::new(vec![Layout::default()]),
        exact_denormals: module.exact_denormals,
        module: RefCell::new(module),
        notes: RefCell::default(),
        mode: Cell::new(setup.float_mode()),
        jump_address: Cell::new(None),
        recent_sums: RecentSums::default(),
        last_extent: Cell::new(None),
        cube_projections: RefCell::default(),
        coverage: Cell::new(None),
        ancillary: Cell::new(None),
        exports_misc_vector: Cell::new(false),
        reported: Cell::new(None),
        refusal: Cell::new(None),
    };
    b.at(setup.program.entry);
    lifter.initialise_registers();
    match lane_graph.zip(lifter.direct.as_ref()) {
        Some((lane, direct)) => {
            structurizer.build(&lane.graph, b, |block| lifter.lane_block(direct, cfg, lane, block))?
        }
        None => structurizer.build(&cfg.graph, b, |block| lifter.block(cfg, block))?,
    }
    let module = lifter.module.into_inner();
    module.helpers = lifter.helpers.into_functions()?;
    b.finish(&mut module.entry);
    Ok(lifter.notes.into_inner())
}

impl Lifter<'_> {
    /// Lifts a block. Returns its condition if it ends in a two-way branch.
    fn block(&self, cfg: &Rdna2Cfg, block: Block) -> Result<Option<Value>, Error> {
        let b = self.b;
        let body = cfg.body(block);
        self.forget_exec();
        if let Some(target) = body.tested_target {
            let address = b.get(self.registers.jump_address, Type::I32);
            return Ok(Some(b.ieq(address, target)));
        }
        if let Some(offset) = body.trap {
            b.at(offset);
            self.when_active(|| b.report(Report::Trap, b.i32(0)));
        }
        self.instructions(cfg, body.instructions.clone(), body.mode, body.context)
    }

    /// Lifts a range of the graph's instructions. Returns the last one's condition, if it is a conditional branch.
    fn instructions(
        &self,
        cfg: &Rdna2Cfg,
        range: Range<usize>,
        mode: FloatMode,
        context: Context,
    ) -> Result<Option<Value>, Error> {
        let b = self.b;
        self.mode.set(mode);
        self.recent_sums.clear();
        self.last_extent.set(None);

        let setup = self.setup;
        let is_observed = setup.is_literal || setup.watched != [None; 2] || !setup.traps.is_empty();
        let mut condition = None;
        for inst in &cfg.instructions[range] {
            b.at(inst.offset);
            if b.size() > limits::MAX_VALUES {
                return Err(limits::too_many_values().at(inst.offset));
            }
            if is_observed {
                self.observe(inst);
            }
            condition = self.instruction(inst);
            if let Some(error) = self.refusal.take() {
                return Err(error.at(inst.offset));
            }
            if let Some(address) = self.jump_address.take() {
                self.note_jump(inst, cfg.site(context, inst.offset), address);
            }
        }
        Ok(condition)
    }

    /// Builds the reports that probes, traps and a literal lift want before an instruction.
    fn observe(&self, inst: &Instruction) {
        let is_watched = self.setup.watched.contains(&Some(inst.offset));
        self.reported.set(is_watched.then_some(0));
        if self.setup.traps.contains(&inst.offset) {
            self.when_active(|| self.b.report(Report::Trap, self.b.i32(0)));
        }
        if self.setup.is_literal {
            self.report_reached(inst);
        }
    }

    /// A scalar instruction takes effect whatever EXEC is.
    fn report_reached(&self, inst: &Instruction) {
        let is_scalar = inst.encoding == Encoding::Smem
            || matches!(inst.opcode.action, Action::Ignore | Action::Control(_) | Action::Scalar(_));
        self.b.report(Report::Reached, if is_scalar { self.b.bool(true) } else { self.exec() });
    }

    /// Tells whoever runs a literal lift that the four SGPRs from `first` on are a buffer descriptor.
    fn report_buffer(&self, first: Operand, is_indexed: bool) {
        if self.setup.is_literal {
            for (number, word) in (0..).zip(self.words(first, 4)) {
                self.b.report(Report::BufferWord { number, is_indexed }, word);
            }
        }
    }

    /// Lifts an instruction. Returns its condition if it is a conditional branch.
    fn instruction(&self, inst: &Instruction) -> Option<Value> {
        match inst.opcode.action {
            Action::Ignore => {}
            Action::Refuse => self.refuse(Error::unsupported("the instruction is not supported")),
            Action::Control(control) => return self.control(inst, control),
            Action::Scalar(operation) => self.scalar(inst, operation),
            Action::Vector(operation, _) => self.vector(inst, operation),
            Action::Packed(operation, _) => self.packed(inst, operation),
            Action::Mix(part) => self.mixed_fma(inst, part),
            Action::Dot(_) => self.dot_product(inst),
            Action::SlidingDifferences(is_masked) => self.sliding_differences(inst, is_masked),
            Action::CompareToMask(test) | Action::CompareToExec(test) => self.vector_compare(inst, test),
            Action::Lane(operation) => self.cross_lane(inst, operation),
            Action::Memory(access) => match inst.encoding {
                Encoding::Smem => self.scalar_memory(inst, access),
                Encoding::Ds => self.shared_memory(inst, access),
                Encoding::Flat => self.flat_memory(inst, access),
                _ => self.buffer(inst, access),
            },
            Action::Image(access) => self.image(inst, access),
            Action::IntersectRay(has_wide_pointer) => self.intersect_ray(inst, has_wide_pointer),
            Action::Interpolate(step) => self.interpolate(inst, step),
            Action::InterpolateHalf(step) => self.interpolate_half(inst, step),
            Action::Export => self.export(inst),
        }
        None
    }

    /// Refuses the current instruction. It is still lifted to its end, so that no routine needs an error path.
    #[cold]
    fn refuse(&self, error: Error) {
        let first = self.refusal.take().unwrap_or(error);
        self.refusal.set(Some(first));
    }

    /// Records that the current instruction is only approximated.
    fn record_loss(&self, what: &'static str) {
        self.module.borrow_mut().lose(self.b.offset(), what);
    }
}
