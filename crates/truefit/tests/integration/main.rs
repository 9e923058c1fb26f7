//! The library, tested through its public interface.

mod accumulator;
mod degree;
mod distributions;
mod equation;
mod errors;
mod high;
mod interpolate;
mod known_values;
mod lstsq;
mod many;
mod matrices;
mod nist;
mod options;
mod oracle;
mod polynomial;
mod promise;
mod regress;
mod reproducible;
mod robust;
mod samples;
mod smooth;
mod statistics;
mod stored;
mod time;
mod weighted;
