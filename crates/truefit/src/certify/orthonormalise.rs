//! Finding the orthonormal polynomials of a [`Projection`], at the precision that they need.
//!
//! The factor of any solution on the rows gives polynomials that are nearly orthonormal. They are
//! tabulated and their Gram matrix I + Δ is measured, so nothing rests on how they were found. Taking
//! the lower triangle of Δ, with half its diagonal, out of them squares Δ. What remains is the error of
//! evaluating them, which loses the conditioning once where the factor lost it twice.

use fearless_simd::Simd;

use super::bound::MARGIN;
use super::model::Model;
use super::projection::{Conversion, GROUP, Projection, RUN};
use super::solution::{Detail, Long, Needs, Solution, Solved};
use super::solver::{HIGHEST_POWER_DEGREE, Solver};
use crate::basis::powers::horner;
use crate::basis::{Basis, chebyshev};
use crate::data::{Block, Columns, Weighting};
use crate::error::{Error, Result};
use crate::numeric::simd::{fused, vectorised};
use crate::numeric::{
    Big, Double, OffsetSum, Rounded, Scaled, Staircase, UNIT_SQUARED, Vector, power_of_two, threads,
};
use crate::sums::kernel::across_lanes;
use crate::sums::{Frame, Pass};

/// Vectors that are evaluated side by side, and the most rows in that many.
const CHAINS: usize = 4;
const TILE: usize = 8 * CHAINS;

/// The high and the low parts of a value in each row, padded with zeros to whole tiles.
type Values = [Vec<f64>; 2];

/// The rows that count, in the frame.
struct Points {
    u: Values,
    weights: Values,
    count: usize,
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
        let mut points = Points { u: blank(), weights: blank(), count: rows.len() };
        let framing = frame.framing(weighting);
        fused!(for (index, row) in rows.iter().filter_map(|&row| block.row(row)).enumerate() {
            let point = framing.point(row, weighting, false);
            [points.u[0][index], points.u[1][index]] = point.u.into();
            [points.weights[0][index], points.weights[1][index]] =
                point.full_weight(weighting).into();
        });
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

/// What depends on the number type.
trait Tabulated: Long<Size: Into<Scaled>> {
    /// A polynomial in each row, and the weighted root mean square of its error.
    fn tabulate(
        terms: &[Self],
        basis: Basis,
        radius: f64,
        points: &Points,
        swing: f64,
    ) -> (Values, f64);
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
    fn tabulate(
        terms: &[Self],
        basis: Basis,
        radius: f64,
        points: &Points,
        swing: f64,
    ) -> (Values, f64) {
        #[inline(always)]
        fn fill<S: Simd>(
            simd: S,
            terms: &[Double],
            basis: Basis,
            u: &Values,
            [high, low]: &mut Values,
        ) {
            let (zero, width) = (Vector::splat(simd, 0.0), Vector::<S>::LEN);
            for first in (0..high.len()).step_by(CHAINS * width) {
                let mut arguments = [Double::new(zero); CHAINS];
                for (chain, argument) in arguments.iter_mut().enumerate() {
                    *argument = load(simd, u, first + chain * width);
                }
                let values = basis.eval(
                    terms.len(),
                    #[inline(always)]
                    |k| terms[k].spread(zero),
                    arguments,
                );
                for (chain, value) in values.into_iter().enumerate() {
                    let value = Double::sum(value.high, value.low);
                    value.high.store(&mut high[first + chain * width..]);
                    value.low.store(&mut low[first + chain * width..]);
                }
            }
        }
        let mut values = points.u.clone();
        vectorised!(simd => fill(simd, terms, basis, &points.u, &mut values));
        (values, basis.evaluation_error(terms, radius, swing))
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
    fn tabulate(terms: &[Self], _: Basis, radius: f64, points: &Points, _: f64) -> (Values, f64) {
        let mut values = points.u.clone();
        for row in 0..points.count {
            [values[0][row], values[1][row]] =
                horner(terms, &at(&points.u, row).into()).to_pair().into();
        }
        let roundoff = terms[0].roundoff() * (2 * terms.len()) as f64;
        (values, (roundoff * size(terms, Basis::Powers, radius)).value())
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
        let short = |terms: &Vec<Self>| match is_high {
            true => chebyshev::of_powers(terms, stretch).iter().map(Long::to_pair).collect(),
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
        let stretch = 2.0 * chebyshev::stretch(radius);
        let swings = points.u[0].iter().zip(&points.weights[0]);
        let swings =
            swings.map(|(u, weight)| weight * chebyshev::squared_swing(u * stretch, terms));
        let swing = (swings.sum::<f64>() / total_weight).sqrt();
        let mut rounds = 0;
        let (weighted, error) = loop {
            let (mut values, mut squared_error) = (Vec::new(), 0.0);
            for polynomial in &polynomials {
                threads::checkpoint()?;
                let (tabulated, error) = T::tabulate(polynomial, self.basis, radius, points, swing);
                squared_error += (error * total_weight.sqrt() + 40.0 * UNIT_SQUARED).powi(2);
                values.push(tabulated);
            }
            let (weighted, defects, summing) =
                vectorised!(simd => defects(simd, &values, &points.weights));
            let defect = (2.0 * defects.iter().flatten().map(|it| it * it).sum::<f64>()).sqrt();
            // The table's error spoils the measured Δ twice, and each series once.
            let floor = 3.0 * squared_error.sqrt()
                + terms as f64 * summing
                + (terms as f64).sqrt() * 2.01 * OffsetSum::error(points.count, RUN);
            rounds += 1;
            let can_gain = defect > floor / 2.0;
            if !can_gain || rounds == 3 {
                break (weighted, MARGIN * (defect + floor));
            }
            fused!(for row in (0..terms).rev() {
                let mut corrected = polynomials[row].clone();
                for (other, defect) in defects[row].iter().enumerate() {
                    let share = T::of((if other == row { defect / 2.0 } else { *defect }).into());
                    for (term, part) in corrected.iter_mut().zip(&polynomials[other]) {
                        *term = term.minus_product(part, &share);
                    }
                }
                polynomials[row] = corrected;
            });
        };
        let group = |values: &[Values]| {
            let entry =
                |row: usize, j: usize| values.get(j).map_or(Double::default(), |it| at(it, row));
            (0..points.count).map(|row| std::array::from_fn(|j| entry(row, j))).collect()
        };
        let mut in_x = Staircase::filled(1, terms, &Double::default());
        let mut squared_sizes = 0.0;
        fused!(for (row, polynomial) in polynomials.iter().enumerate() {
            let mut coefficients = self.zeros(row + 1);
            self.design.basis.combine(polynomial, &mut coefficients);
            in_x.row_mut(row)
                .iter_mut()
                .zip(&coefficients)
                .for_each(|(out, it)| *out = it.to_pair());
            squared_sizes += size(polynomial, self.basis, radius).value().powi(2);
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
            table: weighted.chunks(GROUP).map(group).collect(),
            error,
            in_x: Conversion::new(in_x, terms),
            mapping_errors: T::mapping_errors(self, frame)
                .iter()
                .map(|it| it * squared_sizes.sqrt())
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

/// The values times the weights; the lower triangle of Δ; and a bound on the error of its entries.
#[inline(always)]
fn defects<S: Simd>(
    simd: S,
    values: &[Values],
    weights: &Values,
) -> (Vec<Values>, Vec<Vec<f64>>, f64) {
    let (length, width) = (weights[0].len(), Vector::<S>::LEN);
    // Norms that are not near 1 make a defect that is not small, whatever these sums then give.
    let offset = Vector::splat(simd, 2.5);
    let (mut weighted, mut defects) = (values.to_vec(), Vec::new());
    for (row, own) in weighted.iter_mut().enumerate() {
        for at in (0..length).step_by(width) {
            let product = load(simd, own, at) * load(simd, weights, at);
            product.high.store(&mut own[0][at..]);
            product.low.store(&mut own[1][at..]);
        }
        let defects = defects.push_mut(Vec::with_capacity(row + 1));
        for (column, other) in values[..=row].iter().enumerate() {
            let mut sum = OffsetSum::new(offset);
            for first in (0..length).step_by(RUN * width) {
                for at in (first..length.min(first + RUN * width)).step_by(width) {
                    sum.add_double_product(load(simd, own, at), load(simd, other, at));
                }
                sum.carry();
            }
            let total = across_lanes(sum.value(offset), offset);
            defects.push((total - Double::new(f64::from(row == column))).high);
        }
    }
    (weighted, defects, 2.5 * (OffsetSum::error(length, RUN) + 80.0 * UNIT_SQUARED))
}
