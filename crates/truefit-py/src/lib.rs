//! `truefit._core`, the extension module of the Python package. It only converts.
//!
//! Arrays and lists of plain numbers are read here. Any other input goes to Python, which knows
//! masks, labels, units and dates, and comes back as a plain array.

mod accumulator;
mod array;
mod call;
mod fit;
mod interpolate;
mod keys;
mod linear;
mod many;
mod operand;
mod options;
mod passes;
mod polyfit;
mod polynomial;
mod quality;
mod rows;
mod scatter;
mod smooth;
mod time;
mod values;

use pyo3::prelude::*;

/// Runs the command line, and gives its exit status.
#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<std::ffi::OsString>) -> u8 {
    py.detach(|| truefit_cli::run(arguments))
}

#[pymodule]
#[pyo3(name = "_core")]
fn extension(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("MAX_DEGREE", truefit::MAX_DEGREE)?;
    module.add("MAX_STORED_BYTES", truefit::MAX_STORED_BYTES)?;
    module.add_class::<accumulator::Accumulator>()?;
    module.add_class::<polynomial::Polynomial>()?;
    module.add_class::<quality::Quality>()?;
    module.add_class::<time::TimeAxis>()?;
    module.add_function(wrap_pyfunction!(command, module)?)?;
    module.add_function(wrap_pyfunction!(polynomial::polyval, module)?)?;
    module.add_function(wrap_pyfunction!(polynomial::integer_polyval, module)?)?;
    module.add_function(wrap_pyfunction!(time::ticks_since, module)?)?;
    fit::register(module)?;
    passes::register(module)?;
    polyfit::register(module)?;
    linear::register(module)?;
    smooth::register(module)?;
    interpolate::register(module)?;
    keys::register(module)?;
    many::register(module)
}
