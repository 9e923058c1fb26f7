//! Fits that trade a little of the RSS for smaller terms, for [`polyfit`](crate::polyfit).
//!
//! With s the user's x scaled to 1, the objective is `‖y - Σ a[k]·s^k‖² + λ²·Σ a[k]²·‖s^k‖²`. In the
//! orthonormal polynomials of the rows the first part is `‖c - R·a‖²`, where c are the coordinates of
//! y and column k of R those of `s^k`. Modified Gram–Schmidt on R stacked over the penalty solves that
//! stably, and only c differs between series that share x.
//!
//! These are not the exact answer, so they carry no proof. R and c are rounded far below λ and far
//! above their own errors, so that the order of the rows almost never changes a bit.

use super::solution::{Detail, Long, Solution, Solved, with_solved};
use crate::numeric::simd::fused;
use crate::numeric::{Double, Exponent, Lanes, OffsetSum, Real, Terms, filled, power_of_two};
use crate::sums::{Frame, largest};

/// Each λ that is tried, in units of 2^-53. The choice is empirical.
const PENALTIES: [f64; 3] = [1.0, 4.0, 16.0];

pub(crate) struct Damping {
    /// The exponent of the power of two that x is divided by.
    step: i32,
    /// The coordinate of the constant 1.
    unit: Double,
    /// For each penalty.
    columns: [Vec<Orthogonalised>; 3],
}

/// A column, once it is orthogonal to those before it.
struct Orthogonalised {
    /// Entry k of R and of the penalty, in turn.
    entries: Vec<Double>,
    norm: f64,
    /// The reciprocal of its squared norm.
    reciprocal: Double,
    /// How much of each earlier column was taken from it.
    shares: Vec<Double>,
}

impl Solution {
    /// Of a plain polynomial.
    pub(crate) fn damping(&self) -> Damping {
        let step = largest(self.frame.x.range).max(f64::MIN_POSITIVE).ceiling_exponent();
        let powers = with_solved!(self, solved => solved.coordinates_of_powers(&self.frame, step));
        let columns =
            PENALTIES.map(|units| fused!(orthogonalised(&powers, units * f64::EPSILON / 2.0)));
        Damping { step, unit: powers[0][0], columns }
    }

    /// Of framed y, in the orthonormal polynomials of a plain fit.
    pub(crate) fn coordinates(&self) -> Vec<Double> {
        with_solved!(self, solved => solved.coordinates_of(&solved.estimate.unknowns, &solved.norms()))
    }
}

impl<T: Long> Solved<T> {
    #[inline(always)]
    fn norms(&self) -> Vec<T> {
        self.inverse_norms().iter().filter_map(Real::pivot_reciprocal).collect()
    }

    #[inline(always)]
    fn coordinates_of(&self, unknowns: &[T], norms: &[T]) -> Vec<Double> {
        let parts = self.design.factor.orthogonal_parts(unknowns);
        parts.iter().zip(norms).map(|(part, norm)| part.times(norm).to_pair()).collect()
    }

    #[inline(always)]
    fn coordinates_of_powers(&self, frame: &Frame, step: i32) -> Vec<Vec<Double>> {
        let (norms, like) = (self.norms(), &self.estimate.minimum);
        let (origin, scale) =
            (like.constant(frame.x.origin()), like.constant(power_of_two(frame.x.exponent - step)));
        let (mut power, mut columns) = (vec![like.constant(1.0)], Vec::new());
        while columns.len() < norms.len() {
            columns.push(self.coordinates_of(&power, &norms));
            let mut next = self.basis.times_u(&power);
            for (k, next) in next.iter_mut().enumerate() {
                let shifted =
                    power.get(k).map_or(next.clone(), |term| next.minus_product(term, &origin));
                *next = shifted.times(&scale);
            }
            power = next;
        }
        columns
    }
}

#[inline(always)]
fn orthogonalised(powers: &[Vec<Double>], penalty: f64) -> Vec<Orthogonalised> {
    let mut columns = Vec::new();
    for power in powers {
        let norm = power.iter().map(|entry| entry.high * entry.high).sum::<f64>().sqrt();
        let power = Vec::from_iter(power.iter().map(|&value| on_grid(value, norm, 64)));
        let (mut entries, offset) =
            stacked(&power, penalty * on_grid(Double::new(norm), norm, 7).high);
        let mut shares = vec![Double::default(); columns.len()];
        reduce(&columns, (&mut entries, offset), &mut shares);
        let entries = Vec::from_iter(entries.iter().map(|entry| entry.value(offset)));
        let squares = crate::numeric::dot(&entries, &entries);
        let (norm, reciprocal) = (squares.high.sqrt(), squares.reciprocal());
        columns.push(Orthogonalised { entries, norm, reciprocal, shares });
    }
    columns
}

/// Takes each of `columns` out of the `entries` in turn, and writes how much of each to `shares`.
///
/// No entry outgrows their first norm, so they are kept as sums on top of an `offset` of four times that.
#[inline(always)]
fn reduce<V: Lanes>(
    columns: &[Orthogonalised],
    (entries, offset): (&mut [OffsetSum<V>], V),
    shares: &mut [Double<V>],
) {
    for (column, share) in columns.iter().zip(shares) {
        let reach = offset * offset.filled(column.norm);
        let mut sum = OffsetSum::new(reach);
        for (own, entry) in column.entries.iter().zip(&*entries) {
            sum.add_double_product(own.spread(offset), entry.total(offset));
        }
        *share = sum.value(reach) * column.reciprocal.spread(offset);
        for (own, entry) in column.entries.iter().zip(&mut *entries) {
            entry.add_double_product(own.spread(offset), -*share);
        }
    }
}

/// The `coordinates` and then the `penalty`, as [`reduce`] takes them.
#[inline(always)]
fn stacked<V: Lanes>(coordinates: &[Double<V>], penalty: V) -> (Vec<OffsetSum<V>>, V) {
    let mut squares = penalty * penalty;
    for coordinate in coordinates {
        squares = coordinate.high.fma(coordinate.high, squares);
    }
    let offset = squares.sqrt() * squares.filled(4.0);
    let mut entries = vec![OffsetSum::new(offset); 2 * coordinates.len()];
    for (entry, &coordinate) in entries.iter_mut().step_by(2).zip(coordinates) {
        entry.add_double(coordinate);
    }
    entries[2 * coordinates.len() - 1].add(penalty);
    (entries, offset)
}

/// `value` to `bits` bits of `size`.
#[inline(always)]
fn on_grid<V: Lanes>(value: Double<V>, size: V, bits: i32) -> Double<V> {
    let grid = size.binade() * size.filled(power_of_two(-bits));
    let steps = value.scaled(size.filled(1.0) / grid);
    let high = steps.high.round_even();
    Double::sum(high, ((steps.high - high) + steps.low).round_even()).scaled(grid)
}

impl Damping {
    /// The coefficients for each penalty, given the `coordinates` of a series in its `frame`.
    #[inline(always)]
    pub(crate) fn solve<V: Lanes>(
        &self,
        coordinates: &[Double<V>],
        frame: &Frame<V>,
    ) -> Vec<Terms<V>> {
        let (like, terms) = (frame.y.radius, coordinates.len());
        let size = largest(frame.y.range) * frame.y.scale() * like.filled(self.unit.high);
        let mut unknowns = coordinates.to_vec();
        unknowns[0] = unknowns[0] - self.unit.spread(like).loose_multiple(frame.y.origin());
        for unknown in &mut unknowns {
            *unknown = on_grid(*unknown, size, 60);
        }
        let (start, offset) = stacked(&unknowns, like.filled(0.0));
        let (mut entries, mut candidates) = (start.clone(), Vec::with_capacity(PENALTIES.len()));
        for columns in &self.columns {
            entries.copy_from_slice(&start);
            reduce(columns, (&mut entries, offset), &mut unknowns);
            let coefficients = candidates.push_mut(filled(&like, terms));
            for (k, column) in columns.iter().enumerate().rev() {
                let unknown = unknowns[k];
                for (earlier, share) in unknowns.iter_mut().zip(&column.shares) {
                    *earlier = earlier.minus_product(&share.spread(like), &unknown);
                }
                let exponent = frame.y.exponent - like.whole(self.step).multiple(k as i32);
                coefficients[k] = unknown.value().times_two_to(exponent);
            }
        }
        candidates
    }
}
