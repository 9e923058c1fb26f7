//! The copy of some points that a fit keeps for its plot.

use truefit::{Column, Fit};

use crate::rows::Rows;
use crate::values::Values;

/// Points to draw.
pub(crate) struct Scatter {
    /// The row of each point, or nothing if they are all the rows.
    pub(crate) rows: Vec<usize>,
    /// Every x, then every y, then every weight or sigma if there are any.
    pub(crate) values: Vec<f64>,
    pub(crate) columns: usize,
}

impl Scatter {
    /// The points of a `fit` of `data`, unless it kept all its rows, from which they can be had later.
    #[inline]
    pub(crate) fn of(data: &Rows, fit: &Fit) -> Option<Self> {
        // A robust fit keeps the weights of its last round, and not those that it was given.
        (fit.rows().is_none() || fit.robustness().is_some()).then(|| {
            let columns = [&data.x, &data.y].into_iter().chain(&data.weights);
            Self::new(&Vec::from_iter(columns.map(Values::column)), fit)
        })
    }

    /// The points of the rows that a `fit` kept, which are none if it was loaded.
    pub(crate) fn kept(fit: &Fit) -> Self {
        let [x, y, weights] = fit.rows().unwrap_or_default();
        Self::new(&[x, y, weights].map(Column::from)[..2 + usize::from(!weights.is_empty())], fit)
    }

    /// `data` is x, y and perhaps the weight or sigma.
    fn new(data: &[Column], fit: &Fit) -> Self {
        let mut rows = fit.rows_to_draw(data[0], data[1], data.get(2).copied()).unwrap_or_default();
        let mut values = Vec::with_capacity(data.len() * rows.len());
        data.iter().for_each(|column| values.extend(rows.iter().map(|&row| column.get(row))));
        if rows.len() == data[0].len() {
            rows.clear();
        }
        Self { rows, values, columns: data.len() }
    }
}
