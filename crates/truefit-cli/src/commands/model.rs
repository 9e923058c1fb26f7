//! The options that `fit` and `compare` share, in the library's terms.

use truefit::Fitter;
use truefit_table::parse_number;

use crate::arguments::Model;
use crate::failure::{Failure, Result};
use crate::input::Source;

impl Model {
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
        degree
            .map_or(Fitter::auto(), Fitter::degree)
            .weighted(source.weighting, None)
            .through(points)
            .ridge(self.ridge.unwrap_or(0.0))
    }
}
