//! Whether the bytes that a case left behind are the expected ones.

use half::f16;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Compare {
    #[default]
    Exact,
    /// A value passes within either bound, and any NaN equals any NaN.
    #[serde(untagged)]
    Floats {
        #[serde(rename = "type")]
        float: Float,
        #[serde(default)]
        ulp: u64,
        #[serde(default)]
        abs: f64,
    },
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Float {
    F16,
    F32,
    F64,
}

impl Compare {
    /// Describes the first value that differs by more than is allowed.
    pub fn difference(self, got: &[u8], want: &[u8]) -> Option<String> {
        if got.len() != want.len() {
            return Some(format!("has {} bytes, not {}", got.len(), want.len()));
        }
        let width = match self {
            Self::Exact => 4,
            Self::Floats { float, .. } => float.bytes(),
        };
        let bits = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, byte| bits << 8 | u64::from(*byte));
        let values = got.chunks(width).map(bits).zip(want.chunks(width).map(bits)).enumerate();
        let mut wrong = values.filter(|(_, (got, want))| !self.accepts(*got, *want));
        let (index, (got, want)) = wrong.next()?;
        let show = |bits: u64| match self {
            Self::Exact => format!("{bits:#010x}"),
            Self::Floats { float, .. } => format!("{bits:#x} ({:e})", float.value(bits)),
        };
        let offset = index * width;
        let others = wrong.count();
        Some(format!("has {} at byte {offset:#x}, not {} (and {others} more differ)", show(got), show(want)))
    }

    fn accepts(self, got: u64, want: u64) -> bool {
        let Self::Floats { float, ulp, abs } = self else { return got == want };
        let a = float.value(got);
        let b = float.value(want);
        if a.is_nan() || b.is_nan() {
            return a.is_nan() && b.is_nan();
        }
        float.rank(got).abs_diff(float.rank(want)) <= ulp || (a - b).abs() <= abs
    }
}

impl Float {
    fn bytes(self) -> usize {
        match self {
            Self::F16 => 2,
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    fn value(self, bits: u64) -> f64 {
        match self {
            Self::F16 => f16::from_bits(bits as u16).into(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 => f64::from_bits(bits),
        }
    }

    /// A number's place among all numbers of its type.
    fn rank(self, bits: u64) -> i64 {
        let sign = 1 << (8 * self.bytes() - 1);
        let magnitude = (bits & !sign) as i64;
        if bits & sign == 0 { magnitude } else { -magnitude }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same(compare: &str, got: f32, want: f32) -> bool {
        let compare: Compare = serde_json::from_str(compare).unwrap();
        compare.difference(&got.to_le_bytes(), &want.to_le_bytes()).is_none()
    }

    #[test]
    fn each_bound_forgives_what_it_says_and_no_more() {
        let one_ulp = r#"{"type": "f32", "ulp": 1}"#;
        let absolute = r#"{"type": "f32", "abs": 0.5}"#;
        assert!(!same(r#""exact""#, 0.0, -0.0));
        assert!(same(one_ulp, 0.0, -0.0) && same(one_ulp, f32::NAN, -f32::NAN) && !same(one_ulp, f32::NAN, 1.0));
        assert!(same(one_ulp, 1.0, 1f32.next_up()) && !same(one_ulp, 1f32.next_down(), 1f32.next_up()));
        assert!(same(absolute, 1.0, 1.5) && !same(absolute, 1.0, 1.6));
    }
}
