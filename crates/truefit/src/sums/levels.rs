//! Residuals pooled at each x, in order of x, whatever the order and number of the rows.
//!
//! Where the rows were kept whole, each distinct x is a level. Otherwise a level is the stretch of
//! x between two cuts, which come from the sample and from an even grid: the first keep a level from
//! holding many rows, and the second from being wide.

use serde::{Deserialize, Serialize};

use super::Misses;
use crate::data::Block;
use crate::numeric::power_of_two;

/// The steps of the even grid.
const GRID: usize = 256;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Levels {
    pub(crate) misses: Misses,
    /// The lowest x of each level, ascending.
    cuts: Vec<f64>,
    sums: Vec<Level>,
}

/// The rows of one level, with the scaled weights w and residuals r of [`Misses`].
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Level {
    pub(crate) rows: u64,
    /// While gathering, `Σw·(x - cut)` in the curve's scale of x. In the result, the mean x.
    pub(crate) x: f64,
    /// `Σw`.
    pub(crate) weight: f64,
    /// `Σw·r`.
    pub(crate) residual: f64,
    /// `Σw·r²`.
    pub(crate) squares: f64,
}

impl Level {
    /// The mean residual, scaled to vary as that of one row does if the rows are independent.
    pub(crate) fn miss(&self) -> f64 {
        self.residual / self.weight.sqrt()
    }

    fn add(&mut self, other: &Self) {
        self.rows += other.rows;
        self.x += other.x;
        self.weight += other.weight;
        self.residual += other.residual;
        self.squares += other.squares;
    }
}

impl Levels {
    /// A level at each of `x`, and with a `range` also at even steps across it.
    pub(crate) fn new(
        misses: Misses,
        x: impl Iterator<Item = f64>,
        range: Option<[f64; 2]>,
    ) -> Self {
        let mut cuts: Vec<f64> = x.filter(|x| x.is_finite()).map(|x| x + 0.0).collect();
        if let Some([low, high]) = range {
            let shares = (0..=GRID).map(|step| step as f64 / GRID as f64);
            cuts.extend(shares.map(|share| low * (1.0 - share) + high * share));
        }
        cuts.sort_unstable_by(f64::total_cmp);
        cuts.dedup();
        Self { misses, sums: vec![Level::default(); cuts.len()], cuts }
    }

    /// The levels that have some weight.
    pub(crate) fn finish(&self) -> Vec<Level> {
        let scale = power_of_two(self.misses.curve.x_exponent.min(1023));
        let used = self.cuts.iter().zip(&self.sums).filter(|(_, level)| level.weight > 0.0);
        used.map(|(cut, level)| Level { x: cut + level.x / level.weight * scale, ..*level })
            .collect()
    }

    pub(super) fn size(&self) -> usize {
        self.cuts.len()
    }

    pub(super) fn nanoseconds_per_row(&self) -> f64 {
        6.0 + self.misses.curve.nanoseconds_per_point()
    }

    pub(crate) fn update(&mut self, block: &Block) {
        if self.cuts.is_empty() {
            return;
        }
        let (cuts, scale) = (&self.cuts, power_of_two(-self.misses.curve.x_exponent.min(1023)));
        // The search for an x starts from its cell of an even grid, in which few cuts lie.
        let (low, high, cells) =
            (cuts[0] * scale, cuts[cuts.len() - 1] * scale, block.x.len().min(4096));
        let per_cell = cells as f64 / (high - low);
        let cell = |x: f64| (((x * scale - low) * per_cell) as usize).min(cells);
        let mut starts = vec![0; cells + 2];
        cuts.iter().for_each(|&cut| starts[cell(cut) + 1] += 1);
        (1..starts.len()).for_each(|cell| starts[cell] += starts[cell - 1]);
        self.misses.tiles(block, |x, roots, residuals| {
            for ((&x, root), residual) in x.iter().zip(roots).zip(&*residuals) {
                let (start, end) = (starts[cell(x)], starts[cell(x) + 1]);
                let place =
                    (start + cuts[start..end].partition_point(|&cut| cut <= x)).saturating_sub(1);
                let weight = root * root;
                self.sums[place].add(&Level {
                    rows: 1,
                    x: weight * (x * scale - cuts[place] * scale),
                    weight,
                    residual: root * residual,
                    squares: residual * residual,
                });
            }
        });
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.sums.iter_mut().zip(&other.sums).for_each(|(ours, theirs)| ours.add(theirs));
    }

    pub(super) fn is_valid(&self) -> bool {
        self.misses.is_valid() && !self.cuts.is_empty() && self.cuts.len() == self.sums.len()
    }
}
