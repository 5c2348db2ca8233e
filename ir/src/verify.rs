//! Checks what passes, targets and the interpreter rely on:
//!
//! - constructs nest, no instruction is unreachable, and neither a loop nor a function runs off its end;
//! - phis stand right after a join, with an operand for each of its edges;
//! - every use is dominated by its definition, and a value leaves a loop only through a phi at its end;
//! - operands, results and immediates are of the kinds that the opcode asks for;
//! - buffers, images, samplers, helpers and parameters exist.

use crate::analysis::{Regions, for_each_use};
use crate::op::Rule;
use crate::{AtomicOp, Extent, Function, Immediate, Module, Op, Role, Slot, Space, System, Type, Value};

/// The first rule that a module breaks, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid IR in {function}, instruction {position} (`{op}`, guest offset {offset:#x}): {problem}")]
pub struct VerifyError {
    function: String,
    position: usize,
    op: &'static str,
    offset: u32,
    problem: &'static str,
}

type Checked = Result<(), &'static str>;

fn require(holds: bool, problem: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(problem) }
}

/// Checks every function of a module. Linear, times the depth of its dominator tree.
pub fn verify(module: &Module) -> Result<(), VerifyError> {
    verify_with(module, first_use_after_loop)
}

/// The same for a module that someone wrote, who may leave the phis at the ends of loops to the builder.
pub(crate) fn verify_written(module: &Module) -> Result<(), VerifyError> {
    verify_with(module, |_| None)
}

/// The first position that uses a value of a loop which has ended.
fn first_use_after_loop(function: &Function) -> Option<usize> {
    let regions = Regions::of(function);
    let mut first = None;
    for_each_use(function, |value, position| {
        if regions.innermost_loop(value).is_some_and(|header| position > function.partner(header)) {
            first.get_or_insert(position);
        }
    });
    first
}

fn verify_with(module: &Module, find_use_after_loop: fn(&Function) -> Option<usize>) -> Result<(), VerifyError> {
    for (index, function) in module.functions().enumerate() {
        let located = |position: usize, problem: &'static str| {
            let inst = function.body().get(position).map(|&value| function[value]);
            VerifyError {
                function: if function.name.is_empty() { "the entry".into() } else { function.name.clone() },
                position,
                op: inst.map_or("end", |inst| inst.op.name()),
                offset: inst.map_or(0, |inst| inst.offset),
                problem,
            }
        };
        let types = Types { module, function, callable: &module.helpers[..index] };
        let mut nesting = Vec::new();
        for (position, &value) in function.body().iter().enumerate() {
            types
                .check(value)
                .and_then(|()| nest(&mut nesting, function[value].op))
                .map_err(|p| located(position, p))?;
        }
        let end = function.body().len();
        require(nesting.is_empty(), "a construct is left open").map_err(|problem| located(end, problem))?;
        let mut dominance = Dominance::new(function);
        for (position, &value) in function.body().iter().enumerate() {
            dominance.check(position, value).map_err(|problem| located(position, problem))?;
        }
        require(dominance.block.is_none(), "the function runs off its end").map_err(|problem| located(end, problem))?;
        if let Some(position) = find_use_after_loop(function) {
            return Err(located(position, "an operand has left its loop without a phi"));
        }
    }
    Ok(())
}

fn nest(open: &mut Vec<Op>, op: Op) -> Checked {
    let closes = match op {
        Op::Else => Some(Op::If),
        Op::EndIf => Some(Op::Else),
        Op::EndLoop => Some(Op::Loop),
        Op::Break | Op::Continue => return require(open.contains(&Op::Loop), "it is outside every loop"),
        _ => None,
    };
    require(closes.is_none() || open.pop() == closes, "it does not match what is open")?;
    open.extend(matches!(op, Op::If | Op::Else | Op::Loop).then_some(op));
    Ok(())
}

/// Follows the control flow, and builds the dominator tree of its basic blocks on the way.
struct Dominance<'a> {
    function: &'a Function,
    /// `None` where nothing can run.
    block: Option<usize>,
    /// Each block's immediate dominator, which has a lower number.
    dominators: Vec<usize>,
    homes: Vec<Option<usize>>,
    /// The block before each open `if`.
    forks: Vec<usize>,
    /// For each join, by position: its edges so far, and the block that dominates them.
    arrivals: Vec<(usize, usize)>,
}

impl<'a> Dominance<'a> {
    fn new(function: &'a Function) -> Self {
        let homes = vec![None; function.value_count()];
        let arrivals = vec![(0, 0); function.body().len()];
        Self { function, block: Some(0), dominators: vec![0], homes, forks: Vec::new(), arrivals }
    }

    fn begin_block(&mut self, dominator: usize) {
        self.block = Some(self.dominators.len());
        self.dominators.push(dominator);
    }

    fn common_dominator(&self, mut a: usize, mut b: usize) -> usize {
        while a != b {
            (a, b) = (self.dominators[a.max(b)], a.min(b));
        }
        a
    }

    fn available(&self, value: Value, block: usize) -> Checked {
        let dominates = self.homes[value.0 as usize].is_some_and(|home| self.common_dominator(home, block) == home);
        require(
            dominates || matches!(self.function[value].op, Op::Const | Op::Undef),
            "an operand does not dominate its use",
        )
    }

    fn take_edge(&mut self, control: Value) -> Checked {
        let Some(block) = self.block.take() else { return Ok(()) };
        let edge = self.function.edge(control);
        let join = self.function.join(control);
        let (count, dominator) = self.arrivals[join];
        self.arrivals[join] = (count + 1, if count == 0 { block } else { self.common_dominator(dominator, block) });
        edge.phis.iter().try_for_each(|&phi| {
            self.available(*self.function.operands(phi).get(edge.number).ok_or("a phi lacks an operand")?, block)
        })
    }

    fn check_phis(&self, join: usize) -> Checked {
        let fits = |&phi: &Value| self.function.operands(phi).len() == self.arrivals[join].0;
        require(self.function.phis(join).iter().all(fits), "a phi's operands do not match its edges")
    }

    fn arrive(&mut self, join: usize) {
        if let (1.., dominator) = self.arrivals[join] {
            self.begin_block(dominator);
        }
    }

    fn check(&mut self, position: usize, value: Value) -> Checked {
        let function = self.function;
        match function[value].op {
            Op::Else => {
                self.take_edge(value)?;
                let fork = self.forks.pop().unwrap_or(0);
                self.begin_block(fork);
                return Ok(());
            }
            Op::EndIf => {
                self.take_edge(value)?;
                self.arrive(position);
                return self.check_phis(position);
            }
            Op::EndLoop => {
                require(self.block.is_none(), "the loop's body runs off its end")?;
                self.arrive(position);
                let header = self.forks.pop().unwrap_or(0);
                return self.check_phis(header).and(self.check_phis(position));
            }
            _ => {}
        }
        let block = self.block.ok_or("it is unreachable")?;
        if function[value].op == Op::Phi {
            let before = position.checked_sub(1).map(|before| function[function.body()[before]].op);
            require(matches!(before, Some(Op::Phi | Op::EndIf | Op::Loop | Op::EndLoop)), "it follows no join")?;
        } else {
            function.operands(value).iter().try_for_each(|&operand| self.available(operand, block))?;
        }
        self.homes[value.0 as usize] = Some(block);
        match function[value].op {
            Op::If => {
                self.forks.push(block);
                self.begin_block(block);
            }
            Op::Loop => {
                self.forks.push(position);
                self.take_edge(value)?;
                self.arrive(position);
            }
            Op::Break | Op::Continue => self.take_edge(value)?,
            Op::Return => self.block = None,
            _ => {}
        }
        Ok(())
    }
}

struct Types<'a> {
    module: &'a Module,
    function: &'a Function,
    callable: &'a [Function],
}

impl Types<'_> {
    fn check(&self, value: Value) -> Checked {
        let inst = &self.function[value];
        let types: Vec<Type> = self.function.operands(value).iter().map(|&operand| self.function.ty(operand)).collect();
        let (rules, result, is_variadic) = inst.op.signature();
        require(types.len() == rules.len() || (is_variadic && types.len() > rules.len()), "wrong number of operands")?;
        require(!types.contains(&Type::Void), "an operand has no value")?;
        let same = rules.iter().zip(&types).find(|(rule, _)| !matches!(rule, Rule::Is(_))).map(|(_, &ty)| ty);
        let fits = |rule: Rule, ty: Type| match rule {
            Rule::Is(wanted) => ty == wanted,
            Rule::Int => ty.is_int(),
            Rule::Float => ty.is_float(),
            Rule::Logic => ty.is_int() || ty == Type::Bool,
            Rule::Any => ty != Type::Void || matches!(inst.op, Op::Call | Op::Invoke),
            Rule::Same => Some(ty) == same,
        };
        require(rules.iter().zip(&types).all(|(&rule, &ty)| fits(rule, ty)), "an operand has the wrong type")?;
        require(fits(result, inst.ty), "the result has the wrong type")?;
        if inst.op.is_image() {
            return self.check_image(value);
        }
        require(self.is_consistent(value, &types), "its immediate, operands and result do not fit together")
    }

    fn is_consistent(&self, value: Value, types: &[Type]) -> bool {
        let inst = &self.function[value];
        let is_word = |ty: Type| ty.bits() == 32;
        match (inst.op, inst.immediate) {
            (Op::Const | Op::Undef, _) => false,
            (Op::Bitcast, Immediate::None) => types[0].bitcast_type() == Some(inst.ty),
            (Op::Phi, Immediate::None) => types.iter().all(|&ty| ty == inst.ty),
            (Op::Select, Immediate::None) => inst.ty.elements() == 1,
            (Op::Vector, Immediate::None) => types.len() > 1 && *types == vec![inst.ty.element(); inst.ty.elements()],
            (Op::Return, Immediate::None) => {
                types.len() < 2 && types.first().copied().unwrap_or_default() == self.function.result
            }
            (Op::Shuffle | Op::ReadFirst, Immediate::None)
            | (Op::QuadSwap, Immediate::Index(1..4))
            | (Op::QuadBroadcast, Immediate::Index(..4)) => is_word(inst.ty),
            (Op::Ballot, Immediate::None) => {
                inst.ty == Type::I32x4 || (inst.ty.is_int() && inst.ty.bits() == self.module.lanes.max(32))
            }
            (Op::Param, Immediate::Index(_)) => self.function.parameters.get(inst.index()) == Some(&inst.ty),
            (Op::Element, Immediate::Index(_)) => inst.index() < types[0].elements() && inst.ty == types[0].element(),
            (Op::Call | Op::Invoke, Immediate::Index(_)) => self
                .callable
                .get(inst.index())
                .is_some_and(|helper| helper.parameters == types && helper.result == inst.ty),
            (Op::Read | Op::Load | Op::Store, Immediate::Access(access)) => {
                let moved = if inst.op == Op::Store { types[1] } else { inst.ty };
                let fits = match (access.space, access.extent) {
                    (Space::Bank(_) | Space::Data | Space::Root, extent) => {
                        let is_row = moved == Type::I32x4 && matches!(access.space, Space::Bank(_));
                        inst.op == Op::Read && extent == Extent::Whole && (is_word(moved) || is_row)
                    }
                    (_, Extent::Byte | Extent::Short) => moved == Type::I32,
                    _ => matches!(moved, Type::I32 | Type::F32 | Type::I64 | Type::I32x2 | Type::I32x4),
                };
                fits && self.has_space(access.space, types[0])
            }
            (Op::Atomic, Immediate::Atomic(space, op)) => {
                let count = if op == AtomicOp::CompareSwap { 2 } else { 1 };
                let is_writable = !matches!(space, Space::Bank(_) | Space::Data | Space::Root | Space::Local);
                is_writable && self.has_space(space, types[0]) && inst.ty.is_int() && types[1..] == vec![inst.ty; count]
            }
            (Op::System, Immediate::System(system)) => inst.ty == system.ty() && system_exists(system),
            (Op::Output, Immediate::Slot(slot)) => is_word(types[0]) && slot_exists(slot),
            (Op::Input | Op::LoadOutput, Immediate::Slot(slot)) => {
                is_word(inst.ty) && matches!(types, [] | [Type::I32]) && slot_exists(slot)
            }
            (op, Immediate::Slot(slot)) => op.takes_slot() && slot_exists(slot),
            (op, Immediate::Rounding(_)) => op.takes_rounding(),
            (Op::FCompare, Immediate::Comparison(_))
            | (Op::Fence, Immediate::Scope(_))
            | (Op::Report, Immediate::Report(_))
            | (Op::Barycentric | Op::LinearBarycentric, Immediate::Index(..3))
            | (Op::EmitVertex | Op::EndPrimitive, Immediate::Index(..4)) => true,
            (op, immediate) => immediate == Immediate::None && !op.needs_immediate(),
        }
    }

    fn has_space(&self, space: Space, address: Type) -> bool {
        address == space.address_type()
            && match space {
                Space::Buffer(index) => usize::from(index) < self.module.buffer_count(),
                Space::Bank(bank) => bank < 32,
                _ => true,
            }
    }

    fn check_image(&self, value: Value) -> Checked {
        let function = self.function;
        let inst = &self.function[value];
        let access = function.image_access(value);
        let operands = function.image_operands(value);
        let sampled = inst.op.takes_sampler();
        let fits = |(role, operand): (Role, Value)| match (role, function.ty(operand)) {
            (Role::Image | Role::Sampler, Type::I32x4) => true,
            (_, own) => role.ty(sampled).is_none_or(|ty| ty == own),
        };
        require(operands.iter().all(fits), "an operand has the wrong type")?;
        let image =
            access.image.map(|index| self.module.images.get(usize::from(index)).ok_or("no such image")).transpose()?;
        let is_early = self.module.awaits_bindings || access.handle_word.is_some();
        require(is_early || image.is_some() || operands[Role::Image].is_some(), "it has no image")?;
        let has_sampler = access
            .sampler
            .map_or(operands[Role::Sampler].is_some(), |index| usize::from(index) < self.module.samplers.len());
        require(is_early || has_sampler == sampled, "it needs a sampler, or has a needless one")?;
        let is_storage = matches!(inst.op, Op::ImageLoad | Op::ImageStore | Op::ImageAtomic);
        let is_query = matches!(inst.op, Op::ImageSize | Op::ImageLevels | Op::ImageSamples);
        require(is_query || is_storage == access.storage.is_some(), "it mixes up textures and storage images")?;
        if let Some(shape) = image.map(|image| image.shape).or(access.shape).filter(|_| !is_query) {
            let has_coordinates = Role::COORDINATES[..shape.coordinates()].iter().all(|&role| operands[role].is_some());
            let has_layer = !shape.arrayed || operands[Role::Layer].is_some() || inst.op == Op::ImageLod;
            require(has_coordinates && has_layer, "it lacks a coordinate")?;
        }
        let data = operands[Role::Data].map(|data| function.ty(data));
        let is_typed_right = match inst.op {
            Op::Sample if operands[Role::Reference].is_some() => inst.ty == Type::F32,
            Op::ImageSize => inst.ty == Type::I32x4,
            Op::ImageLod => inst.ty == Type::F32x4,
            Op::ImageLevels | Op::ImageSamples => true,
            Op::ImageStore => data.is_some_and(|ty| ty.elements() == 4),
            Op::ImageAtomic => inst.ty.is_int() && data == Some(inst.ty),
            _ => inst.ty.elements() == 4,
        };
        require(is_typed_right, "its data or result has the wrong type")
    }
}

fn system_exists(system: System) -> bool {
    match system {
        System::FragCoord(axis) => axis < 4,
        System::LocalId(axis) | System::GroupId(axis) | System::GroupCount(axis) | System::TessCoord(axis) => axis < 3,
        System::PointCoord(axis) | System::SamplePosition(axis) => axis < 2,
        System::BankSize(bank) => bank < 32,
        _ => true,
    }
}

fn slot_exists(slot: Slot) -> bool {
    match slot {
        Slot::Generic(word) | Slot::Patch(word) => word < 128,
        Slot::Position(index) | Slot::TessOuter(index) => index < 4,
        Slot::TessInner(index) => index < 2,
        Slot::ClipDistance(index) => index < 8,
        Slot::Color(word) => word < 32,
        _ => true,
    }
}
