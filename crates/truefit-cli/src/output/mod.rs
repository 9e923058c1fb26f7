//! From results to standard output and to files.

pub mod files;
pub mod picture;
pub mod results;
pub mod table;

/// Standard output, buffered.
pub type Stdout = std::io::BufWriter<std::io::Stdout>;
