//! Searches the members of an archive on all threads, with the result that one thread would give.
//!
//! Small members are searched in batches. Each gathers its shaders by itself, and they are passed on in the
//! archive's order, so memory is bounded by the size of a batch. A large member is searched alone and passes its
//! shaders on as it finds them; the threads then share its bytes instead (see `sweep`).
//!
//! Half of the budget is reserved for the members in proportion to their stored sizes, so one that expands without
//! end cannot starve the others. A member for which its share is too little is searched again, alone, with all that
//! is not reserved for others. No share depends on the number of threads or on their timing.

use std::mem;

use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::Found;
use super::coverage::{FileNotes, ListedMember};
use super::fault::{Fault, Parsed};
use super::limits::{Budget, STEP_BYTES};
use super::region::Region;
use super::scan::{SMALL_REGION_BYTES, Scan};

const MAX_BATCHED_MEMBER_BYTES: u64 = 16 << 20;
const MAX_BATCH_BYTES: u64 = 128 << 20;
const MAX_BATCH_MEMBERS: usize = 4096;

/// An entry of an archive's directory. `T` is what the archive's reader needs to open it.
pub(super) struct Member<T> {
    pub name: String,
    pub stored_bytes: u64,
    pub unpacked_bytes: u64,
    pub entry: T,
}

/// What the search of a member in a batch gave.
struct Attempt {
    found: Vec<Found>,
    notes: FileNotes,
    budget: Budget,
    result: Parsed<()>,
}

impl Scan<'_> {
    /// Calls `read` for each member. Damage, an obstacle or a limit in one costs that member alone.
    pub fn members<T: Sync>(
        &mut self,
        members: &[Member<T>],
        read: impl Fn(&mut Scan, &T) -> Parsed<()> + Sync,
    ) -> Parsed<()> {
        self.confirm();
        self.budget.spend(members.len() as u64 * STEP_BYTES)?;
        let stored_bytes = members.iter().fold(1, |sum: u64, member| sum.saturating_add(member.stored_bytes));
        let share_per_byte = self.budget.left() / 2 / stored_bytes;
        let share_of = |member: &Member<T>| share_per_byte * member.stored_bytes;
        let mut reserved: u64 = members.iter().map(share_of).sum();

        let mut rest = members;
        while !rest.is_empty() {
            let (batch, later) = rest.split_at(batch_length(rest));
            rest = later;
            let mut attempts = Vec::new();
            if batch.len() > 1 {
                let Scan { finder, budget, location, .. } = &*self;
                let attempt = |member: &Member<T>| {
                    let mut found = Vec::new();
                    let mut sink = |shader| found.push(shader);
                    let mut scan = Scan::new(finder, budget.share(share_of(member)), &mut sink);
                    scan.location = location.clone();
                    let result = scan.read_member(member, &read);
                    let Scan { notes, budget, .. } = scan;
                    Attempt { found, notes, budget, result }
                };
                batch.par_iter().map(attempt).collect_into_vec(&mut attempts);
            }

            let mut attempts = attempts.into_iter();
            for member in batch {
                reserved -= share_of(member);
                let attempt = attempts.next().inspect(|attempt| self.budget.settle(&attempt.budget));
                match attempt {
                    Some(attempt) if !attempt.budget.ran_short => self.accept(attempt)?,
                    _ => self.read_member_alone(member, reserved, &read)?,
                }
            }
        }
        Ok(())
    }

    /// Searches the content of a member.
    pub fn search_member(&mut self, content: Region) -> Parsed<()> {
        self.budget.spend(content.len())?;
        self.list_member(content)?;
        self.search(content).map(drop)
    }

    /// Notes a member's size and hash, if the user asked for the list of members.
    pub fn list_member(&mut self, content: Region) -> Parsed<()> {
        if !self.finder.options.list_members {
            return Ok(());
        }
        let mut hash = Sha256::new();
        for at in (0..content.len()).step_by(SMALL_REGION_BYTES as usize) {
            hash.update(content.clipped(at, SMALL_REGION_BYTES).load()?);
        }
        let source = self.location.path.clone();
        self.notes.members.push(ListedMember { source, bytes: content.len(), sha256: hex::encode(hash.finalize()) });
        Ok(())
    }

    fn accept(&mut self, attempt: Attempt) -> Parsed<()> {
        for found in attempt.found {
            (self.sink)(found);
        }
        self.notes.append(attempt.notes);
        attempt.result
    }

    fn read_member_alone<T>(
        &mut self,
        member: &Member<T>,
        reserved: u64,
        read: &impl Fn(&mut Scan, &T) -> Parsed<()>,
    ) -> Parsed<()> {
        let share = self.budget.share(self.budget.left().saturating_sub(reserved));
        let whole = mem::replace(&mut self.budget, share);
        let result = self.read_member(member, read);
        let share = mem::replace(&mut self.budget, whole);
        self.budget.settle(&share);
        // If this archive is itself a member in a batch, it may yet get more.
        self.budget.ran_short |= share.ran_short;
        result
    }

    fn read_member<T>(&mut self, member: &Member<T>, read: &impl Fn(&mut Scan, &T) -> Parsed<()>) -> Parsed<()> {
        self.within(format_args!("{}", member.name), |scan| scan.up_to_limit(|scan| read(scan, &member.entry)))?;
        Ok(())
    }

    /// Runs `read`. A limit that it reaches is noted, and ends nothing else.
    pub fn up_to_limit(&mut self, read: impl FnOnce(&mut Self) -> Parsed<()>) -> Parsed<()> {
        match read(self) {
            Err(limit @ Fault::Limit(_)) => {
                self.note(&limit);
                Ok(())
            }
            result => result,
        }
    }
}

/// How many of the first members make the next batch: one large member, or small ones up to the batch's limits.
fn batch_length<T>(members: &[Member<T>]) -> usize {
    let mut bytes = 0;
    let fits = |member: &&Member<T>| {
        bytes += member.unpacked_bytes.min(MAX_BATCH_BYTES);
        member.unpacked_bytes <= MAX_BATCHED_MEMBER_BYTES && bytes <= MAX_BATCH_BYTES
    };
    members.iter().take(MAX_BATCH_MEMBERS).take_while(fits).count().max(1)
}
