//! Solving for one series in each SIMD lane.
//!
//! Series with their own x or gaps take the steps of a single fit's first attempt: scan, frame, sum,
//! factor and solve. Series that share x and weights need only be projected. Either way the
//! [`Outcome`] is then judged by the rule of a single fit.

use fearless_simd::prelude::*;

use super::batch::{Batch, LaneRows, Record, WIDTH, step};
use super::job::Job;
use super::outcome::Outcome;
use super::table::{Figures, Goal};
use crate::certify::acceptance::{VARIANCE_TOLERANCE, measured_rss_error};
use crate::certify::bound::Design;
use crate::certify::{Constrained, Constraints, HIGHEST_POWER_DEGREE, Projection};
use crate::data::Weighting;
use crate::numeric::simd::level;
use crate::numeric::{Double, Lanes, Terms, Vector, filled};
use crate::sums::frame::{Axis, Framing};
use crate::sums::kernel::Plan;
use crate::sums::{Frame, Moments};

/// A fitter of batches, on some instruction set.
pub(super) trait BatchFitter: Send {
    fn fit(&self, batch: Batch, record: &mut Record);
}

/// The fitter for this CPU, unless fitting each series alone would be as quick.
///
/// A `projection` promises that every batch has its x and weights.
pub(super) fn batch_fitter<'a>(
    job: &'a Job,
    projection: Option<&'a Projection>,
) -> Option<Box<dyn BatchFitter + 'a>> {
    let Job { figures, weighting, .. } = *job;
    let is_served = job.is_plain() || job.constraints.is_some();
    if !is_served || figures.terms > HIGHEST_POWER_DEGREE + 1 && projection.is_none() {
        return None;
    }
    macro_rules! boxed {
        ($simd:expr) => {{
            Some(Box::new(LaneFitter { simd: $simd, job, figures, weighting, projection })
                as Box<dyn BatchFitter>)
        }};
    }
    // Baseline x86-64 emulates each fused multiply-add, which takes all the time and much code.
    #[cfg(target_arch = "x86_64")]
    return match level().as_avx512() {
        Some(simd) => boxed!(simd),
        None => boxed!(level().as_avx2()?),
    };
    #[cfg(not(target_arch = "x86_64"))]
    fearless_simd::dispatch!(level(), simd => boxed!(simd))
}

struct LaneFitter<'a, S: Simd> {
    simd: S,
    job: &'a Job<'a>,
    figures: Figures,
    weighting: Weighting,
    projection: Option<&'a Projection>,
}

impl<S: Simd> BatchFitter for LaneFitter<'_, S> {
    fn fit(&self, batch: Batch, record: &mut Record) {
        for first in (0..WIDTH).step_by(Vector::<S>::LEN) {
            let rows = &LaneRows::new(self.simd, batch, first);
            if !self.projection.is_some_and(|projection| self.project(rows, projection, record)) {
                self.solve(rows, record);
            }
        }
    }
}

impl<S: Simd> LaneFitter<'_, S> {
    /// Fits the series by the shared x, unless some have gaps and [`Self::solve`] can take those.
    #[inline(never)]
    fn project(&self, rows: &LaneRows<S>, projection: &Projection, record: &mut Record) -> bool {
        step!(rows, {
            let (range, doubts) = rows.y_range(&projection.rows);
            if doubts.any_nan() && self.figures.terms <= HIGHEST_POWER_DEGREE + 1 {
                return false;
            }
            let Projection { frame: shared, extent, total_weight, .. } = projection;
            let (x, y) = (shared.x.spread(doubts), Axis::for_y(range));
            let (scale, origin) = (y.scale(), y.origin());
            let projected = projection.solve(
                #[inline(always)]
                |row| rows.y(row).fma(scale, origin),
                y.radius,
                origin,
            );
            let mut spreads: Terms<_> = filled(&doubts, self.figures.terms);
            for (lanes, &spread) in spreads.iter_mut().zip(projection.spreads()) {
                *lanes = doubts.filled(spread);
            }
            let weights = [doubts.filled(extent.weights[0]), doubts.filled(extent.weights[1])];
            let outcome = Outcome {
                rows,
                weighting: self.weighting,
                ranges: [x.range, range, weights],
                frame: Frame { x, y, weight_exponent: doubts.whole(shared.weight_exponent) },
                count: doubts + doubts.filled(extent.rows as f64),
                total_weight: doubts.filled(*total_weight),
                estimate: &projected.estimate,
                spreads: &spreads,
                sensitivity: doubts.filled(projection.sensitivity()),
                curve_rounding: projected.curve_rounding,
                explained_error: measured_rss_error(
                    projected.estimate.explained(),
                    projection.error,
                    projected.estimate.curve_error,
                    doubts,
                ),
                shared: Some((projection, &projected.coordinates)),
                constrained: None,
            };
            outcome.record(self.figures, doubts, record);
            true
        })
    }

    /// Fits each series by its own sums.
    #[inline(never)]
    fn solve(&self, rows: &LaneRows<S>, record: &mut Record) {
        step!(rows, {
            let (terms, weighting) = (self.figures.terms, self.weighting);
            let mut found = match weighting {
                Weighting::Equal => rows.scan(Weighting::Equal),
                weighting => rows.scan(weighting),
            };
            let count = found.rows + found.poison;
            if !count.filled(self.job.fewest_rows() as f64 - 1.0).any_less(count) {
                rows.store(count, &mut record.rows);
                return rows.store(count.filled(f64::NAN), &mut record.doubts);
            }
            if weighting == Weighting::Equal {
                found.weights = [count.filled(1.0); 2];
            }
            let ranges = [found.x, found.y, found.weights];
            let frame = Frame::of(ranges, weighting);
            let (plan, framing) = (Plan::new(terms - 1, rows.len()), frame.framing(weighting));
            let radii = [frame.x.radius, frame.y.radius];
            let mut moments;
            if weighting == Weighting::Equal {
                moments = sum::<S, false>(&plan, rows, &framing, radii, weighting);
                moments.powers[0] = Double::new(count);
            } else {
                moments = sum::<S, true>(&plan, rows, &framing, radii, weighting);
            }
            // A gap adds nothing to a sum, but every run is flushed, so the length is what counts.
            let error = count.filled(plan.error_per_row() * rows.len() as f64);
            if let Some(constraints) = &self.job.constraints {
                let solved = solve_constrained(rows, constraints, (&moments, &frame), count, error);
                let outcome = Outcome {
                    rows,
                    weighting,
                    ranges,
                    frame,
                    count,
                    total_weight: moments.powers[0].high,
                    estimate: &solved.estimate,
                    spreads: &solved.spreads,
                    sensitivity: solved.sensitivity,
                    curve_rounding: solved.curve_error,
                    // The baseline's sum of squares errs by at most four times as much as the RSS.
                    explained_error: solved.estimate.minimum_error * count.filled(5.0),
                    shared: None,
                    constrained: Some(&solved),
                };
                return outcome.record(self.figures, solved.doubts, record);
            }
            let origin = Double::new(framing.x_origin);
            let design = Design::of_powers(&moments.powers, terms, &origin, frame.x.radius, error)
                .expect("lanes mark a bad pivot with NaN");
            let offset = [Double::new(-framing.y_origin)];
            let estimate = design.solve(&moments.cross, &moments.squares, frame.y.radius, &offset);
            let accurate =
                if self.figures.goal == Goal::Everything { Some(spreads(&design)) } else { None };
            let outcome = Outcome {
                rows,
                weighting,
                ranges,
                frame,
                count,
                total_weight: moments.powers[0].high,
                estimate: &estimate,
                spreads: accurate.as_ref().unwrap_or(&design.spreads),
                sensitivity: design.sensitivity,
                // The unknowns are the curve's terms themselves.
                curve_rounding: count.filled(0.0),
                // It is the difference of two minima.
                explained_error: estimate.minimum_error + estimate.minimum_error,
                shared: None,
                constrained: None,
            };
            let doubts = design.distortion().unless_less(count.filled(VARIANCE_TOLERANCE));
            outcome.record(self.figures, count.fma(count.filled(0.0), doubts), record);
        });
    }
}

#[inline(never)]
fn solve_constrained<S: Simd>(
    rows: &LaneRows<S>,
    constraints: &Constraints,
    (moments, frame): (&Moments<Double<Vector<S>>>, &Frame<Vector<S>>),
    count: Vector<S>,
    error: Vector<S>,
) -> Constrained<Vector<S>> {
    step!(rows, constraints.solve(moments, frame, count, error))
}

#[inline(never)]
fn sum<S: Simd, const WEIGHTED: bool>(
    plan: &Plan,
    rows: &LaneRows<S>,
    framing: &Framing<Vector<S>>,
    radii: [Vector<S>; 2],
    weighting: Weighting,
) -> Moments<Double<Vector<S>>> {
    step!(rows, {
        let weighting = if WEIGHTED { weighting } else { Weighting::Equal };
        plan.run::<_, _, WEIGHTED>(
            radii,
            weighting,
            #[inline(always)]
            |row| framing.point(rows.get(row, weighting), weighting, true),
            #[inline(always)]
            |total, _| total,
        )
    })
}

/// The roots of the diagonal of the inverse normal matrix, in the user's x, at full precision.
#[inline(always)]
fn spreads<V: Lanes>(design: &Design<Double<V>>) -> Terms<V> {
    let (factor, zero) = (&design.factor, design.sensitivity.filled(0.0));
    let one = Double::new(zero.filled(1.0));
    let orthogonal = factor.lower.unit_inverse(factor.size(), &one);
    let mut variances: Terms<_> = filled(&zero, factor.size());
    let mut in_user_x: Terms<_> = filled(&one, factor.size());
    for (row, reciprocal) in factor.reciprocals.iter().enumerate() {
        in_user_x[..=row].fill(Double::new(zero));
        design.basis.combine(orthogonal.row(row), &mut in_user_x);
        for (variance, entry) in variances.iter_mut().zip(&in_user_x[..=row]) {
            *variance = (entry.high * entry.high).fma(reciprocal.high, *variance);
        }
    }
    for variance in &mut variances {
        *variance = variance.sqrt();
    }
    variances
}
