//! Cuts the wave's blocks into *segments*, within which EXEC does not change, and says what each means to a lane.
//!
//! A lane's bits of the masks lie in numbered *slots*. A segment's instructions are reduced to the [`Step`]s that change
//! those, so that following a lane never looks at arithmetic.

use std::ops::Range;

use shaderlift_ir::{Block, BlockEnd, Graph, Stage};

use super::SCC_REGISTER;
use super::bit::{Bit, FALSE, TRUE};
use crate::rdna2::decode::{EXEC, INLINE_MINUS_1, INLINE_ZERO, Instruction, NULL, Operand, SCALAR_END, VCC};
use crate::rdna2::flow::Rdna2Cfg;
use crate::rdna2::lift::stays_in_quad;
use crate::rdna2::setup::{FloatMode, WaveSetup};
use crate::rdna2::survey::{SgprSet, Survey, sgpr_set};
use crate::rdna2::table::{
    Action, Control, Encoding, Form, Image, Kind, Lane, Logic, Memory, Scalar, Vector, sampling,
};

/// The slots that are no mask register's. The first three never change.
pub mod slot {
    pub const FALSE: usize = 0;
    pub const TRUE: usize = 1;
    pub const UNKNOWN: usize = 2;
    pub const TEMPORARY: usize = 3;
    /// If SCC says whether a mask has any bit set, the lane's bit of that mask.
    pub const SCC: usize = 4;
    /// Stands for the outermost split at which the lane stayed awake.
    pub const PREMISE: usize = 5;
    /// The other masks follow this one.
    pub const EXEC: usize = 6;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Copy,
    Logic(Logic),
    /// Either source, by a condition that is not followed.
    Either,
    /// Whether the first source is set in any lane of the quad.
    WholeQuads,
}

/// An assignment to a slot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Step {
    pub operation: Operation,
    pub destination: usize,
    pub sources: [usize; 2],
}

impl Step {
    #[inline]
    pub fn result(&self, bits: &[Bit]) -> Bit {
        let x = bits[self.sources[0]];
        let y = bits[self.sources[1]];
        match self.operation {
            Operation::Copy => x,
            Operation::Logic(logic) => Bit::logic(logic, x, y),
            Operation::Either if x == y => x,
            Operation::WholeQuads if x == TRUE => TRUE,
            Operation::Either | Operation::WholeQuads => Bit::Unknown,
        }
    }
}

/// Where the wave goes after a segment.
#[derive(Clone, Copy, Default)]
pub enum Successors {
    #[default]
    None,
    One(usize),
    /// The branch asks whether any lane has the bit in slot `vote`. For any other condition that slot is unknown.
    Two {
        vote: usize,
        if_set: usize,
        if_clear: usize,
    },
}

#[derive(Default)]
pub struct Segment {
    pub instructions: Range<usize>,
    pub mode: FloatMode,
    steps: Range<usize>,
    pub successors: Successors,
    /// The scalar registers that it writes, with [`SCC_REGISTER`].
    pub written: SgprSet,
    /// Whether it has an instruction that only the active lanes run.
    pub has_vector_work: bool,
    pub accesses_memory: bool,
    pub has_barrier: bool,
    /// Whether a pixel must be here even if it is inactive: for its neighbours' sake, or to be discarded.
    pub needs_every_pixel: bool,
    /// Whether its last instruction writes EXEC.
    pub writes_exec: bool,
    /// Whether it follows a write to EXEC that can only have switched lanes off, or swapped them for others.
    pub follows_narrowing: bool,
    /// Whether it has only scalar instructions, after which the wave branches on EXEC. Every lane runs those.
    pub precedes_skip: bool,
    pub is_loop_header: bool,
    pub is_in_loop: bool,
}

/// A program's segments, in reverse postorder.
pub struct Segments {
    pub list: Vec<Segment>,
    steps: Vec<Step>,
    /// The register of each slot from [`slot::EXEC`] on.
    masks: Vec<Operand>,
    /// The slot of each scalar register, which is [`slot::UNKNOWN`] unless it may hold a mask.
    slots: [u8; SCALAR_END as usize],
    lanes: u32,
    pub is_pixel: bool,
    /// Whether a pixel starts inactive if it is only a helper.
    pub has_helpers: bool,
    pub writes_memory: bool,
    /// From this segment on, a lane is a wave by itself.
    alone_from: usize,
}

/// The state of the scan of one block.
struct Scan {
    segment: Segment,
    /// The registers that certainly hold a mask and no number.
    masks: SgprSet,
}

impl Segments {
    /// Returns `None` if the program has an instruction that the direct form lacks.
    pub fn of(setup: &WaveSetup, cfg: &Rdna2Cfg, survey: &Survey) -> Option<Self> {
        let is_saved_mask = |register: &Operand| survey.masks & sgpr_set(*register) != 0 && *register != NULL;
        let mut masks = vec![EXEC];
        masks.extend((0..SCALAR_END).filter(is_saved_mask).filter(|&register| register != EXEC));
        let mut slots = [slot::UNKNOWN as u8; SCALAR_END as usize];
        for (slot, &register) in (slot::EXEC as u8..).zip(&masks) {
            slots[usize::from(register)] = slot;
        }
        let mut this = Self {
            list: Vec::new(),
            steps: Vec::new(),
            masks,
            slots,
            lanes: setup.lanes,
            is_pixel: setup.is_pixel(),
            has_helpers: setup.is_pixel() && survey.sees_helpers,
            writes_memory: survey.uses_shared,
            alone_from: if setup.is_pixel() || setup.stage == Stage::Vertex { 0 } else { usize::MAX },
        };

        let mut firsts = vec![0; cfg.graph.len()];
        let mut lasts = Vec::with_capacity(cfg.graph.len());
        for block in reverse_postorder(cfg) {
            firsts[block.as_u32() as usize] = this.list.len();
            let vote = this.scan_block(cfg, block)?;
            lasts.push((this.list.len() - 1, block, vote));
        }
        let first = |block: Block| firsts[block.as_u32() as usize];
        for (last, block, vote) in lasts {
            this.list[last].successors = match cfg.graph.end(block) {
                BlockEnd::Exit => Successors::None,
                BlockEnd::Jump(next) => Successors::One(first(next)),
                BlockEnd::Branch(set, clear) => Successors::Two { vote, if_set: first(set), if_clear: first(clear) },
            };
        }
        this.find_loops();
        Some(this)
    }

    pub fn steps(&self, segment: &Segment) -> &[Step] {
        &self.steps[segment.steps.clone()]
    }

    /// Returns the slots of a lane of which nothing is known.
    pub fn unknown_bits(&self) -> Vec<Bit> {
        let mut bits = vec![Bit::Unknown; slot::EXEC + self.masks.len()];
        bits[slot::FALSE] = FALSE;
        bits[slot::TRUE] = TRUE;
        bits
    }

    /// Returns the register of a mask's slot, or of SCC's.
    pub fn register(&self, slot: usize) -> Operand {
        if slot == slot::SCC { SCC_REGISTER } else { self.masks[slot - slot::EXEC] }
    }

    /// Whether a lane is a wave by itself in this segment. No guest promises a vertex or a pixel any other lanes, except
    /// that a pixel has its quad for as long as derivatives may follow.
    pub fn runs_alone(&self, segment: usize) -> bool {
        segment >= self.alone_from
    }

    /// Every cycle has an edge that leads backwards, and lies within the spans of such edges.
    fn find_loops(&mut self) {
        let mut earliest_header = usize::MAX;
        for index in (0..self.list.len()).rev() {
            let successors = match self.list[index].successors {
                Successors::None => [usize::MAX; 2],
                Successors::One(next) => [next; 2],
                Successors::Two { if_set, if_clear, .. } => [if_set, if_clear],
            };
            for header in successors.into_iter().filter(|&next| next <= index) {
                self.list[header].is_loop_header = true;
                earliest_header = earliest_header.min(header);
            }
            self.list[index].is_in_loop = earliest_header <= index;
        }
        // Derivatives in a loop may follow any part of it.
        let last_with_quad = self.alone_from.wrapping_sub(1);
        if self.list.get(last_with_quad).is_some_and(|segment| segment.is_in_loop) {
            self.alone_from += self.list[self.alone_from..].iter().take_while(|segment| segment.is_in_loop).count();
        }
    }

    /// Adds a block's segments. Returns the slot that its branch votes on.
    fn scan_block(&mut self, cfg: &Rdna2Cfg, block: Block) -> Option<usize> {
        let body = cfg.body(block);
        let range = body.instructions.clone();
        let mut mode = body.mode;
        let mut scan = Scan { segment: self.open_segment(range.start, mode), masks: 0 };
        for index in range.clone() {
            let inst = &cfg.instructions[index];
            if inst.is_lane_arithmetic {
                scan.segment.has_vector_work = true;
                continue;
            }
            if inst.control().is_some_and(|control| matches!(control, Control::IfExec(_)))
                && !scan.segment.has_vector_work
                && scan.segment.written != 0
            {
                scan.segment.precedes_skip = true;
                self.cut(index, mode, scan.segment.follows_narrowing, &mut scan);
            }
            self.scan_instruction(inst, &mut scan)?;
            mode = mode.after(inst);
            if scan.segment.writes_exec && index + 1 < range.end {
                self.cut(index + 1, mode, narrows(inst), &mut scan);
            }
        }
        self.close_segment(scan.segment, range.end);
        Some(match cfg.instructions[range].last()?.control() {
            Some(Control::IfExec(_)) => slot::EXEC,
            Some(Control::IfScc(_)) => slot::SCC,
            Some(Control::IfVcc(_)) if scan.masks & sgpr_set(VCC) != 0 => self.source(VCC),
            _ => slot::UNKNOWN,
        })
    }

    /// Starts a new segment at an instruction within a block.
    fn cut(&mut self, first: usize, mode: FloatMode, follows_narrowing: bool, scan: &mut Scan) {
        let next = Segment { follows_narrowing, ..self.open_segment(first, mode) };
        self.close_segment(std::mem::replace(&mut scan.segment, next), first);
    }

    fn open_segment(&self, first: usize, mode: FloatMode) -> Segment {
        Segment { instructions: first..first, mode, steps: self.steps.len()..0, ..Segment::default() }
    }

    fn close_segment(&mut self, mut segment: Segment, end: usize) {
        segment.instructions.end = end;
        segment.steps.end = self.steps.len();
        segment.successors = Successors::One(self.list.len() + 1);
        self.list.push(segment);
    }

    #[inline]
    fn scan_instruction(&mut self, inst: &Instruction, scan: &mut Scan) -> Option<()> {
        match inst.opcode.action {
            Action::Ignore => Some(()),
            Action::Scalar(operation) => self.scan_scalar(inst, operation, scan),
            Action::Control(control) => self.scan_control(inst, control, scan),
            Action::Memory(Memory::Load(_) | Memory::LoadBuffer) if inst.encoding == Encoding::Smem => {
                self.clobber(inst.dst, inst.opcode.result_kind().words(), scan);
                Some(())
            }
            _ if inst.encoding == Encoding::Smem => None,
            _ => self.scan_vector(inst, scan),
        }
    }

    fn scan_control(&mut self, inst: &Instruction, control: Control, scan: &mut Scan) -> Option<()> {
        match control {
            Control::SetPc | Control::SwapPc | Control::Call => return None,
            Control::SetRegister if FloatMode::is_set_from_register(inst) => return None,
            Control::GetRegister => self.clobber(inst.dst, 1, scan),
            Control::GetPc | Control::Clock | Control::RealTime => self.clobber(inst.dst, 2, scan),
            Control::Barrier => scan.segment.has_barrier = true,
            _ => {}
        }
        Some(())
    }

    #[inline]
    fn scan_vector(&mut self, inst: &Instruction, scan: &mut Scan) -> Option<()> {
        scan.segment.has_vector_work = true;
        if let Some(stays_in_quad) = stays_in_quad(inst) {
            stays_in_quad.then_some(())?;
            self.note_quad_work(scan)?;
        }
        match inst.opcode.action {
            Action::Vector(Vector::CountLanes(_), _) => return None,
            Action::Vector(_, Form::CarryOut) => self.write_active_lanes(inst.carry, scan),
            Action::CompareToMask(_) => self.write_active_lanes(inst.dst, scan),
            Action::CompareToExec(_) => self.write_active_lanes(EXEC, scan),
            Action::Lane(Lane::ReadFirst) => self.clobber(inst.dst, 1, scan),
            Action::Lane(Lane::Read | Lane::Write | Lane::Permute(_) | Lane::Pull | Lane::Push) => return None,
            Action::Memory(Memory::Count(_)) | Action::Refuse => return None,
            Action::Memory(Memory::Load(_) | Memory::LoadFormat(_) | Memory::LoadByLane | Memory::LoadPair(_))
            | Action::Image(Image::Load(_) | Image::LoadPacked(_) | Image::LoadPackedSigned(_)) => {
                scan.segment.accesses_memory = true
            }
            Action::Memory(_) | Action::Image(Image::Store(_) | Image::StorePacked(_) | Image::Atomic(_)) => {
                scan.segment.accesses_memory = true;
                self.writes_memory = true;
            }
            Action::Image(Image::Sample(flags) | Image::Gather(flags))
                if flags & (sampling::GRADIENTS | sampling::LEVEL | sampling::LEVEL_ZERO) == 0 =>
            {
                self.note_quad_work(scan)?
            }
            Action::Image(Image::Lod) => self.note_quad_work(scan)?,
            Action::Export => scan.segment.needs_every_pixel |= self.is_pixel && inst.exp().vm(),
            _ => {}
        }
        Some(())
    }

    /// Only a pixel can count on a host to give it a quad.
    fn note_quad_work(&mut self, scan: &mut Scan) -> Option<()> {
        scan.segment.needs_every_pixel = true;
        self.alone_from = self.list.len() + 1;
        self.is_pixel.then_some(())
    }

    fn scan_scalar(&mut self, inst: &Instruction, operation: Scalar, scan: &mut Scan) -> Option<()> {
        let is_as_wide_as_wave = inst.opcode.source_kind(0).bits() == self.lanes;
        let sources = [self.source(inst.src[0]), self.source(inst.src[1])];
        let masks = scan.masks | sgpr_set(EXEC);
        let reads_mask = inst.sources().any(|(source, _)| masks & sgpr_set(source) != 0);
        let words = inst.opcode.result_kind().words();
        let mut vote = slot::UNKNOWN;
        match operation {
            Scalar::MoveRelative(_) => return None,
            Scalar::Compare(_) | Scalar::TestBit(_) => {}
            Scalar::Move | Scalar::Select if is_as_wide_as_wave => {
                let step = if operation == Scalar::Move { Operation::Copy } else { Operation::Either };
                self.write_mask(inst.dst, step, sources, reads_mask, scan);
            }
            Scalar::Logic(logic) if is_as_wide_as_wave => {
                let result = self.write_mask(inst.dst, Operation::Logic(logic), sources, reads_mask, scan);
                vote = if reads_mask { result } else { slot::UNKNOWN };
            }
            Scalar::Not if is_as_wide_as_wave => {
                self.write_mask(inst.dst, Operation::Logic(Logic::Xor), [sources[0], slot::TRUE], reads_mask, scan);
            }
            Scalar::SaveExec(logic) | Scalar::WriteExec(logic) if is_as_wide_as_wave && inst.dst != EXEC => {
                self.copy(slot::TEMPORARY, slot::EXEC);
                vote = self.write_mask(EXEC, Operation::Logic(logic), [sources[0], slot::EXEC], true, scan);
                let saved = if operation == Scalar::SaveExec(logic) { slot::TEMPORARY } else { slot::EXEC };
                self.write_mask(inst.dst, Operation::Copy, [saved; 2], true, scan);
            }
            Scalar::SaveExec(_) | Scalar::WriteExec(_) => return None,
            Scalar::WholeQuads if is_as_wide_as_wave && self.is_pixel => {
                self.note_quad_work(scan)?;
                self.write_mask(inst.dst, Operation::WholeQuads, sources, true, scan);
            }
            _ => self.clobber(inst.dst, words, scan),
        }
        if !matches!(operation, Scalar::Move | Scalar::MoveIf | Scalar::Select | Scalar::Mul) {
            scan.segment.written |= sgpr_set(SCC_REGISTER);
            self.copy(slot::SCC, vote);
        }
        Some(())
    }

    fn source(&self, operand: Operand) -> usize {
        match operand {
            INLINE_ZERO | NULL => slot::FALSE,
            INLINE_MINUS_1 => slot::TRUE,
            ..SCALAR_END => self.slots[usize::from(operand)].into(),
            _ => slot::UNKNOWN,
        }
    }

    fn copy(&mut self, destination: usize, source: usize) {
        self.steps.push(Step { operation: Operation::Copy, destination, sources: [source; 2] });
    }

    /// Notes that registers are written. Returns those that exist.
    fn note_written(first: Operand, count: usize, scan: &mut Scan) -> SgprSet {
        let written = (sgpr_set(first) << count).wrapping_sub(sgpr_set(first)) & !sgpr_set(NULL);
        scan.segment.written |= written;
        scan.masks &= !(written | written >> 1);
        written
    }

    /// Notes a write of a number, which makes any mask that it overlaps unknown.
    fn clobber(&mut self, first: Operand, count: usize, scan: &mut Scan) {
        let written = Self::note_written(first, count, scan);
        let mut overlapped = if self.lanes == 64 { written | written >> 1 } else { written };
        while overlapped != 0 {
            let slot = usize::from(self.slots[overlapped.trailing_zeros() as usize]);
            overlapped &= overlapped - 1;
            if slot != slot::UNKNOWN {
                self.copy(slot, slot::UNKNOWN);
                scan.segment.writes_exec |= slot == slot::EXEC;
            }
        }
    }

    /// Notes a write that is as wide as the wave. Returns the slot that holds its result.
    fn write_mask(
        &mut self,
        register: Operand,
        operation: Operation,
        sources: [usize; 2],
        is_mask: bool,
        scan: &mut Scan,
    ) -> usize {
        let kind = if self.lanes == 64 { Kind::U64 } else { Kind::U32 };
        Self::note_written(register, kind.words(), scan);
        let destination = self.source(register).max(slot::TEMPORARY);
        if is_mask && destination != slot::TEMPORARY {
            scan.masks |= sgpr_set(register);
        }
        scan.segment.writes_exec |= destination == slot::EXEC;
        self.steps.push(Step { operation, destination, sources });
        destination
    }

    /// Notes a vector instruction's write of a mask, in which the inactive lanes get 0.
    fn write_active_lanes(&mut self, register: Operand, scan: &mut Scan) {
        self.write_mask(register, Operation::Logic(Logic::And), [slot::EXEC, slot::UNKNOWN], true, scan);
    }
}

/// Whether a write to EXEC is of another kind than those that restore a saved mask.
fn narrows(inst: &Instruction) -> bool {
    !matches!(inst.opcode.action, Action::Scalar(Scalar::Move | Scalar::Logic(Logic::Or) | Scalar::SaveExec(Logic::Or)))
}

/// Returns the wave's blocks in an order in which only loops lead backwards, and which otherwise follows the code.
fn reverse_postorder(cfg: &Rdna2Cfg) -> Vec<Block> {
    let graph: &Graph = &cfg.graph;
    let mut order = Vec::with_capacity(graph.len());
    let mut is_seen = vec![false; graph.len()];
    // A block is on the stack once to be entered, and once more to be finished.
    let mut stack = vec![(Block::from_u32(0), false)];
    while let Some((block, is_finished)) = stack.pop() {
        if is_finished {
            order.push(block);
            continue;
        }
        if std::mem::replace(&mut is_seen[block.as_u32() as usize], true) {
            continue;
        }
        stack.push((block, true));
        match graph.end(block) {
            BlockEnd::Exit => {}
            BlockEnd::Jump(next) => stack.push((next, false)),
            BlockEnd::Branch(one, other) => {
                let mut successors = [one, other];
                successors.sort_by_key(|&next| cfg.first_offset(next));
                stack.extend(successors.map(|next| (next, false)));
            }
        }
    }
    order.reverse();
    order
}
