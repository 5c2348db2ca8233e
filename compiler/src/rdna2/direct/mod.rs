//! Finds each lane's own control-flow graph, so that the lifter can build the *direct form* of a program.
//!
//! The wave's graph says little about a lane, because the wave runs both arms of an `if` and switches lanes off and on.
//! A lane whose bit of EXEC is 0 is *asleep*. In the lane's own graph, the code that it sleeps through is one edge:
//!
//! ```text
//! s_and_saveexec_b32 s0, vcc_lo          if vcc {
//! s_cbranch_execz else
//! A                                          A
//! else: s_andn2_b32 exec_lo, s0, exec_lo } else {
//! B                                          B
//! s_mov_b32 exec_lo, s0                  }
//! ```
//!
//! No compiler's idioms are matched. [`segments`] cuts the code after each write to EXEC, and lists what each piece does
//! to the masks. [`trace`] follows one lane through those, with a symbolic [`bit`] for its share of each mask. Wherever
//! the lane may fall asleep, [`sleep`] follows it along every way that the other lanes could take the wave.
//!
//! # Why it is sound
//! A sleep becomes an edge only if the lane wakes at the same place on all those ways, and has no effect before then. Its
//! VGPRs are unchanged there. An SGPR that the wave may have written meanwhile becomes *opaque*, and so does the lane's
//! bit of a mask, unless that bit is the same on all the ways. Where a lane cannot sleep, because its neighbours need it
//! for derivatives or it must meet a barrier, it stays with the wave, and its writes select by EXEC.
//!
//! An opaque value is a cross-lane instruction in the IR. If the finished function needs one, then a lane may depend on
//! the others, and the program is lifted again in the general form.
//!
//! It takes linear time, multiplied by the depth to which the masks nest.

mod bit;
mod segments;
mod sleep;
mod trace;

use std::ops::Range;

use shaderlift_ir::{Block, BlockEnd, Graph};

use self::segments::Segments;
use self::trace::{Edge, Ending, Trace};
use super::decode::{NULL, Operand};
use super::flow::Rdna2Cfg;
use super::setup::{FloatMode, WaveSetup};
use super::survey::{SgprSet, Survey};

/// Names SCC among the scalar registers. It takes the number of the register that holds nothing.
pub const SCC_REGISTER: Operand = NULL;

/// The lanes that take part in a vote.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Voters {
    /// The lane is a wave by itself: a vertex, or a pixel that its neighbours will not need again.
    Lane,
    /// The pixel's quad is a wave by itself, and all four of its lanes are here.
    Quad,
    /// Lanes that may be elsewhere.
    Wave,
}

/// Guest instructions that a lane runs.
pub struct Code {
    /// A range of [`Rdna2Cfg::instructions`].
    pub instructions: Range<usize>,
    pub mode: FloatMode,
    /// Masks whose bit is known at the start.
    pub known_bits: Vec<(Operand, bool)>,
    /// A [`LaneBlock::Split`] whose condition holds here.
    pub premise: Option<Block>,
    pub voters: Voters,
    /// Whether lanes that are asleep here may have left a loop in an earlier iteration. They then hold other results of
    /// the same instructions than the lanes that are awake.
    pub may_be_out_of_step: bool,
    /// If the block ends in a branch on the lane's own bit of a mask, that mask.
    pub tested_mask: Option<Operand>,
}

/// A lane's bit of a mask when it wakes.
#[derive(Clone, Copy)]
pub enum WokenBit {
    Known(bool),
    /// It is what the bit of this mask was when the lane fell asleep.
    Copy {
        of: Operand,
        is_negated: bool,
    },
    Opaque,
}

/// What the wave has done to the scalar registers while a lane slept.
pub struct Waking {
    pub written: SgprSet,
    /// The bits that may have changed.
    pub bits: Vec<(Operand, WokenBit)>,
}

/// A block of a lane's graph.
pub enum LaneBlock {
    /// Branches on the lane's bit of EXEC.
    Split,
    Code(Code),
    Wake(Waking),
    /// The lane sleeps until the wave ends.
    Exit,
}

/// The control-flow graph of one lane.
#[derive(Default)]
pub struct LaneGraph {
    pub graph: Graph,
    /// Indexed by block number.
    blocks: Vec<LaneBlock>,
}

impl LaneGraph {
    /// Returns `None` if the lanes plainly depend on each other, or if the search passes its limits.
    pub fn of(setup: &WaveSetup, cfg: &Rdna2Cfg, survey: &Survey) -> Option<Self> {
        let segments = Segments::of(setup, cfg, survey)?;
        Some(Self::assemble(Trace::of(setup, &segments)?, &segments))
    }

    pub fn block(&self, block: Block) -> &LaneBlock {
        &self.blocks[block.as_u32() as usize]
    }

    fn assemble(trace: Trace, segments: &Segments) -> Self {
        let mut this = Self::default();
        // A segment starts with its split, if it has one. The first segment's block is the graph's entry.
        let mut entries = vec![Block::from_u32(0); trace.visits.len()];
        let mut endings = Vec::with_capacity(trace.visits.len());
        let first_loop = segments.list.iter().position(|segment| segment.is_in_loop);
        for (index, visit) in trace.visits.into_iter().enumerate() {
            let Some(visit) = visit else { continue };
            let segment = &segments.list[index];
            let split = visit.split.map(|asleep| (this.add(LaneBlock::Split), asleep));
            entries[index] = split.as_ref().map_or(Block::from_u32(this.blocks.len() as u32), |(block, _)| *block);
            let voters = if segments.runs_alone(index) {
                Voters::Lane
            } else if segments.is_pixel && !trace.is_slept_through[index] {
                Voters::Quad
            } else {
                Voters::Wave
            };
            let follows_loop = first_loop.is_some_and(|first| first < index);
            let code = this.add(LaneBlock::Code(Code {
                instructions: segment.instructions.clone(),
                mode: segment.mode,
                known_bits: visit.known_bits,
                premise: visit.premise.map(|split| entries[split]),
                voters,
                may_be_out_of_step: segment.is_in_loop || (follows_loop && trace.is_slept_through[index]),
                tested_mask: visit.tested_mask,
            }));
            endings.push((split, code, visit.ending));
        }

        for (split, code, ending) in endings {
            if let Some((split, asleep)) = split {
                let asleep = this.add_edge(asleep, &entries);
                this.graph.set_end(split, BlockEnd::Branch(code, asleep));
            }
            let end = match ending {
                Ending::Exit => BlockEnd::Exit,
                Ending::Jump(edge) => BlockEnd::Jump(this.add_edge(edge, &entries)),
                Ending::Branch(if_set, if_clear) => {
                    BlockEnd::Branch(this.add_edge(if_set, &entries), this.add_edge(if_clear, &entries))
                }
            };
            this.graph.set_end(code, end);
        }
        this
    }

    fn add(&mut self, block: LaneBlock) -> Block {
        self.blocks.push(block);
        self.graph.add(0)
    }

    /// Returns the block with which an edge starts.
    fn add_edge(&mut self, edge: Edge, entries: &[Block]) -> Block {
        match edge {
            Edge::Awake(segment) => entries[segment],
            Edge::AsleepToTheEnd => self.add(LaneBlock::Exit),
            Edge::Asleep(segment, waking) => {
                let block = self.add(LaneBlock::Wake(waking));
                self.graph.set_end(block, BlockEnd::Jump(entries[segment]));
                block
            }
        }
    }
}
