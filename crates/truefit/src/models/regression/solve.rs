//! A regression on the certified solver.
//!
//! The basis is the constant and the framed predictors, and each one's size in the error bound is
//! its norm. Double-double sums are tried first, then exact ones at doubling precision, and last
//! fractions. The rule of rounding is a polynomial's, with each predictor as the x of a line.
//!
//! Data that was itself computed is seldom exactly collinear, so a column is given a blur: what
//! rounding could have done to it. The terms are collinear if some combination of them is within
//! that of its blurs, which is when `M - diag(blur²)` is not positive definite. The pivot at which
//! it fails names the column.

use crate::certify::bound::Design;
use crate::certify::double::VARIANCE_TOLERANCE;
use crate::certify::factor::{Factor, Staircase};
use crate::certify::rounding::{NEGLIGIBLE_BITS, Quanta, Rounding, round_if_certain};
use crate::data::Weighting;
use crate::error::{Error, Result};
use crate::numeric::simd::fused;
use crate::numeric::{
    Big, Double, Magnitude, Real, Rounded, Scaled, power_of_two, threads, times_power_of_two,
};
use crate::sums::Extent;
use crate::sums::frame::Axis;
use crate::sums::products::{Coverage, Products, RegressionPass};

/// The precision of the first solve from exact sums, and that from which fractions take over.
const FIRST_BITS: usize = 192;
const RATIONAL_BITS: usize = 1536;

const OUT_OF_RANGE: Error = Error::OutOfRange { name: "a coefficient" };

/// The rows that a first reading found, and the model to be fitted to them.
pub(super) struct Setting {
    pub(super) coverage: Coverage,
    pub(super) weighting: Weighting,
    /// The first column of the sums that is a term: 0 with an intercept, and 1 without.
    pub(super) first: usize,
}

/// A solution whose variances and sums of squares are certain.
#[derive(Clone, Debug)]
pub(super) struct Settled<T> {
    /// That of each term, and then that of y.
    pub(super) axes: Vec<Axis>,
    pub(super) weight_exponent: i32,
    pub(super) factor: Factor<T>,
    /// The coefficients of the framed terms.
    pub(super) unknowns: Vec<T>,
    pub(super) rss: Scaled,
    pub(super) explained: Scaled,
    pub(super) total_weight: Scaled,
}

/// Each coefficient of the user's own columns, scaled as the frame is, with a bound on its error.
type Unrounded<T> = Vec<(T, Scaled)>;

impl Setting {
    /// The solution and its rounded coefficients. `read` makes a reading for exact sums.
    pub(super) fn solve<E: From<Error>>(
        &self,
        first: Products<Double>,
        read: &mut dyn FnMut(Option<usize>) -> std::result::Result<RegressionPass, E>,
    ) -> std::result::Result<(Settled<Double>, Vec<f64>), E> {
        if let Some(found) = self.in_doubles(&first)? {
            return Ok(found);
        }
        let mut bits = FIRST_BITS;
        let mut exact = read(Some(bits))?.exact_products(&self.coverage)?;
        self.check_independent(&exact.with_precision(bits), 1.0)?;
        loop {
            threads::checkpoint()?;
            if let Some((solved, unrounded, _)) = self.attempt(&exact.with_precision(bits)) {
                let mut rounded = self.round_long(&exact.axes, &unrounded);
                if rounded.is_none() && bits >= RATIONAL_BITS {
                    if !exact.error.is_zero() {
                        exact = read(None)?.exact_products(&self.coverage)?;
                    }
                    rounded = Some(self.round_rationally(&exact)?);
                }
                if let Some(rounded) = rounded {
                    let values = rounded.iter().map(|it| it.coefficient(0).or(Err(OUT_OF_RANGE)));
                    return Ok((solved.in_doubles()?, values.collect::<Result<_>>()?));
                }
            }
            bits *= 2;
            if !exact.error.is_zero() {
                exact = read(Some(bits))?.exact_products(&self.coverage)?;
            }
        }
    }

    fn terms(&self) -> usize {
        self.coverage.ranges.len() + 1 - self.first
    }

    /// The outcome, if double-double sums settle it.
    fn in_doubles(
        &self,
        products: &Products<Double>,
    ) -> Result<Option<(Settled<Double>, Vec<f64>)>> {
        let Some((solved, unrounded, true)) = fused!(self.attempt(products)) else {
            // What is within half its blur by these sums is within all of it by exact ones.
            if 4.0 * products.error * self.terms() as f64 <= self.tolerance().powi(2) {
                self.check_independent(products, 0.5)?;
            }
            return Ok(None);
        };
        let round = |(term, (value, error)): (usize, &(Double, Scaled))| {
            let (exponent, quantum) = self.exponents(&products.axes, term);
            let quantum = Some(quantum - exponent).filter(|quantum| quantum.abs() <= 900)?;
            let rounded = round_if_certain(*value, error.value(), power_of_two(quantum));
            let value = times_power_of_two(rounded, exponent);
            (value.is_finite() && value.abs() > f64::MIN_POSITIVE || rounded == 0.0)
                .then_some(value)
        };
        let coefficients: Option<_> = unrounded.iter().enumerate().map(round).collect();
        Ok(coefficients.map(|coefficients| (solved, coefficients)))
    }

    /// Solves, unless the variances or the RSS would be uncertain. The last result is whether the
    /// terms are clearly independent.
    #[inline(always)]
    fn attempt<T: Rounded<Size: Into<Scaled>>>(
        &self,
        products: &Products<T>,
    ) -> Option<(Settled<T>, Unrounded<T>, bool)> {
        let Products { axes, weight_exponent, sums, norms, error } = products;
        let (first, terms, y) = (self.first, self.terms(), axes.len() - 1);
        let one = sums.get(0, 0).constant(1.0);
        let factor = Factor::new(
            terms,
            #[inline(always)]
            |row, column| sums.get(first + row, first + column).clone(),
        )?;
        // With norms as the sizes, the total weight is already in them.
        let sizes = norms[first..y].iter().copied().collect();
        let design = Design::new(factor, basis(&axes[first..y], &one), terms, sizes, &one, *error);
        let distortion: Scaled = design.distortion().into();
        (0.0..=VARIANCE_TOLERANCE).contains(&distortion.value()).then_some(())?;
        let cross = Vec::from_iter((first..y).map(|column| sums.get(y, column).clone()));
        let found =
            design.solve(&cross, sums.get(y, y), norms[y], &[one.constant(-axes[y].origin())]);

        let unframed =
            |squares: Scaled| squares.times_power_of_two(2 * axes[y].exponent + weight_exponent);
        let gains = found.gains[1 - first..]
            .iter()
            .fold(Scaled::ZERO, |sum, gain| sum + gain.size().into());
        let (least, slack) =
            (unframed(found.minimum.size().into()), unframed(found.minimum_error.into()));
        let rss = self.settled_rss(least, slack)?;
        let blurred = design
            .spreads
            .iter()
            .zip(self.blurs(products))
            .map(|(&spread, blur)| (spread * blur).into());
        let is_clear =
            blurred.fold(Scaled::ZERO, |sum, share: Scaled| sum + share * share).value() <= 0.25;
        let errors = found.coefficient_errors.iter().map(|&error| error.into());
        let solved = Settled {
            axes: axes[first..].to_vec(),
            weight_exponent: *weight_exponent,
            factor: design.factor,
            unknowns: found.unknowns.to_vec(),
            rss,
            explained: unframed(gains),
            total_weight: sums.get(0, 0).size().into().times_power_of_two(*weight_exponent),
        };
        Some((solved, found.coefficients.iter().cloned().zip(errors).collect(), is_clear))
    }

    /// The RSS if its `error` leaves it certain, and zero if it is negligible.
    fn settled_rss(&self, rss: Scaled, error: Scaled) -> Option<Scaled> {
        let extent = &self.coverage.extent;
        let freedom = (extent.rows - self.terms() as u64) as f64;
        let deviation = extent.y_scale().times_power_of_two(-NEGLIGIBLE_BITS);
        let negligible = deviation * deviation * extent.least_weight(self.weighting) * freedom;
        let is_certain = error <= rss * VARIANCE_TOLERANCE;
        if freedom == 0.0 || rss + if is_certain { Scaled::ZERO } else { error } < negligible {
            return Some(Scaled::ZERO);
        }
        is_certain.then_some(rss)
    }

    /// The blur of a column that lies about zero, relative to its norm. It is empirical. Like
    /// NumPy's it grows with the rows, but only up to a point, since more do not blur these sums.
    fn tolerance(&self) -> f64 {
        f64::EPSILON * (16 * self.terms() as u64).max(self.coverage.extent.rows.min(4096)) as f64
    }

    /// The blur of each term. A centred column still carries the rounding of its own values.
    #[inline(always)]
    fn blurs<T: Rounded>(&self, products: &Products<T>) -> impl Iterator<Item = T::Size> {
        let norm = |column| products.sums.get(column, column).size().absolute().root();
        (self.first..products.axes.len() - 1).map(move |column| {
            let offset = products.axes[column].origin().abs() * f64::EPSILON;
            norm(column) * products.error.like(self.tolerance())
                + norm(0) * products.error.like(offset)
        })
    }

    /// Fails if the terms are collinear within this `share` of their blurs.
    #[cold]
    fn check_independent<T: Rounded<Size: Into<Scaled>>>(
        &self,
        products: &Products<T>,
        share: f64,
    ) -> Result<()> {
        let blurs = Vec::from_iter(self.blurs(products).map(|blur| (blur.into() * share).value()));
        let entry = |row: usize, column: usize| {
            let sum = products.sums.get(self.first + row, self.first + column);
            let blur = sum.constant(if row == column { blurs[row] } else { 0.0 });
            sum.minus_product(&blur, &blur)
        };
        let is_positive = |reciprocal: &T| {
            let (mantissa, _) = reciprocal.size().into().into();
            (1.0..2.0).contains(&mantissa)
        };
        let is_definite = |&terms: &usize| {
            Factor::new(terms, entry)
                .is_some_and(|factor| factor.reciprocals.iter().all(is_positive))
        };
        if is_definite(&self.terms()) {
            return Ok(());
        }
        let sound = Vec::from_iter(1..self.terms()).partition_point(is_definite);
        Err(Error::Collinear { column: (sound + self.first).saturating_sub(1) })
    }

    /// The power of two that takes the coefficient of a `term` out of the frame, and its quantum's.
    fn exponents(&self, axes: &[Axis], term: usize) -> (i32, i32) {
        let (column, mut extent): (_, Extent) = (self.first + term, self.coverage.extent);
        extent.x =
            column.checked_sub(1).map_or([1.0; 2], |predictor| self.coverage.ranges[predictor]);
        let quantum = Quanta::of(&extent, self.weighting).exponent(1);
        (axes[axes.len() - 1].exponent - axes[column].exponent, quantum)
    }

    fn round_long(&self, axes: &[Axis], unrounded: &Unrounded<Big>) -> Option<Vec<Rounding>> {
        let round = |(term, (value, error)): (usize, &(Big, Scaled))| {
            let (exponent, quantum) = self.exponents(axes, term);
            let (value, error) =
                (value.times_power_of_two(exponent), error.times_power_of_two(exponent));
            Rounding::is_certain(&value, error, quantum).then(|| Rounding::of(&value, quantum))
        };
        unrounded.iter().enumerate().map(round).collect()
    }

    /// For a coefficient that lies exactly on a breakpoint of the rule.
    #[cold]
    fn round_rationally(
        &self,
        Products { axes, sums, .. }: &Products<Big>,
    ) -> Result<Vec<Rounding>> {
        let (first, y) = (self.first, axes.len() - 1);
        let entry = |row: usize, column: usize| sums.get(first + row, first + column).to_rational();
        let mut unknowns = Vec::from_iter((0..self.terms()).map(|term| entry(y - first, term)));
        Factor::new(self.terms(), entry).ok_or(Error::Singular)?.solve(&mut unknowns);
        let one = unknowns[0].constant(1.0);
        let mut coefficients = vec![one.constant(0.0); self.terms()];
        coefficients[0] = one.constant(-axes[y].origin());
        basis(&axes[first..y], &one).combine(&unknowns, &mut coefficients);
        let round = |(term, value): (usize, &dashu_ratio::RBig)| {
            let (exponent, quantum) = self.exponents(axes, term);
            Rounding::of_fraction(value.numerator(), value.denominator(), exponent, quantum)
        };
        Ok(coefficients.iter().enumerate().map(round).collect())
    }
}

/// Each framed term in the user's own, scaled. Without an intercept every origin is zero.
#[inline(always)]
fn basis<T: Real>(axes: &[Axis], one: &T) -> Staircase<T> {
    let mut rows = Staircase::filled(1, axes.len(), &one.constant(0.0));
    for (term, axis) in axes.iter().enumerate() {
        rows.set(term, 0, one.constant(axis.origin()));
        rows.set(term, term, one.clone());
    }
    rows
}

impl Settled<Big> {
    /// Terms that are not collinear lose no digit that matters to a factor rounded so.
    fn in_doubles(self) -> Result<Settled<Double>> {
        let Self { axes, weight_exponent, factor, unknowns, rss, explained, total_weight } = self;
        let rounded = |value: &Big| value.to_double().unwrap_or(Double::new(f64::NAN));
        let reciprocals = factor.reciprocals.iter().map(rounded).collect();
        let factor = Factor { lower: factor.lower.convert(rounded), reciprocals };
        let unknowns = Vec::from_iter(unknowns.iter().map(rounded));
        if factor.reciprocals.iter().chain(&unknowns).any(|value| value.high.is_nan()) {
            return Err(Error::OutOfRange { name: "the ratio of the weights" });
        }
        Ok(Settled { axes, weight_exponent, factor, unknowns, rss, explained, total_weight })
    }
}
