//! One module for each command.

pub mod compare;
mod curve;
pub mod fit;
pub mod interpolate;
mod model;
pub mod predict;
pub mod regress;
pub mod smooth;
