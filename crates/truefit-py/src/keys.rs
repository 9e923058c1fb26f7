//! Rows grouped by integers or by text. `truefit._keys` turns every other key into one of those.

use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::PyString;
use truefit::Key;

use crate::array::List;
use crate::call::{compute, raise};

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Groups>()?;
    module.add_function(wrap_pyfunction!(group_code_points, module)?)?;
    module.add_function(wrap_pyfunction!(group_strings, module)?)?;
    module.add_function(wrap_pyfunction!(group_utf8, module)?)
}

#[pyclass(frozen, module = "truefit._core")]
pub(crate) struct Groups(pub(crate) truefit::Groups<i64>);

#[pymethods]
impl Groups {
    #[new]
    fn new(
        keys: PyReadonlyArray1<'_, i64>,
        missing: Option<PyReadonlyArray1<'_, bool>>,
    ) -> PyResult<Self> {
        let missing = missing.as_ref().map(|flags| flags.as_slice()).transpose()?;
        let (py, keys) = (keys.py(), keys.as_slice()?);
        let groups = compute(py, 2 * keys.len(), || match missing {
            None => truefit::Groups::new(keys),
            Some(missing) => truefit::Groups::from_fn(keys.len(), |row| {
                (missing.get(row) == Some(&false)).then_some(keys[row])
            }),
        });
        groups.map(Self)
    }

    #[getter]
    fn keys<'py>(&self, py: Python<'py>) -> List<'py, i64> {
        self.0.keys().to_pyarray(py)
    }

    #[getter]
    fn sizes<'py>(&self, py: Python<'py>) -> List<'py, u32> {
        self.0.sizes().to_pyarray(py)
    }

    #[getter]
    fn indices<'py>(&self, py: Python<'py>) -> List<'py, u32> {
        self.0.indices().to_pyarray(py)
    }
}

/// The code points of the sorted keys, each filled with zeros to one width; that width; the groups.
type TextGroups<'py> = (List<'py, u32>, usize, Groups);

fn numbered<K: Key>(groups: truefit::Groups<K>) -> Groups {
    Groups(groups.map_keys(|index, _| index as i64))
}

fn decoded<'py>(py: Python<'py>, groups: truefit::Groups<&[u8]>) -> TextGroups<'py> {
    let length = |key: &&[u8]| match key.is_ascii() {
        true => key.len(),
        false => String::from_utf8_lossy(key).chars().count(),
    };
    let width = groups.keys().iter().map(length).max().unwrap_or(0).max(1);
    let mut points = vec![0; width * groups.keys().len()];
    for (out, key) in points.chunks_mut(width).zip(groups.keys()) {
        let text = String::from_utf8_lossy(key);
        out.iter_mut().zip(text.chars()).for_each(|(out, point)| *out = point.into());
    }
    (points.into_pyarray(py), width, numbered(groups))
}

/// For NumPy's strings, as a row of code points for each key.
#[pyfunction]
fn group_code_points<'py>(text: PyReadonlyArray2<'py, u32>) -> PyResult<TextGroups<'py>> {
    let (py, points) = (text.py(), text.as_slice()?);
    let (rows, width) = (text.shape()[0], text.shape()[1]);
    let key = |row: usize| Some(&points[row * width..][..width]);
    let groups = compute(py, 10 * rows, || truefit::Groups::from_fn(rows, key))?;
    Ok((groups.keys().concat().into_pyarray(py), width, numbered(groups)))
}

/// For Python's strings. A row that holds anything else is in no group.
#[pyfunction]
fn group_strings<'py>(keys: PyReadonlyArray1<'py, Py<PyAny>>) -> PyResult<TextGroups<'py>> {
    let py = keys.py();
    let text = |key| Some(Py::bind(key, py).cast::<PyString>().ok()?.to_str().ok()?.as_bytes());
    let texts = Vec::from_iter(keys.as_slice()?.iter().map(text));
    // The GIL is kept, or another thread could free a string while it is read.
    let groups = truefit::Groups::of_text(texts.len(), |row| texts[row]).map_err(raise)?;
    Ok(decoded(py, groups))
}

/// For Arrow's strings: row i is `bytes[offsets[i]:offsets[i + 1]]`, unless it is `missing`.
#[pyfunction]
fn group_utf8<'py>(
    bytes: PyReadonlyArray1<'py, u8>,
    offsets: PyReadonlyArray1<'py, i64>,
    missing: Option<PyReadonlyArray1<'py, bool>>,
) -> PyResult<TextGroups<'py>> {
    let missing = missing.as_ref().map_or(Ok(&[][..]), |flags| flags.as_slice())?;
    let (py, bytes, offsets) = (bytes.py(), bytes.as_slice()?, offsets.as_slice()?);
    let rows = offsets.len().saturating_sub(1);
    let key = |row: usize| match missing.get(row) {
        Some(true) => None,
        _ => bytes.get(offsets[row] as usize..offsets[row + 1] as usize),
    };
    Ok(decoded(py, compute(py, 10 * rows, || truefit::Groups::of_text(rows, key))?))
}
