//! A plan's loads and stores. A store becomes the runs of bytes that the present threads write with it.

use super::arithmetic::bytes_of;
use super::machine::{Byte, Machine, Value};
use super::ranges::{Content, Run};
use super::threads::{Form, Lattice, Stop};
use super::{Decline, Pattern};

const MAX_LOADS: usize = (Byte::MAX as usize - 256) / 8;

/// The load and the byte of it that a byte of data is.
fn origin(byte: Byte) -> Option<(usize, usize)> {
    byte.checked_sub(256).map(|number| (usize::from(number / 8), usize::from(number % 8)))
}

impl Machine<'_> {
    fn address(&mut self, value: Value) -> Result<Form, Stop> {
        let form = self.form(value)?;
        self.exact(form, true, false)
    }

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
            let address = *self.memory.loads.get(load).ok_or(Decline::Damaged)?;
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
        bytes[size..].fill(0);
        if bytes.iter().filter_map(|&byte| origin(byte)).any(|(load, _)| load >= self.memory.loads.len()) {
            return Err(Decline::Damaged.into());
        }
        let moves_along =
            |&byte: &Byte| origin(byte).is_none_or(|(load, _)| self.memory.loads[load].steps == address.steps);
        if !bytes.iter().all(moves_along) {
            let fetched = match self.fetch(bytes) {
                Err(Stop::Decline(Decline::Converts)) => return Err(self.reordering(&bytes, &address)),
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
            self.write(&Form { base: address.base + start as i128, ..address }, length as i128, content)?;
        }
        Ok(())
    }

    /// Rows of different pitch are each a copy. Anything else that advances differently is not.
    fn reordering(&self, bytes: &[Byte; 8], address: &Form) -> Stop {
        let sources = || bytes.iter().filter_map(|&byte| origin(byte)).map(|(load, _)| self.memory.loads[load].steps);
        if sources().any(|steps| steps[0] != address.steps[0]) {
            return Decline::Reorders.into();
        }
        Stop::split(|axis| sources().any(|steps| steps[axis] != address.steps[axis]))
    }

    fn write(&mut self, address: &Form, size: i128, content: Content) -> Result<(), Stop> {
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
