//! What to fit: the one value that every way of fitting takes, and the methods that fill it in.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::MAX_DEGREE;
use crate::certify::Model;
use crate::data::{WeightRule, Weighting};
use crate::error::{Error, Result};
use crate::statistics::{Baseline, Errors};

/// The highest degree that an automatic choice tries, unless the `through` points need more.
const HIGHEST_AUTOMATIC: usize = 10;

/// Every option of a polynomial fit, without its data. The default chooses the degree.
///
/// [`Fitter`](crate::Fitter) and [`ManyFitter`](crate::ManyFitter) are made from one, or fill one in
/// by methods of the same names. An [`Accumulator`](crate::Accumulator) takes one, and a
/// [`Fit`](crate::Fit::specification) keeps it.
///
/// ```
/// use truefit::{Fitter, Layout, ManyFitter, Specification};
///
/// let proportional = Specification { powers: Some(vec![1]), ..Specification::default() };
/// let (x, y) = ([1.0, 2.0], [3.0, 6.0]);
/// let one = Fitter::new(&proportional).fit(&x, &y)?;
/// let many = ManyFitter::new(&proportional).fit(&x, &y, Layout::along(&[2, 1], 0)?)?;
/// assert_eq!(many.coefficients_of(0), one.coefficients());
/// # Ok::<(), truefit::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Specification<Powers = Vec<usize>, Points = Vec<(f64, f64)>> {
    /// At most [`MAX_DEGREE`]. `None` takes the highest of the `powers`, or chooses from the data.
    pub degree: Option<usize>,
    /// What the column of weights means, if the rows come with one.
    pub weighting: Weighting,
    /// Relative weights that follow from x or y, in place of a column.
    pub weight_rule: Option<WeightRule>,
    /// The only powers of the user's own x to use. The other coefficients are exactly zero.
    pub powers: Option<Powers>,
    /// Each `(x, y)` through which the curve must pass exactly.
    pub through: Points,
    /// Adds `ridge * Σ a[k]²`, over k ≥ 1, to the sum of squares that is minimised.
    pub ridge: f64,
    /// Whether to discount wild y by Tukey's bisquare, from a start that resists them.
    pub robust: bool,
    /// What standard errors, tests and confidence intervals assume.
    pub errors: Errors,
}

/// One whose lists are borrowed, which lets a [`Fitter`](crate::Fitter) be copied.
pub(super) type Borrowed<'a> = Specification<&'a [usize], &'a [(f64, f64)]>;

impl Borrowed<'_> {
    pub(super) const AUTOMATIC: Self = Self {
        degree: None,
        weighting: Weighting::Equal,
        weight_rule: None,
        powers: None,
        through: &[],
        ridge: 0.0,
        robust: false,
        errors: Errors::Classical,
    };
}

impl Default for Specification {
    fn default() -> Self {
        Borrowed::AUTOMATIC.converted()
    }
}

impl<Powers: Deref<Target = [usize]>, Points: Deref<Target = [(f64, f64)]>>
    Specification<Powers, Points>
{
    /// The same options, with their lists held in another way.
    #[inline]
    pub(super) fn converted<'a, P: From<&'a [usize]>, T: From<&'a [(f64, f64)]>>(
        &'a self,
    ) -> Specification<P, T> {
        let &Self { degree, weighting, weight_rule, ridge, robust, errors, .. } = self;
        let (powers, through) = (self.powers.as_deref().map(P::from), T::from(&self.through));
        Specification { degree, weighting, weight_rule, powers, through, ridge, robust, errors }
    }

    /// Refuses options that make no sense for any data. Every fit does this first.
    ///
    /// # Errors
    /// If an option is impossible, two cannot be used together, or the constraints contradict.
    pub fn check(&self) -> Result<()> {
        self.model(self.highest_degree()).map(drop)
    }

    /// The degree, unless it is chosen from the data.
    #[inline]
    pub fn fixed_degree(&self) -> Option<usize> {
        self.degree.or_else(|| Some(self.powers.as_ref()?.iter().copied().max().unwrap_or(0)))
    }

    /// The degree, or the highest that a choice could give.
    pub fn highest_degree(&self) -> usize {
        self.fixed_degree().unwrap_or_else(|| self.highest_automatic_degree())
    }

    /// Whether R² measures y from its mean, as it does unless every curve is 0 at x = 0.
    ///
    /// # Errors
    /// As for [`Specification::check`].
    pub fn is_centred(&self) -> Result<bool> {
        Ok(matches!(
            self.model(self.highest_degree())?.baseline(),
            Baseline::Mean | Baseline::Unnested
        ))
    }

    pub(super) fn highest_automatic_degree(&self) -> usize {
        self.pinned().len().clamp(HIGHEST_AUTOMATIC, MAX_DEGREE)
    }

    /// The distinct x of the `through` points. Each takes up one degree.
    pub(super) fn pinned(&self) -> Vec<f64> {
        let mut pinned = Vec::from_iter(self.through.iter().map(|&(x, _)| x));
        pinned.sort_by(f64::total_cmp);
        pinned.dedup();
        pinned
    }

    /// Refuses a `model` whose unknowns need some of the `distinct` x at which every curve is the
    /// same. Only fractions could otherwise prove it singular.
    #[inline]
    pub(super) fn check_rank(&self, model: &Model, distinct: &[f64]) -> Result<()> {
        if model.is_plain() || model.is_penalised() || distinct.len() > model.degree {
            return Ok(());
        }
        let is_free = |&&x: &&f64| {
            self.through.iter().all(|point| point.0 != x)
                && (x != 0.0 || self.powers.as_ref().is_none_or(|powers| powers.contains(&0)))
        };
        let range = distinct.iter().filter(is_free).count() + 1..=distinct.len();
        if range.contains(&model.unknowns()) { Err(Error::Singular) } else { Ok(()) }
    }

    /// What the weights mean, whether a column or a rule gives them.
    #[inline]
    pub(super) fn effective_weighting(&self) -> Weighting {
        self.weight_rule.map_or(self.weighting, |_| Weighting::Relative)
    }

    /// The polynomials of `degree` that compete, if the options make sense.
    #[inline]
    pub(super) fn model(&self, degree: usize) -> Result<Model> {
        Error::check_limit("the degree", MAX_DEGREE, degree)?;
        let conflict = |options, reason| Err(Error::ConflictingOptions { options, reason });
        if self.weight_rule.is_some() && self.weighting != Weighting::Equal {
            return conflict(
                ["a weight rule", self.weighting.name()],
                "each gives the rows their weights",
            );
        }
        if !(0.0..f64::INFINITY).contains(&self.ridge) {
            let reason = format!("must be a finite number, 0 or more; it is {}", self.ridge);
            return Err(Error::invalid("ridge", reason));
        }
        if self.ridge != 0.0 && self.fixed_degree().is_none() {
            return conflict(
                ["ridge", "an automatic degree"],
                "ridge tames a degree that is too high, so give that degree",
            );
        }
        if let Some((x, y)) = self.through.iter().find(|(x, y)| !(x.is_finite() && y.is_finite())) {
            let reason = format!("needs finite points; one is ({x}, {y})");
            return Err(Error::invalid("through", reason));
        }
        Error::check_limit("the number of `through` points", MAX_DEGREE + 1, self.through.len())?;
        if let Some(powers) = &self.powers {
            check_powers(powers, degree)?;
        }
        Model::new(degree, self.powers.as_deref(), &self.through, self.ridge)
    }
}

fn check_powers(powers: &[usize], degree: usize) -> Result<()> {
    let fault = |reason: String| Err(Error::invalid("powers", reason));
    if powers.is_empty() {
        return fault("must name at least one power".into());
    }
    for (index, power) in powers.iter().enumerate() {
        if *power > degree {
            return fault(format!("includes {power}, which is above the degree, {degree}"));
        }
        if powers[..index].contains(power) {
            return fault(format!("names {power} twice"));
        }
    }
    Ok(())
}

/// The methods that set the options of a [`Fitter`](crate::Fitter), which is `self` or its `$field`.
macro_rules! option_methods {
    ($($field:tt)?) => {
        /// Fits as `specification` says. If it has a weighting, [`Self::weighted`] gives the column.
        #[inline]
        pub fn new(specification: &'a $crate::Specification) -> Self {
            let mut fitter = Self::default();
            fitter$(.$field)?.specification = specification.converted();
            fitter
        }

        /// Fits of the given degree, at most [`MAX_DEGREE`](crate::MAX_DEGREE).
        #[inline]
        pub fn degree(degree: usize) -> Self {
            let mut fitter = Self::default();
            fitter$(.$field)?.specification.degree = Some(degree);
            fitter
        }

        /// Fits whose degree is chosen from the data, or is the highest of the [`powers`](Self::powers).
        pub fn auto() -> Self {
            Self::default()
        }

        /// Relative weights, which multiply the squared residuals. Errors are scaled by the residuals.
        pub fn weights(self, weights: impl Into<$crate::Column<'a>>) -> Self {
            self.weighted($crate::Weighting::Relative, Some(weights.into()))
        }

        /// The known standard deviation of each y. Errors are then absolute.
        pub fn sigma(self, sigma: impl Into<$crate::Column<'a>>) -> Self {
            self.weighted($crate::Weighting::Sigma, Some(sigma.into()))
        }

        /// A weight column of any kind. For rows that are read in pieces the reader supplies the values.
        #[inline]
        pub fn weighted(
            mut self,
            weighting: $crate::Weighting,
            weights: Option<$crate::Column<'a>>,
        ) -> Self {
            let fitter = &mut self$(.$field)?;
            let earlier = std::mem::replace(&mut fitter.specification.weighting, weighting);
            if ![$crate::Weighting::Equal, weighting].contains(&earlier) {
                fitter.replaced = Some(earlier);
            }
            fitter.weights = weights;
            self
        }

        /// Relative weights that follow from x or y. A model keeps the rule for new readings.
        pub fn weight_rule(mut self, rule: $crate::WeightRule) -> Self {
            self$(.$field)?.specification.weight_rule = Some(rule);
            self
        }

        /// Uses only these powers of the user's own x. The other coefficients are exactly zero.
        pub fn powers(mut self, powers: &'a [usize]) -> Self {
            self$(.$field)?.specification.powers = Some(powers);
            self
        }

        /// Makes the curve pass exactly through each `(x, y)`.
        pub fn through(mut self, points: &'a [(f64, f64)]) -> Self {
            self$(.$field)?.specification.through = points;
            self
        }

        /// Adds `ridge * Σ a[k]²`, over k ≥ 1, to the sum of squares that is minimised.
        pub fn ridge(mut self, ridge: f64) -> Self {
            self$(.$field)?.specification.ridge = ridge;
            self
        }

        /// Discounts wild y by Tukey's bisquare, from a start that resists them.
        pub fn robust(mut self, robust: bool) -> Self {
            self$(.$field)?.specification.robust = robust;
            self
        }

        /// What standard errors, tests and confidence intervals assume. Any but the classical errors
        /// take one more reading of the rows.
        pub fn errors(mut self, errors: $crate::Errors) -> Self {
            self$(.$field)?.specification.errors = errors;
            self
        }
    };
}
pub(super) use option_methods;
