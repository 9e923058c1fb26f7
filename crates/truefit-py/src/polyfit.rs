//! NumPy's `polyfit`.
//!
//! A small fit takes less time than a few lines of Python, so users call this function directly.
//! Whatever is not one series of plain numbers that determines its fit goes on to `_polyfit.py`.

use std::borrow::Cow;

use numpy::{PyArray1, PyArrayDyn, PyUntypedArray, ToPyArray};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyString;
use pyo3::{IntoPyObjectExt, intern};
use truefit::{
    Column, Error, Fit, Fitter, Layout, ManyFitter, Matrix, PlainFit, Status, Weighting,
};

use crate::array::{Vector, filled, float64, reversed, shaped};
use crate::call::{compute, fitting, raise, run};
use crate::values::{Values, room_for};

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PlainFits>()?;
    module.add_function(wrap_pyfunction!(polyfit, module)?)?;
    module.add_function(wrap_pyfunction!(plain_fit, module)?)?;
    module.add_function(wrap_pyfunction!(plain_fits, module)?)
}

/// The coefficients with the highest power first, and whether they were adjusted.
#[pyfunction]
#[pyo3(signature = (x, y, degree, w, /))]
fn plain_fit<'py>(
    x: &Bound<'py, PyAny>,
    y: &Bound<'py, PyAny>,
    degree: usize,
    w: Option<&Bound<'py, PyAny>>,
) -> PyResult<(Vector<'py>, bool)> {
    let py = x.py();
    let (x, y) = (Values::new(x, "x")?, Values::new(y, "y")?);
    let w = w.map(|w| Values::new(w, "w")).transpose()?;
    let fit = Series { py, x, y, w, degree }.plain_fit().map_err(raise)?;
    let coefficients = reversed(py, fit.coefficients());
    Ok((coefficients, fit.is_adjusted()))
}

/// What [`plain_fits`] finds for each series.
#[pyclass(frozen, get_all, module = "truefit._core")]
struct PlainFits {
    /// A column for each series, with the highest power first.
    coefficients: Py<PyArrayDyn<f64>>,
    /// The rows that each used, or 0 if it could not be fitted.
    rows: Py<PyArray1<u64>>,
    /// Empty unless they were asked for.
    residuals: Py<PyArray1<f64>>,
    adjusted: bool,
}

/// Fits the series along `axis` of a flattened matrix of `shape`.
#[pyfunction]
#[pyo3(signature = (x, y, shape, axis, degree, w, with_residuals, /))]
fn plain_fits<'py>(
    x: &Bound<'py, PyAny>,
    y: &Bound<'py, PyAny>,
    shape: [usize; 2],
    axis: usize,
    degree: usize,
    w: Option<&Bound<'py, PyAny>>,
    with_residuals: bool,
) -> PyResult<PlainFits> {
    let (py, layout) = (x.py(), Layout::along(&shape, axis).map_err(raise)?);
    let (x, y) = (Values::new(x, "x")?, Values::new(y, "y")?);
    let w = w.map(|w| Values::new(w, "w")).transpose()?;
    let work = fitting(y.len(), degree);
    let (x, y, w) = (x.column(), y.column(), w.as_ref().map(Values::column));
    let fits = compute(py, work, || truefit::polyfit_many(x, y, layout, degree, w))?;
    let series = layout.series();
    let coefficients = filled(py, &[degree + 1, series], 0, |out| {
        let powers = fits.coefficients().rchunks(series.max(1));
        for (out, power) in out.chunks_mut(series.max(1)).zip(powers) {
            out.copy_from_slice(power);
        }
        Ok(())
    })?;
    let rows = (fits.n().iter().zip(fits.statuses()))
        .map(|(&rows, &status)| if status == Status::Fitted { rows } else { 0 });
    let residuals = if with_residuals {
        let weighting = w.map_or(Weighting::Equal, |_| Weighting::Root);
        let fitter = ManyFitter::degree(degree).weighted(weighting, w);
        let statistics = compute(py, work, || fitter.fit(x, y, layout))?;
        statistics.rss().to_pyarray(py)
    } else {
        PyArray1::from_slice(py, &[])
    };
    Ok(PlainFits {
        coefficients: coefficients.unbind(),
        rows: PyArray1::from_iter(py, rows).unbind(),
        residuals: residuals.unbind(),
        adjusted: fits.adjusted() > 0,
    })
}

/// A plain column, or one of pandas, Polars or xarray that holds a plain array.
#[inline]
fn common_column<'py>(object: &Bound<'py, PyAny>) -> Option<Values<'py>> {
    Values::plain(object).or_else(|| {
        // An array of another class may have a mask.
        if object.is_instance_of::<PyUntypedArray>() {
            return None;
        }
        let array = object.call_method0(intern!(object.py(), "__array__"));
        Values::plain(&array.ok()?)
    })
}

/// The arguments of the common call: one series of plain numbers.
struct Series<'py> {
    py: Python<'py>,
    x: Values<'py>,
    y: Values<'py>,
    w: Option<Values<'py>>,
    degree: usize,
}

impl<'py> Series<'py> {
    #[inline]
    fn common(
        [x, y, degree]: [&Bound<'py, PyAny>; 3],
        w: Option<&Bound<'py, PyAny>>,
    ) -> Option<Self> {
        Some(Self {
            py: x.py(),
            degree: degree.extract().ok()?,
            y: common_column(y)?,
            x: common_column(x)?,
            w: match w {
                Some(w) => Some(common_column(w)?),
                None => None,
            },
        })
    }

    #[inline]
    fn plain_fit(&self) -> truefit::Result<PlainFit> {
        let (x, y, degree) = (self.x.column(), self.y.column(), self.degree);
        let w = self.w.as_ref().map(Values::column);
        let work = fitting(self.x.len(), degree);
        run(self.py, work, || truefit::polyfit(x, y, degree, w))
    }

    /// The fit with its statistics, in which `w` is 1/sigma if `absolute` and otherwise relative.
    fn fit(&self, absolute: bool) -> truefit::Result<Fit> {
        let (x, y) = (self.x.column(), self.y.column());
        let w = self.w.as_ref().filter(|_| absolute).map(Values::to_slice).transpose()?;
        let read_sigma = |start: usize, out: &mut [f64]| match &w {
            Some(w) => (out.iter_mut().zip(&w[start..])).for_each(|(out, w)| *out = 1.0 / w.abs()),
            None => out.fill(1.0),
        };
        let fitter = Fitter::degree(self.degree);
        let fitter = match &self.w {
            _ if absolute => fitter.sigma(Column::from_reader(self.x.len(), &read_sigma)),
            Some(w) => fitter.weighted(Weighting::Root, Some(w.column())),
            None => fitter,
        };
        let work = fitting(self.x.len(), self.degree);
        run(self.py, work, || fitter.fit(x, y))
    }

    /// Those of the weighted Vandermonde matrix with columns of unit length.
    fn singular_values(&self) -> truefit::Result<Vec<f64>> {
        let (x, rows, terms) = (self.x.to_slice()?, self.x.len(), self.degree + 1);
        let w = self.w.as_ref().map(Values::to_slice).transpose()?;
        run(self.py, fitting(rows * terms, terms), || {
            let mut columns = room_for(rows * terms)?;
            let mut column = w.map_or_else(|| vec![1.0; rows], Cow::into_owned);
            for _ in 0..terms {
                let length = column.iter().map(|entry| entry * entry).sum::<f64>().sqrt();
                if !(1e-100..1e100).contains(&length) {
                    return Err(Error::OutOfRange { name: "a column" });
                }
                columns.extend(column.iter().map(|entry| entry / length));
                let unit = &columns[columns.len() - rows..];
                for ((entry, unit), x) in column.iter_mut().zip(unit).zip(x.iter()) {
                    *entry = unit * x;
                }
            }
            let matrix = Matrix::column_major(&columns, rows, terms)?;
            let no_sides = Matrix::column_major(&[], rows, 0)?;
            Ok(truefit::lstsq(matrix, no_sides, None)?.singular_values)
        })
    }

    /// Whether `rcond` is sure to leave every singular value.
    fn has_full_rank(&self, rcond: &Bound<'py, PyAny>) -> PyResult<bool> {
        let (rows, terms) = (self.x.len(), self.degree.saturating_add(1));
        let is_regular = self.degree <= truefit::MAX_DEGREE
            && rows >= terms
            && self.w.as_ref().is_none_or(|w| w.len() == rows);
        let Some(rcond) = rcond.extract::<f64>().ok().filter(|&rcond| is_regular && rcond > 0.0)
        else {
            return Ok(false);
        };
        let values = unless_failed(self.singular_values())?;
        Ok(values.is_some_and(|values| values[terms - 1] > rcond * values[0]))
    }

    /// Rows of zero weight are skipped by right, and NaN is not.
    fn has_only_zero_weights_to_skip(&self) -> bool {
        let is_finite = |values: &Values| {
            values.to_slice().is_ok_and(|values| values.iter().all(|value| value.is_finite()))
        };
        (self.w.as_ref()).is_some_and(|w| [w, &self.x, &self.y].into_iter().all(is_finite))
    }

    /// What `polyfit` returns, unless the data needs the general treatment.
    #[inline]
    fn answer(&self, extra: Extra) -> PyResult<Option<Bound<'py, PyAny>>> {
        let Some(plain) = unless_failed(self.plain_fit())? else {
            return Ok(None);
        };
        let coefficients = reversed(self.py, plain.coefficients());
        let whole = plain.skipped() == 0;
        let answer = match extra {
            Extra::Nothing if whole || self.has_only_zero_weights_to_skip() => {
                Some(coefficients.into_any())
            }
            _ if !whole || self.x.len() <= self.degree + 1 => None,
            Extra::Covariance { unscaled } => self.with_covariance(coefficients, unscaled)?,
            _ => self.with_diagnostics(coefficients)?,
        };
        if answer.is_some() && plain.is_adjusted() {
            let general = self.py.import("truefit._polyfit")?;
            general.call_method0("warn_adjusted")?;
        }
        Ok(answer)
    }

    fn with_covariance(
        &self,
        coefficients: Vector<'py>,
        unscaled: bool,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let covariance = self.fit(unscaled).and_then(|fit| fit.covariance());
        let Some(mut entries) = unless_failed(covariance)? else {
            return Ok(None);
        };
        entries.reverse();
        let covariance = shaped(self.py, &[self.degree + 1; 2], &entries)?;
        Ok(Some((coefficients, covariance).into_bound_py_any(self.py)?))
    }

    fn with_diagnostics(&self, coefficients: Vector<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        static INT32: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let (py, fit) = (self.py, self.fit(false));
        let figures = fit.and_then(|fit| Ok((fit.rss(), self.singular_values()?)));
        let Some((rss, singular_values)) = unless_failed(figures)? else {
            return Ok(None);
        };
        let rank = INT32.import(py, "numpy", "int32")?.call1((self.degree + 1,))?;
        let rcond = float64(py, self.x.len() as f64 * f64::EPSILON)?;
        let (residuals, singular_values) = ([rss].to_pyarray(py), singular_values.to_pyarray(py));
        let answer = (coefficients, residuals, rank, singular_values, rcond);
        answer.into_bound_py_any(py).map(Some)
    }
}

/// What `full` and `cov` ask for beside the coefficients.
#[derive(Clone, Copy)]
enum Extra {
    Nothing,
    Diagnostics,
    Covariance { unscaled: bool },
}

/// `None` for a failure, which the general treatment answers or explains as NumPy would.
#[inline]
fn unless_failed<T>(outcome: truefit::Result<T>) -> PyResult<Option<T>> {
    match outcome {
        Err(error @ Error::Interrupted) => Err(raise(error)),
        outcome => Ok(outcome.ok()),
    }
}

/// Least-squares polynomial coefficients, highest power first, as from ``numpy.polyfit``.
///
/// Each is the exact solution, rounded once. Where x is so far from zero that ``polyval`` of those
/// would miss the data, it warns and returns coefficients that evaluate better. ``truefit.fit``
/// has no such limit.
///
/// ``y`` is a vector, or has a series in each column. ``w`` multiplies the residuals, so give
/// 1/sigma. ``rcond``, if given, drops singular values below that share of the largest. ``full``
/// returns ``(coefficients, residuals, rank, singular_values, rcond)``. ``cov`` returns
/// ``(coefficients, covariance)``, scaled by the residuals unless it is ``"unscaled"``.
/// Masked rows are left out, and NaN is not.
///
/// >>> import truefit as tf
/// >>> tf.polyfit([0, 1, 2, 3, 4], [0, 1, 4, 9, 16], 3)
/// array([0., 1., 0., 0.])
#[pyfunction]
#[pyo3(
    signature = (x, y, deg, rcond=None, full=None, w=None, cov=None),
    text_signature = "(x, y, deg, rcond=None, full=False, w=None, cov=False)"
)]
#[allow(clippy::doc_lazy_continuation, reason = "the example is in Python")]
fn polyfit<'py>(
    x: &Bound<'py, PyAny>,
    y: &Bound<'py, PyAny>,
    deg: &Bound<'py, PyAny>,
    rcond: Option<&Bound<'py, PyAny>>,
    full: Option<&Bound<'py, PyAny>>,
    w: Option<&Bound<'py, PyAny>>,
    cov: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    static GENERAL: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let py = x.py();
    let extra = match (full, cov) {
        (Some(full), _) if full.is_truthy()? => Extra::Diagnostics,
        (_, Some(cov)) if cov.is_truthy()? => Extra::Covariance {
            unscaled: cov.cast::<PyString>().is_ok_and(|cov| cov == "unscaled"),
        },
        _ => Extra::Nothing,
    };
    if (rcond.is_none() || !matches!(extra, Extra::Diagnostics))
        && let Some(series) = Series::common([x, y, deg], w)
        && rcond.map_or(Ok(true), |rcond| series.has_full_rank(rcond))?
        && let Some(answer) = series.answer(extra)?
    {
        return Ok(answer);
    }
    let general = GENERAL.import(py, "truefit._polyfit", "polyfit")?;
    general.call1((x, y, deg, rcond, full, w, cov))
}
