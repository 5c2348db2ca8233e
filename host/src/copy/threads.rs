//! Sets of threads, and linear forms over them.
//!
//! A [`Grid`] is a box of ids. [`Threads`] narrows it to an interval of one *index*, a linear form such
//! as `local x + 64 * group x`. A test or an address that follows another form cannot be handled with it,
//! and asks for the grid to be split.

use super::Decline;

/// Local x, y, z and group x, y, z, in the order in which they usually advance.
pub(super) const AXES: usize = 6;
pub(super) const LOCAL: [usize; 3] = [0, 2, 4];
pub(super) const GROUP: [usize; 3] = [1, 3, 5];

/// Keeps every sum of products far inside 128 bits, and every step inside 64.
const MAX_STEP: u64 = 1 << 40;

pub(super) type Steps = [i64; AXES];

/// Comparing the arrays would call `memcmp`, whose wide loads stall on words that were just stored.
pub(super) fn are_equal(a: &Steps, b: &Steps) -> bool {
    a.iter().zip(b).fold(0, |differences, (a, b)| differences | (a ^ b)) == 0
}

fn are_zero(steps: &Steps) -> bool {
    are_equal(steps, &[0; AXES])
}

/// `base + steps . position`, for positions in the grid, which count from 0.
#[derive(Clone, Copy, Default)]
pub(super) struct Form {
    pub base: i128,
    pub steps: Steps,
}

impl Form {
    pub fn constant(base: i128) -> Self {
        Self { base, steps: [0; AXES] }
    }

    pub fn is_constant(&self) -> bool {
        are_zero(&self.steps)
    }

    /// `self + factor * other`, right modulo 2^64.
    pub fn plus(mut self, factor: i64, other: &Self) -> Self {
        self.base = self.base.wrapping_add(other.base.wrapping_mul(factor.into()));
        for axis in 0..AXES {
            self.steps[axis] = self.steps[axis].wrapping_add(other.steps[axis].wrapping_mul(factor));
        }
        self
    }
}

/// Why evaluation cannot go on as it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stop {
    Decline(Decline),
    /// Take each position on this axis by itself.
    Split(u8),
    /// Take each remainder of local x, modulo this, by itself.
    Phases(u8),
}

impl From<Decline> for Stop {
    fn from(decline: Decline) -> Self {
        Self::Decline(decline)
    }
}

impl Stop {
    /// Splits the slowest of these axes. Local x is never split: that would be a range a thread.
    pub fn split(varies: impl Fn(usize) -> bool) -> Self {
        (1..AXES).rfind(|&axis| varies(axis)).map_or(Decline::NotLinear.into(), |axis| Self::Split(axis as u8))
    }
}

/// The ids `first + stride * position`, for positions below `count`.
#[derive(Clone, Copy, Default)]
pub(super) struct Axis {
    pub first: u32,
    pub stride: u32,
    pub count: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Grid(pub [Axis; AXES]);

impl Grid {
    pub fn id(&self, axis: usize) -> Form {
        let mut form = Form::constant(self.0[axis].first.into());
        form.steps[axis] = if self.0[axis].count > 1 { self.0[axis].stride.into() } else { 0 };
        form
    }

    fn range(&self, steps: &Steps) -> (i128, i128) {
        let mut range = (0, 0);
        for (&step, axis) in steps.iter().zip(&self.0).filter(|(step, _)| **step != 0) {
            let end = if step < 0 { &mut range.0 } else { &mut range.1 };
            *end += i128::from(step) * i128::from(axis.count - 1);
        }
        range
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Threads {
    pub grid: Grid,
    /// The index's steps, which have no common factor. All 0 until a test has chosen it.
    pub index: Steps,
    /// The index lies in `min..=max`.
    pub min: i128,
    pub max: i128,
}

/// The values `first + stride * row + column`, for rows below `rows` and columns below `columns`.
#[derive(Clone, Copy)]
pub(super) struct Lattice {
    pub first: i128,
    pub columns: i128,
    pub stride: i128,
    pub rows: i128,
}

impl Threads {
    /// The `k` for which `steps` is `k` times the index's.
    pub fn multiple(&self, steps: &Steps) -> Option<i64> {
        let axis = self.index.iter().position(|&step| step != 0)?;
        let factor = if self.index[axis] == 1 { steps[axis] } else { steps[axis] / self.index[axis] };
        (0..AXES).all(|axis| self.index[axis].checked_mul(factor) == Some(steps[axis])).then_some(factor)
    }

    /// The least and greatest value of a form, or bounds on them.
    pub fn range(&self, form: &Form) -> Result<(i128, i128), Stop> {
        if form.is_constant() {
            return Ok((form.base, form.base));
        }
        if form.steps.iter().any(|step| step.unsigned_abs() > MAX_STEP) {
            return Err(Decline::NotLinear.into());
        }
        let (min, max) = match self.multiple(&form.steps).map(i128::from) {
            Some(factor @ 0..) => (factor * self.min, factor * self.max),
            Some(factor) => (factor * self.max, factor * self.min),
            None => self.grid.range(&form.steps),
        };
        Ok((form.base + min, form.base + max))
    }

    /// Makes the index follow these steps if there is none yet, and returns them as a multiple of it.
    pub fn follow(&mut self, steps: &Steps) -> Result<i64, Stop> {
        if are_zero(&self.index) {
            let divisor =
                steps.iter().fold(0, |divisor, step| common_divisor(divisor, step.unsigned_abs())).max(1) as i64;
            self.index = steps.map(|step| step / divisor);
            (self.min, self.max) = self.grid.range(&self.index);
            return Ok(divisor);
        }
        self.multiple(steps).ok_or_else(|| Stop::split(|axis| steps[axis] != 0 || self.index[axis] != 0))
    }

    /// Keeps the threads in which `form < bound`, and returns the others.
    pub fn keep_below(&mut self, form: &Form, bound: i128) -> Result<Self, Stop> {
        let factor = i128::from(self.follow(&form.steps)?);
        let mut others = *self;
        let last = (bound - 1 - form.base).div_euclid(factor.abs());
        if factor > 0 {
            self.max = last;
            others.min = last + 1;
        } else {
            self.min = -last;
            others.max = -last - 1;
        }
        Ok(others)
    }

    /// The values that the index takes in the whole grid.
    pub fn lattice(&self) -> Result<Lattice, Stop> {
        // The axes that the index follows, by their steps. There are rarely more than two.
        let mut axes = [(0, 0); AXES];
        let mut used = 0;
        for (step, axis) in self.index.iter().zip(&self.grid.0).filter(|(step, _)| **step != 0) {
            axes[used] = (step.unsigned_abs(), axis.count);
            used += 1;
        }
        axes[..used].sort_unstable();
        let mut lattice = Lattice { first: self.grid.range(&self.index).0, columns: 1, stride: 1, rows: 1 };
        for (step, count) in axes[..used].iter().map(|&(step, count)| (i128::from(step), i128::from(count))) {
            if lattice.rows == 1 && step <= lattice.columns {
                lattice.columns += step * (count - 1);
                lattice.stride = lattice.columns;
            } else if lattice.rows == 1 {
                lattice.stride = step;
                lattice.rows = count;
            } else if step == lattice.stride * lattice.rows {
                lattice.rows *= count;
            } else {
                return Err(Stop::split(|axis| self.index[axis] != 0));
            }
        }
        Ok(lattice)
    }
}

fn common_divisor(mut a: u64, mut b: u64) -> u64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}
