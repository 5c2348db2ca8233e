//! A plan's operations, on known numbers, on linear forms and on loaded bytes.

use super::Decline;
use super::machine::{Byte, Machine, Value, mask};
use super::threads::{Form, Stop};
use crate::reflection::PlanOp;

/// The most remainders of local x that are taken one by one, as for a fill whose word depends on `i & 3`.
const MAX_PHASES: u32 = 8;

fn width(wide: bool) -> u32 {
    if wide { 64 } else { 32 }
}

#[inline]
pub(crate) fn on_numbers(op: PlanOp, wide: bool, a: u64, b: u64) -> u64 {
    let signed = |x: u64| if wide { x as i64 } else { (x as i32).into() };
    let count = b as u32 % width(wide);
    let result = match op {
        PlanOp::Add => a.wrapping_add(b),
        PlanOp::Sub => a.wrapping_sub(b),
        PlanOp::Mul => a.wrapping_mul(b),
        PlanOp::Div => a.checked_div(b).unwrap_or(0),
        PlanOp::And => a & b,
        PlanOp::Or => a | b,
        PlanOp::Xor => a ^ b,
        PlanOp::Shl => a << count,
        PlanOp::ShrU => a >> count,
        PlanOp::ShrS => (signed(a) >> count) as u64,
        PlanOp::Equal => (a == b).into(),
        PlanOp::LessU => (a < b).into(),
        PlanOp::LessS => (signed(a) < signed(b)).into(),
        PlanOp::SignExtend => return signed(a) as u64,
        PlanOp::Low => a & mask(false),
        _ => a,
    };
    result & mask(wide)
}

pub(super) fn bytes_of(value: Value) -> Option<[Byte; 8]> {
    match value {
        Value::Known(bits) => Some(bits.to_le_bytes().map(Byte::from)),
        Value::Data(bytes) => Some(bytes),
        _ => None,
    }
}

/// The operations that only move whole bytes about.
fn on_bytes(op: PlanOp, wide: bool, a: Value, b: Value) -> Option<Value> {
    let x = bytes_of(a)?;
    let y = bytes_of(b)?;
    let size = width(wide) as usize / 8;
    let shift = || {
        if let Value::Known(count) = b { count.is_multiple_of(8).then_some(count as usize / 8 % size) } else { None }
    };
    // A clamp that narrow data cannot reach.
    if let (PlanOp::LessU, Value::Known(bound)) = (op, a)
        && u64::from_le_bytes(y.map(|byte| byte.min(255) as u8)) <= bound
    {
        return Some(Value::Known(0));
    }
    let mut result = [0; 8];
    for (at, byte) in result.iter_mut().enumerate().take(if op == PlanOp::Low { 4 } else { size }) {
        *byte = match (op, x[at], y[at]) {
            (PlanOp::ZeroExtend | PlanOp::Low, own, _) => own,
            (PlanOp::Shl, ..) => at.checked_sub(shift()?).map_or(0, |from| x[from]),
            (PlanOp::ShrU, ..) => x.get(at + shift()?).copied().unwrap_or(0),
            (PlanOp::And, _, 0) | (PlanOp::And, 0, _) => 0,
            (PlanOp::And, own, 255) | (PlanOp::And, 255, own) => own,
            (PlanOp::Or | PlanOp::Add | PlanOp::Xor, own, 0) | (PlanOp::Or | PlanOp::Add | PlanOp::Xor, 0, own) => own,
            _ => return None,
        };
    }
    let is_constant = result.iter().all(|&byte| byte < 256);
    Some(if is_constant {
        Value::Known(u64::from_le_bytes(result.map(|byte| byte as u8)))
    } else {
        Value::Data(result)
    })
}

impl Machine<'_> {
    #[inline]
    pub(super) fn apply(&mut self, op: PlanOp, wide: bool, a: Value, b: Value) -> Result<Value, Stop> {
        match (op, a, b) {
            (PlanOp::And | PlanOp::Mul, Value::Known(0), _) | (PlanOp::And | PlanOp::Mul, _, Value::Known(0)) => {
                Ok(Value::Known(0))
            }
            // The steps of an index and of its byte offset, which every plan has.
            (PlanOp::Shl, Value::Linear { base, steps }, Value::Known(count)) => {
                let count = count as u32 % width(wide);
                let steps = self.steps(steps)?.map(|step| step << count);
                Ok(self.linear(Form { base: (base << count).into(), steps }, wide))
            }
            (PlanOp::ZeroExtend, Value::Linear { base, steps }, _)
                if self.lies_within(base, steps, u32::MAX.into())? =>
            {
                Ok(a)
            }
            (_, Value::Linear { .. }, _) | (_, _, Value::Linear { .. }) => self.on_forms(op, wide, a, b),
            _ => on_bytes(op, wide, a, b).map_or_else(|| self.on_forms(op, wide, a, b), Ok),
        }
    }

    fn on_forms(&mut self, op: PlanOp, wide: bool, a: Value, b: Value) -> Result<Value, Stop> {
        let mut x = self.form(a)?;
        let mut y = self.form(b)?;
        let zero = Form::default();
        if x.is_constant() && y.is_constant() {
            return Ok(Value::Known(on_numbers(op, wide, x.base as u64, y.base as u64)));
        }
        if x.is_constant() && matches!(op, PlanOp::Mul | PlanOp::And | PlanOp::Or | PlanOp::Xor) {
            std::mem::swap(&mut x, &mut y);
        }
        let constant = y.is_constant().then_some(y.base as u64);
        let count = y.base as u32 % width(wide);
        let form = match (op, constant) {
            (PlanOp::Add, _) => x.plus(1, &y),
            (PlanOp::Sub, _) => x.plus(-1, &y),
            (PlanOp::Mul, Some(factor)) => zero.plus(factor as i64, &x),
            (PlanOp::Shl, Some(_)) => zero.plus(1 << count, &x),
            (PlanOp::ShrU | PlanOp::ShrS, Some(_)) => {
                let number = self.exact(x, wide, op == PlanOp::ShrS)?;
                self.shifted_down(&number, count)?
            }
            (PlanOp::Div, Some(divisor @ 1..)) => {
                let number = self.exact(x, wide, false)?;
                let (min, max) = self.threads.range(&number)?;
                let [min, max] = [min, max].map(|end| end / i128::from(divisor));
                if min == max { Form::constant(min) } else { return Err(Decline::NotLinear.into()) }
            }
            (PlanOp::And, Some(kept)) => self.masked(x, wide, kept)?,
            (PlanOp::Xor, Some(ones)) if ones == mask(wide) => Form::constant(-1).plus(-1, &x),
            (PlanOp::Xor, Some(sign)) if sign == 1 << (width(wide) - 1) => x.plus(1, &y),
            (PlanOp::Or | PlanOp::Xor, _) if self.are_apart(x, y, wide)? => x.plus(1, &y),
            (PlanOp::ZeroExtend | PlanOp::SignExtend, _) => {
                let number = self.exact(x, false, op == PlanOp::SignExtend)?;
                return Ok(self.linear(number, true));
            }
            (PlanOp::Low, _) => return Ok(self.linear(x, false)),
            (PlanOp::LessU | PlanOp::LessS | PlanOp::Equal, _) => {
                let difference =
                    self.exact(x, wide, op == PlanOp::LessS)?.plus(-1, &self.exact(y, wide, op == PlanOp::LessS)?);
                let truth = match op {
                    PlanOp::Equal => !self.is_below(&difference, 0)? && self.is_below(&difference, 1)?,
                    _ => self.is_negative(&difference)?,
                };
                return Ok(Value::Known(truth.into()));
            }
            _ => return Err(Stop::split(|axis| x.steps[axis] != 0 || y.steps[axis] != 0)),
        };
        Ok(self.linear(form, wide))
    }

    /// The form that gives the value as a plain integer. Threads in which it wraps round are set aside.
    pub(super) fn exact(&mut self, mut form: Form, wide: bool, signed: bool) -> Result<Form, Stop> {
        let modulus = 1i128 << width(wide);
        let floor = -(i128::from(signed) << (width(wide) - 1));
        form.base &= modulus - 1;
        let (min, max) = self.threads.range(&form)?;
        let wraps = (min - floor) & !(modulus - 1);
        form.base -= wraps;
        if max - wraps >= floor + 2 * modulus {
            return Err(Decline::NotLinear.into());
        }
        if max - wraps >= floor + modulus {
            self.is_below(&form, floor + modulus)?;
        }
        Ok(form)
    }

    /// `floor(number / 2^count)`.
    fn shifted_down(&mut self, number: &Form, count: u32) -> Result<Form, Stop> {
        let is_fine = |step: i64| step.trailing_zeros() < count;
        let fine = Form { base: number.base, steps: number.steps.map(|step| if is_fine(step) { step } else { 0 }) };
        let coarse = number.steps.map(|step| if is_fine(step) { 0 } else { step >> count });
        let (min, max) = self.threads.range(&fine)?;
        if min >> count == max >> count {
            return Ok(Form { base: min >> count, steps: coarse });
        }
        let (min, max) = self.threads.range(number)?;
        // A carry into a high word is rare, and worth setting threads aside for. A lane's number is not.
        if max >> count == min >> count
            || (count >= 16 && max >> count == (min >> count) + 1 && self.is_below(number, max >> count << count)?)
        {
            return Ok(Form::constant(min >> count));
        }
        let phases = 1u64 << count.saturating_sub(number.steps[0].trailing_zeros());
        if fine.steps[1..].iter().all(|&step| step == 0) && phases <= MAX_PHASES.into() {
            return Err(Stop::Phases(phases as u8));
        }
        Err(Stop::split(|axis| fine.steps[axis] != 0))
    }

    /// For a mask of one run of ones.
    fn masked(&mut self, form: Form, wide: bool, kept: u64) -> Result<Form, Stop> {
        let start = kept.trailing_zeros();
        let end = 64 - kept.leading_zeros();
        if kept.count_ones() != end.saturating_sub(start) || kept == 0 {
            return Err(Decline::NotLinear.into());
        }
        let number = self.exact(form, wide, false)?;
        let mut without_low_bits = |count: u32| match count {
            64.. => Ok(Form::default()),
            _ => self.shifted_down(&number, count).map(|high| Form::default().plus(1 << count, &high)),
        };
        Ok(without_low_bits(start)?.plus(-1, &without_low_bits(end)?))
    }

    /// Whether one number lies wholly below the other's lowest set bit.
    fn are_apart(&mut self, x: Form, y: Form, wide: bool) -> Result<bool, Stop> {
        for (low, high) in [(y, x), (x, y)] {
            let free = high.steps.iter().fold(high.base as i64, |bits, step| bits | step).trailing_zeros();
            let low = self.exact(low, wide, false)?;
            if self.threads.range(&low)?.1 >> free == 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
