//! Fitting one series in each SIMD lane.
//!
//! The steps are those of a single fit's first attempt, and so are the sums, the solver, the error
//! bound and the rounding: scan, frame, sum, factor, solve, round, and measure the residuals if
//! subtraction has lost their sum. A lane is accepted only if every step is certain, after a
//! [`retry`] if need be. Series that share x and weights and have no gaps share the factor too.

use std::cell::RefCell;

use fearless_simd::prelude::*;

use super::batch::{Batch, Record, Rows, WIDTH};
use super::cross::Powers;
use super::frames::{Axis, WeightScale};
use super::retry;
use super::table::{Figures, Goal};
use super::verdict::{round_coefficients, unless_plain, unless_sound};
use crate::certify::bound::Design;
use crate::data::Weighting;
use crate::numeric::simd::level;
use crate::numeric::{Double, Lanes, Terms, Vector, filled};
use crate::sums::frame::Framing;
use crate::sums::kernel::Plan;
use crate::sums::{Moments, Ranges};

/// Above this degree double-double sums seldom certify.
const HIGHEST_DEGREE: usize = 14;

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

/// All that follows from x and the weights.
pub(super) struct Basis<V: Lanes> {
    pub(super) x: Axis<V>,
    pub(super) weights: WeightScale<V>,
    pub(super) rows: V,
    pub(super) total_weight: V,
    pub(super) design: Design<Double<V>>,
    /// The standard error of each framed coefficient, if a row of framed weight 1 has variance 1.
    pub(super) deviations: Terms<V>,
    /// Made when a second attempt first needs it.
    second: RefCell<Option<Box<retry::Basis<V>>>>,
}

pub(super) struct LaneFitter<S: Simd> {
    simd: S,
    pub(super) figures: Figures,
    pub(super) weighting: Weighting,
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
        let rows = Rows::new(self.simd, batch, 0);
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
            step!(self, self.fit_vector(&Rows::new(self.simd, batch, first), record));
        }
    }
}

impl<S: Simd> LaneFitter<S> {
    fn boxed(simd: S, figures: Figures, weighting: Weighting) -> Box<dyn BatchFitter> {
        Box::new(Self { simd, figures, weighting, shared: None })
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
            return step!(self, run::<S, true>(&plan, rows, framing, radii, self.weighting));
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
            let design =
                Design::of_powers(&moments.powers, terms, &origin, x.radius, rows.filled(error))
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
                second: RefCell::new(None),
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
            let mut doubts = unless_sound(basis, y);
            doubts = doubts
                + match self.figures.goal {
                    Goal::Everything => self.describe(rows, basis, y, &estimate, doubts, record),
                    Goal::Plain => unless_plain(basis, y, &estimate),
                };
            let first = (&estimate.coefficients[..], &estimate.coefficient_errors[..]);
            let mut unrounded = round_coefficients(rows, basis, y, first, record);
            let wanting = doubts.if_equal(doubts, unrounded, doubts.filled(0.0)).0.is_nan();
            if wanting.to_bitmask().count_ones() as usize * retry::ROWS_PER_SERIES > rows.len() {
                unrounded = self.retry(rows, basis, y, record);
            }
            rows.store(doubts + unrounded, &mut record.doubts);
        });
    }

    /// Records the coefficients from a second attempt, and returns the doubts about them.
    #[inline(never)]
    fn retry(
        &self,
        rows: &Rows<S>,
        basis: &Basis<Vector<S>>,
        y: &Axis<Vector<S>>,
        record: &mut Record,
    ) -> Vector<S> {
        step!(self, {
            let (framing, weighting) = (framing(&basis.x, y, &basis.weights), self.weighting);
            let mut kept = basis.second.borrow_mut();
            let second = match &*kept {
                Some(second) => second,
                None => {
                    let (radius, terms) = (basis.x.radius, self.figures.terms);
                    kept.insert(Box::new(retry::Basis::new(
                        rows, &framing, radius, weighting, terms,
                    )))
                }
            };
            let (values, errors) = second.solve(rows, &framing, y.radius, weighting);
            round_coefficients(rows, basis, y, (&values, &errors), record)
        })
    }
}

#[inline(always)]
pub(super) fn framing<V: Lanes>(x: &Axis<V>, y: &Axis<V>, weights: &WeightScale<V>) -> Framing<V> {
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
