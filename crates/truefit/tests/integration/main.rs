//! The library, tested through its public interface.

mod accumulator;
mod distributions;
mod equation;
mod interpolate;
mod known_values;
mod lstsq;
mod many;
mod matrices;
mod nist;
mod oracle;
mod polynomial;
mod promise;
mod regress;
mod reproducible;
mod samples;
mod smooth;
mod statistics;
mod stored;
mod time;
