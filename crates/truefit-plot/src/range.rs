//! Closed intervals of doubles, with arithmetic that cannot overflow.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Range {
    pub low: f64,
    pub high: f64,
}

impl Default for Range {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Range {
    pub const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY };

    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub fn contains(self, value: f64) -> bool {
        self.low <= value && value <= self.high
    }

    /// The range widened to hold `value`. NaN changes nothing.
    #[inline]
    pub fn including(self, value: f64) -> Self {
        self.union(Self { low: value, high: value })
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self {
            low: if other.low < self.low { other.low } else { self.low },
            high: if other.high > self.high { other.high } else { self.high },
        }
    }

    pub fn magnitude(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    pub fn half_width(self) -> f64 {
        self.high / 2.0 - self.low / 2.0
    }

    /// The range with `share` of its width added at each end.
    pub fn padded(self, share: f64) -> Self {
        self.grown(self.half_width() * (2.0 * share))
    }

    pub fn grown(self, margin: f64) -> Self {
        Self { low: (self.low - margin).max(f64::MIN), high: (self.high + margin).min(f64::MAX) }
    }

    /// The range, widened if it is empty or no wider than rounding errors.
    pub fn resolvable(self) -> Self {
        let magnitude = self.magnitude();
        if self.is_empty() {
            Self { low: 0.0, high: 1.0 }
        } else if magnitude < 1e-320 {
            self.grown(1.0)
        } else if self.half_width() <= (magnitude * 1e-14).max(1e-322) {
            self.grown(magnitude / 20.0)
        } else {
            self
        }
    }

    /// Where `value` lies, from 0 at the low end to 1 at the high end; finite unless NaN.
    #[inline]
    pub fn fraction(self, value: f64) -> f64 {
        ((value / 2.0 - self.low / 2.0) / self.half_width()).clamp(-1e9, 1e9)
    }
}
