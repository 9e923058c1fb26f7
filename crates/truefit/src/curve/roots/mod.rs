//! Where a polynomial takes a value: in the complex plane, and in a range of real x.

mod aberth;
mod complex;
mod monotone;

pub(super) use aberth::complex_roots;
pub use complex::Complex;
pub use monotone::MonotonePieces;

use super::{Centred, Polynomial};
use crate::basis::powers::{horner, shift_origin};
use crate::error::Result;
use crate::numeric::{Big, Real, Scaled};

/// A fitted curve that comes within `2^this` of its own size of touching a level does touch it:
/// the last digits of its centred terms are the solver's rounding, not the data's. Empirical.
const FIT_NOISE: i32 = -80;

impl Polynomial {
    /// Every complex root, repeated by its multiplicity and sorted by real, then imaginary part.
    ///
    /// Each is within an ulp or two of its modulus. A real root has an imaginary part of exactly
    /// 0, and the others come in exact conjugate pairs. Leading coefficients that are exactly zero
    /// are dropped, and a constant has no roots.
    ///
    /// ```
    /// let roots = truefit::Polynomial::new(&[5.0, -2.0, 1.0])?.roots()?;
    /// assert_eq!((roots[0].re, roots[0].im, roots[1].im), (1.0, -2.0, 2.0));
    /// # Ok::<(), truefit::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a root is too large for a double.
    pub fn roots(&self) -> Result<Vec<Complex>> {
        let mut terms = self.significant_terms();
        let at_zero = self.coefficients.iter().position(|&value| value != 0.0);
        let at_zero = at_zero.unwrap_or(0);
        if at_zero > 0 {
            let zero = self.centred.exact_u(0.0);
            shift_origin(&mut terms, &zero);
            terms.drain(..at_zero);
            shift_origin(&mut terms, &Big::default().minus(&zero));
        }
        let noise = self.size_on_domain(&terms).times_power_of_two(FIT_NOISE);
        let Centred { centre, x_exponent, .. } = self.centred;
        let mut roots = complex_roots(terms, centre, x_exponent, noise)?;
        roots.extend(vec![Complex::default(); at_zero]);
        roots.sort_by(|a, b| a.re.total_cmp(&b.re).then(a.im.total_cmp(&b.im)));
        Ok(roots)
    }

    /// Every x in the closed `range`, whose ends may be infinite, at which the value is `y`.
    ///
    /// See [`MonotonePieces::solve`], which is much faster for many y.
    ///
    /// ```
    /// let parabola = truefit::Polynomial::new(&[0.0, 0.0, 1.0])?;
    /// assert_eq!(parabola.solve(4.0, [-2.0, 5.0])?, [-2.0, 2.0]);
    /// # Ok::<(), truefit::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the range is backwards or NaN, or the polynomial is the constant `y`.
    pub fn solve(&self, y: f64, range: [f64; 2]) -> Result<Vec<f64>> {
        self.monotone_pieces(range)?.solve(y)
    }

    /// The exact centred terms, up to the last power whose coefficient is not zero.
    pub(super) fn significant_terms(&self) -> Vec<Big> {
        let degree = self.coefficients.iter().rposition(|&value| value != 0.0);
        let mut terms = self.centred.exact_terms();
        terms.truncate(degree.unwrap_or(0) + 1);
        terms
    }

    /// A low estimate of the largest value of centred `terms` on the domain; zero without one.
    fn size_on_domain(&self, terms: &[Big]) -> Scaled {
        let Some([low, high]) = self.domain else {
            return Scaled::ZERO;
        };
        let size = |share: f64| {
            let u = self.centred.exact_u(low * (1.0 - share) + high * share);
            horner(terms, &u).to_scaled().abs()
        };
        let sizes = [0.0, 0.29, 0.5, 0.77, 1.0].map(size);
        sizes.into_iter().fold(Scaled::ZERO, larger)
    }
}

fn larger(a: Scaled, b: Scaled) -> Scaled {
    if a > b { a } else { b }
}

/// The exact terms of the derivative.
fn differentiated(terms: &[Big]) -> Vec<Big> {
    let lowered = |power: usize| terms[power].times(&(power as f64).into());
    (1..terms.len()).map(lowered).collect()
}

/// The exponent of a power of two that, divided into `terms`, centres them in the doubles' range.
fn balancing_exponent(terms: &[Big]) -> i32 {
    let present = terms.iter().filter(|term| !term.is_zero());
    let exponents = present.map(|term| term.to_scaled().exponent());
    let (least, most) = (exponents.clone().min().unwrap_or(0), exponents.max().unwrap_or(0));
    least.midpoint(most).max(most - 1000)
}
