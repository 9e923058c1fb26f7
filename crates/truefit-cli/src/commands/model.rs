//! The options that `fit` and `compare` share, in the library's terms.

use serde_json::Value;
use truefit::{Fitter, WeightRule, Weighting};
use truefit_table::{Table, parse_number};

use crate::arguments::{Data, Model};
use crate::failure::{Failure, Result};
use crate::input::{Selection, Source, column_called};
use crate::output::results;

impl Model {
    /// The columns to read. `--weights` is a rule if it spells one and no column has that name.
    pub fn selection<'a>(&self, data: &'a Data, table: &Table) -> Selection<'a> {
        let mut selection = Selection::for_model(data, self);
        if let Some(name) = &self.weights
            && name.parse::<WeightRule>().is_ok()
            && column_called(table, name.trim()).is_none()
        {
            selection.request.numbers.clear();
            selection.weighting = Weighting::Equal;
            selection.rule = name.parse().ok();
        }
        selection
    }

    /// The rule that gives the weights of `source`, if no column does.
    pub fn rule(&self, source: &Source) -> Option<WeightRule> {
        self.weights.as_ref().filter(|_| source.weighting == Weighting::Equal)?.parse().ok()
    }

    /// What a report says of the columns and the weight rule.
    pub fn roles(&self, source: &Source) -> Vec<(&'static str, String)> {
        let rule = self.rule(source).map(|rule| ("weights", rule.to_string()));
        results::roles(source).into_iter().chain(rule).collect()
    }

    /// What a JSON result says of them, and of the rows.
    pub fn fields(&self, source: &Source) -> Vec<(&'static str, Value)> {
        let mut fields = results::data_fields(source);
        results::set_field(&mut fields, "weight_rule", self.rule(source).map(WeightRule::name));
        fields
    }

    /// The `--through` points, with dates counted as `source` counts them.
    pub fn points(&self, source: &Source) -> Result<Vec<(f64, f64)>> {
        let point = |text: &String| match text.rsplit_once(',') {
            // A date may hold a comma. In a number it could be the one that parts x from y.
            Some((x, y)) if !x.contains(',') || x.contains(char::is_alphabetic) => {
                Ok((source.variable.parse(x)?, parse_number(y, None)?))
            }
            _ => Err(Failure::Usage(format!(
                "expected X,Y with decimal points, such as 0,1.5, not '{text}'"
            ))),
        };
        let points: Result<_> = self.through.iter().map(point).collect();
        points.map_err(|failure| failure.about("--through"))
    }

    /// A fitter of `degree`, or of an automatic one, through `points`.
    pub fn fitter<'a>(
        &self,
        degree: Option<usize>,
        source: &Source,
        points: &'a [(f64, f64)],
    ) -> Fitter<'a> {
        let fitter = degree
            .map_or(Fitter::auto(), Fitter::degree)
            .weighted(source.weighting, None)
            .through(points)
            .ridge(self.ridge.unwrap_or(0.0));
        self.rule(source).map_or(fitter, |rule| fitter.weight_rule(rule))
    }
}
