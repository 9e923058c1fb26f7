//! Evaluating many curves, each from its centred double-double terms.
//!
//! The scheme is that of a single polynomial, with terms that differ from lane to lane.
//! Where it overflows, or the table does not hold a curve, that curve is evaluated alone.

use fearless_simd::Simd;

use super::{Fits, Status};
use crate::basis::Basis;
use crate::curve::{Centred, Digits};
use crate::data::Column;
use crate::data::Layout;
use crate::error::{Error, Result};
use crate::numeric::buffers::zeroed;
use crate::numeric::simd::vectorised;
use crate::numeric::threads;
use crate::numeric::{Double, Lanes, Vector, exponent_of, power_of_two};

/// The most elements that are evaluated in one call of the kernel.
const TILE: usize = 1024;

/// A run of elements shorter than this does not pay for a call of its own.
const SHORT: usize = 16;

/// The series to which each element of a tile belongs.
#[derive(Clone, Copy)]
enum Owners<'a> {
    One(usize),
    From(usize),
    Each(&'a [u32], Curves<'a>),
}

/// The figures of every curve: its centre, any stretch, then each term's two parts.
#[derive(Clone, Copy)]
struct Curves<'a> {
    values: &'a [f64],
    /// The distance from one series to the next.
    series_step: usize,
    figure_step: usize,
}

impl Fits {
    /// Every curve at `x`, as an array of `layout`. A series that was not fitted gives NaN.
    ///
    /// `x` has one value for each row, which all the series share, or one for each element.
    /// Each value is right to about an ulp of its curve's largest, however far x is from zero.
    ///
    /// # Errors
    /// If `layout` has another number of series, or `x` does not agree with it.
    pub fn eval<'a>(&self, x: impl Into<Column<'a>>, layout: Layout) -> Result<Vec<f64>> {
        let mut out = zeroed(0.0, layout.size());
        self.eval_into(x.into(), None, layout, &mut out).map(|()| out)
    }

    /// The array `y` less its curves at `x`, each difference rounded once: the detrended data.
    ///
    /// # Errors
    /// As for [`Fits::eval`], and if `y` does not agree with `layout`.
    pub fn residuals<'a>(
        &self,
        x: impl Into<Column<'a>>,
        y: impl Into<Column<'a>>,
        layout: Layout,
    ) -> Result<Vec<f64>> {
        let mut out = zeroed(0.0, layout.size());
        self.eval_into(x.into(), Some(y.into()), layout, &mut out).map(|()| out)
    }

    /// For each row, the curve of the series `indices[row]` at `x[row]`, or NaN if there is none.
    ///
    /// # Errors
    /// If the lengths differ.
    pub fn eval_rows<'a>(&self, indices: &[u32], x: impl Into<Column<'a>>) -> Result<Vec<f64>> {
        let mut out = zeroed(0.0, indices.len());
        self.eval_rows_into(indices, x.into(), None, &mut out).map(|()| out)
    }

    /// For each row, `y` less what [`Fits::eval_rows`] gives, rounded once.
    ///
    /// # Errors
    /// If the lengths differ.
    pub fn residuals_of_rows<'a>(
        &self,
        indices: &[u32],
        x: impl Into<Column<'a>>,
        y: impl Into<Column<'a>>,
    ) -> Result<Vec<f64>> {
        let mut out = zeroed(0.0, indices.len());
        self.eval_rows_into(indices, x.into(), Some(y.into()), &mut out).map(|()| out)
    }

    /// Writes to `out` what [`Fits::eval`] gives or, given `y`, what [`Fits::residuals`] does.
    ///
    /// # Errors
    /// As for those, and if `out` does not agree with `layout`.
    pub fn eval_into(
        &self,
        x: Column,
        y: Option<Column>,
        layout: Layout,
        out: &mut [f64],
    ) -> Result<()> {
        Error::check_length("a row of the array", self.len(), layout.series())?;
        Error::check_length("the output", layout.size(), out.len())?;
        let shared = layout.shares("x", &x)?;
        let (Layout { length, inner, .. }, mut scratch) = (layout, Vec::new());
        let shared_x = shared.then(|| x.read(0..length, &mut scratch));
        self.in_tiles(y, out, |start, y, out, scratch| {
            let (mut slab, mut row) = (start / inner / length, start / inner % length);
            let mut within = start % inner;
            let own_x = (!shared).then(|| x.read(start..start + out.len(), scratch));
            let (mut spread, mut owners) = ([0.0; TILE], [0; TILE]);
            let run = if inner == 1 { length } else { inner };
            let mut done = 0;
            while done < out.len() {
                let left = if inner == 1 { length - row } else { inner - within };
                let span = done..out.len().min(done + left);
                let series = slab * inner + within;
                match shared_x {
                    Some(x) if inner == 1 => {
                        spread[span.clone()].copy_from_slice(&x[row..][..span.len()])
                    }
                    Some(x) => spread[span.clone()].fill(x[row]),
                    None => {}
                }
                if run >= SHORT {
                    let owners =
                        if inner == 1 { Owners::One(series) } else { Owners::From(series) };
                    let x = &own_x.unwrap_or(&spread)[span.clone()];
                    self.eval_tile(owners, x, y.map(|y| &y[span.clone()]), &mut out[span.clone()]);
                } else {
                    for (step, owner) in owners[span.clone()].iter_mut().enumerate() {
                        *owner = (series + if inner == 1 { 0 } else { step }) as u32;
                    }
                }
                (done, within) = (span.end, 0);
                (slab, row) =
                    if inner == 1 || row + 1 == length { (slab + 1, 0) } else { (slab, row + 1) };
            }
            if run < SHORT {
                let x = own_x.unwrap_or(&spread[..done]);
                self.eval_tile(Owners::Each(&owners[..done], self.curves()), x, y, out);
            }
        })
    }

    /// Writes to `out` what [`Fits::eval_rows`] gives or, given `y`, [`Fits::residuals_of_rows`].
    ///
    /// # Errors
    /// If the lengths differ.
    pub fn eval_rows_into(
        &self,
        indices: &[u32],
        x: Column,
        y: Option<Column>,
        out: &mut [f64],
    ) -> Result<()> {
        Error::check_length("x", indices.len(), x.len())?;
        Error::check_length("the output", indices.len(), out.len())?;
        // Rows in any order miss the cache once for each figure, unless a curve's lie together.
        let (mut curves, mut together) = (self.curves(), Vec::new());
        if indices.len() > 2 * self.len() {
            let count = self.curve_size();
            together.reserve(count * self.len());
            for series in 0..self.len() {
                together.extend(curves.values[series..].iter().step_by(self.len()).take(count));
            }
            curves = Curves { values: &together, series_step: count, figure_step: 1 };
        }
        self.in_tiles(y, out, |start, y, out, scratch| {
            let rows = start..start + out.len();
            self.eval_tile(
                Owners::Each(&indices[rows.clone()], curves),
                x.read(rows, scratch),
                y,
                out,
            );
        })
    }

    /// The figures of one curve.
    fn curve_size(&self) -> usize {
        self.0.figures.notes() - self.0.figures.centre()
    }

    /// The curves as the table holds them.
    fn curves(&self) -> Curves<'_> {
        let figures = self.0.figures;
        Curves {
            values: self.0.get(figures.centre(), figures.notes() - figures.centre()),
            series_step: 1,
            figure_step: self.len(),
        }
    }

    /// Calls `work(start, y, out, scratch)` for each tile of `y` and `out`.
    fn in_tiles(
        &self,
        y: Option<Column>,
        out: &mut [f64],
        work: impl Fn(usize, Option<&[f64]>, &mut [f64], &mut Vec<f64>) + Sync,
    ) -> Result<()> {
        Error::check_length("y", out.len(), y.map_or(out.len(), |y| y.len()))?;
        let threads = threads::worthwhile(0.4 * (out.len() * (self.degree() + 2)) as f64);
        // Tasks are long so that two threads seldom fault in the same huge page of the output.
        let task = (out.len() / (4 * threads)).clamp(TILE, 1 << 19).next_multiple_of(TILE);
        threads::for_each(threads, out.chunks_mut(task).enumerate(), |(index, out)| {
            let [mut x_scratch, mut y_scratch] = Default::default();
            for (start, out) in (index * task..).step_by(TILE).zip(out.chunks_mut(TILE)) {
                let y = y.as_ref().map(|y| y.read(start..start + out.len(), &mut y_scratch));
                work(start, y, out, &mut x_scratch);
            }
            Ok(())
        })
    }

    fn eval_tile(&self, owners: Owners, x: &[f64], y: Option<&[f64]>, out: &mut [f64]) {
        let (table, terms, gathered) = (self.curves(), self.0.figures.terms, &mut Vec::new());
        let (values, step) = match owners {
            Owners::One(first) | Owners::From(first) => (&table.values[first..], table.figure_step),
            Owners::Each(owners, curves) => {
                gathered.resize(self.curve_size() * owners.len(), f64::NAN);
                for (at, &series) in owners.iter().enumerate() {
                    if (series as usize) < self.len() {
                        let curve = &curves.values[series as usize * curves.series_step..];
                        for figure in 0..self.curve_size() {
                            gathered[figure * owners.len() + at] =
                                curve[figure * curves.figure_step];
                        }
                    }
                }
                (&gathered[..], owners.len())
            }
        };
        let tile = Tile {
            values,
            step,
            terms,
            has_stretch: self.0.figures.has_stretch,
            one: matches!(owners, Owners::One(_)),
        };
        let overflowed = vectorised!(simd => tile.kernel(simd, x, y, out));
        if !overflowed && self.0.exceptions.curves.is_empty() {
            return;
        }
        for (at, out) in out.iter_mut().enumerate().filter(|(_, out)| !out.is_finite()) {
            let series = match owners {
                Owners::One(series) => series,
                Owners::From(first) => first + at,
                Owners::Each(owners, _) => owners[at] as usize,
            };
            let y = y.map(|y| &y[at..=at]);
            if self.statuses().get(series) == Some(&Status::Fitted)
                && !x[at].is_nan()
                && !y.is_some_and(|y| y[0].is_nan())
            {
                let (x, out) = (&x[at..=at], std::slice::from_mut(out));
                match self.0.exceptions.curves.get(&series) {
                    Some(curve) => curve.residuals_into(x, y, out),
                    None => self.tabulated_curve(series).residuals_into(x, y, out),
                }
            }
        }
    }

    fn tabulated_curve(&self, series: usize) -> Centred {
        let figures = self.0.figures;
        let get = |figure: usize| self.0.get(figure, 1)[series];
        let term = |power| [0, 1].map(|part| get(figures.curve_term(power) + part)).into();
        let stretch = figures.stretch().map_or(0.0, get);
        let (basis, x_exponent) = match -exponent_of(stretch) {
            _ if stretch == 0.0 => (Basis::Powers, 0),
            exponent => (Basis::Chebyshev { stretch: stretch * power_of_two(exponent) }, exponent),
        };
        let terms = Digits::of(basis, (0..figures.terms).map(term).collect());
        Centred { centre: get(figures.centre()), x_exponent, y_exponent: 0, terms }
    }
}

/// The curves of a tile's elements, with `step` from one figure to the next.
struct Tile<'a> {
    values: &'a [f64],
    step: usize,
    terms: usize,
    has_stretch: bool,
    /// Whether the first curve serves every element.
    one: bool,
}

impl Tile<'_> {
    /// Returns whether some result is not finite although its x, y and curve are not NaN.
    #[inline(always)]
    fn kernel<S: Simd>(&self, simd: S, x: &[f64], y: Option<&[f64]>, out: &mut [f64]) -> bool {
        let zero = Vector::splat(simd, 0.0);
        let mut poison = zero;
        for at in (0..x.len()).step_by(Vector::<S>::LEN) {
            let get = {
                #[inline(always)]
                |figure: usize| {
                    let all = &self.values[figure * self.step..];
                    if self.one {
                        zero.filled(all[0])
                    } else {
                        Vector::load_padded(simd, &all[at..], 0.0)
                    }
                }
            };
            let x = Vector::load_padded(simd, &x[at..], f64::NAN);
            let u = Double::sum(x, -get(0));
            let first = 1 + usize::from(self.has_stretch);
            let term = {
                #[inline(always)]
                |k: usize| Double::from([get(first + 2 * k), get(first + 2 * k + 1)])
            };
            let stretch = if self.has_stretch { get(1) } else { zero };
            let mut value = Double::new(zero.filled(f64::NAN));
            if stretch.any_less(zero.filled(f64::MIN_POSITIVE)) {
                [value] = Basis::Powers.eval(self.terms, term, [u]);
            }
            if zero.any_less(stretch) {
                let z = u.loose_multiple(stretch).normalised();
                let [other] = Basis::Chebyshev { stretch: 1.0 }.eval(self.terms, term, [z]);
                value.high = zero.if_less(stretch, other.high, value.high);
                value.low = zero.if_less(stretch, other.low, value.low);
            }
            let (result, probe) = match y {
                None => (value.value(), u.high),
                Some(y) => {
                    let y = Vector::load_padded(simd, &y[at..], 0.0);
                    (value.taken_from(y), y.if_equal(y, u.high, y))
                }
            };
            poison = probe.if_equal(probe, result.fma(zero, poison), poison);
            // A constant must still give NaN for NaN.
            probe.if_equal(probe, result, probe).store(&mut out[at..]);
        }
        poison.sum() != 0.0
    }
}
