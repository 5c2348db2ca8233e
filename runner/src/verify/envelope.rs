//! How far one word moves when the reference is disturbed, and so how far a host's may lie from it.
//!
//! A word has no type. One that no disturbance changes must be matched bit for bit. Any other is taken for a single,
//! which also serves two packed halves, and makes any change of a small integer a large one.

/// A host's error may be this many times the greatest that was seen, since several of its errors may add up.
const SLACK: f64 = 4.0;
/// A word that moves by more than this part of itself is ill-conditioned, and says nothing of the host.
const MAX_CONDITION: f64 = 1.0 / 16.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Envelope {
    /// What the undisturbed reference gives.
    pub exact: u32,
    /// `None` if no disturbance has changed the word.
    spread: Option<f64>,
}

/// What a host's word says of that host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Right,
    /// The word is ill-conditioned or undefined, or has a race.
    Unknowable,
    Wrong,
}

/// Two NaNs are not apart at all, and a NaN or an infinity is infinitely far from all else.
fn distance(a: u32, b: u32) -> f64 {
    let [a, b] = [a, b].map(|bits| f64::from(f32::from_bits(bits)));
    match (a.is_nan(), b.is_nan()) {
        (true, true) => 0.0,
        (false, false) => (a - b).abs(),
        _ => f64::INFINITY,
    }
}

impl Envelope {
    pub fn around(exact: u32) -> Self {
        Self { exact, spread: None }
    }

    /// Takes in what a disturbed run gave.
    pub fn widen(&mut self, disturbed: u32) {
        if disturbed != self.exact {
            self.spread = Some(distance(self.exact, disturbed).max(self.spread.unwrap_or(0.0)));
        }
    }

    /// `step` is the error of storing a number in the word's format.
    pub fn fit(&self, actual: u32, step: f32) -> Fit {
        let magnitude = f64::from(f32::from_bits(self.exact).abs().min(f32::MAX));
        let step = f64::from(step);
        let distance = distance(self.exact, actual);
        match self.spread {
            _ if actual == self.exact => Fit::Right,
            Some(spread) if spread > MAX_CONDITION * magnitude + step => Fit::Unknowable,
            Some(spread) if distance <= SLACK * spread + step => Fit::Right,
            None if step > 0.0 && distance <= 1.01 * step => Fit::Right,
            _ => Fit::Wrong,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit(exact: f32, disturbed: &[f32], actual: f32) -> Fit {
        let mut envelope = Envelope::around(exact.to_bits());
        for number in disturbed {
            envelope.widen(number.to_bits());
        }
        envelope.fit(actual.to_bits(), 0.0)
    }

    #[test]
    fn a_word_may_move_only_as_far_as_disturbances_move_it() {
        assert_eq!(fit(1.0, &[1.0], 1f32.next_up()), Fit::Wrong);
        assert_eq!(fit(0.0, &[0.0], -0.0), Fit::Wrong);
        assert_eq!(fit(1.0, &[1.001], 0.997), Fit::Right);
        assert_eq!(fit(1.0, &[1.001], 1.005), Fit::Wrong);
        assert_eq!(fit(1.0, &[1.001], f32::NAN), Fit::Wrong);
        assert_eq!(fit(f32::NAN, &[-f32::NAN], f32::from_bits(0x7fc0_1234)), Fit::Right);
        assert_eq!(fit(f32::NAN, &[-f32::NAN], 0.0), Fit::Wrong);
        assert_eq!(fit(1.0, &[0.0], 50.0), Fit::Unknowable);
        assert_eq!(fit(f32::INFINITY, &[1e30], 0.0), Fit::Unknowable);
    }
}
