//! Lifts the instructions that Maxwell and Ampere share, one file a family.
//!
//! Registers, predicates and flags are variables of the IR's builder. Every routine reads all its sources before it
//! writes a result. A guard turns each write into a select, unless the instruction has an effect or looks at memory
//! or other lanes: then it becomes an `if`.

mod atomic;
mod attributes;
mod bits;
mod constants;
mod convert;
mod float;
mod fragment;
mod geometry;
mod half;
mod idioms;
mod image;
mod integer;
mod lanes;
mod memory;
mod operands;
mod predicates;
mod quads;
mod system;
mod texture;

use std::cell::Cell;
use std::ops::Range;

pub(crate) use attributes::default_bits;
pub(crate) use bits::{Funnel, truth_table};
pub(crate) use float::rounding;
pub(crate) use idioms::{Idiom, Idioms};
pub(crate) use integer::Term;
use shaderlift_ir::{BlockEnd, Builder, Module, Op, Report, Stage, Structurizer, Type, Value, Variable};
pub(crate) use texture::TextureOperands;

use self::quads::Quads;
use super::encoding::{Field, Instruction, Opcode};
use super::flow::{ALWAYS, BRANCH_PREDICATES, NvidiaCfg, Span, Test};
use super::{Shader, fault};
use crate::nvidia::ampere::LateWrites;
use crate::{Error, limits};

/// Why an instruction that was decoded cannot be translated.
pub(crate) type Refusal = &'static str;
pub(crate) type Lifted<T = ()> = Result<T, Refusal>;

/// Maxwell's condition code, in the order of its bits.
#[derive(Clone, Copy)]
pub(crate) enum Flag {
    Zero,
    Sign,
    Carry,
    Overflow,
}

pub(crate) struct Lifter<'a> {
    pub b: &'a Builder,
    pub module: &'a mut Module,
    pub shader: &'a Shader<'a>,
    pub idioms: Idioms,
    pub late: LateWrites,
    /// The ordinary registers that are written anywhere, then the uniform ones.
    registers: Variable,
    register_counts: [usize; 2],
    predicates: Variable,
    flags: Variable,
    viewport_mask: Variable,
    /// The condition under which the present instruction's writes happen.
    pub guard: Option<Value>,
    /// Whether some lanes may be waiting elsewhere.
    pub is_nested: bool,
    /// Whether a task or mesh shader has stored its count before.
    pub has_stored_count: bool,
    /// How many results the present instruction has reported, if a probe watches it.
    reported: Cell<Option<u8>>,
    quads: Quads,
    /// Losses that arise only if an instruction of these kinds, from these guest offsets, is still there in the end.
    doubts: Vec<(Range<u32>, &'static [Op], &'static str)>,
    /// Where each of the program's own banks starts in the module's data, once it is there.
    data_starts: Vec<(u8, u32)>,
}

/// Builds the module's entry function.
pub(crate) fn lift(
    shader: &Shader,
    flow: &NvidiaCfg,
    structurizer: &mut Structurizer,
    b: &Builder,
    module: &mut Module,
) -> Result<(), Error> {
    b.clear();
    let register_counts = flow.register_counts.map(usize::from);
    let mut lifter = Lifter {
        b,
        module,
        shader,
        idioms: Idioms::default(),
        late: LateWrites::default(),
        registers: b.variables(register_counts[0] + register_counts[1]),
        register_counts,
        predicates: b.variables(shader.generation().predicate_count),
        flags: b.variables(4),
        viewport_mask: b.variables(1),
        guard: None,
        is_nested: false,
        has_stored_count: false,
        reported: Cell::new(None),
        quads: Quads::default(),
        doubts: Vec::new(),
        data_starts: Vec::new(),
    };
    if shader.header.is_passthrough() {
        b.set(lifter.viewport_mask, b.i32(1));
    }
    structurizer.build(&flow.graph, b, |block| {
        lifter.block(flow, flow.spans[block.as_u32() as usize], flow.graph.end(block) == BlockEnd::Exit)
    })?;
    b.finish(&mut lifter.module.entry);
    lifter.settle_doubts();
    Ok(())
}

impl Lifter<'_> {
    /// Lifts a block, and gives its condition if it has one.
    fn block(&mut self, flow: &NvidiaCfg, span: Span, exits: bool) -> Result<Option<Value>, Error> {
        let b = self.b;
        let code = &self.shader.code;
        self.is_nested = span.depth > 0;
        let mut offset = span.start;
        while offset < span.end
            && let Some(instruction) = flow.instruction(code, offset)
        {
            b.at(offset);
            if b.value_count() > limits::MAX_VALUES {
                return Err(limits::too_many_values().at(offset));
            }
            self.reported.set(self.shader.watched.contains(&Some(offset)).then_some(0));
            self.instruction(&instruction).map_err(|why| fault(offset, why))?;
            offset = code.next(offset);
        }
        b.at(span.end);
        self.reported.set(None);
        self.land_all();
        self.restore_quad();
        self.quads.forget();
        if matches!(span.test, Test::Trap) {
            b.report(Report::Trap, b.i32(0));
        } else if exits {
            self.exit();
        }
        Ok(match span.test {
            Test::None | Test::Trap => None,
            Test::GuestThread => self.shader.stage_memory.as_ref().map(|memory| memory.begin(b)),
            Test::Instruction => flow.instruction(code, span.end).map(|branch| self.transfer_condition(&branch)),
            Test::AtMost(register, bound) => Some(b.sle(self.read(register, Type::I32), bound as u32)),
        })
    }

    fn transfer_condition(&self, i: &Instruction) -> Value {
        let code = i.get(Field::Condition);
        let mut condition = (code != ALWAYS).then(|| self.test_flags(code));
        for predicate in BRANCH_PREDICATES.map(|field| i.predicate(field)) {
            if !predicate.is_true() {
                let holds = self.read_predicate(predicate);
                condition = Some(condition.map_or(holds, |others| self.b.and(others, holds)));
            }
        }
        condition.unwrap_or_else(|| self.b.bool(true))
    }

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

    #[inline]
    fn instruction(&mut self, i: &Instruction) -> Lifted {
        if self.shader.generation().has_delayed_writes {
            self.begin_scheduled(i);
        }
        let guard = i.predicate(Field::Guard);
        if guard.is_true() || matches!(i.opcode(), Opcode::Kil | Opcode::Kill) {
            return self.execute(i);
        }
        let condition = self.read_predicate(guard);
        if self.may_run_unguarded(i) {
            self.guard = Some(condition);
            let lifted = self.execute(i);
            self.guard = None;
            return lifted;
        }
        self.when(condition, |lifter| lifter.execute(i))
    }

    /// Lifts something that happens only where `condition` holds.
    pub fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self) -> Lifted) -> Lifted {
        self.b.begin_if(condition);
        let first_late = self.late.len();
        let lifted = then(self);
        self.end_if_with_late_writes(condition, first_late);
        lifted
    }

    /// Whether running the instruction in lanes whose guard is false does no harm. Derivatives need those lanes.
    fn may_run_unguarded(&self, i: &Instruction) -> bool {
        use Opcode::*;
        match i.opcode() {
            Tex | Texs | Tmml => self.takes_derivatives(i) && !i.flag(Field::Bindless) && !i.has(Field::Handle),
            Ald => !i.flag(Field::Output) && i.register(Field::Vertex).is_zero(),
            Ld | St | Ldg | Stg | Ldl | Stl | Lds | Sts | Atom | Atomg | Atoms | Red | Membar | Bar | Ast | Out
            | Isberd | Isbewr | Tld | Tlds | Tld4 | Tld4s | Txd | Txq | Suld | Sust | Suatom | Sured | Vote | Match
            | Redux | Ldsm | Warpsync => false,
            _ => true,
        }
    }

    fn execute(&mut self, i: &Instruction) -> Lifted {
        use Opcode::*;
        match i.opcode() {
            Fadd => self.float_add(i, Type::F32),
            Dadd => self.float_add(i, Type::F64),
            Fmul => self.float_multiply(i, Type::F32),
            Dmul => self.float_multiply(i, Type::F64),
            Ffma => self.float_multiply_add(i, Type::F32),
            Dfma => self.float_multiply_add(i, Type::F64),
            Fmnmx => self.float_extreme(i, Type::F32),
            Dmnmx => self.float_extreme(i, Type::F64),
            Fset | Fsetp => self.float_compare(i, Type::F32),
            Dset | Dsetp => return self.double_compare(i),
            Mufu => self.function(i),
            Hadd2 | Hmul2 | Hfma2 | Hmnmx2 => self.half_arithmetic(i),
            Hset2 | Hsetp2 => self.half_compare(i),
            F2f | Frnd => return self.float_to_float(i),
            F2i => return self.float_to_integer(i),
            I2f | I2fp => return self.integer_to_float(i),
            Mov => self.mov(i),
            Sel => self.select(i),
            Flo => self.find_leading_one(i),
            Popc => self.count_bits(i),
            Prmt => self.permute(i),
            P2r => self.predicates_to_register(i),
            R2p => self.register_to_predicates(i),
            S2r | Cs2r => return self.system_register(i),
            Shfl => self.shuffle(i),
            Vote => self.vote(i),
            Fswzadd => self.swizzled_add(i),
            Ldc => return self.load_constant(i),
            Ld | Ldg | Ldl | Lds => return self.load(i),
            St | Stg | Stl | Sts => return self.store(i),
            Atom | Atomg | Atoms | Red => return self.atomic(i),
            Membar => self.fence(i),
            Bar => return self.barrier(i),
            Ald => return self.load_attributes(i),
            Ast => return self.store_attributes(i),
            Al2p => self.attribute_address(i),
            Ipa => return self.interpolate(i),
            Pixld => return self.pixel_information(i),
            Out => return self.emit(i),
            Kil | Kill => return self.kill(i),
            Tex | Tld | Tld4 | Tmml | Txd => return self.texture(i),
            Txq => return self.query_texture(i),
            Suld => return self.load_image(i),
            Sust => return self.store_image(i),
            Suatom | Sured => return self.image_atomic(i),
            // Hints about caches and timing.
            Nop | Depbar | Cctl => {}
            _ => return (self.shader.generation().lift)(self, i),
        }
        Ok(())
    }

    /// Records that the present instruction is only approximated.
    pub fn lose(&mut self, what: &'static str) {
        self.module.lose(self.b.offset(), what);
    }

    pub fn lose_if_kept(&mut self, offsets: Range<u32>, ops: &'static [Op], what: &'static str) {
        self.doubts.push((offsets, ops, what));
    }

    fn settle_doubts(&mut self) {
        self.doubts.sort_by_key(|doubt| doubt.0.start);
        let function = &self.module.entry;
        let kept = function.body().iter().take_while(|_| !self.doubts.is_empty()).filter_map(|&value| {
            let inst = &function[value];
            let before = self.doubts.partition_point(|doubt| doubt.0.start <= inst.offset);
            let (offsets, ops, what) = self.doubts[..before].last()?;
            (offsets.contains(&inst.offset) && ops.contains(&inst.op)).then_some((offsets.start, *what))
        });
        for (offset, what) in kept.collect::<Vec<_>>() {
            self.module.lose(offset, what);
        }
    }

    pub fn is_fragment(&self) -> bool {
        matches!(self.module.stage, Stage::Fragment(_))
    }
}
