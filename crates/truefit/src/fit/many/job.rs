//! What all the series of one call share.

use super::table::{Figures, Goal};
use crate::certify::{Constraints, LOWEST_CHEBYSHEV_DEGREE, Model};
use crate::data::Weighting;
use crate::error::Result;
use crate::fit::Fitter;
use crate::fit::specification::Borrowed;
use crate::statistics::Errors;

/// A specification that has been checked, with its models made once.
pub(super) struct Job<'a> {
    pub(super) figures: Figures,
    pub(super) weighting: Weighting,
    /// What lanes need of a model that is not plain, if they can serve it.
    pub(super) constraints: Option<Constraints>,
    specification: Borrowed<'a>,
    /// One for each degree that a series could be given, highest first.
    models: Vec<Model>,
}

impl<'a> Job<'a> {
    pub(super) fn new(fitter: &'a Fitter, goal: Goal) -> Result<Self> {
        let specification = fitter.specification;
        let (degree, is_automatic) =
            (specification.highest_degree(), specification.fixed_degree().is_none());
        let mut models = vec![fitter.model(degree)?];
        if is_automatic {
            models.extend((0..degree).rev().map_while(|lower| fitter.model(lower).ok()));
        }
        let has_notes = is_automatic || specification.robust;
        let has_stretch = degree >= LOWEST_CHEBYSHEV_DEGREE;
        let figures = Figures { terms: degree + 1, goal, has_notes, has_stretch };
        let mut job = Self {
            figures,
            weighting: fitter.weighting(),
            constraints: None,
            specification,
            models,
        };
        if job.is_one_solve() && !job.is_plain() {
            job.constraints = Constraints::new(&job.models[0]);
        }
        Ok(job)
    }

    /// Whether one solve gives all of a series' figures. Only then can lanes serve.
    fn is_one_solve(&self) -> bool {
        !self.figures.has_notes && self.specification.errors == Errors::Classical
    }

    /// Whether that is a solve for every polynomial of the degree, without a penalty.
    pub(super) fn is_plain(&self) -> bool {
        self.is_one_solve() && self.models[0].is_plain()
    }

    /// The fewest rows that can give a fit in lanes.
    pub(super) fn fewest_rows(&self) -> usize {
        self.constraints.as_ref().map_or(self.figures.terms, Constraints::fewest_rows)
    }

    /// What fits one series alone.
    pub(super) fn fitter(&self) -> Fitter<'_> {
        let specification = self.specification;
        Fitter { specification, forgets: true, models: &self.models, ..Fitter::auto() }
    }

    /// About how many times a series takes as long as it would in a plain batch.
    pub(super) fn slowness(&self) -> f64 {
        match self.constraints {
            _ if self.is_plain() => 1.0,
            Some(_) => 3.0,
            _ if self.specification.robust => 300.0,
            _ => 30.0,
        }
    }
}
