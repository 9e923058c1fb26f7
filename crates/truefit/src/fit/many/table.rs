//! The results of many fits, stored figure by figure, and cut into parts for threads to fill.

use std::collections::BTreeMap;
use std::mem::take;
use std::ops::Range;

use super::Status;
use crate::curve::Centred;
use crate::error::{Error, Result};
use crate::numeric::buffers::zeroed;

/// What is wanted of each series.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Goal {
    /// Coefficients, statistics and the curve.
    Everything,
    /// Only the coefficients that [`polyfit`](crate::polyfit) gives.
    Plain,
}

/// The order of a series' figures. The coefficients come first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Figures {
    pub(super) terms: usize,
    pub(super) goal: Goal,
    /// Whether the degree is chosen or the fit is robust, so that three [notes](Self::notes) follow.
    pub(super) has_notes: bool,
    /// Whether a curve may be in Chebyshev terms, so that its [stretch](Self::stretch) is among them.
    pub(super) has_stretch: bool,
}

impl Figures {
    pub(super) fn count(self) -> usize {
        match self.goal {
            Goal::Everything => self.notes() + 3 * usize::from(self.has_notes),
            Goal::Plain => self.terms,
        }
    }

    pub(super) fn std_error(self, power: usize) -> usize {
        self.terms + power
    }

    pub(super) fn rss(self) -> usize {
        2 * self.terms
    }

    pub(super) fn residual_sd(self) -> usize {
        self.rss() + 1
    }

    pub(super) fn r_squared(self) -> usize {
        self.rss() + 2
    }

    pub(super) fn centre(self) -> usize {
        self.rss() + 3
    }

    /// What `x - centre` is multiplied by for Chebyshev terms, or 0 if the terms are its powers.
    pub(super) fn stretch(self) -> Option<usize> {
        self.has_stretch.then_some(self.centre() + 1)
    }

    /// The high part of the double-double that multiplies a term. The low part follows.
    pub(super) fn curve_term(self, power: usize) -> usize {
        self.centre() + 1 + usize::from(self.has_stretch) + 2 * power
    }

    /// The series' own degree. Its number of outliers follows, and then 1 if it converged.
    pub(super) fn notes(self) -> usize {
        self.curve_term(self.terms)
    }
}

/// What only a few series have, by their number.
#[derive(Clone, Debug, Default)]
pub(super) struct Exceptions {
    /// Curves that need more range or digits than the table has, where their figures are NaN.
    pub(super) curves: BTreeMap<usize, Centred>,
    /// How many series' plain coefficients are not the exact ones, or do not carry their curve.
    pub(super) adjusted: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Table {
    pub(super) figures: Figures,
    /// One figure of every series, then the next.
    pub(super) values: Vec<f64>,
    pub(super) rows: Vec<u64>,
    pub(super) statuses: Vec<Status>,
    pub(super) exceptions: Exceptions,
}

/// The share of a table that belongs to consecutive series.
pub(super) struct Part<'a> {
    pub(super) series: Range<usize>,
    pub(super) figures: Vec<&'a mut [f64]>,
    pub(super) rows: &'a mut [u64],
    pub(super) statuses: &'a mut [Status],
}

impl Table {
    /// An array with no rows holds any number of series in no memory, and their results do not.
    const MOST_SERIES: usize = i32::MAX as usize;

    pub(super) fn new(figures: Figures, series: usize) -> Result<Self> {
        Error::check_limit("the number of series", Self::MOST_SERIES, series)?;
        Error::check_room(series.saturating_mul(figures.count() + 2))?;
        Ok(Self {
            figures,
            values: zeroed(0.0, figures.count() * series),
            rows: zeroed(0, series),
            statuses: vec![Status::Fitted; series],
            exceptions: Exceptions::default(),
        })
    }

    pub(super) fn len(&self) -> usize {
        self.rows.len()
    }

    /// `count` consecutive figures of every series.
    pub(super) fn get(&self, first: usize, count: usize) -> &[f64] {
        &self.values[first * self.len()..][..count * self.len()]
    }

    /// Drops the highest terms, or adds terms that are zero.
    pub(super) fn set_terms(&mut self, terms: usize) {
        let (old, new) = (self.figures, Figures { terms, ..self.figures });
        if old == new {
            return;
        }
        let blank = |&status: &Status| if status == Status::Fitted { 0.0 } else { f64::NAN };
        let mut values = Vec::with_capacity(new.count() * self.len());
        let starts = |it: Figures| [0, it.std_error(0), it.rss(), it.notes(), it.count()];
        for (&[first, end], &[from, to]) in
            starts(old).array_windows().zip(starts(new).array_windows())
        {
            values.extend_from_slice(self.get(first, (end - first).min(to - from)));
            (end - first..to - from).for_each(|_| values.extend(self.statuses.iter().map(blank)));
        }
        (self.figures, self.values) = (new, values);
    }

    /// The parts for `ranges`, which follow each other from series 0.
    pub(super) fn parts(
        &mut self,
        ranges: impl Iterator<Item = Range<usize>> + Send,
    ) -> impl Iterator<Item = Part<'_>> + Send {
        fn cut<'a, T>(rest: &mut &'a mut [T], count: usize) -> &'a mut [T] {
            let (head, tail) = take(rest).split_at_mut(count);
            *rest = tail;
            head
        }
        let mut figures: Vec<_> = self.values.chunks_mut(self.rows.len().max(1)).collect();
        let (mut rows, mut statuses) = (&mut self.rows[..], &mut self.statuses[..]);
        ranges.map(move |series| Part {
            figures: figures.iter_mut().map(|rest| cut(rest, series.len())).collect(),
            rows: cut(&mut rows, series.len()),
            statuses: cut(&mut statuses, series.len()),
            series,
        })
    }

    pub(super) fn note(&mut self, exceptions: impl IntoIterator<Item = Exceptions>) {
        for mut more in exceptions {
            self.exceptions.curves.append(&mut more.curves);
            self.exceptions.adjusted += more.adjusted;
        }
    }
}
