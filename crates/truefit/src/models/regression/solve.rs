//! A regression on the certified solver.
//!
//! The basis is the constant and the framed predictors, and each one's size in the error bound is
//! its norm. Double-double sums are tried first, and then corrected from the residuals. Exact sums
//! follow at doubling precision, and last fractions. The rule of rounding is a polynomial's, with
//! each predictor as the x of a line.

use crate::certify::acceptance::{self, VARIANCE_TOLERANCE, negligible_rss};
use crate::certify::bound::Design;
use crate::certify::factor::Factor;
use crate::certify::rounding::{Quanta, Rounding};
use crate::data::Weighting;
use crate::error::{Error, Result};
use crate::numeric::double_matrix::DoubleMatrix;
use crate::numeric::simd::fused;
use crate::numeric::{Big, Double, Real, Rounded, Scaled, Staircase, Terms, UNIT_SQUARED, threads};
use crate::sums::frame::{Axis, Frame};
use crate::sums::products::{Coverage, Products, RegressionPass, Reread, ResidualProducts};

/// The precision of the first solve from exact sums, and that from which fractions take over.
const FIRST_BITS: usize = 192;
const RATIONAL_BITS: usize = 1536;

/// The rows that a first reading found, and the model to be fitted to them.
pub(super) struct Setting {
    pub(super) coverage: Coverage,
    pub(super) weighting: Weighting,
    /// The first column of the sums that is a term: 0 with an intercept, and 1 without.
    pub(super) first: usize,
}

/// A solution whose variances and sums of squares are certain.
#[derive(Clone, Debug)]
pub(super) struct Settled {
    /// That of each term, and then that of y.
    pub(super) axes: Vec<Axis>,
    pub(super) weight_exponent: i32,
    pub(super) factor: Factor<Double>,
    /// The coefficients of the framed terms.
    pub(super) unknowns: Vec<Double>,
    pub(super) rss: Scaled,
    pub(super) explained: Scaled,
    pub(super) total_weight: Scaled,
}

/// A solution in the frame whose variances are certain.
struct Unrounded<T: Rounded> {
    design: Design<T>,
    unknowns: Terms<T>,
    /// Those of the user's own columns, scaled as the frame is.
    coefficients: Terms<T>,
    errors: Terms<T::Size>,
    /// The RSS, and a bound on its error.
    rss: [T::Size; 2],
    explained: Scaled,
}

/// The number types of the two tiers.
pub(super) trait Solvable: Rounded<Size: Into<Scaled>> {
    fn factor(size: usize, entry: impl Fn(usize, usize) -> Self) -> Option<Factor<Self>> {
        Factor::new(size, entry)
    }
}

impl Solvable for Big {}

impl Solvable for Double {
    /// Of many terms, the same recurrence takes a row at a time in SIMD.
    fn factor(size: usize, entry: impl Fn(usize, usize) -> Self) -> Option<Factor<Self>> {
        if size < 16 {
            return fused!(Factor::new(size, &entry));
        }
        let mut scaled = DoubleMatrix::from_fn(size, size, |row, column| {
            entry(row.max(column), row.min(column))
        });
        let mut factor = Factor {
            lower: Staircase::filled(0, size, &Self::default()),
            reciprocals: Terms::new(),
        };
        fused!(for row in 0..size {
            for (column, &reciprocal) in factor.reciprocals.iter().enumerate() {
                factor.lower.set(row, column, scaled.get(column, row) * reciprocal);
            }
            scaled.reduce_row(row, 0, factor.lower.row(row), None, row);
            factor.reciprocals.push(scaled.get(row, row).reciprocal());
        });
        Some(factor)
    }
}

impl Setting {
    /// The solution and its rounded coefficients. `read` makes another reading.
    pub(super) fn solve<E: From<Error>>(
        &self,
        first: &Products<Double>,
        read: &mut dyn FnMut(Reread) -> std::result::Result<RegressionPass, E>,
    ) -> std::result::Result<(Settled, Vec<f64>), E> {
        let candidate =
            fused!(self.attempt(first)).filter(|it| self.is_clear(first, &it.design.spreads));
        if let Some(mut candidate) = candidate {
            let mut outcome = self.conclude(first, &candidate);
            if outcome.is_none() {
                let zeros = std::iter::repeat_n(Double::default(), self.first);
                let model = zeros.chain(candidate.unknowns.iter().copied()).collect();
                let pass = read(Reread::Residuals(ResidualProducts::new(first, model)))?;
                candidate.correct(
                    &first.norms[self.first..],
                    &pass.residual_products(&self.coverage)?[self.first..],
                );
                outcome = self.conclude(first, &candidate);
            }
            if let Some((rss, coefficients)) = outcome {
                let Unrounded { design, unknowns, explained, .. } = candidate;
                return Ok((
                    self.settled(first, design.factor, unknowns.to_vec(), [rss, explained]),
                    coefficients,
                ));
            }
        } else {
            self.screen(first)?;
        }
        let mut sums = |sigma_bits| {
            Ok::<_, E>(read(Reread::exact(first, sigma_bits))?.exact_products(&self.coverage)?)
        };
        let (mut bits, mut exact) = (FIRST_BITS, sums(Some(FIRST_BITS))?);
        self.check_independent(&exact.with_precision(bits), 1.0)?;
        loop {
            threads::checkpoint()?;
            if let Some(candidate) = self.attempt(&exact.with_precision(bits))
                && let Some(rss) = self.settled_rss(&exact, candidate.rss)
            {
                match self.round_long(&exact.axes, &candidate) {
                    Some(rounded) => return Ok(self.shortened(&exact, &candidate, rss, &rounded)?),
                    None if bits >= RATIONAL_BITS => {
                        let whole = if exact.error.is_zero() { &exact } else { &sums(None)? };
                        return Ok(self.shortened(
                            &exact,
                            &candidate,
                            rss,
                            &self.round_rationally(whole)?,
                        )?);
                    }
                    None => {}
                }
            }
            bits *= 2;
            if !exact.error.is_zero() {
                exact = sums(Some(bits))?;
            }
        }
    }

    pub(super) fn terms(&self) -> usize {
        self.coverage.ranges.len() + 1 - self.first
    }

    #[inline(always)]
    fn attempt<T: Solvable>(&self, products: &Products<T>) -> Option<Unrounded<T>> {
        let Products { axes, sums, norms, error, .. } = products;
        let (first, terms, y) = (self.first, self.terms(), axes.len() - 1);
        let one = sums.row(0)[0].constant(1.0);
        let factor = T::factor(terms, |row, column| sums.row(first + row)[first + column].clone())?;
        // With norms as the sizes, the total weight is already in them.
        let sizes = norms[first..y].iter().copied().collect();
        let design = Design::new(factor, basis(&axes[first..y], &one), terms, sizes, &one, *error);
        (0.0..=VARIANCE_TOLERANCE).contains(&design.distortion().into().value()).then_some(())?;
        let found = design.solve(
            &sums.row(y)[first..y],
            &sums.row(y)[y],
            norms[y],
            &[one.constant(-axes[y].origin())],
        );
        let gains = found.gains[1 - first..].iter().map(|gain| gain.size().into());
        Some(Unrounded {
            design,
            explained: products.unframed_squares(gains.fold(Scaled::ZERO, |sum, gain| sum + gain)),
            rss: [found.minimum.size(), found.minimum_error],
            unknowns: found.unknowns,
            coefficients: found.coefficients,
            errors: found.coefficient_errors,
        })
    }

    /// The RSS and the coefficients, if both are certain.
    fn conclude(
        &self,
        products: &Products<Double>,
        candidate: &Unrounded<Double>,
    ) -> Option<(Scaled, Vec<f64>)> {
        let round = |term: usize| {
            let ((frame, quanta), found) = (
                self.as_line(&products.axes, term),
                (candidate.coefficients[term], candidate.errors[term]),
            );
            Some(fused!(acceptance::coefficient(found, &quanta, &frame, 1)))
                .filter(|value| !value.is_nan())
        };
        Some((
            self.settled_rss(products, candidate.rss)?,
            (0..self.terms()).map(round).collect::<Option<_>>()?,
        ))
    }

    fn settled<T: Solvable>(
        &self,
        products: &Products<T>,
        factor: Factor<Double>,
        unknowns: Vec<Double>,
        [rss, explained]: [Scaled; 2],
    ) -> Settled {
        let (axes, weight_exponent) =
            (products.axes[self.first..].to_vec(), products.weight_exponent);
        let total_weight =
            products.sums.row(0)[0].size().into().times_power_of_two(weight_exponent);
        Settled { axes, weight_exponent, factor, unknowns, rss, explained, total_weight }
    }

    /// Terms that are not collinear lose no digit that matters to a factor in double-doubles.
    fn shortened(
        &self,
        products: &Products<Big>,
        Unrounded { design, unknowns, explained, .. }: &Unrounded<Big>,
        rss: Scaled,
        rounded: &[Rounding],
    ) -> Result<(Settled, Vec<f64>)> {
        let coefficients = rounded.iter().map(|it| it.coefficient(0).ok()).collect::<Option<_>>();
        let coefficients = coefficients.ok_or(Error::OutOfRange { name: "a coefficient" })?;
        let too_wide = Error::OutOfRange { name: "the ratio of the weights" };
        let short = |values: &[Big]| {
            values.iter().map(Big::to_double).collect::<Option<Vec<_>>>().ok_or(too_wide.clone())
        };
        let lower = design.factor.lower.convert(|entry| entry.to_double().unwrap_or_default());
        let factor = Factor { lower, reciprocals: short(&design.factor.reciprocals)?.into() };
        Ok((self.settled(products, factor, short(unknowns)?, [rss, *explained]), coefficients))
    }

    /// The RSS if its error leaves it certain, and zero if it is negligible.
    fn settled_rss<T: Solvable>(
        &self,
        products: &Products<T>,
        framed: [T::Size; 2],
    ) -> Option<Scaled> {
        let [rss, error] = framed.map(|squares| products.unframed_squares(squares.into()));
        let extent = &self.coverage.extent;
        let freedom = (extent.rows - self.terms() as u64) as f64;
        let negligible =
            negligible_rss(extent.y_scale(), extent.least_weight(self.weighting), freedom.into());
        Some(acceptance::rss(rss, error, negligible)).filter(|rss| !rss.value().is_nan())
    }

    /// The frame and the quanta of a line whose x is the column of this `term`.
    fn as_line(&self, axes: &[Axis], term: usize) -> (Frame, Quanta) {
        let (x, y) = (axes[self.first + term], axes[axes.len() - 1]);
        let extent = &self.coverage.extent;
        (
            Frame { x, y, weight_exponent: 0 },
            Quanta::of([x.range, extent.y, extent.weights], self.weighting),
        )
    }

    /// The power of two that takes the coefficient of a `term` out of the frame, and its quantum's.
    fn exponents(&self, axes: &[Axis], term: usize) -> (i32, i32) {
        let (frame, quanta) = self.as_line(axes, term);
        (frame.coefficient_exponent(1), quanta.exponent(1))
    }

    fn round_long(&self, axes: &[Axis], candidate: &Unrounded<Big>) -> Option<Vec<Rounding>> {
        let round = |(term, (value, error)): (usize, (&Big, &Scaled))| {
            let (exponent, quantum) = self.exponents(axes, term);
            let (value, error) =
                (value.times_power_of_two(exponent), error.times_power_of_two(exponent));
            Rounding::is_certain(&value, error, quantum).then(|| Rounding::of(&value, quantum))
        };
        candidate.coefficients.iter().zip(&candidate.errors).enumerate().map(round).collect()
    }

    /// For a coefficient that lies exactly on a breakpoint of the rule.
    #[cold]
    fn round_rationally(
        &self,
        Products { axes, sums, .. }: &Products<Big>,
    ) -> Result<Vec<Rounding>> {
        let (first, y) = (self.first, axes.len() - 1);
        let entry = |row: usize, column: usize| sums.row(first + row)[first + column].to_rational();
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

impl Unrounded<Double> {
    /// Fits the residuals, from their `sums` with each term and themselves, and adds that fit.
    ///
    /// The residuals, and the coefficients so far, were computed to within `noise` in the norm of the
    /// bound. `norms` are those of the terms and of y.
    fn correct(&mut self, norms: &[f64], sums: &[Double]) {
        let (terms, squares) = (self.unknowns.len(), sums[sums.len() - 1]);
        let sizes =
            self.unknowns.iter().zip(norms).map(|(unknown, norm)| unknown.high.abs() * norm);
        let noise = (4 * terms + 12) as f64 * UNIT_SQUARED * (sizes.sum::<f64>() + norms[terms]);
        let reach = squares.high.sqrt() + noise;
        let found = fused!(self.design.solve(&sums[..terms], &squares, reach, &self.coefficients));
        self.unknowns
            .iter_mut()
            .zip(&found.unknowns)
            .for_each(|(unknown, &change)| *unknown = *unknown + change);
        let errors = found.coefficient_errors.iter().zip(&self.design.spreads);
        self.errors = errors.map(|(error, spread)| error + 2.0 * noise * spread).collect();
        self.rss = [found.minimum.high, found.minimum_error + 2.0 * noise * reach];
        self.coefficients = found.coefficients;
    }
}
