//! Tail probabilities of the F, χ², Student's t and normal distributions, and critical values.
//!
//! t² is F with one degree of freedom above the line, and F with infinitely many below it is χ²
//! over its degrees of freedom, so one function serves all four. Each tail is the density of ln F
//! times a continued fraction or a series. The density is taken in Loader's saddle-point form
//! ("Fast and accurate computation of binomial probabilities", 2000) and the fraction in that of
//! DiDonato and Morris (ACM Algorithm 708), so no large terms cancel at any degrees of freedom.
//!
//! The smaller tail is computed directly, and keeps about 12 digits down to the least normal double.

use std::f64::consts::TAU;

use crate::numeric::Scaled;

/// The F distribution. Infinite `denominator` freedom stands for a variance that is known.
#[derive(Clone, Copy, Debug)]
pub(crate) struct VarianceRatio {
    pub(crate) numerator: f64,
    pub(crate) denominator: f64,
}

/// One tail at some point: `exp(log_density) * ratio`, where the density is that of ln F.
struct Tail {
    is_upper: bool,
    log_density: f64,
    ratio: f64,
}

impl Tail {
    /// The logarithm of the upper or lower tail, whichever of them this is.
    fn log(&self, upper: bool) -> f64 {
        let own = self.log_density + self.ratio.ln();
        if upper == self.is_upper { own } else { (-own.exp().min(1.0)).ln_1p() }
    }
}

impl VarianceRatio {
    /// The distribution of t², which is the squared normal for infinite `freedom`.
    pub(crate) fn squared_t(freedom: f64) -> Self {
        Self { numerator: 1.0, denominator: freedom }
    }

    fn is_defined(self) -> bool {
        self.numerator > 0.0 && self.numerator.is_finite() && self.denominator > 0.0
    }

    /// The probability of exceeding `f`. NaN without degrees of freedom.
    pub(crate) fn upper_tail(self, f: Scaled) -> f64 {
        let (mantissa, _) = f.into();
        if !self.is_defined() || mantissa.is_nan() {
            f64::NAN
        } else if mantissa <= 0.0 {
            1.0
        } else if mantissa.is_infinite() {
            0.0
        } else {
            self.tail(f).log(true).exp()
        }
    }

    /// The value below which the probability is `level`, for `level` in (0, 1).
    ///
    /// Both tails are log-concave in ln F, so Newton's method on logarithms converges from any start.
    pub(crate) fn quantile(self, level: f64) -> Scaled {
        const MOST_STEPS: usize = 100;
        if !self.is_defined() {
            return f64::NAN.into();
        }
        let upper = level > 0.5;
        let (target, mut f) = if upper {
            let target = (1.0 - level).ln();
            (target, Scaled::from(-1.5 * target))
        } else {
            (level.ln(), Scaled::from(level) * level)
        };
        for _ in 0..MOST_STEPS {
            let tail = self.tail(f);
            let log = tail.log(upper);
            let towards_tail = (log - target) * (log - tail.log_density).exp();
            let step = if upper { towards_tail } else { -towards_tail };
            f = f * step.clamp(-700.0, 700.0).exp();
            if step.abs() < 1e-8 {
                break;
            }
        }
        f
    }

    /// The tail beyond a positive, finite `f` that does not hold the bulk of the distribution.
    fn tail(self, f: Scaled) -> Tail {
        let (a, b) = (0.5 * self.denominator, 0.5 * self.numerator);
        if a.is_infinite() {
            return gamma_tail(b, f);
        }
        let whole = f * b + a.into();
        let (x, y) = (Scaled::from(a) / whole, f * b / whole);
        // a·y − b·x, without its cancellation.
        let lead = ((f - 1.0.into()) * a * b / whole).value();
        let log_density = 0.5 * (a / (a + b) * b / TAU).ln() + stirling_error(a + b)
            - (stirling_error(a) + stirling_error(b))
            - a * deviance(x * (a + b) / a, -lead / a)
            - b * deviance(y * (a + b) / b, lead / b);
        let is_upper = lead > (a - b) / (a + b + 2.0);
        let fraction = if is_upper {
            beta_fraction(a, b, x.value(), lead)
        } else {
            beta_fraction(b, a, y.value(), -lead)
        };
        Tail { is_upper, log_density, ratio: 1.0 / fraction }
    }
}

/// A tail of the gamma distribution of this `shape`, at `f` times its mean.
fn gamma_tail(shape: f64, f: Scaled) -> Tail {
    // Far past the point where the tail underflows.
    let excess = (f.value() - 1.0).min(1e100);
    let lead = shape * excess;
    let is_upper = lead > 1.0;
    let ratio = if is_upper {
        1.0 / continued_fraction(lead + 1.0, |m| (m * (shape - m), lead + 1.0 + 2.0 * m))
    } else {
        let point = shape * f.value();
        let (mut sum, mut term, mut m) = (0.0, 1.0 / shape, 0.0);
        while sum + term > sum {
            sum += term;
            m += 1.0;
            term *= point / (shape + m);
        }
        sum
    };
    Tail {
        is_upper,
        log_density: 0.5 * (shape / TAU).ln() - stirling_error(shape) - shape * deviance(f, excess),
        ratio,
    }
}

/// `x^a·(1 − x)^b` over the incomplete beta integral up to `x`, given `lead = a − (a + b)·x > −1`.
fn beta_fraction(a: f64, b: f64, x: f64, lead: f64) -> f64 {
    continued_fraction(a * (lead + 1.0) / (a + 1.0), |m| {
        let below = a + (2.0 * m - 1.0);
        let shared = m * (b - m) * x / below;
        (
            (a + (m - 1.0)) * (a + b + (m - 1.0)) * x / below * shared,
            m + shared + (a + m) * (lead + 1.0 + m * (2.0 - x)) / (below + 2.0),
        )
    })
}

/// `first + a₁/(b₁ + a₂/(b₂ + …))` by Lentz's method, where `terms(m)` is `(aₘ, bₘ)`.
fn continued_fraction(first: f64, terms: impl Fn(f64) -> (f64, f64)) -> f64 {
    // The terms needed grow more slowly than the square root of the degrees of freedom.
    const MOST_TERMS: u32 = 10_000_000;
    let first = first.max(1e-150);
    let (mut value, mut numerators, mut denominators) = (first, first, 0.0);
    for m in 1..MOST_TERMS {
        let (a, b) = terms(f64::from(m));
        numerators = b + a / numerators;
        denominators = 1.0 / (b + a * denominators);
        let change = numerators * denominators;
        value *= change;
        if (change - 1.0).abs() <= f64::EPSILON || change.is_nan() {
            break;
        }
    }
    value
}

/// `excess − ln(ratio)`, where `excess` is `ratio − 1` with all its digits.
fn deviance(ratio: Scaled, excess: f64) -> f64 {
    if excess.abs() > 0.5 {
        return excess - ratio.ln();
    }
    // ln(ratio) = 2·atanh(v), and |v| ≤ 1/3.
    let v = excess / (2.0 + excess);
    let series = (1..=17).rev().fold(0.0, |sum, k| (sum + 1.0 / f64::from(2 * k + 1)) * (v * v));
    v * (excess - 2.0 * series)
}

/// ln Γ(a) less Stirling's approximation to it.
fn stirling_error(mut a: f64) -> f64 {
    const SERIES: [f64; 6] = [12.0, -360.0, 1260.0, -1680.0, 1188.0, -360_360.0 / 691.0];
    let mut steps = 0.0;
    while a < 12.0 {
        steps += (a + 0.5) * a.recip().ln_1p() - 1.0;
        a += 1.0;
    }
    let series = SERIES.iter().rev().fold(0.0, |sum, divisor| sum / (a * a) + 1.0 / divisor);
    steps + series / a
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn t_quantiles_match_mpmath() {
        const LEVELS: [f64; 4] = [1e-5, 0.5, 0.95, 0.999999999];
        #[rustfmt::skip]
        let table: [(f64, [f64; 4]); _] = [
            (1.0, [1.5707963269240896e-05, 1.0, 12.706204736174694, 636619790.3724186]),
            (2.5, [1.3819456713305329e-05, 0.7850136829923011, 3.5746548420036817, 4604.533104061958]),
            (3.0, [1.3603495232316056e-05, 0.7648923284043453, 3.1824463052837086, 1301.637179562648]),
            (30.0, [1.263800113096443e-05, 0.6827556933212926, 2.0422724563012378, 8.721511235701241]),
            (10000.0, [1.2533454705933623e-05, 0.6745142844835924, 1.960201239890626, 6.1152685895666234]),
            (10000000.0, [1.2533141686811658e-05, 0.6744897747295752, 1.959964221767205, 6.1094160629505945]),
            (1000000000.0, [1.2533141376616406e-05, 0.6744897504414167, 1.959963986912325, 6.109410267919073]),
            (f64::INFINITY, [1.2533141373483121e-05, 0.6744897501960817, 1.9599639845400538, 6.109410209383449]),
        ];
        for (freedom, quantiles) in table {
            for (level, expected) in LEVELS.into_iter().zip(quantiles) {
                let found = VarianceRatio::squared_t(freedom).quantile(level).sqrt();
                let error = (found.value() / expected - 1.0).abs();
                assert!(error < 1e-13, "{freedom}, {level}: off by {error:e}");
            }
        }
    }

    #[test]
    fn quantiles_invert_the_tail() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let t = VarianceRatio::squared_t(10f64.powf(13.0 * random.f64() - 1.0));
            let level = 1.0 - 10f64.powf(-15.0 * random.f64().powi(3) - 1e-9);
            let error = t.upper_tail(t.quantile(level)) / (1.0 - level) - 1.0;
            assert!(error.abs() < 1e-12, "{t:?}, {level}: off by {error:e}");
        }
    }

    #[test]
    fn the_cauchy_tail_holds_where_t_squared_overflows() {
        let found = VarianceRatio::squared_t(1.0).upper_tail(Scaled::from(1e200) * 1e200);
        assert!((found / (4e-200 / TAU) - 1.0).abs() < 1e-12);
    }
}
