//! Which columns and rows the arguments ask for.

use truefit::{WeightRule, Weighting};
use truefit_table::{Column, Request, Table};

use crate::arguments::{Data, Model};

/// Which columns and rows a command wants.
#[derive(Default)]
pub struct Selection<'a> {
    pub request: Request,
    pub x_range: Option<&'a str>,
    /// What the first of the request's further columns means.
    pub weighting: Weighting,
    /// The rule that gives the weights, if no column does.
    pub rule: Option<WeightRule>,
}

impl<'a> Selection<'a> {
    pub fn points(data: &'a Data) -> Self {
        Self {
            request: Request {
                x: data.x.clone().into(),
                y: data.y.clone().into(),
                ..Request::default()
            },
            x_range: data.x_range.as_deref(),
            ..Self::default()
        }
    }

    pub fn for_model(data: &'a Data, model: &Model) -> Self {
        let mut selection = Self::points(data);
        let weights = model.sigma.iter().chain(&model.weights);
        selection.request.numbers = weights.cloned().collect();
        selection.request.key = model.by.clone();
        selection.weighting = match (&model.sigma, &model.weights) {
            (Some(_), _) => Weighting::Sigma,
            (_, Some(_)) => Weighting::Relative,
            _ => Weighting::Equal,
        };
        selection
    }
}

/// The text by which an argument would name the one column that is called `name`.
pub fn column_called(table: &Table, name: &str) -> Option<String> {
    let name = name.to_lowercase();
    let is_called = |column: &&Column| {
        [column.name(), column.label()].map(|own| own.to_lowercase()).contains(&name)
    };
    let mut called = table.columns().iter().filter(is_called);
    let only = called.next().filter(|_| called.next().is_none())?;
    Some(table.reference(only))
}
