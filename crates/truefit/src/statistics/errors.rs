//! What standard errors assume about the errors in y.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// What standard errors, tests and confidence intervals assume. The coefficients are the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Errors {
    /// Independent errors, whose sizes are equal or as the weights say.
    #[default]
    Classical,
    /// Independent errors of any sizes: the jackknife's (HC3) estimate.
    Unequal,
    /// Errors of any sizes that resemble their neighbours in x, or are shared at one x.
    Correlated,
}

impl Errors {
    /// Every kind.
    pub const ALL: [Self; 3] = [Self::Classical, Self::Unequal, Self::Correlated];

    /// The name that users type.
    pub fn name(self) -> &'static str {
        ["classical", "unequal", "correlated"][self as usize]
    }
}

impl fmt::Display for Errors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Errors {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let named = |errors: &Self| errors.name().eq_ignore_ascii_case(text.trim());
        Self::ALL.into_iter().find(named).ok_or_else(|| {
            let known = Self::ALL.map(Self::name).join(", ");
            Error::invalid("errors", format!("must be one of {known}, not {text:?}"))
        })
    }
}

/// What tests and intervals need to know of errors that are not the classical ones.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Inference {
    pub(crate) errors: Errors,
    /// Of the variances; 0 if they are undefined.
    pub(crate) freedom: f64,
    /// Wald's statistic against the baseline, over the parameters tested.
    pub(crate) f_statistic: Option<f64>,
}
