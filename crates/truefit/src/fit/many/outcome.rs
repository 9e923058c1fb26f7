//! From a solution in each lane to its figures, and to the doubts that keep a lane from counting.
//!
//! A doubt is a NaN. The tests are those by which a single fit [accepts](crate::certify::acceptance)
//! an attempt.

use fearless_simd::prelude::*;

use super::batch::{LaneRows, Record, step};
use super::retry;
use super::table::{Figures, Goal};
use crate::basis::Basis;
use crate::certify::acceptance::{self, VARIANCE_TOLERANCE, unless_moderate};
use crate::certify::bound::Bounded;
use crate::certify::rounding::{NEGLIGIBLE_BITS, Quanta};
use crate::certify::{Constrained, Projection};
use crate::data::Weighting;
use crate::error::Result;
use crate::fit::polyfit::{Evaluation, ROUNDOFF, Trial};
use crate::numeric::{Double, Exponent, Lanes, Terms, Vector, filled, power_of_two};
use crate::sums::frame::Axis;
use crate::sums::{Frame, span};

/// An error in R² that counts as none.
const NEGLIGIBLE_R_SQUARED: f64 = 1e-24;

/// The projection of series that share x, and their coordinates in it.
type Shared<'a, V> = (&'a Projection, &'a [Double<V>]);

/// A framed solution in each lane.
pub(super) struct Outcome<'a, S: Simd, V: Lanes = Vector<S>> {
    pub(super) rows: &'a LaneRows<'a, S>,
    pub(super) weighting: Weighting,
    /// Of x, y and the weight column.
    pub(super) ranges: [[V; 2]; 3],
    pub(super) frame: Frame<V>,
    /// Of the rows that count.
    pub(super) count: V,
    pub(super) total_weight: V,
    pub(super) estimate: &'a Bounded<Double<V>>,
    /// The standard error of each coefficient, if a row of weight 1 has variance 1.
    pub(super) spreads: &'a [V],
    /// A bound on that of the curve, anywhere in the range of x.
    pub(super) sensitivity: V,
    /// A bound on what the curve's terms have lost to rounding.
    pub(super) curve_rounding: V,
    /// A bound on the error of what the terms after the constant explain.
    pub(super) explained_error: V,
    pub(super) shared: Option<Shared<'a, V>>,
    /// With constraints or a ridge, which have one attempt and an RSS that cannot be measured.
    pub(super) constrained: Option<&'a Constrained<V>>,
}

impl<S: Simd> Outcome<'_, S> {
    /// Records the figures, with any further `doubts` about them.
    #[inline(always)]
    pub(super) fn record(&self, figures: Figures, doubts: Vector<S>, record: &mut Record) {
        let mut coefficients: Terms<_> = filled(&doubts.filled(f64::NAN), figures.terms);
        let Bounded { coefficients: values, coefficient_errors: errors, .. } = self.estimate;
        let unrounded = self.round(values, errors, &mut coefficients);
        let wanting = doubts
            .if_equal(doubts, unrounded, doubts.filled(0.0))
            .0
            .is_nan()
            .to_bitmask()
            .count_ones();
        // One miss among noisy series is chance, and that series is soon fitted alone.
        match self.shared {
            Some((projection, _)) if wanting > 1 => {
                self.refine(projection, figures, coefficients, doubts, record)
            }
            None if wanting > 0
                && self.constrained.is_none()
                && retry::pays(wanting, self.rows.len(), figures.terms) =>
            {
                let (values, errors) =
                    retry::solve(self.rows, &self.frame, self.weighting, figures.terms);
                let unrounded = self.round(&values, &errors, &mut coefficients);
                self.finish(figures, coefficients, unrounded, doubts, record);
            }
            _ => self.finish(figures, coefficients, unrounded, doubts, record),
        }
    }

    #[inline(never)]
    fn refine(
        &self,
        projection: &Projection,
        figures: Figures,
        mut coefficients: Terms<Vector<S>>,
        doubts: Vector<S>,
        record: &mut Record,
    ) {
        step!(self.rows, {
            let (rows, mut estimate) = (self.rows, self.estimate.clone());
            let (scale, origin) = (self.frame.y.scale(), self.frame.y.origin());
            projection.refine(
                &mut estimate,
                #[inline(always)]
                |row| rows.y(row).fma(scale, origin),
                origin,
            );
            let unrounded =
                self.round(&estimate.coefficients, &estimate.coefficient_errors, &mut coefficients);
            Outcome { estimate: &estimate, ..*self }.finish(
                figures,
                coefficients,
                unrounded,
                doubts,
                record,
            );
        });
    }

    /// Records the `coefficients`, of which some may be `unrounded`, and all else.
    #[inline(never)]
    fn finish(
        &self,
        figures: Figures,
        mut coefficients: Terms<Vector<S>>,
        unrounded: Vector<S>,
        doubts: Vector<S>,
        record: &mut Record,
    ) {
        step!(self.rows, {
            let (rows, zero, mut doubts) = (self.rows, doubts.filled(0.0), doubts + unrounded);
            if figures.goal == Goal::Everything {
                doubts = self.describe(figures, doubts, record);
            }
            if figures.goal == Goal::Plain {
                let [x, y, _] = self.ranges;
                let evaluation =
                    Evaluation::new(&coefficients, [x, y], &self.frame, self.total_weight);
                let open = evaluation
                    .unless_lost_in(self.estimate.minimum.high - self.estimate.minimum_error);
                let open = doubts.if_equal(doubts, open, zero);
                let adjusted = if open.any_nan() {
                    self.choose(&evaluation, &mut coefficients, open)
                } else {
                    zero
                };
                rows.store(adjusted, &mut record.adjusted);
                doubts = adjusted.fma(zero, doubts);
            }
            for (&coefficient, figure) in coefficients.iter().zip(&mut record.figures) {
                rows.store(coefficient, figure);
            }
            rows.store(self.count, &mut record.rows);
            rows.store(doubts, &mut record.doubts);
        });
    }

    /// Writes the coefficients that the framed ones and their errors settle, and returns the doubts.
    #[inline(never)]
    fn round(
        &self,
        values: &[Double<Vector<S>>],
        errors: &[Vector<S>],
        out: &mut [Vector<S>],
    ) -> Vector<S> {
        step!(self.rows, {
            let (quanta, zero) = (Quanta::of(self.ranges, self.weighting), self.count.filled(0.0));
            let mut doubts = zero;
            for (power, out) in out.iter_mut().enumerate() {
                *out = acceptance::coefficient(
                    (values[power], errors[power]),
                    &quanta,
                    &self.frame,
                    power,
                )
                .or_else(*out);
                doubts = out.fma(zero, doubts);
            }
            doubts
        })
    }

    #[inline(never)]
    fn choose(
        &self,
        evaluation: &Evaluation<Vector<S>>,
        coefficients: &mut Terms<Vector<S>>,
        open: Vector<S>,
    ) -> Vector<S> {
        step!(self.rows, {
            evaluation
                .choose(coefficients, open, &mut &*self)
                .expect("lanes read no rows that can fail")
        })
    }

    /// Records the statistics and the curve, and adds the doubts about them.
    #[inline(always)]
    fn describe(&self, figures: Figures, mut doubts: Vector<S>, record: &mut Record) -> Vector<S> {
        let (Self { frame, estimate, .. }, zero) = (self, doubts.filled(0.0));
        let (freedom, explained) = match self.constrained {
            Some(solved) => (solved.freedom, solved.explained),
            None => (self.count - zero.filled(figures.terms as f64), estimate.explained()),
        };
        let mut rss = self.rss(freedom, doubts);
        if figures.terms > 1 {
            // R² may be tiny.
            let allowed = explained.abs() * zero.filled(VARIANCE_TOLERANCE)
                + rss * zero.filled(NEGLIGIBLE_R_SQUARED);
            rss = allowed.if_less(self.explained_error, zero.filled(f64::NAN), rss);
        }
        let (variance, root_exponent) = (rss / freedom, frame.squares_exponent().halved());
        let deviation = variance.sqrt();
        let (noise, noise_exponent) = match self.weighting {
            Weighting::Sigma => (zero.filled(1.0), -root_exponent),
            _ => (deviation, zero),
        };
        let mut put = {
            #[inline(always)]
            |figure: usize, value| self.rows.store(value, &mut record.figures[figure])
        };
        let odd = frame.squares_exponent() - root_exponent.multiple(2);
        put(figures.rss(), rss.times_two_to(frame.squares_exponent()));
        put(figures.residual_sd(), variance.fma(odd, variance).sqrt().times_two_to(root_exponent));
        put(figures.r_squared(), explained / (explained + rss));
        put(figures.centre(), frame.x.centre);
        let mut untabulated = self.curve_rounding.unless_less(zero.filled(ROUNDOFF));
        let (basis, x_scale) = (self.basis(), frame.x.scale());
        if let Some(figure) = figures.stretch() {
            put(figure, x_scale * zero.filled(basis.stretch()));
            untabulated = untabulated + unless_moderate(x_scale, 800);
        }
        for (power, &term) in estimate.unknowns.iter().enumerate() {
            let exponent = frame.coefficient_exponent(power);
            put(
                figures.std_error(power),
                (self.spreads[power] * noise).times_two_to(exponent + noise_exponent),
            );
            let mut term = Double::sum(without_noise(term.high), without_noise(term.low));
            if power == 0 {
                term = term - Double::new(frame.y.origin());
            }
            let unit = Vector::two_to(if basis.is_powers() { exponent } else { frame.y.exponent });
            let unit = term.high.if_equal(zero, zero.filled(1.0), unit);
            untabulated = untabulated + unless_moderate(unit, 800);
            put(figures.curve_term(power), term.high * unit);
            put(figures.curve_term(power) + 1, term.low * unit);
        }
        // The curve must be right to the rounding of y, or else of its own standard error.
        let allowed = (zero.filled(1.0) / self.sensitivity).larger(deviation.or_else(zero));
        doubts = rss.fma(zero, doubts)
            + estimate.curve_error.unless_less(allowed * zero.filled(ROUNDOFF));
        if doubts.if_equal(doubts, untabulated, zero).any_nan() {
            doubts = self.keep_curves(figures, untabulated, doubts, record);
        }
        doubts
    }

    #[inline(always)]
    fn basis(&self) -> Basis {
        self.shared.map_or(Basis::Powers, |(projection, ..)| projection.basis)
    }

    /// Records each curve that is `untabulated` on its own, or else adds that to the `doubts`.
    #[inline(never)]
    fn keep_curves(
        &self,
        figures: Figures,
        untabulated: Vector<S>,
        mut doubts: Vector<S>,
        record: &mut Record,
    ) -> Vector<S> {
        for lane in (0..Vector::<S>::LEN).filter(|&lane| untabulated.0[lane].is_nan()) {
            let own = |value: &Double<Vector<S>>| Double {
                high: value.high.0[lane],
                low: value.low.0[lane],
            };
            let shared = self.shared.filter(|_| doubts.0[lane] == 0.0);
            let curve = shared.and_then(|(projection, coordinates)| {
                let y = Axis::for_y(self.ranges[1].map(|end| end.0[lane]));
                projection.long_curve(
                    &Vec::from_iter(coordinates.iter().map(own)),
                    &Frame { y, ..projection.frame },
                )
            });
            if curve.is_none() {
                doubts.0[lane] = f64::NAN;
            }
            let place = self.rows.first() + lane;
            record.figures[figures.curve_term(0)][place] = f64::NAN;
            record.curves[place] = curve;
        }
        doubts
    }

    /// The RSS where it is certain. Lanes that have `doubts` are not worth measuring it for.
    #[inline(always)]
    fn rss(&self, freedom: Vector<S>, doubts: Vector<S>) -> Vector<S> {
        let (Self { frame, estimate, weighting, .. }, zero) = (self, doubts.filled(0.0));
        let mut least_weight = zero.filled(1.0);
        if *weighting != Weighting::Equal {
            let lightest =
                [zero, zero, self.ranges[2][usize::from(*weighting == Weighting::Sigma)]];
            least_weight = frame
                .framing(*weighting)
                .point(lightest, *weighting, false)
                .full_weight(*weighting)
                .high;
        }
        let y_span = span(self.ranges[1]) * frame.y.scale();
        // A range that overflows must not make everything negligible.
        let negligible = acceptance::negligible_rss(y_span, least_weight, freedom) + y_span * zero;
        let rss = acceptance::rss(estimate.minimum.high, estimate.minimum_error, negligible);
        if self.constrained.is_some() || !doubts.if_equal(doubts, rss, zero).any_nan() {
            return rss;
        }
        let [measured, error] = self.measure_rss();
        rss.or_else(acceptance::rss(measured, error, negligible))
    }

    /// The RSS from the residuals themselves, and a bound on its error.
    #[inline(never)]
    fn measure_rss(&self) -> [Vector<S>; 2] {
        step!(self.rows, {
            let (Self { rows, weighting, .. }, terms) = (self, &self.estimate.unknowns[..]);
            let (framing, basis) = (self.frame.framing(*weighting), self.basis());
            let mut total = Double::new(self.count.filled(0.0));
            for row in 0..rows.len() {
                let point = framing.point(rows.get(row, *weighting), *weighting, true);
                let [value] = basis.eval(
                    terms.len(),
                    #[inline(always)]
                    |k| terms[k],
                    [point.u],
                );
                let (residual, weight) =
                    (value.taken_from(point.v), point.full_weight(*weighting).high);
                total = total.loose_sum(Double::new(weight * residual * residual));
            }
            let (rss, root_weight) = (total.value(), self.total_weight.sqrt());
            let noise =
                basis.evaluation_error(terms, self.frame.x.radius, f64::INFINITY) * root_weight;
            let distance = self.curve_rounding.fma(root_weight, self.estimate.curve_error);
            [rss, acceptance::measured_rss_error(rss, 8.0 * f64::EPSILON, noise, distance)]
        })
    }
}

impl<S: Simd> Trial<Vector<S>> for &Outcome<'_, S> {
    #[inline(always)]
    fn spreads(&self) -> Terms<Vector<S>> {
        self.spreads.into()
    }

    #[inline(always)]
    fn optimum(&mut self, floor: Vector<S>) -> Result<Vector<S>> {
        let settled = {
            #[inline(always)]
            |[rss, error]: [Vector<S>; 2]| {
                rss + error.unless_less((rss + floor) * floor.filled(1e-6))
            }
        };
        let rss = settled([self.estimate.minimum.high, self.estimate.minimum_error]);
        Ok(if rss.any_nan() { rss.or_else(settled(self.measure_rss())) } else { rss })
    }

    #[inline(never)]
    fn measure(&mut self, candidates: &[Terms<Vector<S>>]) -> Result<Terms<Vector<S>>> {
        /// Rows that are evaluated side by side.
        const CHAINS: usize = 4;
        let Outcome { rows, weighting, frame, .. } = **self;
        Ok(step!(rows, {
            let (framing, zero) = (frame.framing(weighting), frame.y.radius.filled(0.0));
            let mut totals: Terms<_> = filled(&zero, candidates.len());
            for first in (0..rows.len()).step_by(CHAINS) {
                let [mut x, mut y, mut weights] = [[zero; CHAINS]; 3];
                for chain in 0..CHAINS.min(rows.len() - first) {
                    let row = rows.get(first + chain, weighting);
                    weights[chain] =
                        framing.point(row, weighting, true).full_weight(weighting).high;
                    x[chain] = zero.if_less(weights[chain], row[0], zero);
                    y[chain] = zero.if_less(weights[chain], row[1] * framing.y_scale, zero);
                }
                for (total, coefficients) in totals.iter_mut().zip(candidates) {
                    let mut values = [zero; CHAINS];
                    for &coefficient in coefficients.iter().rev() {
                        for chain in 0..CHAINS {
                            values[chain] = values[chain] * x[chain] + coefficient;
                        }
                    }
                    for chain in 0..CHAINS {
                        let residual = y[chain] - values[chain] * framing.y_scale;
                        *total = (weights[chain] * residual).fma(residual, *total);
                    }
                }
            }
            totals
        }))
    }

    #[inline(always)]
    fn damped(&self) -> Option<Vec<Terms<Vector<S>>>> {
        let (projection, coordinates) = self.shared?;
        Some(projection.damping().solve(coordinates, &self.frame))
    }
}

/// A framed term without the digits that are only rounding error, so that simple curves are exact.
#[inline(always)]
fn without_noise<V: Lanes>(part: V) -> V {
    const BITS: i32 = NEGLIGIBLE_BITS + 14;
    (part * part.filled(power_of_two(BITS))).round_even() * part.filled(power_of_two(-BITS))
}
