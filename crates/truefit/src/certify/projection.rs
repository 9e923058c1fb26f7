//! Fitting series that share their x and weights, by one matrix product each.
//!
//! Polynomials q that are orthonormal on the rows are [found once](super::orthonormalise). A series v
//! then has the coordinates `c[j] = Σw·q[j]·v`, and its curve is `Σ c[j]·q[j]`. That is well conditioned
//! whatever the degree, spacing and weights, and costs five operations for each term and row.
//!
//! Let the true Gram matrix of the q be I + Δ, let their tabulated values be off by η in the weighted
//! Frobenius norm, and let each sum err by σ·‖v‖. The exact coordinates are `inv(I + Δ)·b`, and b
//! differs from c by at most `(η + σ·sqrt(terms))·‖v‖`. So the curve's error has a weighted norm within
//!
//! ```text
//! E = (‖Δ‖ + η + σ·sqrt(terms))·‖v‖
//! ```
//!
//! but for a margin. By Cauchy–Schwarz a coefficient errs by at most E times its spread, the norm of
//! what the q have of it, and `‖v‖² - ‖c‖²` misses the least RSS by under `3·E·‖v‖`.

use std::sync::OnceLock;

use dashu_base::Sign;

use super::bound::{Bounded, MARGIN};
use super::damping::Damping;
use super::solution::Solution;
use crate::basis::Basis;
use crate::curve::Centred;
use crate::numeric::{Big, Double, Lanes, OffsetSum, Real, Staircase, Terms, filled, power_of_two};
use crate::sums::{Extent, Frame};

/// The sums that advance together, which is as many as keep the arithmetic units busy.
pub(super) const GROUP: usize = 4;

/// The terms that join a sum between two carries.
pub(super) const RUN: usize = 32;

/// All that a fit needs of x and the weights.
pub(crate) struct Projection {
    /// Of x and the weights, as is `extent`.
    pub(crate) frame: Frame,
    pub(crate) extent: Extent,
    /// The rows that count.
    pub(crate) rows: Vec<usize>,
    /// The framed x of each of those.
    pub(super) u: Vec<Double>,
    /// The framed weight of each, or nothing if they are equal.
    pub(super) weights: Vec<Double>,
    pub(crate) total_weight: f64,
    /// `w·q[j]` in each row, for a group of j at a time.
    pub(super) table: Vec<Vec<[Double; GROUP]>>,
    /// E for a series of norm 1.
    pub(crate) error: f64,
    /// The q in the user's x, scaled as the frame is.
    pub(super) in_x: Conversion,
    /// For each coefficient, a bound on the norm of the errors of those.
    pub(super) mapping_errors: Vec<f64>,
    /// The q in `basis`.
    pub(super) in_basis: Conversion,
    pub(crate) basis: Basis,
    /// The q in powers of u with all their digits, if they needed long numbers.
    pub(super) long: Vec<Vec<Big>>,
    /// Of a series of zeros.
    pub(super) solution: Solution,
    pub(super) damping: OnceLock<Damping>,
    pub(super) precise: OnceLock<Precise>,
}

/// Three limbs, each at most 2^-50 of the one before.
pub(super) type Triple = [f64; 3];

/// The terms of a projection's basis, to 149 bits of their sizes.
pub(super) struct Precise {
    /// Row after row.
    pub(super) values: Vec<Triple>,
    /// In the user's x.
    pub(super) in_x: Staircase<Triple>,
}

/// From coordinates to other terms.
pub(super) struct Conversion {
    rows: Staircase<Double>,
    /// The norm of each column.
    spreads: Vec<f64>,
}

impl Conversion {
    pub(super) fn new(rows: Staircase<Double>, terms: usize) -> Self {
        let squares = |k: usize| (k..terms).map(|row| rows.row(row)[k].high.powi(2)).sum::<f64>();
        Self { spreads: (0..terms).map(|k| squares(k).sqrt()).collect(), rows }
    }

    /// The error of each result, relative to its spread times the `norm` of [`Conversion::apply`].
    #[inline(always)]
    fn rounding(&self) -> f64 {
        2.01 * OffsetSum::error(self.spreads.len() + 1, usize::MAX)
    }

    #[inline(always)]
    fn apply<V: Lanes>(&self, coordinates: &[Double<V>], norm: V) -> Terms<Double<V>> {
        let mut terms: Terms<_> = filled(&coordinates[0], coordinates.len());
        for (k, term) in terms.iter_mut().enumerate() {
            let offset = norm * norm.filled(2.001 * self.spreads[k]);
            let mut sum = OffsetSum::new(offset);
            for (row, &coordinate) in coordinates.iter().enumerate().skip(k) {
                sum.add_double_product(self.rows.row(row)[k].spread(norm), coordinate);
            }
            *term = sum.value(offset);
        }
        terms
    }
}

/// A series in each lane, projected.
pub(crate) struct Projected<V: Lanes> {
    pub(crate) coordinates: Terms<Double<V>>,
    /// Its unknowns are the terms of the projection's basis.
    pub(crate) estimate: Bounded<Double<V>>,
    /// A bound on what those lose to rounding, anywhere in the range of x.
    pub(crate) curve_rounding: V,
}

impl Projection {
    /// The root of each diagonal entry of the inverse normal matrix, for the framed coefficients.
    #[inline(always)]
    pub(crate) fn spreads(&self) -> &[f64] {
        &self.in_x.spreads
    }

    /// For the series whose exact coefficients cannot carry their curve.
    pub(crate) fn damping(&self) -> &Damping {
        self.damping.get_or_init(|| self.solution.damping())
    }

    /// The most by which a curve of weighted norm 1 can stray anywhere in the range of x.
    #[inline(always)]
    pub(crate) fn sensitivity(&self) -> f64 {
        let step = self.basis.size(1, self.frame.x.radius);
        self.in_basis.spreads.iter().rev().fold(0.0, |sum, spread| sum * step + spread)
    }

    /// Fits the framed series `v(row)`, which `radius` bounds and in which y = 0 is at `origin`.
    #[inline(always)]
    pub(crate) fn solve<V: Lanes>(
        &self,
        v: impl Fn(usize) -> V,
        radius: V,
        origin: V,
    ) -> Projected<V> {
        let (zero, terms) = (radius.filled(0.0), self.spreads().len());
        let mut squared_norm = radius * radius * zero.filled(self.total_weight);
        if !self.weights.is_empty() {
            // Weights can leave the norm far below that, but it must stay clear of underflow.
            squared_norm = squared_norm * zero.filled(power_of_two(-400));
            for (&row, weight) in self.rows.iter().zip(&self.weights) {
                squared_norm = (v(row) * zero.filled(weight.high)).fma(v(row), squared_norm);
            }
        }
        let norm = squared_norm.sqrt() * zero.filled(MARGIN);
        let offsets = [norm * zero.filled(2.001), norm * norm * zero.filled(2.001)];
        let mut coordinates: Terms<_> = filled(&Double::new(zero), terms);
        let mut squares = OffsetSum::new(offsets[1]);
        for (index, (table, out)) in
            self.table.iter().zip(coordinates.chunks_mut(GROUP)).enumerate()
        {
            let squares = (index == 0).then_some(&mut squares);
            if out.len() > 2 {
                self.sum_group::<V, GROUP>(table, &v, offsets[0], squares, out);
            } else {
                self.sum_group::<V, 2>(table, &v, offsets[0], squares, out);
            }
        }
        let (mut minimum, mut gains) = (squares.value(offsets[1]), coordinates.clone());
        for gain in &mut gains {
            *gain = *gain * *gain;
            minimum = minimum - *gain;
        }
        let mut coefficients = self.in_x.apply(&coordinates, norm);
        coefficients[0] = coefficients[0] - Double::new(origin);
        let mut coefficient_errors: Terms<V> = filled(&zero, terms);
        for (k, error) in coefficient_errors.iter_mut().enumerate() {
            let own = (self.error + self.in_x.rounding()) * self.spreads()[k];
            *error = norm * zero.filled(own + self.mapping_errors[k]);
        }
        coefficient_errors[0] =
            origin.abs().fma(zero.filled(self.in_x.rounding()), coefficient_errors[0]);
        let curve_error = norm * zero.filled(self.error);
        let estimate = Bounded {
            unknowns: self.in_basis.apply(&coordinates, norm),
            gains,
            coefficients,
            coefficient_errors,
            minimum,
            minimum_error: curve_error * norm * zero.filled(5.0),
            curve_error,
            size: norm,
        };
        let curve_rounding = norm * zero.filled(self.in_basis.rounding() * self.sensitivity());
        Projected { coordinates, estimate, curve_rounding }
    }

    /// Writes the first N coordinates of a group, and adds up the `squares` on the way.
    #[inline(always)]
    fn sum_group<V: Lanes, const N: usize>(
        &self,
        table: &[[Double; GROUP]],
        v: &impl Fn(usize) -> V,
        offset: V,
        squares: Option<&mut OffsetSum<V>>,
        out: &mut [Double<V>],
    ) {
        let mut sums = [OffsetSum::new(offset); N];
        let (has_squares, mut own) = (squares.is_some(), *squares.as_deref().unwrap_or(&sums[0]));
        for (run, (rows, table)) in self.rows.chunks(RUN).zip(table.chunks(RUN)).enumerate() {
            for (index, (&row, entries)) in rows.iter().zip(table).enumerate() {
                let v = v(row);
                for (sum, entry) in sums.iter_mut().zip(entries) {
                    sum.add_multiple(entry.spread(v), v);
                }
                if has_squares {
                    match self.weights.get(run * RUN + index) {
                        None => own.add_product(v, v),
                        Some(weight) => own.add_multiple(weight.spread(v).loose_multiple(v), v),
                    }
                }
            }
            for sum in &mut sums {
                sum.carry();
            }
            own.carry();
        }
        if let Some(squares) = squares {
            *squares = own;
        }
        for (out, sum) in out.iter_mut().zip(sums) {
            *out = sum.value(offset);
        }
    }

    /// The curve of one series whose terms cancel too far for double-doubles, given its `frame`.
    pub(crate) fn long_curve(&self, coordinates: &[Double], frame: &Frame) -> Option<Centred> {
        let mut terms = vec![Big::default(); self.long.last()?.len()];
        let weights = Vec::from_iter(coordinates.iter().map(|&coordinate| Big::from(coordinate)));
        Big::add_rows(&mut terms, Sign::Positive, &weights, |row| &self.long[row]);
        // In a batch of high degree the shortest form is the one that has just failed.
        Some(super::solution::long_curve(frame, terms, self.basis.is_powers()))
    }
}
