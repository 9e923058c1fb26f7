//! Finding the orthonormal polynomials of a [`Projection`], at the precision that they need.
//!
//! The factor of any solution on the rows gives polynomials that are nearly orthonormal. They are
//! tabulated and their Gram matrix I + Δ is measured, so nothing rests on how they were found. Taking
//! S, the lower triangle of Δ with half its diagonal, out of them and of their values leaves
//! `(I - S)(I + Δ)(I - S)ᵀ`, which is within 4‖Δ‖² of I. What remains is the error of evaluating them,
//! which loses the conditioning once where the factor lost it twice.

use dashu_base::Sign;
use fearless_simd::Simd;

use super::bound::MARGIN;
use super::model::Model;
use super::projection::{Conversion, GROUP, Projection, RUN};
use super::solution::{Detail, Long, Needs, Solution, Solved};
use super::solver::{HIGHEST_POWER_DEGREE, Solver};
use crate::basis::{Basis, chebyshev};
use crate::data::{Block, Columns, Weighting};
use crate::error::{Error, Result};
use crate::numeric::simd::{fused, vectorised};
use crate::numeric::{
    Big, Double, OffsetSum, Rounded, Scaled, Staircase, UNIT_SQUARED, Vector, dot, power_of_two,
    threads,
};
use crate::sums::kernel::across_lanes;
use crate::sums::{Frame, Pass};

/// The rows in the widest vector.
const TILE: usize = 8;

/// The terms of a polynomial that join its value between two carries.
const SHORT_RUN: usize = 8;

/// The high and the low parts of a value in each row, padded with zeros to whole tiles.
type Values = [Vec<f64>; 2];

/// The rows that count, in the frame.
struct Points {
    u: Values,
    weights: Values,
    count: usize,
    radius: f64,
    /// The weighted root mean square of the [swings](chebyshev::squared_swing).
    swing: f64,
}

impl Projection {
    /// The projection for fits of `degree` on the x and weights of `block`, whose y is all zero.
    ///
    /// `None` if those do not determine a curve, or its terms leave the range of a double. The number
    /// of `series` decides how much precision is worth its cost.
    pub(crate) fn new(block: &Block, degree: usize, series: usize) -> Result<Option<Self>> {
        let weights = (block.weighting != Weighting::Equal).then(|| block.weights.into());
        let columns = Columns::new(block.x.into(), block.y.into(), weights, block.weighting)?;
        let reader = &mut |pass: &mut Pass| pass.read(&columns, true);
        let outcome = (|| {
            let (mut first, model) =
                (Solver::first_pass(degree, block.weighting), Model::plain(degree));
            reader(&mut first)?;
            first.settle();
            let mut solver = Solver::new(&first, Some(reader))?;
            let mut solution = solver.solve(&model, Needs::Residuals)?;
            let mut projection = Self::of(&solution, &solver, block)?;
            // A series misses about once in 2^68·error, and then costs what two rows do in long numbers.
            let most = power_of_two(-68) * (block.x.len() as f64 / 2.0 / series as f64).min(0.25);
            let is_enough = projection.error <= most;
            if matches!(solution.detail, Detail::Double(_)) && !is_enough {
                solution = solver.solve_long(&model, Needs::Residuals, None, false)?;
                projection = Self::of(&solution, &solver, block)?;
            }
            Ok(projection)
        })();
        match outcome {
            Err(Error::Interrupted) => Err(Error::Interrupted),
            outcome => Ok(outcome.ok().filter(Self::has_certain_variances)),
        }
    }

    fn has_certain_variances(&self) -> bool {
        let is_certain = |(spread, error): (&f64, &f64)| {
            spread.is_finite()
                && self.error + error / spread <= super::acceptance::VARIANCE_TOLERANCE / 4.0
        };
        self.spreads().iter().zip(&self.mapping_errors).all(is_certain)
    }

    fn of(solution: &Solution, solver: &Solver, block: &Block) -> Result<Self> {
        let (frame, weighting) = (solution.frame, block.weighting);
        let rows = Vec::from_iter((0..block.x.len()).filter(|&row| block.row(row).is_some()));
        let blank = || [(); 2].map(|()| vec![0.0; rows.len().next_multiple_of(TILE)]);
        let (count, radius) = (rows.len(), frame.x.radius);
        let mut points = Points { u: blank(), weights: blank(), count, radius, swing: 0.0 };
        let framing = frame.framing(weighting);
        fused!(for (index, row) in rows.iter().filter_map(|&row| block.row(row)).enumerate() {
            let point = framing.point(row, weighting, false);
            [points.u[0][index], points.u[1][index]] = point.u.into();
            [points.weights[0][index], points.weights[1][index]] =
                point.full_weight(weighting).into();
        });
        let (stretch, terms) = (2.0 * chebyshev::stretch(radius), solution.coefficients.len());
        let swings = points.u[0].iter().zip(&points.weights[0]);
        let swings = swings.map(|(u, it)| it * chebyshev::squared_swing(u * stretch, terms));
        points.swing = (swings.sum::<f64>() / points.weights[0].iter().sum::<f64>()).sqrt();
        let mut projection = match &solution.detail {
            Detail::Double(solved) => solved.projection(solution, &points)?,
            Detail::Big(solved) => solved.projection(solution, &points)?,
        };
        if weighting != Weighting::Equal {
            projection.weights = (0..rows.len()).map(|row| at(&points.weights, row)).collect();
        }
        Ok(Self { rows, extent: *solver.extent(), ..projection })
    }
}

#[inline(always)]
fn at([high, low]: &Values, row: usize) -> Double {
    Double { high: high[row], low: low[row] }
}

#[inline(always)]
fn load<S: Simd>(simd: S, [high, low]: &Values, row: usize) -> Double<Vector<S>> {
    Double { high: Vector::load(simd, &high[row..]), low: Vector::load(simd, &low[row..]) }
}

#[inline(always)]
fn store<S: Simd>(value: Double<Vector<S>>, [high, low]: &mut Values, row: usize) {
    value.high.store(&mut high[row..]);
    value.low.store(&mut low[row..]);
}

#[inline(always)]
fn width<S: Simd>(_: S) -> usize {
    Vector::<S>::LEN
}

/// What depends on the number type.
trait Tabulated: Long<Size: Into<Scaled>> {
    /// The `polynomials` in each row.
    fn tabulate(polynomials: &[Vec<Self>], basis: Basis, points: &Points) -> Result<Vec<Values>>;
    /// A bound on the weighted root mean square error of one of those.
    fn table_error(terms: &[Self], basis: Basis, points: &Points) -> f64;
    /// See [`Solved::mapping_errors`].
    fn mapping_errors(solved: &Solved<Self>, frame: &Frame) -> Vec<f64>;
    /// The polynomials as they are to be stored, with their basis, and in long numbers if they are that.
    fn stored(
        polynomials: Vec<Vec<Self>>,
        basis: Basis,
        radius: f64,
    ) -> (Vec<Vec<Double>>, Basis, Vec<Vec<Big>>);
}

impl Tabulated for Double {
    fn tabulate(polynomials: &[Vec<Self>], basis: Basis, points: &Points) -> Result<Vec<Values>> {
        let offset = |terms: &Vec<Self>| 2.01 * size(terms, basis, points.radius).value();
        let offsets = Vec::from_iter(polynomials.iter().map(offset));
        let mut table = vec![points.u.clone(); polynomials.len()];
        for tile in (0..points.count).step_by(TILE) {
            if tile % 1024 == 0 {
                threads::checkpoint()?;
            }
            vectorised!(simd => for row in (tile..tile + TILE).step_by(width(simd)) {
                let values = basis.values(&load(simd, &points.u, row), polynomials.len());
                for ((terms, &offset), out) in polynomials.iter().zip(&offsets).zip(&mut table) {
                    let offset = Vector::splat(simd, offset);
                    let mut sum = OffsetSum::new(offset);
                    for (terms, values) in terms.chunks(SHORT_RUN).zip(values.chunks(SHORT_RUN)) {
                        for (term, &value) in terms.iter().zip(values) {
                            sum.add_double_product(term.spread(offset), value);
                        }
                        sum.carry();
                    }
                    store(sum.value(offset), out, row);
                }
            });
        }
        Ok(table)
    }

    /// The basis' own recurrence errs by less than its rule for a whole curve does.
    fn table_error(terms: &[Self], basis: Basis, points: &Points) -> f64 {
        let offset = 2.01 * size(terms, basis, points.radius).value();
        basis.evaluation_error(terms, points.radius, points.swing)
            + offset * OffsetSum::error(terms.len(), SHORT_RUN)
    }

    fn mapping_errors(solved: &Solved<Self>, frame: &Frame) -> Vec<f64> {
        solved.mapping_errors(frame)
    }

    fn stored(
        polynomials: Vec<Vec<Self>>,
        basis: Basis,
        _: f64,
    ) -> (Vec<Vec<Double>>, Basis, Vec<Vec<Big>>) {
        (polynomials, basis, Vec::new())
    }
}

impl Tabulated for Big {
    fn tabulate(polynomials: &[Vec<Self>], basis: Basis, points: &Points) -> Result<Vec<Values>> {
        let (terms, precision) = (polynomials.len(), polynomials[0][0].precision());
        let threads = threads::worthwhile((20 * points.count * terms * terms) as f64);
        let rows = threads::in_parallel(threads, 0..points.count, |row| {
            let u = Self::from(at(&points.u, row)).with_precision(precision);
            let values = basis.values(&u, terms);
            Vec::from_iter(polynomials.iter().map(|terms| dot(terms, &values).to_pair()))
        })?;
        let mut table = vec![points.u.clone(); terms];
        for (row, values) in rows.into_iter().enumerate() {
            for ([high, low], value) in table.iter_mut().zip(values) {
                [high[row], low[row]] = value.into();
            }
        }
        Ok(table)
    }

    fn table_error(terms: &[Self], basis: Basis, points: &Points) -> f64 {
        let roundoff = terms[0].roundoff() * (3 * terms.len()) as f64;
        (roundoff * size(terms, basis, points.radius)).value()
    }

    fn mapping_errors(solved: &Solved<Self>, frame: &Frame) -> Vec<f64> {
        // Each entry is within its spread, times the norm of its term on the rows.
        let norm = Scaled::from(frame.x.radius.max(1.0))
            / solved.design.factor.reciprocals[0].leading().sqrt();
        solved
            .design
            .spreads
            .iter()
            .map(|&spread| (solved.design.rounding * spread * norm).value())
            .collect()
    }

    fn stored(
        polynomials: Vec<Vec<Self>>,
        _: Basis,
        radius: f64,
    ) -> (Vec<Vec<Double>>, Basis, Vec<Vec<Big>>) {
        let (stretch, is_high) =
            (chebyshev::stretch(radius), polynomials.len() > HIGHEST_POWER_DEGREE + 1);
        let powers = if is_high { chebyshev::powers(stretch, polynomials.len()) } else { vec![] };
        let short = |terms: &Vec<Self>| match is_high {
            true => chebyshev::combined(&powers, terms).iter().map(Long::to_pair).collect(),
            false => terms.iter().map(Long::to_pair).collect(),
        };
        let basis = if is_high { Basis::Chebyshev { stretch } } else { Basis::Powers };
        (polynomials.iter().map(short).collect(), basis, polynomials)
    }
}

/// Z: a bound on a polynomial that ignores any cancellation.
fn size<T: Long>(terms: &[T], basis: Basis, radius: f64) -> Scaled {
    let sizes =
        terms.iter().enumerate().map(|(k, term)| term.leading().abs() * basis.size(k, radius));
    sizes.fold(Scaled::ZERO, |sum, size| sum + size)
}

impl<T: Long> Solved<T> {
    fn projection(&self, solution: &Solution, points: &Points) -> Result<Projection>
    where
        T: Tabulated,
    {
        let frame = &solution.frame;
        let (terms, radius) = (self.design.factor.size(), frame.x.radius);
        let mut polynomials: Vec<Vec<T>> = fused!({
            let (orthogonal, mut polynomials) = (self.orthogonal(), Vec::new());
            for (row, scale) in self.inverse_norms().iter().enumerate() {
                for term in polynomials.push_mut(orthogonal.row(row).to_vec()) {
                    *term = term.times(scale);
                }
            }
            polynomials
        });
        let total_weight = points.weights[0].iter().sum::<f64>();
        let root_weight = total_weight.sqrt();
        let mut values = T::tabulate(&polynomials, self.basis, points)?;
        let errors = polynomials.iter().map(|terms| T::table_error(terms, self.basis, points));
        let mut table_error = length(errors.map(|it| it * root_weight + 40.0 * UNIT_SQUARED));
        let sizes = length(polynomials.iter().map(|it| size(it, self.basis, radius).value()));
        let (mut error, count) = (f64::INFINITY, terms as f64);
        for _ in 0..3 {
            let (shares, summing) = shares(&values, &points.weights)?;
            let defect = 2.0 * length(shares.iter().flatten().copied());
            // The table's error spoils the measured Δ twice, and each series once.
            let floor = |table_error: f64| {
                let projecting = count.sqrt() * 2.01 * OffsetSum::error(points.count, RUN);
                3.0 * table_error + count * summing + projecting
            };
            let can_gain = defect > floor(table_error) / 2.0;
            if !can_gain {
                error = defect + floor(table_error);
                break;
            }
            take_out(&shares, &mut polynomials, &mut values);
            let roundoff: Scaled = polynomials[0][0].roundoff().into();
            table_error = table_error * (1.0 + defect)
                + (roundoff * sizes).value() * (count + 2.0) * root_weight
                + count.sqrt() * ((count + 4.0) * f64::EPSILON * defect + 4.0 * UNIT_SQUARED);
            let left = 4.0 * (defect + floor(table_error)).powi(2);
            error = left + floor(table_error);
            if left < floor(table_error) {
                break;
            }
        }
        let group = |values: &[Values]| {
            let mut entries = vec![[Double::default(); GROUP]; points.count];
            fused!(for (row, entries) in entries.iter_mut().enumerate() {
                for (entry, values) in entries.iter_mut().zip(values) {
                    *entry = at(values, row) * at(&points.weights, row);
                }
            });
            entries
        };
        let mut in_x = Staircase::filled(1, terms, &Double::default());
        fused!(for (row, polynomial) in polynomials.iter().enumerate() {
            let mut coefficients = self.zeros(row + 1);
            self.design.basis.combine(polynomial, &mut coefficients);
            in_x.row_mut(row)
                .iter_mut()
                .zip(&coefficients)
                .for_each(|(out, it)| *out = it.to_pair());
        });
        let (short, basis, long) = T::stored(polynomials, self.basis, radius);
        let mut in_basis = in_x.clone();
        short
            .iter()
            .enumerate()
            .for_each(|(row, terms)| in_basis.row_mut(row).copy_from_slice(terms));
        Ok(Projection {
            frame: *frame,
            extent: Default::default(),
            rows: Vec::new(),
            u: (0..points.count).map(|row| at(&points.u, row)).collect(),
            weights: Vec::new(),
            total_weight: total_weight * (1.0 + 1e-9),
            table: values.chunks(GROUP).map(group).collect(),
            error: MARGIN * error,
            in_x: Conversion::new(in_x, terms),
            mapping_errors: T::mapping_errors(self, frame)
                .iter()
                .map(|it| it * MARGIN * sizes)
                .collect(),
            in_basis: Conversion::new(in_basis, terms),
            basis,
            long,
            solution: solution.clone(),
            damping: Default::default(),
            precise: Default::default(),
        })
    }
}

fn length(parts: impl Iterator<Item = f64>) -> f64 {
    parts.map(|part| part * part).sum::<f64>().sqrt()
}

/// S, and a bound on the error of an entry of Δ.
fn shares(values: &[Values], weights: &Values) -> Result<(Vec<Vec<f64>>, f64)> {
    let (rows, mut shares) = (weights[0].len(), Vec::new());
    let mut weighted = weights.clone();
    for (index, own) in values.iter().enumerate() {
        threads::checkpoint()?;
        let shares = shares.push_mut(Vec::with_capacity(index + 1));
        vectorised!(simd => {
            for row in (0..rows).step_by(width(simd)) {
                store(load(simd, own, row) * load(simd, weights, row), &mut weighted, row);
            }
            // Norms that are not near 1 make a defect that is not small, whatever these sums then give.
            let offset = Vector::splat(simd, 2.5);
            for others in values[..=index].chunks(2) {
                let mut sums = [OffsetSum::new(offset); 2];
                for first in (0..rows).step_by(RUN * width(simd)) {
                    for row in (first..rows.min(first + RUN * width(simd))).step_by(width(simd)) {
                        let own = load(simd, &weighted, row);
                        sums[0].add_double_product(own, load(simd, &others[0], row));
                        sums[1].add_double_product(own, load(simd, &others[others.len() - 1], row));
                    }
                    sums[0].carry();
                    sums[1].carry();
                }
                for sum in &sums[..others.len()] {
                    let total = across_lanes(sum.value(offset), offset);
                    let is_diagonal = shares.len() == index;
                    shares.push(if is_diagonal { (total - Double::new(1.0)).high / 2.0 } else { total.high });
                }
            }
        });
    }
    Ok((shares, 2.5 * (OffsetSum::error(rows, RUN) + 80.0 * UNIT_SQUARED)))
}

/// Multiplies the `polynomials` and their `values` by I - S. So small a change of a value needs
/// only doubles.
fn take_out<T: Long>(shares: &[Vec<f64>], polynomials: &mut [Vec<T>], values: &mut [Values]) {
    fused!(for (row, shares) in shares.iter().enumerate().rev() {
        let weights = Vec::from_iter(shares.iter().map(|&share| T::of(share.into())));
        let mut corrected = polynomials[row].clone();
        T::add_rows(&mut corrected, Sign::Negative, &weights, |other| &polynomials[other]);
        polynomials[row] = corrected;
        let mut changes = vec![0.0; values[row][0].len()];
        for (share, [high, _]) in shares.iter().zip(&*values) {
            for (change, value) in changes.iter_mut().zip(high) {
                *change -= share * value;
            }
        }
        let [high, low] = &mut values[row];
        for ((high, low), change) in high.iter_mut().zip(low).zip(changes) {
            [*high, *low] = Double::sum(*high, *low + change).into();
        }
    });
}
