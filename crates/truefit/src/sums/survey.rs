//! What the first reading gathers: first-tier sums and distinct x.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::extent::{Extent, union};
use super::{Frame, PowerSums, kernel};
use crate::data::Block;
use crate::numeric::{Double, Terms};

/// The first reading of the rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Survey {
    degree: usize,
    /// Sums with their row counts, each over twice the next. Merging like with like keeps the
    /// number of merges that a row goes through, and so the error, logarithmic.
    parts: SmallVec<(u64, PowerSums<Double, f64>), 1>,
    /// Up to `distinct_wanted` different x. Counting them decides the rank, which rounded
    /// arithmetic cannot: Cholesky's method runs to its end on many singular systems.
    distinct: Terms<f64>,
    distinct_wanted: usize,
    /// A range of x that every block's frame should cover, so that sorted rows share one frame.
    #[serde(skip)]
    pub(super) expected_x: Option<[f64; 2]>,
}

impl Survey {
    /// Gathers sums for `degree` and counts distinct x up to `distinct_wanted`.
    #[inline]
    pub(crate) fn new(degree: usize, distinct_wanted: usize) -> Self {
        Self {
            degree,
            parts: SmallVec::new(),
            distinct: Terms::new(),
            distinct_wanted,
            expected_x: None,
        }
    }

    #[inline]
    pub(crate) fn degree(&self) -> usize {
        self.degree
    }

    #[inline]
    pub(crate) fn distinct(&self) -> &[f64] {
        &self.distinct
    }

    pub(crate) fn distinct_wanted(&self) -> usize {
        self.distinct_wanted
    }

    /// The sums of all the rows, if there were any and [`Survey::settle`] has been called.
    #[inline]
    pub(crate) fn sums(&self) -> Option<&PowerSums<Double, f64>> {
        self.parts.first().map(|(_, sums)| sums)
    }

    #[inline]
    pub(crate) fn settle(&mut self) {
        while self.parts.len() > 1 {
            self.merge_last_parts();
        }
    }

    #[inline]
    pub(super) fn update(&mut self, block: &Block, extent: &Extent) {
        let x = self.expected_x.map_or(extent.x, |expected| union(expected, extent.x));
        let frame = Frame::covering(&Extent { x, ..*extent }, block.weighting);
        self.push(extent.rows, kernel::block_sums(block, extent, &frame, self.degree));
        self.find_distinct(block);
    }

    pub(super) fn merge(&mut self, mut other: Self) {
        other.settle();
        other.parts.into_iter().for_each(|(rows, sums)| self.push(rows, sums));
        other.distinct.into_iter().for_each(|x| self.note(x));
    }

    /// Whether stored fields agree with each other and with the number of rows.
    pub(super) fn is_valid(&self, rows: u64) -> bool {
        let valid = |(_, sums): &(u64, PowerSums<Double, f64>)| {
            sums.moments.has_degree(self.degree) && sums.frame.is_valid() && sums.error >= 0.0
        };
        self.degree.max(self.distinct_wanted) <= crate::MAX_DEGREE + 1
            && self.parts.iter().all(valid)
            && self.parts.iter().try_fold(0u64, |sum, (rows, _)| sum.checked_add(*rows))
                == Some(rows)
    }

    #[inline]
    fn push(&mut self, rows: u64, sums: PowerSums<Double, f64>) {
        self.parts.push((rows, sums));
        while matches!(&self.parts[..], [.., (earlier, _), (last, _)] if earlier / 2 < *last) {
            self.merge_last_parts();
        }
    }

    fn merge_last_parts(&mut self) {
        if let (Some((rows, sums)), Some(earlier)) = (self.parts.pop(), self.parts.last_mut()) {
            earlier.0 = earlier.0.saturating_add(rows);
            earlier.1.merge(sums);
        }
    }

    #[inline]
    fn find_distinct(&mut self, block: &Block) {
        const STRETCH: usize = 64;
        for (index, stretch) in block.x.chunks(STRETCH).enumerate() {
            if self.distinct.len() >= self.distinct_wanted {
                return;
            }
            // Where x takes few values the whole column is searched, so this test is made to vectorise.
            let matches = |known: &f64| stretch.iter().filter(|x| *x == known).count();
            if self.distinct.iter().map(matches).sum::<usize>() == stretch.len() {
                continue;
            }
            for row in index * STRETCH..index * STRETCH + stretch.len() {
                if let Some([x, ..]) = block.row(row) {
                    self.note(x);
                }
                if self.distinct.len() >= self.distinct_wanted {
                    return;
                }
            }
        }
    }

    #[inline]
    fn note(&mut self, x: f64) {
        if self.distinct.len() < self.distinct_wanted && !self.distinct.contains(&x) {
            self.distinct.push(x);
        }
    }
}
