//! The errors that the fixed-function parts of a GPU may make, for a disturbed run.

/// The source of a run's errors. A run that is not disturbed has none, and gets the exact answers.
#[derive(Default)]
pub(crate) struct Noise(Option<fastrand::Rng>);

impl Noise {
    pub fn seeded(seed: u64) -> Self {
        Self(Some(fastrand::Rng::with_seed(seed)))
    }

    pub fn random(&mut self) -> Option<&mut fastrand::Rng> {
        self.0.as_mut()
    }

    /// A number no further than `error` from `exact`.
    pub fn near(&mut self, exact: f64, error: f64) -> f64 {
        match &mut self.0 {
            Some(random) if exact.is_finite() => exact + error * (2.0 * random.f64() - 1.0),
            _ => exact,
        }
    }

    /// Any word, where a host need not give the `usual` one. Half are 0, which hosts like to give, and which code often
    /// treats unlike any large number.
    pub fn undefined(&mut self, usual: u32) -> u32 {
        self.0.as_mut().map_or(usual, |random| if random.bool() { 0 } else { random.u32(..) })
    }
}
