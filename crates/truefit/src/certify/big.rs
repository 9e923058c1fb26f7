//! Attempts in long floating-point numbers, for any model, and the rational solve that ends them.

use dashu_ratio::RBig;

use super::acceptance::VARIANCE_TOLERANCE;
use super::bound::{Design, MOST_DISTORTION};
use super::factor::Factor;
use super::model::Model;
use super::rounding::{Quanta, Rounding};
use super::solution::{Detail, General, Needs, Solution, Solved, baseline_squares};
use super::solver::Tier;
use crate::basis::Basis;
use crate::error::{Error, Result};
use crate::numeric::{Big, Real, Scaled, filled};
use crate::statistics::Baseline;
use crate::sums::{Moments, PowerSums};

/// The exponent of a share whose root no double can tell from zero.
const VANISHING: i32 = -4200;

/// A solution whose error bounds hold, and whose coefficients have yet to be rounded.
pub(super) struct Attempt {
    pub(super) solution: Solution,
    pub(super) variances_certain: bool,
    /// A bound on the curve's error anywhere in the range of x.
    pub(super) curve_error: Scaled,
}

/// Solves from the sums of `rows` rows. Gives `None` if the system is too near singular for the
/// tier's precision to mean anything.
pub(super) fn attempt(tier: &Tier, rows: u64, model: &Model, needs: Needs) -> Option<Attempt> {
    let &Tier { ref sums, precision, bits } = tier;
    let frame = sums.frame;
    let bits = bits + model.extra_bits(&frame);
    let moments = sums.moments.map(|_, sum| sum.with_precision(bits));
    let solved = if model.is_plain() {
        solve_plain(sums, &moments, model)
    } else {
        let framed = model.framed(&frame).lifted(|value| value.with_precision(bits));
        Solved::general(framed, model.is_penalised(), &moments, sums.error, &frame)
    }?;
    let (distortion, estimate) = (solved.design.distortion(), &solved.estimate);
    if distortion > MOST_DISTORTION.into() {
        return None;
    }
    let (mut rss, mut rss_error) = (estimate.minimum.clone(), estimate.minimum_error);
    let mut parameters = Big::from(model.unknowns() as f64);
    let mut tolerance = Scaled::from(VARIANCE_TOLERANCE);
    let freedom = |parameters: &Big| Big::from(rows as f64).minus(parameters).to_scaled();
    if let Some(General { model, gram: Some(gram) }) =
        solved.general.as_deref().filter(|_| needs != Needs::Coefficients)
    {
        // The root of the penalty is a norm no larger than the one in which the curve's error is bounded.
        let penalty = model.penalty(&estimate.coefficients);
        rss = rss.minus(&penalty);
        rss_error = rss_error
            + estimate.curve_error * (penalty.to_scaled().sqrt() * 2.0 + estimate.curve_error);
        parameters = solved.effective_parameters(gram);
        // The distortion bounds errors relative to the inverse normal matrix. A ridge can make the
        // variances far smaller than that, and can leave a mere sliver of a degree of freedom.
        let shares =
            solved.shrinkages().chain([freedom(&parameters) / estimate.coefficients.len() as f64]);
        let least = shares
            .fold(Scaled::from(1.0), |least, share| if share < least { share } else { least });
        tolerance = tolerance * (least.abs() / 4.0 + Scaled::new(1.0, VANISHING));
    }
    let variances_certain = distortion <= tolerance;
    let freedom = freedom(&parameters).value().max(0.0);
    let unframed = |squares: Scaled| squares.times_power_of_two(frame.squares_exponent());
    let explained = match model.baseline() {
        Baseline::Mean if model.is_plain() => estimate.explained(),
        baseline => baseline_squares(&moments, baseline, &frame)?.minus(&rss).to_scaled(),
    };
    let curve_error = solved.design.worst_error(estimate).times_power_of_two(frame.y.exponent);
    let solution = Solution {
        coefficients: filled(&f64::NAN, model.degree + 1),
        rss: unframed(rss.to_scaled()),
        rss_error: unframed(rss_error),
        explained: unframed(explained),
        total_weight: moments.powers[0].to_scaled().times_power_of_two(frame.weight_exponent),
        parameters: parameters.value(),
        freedom,
        precision,
        certified: false,
        frame,
        detail: Detail::Big(Box::new(solved)),
    };
    Some(Attempt { solution, variances_certain, curve_error })
}

fn solve_plain(
    sums: &PowerSums<Big, Scaled>,
    moments: &Moments<Big>,
    model: &Model,
) -> Option<Solved<Big>> {
    let (frame, like) = (sums.frame, &moments.squares);
    let origin = like.constant(frame.x.origin());
    let design = Design::of_powers(
        &moments.powers,
        model.degree + 1,
        &origin,
        frame.x.radius.into(),
        sums.error,
    )?;
    let estimate = design.solve(
        &moments.cross,
        &moments.squares,
        frame.y.radius.into(),
        &[like.constant(-frame.y.origin())],
    );
    Some(Solved { design, estimate, basis: Basis::Powers, general: None })
}

impl Solution {
    /// Rounds the coefficients if their bounds settle them or `regardless`, and returns whether it did.
    pub(super) fn round(&mut self, quanta: Quanta, regardless: bool) -> Result<bool> {
        let unrounded = self.unrounded();
        let certain = |(power, (value, error)): (usize, &(Big, Scaled))| {
            Rounding::is_certain(value, *error, quanta.exponent(power))
        };
        self.certified = unrounded.iter().enumerate().all(certain);
        if self.certified || regardless {
            for (power, (value, _)) in unrounded.iter().enumerate() {
                self.coefficients[power] =
                    Rounding::of(value, quanta.exponent(power)).coefficient(power)?;
            }
        }
        Ok(self.certified || regardless)
    }
}

/// The framed coefficients from sums that are exact once divided by `denominator`.
///
/// # Errors
/// If the system is singular.
pub(super) fn solve_rationally(
    sums: &PowerSums<Big, Scaled>,
    denominator: &Big,
    model: &Model,
) -> Result<Vec<RBig>> {
    let denominator = denominator.to_rational();
    let framed = model.framed(&sums.frame).lifted(Big::to_rational);
    let mut equations =
        framed.equations(&sums.moments.map(|_, sum| sum.to_rational() / &denominator));
    let factor =
        Factor::new(model.unknowns(), |row, column| equations.matrix.row(row)[column].clone())
            .ok_or(Error::Singular)?;
    factor.solve(&mut equations.cross);
    let mut coefficients = framed.offset.in_x.clone();
    framed.staircase(|member| &member.in_x).combine(&equations.cross, &mut coefficients);
    Ok(coefficients)
}
