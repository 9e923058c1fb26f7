//! Residuals that resemble their neighbours: a test for them, and errors that allow for them.
//!
//! The errors follow Andrews and Monahan: filter the residuals until they are nearly independent,
//! estimate what is left by Bartlett's window (Newey–West), and undo the filter. The filter is AR(1),
//! or ARMA(1, 1) where that fits better, as it does when white noise hides a slow drift. It is undone
//! on the regressors, which is exact at the ends of the data too. The filter is itself estimated, so
//! intervals use Student's t with the fewer degrees of freedom that its variance implies.
//!
//! The corrections for small samples are empirical: they were set by the coverage of simulations.

use super::distributions::VarianceRatio;
use crate::curve::triangle;

/// The correlation of neighbours, and the probability of one so high among independent errors.
///
/// The statistic is Durbin and Watson's, taken as a correlation over as many residuals as carry its
/// variance, so that a few large ones are no pattern.
pub(crate) fn pattern(residuals: &[f64], parameters: f64) -> (f64, f64) {
    let n = residuals.len() as f64;
    let unit = squares(residuals).sqrt().recip();
    let (mut steps, mut products) = (0.0, 0.0);
    for &[a, b] in residuals.array_windows() {
        steps += ((b - a) * unit).powi(2);
        products += (a * unit * b * unit).powi(2);
    }
    let correlation = 1.0 - steps / 2.0;
    let freedom = n.min((1.0 + 2.0 * correlation.powi(2)) / products) * (1.0 - parameters / n);
    // Each term beyond the constant makes neighbouring residuals a little less alike.
    let terms = (parameters - 1.0).max(0.0);
    let lifted = (correlation * n + terms) / (n + terms);
    let squared_t = lifted * lifted * freedom / (1.0 - lifted * lifted);
    let tail = VarianceRatio::squared_t(freedom).upper_tail(squared_t.into()) / 2.0;
    (correlation, if lifted > 0.0 { tail } else { 1.0 - tail })
}

fn squares(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum()
}

/// `e[t] - carried·e[t-1] = new[t] - cancelled·new[t-1]`, where the new parts are independent.
#[derive(Clone, Copy)]
struct Process {
    carried: f64,
    cancelled: f64,
}

impl Process {
    /// The process behind the `residuals` of a fit with so many `parameters`.
    fn of(residuals: &[f64], parameters: f64) -> Self {
        let n = residuals.len() as f64;
        let attempt = |cancelled: f64| {
            let summed = Self { carried: 0.0, cancelled }.whitened(residuals);
            let ends = (summed[0].powi(2) + summed[summed.len() - 1].powi(2)) / 2.0;
            let neighbours: f64 = summed.array_windows().map(|[a, b]| a * b).sum();
            let process = Self { carried: neighbours / (squares(&summed) - ends), cancelled };
            let left =
                squares(&process.whitened(residuals)) - (process.carried * summed[0]).powi(2);
            (n * left.ln() + f64::from(cancelled > 0.0), process)
        };
        let cancellations = (1..12).map(|step| 1.0 - 0.7f64.powi(step));
        let rivals = cancellations.take_while(|it| (1.0 - it) * n >= 4.0).map(attempt);
        let (_, best) = (rivals.filter(|(_, it)| it.carried > it.cancelled))
            .fold(attempt(0.0), |best, rival| if rival.0 < best.0 { rival } else { best });
        // Residuals correlate less than the errors behind them, by about this much.
        let carried = best.carried + (parameters + (parameters + 2.0) * best.carried) / n;
        let least = if n < 30.0 { 0.0 } else { -0.5 };
        Self { carried: carried.max(least).min(1.0 - 1.0 / n), ..best }
    }

    fn whitened(self, values: &[f64]) -> Vec<f64> {
        let (mut before, mut new) = (0.0, 0.0);
        let step = |&value: &f64| {
            (new, before) = (value - self.carried * before + self.cancelled * new, value);
            new
        };
        values.iter().map(step).collect()
    }

    /// What each new part contributes to the sum of `weights` times the errors.
    fn influence(self, weights: &[f64]) -> Vec<f64> {
        let backwards = Vec::from_iter(weights.iter().rev().copied());
        let inverse = Self { carried: self.cancelled, cancelled: self.carried };
        inverse.whitened(&backwards).into_iter().rev().collect()
    }

    /// Half the variance of the logarithm of a variance that rests on this estimate.
    fn doubt(self, n: f64) -> f64 {
        4.0 * self.carried.max(0.0) / (1.0 - self.carried) / n
    }
}

/// The covariance of a fit's coordinates as a lower triangle, and its degrees of freedom.
///
/// `basis` holds each orthonormal polynomial at all the residuals in turn. There are more residuals
/// than polynomials, and no leverage is 1.
pub(crate) fn covariance(residuals: &[f64], basis: &[f64], leverages: &[f64]) -> (Vec<f64>, f64) {
    let (length, size) = (residuals.len(), basis.len() / residuals.len());
    let (n, k) = (length as f64, size as f64);
    let process = Process::of(residuals, k);
    let mut new = process.whitened(residuals);
    new.iter_mut().zip(leverages).for_each(|(new, leverage)| *new /= (1.0 - leverage).powf(0.75));
    // Bartlett's window is the sum of the squares of moving sums.
    let window = (length.isqrt() / 2).max(1);
    let moving = |polynomial: &[f64]| {
        let mut sums = vec![0.0; length + window - 1];
        for (place, (share, new)) in process.influence(polynomial).iter().zip(&new).enumerate() {
            sums[place..place + window].iter_mut().for_each(|sum| *sum += share * new);
        }
        sums
    };
    let sums: Vec<_> = basis.chunks(length).map(moving).collect();
    let window = window as f64;
    // The fit has absorbed a part of the slowest variation.
    let left = (1.0 - (window - 1.0) * k * (1.0 - process.carried.max(0.0)) / n).max(0.5);
    let entry = |(row, column): (usize, usize)| {
        sums[row].iter().zip(&sums[column]).map(|(a, b)| a * b).sum::<f64>() / (window * left)
    };
    let freedom = (process.doubt(n) + k * window / (1.5 * n)).recip().max(2.0).min(n - k);
    (triangle().take(size * (size + 1) / 2).map(entry).collect(), freedom)
}

/// The variance of a long sum of errors for each of its terms, from a short stretch of them; and the
/// degrees of freedom of that estimate.
pub(crate) fn long_run_variance(residuals: &[f64]) -> (f64, f64) {
    let (n, process) = (residuals.len() as f64, Process::of(residuals, 0.0));
    let gain = (1.0 - process.cancelled) / (1.0 - process.carried);
    let freedom = (process.doubt(n) + 2.0 / n).recip().max(2.0);
    (squares(&process.whitened(residuals)) / n * gain * gain, freedom)
}
