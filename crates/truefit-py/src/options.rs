//! The options of a fit, from Python's objects to the library's specification.

use pyo3::prelude::*;
use pyo3::types::PyString;
use truefit::{Specification, WeightRule, Weighting};

use crate::call::{LONG, count, fitting, invalid, raise};

type Object<'py> = Bound<'py, PyAny>;

/// The tuple `truefit._options.Options`, whose points are plain numbers.
#[derive(FromPyObject)]
pub(crate) struct Options<'py> {
    pub(crate) degree: Object<'py>,
    pub(crate) weight_rule: Option<Object<'py>>,
    pub(crate) powers: Option<Object<'py>>,
    pub(crate) through: Option<Vec<(f64, f64)>>,
    pub(crate) ridge: f64,
    pub(crate) robust: Object<'py>,
    pub(crate) errors: Object<'py>,
}

impl Options<'_> {
    /// For rows that come with a column of this `weighting`.
    #[inline]
    pub(crate) fn specification(self, weighting: Weighting) -> PyResult<Specification> {
        Ok(Specification {
            degree: match self.degree.cast::<PyString>() {
                Ok(word) if word == "auto" => None,
                _ => Some(count(&self.degree, "degree, unless it is \"auto\",")?),
            },
            weighting,
            weight_rule: self.weight_rule.as_ref().map(weight_rule).transpose()?,
            powers: self.powers.as_ref().map(powers).transpose()?,
            through: self.through.unwrap_or_default(),
            ridge: self.ridge,
            robust: self.robust.is_truthy()?,
            errors: self.errors.str()?.to_cow()?.parse().map_err(raise)?,
        })
    }
}

/// `weights` as a column or as a rule, whichever it is.
#[inline]
pub(crate) fn column_or_rule<'a, 'py>(
    weights: Option<&'a Object<'py>>,
) -> (Option<&'a Object<'py>>, Option<&'a Object<'py>>) {
    match weights {
        Some(rule) if rule.is_instance_of::<PyString>() => (None, weights),
        _ => (weights, None),
    }
}

pub(crate) fn weight_rule(rule: &Object) -> PyResult<WeightRule> {
    rule.str()?.to_cow()?.parse().map_err(raise)
}

fn powers(powers: &Object) -> PyResult<Vec<usize>> {
    let not_a_list = |_| invalid("powers", "must be a list of integers, such as [1, 3]");
    // A longer list repeats a power or passes the highest degree within this many items.
    let items = powers.try_iter().map_err(not_a_list)?;
    let items = items.take(truefit::MAX_DEGREE + 2);
    items.map(|power| count(&power?, "each power")).collect()
}

/// The `work` of fitting `rows` as specified.
#[inline]
pub(crate) fn work(specification: &Specification, rows: usize) -> usize {
    let Specification { powers, robust, errors, .. } = specification;
    if *robust || powers.is_some() || *errors != truefit::Errors::Classical {
        return LONG;
    }
    fitting(rows, specification.highest_degree())
}
