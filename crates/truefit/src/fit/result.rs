//! A finished fit. What is costly and not always wanted is computed on first use.

use std::fmt;
use std::sync::OnceLock;

use super::robust::Discount;
use super::sandwich::Sandwich;
use super::specification::Borrowed;
use super::{Checks, DegreeChoice, Robustness, Specification, Warning, Weights};
use crate::basis::Basis;
use crate::basis::powers::shift_origin;
use crate::certify::{Covariance, Model, Precision, Solution};
use crate::curve::{Centred, CurveCovariance, Digits, Language, MonotonePieces, Polynomial};
use crate::data::Weighting;
use crate::data::time::TimeAxis;
use crate::error::Result;
use crate::numeric::{Big, Double, Real, Scaled, Terms};
use crate::statistics::Quality;
use crate::sums::{Extent, Sample, largest};

/// A fitted polynomial with its uncertainty. A figure that is undefined is NaN.
#[derive(Clone, Debug)]
pub struct Fit {
    pub(super) coefficients: Terms<f64>,
    pub(super) quality: Quality,
    pub(super) skipped: u64,
    pub(super) x_range: [f64; 2],
    pub(super) y_range: [f64; 2],
    pub(super) precision: Precision,
    pub(super) weights: Weights,
    /// Absent from a model of format version 1.
    pub(super) specification: Option<Specification>,
    pub(super) notes: Option<Box<Notes>>,
    /// The rows that are kept for the checks.
    pub(super) sample: Sample,
    /// Absent from a loaded model, which has what is derived from it instead.
    pub(super) solution: Option<Solution>,
    pub(super) derived: OnceLock<Box<Derived>>,
    pub(super) checks: OnceLock<Option<Box<Checks>>>,
}

/// What is computed from the solution on first use.
#[derive(Clone, Debug, Default)]
pub(super) struct Derived {
    pub(super) polynomial: OnceLock<Polynomial>,
    pub(super) uncertainty: OnceLock<Uncertainty>,
    pub(super) variance: OnceLock<Centred>,
    /// Absent from some models of format version 1.
    pub(super) curve_covariance: OnceLock<Option<CurveCovariance>>,
    /// Within the data, and beyond it too.
    pub(super) pieces: [OnceLock<MonotonePieces>; 2],
}

#[derive(Clone, Debug)]
pub(super) struct Uncertainty {
    pub(super) unit_covariance: Covariance,
    pub(super) std_errors: Vec<f64>,
}

/// What only some fits have.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Notes {
    names: Option<[String; 2]>,
    time_axis: Option<TimeAxis>,
    #[serde(default)]
    units: [Option<String>; 2],
    pub(super) robustness: Option<Robustness>,
    pub(super) warnings: Vec<Warning>,
    pub(super) degree_choice: Option<DegreeChoice>,
    /// These two shape the covariances, which a saved model holds in their place.
    #[serde(skip)]
    pub(super) sandwich: Option<Sandwich>,
    #[serde(skip)]
    pub(super) discount: Option<Discount>,
}

impl Quality {
    #[inline]
    pub(super) fn of(
        solution: &Solution,
        model: &Model,
        extent: &Extent,
        weighting: Weighting,
    ) -> Self {
        Self {
            n: extent.rows,
            parameters: solution.parameters,
            freedom: solution.freedom,
            rss: solution.rss,
            explained: solution.explained,
            total: solution.explained + solution.rss,
            baseline: model.baseline(),
            known_variance: weighting == Weighting::Sigma,
            mean_weight: solution.total_weight / extent.rows as f64,
            log_weight_sum: extent.log_sum * f64::from(weighting.power()),
            inference: None,
        }
    }
}

impl Fit {
    #[inline]
    pub(super) fn new(
        solution: Solution,
        model: &Model,
        extent: &Extent,
        specification: &Borrowed,
        sample: Sample,
    ) -> Self {
        let weighting = specification.effective_weighting();
        let quality = Quality::of(&solution, model, extent, weighting);
        let lost = Warning::of_coefficients(&solution.coefficients, extent.x, extent.y, &quality);
        Self {
            coefficients: Terms::from(&solution.coefficients[..]),
            quality,
            skipped: extent.skipped,
            x_range: extent.x,
            y_range: extent.y,
            precision: solution.precision,
            weights: match (weighting, specification.weight_rule) {
                (_, Some(rule)) => Weights::Rule(rule),
                (Weighting::Equal, _) => Weights::None,
                _ if extent.weights[0] == extent.weights[1] => Weights::Equal,
                _ => Weights::Unequal,
            },
            specification: Some(specification.converted()),
            notes: lost.map(|lost| Box::new(Notes { warnings: vec![lost], ..Notes::default() })),
            sample,
            solution: Some(solution),
            derived: OnceLock::new(),
            checks: OnceLock::new(),
        }
    }

    /// The degree that was asked for or chosen. The highest coefficient may be zero.
    pub fn degree(&self) -> usize {
        self.coefficients.len() - 1
    }

    /// The options that it was fitted with. A model of format version 1 does not hold them.
    pub fn specification(&self) -> Option<&Specification> {
        self.specification.as_ref()
    }

    /// The number of rows used, which includes a robust fit's outliers.
    pub fn n(&self) -> u64 {
        self.quality.n().saturating_add(
            self.robustness().map_or(0, |robustness| robustness.outliers.len() as u64),
        )
    }

    /// The number of rows left out for a missing value or zero weight.
    pub fn skipped(&self) -> u64 {
        self.skipped
    }

    /// The coefficients in the user's x, lowest power first.
    ///
    /// Each is the exact solution to within 0.5001 ulp, or so near it that the error times
    /// `max|x|^k` is at most 2^-70 of the range of y, or of |y| if that is constant. Evaluate with
    /// [`Fit::polynomial`]: a [warning](Fit::warnings) says when these cannot carry the curve.
    pub fn coefficients(&self) -> &[f64] {
        &self.coefficients
    }

    /// The curve, which stays accurate where the rounded coefficients do not.
    pub fn polynomial(&self) -> &Polynomial {
        let build =
            || Polynomial::from_parts(self.coefficients.to_vec(), self.curve(), Some(self.x_range));
        self.derived().polynomial.get_or_init(build)
    }

    /// The curve as a formula that, evaluated in doubles, is within 1e-10 of the range of y.
    ///
    /// # Errors
    /// If the language can hold no such formula.
    pub fn equation(&self, language: Language) -> Result<String> {
        self.polynomial().equation_with(
            language,
            Some(self.y_range[1] - self.y_range[0]),
            self.time_axis().copied(),
        )
    }

    /// Every figure of merit. The three in most use are also methods of the fit.
    pub fn quality(&self) -> &Quality {
        &self.quality
    }

    /// See [`Quality::rss`].
    pub fn rss(&self) -> f64 {
        self.quality.rss()
    }

    /// See [`Quality::residual_sd`].
    pub fn residual_sd(&self) -> f64 {
        self.quality.residual_sd()
    }

    /// See [`Quality::r_squared`].
    pub fn r_squared(&self) -> f64 {
        self.quality.r_squared()
    }

    /// The lowest and highest x that were used.
    pub fn x_range(&self) -> [f64; 2] {
        self.x_range
    }

    /// The lowest and highest y that were used.
    pub fn y_range(&self) -> [f64; 2] {
        self.y_range
    }

    /// What a user should know before relying on this fit. [`Fit::cautions`] adds the checks.
    pub fn warnings(&self) -> &[Warning] {
        self.notes.as_ref().map_or(&[], |notes| &notes.warnings)
    }

    /// Why this degree, if it was chosen from the data.
    pub fn degree_choice(&self) -> Option<&DegreeChoice> {
        self.notes.as_ref()?.degree_choice.as_ref()
    }

    /// What a robust fit discounted. Its [`quality`](Self::quality) is that of the other rows.
    pub fn robustness(&self) -> Option<&Robustness> {
        self.notes.as_ref()?.robustness.as_ref()
    }

    /// Records that x is time on this axis, for equations, reports and the saved model to state.
    #[must_use]
    pub fn with_time_axis(mut self, axis: TimeAxis) -> Self {
        self.notes_mut().time_axis = Some(axis);
        self
    }

    /// The origin and unit of x, if it is time.
    pub fn time_axis(&self) -> Option<&TimeAxis> {
        self.notes.as_ref()?.time_axis.as_ref()
    }

    /// Records what x and y are called, for reports and the saved model.
    #[must_use]
    pub fn with_names(mut self, x: &str, y: &str) -> Self {
        self.notes_mut().names = Some([x.into(), y.into()]);
        self
    }

    /// What x and y are called: `x` and `y`, unless they were given names.
    pub fn names(&self) -> [&str; 2] {
        self.notes
            .as_ref()
            .and_then(|notes| notes.names.as_ref())
            .map_or(["x", "y"], |[x, y]| [x, y])
    }

    /// Records the physical units of x and y, for the saved model. They change no number.
    #[must_use]
    pub fn with_units(mut self, x: Option<&str>, y: Option<&str>) -> Self {
        self.notes_mut().units = [x, y].map(|unit| unit.map(String::from));
        self
    }

    /// The physical units of x and y, where they were recorded.
    pub fn units(&self) -> [Option<&str>; 2] {
        self.notes.as_ref().map_or([None; 2], |notes| notes.units.each_ref().map(Option::as_deref))
    }

    /// The arithmetic that it took to be certain.
    pub fn precision(&self) -> Precision {
        self.precision
    }

    /// Whether the coefficients are proved to be the exact ones, rounded. Only an
    /// [`Accumulator`](crate::Accumulator) can give a fit of which that is not so.
    pub fn is_certified(&self) -> bool {
        self.error_bounds().is_none()
    }

    /// If the fit is not certified, how far each coefficient can be from the exact one.
    pub fn error_bounds(&self) -> Option<&[f64]> {
        self.warnings().iter().find_map(|warning| match warning {
            Warning::Uncertified { error_bounds } => Some(&error_bounds[..]),
            _ => None,
        })
    }

    pub(super) fn derived(&self) -> &Derived {
        self.derived.get_or_init(Box::default)
    }

    pub(super) fn notes_mut(&mut self) -> &mut Notes {
        self.notes.get_or_insert_default()
    }

    pub(super) fn solved(&self) -> &Solution {
        self.solution.as_ref().expect("a loaded model has every derived part already")
    }

    /// The curve, without the traces of rounding error that a user could notice.
    fn curve(&self) -> Centred {
        let mut curve = self.solved().curve();
        if self.quality.rss.is_zero() && self.coefficients_are_the_curve() {
            let exact = |(power, &value): (usize, &f64)| {
                Big::from(value).times_power_of_two(curve.x_exponent * power as i32)
            };
            let mut terms: Vec<Big> = self.coefficients.iter().enumerate().map(exact).collect();
            shift_origin(
                &mut terms,
                &Big::from(curve.centre).times_power_of_two(-curve.x_exponent),
            );
            let (radius, size) = (self.solved().frame.x.radius, largest(self.y_range).into());
            return Centred::new(
                curve.centre,
                curve.x_exponent,
                (Basis::Powers, &terms),
                radius,
                size,
            );
        }
        // The highest term of the two forms is the same but for scale, so they vanish together.
        let used =
            self.coefficients.iter().rposition(|&value| value != 0.0).map_or(0, |power| power + 1);
        match &mut curve.terms {
            Digits::Double(terms) | Digits::Chebyshev { terms, .. } => {
                terms[used..].fill(Double::default())
            }
            Digits::Big(terms) => terms[used..].fill(Big::default()),
        }
        curve
    }

    /// Whether rounding the coefficients moved the curve by less than 2^-64 of the range of y.
    fn coefficients_are_the_curve(&self) -> bool {
        let extent = Extent { x: self.x_range, y: self.y_range, ..Extent::default() };
        let reach = extent.x_reach();
        let moved = self.solved().unrounded().iter().zip(&self.coefficients).rev().fold(
            Scaled::ZERO,
            |sum, ((value, _), &rounded)| {
                sum * reach + value.minus(&rounded.into()).to_scaled().abs()
            },
        );
        moved <= extent.y_scale().times_power_of_two(-64)
    }
}

/// The right-hand side of a short equation that is within 1e-6 of the range of y.
impl fmt::Display for Fit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.polynomial().readable_equation(Some(self.y_range[1] - self.y_range[0])))
    }
}
