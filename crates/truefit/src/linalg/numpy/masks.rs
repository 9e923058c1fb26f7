//! Columns of y that each leave out their own rows.

use std::collections::BTreeMap;

use super::array::{Array, Dense, Storage};
use super::polyfit::{Answer, Extra, Polyfit, reverse_rows};
use crate::error::{Error, Result};
use crate::{MAX_DEGREE, Status};

impl Polyfit<'_> {
    /// `masks` has a flag for each row of each column in turn, set where x, y or `w` is NaN to hide it.
    pub(super) fn solve_masked(&self, masks: &[bool]) -> Result<Answer> {
        let (Storage { rows, columns, .. }, terms) = (self.y.storage, self.degree + 1);
        Error::check_length("the mask", rows * columns, masks.len())?;
        let mask = |column: usize| &masks[column * rows..][..rows];
        let mut whole = Answer { rank: terms, rows, ..Answer::default() };
        let mut pending = Vec::from_iter(0..columns);
        let is_plain = self.rcond.is_none() && self.extra == Extra::Nothing;
        if is_plain && !self.is_complex() && self.degree <= MAX_DEGREE {
            // A batch skips NaN, which is right for every column that has none outside its mask.
            let (x, w) = (self.x.values, self.w.map(|w| w.values));
            let fits =
                crate::polyfit_many(x, self.y.values, self.y.storage.layout()?, self.degree, w)?;
            pending.retain(|&column| {
                let shown = mask(column).iter().map(|&hidden| u64::from(!hidden)).sum();
                (fits.statuses()[column], fits.n()[column]) != (Status::Fitted, shown)
            });
            (whole.is_adjusted, whole.coefficients) =
                (fits.adjusted() > 0, fits.into_coefficients());
            reverse_rows(&mut whole.coefficients, columns.max(1));
        }
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        pending.iter().for_each(|&column| groups.entry(mask(column)).or_default().push(column));
        let (x, y, w) = (self.x.dense()?, self.y.dense()?, self.w.map(Array::dense).transpose()?);
        let gaps = Vec::from_iter((0..rows).map(|row| !x.get(row, 0).is_finite()));
        let mut groups = Vec::from_iter(groups);
        groups.sort_by_key(|(_, columns)| columns[0]);
        groups.extend((columns == 0).then(|| (&gaps[..], Vec::new())));

        let mut has_errors = true;
        for (index, (mask, chosen)) in groups.iter().enumerate() {
            let kept = Vec::from_iter((0..rows).filter(|&row| !mask[row]));
            let pick = |from: &Dense, columns: &[usize]| {
                let storage = Storage { rows: kept.len(), columns: columns.len(), ..from.storage };
                Dense::from_fn(storage, |row, column| from.get(kept[row], columns[column]))
            };
            let (x, y, w) = (pick(&x, &[0])?, pick(&y, chosen)?, w.as_ref().map(|w| pick(w, &[0])));
            let w = w.transpose()?;
            let (x, y, w) = (x.array(), y.array(), w.as_ref().map(Dense::array));
            let part = Polyfit { x, y, w, masks: None, ..*self }.solve()?;
            if chosen.len() == columns {
                return Ok(part);
            }
            let parts = 1 + usize::from(self.is_complex());
            place(&mut whole.coefficients, &part.coefficients, [terms, columns, parts], chosen);
            let parts = 1 + usize::from(self.has_complex_matrix());
            let shape = if self.extra == Extra::Diagnostics {
                [1, columns, 1]
            } else {
                [terms * terms, columns, parts]
            };
            has_errors &= !part.errors.is_empty();
            if has_errors {
                place(&mut whole.errors, &part.errors, shape, chosen);
            }
            whole.is_adjusted |= part.is_adjusted;
            if index == 0 || part.rank < whole.rank {
                (whole.rank, whole.rows, whole.singular_values) =
                    (part.rank, part.rows, part.singular_values);
            }
        }
        Ok(if has_errors { whole } else { Answer { errors: Vec::new(), ..whole } })
    }
}

/// Copies the columns of `part` to the `chosen` ones of `whole`. A lone column goes to them all.
fn place(whole: &mut Vec<f64>, part: &[f64], [rows, columns, parts]: [usize; 3], chosen: &[usize]) {
    whole.resize(rows * columns * parts, 0.0);
    for (whole, part) in whole.chunks_mut(columns * parts).zip(part.chunks(part.len() / rows)) {
        for (column, entry) in chosen.iter().zip(part.chunks(parts).cycle()) {
            whole[column * parts..][..parts].copy_from_slice(entry);
        }
    }
}
