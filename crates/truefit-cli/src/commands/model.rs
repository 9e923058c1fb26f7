//! The options that `fit` and `compare` share, in the library's terms.

use truefit::{Specification, WeightRule, Weighting};
use truefit_table::{Table, parse_number};

use crate::arguments::{Data, Model};
use crate::failure::{Failure, Result};
use crate::input::{Selection, Source, column_called};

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

    /// The `--through` points, with dates counted as `source` counts them.
    fn points(&self, source: &Source) -> Result<Vec<(f64, f64)>> {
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

    /// What to fit to the rows of `source`: a curve of `degree`, or of an automatic one.
    pub fn specification(&self, degree: Option<usize>, source: &Source) -> Result<Specification> {
        Ok(Specification {
            degree,
            weighting: source.weighting,
            weight_rule: source.rule,
            through: self.points(source)?,
            ridge: self.ridge.unwrap_or(0.0),
            ..Specification::default()
        })
    }
}
