//! The log into which probes and traps report: which shader, which guest instruction, which invocation.
//!
//! The host gives its device address as [`root::PROBE_LOG`](crate::abi::root::PROBE_LOG), or 0 for no log. One log
//! serves all shaders. Memory that the CPU sees coherently can still be read after the device is lost.

use crate::library::Key;

/// Byte offsets in the log, and in each record.
pub mod layout {
    /// `u32`: the records that shaders have claimed, which may be a few more than fit.
    pub const COUNT: u32 = 0;
    /// `u32`: the records that fit.
    pub const CAPACITY: u32 = 4;
    /// Words that remember which traps and caps were reported, so that a million pixels make one record.
    pub const SEEN: u32 = 32;
    /// How many those are.
    pub const SEEN_WORDS: u32 = 1016;
    /// The first record.
    pub const RECORDS: u32 = SEEN + 4 * SEEN_WORDS;
    /// A record is eight words: the key's low and high half, the offset, the event's number with the index of a
    /// value in its high half, the value, and three words for the invocation.
    pub const RECORD_BYTES: u32 = 32;
}

use layout::*;

/// What a record tells of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Event {
    /// The instruction that `log_value` names produced a word.
    Value = 1,
    /// A loop reached `loop_cap`, and the invocation ended. The offset is that of the branch back.
    LoopCap = 2,
    /// An instruction that could not be translated was reached, and the invocation ended.
    Trap = 3,
}

impl Event {
    /// The name in JSON and in messages.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Value => "value",
            Self::LoopCap => "loop_cap",
            Self::Trap => "trap",
        }
    }
}

/// One report of one invocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record {
    /// What happened.
    pub event: Event,
    /// The shader that reported it.
    pub key: Key,
    /// The byte offset of the guest instruction.
    pub offset: u32,
    /// Which of the instruction's results `value` is, from 0.
    pub index: u32,
    /// A register's bits, or a predicate as 0 or 1. For a loop that reached its cap, the number of iterations.
    pub value: u32,
    /// A pixel's x and y; a thread's place in the grid; a vertex's index and instance; or a primitive's number and
    /// the invocation within it.
    pub invocation: [u32; 3],
}

impl std::fmt::Display for Record {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { key, offset, index, value, invocation: [x, y, z], .. } = *self;
        write!(out, "{key} at {offset:#x} in ({x}, {y}, {z}): ")?;
        match self.event {
            Event::Value => write!(out, "result {index} is {value:#010x} ({:?} as a float)", f32::from_bits(value)),
            Event::LoopCap => write!(out, "a loop was ended after {value} turns"),
            Event::Trap => write!(out, "reached an instruction that was not translated"),
        }
    }
}

/// The size of a log with room for so many records.
pub const fn bytes_for(records: u32) -> u64 {
    RECORDS as u64 + records as u64 * RECORD_BYTES as u64
}

/// Empties a log, which then holds as many records as fit. Returns false if not even one does.
pub fn reset(log: &mut [u8]) -> bool {
    let capacity = log.len().saturating_sub(RECORDS as usize).min(1 << 30) / RECORD_BYTES as usize;
    log.fill(0);
    if capacity != 0 {
        log[CAPACITY as usize..][..4].copy_from_slice(&(capacity as u32).to_le_bytes());
    }
    capacity != 0
}

/// The records, in the order in which they were claimed. One that was never finished is left out.
pub fn records(log: &[u8]) -> impl Iterator<Item = Record> {
    let stored = log.get(RECORDS as usize..).unwrap_or_default().chunks_exact(RECORD_BYTES as usize);
    stored.take(word(log, COUNT) as usize).filter_map(|record| {
        let [low, high, offset, kind, value, x, y, z] = std::array::from_fn(|index| word(record, 4 * index as u32));
        let event = [Event::Value, Event::LoopCap, Event::Trap].into_iter().find(|it| *it as u32 == kind & 0xffff)?;
        let key = Key(u64::from(high) << 32 | u64::from(low));
        Some(Record { event, key, offset, index: kind >> 16, value, invocation: [x, y, z] })
    })
}

/// Whether further reports are dropped.
pub fn is_full(log: &[u8]) -> bool {
    word(log, COUNT) >= word(log, CAPACITY)
}

fn word(bytes: &[u8], offset: u32) -> u32 {
    bytes.get(offset as usize..).and_then(|rest| rest.first_chunk()).map_or(0, |word| u32::from_le_bytes(*word))
}
