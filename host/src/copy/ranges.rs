//! Joins the runs that a plan's stores write into whole ranges, and checks that their order cannot matter.

use std::ops::Range;

use super::{Decline, Effect, Limits, Pattern};

/// A run that fills no stride by itself or with others is written element by element, up to this many.
const MAX_LOOSE_ELEMENTS: i128 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Content {
    /// Each byte comes from this far beyond itself.
    From(i128),
    /// It starts again at each element.
    Pattern(Pattern),
}

/// `count` elements of `size` bytes, `stride` apart.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub start: i128,
    pub size: i128,
    pub stride: i128,
    pub count: i128,
    pub content: Content,
}

impl Pattern {
    /// The shortest pattern that repeats to exactly these bytes, of which there are 1 to 32.
    pub(super) fn shortest(length: usize, byte: impl Fn(usize) -> u8) -> Self {
        let mut bytes = [0; Self::MAX_BYTES];
        for (at, place) in bytes[..length].iter_mut().enumerate() {
            *place = byte(at);
        }
        let repeats =
            |&period: &usize| length.is_multiple_of(period) && bytes[period..length] == bytes[..length - period];
        let period = (1..length).find(repeats).unwrap_or(length);
        bytes[period..].fill(0);
        Self { bytes, length: period as u8 }
    }

    fn at(&self, offset: i128) -> u8 {
        self.bytes[(offset as u64 % u64::from(self.length)) as usize]
    }

    /// Whether `next`, begun `distance` bytes on, goes on with this pattern for `size` bytes.
    fn leads_to(&self, distance: i128, next: &Self, size: i128) -> bool {
        (0..size.min(2 * Self::MAX_BYTES as i128)).all(|at| self.at(distance + at) == next.at(at))
    }
}

impl Run {
    fn end(&self) -> i128 {
        self.start + self.size
    }

    /// What one element holds if `next`'s, which starts inside or right after it, is joined on.
    fn joined_content(&self, next: &Self) -> Option<Content> {
        match (self.content, next.content) {
            (Content::From(distance), Content::From(other)) => (distance == other).then_some(self.content),
            (Content::Pattern(own), Content::Pattern(other))
                if own.leads_to(next.start - self.start, &other, next.size) =>
            {
                Some(self.content)
            }
            (Content::Pattern(own), Content::Pattern(other))
                if next.start == self.end() && self.size + next.size <= Pattern::MAX_BYTES as i128 =>
            {
                let byte = |at: usize| {
                    if (at as i128) < self.size { own.at(at as i128) } else { other.at(at as i128 - self.size) }
                };
                Some(Content::Pattern(Pattern::shortest((self.size + next.size) as usize, byte)))
            }
            _ => None,
        }
    }

    /// The same bytes as one element, if the elements leave no gap and agree where they meet.
    fn solid(&self) -> Option<Self> {
        let agrees = match self.content {
            Content::From(_) => true,
            Content::Pattern(pattern) => pattern.leads_to(self.stride, &pattern, self.size),
        };
        let size = self.size + (self.count - 1) * self.stride;
        let whole = Self { size, stride: size, count: 1, ..*self };
        match self.content {
            _ if self.count == 1 || (self.stride <= self.size && agrees) => Some(whole),
            Content::Pattern(pattern) if self.stride == self.size && self.size <= Pattern::MAX_BYTES as i128 => {
                Some(Self {
                    content: Content::Pattern(Pattern::shortest(self.size as usize, |at| pattern.at(at as i128))),
                    ..whole
                })
            }
            _ => None,
        }
    }

    fn without_first(&self, count: i128) -> Self {
        Self { start: self.start + count * self.stride, count: self.count - count, ..*self }
    }
}

#[derive(Default)]
pub(super) struct Ranges {
    /// Of one element each.
    solid: Vec<Run>,
    strided: Vec<Run>,
    effects: Vec<Effect>,
}

impl Ranges {
    pub fn clear(&mut self) {
        self.go_back((0, 0));
    }

    pub fn mark(&self) -> (usize, usize) {
        (self.solid.len(), self.strided.len())
    }

    pub fn go_back(&mut self, (solid, strided): (usize, usize)) {
        self.solid.truncate(solid);
        self.strided.truncate(strided);
    }

    /// Adds `size` bytes to each element of the last run that leaves gaps, if they go on with its copy within the gaps.
    pub fn widen_last(&mut self, size: i128, content: &Content) -> bool {
        let Some(last) = self.strided.last_mut() else { return false };
        let is_same_copy =
            matches!((&last.content, content), (Content::From(own), Content::From(added)) if own == added);
        let fits = is_same_copy && last.size + size <= last.stride;
        if fits {
            last.size += size;
        }
        fits
    }

    /// Adds `rows` copies of a run, `pitch` apart.
    pub fn add_rows(&mut self, run: Run, pitch: i128, rows: i128, limits: Limits) -> Result<(), Decline> {
        let (run, rows) = run.solid().map_or((run, rows), |row| (Run { stride: pitch, count: rows, ..row }, 1));
        if (self.solid.len() + self.strided.len()) as i128 + rows > limits.ranges as i128 {
            return Err(Decline::OverLimit);
        }
        match run.solid() {
            Some(whole) => self.solid.push(whole),
            None => self.strided.extend((0..rows).map(|row| Run { start: run.start + row * pitch, ..run })),
        }
        Ok(())
    }

    pub fn finish(&mut self, reads: &[Range<u64>], limits: Limits) -> Result<&[Effect], Decline> {
        self.interleave()?;
        self.join()?;
        let address = |at: i128| u64::try_from(at).map_err(|_| Decline::NotLinear);
        let solid = &self.solid;
        let check_unwritten = |start: i128, end: i128| {
            let next = solid.get(solid.partition_point(|run| run.end() <= start));
            if next.is_some_and(|run| run.start < end) { Err(Decline::Overlaps) } else { Ok(()) }
        };
        for read in reads {
            check_unwritten(read.start.into(), read.end.into())?;
        }
        if solid.iter().map(|run| run.size).sum::<i128>() > limits.bytes.into() {
            return Err(Decline::OverLimit);
        }
        self.effects.clear();
        for run in solid {
            let to = address(run.start)?;
            let bytes = address(run.end())? - to;
            self.effects.push(match run.content {
                Content::Pattern(pattern) => Effect::Fill { to, bytes, pattern },
                Content::From(distance) => {
                    check_unwritten(run.start + distance, address(run.end() + distance)?.into())?;
                    Effect::Copy { from: address(run.start + distance)?, to, bytes }
                }
            });
        }
        Ok(&self.effects)
    }

    /// Makes solid ranges of runs that fill each other's gaps, as the words of a vector do.
    fn interleave(&mut self) -> Result<(), Decline> {
        let Self { solid, strided, .. } = self;
        // Sorted backwards, so that the lowest is taken first.
        strided.sort_unstable_by_key(|run| std::cmp::Reverse((run.stride, run.start)));
        while let Some(&first) = strided.last() {
            let mut woven = first;
            let mut taken = 1;
            for next in strided.iter().rev().skip(1) {
                let fits = woven.size < woven.stride && next.stride == woven.stride && next.start == woven.end();
                if !fits {
                    break;
                }
                let Some(content) = woven.joined_content(next) else { break };
                woven = Run { size: woven.size + next.size, count: woven.count.min(next.count), content, ..woven };
                taken += 1;
            }
            let whole = woven.solid();
            if whole.is_none() && first.count > MAX_LOOSE_ELEMENTS {
                return Err(Decline::Gaps);
            }
            let (whole, used, taken) = match whole {
                Some(whole) => (whole, woven.count, taken),
                // The runs leave gaps, so the first element of the first run becomes a range of its own.
                None => (Run { count: 1, ..first }, 1, 1),
            };
            solid.push(whole);
            let rest = strided.len() - taken;
            for run in &mut strided[rest..] {
                *run = run.without_first(used);
            }
            if strided[rest..].iter().all(|run| run.count == 0) {
                strided.truncate(rest);
            } else {
                strided.retain(|run| run.count != 0);
                strided.sort_by_key(|run| std::cmp::Reverse((run.stride, run.start)));
            }
        }
        Ok(())
    }

    /// Sorts the ranges, and joins those that touch and agree.
    fn join(&mut self) -> Result<(), Decline> {
        let mut overlaps = false;
        self.solid.sort_unstable_by_key(|run| run.start);
        self.solid.dedup_by(|next, kept| {
            let content = (next.start <= kept.end()).then(|| kept.joined_content(next)).flatten();
            overlaps |= content.is_none() && next.start < kept.end();
            content
                .map(|content| *kept = Run { size: kept.end().max(next.end()) - kept.start, content, ..*kept })
                .is_some()
        });
        if overlaps { Err(Decline::Overlaps) } else { Ok(()) }
    }
}
