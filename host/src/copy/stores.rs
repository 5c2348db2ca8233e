//! A plan's loads and stores. A store becomes the runs of bytes that the present threads write with it.

use super::arithmetic::bytes_of;
use super::machine::{Byte, Machine, NO_STEPS, Value};
use super::ranges::{Content, Run};
use super::threads::{Form, Lattice, Stop, are_equal};
use super::{Decline, Pattern};

const MAX_LOADS: usize = (Byte::MAX as usize - 256) / 8;

/// The load and the byte of it that a byte of data is.
fn origin(byte: Byte) -> Option<(usize, usize)> {
    byte.checked_sub(256).map(|number| (usize::from(number / 8), usize::from(number % 8)))
}

/// A form whose value is a guest address in each of the present threads. `steps` is an entry of `Memory::steps`.
#[derive(Clone, Copy)]
pub(super) struct Address {
    base: i128,
    steps: usize,
}

/// What the last accesses worked out. The words of a vector are accessed one by one, and differ only in their bases.
#[derive(Default)]
pub(super) struct Recent {
    /// The least and the greatest value of one entry of `Memory::steps`.
    span: Option<(usize, i128, i128)>,
    /// Where the last store ended, if it added just one run, and that leaves gaps.
    run_end: Option<Address>,
}

impl Machine<'_> {
    #[inline]
    fn address(&mut self, value: Value) -> Result<Address, Stop> {
        let steps = match value {
            Value::Linear { base, steps } if self.lies_within(base, steps, u64::MAX)? => {
                return Ok(Address { base: base.into(), steps });
            }
            Value::Linear { steps, .. } => steps,
            _ => return Ok(Address { base: self.known(value)?.into(), steps: NO_STEPS }),
        };
        // It wraps round in some threads.
        let form = self.form(value)?;
        Ok(Address { base: self.exact(form, true, false)?.base, steps })
    }

    /// Whether a linear value lies between 0 and `most` in every thread, with no wrapping.
    #[inline]
    pub(super) fn lies_within(&mut self, base: u64, steps: usize, most: u64) -> Result<bool, Stop> {
        let (min, max) = self.span(steps)?;
        Ok(i128::from(base) + min >= 0 && i128::from(base) + max <= most.into())
    }

    /// The least and the greatest value of an entry of `Memory::steps`, or bounds on them.
    #[inline]
    fn span(&mut self, steps: usize) -> Result<(i128, i128), Stop> {
        if let Some((known, min, max)) = self.recent.span
            && known == steps
        {
            return Ok((min, max));
        }
        let form = Form { base: 0, steps: *self.steps(steps)? };
        let (min, max) = self.threads.range(&form)?;
        self.recent.span = Some((steps, min, max));
        Ok((min, max))
    }

    fn form_of(&self, address: Address) -> Form {
        Form { base: address.base, steps: self.memory.steps[address.steps] }
    }

    #[inline]
    fn advance_alike(&self, first: Address, second: Address) -> bool {
        first.steps == second.steps || are_equal(&self.memory.steps[first.steps], &self.memory.steps[second.steps])
    }

    #[inline]
    pub(super) fn load(&mut self, address: Value, bytes: u32) -> Result<Value, Stop> {
        let address = self.address(address)?;
        let number = self.memory.loads.len();
        if number >= MAX_LOADS {
            return Err(Decline::OverLimit.into());
        }
        self.memory.loads.push(address);
        Ok(Value::Data(std::array::from_fn(|at| if at < bytes as usize { (256 + 8 * number + at) as Byte } else { 0 })))
    }

    /// The number that these bytes make, if every thread loads the same.
    pub(super) fn fetch(&mut self, bytes: [Byte; 8]) -> Result<u64, Stop> {
        let mut result = bytes.map(|byte| byte as u8);
        for (start, length) in pieces(&bytes) {
            let Some((load, offset)) = origin(bytes[start]) else { continue };
            let address = self.form_of(*self.memory.loads.get(load).ok_or(Decline::Damaged)?);
            if address.steps[0] != 0 {
                return Err(Decline::Converts.into());
            }
            if !address.is_constant() {
                return Err(Stop::split(|axis| address.steps[axis] != 0));
            }
            let first = (address.base as u64)
                .checked_add(offset as u64)
                .filter(|&first| first <= u64::MAX - 8)
                .ok_or(Decline::NotLinear)?;
            if !self.dispatch.read(first, &mut result[start..start + length]) {
                return Err(Decline::NotReady.into());
            }
            match self.memory.reads.last_mut() {
                Some(last) if (last.start..=last.end).contains(&first) => {
                    last.end = last.end.max(first + length as u64)
                }
                _ => self.memory.reads.push(first..first + length as u64),
            }
        }
        Ok(u64::from_le_bytes(result))
    }

    pub(super) fn store(&mut self, address: Value, size: u32, value: Value) -> Result<(), Stop> {
        let address = self.address(address)?;
        let mut bytes = match bytes_of(value) {
            Some(bytes) => bytes,
            None => self.known(value)?.to_le_bytes().map(Byte::from),
        };
        let size = (size as usize).min(8);
        if let Some(source) = self.source_of(&bytes, size)
            && self.advance_alike(source, address)
        {
            return self.write(address, size as i128, Content::From(source.base - address.base));
        }
        bytes[size..].fill(0);
        if bytes.iter().filter_map(|&byte| origin(byte)).any(|(load, _)| load >= self.memory.loads.len()) {
            return Err(Decline::Damaged.into());
        }
        let moves_along =
            |&byte: &Byte| origin(byte).is_none_or(|(load, _)| self.advance_alike(self.memory.loads[load], address));
        if !bytes.iter().all(moves_along) {
            let fetched = match self.fetch(bytes) {
                Err(Stop::Decline(Decline::Converts)) => return Err(self.reordering(&bytes, &self.form_of(address))),
                other => other?,
            };
            bytes = fetched.to_le_bytes().map(Byte::from);
        }
        for (start, length) in pieces(&bytes[..size]) {
            let content = match origin(bytes[start]) {
                Some((load, offset)) => {
                    Content::From(self.memory.loads[load].base + offset as i128 - address.base - start as i128)
                }
                None => Content::Pattern(Pattern::shortest(length, |at| bytes[start + at] as u8)),
            };
            self.write(Address { base: address.base + start as i128, ..address }, length as i128, content)?;
        }
        Ok(())
    }

    /// The address of the load whose first bytes these are, in order, if there is one.
    #[inline]
    fn source_of(&self, bytes: &[Byte; 8], size: usize) -> Option<Address> {
        let (load, 0) = origin(bytes[0])? else { return None };
        let is_whole = size > 0 && (0..).zip(&bytes[..size]).all(|(at, &byte)| byte == bytes[0] + at);
        self.memory.loads.get(load).copied().filter(|_| is_whole)
    }

    /// Rows of different pitch are each a copy. Anything else that advances differently is not.
    fn reordering(&self, bytes: &[Byte; 8], address: &Form) -> Stop {
        let sources = || {
            bytes.iter().filter_map(|&byte| origin(byte)).map(|(load, _)| self.form_of(self.memory.loads[load]).steps)
        };
        if sources().any(|steps| steps[0] != address.steps[0]) {
            return Decline::Reorders.into();
        }
        Stop::split(|axis| sources().any(|steps| steps[axis] != address.steps[axis]))
    }

    #[inline]
    fn write(&mut self, address: Address, size: i128, content: Content) -> Result<(), Stop> {
        let follows = |end: Address| end.base == address.base && end.steps == address.steps;
        let is_joined = self.recent.run_end.is_some_and(follows) && self.memory.ranges.widen_last(size, &content);
        if !is_joined {
            self.recent.run_end = None;
            let (solid, strided) = self.memory.ranges.mark();
            self.add_runs(&self.form_of(address), size, content)?;
            if self.memory.ranges.mark() != (solid, strided + 1) {
                return Ok(());
            }
        }
        self.recent.run_end = Some(Address { base: address.base + size, ..address });
        Ok(())
    }

    fn add_runs(&mut self, address: &Form, size: i128, content: Content) -> Result<(), Stop> {
        // Only a test may choose the index for good, since a path that is resumed must find it as it was.
        let mut threads = self.threads;
        let factor = i128::from(
            threads.follow(&address.steps).or_else(|stop| if address.is_constant() { Ok(0) } else { Err(stop) })?,
        );
        let Lattice { first, columns, stride, rows } = threads.lattice()?;
        let min = threads.min - first;
        let max = threads.max - first;
        let (first_row, last_row) = if rows == 1 { (0, 0) } else { (min / stride, (max / stride).min(rows - 1)) };
        let ranges = &mut self.memory.ranges;
        let limits = self.limits;
        let mut add = |row: i128, row_count: i128| {
            let from = (min - row * stride).max(0);
            let to = (max - row * stride).min(columns - 1);
            let ends = [first + row * stride + from, first + (row + row_count - 1) * stride + to];
            let start = address.base + (factor * ends[0]).min(factor * ends[1]);
            let run = match (factor.abs(), to - from + 1) {
                (_, ..=0) => return Ok(()),
                (0, _) => Run { start, size, stride: size, count: 1, content },
                (step, 1) => Run { start, size, stride: step * stride, count: row_count, content },
                (step, count) if row_count == 1 => Run { start, size, stride: step, count, content },
                (step, count) => {
                    return ranges.add_rows(
                        Run { start, size, stride: step, count, content },
                        step * stride,
                        row_count,
                        limits,
                    );
                }
            };
            ranges.add_rows(run, 0, 1, limits)
        };
        add(first_row, 1)?;
        if last_row > first_row + 1 {
            add(first_row + 1, last_row - first_row - 1)?;
        }
        if last_row > first_row {
            add(last_row, 1)?;
        }
        Ok(())
    }
}

/// The start and length of each stretch of constants, or of one load's bytes in order.
fn pieces(bytes: &[Byte]) -> impl Iterator<Item = (usize, usize)> {
    let continues = |a: &Byte, b: &Byte| if *a < 256 { *b < 256 } else { *b == a + 1 && !b.is_multiple_of(8) };
    bytes
        .chunk_by(continues)
        .scan(0, |start, piece| Some((std::mem::replace(start, *start + piece.len()), piece.len())))
}
