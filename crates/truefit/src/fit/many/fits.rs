//! Many finished fits.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::table::{Figures, Goal, Table};
use crate::MAX_DEGREE;
use crate::curve::Centred;
use crate::error::{Error, Result};

/// What became of one series. Unless it was fitted, all its figures but the count of rows are NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u8)]
pub enum Status {
    /// Its coefficients are those of a single fit.
    Fitted,
    /// Every row has a missing value or zero weight.
    NoRows,
    /// It has too few distinct x to determine the curve.
    TooFewDistinct,
    /// An x, a y or a weight is infinite.
    Infinite,
    /// A weight is negative, a sigma is not positive, or the rule gives a row no weight.
    BadWeight,
    /// A coefficient is outside the range of a double.
    OutOfRange,
}

impl Status {
    /// Every status, in the order of their values as integers.
    pub const ALL: &[Self] = &[
        Self::Fitted,
        Self::NoRows,
        Self::TooFewDistinct,
        Self::Infinite,
        Self::BadWeight,
        Self::OutOfRange,
    ];

    /// The status of a series whose fit gave `error`, unless the series is not at fault.
    pub(super) fn of(error: Error) -> Result<Self> {
        match error {
            Error::NoRows { .. } => Ok(Self::NoRows),
            Error::TooFewDistinct { .. } | Error::Singular => Ok(Self::TooFewDistinct),
            Error::Infinite { .. } => Ok(Self::Infinite),
            Error::NegativeWeight { .. } | Error::NonPositiveSigma { .. } => Ok(Self::BadWeight),
            Error::CoefficientOutOfRange { .. } | Error::OutOfRange { .. } => Ok(Self::OutOfRange),
            error => Err(error),
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Fitted => "ok",
            Self::NoRows => "no rows",
            Self::TooFewDistinct => "too few distinct x",
            Self::Infinite => "infinite value",
            Self::BadWeight => "bad weight",
            Self::OutOfRange => "out of range",
        })
    }
}

/// A fitted polynomial for each of many series. Its figures mean what those of a [`Fit`](crate::Fit) do.
#[derive(Clone, Debug)]
pub struct Fits(pub(super) Table);

/// The start of stored [`Fits`], which a line feed parts from the numbers.
#[derive(Serialize, Deserialize)]
struct Header {
    degree: usize,
    series: usize,
    #[serde(default)]
    has_notes: bool,
    #[serde(default)]
    has_stretch: bool,
    curves: Vec<(usize, Centred)>,
}

impl Fits {
    /// Drops the terms that no series was given.
    pub(super) fn new(table: Table) -> Self {
        let mut fits = Self(table);
        if fits.0.figures.has_notes
            && let Some(highest) = (0..fits.len()).filter_map(|series| fits.degree_of(series)).max()
        {
            fits.0.set_terms(highest + 1);
        }
        fits
    }

    /// The degree of every fit or, if each series' was chosen, the highest of them.
    pub fn degree(&self) -> usize {
        self.0.figures.terms - 1
    }

    /// The degree of a series that was fitted. Its coefficients above that, and their errors, are 0.
    pub fn degree_of(&self, series: usize) -> Option<usize> {
        self.note(series, 0, self.degree())
    }

    /// The number of rows to which the robust fit of a series gave no weight, if it was fitted.
    pub fn outliers_of(&self, series: usize) -> Option<usize> {
        self.note(series, 1, 0)
    }

    /// Whether a series was fitted and, if robustly, had stopped moving.
    pub fn has_converged(&self, series: usize) -> bool {
        self.note(series, 2, 1) == Some(1)
    }

    fn note(&self, series: usize, index: usize, usual: usize) -> Option<usize> {
        let figures = self.0.figures;
        (*self.statuses().get(series)? == Status::Fitted).then(|| match figures.has_notes {
            true => self.0.get(figures.notes() + index, 1)[series] as usize,
            false => usual,
        })
    }

    /// The number of series.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there is no series.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The constant of every series, then the coefficient of x of every series, and so on.
    pub fn coefficients(&self) -> &[f64] {
        self.0.get(0, self.0.figures.terms)
    }

    /// The coefficients of one series, lowest power first. Empty if there is no such series.
    pub fn coefficients_of(&self, series: usize) -> Vec<f64> {
        let powers = self.coefficients().chunks(self.len().max(1));
        powers.filter_map(|all| all.get(series).copied()).collect()
    }

    /// The standard errors, in the order of [`Fits::coefficients`].
    pub fn std_errors(&self) -> &[f64] {
        self.0.get(self.0.figures.std_error(0), self.0.figures.terms)
    }

    /// The number of rows in each series that have no missing value and some weight.
    pub fn n(&self) -> &[u64] {
        &self.0.rows
    }

    /// The weighted residual sum of squares of each series.
    pub fn rss(&self) -> &[f64] {
        self.0.get(self.0.figures.rss(), 1)
    }

    /// The residual standard deviation of each series.
    pub fn residual_sd(&self) -> &[f64] {
        self.0.get(self.0.figures.residual_sd(), 1)
    }

    /// The R² of each series.
    pub fn r_squared(&self) -> &[f64] {
        self.0.get(self.0.figures.r_squared(), 1)
    }

    /// What became of each series.
    pub fn statuses(&self) -> &[Status] {
        &self.0.statuses
    }

    /// Joins the fits of pieces of an array. Each comes with the numbers of its series in the whole.
    ///
    /// # Errors
    /// If there is no piece, their options differ, or the numbers do not name each series once.
    pub fn assemble(pieces: &[(&Self, &[usize])]) -> Result<Self> {
        let fault = || Error::invalid("pieces", "must be fitted alike, and hold each series once");
        let all = pieces.iter().map(|(piece, _)| piece.0.figures);
        let figures = all.max_by_key(|figures| figures.terms).ok_or_else(fault)?;
        let count = pieces.iter().map(|(piece, _)| piece.len()).sum();
        let (mut whole, mut seen) = (Table::new(figures, count)?, vec![false; count]);
        for &(Self(piece), numbers) in pieces {
            let mut piece = Cow::Borrowed(piece);
            if figures.has_notes {
                piece.to_mut().set_terms(figures.terms);
            }
            let fresh =
                |&number: &usize| number < count && !std::mem::replace(&mut seen[number], true);
            if piece.figures != figures
                || numbers.len() != piece.len()
                || !numbers.iter().all(fresh)
            {
                return Err(fault());
            }
            fn place<T: Copy>(from: &[T], numbers: &[usize], to: &mut [T]) {
                numbers.iter().zip(from).for_each(|(&at, &value)| to[at] = value);
            }
            for (figure, to) in whole.values.chunks_mut(count.max(1)).enumerate() {
                place(piece.get(figure, 1), numbers, to);
            }
            place(&piece.rows, numbers, &mut whole.rows);
            place(&piece.statuses, numbers, &mut whole.statuses);
            for (&series, curve) in &piece.exceptions.curves {
                whole.exceptions.curves.insert(numbers[series], curve.clone());
            }
        }
        Ok(Self::new(whole))
    }

    /// A form to store, or to send to another process that runs the same version.
    pub fn to_bytes(&self) -> Vec<u8> {
        let header = Header {
            degree: self.degree(),
            series: self.len(),
            has_notes: self.0.figures.has_notes,
            has_stretch: self.0.figures.has_stretch,
            curves: self.0.exceptions.curves.clone().into_iter().collect(),
        };
        let mut bytes = serde_json::to_vec(&header).expect("a header has no map keys to refuse");
        bytes.reserve(1 + 8 * self.0.values.len() + 9 * self.len());
        bytes.push(b'\n');
        bytes.extend(self.0.values.iter().flat_map(|value| value.to_le_bytes()));
        bytes.extend(self.0.rows.iter().flat_map(|rows| rows.to_le_bytes()));
        bytes.extend(self.0.statuses.iter().map(|&status| status as u8));
        bytes
    }

    /// Reads what [`Fits::to_bytes`] wrote.
    ///
    /// # Errors
    /// If the bytes are anything else.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        const KIND: &str = "set of fits";
        let fault = || Error::malformed(KIND, "its parts disagree");
        let end = bytes.iter().position(|&byte| byte == b'\n').ok_or_else(fault)?;
        let header: Header =
            serde_json::from_slice(&bytes[..end]).map_err(|error| Error::malformed(KIND, error))?;
        let (body, series) = (&bytes[end + 1..], header.series);
        let (terms, has_notes) = (header.degree.min(MAX_DEGREE) + 1, header.has_notes);
        let figures =
            Figures { terms, goal: Goal::Everything, has_notes, has_stretch: header.has_stretch };
        let valid = |(at, curve): &(usize, Centred)| {
            *at < series && curve.is_sound() && curve.len() <= terms
        };
        if header.degree > MAX_DEGREE
            || series.checked_mul(8 * figures.count() + 9) != Some(body.len())
            || !header.curves.iter().all(valid)
        {
            return Err(fault());
        }
        let (words, statuses) = body.split_at(body.len() - series);
        let (values, rows) = words.as_chunks().0.split_at(figures.count() * series);
        let status = |&code: &u8| Status::ALL.get(usize::from(code)).copied().ok_or_else(fault);
        let mut table = Table {
            figures,
            values: values.iter().copied().map(f64::from_le_bytes).collect(),
            rows: rows.iter().copied().map(u64::from_le_bytes).collect(),
            statuses: statuses.iter().map(status).collect::<Result<_>>()?,
            exceptions: Default::default(),
        };
        table.exceptions.curves = BTreeMap::from_iter(header.curves);
        Ok(Self(table))
    }
}

/// Coefficients to be evaluated in plain doubles, from [`polyfit_many`](crate::polyfit_many).
#[derive(Clone, Debug)]
pub struct PlainFits(pub(super) Table);

impl PlainFits {
    /// The constant of every series, then the coefficient of x of every series, and so on.
    pub fn coefficients(&self) -> &[f64] {
        &self.0.values
    }

    /// The [`coefficients`](Self::coefficients), without a copy.
    pub fn into_coefficients(self) -> Vec<f64> {
        self.0.values
    }

    /// The number of rows in each series that have no missing value and some weight.
    pub fn n(&self) -> &[u64] {
        &self.0.rows
    }

    /// What became of each series.
    pub fn statuses(&self) -> &[Status] {
        &self.0.statuses
    }

    /// The number of series for which [`PlainFit::is_adjusted`](crate::PlainFit::is_adjusted) holds.
    pub fn adjusted(&self) -> usize {
        self.0.exceptions.adjusted
    }
}
