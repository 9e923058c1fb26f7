//! A starting curve that a quarter of the rows cannot move, however wild: least trimmed squares.
//!
//! The search is that of Rousseeuw and Van Driessen's FAST-LTS. Curves through a few random rows
//! are each improved by refitting the rows nearest to them, which never raises the trimmed sum.
//! All the trials are screened on some of the rows, and the best are judged on the whole sample.
//! Each SIMD lane holds one trial, and no lane's outcome depends on its neighbours.

use fearless_simd::Simd;
use smallvec::SmallVec;

use super::draft::{Draft, damped_factor, place};
use crate::error::Result;
use crate::numeric::simd::vectorised;
use crate::numeric::{Lanes, Vector, threads};

/// The accepted chance that no trial is free of wild rows, when a quarter of the rows are wild.
const RISK: f64 = 1e-4;
const MOST_TRIALS: f64 = 200.0;

/// The fewest rows that trials are screened on: in all, and for each parameter.
const SCREENING_ROWS: [usize; 2] = [120, 12];

/// The trials that are not random, and the others that pass the screening. Where that saw all the
/// rows, so many are improved until they gain little.
const FINALISTS: usize = 8;
const MOST_STEPS: usize = 6;
const LITTLE_GAIN: f64 = 0.05;

/// The squared distances between which that of the furthest covered row is sought, and the
/// bisections that bring their ratio under 1.05.
const BRACKET: [f64; 2] = [1e-36, 1e210];
const BISECTIONS: usize = 14;

/// The columns whose products with one other are summed at a time.
const TILE: usize = 8;

struct Contender {
    /// The trimmed sum of squares.
    score: f64,
    coordinates: SmallVec<f64, 8>,
}

/// Some rows of a [`Subset`].
type Chosen = SmallVec<usize, 8>;

/// Rows of a draft, each as its target and then its polynomials, in whole tiles.
struct Subset<'a> {
    draft: &'a Draft,
    values: Vec<f64>,
    width: usize,
    /// How many rows a trial is judged by.
    covered: usize,
}

/// The coordinates of the best curve of so many `parameters` for the `sample`, which is in order of x.
pub(super) fn least_trimmed_squares(
    draft: &Draft,
    sample: &[usize],
    parameters: usize,
) -> Result<Vec<f64>> {
    let (n, parameters) = (sample.len(), parameters.max(1));
    let whole = Subset::new(draft, sample, (n - n / 4).max(parameters + 1).min(n));
    let step = (n / SCREENING_ROWS[0].max(SCREENING_ROWS[1] * parameters)).max(1);
    // By chance more than a quarter of so few rows can be wild.
    let few = Vec::from_iter(sample.iter().copied().step_by(step));
    let thinned = (step > 1).then(|| Subset::new(draft, &few, few.len() * 5 / 8));
    let screen = thinned.as_ref().unwrap_or(&whole);

    // Wild rows often come in a run, which at a high degree random subsets seldom all avoid.
    // So the first trials leave out a run each, of which the last lies past the end.
    let (run, places) = (n - whole.covered, FINALISTS - 2);
    let is_kept = |trial: usize, row: usize| {
        trial > places || !(0..run).contains(&(row * step).wrapping_sub(trial * (n - run) / places))
    };
    let mut trials = Vec::with_capacity(64);
    let kept = |trial| (0..few.len()).filter(|&row| is_kept(trial, row)).collect();
    screen.try_subsets(screen, &Vec::from_iter((0..FINALISTS).map(kept)), &mut trials)?;

    let (mut random, mut order) = (fastrand::Rng::with_seed(0), Vec::from_iter(0..n));
    let count = RISK.ln() / (1.0 - 0.75f64.powi(parameters as i32)).ln();
    let drawn = (0..count.clamp(8.0, MOST_TRIALS) as usize).map(|_| {
        let size = parameters.min(n);
        (0..size).for_each(|place| order.swap(place, random.usize(place..n)));
        order[..size].into()
    });
    screen.try_subsets(&whole, &Vec::from_iter(drawn), &mut trials)?;

    let by_score = |a: &Contender, b: &Contender| a.score.total_cmp(&b.score);
    if thinned.is_some() {
        trials[FINALISTS..].sort_by(by_score);
        trials.truncate(2 * FINALISTS);
        whole.improve(&mut trials, 0)?;
    } else {
        trials.sort_by(by_score);
        trials.truncate(FINALISTS);
        whole.improve(&mut trials, MOST_STEPS)?;
    }
    Ok(trials.into_iter().min_by(by_score).expect("there are finalists").coordinates.to_vec())
}

impl<'a> Subset<'a> {
    fn new(draft: &'a Draft, rows: &[usize], covered: usize) -> Self {
        let width = (draft.size() + 1).next_multiple_of(TILE);
        let mut values = vec![0.0; width * rows.len()];
        let columns = (0..draft.size()).map(|index| draft.column(index));
        for (index, column) in [&draft.targets[..]].into_iter().chain(columns).enumerate() {
            values.chunks_mut(width).zip(rows).for_each(|(out, &row)| out[index] = column[row]);
        }
        Self { draft, values, width, covered }
    }

    /// Adds a trial for each of `subsets` of the rows of `source`, improved once on these rows.
    fn try_subsets(
        &self,
        source: &Self,
        subsets: &[Chosen],
        all: &mut Vec<Contender>,
    ) -> Result<()> {
        let first = all.len();
        vectorised!(simd => source.fit_subsets(simd, subsets, all));
        self.improve(&mut all[first..], 1)
    }

    /// Scores the `trials`, and refits each to its nearest rows at most `steps` times.
    fn improve(&self, trials: &mut [Contender], steps: usize) -> Result<()> {
        threads::checkpoint()?;
        vectorised!(simd => self.improve_in_lanes(simd, trials, steps));
        Ok(())
    }

    #[inline(always)]
    fn fit_subsets<S: Simd>(&self, simd: S, subsets: &[Chosen], trials: &mut Vec<Contender>) {
        let mut flags = vec![[0.0; 8]; self.values.len() / self.width];
        let (mut values, mut weights) =
            (Vec::with_capacity(self.values.len()), Vec::with_capacity(flags.len()));
        for subsets in subsets.chunks(Vector::<S>::LEN) {
            for (lane, subset) in subsets.iter().enumerate() {
                subset.iter().for_each(|&row| flags[row][lane] = 1.0);
            }
            values.clear();
            weights.clear();
            for (row, flags) in self.values.chunks(self.width).zip(&mut flags) {
                if flags.iter().fold(0, |any, flag| any | f64::to_bits(*flag)) != 0 {
                    values.extend_from_slice(row);
                    weights.push(Vector::load(simd, &std::mem::take(flags)));
                }
            }
            let coordinates = self.fit(Vector::splat(simd, 0.0), &values, &weights);
            trials.extend((0..subsets.len()).map(|lane| Contender {
                score: f64::INFINITY,
                coordinates: coordinates.iter().map(|lanes| lanes.0[lane]).collect(),
            }));
        }
    }

    #[inline(always)]
    fn improve_in_lanes<S: Simd>(&self, simd: S, trials: &mut [Contender], steps: usize) {
        let zero = Vector::splat(simd, 0.0);
        let mut weights = vec![zero; self.values.len() / self.width];
        for trials in trials.chunks_mut(Vector::<S>::LEN) {
            let mut coordinates = vec![zero; self.draft.size()];
            for (lane, trial) in trials.iter_mut().enumerate() {
                coordinates
                    .iter_mut()
                    .zip(&trial.coordinates)
                    .for_each(|(to, &it)| to.0[lane] = it);
                trial.score = f64::INFINITY;
            }
            let mut is_active = vec![true; trials.len()];
            for step in 0..=steps {
                let scores = self.judge(zero, &coordinates, &mut weights);
                for (lane, trial) in trials.iter_mut().enumerate() {
                    let (score, before) = (scores.0[lane], trial.score);
                    if is_active[lane] && score < before {
                        trial.score = score;
                        let lanes = trial.coordinates.iter_mut().zip(&coordinates);
                        lanes.for_each(|(to, from)| *to = from.0[lane]);
                    }
                    is_active[lane] &= score < before * (1.0 - LITTLE_GAIN) && score > 0.0;
                }
                if step == steps || !is_active.contains(&true) {
                    break;
                }
                coordinates = self.fit(zero, &self.values, &weights);
            }
        }
    }

    /// The trimmed sum of each curve. The `weights` of its nearest rows become 1, and the others 0.
    #[inline(always)]
    fn judge<V: Lanes>(&self, zero: V, coordinates: &[V], weights: &mut [V]) -> V {
        let (one, covered) = (zero.filled(1.0), zero.filled(self.covered as f64));
        for (square, row) in weights.iter_mut().zip(self.values.chunks_exact(self.width)) {
            let mut miss = zero.filled(-row[0]);
            for (coordinate, &value) in coordinates.iter().zip(&row[1..]) {
                miss = coordinate.fma(zero.filled(value), miss);
            }
            *square = miss * miss;
        }
        let [mut low, mut high] = [zero.filled(BRACKET[0]), zero.filled(BRACKET[1])];
        for _ in 0..BISECTIONS {
            let (middle, mut counts) = (low.sqrt() * high.sqrt(), [zero; 4]);
            let (fours, rest) = weights.as_chunks::<4>();
            for four in fours {
                for (count, square) in counts.iter_mut().zip(four) {
                    *count = square.if_less(middle, *count + one, *count);
                }
            }
            let mut count = (counts[0] + counts[1]) + (counts[2] + counts[3]);
            for square in rest {
                count = square.if_less(middle, count + one, count);
            }
            (low, high) =
                (count.if_less(covered, middle, low), count.if_less(covered, high, middle));
        }
        // The rows that are within the limit but not covered are all near it.
        let (mut sum, mut count) = (zero, zero);
        for square in weights {
            sum = sum + square.if_less(high, *square, zero);
            *square = square.if_less(high, one, zero);
            count = count + *square;
        }
        count.if_less(covered, zero.filled(f64::INFINITY), sum - (count - covered) * high)
    }

    /// The coordinates that fit the rows of these `values` best under each lane's `weights`.
    #[inline(always)]
    fn fit<V: Lanes>(&self, zero: V, values: &[f64], weights: &[V]) -> Vec<V> {
        let size = self.draft.size();
        let (mut matrix, mut coordinates) =
            (vec![zero; self.draft.penalty.len()], vec![zero; size]);
        for row in 0..size {
            for first in (0..row + 2).step_by(TILE) {
                let mut sums = [zero; TILE];
                for (values, &weight) in values.chunks_exact(self.width).zip(weights) {
                    let weighted = weight * zero.filled(values[row + 1]);
                    for (sum, &value) in sums.iter_mut().zip(&values[first..first + TILE]) {
                        *sum = weighted.fma(zero.filled(value), *sum);
                    }
                }
                for (column, sum) in (first..row + 2).zip(sums) {
                    match column.checked_sub(1).map(|column| place(row, column)) {
                        Some(at) => matrix[at] = sum + zero.filled(self.draft.penalty[at]),
                        None => coordinates[row] = sum,
                    }
                }
            }
        }
        damped_factor(size, &matrix).solve(&mut coordinates);
        coordinates
    }
}
