//! Complex numbers, with no more arithmetic than root finding needs.

use std::fmt;

/// The complex number `re + im·i`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Complex {
    /// The real part.
    pub re: f64,
    /// The imaginary part.
    pub im: f64,
}

impl Complex {
    pub(super) fn new(re: f64, im: f64) -> Self {
        Self { re, im }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self::new(self.re + other.re, self.im + other.im)
    }

    pub(super) fn minus(self, other: Self) -> Self {
        Self::new(self.re - other.re, self.im - other.im)
    }

    pub(super) fn conjugate(self) -> Self {
        Self::new(self.re, -self.im)
    }

    /// The larger part's magnitude: within a factor √2 of the modulus, and free of overflow.
    pub(super) fn size(self) -> f64 {
        self.re.abs().max(self.im.abs())
    }

    pub(super) fn is_finite(self) -> bool {
        self.re.is_finite() && self.im.is_finite()
    }

    /// `1 / self`, without overflow on the way (Smith, 1962).
    pub(super) fn reciprocal(self) -> Self {
        if self.re.abs() >= self.im.abs() {
            let ratio = self.im / self.re;
            let scale = 1.0 / (self.re + self.im * ratio);
            Self::new(scale, -ratio * scale)
        } else {
            let ratio = self.re / self.im;
            let scale = 1.0 / (self.im + self.re * ratio);
            Self::new(ratio * scale, -scale)
        }
    }
}

/// Such as `1.5 - 2i`, or the real part alone for a real number.
impl fmt::Display for Complex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.re.fmt(f)?;
        if self.im != 0.0 {
            f.write_str(if self.im < 0.0 { " - " } else { " + " })?;
            self.im.abs().fmt(f)?;
            f.write_str("i")?;
        }
        Ok(())
    }
}
