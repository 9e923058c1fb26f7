//! The reason for a degree, as a fit reports and saves it.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Why a degree was chosen.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DegreeChoice {
    /// The lowest degree that was tried.
    pub lowest: usize,
    /// The highest degree that was tried.
    pub highest: usize,
    /// Whether the chosen degree reproduces y to rounding error.
    pub exact: bool,
    /// Whether x repeats, so that the mean at each x was judged.
    #[serde(default)]
    pub on_means: bool,
    #[serde(default)]
    pub(crate) criterion: Criterion,
}

/// What ranked the degrees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Criterion {
    /// In an accumulator's fits, and in models of format version 1.
    #[default]
    Bic,
    ConfirmedBic,
    ChiSquared,
}

impl fmt::Display for DegreeChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { lowest, highest, exact, on_means, criterion } = *self;
        let degrees = format!("degrees {lowest} to {highest}");
        match criterion {
            _ if exact => {
                return write!(f, "the lowest degree that reproduces y to rounding error");
            }
            _ if lowest == highest => {
                return write!(f, "the data has too few distinct x to compare degrees");
            }
            Criterion::Bic => write!(f, "the best small-sample BIC of {degrees}"),
            Criterion::ConfirmedBic => {
                write!(f, "the best small-sample BIC of {degrees} whose top term the data confirms")
            }
            Criterion::ChiSquared => write!(f, "the best penalised χ² of {degrees}"),
        }?;
        f.write_str(if on_means { ", judged on the mean at each x" } else { "" })
    }
}
