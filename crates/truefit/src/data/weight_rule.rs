//! Weights that follow from x or y, so that a new reading's weight is known too.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::data::Column;
use crate::error::{Error, Result};

/// A rule that gives each row its relative weight. It parses from its name, such as `1/x^2`.
///
/// The weight is the double that the formula gives, so the fit has the bits of one with that column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WeightRule {
    /// `1/x`: the variance grows as x.
    #[serde(rename = "1/x")]
    InverseX,
    /// `1/x^2`: the error is a fixed share of x.
    #[serde(rename = "1/x^2")]
    InverseXSquared,
    /// `1/y`: the variance grows as y, as that of a count does.
    #[serde(rename = "1/y")]
    InverseY,
    /// `1/y^2`: the error is a fixed share of y.
    #[serde(rename = "1/y^2")]
    InverseYSquared,
}

impl WeightRule {
    /// Every rule.
    pub const ALL: [Self; 4] =
        [Self::InverseX, Self::InverseXSquared, Self::InverseY, Self::InverseYSquared];

    /// The formula, such as `1/x^2`.
    pub fn name(self) -> &'static str {
        ["1/x", "1/x^2", "1/y", "1/y^2"][self as usize]
    }

    /// The weight of the point, or NaN if the formula gives no positive, finite number there.
    #[inline]
    pub fn weight(self, x: f64, y: f64) -> f64 {
        let value = self.pick(x, y);
        let weight = match self {
            Self::InverseX | Self::InverseY => 1.0 / value,
            Self::InverseXSquared | Self::InverseYSquared => 1.0 / (value * value),
        };
        if weight > 0.0 && weight < f64::INFINITY { weight } else { f64::NAN }
    }

    /// Whichever of the two the rule depends on.
    pub(crate) fn pick<T>(self, x: T, y: T) -> T {
        if matches!(self, Self::InverseX | Self::InverseXSquared) { x } else { y }
    }

    /// Lends `work` the weight column of these rows, and names the rule in its faults.
    pub(crate) fn with_column<T>(
        self,
        x: Column,
        y: Column,
        work: impl FnOnce(Column) -> Result<T>,
    ) -> Result<T> {
        let source = self.pick(x, y);
        let read = |start: usize, out: &mut [f64]| {
            source.copy_into(start, out);
            for value in out {
                // A row that is missing or infinite is dealt with as in any fit.
                let weight = self.weight(*value, *value).max(-1.0);
                *value = if value.is_finite() { weight } else { 1.0 };
            }
        };
        work(Column::from_reader(source.len(), &read)).map_err(|error| match error {
            Error::NegativeWeight { row, .. } => {
                Error::Unweighable { rule: self, row, value: source.get(row) }
            }
            other => other,
        })
    }
}

impl fmt::Display for WeightRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for WeightRule {
    type Err = Error;

    /// Letter case and spaces do not matter, and a square may also be `**2`, `²` or a bare `2`.
    fn from_str(text: &str) -> Result<Self> {
        let plain = |text: &str| {
            text.to_lowercase().replace("**", "").replace('²', "2").replace([' ', '^'], "")
        };
        Self::ALL.into_iter().find(|rule| plain(rule.name()) == plain(text)).ok_or_else(|| {
            let known = Self::ALL.map(Self::name).join(", ");
            Error::invalid("weights", format!("must be a column or one of {known}, not {text:?}"))
        })
    }
}
