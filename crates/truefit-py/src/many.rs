//! Fits of many series at once.

use numpy::{Element, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use truefit::{Layout, ManyFitter, NO_GROUP, Status};

use crate::array::{Array, List, filled, shaped};
use crate::call::{compute, fitting, raise};
use crate::keys::Groups;
use crate::options::{Options, work};
use crate::values::{Values, weight_column};

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let statuses: Vec<String> = Status::ALL.iter().map(Status::to_string).collect();
    module.add("STATUSES", statuses)?;
    module.add("NO_GROUP", NO_GROUP)?;
    module.add_class::<Fits>()?;
    module.add_function(wrap_pyfunction!(fit_many, module)?)?;
    module.add_function(wrap_pyfunction!(fit_groups, module)?)
}

/// Converts the arguments that both kinds of fit have, and lends `fit` the fitter, x and y.
fn with_fitter<'py>(
    [x, y]: [&Bound<'py, PyAny>; 2],
    options: Options<'py>,
    [weights, sigma]: [Option<&Bound<'py, PyAny>>; 2],
    rows: Option<usize>,
    fit: impl FnOnce(ManyFitter, [truefit::Column; 2]) -> truefit::Result<truefit::Fits> + Send,
) -> PyResult<Fits> {
    let py = x.py();
    let (x, y) = (Values::new(x, "x")?, Values::new(y, "y")?);
    let (weighting, weights) = weight_column(weights, sigma, rows.unwrap_or(x.len()))?;
    let specification = options.specification(weighting)?;
    let work = work(&specification, y.len());
    let fitter =
        ManyFitter::new(&specification).weighted(weighting, weights.as_ref().map(Values::column));
    let columns = [x.column(), y.column()];
    compute(py, work, || fit(fitter, columns)).map(Fits)
}

/// The columns are flat, and `y` has `shape`.
#[pyfunction]
#[pyo3(signature = (x, y, options, weights, sigma, shape, axis, /))]
fn fit_many<'py>(
    x: &Bound<'py, PyAny>,
    y: &Bound<'py, PyAny>,
    options: Options<'py>,
    weights: Option<&Bound<'py, PyAny>>,
    sigma: Option<&Bound<'py, PyAny>>,
    shape: Vec<usize>,
    axis: usize,
) -> PyResult<Fits> {
    let layout = Layout::along(&shape, axis).map_err(raise)?;
    with_fitter([x, y], options, [weights, sigma], Some(shape[axis]), |fitter, [x, y]| {
        fitter.fit(x, y, layout)
    })
}

#[pyfunction]
#[pyo3(signature = (x, y, options, weights, sigma, groups, /))]
fn fit_groups<'py>(
    x: &Bound<'py, PyAny>,
    y: &Bound<'py, PyAny>,
    options: Options<'py>,
    weights: Option<&Bound<'py, PyAny>>,
    sigma: Option<&Bound<'py, PyAny>>,
    groups: &Groups,
) -> PyResult<Fits> {
    with_fitter([x, y], options, [weights, sigma], None, |fitter, [x, y]| {
        fitter.fit_groups(&groups.0, x, y)
    })
}

/// Finished fits, which `truefit.Fits` wraps. Their arrays are flat.
#[pyclass(frozen, module = "truefit._core")]
struct Fits(truefit::Fits);

impl Fits {
    fn each<'py, T: Element>(&self, py: Python<'py>, of: impl Fn(usize) -> T) -> List<'py, T> {
        PyArray1::from_iter(py, (0..self.0.len()).map(of))
    }

    /// A new array of `shape`, which `write` fills from x and perhaps y.
    fn curves<'py>(
        &self,
        x: &Bound<'py, PyAny>,
        y: Option<&Bound<'py, PyAny>>,
        shape: &[usize],
        write: impl FnOnce(truefit::Column, Option<truefit::Column>, &mut [f64]) -> truefit::Result<()>
        + Send,
    ) -> PyResult<Array<'py>> {
        let py = x.py();
        let (x, y) = (Values::new(x, "x")?, y.map(|y| Values::new(y, "y")).transpose()?);
        let (x, y) = (x.column(), y.as_ref().map(Values::column));
        let work = fitting(shape.iter().product(), self.0.degree());
        filled(py, shape, work, |out| write(x, y, out))
    }
}

fn flat<'py>(py: Python<'py>, values: &[f64]) -> PyResult<Array<'py>> {
    shaped(py, &[values.len()], values)
}

#[pymethods]
impl Fits {
    #[new]
    fn from_bytes(bytes: &[u8]) -> PyResult<Self> {
        truefit::Fits::from_bytes(bytes).map(Self).map_err(raise)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyBytes>,) {
        (PyBytes::new(py, &self.0.to_bytes()),)
    }

    #[staticmethod]
    fn assemble(pieces: Vec<(PyRef<'_, Self>, PyReadonlyArray1<'_, usize>)>) -> PyResult<Self> {
        let mut borrowed = Vec::with_capacity(pieces.len());
        for (fits, numbers) in &pieces {
            borrowed.push((&fits.0, numbers.as_slice()?));
        }
        truefit::Fits::assemble(&borrowed).map(Self).map_err(raise)
    }

    #[getter]
    fn degree(&self) -> usize {
        self.0.degree()
    }

    #[getter]
    fn coefficients<'py>(&self, py: Python<'py>) -> PyResult<Array<'py>> {
        flat(py, self.0.coefficients())
    }

    #[getter]
    fn std_errors<'py>(&self, py: Python<'py>) -> PyResult<Array<'py>> {
        flat(py, self.0.std_errors())
    }

    #[getter]
    fn rss<'py>(&self, py: Python<'py>) -> PyResult<Array<'py>> {
        flat(py, self.0.rss())
    }

    #[getter]
    fn residual_sd<'py>(&self, py: Python<'py>) -> PyResult<Array<'py>> {
        flat(py, self.0.residual_sd())
    }

    #[getter]
    fn r_squared<'py>(&self, py: Python<'py>) -> PyResult<Array<'py>> {
        flat(py, self.0.r_squared())
    }

    #[getter]
    fn n<'py>(&self, py: Python<'py>) -> List<'py, i64> {
        PyArray1::from_iter(py, self.0.n().iter().map(|&rows| rows as i64))
    }

    /// -1 for a series that was not fitted.
    #[getter]
    fn degrees<'py>(&self, py: Python<'py>) -> List<'py, i64> {
        self.each(py, |series| self.0.degree_of(series).map_or(-1, |degree| degree as i64))
    }

    #[getter]
    fn n_outliers<'py>(&self, py: Python<'py>) -> List<'py, i64> {
        self.each(py, |series| self.0.outliers_of(series).unwrap_or(0) as i64)
    }

    #[getter]
    fn converged<'py>(&self, py: Python<'py>) -> List<'py, bool> {
        self.each(py, |series| self.0.has_converged(series))
    }

    /// Positions in `STATUSES`.
    #[getter]
    fn codes<'py>(&self, py: Python<'py>) -> List<'py, u8> {
        PyArray1::from_iter(py, self.0.statuses().iter().map(|&status| status as u8))
    }

    /// The curves at `x`, or `y` less them, as an array of `shape` whose series run along `axis`.
    #[pyo3(signature = (x, y, shape, axis, /))]
    fn evaluate<'py>(
        &self,
        x: &Bound<'py, PyAny>,
        y: Option<&Bound<'py, PyAny>>,
        shape: Vec<usize>,
        axis: usize,
    ) -> PyResult<Array<'py>> {
        let layout = Layout::along(&shape, axis).map_err(raise)?;
        self.curves(x, y, &shape, |x, y, out| self.0.eval_into(x, y, layout, out))
    }

    /// The same for rows, each of which belongs to the series that `indices` gives.
    #[pyo3(signature = (x, y, indices, /))]
    fn evaluate_rows<'py>(
        &self,
        x: &Bound<'py, PyAny>,
        y: Option<&Bound<'py, PyAny>>,
        indices: PyReadonlyArray1<'py, u32>,
    ) -> PyResult<Array<'py>> {
        let indices = indices.as_slice()?;
        self.curves(x, y, &[indices.len()], |x, y, out| self.0.eval_rows_into(indices, x, y, out))
    }
}
