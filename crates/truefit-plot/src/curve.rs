//! Curves and bands, thinned to what a picture can show.
//!
//! A long curve keeps the first, lowest, highest and last sample of each narrow column of x, which
//! draws the same line as all of its samples would (the M4 aggregation).

use crate::range::Range;

const COLUMNS: usize = 1500;

type Sample = (f64, f64);

/// A line through samples of a function of x.
#[derive(Clone, Debug, Default)]
pub struct Curve {
    /// In order of x, which is finite. A NaN y is a break.
    samples: Vec<Sample>,
}

impl Curve {
    /// Joins the samples `(x[i], y[i])` in order of x. A few hundred make a polynomial look smooth.
    ///
    /// A NaN or an infinity breaks the line. More than 6000 samples are thinned, keeping every
    /// peak and every break wider than a pixel. The tail of the longer slice is ignored.
    pub fn new(x: &[f64], y: &[f64]) -> Self {
        Self::through(x.iter().copied().zip(y.iter().copied()))
    }

    fn through(samples: impl ExactSizeIterator<Item = Sample> + Clone) -> Self {
        if samples.len() > 4 * COLUMNS {
            return Self { samples: thin(samples.filter(|(x, _)| x.is_finite())) };
        }
        let mut kept: Vec<Sample> = Vec::with_capacity(samples.len());
        for (x, y) in samples {
            if x.is_finite() {
                kept.push((x, if y.is_finite() { y } else { f64::NAN }));
            } else if let Some(&(previous, _)) = kept.last() {
                kept.push((previous, f64::NAN));
            }
        }
        kept.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self { samples: kept }
    }

    /// The unbroken stretches.
    pub(crate) fn runs(&self) -> impl Iterator<Item = &[Sample]> {
        self.samples.split(|(_, y)| y.is_nan()).filter(|run| !run.is_empty())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.runs().next().is_none()
    }

    pub(crate) fn x(&self) -> Range {
        self.runs().flatten().map(|s| s.0).fold(Range::EMPTY, Range::including)
    }

    pub(crate) fn y_over(&self, x: Range) -> Range {
        let within = self.samples.iter().filter(|s| x.contains(s.0));
        within.map(|s| s.1).fold(Range::EMPTY, Range::including)
    }
}

fn thin(samples: impl Iterator<Item = Sample> + Clone) -> Vec<Sample> {
    let range = samples.clone().map(|s| s.0).fold(Range::EMPTY, Range::including);
    let mut columns = vec![None::<[Sample; 4]>; COLUMNS];
    let mut gaps = vec![None; COLUMNS];
    samples.for_each(|sample @ (x, y)| {
        let index = ((range.fraction(x) * COLUMNS as f64) as u32 as usize).min(COLUMNS - 1);
        if !y.is_finite() {
            gaps[index] = Some((x, f64::NAN));
            return;
        }
        let [first, lowest, highest, last] = columns[index].get_or_insert([sample; 4]);
        let replacements = [
            (x < first.0, first),
            (y < lowest.1, lowest),
            (y > highest.1, highest),
            (x >= last.0, last),
        ];
        for (beaten, holder) in replacements {
            if beaten {
                *holder = sample;
            }
        }
    });
    let mut kept = Vec::new();
    for (column, gap) in columns.into_iter().zip(gaps) {
        if let Some(mut column) = column {
            column.sort_by(|a, b| a.0.total_cmp(&b.0));
            kept.extend(column);
        } else {
            kept.extend(gap);
        }
    }
    kept.dedup();
    kept
}

/// A shaded region between two curves.
#[derive(Clone, Debug, Default)]
pub struct Band {
    // The edges break at the same places, so their runs pair up.
    pub(crate) low: Curve,
    pub(crate) high: Curve,
}

impl Band {
    /// The region from `low[i]` to `high[i]` at each `x[i]`, broken and thinned like a [`Curve`].
    pub fn new(x: &[f64], low: &[f64], high: &[f64]) -> Self {
        let edge = |own: &[f64], other: &[f64]| {
            let rows = x.iter().zip(own).zip(other);
            Curve::through(rows.map(|((&x, &y), z)| (x, if z.is_finite() { y } else { f64::NAN })))
        };
        Self { low: edge(low, high), high: edge(high, low) }
    }
}
