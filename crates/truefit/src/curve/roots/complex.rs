//! Complex numbers, with no more arithmetic than root finding and NumPy's contracts need.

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
    pub(crate) fn new(re: f64, im: f64) -> Self {
        Self { re, im }
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self::new(self.re + other.re, self.im + other.im)
    }

    pub(crate) fn minus(self, other: Self) -> Self {
        Self::new(self.re - other.re, self.im - other.im)
    }

    pub(crate) fn times(self, other: Self) -> Self {
        Self::new(self.re * other.re - self.im * other.im, self.re * other.im + self.im * other.re)
    }

    pub(crate) fn scaled(self, factor: f64) -> Self {
        Self::new(self.re * factor, self.im * factor)
    }

    /// The root with a real part that is not negative.
    pub(crate) fn sqrt(self) -> Self {
        let (sine, cosine) = (self.im.atan2(self.re) / 2.0).sin_cos();
        Self::new(cosine, sine).scaled(self.re.hypot(self.im).sqrt())
    }

    pub(crate) fn conjugate(self) -> Self {
        Self::new(self.re, -self.im)
    }

    /// The larger part's magnitude: within a factor √2 of the modulus, and free of overflow.
    pub(crate) fn size(self) -> f64 {
        self.re.abs().max(self.im.abs())
    }

    pub(crate) fn is_finite(self) -> bool {
        self.re.is_finite() && self.im.is_finite()
    }

    /// `1 / self`, without overflow on the way (Smith, 1962).
    pub(crate) fn reciprocal(self) -> Self {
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

impl From<f64> for Complex {
    fn from(re: f64) -> Self {
        Self::new(re, 0.0)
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
