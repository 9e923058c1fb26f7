//! A model with constraints or a ridge, solved for a series in each lane.
//!
//! A single fit carries its model to its frame in long numbers. Here the model is rounded to
//! double-doubles once, and each lane carries it to its own frame. That shift of origin can cancel,
//! so a curve's size in the [bound](super::bound) is `Σ |a[k]|·max|x|^k`, which covers every number on
//! the way. A shift of t terms errs by at most t + 1 roundings of that size, and an entry of the
//! normal matrix holds two shifted curves, so twice that joins the error of the sums.

use super::acceptance::{VARIANCE_TOLERANCE, unless_moderate};
use super::bound::{Bounded, Design, solver_rounding};
use super::factor::Factor;
use super::model::Model;
use crate::data::Weighting;
use crate::numeric::{Double, Exponent, Lanes, Real, Rounded, Staircase, Terms, filled};
use crate::statistics::Baseline;
use crate::sums::{Frame, Moments};

/// The range of the numbers of a framed model, as for a single fit in double-doubles.
const MODERATE_BITS: i32 = 150;

/// A model in the user's x and y.
pub(crate) struct Constraints {
    terms: usize,
    /// The coefficients of each curve of the basis in turn, and then of the offset.
    curves: Vec<Double>,
    ridge: f64,
    is_centred: bool,
}

/// A framed solution in each lane.
pub(crate) struct Constrained<V: Lanes> {
    /// Its `unknowns` are the curve's coefficients of u, and its `minimum` is the RSS.
    pub(crate) estimate: Bounded<Double<V>>,
    /// The standard error of each coefficient, if a row of weight 1 has variance 1.
    pub(crate) spreads: Terms<V>,
    pub(crate) sensitivity: V,
    /// A bound on the error of the curve anywhere in the range of x.
    pub(crate) curve_error: V,
    pub(crate) freedom: V,
    /// The baseline's sum of squares less the RSS.
    pub(crate) explained: V,
    /// NaN where the variances are not certain, and otherwise 0.
    pub(crate) doubts: V,
}

impl Constraints {
    /// `None` if nothing is left to fit, or the model's numbers are too large or small.
    pub(crate) fn new(model: &Model) -> Option<Self> {
        let own_units = Frame::of([[-1.0, 1.0]; 3], Weighting::Equal);
        let unpenalised = Model { ridge: 0.0, ..model.clone() };
        let framed = unpenalised.framed(&own_units).in_doubles()?;
        let curves = framed.basis.iter().chain([&framed.offset]).flat_map(|curve| &curve.in_x);
        (model.unknowns() > 0).then(|| Self {
            terms: model.degree + 1,
            curves: curves.copied().collect(),
            ridge: model.ridge,
            is_centred: matches!(model.baseline(), Baseline::Mean | Baseline::Unnested),
        })
    }

    fn unknowns(&self) -> usize {
        self.curves.len() / self.terms - 1
    }

    /// The fewest rows that can determine a curve.
    pub(crate) fn fewest_rows(&self) -> usize {
        if self.ridge == 0.0 { self.unknowns() } else { 1 }
    }

    /// Solves from the `moments` of `count` rows, which have this `error`.
    #[inline(always)]
    pub(crate) fn solve<V: Lanes>(
        &self,
        moments: &Moments<Double<V>>,
        frame: &Frame<V>,
        count: V,
        error: V,
    ) -> Constrained<V> {
        let (terms, size, zero) = (self.terms, self.unknowns(), count.filled(0.0));
        let (nothing, weight) = (Double::new(zero), &moments.powers[0]);
        let (x_origin, y_origin) = (frame.x.origin(), frame.y.origin());
        let mut doubts = zero;

        let mut in_x = vec![nothing; self.curves.len()];
        for (index, term) in self.curves.iter().enumerate().filter(|(_, term)| term.high != 0.0) {
            let unit = V::two_to(-frame.coefficient_exponent(index % terms));
            in_x[index] =
                Double { high: unit * zero.filled(term.high), low: unit * zero.filled(term.low) };
            doubts = doubts + unless_moderate(in_x[index].high.abs(), MODERATE_BITS);
        }
        let mut penalties: Terms<_> = filled(&nothing, if self.ridge == 0.0 { 0 } else { terms });
        for (power, penalty) in penalties.iter_mut().enumerate().skip(1) {
            let exponent = frame.coefficient_exponent(power).multiple(2) - frame.squares_exponent();
            *penalty = Double::new(zero.filled(self.ridge).times_two_to(exponent));
            doubts = doubts + unless_moderate(penalty.high, MODERATE_BITS);
        }
        let rounding = solver_rounding(weight, terms);
        let error = error + weight.roundoff() * zero.filled(2.0 * (terms + 2) as f64) * weight.high;
        // The penalty's entries carry rounding errors alone, which this share of a size accounts for.
        let share = rounding / (error + rounding * weight.high);
        let (mut in_u, mut sizes): (_, Terms<V>) = (in_x.clone(), filled(&zero, size + 1));
        let (reach, shift) = (x_origin.abs() + frame.x.radius, Double::new(-x_origin));
        for (curve, size) in in_u.chunks_mut(terms).zip(&mut sizes) {
            for term in curve.iter().rev() {
                *size = size.fma(reach, term.high.abs());
            }
            *size = *size + (penalty(&penalties, curve, curve, nothing).high * share).sqrt();
            doubts = doubts + size.unless_less(zero.filled(1e60));
            for done in 1..terms {
                for k in (done..terms).rev() {
                    curve[k - 1] = curve[k - 1].plus_product(&curve[k], &shift);
                }
            }
        }
        in_u[size * terms] = in_u[size * terms] + Double::new(y_origin);
        let y_reach = sizes.pop().unwrap_or(zero) + y_origin.abs() + frame.y.radius;

        // The last row of each of these is the offset's.
        let mut gram = Staircase::filled(1, size + 1, &nothing);
        let (mut matrix, mut basis) =
            (gram.clone(), Staircase::filled(terms + 1 - size, size, &nothing));
        let (mut image, mut cross): (Terms<_>, Terms<_>) =
            (filled(&nothing, terms), filled(&nothing, size + 1));
        for (row, (own_u, own_x)) in in_u.chunks(terms).zip(in_x.chunks(terms)).enumerate() {
            for (power, entry) in image.iter_mut().enumerate() {
                *entry = dot(own_u, &moments.powers[power..], nothing);
            }
            for column in 0..=row {
                let entry = dot(&image, &in_u[column * terms..], nothing);
                gram.set(row, column, entry);
                matrix.set(
                    row,
                    column,
                    entry + penalty(&penalties, own_x, &in_x[column * terms..], nothing),
                );
            }
            cross[row] = dot(own_u, &moments.cross, nothing);
            let length = if row < size { terms + 1 - size + row } else { 0 };
            for (power, &entry) in own_x[..length].iter().enumerate() {
                basis.set(row, power, entry);
            }
        }
        let squares = moments.squares - cross[size] - cross[size] + matrix.row(size)[size];
        for (cross, &offset) in cross.iter_mut().zip(matrix.row(size)) {
            *cross = *cross - offset;
        }
        let factor = Factor::new(
            size,
            #[inline(always)]
            |row, column| matrix.row(row)[column],
        );
        let factor = factor.expect("lanes mark a bad pivot with NaN");
        let design = Design::new(factor, basis, terms, sizes, weight, error);
        let mut estimate = design.solve(&cross[..size], &squares, y_reach, &in_x[size * terms..]);
        let curve_error = design.worst_error(&estimate);
        let mut curve = Terms::from(&in_u[size * terms..]);
        for (member, unknown) in in_u.chunks(terms).zip(&estimate.unknowns) {
            for (sum, term) in curve.iter_mut().zip(member) {
                *sum = sum.plus_product(term, unknown);
            }
        }
        estimate.unknowns = curve;

        // With M the whole matrix and G the data's part, the covariance is `inv(M)·G·inv(M)`.
        let (mut spreads, mut least): (Terms<V>, _) = (filled(&zero, terms), zero.filled(1.0));
        let (mut solved, mut parameters): (Terms<_>, _) = (filled(&nothing, size), nothing);
        for (power, spread) in spreads.iter_mut().enumerate() {
            for (row, entry) in solved.iter_mut().enumerate() {
                *entry = in_x[row * terms + power];
            }
            design.factor.solve(&mut solved);
            let mut variance = nothing;
            for (row, entry) in solved.iter().enumerate() {
                let before = dot(&solved[..row], gram.row(row), nothing);
                let across = (before + before).plus_product(&gram.row(row)[row], entry);
                variance = variance.plus_product(entry, &across);
            }
            *spread = variance.high.sqrt();
            let shrinkage = *spread / design.spreads[power];
            least = (shrinkage * shrinkage).if_less(least, shrinkage * shrinkage, least);
            doubts = spread.fma(zero, doubts);
        }
        let mut freedom = count - zero.filled(size as f64);
        let mut tolerance = zero.filled(VARIANCE_TOLERANCE);
        if !penalties.is_empty() {
            for index in 0..size {
                for (row, entry) in solved.iter_mut().enumerate() {
                    *entry = gram.row(row.max(index))[row.min(index)];
                }
                design.factor.solve(&mut solved);
                parameters = parameters + solved[index];
            }
            freedom = (Double::new(count) - parameters).high;
            // As in a single fit, what the ridge shrinks must be that much more certain.
            tolerance =
                tolerance * least.smaller(freedom / zero.filled(terms as f64)) * zero.filled(0.25);
            let paid = penalty(&penalties, &estimate.coefficients, &estimate.coefficients, nothing);
            let distance = estimate.curve_error;
            estimate.minimum = estimate.minimum - paid;
            estimate.minimum_error = estimate.minimum_error
                + distance * (paid.high.sqrt() * zero.filled(2.0) + distance);
        }
        let (sum, level) = (moments.cross[0], Double::new(-y_origin));
        let total = match self.is_centred {
            true => moments.squares.minus_product(&sum, &(sum * weight.reciprocal())),
            false => moments.squares.plus_product(&level, &(sum + sum + level * *weight)),
        };
        // R² comes from the RSS and what is explained, whose sum must not cancel.
        doubts = doubts + estimate.minimum.high.unless_less(total.high * zero.filled(1e3));
        doubts = doubts + design.distortion().unless_less(tolerance) + zero.unless_less(freedom);
        let (explained, sensitivity) = ((total - estimate.minimum).high, design.sensitivity);
        Constrained { estimate, spreads, sensitivity, curve_error, freedom, explained, doubts }
    }
}

/// `sum` and the inner product over the length of the shorter.
#[inline(always)]
fn dot<V: Lanes>(a: &[Double<V>], b: &[Double<V>], mut sum: Double<V>) -> Double<V> {
    for (a, b) in a.iter().zip(b) {
        sum = sum.plus_product(a, b);
    }
    sum
}

/// The same with a weight for each term.
#[inline(always)]
fn penalty<V: Lanes>(
    weights: &[Double<V>],
    a: &[Double<V>],
    b: &[Double<V>],
    mut sum: Double<V>,
) -> Double<V> {
    for ((weight, a), b) in weights.iter().zip(a).zip(b) {
        sum = sum.plus_product(&(*a * *weight), b);
    }
    sum
}
