//! Fitting one series in each SIMD lane.
//!
//! The steps are those of a single fit's first attempt, and so are the sums, the solver, the error
//! bound and the rounding: scan, frame, sum, factor, solve, round, and measure the residuals if
//! subtraction has lost their sum. A lane is accepted only if every step is certain. Series that
//! share x and weights and have no gaps share the factor too.

use fearless_simd::prelude::*;

use super::cross::Powers;
use super::evaluate::compensated_horner;
use super::frames::{Axis, WeightScale, ceiling, unless_less, unless_moderate};
use super::table::{Figures, Goal};
use crate::arithmetic::simd::level;
use crate::arithmetic::{Double, Lanes, Terms, UNIT_SQUARED, Vector, power_of_two};
use crate::column::Weighting;
use crate::fit::{HARMLESS, ROUNDOFF};
use crate::solve::bound::{Design, Estimate};
use crate::solve::double::VARIANCE_TOLERANCE;
use crate::solve::rounding::{NEGLIGIBLE_BITS, round_if_certain};
use crate::sums::frame::Framing;
use crate::sums::kernel::Plan;
use crate::sums::{Moments, Ranges};

/// The series in a batch, which is a whole number of vectors on every instruction set.
pub(super) const WIDTH: usize = 8;

/// Above this degree double-double sums seldom certify.
const HIGHEST_DEGREE: usize = 14;

/// Series side by side, a row at a time, with NaN past their ends.
#[derive(Clone, Copy)]
pub(super) struct Batch<'a> {
    pub(super) x: &'a [[f64; WIDTH]],
    pub(super) y: &'a [[f64; WIDTH]],
    /// Empty when the weights are equal.
    pub(super) weights: &'a [[f64; WIDTH]],
}

/// What the lanes found for a batch.
pub(super) struct Record {
    pub(super) figures: Vec<[f64; WIDTH]>,
    /// The number of rows that count, or NaN if one is invalid.
    pub(super) rows: [f64; WIDTH],
    /// 0 for a series whose figures are proved, and NaN for any other.
    pub(super) doubts: [f64; WIDTH],
}

/// A fitter of batches, on some instruction set.
pub(super) trait BatchFitter: Send {
    /// Promises that every later batch has the x and weights of this one, whose y is finite.
    fn share(&mut self, batch: Batch);
    fn fit(&self, batch: Batch, record: &mut Record);
}

/// The fitter for this CPU, unless fitting each series alone would be as quick.
pub(super) fn batch_fitter(figures: Figures, weighting: Weighting) -> Option<Box<dyn BatchFitter>> {
    if figures.terms > HIGHEST_DEGREE + 1 {
        return None;
    }
    // Baseline x86-64 emulates each fused multiply-add, which takes all the time and much code.
    #[cfg(target_arch = "x86_64")]
    return match level().as_avx512() {
        Some(simd) => Some(LaneFitter::boxed(simd, figures, weighting)),
        None => Some(LaneFitter::boxed(level().as_avx2()?, figures, weighting)),
    };
    #[cfg(not(target_arch = "x86_64"))]
    fearless_simd::dispatch!(level(), simd => Some(LaneFitter::boxed(simd, figures, weighting)))
}

/// As many of a batch's series as fill a vector.
pub(super) struct Rows<'a, S> {
    simd: S,
    pub(super) batch: Batch<'a>,
    first: usize,
}

impl<S: Simd> Rows<'_, S> {
    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.batch.y.len()
    }

    /// `first`, in a form that shows the compiler that it is in bounds.
    #[inline(always)]
    fn first(&self) -> usize {
        self.first.min(WIDTH - Vector::<S>::LEN)
    }

    #[inline(always)]
    pub(super) fn lanes_of(&self, row: &[f64; WIDTH]) -> Vector<S> {
        Vector::load(self.simd, &row[self.first()..])
    }

    #[inline(always)]
    fn store(&self, value: Vector<S>, row: &mut [f64; WIDTH]) {
        value.store(&mut row[self.first()..]);
    }

    /// x, y and the weight column.
    #[inline(always)]
    pub(super) fn get(&self, row: usize, weighting: Weighting) -> [Vector<S>; 3] {
        let weight = match weighting {
            Weighting::Equal => Vector::splat(self.simd, 1.0),
            Weighting::Root => self.lanes_of(&self.batch.weights[row]).abs(),
            _ => self.lanes_of(&self.batch.weights[row]),
        };
        let x = self.lanes_of(&self.batch.x[row]);
        [x, self.lanes_of(&self.batch.y[row]), weight]
    }

    #[inline(always)]
    fn scan(&self, weighting: Weighting) -> Ranges<Vector<S>> {
        let mut ranges = Ranges::new(Vector::splat(self.simd, 0.0));
        for row in 0..self.len() {
            ranges.take_if_present(self.get(row, weighting), weighting);
        }
        ranges
    }

    /// The range of y, unless some lane has a gap or an infinity.
    #[inline(always)]
    fn whole_y_range(&self) -> Option<[Vector<S>; 2]> {
        let (first, last) = (self.batch.y.first()?, self.batch.y.last()?);
        let [mut low, mut high] = [self.lanes_of(first); 2];
        let mut total = self.lanes_of(last);
        (low, high) = (low.smaller(total), high.larger(total));
        for [a, b] in self.batch.y.as_chunks().0 {
            let (a, b) = (self.lanes_of(a), self.lanes_of(b));
            (low, high) = (low.smaller(a.smaller(b)), high.larger(a.larger(b)));
            total = total + (a + b);
        }
        total.0.is_finite().all_true().then_some([low, high])
    }
}

/// All that follows from x and the weights.
struct Basis<V: Lanes> {
    x: Axis<V>,
    weights: WeightScale<V>,
    rows: V,
    total_weight: V,
    design: Design<Double<V>>,
    /// The standard error of each framed coefficient, if a row of framed weight 1 has variance 1.
    deviations: Terms<V>,
}

struct LaneFitter<S: Simd> {
    simd: S,
    figures: Figures,
    weighting: Weighting,
    shared: Option<(Basis<Vector<S>>, Powers)>,
}

/// Compiles a step once for its instruction set, however many callers it has.
macro_rules! step {
    ($fitter:expr, $work:expr) => {
        $fitter.simd.vectorize(
            #[inline(always)]
            || $work,
        )
    };
}

impl<S: Simd> BatchFitter for LaneFitter<S> {
    fn share(&mut self, batch: Batch) {
        let rows = self.rows(batch, 0);
        let ranges = self.scan(&rows);
        self.shared = step!(self, {
            if (ranges.rows + ranges.poison).0[0] != rows.len() as f64 {
                return None;
            }
            let (x, y, weights) = self.frames(&ranges);
            let framing = framing(&x, &y, &weights);
            let moments = self.sum(&rows, &framing, [x.radius, y.radius], ranges.rows);
            let basis = self.factor(&moments, x, weights, ranges.rows, rows.len());
            let powers = Powers::new(&rows, &framing, self.weighting, self.figures.terms);
            Some((basis, powers))
        });
    }

    fn fit(&self, batch: Batch, record: &mut Record) {
        for first in (0..WIDTH).step_by(Vector::<S>::LEN) {
            step!(self, self.fit_vector(&self.rows(batch, first), record));
        }
    }
}

impl<S: Simd> LaneFitter<S> {
    fn boxed(simd: S, figures: Figures, weighting: Weighting) -> Box<dyn BatchFitter> {
        Box::new(Self {
            simd,
            figures,
            weighting,
            shared: None,
        })
    }

    #[inline(always)]
    fn rows<'a>(&self, batch: Batch<'a>, first: usize) -> Rows<'a, S> {
        Rows {
            simd: self.simd,
            batch,
            first,
        }
    }

    #[inline(always)]
    fn fit_vector(&self, rows: &Rows<S>, record: &mut Record) {
        if let Some((basis, powers)) = &self.shared
            && let Some(range) = rows.whole_y_range()
        {
            let y = Axis::for_y(range);
            let (cross, squares) = powers.sums(rows, basis.x.radius, &y);
            rows.store(basis.rows, &mut record.rows);
            return self.conclude(rows, basis, &y, &cross, &squares, record);
        }
        let ranges = self.scan(rows);
        let count = ranges.rows + ranges.poison;
        rows.store(count, &mut record.rows);
        if !count.0.simd_ge(self.figures.terms as f64).any_true() {
            return rows.store(count.filled(f64::NAN), &mut record.doubts);
        }
        let (x, y, weights) = self.frames(&ranges);
        let framing = framing(&x, &y, &weights);
        let moments = self.sum(rows, &framing, [x.radius, y.radius], count);
        let basis = self.factor(&moments, x, weights, count, rows.len());
        self.conclude(rows, &basis, &y, &moments.cross, &moments.squares, record);
    }

    #[inline(never)]
    fn scan(&self, rows: &Rows<S>) -> Ranges<Vector<S>> {
        step!(
            self,
            match self.weighting {
                Weighting::Equal => rows.scan(Weighting::Equal),
                weighting => rows.scan(weighting),
            }
        )
    }

    #[inline(always)]
    fn frames<V: Lanes>(&self, ranges: &Ranges<V>) -> (Axis<V>, Axis<V>, WeightScale<V>) {
        let weights = WeightScale::new(ranges.weights, self.weighting);
        (Axis::for_x(ranges.x), Axis::for_y(ranges.y), weights)
    }

    #[inline(never)]
    fn sum(
        &self,
        rows: &Rows<S>,
        framing: &Framing<Vector<S>>,
        radii: [Vector<S>; 2],
        count: Vector<S>,
    ) -> Moments<Double<Vector<S>>> {
        let plan = Plan::new(self.figures.terms - 1, rows.len());
        if self.weighting != Weighting::Equal {
            return step!(
                self,
                run::<S, true>(&plan, rows, framing, radii, self.weighting)
            );
        }
        step!(self, {
            let mut moments = run::<S, false>(&plan, rows, framing, radii, Weighting::Equal);
            moments.powers[0] = Double::new(count);
            moments
        })
    }

    #[inline(never)]
    fn factor(
        &self,
        moments: &Moments<Double<Vector<S>>>,
        x: Axis<Vector<S>>,
        weights: WeightScale<Vector<S>>,
        rows: Vector<S>,
        length: usize,
    ) -> Basis<Vector<S>> {
        step!(self, {
            let terms = self.figures.terms;
            // A gap adds nothing to a sum, but every run is flushed, so the length is what counts.
            let error = Plan::new(terms - 1, length).error_per_row() * length as f64;
            let origin = Double::new(x.origin);
            let design = Design::of_powers(
                &moments.powers,
                terms,
                &origin,
                x.radius,
                rows.filled(error),
            )
            .expect("lanes mark a bad pivot with NaN");
            Basis {
                x,
                weights,
                rows,
                total_weight: moments.powers[0].high,
                deviations: match self.figures.goal {
                    Goal::Everything => deviations(&design),
                    Goal::Plain => Terms::new(),
                },
                design,
            }
        })
    }

    /// Solves, rounds and records.
    #[inline(never)]
    fn conclude(
        &self,
        rows: &Rows<S>,
        basis: &Basis<Vector<S>>,
        y: &Axis<Vector<S>>,
        cross: &[Double<Vector<S>>],
        squares: &Double<Vector<S>>,
        record: &mut Record,
    ) {
        step!(self, {
            let offset = [Double::new(-y.origin)];
            let estimate = basis.design.solve(cross, squares, y.radius, &offset);
            let mut doubts = round_coefficients(rows, basis, y, &estimate, record);
            doubts = doubts
                + match self.figures.goal {
                    Goal::Everything => self.describe(rows, basis, y, &estimate, doubts, record),
                    Goal::Plain => unless_plain(basis, y, &estimate),
                };
            rows.store(doubts, &mut record.doubts);
        });
    }

    /// Records the statistics and the curve, and returns the doubts about them.
    #[inline(always)]
    fn describe(
        &self,
        rows: &Rows<S>,
        basis: &Basis<Vector<S>>,
        y: &Axis<Vector<S>>,
        estimate: &Estimate<Double<Vector<S>>>,
        doubts: Vector<S>,
        record: &mut Record,
    ) -> Vector<S> {
        let (figures, zero, nan) = (self.figures, doubts.filled(0.0), doubts.filled(f64::NAN));
        let freedom = basis.rows - zero.filled(figures.terms as f64);
        let least = y.span * y.scale * zero.filled(power_of_two(-NEGLIGIBLE_BITS));
        let negligible = least * least * basis.weights.least * freedom;
        let negligible = freedom.if_equal(zero, zero.filled(f64::INFINITY), negligible);
        let mut rss = settled(estimate.minimum.high, estimate.minimum_error, negligible);
        if doubts.if_equal(doubts, rss, zero).0.is_nan().any_true() {
            let [measured, error] = self.measure_rss(rows, basis, y, estimate);
            rss = rss.if_equal(rss, rss, settled(measured, error, negligible));
        }
        let mut explained = zero;
        for gain in &estimate.gains[1..] {
            explained = explained + gain.high;
        }
        let deviation = (rss / freedom).sqrt();
        let noise = match self.weighting {
            Weighting::Sigma => y.scale / basis.weights.column,
            _ => deviation,
        };
        let mut put = {
            #[inline(always)]
            |figure: usize, value| rows.store(value, &mut record.figures[figure])
        };
        put(figures.rss(), rss * (y.unit * y.unit * basis.weights.unit));
        put(
            figures.residual_sd(),
            deviation * (y.unit * basis.weights.unit.sqrt()),
        );
        put(figures.r_squared(), explained / (explained + rss));
        put(figures.centre(), -basis.x.origin * basis.x.unit);
        let mut unit = y.unit;
        for (power, &term) in estimate.unknowns.iter().enumerate() {
            put(
                figures.std_error(power),
                basis.deviations[power] * noise * unit,
            );
            let mut term = Double::sum(without_noise(term.high), without_noise(term.low));
            if power == 0 {
                term = term - Double::new(y.origin);
            }
            put(figures.curve_term(power), term.high * unit);
            put(figures.curve_term(power) + 1, term.low * unit);
            unit = unit * basis.x.scale;
        }
        rss.if_equal(rss, zero, nan)
    }

    /// The RSS from the residuals themselves, and a bound on its error.
    #[inline(always)]
    fn measure_rss(
        &self,
        rows: &Rows<S>,
        basis: &Basis<Vector<S>>,
        y: &Axis<Vector<S>>,
        estimate: &Estimate<Double<Vector<S>>>,
    ) -> [Vector<S>; 2] {
        let (terms, zero) = (&estimate.unknowns[..], y.unit.filled(0.0));
        let framing = framing(&basis.x, y, &basis.weights);
        let mut total = Double::new(zero);
        for row in 0..rows.len() {
            let point = framing.point(rows.get(row, self.weighting), self.weighting, true);
            let value = compensated_horner(
                terms.len(),
                #[inline(always)]
                |power| terms[power],
                point.u,
            );
            let residual = value.loose_sum(Double::new(-point.v)).value();
            let weight = point.full_weight(self.weighting).high;
            total = total.loose_sum(Double::new(weight * residual * residual));
        }
        let mut noise = zero;
        for (k, term) in terms.iter().enumerate().rev() {
            let growth = zero.filled((4 * k * k + 14 * k + 10) as f64 * UNIT_SQUARED);
            noise = noise.fma(basis.x.radius, growth * term.high.abs());
        }
        let (rss, noise) = (total.value(), noise * basis.total_weight.sqrt());
        // The computed curve's RSS exceeds the least by the square of its distance from the best.
        let error = rss * zero.filled(8.0 * f64::EPSILON)
            + noise * (rss.sqrt() * zero.filled(2.0) + noise)
            + estimate.curve_error * estimate.curve_error;
        [rss, error]
    }
}

#[inline(always)]
fn framing<V: Lanes>(x: &Axis<V>, y: &Axis<V>, weights: &WeightScale<V>) -> Framing<V> {
    Framing {
        x_scale: x.scale,
        x_origin: x.origin,
        y_scale: y.scale,
        y_origin: y.origin,
        weight_scales: [weights.column, x.scale.filled(1.0)],
    }
}

#[inline(always)]
fn run<S: Simd, const WEIGHTED: bool>(
    plan: &Plan,
    rows: &Rows<S>,
    framing: &Framing<Vector<S>>,
    radii: [Vector<S>; 2],
    weighting: Weighting,
) -> Moments<Double<Vector<S>>> {
    plan.run::<_, _, WEIGHTED>(
        radii,
        weighting,
        #[inline(always)]
        |row| framing.point(rows.get(row, weighting), weighting, true),
        #[inline(always)]
        |total, _| total,
    )
}

/// The roots of the diagonal of the inverse normal matrix, in the user's x, at full precision.
#[inline(always)]
fn deviations<V: Lanes>(design: &Design<Double<V>>) -> Terms<V> {
    let (factor, zero) = (&design.factor, design.sensitivity.filled(0.0));
    let one = Double::new(zero.filled(1.0));
    let orthogonal = factor.lower.unit_inverse(factor.size(), &one);
    let mut variances = Terms::from_elem(zero, factor.size());
    let mut in_user_x = Terms::from_elem(one, factor.size());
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

/// Records the coefficients, and returns the doubts about them and about the variances.
#[inline(always)]
fn round_coefficients<S: Simd>(
    rows: &Rows<S>,
    basis: &Basis<Vector<S>>,
    y: &Axis<Vector<S>>,
    estimate: &Estimate<Double<Vector<S>>>,
    record: &mut Record,
) -> Vector<S> {
    let (x, zero) = (&basis.x, y.unit.filled(0.0));
    let mut doubts = unless_less(basis.design.distortion(), zero.filled(VARIANCE_TOLERANCE))
        + unless_moderate(x.unit, 300)
        + unless_moderate(y.unit, 200)
        + unless_moderate(basis.weights.unit, 300)
        + basis.rows * zero;
    let mut quantum = y.span.binade()
        * y.scale
        * zero.filled(power_of_two(-NEGLIGIBLE_BITS))
        * basis.weights.spread;
    let (step, mut unit) = (x.unit / ceiling(x.reach), y.unit);
    let framed = estimate
        .coefficients
        .iter()
        .zip(&estimate.coefficient_errors);
    for ((&value, &error), figure) in framed.zip(&mut record.figures) {
        let rounded = round_if_certain(value, error, quantum);
        let coefficient = rounded * unit;
        rows.store(coefficient, figure);
        doubts = doubts
            + unless_moderate(quantum, 900)
            + unless_moderate(unit, 800)
            + rounded.if_equal(zero, zero, unless_moderate(coefficient.abs(), 1000));
        (quantum, unit) = (quantum * step, unit * x.scale);
    }
    doubts
}

/// 0 if a framed RSS is negligible, itself if it is certain, and otherwise NaN.
#[inline(always)]
fn settled<V: Lanes>(rss: V, error: V, negligible: V) -> V {
    let (zero, tolerance) = (rss.filled(0.0), rss * rss.filled(VARIANCE_TOLERANCE));
    let certain = rss + unless_less(error, tolerance) + unless_moderate(rss, 300);
    (rss + error.if_less(tolerance, zero, error)).if_less(negligible, zero, certain)
}

/// A framed term without the digits that are only rounding error, so that simple curves are exact.
#[inline(always)]
fn without_noise<V: Lanes>(part: V) -> V {
    const BITS: i32 = NEGLIGIBLE_BITS + 14;
    (part * part.filled(power_of_two(BITS))).round_even() * part.filled(power_of_two(-BITS))
}

/// 0 where [`polyfit`](crate::polyfit) is sure to keep the exact coefficients without measuring
/// them: the errors of Horner's rule are lost in the residuals, or are at the level of y's rounding.
#[inline(always)]
fn unless_plain<V: Lanes>(basis: &Basis<V>, y: &Axis<V>, estimate: &Estimate<Double<V>>) -> V {
    /// Keeps each test inside the one that a single fit makes from other roundings.
    const MARGIN: f64 = 0.99;
    let (reach, zero) = (basis.x.reach * basis.x.scale, y.unit.filled(0.0));
    let (mut noise, mut condition) = (zero, zero);
    for (term, &spread) in estimate
        .coefficients
        .iter()
        .zip(&basis.design.spreads)
        .rev()
    {
        noise = noise.fma(reach, term.high.abs() * zero.filled(ROUNDOFF / MARGIN));
        condition = condition.fma(reach, spread);
    }
    let tolerated = (condition * basis.total_weight.sqrt()).if_less(
        zero.filled(MARGIN / HARMLESS),
        zero.filled(HARMLESS / 8.0),
        zero.filled(4.0 * ROUNDOFF),
    );
    let rss = estimate.minimum.high - estimate.minimum_error;
    let lost = unless_less(noise * noise * basis.total_weight, rss * zero.filled(1e-6));
    (y.reach * y.scale * tolerated).if_less(noise, lost, zero)
}
