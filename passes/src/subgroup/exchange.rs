//! Makes the lanes of a warp exchange their values through shared memory, on a host whose subgroups cannot hold one.
//!
//! ```text
//! %y = shuffle %x, %lane    =>    store<Shared> (own word), %x
//!                                 barrier
//!                                 %y = load<Shared> (word of %lane)
//!                                 barrier
//! ```
//!
//! For a ballot each lane sets or clears its own bit of the warp's mask, so the mask never needs clearing. This is slow,
//! but asks nothing of the host.
//!
//! All lanes of a warp must reach each exchange together, as they do in RDNA2's general form, and the group must be one
//! row of whole warps. Different warps may take different ways, so the barriers are then
//! [made uniform](super::make_barriers_uniform). That would hold up a warp which another waits for, so a kernel with
//! such a loop is left as it is.

use shaderlift_ir::{AtomicOp, Builder, Module, Op, Space, Stage, System, Type, Value, rewrite};

use super::polling::may_poll;
use super::{EXCHANGES, make_barriers_uniform};
use crate::{Error, Host};

/// Does nothing where the host's subgroups are wide enough.
pub fn exchange_through_memory(module: &mut Module, b: &Builder, host: &Host) -> Result<(), Error> {
    let Stage::Compute { size: [threads, 1, 1] } = module.stage else { return Ok(()) };
    let lanes = module.lanes;
    let is_too_narrow = || host.ask(|host| *host.subgroups.sizes(module.stage, lanes).start() < lanes);
    if !module.entry.ops().meets(EXCHANGES) || !is_too_narrow() || (threads > lanes && may_poll(module)) {
        return Ok(());
    }

    let masks = module.shared_bytes.next_multiple_of(4);
    let words = masks + 4 * threads.div_ceil(u32::BITS);
    let has_shuffles = module.entry.ops().contains(Op::Shuffle) || module.entry.ops().contains(Op::ReadFirst);
    module.shared_bytes = words + if has_shuffles { 4 * threads } else { 0 };

    let thread = b.system(System::LocalIndex);
    let warp = if threads > lanes { b.shr_u(thread, lanes.ilog2()) } else { b.i32(0) };
    let exchange = Exchange { b, lanes, thread, first_thread: b.imul(warp, lanes), masks, words };
    rewrite(&mut module.entry, b, |r, value| {
        let operand = || r.arg(value, 0);
        Some(match r.old[value].op {
            Op::Ballot => exchange.ballot(operand()),
            Op::VoteAny => b.ine(exchange.ballot(operand()), 0),
            Op::VoteAll => b.ieq(exchange.ballot(b.not(operand())), 0),
            Op::Shuffle => exchange.shuffle(operand(), r.arg(value, 1)),
            Op::ReadFirst => exchange.shuffle(operand(), b.i32(0)),
            _ => return None,
        })
    });
    make_barriers_uniform(module, b)
}

struct Exchange<'a> {
    b: &'a Builder,
    lanes: u32,
    thread: Value,
    /// The first thread of this one's warp.
    first_thread: Value,
    /// Where shared memory has a bit for each thread, and where it has a word for each.
    masks: u32,
    words: u32,
}

impl Exchange<'_> {
    /// Returns what `read` finds once the whole warp has written, and before any lane writes again.
    fn between_barriers(&self, read: impl FnOnce() -> Value) -> Value {
        self.b.warp_barrier();
        let value = read();
        self.b.warp_barrier();
        value
    }

    fn ballot(&self, condition: Value) -> Value {
        let b = self.b;
        let mask_of = |thread: Value| b.iadd(b.shl(b.shr_u(thread, 5), 2), self.masks);
        let bit = b.shl(1, self.thread);
        b.atomic(Space::Shared, AtomicOp::And, mask_of(self.thread), b.not(bit));
        b.atomic(Space::Shared, AtomicOp::Or, mask_of(self.thread), b.select(condition, bit, 0));

        let word = |number: u32| b.load(Space::Shared, Type::I32, b.iadd(mask_of(self.first_thread), 4 * number));
        self.between_barriers(|| if self.lanes > u32::BITS { b.pack(word(0), word(1)) } else { word(0) })
    }

    fn shuffle(&self, value: Value, lane: Value) -> Value {
        let b = self.b;
        let word_of = |thread: Value| b.iadd(b.shl(thread, 2), self.words);
        b.store(Space::Shared, word_of(self.thread), value);
        let source = b.iadd(self.first_thread, b.and(lane, self.lanes - 1));
        self.between_barriers(|| b.load(Space::Shared, b.ty(value), word_of(source)))
    }
}
