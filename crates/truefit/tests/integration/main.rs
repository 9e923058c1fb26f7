//! The library, tested through its public interface.

mod distributions;
mod equation;
mod interpolate;
mod lstsq;
mod nist;
mod polynomial;
mod smooth;
mod time;
