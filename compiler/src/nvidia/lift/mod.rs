//! Lifts the instructions that Maxwell and Ampere share. Each family of instructions has a file.
//!
//! Registers, predicates and flags are variables of the IR's builder, which puts them in SSA form. Every routine reads
//! all its sources before it writes a result.

mod atomic;
mod attributes;
mod barriers;
mod bits;
mod constants;
mod convert;
mod cross_lane;
mod division;
mod flags;
mod float;
mod fragment;
mod geometry;
mod gradients;
mod guards;
mod half;
mod idioms;
mod image;
mod integer;
mod memory;
mod operands;
mod plain;
mod predicates;
mod scoreboard;
mod system;
mod texture;
mod texture_query;
mod truth_table;

use std::cell::Cell;
use std::ops::Range;

pub(crate) use bits::{Funnel, Shift};
pub(crate) use flags::Flag;
pub(crate) use idioms::{Idiom, Idioms};
pub(crate) use integer::Term;
use shaderlift_ir::{BlockEnd, Builder, Module, Op, OpSet, Report, Stage, Structurizer, Type, Value, Variable};
use shaderlift_passes::support::helpers::Helpers;
pub(crate) use texture::TextureRead;
pub(crate) use truth_table::truth_table;

use self::gradients::AwakeQuads;
use self::guards::OpenBranch;
use self::scoreboard::Scoreboard;
use super::Shader;
use super::encoding::modifiers::ConditionTest;
use super::encoding::{Field, Instruction, Opcode};
use super::flow::{BRANCH_PREDICATES, BlockSpan, NvidiaCfg, RegisterCounts, Terminator};
use crate::{Error, limits};

/// The result of lifting an instruction. The caller adds the instruction's offset to an error.
pub(crate) type LiftResult<T = ()> = Result<T, Error>;

/// An approximation that matters only if dead code elimination keeps an operation that depends on it.
struct PossibleLoss {
    /// The guest offsets that such an operation comes from.
    offsets: Range<u32>,
    ops: &'static [Op],
    description: &'static str,
}

/// What the lifter leaves for the guest's own passes.
#[derive(Default)]
pub(crate) struct Notes {
    /// The offset of each BRX, and the value of its register. A subroutine's is listed for each call.
    pub jumps: Vec<(u32, Value)>,
    /// Where each of the program's own banks starts in the module's data, once it is there.
    pub data_starts: Vec<(u8, u32)>,
    /// The offsets of the image atomics whose sign is that of the image's format.
    pub format_signed_atomics: Vec<u32>,
    /// Whether tessellation control stores its outputs to the next stage's buffer.
    pub writes_stage_buffer: bool,
}

/// The state of lifting one program.
pub(crate) struct Lifter<'a> {
    pub b: &'a Builder,
    pub module: &'a mut Module,
    pub shader: &'a Shader<'a>,
    pub idioms: Idioms,
    pub helpers: Helpers,
    /// Whether `plain.rs` may be used. It neither flushes results nor reports them.
    allows_plain_arithmetic: bool,
    scoreboard: Scoreboard,
    /// The first register's variable. The uniform registers follow the ordinary ones.
    registers: Variable,
    register_counts: RegisterCounts,
    predicates: Variable,
    flags: Variable,
    /// What the last sum of three terms carried out, beyond the one that the carry flag holds.
    extra_carry: Variable,
    viewport_mask: Variable,
    /// The result of the last BAR.RED.
    barrier_result: Variable,
    /// The address of the shared word in which BAR.RED counts, once there is one.
    barrier_counter: Option<u32>,
    /// The condition under which the present instruction's writes happen.
    pub guard: Option<Value>,
    open_branch: Option<OpenBranch>,
    /// Whether some lanes may be waiting elsewhere.
    pub is_nested: bool,
    /// Whether a task or mesh shader has stored its count before.
    pub has_stored_count: bool,
    /// How many results the present instruction has reported, if a probe watches it.
    reported: Cell<Option<u8>>,
    quads: AwakeQuads,
    possible_losses: Vec<PossibleLoss>,
    notes: Notes,
}

/// Builds the module's entry function.
pub(crate) fn lift(
    shader: &Shader,
    cfg: &NvidiaCfg,
    structurizer: &mut Structurizer,
    b: &Builder,
    module: &mut Module,
) -> Result<Notes, Error> {
    b.clear();
    let register_counts = cfg.register_counts();
    let allows_plain_arithmetic = !module.exact_denormals && !shader.is_literal && shader.watched == [None; 2];
    let mut lifter = Lifter {
        b,
        module,
        shader,
        idioms: Idioms::new(shader.is_literal),
        helpers: Helpers::default(),
        allows_plain_arithmetic,
        scoreboard: Scoreboard::default(),
        registers: b.variables(register_counts.ordinary + register_counts.uniform),
        register_counts,
        predicates: b.variables(shader.generation().predicate_count),
        flags: b.variables(Flag::ALL.len()),
        extra_carry: b.variables(1),
        viewport_mask: b.variables(1),
        barrier_result: b.variables(1),
        barrier_counter: None,
        guard: None,
        open_branch: None,
        is_nested: false,
        has_stored_count: false,
        reported: Cell::new(None),
        quads: AwakeQuads::default(),
        possible_losses: Vec::new(),
        notes: Notes::default(),
    };
    lifter.notes.writes_stage_buffer = lifter.writes_stage_buffer();
    if shader.header.is_passthrough() {
        b.set(lifter.viewport_mask, b.i32(1));
    }
    structurizer.build(&cfg.graph, b, |block| {
        let exits = cfg.graph.end(block) == BlockEnd::Exit;
        lifter.lift_block(cfg, cfg.span(block), exits)
    })?;
    b.finish(&mut lifter.module.entry);
    lifter.record_live_losses();
    lifter.module.helpers = lifter.helpers.into_functions()?;
    Ok(lifter.notes)
}

impl Lifter<'_> {
    /// Lifts a block, and returns its branch's condition if it has one.
    fn lift_block(&mut self, cfg: &NvidiaCfg, span: BlockSpan, exits: bool) -> LiftResult<Option<Value>> {
        let b = self.b;
        let code = &self.shader.code;
        self.is_nested = span.depth > 0;
        for inst in cfg.instructions(code, span) {
            b.at(inst.offset);
            if inst.is_plain_arithmetic() && self.allows_plain_arithmetic && self.open_branch.is_none() {
                self.plain_arithmetic(b, inst);
            } else {
                self.lift_instruction(inst).map_err(|error| error.at(inst.offset))?;
            }
        }
        self.end_open_branch();
        b.at(span.end);
        if b.size() > limits::MAX_VALUES {
            return Err(limits::too_many_values().at(span.start));
        }
        self.reported.set(None);
        self.complete_all_writes();
        self.restore_quad();
        self.quads.forget();
        match span.terminator {
            Terminator::Trap => b.report(Report::Trap, b.i32(0)),
            Terminator::ComputedJump => {}
            _ if exits => self.exit(),
            _ => {}
        }
        Ok(match span.terminator {
            Terminator::Unconditional | Terminator::Trap => None,
            Terminator::ComputedJump => {
                if let Some(brx) = cfg.instruction(code, span.end) {
                    self.note_jump(brx);
                }
                None
            }
            Terminator::GuestThread => self.shader.stage_memory.as_ref().map(|memory| memory.begin(b)),
            Terminator::Branch => cfg.instruction(code, span.end).map(|branch| self.transfer_condition(branch)),
            Terminator::AtMost(register, bound) => Some(b.sle(self.read(register, Type::I32), bound as u32)),
        })
    }

    #[inline(never)]
    fn lift_instruction(&mut self, inst: &Instruction) -> LiftResult {
        // Common arithmetic makes only a few values, so the test at the block's end is enough for it.
        if !inst.row.is_common_arithmetic && self.b.size() > limits::MAX_VALUES {
            return Err(limits::too_many_values());
        }
        if !self.allows_plain_arithmetic {
            self.reported.set(self.shader.watched.contains(&Some(inst.offset)).then_some(0));
        }
        self.lift_guarded(inst)
    }

    /// Notes what a BRX's register holds where its guard does.
    fn note_jump(&mut self, brx: &Instruction) {
        self.guard = Some(self.predicate(brx, Field::Guard));
        let entry = self.read(brx.register(Field::RegA), Type::I32);
        self.guard = None;
        self.notes.jumps.push((brx.offset, entry));
    }

    /// Returns whether a branch is taken, or a KIL discards.
    fn transfer_condition(&self, inst: &Instruction) -> Value {
        let mut condition = match inst.choice(Field::Condition) {
            ConditionTest::Always => None,
            test => Some(self.test_flags(test)),
        };
        for predicate in BRANCH_PREDICATES.map(|field| inst.predicate(field)) {
            if !predicate.is_true() {
                let holds = self.read_predicate(predicate);
                condition = Some(condition.map_or(holds, |others| self.b.and(others, holds)));
            }
        }
        condition.unwrap_or_else(|| self.b.bool(true))
    }

    /// Builds what the hardware does when a thread ends.
    fn exit(&mut self) {
        match self.module.stage {
            Stage::Fragment(_) => self.write_fragment_results(),
            Stage::Geometry(geometry) if self.shader.header.is_passthrough() => self.pass_through(geometry.input),
            _ => {
                if let Some(memory) = self.shader.stage_memory.as_ref() {
                    memory.end(self.b);
                }
            }
        }
    }

    fn lift_unguarded(&mut self, inst: &Instruction) -> LiftResult {
        use Opcode::*;
        match inst.opcode() {
            Fadd => self.float_add(inst, Type::F32),
            Dadd => self.float_add(inst, Type::F64),
            Fmul => self.float_multiply(inst, Type::F32),
            Dmul => self.float_multiply(inst, Type::F64),
            Ffma => self.float_multiply_add(inst, Type::F32),
            Dfma => self.float_multiply_add(inst, Type::F64),
            Fmnmx => self.float_min_max(inst, Type::F32),
            Dmnmx => self.float_min_max(inst, Type::F64),
            Fset | Fsetp => self.float_compare(inst, Type::F32),
            Dset | Dsetp => self.double_compare(inst),
            Mufu => self.special_function(inst),
            Fchk => self.check_division(inst),
            Hadd2 | Hmul2 | Hfma2 | Hmnmx2 => self.half_arithmetic(inst),
            Hset2 | Hsetp2 => self.half_compare(inst),
            F2f | Frnd => return self.float_to_float(inst),
            F2i => return self.float_to_integer(inst),
            I2f | I2fp => return self.integer_to_float(inst),
            Mov => self.mov(inst),
            Sel => self.select(inst),
            Flo => self.find_leading_one(inst),
            Popc => self.count_bits(inst),
            Prmt => self.permute(inst),
            P2r => self.predicates_to_register(inst),
            R2p => self.register_to_predicates(inst),
            S2r | Cs2r => return self.system_register(inst),
            Shfl => self.shuffle(inst),
            Vote => self.vote(inst),
            Fswzadd => self.swizzled_add(inst),
            Ldc => return self.load_constant(inst),
            Ld | Ldg | Ldl | Lds => return self.load(inst),
            St | Stg | Stl | Sts => return self.store(inst),
            Atom | Atomg | Atoms | Red => return self.atomic(inst),
            Membar => self.fence(inst),
            Bar => return self.barrier(inst),
            B2r => return self.read_barrier(inst),
            Ald => return self.load_attributes(inst),
            Ast => return self.store_attributes(inst),
            Al2p => self.attribute_address(inst),
            Ipa => return self.interpolate(inst),
            Pixld => return self.load_pixel_fact(inst),
            Out => return self.emit(inst),
            Kil | Kill => return self.kill(inst),
            Tex | Tld | Tld4 | Tmml | Txd => return self.texture(inst),
            Txq => return self.query_texture(inst),
            Suld => return self.load_image(inst),
            Sust => return self.store_image(inst),
            Suatom | Sured => return self.image_atomic(inst),
            // These are hints about caches and timing.
            Nop | Depbar | Cctl => {}
            _ => return (self.shader.generation().lift)(self, inst),
        }
        Ok(())
    }

    /// Records that the present instruction is only approximated.
    pub fn record_loss(&mut self, what: &'static str) {
        self.module.lose(self.b.offset(), what);
    }

    /// Records an approximation if the finished function has one of these operations from these guest offsets.
    pub fn record_loss_if_live(&mut self, offsets: Range<u32>, ops: &'static [Op], description: &'static str) {
        self.possible_losses.push(PossibleLoss { offsets, ops, description });
    }

    fn record_live_losses(&mut self) {
        if self.possible_losses.is_empty() {
            return;
        }
        self.possible_losses.sort_by_key(|loss| loss.offsets.start);
        let function = &self.module.entry;
        let mut live = Vec::new();
        let ops = OpSet::of(&self.possible_losses.iter().flat_map(|loss| loss.ops).copied().collect::<Vec<_>>());
        for def in function.body().iter().map(|&value| &function[value]).filter(|def| ops.contains(def.op)) {
            let started = self.possible_losses.partition_point(|loss| loss.offsets.start <= def.offset);
            if let Some(loss) = self.possible_losses[..started].last()
                && loss.offsets.contains(&def.offset)
                && loss.ops.contains(&def.op)
            {
                live.push(loss);
            }
        }
        for loss in live {
            self.module.lose(loss.offsets.start, loss.description);
        }
    }

    pub fn is_fragment(&self) -> bool {
        matches!(self.module.stage, Stage::Fragment(_))
    }
}
