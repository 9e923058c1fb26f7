//! What is built on fits, or stands beside them.

pub(crate) mod interpolate;
pub(crate) mod regression;
pub(crate) mod smooth;
