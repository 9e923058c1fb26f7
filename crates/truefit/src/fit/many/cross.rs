//! The sums that involve y, for series that share their x and weights and have no gaps.
//!
//! Each `w·u^k` is formed once for all the series, so a sum costs five operations a row where the
//! full kernel spends twenty-one a degree. Runs and offsets are those of the full kernel's
//! [`Plan`], and the products are no less exact, so its error bound holds.

use fearless_simd::Simd;

use super::batch::Rows;
use super::frames::Axis;
use crate::data::Weighting;
use crate::numeric::{Double, Lanes, OffsetSum, Terms, Vector};
use crate::sums::frame::Framing;
use crate::sums::kernel::Plan;

/// `w·u^k` in every row.
pub(super) struct Powers {
    terms: usize,
    run: usize,
    /// Two powers at a time, which is as many sums as keep the arithmetic units busy.
    pairs: Vec<Vec<[Double; 2]>>,
}

impl Powers {
    /// Tabulates the x and weights of `rows`, which are the same in every lane.
    #[inline(always)]
    pub(super) fn new<S: Simd>(
        rows: &Rows<S>,
        framing: &Framing<Vector<S>>,
        weighting: Weighting,
        terms: usize,
    ) -> Self {
        let mut pairs = vec![vec![[Double::default(); 2]; rows.len()]; terms.div_ceil(2)];
        for row in 0..rows.len() {
            let point = framing.point(rows.get(row, weighting), weighting, false);
            let [u, mut power] = [point.u, point.full_weight(weighting)].map(
                #[inline(always)]
                |Double { high, low }| Double::from([high.0[0], low.0[0]]),
            );
            for pair in &mut pairs {
                pair[row] = [power, power * u];
                power = pair[row][1] * u;
            }
        }
        Self { terms, run: Plan::new(terms - 1, rows.len()).run_length(), pairs }
    }

    /// `Σw·v·u^k` for each k, and `Σw·v²`.
    #[inline(always)]
    pub(super) fn sums<S: Simd>(
        &self,
        rows: &Rows<S>,
        x_radius: Vector<S>,
        y: &Axis<Vector<S>>,
    ) -> (Terms<Double<Vector<S>>>, Double<Vector<S>>) {
        let mut offset = y.radius * y.radius.filled(2.001 * self.run as f64);
        let mut cross = Terms::with_capacity(self.terms);
        let mut squares = Double::new(offset);
        for (index, pair) in self.pairs.iter().enumerate() {
            let offsets = [offset, offset * x_radius, offset * y.radius];
            offset = offsets[1] * x_radius;
            let totals;
            if index == 0 {
                totals = self.sum_pair::<S, true>(pair, rows, y, offsets);
                squares = totals[2];
            } else {
                totals = self.sum_pair::<S, false>(pair, rows, y, offsets);
            }
            cross.push(totals[0]);
            if cross.len() < self.terms {
                cross.push(totals[1]);
            }
        }
        (cross, squares)
    }

    /// The sums of two powers and, if the `FIRST` of them is the weight itself, of the squares.
    #[inline(always)]
    fn sum_pair<S: Simd, const FIRST: bool>(
        &self,
        pair: &[[Double; 2]],
        rows: &Rows<S>,
        y: &Axis<Vector<S>>,
        offsets: [Vector<S>; 3],
    ) -> [Double<Vector<S>>; 3] {
        let mut totals = [Double::new(y.radius.filled(0.0)); 3];
        for (pair, run) in pair.chunks(self.run).zip(rows.batch.y.chunks(self.run)) {
            let mut sums = [
                OffsetSum::new(offsets[0]),
                OffsetSum::new(offsets[1]),
                OffsetSum::new(offsets[2]),
            ];
            for ([lower, higher], row) in pair.iter().zip(run) {
                let v = rows.lanes_of(row).fma(y.scale, y.origin);
                if FIRST {
                    let weighted = lower.spread(v).loose_multiple(v);
                    sums[0].add_double(weighted);
                    sums[2].add_multiple(weighted, v);
                } else {
                    sums[0].add_multiple(lower.spread(v), v);
                }
                sums[1].add_multiple(higher.spread(v), v);
            }
            for k in 0..2 + usize::from(FIRST) {
                totals[k] = totals[k] + sums[k].total(offsets[k]);
            }
        }
        totals
    }
}
